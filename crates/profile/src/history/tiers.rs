//! Which moments are dropped first.
//!
//! A moment's *tier* is that of the roundest time of day that has passed since the moment before. So
//! the processes of a service all keep the same times, and those are the times that people ask for.

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// For each tier, the time between its moments. Each divides the next.
pub(super) const STEPS_NS: [u64; 15] = [
    SECOND / 100,
    SECOND / 10,
    SECOND / 2,
    SECOND,
    5 * SECOND,
    10 * SECOND,
    30 * SECOND,
    MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    24 * HOUR,
];

pub(super) fn tier_of(before_unix_ns: u64, unix_ns: u64) -> usize {
    let has_passed = |step: &u64| before_unix_ns / step != unix_ns / step;
    STEPS_NS.iter().rposition(has_passed).unwrap_or(0)
}

/// A moment's age in the steps of its tier. The moment with the greatest is the first to go.
pub(super) fn staleness(tier: usize, age_ns: u64) -> u64 {
    age_ns / (STEPS_NS[tier] / 1000)
}
