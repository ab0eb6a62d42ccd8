//! The figures of all finished units, by their kind and their labels.
//!
//! Invariant: each unit is in exactly one group, so the groups of a kind add up to that kind.

use crate::raw::{
    LABELS_NAME, Measured, PhaseRecord, Row, Section, ThreadRecord, Under, label_set,
};
use crate::{Profile, Run, Stats};
use std::collections::{BTreeMap, HashMap};

type Labels = Option<BTreeMap<String, String>>;

/// The figures of the units of `kind` that are not in `labelled`, which is the sum of its sets' rows.
fn without(kind: &Row, mut labelled: Row) -> Row {
    let mut rest = kind.clone();
    // Each row's CPU time was split by itself, so only the sums of the two parts can be subtracted.
    for sums in [&mut rest.sums, &mut labelled.sums] {
        sums.user_ns = sums
            .user_ns
            .saturating_add(std::mem::take(&mut sums.sys_ns));
    }
    rest.cancel(&mut labelled);
    rest.extremes_ns = None;
    rest
}

/// Gives `each` the kind, the labels and the figures of each set of units on a thread.
fn for_each_set(
    run: &Run,
    thread: &ThreadRecord,
    each: &mut dyn FnMut(&PhaseRecord, Labels, &Row),
) {
    let phase = |row: &Row| &run.phases[&row.phase];
    let parent = |row: &Row| match row.parent {
        Under::Row(at) => Some((at, &*thread.rows[at as usize])),
        Under::Section(_) => None,
    };
    let is_kind = |row: &Row| row.parent == Under::Section(Section::Unit);
    let mut add = |kind: &Row, labels: Labels, row: &Row| {
        if row.sums.count > 0 {
            each(phase(kind), labels, row);
        }
    };
    let mut labelled = HashMap::<u32, Row>::new();
    for row in &thread.rows {
        if let Some((_, heading)) = parent(row).filter(|it| *phase(it.1).name == *LABELS_NAME)
            && let Some((at, kind)) = parent(heading).filter(|it| is_kind(it.1))
        {
            add(kind, label_set(&phase(row).name), row);
            let sum = labelled
                .entry(at)
                .or_insert(Row::new(kind.parent, kind.phase));
            sum.merge(row);
        }
    }
    for (at, kind) in (0..).zip(&thread.rows).filter(|it| is_kind(it.1)) {
        let rest = labelled.remove(&at).map(|sum| without(kind, sum));
        add(kind, Some(BTreeMap::new()), rest.as_ref().unwrap_or(kind));
    }
}

impl Profile {
    /// All finished units, and not only the slowest, by their kind and by what `key` makes of their run
    /// and their labels. The figures are as in [`UnitStats::whole`](crate::UnitStats::whole), but CPU time is not split.
    ///
    /// A process tells 64 values of each label apart, and gives any others the value `(other)`. The labels
    /// are `None` for units that came after it had too many sets of labels.
    pub fn units_grouped_by<Key: Ord>(
        &self,
        key: impl Fn(&Run, Option<BTreeMap<String, String>>) -> Key,
    ) -> Vec<(Key, Stats)> {
        let mut groups = BTreeMap::new();
        for run in self.runs() {
            for thread in &run.threads {
                for_each_set(run, thread, &mut |kind, labels, row| {
                    let group = groups.entry((kind.name.clone(), key(run, labels)));
                    let blank = || Stats::named(kind.name.clone(), kind.group.clone());
                    let stats = group.or_insert_with(blank);
                    stats.add_overlapping(row, thread.measured.min(Measured::Cpu));
                    stats.note_causes(Some(thread.has_causes));
                });
            }
        }
        Vec::from_iter(groups.into_iter().map(|((_, key), stats)| (key, stats)))
    }
}
