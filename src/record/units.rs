//! Units of work, and how the time of each divides among phases.
//!
//! A unit's events may be folded by two threads in any order, so its own thread adds them up: it
//! reads them back from the ring at the end of each block, and of the unit. The hot path knows
//! nothing of this.

use super::ring::{after, distance};
use super::spans::Moment;
use super::writer::Writer;
use super::{Token, lazily};
use crate::event::{Event, Kind, Node, Sum, Tag};
use crate::fold::{MAX_UNIT_NAME, MAX_UNIT_PARTS, UnitHead, UnitPart};
use crate::os::{Region, Zeroed};
use crate::phase::{PhaseId, truncated};

/// Units within more units than this are only phases.
const MAX_NESTING: usize = 16;

#[derive(Clone, Copy, Default)]
struct Open {
    head: UnitHead,
    /// Of its frame.
    depth: usize,
    began: Moment,
    first_entry: usize,
    is_selected: bool,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    part: UnitPart,
    /// With the phases that are declared parts of this one.
    inclusive: u64,
    /// What `slots` said of this phase before, for a unit further out.
    outer_slot: u32,
}

// SAFETY: integers, arrays of them and `bool`s, all of which default to zero.
unsafe impl Zeroed for Open {}
// SAFETY: as above.
unsafe impl Zeroed for Entry {}

#[derive(Default)]
pub(super) struct Units {
    open: Option<Region<Open>>,
    nesting: usize,
    /// Those of each open unit in turn.
    entries: Option<Region<Entry>>,
    len: usize,
    /// By phase: one more than the index of its entry.
    slots: Option<Region<u32>>,
    /// The count of events up to which the ring has been read back.
    scanned: u64,
}

impl Units {
    fn reserve(&mut self) -> Option<&mut Open> {
        lazily(&mut self.entries, MAX_NESTING * MAX_UNIT_PARTS)?;
        lazily(&mut self.slots, 1 << u16::BITS)?;
        lazily(&mut self.open, MAX_NESTING)?.get_mut(self.nesting)
    }

    fn innermost(&mut self) -> Option<&mut Open> {
        self.open.as_mut()?.get_mut(self.nesting.checked_sub(1)?)
    }

    /// The innermost unit's entry for `phase`, or for `OTHER` once it has too many.
    fn entry(&mut self, phase: PhaseId) -> Option<&mut Entry> {
        let first = self.innermost()?.first_entry;
        let (entries, slots) = (self.entries.as_mut()?, self.slots.as_mut()?);
        let is_new = |phase: PhaseId| slots[usize::from(phase.0)] as usize <= first;
        let phase =
            if is_new(phase) && self.len - first >= MAX_UNIT_PARTS - 1 { PhaseId::OTHER } else { phase };
        let slot = &mut slots[usize::from(phase.0)];
        if *slot as usize <= first {
            *entries.get_mut(self.len)? =
                Entry { part: UnitPart { phase, ..UnitPart::default() }, inclusive: 0, outer_slot: *slot };
            self.len += 1;
            *slot = self.len as u32;
        }
        entries.get_mut(*slot as usize - 1)
    }

    fn add(&mut self, phase: PhaseId, calls: u64, ticks: u64) {
        if let Some(Entry { part, .. }) = self.entry(phase) {
            (part.calls, part.ticks) = (part.calls + calls, part.ticks.wrapping_add(ticks));
        }
    }

    pub fn set_gauge(&mut self, phase: PhaseId, value: i64) {
        if let Some(Entry { part, .. }) = self.entry(phase) {
            (part.has_gauge, part.gauge) = (true, value);
        }
    }

    fn entries_from(&self, first: usize) -> &[Entry] {
        self.entries.as_ref().and_then(|entries| entries.get(first..self.len)).unwrap_or_default()
    }

    fn add_up_families(&mut self, first: usize) {
        for at in first..self.len {
            let part = self.entries_from(at)[0].part;
            for phase in [part.phase].into_iter().chain(part.phase.ancestors()) {
                self.entry(phase)
                    .into_iter()
                    .for_each(|entry| entry.inclusive = entry.inclusive.wrapping_add(part.ticks));
            }
        }
    }

    fn pop(&mut self, first: usize) {
        if let Some((entries, slots)) = self.entries.as_ref().zip(self.slots.as_mut()) {
            entries[first..self.len]
                .iter()
                .for_each(|entry| slots[usize::from(entry.part.phase.0)] = entry.outer_slot);
        }
        (self.len, self.nesting) = (first, self.nesting - 1);
    }
}

