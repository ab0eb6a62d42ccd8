//! The value of every series, summed over the runs that have been observed.
//!
//! A run's figures are cumulative, and a run may be observed many times, even out of order. So the
//! highest value of each figure is kept for each run, and only growth beyond it is added to the
//! totals. No total ever goes down, and nothing counts twice. Callers hold the lock in `Metrics`.

use crate::buckets::bucket_of;
use crate::families::{Family, OF_PHASES, OF_RUNS, ns};
use crate::native;
use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;
use timevar::{Run, Stats, Values};

const MAX_PROGRAMS: usize = 100;
const MAX_PHASES: usize = 1000;
const MAX_WAITS: usize = 1000;
const OTHER_PHASES: &str = "(other phases)";

/// Names and values, as they will be shown.
pub type Labels = Vec<(String, String)>;

/// One number that only grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    /// The counter of the family at this index, in `OF_PHASES` or `OF_RUNS`.
    Family(usize),
    /// The calls in the histogram's bucket at this index.
    Bucket(usize),
    /// The same for the native histogram.
    NativeBucket(i32),
    /// The sum of those calls' lengths, in nanoseconds.
    LengthSum,
    /// How far the sum of a `Counter` has risen between observations.
    Added,
    /// How far it has fallen.
    Subtracted,
    /// How many amounts a `Counter` was given. It tells a newer sum from an older one.
    Amounts,
    /// How many levels a `Counter` was given. It tells a newer level from an older one.
    Levels,
    /// The nanoseconds of one kind of wait.
    Waited,
}

/// The figures of one set of labels. One that was never measured is absent.
#[derive(Debug, Default)]
pub struct Figures(BTreeMap<Figure, u64>);

impl Figures {
    fn of_families<Of>(families: &[Family<Of>], of: &Of) -> Self {
        let read = |(at, family): (_, &Family<Of>)| Some((Figure::Family(at), (family.read)(of)?));
        Self(families.iter().enumerate().filter_map(read).collect())
    }

    fn of_phase(phase: &Stats) -> Self {
        let mut figures = Self::of_families(&OF_PHASES, phase);
        // The polls of a future have no lengths. Its span, from the first poll to the last, has one.
        let spans = phase.spans().filter(|_| phase.lengths().next().is_none());
        for (length, calls) in spans.unwrap_or(phase).lengths() {
            figures.add(Figure::Bucket(bucket_of(length)), calls);
            figures.add(Figure::NativeBucket(native::bucket_of(length)), calls);
            figures.add(Figure::LengthSum, ns(length).saturating_mul(calls));
        }
        figures
    }

    pub fn get(&self, figure: Figure) -> Option<u64> {
        self.0.get(&figure).copied()
    }

    pub fn first_used_bucket(&self) -> Option<usize> {
        self.0.keys().find_map(|figure| match figure {
            Figure::Bucket(at) => Some(*at),
            _ => None,
        })
    }

    pub fn native_buckets(&self) -> native::Buckets {
        native::Buckets::of(self.0.iter().filter_map(|(figure, &calls)| match figure {
            Figure::NativeBucket(index) => Some((*index, calls)),
            _ => None,
        }))
    }

    fn or_zero(&self, figure: Figure) -> u64 {
        self.get(figure).unwrap_or(0)
    }

    fn add(&mut self, figure: Figure, more: u64) {
        let sum = self.0.entry(figure).or_default();
        *sum = sum.saturating_add(more);
    }

    /// Amounts may be negative, but a Prometheus counter must not fall. So the change in their sum
    /// since `counted` goes to one of two counters, whose difference is the sum.
    fn add_amounts(&mut self, amounts: Values, counted: &Self) {
        if amounts.count() <= counted.or_zero(Figure::Amounts) {
            return;
        }
        let [added, subtracted] = [Figure::Added, Figure::Subtracted].map(|it| counted.or_zero(it));
        let change = amounts
            .sum()
            .wrapping_sub(added.wrapping_sub(subtracted) as i64);
        self.add(Figure::Amounts, amounts.count());
        self.add(Figure::Added, added);
        self.add(Figure::Subtracted, subtracted);
        let direction = if change < 0 {
            Figure::Subtracted
        } else {
            Figure::Added
        };
        self.add(direction, change.unsigned_abs());
    }

    /// Adds how far a run's figures are `now` beyond those `counted` of it, and brings those up to date.
    fn add_growth(&mut self, now: Self, counted: &mut Self) {
        for (figure, value) in now.0 {
            let growth = value.saturating_sub(counted.or_zero(figure));
            self.add(figure, growth);
            counted.add(figure, growth);
        }
    }
}

/// The latest level of a gauge, in any run.
#[derive(Debug)]
pub struct Level {
    pub value: i64,
    /// The end of the first profile that had it.
    seen: SystemTime,
}

