//! When a phase was open on at least one thread, which gives its elapsed time.
//!
//! Keeping every call would take unbounded space, so neighbouring calls are joined into stretches.
//! A stretch knows only a lower and an upper bound on how much of it the phase was open.
//!
//! Invariants: the stretches are in order and do not overlap, there are at most [`MAX_STRETCHES`] of
//! them, and the true time always lies within the bounds.

use serde::{Deserialize, Serialize};

const MAX_STRETCHES: usize = 32;

/// A stretch of a run, in nanoseconds from its start, and bounds on how much of it was covered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; 4]", into = "[u64; 4]")]
pub struct Stretch {
    /// When it begins.
    pub start: u64,
    /// When it ends.
    pub end: u64,
    /// At least this much of it was covered.
    pub least: u64,
    /// At most this much of it was covered.
    pub most: u64,
}

impl From<[u64; 4]> for Stretch {
    fn from([start, end, least, most]: [u64; 4]) -> Self {
        let most = most.min(end.saturating_sub(start));
        Self {
            start,
            end: end.max(start),
            least: least.min(most),
            most,
        }
    }
}

impl From<Stretch> for [u64; 4] {
    fn from(stretch: Stretch) -> Self {
        [stretch.start, stretch.end, stretch.least, stretch.most]
    }
}

/// Whether two stretches can cover the same instant.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    /// They cannot, because they come from one thread's stack.
    Never,
    /// They can, because they come from different threads.
    Possible,
}

impl Stretch {
    pub(crate) fn later_by(self, ns: u64) -> Self {
        [
            self.start.saturating_add(ns),
            self.end.saturating_add(ns),
            self.least,
            self.most,
        ]
        .into()
    }

    /// One stretch that spans both. `later` must not start before `self`.
    fn joined(self, later: Self, overlap: Overlap) -> Self {
        let shared = match overlap {
            Overlap::Never => 0,
            Overlap::Possible => self.end.min(later.end).saturating_sub(later.start),
        };
        let least =
            self.least.saturating_add(later.least) - shared.min(self.least).min(later.least);
        [
            self.start,
            self.end.max(later.end),
            least,
            self.most.saturating_add(later.most),
        ]
        .into()
    }
}

/// When a phase was open on at least one thread, as at most 32 stretches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage(Vec<Stretch>);

impl Coverage {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The stretches, in order.
    pub fn stretches(&self) -> impl Iterator<Item = Stretch> {
        self.0.iter().copied()
    }

    /// Adds stretches. If there are then too many, those with the narrowest gaps are joined.
    pub fn extend(&mut self, more: impl IntoIterator<Item = Stretch>, overlap: Overlap) {
        self.0.extend(more);
        self.0
            .sort_unstable_by_key(|stretch| <[u64; 4]>::from(*stretch));
        self.join_neighbours(|earlier, later| later.start < earlier.end, overlap);
        self.join_closest(MAX_STRETCHES);
    }

    /// Joins the stretches with the narrowest gaps, until there are at most `most`.
    pub fn join_closest(&mut self, most: usize) {
        if let Some(mut excess) = self
            .0
            .len()
            .checked_sub(most.max(1))
            .filter(|&excess| excess > 0)
        {
            let mut gaps: Vec<u64> = self
                .0
                .windows(2)
                .map(|pair| pair[1].start - pair[0].end)
                .collect();
            let widest = *gaps.select_nth_unstable(excess - 1).1;
            excess -= gaps.iter().filter(|&&gap| gap < widest).count();
            let narrow = |earlier: &Stretch, later: &Stretch| {
                let gap = later.start - earlier.end;
                let tied = gap == widest && excess > 0;
                excess -= usize::from(tied);
                gap < widest || tied
            };
            // Stretches that overlapped have been joined already.
            self.join_neighbours(narrow, Overlap::Never);
        }
    }

    /// Joins each pair of neighbours that `belong_together`.
    fn join_neighbours(
        &mut self,
        mut belong_together: impl FnMut(&Stretch, &Stretch) -> bool,
        overlap: Overlap,
    ) {
        self.0.dedup_by(|later, earlier| {
            let together = belong_together(earlier, later);
            if together {
                *earlier = earlier.joined(*later, overlap);
            }
            together
        });
    }

    /// The least and the most time that can have been covered.
    pub fn bounds(&self) -> (u64, u64) {
        let sum =
            |part: fn(Stretch) -> u64| self.stretches().map(part).fold(0, u64::saturating_add);
        (sum(|stretch| stretch.least), sum(|stretch| stretch.most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn whole(start: u64, end: u64) -> Stretch {
        [start, end, end - start, end - start].into()
    }

    #[test]
    fn a_few_whole_stretches_give_an_exact_union() {
        let mut coverage = Coverage::default();
        coverage.extend(
            [whole(0, 10), whole(5, 20), whole(6, 7), whole(30, 31)],
            Overlap::Possible,
        );
        assert_eq!(coverage.bounds(), (21, 21));
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]
        #[test]
        fn the_bounds_hold_the_true_union(calls in prop::collection::vec((0..3000u64, 0..25u64), 0..200)) {
            let (mut coverage, mut covered) = (Coverage::default(), std::collections::BTreeSet::new());
            for (start, length) in calls {
                coverage.extend([whole(start, start + length)], Overlap::Possible);
                covered.extend(start..start + length);
            }
            let (least, most) = coverage.bounds();
            prop_assert!((least..=most).contains(&(covered.len() as u64)));
            prop_assert!(coverage.0.len() <= MAX_STRETCHES);
        }
    }
}
