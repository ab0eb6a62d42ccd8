//! What all the lanes of a run share. Any thread may use it.

use super::allowance::Allowance;
use super::tuning::CpuMode;
use super::waker::Waker;
use crate::clock::{Clock, CpuClock, CpuStamp, KernelTimer};
use crate::os::ThreadId;
use crate::sync::{Latest, RelaxedWord};
use crate::time::Nanos;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use timevar_profile::raw::Measured;

/// A setting that stays on once it is switched on.
#[derive(Default)]
pub(crate) struct Latch(AtomicBool);

impl Latch {
    #[inline]
    pub fn is_on(&self) -> bool {
        // Relaxed: the flag publishes no other data.
        self.0.load(Relaxed)
    }

    pub fn switch_on(&self) {
        // Relaxed: the flag publishes no other data.
        self.0.store(true, Relaxed);
    }
}

pub(crate) struct Context {
    pub clock: Clock,
    pub kernel_timer: KernelTimer,
    pub cpu_clock: CpuClock,
    pub allowance: Allowance,
    pub aggregator: Waker,
    /// In a forked child that has no aggregator yet, what may start one.
    pub missing_aggregator: Latest<fn()>,
    pub watchdog: Waker,
    /// Some thread has paths that should be hot, and waits for the aggregator to start the watchdog.
    pub wants_watchdog: Latch,
    /// The CPU time that threads have had while they had hot paths.
    pub watched_ticks: RelaxedWord,
    /// The program wants every finished unit.
    pub logs_units: Latch,
    /// The flight recorder is on. It sees only the events that the collector takes from a ring.
    pub keeps_history: Latch,
}

impl Context {
    pub fn new(clock: Clock) -> Self {
        Self {
            kernel_timer: KernelTimer::new(clock.source()),
            cpu_clock: CpuClock::new(&clock),
            allowance: Allowance::new(clock.stamp()),
            clock,
            aggregator: Waker::default(),
            missing_aggregator: Latest::new(),
            watchdog: Waker::default(),
            wants_watchdog: Latch::default(),
            watched_ticks: RelaxedWord::default(),
            logs_units: Latch::default(),
            keeps_history: Latch::default(),
        }
    }

    /// The slow path calls this at events that are rare, but that come soon in a thread that goes on recording.
    #[cold]
    pub fn start_missing_aggregator(&self) {
        self.missing_aggregator.get().inspect(|start| start());
    }

    /// The shortest stretch whose CPU time is right to 5%, given the steps of the CPU clock.
    pub fn min_cpu_interval(&self) -> Nanos {
        self.cpu_clock.step.times(20.0)
    }

    pub fn cpu_time(&self, thread: ThreadId) -> Option<CpuStamp> {
        self.cpu_clock.read(self.clock.source(), thread)
    }

    /// What the calling thread's clocks can tell.
    pub fn measurable(&self, cpu: CpuMode) -> Measured {
        if cpu == CpuMode::WallOnly || self.cpu_time(ThreadId::CALLER).is_none() {
            return Measured::Wall;
        }
        let timer = &self.kernel_timer;
        let has_ticks = timer.hides_ticks || timer.known_period().is_some();
        match has_ticks && self.clock.source().kernel_ticks(ThreadId::CALLER).is_some() {
            true => Measured::UserAndSystem,
            false => Measured::Cpu,
        }
    }
}
