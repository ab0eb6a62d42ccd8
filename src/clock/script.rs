//! Clocks that move only when a test says so.

use super::{Clock, Source};
use crate::os::{KernelTicks, ThreadId, Usage};
use crate::time::{Nanos, Ticks, Timestamp};
use std::sync::{Mutex, MutexGuard};

pub(crate) const TICKS_PER_NS: u64 = 2;
pub(crate) const TICK_PERIOD_NS: u64 = 4_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Doing {
    User,
    System,
    /// Asleep.
    Waiting,
    Preempted,
}

#[derive(Default)]
pub(crate) struct State {
    pub ns: u64,
    pub cpu_ns: u64,
    pub kernel_ticks: KernelTicks,
    /// Time that passes on each side of a read of the counter.
    pub read_ns: u64,
    /// What a read of the CPU clock takes, and how many there were.
    pub cpu_read_ns: u64,
    pub cpu_reads: u64,
    /// What every system call takes besides, and what opening a file takes besides that. The thread
    /// is stopped meanwhile, as it is under a tracer.
    pub stop_per_call_ns: u64,
    pub stop_per_open_ns: u64,
    pub opens: u64,
    pub refuses_cpu: bool,
    /// With `None`, the kernel keeps no such counts.
    pub usage: Option<Usage>,
    pub run_queue_ns: u64,
    pub refuses_run_queue: bool,
    pub refuses_usage: bool,
    /// Parts per million that the counter runs fast.
    pub drift_ppm: u64,
    /// The CPU clock is rounded down to a multiple of this.
    pub cpu_step_ns: Option<u64>,
    /// How long after each multiple of their period the ticks come. Only with this set can they be
    /// watched, which makes time pass.
    pub tick_offset_ns: Option<u64>,
    /// The steady clock is rounded down to a multiple of this.
    pub steady_step_ns: Option<u64>,
    /// With this set, threads' CPU time is also counted exactly, in cycles of this rate.
    pub cycles_per_ns: Option<u64>,
    pub hides_ticks: bool,
    /// The thread will lose its core for one tick, just after this many more reads of any kind.
    pub reads_until_preemption: Option<u64>,
    pub counter: u64,
}

impl State {
    fn last_tick(&self) -> Nanos {
        Nanos((self.ns - self.tick_offset_ns.unwrap_or(0)) / TICK_PERIOD_NS * TICK_PERIOD_NS)
    }
}

pub(crate) struct Script {
    state: Mutex<State>,
}

impl Script {
    pub fn starting_at(ticks: u64) -> &'static Self {
        let state = State {
            ns: 1000 * TICK_PERIOD_NS + 100_000,
            counter: ticks,
            ..State::default()
        };
        Box::leak(Box::new(Self {
            state: state.into(),
        }))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn clock(&'static self) -> Clock {
        self.state().read_ns = 10;
        let clock = Clock::of_counter(self).unwrap();
        self.state().read_ns = 0;
        clock
    }

    pub fn spend(&self, doing: Doing, ns: u64) {
        let mut state = self.state();
        let earlier_tick = state.last_tick();
        state.ns += ns;
        let new_ticks = state.last_tick() - earlier_tick;
        state.cpu_ns += if matches!(doing, Doing::Waiting | Doing::Preempted) {
            0
        } else {
            ns
        };
        state.run_queue_ns += if doing == Doing::Preempted { ns } else { 0 };
        if let Some(usage) = &mut state.usage {
            usage.sleeps += u64::from(doing == Doing::Waiting);
            usage.preemptions += u64::from(doing == Doing::Preempted);
        }
        match doing {
            Doing::User => state.kernel_ticks.user = state.kernel_ticks.user + new_ticks,
            Doing::System => state.kernel_ticks.system = state.kernel_ticks.system + new_ticks,
            Doing::Waiting | Doing::Preempted => {}
        }
        let ticks = ns * TICKS_PER_NS + ns * TICKS_PER_NS * state.drift_ppm / 1_000_000;
        state.counter = state.counter.wrapping_add(ticks);
    }

