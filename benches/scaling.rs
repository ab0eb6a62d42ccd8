//! Time and memory at ten times the threads, phases and events, what a snapshot takes, and what
//! starting many threads does.

mod common;

use common::*;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use timevar::Phase;

/// Far more threads than cores.
const THREADS: usize = 256;

/// Prints the process's CPU seconds, its growth in KiB, and the milliseconds of two snapshots.
fn run([threads, phases, scopes]: [usize; 3]) {
    let (before, all) = (memory_kib("VmRSS"), Barrier::new(threads + 1));
    timevar::Builder::new().hot(timevar::HotMode::Time).init();
    let phases = Vec::from_iter((0..phases).map(|index| Phase::new(&format!("pass {index}"))));
    let work = || {
        for phase in phases.iter().cycle().take(scopes) {
            drop(phase.enter());
        }
        [all.wait(), all.wait()]
    };
    std::thread::scope(|pool| {
        for _ in 0..threads {
            drop(pool.spawn(work));
        }
        all.wait();
        let [first, again] =
            [(); 2].map(|()| time(1, || drop(timevar::snapshot())).as_secs_f64() * 1e3);
        println!(
            "{} {} {first} {again}",
            process_cpu().as_secs_f64(),
            memory_kib("VmHWM") - before
        );
        all.wait();
    });
}

/// The numbers that this program prints when it is run with these arguments.
fn figures_of(arguments: &[String]) -> Option<Vec<f64>> {
    let output = std::process::Command::new(std::env::current_exe().ok()?)
        .args(arguments)
        .output()
        .ok()?;
    String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .map(|figure| figure.parse().ok())
        .collect()
}

fn measure(sizes: [usize; 3]) -> [f64; 4] {
    let once = |_| figures_of(&sizes.map(|size| size.to_string()));
    let runs: Vec<Vec<f64>> = (0..5).filter_map(once).collect();
    [0, 1, 2, 3].map(|figure| median(runs.iter().map(|run| run[figure])))
}

/// Starts threads that are busy from their first scope on. Prints the seconds until all have ended that
/// scope, and those of the slowest snapshot meanwhile.
fn start_busy_threads(mode: &str) {
    if mode != "off" {
        timevar::Builder::new().hot(timevar::HotMode::Time).init();
    }
    // Relaxed, all: neither guards any data.
    let (started, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let (start, took) = (Instant::now(), std::sync::OnceLock::new());
    let work = || {
        drop(timevar::scope!("first"));
        if started.fetch_add(1, Relaxed) + 1 == THREADS {
            took.get_or_init(|| start.elapsed());
            is_done.store(true, Relaxed);
        }
        while !is_done.load(Relaxed) {
            let _outer = timevar::scope!("outer");
            let _inner = timevar::scope!("inner");
        }
    };
    let watch = || {
        let mut slowest = Duration::ZERO;
        while mode == "watched" && !is_done.load(Relaxed) {
            slowest = slowest.max(time(1, || drop(timevar::snapshot())));
            std::thread::sleep(Duration::from_millis(50));
        }
        slowest
    };
    let slowest = std::thread::scope(|pool| {
        let watcher = pool.spawn(watch);
        (0..THREADS).for_each(|_| drop(pool.spawn(work)));
        watcher.join().expect("a snapshot does not panic")
    });
    println!("{} {}", took.wait().as_secs_f64(), slowest.as_secs_f64());
}

/// Each start has a process of its own, so that no thread finds an earlier one's lane.
fn starts_of_busy_threads() {
    let rounds = std::env::var("ROUNDS").map_or(15, |it| it.parse().expect("a number of rounds"));
    let once = |mode| figures_of(&[format!("start={mode}")]).expect("two figures");
    let rounds = Vec::from_iter((0..rounds).map(|_| ["off", "on", "watched"].map(once)));
    let spread = |figure: fn(&[Vec<f64>; 3]) -> f64| {
        let [low, usual, high, worst] =
            [0.25, 0.5, 0.75, 1.0].map(|it| quantile(rounds.iter().map(figure).collect(), it));
        format!("{usual:.2} | {low:.2} to {high:.2} | {worst:.2}")
    };
    println!(
        "| Starting {THREADS} busy threads on {} cores | Median | Quartiles | Worst | Target |",
        cores()
    );
    println!("|---|---|---|---|---|");
    println!("| With recording off, s | {} | |", spread(|it| it[0][0]));
    println!("| With recording on, s | {} | |", spread(|it| it[1][0]));
    println!(
        "| The ratio within a round | {} | 1.2 |",
        spread(|it| it[1][0] / it[0][0])
    );
    println!(
        "| The slowest snapshot meanwhile, s | {} | 1 |",
        spread(|it| it[2][1])
    );
}

/// Prints what snapshots take while far more threads than cores record without a pause.
fn snapshots_of_busy_threads() {
    timevar::Builder::new().hot(timevar::HotMode::Time).init();
    // Relaxed: the flag guards no data.
    let (is_done, all) = (AtomicBool::new(false), Barrier::new(THREADS + 1));
    let work = || {
        drop(timevar::scope!("first"));
        all.wait();
        while !is_done.load(Relaxed) {
            let _outer = timevar::scope!("outer");
            let _inner = timevar::scope!("inner");
        }
    };
    let seconds = std::thread::scope(|pool| {
        (0..THREADS).for_each(|_| drop(pool.spawn(work)));
        all.wait();
        let snapshot = |_| {
            std::thread::sleep(Duration::from_millis(700));
            let whole = || assert_eq!(timevar::snapshot().runs()[0].threads().count(), THREADS);
            time(1, whole).as_secs_f64()
        };
        let seconds = Vec::from_iter((0..11).map(snapshot));
        is_done.store(true, Relaxed);
        seconds
    });
    let [usual, slowest] = [0.5, 1.0].map(|it| quantile(seconds.clone(), it));
    println!(
        "A snapshot of {THREADS} busy threads on {} cores: {usual:.2} s, and {slowest:.2} s at worst.",
        cores()
    );
}

fn main() {
    for argument in std::env::args() {
        match argument.split_once('=') {
            Some(("start", mode)) => return start_busy_threads(mode),
            None if argument == "start" => return starts_of_busy_threads(),
            None if argument == "busy" => return snapshots_of_busy_threads(),
            _ => {}
        }
    }
    if let Ok(sizes) =
        Vec::from_iter(std::env::args().filter_map(|size| size.parse().ok())).try_into()
    {
        return run(sizes);
    }
    let [cpu, memory, ..] = measure([8, 100, 1_000_000]);
    println!(
        "| From 8 threads, 100 phases and 10^6 scopes each | CPU time | Memory |\n|---|---|---|"
    );
    for (more, sizes) in [
        ("threads", [80, 100, 1_000_000]),
        ("phases", [8, 1000, 1_000_000]),
        ("events", [8, 100, 10_000_000]),
    ] {
        let larger = measure(sizes);
        println!(
            "| Ten times the {more} | {:.1} × | {:.1} × |",
            larger[0] / cpu,
            larger[1] / memory
        );
    }
    let [.., first, again] = measure([64, 1000, 10_000]);
    println!(
        "\nA snapshot of 1,000 phases on 64 quiet threads: {again:.1} ms, or {first:.0} ms if every row has changed."
    );
    starts_of_busy_threads();
    snapshots_of_busy_threads();
}
