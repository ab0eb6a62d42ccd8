//! Whether timing every call breaks a thread's budget.

use crate::clock::Rate;
use crate::record::context::Context;
use crate::record::lane::EventIndex;
use crate::time::{Nanos, Ticks, Timestamp};

/// About what an event costs, with its reads of the clock and its fold.
const EVENT_COST: Nanos = Nanos(30);
/// A thread may spend this much beyond its budget first, which pays for 100,000 calls. A brief loop so
/// keeps its exact figures, and starts no watchdog.
const GRACE: Nanos = Nanos::from_millis(3);
/// Once the watchdog is running, much less is allowed, or a program of many threads would pay it many times.
const GRACE_WHEN_WATCHED: Nanos = Nanos::from_micros(200);
const EVENTS_PER_UPDATE: usize = 256;
/// If a search of this long has found no path, the cost is spread over many, and this many times fewer
/// calls will do.
const SEARCH: Nanos = Nanos::from_millis(60);
const LENIENCE: u32 = 8;
/// Searching makes an event a quarter dearer. After two searches that find nothing, as with laps, which
/// cannot go untimed, there is only one in this many.
const SEARCH_RARITY: i64 = 16;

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
    /// While the thread is over its budget: its CPU time when it came to be, or when it last found a path.
    searching_since: Option<Timestamp>,
    is_lenient: bool,
}

impl Demand {
    pub fn begin_thread(&mut self, now: (EventIndex, Timestamp)) {
        (self.counted_to, self.searching_since) = (now, None);
    }

    #[inline]
    pub fn needs_update(&self, head: EventIndex) -> bool {
        head.since(self.counted_to.0) >= EVENTS_PER_UPDATE
    }

    /// Returns whether the thread should search its latest events for paths to make hot.
    pub fn update(&mut self, now: (EventIndex, Timestamp), budget: f64, context: &Context) -> bool {
        let rate = context.clock.rate();
        let is_watched = context.watchdog.is_registered();
        let grace = if is_watched {
            GRACE_WHEN_WATCHED
        } else {
            GRACE
        };
        let (head, cpu_time) = std::mem::replace(&mut self.counted_to, now);
        let spent = cost_of(now.0.since(head) as u64, rate);
        let excess = self.excess + spent - now.1.since(cpu_time).times(budget);
        // With no debt beyond the grace, the search ends as soon as the worst paths are hot.
        self.excess = excess.clamped_to(rate.ticks(grace));
        if self.excess < rate.ticks(grace) {
            (self.searching_since, self.is_lenient) = (None, false);
            return false;
        }
        let searched = now.1.since(*self.searching_since.get_or_insert(now.1));
        let searches = searched.0 / rate.ticks(SEARCH).0.max(1);
        self.is_lenient |= searches > 0;
        searches < 2 || searches % SEARCH_RARITY == 0
    }

    pub fn calls_needed(&self, usual: u32) -> u32 {
        usual / if self.is_lenient { LENIENCE } else { 1 }
    }

    pub fn note_find(&mut self) {
        self.searching_since = None;
    }
}
