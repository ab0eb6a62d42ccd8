//! A summary of a series of numbers, such as those given to a counter, in constant space.

use crate::fields::is_default;
use serde::{Deserialize, Serialize};

/// The numbers that a `timevar::Counter` was given, or the sizes of units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Values {
    /// How many there were.
    pub count: u64,
    /// Their sum, which wraps.
    pub sum: i64,
    /// The least and the greatest, unless they are unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extremes: Option<(i64, i64)>,
    /// When the last came, in nanoseconds since 1970, and what it was.
    pub last: (u64, i64),
}

impl Values {
    /// The summary of both series, or `None` if there are no numbers in either.
    pub fn merged(ours: Option<Self>, theirs: Option<Self>) -> Option<Self> {
        ours.into_iter()
            .chain(theirs)
            .filter(|values| values.count > 0)
            .reduce(|a, b| Self {
                count: a.count.saturating_add(b.count),
                sum: a.sum.wrapping_add(b.sum),
                extremes: a
                    .extremes
                    .zip(b.extremes)
                    .map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
                last: a.last.max(b.last),
            })
    }

    pub(crate) fn without(self, earlier: Self) -> Self {
        Self {
            count: self.count.saturating_sub(earlier.count),
            sum: self.sum.wrapping_sub(earlier.sum),
            ..self
        }
    }

    /// How many there were.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum, which wraps at 64 bits.
    pub fn sum(&self) -> i64 {
        self.sum
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count as f64
    }

    /// The least.
    pub fn min(&self) -> Option<i64> {
        self.extremes.map(|(min, _)| min)
    }

    /// The greatest.
    pub fn max(&self) -> Option<i64> {
        self.extremes.map(|(_, max)| max)
    }

    /// The latest, on any thread.
    pub fn last(&self) -> i64 {
        self.last.1
    }
}
