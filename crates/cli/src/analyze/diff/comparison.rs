//! The rows of a comparison, and the gate on them.
//!
//! Invariant: all figures of one comparison are of one kind of time, which every trial has.

use super::change::Change;
use super::measure::Measure;
use super::trial::{By, Trial};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::time::Duration;

/// Every pair in this module has the old side first.
pub const SIDE_NAMES: [&str; 2] = ["old", "new"];

pub struct ComparedRow<'a> {
    pub name: &'a str,
    pub change: Change,
    /// The mean number of calls or processes on each side, where that is known.
    pub counts: [Option<u64>; 2],
    /// For each side, whether any of its times rests on samples of a hot path.
    pub is_estimated: [bool; 2],
    /// For each side, whether any of its runs had calls too short to time well.
    pub is_too_short: [bool; 2],
}

pub struct Comparison<'a> {
    pub measure: Measure,
    /// The number of trials on each side.
    pub trials: [usize; 2],
    /// The largest change comes first, and changes that could be noise come last.
    pub rows: Vec<ComparedRow<'a>>,
    /// Percentiles have none.
    pub total: Option<Change>,
    /// For each side, the units that were among the slowest in all of its trials and in none of the
    /// other's, slowest first. They have no change, since there they may have been quicker or absent.
    pub one_sided_units: [Vec<(Duration, &'a str)>; 2],
    /// For each side, the source files that only it compiled.
    pub one_sided_files: [Vec<&'a str>; 2],
    /// The sampled functions that grew by more than chance, with their mean times on each side, most growth first.
    pub grown_functions: Vec<(&'a str, [Duration; 2])>,
}

impl<'a> Comparison<'a> {
    /// What a gate calls the total.
    pub const TOTAL: &'static str = "the total";

    /// Neither side may be empty, and all trials must have the measure.
    pub fn of(sides: &'a [Vec<Trial>; 2], by: By, measure: Measure) -> Self {
        let trials = || sides.iter().flatten();
        let mut names = BTreeSet::from_iter(trials().flat_map(|trial| trial.rows.keys()));
        if by == By::Unit {
            names.retain(|&name| trials().all(|trial| trial.rows.contains_key(name)));
        }
        if measure == Measure::P99 {
            names.retain(|&name| trials().all(|trial| trial.row(name).time.p99.is_some()));
        }
        let mut rows = Vec::from_iter(names.into_iter().map(|name| ComparedRow {
            name,
            change: measure.change(sides, |trial| trial.row(name).time),
            counts: sides.each_ref().map(|side| mean_count(side, name)),
            is_estimated: on_each_side(sides, |trial| trial.estimated.contains(name)),
            is_too_short: on_each_side(sides, |trial| trial.too_short.contains(name)),
        }));
        rows.sort_by(
            |ComparedRow { change: a, .. }, ComparedRow { change: b, .. }| {
                a.is_noise()
                    .cmp(&b.is_noise())
                    .then(b.size().total_cmp(&a.size()))
            },
        );
        let [old, new] = sides;
        let each_way = [(old, new), (new, old)];
        Self {
            measure,
            trials: sides.each_ref().map(Vec::len),
            rows,
            total: (measure != Measure::P99).then(|| measure.change(sides, |trial| trial.total)),
            one_sided_units: each_way.map(|(ours, theirs)| match by {
                By::Unit => rows_only_in(ours, theirs, measure),
                _ => Vec::new(),
            }),
            grown_functions: grown_functions(sides),
            one_sided_files: each_way
                .map(|(ours, theirs)| files(ours).difference(&files(theirs)).copied().collect()),
        }
    }

    /// What a gate holds to its limit: the row called `only`, or else the total, and with `each_from`,
    /// any row whose new time is at least that many seconds.
    pub fn gated(&self, only: Option<&str>, each_from: Option<f64>) -> Vec<(&str, &Change)> {
        let rows = self.rows.iter().map(|row| (row.name, &row.change));
        let total = self.total.as_ref().filter(|_| only.is_none());
        rows.filter(|&(name, change)| {
            only == Some(name) || each_from.is_some_and(|least| change.new >= least)
        })
        .chain(total.map(|total| (Self::TOTAL, total)))
        .collect()
    }
}

fn grown_functions(sides: &[Vec<Trial>; 2]) -> Vec<(&str, [Duration; 2])> {
    /// Less growth than this part of a function's time could come from the machine.
    const LEAST_GROWTH: f64 = 0.25;
    const DEVIATIONS: f64 = 4.0;
    if sides
        .iter()
        .flatten()
        .any(|trial| trial.functions.is_empty())
    {
        return Vec::new();
    }
    let names = BTreeSet::from_iter(
        sides[1]
            .iter()
            .flat_map(|trial| &trial.functions)
            .filter(|it| it.1.1 > 0)
            .map(|it| it.0),
    );
    let with_times = names.into_iter().filter_map(|name| {
        let [old, new] = sides.each_ref().map(|side| {
            let rows = side.iter().filter_map(|trial| trial.functions.get(name));
            let (time, samples) = rows.fold((0.0, 0.0), |sum, it| {
                (sum.0 + it.0.as_secs_f64(), sum.1 + it.1 as f64)
            });
            (time / side.len() as f64, samples)
        });
        // A count of samples varies by its square root.
        let variance = |(time, samples): (f64, f64)| time * time / samples.max(1.0);
        let chance = DEVIATIONS * (variance(old) + variance(new)).sqrt();
        let times =
            [old.0, new.0].map(|it| Duration::try_from_secs_f64(it).unwrap_or(Duration::MAX));
        (new.0 - old.0 > chance.max(LEAST_GROWTH * old.0)).then_some((name.as_str(), times))
    });
    with_times
        .sorted_by_key(|(_, [old, new])| std::cmp::Reverse(new.saturating_sub(*old)))
        .collect()
}

fn on_each_side(sides: &[Vec<Trial>; 2], holds: impl Fn(&Trial) -> bool) -> [bool; 2] {
    sides.each_ref().map(|side| side.iter().any(&holds))
}

fn mean_count(side: &[Trial], name: &str) -> Option<u64> {
    let sum: Option<u64> = side.iter().map(|trial| trial.row(name).count).sum();
    Some(sum? / side.len() as u64)
}

fn files(side: &[Trial]) -> BTreeSet<&str> {
    side.iter()
        .flat_map(|trial| &trial.files)
        .map(String::as_str)
        .collect()
}

/// The rows that all of `ours` have and none of `theirs` has, with their mean times, longest first.
fn rows_only_in<'a>(
    ours: &'a [Trial],
    theirs: &[Trial],
    measure: Measure,
) -> Vec<(Duration, &'a str)> {
    let is_only_ours = |name: &&String| {
        let has_it = |trial: &Trial| trial.rows.contains_key(*name);
        ours.iter().all(has_it) && !theirs.iter().any(has_it)
    };
    let mean = |name: &str| {
        let times = ours.iter().map(|trial| measure.of(trial.row(name).time));
        times.sum::<Duration>() / ours.len() as u32
    };
    let names = ours[0].rows.keys().filter(is_only_ours);
    names
        .map(|name| (mean(name), name.as_str()))
        .sorted()
        .rev()
        .collect()
}
