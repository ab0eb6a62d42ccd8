//! How much other programs competed for the cores, from how long the build's threads waited for one.

use super::schedule::Machine;
use super::work::Usage;
use crate::analyze::build::load::Load;
use crate::analyze::build::steps::Step;
use itertools::Itertools;
use std::ops::Range;

/// The build counts as held up if it got less than this share of the CPU time that it could have used.
const BUSY_SHARE: f64 = 0.75;
/// A shorter wait than this is not worth a word.
const LEAST_LOSS_NS: f64 = 200e6;
/// A greater loss has a cause that more jobs may not get round, such as a quota, so it stays unexplained.
const LEAST_EFFICIENCY: f64 = 0.85;

/// How many of the build's threads wanted a core over time, and the CPU time that they got.
struct Demand {
    changes: Vec<(u64, f64)>,
    cpu_ns: f64,
}

impl Demand {
    fn of(steps: &[Step], usages: &[Usage]) -> Self {
        let (mut changes, mut cpu_ns) = (Vec::new(), 0.0);
        let mut add = |time: &Range<u64>, threads: f64| {
            changes.extend([(time.start, threads), (time.end, -threads)]);
        };
        let children = steps.iter().filter_map(|it| Some((it.parent?, &it.time)));
        let mut children = children.into_group_map();
        for (step, usage) in steps.iter().zip(usages) {
            if step.queued_ns.is_none() || step.wall_ns() == 0 {
                continue;
            }
            cpu_ns += usage.cpu_ns;
            // A script works between its commands. Only what does not fit there is spread over its life.
            let load = children
                .remove(&step.index)
                .map(|it| Load::of(it.into_iter()));
            let parts = load.iter().flat_map(|it| it.within(step.time.clone()));
            let between = Vec::from_iter(parts.filter(|it| it.1 == 0).map(|it| it.0));
            let between_ns: f64 = between.iter().map(|it| (it.end - it.start) as f64).sum();
            let fitting_ns = usage.runnable_ns.min(between_ns);
            for time in &between {
                add(time, fitting_ns / between_ns.max(1.0));
            }
            add(
                &step.time,
                (usage.runnable_ns - fitting_ns) / step.wall_ns() as f64,
            );
        }
        changes.sort_unstable_by_key(|change| change.0);
        Self { changes, cpu_ns }
    }

    /// The CPU time that the build and the other programs would get.
    fn shares_on(&self, machine: Machine) -> (f64, f64) {
        let (mut threads, mut ours, mut theirs) = (0.0, 0.0, 0.0);
        for pair in self.changes.windows(2) {
            threads += pair[0].1;
            // A step that is idle at times is one whole thread whenever it does want a core.
            let speed = machine.speed(f64::max(threads, 1.0));
            let of_one_thread = (pair[1].0 - pair[0].0) as f64 * speed;
            ours += threads * of_one_thread;
            theirs += machine.other_threads * of_one_thread;
        }
        (ours, theirs)
    }
}

/// The CPU time that the build got, as a part of what equal shares of `machine` would have given it.
pub fn efficiency(steps: &[Step], usages: &[Usage], machine: Machine) -> f64 {
    let demand = Demand::of(steps, usages);
    match demand.shares_on(machine).0 {
        due_ns if due_ns > demand.cpu_ns => LEAST_EFFICIENCY.max(demand.cpu_ns / due_ns),
        _ => 1.0,
    }
}

#[derive(Default)]
pub struct Contention {
    /// How many threads of other programs it takes to explain the waiting.
    pub other_threads: f64,
    /// If the machine was busy, the share that the build got of the CPU time that it could have used.
    pub share_if_busy: Option<f64>,
}

impl Contention {
    /// `other_cpu_ns` is what other programs had. A build that lost more than that got in its own way.
    pub fn of(steps: &[Step], usages: &[Usage], cores: u32, other_cpu_ns: Option<u64>) -> Self {
        let demand = Demand::of(steps, usages);
        let cpu_ns = demand.cpu_ns;
        let shares_beside = |other_threads| {
            demand.shares_on(Machine {
                other_threads,
                ..Machine::quiet(cores)
            })
        };
        let (alone_ns, other_ns) = (shares_beside(0.0).0, other_cpu_ns.unwrap_or(0) as f64);
        let lost_ns = (alone_ns - cpu_ns).min(other_ns);
        let possible_ns = cpu_ns + lost_ns;
        // Even on a quiet machine, a thread that wakes waits a moment for its core.
        if cpu_ns >= 0.97 * possible_ns {
            return Self::default();
        }
        let (mut low, mut high) = (0.0, 256.0 * f64::from(cores));
        for _ in 0..24 {
            let middle = (low + high) / 2.0;
            let (ours, theirs) = shares_beside(middle);
            // On a large machine, a little waiting must not be explained by programs that fill it.
            match ours > alone_ns - lost_ns && theirs < 1.25 * other_ns {
                true => low = middle,
                false => high = middle,
            }
        }
        let is_busy = cpu_ns < BUSY_SHARE * possible_ns && lost_ns > LEAST_LOSS_NS;
        Self {
            other_threads: low,
            share_if_busy: is_busy.then(|| cpu_ns / possible_ns),
        }
    }
}
