//! The value of every series, summed over the runs that have been observed. Callers hold the lock in `Metrics`.

use crate::exemplars::SlowUnits;
use crate::families::OF_RUNS;
use crate::figures::{Figure, Figures};
use crate::labels::{self, Labels, OTHER_PHASES};
use crate::series::Series;
use crate::waits;
use std::collections::BTreeMap;
use std::time::SystemTime;
use timevar::{Profile, Run, Stats};

const MAX_PROGRAMS: usize = 100;
const MAX_PHASES: usize = 1000;
/// Sets of a kind of unit and its labels get series of their own while there are fewer than this.
const MAX_UNIT_SETS: usize = 500;
/// Beyond those, there is room for this many kinds without their units' labels.
const MAX_UNIT_KINDS: usize = 100;

/// The latest level of a gauge, in any run.
#[derive(Debug)]
pub struct Level {
    pub value: i64,
    /// The end of the first profile that had it.
    seen: SystemTime,
}

#[derive(Debug, Default)]
pub struct Totals {
    pub programs: Series,
    pub phases: Series,
    pub units: Series,
    pub waits: Series,
    pub levels: BTreeMap<Labels, Level>,
    pub slow_in_phases: SlowUnits,
    pub slow_in_units: SlowUnits,
}

impl Totals {
    pub fn observe(&mut self, run: &Run) {
        let program = (self.programs.admit(labels::of_run(run), MAX_PROGRAMS))
            .unwrap_or_else(|| vec![("program".into(), "(other)".into())]);
        let profile = run.profile();
        self.observe_phases(run, &profile, &program);
        self.observe_units(run, &profile, &program);
        self.observe_slow_units(run, &profile, &program);
        waits::observe(&mut self.waits, run, &profile, &program);
        let figures = Figures::of_families(&OF_RUNS, run);
        self.programs.count(run, program, figures);
    }

    fn observe_phases(&mut self, run: &Run, profile: &Profile, program: &Labels) {
        let named = |name: &str| labels::with(program, [("phase", name)]);
        // Phases share one set of labels when there is no room, so they are summed before they are counted.
        let mut others: Option<Figures> = None;
        for phase in profile.phases().iter().chain([profile.unattributed()]) {
            let name = Some(phase.name()).filter(|&name| name != OTHER_PHASES);
            match name.and_then(|name| self.phases.admit(named(name), MAX_PHASES)) {
                Some(labels) => self.observe_phase(run, phase, labels),
                None => (others.get_or_insert_default()).add_all(Figures::of_phase(phase)),
            }
        }
        if let Some(others) = others {
            self.phases.count(run, named(OTHER_PHASES), others);
        }
    }

    /// For a phase with labels of its own. Only those have amounts and levels, which would mean nothing
    /// if they were mixed with another phase's.
    fn observe_phase(&mut self, run: &Run, phase: &Stats, labels: Labels) {
        let (mut now, counted) = (Figures::of_phase(phase), self.phases.counted(run, &labels));
        if let Some(amounts) = phase.counter() {
            now.add_amounts(amounts, counted);
        }
        if let Some(levels) = phase.gauge()
            && levels.count() > counted.or_zero(Figure::Levels)
            && let Some(seen) = run.start().checked_add(run.duration())
        {
            now.add(Figure::Levels, levels.count());
            if (self.levels.get(&labels)).is_none_or(|level| level.seen <= seen) {
                let value = levels.last();
                self.levels.insert(labels.clone(), Level { value, seen });
            }
        }
        self.phases.count(run, labels, now);
    }

    fn observe_units(&mut self, run: &Run, profile: &Profile, program: &Labels) {
        let mut sums = BTreeMap::<Labels, Figures>::new();
        for (own, units) in profile.units_grouped_by(|_, labels| labels) {
            let kind = |name| labels::with(program, [("phase", name)]);
            let (kind, others) = (kind(units.name()), kind(OTHER_PHASES));
            let (shared, limit) = (labels::of_other_units, MAX_UNIT_SETS + MAX_UNIT_KINDS);
            let own = own.and_then(|own| {
                let limit = if own.is_empty() { limit } else { MAX_UNIT_SETS };
                self.units.admit(labels::of_units(&kind, &own), limit)
            });
            let labels = (own.or_else(|| self.units.admit(shared(&kind), limit)))
                .unwrap_or_else(|| shared(&others));
            let sum = sums.entry(labels).or_default();
            sum.add_all(Figures::of_units(&units));
        }
        for (labels, now) in sums {
            self.units.count(run, labels, now);
        }
    }

    fn observe_slow_units(&mut self, run: &Run, profile: &Profile, program: &Labels) {
        let mut units = profile.slowest_units_by_kind();
        units.extend(&run.lately_slow_units);
        // A unit from a log may have no time of day, and an exemplar needs one.
        units.retain(|unit| unit.start_unix_ns != 0);
        units.sort_by_key(|unit| unit.end());
        for unit in units {
            let kind = labels::with(program, [("phase", unit.kind())]);
            if self.phases.totals.contains_key(&kind) {
                self.slow_in_phases.offer(&kind, unit);
            }
            if let Some(series) = self.series_of(&kind, unit.labels()) {
                self.slow_in_units.offer(&series, unit);
            }
        }
    }

    /// The series that a unit of `kind` with these labels was counted in, if that can be told.
    fn series_of(&self, kind: &Labels, own: &BTreeMap<String, String>) -> Option<Labels> {
        let wanted = labels::of_units(kind, own);
        let of_kind = self.units.totals.range(kind.clone()..).map(|it| it.0);
        let stands_for = |(ours, theirs): (&(String, String), &(String, String))| {
            ours.0 == theirs.0 && (ours.1 == theirs.1 || ours.1 == labels::OTHER_VALUE)
        };
        let matching = of_kind
            .take_while(|it| it.starts_with(kind))
            .filter(|it| it.len() == wanted.len() && it.iter().zip(&wanted).all(stands_for));
        let differences = |it: &&Labels| it.iter().zip(&wanted).filter(|(a, b)| a != b).count();
        matching.min_by_key(differences).cloned()
    }

    pub fn forget(&mut self, id: &str) {
        for series in [
            &mut self.programs,
            &mut self.phases,
            &mut self.units,
            &mut self.waits,
        ] {
            series.forget(id);
        }
    }
}
