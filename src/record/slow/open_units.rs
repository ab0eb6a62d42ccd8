//! The units that are open on a thread, and each phase's part in each of them so far.
//!
//! A unit's events may be folded by two threads in any order, so no fold can tell which unit they
//! belong to. The unit's own thread adds them up instead. The slow path reports each call that it
//! closes, and reads back from the ring what the fast path has closed since the last slow event. The
//! fast path therefore knows nothing of units.

use super::moment::Moment;
use crate::event::Kind;
use crate::fold::{CauseTotals, FinishedUnit, MAX_UNIT_PARTS, UnitPart, UnitText};
use crate::memory::MappedList;
use crate::os::KernelTicks;
use crate::phase::PhaseId;
use crate::record::lane::{EventIndex, LaneOwner};
use crate::record::paths::PathTable;
use crate::time::{Ticks, Timestamp};
use bytemuck::Zeroable;

/// A unit within more units than this is only a phase.
const MAX_NESTING: usize = 16;

#[derive(Clone, Copy, Default, Zeroable)]
pub(super) struct OpenUnit {
    /// Its kind, and whatever else is known of it before it ends.
    pub figures: FinishedUnit,
    pub text: UnitText,
    /// The depth of its frame.
    pub depth: usize,
    pub start: Moment,
    /// The thread's causes as they stood at its start, and when they had been read.
    pub causes_before: CauseTotals,
    pub causes_read_at: Timestamp,
    /// Its kernel ticks from before its fiber was last suspended.
    pub earlier_kernel_ticks: KernelTicks,
    pub is_selected: bool,
    /// It is one poll of a future's unit, and is never written by itself.
    pub is_poll: bool,
    /// Only for such a poll.
    pub children: PolledChildren,
    /// The index of the first of its parts.
    pub first_part: usize,
}

/// The timed futures within one poll that tell what its future was suspended in. Of nested ones, the
/// innermost ends its poll first, and so is the one that is kept.
#[derive(Clone, Copy, Default, Zeroable)]
pub(super) struct PolledChildren {
    /// The first that had been woken, or else `UNATTRIBUTED`.
    pub woken: PhaseId,
    /// The first that is still pending, or else `UNATTRIBUTED`.
    pub pending: PhaseId,
}

/// A moment, with its thread's causes as they then stood, and when those had been read.
type Reading = (Moment, (CauseTotals, Timestamp));

impl OpenUnit {
    /// The unit with its start moved, so that it has the same figures at `to` as it had at `from`.
    pub fn moved(self, from: Reading, to: Reading) -> Self {
        let ((end, (causes_at_end, read_by_end)), (now, (causes_now, read_by_now))) = (from, to);
        let start = now.back_by(&self.start, &end);
        let lag = self.start.stamp.since(self.causes_read_at)
            + end.stamp.since(read_by_end)
            + now.stamp.since(read_by_now);
        Self {
            start,
            earlier_kernel_ticks: (self.earlier_kernel_ticks)
                .plus(end.kernel_ticks.since(self.start.kernel_ticks)),
            causes_before: causes_now.since(causes_at_end.since(self.causes_before)),
            causes_read_at: start.stamp + -lag,
            ..self
        }
    }

    /// Gives it the causes between its start and `end`, given the thread's, which were read at `read_at`.
    #[inline]
    pub fn set_causes(&mut self, totals: CauseTotals, read_at: Timestamp, end: &Moment) {
        let (figures, causes) = (&mut self.figures, totals.since(self.causes_before));
        let wait = end.wait_since(&self.start).unwrap_or_default();
        figures.has_causes = true;
        if causes != CauseTotals::default() {
            figures.causes = causes.within(wait);
        }
        // The causes are those between two readings, which may lie some way before the unit's two ends.
        let lag = self.start.stamp.since(self.causes_read_at) + end.stamp.since(read_at);
        figures.are_causes_estimated = lag.0 > end.time_since(&self.start).0 / 10;
    }
}

pub(super) struct OpenUnits {
    /// The first `nesting` of these are open, outermost first.
    units: MappedList<OpenUnit>,
    nesting: usize,
    /// The parts of each open unit in turn.
    parts: MappedList<UnitPart>,
    /// By phase: one more than the index of its part in the innermost unit that has one, or 0.
    part_of_phase: MappedList<u32>,
    /// By part: what `part_of_phase` held for its phase before, which closing its unit restores.
    outer_parts: MappedList<u32>,
    /// Calls from this event on were closed by the fast path, and have not been added yet.
    pub unread_from: EventIndex,
}

