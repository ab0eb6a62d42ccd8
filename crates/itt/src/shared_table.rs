//! A hash table of fixed size that all threads share, and in which no thread ever waits.
//!
//! It holds intervals that may end on another thread than they began on, and the names of objects. A
//! thread takes a slot by changing its key to `BUSY`, and only that thread may then write to it.

use crate::phases::count;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{LazyLock, Mutex};
use timevar::Phase;

pub const SLOTS: usize = 8192;
const EMPTY: u64 = 0;
const BUSY: u64 = 1;
/// How many neighbouring slots are searched for a key.
const WINDOW: usize = 32;

/// A hash that is never `EMPTY` or `BUSY`.
pub fn key(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish() | 2
}

fn first_slot(key: u64) -> usize {
    (key >> 8) as usize % (SLOTS - WINDOW)
}

#[derive(Default)]
struct Slot<T> {
    key: AtomicU64,
    phase: AtomicU32,
    /// Only the thread that made the key `BUSY` locks this, so the lock is always free.
    extra: Mutex<T>,
}

/// A phase and a value of type `T` for each key.
pub struct SharedTable<T>(LazyLock<Vec<Slot<T>>>);

impl<T: Copy + Default> SharedTable<T> {
    pub const fn new() -> Self {
        Self(LazyLock::new(|| {
            std::iter::repeat_with(Slot::default).take(SLOTS).collect()
        }))
    }

    fn window(&self, key: u64) -> &[Slot<T>] {
        &self.0[first_slot(key)..][..WINDOW]
    }

    fn claim(&self, key: u64, holding: u64) -> Option<&Slot<T>> {
        // Acquire: pairs with the Release store of the thread that last held the slot.
        // Relaxed: the first load only avoids an exchange that would fail.
        let take = |slot: &&Slot<T>| {
            slot.key.load(Relaxed) == holding
                && slot
                    .key
                    .compare_exchange(holding, BUSY, Acquire, Relaxed)
                    .is_ok()
        };
        self.window(key).iter().find(take)
    }

    /// The index of the key's slot, which stays the same until the key is removed.
    pub fn slot(&self, key: u64) -> Option<usize> {
        // Acquire: pairs with `insert`, for the phase that `phase` reads.
        let found = self
            .window(key)
            .iter()
            .position(|slot| slot.key.load(Acquire) == key);
        Some(first_slot(key) + found?)
    }

    pub fn phase(&self, key: u64) -> Option<Phase> {
        // Relaxed: `slot` has ordered it.
        Some(Phase::from_bits(
            self.0[self.slot(key)?].phase.load(Relaxed),
        ))
    }

    /// If there is no room, the entry is dropped, and the report counts it.
    pub fn insert(&self, key: u64, phase: Phase, extra: T) {
        let Some(slot) = self.claim(key, EMPTY) else {
            return count("too many open at once");
        };
        if let Ok(mut kept) = slot.extra.try_lock() {
            *kept = extra;
        }
        // Relaxed, then Release: the key publishes the rest.
        slot.phase.store(phase.to_bits(), Relaxed);
        slot.key.store(key, Release);
    }

    pub fn remove(&self, key: u64) -> Option<(Phase, T)> {
        let slot = self.claim(key, key)?;
        // Relaxed: `claim` ordered it. Release: gives the slot up.
        let held = slot
            .extra
            .try_lock()
            .ok()
            .map(|extra| (Phase::from_bits(slot.phase.load(Relaxed)), *extra));
        slot.key.store(EMPTY, Release);
        held
    }
}
