//! The figures of one phase, or of one call path.

use super::{Histogram, Measured, Row, Sums, Time, widest};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

/// With fewer samples, the split into user and system time may be more than ten points out.
const ENOUGH_SAMPLES: u64 = 25;

/// The figures of one phase, or of one call path, over all threads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    pub(super) name: Arc<str>,
    pub(super) group: Arc<str>,
    pub(super) depth: usize,
    pub(super) sums: Sums,
    pub(super) self_time: Time,
    pub(super) total_time: Time,
    pub(super) elapsed_ns: Option<(u64, u64)>,
    pub(super) left_open: u64,
    pub(super) not_open: u64,
    extremes_ns: Option<(u64, u64)>,
    /// Some calls' extremes are unknown, so those of the rest would mislead.
    lacks_extremes: bool,
    histogram: Histogram,
}

impl Stats {
    pub(super) fn add(&mut self, row: &Row, measured: Measured) {
        self.sums.add(&row.sums);
        self.self_time += row.sums.time(measured);
        self.extremes_ns = widest(self.extremes_ns, row.extremes_ns);
        self.lacks_extremes |= row.extremes_ns.is_none() && !row.histogram.is_empty();
        self.histogram.merge(&row.histogram);
    }

    /// Adds all but the total time, which recursion would count twice.
    pub(super) fn add_path(&mut self, path: &Self) {
        self.sums.add(&path.sums);
        self.self_time += path.self_time;
        self.extremes_ns = widest(self.extremes_ns, path.extremes_ns);
        self.lacks_extremes |= path.lacks_extremes;
        self.histogram.merge(&path.histogram);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sums == Sums::default() && self.total_time.wall == 0 && self.left_open == 0 && self.not_open == 0
    }

    /// The phase's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the phase's group.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// For a call path, how many phases it lies within. Otherwise 0.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Calls, including those that are still open.
    pub fn count(&self) -> u64 {
        self.sums.count
    }

    /// Time on top of a thread's stack. Self times and the unattributed time add up to the whole.
    pub fn self_time(&self) -> Time {
        self.self_time
    }

    /// Time with the phases inside it. Recursion counts once.
    pub fn total_time(&self) -> Time {
        self.total_time
    }

    /// Bounds on the wall time during which at least one thread was in the phase. They are equal
    /// unless threads overlapped in many short calls. Call paths have none.
    pub fn elapsed(&self) -> Option<RangeInclusive<Duration>> {
        self.elapsed_ns.map(|(least, most)| Duration::from_nanos(least)..=Duration::from_nanos(most))
    }

    fn extremes(&self) -> Option<(u64, u64)> {
        self.extremes_ns.filter(|_| !self.lacks_extremes)
    }

    /// The shortest finished call.
    pub fn min(&self) -> Option<Duration> {
        self.extremes().map(|(min, _)| Duration::from_nanos(min))
    }

    /// The longest finished call.
    pub fn max(&self) -> Option<Duration> {
        self.extremes().map(|(_, max)| Duration::from_nanos(max))
    }

    /// The length, within 5%, that `percent` of the finished calls did not exceed: `99.0` for p99.
    pub fn percentile(&self, percent: f64) -> Option<Duration> {
        let (min, max) = self.extremes().unwrap_or((0, u64::MAX));
        self.histogram.percentile(percent).map(|ns| Duration::from_nanos(ns.clamp(min, max)))
    }

    /// Lengths of finished calls, shortest first and each within 5%, with how many calls had it.
    pub fn lengths(&self) -> impl Iterator<Item = (Duration, u64)> {
        self.histogram.lengths().map(|(ns, count)| (Duration::from_nanos(ns), count))
    }

    /// The kernel ticks that the split of self time into user and system time rests on.
    pub fn samples(&self) -> u64 {
        self.sums.samples
    }

    /// Whether the split into user and system time rests on too few samples to trust.
    pub fn is_split_estimated(&self) -> bool {
        self.sums.samples < ENOUGH_SAMPLES && self.self_time.sys.is_some() && self.self_time.cpu != Some(0)
    }

    /// Whether CPU time was estimated for over 1% of the self time, to stay within the budget.
    pub fn is_cpu_estimated(&self) -> bool {
        self.sums.estimated_ns > self.self_time.wall / 100
    }

    /// Calls that were closed by the pop of a phase around them, and not by their own.
    pub fn left_open(&self) -> u64 {
        self.left_open
    }

    /// Pops that found no such call open on their thread, and were ignored.
    pub fn not_open(&self) -> u64 {
        self.not_open
    }
}
