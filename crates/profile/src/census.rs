//! A census counts every unit of a run, where the list of the slowest has only a few. It has the
//! totals for each name, and how much time units took in each slot of the run.
//!
//! Invariants: its size is bounded, and no time is lost. Past the limit on names, units share one
//! entry, and when a run outgrows its slots, each two slots become one.

use crate::fields::is_default;
use crate::time::Time;
use crate::units::UnitRecord;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

const MAX_NAMES: usize = 65_536;
const MAX_SLOTS: u64 = 1024;

/// The name that units get when a census has no room for their own.
pub const OTHER_UNITS: &str = "(other units)";

/// The sums over the units of one kind and one name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NameTotals {
    /// How many there were.
    pub count: u64,
    /// The time that they took.
    pub time: Time,
    /// The sum of their sizes, if each had one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Option<u64>,
}

/// The totals of units, by kind and then by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnitNames {
    kinds: BTreeMap<Arc<str>, BTreeMap<String, NameTotals>>,
    /// How many entries all kinds have together.
    entries: usize,
}

impl UnitNames {
    /// Counts one unit.
    pub fn add_unit(&mut self, unit: &UnitRecord) {
        let (count, time, size) = (1, unit.time, unit.size);
        self.add(&unit.kind, &unit.name, NameTotals { count, time, size });
    }

    /// Adds to the totals of a name.
    pub fn add(&mut self, kind: &str, name: &str, more: NameTotals) {
        let names = self.kinds.entry(kind.into()).or_default();
        let has_room = self.entries < MAX_NAMES || names.contains_key(name);
        let name = if has_room { name } else { OTHER_UNITS };
        if let Some(totals) = names.get_mut(name) {
            totals.count = totals.count.saturating_add(more.count);
            totals.time += more.time;
            totals.size = (totals.size.zip(more.size)).map(|(a, b)| a.saturating_add(b));
        } else {
            names.insert(name.into(), more);
            self.entries += 1;
        }
    }

    /// Each kind and name, with its totals.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, NameTotals)> {
        self.kinds.iter().flat_map(|(kind, names)| {
            let names = names.iter();
            names.map(|(name, totals)| (&**kind, name.as_str(), *totals))
        })
    }
}

/// How much time threads spent on units, in slots of equal length along some clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BusyTime {
    /// A slot is 2 to this power nanoseconds long.
    slot_log2: u32,
    /// By the slot's number, counted from the clock's zero.
    busy_ns: BTreeMap<u64, u64>,
}

impl BusyTime {
    fn slot(&self, number: u64) -> Range<u64> {
        let length = 1 << self.slot_log2.min(63);
        let start = number.saturating_mul(length);
        start..start.saturating_add(length)
    }

    /// Spreads `busy_ns` evenly over `during`.
    pub fn add(&mut self, during: Range<u64>, mut busy_ns: u64) {
        let last_instant = during.end.saturating_sub(1).max(during.start);
        let numbers = loop {
            let [first, last] = [during.start, last_instant].map(|ns| ns >> self.slot_log2);
            let lowest = self
                .busy_ns
                .keys()
                .next()
                .map_or(first, |&it| it.min(first));
            let highest = self.busy_ns.keys().last().map_or(last, |&it| it.max(last));
            if highest - lowest < MAX_SLOTS {
                break first..=last;
            }
            self.slot_log2 += 1;
            for (number, ns) in std::mem::take(&mut self.busy_ns) {
                self.add_to_slot(number / 2, ns);
            }
        };
        for number in numbers {
            let slot = self.slot(number);
            let start = slot.start.max(during.start);
            // Each slot takes its share of what is left, so that rounding loses nothing.
            let share = match during.end.checked_sub(slot.end) {
                Some(1..) => {
                    let part = u128::from(busy_ns) * u128::from(slot.end - start);
                    (part / u128::from(during.end - start)) as u64
                }
                _ => busy_ns,
            };
            self.add_to_slot(number, share);
            busy_ns -= share;
        }
    }

    fn add_to_slot(&mut self, number: u64, ns: u64) {
        let busy = self.busy_ns.entry(number).or_default();
        *busy = busy.saturating_add(ns);
    }

    /// The slots in which any unit was open, in order, each with the time spent in it.
    pub fn slots(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        let slots = self.busy_ns.iter();
        slots.map(|(&number, &ns)| (self.slot(number), ns))
    }
}

/// What is known of all the units of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnitCensus {
    /// Their totals.
    pub names: UnitNames,
    /// When they ran. It is empty if their source does not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub busy: BusyTime,
    /// When the run began, by the clock of `busy`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin_ns: u64,
}

impl UnitCensus {
    /// Counts a unit that ran in one piece, in a census whose clock is the time of day.
    pub fn add(&mut self, unit: &UnitRecord) {
        let (start, length) = (unit.start_unix_ns, unit.time.wall);
        self.names.add_unit(unit);
        self.busy.add(start..start.saturating_add(length), length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn names_past_the_limit_share_an_entry() {
        let (count, time, size) = (1, Time::wall_only(3), Some(2));
        let mut names = UnitNames::default();
        for index in (0..MAX_NAMES + 10).chain([0]) {
            names.add("kind", &index.to_string(), NameTotals { count, time, size });
        }
        let count_of = |name| names.iter().find(|it| it.1 == name).map(|it| it.2.count);
        assert_eq!(["0", OTHER_UNITS].map(count_of), [Some(2), Some(10)]);
    }

    proptest! {
        #![proptest_config(crate::seeded(50))]
        #[test]
        fn slots_hold_all_the_time_and_no_more_than_fits(units in prop::collection::vec((0..1u64 << 30, 0..1u64 << 24), 1..30)) {
            let (mut busy, mut now) = (BusyTime::default(), 0);
            for &(pause, length) in &units {
                busy.add(now + pause..now + pause + length, length);
                now += pause + length;
            }
            prop_assert!(busy.slots().count() as u64 <= MAX_SLOTS);
            prop_assert!(busy.slots().all(|(slot, ns)| ns <= slot.end - slot.start));
            prop_assert_eq!(busy.slots().map(|slot| slot.1).sum::<u64>(), units.iter().map(|unit| unit.1).sum::<u64>());
        }
    }
}
