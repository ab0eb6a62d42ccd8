//! Whether timing every call breaks a thread's budget.

use crate::clock::Rate;
use crate::record::lane::EventIndex;
use crate::time::{Nanos, Ticks, Timestamp};

/// About what an event costs, with its reads of the clock and its fold.
const EVENT_COST: Nanos = Nanos(30);
/// A thread may spend this much beyond its budget first, which pays for 100,000 calls. A brief loop so
/// keeps its exact figures, and starts no watchdog.
const GRACE: Nanos = Nanos::from_millis(3);
/// The excess is counted no further than this, so that it soon ends once the worst paths are hot.
const MAX_EXCESS: Nanos = Nanos::from_micros(3100);
const EVENTS_PER_UPDATE: usize = 256;

/// What `events` would cost to time.
pub(super) fn cost_of(events: u64, rate: Rate) -> Ticks {
    rate.ticks(EVENT_COST.times(events as f64))
}

/// The excess stays with the lane, so that a run of brief threads is treated as one long one.
#[derive(Default)]
pub(super) struct Demand {
    /// The ring's head and the thread's CPU time at the last update.
    counted_to: (EventIndex, Timestamp),
    excess: Ticks,
    is_over_budget: bool,
}

impl Demand {
    pub fn begin_thread(&mut self, now: (EventIndex, Timestamp)) {
        self.counted_to = now;
    }

    #[inline]
    pub fn needs_update(&self, head: EventIndex) -> bool {
        head.since(self.counted_to.0) >= EVENTS_PER_UPDATE
    }

    pub fn update(&mut self, now: (EventIndex, Timestamp), budget: f64, rate: Rate) {
        let (head, cpu_time) = std::mem::replace(&mut self.counted_to, now);
        let spent = cost_of(now.0.since(head) as u64, rate);
        let excess = self.excess + spent - now.1.since(cpu_time).times(budget);
        self.excess = excess.clamped_to(rate.ticks(MAX_EXCESS));
        self.is_over_budget = self.excess >= rate.ticks(GRACE);
    }

    #[inline]
    pub fn is_over_budget(&self) -> bool {
        self.is_over_budget
    }
}