impl OpenUnits {
    pub fn new() -> Self {
        Self {
            units: MappedList::new(MAX_NESTING),
            nesting: 0,
            parts: MappedList::new(MAX_NESTING * MAX_UNIT_PARTS),
            part_of_phase: MappedList::new(1 << u16::BITS),
            outer_parts: MappedList::new(MAX_NESTING * MAX_UNIT_PARTS),
            unread_from: EventIndex::default(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.nesting == 0
    }

    /// Whether one more unit can be opened.
    #[inline]
    pub fn has_room(&mut self) -> bool {
        self.units.extend_to(self.nesting + 1).is_some()
    }

    /// Opens a unit, for the caller to fill in.
    #[inline]
    pub fn open(&mut self) -> Option<&mut OpenUnit> {
        let unit = self.units.get_mut(self.nesting)?;
        (unit.first_part, unit.figures) = (self.parts.len(), FinishedUnit::default());
        unit.earlier_kernel_ticks = KernelTicks::default();
        self.nesting += 1;
        Some(unit)
    }

    /// Opens a unit that has run before, if there is room for it.
    pub fn reopen(&mut self, unit: OpenUnit, parts: impl Iterator<Item = UnitPart>) -> Option<()> {
        let first_part = self.parts.len();
        *self.has_room().then(|| self.open())?? = OpenUnit { first_part, ..unit };
        for earlier in parts {
            self.part_for(earlier.phase)?.add(&earlier);
        }
        Some(())
    }

    #[inline]
    pub fn innermost(&self) -> Option<&OpenUnit> {
        self.units.get(self.nesting.checked_sub(1)?)
    }

    #[inline]
    pub fn innermost_mut(&mut self) -> Option<&mut OpenUnit> {
        self.units.get_mut(self.nesting.checked_sub(1)?)
    }

    /// Notes that the waiting of each open unit may be out by this much more.
    #[inline]
    pub fn add_wait_error(&mut self, error: Ticks) {
        for unit in self.units.iter_mut().take(self.nesting) {
            unit.start.off_cpu_error = unit.start.off_cpu_error.saturating_add(error.to_bits());
        }
    }

    /// The outermost unit whose frame is at `depth` or above it.
    #[inline]
    pub fn outermost_from(&self, depth: usize) -> Option<&OpenUnit> {
        let inner_first = self.units.get(..self.nesting)?.iter().rev();
        inner_first.take_while(|unit| unit.depth >= depth).last()
    }

    /// The unit whose frame is at `depth`.
    pub fn at_depth(&mut self, depth: usize) -> Option<&mut OpenUnit> {
        let mut open = self.units.iter_mut().take(self.nesting);
        open.find(|unit| unit.depth == depth)
    }

    #[inline]
    fn first_part(&self) -> usize {
        self.innermost().map_or(0, |unit| unit.first_part)
    }

    /// The parts of the innermost unit.
    #[inline]
    pub fn parts(&self) -> &[UnitPart] {
        self.parts.get(self.first_part()..).unwrap_or_default()
    }

    #[inline]
    pub fn close_innermost(&mut self) {
        let first = self.first_part();
        for (part, &outer) in self.parts.iter().zip(self.outer_parts.iter()).skip(first) {
            if let Some(number) = self.part_of_phase.get_mut(usize::from(part.phase.0)) {
                *number = outer;
            }
        }
        self.parts.truncate(first);
        self.outer_parts.truncate(first);
        self.nesting = self.nesting.saturating_sub(1);
    }

    /// Forgets all open units, whose frames stay open as plain phases.
    pub fn clear(&mut self) {
        self.nesting = 0;
        self.parts.clear();
        self.part_of_phase.clear();
        self.outer_parts.clear();
    }

    /// The innermost unit's part for `phase`, or its part for all other phases once it has too many.
    #[inline]
    fn part_for(&mut self, mut phase: PhaseId) -> Option<&mut UnitPart> {
        let first = self.innermost()?.first_part;
        let number_of = |phase: PhaseId| self.part_of_phase.get(usize::from(phase.0)).copied();
        let is_new = |number: Option<u32>| number.is_none_or(|number| number as usize <= first);
        if is_new(number_of(phase)) && self.parts.len() >= first + MAX_UNIT_PARTS - 1 {
            phase = PhaseId::OTHER;
        }
        let number = self.part_of_phase.get_or_extend(usize::from(phase.0))?;
        if is_new(Some(*number)) {
            self.parts.reserve(self.parts.len() + 1)?;
            self.outer_parts.push(*number)?;
            self.parts.push(UnitPart {
                phase,
                ..UnitPart::default()
            })?;
            *number = self.parts.len() as u32;
        }
        self.parts.get_mut(*number as usize - 1)
    }

    /// Adds to a phase's part in the innermost unit, if a unit is open.
    #[inline]
    pub fn add(&mut self, phase: PhaseId, calls: u64, self_time: Ticks) {
        if let Some(part) = self.part_for(phase) {
            part.calls = part.calls.wrapping_add(calls);
            part.self_time += self_time;
        }
    }

    /// As `add`, for untimed calls, or for the time that they take from their caller.
    pub fn add_estimate(&mut self, phase: PhaseId, calls: u64, self_time: Ticks) {
        if let Some(part) = self.part_for(phase) {
            part.calls = part.calls.wrapping_add(calls);
            part.untimed_calls += calls;
            (part.self_time, part.is_estimate) = (part.self_time + self_time, true);
        }
    }

    pub fn set_gauge(&mut self, phase: PhaseId, value: i64) {
        if let Some(part) = self.part_for(phase) {
            (part.has_gauge, part.gauge) = (true, value);
        }
    }

    /// Adds the calls that the fast path has closed since the last slow event. They are all in one
    /// block of the ring, and each one's caller is its parent in the tree.
    pub fn read_back(&mut self, owner: LaneOwner, paths: &PathTable) {
        let head = owner.position().head();
        let from = std::mem::replace(&mut self.unread_from, head);
        let events = owner.lane().ring.events(from, head.since(from));
        for event in events.filter(|event| event.tag().depth() > 0) {
            let (edge, length) = (paths.edge(event.tag().node()), event.short_length());
            self.add(
                edge.phase,
                (event.tag().kind() == Kind::Call).into(),
                length,
            );
            self.add(paths.edge(edge.parent).phase, 0, -length);
        }
    }

    /// Gives each part of the innermost unit its total: its self time, with that of the phases that
    /// are declared as its parts.
    #[inline]
    pub fn add_up_totals(&mut self) {
        for index in self.first_part()..self.parts.len() {
            let part = &mut self.parts[index];
            let (phase, self_time) = (part.phase, part.self_time);
            part.total_time += self_time;
            for ancestor in phase.ancestors() {
                if let Some(part) = self.part_for(ancestor) {
                    part.total_time += self_time;
                }
            }
        }
    }
}
