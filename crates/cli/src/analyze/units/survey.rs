//! Units by name and by time, gathered over all runs.
//!
//! A run with a census has every unit. Of any other run, only the slowest units are known.

use super::activity::Activity;
use super::setbacks::{SetbackSurvey, Trouble};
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
/// Fewer units than this show no trend, so they never count as work that goes on.
const FEWEST_FOR_A_TREND: u64 = 10;

/// Whether the name stands for one thing, and not for all that have no name of their own, or for a
/// method of several generated classes.
fn is_proper(name: &str) -> bool {
    !["", UNNAMED, OTHER_UNITS].contains(&name) && !name.contains("*.")
}

/// Whether the work on units died down.
pub enum WarmUp<'a> {
    Ended,
    /// It was still in full swing at the end of a run of this length.
    WentOn(Duration),
    /// A method was still losing its code after most of the work had been done.
    Unsettled(&'a Trouble),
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
    /// How many repeated names there was no room for.
    pub more_repeated: usize,
    /// From the start of each run.
    busy: BusyTime,
    /// How many units `busy` has.
    pub placed: u64,
    /// How many runs have a census.
    pub censuses: usize,
    /// Whether any run has units but no census.
    pub has_only_slowest: bool,
    pub setbacks: SetbackSurvey,
    /// All the time of the runs that have a census. For a JIT, that is compile time.
    pub compile_time: Duration,
    /// The part of `busy` from runs whose work had not died down, and the length of the longest of those.
    still_busy: (Duration, Duration),
}

impl UnitSurvey {
    /// `time` is that of all the run's threads.
    pub fn add(&mut self, run: &Run, time: Duration) {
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
        self.setbacks.add(run, time_of(&census.busy));
        self.compile_time = self.compile_time.saturating_add(time);
        let length = Duration::from_nanos(run.window_ns.1);
        let end = Duration::from_nanos(census.origin_ns).saturating_add(length);
        let goes_on = Activity::of(&census.busy).is_some_and(|it| !it.has_died_down(end));
        if goes_on && count_of(&census.names) >= FEWEST_FOR_A_TREND {
            let (time, longest) = self.still_busy;
            self.still_busy = (
                time.saturating_add(time_of(&census.busy)),
                longest.max(length),
            );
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
        self.more_repeated += self.repeated.len().saturating_sub(MAX_REPEATED);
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
        let rows = self.rows(selection);
        rows.sorted_by_key(|row| Reverse(row.totals.time.wall()))
            .collect()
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
        outliers.collect()
    }

    pub fn repeated(&self, selection: Selection) -> Vec<&Repeated> {
        let named = self
            .repeated
            .iter()
            .filter(|it| it.name.contains(selection.name));
        named.collect()
    }

    pub fn activity(&self) -> Option<Activity> {
        Activity::of(&self.busy)
    }

    pub fn warm_up(&self, activity: &Activity) -> WarmUp<'_> {
        let is_late = |it: &&Trouble| {
            it.is_recurring && Duration::from_nanos(it.method.last_ns) >= activity.warm
        };
        let (time, length) = self.still_busy;
        // A brief helper process that ends as it warms up must not outweigh the main one.
        let goes_on = time > time_of(&self.busy) / 100 * (100 - Activity::WARM_PERCENT);
        match self.setbacks.troubles.iter().find(is_late) {
            Some(trouble) => WarmUp::Unsettled(trouble),
            None if goes_on => WarmUp::WentOn(length),
            None => WarmUp::Ended,
        }
    }
}

fn time_of(busy: &BusyTime) -> Duration {
    Duration::from_nanos(busy.slots().map(|it| it.1).fold(0, u64::saturating_add))
}

fn count_of(names: &UnitNames) -> u64 {
    names
        .iter()
        .map(|(.., totals)| totals.count)
        .fold(0, u64::saturating_add)
}
