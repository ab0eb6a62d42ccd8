//! Running a graph of tasks on a machine that is only imagined, in O(n log n).
//!
//! All threads that want a core get an equal share of the cores. So one clock, which shows how much
//! CPU time a single thread has had, tells when each task's work is done.

use super::work::Work;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, Default)]
pub struct Task {
    pub work: Work,
    /// The memory that it holds while it runs.
    pub bytes: u64,
    /// Of the tasks that wait for a place, the one with the lowest rank gets it.
    pub rank: u64,
    /// The limit in which it needs a place. It keeps that place until another task frees it.
    pub takes: Option<u32>,
    pub frees: [Option<u32>; 2],
}

/// How many of a tool's jobs, or of those in a pool, may run at once.
#[derive(Clone, Copy)]
pub struct Limit {
    pub places: u32,
    pub is_pool: bool,
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub cores: f64,
    /// How many threads of other programs want a core, on average.
    pub other_threads: f64,
    /// The part of its equal share that a thread gets. One that wakes can wait for its core while
    /// another core is idle, which adds up in a build of many short processes.
    pub efficiency: f64,
}

impl Machine {
    pub fn quiet(cores: u32) -> Self {
        Self {
            cores: cores.into(),
            other_threads: 0.0,
            efficiency: 1.0,
        }
    }

    /// The share of a core that each of the build's `threads` gets.
    pub fn speed(self, threads: f64) -> f64 {
        self.efficiency * (self.cores / (threads + self.other_threads).max(1.0)).min(1.0)
    }
}

pub struct Outcome {
    pub wall_ns: u64,
    pub peak_bytes: u64,
    /// For each task: when it ended, and the last of its dependencies to end.
    pub ends: Vec<(f64, Option<u32>)>,
}

/// Tasks by a time or a rank, with the lowest first.
type Queue = BinaryHeap<Reverse<(u64, u32)>>;

/// The bits of numbers that are not negative are in the order of the numbers.
fn at(time: f64, task: u32) -> Reverse<(u64, u32)> {
    Reverse((time.to_bits(), task))
}

fn next_time(queue: &Queue) -> f64 {
    (queue.peek()).map_or(f64::INFINITY, |first| f64::from_bits(first.0.0))
}

struct Run<F> {
    task: F,
    limits: Vec<Limit>,
    waiting: Vec<Queue>,
    /// The limits that may have a place to give. Pools come first, since their jobs then need a second place.
    to_look_at: BinaryHeap<(bool, u32)>,
    /// By the time of day at which they stop being idle.
    idle: Queue,
    /// By what `served` will show when they are done.
    working: Queue,
    ended: Vec<u32>,
    now: f64,
    served: f64,
    threads: f64,
    bytes: u64,
}

impl<F: Fn(u32) -> Task> Run<F> {
    fn look_at(&mut self, limit: u32) {
        self.to_look_at
            .push((self.limits[limit as usize].is_pool, limit));
    }

    fn make_ready(&mut self, index: u32) {
        let task = (self.task)(index);
        let Some(limit) = task.takes else {
            return self.start(index);
        };
        self.waiting[limit as usize].push(Reverse((task.rank, index)));
        self.look_at(limit);
    }

    fn start(&mut self, index: u32) {
        let task = (self.task)(index);
        self.bytes = self.bytes.wrapping_add(task.bytes);
        match task.work.idle_ns > 0.0 {
            true => self.idle.push(at(self.now + task.work.idle_ns, index)),
            false => self.set_to_work(index),
        }
    }

    fn set_to_work(&mut self, index: u32) {
        let work = (self.task)(index).work;
        if work.cpu_ns > 0.0 {
            self.threads += work.threads;
            (self.working).push(at(self.served + work.cpu_ns / work.threads, index));
        } else {
            self.ended.push(index);
        }
    }

    fn give_places(&mut self, limit: usize) {
        while self.limits[limit].places > 0
            && let Some(Reverse((_, index))) = self.waiting[limit].pop()
        {
            self.limits[limit].places -= 1;
            self.start(index);
        }
    }

    /// Goes on to the next moment at which a task changes, if any task runs.
    fn advance(&mut self, machine: Machine) -> Option<()> {
        let speed = machine.speed(self.threads);
        let until_awake = (next_time(&self.idle) - self.now).max(0.0);
        let until_done = (next_time(&self.working) - self.served).max(0.0) / speed;
        let passed = until_awake.min(until_done);
        self.now += passed;
        self.served += passed * speed;
        if until_awake < until_done {
            let Reverse((_, index)) = self.idle.pop()?;
            self.set_to_work(index);
        } else {
            let Reverse((_, index)) = self.working.pop()?;
            self.threads -= (self.task)(index).work.threads;
            self.ended.push(index);
        }
        Some(())
    }
}

/// Which tasks wait for which.
pub struct Edges {
    /// Those that wait for task `n` are at `starts[n]..starts[n + 1]`.
    followers: Vec<u32>,
    starts: Vec<u32>,
    /// How many each task waits for.
    needed: Vec<u32>,
}

impl Edges {
    /// In each of `pairs`, the second task waits for the first.
    pub fn new(tasks: usize, mut pairs: Vec<[u32; 2]>) -> Self {
        pairs.sort_unstable();
        let (mut starts, mut needed) = (vec![0; tasks + 1], vec![0; tasks]);
        for &[first, second] in &pairs {
            starts[first as usize + 1] += 1;
            needed[second as usize] += 1;
        }
        for task in 0..tasks {
            starts[task + 1] += starts[task];
        }
        Self {
            followers: pairs.iter().map(|pair| pair[1]).collect(),
            starts,
            needed,
        }
    }

    /// Runs from task 0 to the end of `last`. A circle of dependencies gives no outcome.
    pub fn run(
        &self,
        task: impl Fn(u32) -> Task,
        limits: Vec<Limit>,
        machine: Machine,
        last: u32,
    ) -> Option<Outcome> {
        let mut run = Run {
            task,
            waiting: vec![Queue::new(); limits.len()],
            limits,
            to_look_at: BinaryHeap::new(),
            idle: Queue::new(),
            working: Queue::new(),
            ended: Vec::new(),
            now: 0.0,
            served: 0.0,
            threads: 0.0,
            bytes: 0,
        };
        let mut needed = self.needed.clone();
        let (mut ends, mut peak_bytes) = (vec![(0.0, None); needed.len()], 0);
        run.make_ready(0);
        loop {
            // Places are given only when all that can be ready at this moment is, so that ranks count.
            if let Some(index) = run.ended.pop() {
                ends[index as usize].0 = run.now;
                if index == last {
                    let wall_ns = run.now.round() as u64;
                    return Some(Outcome {
                        wall_ns,
                        peak_bytes,
                        ends,
                    });
                }
                let task = (run.task)(index);
                run.bytes = run.bytes.wrapping_sub(task.bytes);
                for limit in task.frees.into_iter().flatten() {
                    run.limits[limit as usize].places += 1;
                    run.look_at(limit);
                }
                let [from, to] = [index, index + 1].map(|it| self.starts[it as usize] as usize);
                for &follower in &self.followers[from..to] {
                    needed[follower as usize] -= 1;
                    if needed[follower as usize] == 0 {
                        ends[follower as usize].1 = Some(index);
                        run.make_ready(follower);
                    }
                }
            } else if let Some((_, limit)) = run.to_look_at.pop() {
                run.give_places(limit as usize);
            } else {
                peak_bytes = peak_bytes.max(run.bytes);
                run.advance(machine)?;
            }
        }
    }
}
