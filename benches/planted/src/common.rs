//! What the programs are made of. Nothing here tells timevar which threads are idle.

use cpu_time::ThreadTime;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use timevar::scope;

/// Each pool has this many threads, so the programs need as many cores.
pub const WORKERS: u32 = 2;
pub const MS: Duration = Duration::from_millis(1);

/// Which form of a program to run.
#[derive(Clone, Copy, PartialEq)]
pub enum Twin {
    /// With the problem.
    Planted,
    /// With the same work, and the problem mended.
    Healthy,
}

impl Twin {
    /// The value for this form.
    pub fn choose<T>(self, planted: T, healthy: T) -> T {
        if self == Self::Planted {
            planted
        } else {
            healthy
        }
    }
}

/// Uses this much CPU time, however long that takes.
pub fn compute(time: Duration) {
    let start = ThreadTime::now();
    while start.elapsed() < time {
        (0..500).for_each(|it| _ = std::hint::black_box(it));
    }
}

pub fn time_of(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The mean of the longest hundredth.
pub fn tail_of(mut lengths: Vec<Duration>) -> Duration {
    lengths.sort();
    let slowest = lengths.len().div_ceil(100);
    lengths.iter().rev().take(slowest).sum::<Duration>() / slowest as u32
}

/// Starts the threads that any real program has: one on a timer, and two that wait for what never comes.
pub fn start_idle_threads() {
    thread::spawn(|| {
        loop {
            drop((scope!("tick"), thread::sleep(20 * MS)));
            drop((scope!("flush"), compute(MS / 50)));
        }
    });
    for _ in 0..2 {
        thread::spawn(|| {
            let _life = scope!("admin");
            loop {
                drop((scope!("listen"), thread::park()));
            }
        });
    }
}

type Job = Box<dyn FnOnce() + Send>;

/// Threads that take jobs from one queue.
pub struct Pool {
    queue: Sender<Job>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    pub fn new(workers: u32) -> Self {
        let (queue, jobs) = channel();
        let jobs = Arc::new(Mutex::new(jobs));
        let work = |jobs: Arc<Mutex<Receiver<Job>>>| {
            let next = || (scope!("wait for work"), jobs.lock().unwrap().recv()).1;
            while let Ok(job) = next() {
                job();
            }
        };
        let start = |_| {
            let jobs = jobs.clone();
            thread::spawn(move || work(jobs))
        };
        let workers = (0..workers).map(start).collect();
        Self { queue, workers }
    }

    pub fn submit(&self, job: impl FnOnce() + Send + 'static) {
        self.queue.send(Box::new(job)).unwrap();
    }

    pub fn join(self) {
        let _join = scope!("join");
        drop(self.queue);
        self.workers.into_iter().for_each(|it| it.join().unwrap());
    }
}
