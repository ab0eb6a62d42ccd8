//! Laps, which are phases that get their names only as they end.
//!
//! A frame that belongs to no phase holds the start of the open lap. Waiting, kernel ticks and memory
//! that are charged to that frame are held here until the lap has a name. A phase that opens during a
//! lap stands beside the lap in the tree, and its time is taken out of the lap.

use super::call_stack::{caller_at, depth_of, has_frame_to_spare, top_frame};
use super::cpu::CpuReading;
use super::misuse::Misuse;
use super::path::SlowPath;
use crate::event::{Addition, Event, FinishedCall, Kind, Quantities, Quantity, Tag};
use crate::memory::MappedList;
use crate::phase::PhaseId;
use crate::record::lane::{LaneOwner, ROOT_DEPTH, StackChange};
use crate::record::paths::PathTable;
use crate::record::token::Token;
use crate::record::tuning::Limits;
use crate::time::{Ticks, Timestamp};
use timevar_profile::Metric;

#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
struct OpenLaps {
    /// What has been charged to the open lap.
    held: Quantities,
    /// When the first of the laps began.
    start: Timestamp,
}

pub(super) struct LapTable {
    /// By the depth of their frame.
    open: MappedList<OpenLaps>,
}

impl LapTable {
    pub fn new(limits: Limits) -> Self {
        Self {
            open: MappedList::new(ROOT_DEPTH + limits.depth + 1),
        }
    }

    /// Makes room for laps whose frame is at `depth`. It fails if there is no memory.
    pub fn reserve(&mut self, depth: usize) -> Option<()> {
        self.open.extend_to(depth + 1)
    }

    pub fn begin(&mut self, depth: usize, start: Timestamp) {
        if let Some(laps) = self.open.get_or_extend(depth) {
            let held = Quantities::default();
            *laps = OpenLaps { held, start };
        }
    }

    /// When the first of the laps at `depth` began.
    pub fn start(&self, depth: usize) -> Option<Timestamp> {
        Some(self.open.get(depth)?.start)
    }

    /// Holds an amount for the open lap, if its node is that of open laps. Otherwise it does nothing.
    #[inline]
    pub fn hold(&mut self, owner: LaneOwner, paths: &PathTable, addition: Addition) -> Option<()> {
        if self.open.is_empty() || paths.edge(addition.node).phase != PhaseId::LAPS {
            return None;
        }
        let has_node = |&depth: &usize| owner.frame(depth).tag().node() == addition.node;
        let depth = (ROOT_DEPTH..=owner.depth()).rfind(has_node)?;
        // Only the slow path passes on what is held.
        owner.frame(depth).require_slow_path();
        let laps = self.open.get_mut(depth)?;
        laps.held.add(Event::of_addition(addition));
        Some(())
    }

    /// Takes what is held for the open lap at `depth`, which is ending.
    pub fn take_held(&mut self, depth: usize) -> Quantities {
        let laps = self.open.get_mut(depth);
        laps.map(|it| std::mem::take(&mut it.held))
            .unwrap_or_default()
    }
}

impl SlowPath<'_> {
    pub fn begin_laps(&mut self) -> Token {
        let (owner, depth) = (self.owner, self.owner.depth() + 1);
        let has_room = has_frame_to_spare(owner) && self.state.laps.reserve(depth).is_some();
        let Some(node) = self.state.stack.node_for_laps(owner).filter(|_| has_room) else {
            return self.skip();
        };
        let frame = self
            .state
            .stack
            .new_frame(owner, PhaseId::LAPS, (Kind::Laps, node));
        let now = self.stamp();
        self.state.laps.begin(depth, now);
        self.state.stack.open(owner, frame, now);
        frame.token
    }

    /// Gives the open lap's time to `phase`, or else to `(slop)`, and begins the next lap.
    pub fn end_lap(&mut self, laps: Token, phase: Option<PhaseId>) {
        let (owner, phase) = (self.owner, phase.map_or(PhaseId::SLOP, PhaseId::or_other));
        let Some(depth) = depth_of(owner, laps).filter(|&it| owner.frame(it).is_laps()) else {
            return self.count_misuse(Misuse::NotOpen, phase, 1);
        };
        if owner.depth() > depth {
            let now = self.stamp();
            self.close_above(depth, now);
        }
        // A phase that has declared parts is their sum, so the time since the last of them is slop.
        let name = if phase.has_children() {
            PhaseId::SLOP
        } else {
            phase
        };
        let node = self.state.stack.node_for(owner, name);
        self.state.stack.allow_fast_lap(owner, phase, node);
        let now = self.end_gap(Some(node), CpuReading::WithinBudget);
        self.write_lap(Tag::new(Kind::Call, node, depth), now, StackChange::None);
        owner.frame(depth).restart(now);
        owner.frame(depth).set_token(laps.with_fast_laps());
    }

    /// Closes the top frame, which times laps. Returns the time that all of them took.
    pub(super) fn close_laps(&mut self, now: Timestamp) -> Ticks {
        let depth = self.owner.depth();
        let slop = self.state.stack.node_for(self.owner, PhaseId::SLOP);
        self.write_lap(Tag::new(Kind::Slice, slop, depth), now, StackChange::Pop);
        now.since(self.state.laps.start(depth).unwrap_or(now))
    }

    /// Writes the open lap, and all that was held for it, as the node of `tag`.
    fn write_lap(&mut self, tag: Tag, now: Timestamp, change: StackChange) {
        let (owner, laps) = (self.owner, top_frame(self.owner));
        let held = self.state.laps.take_held(tag.depth());
        self.state.meter.rename(laps.tag().node(), tag.node());
        for quantity in Quantity::all() {
            let addition = Addition::new(tag.node(), quantity, held.get(quantity));
            self.state.events.add(owner, addition);
        }
        let taken_out = held.ticks(Quantity::Metric(Metric::Interrupted));
        let length = now.since(laps.start() + taken_out);
        let (start, caller) = (now + -length, caller_at(owner, tag.depth()));
        self.write_call(FinishedCall { tag, start, length }, Some(caller), change);
    }

    /// Writing a lap and beginning the next are two steps. If a signal handler has jumped out between
    /// them, this takes the second, so that the lap's time is not counted again.
    pub(super) fn restart_ended_lap(&mut self) {
        let (position, [top, _]) = self.owner.top();
        let previous = position.head().previous();
        let Some(event) = self.owner.lane().ring.events(previous, 1).next() else {
            return;
        };
        let is_lap = event.tag().kind() == Kind::Call && event.tag().depth() == position.depth();
        let ended_last = event.start() + event.short_length() == self.owner.last_stamp();
        if top.is_laps() && is_lap && ended_last {
            top.restart(self.owner.last_stamp());
        }
    }
}
