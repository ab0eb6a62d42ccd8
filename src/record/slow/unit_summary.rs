//! What is written when a unit ends: events that add it to the figures of its kind, and a whole copy
//! for the tally, which keeps it if it is among the slowest.

use super::event_writer::EventWriter;
use super::moment::Moment;
use super::open_units::OpenUnit;
use super::spans::write_span;
use crate::event::{Addition, Event, FinishedCall, Kind, Quantity, Tag};
use crate::fold::{CauseTotals, FinishedUnit, Tally, TooQuick, UnitPart, UnitRetention};
use crate::phase::PhaseId;
use crate::record::lane::{LaneOwner, StackChange};
use crate::record::paths::PathTable;
use crate::time::{Nanos, Ticks};
use crate::tree::{CallTree, Edge, Node, Purpose};
use timevar_profile::Metric;

/// What the thread last learnt from its tally about a few kinds. It spares most units two locked
/// instructions.
#[derive(Default)]
pub(super) struct SlowestUnits([KnownKind; 8]);

#[derive(Clone, Copy, Default)]
struct KnownKind {
    kind: PhaseId,
    too_quick: TooQuick,
    /// It holds for as long as the lane's tallies have been swapped this often.
    swaps: u64,
}

pub(super) struct UnitSummary<'a> {
    pub unit: &'a OpenUnit,
    pub parts: &'a [UnitPart],
    pub end: Moment,
}

impl UnitSummary<'_> {
    /// Adds the unit to its kind's figures, and keeps it whole if it is among the slowest.
    #[inline]
    pub fn write(
        &self,
        owner: LaneOwner,
        (paths, events): (&mut PathTable, &mut EventWriter),
        (slowest, known): (usize, &mut SlowestUnits),
    ) {
        self.write_rows(owner, Node::UNIT, (paths, events));
        if self.unit.is_selected {
            self.write_rows(owner, Node::SELECTED_UNIT, (paths, events));
        }
        self.offer(owner, slowest, known);
    }

    /// Adds the unit to its kind's rows in `section`.
    #[inline]
    fn write_rows(
        &self,
        owner: LaneOwner,
        section: Node,
        (paths, events): (&mut PathTable, &mut EventWriter),
    ) {
        let Some(kind) = paths.row(owner, section, self.unit.figures.kind) else {
            return;
        };
        // The labels come first. A snapshot between the two then finds no unit that seems to lack labels.
        if self.unit.text.has_labels() && section == Node::UNIT {
            self.write_labelled(owner, kind, (paths, events));
        }
        self.write_whole(owner, events, kind);
        if self.unit.figures.has_size
            && let Some(sizes) = paths.built_in_row(owner, kind, PhaseId::SIZE)
        {
            events.write_value(
                owner,
                sizes,
                self.unit.figures.size.min(i64::MAX as u64) as i64,
            );
        }
        let has_figures = |part: &&UnitPart| part.calls > 0 || part.total_time != Ticks::ZERO;
        for part in self.parts.iter().filter(has_figures) {
            if let Some(node) = paths.built_in_row(owner, kind, part.phase) {
                self.write_part(owner, events, node, part);
            }
        }
    }

    /// Adds the figures of the unit as a whole to a row.
    #[inline]
    fn write_whole(&self, owner: LaneOwner, events: &mut EventWriter, node: Node) {
        write_span(events, owner, node, (&self.unit.start, &self.end));
        let causes = self.unit.figures.causes;
        if causes != CauseTotals::default() {
            for (quantity, amount) in CauseTotals::QUANTITIES.into_iter().zip(causes.amounts()) {
                events.add(owner, Addition::new(node, quantity, amount));
            }
        }
        if self.unit.figures.has_queued {
            let of = |metric, amount| Addition::new(node, Quantity::Metric(metric), amount);
            let queued = self.unit.figures.queued.max(Ticks::ZERO);
            let both = [
                of(Metric::QueuedUnits, 1),
                of(Metric::Queued, queued.to_bits()),
            ];
            events.write_together(owner, &both.map(Event::of_addition));
        }
    }

    /// Adds the unit to the row of its labels. Such rows can be many, so they take only the room of call paths.
    #[inline(never)]
    fn write_labelled(
        &self,
        owner: LaneOwner,
        kind: Node,
        (paths, events): (&mut PathTable, &mut EventWriter),
    ) {
        let Some(heading) = paths.built_in_row(owner, kind, PhaseId::LABELS) else {
            return;
        };
        let edge = Edge::new(heading, self.unit.text.phase_of_labels());
        let own = paths.tree(owner).find_or_add(edge, Purpose::Path);
        if let Some(node) = own.or_else(|| paths.built_in_row(owner, heading, PhaseId::OTHER)) {
            self.write_whole(owner, events, node);
        }
    }

    /// A part is written as one call, so that its row's lengths are per unit. A correction to the
    /// count then makes that the true number of calls.
    #[inline]
    fn write_part(&self, owner: LaneOwner, events: &mut EventWriter, node: Node, part: &UnitPart) {
        let call = FinishedCall {
            tag: Tag::new(Kind::Call, node, 0),
            start: self.unit.start.stamp,
            length: part.total_time.max(Ticks::ZERO),
        };
        if part.is_estimate {
            let of = |metric, amount| Addition::new(node, Quantity::Metric(metric), amount);
            events.add(owner, of(Metric::Untimed, part.untimed_calls));
            events.add(owner, of(Metric::Sampled, call.length.to_bits()));
        }
        if part.calls == 1 {
            events.write_call(owner, call, StackChange::None);
        } else {
            let more = Addition::new(node, Quantity::Calls, part.calls.wrapping_sub(1));
            events.write_call_after(owner, &[Event::of_addition(more)], call, StackChange::None);
        }
    }

    /// Offers the whole unit to the thread's tally.
    #[inline]
    fn offer(&self, owner: LaneOwner, slowest: usize, known: &mut SlowestUnits) {
        let (context, unit) = (owner.lane().context, self.unit);
        let length = self.end.time_since(&unit.start);
        // A single unit's CPU time cannot be marked as an estimate, so a rough one is left out.
        let is_measurable = context.cpu_clock.step == Nanos::ZERO
            || length >= context.clock.rate().ticks(context.min_cpu_interval());
        let is_close = self.end.wait_error_since(&unit.start) <= length.to_bits() / 10;
        let wait = (self.end.wait_since(&unit.start)).filter(|_| is_measurable && is_close);
        let finished = FinishedUnit {
            start: unit.start.stamp,
            length,
            bytes: self.end.bytes.wrapping_sub(unit.start.bytes),
            has_wait: wait.is_some(),
            wait: wait.unwrap_or_default(),
            ..unit.figures
        };
        let (kind, swaps) = (finished.kind, owner.lane().tallies.swaps());
        let known = &mut known.0[usize::from(kind.0) % known.0.len()];
        let is_known = (known.kind, known.swaps) == (kind, swaps);
        let (is_too_quick, logs_all) = (
            is_known && known.too_quick.covers(&finished),
            context.logs_units.is_on(),
        );
        if is_too_quick && !logs_all {
            return;
        }
        let offer = |tally: &mut Tally| {
            let retention = UnitRetention { slowest, logs_all };
            let has_room = (tally.units).offer((&finished, &unit.text), self.parts, retention);
            if !is_too_quick {
                let too_quick = tally.units.too_quick(kind);
                *known = KnownKind {
                    kind,
                    too_quick,
                    swaps,
                };
            }
            has_room
        };
        if owner.with_tally(offer) != Some(true) {
            owner.lane().counters.units_dropped.add(1);
        }
    }
}
