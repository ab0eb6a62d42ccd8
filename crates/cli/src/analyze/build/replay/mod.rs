//! A model of a build that can be run again: its steps with their CPU time, memory, pools and
//! dependencies, on some cores and jobs.
//!
//! A piece of advice is a `Change` to the model, and its saving is the difference between two replays.
//!
//! Invariant: a model that misses the recorded time gives no saving.

mod contention;
mod jobs;
mod order;
mod schedule;
mod tasks;
mod work;

pub use jobs::{JobServer, UNLIMITED, is_make};
pub use order::Unknown;

use super::{Build, Step};
use contention::{Contention, efficiency};
use itertools::Itertools;
use jobs::Jobs;
use schedule::{Limit, Machine, Outcome};
use tasks::{Plan, Stage, Tasks, step_of, task_of};
use work::Usage;

/// By how much of the recorded time a replay with no change may miss it.
const TOLERANCE: f64 = 0.1;

/// Steps are named by their indexes.
#[derive(Clone, Copy)]
pub enum Change {
    /// A step that encloses no others takes this wall time and CPU time instead, on up to `threads`
    /// threads or processes. Work the times out from the recorded ones: the replay itself takes out
    /// the share that was spent waiting for cores.
    Step {
        step: usize,
        wall_ns: u64,
        cpu_ns: u64,
        threads: u32,
    },
    /// The tool that is this step may run so many jobs at once.
    Jobs { tool: usize, jobs: u32 },
    /// Whenever both are ready, `step` starts before `other` and before all that started after that.
    Before { step: usize, other: usize },
}

/// The build on a quiet machine with one job for each core.
pub struct Prediction {
    pub cores: u32,
    pub wall_ns: u64,
    /// The most that the steps which run at one moment need, if each is at its peak.
    pub peak_bytes: Option<u64>,
}

pub struct Replay<'a> {
    build: &'a Build,
    usages: Vec<Usage>,
    servers: Vec<JobServer>,
    tasks: Tasks,
    /// As it was during the recording.
    machine: Machine,
    /// If the machine was busy, the share that the build got of the CPU time that it could have used.
    pub share_if_busy: Option<f64>,
    /// The wall time of a replay with no change.
    pub unchanged_ns: Option<u64>,
}

impl<'a> Replay<'a> {
    pub fn of(build: &'a Build, unknown: Unknown) -> Self {
        let steps = &build.steps;
        // A log does not say how many cores there were, so each job is taken to have had one.
        let most_jobs = || build.load.changes.iter().map(|it| it.1).max().unwrap_or(1);
        let cores = build.record.cores.unwrap_or_else(most_jobs).max(1);
        let mut usages = Vec::from_iter(steps.iter().map(|it| Usage::of(it, &build.load, cores)));
        let contention = Contention::of(steps, &usages, cores, build.record.other_cpu_ns);
        let mut machine = Machine {
            other_threads: contention.other_threads,
            ..Machine::quiet(cores)
        };
        for (usage, step) in usages.iter_mut().zip(steps) {
            *usage = usage.without_own_crowding(step, &build.load, machine);
        }
        machine.efficiency = efficiency(steps, &usages, machine);
        let jobs = Jobs::of(build);
        let mut replay = Self {
            build,
            tasks: Tasks::of(steps, &usages, &jobs, unknown, machine.cores),
            usages,
            servers: jobs.servers,
            machine,
            share_if_busy: contention.share_if_busy,
            unchanged_ns: None,
        };
        replay.unchanged_ns = replay.with(&[]).map(|it| it.wall_ns);
        replay
    }

    pub fn servers(&self) -> &[JobServer] {
        &self.servers
    }

    /// Whether a replay with no change gives about the recorded time.
    pub fn is_faithful(&self) -> bool {
        let recorded = self.build.wall_ns();
        (self.unchanged_ns)
            .is_some_and(|ns| ns.abs_diff(recorded) as f64 <= TOLERANCE * recorded as f64)
    }

