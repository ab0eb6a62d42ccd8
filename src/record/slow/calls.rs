//! Pushes and pops that the fast path has left: those on a new call path or past the depth limit, and
//! those that close calls whose own pops have not come.

use super::call_stack::{NewFrame, caller_at, depth_of, has_frame_to_spare, top_frame, top_node};
use super::event_writer::MovedTime;
use super::misuse::Misuse;
use super::path::SlowPath;
use crate::event::{Addition, Event, FinishedCall, Kind, Quantity, Tag};
use crate::phase::PhaseId;
use crate::record::lane::{ROOT_DEPTH, StackChange};
use crate::record::token::{DeepCall, Token};
use crate::time::{Ticks, Timestamp};
use crate::tree::Node;
use timevar_profile::Metric;

impl SlowPath<'_> {
    #[inline]
    pub fn push(&mut self, phase: PhaseId) -> Token {
        let token = self.open(Kind::Call, phase, None);
        if token != Token::INERT {
            self.state.stack.allow_fast_push(self.owner, token);
        }
        token
    }

    /// Opens one slice of a call that has several, such as one poll of a future.
    pub fn push_slice(&mut self, phase: PhaseId, is_first: bool) -> Token {
        let token = self.open(Kind::Slice, phase, None);
        if is_first && token != Token::INERT {
            self.count_call(top_node(self.owner));
        }
        token
    }

    /// A pop and a push at one instant.
    pub fn switch(&mut self, token: Token, next: PhaseId) -> Token {
        let now = self.pop(token);
        self.open(Kind::Call, next, now)
    }

    /// Opens `phase` at the top of the tree, so that it is no part of the phases that it interrupts.
    pub fn interrupt(&mut self, phase: PhaseId) -> Token {
        let (owner, phase) = (self.owner, phase.or_other());
        let node = self.state.stack.top_level_node(owner, phase);
        let Some(node) = node.filter(|_| has_frame_to_spare(owner)) else {
            return self.push(phase);
        };
        owner.note_reparented_call();
        let (frame, now) = (
            self.state.stack.new_frame(owner, phase, (Kind::Call, node)),
            self.stamp(),
        );
        self.state.stack.open(owner, frame, now);
        frame.token
    }

    /// Returns the time of the pop, if the clock was read for it.
    #[inline]
    pub fn pop(&mut self, token: Token) -> Option<Timestamp> {
        if token.is_untimed() {
            return self.pop_untimed(token.without_sample());
        }
        if let Some(call) = self.state.stack.open_deep_call(token) {
            let left_open = self.state.stack.levels_past_limit - call.level;
            let now = self.stamp();
            self.count_misuse(Misuse::LeftOpen, PhaseId::OVER_LIMIT, left_open);
            self.set_deep_frame(call.level - 1, call.caller, now);
            return Some(now);
        }
        self.pop_frame(token, token.phase().or_other())
    }

    /// Closes the calls within that of `token`, as no misuse, and leaves that call open.
    pub fn unwind(&mut self, token: Token) {
        let (owner, stack) = (self.owner, &self.state.stack);
        let (token, phase, untimed) = match token.is_untimed() {
            true => {
                let token = token.without_sample();
                (token, PhaseId::OTHER, stack.open_untimed_call(owner, token))
            }
            false => (token, token.phase().or_other(), None),
        };
        let (deep, depth) = (stack.open_deep_call(token), depth_of(owner, token));
        self.state.is_unwinding = true;
        if let Some((node, below)) = untimed {
            self.close_within_untimed(node, below);
        } else if let Some(call) = deep {
            let now = self.stamp();
            self.set_deep_frame(call.level - 1, call.caller, now);
            let node = self.state.stack.node_over_limit(owner, phase);
            self.set_deep_frame(call.level, node, now);
        } else if let Some(depth) = depth {
            let now = self.stamp_to_close(depth + 1);
            self.close_above(depth, now);
        } else {
            self.state.is_unwinding = false;
            self.count_misuse(Misuse::NotOpen, phase, 1);
        }
        self.state.is_unwinding = false;
    }

    /// If no frame has the token, that is misuse of `phase`.
    #[inline]
    pub(super) fn pop_frame(&mut self, token: Token, phase: PhaseId) -> Option<Timestamp> {
        let Some(depth) = depth_of(self.owner, token) else {
            self.count_misuse(Misuse::NotOpen, phase, 1);
            return None;
        };
        let now = self.stamp_to_close(depth);
        if self.owner.depth() > depth || self.state.stack.untimed.is_some() {
            self.close_above(depth, now);
        }
        self.close_top(now);
        Some(now)
    }

    /// Opens a frame for `phase` at the time `now`, or else at a fresh timestamp.
    #[inline]
    pub(super) fn open(&mut self, kind: Kind, phase: PhaseId, now: Option<Timestamp>) -> Token {
        let (owner, phase) = (self.owner, phase.or_other());
        if !has_frame_to_spare(owner) {
            return self.open_past_limit(kind, phase);
        }
        let node = self.state.stack.node_for(owner, phase);
        let frame = self.state.stack.new_frame(owner, phase, (kind, node));
        let now = now.unwrap_or_else(|| self.stamp());
        self.state.stack.open(owner, frame, now);
        frame.token
    }

    #[cold]
    fn open_past_limit(&mut self, kind: Kind, phase: PhaseId) -> Token {
        let (caller, level) = (top_node(self.owner), self.state.stack.levels_past_limit + 1);
        if level > DeepCall::MAX_LEVEL {
            return self.skip();
        }
        let node = self.state.stack.node_over_limit(self.owner, phase);
        let now = self.stamp();
        if kind == Kind::Call {
            self.count_call(node);
        }
        self.set_deep_frame(level, node, now);
        Token::deep(phase, DeepCall { caller, level })
    }

    /// Makes the frame past the depth limit time `node`, or closes it if `levels` is 0.
    fn set_deep_frame(&mut self, levels: u64, node: Node, now: Timestamp) {
        if self.state.stack.levels_past_limit > 0 {
            self.close_top(now);
        }
        if levels > 0 {
            let frame = NewFrame::without_token(node);
            self.state.stack.open(self.owner, frame, now);
            top_frame(self.owner).require_slow_path();
        }
        self.state.stack.levels_past_limit = levels;
    }

    /// Counts a call whose time is written as slices.
    pub(super) fn count_call(&mut self, node: Node) {
        let (state, one) = (&mut *self.state, Addition::new(node, Quantity::Calls, 1));
        state.units.add(state.stack.phase_of(node), 1, Ticks::ZERO);
        state.events.add(self.owner, one);
    }

    /// Adds to a node's percentiles the length of a call whose count and time are written otherwise.
    pub(super) fn write_length(&mut self, node: Node, length: Ticks) {
        let events = [
            Event::operand(length.to_bits()),
            Event::of_length(node, length, 1),
        ];
        self.state.events.write_together(self.owner, &events);
    }

    /// Closes all the calls within the frame at `depth`, whose own pops have not come.
    pub(super) fn close_above(&mut self, depth: usize, now: Timestamp) {
        self.close_frames_above(depth, now);
        self.close_untimed_within(None);
    }

    /// As `close_above`, but it leaves the untimed calls that are directly within that frame.
    pub(super) fn close_frames_above(&mut self, depth: usize, now: Timestamp) {
        self.close_past_limit(now);
        while self.owner.depth() > depth {
            self.close_untimed_within(None);
            let top = top_frame(self.owner);
            // Only a call has a pop of its own to miss.
            if top.tag().kind() == Kind::Call {
                self.count_misuse(Misuse::LeftOpen, top.token().phase(), 1);
            } else if self.state.resumed.of_top(self.owner).is_some() {
                let phase = self.state.stack.phase_of(top.tag().node());
                self.count_misuse(Misuse::LeftOpen, phase, 1);
            }
            self.close_top(now);
        }
    }

    pub(super) fn close_past_limit(&mut self, now: Timestamp) {
        let past_limit = self.state.stack.levels_past_limit;
        self.count_misuse(Misuse::LeftOpen, PhaseId::OVER_LIMIT, past_limit);
        self.set_deep_frame(0, Node::ROOT, now);
    }

    #[inline]
    pub(super) fn close_top(&mut self, now: Timestamp) {
        let top = top_frame(self.owner);
        if let Some(earlier) = self.state.resumed.of_top(self.owner)
            && !earlier.is_untimed
        {
            self.write_length(top.tag().node(), earlier.length + now.since(top.start()));
        }
        self.close_frame(top.tag(), now);
    }

    /// Closes the top frame with an event that has this tag.
    pub(super) fn close_frame(&mut self, tag: Tag, now: Timestamp) {
        let (depth, top) = (self.owner.depth(), top_frame(self.owner));
        let (start, mut length) = (top.start(), now.since(top.start()));
        let untimed = self.state.stack.untimed_below(&top);
        match tag.kind() {
            Kind::Laps => length = self.close_laps(now),
            Kind::Adopted => self.close_adopted(now),
            _ => {
                self.end_unit(now);
                let caller = (depth > ROOT_DEPTH).then(|| caller_at(self.owner, depth - 1));
                self.write_call(
                    FinishedCall { tag, start, length },
                    caller,
                    StackChange::Pop,
                );
            }
        }
        self.state.stack.untimed = untimed;
        let below = self.owner.frame(depth.saturating_sub(1));
        let caller = untimed.unwrap_or(below.tag().node());
        let is_top_level = self.state.stack.paths.edge(tag.node()).parent == Node::ROOT;
        let is_interrupt = tag.kind() == Kind::Call && is_top_level;
        if below.is_laps() || (is_interrupt && caller != Node::ROOT) {
            let of = |metric, n| Addition::new(caller, Quantity::Metric(metric), n);
            self.charge(of(Metric::Interruptions, 1));
            self.charge(of(Metric::Interrupted, length.to_bits()));
        }
        if untimed.is_some() {
            self.note_long_untimed_calls(untimed, length);
        }
    }

    /// Writes a call from the stack, and takes its time from `caller`. Folding takes it from the
    /// call's parent in the tree, so if that is another node a correction is written too.
    #[inline]
    pub(super) fn write_call(
        &mut self,
        call: FinishedCall,
        caller: Option<Node>,
        change: StackChange,
    ) {
        let (owner, state) = (self.owner, &mut *self.state);
        let edge = state.stack.paths.edge(call.tag.node());
        if let Some(caller) = caller.filter(|_| !state.units.is_empty()) {
            let calls = (call.tag.kind() == Kind::Call).into();
            state.units.add(edge.phase, calls, call.length);
            state
                .units
                .add(state.stack.phase_of(caller), 0, -call.length);
        }
        match caller.filter(|&caller| caller != edge.parent) {
            None => state.events.write_call(owner, call, change),
            Some(from) => {
                let (to, ticks) = (edge.parent, call.length);
                let moved = MovedTime { from, to, ticks };
                state.events.write_moved_call(owner, (call, moved), change);
            }
        }
    }
}
