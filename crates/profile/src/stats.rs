//! The figures of one phase, or of one call path, added up over threads and runs.
//!
//! Invariant: a figure that is unknown for some of the calls is absent, because the figure of the
//! other calls alone would mislead.

use crate::causes::Causes;
use crate::metric::Metric;
use crate::raw::{Histogram, Measured, OmittedCalls, Row, Sums, widest};
use crate::time::Time;
use crate::values::Values;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

/// With fewer samples, the split into user and system time may be more than ten points out.
const ENOUGH_SAMPLES: u64 = 25;
/// With fewer page faults than this, it hardly matters how they were shared out.
const FEW_FAULTS: u64 = 100;
/// With fewer calls, it hardly matters that they are too short to time well.
const MANY_CALLS: u64 = 10_000;
/// A share is unknown if this many standard deviations of its estimate are more than the second number.
const SHARE_DEVIATIONS: f64 = 2.5;
const MAX_SHARE_ERROR: f64 = 0.03;

/// The figures of one phase, or of one call path, over all threads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    pub(crate) name: Arc<str>,
    pub(crate) group: Arc<str>,
    pub(crate) short_name: Option<Arc<str>>,
    pub(crate) parent: Option<Arc<str>>,
    pub(crate) is_declared: bool,
    pub(crate) depth: usize,
    pub(crate) spans: Option<Box<Stats>>,
    pub(crate) polls: Option<Box<Stats>>,
    pub(crate) wake_delays: Option<Box<Stats>>,
    /// Whether causes were measured for all of its rows, if it has any.
    pub(crate) has_causes: Option<bool>,
    pub(crate) counter: Option<Values>,
    pub(crate) gauge: Option<Values>,
    pub(crate) sums: Sums,
    pub(crate) self_time: Time,
    pub(crate) total_time: Time,
    pub(crate) elapsed_ns: Option<(u64, u64)>,
    /// What a read of the clock cost, in the run where it cost most.
    pub(crate) clock_read_ns: f64,
    is_share_unknown: bool,
    pub(crate) left_open: u64,
    pub(crate) not_open: u64,
    /// Calls that are in the count and the total time, but not in the call tree.
    pub(crate) omitted: OmittedCalls,
    extremes_ns: Option<(u64, u64)>,
    /// Some calls' extremes are unknown, so those of the rest would mislead.
    lacks_extremes: bool,
    histogram: Histogram,
}

impl Stats {
    pub(crate) fn named(name: Arc<str>, group: Arc<str>) -> Self {
        Self {
            name,
            group,
            ..Self::default()
        }
    }

    /// The same names, with no figures.
    pub(crate) fn blank(&self) -> Self {
        Self {
            short_name: self.short_name.clone(),
            parent: self.parent.clone(),
            is_declared: self.is_declared,
            ..Self::named(self.name.clone(), self.group.clone())
        }
    }

    /// Adds a row whose time overlaps the stack's, and so is no self time.
    pub(crate) fn add_overlapping(&mut self, row: &Row, measured: Measured) {
        self.add(row, measured);
        self.total_time += std::mem::take(&mut self.self_time);
    }

    /// A phase that was never on a stack takes its figures from its spans.
    pub(crate) fn adopt_span_figures(&mut self) {
        if let Some(spans) = self.spans.clone().filter(|_| self.sums == Sums::default()) {
            self.add_path(&spans);
            (self.total_time, self.elapsed_ns) = (spans.total_time, None);
        }
    }

    /// Notes whether causes were measured for a row or a path that has been added.
    pub(crate) fn note_causes(&mut self, has_causes: Option<bool>) {
        self.has_causes = self.has_causes.into_iter().chain(has_causes).min();
    }

    pub(crate) fn add(&mut self, row: &Row, measured: Measured) {
        self.sums.add(&row.sums);
        self.self_time += row.sums.time(measured);
        self.extremes_ns = widest(self.extremes_ns, row.extremes_ns);
        self.lacks_extremes |= row.extremes_ns.is_none() && !row.histogram.is_empty();
        self.histogram.merge(&row.histogram);
    }

    /// Adds a call path's figures to its phase's, except for the total time. Under recursion, one
    /// path of a phase lies within another, so the caller adds only the outermost one's total.
    pub(crate) fn add_path(&mut self, path: &Self) {
        self.sums.add(&path.sums);
        self.note_causes(path.has_causes);
        self.self_time += path.self_time;
        self.extremes_ns = widest(self.extremes_ns, path.extremes_ns);
        self.lacks_extremes |= path.lacks_extremes;
        self.clock_read_ns = self.clock_read_ns.max(path.clock_read_ns);
        self.histogram.merge(&path.histogram);
    }

