//! The state of the process and of its run. Any thread may use it.
//!
//! Neither is ever freed. A forked child keeps the [`Process`] and makes a new [`Runtime`], because
//! the parent's locks may be held by threads that the child does not have.

use super::files::OutputFiles;
use super::inside::Inside;
use super::own_threads::Requests;
use super::sampling::Sampling;
use super::settings::Settings;
use super::unit_log::UnitLog;
use crate::clock::Clock;
use crate::collect::{Engine, Throttling};
use crate::memory::Mapped;
use crate::os::ThreadExit;
use crate::record::{Context, Latch, LockWaits};
use crate::sync::{Latest, RelaxedWord};
use std::sync::{Mutex, Once};

pub(super) struct Process {
    pub settings: Latest<Settings>,
    pub thread_exit: Option<ThreadExit>,
    /// Why the counter was not used, unless the user asked for that.
    pub objection_to_counter: Option<&'static str>,
    /// See `os::has_known_allocator`, which cannot be asked during an event.
    pub has_known_allocator: bool,
    /// The session in which recording started.
    pub first_session: i32,
}

impl Process {
    pub fn settings(&self) -> &'static Settings {
        static DEFAULT: Settings = Settings::DEFAULT;
        self.settings.get().unwrap_or(&DEFAULT)
    }
}

static CURRENT: Latest<Runtime> = Latest::new();

pub(crate) struct Runtime {
    pub(super) process: &'static Process,
    pub engine: Engine,
    pub unit_log: UnitLog,
    pub lock_waits: LockWaits,
    pub(super) sampling: Sampling,
    pub(super) inside: Mutex<Option<Box<Inside>>>,
    pub(super) is_forked: bool,
    /// How often a forked child has asked whether it is in a signal handler.
    pub(super) looks_for_handler: RelaxedWord,
    /// The longest wait until the aggregator next stores the profile, or 0 if it has no schedule.
    pub(super) store_wait_ns: RelaxedWord,
    /// The CPU time of the threads on which the aggregator has used files.
    pub(super) file_work_ns: RelaxedWord,
    pub(super) aggregator_start: Once,
    pub(super) watchdog_start: Once,
    pub(super) has_aggregator_ended: Latch,
    pub(super) requests: Requests,
    pub(super) files: Mutex<OutputFiles>,
    /// It is measured from when the aggregator started.
    pub(super) throttling: Throttling,
    /// The settings that this run has acted on.
    pub(super) applied_settings: Latest<Settings>,
}

impl Runtime {
    /// It does without the allocator, which in a forked child may be locked for good.
    pub(super) fn new(
        process: &'static Process,
        clock: Clock,
        is_forked: bool,
    ) -> Option<&'static Self> {
        let context = Mapped::new(Context::new(clock))?.leak();
        let runtime = Mapped::new(Self {
            process,
            engine: Engine::new(context, context.clock.origin()),
            unit_log: UnitLog::default(),
            lock_waits: LockWaits::new()?,
            sampling: Sampling::default(),
            inside: Mutex::default(),
            is_forked,
            looks_for_handler: RelaxedWord::default(),
            store_wait_ns: RelaxedWord::default(),
            file_work_ns: RelaxedWord::default(),
            aggregator_start: Once::new(),
            watchdog_start: Once::new(),
            has_aggregator_ended: Latch::default(),
            requests: Requests::default(),
            files: Mutex::default(),
            throttling: Throttling::default(),
            applied_settings: Latest::new(),
        });
        Some(runtime?.leak())
    }

    /// This process's run, if recording has started.
    pub fn current() -> Option<&'static Self> {
        CURRENT.get()
    }

    pub(super) fn set_current(runtime: Option<&'static Self>) {
        CURRENT.set(runtime);
    }

    pub(super) fn settings(&self) -> &'static Settings {
        self.process.settings()
    }

    pub fn context(&self) -> &'static Context {
        self.engine.lanes.context
    }
}
