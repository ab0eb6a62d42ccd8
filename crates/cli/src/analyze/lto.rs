//! The backend threads of each link that lld optimised, and the modules that they worked on.

use crate::import::label;
use crate::records::LtoModule;
use itertools::Itertools;
use std::cmp::Reverse;
use std::time::Duration;
use timevar::Run;

pub struct BackendThread {
    pub name: String,
    /// The slowest comes first. There is at least one.
    pub modules: Vec<LtoModule>,
    /// The time of all its modules.
    pub busy: Duration,
}

pub struct LtoLink {
    /// The name of the link's output, or of its trace.
    pub output: String,
    pub wall: Duration,
    /// The busiest comes first. There is at least one.
    pub threads: Vec<BackendThread>,
}

impl LtoLink {
    /// `None` unless the run is of a link that optimised modules.
    pub fn of(run: &Run) -> Option<Self> {
        let modules = LtoModule::all_of(run).into_iter();
        let modules =
            modules.sorted_by_key(|module| (module.thread.clone(), Reverse(module.wall_ns)));
        let mut threads = Vec::new();
        for (name, modules) in &modules.chunk_by(|module| module.thread.clone()) {
            let modules = Vec::from_iter(modules);
            threads.push(BackendThread {
                name,
                busy: modules
                    .iter()
                    .map(|it| Duration::from_nanos(it.wall_ns))
                    .sum(),
                modules,
            });
        }
        threads.sort_by_key(|thread| Reverse(thread.busy));
        (!threads.is_empty()).then(|| Self {
            output: label(run, "file").unwrap_or_default().into(),
            wall: run.duration(),
            threads,
        })
    }

    /// The time of the busiest thread, as a multiple of the mean. The link cannot end before it does.
    pub fn imbalance(&self) -> f64 {
        let times = self.threads.iter().map(|thread| thread.busy.as_secs_f64());
        let mean = times.sum::<f64>() / self.threads.len() as f64;
        self.threads[0].busy.as_secs_f64() / mean.max(f64::MIN_POSITIVE)
    }

    pub fn slowest_modules(&self, count: usize) -> impl Iterator<Item = &LtoModule> {
        let modules = self.threads.iter().flat_map(|thread| &thread.modules);
        modules.k_smallest_by_key(count, |module| Reverse(module.wall_ns))
    }
}
