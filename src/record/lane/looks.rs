//! The places at which the watchdog has found a thread, on their way to that thread.
//!
//! The watchdog's flag cannot carry them. A thread in a tight loop often overwrites the flag unseen, so
//! looks at brief calls would be lost, and long calls would get too large a share.

use crate::record::token::Place;
use crate::sync::{RelaxedWord, Word};
use crate::time::Timestamp;
use bytemuck::Zeroable;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A thread that falls further behind than this loses the oldest looks, and the rest then count for more.
const KEPT: usize = if cfg!(loom) { 2 } else { 16 };

#[derive(Default, Zeroable)]
pub(in crate::record) struct Looks {
    /// Not 0 while the thread has hot paths.
    are_wanted: RelaxedWord,
    /// When the watchdog set its flag in the place, or when it last did, if it has yet to say.
    flagged_at: RelaxedWord,
    /// How many there have ever been. Only the watchdog adds one.
    count: Word,
    latest: [RelaxedWord; KEPT],
}

impl Looks {
    pub fn are_wanted(&self) -> bool {
        self.are_wanted.get() != 0
    }

    pub fn set_wanted(&self, are_wanted: bool) {
        self.are_wanted.set(are_wanted.into());
    }

    pub(super) fn flagged_at(&self) -> Timestamp {
        Timestamp(self.flagged_at.get())
    }

    pub(super) fn set_flagged_at(&self, time: Timestamp) {
        self.flagged_at.set(time.0);
    }

    pub(super) fn add(&self, place: Place) {
        // Relaxed: the watchdog reads its own store.
        let count = self.count.load(Relaxed);
        self.latest[count as usize % KEPT].set(place.to_bits());
        // Release: publishes the place to `count`.
        self.count.store(count + 1, Release);
    }

    #[inline]
    pub fn count(&self) -> u64 {
        // Acquire: pairs with `add`.
        self.count.load(Acquire)
    }

    /// The places of the looks between two results of `count`, latest first.
    pub fn between(&self, earlier: u64, later: u64) -> impl ExactSizeIterator<Item = Place> {
        let ages = 0..(later.wrapping_sub(earlier) as usize).min(KEPT);
        ages.map(move |age| Place::from_bits(self.latest[(later as usize - 1 - age) % KEPT].get()))
    }
}