    fn run(&self, plans: &[Plan], limits: &[Limit], machine: Machine) -> Option<Outcome> {
        let task = |index| {
            (plans.get(step_of(index))).map_or_else(Default::default, |it| it.task(index, limits))
        };
        (self.tasks.edges).run(task, limits.into(), machine, task_of(0, Stage::Done))
    }

    fn with(&self, changes: &[Change]) -> Option<Outcome> {
        let (mut plans, mut limits) = (self.tasks.plans.clone(), self.tasks.limits.clone());
        for &change in changes {
            match change {
                Change::Step {
                    step,
                    wall_ns,
                    cpu_ns,
                    threads,
                } => {
                    let usage = self.usages[step].with_cpu(cpu_ns as f64);
                    plans[step].parts =
                        usage.serial_then_parallel(wall_ns as f64, threads, self.machine.cores);
                }
                Change::Jobs { tool, jobs } => {
                    limits[self.servers.iter().position(|it| it.tool == tool)?].places = jobs;
                }
                Change::Before { step, other } => {
                    plans[step].rank = self.tasks.plans[other].rank - 1
                }
            }
        }
        self.run(&plans, &limits, self.machine)
    }

    /// How much wall time `changes` save together, on a machine as busy as the recorded one. There is
    /// no answer if the model is not faithful, or if they make the build outgrow the memory. Each call is
    /// a whole replay, so ask only about the few changes that can matter.
    pub fn saving(&self, changes: &[Change]) -> Option<u64> {
        let before = self.unchanged_ns.filter(|_| self.is_faithful())?;
        let after = self.with(changes)?;
        let adds_jobs = changes.iter().any(|it| matches!(it, Change::Jobs { .. }));
        let fits = (self.build.record.memory_bytes).is_none_or(|all| after.peak_bytes <= all);
        // The replay spreads other programs' work evenly, so it can make a step longer than it was.
        let of_steps = changes.iter().map(|change| match *change {
            Change::Step { step, wall_ns, .. } => {
                self.build.steps[step].wall_ns().saturating_sub(wall_ns)
            }
            _ => u64::MAX,
        });
        let most = of_steps.fold(0, u64::saturating_add);
        (fits || !adds_jobs).then(|| before.saturating_sub(after.wall_ns).min(most))
    }

    /// The wall time with the same cores and jobs, and no other programs.
    pub fn on_a_quiet_machine(&self) -> Option<u64> {
        let machine = Machine {
            other_threads: 0.0,
            ..self.machine
        };
        let outcome = self.run(&self.tasks.plans, &self.tasks.limits, machine);
        Some(outcome.filter(|_| self.is_faithful())?.wall_ns)
    }

    fn outcome_on(&self, cores: u32) -> Option<Outcome> {
        let mut limits = self.tasks.limits.clone();
        for (limit, server) in limits.iter_mut().zip(&self.servers) {
            limit.places = if server.is_nested { server.jobs } else { cores };
        }
        self.run(&self.tasks.plans, &limits, Machine::quiet(cores))
    }

    pub fn on(&self, cores: u32) -> Option<Prediction> {
        let outcome = self.outcome_on(cores)?;
        Some(Prediction {
            cores,
            wall_ns: outcome.wall_ns,
            peak_bytes: Some(outcome.peak_bytes).filter(|&bytes| bytes > 0),
        })
    }

    /// The steps that set the wall time however many cores there are, in order, each with its part of it.
    pub fn limiting_chain(&self) -> Option<Vec<(&'a Step, u64)>> {
        let ends = self.outcome_on(UNLIMITED)?.ends;
        let last = task_of(0, Stage::Done);
        let chain = std::iter::successors(Some(last), |&task| ends[task as usize].1);
        let parts = chain.filter_map(|task| {
            let (end, before) = ends[task as usize];
            let ns = end - before.map_or(0.0, |it| ends[it as usize].0);
            Some((self.build.steps.get(step_of(task))?, ns.round() as u64))
        });
        let parts = parts
            .filter(|part| part.1 > 0)
            .coalesce(|a, b| match a.0.index == b.0.index {
                true => Ok((a.0, a.1.saturating_add(b.1))),
                false => Err((a, b)),
            });
        let mut parts = Vec::from_iter(parts);
        parts.reverse();
        Some(parts)
    }
}
