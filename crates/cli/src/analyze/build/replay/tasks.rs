//! Turning a build's steps into tasks, with the edges between them.
//!
//! Each step has one task for each `Stage`, in that order. Further tasks do no work, and each stands
//! for all the children of a step that had ended by some moment, which keeps the edges few.

use super::jobs::Jobs;
use super::order::{Contents, Order, Unknown};
use super::schedule::{Edges, Limit, Task};
use super::work::{Usage, Work};
use crate::analyze::build::Step;
use crate::analyze::build::load::Load;
use itertools::Itertools;
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub enum Stage {
    /// All that it needs has been made.
    Ready,
    /// It takes its place in a pool.
    Admitted,
    /// It takes a job, and its parent spends a moment on starting it.
    Started,
    /// The first part of its work, which for a tool or a script ends when its first child starts.
    Early,
    Late,
    /// It has ended, and so has all that it needs.
    Done,
}

const STAGES: usize = Stage::Done as usize + 1;

pub fn task_of(step: usize, stage: Stage) -> u32 {
    (step * STAGES + stage as usize) as u32
}

/// For a task that belongs to no step, this is past the last step.
pub fn step_of(task: u32) -> usize {
    task as usize / STAGES
}

/// All that a step's tasks are made from.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    starting: Work,
    pub parts: [Work; 2],
    bytes: [u64; 2],
    pub rank: u64,
    job: Option<u32>,
    pool: Option<u32>,
    /// Each of its threads needs one of its tool's jobs.
    has_a_job_for_each_thread: bool,
}

impl Plan {
    pub fn task(&self, index: u32, limits: &[Limit]) -> Task {
        let mut task = Task {
            rank: self.rank,
            ..Task::default()
        };
        match index as usize % STAGES {
            it if it == Stage::Admitted as usize => task.takes = self.pool,
            it if it == Stage::Started as usize => {
                (task.work, task.takes) = (self.starting, self.job);
            }
            it if it == Stage::Early as usize => {
                (task.work, task.bytes) = (self.parts[0], self.bytes[0]);
            }
            it if it == Stage::Late as usize => {
                (task.work, task.bytes) = (self.parts[1], self.bytes[1]);
                task.frees = [self.job, self.pool];
                if let Some(job) = self.job.filter(|_| self.has_a_job_for_each_thread) {
                    task.work.threads = task.work.threads.min(limits[job as usize].places.into());
                }
            }
            _ => {}
        }
        task
    }

    /// The plan of a step as if it started no others. Another could begin `early_ns` into it.
    fn alone(step: &Step, usage: Usage, early_ns: Option<u64>, cores: f64) -> Self {
        let (wall_ns, bytes) = (step.wall_ns() as f64, step.peak_bytes.unwrap_or(0));
        let at_once = match step.partitions.is_empty() {
            true => 1,
            false => Load::of(step.partitions.iter()).usual_peak(step.time.clone()),
        };
        let of_partitions = step.partition_bytes.saturating_mul(at_once.into());
        Self {
            parts: match (
                step.codegen,
                early_ns.map(|ns| ns as f64 / wall_ns.max(1.0)),
            ) {
                (Some(codegen), _) => usage.serial_then_codegen(wall_ns, codegen),
                (_, Some(share)) => [share, 1.0 - share].map(|it| usage.even(wall_ns).times(it)),
                _ => usage.serial_then_parallel(wall_ns, at_once, cores),
            },
            has_a_job_for_each_thread: step.codegen.is_some(),
            bytes: [bytes, bytes.max(of_partitions)],
            // Odd ranks leave room to put a step before any other.
            rank: step.time.start | 1,
            ..Self::default()
        }
    }
}

pub struct Tasks {
    /// One for each step.
    pub plans: Vec<Plan>,
    pub edges: Edges,
    /// Those of the job servers come first, in their order.
    pub limits: Vec<Limit>,
}

struct Builder<'a> {
    steps: &'a [Step],
    jobs: &'a Jobs,
    plans: Vec<Plan>,
    pairs: Vec<[u32; 2]>,
    tasks: u32,
}

