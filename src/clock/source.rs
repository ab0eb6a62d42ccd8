//! Where readings come from: this machine, or a test's script.

use super::counter;
use crate::os::{self, KernelTicks, ThreadId, Usage};
use crate::time::{Nanos, Ticks, Timestamp};

/// `os` describes each of the clocks that has a function of the same name there.
pub(crate) trait Source: Sync {
    fn counter(&self) -> Timestamp;
    fn steady_time(&self) -> Nanos;
    fn cpu_time(&self, thread: ThreadId) -> Option<Nanos>;
    /// How far `cpu_time` may lag, if it moves in steps that are too large to ignore.
    fn cpu_time_step(&self) -> Option<Nanos>;
    fn kernel_ticks(&self, thread: ThreadId) -> Option<KernelTicks>;
    fn usage(&self) -> Option<Usage>;
    /// The calling thread's `os::run_queue_time`, if that is safe to read.
    fn own_run_queue_time(&self) -> Option<Nanos>;
    fn run_queue_time(&self, thread: ThreadId) -> Option<Nanos>;
    fn tick_period(&self) -> Option<Nanos>;
    fn tick_clock(&self) -> Nanos;
    fn time_of_last_tick(&self) -> Option<Nanos>;
    fn sleep(&self, time: Nanos);

    fn steady_step(&self) -> Nanos {
        Nanos::ZERO
    }

    fn cpu_cycles(&self, _: ThreadId) -> Option<Ticks> {
        None
    }

    fn hides_ticks(&self) -> bool {
        false
    }
}

pub(super) struct Machine;

impl Source for Machine {
    #[inline(always)]
    fn counter(&self) -> Timestamp {
        counter::read()
    }

    fn steady_time(&self) -> Nanos {
        os::steady_time()
    }

    fn cpu_time(&self, thread: ThreadId) -> Option<Nanos> {
        os::cpu_time(thread)
    }

    /// A coarse clock may claim a resolution of 1 ns, so this watches how it really moves.
    fn cpu_time_step(&self) -> Option<Nanos> {
        const FINE_STEP: Nanos = Nanos::from_micros(500);
        const READS: usize = 32;
        let mut readings = (0..READS).map_while(|_| os::cpu_time(ThreadId::CALLER));
        let mut last = readings.next()?;
        let is_fine = readings.any(|reading| {
            let step = reading - std::mem::replace(&mut last, reading);
            step > Nanos::ZERO && step < FINE_STEP
        });
        (!is_fine).then_some(os::COARSE_CPU_STEP)
    }

    fn kernel_ticks(&self, thread: ThreadId) -> Option<KernelTicks> {
        os::kernel_ticks(thread)
    }

    fn usage(&self) -> Option<Usage> {
        os::usage()
    }

    fn own_run_queue_time(&self) -> Option<Nanos> {
        (!os::is_newly_sandboxed()).then(|| os::run_queue_time(os::thread_id()))?
    }

    fn run_queue_time(&self, thread: ThreadId) -> Option<Nanos> {
        os::run_queue_time(thread)
    }

    fn tick_period(&self) -> Option<Nanos> {
        os::tick_period()
    }

    fn tick_clock(&self) -> Nanos {
        os::tick_clock()
    }

    fn time_of_last_tick(&self) -> Option<Nanos> {
        os::time_of_last_tick()
    }

    fn sleep(&self, time: Nanos) {
        std::thread::sleep(time.to_duration());
    }

    fn steady_step(&self) -> Nanos {
        os::steady_step()
    }

    fn cpu_cycles(&self, thread: ThreadId) -> Option<Ticks> {
        os::cpu_cycles(thread)
    }

    fn hides_ticks(&self) -> bool {
        os::HIDES_TICKS
    }
}
