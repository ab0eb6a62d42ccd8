//! Divides a run's call tree into *tasks*: the outermost phases that are work, such as a pool's jobs.
//! Around them are phases that only hold tasks, such as a worker's loop. Idle phases are left out.

use crate::crew::Crew;
use crate::raw::sort_by_key;
use crate::{Profile, Run, Stats, Time};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

/// The calls of one phase that are tasks. Times include the phases inside.
pub(super) struct Task<'a> {
    pub phase: &'a Stats,
    pub crew: Crew,
    pub time: Time,
    pub calls: u64,
    pub preempted_ns: u64,
    /// Each call path within it that was delayed, and for how long.
    pub delays: Vec<(&'a Stats, u64)>,
    /// The outermost phase around it that other threads entered as their parent.
    pub parent: Option<&'a str>,
    /// How many threads were in it, in stretches that may overlap.
    pub levels: Vec<(Range<u64>, f64)>,
}

pub(super) struct Tasks<'a> {
    /// The longest come first.
    pub all: Vec<Task<'a>>,
    /// The CPU time that a single thread spent outside all tasks, by the phase that it was in.
    pub outside: Vec<(&'a str, u64)>,
}

/// How many threads were in a phase, with the calls that are still open. Also gives how many ever were.
fn levels_of(run: &Run, name: &str) -> (Vec<(Range<u64>, f64)>, u64) {
    let (mut levels, mut threads) = (Vec::new(), 0);
    for (&id, record) in run.phases.iter().filter(|it| *it.1.name == *name) {
        levels.extend(record.occupancy.levels());
        threads = record.occupancy.threads.max(threads);
        for thread in &run.threads {
            let open = thread.open.iter().find(|it| it.0 == id);
            levels
                .extend(open.map(|it| (thread.seen_ns.saturating_sub(it.1)..thread.seen_ns, 1.0)));
        }
    }
    (levels, threads)
}

