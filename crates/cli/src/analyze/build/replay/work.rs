//! What a step asks of a machine, apart from the waiting for cores that it met with when it was recorded.

use super::schedule::Machine;
use crate::analyze::build::load::Load;
use crate::analyze::build::steps::Step;
use crate::records::Codegen;

/// A step has several threads if on average more than this many ran or waited for a core.
const CROWDED: f64 = 1.1;

/// Time off the CPU, such as for a disk, and then CPU time that is shared among some threads.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub idle_ns: f64,
    pub cpu_ns: f64,
    pub threads: f64,
}

impl Work {
    pub fn times(self, share: f64) -> Self {
        Self {
            idle_ns: self.idle_ns * share,
            cpu_ns: self.cpu_ns * share,
            ..self
        }
    }
}

/// A step's own use of the cores.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_ns: f64,
    /// How long its threads ran or waited for a core, added up.
    pub runnable_ns: f64,
}

impl Usage {
    /// `load` is that of the whole build.
    pub fn of(step: &Step, load: &Load, cores: u32) -> Self {
        let wall_ns = step.wall_ns() as f64;
        // A log has no CPU time, so each of its jobs is taken to have kept a core busy.
        let unmeasured = if step.is_job() { wall_ns } else { 0.0 };
        let cpu_ns = step.cpu_ns.map_or(unmeasured, |ns| ns as f64);
        // Where the wait was not measured, only the build's own jobs are known to have caused any.
        let among_own_jobs = || {
            let middle = step.time.start + step.wall_ns() / 2;
            let jobs = load.within(middle..u64::MAX).next().map_or(1, |it| it.1);
            let slowed = cpu_ns * f64::from(jobs) / f64::from(cores);
            slowed.min(wall_ns).max(cpu_ns)
        };
        Self {
            cpu_ns,
            runnable_ns: (step.queued_ns).map_or_else(among_own_jobs, |ns| cpu_ns + ns as f64),
        }
    }

    /// Leaves out the time for which a step's threads only waited for each other, as when it starts
    /// more of them than there are cores. What is left explains its wall time on `machine`.
    pub fn without_own_crowding(self, step: &Step, load: &Load, machine: Machine) -> Self {
        let wall_ns = step.wall_ns().max(1) as f64;
        let used = self.cpu_ns / wall_ns;
        if !step.is_job() || self.runnable_ns < CROWDED * wall_ns || used >= machine.cores {
            return self;
        }
        let beside = (load.within(step.time.clone()))
            .map(|(time, jobs)| (time.end - time.start) as f64 * f64::from(jobs.saturating_sub(1)));
        let others = beside.sum::<f64>() / wall_ns + machine.other_threads;
        let threads = used.max(used * others / (machine.cores - used));
        Self {
            runnable_ns: self.runnable_ns.min(threads * wall_ns),
            ..self
        }
    }

    /// Another amount of CPU time, which waits for cores in the same proportion.
    pub fn with_cpu(self, cpu_ns: f64) -> Self {
        Self {
            cpu_ns,
            runnable_ns: cpu_ns * (self.runnable_ns / self.cpu_ns.max(1.0)).max(1.0),
        }
    }

    /// The work that took `wall_ns`, spread evenly over that time.
    pub fn even(self, wall_ns: f64) -> Work {
        Work {
            idle_ns: (wall_ns - self.runnable_ns).max(0.0),
            cpu_ns: self.cpu_ns,
            threads: (self.runnable_ns / wall_ns.max(1.0)).max(1.0),
        }
    }

    /// The same for rustc, whose threads are known.
    pub fn serial_then_codegen(self, wall_ns: f64, codegen: Codegen) -> [Work; 2] {
        let parallel = Work {
            idle_ns: 0.0,
            cpu_ns: self.cpu_ns.min(codegen.cpu_ns as f64),
            threads: (codegen.cpu_ns as f64 / codegen.least_ns.max(1) as f64).max(1.0),
        };
        let serial = Work {
            cpu_ns: self.cpu_ns - parallel.cpu_ns,
            threads: 1.0,
            ..self.even(wall_ns)
        };
        [serial, parallel]
    }

    /// The same as a serial part, and then a part on `threads` threads, which had `cores` to share.
    pub fn serial_then_parallel(self, wall_ns: f64, threads: u32, cores: f64) -> [Work; 2] {
        let (even, threads) = (self.even(wall_ns), f64::from(threads));
        if even.threads <= 1.0 || even.threads >= threads {
            return [Work::default(), even];
        }
        let at_once = match even.threads < cores {
            true => threads.min(cores),
            false => threads,
        };
        let parallel = (1.0 - 1.0 / even.threads) * at_once / (at_once - 1.0);
        [(1.0 - parallel, 1.0), (parallel, threads)].map(|(share, threads)| Work {
            threads,
            ..even.times(share)
        })
    }
}
