//! A call path as a plain value, which one thread takes and another adopts.

use super::call_stack::{caller_at, has_frame_to_spare, top_frame};
use super::event_writer::MovedTime;
use super::path::SlowPath;
use crate::event::{FinishedCall, Kind, Tag};
use crate::phase::PhaseId;
use crate::record::lane::StackChange;
use crate::record::token::Token;
use crate::time::{Ticks, Timestamp};

const MAX_PHASES: usize = 32;

/// No phase has an id from this one up. Such an id in the last place holds the number of a run.
const FIRST_RUN_ID: u16 = u16::MAX - Lineage::MAX_RUN;

/// The phases of a call path, outermost first, padded with the id of no phase. Of a longer path it
/// holds the outermost part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Lineage([PhaseId; MAX_PHASES]);

impl Lineage {
    pub const MAX_RUN: u16 = (1 << 14) - 1;

    /// The same path in the isolated run of this number. 0 stands for the process's own run.
    pub fn in_run(mut self, number: u16) -> Self {
        if number != 0 {
            self.0[MAX_PHASES - 1] = PhaseId(FIRST_RUN_ID + number);
        }
        self
    }

    /// Undoes `in_run`.
    pub fn without_run(mut self) -> (Self, u16) {
        let number = self.0[MAX_PHASES - 1].0.saturating_sub(FIRST_RUN_ID);
        if number != 0 {
            self.0[MAX_PHASES - 1] = PhaseId::UNATTRIBUTED;
        }
        (self, number)
    }

    pub(super) fn from_innermost(phases: impl Iterator<Item = PhaseId> + Clone) -> Self {
        let (mut lineage, len) = (Self::default(), phases.clone().count());
        for (depth, phase) in (0..len).rev().zip(phases) {
            if let Some(place) = lineage.0.get_mut(depth) {
                *place = phase;
            }
        }
        lineage
    }

    pub(super) fn phases(&self) -> impl Iterator<Item = PhaseId> {
        let phases = self.0.iter().copied();
        phases
            .take_while(|&phase| phase != PhaseId::UNATTRIBUTED)
            .map(PhaseId::or_other)
    }

    /// How many of their outermost phases the two have in common.
    pub(super) fn shared_depth(&self, other: &Self) -> usize {
        let pairs = self.phases().zip(other.phases());
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    }
}

impl SlowPath<'_> {
    pub fn lineage(&self) -> Lineage {
        self.state.stack.lineage(self.owner)
    }

    /// Makes `lineage` the open call path, as time but not as calls, until the token is popped.
    pub fn adopt(&mut self, lineage: &Lineage) -> Token {
        let (owner, own) = (self.owner, self.lineage());
        if own == *lineage {
            return Token::INERT;
        }
        if !has_frame_to_spare(owner) {
            return self.skip();
        }
        // The phases that are open here already are not opened again. One frame stands for them.
        let shared = own.shared_depth(lineage);
        let base = (self.state.stack).node_of_path(owner, lineage.phases().take(shared));
        let adopted = self
            .state
            .stack
            .new_frame(owner, PhaseId::OTHER, (Kind::Adopted, base));
        if base != caller_at(owner, owner.depth()) {
            owner.note_reparented_call();
        }
        let now = self.stamp();
        self.state.stack.open(owner, adopted, now);
        for phase in lineage.phases().skip(shared) {
            if has_frame_to_spare(owner) {
                self.open(Kind::Slice, phase, Some(now));
            }
        }
        adopted.token
    }

    /// Moves the time of an adopted frame from the phase that was open below it to its own node.
    pub(super) fn close_adopted(&mut self, now: Timestamp) {
        let (owner, state, top) = (self.owner, &mut *self.state, top_frame(self.owner));
        let (from, to) = (caller_at(owner, owner.depth() - 1), top.tag().node());
        let ticks = now.since(top.start());
        state.units.add(state.stack.phase_of(from), 0, -ticks);
        state.units.add(state.stack.phase_of(to), 0, ticks);
        // A slice of no length tells the reader that the frame has closed, and when.
        let closing = FinishedCall {
            tag: Tag::new(Kind::Slice, to, owner.depth()),
            start: now,
            length: Ticks::ZERO,
        };
        let moved = MovedTime { from, to, ticks };
        (state.events).write_moved_call(owner, (closing, moved), StackChange::Pop);
    }
}