impl<'a> Tasks<'a> {
    /// `profile` is that of `run` alone. Only the `most` longest tasks are kept.
    pub fn of(run: &'a Run, profile: &'a Profile, most: usize) -> Self {
        let (summary, verdicts) = (profile.summary(), &profile.idleness().paths);
        let (paths, crews) = (&summary.paths, &summary.crews);
        let is_helped =
            |at: usize| crews[at].is_helped && paths[at].count() > 0 && crews[at].helpers_ns > 0;
        let single = run.threads.iter().filter(|it| it.count == 1);
        let unattributed = single
            .filter_map(|it| it.rows.first()?.sums.time(it.measured).cpu)
            .max();
        let mut tasks = Self {
            all: Vec::new(),
            outside: Vec::from_iter(unattributed.map(|cpu| (summary.root.name(), cpu))),
        };
        let outermost = paths.iter().zip(crews).filter(|it| it.0.depth == 0);
        let outermost = HashMap::<_, _>::from_iter(
            outermost.map(|(path, crew)| (path.name(), crew.only_thread)),
        );
        let (mut at, mut parent) = (0, None::<&Stats>);
        while let Some(path) = paths.get(at) {
            let within = paths[at + 1..]
                .iter()
                .take_while(|it| it.depth > path.depth);
            let (tree, crew, total) =
                (at..at + 1 + within.count(), crews[at], path.total_time.wall);
            parent = parent.filter(|it| it.depth < path.depth);
            // Passing over what is too brief to matter keeps this quick with thousands of phases.
            if path.total_time.wall() < run.duration() / 1000 {
                at = tree.end;
                continue;
            }
            let idle = tree
                .clone()
                .map(|it| verdicts[it].idle_ns)
                .fold(0, u64::saturating_add);
            // Where workers compute nothing at all, their waiting is their work.
            let is_waiting_job = crew.helpers_ns > 0
                && parent.is_some_and(|it| it.total_time.cpu < Some(it.total_time.wall / 50))
                && !profile.idleness().is_declared_idle(path.name());
            let inner = || paths[at + 1..tree.end].iter();
            let is_loop = path.count() <= crew.threads
                && match crew.threads {
                    1 => inner().any(|it| it.count() > 1 && it.total_time.wall > total / 4 * 3),
                    _ => path.self_time.wall < total / 5,
                };
            // With OpenMP, the thread that opens a region runs the same jobs as the workers, but within it.
            let is_region = crew.threads == 1
                && inner().any(|it| {
                    it.total_time.wall > total / 3
                        && outermost
                            .get(it.name())
                            .is_some_and(|&other| other != crew.only_thread)
                });
            if tree.clone().any(is_helped)
                || is_loop
                || is_region
                || (idle > total / 10 && !is_waiting_job)
            {
                if is_helped(at) || crew.threads == 1 {
                    tasks.outside.push((path.name(), crew.own_cpu_ns));
                }
                parent = parent.or(is_helped(at).then_some(path));
                at += 1;
                continue;
            }
            let known = tasks.all.iter().position(|it| it.phase.name == path.name);
            let index = known.unwrap_or(tasks.all.len());
            if known.is_none() {
                tasks.all.push(Task {
                    phase: summary
                        .phases
                        .iter()
                        .find(|it| it.name == path.name)
                        .unwrap_or(path),
                    crew,
                    time: Time::ZERO,
                    calls: 0,
                    preempted_ns: 0,
                    delays: Vec::new(),
                    parent: parent.map(Stats::name),
                    levels: Vec::new(),
                });
            }
            let task = &mut tasks.all[index];
            task.time += path.total_time;
            task.calls = task.calls.saturating_add(path.count());
            for inner in tree.clone() {
                task.preempted_ns = task
                    .preempted_ns
                    .saturating_add(paths[inner].sums.preempted_ns);
                let delay = verdicts[inner].delay_ns.min(paths[inner].sums.blocked_ns);
                task.delays
                    .extend((delay > 0).then_some((&paths[inner], delay)));
            }
            at = tree.end;
        }
        sort_by_key(&mut tasks.all, |it| Reverse(it.time.wall));
        tasks.all.truncate(most);
        for task in &mut tasks.all {
            // A run keeps levels by phase, which may also have been called from elsewhere.
            let share = task.time.wall as f64 / task.phase.total_time.wall.max(1) as f64;
            let (levels, threads) = levels_of(run, task.phase.name());
            let lifetime = task.crew.lifetime_ns / task.crew.threads.max(1);
            if share > 0.9 {
                (task.crew.threads, task.crew.lifetime_ns) =
                    (threads, lifetime.saturating_mul(threads));
            }
            task.levels = Vec::from_iter(
                levels
                    .into_iter()
                    .map(|(during, threads)| (during, threads * share)),
            );
        }
        tasks
    }
}

pub(super) fn total(tasks: &[&Task], figure: fn(&Task) -> u64) -> f64 {
    tasks.iter().map(|it| figure(it) as f64).sum()
}

/// Whether the two have as many calls as stages of one pipeline would.
pub(super) fn are_in_step(a: &Task, b: &Task) -> bool {
    let (fewer, more) = (a.calls.min(b.calls), a.calls.max(b.calls));
    // Some items may still be in a queue, and one stage may work in batches.
    fewer >= 8 && (more - fewer <= more / 200 + 2 || more % fewer == 0)
}

/// The tasks of single threads, grouped by thread as far as that is known, with the busiest group first.
pub(super) fn stages<'a, 'b>(tasks: &[&'a Task<'b>]) -> Vec<Vec<&'a Task<'b>>> {
    let mut stages = Vec::<Vec<&Task>>::new();
    for &task in tasks {
        let thread = task.crew.only_thread;
        match stages
            .iter_mut()
            .find(|it| thread.is_some() && it[0].crew.only_thread == thread)
        {
            Some(stage) => stage.push(task),
            None => stages.push(vec![task]),
        }
    }
    sort_by_key(&mut stages, |it| {
        Reverse(total(it, |task| task.time.wall) as u64)
    });
    stages
}