impl Writer<'_> {
    pub fn begin_unit(&mut self, kind: PhaseId, name: &str) -> Token {
        let (kind, has_room) = (kind.or_other(), self.has_frame_to_spare() && self.units.reserve().is_some());
        let token = self.push(kind);
        if !has_room {
            return (self.skip(), token).1;
        }
        self.read_back();
        let depth = self.depth();
        self.frame(depth).slow_down();
        let is_selected = self.meter.tuning.unit_filter.is_some_and(|filter| name.contains(filter));
        let (began, first_entry) = (self.moment_at(self.frame(depth).start()), self.units.len);
        let head = UnitHead::new(kind, truncated(name, MAX_UNIT_NAME));
        self.units
            .reserve()
            .into_iter()
            .for_each(|open| *open = Open { head, depth, began, first_entry, is_selected });
        self.units.nesting += 1;
        token
    }

    fn open_unit(&mut self, token: Token) -> Option<&mut Open> {
        let depth = self.depth_of(token)?;
        self.units.open.as_mut()?.iter_mut().take(self.units.nesting).find(|open| open.depth == depth)
    }

    pub fn set_unit_size(&mut self, token: Token, size: u64) {
        self.open_unit(token)
            .into_iter()
            .for_each(|open| (open.head.has_size, open.head.size) = (true, size));
    }

    pub fn select_unit(&mut self, token: Token) {
        self.open_unit(token).into_iter().for_each(|open| open.is_selected = true);
    }

    /// Adds the events since the last call to the innermost unit. They are all in one block.
    pub(super) fn read_back(&mut self) {
        let (lane, head) = (self.lane, self.position().head());
        let from = std::mem::replace(&mut self.units.scanned, head);
        let (mut before, len) =
            (None, if self.units.nesting == 0 { 0 } else { distance(from, head) as usize });
        debug_assert!(len == 0 || (len <= lane.ring.left_in_block(from) && after(from, len) == head));
        for event in lane.ring.events(from, len) {
            let (tag, edge) = (event.tag(), lane.paths.edge(event.tag().node()));
            match tag.kind() {
                Kind::Call | Kind::Slice if tag.depth() > 0 => {
                    self.units.add(edge.phase, u64::from(tag.kind() == Kind::Call), event.length(before));
                    if !edge.parent.is_section() {
                        self.units.add(
                            lane.paths.edge(edge.parent).phase,
                            0,
                            event.length(before).wrapping_neg(),
                        );
                    }
                }
                Kind::Add(sum) if sum == Sum::Shift as usize => self.units.add(edge.phase, 0, event.value),
                _ => {}
            }
            before = Some(event);
        }
    }

    /// If the top frame is a unit's, sums that unit up. The frame is about to close.
    pub(super) fn end_unit(&mut self, now: u64) {
        let depth = self.depth();
        let Some(mut unit) = self.units.innermost().filter(|unit| unit.depth == depth).copied() else {
            return;
        };
        let ended = self.moment_at(now);
        unit.head.set_span(
            unit.began.ticks,
            now,
            self.meter.knows_cpu().then(|| ended.off_cpu.wrapping_sub(unit.began.off_cpu)),
        );
        unit.head.bytes = ended.bytes.wrapping_sub(unit.began.bytes);
        self.read_back();
        self.units.add(unit.head.kind, 0, unit.head.ticks);
        self.units.add_up_families(unit.first_entry);
        for section in [Node::UNIT, Node::SELECTED_UNIT].into_iter().take(1 + usize::from(unit.is_selected)) {
            self.emit_unit(section, &unit, ended);
        }
        let (lane, slowest) = (self.lane, self.meter.tuning.slowest);
        let parts = self.units.entries_from(unit.first_entry).iter().map(|entry| entry.part);
        let keep = |tally: &mut crate::fold::Tally| {
            tally.units.offer(&unit.head, parts, slowest, lane.context.logs_units())
        };
        // SAFETY: we are the lane's writer.
        if !unsafe { lane.tallies.with_writers(keep) } {
            lane.counters.units_dropped.add(1);
        }
        // To a unit further out, all of this one is a single call of its kind.
        self.units.pop(unit.first_entry);
    }

    fn emit_unit(&mut self, section: Node, unit: &Open, ended: Moment) {
        let Some(kind) = self.section_node(section, unit.head.kind) else { return };
        self.emit_span(kind, unit.began, ended);
        if unit.head.has_size {
            self.emit_value(kind, PhaseId::SIZE, unit.head.size.min(i64::MAX as u64) as i64);
        }
        for at in unit.first_entry..self.units.len {
            let Entry { part, inclusive, .. } = self.units.entries_from(at)[0];
            if let Some(node) =
                (part.calls | inclusive != 0).then(|| self.section_node(kind, part.phase)).flatten()
            {
                // One length per unit, so that the longest is per unit, and then the true count.
                let events = [Event::add(Sum::Calls, node, part.calls.wrapping_sub(1))];
                self.emit_timed_after(
                    &events[..usize::from(part.calls != 1)],
                    Tag::new(Kind::Call, node, 0),
                    unit.began.ticks,
                    (inclusive as i64).max(0) as u64,
                    0,
                );
            }
        }
    }
}
