//! Single units, which cannot be summed. A tally keeps the slowest of them, and a bounded log of
//! all. The thread that finishes a unit offers it here, and the collector takes them out.

use super::causes::CauseTotals;
use super::run_totals::RunTotals;
use super::scale::Scale;
use super::unit_text::UnitText;
use crate::memory::MappedList;
use crate::phase::PhaseId;
use crate::time::{Ticks, Timestamp};
use bytemuck::Zeroable;
use std::sync::Arc;
use timevar_profile::raw::{MAX_KEPT, Rank, outranked};
use timevar_profile::{Time, UnitPhase, UnitRecord};

/// The most phases that one unit tells apart.
pub(crate) const MAX_UNIT_PARTS: usize = 512;
const MAX_LOGGED_UNITS: usize = 8192;

/// A unit's own figures, without its name or its phases.
#[derive(Clone, Copy, Default, Zeroable)]
pub(crate) struct FinishedUnit {
    pub kind: PhaseId,
    pub start: Timestamp,
    pub length: Ticks,
    pub bytes: u64,
    // These are not `Option`s, which zeroed memory cannot hold.
    pub has_size: bool,
    pub size: u64,
    pub has_wait: bool,
    pub wait: Ticks,
    pub has_queued: bool,
    pub queued: Ticks,
    pub has_causes: bool,
    pub are_causes_estimated: bool,
    pub causes: CauseTotals,
}

impl FinishedUnit {
    fn rank(&self) -> Rank<PhaseId> {
        Rank {
            kind: self.kind,
            wall: self.length.to_bits(),
            cpu: self.has_wait.then(|| (self.length - self.wait).to_bits()),
        }
    }
}

/// A unit of some kind that takes no more than these times would not be kept.
#[derive(Clone, Copy, Default)]
pub(crate) struct TooQuick {
    wall: Option<u64>,
    cpu: Option<u64>,
}

impl TooQuick {
    #[inline]
    pub fn covers(self, unit: &FinishedUnit) -> bool {
        let rank = unit.rank();
        Some(rank.wall) <= self.wall && rank.cpu <= self.cpu
    }
}

/// One phase's part in a unit.
#[derive(Clone, Copy, Default, Zeroable)]
pub(crate) struct UnitPart {
    pub phase: PhaseId,
    pub has_gauge: bool,
    pub gauge: i64,
    pub calls: u64,
    pub untimed_calls: u64,
    /// Its times rest on samples of untimed calls, either its own or those within it.
    pub is_estimate: bool,
    pub self_time: Ticks,
    /// The self time, with that of the phases that are declared as this one's parts.
    pub total_time: Ticks,
}

impl UnitPart {
    pub fn add(&mut self, more: &Self) {
        self.calls = self.calls.wrapping_add(more.calls);
        self.untimed_calls += more.untimed_calls;
        self.is_estimate |= more.is_estimate;
        self.self_time += more.self_time;
        self.total_time += more.total_time;
        if more.has_gauge {
            (self.has_gauge, self.gauge) = (true, more.gauge);
        }
    }
}

/// Which finished units are kept whole.
#[derive(Clone, Copy)]
pub(crate) struct UnitRetention {
    pub slowest: usize,
    /// Every unit is wanted, for the program's callback or for a census.
    pub logs_all: bool,
}

#[derive(Clone, Copy, Default, Zeroable)]
struct StoredUnit {
    unit: FinishedUnit,
    text: UnitText,
    /// Where its parts are in their list.
    first_part: usize,
    part_count: usize,
}

struct UnitList {
    units: MappedList<StoredUnit>,
    parts: MappedList<UnitPart>,
}

impl UnitList {
    const fn new(max_units: usize, max_parts: usize) -> Self {
        Self {
            units: MappedList::new(max_units),
            parts: MappedList::new(max_parts),
        }
    }

    fn push(&mut self, (unit, text): (&FinishedUnit, &UnitText), parts: &[UnitPart]) -> Option<()> {
        let (first_part, part_count) = (self.parts.len(), parts.len());
        self.units.reserve(self.units.len() + 1)?;
        self.parts.extend_to(first_part + part_count)?;
        self.parts.get_mut(first_part..)?.copy_from_slice(parts);
        self.units.push(StoredUnit {
            unit: *unit,
            text: *text,
            first_part,
            part_count,
        })
    }

    fn remove(&mut self, index: usize) -> Option<()> {
        let StoredUnit {
            first_part,
            part_count,
            ..
        } = *self.units.get(index)?;
        let later_parts = self.parts.get_mut(first_part..)?;
        later_parts.copy_within(part_count.min(later_parts.len()).., 0);
        self.parts
            .truncate(self.parts.len().saturating_sub(part_count));
        self.units.copy_within(index + 1.., index);
        self.units.truncate(self.units.len() - 1);
        for later in self.units.get_mut(index..)? {
            later.first_part = later.first_part.saturating_sub(part_count);
        }
        Some(())
    }

