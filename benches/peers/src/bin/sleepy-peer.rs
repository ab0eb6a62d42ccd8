//! Serves with one peer: `sleepy-peer WORKERS REQUESTS STEPS NAME`. It prints the seconds of CPU time
//! that the process took, and those that the peer says it cost.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use timevar_peers::{common::process_cpu, serve, sleepy::Load};
use tracing::{Subscriber, span::Id};
use tracing_subscriber::{Layer, layer::Context, prelude::*, registry::LookupSpan};

const PHASES: [&str; 4] = ["wait", "parse", "look up", "reply"];

/// The calls and the nanoseconds of each phase. Relaxed: they are read once the workers are joined.
static TOTALS: [[AtomicU64; 2]; 4] = [const { [const { AtomicU64::new(0) }; 2] }; 4];

/// The least that a layer can do to time spans.
struct Timing;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timing {
    fn on_enter(&self, id: &Id, context: Context<S>) {
        let span = context.span(id).expect("it is open");
        span.extensions_mut().replace(Instant::now());
    }

    fn on_exit(&self, id: &Id, context: Context<S>) {
        let span = context.span(id).expect("it is open");
        let start = *span.extensions().get::<Instant>().expect("it was entered");
        let phase = PHASES.iter().position(|&name| name == span.name());
        let [calls, time] = &TOTALS[phase.expect("a phase")];
        calls.fetch_add(1, Relaxed);
        time.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    }
}

fn main() {
    let (load, mut admitted) = (Load::from_arguments(), 0.0);
    let recorded: u64 = match std::env::args().nth(4).expect("a peer's name").as_str() {
        "tracing" => {
            tracing_subscriber::registry().with(Timing).init();
            macro_rules! scope(($name:literal, $_:literal) => { tracing::info_span!($name).entered() });
            serve!(load, scope);
            TOTALS.iter().map(|[calls, _]| calls.load(Relaxed)).sum()
        }
        "Prometheus" => {
            let options = |name| prometheus::HistogramOpts::new("phase_seconds", name);
            let histograms = PHASES.map(|name| prometheus::Histogram::with_opts(options(name)));
            let histograms = histograms.map(|it| it.expect("a valid name"));
            macro_rules! scope(($_:literal, $at:literal) => { histograms[$at].start_timer() });
            serve!(load, scope);
            histograms.iter().map(|it| it.get_sample_count()).sum()
        }
        _ => {
            timevar::init();
            macro_rules! scope(($name:literal, $_:literal) => { timevar::scope!($name) });
            serve!(load, scope);
            let profile = timevar::snapshot();
            admitted = profile.health().overhead().as_secs_f64();
            let phases = PHASES.iter().filter_map(|name| profile.phase(name));
            phases.map(|it| it.count()).sum()
        }
    };
    let is_off = std::env::var("TIMEVAR").as_deref() == Ok("off");
    assert_eq!(if is_off { 0 } else { load.scopes() }, recorded);
    println!("{} {admitted}", process_cpu().as_secs_f64());
}
