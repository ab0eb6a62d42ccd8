//! The quantities that are measured per call path beside time and calls, each declared once.
//!
//! An event carries a metric's index. The tally, the ledger, a profile's rows, the stored form
//! and the report all loop over [`Metric::ALL`] and name none, so a new metric needs only a line
//! here and the code that measures it. Every metric merges by addition, and is stored only where it
//! is not zero. A history stores a metric by its index, so a new one goes at the end.

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::ops::{Index, IndexMut};

/// What the amounts of a [`Metric`] are in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// A number of things.
    Count,
    /// An amount of memory.
    Bytes,
    /// Events carry it in counter ticks, and profiles in nanoseconds.
    Time,
}

macro_rules! metrics {
    ($($(#[$doc:meta])* $metric:ident = ($stored_name:literal, $heading:expr, $unit:ident),)*) => {
        /// A quantity that is measured per call path.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Metric {
            $($(#[$doc])* $metric,)*
        }

        impl Metric {
            /// All of them, in the order of their indexes.
            pub const ALL: [Self; [$($stored_name),*].len()] = [$(Self::$metric),*];

            /// Its key in a stored profile, which can never change.
            pub fn stored_name(self) -> &'static str {
                [$($stored_name),*][self as usize]
            }

            /// The heading of its column in the report's main table, if it has one. The column is
            /// shown once any row has an amount.
            pub fn heading(self) -> Option<&'static str> {
                [$($heading),*][self as usize]
            }

            /// What its amounts are in.
            #[inline]
            pub fn unit(self) -> Unit {
                [$(Unit::$unit),*][self as usize]
            }
        }
    };
}

metrics! {
    /// Memory that was counted during the path's self time.
    Bytes = ("bytes", Some("memory"), Bytes),
    /// Calls that interrupted the path, and whose time was taken out of it.
    Interruptions = ("interruptions", None, Count),
    /// The wall time of those calls.
    Interrupted = ("interrupted_ns", None, Time),
    /// All page faults.
    PageFaults = ("page_faults", None, Count),
    /// Those of the page faults that read from a disk.
    MajorFaults = ("major_faults", None, Count),
    /// Those of them that were shared out among several paths by their CPU time.
    SharedFaults = ("shared_faults", None, Count),
    /// Waiting whose two causes were shared out among several paths.
    SharedWaiting = ("shared_wait_ns", None, Time),
    /// Waiting whose cause is unknown, because the kernel's figures could not be read.
    UnexplainedWaiting = ("unexplained_wait_ns", None, Time),
    /// Calls of a hot path that were counted but not timed.
    Untimed = ("untimed_calls", None, Count),
    /// The time that was moved into or out of the path's self time on the strength of samples.
    Sampled = ("sampled_ns", None, Time),
    /// The units that were told how long they had waited to be started.
    QueuedUnits = ("queued_units", None, Count),
    /// That waiting, which is no part of their own time unless they are futures.
    Queued = ("queued_ns", None, Time),
}

/// An amount of each metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Metrics([u64; Metric::ALL.len()]);

impl Metrics {
    /// An amount of one metric, and none of the others.
    pub fn of(metric: Metric, amount: u64) -> Self {
        let mut metrics = Self::default();
        metrics[metric] = amount;
        metrics
    }

    /// Adds each amount of `other`.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        for metric in Metric::ALL {
            self[metric] = self[metric].saturating_add(other[metric]);
        }
    }

    /// Removes from both what they have in common.
    pub(crate) fn cancel(&mut self, other: &mut Self) {
        for metric in Metric::ALL {
            let common = self[metric].min(other[metric]);
            self[metric] -= common;
            other[metric] -= common;
        }
    }
}

impl Index<Metric> for Metrics {
    type Output = u64;

    #[inline]
    fn index(&self, metric: Metric) -> &u64 {
        &self.0[metric as usize]
    }
}

impl IndexMut<Metric> for Metrics {
    #[inline]
    fn index_mut(&mut self, metric: Metric) -> &mut u64 {
        &mut self.0[metric as usize]
    }
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let present = Metric::ALL.into_iter().filter(|&metric| self[metric] != 0);
        serializer.collect_map(present.map(|metric| (metric.stored_name(), self[metric])))
    }
}

impl<'de> Deserialize<'de> for Metrics {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

/// Keys that name no metric are passed over, since a later release may have written them.
impl<'de> Visitor<'de> for Metrics {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a row's figures")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match Metric::ALL.into_iter().find(|m| m.stored_name() == key) {
                Some(metric) => self[metric] = map.next_value()?,
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }
}
