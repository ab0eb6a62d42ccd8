//! A row holds the figures of one call path on one thread. Every total is summed from rows.
//!
//! Invariant: a row's times are self times, which leave out the rows nested in it. Adding up any set
//! of rows of a call tree therefore counts no time twice.

use super::histogram::Histogram;
use crate::fields::{counters, is_default};
use crate::metric::Metrics;
use crate::time::Time;
use crate::values::Values;
use serde::{Deserialize, Serialize};

/// What kind of figures a row holds. Each outermost row of a thread names its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// Holds the root of the call tree, whose self time is the unattributed time.
    Thread,
    /// Calls that an outer pop had to close.
    LeftOpen,
    /// Pops that found no such call open.
    NotOpen,
    /// Timers that run beside the call stack, and so overlap its rows.
    Span,
    /// Such timers with wall time only, as when one starts and ends on different threads.
    WallSpan,
    /// The amounts added to a counter.
    Counter,
    /// The values that a counter was set to.
    Gauge,
    /// A row for each kind of unit. Under it are a row for each phase that ran within those units,
    /// and a row of their sizes.
    Unit,
    /// The same for the units that passed the user's filter.
    SelectedUnit,
}

/// What a row is nested in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a parent must be the index of a row, or a section's name"
)]
pub enum Under {
    /// An earlier row of the same thread.
    Row(u32),
    /// Nothing: it is an outermost row of this section.
    Section(Section),
}

/// How much of a thread's time is known.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Measured {
    /// Only wall time.
    Wall,
    /// CPU time, but not its split.
    Cpu,
    /// Wall, user and system time.
    #[default]
    UserAndSystem,
}

/// The figures of one call path on one thread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// What it is nested in.
    pub parent: Under,
    /// A key of the run's `phases`.
    pub phase: u32,
    /// The figures that add up.
    #[serde(flatten)]
    pub sums: Sums,
    /// The shortest and longest call, unless they are unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extremes_ns: Option<(u64, u64)>,
    /// The lengths of its finished calls.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub histogram: Histogram,
    /// For a counter, a gauge or the sizes of units, their numbers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub values: Option<Values>,
}

counters! {
    /// The figures of a row that add up. Times are self times.
    pub struct Sums {
        /// Calls, including those that are still open.
        count,
        /// User time, with any time that was not measured apart from it.
        user_ns,
        /// 0 where the split was not measured.
        sys_ns,
        /// 0 where CPU time was not measured.
        wait_ns,
        /// The part of the waiting in which the thread slept.
        blocked_ns,
        /// The part of the waiting in which the thread had no core.
        preempted_ns,
        /// For imported figures: CPU time beyond the wall time, which a coarse clock can give.
        excess_ns,
        /// For imported figures: not 0 if calls were not counted.
        uncounted,
        /// Wall time whose waiting was estimated, because the budget had run out.
        estimated_ns,
        /// Kernel ticks that the split into user and system time rests on.
        samples,
        ..metrics: Metrics
    }
}

counters! {
    /// Calls of one phase that another tool counted but did not list, as clang does with short
    /// calls. Their place in the call tree is unknown, so their time is within their callers' self
    /// time.
    pub struct OmittedCalls {
        /// How many there were.
        count,
        /// Their wall time.
        wall_ns,
    }
}

impl Sums {
    /// Subtracts as much of `time` as these sums hold, and leaves the rest in `time`.
    pub(crate) fn cancel_time(&mut self, time: &mut Time) {
        let (cpu, sys) = (time.cpu.unwrap_or(time.wall), time.sys.unwrap_or(0));
        let mut other = Self {
            user_ns: cpu.saturating_sub(sys),
            sys_ns: sys,
            wait_ns: time.wall.saturating_sub(cpu),
            ..Self::default()
        };
        self.cancel(&mut other);
        *time = other.time(Measured::UserAndSystem);
    }

    /// The self time, with the parts that were `measured`.
    pub fn time(&self, measured: Measured) -> Time {
        let cpu = self.user_ns.saturating_add(self.sys_ns);
        Time {
            wall: cpu
                .saturating_add(self.wait_ns)
                .saturating_sub(self.excess_ns),
            cpu: (measured >= Measured::Cpu).then_some(cpu),
            sys: (measured == Measured::UserAndSystem).then_some(self.sys_ns),
        }
    }
}

/// The least and the greatest value of two pairs of extremes.
pub fn widest(ours: Option<(u64, u64)>, theirs: Option<(u64, u64)>) -> Option<(u64, u64)> {
    ours.into_iter()
        .chain(theirs)
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Row {
    /// A row with no figures.
    pub fn new(parent: Under, phase: u32) -> Self {
        Self {
            parent,
            phase,
            sums: Sums::default(),
            extremes_ns: None,
            histogram: Histogram::default(),
            values: None,
        }
    }

    /// Adds the figures of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.sums.add(&other.sums);
        self.extremes_ns = widest(self.extremes_ns, other.extremes_ns);
        self.histogram.merge(&other.histogram);
        self.values = Values::merged(self.values, other.values);
    }

    /// For each figure, subtracts the smaller of the two values from both rows.
    pub fn cancel(&mut self, other: &mut Self) {
        self.sums.cancel(&mut other.sums);
        self.histogram.cancel(&mut other.histogram);
        if let Some(values) = &mut self.values {
            *values = other
                .values
                .take()
                .map_or(*values, |earlier| values.without(earlier));
        }
    }
}
