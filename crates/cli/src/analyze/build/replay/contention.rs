//! How much other programs competed for the cores, from how long the build's threads waited for one.

use super::work::Usage;
use crate::analyze::build::steps::Step;

/// The build counts as held up if it got less than this share of the CPU time that it could have used.
const BUSY_SHARE: f64 = 0.75;
/// A shorter wait than this is not worth a word.
const LEAST_LOSS_NS: f64 = 200e6;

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
        let (mut changes, mut cpu_ns) = (Vec::new(), 0.0);
        for (step, usage) in steps.iter().zip(usages) {
            if step.queued_ns.is_some() && step.wall_ns() > 0 {
                let threads = usage.runnable_ns / step.wall_ns() as f64;
                changes.extend([(step.time.start, threads), (step.time.end, -threads)]);
                cpu_ns += usage.cpu_ns;
            }
        }
        changes.sort_unstable_by_key(|change| change.0);
        // The CPU time that the build and the other programs would get.
        let shares_beside = |others: f64| {
            let (mut threads, mut ours, mut theirs) = (0.0, 0.0, 0.0);
            for pair in changes.windows(2) {
                threads += pair[0].1;
                // A step that is idle at times is one whole thread whenever it does want a core.
                let speed = f64::from(cores) / (f64::max(threads, 1.0) + others);
                let of_one_thread = (pair[1].0 - pair[0].0) as f64 * speed.min(1.0);
                ours += threads * of_one_thread;
                theirs += others * of_one_thread;
            }
            (ours, theirs)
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