    fn ranks(&self) -> impl ExactSizeIterator<Item = Rank<PhaseId>> + Clone {
        self.units.iter().map(|stored| stored.unit.rank())
    }

    fn drain(&mut self) -> impl Iterator<Item = (&StoredUnit, &[UnitPart])> {
        let parts = self.parts.take();
        self.units.take().iter().map(move |stored| {
            let places = stored.first_part..stored.first_part + stored.part_count;
            (stored, parts.get(places).unwrap_or_default())
        })
    }
}

pub(crate) struct UnitStore {
    slowest: UnitList,
    max_slowest: usize,
    log: UnitList,
}

impl Default for UnitStore {
    fn default() -> Self {
        Self {
            slowest: UnitList::new(MAX_KEPT + 1, (MAX_KEPT + 1) * MAX_UNIT_PARTS),
            max_slowest: 0,
            log: UnitList::new(MAX_LOGGED_UNITS, 16 * MAX_LOGGED_UNITS),
        }
    }
}

impl UnitStore {
    /// Keeps a unit as `retention` asks. Returns false if the log had no room for it.
    pub fn offer(
        &mut self,
        unit: (&FinishedUnit, &UnitText),
        parts: &[UnitPart],
        retention: UnitRetention,
    ) -> bool {
        self.max_slowest = retention.slowest;
        let (kept, most) = (&mut self.slowest, retention.slowest);
        if unit.0.rank().is_kept(kept.ranks(), most) && kept.push(unit, parts).is_some() {
            while let Some(index) = outranked(kept.ranks(), most)
                && kept.remove(index).is_some()
            {}
        }
        !retention.logs_all || self.log.push(unit, parts).is_some()
    }

    pub fn too_quick(&self, kind: PhaseId) -> TooQuick {
        let last_place = |time: fn(Rank<PhaseId>) -> Option<u64>| {
            let times = self
                .slowest
                .ranks()
                .filter(|it| it.kind == kind)
                .filter_map(time);
            let places_before = |&ours: &u64| times.clone().filter(|&it| it >= ours).count();
            let filled = times
                .clone()
                .filter(|it| places_before(it) >= self.max_slowest);
            filled.max().or((self.max_slowest == 0).then_some(u64::MAX))
        };
        TooQuick {
            wall: last_place(|rank| Some(rank.wall)),
            cpu: last_place(|rank| rank.cpu),
        }
    }

    pub(super) fn drain(&mut self, scale: Scale, totals: &mut RunTotals) {
        for (stored, parts) in self.slowest.drain() {
            let record = record(stored, parts, scale, totals);
            totals.rank_unit(&record, stored.unit.start, self.max_slowest);
            if let Some(names) = &mut totals.unit_names {
                names.push(((stored.unit.start, stored.unit.kind), record.name));
            }
        }
        for (stored, parts) in self.log.drain() {
            let record = record(stored, parts, scale, totals);
            if let Some(census) = &mut totals.census {
                Arc::make_mut(census).add(&record);
            }
            totals.unit_log.push(record);
        }
    }
}

fn record(
    stored: &StoredUnit,
    parts: &[UnitPart],
    scale: Scale,
    totals: &mut RunTotals,
) -> UnitRecord {
    let (unit, ns) = (stored.unit, |ticks| scale.length(ticks).0);
    let has_figures = |part: &&UnitPart| {
        let has_time = part.self_time != Ticks::ZERO || part.total_time != Ticks::ZERO;
        part.calls > 0 || has_time || part.has_gauge
    };
    let phase = |part: &UnitPart| UnitPhase {
        name: totals.phase(part.phase).name.clone(),
        calls: part.calls,
        self_ns: ns(part.self_time),
        total_ns: ns(part.total_time),
        is_estimate: part.is_estimate,
        gauge: part.has_gauge.then_some(part.gauge),
    };
    UnitRecord {
        phases: parts.iter().filter(has_figures).map(phase).collect(),
        name: stored.text.name(),
        labels: stored.text.labels(),
        queued_ns: unit.has_queued.then(|| ns(unit.queued)),
        causes: (unit.causes.to_causes(scale, unit.are_causes_estimated))
            .filter(|_| unit.has_causes),
        kind: totals.phase(unit.kind).name.clone(),
        size: unit.has_size.then_some(unit.size),
        start_unix_ns: scale.unix_time(unit.start).0,
        time: Time::from_nanos(
            ns(unit.length),
            unit.has_wait.then(|| ns(unit.length - unit.wait)),
            None,
        ),
        bytes: unit.bytes,
        functions: Vec::new(),
        waits: Vec::new(),
    }
}
