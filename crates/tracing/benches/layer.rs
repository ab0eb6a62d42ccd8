//! What the layer adds to a span, over a layer that does nothing, beside what a scope costs.
//! `TIMEVAR_HOT=sample` gives the same for the sampled mode.

#[path = "../../../benches/common/mod.rs"]
mod common;

use common::*;
use tracing::Dispatch;
use tracing_subscriber::prelude::*;

struct Nothing;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Nothing {}

fn main() {
    const ROUNDS: u64 = 10_000;
    timevar::Builder::new().hot(timevar::HotMode::Time).init();
    let registry = tracing_subscriber::registry;
    let layers = [
        Dispatch::new(registry().with(Nothing)),
        Dispatch::new(registry().with(timevar_tracing::layer())),
    ];
    let spans = |layer| {
        tracing::dispatcher::with_default(layer, || {
            time(ROUNDS, || drop(tracing::info_span!("span").entered()))
        })
    };
    let sample = |_| {
        let added = spans(&layers[1]).as_secs_f64() - spans(&layers[0]).as_secs_f64();
        let scopes = time(ROUNDS, || drop(timevar::scope!("scope"))).as_secs_f64();
        [time(ROUNDS, floor).as_secs_f64(), scopes].map(|base| added / base)
    };
    let samples = Vec::from_iter((0..1001).map(sample));
    let [floors, scopes] = [0, 1].map(|at| median(samples.iter().map(|sample| sample[at])));
    println!("The layer adds {floors:.2} × floor to a span, which is {scopes:.2} × a scope.");
}
