//! Divides the time in which a pool's threads did no work among its causes.

use super::tasks::{Task, are_in_step, total};
use super::timeline::Timeline;
use super::{Cause, time};
use crate::{Run, Wait};
use std::ops::Range;

/// With fewer threads in it than this, on average, a task is taken not to be running.
const NOBODY: f64 = 0.05;
/// A stage that is busy for this part of the time can go no faster.
const SATURATED: f64 = 0.8;
const NEARLY_ALL: f64 = 0.9;

/// The pool of one run, while its losses are being added up. Times are in nanoseconds.
pub(super) struct Account<'a> {
    run: &'a Run,
    pub timeline: Timeline,
    pub jobs: Vec<&'a Task<'a>>,
    pub threads: f64,
    cores: f64,
    /// For each slice, how many threads were in a job.
    busy: Vec<f64>,
    /// From the first job to the last.
    span: Range<usize>,
    pub losses: Vec<(Cause, f64)>,
    /// The time that jobs, or a known cause, account for.
    pub explained: f64,
}

impl<'a> Account<'a> {
    pub fn new(run: &'a Run, timeline: Timeline, jobs: Vec<&'a Task<'a>>) -> Option<Self> {
        let busy = timeline.threads_in(&jobs);
        let has_job = |threads: &f64| *threads > 0.001;
        let span = busy.iter().position(has_job)?..busy.iter().rposition(has_job)? + 1;
        let (length, crew) = (timeline.length(span.clone()), jobs.first()?.crew);
        // Threads that are started for each job or round do not all exist at once.
        let lasted = (crew.lifetime_ns / crew.threads.max(1)) as f64 >= 0.7 * length;
        let lasting = span
            .clone()
            .filter(|&at| timeline.length(at..at + 1) >= length / 200.0);
        let peak = lasting
            .map(|at| (busy[at] - 0.25).ceil())
            .fold(1.0, f64::max);
        let threads = if lasted {
            peak.max(crew.threads as f64)
        } else {
            peak
        };
        Some(Self {
            cores: if run.cores > 0 {
                run.cores.into()
            } else {
                threads
            },
            explained: timeline.sum(span.clone(), &|at| busy[at] / threads),
            losses: Vec::new(),
            run,
            timeline,
            jobs,
            threads,
            busy,
            span,
        })
    }

    fn cpu(&self) -> f64 {
        total(&self.jobs, |it| it.time.cpu.unwrap_or(0))
    }

    fn is_running(&self, slice: usize) -> bool {
        self.busy[slice] > NOBODY
    }

    /// The time for which at least one job was running.
    fn running_time(&self) -> f64 {
        self.timeline
            .sum(self.span.clone(), &|at| self.is_running(at).into())
    }

    /// The part of the threads' time in these slices for which they had no job, as time of the run.
    fn unused(&self, slices: Range<usize>) -> f64 {
        self.timeline
            .sum(slices, &|at| (1.0 - self.busy[at] / self.threads).max(0.0))
    }

    /// Charges a stage that worked flat out while the pool went short, and returns whether there is one.
    pub fn charge_starvation(&mut self, stage: &[&Task]) -> bool {
        let (length, levels) = (
            self.timeline.length(self.span.clone()),
            self.timeline.threads_in(stage),
        );
        let busy = self
            .timeline
            .sum(self.span.clone(), &|at| levels[at].min(1.0));
        let (feeder, jobs) = (stage[0], self.jobs[0]);
        let is_linked =
            are_in_step(feeder, jobs) || (feeder.parent.is_some() && feeder.parent == jobs.parent);
        // Two phases of one thread fill its time too, but never overlap.
        let is_apart = self.threads > 1.0 || busy + self.explained > 1.05 * length;
        if busy < SATURATED * length || !is_apart || !is_linked {
            return false;
        }
        let unused = self.unused(self.span.clone());
        let feeder_cpu = total(stage, |it| it.time.cpu.unwrap_or(0)).min(length);
        // Making the stage faster frees its core for that long, and the jobs still need theirs.
        let spare = (self.cores * length - self.cpu() - feeder_cpu)
            / (self.cores - feeder_cpu / length).max(0.01);
        let cause = Cause::Starved(feeder.phase.name().into(), unused / length);
        self.losses.push((cause, unused.min(spare)));
        self.explained += unused;
        true
    }

