//! How busy threads were with units as time went by, and when that work died down.

use std::time::Duration;
use timevar_profile::BusyTime;

const MAX_INTERVALS: u64 = 20;

/// Times count from the start of each unit's own run.
pub struct Activity {
    /// The start of each interval, and the mean number of threads that were in a unit during it.
    pub intervals: Vec<(Duration, f64)>,
    /// When the first unit began.
    first: Duration,
    /// When half of all the units' time had been spent.
    pub half_done: Duration,
    /// When [`Activity::WARM_PERCENT`] of it had been spent.
    pub warm: Duration,
    /// When the last unit ended.
    pub all_done: Duration,
}

impl Activity {
    /// A JIT never quite stops, so its warm-up is taken to end with this much of its work.
    pub const WARM_PERCENT: u32 = 90;

    /// Whether the work died down before `end`. It has if the rest of it, beyond
    /// [`Self::WARM_PERCENT`], was spread over at least half as long again.
    pub fn has_died_down(&self, end: Duration) -> bool {
        end.saturating_sub(self.warm) >= self.warm.saturating_sub(self.first) / 2
    }

    pub fn of(busy: &BusyTime) -> Option<Self> {
        let end = busy.slots().last()?.0.end;
        let round_lengths =
            (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let step = { round_lengths }.find(|&step| end.div_ceil(step) <= MAX_INTERVALS)?;
        let mean_threads = |start: u64| {
            let share = |(slot, ns): (std::ops::Range<u64>, u64)| {
                let shared = slot
                    .end
                    .min(start.saturating_add(step))
                    .saturating_sub(slot.start.max(start));
                ns as f64 * shared as f64 / (slot.end - slot.start).max(1) as f64
            };
            busy.slots().map(share).sum::<f64>() / step as f64
        };
        let total: u128 = busy.slots().map(|(_, ns)| u128::from(ns)).sum();
        let time_of = |percent: u32| {
            let mut spent = 0;
            let slot = busy.slots().find(|&(_, ns)| {
                spent += u128::from(ns);
                spent * 100 >= total * u128::from(percent)
            });
            Duration::from_nanos(slot.map_or(end, |(slot, _)| slot.end))
        };
        let starts = (0..end.div_ceil(step)).map(|index| index * step);
        Some(Self {
            intervals: starts
                .map(|start| (Duration::from_nanos(start), mean_threads(start)))
                .collect(),
            first: Duration::from_nanos(busy.slots().next()?.0.start),
            half_done: time_of(50),
            warm: time_of(Self::WARM_PERCENT),
            all_done: Duration::from_nanos(end),
        })
    }
}
