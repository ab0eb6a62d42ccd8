//! The futures whose first poll has begun, and that have not finished. Any thread adds and removes them with no
//! lock, and a snapshot lists them.
//!
//! Each takes one word of a fixed table, which holds its phase and the time of its first poll. The
//! oldest keep their words, so a future that never ends stays listed however many others come and go.

use crate::phase::PhaseId;
use crate::time::{Ticks, Timestamp};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 1 << 14;
const PROBES: usize = 16;
/// A word holds this many bits of the time, in steps of `1 << COARSENESS` ticks. That is enough for
/// ages of a few years.
const TIME_BITS: u32 = 48;
const COARSENESS: u32 = 10;

/// Every access is Relaxed, because a word publishes nothing but itself. A free one is 0.
static TABLE: [AtomicU64; SLOTS] = [const { AtomicU64::new(0) }; SLOTS];

/// A future's place in the table, which it gives up when this is dropped.
#[derive(Debug)]
pub(crate) struct PendingFuture(&'static AtomicU64);

impl PendingFuture {
    /// It fails if the table is nearly full.
    pub fn add(phase: PhaseId, first_poll: Timestamp) -> Option<Self> {
        let time = first_poll.0 >> COARSENESS;
        let word = time << (u64::BITS - TIME_BITS) | u64::from(phase.or_other().0);
        // Times that are close together are spread over the table, so threads rarely share a line.
        let first = first_poll.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOTS.ilog2());
        let mut slots = (0..PROBES).map(|probe| &TABLE[(first as usize + probe) % SLOTS]);
        // Relaxed: see `TABLE`.
        let take = |slot: &&AtomicU64| slot.compare_exchange(0, word, Relaxed, Relaxed).is_ok();
        slots.find(take).map(Self)
    }
}

impl Drop for PendingFuture {
    fn drop(&mut self) {
        // Relaxed: see `TABLE`.
        self.0.store(0, Relaxed);
    }
}

/// The phase of each pending future, and the time from its first poll until `now`.
pub(crate) fn pending_futures(now: Timestamp) -> impl Iterator<Item = (PhaseId, Ticks)> {
    // Relaxed: see `TABLE`.
    let words = TABLE.iter().map(|slot| slot.load(Relaxed));
    words.filter(|&word| word != 0).map(move |word| {
        let unused_bits = u64::BITS - TIME_BITS;
        let steps = (now.0 >> COARSENESS).wrapping_sub(word >> unused_bits);
        let signed_steps = (steps << unused_bits) as i64 >> unused_bits;
        (
            PhaseId(word as u16),
            Ticks(signed_steps.max(0) << COARSENESS),
        )
    })
}
