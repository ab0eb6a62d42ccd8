//! The rows of a comparison, and the gate on them.
//!
//! Invariant: all figures of one comparison are of one kind of time, which every trial has.

use super::change::Change;
use super::measure::Measure;
use super::per_call::{Divisor, Divisors};
use super::traffic::{Evidence, Traffic};
use super::trial::{By, Row, Rows, Trial};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::time::Duration;

/// Every pair in this module has the old side first.
pub const SIDE_NAMES: [&str; 2] = ["old", "new"];

/// What the figures of a comparison are the cost of.
pub enum Basis {
    /// The whole job. It has the calls that would be a service's traffic.
    Job(Traffic),
    /// One call of a service's traffic. The trials have been scaled.
    Call(Traffic, Evidence, Divisors),
}

impl Basis {
    pub fn divisors(&self) -> Option<&Divisors> {
        match self {
            Self::Job(_) => None,
            Self::Call(.., divisors) => Some(divisors),
        }
    }
}

#[derive(Clone)]
pub struct ComparedRow<'a> {
    pub name: &'a str,
    /// A row may lack an elapsed time.
    pub change: Option<Change>,
    /// Beside elapsed time, the change in summed wall time.
    pub summed: Option<Change>,
    /// For a service, what the times are to be divided by.
    pub divisor: Option<&'a Divisor>,
    /// The mean number of calls or processes on each side, where that is known.
    pub counts: [Option<u64>; 2],
    /// For each side, whether any of its times rests on samples of a hot path.
    pub is_estimated: [bool; 2],
    /// For each side, whether any of its runs had calls too short to time well.
    pub is_too_short: [bool; 2],
}

impl<'a> ComparedRow<'a> {
    fn of(
        sides: &[Vec<Trial>; 2],
        name: &'a str,
        measure: Measure,
        row: impl Fn(&Trial) -> Row,
    ) -> Self {
        let change = |measure: Measure| measure.change(sides, |trial| row(trial).time);
        let mean_count = |side: &Vec<Trial>| {
            let mut counts = side.iter().map(|trial| row(trial).count);
            Some(counts.try_fold(0u64, |sum, it| sum.checked_add(it?))? / side.len() as u64)
        };
        Self {
            name,
            change: change(measure),
            summed: change(Measure::SummedWall).filter(|_| measure == Measure::Wall),
            divisor: None,
            counts: sides.each_ref().map(mean_count),
            is_estimated: on_each_side(sides, |trial| trial.estimated.contains(name)),
            is_too_short: on_each_side(sides, |trial| trial.too_short.contains(name)),
        }
    }

    /// The largest change comes first, then changes that could be noise, and last the rows that have none.
    pub(super) fn largest_first(rows: impl Iterator<Item = Self>) -> Vec<Self> {
        let rank = |row: &Self| {
            let change = row.change.as_ref().or(row.summed.as_ref())?;
            Some(((row.change.is_none(), change.is_noise()), change.size()))
        };
        rows.filter_map(|row| Some((rank(&row)?, row)))
            .sorted_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)))
            .map(|(_, row)| row)
            .collect()
    }
}

fn compared_rows(
    sides: &[Vec<Trial>; 2],
    measure: Measure,
    rows: fn(&Trial) -> &Rows,
) -> Vec<ComparedRow<'_>> {
    let names = BTreeSet::from_iter(sides.iter().flatten().flat_map(|it| rows(it).keys()));
    let compared = names
        .into_iter()
        .map(|name| ComparedRow::of(sides, name, measure, |it| rows(it).row(name)));
    ComparedRow::largest_first(compared)
}