#[derive(Debug, Default)]
pub struct Totals {
    pub programs: BTreeMap<Labels, Figures>,
    pub phases: BTreeMap<Labels, Figures>,
    pub waits: BTreeMap<Labels, Figures>,
    pub levels: BTreeMap<Labels, Level>,
    /// By the id of a run: the highest that each of its figures has been.
    counted: HashMap<String, HashMap<Labels, Figures>>,
}

/// The program and the run's own labels, under names that Prometheus accepts.
fn labels_of(run: &Run) -> Labels {
    let name = |key: &str| {
        let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let is_taken = [
            "program",
            "phase",
            "le",
            "quantile",
            "wait_kind",
            "holder_phase",
        ]
        .contains(&&*name)
            || !name.starts_with(|c: char| c.is_ascii_alphabetic());
        if is_taken {
            format!("label_{name}")
        } else {
            name
        }
    };
    let theirs = BTreeMap::from_iter(
        run.labels()
            .iter()
            .filter(|label| !label.1.is_empty())
            .map(|(key, value)| (name(key), value.clone())),
    );
    [("program".into(), run.program().into())]
        .into_iter()
        .chain(theirs)
        .collect()
}

/// `wanted`, unless it is new and `series` is full.
fn if_room(series: &BTreeMap<Labels, Figures>, limit: usize, wanted: Labels) -> Option<Labels> {
    (series.len() < limit || series.contains_key(&wanted)).then_some(wanted)
}

impl Totals {
    pub fn observe(&mut self, run: &Run) {
        let mut counted = self.counted.remove(run.id()).unwrap_or_default();
        let program = if_room(&self.programs, MAX_PROGRAMS, labels_of(run))
            .unwrap_or_else(|| vec![("program".into(), "(other)".into())]);
        let named = |name: &str| [&program[..], &[("phase".into(), name.into())]].concat();
        let profile = run.profile();
        // Phases share one set of labels when there is no room, so they are summed before they are counted.
        let mut others = None;
        for phase in profile.phases().iter().chain([profile.unattributed()]) {
            let labels = if_room(&self.phases, MAX_PHASES, named(phase.name()));
            if let Some(labels) = labels.filter(|_| phase.name() != OTHER_PHASES) {
                let counted = counted.entry(labels.clone()).or_default();
                self.observe_phase(run, phase, labels, counted);
            } else {
                let others: &mut Figures = others.get_or_insert_default();
                others.add_growth(Figures::of_phase(phase), &mut Figures::default());
            }
        }
        let mut count = |series: &mut BTreeMap<Labels, Figures>, labels: Labels, now| {
            let totals = series.entry(labels.clone()).or_default();
            totals.add_growth(now, counted.entry(labels).or_default());
        };
        if let Some(others) = others {
            count(&mut self.phases, named(OTHER_PHASES), others);
        }
        let mut waits = BTreeMap::<Labels, Figures>::new();
        for wait in profile.waits() {
            let labels = |phase: &str, holder: &str| {
                let more = [("wait_kind", &*wait.kind), ("holder_phase", holder)];
                [
                    named(phase),
                    more.map(|(key, value)| (key.into(), value.into())).into(),
                ]
                .concat()
            };
            let own = if_room(
                &self.waits,
                MAX_WAITS,
                labels(&wait.phase, &wait.holder_phase),
            );
            let labels = own.unwrap_or_else(|| labels(OTHER_PHASES, ""));
            // The series takes its place at once, so that the limit holds within one run too.
            self.waits.entry(labels.clone()).or_default();
            waits
                .entry(labels)
                .or_default()
                .add(Figure::Waited, wait.ns);
        }
        for (labels, now) in waits {
            count(&mut self.waits, labels, now);
        }
        count(
            &mut self.programs,
            program,
            Figures::of_families(&OF_RUNS, run),
        );
        self.counted.insert(run.id().into(), counted);
    }

    /// For a phase with labels of its own. Only those have amounts and levels, which would mean nothing
    /// if they were mixed with another phase's.
    fn observe_phase(&mut self, run: &Run, phase: &Stats, labels: Labels, counted: &mut Figures) {
        let mut now = Figures::of_phase(phase);
        if let Some(amounts) = phase.counter() {
            now.add_amounts(amounts, counted);
        }
        if let Some(levels) = phase.gauge()
            && levels.count() > counted.or_zero(Figure::Levels)
            && let Some(seen) = run.start().checked_add(run.duration())
        {
            now.add(Figure::Levels, levels.count());
            if self
                .levels
                .get(&labels)
                .is_none_or(|level| level.seen <= seen)
            {
                let value = levels.last();
                self.levels.insert(labels.clone(), Level { value, seen });
            }
        }
        self.phases
            .entry(labels)
            .or_default()
            .add_growth(now, counted);
    }

    pub fn forget(&mut self, id: &str) {
        self.counted.remove(id);
    }
}
