//! When the kernel's timer ticks. A recording thread needs to know, because the kernel adds each
//! tick to a thread's user or system time, and that tick belongs to the phase that was running then.
//!
//! On most machines ticks fall on multiples of their period, and we assume so at first. A time
//! namespace or an older kernel puts them at some offset from those. So the aggregator, or else the
//! first snapshot that has enough ticks to matter, watches a tick happen and learns the offset.
//! Other kernels than Linux hide their ticks, and nothing is watched there.

use super::source::Source;
use crate::time::Nanos;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Where no kernel ticks are known, threads still stop this often to check their clocks.
const STAND_IN_PERIOD: Nanos = Nanos::from_millis(4);
/// Two sightings of a tick agree if their offsets are this close.
const AGREEMENT: Nanos = Nanos::from_micros(60);
/// Watching starts this long before a tick is expected, which allows for waking up late.
const LEAD: Nanos = Nanos::from_micros(300);
const MAX_SIGHTINGS: usize = 6;

/// Where an instant lies among the ticks.
#[derive(Clone, Copy)]
pub(crate) struct TickPosition {
    /// The number of the latest tick, from an arbitrary start.
    pub number: u64,
    /// The time since that tick.
    pub age: Nanos,
}

/// Every atomic access here is Relaxed, because none of the fields publishes other data.
pub(crate) struct KernelTimer {
    period: Option<Nanos>,
    /// The kernel may keep user and system time, but it does not say when it adds to them.
    pub hides_ticks: bool,
    /// The time from a multiple of the period to the tick after it.
    offset: AtomicU64,
    was_watched: AtomicBool,
    is_confirmed: AtomicBool,
    /// The steady time until which a wrong offset was in use, or zero.
    wrong_until: AtomicU64,
}

impl KernelTimer {
    pub fn new(source: &dyn Source) -> Self {
        Self {
            period: source.tick_period(),
            hides_ticks: source.hides_ticks(),
            offset: 0.into(),
            was_watched: false.into(),
            is_confirmed: false.into(),
            wrong_until: 0.into(),
        }
    }

    /// For a forked child: takes over what its parent has confirmed.
    pub fn inherit(&self, parents: &Self) {
        if parents.is_confirmed() {
            self.confirm(parents.offset());
        }
    }

    /// The time between ticks, if they come at times that can be known.
    pub fn known_period(&self) -> Option<Nanos> {
        self.period
    }

    pub fn period(&self) -> Nanos {
        self.period.unwrap_or(STAND_IN_PERIOD)
    }

    fn offset(&self) -> Nanos {
        // Relaxed: see the type.
        Nanos(self.offset.load(Relaxed))
    }

    pub fn position(&self, source: &dyn Source) -> TickPosition {
        let (time, period) = ((source.tick_clock() - self.offset()).0, self.period().0);
        TickPosition {
            number: time / period,
            age: Nanos(time % period),
        }
    }

    pub fn was_watched(&self) -> bool {
        // Relaxed: see the type.
        self.was_watched.load(Relaxed)
    }

    pub fn is_confirmed(&self) -> bool {
        // Relaxed: see the type.
        self.is_confirmed.load(Relaxed)
    }

    /// Whether the right offset was in use for nearly all the time from `start` to `end`.
    pub fn were_followed(&self, start: Nanos, end: Nanos) -> bool {
        // Relaxed: see the type.
        let wrong_for = Nanos(self.wrong_until.load(Relaxed)) - start;
        self.is_confirmed() && wrong_for <= (end - start).times(0.1)
    }

    fn confirm(&self, offset: Nanos) {
        // Relaxed, all: see the type.
        self.offset.store(offset.0, Relaxed);
        self.is_confirmed.store(true, Relaxed);
        self.was_watched.store(true, Relaxed);
    }

    /// Tries to learn the offset, which takes from one to a few ticks. Most of that is sleep.
    pub fn watch(&self, source: &dyn Source) {
        // Relaxed: see the type.
        self.was_watched.store(true, Relaxed);
        let assumed = self.offset();
        if self.period.is_none() || source.time_of_last_tick().is_none() {
            return self.confirm(assumed);
        }
        // A tick can be late, and we can be pre-empted, so a new offset must be seen twice.
        let mut expected = assumed;
        for _ in 0..MAX_SIGHTINGS {
            let Some(seen) = self.sight_tick(source, expected) else {
                continue;
            };
            if self.agree(seen, assumed) {
                return self.confirm(assumed);
            }
            if self.agree(seen, expected) {
                // Relaxed: see the type.
                self.wrong_until.store(source.steady_time().0, Relaxed);
                return self.confirm(seen);
            }
            expected = seen;
        }
    }

    fn agree(&self, offset: Nanos, other: Nanos) -> bool {
        let apart = Nanos(offset.0.abs_diff(other.0));
        apart.min(self.period() - apart) <= AGREEMENT
    }

    /// Sleeps until just before a tick would come at the `expected` offset, and spins until one
    /// does come. Returns its offset.
    fn sight_tick(&self, source: &dyn Source, expected: Nanos) -> Option<Nanos> {
        let period = self.period();
        let age = Nanos((source.tick_clock() - expected).0 % period.0);
        source.sleep(period - age - LEAD);
        let (start, old) = (source.tick_clock(), source.time_of_last_tick()?);
        // The tick itself may pre-empt us, so the last reading before it is the one to trust.
        let mut before_tick = None;
        loop {
            let (now, last_tick) = (source.tick_clock(), source.time_of_last_tick()?);
            if last_tick != old {
                let is_whole_tick = last_tick - old >= period.times(0.5);
                return before_tick.filter(|_| is_whole_tick);
            }
            if now - start > period.times(2.0) {
                return None;
            }
            before_tick = Some(Nanos(now.0 % period.0));
        }
    }
}