pub struct Comparison<'a> {
    pub measure: Measure,
    /// Percentiles have none, since they do not grow with the number of calls.
    pub basis: Option<&'a Basis>,
    /// The number of trials on each side.
    pub trials: [usize; 2],
    pub rows: Vec<ComparedRow<'a>>,
    /// For a service, the totals of whatever is outside the calls that are compared.
    pub aside: Vec<ComparedRow<'a>>,
    /// Percentiles have none. Its name is what a gate calls it.
    pub total: Option<ComparedRow<'a>>,
    /// For each side, the units that were among the slowest in all of its trials and in none of the
    /// other's, slowest first. They have no change, since there they may have been quicker or absent.
    pub one_sided_units: [Vec<(Duration, &'a str)>; 2],
    /// For each side, the source files that only it compiled.
    pub one_sided_files: [Vec<&'a str>; 2],
    /// The sampled functions that grew by more than chance, with their mean times on each side, most growth first.
    pub grown_functions: Vec<(&'a str, [Duration; 2])>,
}

impl<'a> Comparison<'a> {
    /// Neither side may be empty, and all trials must have the measure.
    pub fn of(
        sides: &'a [Vec<Trial>; 2],
        by: By,
        measure: Measure,
        basis: Option<&'a Basis>,
    ) -> Self {
        let divisors = basis.and_then(Basis::divisors);
        let mut rows = compared_rows(sides, measure, |trial| &trial.rows);
        for row in &mut rows {
            row.divisor = divisors.and_then(|it| it.rows.get(row.name));
        }
        let mut aside = compared_rows(sides, measure.summed(), |trial| &trial.aside);
        if by == By::Unit {
            rows.retain(|row| {
                sides
                    .iter()
                    .flatten()
                    .all(|it| it.rows.contains_key(row.name))
            });
            aside.clear();
        }
        let name = match (divisors, measure) {
            (Some(_), _) => "the cost of a call",
            (None, Measure::Wall) => "the elapsed time",
            (None, _) => "the total",
        };
        let total = ComparedRow {
            divisor: divisors.map(|it| &it.total),
            ..ComparedRow::of(sides, name, measure, |trial| Row {
                time: trial.total,
                count: trial.calls,
            })
        };
        let [old, new] = sides;
        let each_way = [(old, new), (new, old)];
        let mut grown_functions = match by {
            By::Phase => grown_functions(sides),
            _ => Vec::new(),
        };
        for (name, times) in &mut grown_functions {
            if let Some(divisor) = divisors.and_then(|it| it.rows.get(*name)) {
                *times = times.map(|time| time.div_f64(divisor.calls));
            }
        }
        Self {
            measure,
            basis,
            trials: sides.each_ref().map(Vec::len),
            rows,
            aside,
            total: total.change.is_some().then_some(total),
            one_sided_units: each_way.map(|(ours, theirs)| match by {
                By::Unit => rows_only_in(ours, theirs, measure),
                _ => Vec::new(),
            }),
            grown_functions,
            one_sided_files: each_way
                .map(|(ours, theirs)| files(ours).difference(&files(theirs)).copied().collect()),
        }
    }

    /// The rows that a gate holds to its limit: the one called `only`, and with `each_from`, any whose
    /// new time is at least that many seconds. For a service, that is its time in all calls.
    pub fn gated_rows(&self, only: Option<&str>, each_from: Option<f64>) -> Vec<(&str, &Change)> {
        let rows = self.rows.iter();
        rows.filter_map(|row| Some((row.name, row.change.as_ref()?)))
            .filter(|&(name, change)| {
                only == Some(name) || each_from.is_some_and(|least| change.new >= least)
            })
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
            .filter(|it| it.1.samples > 0)
            .map(|it| it.0),
    );
    let with_times = names.into_iter().filter_map(|name| {
        let [old, new] = sides.each_ref().map(|side| {
            let rows = side.iter().filter_map(|trial| trial.functions.get(name));
            let (time, samples) = rows.fold((0.0, 0.0), |sum, it| {
                (sum.0 + it.time.as_secs_f64(), sum.1 + it.samples as f64)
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
    // A service's trials have set such rows aside.
    let row = |trial: &Trial, name: &str| trial.rows.get(name).or(trial.aside.get(name)).copied();
    let is_only_ours = |name: &&String| {
        let has_it = |trial: &Trial| row(trial, name).is_some();
        ours.iter().all(has_it) && !theirs.iter().any(has_it)
    };
    let mean = |name: &str| {
        let times = ours
            .iter()
            .filter_map(|it| measure.summed().of(row(it, name)?.time));
        times.sum::<Duration>() / ours.len() as u32
    };
    let names = ours[0].rows.keys().chain(ours[0].aside.keys());
    names
        .filter(is_only_ours)
        .map(|name| (mean(name), name.as_str()))
        .sorted()
        .rev()
        .collect()
}
