//! What a run says about its own measuring: the clock that it used, what timing cost, and how many
//! events went wrong. The report turns these counters into warnings.

use crate::fields::counters;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The clock that stamped a run's events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClockInfo {
    /// `tsc` or `cntvct` for the processor's counter, `os` for the operating system's clock.
    pub name: String,
    /// Ticks per second.
    pub hz: f64,
    /// The estimated relative error of `hz`.
    pub error: f64,
    /// What one read of it costs, in nanoseconds, or 0 if that is not known. About that much is part
    /// of the length of every timed call.
    #[serde(default, skip_serializing_if = "crate::fields::is_default")]
    pub read_ns: f64,
}

impl ClockInfo {
    /// A clock whose rate is exact, and whose cost is not known.
    pub fn new(name: &str, hz: f64) -> Self {
        let name = name.into();
        Self {
            name,
            hz,
            ..Self::default()
        }
    }
}

counters! {
    /// What timing cost, and what went wrong with it.
    #[non_exhaustive]
    pub struct Health {
        /// About what recording the calls cost, in nanoseconds: two clock reads for each timed call, and
        /// much less for each untimed one.
        recording_ns,
        /// Reads of a thread's CPU clock.
        checkpoints,
        /// What those reads, and those of the kernel's samples, cost. It includes the cost of the
        /// events that a thread which sleeps often records without such a read.
        checkpoint_ns,
        /// The background threads' CPU time.
        aggregator_ns,
        /// Events that their own thread folded, because its ring was full. None of them is lost.
        self_folded,
        /// Events that could not be recorded, such as those that interrupted another.
        skipped,
        /// Stamps that were earlier than the one before, and were clamped.
        backward_steps,
        /// Waiting in gaps too short to check. The phases' figures count it as CPU time.
        unplaced_wait_ns,
        /// Units that `timevar::on_units` missed, because it fell behind. Totals have them.
        units_dropped,
        /// The times that the watchdog looked where a thread with hot paths was, and found it at work.
        looks,
        /// The CPU time that those looks stand for.
        looked_ns,
    }
}

impl Health {
    /// About how much CPU time timing took, all told.
    pub fn overhead(&self) -> Duration {
        Duration::from_nanos(
            self.recording_ns
                .saturating_add(self.checkpoint_ns)
                .saturating_add(self.aggregator_ns),
        )
    }
}