    /// Adds calls that are in no row. They are the shortest ones, so the lengths of the rest would
    /// give percentiles that are too high, and are dropped.
    pub(crate) fn add_omitted(&mut self, calls: OmittedCalls) {
        self.omitted.add(&calls);
        self.sums.count = self.sums.count.saturating_add(calls.count);
        self.total_time += Time::wall_only(calls.wall_ns);
        self.self_time += Time::wall_only(0);
        (self.lacks_extremes, self.histogram) = (true, Histogram::default());
    }

    /// Works out `is_share_unknown`, given all CPU time, what one of the watchdog's looks stands for, and all
    /// time on the run queue.
    pub(crate) fn judge_share(&mut self, whole_ns: f64, look_ns: f64, queued_ns: f64) {
        let own = self.self_time.cpu().unwrap_or(self.self_time.wall());
        let (own, moved) = (own.as_nanos() as f64, self.metric(Metric::Sampled) as f64);
        let untimed = self.untimed_calls() as f64 / self.sums.count.max(1) as f64;
        let estimated = own.min(moved.max(own * untimed));
        // The number of looks that fall in a phase is binomial. One is added, as there may have been none.
        let variance = look_ns * (estimated * (1.0 - estimated / whole_ns).max(0.0) + look_ns);
        // Waiting for a core tends to go to a hot path's caller, and leaves too few looks to correct the samples.
        let bias = estimated * queued_ns / (queued_ns + whole_ns).max(1.0);
        self.is_share_unknown = self.is_self_time_estimated()
            && bias + SHARE_DEVIATIONS * variance.sqrt() > MAX_SHARE_ERROR * whole_ns;
    }

    pub(crate) fn is_empty(&self) -> bool {
        let has_others = self.spans.is_some()
            || self.counter.or(self.gauge).is_some()
            || self.left_open | self.not_open != 0;
        self.sums == Sums::default() && self.total_time.wall == 0 && !has_others
    }

    /// The phase's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the phase's group.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// Whether the phase is from a table, and not just named where it is used.
    pub fn is_declared(&self) -> bool {
        self.is_declared
    }

    /// The abbreviation that the phase was declared with.
    pub fn short_name(&self) -> Option<&str> {
        self.short_name.as_deref()
    }

