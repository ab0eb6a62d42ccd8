//! Units of work, such as the functions that a compiler compiles. A profile has figures for each kind
//! of unit, and keeps the slowest single units in full.

use crate::causes::Causes;
use crate::fields::is_default;
use crate::stats::Stats;
use crate::time::Time;
use crate::values::Values;
use crate::waits::Wait;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// The name of whatever was given none.
pub const UNNAMED: &str = "(unnamed)";

/// The figures of the finished units of one kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnitStats {
    pub(crate) whole: Stats,
    pub(crate) size: Option<Values>,
    pub(crate) phases: Vec<Stats>,
}

impl UnitStats {
    /// The kind's name, the number of units, their total time, and the spread of their lengths.
    pub fn whole(&self) -> &Stats {
        &self.whole
    }

    /// The sizes of those units that were given one.
    pub fn size(&self) -> Option<Values> {
        self.size
    }

    /// How many of the units were told their time in a queue, and the sum of those times, if any was.
    /// See [`UnitRecord::queued`].
    pub fn queued(&self) -> Option<(u64, Duration)> {
        self.whole.queued()
    }

    /// The phases within the units. A phase's total is its self time, with that of the phases
    /// declared as its parts. Its lengths are per unit: `max` is the most that one unit spent in it.
    pub fn phases(&self) -> &[Stats] {
        &self.phases
    }
}

/// One finished `timevar::Unit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitRecord {
    /// Its name.
    pub name: String,
    /// The phase that it was opened as.
    pub kind: Arc<str>,
    /// The size that it was given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Option<u64>,
    /// When it began, in nanoseconds since 1970.
    pub start_unix_ns: u64,
    /// Its wall and CPU time.
    pub time: Time,
    /// The memory counted while it was open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes: u64,
    /// Why it waited, if that was measured.
    #[serde(default, skip_serializing_if = "is_default")]
    pub causes: Option<Causes>,
    /// How long it waited to be started.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued_ns: Option<u64>,
    /// Its labels, by key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    /// Where its time went.
    pub phases: Vec<UnitPhase>,
    /// The functions that its own samples fell in, with the most samples first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<(Arc<str>, u64)>,
    /// What it was seen to wait for, longest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
}

impl UnitRecord {
    /// The name, cut to 256 bytes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the phase that it was opened as.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The size, if it was given one.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// The time of day at which it began.
    pub fn start(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.start_unix_ns)
    }

    /// The time of day at which it ended.
    pub fn end(&self) -> SystemTime {
        let ns = self.start_unix_ns.saturating_add(self.time.wall);
        SystemTime::UNIX_EPOCH + Duration::from_nanos(ns)
    }

    /// Whether it is a better example than `other` of a unit that was slow lately. Of two that ended
    /// within a minute that is the slower, and otherwise the later. So a scrape each minute sees a slow one.
    pub fn displaces(&self, other: &Self) -> bool {
        let (first, last) = (self.end().min(other.end()), self.end().max(other.end()));
        match last.duration_since(first).unwrap_or_default() <= Duration::from_secs(60) {
            true => self.time.wall > other.time.wall,
            false => self.end() == last,
        }
    }

    /// A copy without its phases, its functions and its waits.
    pub fn without_details(&self) -> Self {
        let mut unit = self.clone();
        (unit.phases, unit.functions, unit.waits) = Default::default();
        unit
    }

    /// Its wall and CPU time. One unit has too few samples to split the second.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The memory counted while it was open.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Why it waited, and its page faults, if those were measured.
    pub fn causes(&self) -> Option<Causes> {
        self.causes
    }

    /// How long it waited to be started, if it was told. For a future, this is all the time in which
    /// it was ready to be polled.
    pub fn queued(&self) -> Option<Duration> {
        self.queued_ns.map(Duration::from_nanos)
    }

    /// The labels that it was given, by key.
    pub fn labels(&self) -> &BTreeMap<String, String> {
        &self.labels
    }

    /// Where its time went. Time in no inner phase, and in units within it, is under their kinds.
    pub fn phases(&self) -> &[UnitPhase] {
        &self.phases
    }

    /// The phase with the most self time in it.
    pub fn slowest_phase(&self) -> Option<&UnitPhase> {
        self.phases.iter().max_by_key(|phase| phase.self_ns)
    }
}

/// One phase's part in one unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitPhase {
    /// The phase's name.
    pub name: Arc<str>,
    /// Its calls within the unit.
    pub calls: u64,
    /// Its self time, by the wall clock.
    pub self_ns: u64,
    /// That, with the time of the phases declared as its parts.
    pub total_ns: u64,
    /// The last value that its counter was set to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gauge: Option<i64>,
    /// Its times rest on samples of a hot path.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_estimate: bool,
}

impl UnitPhase {
    /// The phase's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its calls within the unit.
    pub fn count(&self) -> u64 {
        self.calls
    }

    /// Its self time within the unit, by the wall clock.
    pub fn self_time(&self) -> Duration {
        Duration::from_nanos(self.self_ns)
    }

    /// Its self time, with that of the phases declared as its parts.
    pub fn total_time(&self) -> Duration {
        Duration::from_nanos(self.total_ns)
    }

    /// Whether its times rest on samples of a hot path. See `timevar::HotMode`.
    pub fn is_estimated(&self) -> bool {
        self.is_estimate
    }

    /// The last value that its `timevar::Counter` was set to within the unit.
    pub fn gauge(&self) -> Option<i64> {
        self.gauge
    }
}
