//! The right to write to a lane, which its thread holds for the length of one event.

use super::frame::{Frame, OwnFrame};
use super::ring::{FRAME_BYTES, Position};
use super::shared::{Checkpoint, SharedLane};
use super::tallies::TallySide;
use crate::event::Event;
use crate::fold::Tally;
use crate::sync::{keep_order, read_own, store_stack_pointer};
use crate::time::Timestamp;
use crate::tree::{Edge, Node};
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Release;

/// Proves that the calling thread has the lane, and is in an event. It cannot leave that thread.
#[derive(Clone, Copy)]
pub(in crate::record) struct LaneOwner<'a>(&'a SharedLane, PhantomData<*const ()>);

impl<'a> LaneOwner<'a> {
    /// Marks the lane as being in an event, which keeps out any signal handler that records.
    ///
    /// # Safety
    /// The calling thread has the lane, and no event of its own is going on in it. Neither the
    /// result nor anything that it gives is used after `end_event`.
    #[inline(always)]
    pub unsafe fn begin_event(lane: &'a SharedLane) -> Self {
        store_stack_pointer(&lane.event_in_progress);
        keep_order();
        Self(lane, PhantomData)
    }

    #[inline(always)]
    pub fn end_event(self) {
        // Release: a reader that sees that the event is over also sees the position that it left.
        self.0.event_in_progress.store(0, Release);
    }

    #[inline(always)]
    pub fn lane(self) -> &'a SharedLane {
        self.0
    }

    #[inline(always)]
    pub fn position(self) -> Position {
        self.0.ring.own_position()
    }

    #[inline(always)]
    pub fn depth(self) -> usize {
        self.position().depth()
    }

    /// The frame at `depth`, or the last frame if there is none that deep.
    #[inline(always)]
    pub fn frame(self, depth: usize) -> OwnFrame<'a> {
        let frames = &self.0.frames;
        // SAFETY: we are the lane's only writer.
        unsafe { OwnFrame::new(&frames[depth.min(frames.len() - 1)]) }
    }

    /// The lane's position, its top frame, and the frame that a push would fill.
    #[inline(always)]
    pub fn top(self) -> (Position, [OwnFrame<'a>; 2]) {
        let position = self.position();
        let offset = position.top_frame_offset() * (size_of::<Frame>() / FRAME_BYTES);
        // SAFETY: the slow path keeps the depth at least two below the number of frames, and the fast
        // path pushes only where the slow path has before. We are the lane's only writer.
        let frames = unsafe {
            let top = self.0.frames.as_ptr().byte_add(offset);
            [OwnFrame::new(&*top), OwnFrame::new(&*top.add(1))]
        };
        (position, frames)
    }

    #[inline(always)]
    pub fn last_stamp(self) -> Timestamp {
        // SAFETY: we are the lane's only writer.
        Timestamp(unsafe { read_own(&self.0.last_stamp) })
    }

    #[inline(always)]
    pub fn set_last_stamp(self, now: Timestamp) {
        // Release: a reader that counts time up to this stamp also sees the events before it.
        self.0.last_stamp.store(now.0, Release);
    }

    /// Writes an event at `position`, whose slot is free. The reader sees it after `publish`.
    #[inline(always)]
    pub fn write(self, position: Position, event: Event) {
        self.0.ring.write(position, event);
    }

    #[inline(always)]
    pub fn prefetch_after(self, position: Position) {
        self.0.ring.prefetch_after(position);
    }

    #[inline(always)]
    pub fn publish(self, position: Position) {
        self.0.ring.publish(position);
    }

    /// Tells the reader what a new node is. It fails if there is no memory for that.
    pub fn share_node(self, node: Node, edge: Edge) -> Option<()> {
        self.0.edges.set(node, edge)
    }

    pub fn note_reparented_call(self) {
        self.0.has_reparented_calls.set(1);
    }

    pub fn set_checkpoint(self, checkpoint: Checkpoint) {
        let (user, system) = (checkpoint.kernel_ticks.user, checkpoint.kernel_ticks.system);
        let run_queue = checkpoint.run_queue.map_or(0, |time| time.0 + 1);
        let values = [
            checkpoint.stamp.0,
            checkpoint.cpu_time.0,
            user.0,
            system.0,
            run_queue,
        ];
        for (word, value) in self.0.checkpoint.iter().zip(values) {
            word.set(value);
        }
    }

    /// Gives `work` the writer's tally, unless this call is within another.
    pub fn with_tally<R>(self, work: impl FnOnce(&mut Tally) -> R) -> Option<R> {
        self.0.tallies.with_writers(work)
    }

    /// Answers a reader's request for the writer's tally, once `complete` has finished that.
    pub fn hand_over_tally(self, complete: impl FnOnce(&mut TallySide)) {
        self.0.tallies.hand_over(complete);
    }

    /// Gives up the tally that an interrupted event may have been folding into.
    ///
    /// # Safety
    /// That event will never go on, and this call is not within `with_tally`.
    pub unsafe fn release_tally(self) {
        self.0.tallies.end_fold();
    }
}
