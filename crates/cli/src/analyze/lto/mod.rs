//! Links with link-time optimisation (LTO): what they did in series, and what each worker did.
//!
//! A worker is one of GCC's partitions or one of lld's backend threads. Times are in nanoseconds,
//! and starts count from that of the link.

mod changes;
mod gcc;
mod lld;
mod survey;

pub use changes::{LinkChange, Remedy};
pub use survey::LtoSurvey;

use crate::records::LtoModule;
use itertools::Itertools;
use std::cmp::Reverse;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Optimiser {
    Gcc,
    Lld,
}

/// A file or a function, and the time that a worker spent on it.
#[derive(Clone)]
pub struct Cost {
    pub name: String,
    /// The file that a function is in.
    pub file: Option<String>,
    pub wall_ns: u64,
    pub cpu_ns: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Worker {
    pub name: String,
    /// From its first work to the end of its last. The first release did not store this for lld.
    pub time: Option<Range<u64>>,
    pub busy_ns: u64,
    pub cpu_ns: Option<u64>,
    pub peak_bytes: Option<u64>,
    /// Source files for GCC, and modules for lld. The slowest comes first.
    pub files: Vec<Cost>,
    /// Only the slowest few, in order.
    pub functions: Vec<Cost>,
}

/// Where a link is in a build.
#[derive(Clone, Copy)]
pub struct Place {
    pub build: usize,
    pub step: usize,
    /// The process that has the flags for LTO: GCC's driver, or lld itself.
    pub process: usize,
}

#[derive(Clone)]
pub struct LtoLink {
    pub optimiser: Optimiser,
    /// The name of the link's output, or of its trace.
    pub output: String,
    pub place: Option<Place>,
    pub wall_ns: u64,
    /// The busiest comes first. There is at least one.
    pub workers: Vec<Worker>,
    /// Those of lld.
    pub modules: Vec<LtoModule>,
    /// That of GCC's whole-program stage, or of lld.
    pub peak_bytes: Option<u64>,
}

impl LtoLink {
    /// From the start of the first worker to the end of the last.
    pub fn parallel_part(&self) -> Option<Range<u64>> {
        let times = self.workers.iter().map(|it| it.time.clone());
        times.reduce(|a, b| {
            let (a, b) = a.zip(b)?;
            Some(a.start.min(b.start)..a.end.max(b.end))
        })?
    }

    /// The time before the workers, and the time after them.
    pub fn serial_ns(&self) -> Option<[u64; 2]> {
        let part = self.parallel_part()?;
        Some([part.start, self.wall_ns.saturating_sub(part.end)])
    }

    /// The largest sum of `weight` over workers that ran at one time.
    fn most_at_once(&self, weight: impl Fn(&Worker) -> Option<u64>) -> Option<u64> {
        let mut changes = Vec::new();
        for worker in &self.workers {
            let (time, weight) = (worker.time.as_ref()?, i128::from(weight(worker)?));
            changes.extend([(time.start, weight), (time.end, -weight)]);
        }
        let sums = changes.into_iter().sorted().scan(0, |sum, (_, change)| {
            *sum += change;
            Some(*sum)
        });
        sums.max()?.try_into().ok()
    }

    pub fn jobs(&self) -> Option<u64> {
        self.most_at_once(|_| Some(1))
    }

    /// The workers may have had their peaks at different moments, so this is an upper bound.
    pub fn peak_bytes_of_workers(&self) -> Option<u64> {
        self.most_at_once(|it| it.peak_bytes)
    }

    /// The time of the busiest worker, as a multiple of the mean. The link cannot end before it does.
    pub fn imbalance(&self) -> f64 {
        let times = self.workers.iter().map(|it| it.busy_ns as f64);
        let mean = times.sum::<f64>() / self.workers.len() as f64;
        self.workers[0].busy_ns as f64 / mean.max(1.0)
    }

    pub fn slowest_modules(&self, count: usize) -> impl Iterator<Item = &LtoModule> {
        (self.modules.iter()).k_smallest_by_key(count, |module| Reverse(module.wall_ns))
    }

    /// A function that took over half of the busiest worker's time, and a quarter of the link's.
    pub fn huge_function(&self) -> Option<&Cost> {
        let busiest = &self.workers[0];
        let least_ns = (busiest.busy_ns / 2).max(self.wall_ns / 4);
        let is_huge = |it: &&Cost| it.wall_ns > least_ns.max(LEAST_HUGE_NS);
        busiest.functions.first().filter(is_huge)
    }
}

/// In a tiny link, any function may be most of the work.
const LEAST_HUGE_NS: u64 = 500_000_000;

fn slowest_first(costs: impl Iterator<Item = Cost>) -> Vec<Cost> {
    costs.sorted_by_key(|it| Reverse(it.wall_ns)).collect()
}
