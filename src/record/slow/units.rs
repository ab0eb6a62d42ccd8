//! The start and the end of a unit, and what the program says about one while it is open.

use super::call_stack::{depth_of, has_frame_to_spare, top_frame};
use super::moment::Moment;
use super::open_units::OpenUnit;
use super::path::SlowPath;
use super::unit_summary::UnitSummary;
use crate::event::Kind;
use crate::phase::PhaseId;
use crate::record::token::Token;
use crate::time::{Nanos, Ticks, Timestamp};

impl SlowPath<'_> {
    #[inline]
    pub fn begin_unit(&mut self, kind: PhaseId, name: &str) -> Token {
        let filter = self.state.tuning.unit_filter;
        let (token, unit) = self.open_unit(Kind::Call, kind);
        if let Some(unit) = unit {
            unit.text.set_name(name);
            unit.is_selected = filter.is_some_and(|filter| name.contains(filter));
        }
        token
    }

    /// Opens a frame, and a unit on it if there is room for one.
    #[inline]
    pub(super) fn open_unit(
        &mut self,
        frame_kind: Kind,
        kind: PhaseId,
    ) -> (Token, Option<&mut OpenUnit>) {
        self.add_untimed_calls_to_unit();
        let has_room = has_frame_to_spare(self.owner) && self.state.units.has_room();
        let token = self.open(frame_kind, kind, None);
        let (frame, causes) = (top_frame(self.owner), self.state.meter.causes());
        let error = self.state.meter.begin_unit(self.owner);
        if error != Ticks::ZERO {
            self.state.units.add_wait_error(error);
        }
        let start = self.moment_at(frame.start());
        let Some(unit) = has_room.then(|| self.state.units.open()).flatten() else {
            self.owner.lane().counters.skipped.add(1);
            return (token, None);
        };
        frame.require_slow_path();
        (unit.figures.kind, unit.depth, unit.start) = (token.phase(), self.owner.depth(), start);
        (unit.causes_before, unit.causes_read_at) = causes.unwrap_or_default();
        unit.is_poll = frame_kind == Kind::Slice;
        (token, Some(unit))
    }

    fn unit(&mut self, token: Token) -> Option<&mut OpenUnit> {
        self.state.units.at_depth(depth_of(self.owner, token)?)
    }

    pub fn set_unit_size(&mut self, unit: Token, size: u64) {
        if let Some(unit) = self.unit(unit) {
            (unit.figures.has_size, unit.figures.size) = (true, size);
        }
    }

    pub fn set_unit_queued(&mut self, unit: Token, time: Nanos) {
        let queued = self.owner.lane().context.clock.rate().ticks(time);
        if let Some(unit) = self.unit(unit) {
            (unit.figures.has_queued, unit.figures.queued) = (true, queued);
        }
    }

    pub fn set_unit_label(&mut self, unit: Token, key: &str, value: &str) {
        if let Some(unit) = self.unit(unit) {
            unit.text.set_label(key, value);
        }
    }

    pub fn select_unit(&mut self, unit: Token) {
        if let Some(unit) = self.unit(unit) {
            unit.is_selected = true;
        }
    }

    /// If the top frame, which is about to close, is a unit's, writes that unit's summary. To a unit
    /// further out, all of this one is then a single call of its kind.
    #[inline]
    pub(super) fn end_unit(&mut self, now: Timestamp) {
        let Some(end) = self.complete_unit(now) else {
            return;
        };
        let state = &mut *self.state;
        if let Some(unit) = state.units.innermost().filter(|unit| !unit.is_poll) {
            let (parts, writers) = (
                state.units.parts(),
                (&mut state.stack.paths, &mut state.events),
            );
            let slowest = (state.tuning.slowest, &mut state.slowest_units);
            UnitSummary { unit, parts, end }.write(self.owner, writers, slowest);
        }
        state.units.close_innermost();
    }

    /// If the top frame is a unit's, brings that unit's figures up to `now`, and returns its end.
    #[inline]
    pub(super) fn complete_unit(&mut self, now: Timestamp) -> Option<Moment> {
        let (owner, mut end) = (self.owner, self.moment_at(now));
        let unit = self
            .state
            .units
            .innermost()
            .filter(|it| it.depth == owner.depth())?;
        let (kind, length) = (unit.figures.kind, end.time_since(&unit.start));
        end.kernel_ticks = end.kernel_ticks.plus(unit.earlier_kernel_ticks);
        self.add_untimed_calls_to_unit();
        let (units, causes) = (&mut self.state.units, self.state.meter.causes());
        units.add(kind, 0, length);
        units.add_up_totals();
        if let Some(((totals, read_at), unit)) = causes.zip(units.innermost_mut()) {
            unit.set_causes(totals, read_at, &end);
            unit.figures.has_causes = self.state.meter.knows_causes(length);
        }
        Some(end)
    }
}
