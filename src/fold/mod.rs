//! Events into totals. Nothing here reads a clock or starts a thread.
//!
//! A [`Tally`] sums events in fixed memory, on any thread. A [`Ledger`] takes tallies in and pays
//! out a thread's rows. The [`Books`] hold what a run's threads have in common.

mod books;
mod history;
mod ledger;
mod list;
mod tally;
mod units;

pub(crate) use books::{Books, SlowestSince, Trigger};
pub(crate) use history::History;
pub(crate) use ledger::{Ledger, OpenFrame, OpenFrames};
pub(crate) use tally::Tally;
pub(crate) use units::{MAX_UNIT_NAME, MAX_UNIT_PARTS, UnitHead, UnitPart, UnitStore};

use crate::clock::{Rate, between};

/// How ticks become nanoseconds.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// The run's first stamp.
    pub origin: u64,
    /// The time of day at the origin.
    pub origin_unix_ns: u64,
    /// Since the origin: places a stamp in the run.
    pub mean: Rate,
    /// Of late: converts what has just been recorded.
    pub recent: Rate,
}

impl Scale {
    pub fn unix_ns(self, stamp: u64) -> u64 {
        self.origin_unix_ns.saturating_add(self.offset_ns(stamp))
    }

    pub fn offset_ns(self, stamp: u64) -> u64 {
        self.mean.ns(between(self.origin, stamp).max(0) as u64)
    }
}
