//! The work that every peer does, and how it is measured.

#[path = "../../common/mod.rs"]
pub mod common;
pub mod sleepy;
pub mod viewer;

use common::*;
use serde::{Deserialize, Serialize};

/// Costs are in nanoseconds of CPU time per scope.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Figures {
    pub floor: f64,
    pub caller: f64,
    pub process: f64,
    pub peak_kib: u64,
    pub scopes: u64,
    /// Some peers keep no count.
    pub recorded: Option<u64>,
}

/// The number of threads, and of scopes in all.
pub fn job() -> (usize, u64) {
    let argument = |at| {
        std::env::args()
            .nth(at)
            .and_then(|text| text.parse::<u64>().ok())
            .expect("THREADS SCOPES")
    };
    (argument(1) as usize, argument(2))
}

/// Has each thread call `work` with its number of scopes. `settle` waits for any background work,
/// and is paid for. `count` is not.
pub fn measure<T>(
    work: impl Fn(u64) + Sync,
    settle: impl FnOnce() -> T,
    count: impl FnOnce(T) -> Option<u64>,
) {
    let (threads, scopes) = job();
    let callers = |scopes: u64, work: &(dyn Fn(u64) + Sync)| {
        let cpu = on_threads(threads, || {
            (thread_cpu(), work(scopes / threads as u64), thread_cpu())
        });
        cpu.into_iter()
            .map(|(start, (), end)| (end - start).as_nanos() as f64)
            .sum::<f64>()
            / scopes as f64
    };
    // The least of several, since a floor that met a busy spell would flatter the peer.
    let floors = (0..8).map(|_| callers(2_000_000, &|scopes| _ = time(scopes, floor)));
    let floor = floors.fold(f64::INFINITY, f64::min);
    let (start, caller, settled) = (process_cpu(), callers(scopes, &work), settle());
    let (process, peak_kib) = (
        (process_cpu() - start).as_nanos() as f64 / scopes as f64,
        memory_kib("VmHWM"),
    );
    let figures = Figures {
        floor,
        caller,
        process,
        peak_kib,
        scopes,
        recorded: count(settled),
    };
    println!(
        "{}",
        serde_json::to_string(&figures).expect("plain numbers")
    );
}
