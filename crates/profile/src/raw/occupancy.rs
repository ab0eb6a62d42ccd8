//! How many threads were in a phase, as time went by.
//!
//! It is kept as a curve of the thread time that the phase had had by each of a few instants. The slope
//! between two of them is the mean number of threads.
//!
//! Invariants: there are at most [`MAX_POINTS`] points, and dropping one moves time but loses none.

use super::coverage::Stretch;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const MAX_POINTS: usize = 64;
/// A point is not worth keeping if less than this part of all time would move without it.
const NEGLIGIBLE: f64 = 0.001;

/// The finished calls of one phase, over all threads of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Occupancy {
    /// How many threads have been in the phase.
    pub threads: u64,
    /// Nanoseconds from the start of the run, and the thread time by then. Both only grow.
    points: Vec<(u64, u64)>,
}

impl Occupancy {
    /// The stretches between its points, each with the mean number of threads in the phase.
    pub fn levels(&self) -> impl Iterator<Item = (Range<u64>, f64)> {
        let pairs = self.points.windows(2).filter(|it| it[0].0 < it[1].0);
        pairs.map(|it| {
            let (during, time) = (it[0].0..it[1].0, it[1].1.saturating_sub(it[0].1));
            let threads = time as f64 / (during.end - during.start) as f64;
            (during, threads)
        })
    }

    /// Adds stretches, each of one thread. The `most` of each is spread evenly over it.
    pub fn extend(&mut self, more: &[Stretch]) {
        let more = more.iter().filter(|it| it.start < it.end).map(|it| {
            let threads = it.most as f64 / (it.end - it.start) as f64;
            (it.start..it.end, threads)
        });
        let edges = |(during, threads): (Range<u64>, f64)| {
            [(during.start, threads), (during.end, -threads)]
        };
        let mut edges = Vec::from_iter(self.levels().chain(more).flat_map(edges));
        edges.sort_unstable_by_key(|edge| edge.0);
        self.points.clear();
        let (mut threads, mut time) = (0f64, 0.0);
        for (at, change) in edges {
            let latest = self.points.last().map(|point| point.0);
            if latest != Some(at) {
                time += threads.max(0.0) * (at - latest.unwrap_or(at)) as f64;
                self.points.push((at, time.round() as u64));
            }
            threads += change;
        }
        let mut tolerance = time * NEGLIGIBLE;
        loop {
            self.points = corners(&self.points, tolerance);
            if self.points.len() <= MAX_POINTS {
                break;
            }
            tolerance = (2.0 * tolerance).max(1.0);
        }
    }
}

/// Those of `points` whose straight lines pass within `tolerance` of all the others. This is the method of
/// Douglas and Peucker, which keeps the sharpest bends.
fn corners(points: &[(u64, u64)], tolerance: f64) -> Vec<(u64, u64)> {
    let mut kept = Vec::from_iter(points.first().copied());
    let (mut from, mut ends) = (0, Vec::from_iter(points.len().checked_sub(1)));
    while let Some(&to) = ends.last().filter(|&&to| to > from) {
        let (first, last) = (points[from], points[to]);
        let slope = (last.1 - first.1) as f64 / (last.0 - first.0) as f64;
        let error = |at: usize| {
            let (length, time) = (points[at].0 - first.0, points[at].1 - first.1);
            (time as f64 - slope * length as f64).abs()
        };
        let farthest = (from + 1..to).max_by(|&a, &b| error(a).total_cmp(&error(b)));
        match farthest.filter(|&at| error(at) > tolerance) {
            Some(at) => ends.push(at),
            None => {
                kept.push(last);
                from = to;
                ends.pop();
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn whole(start: u64, end: u64) -> Stretch {
        [start, end, end - start, end - start].into()
    }

    #[test]
    fn a_few_calls_are_kept_exactly() {
        let mut occupancy = Occupancy::default();
        occupancy.extend(&[whole(100, 400), whole(400, 500)]);
        occupancy.extend(&[whole(100, 300), whole(800, 900)]);
        assert_eq!(
            Vec::from_iter(occupancy.levels()),
            [
                (100..300, 2.0),
                (300..500, 1.0),
                (500..800, 0.0),
                (800..900, 1.0)
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(50))]
        #[test]
        fn no_time_is_lost_and_the_size_is_bounded(calls in prop::collection::vec((0..1u64 << 30, 1..1u64 << 22), 1..400)) {
            let mut occupancy = Occupancy::default();
            for batch in calls.chunks(50) {
                occupancy.extend(&Vec::from_iter(batch.iter().map(|&(start, length)| whole(start, start + length))));
            }
            let kept: f64 = occupancy.levels().map(|(during, threads)| threads * (during.end - during.start) as f64).sum();
            prop_assert!((kept - calls.iter().map(|it| it.1).sum::<u64>() as f64).abs() < 100.0);
            prop_assert!(occupancy.points.len() <= MAX_POINTS);
        }
    }
}
