//! What a host's thread can ask of the aggregator before a call that timevar would otherwise miss or upset.
//!
//! The asking thread only sets a flag and sleeps, for a limited time. It takes no lock and allocates nothing, so it
//! may be in a signal handler.

use super::state::Runtime;
use super::{local, sampling};
use crate::os;
use crate::record::Latch;
use crate::sync::RelaxedWord;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use timevar_profile::without_cancellation;

/// The asking thread may hold a lock that the aggregator needs, such as the allocator's.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_micros(500);

#[derive(Default)]
pub(super) struct Request {
    /// Every access is Relaxed, because it publishes no other data.
    is_made: AtomicBool,
    is_done: Latch,
}

impl Request {
    pub fn is_open(&self) -> bool {
        // Relaxed: see the field.
        self.is_made.load(Relaxed) && !self.is_done.is_on()
    }

    pub fn close(&self) {
        self.is_done.switch_on();
    }

    /// Returns whether this thread is the first to make it.
    fn make(&self) -> bool {
        // Relaxed: see the field.
        !self.is_made.swap(true, Relaxed)
    }

    fn wait(&self, runtime: &Runtime) {
        let start = Instant::now();
        while self.is_open() && start.elapsed() < PATIENCE {
            runtime.context().aggregator.wake();
            without_cancellation(|| std::thread::sleep(PAUSE));
        }
    }
}

#[derive(Default)]
pub(super) struct Requests {
    /// The id of the process that the aggregator is in, or 0 if there is none.
    pub process: RelaxedWord,
    pub last_store: Request,
    pub end: Request,
}

impl Requests {
    /// Holds the caller back if another thread is about to end the process. That one came first, so its exit
    /// status has to be the one that counts.
    pub fn give_way_to_earlier_exit(&self) {
        // Relaxed: see the field.
        if self.last_store.is_made.load(Relaxed) {
            without_cancellation(|| std::thread::sleep(2 * PATIENCE));
        }
    }
}

/// The background threads that timevar has in this process.
pub struct OwnThreads(&'static Runtime);

impl std::fmt::Debug for OwnThreads {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("OwnThreads")
    }
}

impl OwnThreads {
    /// Finds none in a child of `vfork`, which sees only its parent's. Nor does it for a thread that has entered a
    /// seccomp sandbox, which may be killed for waiting.
    pub fn find() -> Option<Self> {
        let runtime = Runtime::current().filter(|it| !it.has_aggregator_ended.is_on())?;
        let process = runtime.requests.process.get();
        // In this order, a forked child makes no system call, and a sandboxed thread only the one that tells.
        let are_here =
            process != 0 && !os::is_newly_sandboxed() && process == u64::from(std::process::id());
        are_here.then_some(Self(runtime))
    }

    /// Has them store the profile as `exit` would, and waits up to 5 s for that. The caller must then end the
    /// process, as by `_exit`.
    pub fn store_last_profile(self) {
        let (runtime, requests) = (self.0, &self.0.requests);
        stop_sampling_caller(runtime);
        local::update_cpu_time();
        match requests.last_store.make() {
            true => requests.last_store.wait(runtime),
            false => requests.give_way_to_earlier_exit(),
        }
    }

    /// Ends them for good, for a call that needs a process to have one thread. The kernel may count them for a
    /// moment longer. The profile is then stored only at exit, and samples that find no room until then are lost.
    pub fn end(self) {
        self.0.requests.end.make();
        self.0.requests.end.wait(self.0);
    }
}

/// Storing the profile is not the program's work.
pub(super) fn stop_sampling_caller(runtime: &'static Runtime) {
    if let Some(recorder) = local::recorder().filter(|_| local::run_number() == 0) {
        sampling::tell(runtime, &recorder.lane().shared, false);
    }
}
