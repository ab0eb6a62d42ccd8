//! Units by name and by time, gathered over all runs.
//!
//! A run with a census has every unit. Of any other run, only the slowest units are known.

use super::activity::Activity;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;
use timevar::Run;
use timevar_profile::report::Selection;
use timevar_profile::report::units::shown_name;
use timevar_profile::{BusyTime, NameTotals, OTHER_UNITS, UNNAMED, UnitNames};

/// The most repeated names that are kept.
const MAX_REPEATED: usize = 1000;

/// Whether the name stands for one thing, and not for all that have no name of their own.
fn is_proper(name: &str) -> bool {
    !["", UNNAMED, OTHER_UNITS].contains(&name)
}

/// All the units of one kind and one name.
pub struct NameRow<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub totals: NameTotals,
}

/// Units of one name that took longer than their size accounts for.
pub struct Outlier<'a> {
    pub row: NameRow<'a>,
    /// What they would have taken at the mean rate of their kind.
    pub expected: Duration,
}

/// A name that several units of one run had.
pub struct Repeated {
    pub name: String,
    pub count: u64,
    pub wall: Duration,
    /// How many of them were of each kind.
    pub kinds: Vec<(String, u64)>,
}

#[derive(Default)]
pub struct UnitSurvey {
    names: UnitNames,
    /// The most often repeated come first.
    repeated: Vec<Repeated>,
    /// From the start of each run.
    busy: BusyTime,
    /// How many units `busy` has.
    pub placed: u64,
    /// How many runs have a census.
    pub censuses: usize,
    /// Whether any run has units but no census.
    pub has_only_slowest: bool,
}

impl UnitSurvey {
    pub fn add(&mut self, run: &Run) {
        let Some(census) = run.census() else {
            let mut names = UnitNames::default();
            run.slowest_units()
                .iter()
                .for_each(|unit| names.add_unit(unit));
            self.has_only_slowest |= !run.slowest_units().is_empty();
            return self.add_names(&names);
        };
        self.censuses += 1;
        self.add_names(&census.names);
        if census.busy.slots().next().is_some() {
            self.placed = self.placed.saturating_add(count_of(&census.names));
        }
        for (slot, ns) in census.busy.slots() {
            let [start, end] = [slot.start, slot.end].map(|ns| ns.saturating_sub(census.origin_ns));
            self.busy.add(start..end, ns);
        }
    }

    fn add_names(&mut self, names: &UnitNames) {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (kind, name, totals) in names.iter() {
            self.names.add(kind, name, totals);
            by_name.entry(name).or_default().push((kind, totals));
        }
        for (name, kinds) in by_name {
            let count = kinds
                .iter()
                .map(|it| it.1.count)
                .fold(0, u64::saturating_add);
            if count > 1 && is_proper(name) {
                self.repeated.push(Repeated {
                    name: name.into(),
                    count,
                    wall: kinds.iter().map(|it| it.1.time.wall()).sum(),
                    kinds: kinds
                        .iter()
                        .map(|&(kind, totals)| (kind.into(), totals.count))
                        .collect(),
                });
            }
        }
        self.repeated.sort_by_key(|it| Reverse((it.count, it.wall)));
        self.repeated.truncate(MAX_REPEATED);
    }

    /// How many units are known one by one.
    pub fn listed(&self) -> u64 {
        count_of(&self.names)
    }

    fn rows(&self, selection: Selection) -> impl Iterator<Item = NameRow<'_>> {
        let rows = self
            .names
            .iter()
            .filter(move |(_, name, _)| shown_name(name).contains(selection.name));
        rows.map(|(kind, name, totals)| NameRow { name, kind, totals })
    }

    /// The names that took the most time come first.
    pub fn by_name(&self, selection: Selection) -> Vec<NameRow<'_>> {
        let rows = self
            .rows(selection)
            .sorted_by_key(|row| Reverse(row.totals.time.wall()));
        rows.take(selection.limit()).collect()
    }

    /// They are ranked by the time beyond what was expected. A ratio would favour tiny units, whose
    /// time is all fixed costs.
    pub fn slow_for_their_size(&self, selection: Selection) -> Vec<Outlier<'_>> {
        let mut kinds = HashMap::<&str, (f64, f64)>::new();
        for (kind, _, totals) in self.names.iter() {
            if let Some(size) = totals.size {
                let (all_seconds, all_size) = kinds.entry(kind).or_default();
                *all_seconds += totals.time.wall().as_secs_f64();
                *all_size += size as f64;
            }
        }
        let outliers = self
            .rows(selection)
            .filter(|row| is_proper(row.name))
            .filter_map(|row| {
                let (size, (all_seconds, all_size)) = row.totals.size.zip(kinds.get(row.kind))?;
                let expected =
                    Duration::try_from_secs_f64(all_seconds * size as f64 / all_size).ok()?;
                let is_slow =
                    !expected.is_zero() && row.totals.time.wall().div_duration_f64(expected) > 1.1;
                is_slow.then_some(Outlier { row, expected })
            });
        let outliers =
            outliers.sorted_by_key(|it| Reverse(it.row.totals.time.wall() - it.expected));
        outliers.take(selection.limit()).collect()
    }

    pub fn repeated(&self, selection: Selection) -> Vec<&Repeated> {
        let named = self
            .repeated
            .iter()
            .filter(|it| it.name.contains(selection.name));
        named.take(selection.limit()).collect()
    }

    pub fn activity(&self) -> Option<Activity> {
        Activity::of(&self.busy)
    }
}

fn count_of(names: &UnitNames) -> u64 {
    names
        .iter()
        .map(|(.., totals)| totals.count)
        .fold(0, u64::saturating_add)
}
