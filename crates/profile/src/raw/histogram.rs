//! How long calls took, as counts in buckets of lengths.
//!
//! Invariant: the bounds of the buckets are part of the stored format. They are the same in every
//! run, so histograms merge exactly.

use crate::fields::cancel;
use serde::{Deserialize, Serialize};

/// A bucket is the exponent and top four mantissa bits of `nanoseconds + 1` as an `f64`. That
/// gives 16 to an octave, and a midpoint within 3.2% of any length in it.
const MANTISSA_DROPPED: u32 = 48;
const FIRST: u64 = 1f64.to_bits() >> MANTISSA_DROPPED;
const BUCKETS: usize = 65 * 16;

/// The bucket of a [`Histogram`] that a call of this length is counted in.
#[inline(always)]
pub fn bucket_of(ns: f64) -> usize {
    ((ns + 1.0).to_bits() >> MANTISSA_DROPPED).wrapping_sub(FIRST) as usize
}

/// The shortest length in `bucket`, in nanoseconds.
fn floor_of(bucket: u16) -> f64 {
    f64::from_bits((u64::from(bucket) + FIRST) << MANTISSA_DROPPED) - 1.0
}

/// Buckets that are not empty, in order, with their counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram(pub(crate) Vec<(u16, u64)>);

impl Histogram {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.0.is_sorted_by(|a, b| a.0 < b.0)
            && self
                .0
                .iter()
                .all(|&(bucket, _)| usize::from(bucket) < BUCKETS)
    }

    /// Counts calls in a bucket from [`bucket_of`].
    pub fn add(&mut self, bucket: u16, count: u64) {
        self.add_in_order([(bucket, count)].into_iter());
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.add_in_order(other.0.iter().copied());
    }

    /// Adds counts whose buckets are in order. It makes one pass, which is kinder to a cold cache than
    /// a search for each.
    pub fn add_in_order(&mut self, counts: impl Iterator<Item = (u16, u64)>) {
        let mut at = 0;
        for (bucket, count) in counts {
            at += self.0[at..].iter().take_while(|it| it.0 < bucket).count();
            match self.0.get_mut(at).filter(|entry| entry.0 == bucket) {
                Some(entry) => entry.1 = entry.1.saturating_add(count),
                None => self.0.insert(at, (bucket, count)),
            }
        }
    }

    /// For each bucket, subtracts the smaller of the two counts from both.
    pub(crate) fn cancel(&mut self, other: &mut Self) {
        for (bucket, theirs) in &mut other.0 {
            if let Ok(at) = self.0.binary_search_by_key(bucket, |entry| entry.0) {
                cancel(&mut self.0[at].1, theirs);
            }
        }
        self.0.retain(|entry| entry.1 > 0);
    }

    /// Each bucket's typical length in nanoseconds, and its count.
    pub fn lengths(&self) -> impl Iterator<Item = (u64, u64)> {
        let middle = |bucket| f64::midpoint(floor_of(bucket), floor_of(bucket + 1)) as u64;
        self.0
            .iter()
            .map(move |&(bucket, count)| (middle(bucket), count))
    }

    pub(crate) fn percentile(&self, percent: f64) -> Option<u64> {
        let all: u128 = self.0.iter().map(|entry| u128::from(entry.1)).sum();
        let rank = ((all as f64 * percent / 100.0).ceil() as u128).min(all);
        let mut seen = 0;
        self.lengths().find_map(|(ns, count)| {
            seen += u128::from(count);
            (seen >= rank).then_some(ns)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(lengths: impl Iterator<Item = u64>) -> Histogram {
        let mut histogram = Histogram::default();
        for ns in lengths {
            histogram.add(bucket_of(ns as f64) as u16, 1);
        }
        histogram
    }

    #[test]
    fn any_length_comes_back_within_four_percent() {
        for ns in (0..5000)
            .chain((12..64).map(|bits| 1 << bits))
            .chain([u64::MAX])
        {
            let histogram = of([ns].into_iter());
            let found = histogram.percentile(50.0).unwrap();
            assert!(
                histogram.is_valid() && found.abs_diff(ns) as f64 <= ns as f64 * 0.04,
                "{ns}: {found}"
            );
        }
    }

    #[test]
    fn merging_equals_recording_together() {
        let mut merged = of((1..=10_000).step_by(2));
        merged.merge(&of((2..=10_000).step_by(2)));
        assert_eq!(merged, of(1..=10_000));
        assert!(merged.percentile(99.0).unwrap().abs_diff(9900) < 330);
        assert_eq!(
            (
                merged.percentile(0.0),
                Histogram::default().percentile(50.0)
            ),
            (Some(1), None)
        );
    }
}
