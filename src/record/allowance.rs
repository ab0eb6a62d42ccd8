//! The time that a process's threads may spend on readings beyond their own budgets. With it, a brief
//! program and one that seldom waits are measured in full, however little CPU time they use.

use crate::time::{Nanos, Timestamp};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const AT_FIRST: Nanos = Nanos::from_millis(3);
/// It grows by this fraction of the time that passes.
const GROWTH: f64 = 0.0002;

pub(crate) struct Allowance {
    pub start: Timestamp,
    taken_ns: AtomicU64,
}

impl Allowance {
    pub fn new(start: Timestamp) -> Self {
        let taken_ns = AtomicU64::new(0);
        Self { start, taken_ns }
    }

    /// Takes `time`, if that much is left `age` after the start.
    pub fn take(&self, time: Nanos, age: Nanos) -> bool {
        // Relaxed, both: the sum publishes no other data. Threads that race may overdraw it a little.
        let has_room = Nanos(self.taken_ns.load(Relaxed)) + time <= AT_FIRST + age.times(GROWTH);
        if has_room {
            self.taken_ns.fetch_add(time.0, Relaxed);
        }
        has_room
    }
}
