//! Why N threads did not give N times the speed.
//!
//! A *pool* is the threads that share a run's tasks. The time in which they did no work is divided among its
//! causes, and each cause is charged with how much sooner the run would end without it.
//!
//! Invariant: nothing is said unless work and those causes account for nearly all of the run. A service that
//! has workers to spare is therefore no pool.

mod account;
mod tasks;
mod timeline;

use crate::raw::sort_by_key;
use crate::{Profile, Run};
use account::Account;
use std::cmp::Reverse;
use std::time::Duration;
use tasks::{Task, Tasks, are_in_step, stages, total};
use timeline::Timeline;

const MAX_TASKS: usize = 32;
/// Of many runs, only this many of the longest are examined.
const MAX_RUNS: usize = 4;
/// The part of a run that work and its known losses have to account for.
const MUST_EXPLAIN: f64 = 0.85;

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    /// One thread ran this phase for that long, while the pool had no job.
    Serial(String, Duration),
    /// This job, of that length, ran on after the others. It began late, by the second time.
    LateJob(String, Duration, Duration),
    /// The same, for a job that is too long wherever it begins.
    LongJob(String, Duration),
    /// Several jobs, of up to this length, ran on after the others.
    LongJobs(Duration),
    /// Some threads went on with short jobs for this long, after others had run out.
    Uneven(Duration),
    /// The pool had no job for this part of the time, while one thread never left this phase.
    Starved(String, f64),
    /// Jobs were blocked in this phase for that long in all.
    Blocked(String, Duration),
    /// Jobs waited for a core for this long in all. The flag says that they wanted more cores than there were.
    Cores(Duration, bool),
}

#[derive(Clone, Debug)]
pub(crate) struct Pool {
    /// The phase that has most of its work.
    pub jobs: String,
    pub threads: u64,
    pub cores: u32,
    pub elapsed: Duration,
    /// The work that was done, as a multiple of what one thread could have done in that time.
    pub speed_up: f64,
    /// Each with what it cost, costliest first.
    pub losses: Vec<(Cause, Duration)>,
}

fn time(ns: f64) -> Duration {
    Duration::from_nanos(ns as u64)
}

fn pool_of(run: &Run, profile: &Profile) -> Option<Pool> {
    let tasks = Tasks::of(run, profile, MAX_TASKS);
    let (mut jobs, mut single): (Vec<_>, Vec<_>) =
        tasks.all.iter().partition(|it| it.crew.threads > 1);
    let wall = |tasks: &[&Task]| total(tasks, |it| it.time.wall);
    // A thread often loses its core to the one that it wakes, which does not make a job of passing an item on.
    let own = |tasks: &[&Task]| total(tasks, |it| it.time.wall.saturating_sub(it.preempted_ns));
    let is_pipeline = own(&jobs) < own(&single) / 20.0;
    if is_pipeline {
        // The second busiest stage stands for the pool, since it would set the pace next.
        let stages = stages(&single);
        jobs = stages
            .iter()
            .skip(1)
            .find(|it| are_in_step(it[0], stages[0][0]))?
            .clone();
        single = stages[0].clone();
    }
    let mut account = Account::new(run, Timeline::of(&tasks.all), jobs)?;
    let is_starved = stages(&single)
        .iter()
        .any(|stage| account.charge_starvation(stage));
    if account.threads < 2.0 && !(is_pipeline && is_starved) {
        return None;
    }
    let in_tasks = wall(&account.jobs) + wall(&single);
    if !account.charge_serial_tasks(&single, is_starved) && !is_starved {
        account.charge_tails();
    }
    let waited = account.charge_waiting(profile.all_waits());
    let mut outside = 0.0;
    for &(phase, cpu) in &tasks.outside {
        let unexplained = run.duration().as_nanos() as f64 - account.explained;
        // With much more CPU time than that, it ran beside the jobs and not between them.
        if (cpu as f64) < 1.2 * unexplained {
            outside += unexplained.min(cpu as f64);
            account.charge_serial(phase, unexplained.min(cpu as f64), 1.0);
        }
    }
    let elapsed = account
        .timeline
        .length(account.timeline.slices())
        .max(account.explained);
    let noticeable = account
        .losses
        .into_iter()
        .filter(|it| it.1 >= elapsed / 100.0);
    let mut losses = Vec::from_iter(noticeable.map(|(cause, ns)| (cause, time(ns))));
    sort_by_key(&mut losses, |it| Reverse(it.1));
    (account.explained >= MUST_EXPLAIN * elapsed).then(|| Pool {
        jobs: account.jobs[0].phase.name().into(),
        threads: account.threads as u64,
        cores: run.cores,
        elapsed: time(elapsed),
        speed_up: (in_tasks + outside - waited) / elapsed,
        losses,
    })
}

impl Pool {
    /// Of the pools of a profile's longest runs, the one whose worst loss is the greatest.
    pub fn worst_of(profile: &Profile) -> Option<Self> {
        let has_levels = |run: &&Run| run.phases.values().any(|it| it.occupancy.threads > 0);
        let mut runs = Vec::from_iter(profile.runs().iter().filter(has_levels));
        sort_by_key(&mut runs, |run| Reverse(run.duration()));
        let pools = runs
            .into_iter()
            .take(MAX_RUNS)
            .filter_map(|run| match profile.runs().len() {
                1 => pool_of(run, profile),
                _ => pool_of(run, &run.profile()),
            });
        pools.max_by_key(|pool| pool.losses.first().map(|it| it.1))
    }
}
