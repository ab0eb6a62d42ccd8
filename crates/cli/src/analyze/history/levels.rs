//! Dividing a series of costs into levels: runs of points that cost about the same.

use itertools::Itertools;
use std::ops::Range;

/// Costs that differ by less than this factor are on one level.
pub const SAME: f64 = 1.25;
/// Fewer points are a spike, or the way from one level to another. The first level may have one less.
const LEAST_POINTS: usize = 3;

/// The value that `part` of the values are below. They must not be none.
pub fn quantile(values: &[f64], part: f64) -> f64 {
    let sorted = values
        .iter()
        .copied()
        .sorted_by(f64::total_cmp)
        .collect_vec();
    sorted[((sorted.len() - 1) as f64 * part).round() as usize]
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

#[derive(Clone)]
struct Level {
    points: Range<usize>,
    weight: f64,
    /// The mean logarithm of its costs.
    height: f64,
}

impl Level {
    fn absorb(&mut self, later: &Self) {
        self.points.end = later.points.end;
        self.weight += later.weight;
        self.height += (later.height - self.height) * later.weight / self.weight;
    }

    fn is_brief(&self) -> bool {
        self.points.len() + usize::from(self.points.start == 0) < LEAST_POINTS
    }
}

/// Joins neighbours of about the same height, beginning with those that it changes least.
fn join(levels: &mut Vec<Level>) {
    loop {
        let harm = |(at, (a, b)): (usize, (&Level, &Level))| {
            let apart = (a.height - b.height).abs();
            let harm = apart.powi(2) * a.weight * b.weight / (a.weight + b.weight);
            (apart < SAME.ln()).then_some((at, harm))
        };
        let pairs = levels.iter().tuple_windows().enumerate().filter_map(harm);
        let Some((at, _)) = pairs.min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return;
        };
        let later = levels.remove(at + 1);
        levels[at].absorb(&later);
    }
}

/// The points of each level, in order. Some points may be in none.
pub fn levels(costs: &[f64]) -> Vec<Range<usize>> {
    let point = |at: usize| {
        let smooth = costs
            .get(at.wrapping_sub(1)..at + 2)
            .map_or(costs[at], median);
        Level {
            points: at..at + 1,
            weight: 1.0,
            height: smooth.max(1.0).ln(),
        }
    };
    let mut levels = Vec::from_iter((0..costs.len()).map(point));
    join(&mut levels);
    // Several brief levels in a row are one that is noisy.
    let rows = levels.chunk_by(|a, b| a.is_brief() && b.is_brief());
    let as_one = |row: &[Level]| {
        let mut level = row[0].clone();
        row[1..].iter().for_each(|later| level.absorb(later));
        level
    };
    let mut levels = Vec::from_iter(rows.map(as_one).filter(|it| !it.is_brief()));
    join(&mut levels);
    levels.into_iter().map(|it| it.points).collect()
}