impl Builder<'_> {
    fn edge(&mut self, first: (usize, Stage), second: (usize, Stage)) {
        self.pairs
            .push([task_of(first.0, first.1), task_of(second.0, second.1)]);
    }

    fn add_needs(&mut self, step: &Step) {
        let ready = (step.index, Stage::Ready);
        if let Some(other) = step.needs_as {
            self.edge((other, Stage::Ready), ready);
        }
        let is_library = |step: &Step| step.codegen.is_some_and(|it| it.is_of_library);
        for &need in &step.needs {
            let other = &self.steps[need];
            if other.time.end <= step.time.start && !(is_library(step) && is_library(other)) {
                self.edge((need, Stage::Done), ready);
            } else {
                // cargo starts a library once those that it needs are partly compiled.
                self.edge((need, Stage::Early), ready);
                self.edge((need, Stage::Done), (step.index, Stage::Done));
            }
        }
    }

    /// `children` are in the order of their starts, and there is at least one.
    fn add_children<'a>(
        &mut self,
        parent: &Step,
        usage: Usage,
        children: &[&'a Step],
        mut order: Order<'a>,
    ) {
        let awaited = children.iter().filter(|it| it.time.end <= parent.time.end);
        let by_end = Vec::from_iter(awaited.copied().sorted_by_key(|it| (it.time.end, it.index)));
        // The task at `n` ends when the first `n` of `by_end` have.
        let mut barriers = vec![task_of(parent.index, Stage::Early)];
        for child in &by_end {
            let earlier = [
                barriers[barriers.len() - 1],
                task_of(child.index, Stage::Done),
            ];
            self.pairs.extend(earlier.map(|it| [it, self.tasks]));
            barriers.push(self.tasks);
            self.tasks += 1;
        }
        (self.pairs).push([barriers[by_end.len()], task_of(parent.index, Stage::Late)]);

        let server = self.jobs.server_of[parent.index].map(|it| &self.jobs.servers[it]);
        let first_start = children[0].time.start;
        let mut gaps = Vec::new();
        for child in children {
            let start = child.time.start;
            let ended = by_end.partition_point(|it| (it.time.end, it.index) < (start, child.index));
            let waits = order.next(child, &by_end[..ended]);
            (self.pairs).push([
                barriers[waits.first_ended],
                task_of(child.index, Stage::Ready),
            ]);
            if let Some(sibling) = waits.sibling {
                self.edge((sibling, Stage::Done), (child.index, Stage::Ready));
            }
            self.add_needs(child);
            // The time since the last event that could have let it start is the parent's own.
            let freed =
                server.and_then(|it| it.ends[..it.ends.partition_point(|&it| it <= start)].last());
            let last_end = by_end[..ended].last().map(|it| it.time.end);
            let since = last_end.max(freed.copied()).unwrap_or(0).max(first_start);
            let overlaps = (child.needs.iter()).any(|&it| self.steps[it].time.end > start);
            gaps.push(if overlaps { 0 } else { start - since });
        }
        let last_end = by_end.last().map_or(first_start, |it| it.time.end);
        let around = [
            first_start.saturating_sub(parent.time.start),
            parent.time.end.saturating_sub(last_end),
        ];
        let own_ns: f64 = gaps.iter().chain(&around).map(|&ns| ns as f64).sum();
        let part = |ns: u64| usage.even(own_ns).times(ns as f64 / own_ns.max(1.0));
        self.plans[parent.index].parts = around.map(part);
        for (child, gap) in children.iter().zip(gaps) {
            self.plans[child.index].starting = part(gap);
        }
    }
}

impl Tasks {
    pub fn of(steps: &[Step], usages: &[Usage], jobs: &Jobs, unknown: Unknown, cores: f64) -> Self {
        let mut early_ns = vec![None::<u64>; steps.len()];
        for step in steps {
            for need in step.needs.iter().map(|&it| &steps[it]) {
                if need.time.end > step.time.start {
                    let ns = step.time.start.saturating_sub(need.time.start);
                    early_ns[need.index] = Some(early_ns[need.index].map_or(ns, |it| it.min(ns)));
                }
            }
        }
        let mut limits = Vec::from_iter(jobs.servers.iter().map(|server| Limit {
            places: server.jobs,
            is_pool: false,
        }));
        let mut pools = HashMap::new();
        let plans = steps.iter().map(|step| Plan {
            job: jobs.job_of[step.index].map(|it| it as u32),
            pool: step.pool.map(|[pool, depth]| {
                *pools.entry((step.parent, pool)).or_insert_with(|| {
                    limits.push(Limit {
                        places: depth.clamp(1, super::jobs::UNLIMITED),
                        is_pool: true,
                    });
                    limits.len() as u32 - 1
                })
            }),
            ..Plan::alone(step, usages[step.index], early_ns[step.index], cores)
        });
        let mut builder = Builder {
            steps,
            jobs,
            plans: plans.collect(),
            pairs: Vec::new(),
            tasks: task_of(steps.len(), Stage::Ready),
        };
        let within_steps = (0..builder.tasks).filter(|&it| step_of(it) == step_of(it + 1));
        builder.pairs.extend(within_steps.map(|it| [it, it + 1]));
        let contents = Contents::of_all(steps, usages);
        let children = (steps[1..].iter()).filter(|it| !it.outlived && !it.is_bystander);
        let children = Vec::from_iter(children.sorted_by_key(|it| (it.parent, it.time.start)));
        for siblings in children.chunk_by(|a, b| a.parent == b.parent) {
            let parent = &steps[siblings[0].parent.unwrap_or(0)];
            let server = jobs.server_of[parent.index].map(|it| &jobs.servers[it]);
            let order = Order::new(parent, server, &contents, unknown);
            builder.add_children(parent, usages[parent.index], siblings, order);
        }
        Self {
            plans: builder.plans,
            edges: Edges::new(builder.tasks as usize, builder.pairs),
            limits,
        }
    }
}
