//! The clock that stamps a run's events, and its calibration. Any thread reads and refines it.
//!
//! Counter ticks and the OS clock's nanoseconds are related by a straight line through the run's
//! first reading. While the counter stays near that line, timestamps come from the counter, and
//! each check refines the line's slope. Once the counter strays, timestamps are worked out from the
//! OS clock and the line. They stay on one axis either way, so open phases keep their starts.

use super::reading::{Rate, Reading};
use super::source::{Machine, Source};
use crate::time::{Nanos, Ticks, Timestamp};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A counter that is further than this from the line, beyond what drift explains, has jumped.
const MAX_STEP: Nanos = Nanos::from_micros(100);
/// The fraction by which the two clocks' rates may drift apart. The OS clock that we use is not
/// slewed, but a hypervisor may steer it by up to a quarter of this.
const MAX_DRIFT: f64 = 0.002;
const REFINE_EVERY: Nanos = Nanos::from_millis(100);
/// A rate with an error this small is taken even if the last one's was smaller.
const FINE_ERROR: f64 = 1e-6;
const TIGHT_TRIES: u32 = 5;
/// The sign bit of `Clock::slope`.
const COUNTER_GIVEN_UP: u64 = 1 << 63;

pub(crate) struct Clock {
    #[cfg(test)]
    source: &'static dyn Source,
    origin: Reading,
    /// The line's ticks per nanosecond, as an `f64` that is negative once the counter is given up.
    /// Both are in one word, so that a late refinement cannot undo that decision.
    slope: AtomicU64,
    /// The fraction by which the slope may be wrong, as an `f64`.
    error: AtomicU64,
    /// When the slope was last refined, on the OS clock.
    refined_at: AtomicU64,
}

impl Clock {
    /// This machine's counter, if that is wanted and moves, and otherwise its OS clock.
    pub fn of_machine(use_counter: bool) -> Self {
        let counter = use_counter.then(|| Self::of_counter(&Machine)).flatten();
        counter.unwrap_or_else(|| Self::of_os(&Machine))
    }

    /// A clock whose ticks are the OS clock's nanoseconds.
    fn of_os(source: &'static dyn Source) -> Self {
        let os_time = source.steady_time();
        let origin = Reading {
            stamp: Timestamp(os_time.0),
            os_time,
            uncertainty: Nanos::ZERO,
        };
        let clock = Self::new(source, origin, Rate::NANOSECONDS);
        clock.give_up_counter();
        clock
    }

    /// A clock on the counter, if that moves. Its first rate is within 1%, which takes a few
    /// microseconds to find, and is only used to tell long gaps from short ones.
    pub fn of_counter(source: &'static dyn Source) -> Option<Self> {
        let read = || Reading::bracketed(source, TIGHT_TRIES);
        let (origin, mut best) = (read(), None);
        for rate in (0..100).filter_map(|_| read().rate_since(origin)) {
            best = Some(rate);
            if rate.error < 0.01 {
                break;
            }
        }
        Some(Self::new(source, origin, best?))
    }

    fn new(_source: &'static dyn Source, origin: Reading, rate: Rate) -> Self {
        Self {
            #[cfg(test)]
            source: _source,
            origin,
            slope: rate.ticks_per_ns.to_bits().into(),
            error: rate.error.to_bits().into(),
            refined_at: origin.os_time.0.into(),
        }
    }