    /// The name of the phase that this one was declared a part of.
    pub fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }

    /// For a call path, how many phases it lies within. Otherwise 0.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Calls, including those that are still open.
    pub fn count(&self) -> u64 {
        self.sums.count
    }

    /// False if some of the time comes from a source that counts no calls, such as a log of GCC's.
    pub fn is_count_known(&self) -> bool {
        self.sums.uncounted == 0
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
        self.elapsed_ns
            .map(|(least, most)| Duration::from_nanos(least)..=Duration::from_nanos(most))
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
        self.histogram
            .percentile(percent)
            .map(|ns| Duration::from_nanos(ns.clamp(min, max)))
    }

    /// Lengths of finished calls, shortest first and each within 5%, with how many calls had it.
    pub fn lengths(&self) -> impl Iterator<Item = (Duration, u64)> {
        self.histogram
            .lengths()
            .map(|(ns, count)| (Duration::from_nanos(ns), count))
    }

    /// The kernel ticks that the split of self time into user and system time rests on.
    pub fn samples(&self) -> u64 {
        self.sums.samples
    }

    /// Whether the split into user and system time rests on too few samples to trust.
    pub fn is_split_estimated(&self) -> bool {
        self.is_count_known()
            && (self.sums.samples < ENOUGH_SAMPLES || self.is_self_time_estimated())
            && self.total_time.sys.is_some()
            && self.sums.user_ns | self.sums.sys_ns != 0
    }

    /// Whether CPU time was estimated for over 1% of the self time, to stay within the budget.
    pub fn is_cpu_estimated(&self) -> bool {
        self.sums.estimated_ns > self.sums.time(Measured::Wall).wall / 100
    }

    /// Why the self time was spent waiting, and the page faults in it. For a kind of unit they are
    /// those of the whole units. They are absent unless they were measured on all of its threads, and
    /// for at least nine tenths of its waiting.
    pub fn causes(&self) -> Option<Causes> {
        let is_much_of = |part, whole: u64| self.metric(part) > whole / 10;
        let (page_faults, sums) = (self.metric(Metric::PageFaults), &self.sums);
        let causes = self.has_causes?.then(|| Causes {
            blocked_ns: sums.blocked_ns,
            preempted_ns: sums.preempted_ns,
            page_faults,
            major_faults: self.metric(Metric::MajorFaults),
            is_estimate: is_much_of(Metric::SharedFaults, page_faults.max(FEW_FAULTS))
                || is_much_of(Metric::SharedWaiting, sums.wait_ns)
                || (sums.wait_ns > 0 && self.is_cpu_estimated()),
        });
        causes?.unless_unexplained(self.metric(Metric::UnexplainedWaiting))
    }

    /// For the phase of a timed future: the number and the lengths of its polls. A
    /// long poll keeps every other future on its executor's thread waiting.
    pub fn polls(&self) -> Option<&Stats> {
        self.polls.as_deref()
    }

    /// For the phase of a timed future: the delays from its being made or woken until it was polled.
    pub fn wake_delays(&self) -> Option<&Stats> {
        self.wake_delays.as_deref()
    }

    /// Calls of a hot path that were counted but not timed. If there are any, the times and lengths
    /// are estimates, and there is no elapsed time. See `timevar::HotMode`.
    pub fn untimed_calls(&self) -> u64 {
        self.metric(Metric::Untimed)
    }

    /// Whether the self time is an estimate. It is if there were untimed calls, or if over 1% of it
    /// is what was left once the estimated time of untimed calls within it had been taken out.
    pub fn is_self_time_estimated(&self) -> bool {
        let self_ns = self.sums.time(Measured::Wall).wall;
        self.untimed_calls() > 0 || self.metric(Metric::Sampled) > self_ns / 100
    }

    /// Whether the estimated self time may be out by over 3% of the profile's CPU time. That is so for a
    /// large share of a run of less than a second or two, in which rare long calls could have gone unseen.
    /// It is also so where threads spent much of their time waiting for a core.
    pub fn is_share_unknown(&self) -> bool {
        self.is_share_unknown
    }

    /// Whether there were many timed calls, so short that reading the clock is over a tenth of their
    /// time. The figures then overstate the phase, and timing slows it down.
    pub fn is_too_short_to_time(&self) -> bool {
        let timed = self.count().saturating_sub(self.untimed_calls());
        let reading_ns = timed as f64 * self.clock_read_ns;
        timed >= MANY_CALLS
            && timed > self.untimed_calls()
            && reading_ns > self.total_time.wall as f64 / 10.0
    }

    /// What the phase got beside the stack, from `timevar::Span`s and stamps, as a count, a
    /// total time and lengths. A phase that was never on a stack has these as its own figures too.
    pub fn spans(&self) -> Option<&Stats> {
        self.spans.as_deref()
    }

    /// The amounts added to the phase's `timevar::Counter`.
    pub fn counter(&self) -> Option<Values> {
        self.counter
    }

    /// The values that the phase's `timevar::Counter` was set to.
    pub fn gauge(&self) -> Option<Values> {
        self.gauge
    }

    /// The time of the calls that are in its total but not in the call tree, if it has any. Only an
    /// imported run has such calls.
    pub fn omitted_time(&self) -> Option<Time> {
        (self.omitted.count > 0).then(|| Time::wall_only(self.omitted.wall_ns))
    }

    /// The amount of `metric` during self time.
    pub fn metric(&self, metric: Metric) -> u64 {
        self.sums.metrics[metric]
    }

    /// The memory counted during self time. See `timevar::count_bytes`.
    pub fn bytes(&self) -> u64 {
        self.metric(Metric::Bytes)
    }

    /// How many calls were taken out of this phase, and their wall time: those opened by
    /// `timevar::Phase::interrupt`, or within a lap.
    pub fn interruptions(&self) -> (u64, Duration) {
        (
            self.metric(Metric::Interruptions),
            Duration::from_nanos(self.metric(Metric::Interrupted)),
        )
    }

    /// For units: how many were told their time in a queue, and the sum of those times, if any was.
    pub fn queued(&self) -> Option<(u64, Duration)> {
        let units = self.metric(Metric::QueuedUnits);
        (units > 0).then(|| (units, Duration::from_nanos(self.metric(Metric::Queued))))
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
