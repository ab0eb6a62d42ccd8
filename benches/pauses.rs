//! The longest that one event takes. A virtual machine's host stops it now and then, so the floor
//! is measured in the same way, and the same events are replayed to tell ours from the machine's.

mod common;

use common::*;
use std::time::Instant;
use timevar::Phase;

const EVENTS: usize = 2_000_000;
const REPLAYS: usize = 5;

/// The ticks that each call of `event` took, on a new thread.
fn lengths(event: impl Fn(usize) + Sync) -> Vec<u32> {
    let run = || {
        let mut lengths = vec![1; EVENTS];
        event(0);
        let mut last = counter();
        for (index, length) in lengths.iter_mut().enumerate() {
            event(index);
            let now = counter();
            (*length, last) = ((now - last) as u32, now);
        }
        lengths
    };
    on_threads(1, run).remove(0)
}

fn report(name: &str, event: impl Fn(usize) + Sync) {
    let (start, ticks) = (Instant::now(), counter());
    let replays = [(); REPLAYS].map(|()| {
        let lengths = lengths(&event);
        // So that the next replay's thread finds the lane as this one did.
        timevar::snapshot();
        lengths
    });
    let us_per_tick = start.elapsed().as_secs_f64() * 1e6 / (counter() - ticks) as f64;
    let us = |ticks: u32| f64::from(ticks) * us_per_tick;
    let all = Vec::from_iter(replays[REPLAYS - 1].iter().copied().map(us));
    // What the work itself costs recurs within a block's length of the same place in every replay.
    let slowest_in = |block: usize| {
        replays
            .iter()
            .filter_map(|replay| replay[block..block + 256].iter().max())
            .min()
            .copied()
    };
    let recurring = (0..EVENTS - 256)
        .step_by(256)
        .filter_map(slowest_in)
        .max()
        .map_or(0.0, us);
    let [p999, p9999, worst] = [0.999, 0.9999, 1.0].map(|fraction| quantile(all.clone(), fraction));
    println!("| {name} | {p999:.2} | {p9999:.2} | {recurring:.1} | {worst:.0} |");
}

fn main() {
    println!(
        "| Scopes, in µs | p99.9 | p99.99 | Worst that recurs | Worst seen |\n|---|---|---|---|---|"
    );
    let phases = Vec::from_iter((0..1000).map(|index| Phase::new(&format!("pass {index}"))));
    report("The floor", |_| floor());
    for (ring, aggregator) in [("ring always full", false), ("with the aggregator", true)] {
        let builder = timevar::Builder::new().hot(timevar::HotMode::Time);
        builder.aggregator(aggregator).init();
        report(&format!("One phase, {ring}"), |_| drop(phases[0].enter()));
        report(&format!("1,000 phases, {ring}"), |index| {
            drop(phases[index % phases.len()].enter())
        });
    }
}
