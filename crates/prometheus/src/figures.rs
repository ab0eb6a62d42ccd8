//! The numbers of one set of labels, each of which only grows.

use crate::buckets::bucket_of;
use crate::families::{Family, OF_PHASES, OF_UNITS, ns};
use crate::native;
use std::collections::BTreeMap;
use timevar::{Stats, Values};

/// One number that only grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    /// The counter of the family at this index, in `OF_PHASES`, `OF_UNITS` or `OF_RUNS`.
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
    /// The part of those that marked locks measured.
    MeasuredWait,
}

/// The figures of one set of labels. One that was never measured is absent.
#[derive(Debug, Default)]
pub struct Figures(BTreeMap<Figure, u64>);

impl Figures {
    pub fn of_families<Of>(families: &[Family<Of>], of: &Of) -> Self {
        let read = |(at, family): (_, &Family<Of>)| Some((Figure::Family(at), (family.read)(of)?));
        Self(families.iter().enumerate().filter_map(read).collect())
    }

    pub fn one(figure: Figure, value: u64) -> Self {
        Self([(figure, value)].into())
    }

    pub fn of_phase(phase: &Stats) -> Self {
        // The polls of a future have no lengths. Its span, from the first poll to the last, has one.
        let spans = phase.spans().filter(|_| phase.lengths().next().is_none());
        Self::of_families(&OF_PHASES, phase).with_lengths(spans.unwrap_or(phase))
    }

    pub fn of_units(units: &Stats) -> Self {
        Self::of_families(&OF_UNITS, units).with_lengths(units)
    }

    fn with_lengths(mut self, of: &Stats) -> Self {
        for (length, calls) in of.lengths() {
            self.add(Figure::Bucket(bucket_of(length)), calls);
            self.add(Figure::NativeBucket(native::bucket_of(length)), calls);
            self.add(Figure::LengthSum, ns(length).saturating_mul(calls));
        }
        self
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

    pub fn or_zero(&self, figure: Figure) -> u64 {
        self.get(figure).unwrap_or(0)
    }

    pub fn add(&mut self, figure: Figure, more: u64) {
        let sum = self.0.entry(figure).or_default();
        *sum = sum.saturating_add(more);
    }

    /// Amounts may be negative, but a Prometheus counter must not fall. So the change in their sum
    /// since `counted` goes to one of two counters, whose difference is the sum.
    pub fn add_amounts(&mut self, amounts: Values, counted: &Self) {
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

    pub fn add_all(&mut self, more: Self) {
        for (figure, amount) in more.0 {
            self.add(figure, amount);
        }
    }

    /// Raises each figure to its value `now`, and gives how far that was.
    pub fn raise_to(&mut self, mut now: Self) -> Self {
        for (&figure, value) in &mut now.0 {
            *value = value.saturating_sub(self.or_zero(figure));
            self.add(figure, *value);
        }
        now
    }
}
