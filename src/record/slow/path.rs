//! The start and the end of an event on the slow path.

use super::call_stack::top_frame;
use super::state::OwnerState;
use crate::memory::prefetch;
use crate::record::fast::FastLimits;
use crate::record::lane::{LaneOwner, Position, ROOT_DEPTH};
use crate::record::token::{Place, Token};
use crate::sync::{fence, keep_order};
use crate::time::Ticks;
use std::sync::atomic::Ordering::Release;

/// One event on the slow path, which ends when this is dropped.
pub(crate) struct SlowPath<'a> {
    pub(super) owner: LaneOwner<'a>,
    pub(super) state: &'a mut OwnerState,
}

impl<'a> SlowPath<'a> {
    #[inline]
    pub(in crate::record) fn new(owner: LaneOwner<'a>, state: &'a mut OwnerState) -> Self {
        let mut path = Self::begin(owner, state);
        if let Some(table) = path.hot_table() {
            path.catch_up_with_untimed_calls(table);
        }
        path
    }

    #[inline]
    fn begin(owner: LaneOwner<'a>, state: &'a mut OwnerState) -> Self {
        // Release: a reader that sees a new checkpoint also sees that an event is going on, or over.
        fence(Release);
        state.is_in_slow_event = true;
        keep_order();
        if state.meter.is_resting() {
            state.meter.time_event(owner.lane().context.clock.stamp());
            // Its caches are probably cold, and these can all be fetched in the time of one.
            prefetch(owner.lane().frames_up_to(ROOT_DEPTH).as_ptr());
            owner.prefetch_after(owner.position());
            state.stack.paths.prefetch();
        }
        if !state.units.is_empty() {
            state.units.read_back(owner, &state.stack.paths);
        }
        Self { owner, state }
    }

    /// Begins an event after a signal handler has jumped out of the last one, and repairs whatever
    /// that may have left half done.
    pub(in crate::record) fn after_jump(owner: LaneOwner<'a>, state: &'a mut OwnerState) -> Self {
        let was_slow = state.is_in_slow_event;
        state.is_unwinding = false;
        if was_slow {
            state.units.clear();
        }
        let mut path = Self::begin(owner, state);
        if was_slow {
            path.state.events.repair(owner);
            path.state.stack.repair(owner);
            path.state.meter.restart(owner);
        }
        path.restart_ended_lap();
        if let Some(table) = path.hot_table() {
            path.catch_up_with_untimed_calls(table);
        }
        path
    }

    /// Answers a snapshot that found this thread folding, with the rest of its events and its stack.
    #[cold]
    fn hand_over(&mut self) {
        let (owner, events) = (self.owner, &mut self.state.events);
        owner.hand_over_tally(|side| {
            events.fold_blocks(owner, &mut side.tally, usize::MAX);
            side.last_stamp = owner.last_stamp();
            side.open_frames.clear();
            for frame in owner.lane().frames_up_to(owner.depth()) {
                side.open_frames.push(frame.copy());
            }
        });
    }

    /// Lets the fast path go on to the end of the ring's block, if one is begun and the clock allows.
    #[inline]
    fn open_fast_path(&mut self) {
        let (lane, meter) = (self.owner.lane(), &self.state.meter);
        let head = self.owner.position().head();
        let is_open = lane.context.clock.uses_counter() && !meter.reads_at_every_event();
        let room = lane.ring.left_in_block(head) & (lane.ring.block() - 1);
        self.state.fast_limits = FastLimits {
            max_gap: if is_open {
                meter.long_gap()
            } else {
                Ticks::ZERO
            },
            next_kernel_tick: meter.next_kernel_tick(),
            block_end: Position::first_at(head.after(if is_open { room } else { 0 })),
        };
        self.state.units.unread_from = head;
    }

    /// Returns the token of a push that is not recorded, and counts it.
    pub(super) fn skip(&self) -> Token {
        self.owner.lane().counters.skipped.add(1);
        Token::INERT
    }
}

impl Drop for SlowPath<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.owner.lane().is_handover_pending() {
            self.hand_over();
        }
        self.open_fast_path();
        if let Some(table) = self.hot_table() {
            let (lane, untimed) = (self.owner.lane(), self.state.stack.untimed.take());
            // Past the depth limit one frame stands for many calls, so it can have none untimed.
            let of_top = || match self.state.stack.levels_past_limit {
                0 => lane.place_in(&top_frame(self.owner)),
                _ => Place::NOWHERE,
            };
            table.set_place(untimed.map_or_else(of_top, |node| lane.place_of(node)));
        }
        self.state.meter.end_event(self.owner);
        keep_order();
        self.state.is_in_slow_event = false;
        self.owner.end_event();
    }
}