    pub fn charge_serial(&mut self, phase: &str, alone: f64, cpu_share: f64) {
        let width = self.threads.min(self.cores / cpu_share.max(0.01));
        self.losses.push((
            Cause::Serial(phase.into(), time(alone)),
            alone * (1.0 - 1.0 / width),
        ));
        self.explained += alone;
    }

    /// Charges the tasks that ran on one thread while the pool had no job. Returns whether they took turns
    /// with the pool more often than the timeline shows.
    pub fn charge_serial_tasks(&mut self, tasks: &[&Task], is_starved: bool) -> bool {
        let (all, running) = (self.timeline.threads_in(tasks), self.running_time());
        let overlap = self.timeline.sum(self.span.clone(), &|at| {
            all[at] * f64::from(self.is_running(at))
        });
        let has_few_calls =
            |it: &&Task| it.calls as f64 * self.threads <= total(&self.jobs, |it| it.calls);
        let takes_turns = !is_starved
            && overlap > running / 50.0
            && (overlap + self.explained - running).abs() < running / 10.0
            && tasks.first().is_some_and(has_few_calls);
        for task in tasks {
            let own = self.timeline.threads_in(&[task]);
            let beside_jobs = self.timeline.sum(self.span.clone(), &|at| {
                own[at] * f64::from(self.is_running(at))
            });
            // A thread that works on whether or not the pool does is not what the pool waits for.
            if beside_jobs >= SATURATED * running && !is_starved && !takes_turns {
                continue;
            }
            let is_alone = |at: usize| match is_starved {
                true => !self.span.contains(&at),
                false => takes_turns || !self.is_running(at),
            };
            let share = |at: usize| own[at] / all[at].max(1.0) * f64::from(is_alone(at));
            let alone = self.timeline.sum(self.timeline.slices(), &share);
            let cpu_share = task.time.cpu.unwrap_or(0) as f64 / task.time.wall.max(1) as f64;
            self.charge_serial(task.phase.name(), alone, cpu_share);
        }
        takes_turns
    }

    /// Each round of jobs that had all threads busy, as its slices and those at its end that had not.
    fn rounds(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let slices = Vec::from_iter(self.span.clone());
        let is_full = |at: usize| self.busy[at] > self.threads - 0.5;
        // Under a parent, rounds can follow each other too closely for the pause between them to show.
        let is_one_round = |&at: &usize, &next: &usize| {
            is_full(at) || !is_full(next) || self.jobs[0].parent.is_none()
        };
        let stretches = slices.split(|&at| !self.is_running(at));
        let rounds = stretches
            .flat_map(|it| it.chunk_by(is_one_round))
            .filter_map(|round| {
                let all = *round.first()?..*round.last()? + 1;
                let tail = all.clone().rfind(|&at| is_full(at))? + 1..all.end;
                let was_full = self.unused(all.start..tail.start)
                    < self.timeline.length(all.start..tail.start) / 4.0;
                let went_on = self
                    .timeline
                    .sum(tail.clone(), &|at| self.busy[at] - NEARLY_ALL)
                    > 0.0;
                (was_full && went_on).then_some((all, tail))
            });
        rounds.collect()
    }