    /// Outside tests this is a constant, so that calls to it are direct.
    #[inline(always)]
    pub fn source(&self) -> &'static dyn Source {
        #[cfg(test)]
        return self.source;
        #[cfg(not(test))]
        &Machine
    }

    pub fn origin(&self) -> Reading {
        self.origin
    }

    /// The mean rate since the origin.
    pub fn rate(&self) -> Rate {
        // Acquire: pairs with `refine`, so the slope is at least as new as its error.
        let error = f64::from_bits(self.error.load(Acquire));
        Rate {
            ticks_per_ns: f64::from_bits(self.slope_bits() & !COUNTER_GIVEN_UP),
            error,
        }
    }

    #[inline(always)]
    fn slope_bits(&self) -> u64 {
        // Relaxed: the word publishes no other data.
        self.slope.load(Relaxed)
    }

    #[inline(always)]
    pub fn uses_counter(&self) -> bool {
        self.slope_bits() & COUNTER_GIVEN_UP == 0
    }

    pub fn give_up_counter(&self) {
        // Relaxed: the word publishes no other data.
        self.slope.fetch_or(COUNTER_GIVEN_UP, Relaxed);
    }

    /// The time now, with no check of the counter.
    #[inline(always)]
    pub fn stamp(&self) -> Timestamp {
        if self.uses_counter() {
            self.source().counter()
        } else {
            self.stamp_on_line(self.source().steady_time())
        }
    }

    /// The time now, after checking the counter against the OS clock.
    pub fn read(&self) -> Reading {
        self.read_best_of(1)
    }

    /// As `read`, and precise enough to work out a rate from.
    pub fn read_tightly(&self) -> Reading {
        self.read_best_of(TIGHT_TRIES)
    }

    fn read_best_of(&self, tries: u32) -> Reading {
        // Acquire: pairs with `refine`, so an old slope is never held to a new one's tolerance.
        let refined_at = Nanos(self.refined_at.load(Acquire));
        let (rate, slope_bits) = (self.rate(), self.slope_bits());
        if slope_bits & COUNTER_GIVEN_UP == 0 {
            let reading = Reading::bracketed(self.source(), tries);
            let calibrated_over = refined_at - self.origin.os_time;
            let since_refined = reading.os_time - refined_at;
            let tolerance = MAX_STEP
                + since_refined.times(MAX_DRIFT + rate.error)
                + calibrated_over.times(rate.error)
                + reading.uncertainty;
            let off_line = reading.stamp - self.stamp_on_line(reading.os_time);
            if rate.nanos(Ticks(off_line.0.saturating_abs())) <= tolerance {
                if since_refined > REFINE_EVERY.min(calibrated_over) {
                    self.refine(slope_bits, reading.rate_since(self.origin), reading.os_time);
                }
                return reading;
            }
            self.give_up_counter();
        }
        let os_time = self.source().steady_time();
        Reading {
            stamp: self.stamp_on_line(os_time),
            os_time,
            uncertainty: Nanos::ZERO,
        }
    }

    fn stamp_on_line(&self, os_time: Nanos) -> Timestamp {
        self.origin.stamp + self.rate().ticks(os_time - self.origin.os_time)
    }

    /// Replaces the slope, if the new rate is no worse and the slope is still `old_bits`.
    fn refine(&self, old_bits: u64, rate: Option<Rate>, now: Nanos) {
        let Some(rate) = rate.filter(|rate| rate.error <= self.rate().error.max(FINE_ERROR)) else {
            return;
        };
        let new_bits = rate.ticks_per_ns.to_bits();
        // Relaxed: the stores below publish it. A thread that loses keeps the winner's slope.
        let exchanged = self
            .slope
            .compare_exchange(old_bits, new_bits, Relaxed, Relaxed);
        if exchanged.is_ok() {
            // Release, both: whoever sees the tighter tolerance also sees the slope that earned it.
            self.error.store(rate.error.to_bits(), Release);
            self.refined_at.store(now.0, Release);
        }
    }

    /// What a very short piece of work costs, in nanoseconds: the least of a few timed batches.
    pub fn cost_ns<R>(&self, work: impl Fn() -> R) -> f64 {
        const BATCH: u32 = if cfg!(loom) { 1 } else { 256 };
        let batch = |_| {
            let start = self.source().steady_time();
            for _ in 0..BATCH {
                std::hint::black_box(work());
            }
            self.source().steady_time() - start
        };
        (0..4).map(batch).min().unwrap_or_default().as_f64() / f64::from(BATCH)
    }
}