    /// Hands a reading to the thread, which may be pre-empted before it can use it.
    fn deliver<T>(&self, reading: T) -> T {
        let reads_left = self.state().reads_until_preemption;
        self.state().reads_until_preemption = reads_left.and_then(|it| it.checked_sub(1));
        if reads_left == Some(0) {
            self.spend(Doing::Preempted, TICK_PERIOD_NS);
        }
        reading
    }

    fn stop_for(&self, calls: u64, opens: u64) {
        let mut state = self.state();
        state.opens += opens;
        let ns = calls * state.stop_per_call_ns + opens * state.stop_per_open_ns;
        drop(state);
        if ns > 0 {
            self.spend(Doing::Waiting, ns);
        }
    }

    /// Moves the counter alone.
    pub fn jump(&self, ns: i64) {
        let mut state = self.state();
        state.counter = state.counter.wrapping_add_signed(ns * TICKS_PER_NS as i64);
    }
}

impl Source for Script {
    fn counter(&self) -> Timestamp {
        let read_ns = self.state().read_ns;
        self.spend(Doing::User, read_ns);
        let ticks = self.state().counter;
        self.spend(Doing::User, read_ns);
        self.deliver(Timestamp(ticks))
    }

    fn steady_time(&self) -> Nanos {
        let state = self.state();
        Nanos(state.ns - state.ns % state.steady_step_ns.unwrap_or(1))
    }

    fn steady_step(&self) -> Nanos {
        Nanos(self.state().steady_step_ns.unwrap_or(0))
    }

    fn cpu_cycles(&self, _: ThreadId) -> Option<Ticks> {
        let rate = self.state().cycles_per_ns?;
        self.spend(Doing::System, 100);
        Some(Ticks::from_bits(self.state().cpu_ns * rate))
    }

    fn hides_ticks(&self) -> bool {
        self.state().hides_ticks
    }

    fn cpu_time(&self, _: ThreadId) -> Option<Nanos> {
        let cost = self.state().cpu_read_ns;
        self.spend(Doing::System, cost);
        self.stop_for(1, 0);
        let mut state = self.state();
        state.cpu_reads += 1;
        let lag = state.cpu_ns % state.cpu_step_ns.unwrap_or(1);
        let time = (!state.refuses_cpu).then_some(Nanos(state.cpu_ns - lag));
        drop(state);
        self.deliver(time)
    }

    fn cpu_time_step(&self) -> Option<Nanos> {
        self.state().cpu_step_ns.map(Nanos)
    }

    fn kernel_ticks(&self, _: ThreadId) -> Option<KernelTicks> {
        self.stop_for(2, 0);
        let kernel_ticks = self.state().kernel_ticks;
        self.deliver(Some(kernel_ticks))
    }

    fn usage(&self) -> Option<Usage> {
        let (usage, cost) = {
            let state = self.state();
            (
                state.usage.filter(|_| !state.refuses_usage)?,
                state.cpu_read_ns,
            )
        };
        self.spend(Doing::System, cost);
        self.stop_for(1, 0);
        self.deliver(Some(usage))
    }

    fn own_run_queue_time(&self) -> Option<Nanos> {
        let cost = 10 * self.state().cpu_read_ns;
        self.spend(Doing::System, cost);
        self.stop_for(5, 1);
        self.deliver(self.run_queue_time(ThreadId::CALLER))
    }

    fn run_queue_time(&self, _: ThreadId) -> Option<Nanos> {
        let state = self.state();
        (!state.refuses_run_queue).then_some(Nanos(state.run_queue_ns))
    }

    fn tick_period(&self) -> Option<Nanos> {
        (!self.hides_ticks()).then_some(Nanos(TICK_PERIOD_NS))
    }

    fn tick_clock(&self) -> Nanos {
        self.steady_time()
    }

    fn time_of_last_tick(&self) -> Option<Nanos> {
        self.state().tick_offset_ns?;
        self.spend(Doing::Waiting, 1000);
        Some(self.state().last_tick())
    }

    fn sleep(&self, time: Nanos) {
        self.spend(Doing::Waiting, time.0);
    }
}