    /// Charges the ends of rounds, in which some threads had run out of jobs.
    pub fn charge_tails(&mut self) {
        let rounds = self.rounds();
        let unused: f64 = rounds.iter().map(|it| self.unused(it.1.clone())).sum();
        let lengths: f64 = rounds
            .iter()
            .map(|it| self.timeline.length(it.1.clone()))
            .sum();
        let longest_job = self
            .jobs
            .iter()
            .filter_map(|it| Some((it.phase.max()?, it.phase.name())))
            .max();
        let worst = rounds
            .into_iter()
            .max_by_key(|it| self.unused(it.1.clone()) as u64);
        let Some(((round, tail), (longest, phase))) = worst.zip(longest_job) else {
            return;
        };
        self.explained += unused;
        let (job, length) = (
            longest.as_nanos() as f64,
            self.timeline.length(round.clone()),
        );
        let room = self.running_time() - self.cpu() / self.cores;
        if job < NEARLY_ALL * self.timeline.length(tail.clone()) {
            return self
                .losses
                .push((Cause::Uneven(time(lengths)), unused.min(room)));
        }
        let stands_alone = |it: &&Task| {
            it.phase.name() == phase
                && (it.calls == 1 || it.phase.percentile(50.0) <= Some(longest / 2))
        };
        // No order helps where all jobs are as long, or where each round has a long one.
        if !self.jobs.iter().any(stands_alone) || self.unused(tail.clone()) < unused / 2.0 {
            return self
                .losses
                .push((Cause::LongJobs(longest), unused.min(room)));
        }
        let end = self
            .run
            .start_unix_ns
            .saturating_add(self.timeline.start_of(round.end));
        let ended_last = self.run.slowest_by_kind.iter().filter(|it| {
            (it.start_unix_ns.saturating_add(it.time.wall).abs_diff(end) as f64) < length / 50.0
                && it.time.wall as f64 >= NEARLY_ALL * self.timeline.length(tail.clone())
                && !it.name.is_empty()
        });
        let unit = ended_last.max_by_key(|it| it.time.wall);
        let (name, job) = unit.map_or((phase, job.min(length)), |it| {
            (&it.name, it.time.wall as f64)
        });
        // Begun first, it would share the cores with the other jobs for as long as those lasted.
        let work = self.timeline.sum(round, &|at| self.busy[at]);
        let crowding = (self.cpu()
            / total(&self.jobs, |it| {
                it.time.wall - it.preempted_ns.min(it.time.wall)
            })
            * self.threads
            / self.cores)
            .max(1.0);
        let slowed = job + (work - job) / crowding / (self.threads - 1.0) * (crowding - 1.0);
        let split = self.unused(tail).min(room);
        let sooner = (length - slowed).min(split);
        self.losses.push(match sooner >= split / 2.0 {
            true => (
                Cause::LateJob(name.into(), time(job), time(length - job)),
                sooner,
            ),
            false => (Cause::LongJob(name.into(), time(job)), split),
        });
    }

    /// Charges the waiting within jobs, and returns how much of that there was.
    pub fn charge_waiting(&mut self, waits: &[Wait]) -> f64 {
        let (cpu, running) = (self.cpu(), self.running_time());
        let preempted = total(&self.jobs, |it| it.preempted_ns);
        let mut delays = Vec::<(&str, f64)>::new();
        for &(path, ns) in self.jobs.iter().flat_map(|it| &it.delays) {
            match delays.iter_mut().find(|it| it.0 == path.name()) {
                Some(known) => known.1 += ns as f64,
                None => delays.push((path.name(), ns as f64)),
            }
        }
        // Jobs that hardly compute are there to wait, as downloads are, unless they wait for a lock.
        let is_for_lock = |phase: &str| {
            waits
                .iter()
                .find(|it| *it.phase == *phase)
                .is_some_and(|it| &*it.kind == Wait::LOCK)
        };
        delays.retain(|&(phase, _)| cpu + preempted >= running / 2.0 || is_for_lock(phase));
        for &(phase, ns) in &delays {
            let cause = Cause::Blocked(phase.into(), time(ns));
            self.losses
                .push((cause, (ns / self.threads).min(running - cpu / self.cores)));
        }
        let are_too_few = self.threads > self.cores && cpu + preempted > 1.1 * self.cores * running;
        self.losses.push((
            Cause::Cores(time(preempted), are_too_few),
            preempted / self.threads,
        ));
        preempted + delays.iter().map(|it| it.1).sum::<f64>()
    }
}
