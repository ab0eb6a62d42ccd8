//! The events of a thread that samples hot paths, whose open calls may have no frames.
//!
//! Such calls only move the thread's place in its `HotTable`. So each slow event begins by finding out
//! which of them are open, and ends by putting the place back.

use super::call_stack::top_node;
use super::hot::{MIN_STALL, SampleTimes};
use super::misuse::Misuse;
use super::path::SlowPath;
use crate::phase::PhaseId;
use crate::record::lane::{HotTable, ROOT_DEPTH};
use crate::record::token::Token;
use crate::time::{Ticks, Timestamp};
use crate::tree::Node;

impl<'a> SlowPath<'a> {
    /// The thread's table, if it samples hot paths.
    #[inline]
    pub fn hot_table(&self) -> Option<&'a HotTable> {
        let lane = self.state.stack.is_sampling.then_some(self.owner.lane());
        lane?.hot_table()
    }

    /// Finds out which untimed calls are open, and does what the watchdog has asked for.
    #[inline(never)]
    pub(super) fn catch_up_with_untimed_calls(&mut self, table: &HotTable) {
        let (owner, state, top) = (self.owner, &mut *self.state, top_node(self.owner));
        // A wrong token, or a jump out of a signal handler, can leave the place somewhere else.
        let parent = |&node: &Node| Some(state.stack.paths.edge(node).parent);
        let mut outwards = std::iter::successors(table.place().node(), parent);
        let anchor = outwards.find(|&node| node == top || !state.sampler.was_ever_hot(node));
        let untimed = table
            .place()
            .node()
            .filter(|&it| it != top && anchor == Some(top));
        state.stack.untimed = untimed;
        let wants_check_in = table.place().wants_check_in();
        state.sampler.begin_event(wants_check_in);
        let cpu_time = state.meter.cpu_time_at(owner.last_stamp());
        if state.sampler.wants_hot_paths(owner, cpu_time) {
            (state.sampler).promote((owner, table), &state.stack.paths, cpu_time);
        }
        if wants_check_in || table.looks.count() != state.sampler.looks_taken {
            self.check_in(table);
        }
    }

    /// Whether a thread that times every call should now begin to sample. The first to find that it
    /// should has to wait for the watchdog, which only the aggregator can start.
    #[inline]
    pub fn should_begin_sampling(&mut self) -> bool {
        let (owner, state) = (self.owner, &mut *self.state);
        let cpu_time = state.meter.cpu_time_at(owner.last_stamp());
        if state.stack.is_sampling || !state.sampler.wants_hot_paths(owner, cpu_time) {
            return false;
        }
        let context = owner.lane().context;
        let has_watchdog = context.watchdog.is_registered();
        let is_waiting = context.wants_watchdog.is_on() && !has_watchdog;
        if is_waiting || !state.sampler.has_candidate(owner, &state.stack.paths) {
            return false;
        }
        if !has_watchdog {
            context.wants_watchdog.switch_on();
            context.aggregator.wake();
        }
        has_watchdog
    }

    /// From now on the thread's pushes and pops have to go by way of the table that this returns.
    #[cold]
    pub fn begin_sampling(&mut self) -> Option<&'a HotTable> {
        let table = self.owner.lane().add_hot_table()?;
        // The tokens of the frames that are open do not say that their pops have to move the place.
        for frame in (ROOT_DEPTH..=self.owner.depth()).map(|it| self.owner.frame(it)) {
            frame.set_untimed_caller(None);
            if !frame.is_laps() {
                frame.require_slow_path();
            }
        }
        self.state.stack.is_sampling = true;
        Some(table)
    }

    /// Gives the open untimed calls, from `innermost` outwards, a length that they are known to have
    /// reached, if it is long. It then shows in their maximums, and can set off a trace.
    pub(super) fn note_long_untimed_calls(&mut self, innermost: Option<Node>, length: Ticks) {
        let (owner, lane) = (self.owner, self.owner.lane());
        if length >= lane.context.clock.rate().ticks(MIN_STALL) {
            for node in lane.untimed_calls(top_node(owner), innermost) {
                self.write_length(node, length);
            }
        }
    }

    /// Returns the token for the untimed call that has just been opened, whose path is due a sample.
    /// If the token is a sample's, the caller notes the time.
    pub fn begin_sample(&mut self, token: Token) -> Token {
        let (owner, node) = (self.owner, token.place_within().node());
        let mut begin = |(table, node)| self.state.sampler.begin_sample(owner, table, node);
        match owner.lane().hot_table().zip(node).is_some_and(&mut begin) {
            true => token.as_sample(),
            false => token,
        }
    }

    /// Takes the sample of a call that is about to be popped.
    pub fn end_sample(&mut self, token: Token, times: SampleTimes) {
        let node = token.place_within().node();
        let innermost = self.state.stack.untimed.filter(|&it| Some(it) == node);
        if let Some((table, node)) = self.hot_table().zip(innermost) {
            let state = &mut *self.state;
            (state.sampler).end_sample((self.owner, table), (node, times), &mut state.events);
        }
    }

    /// As `pop`, but it reads the clock only if there are frames to close.
    pub(super) fn pop_untimed(&mut self, token: Token) -> Option<Timestamp> {
        let (owner, stack) = (self.owner, &self.state.stack);
        let Some((node, depth)) = stack.open_untimed_call(owner, token) else {
            let node = stack.node_of_untimed(owner, token);
            return self.pop_frame(token, node.map_or(PhaseId::OTHER, |it| stack.phase_of(it)));
        };
        let now = self.close_within_untimed(node, depth);
        self.state.stack.close_untimed(owner);
        now
    }

    /// Closes all within the untimed call of `node`, which is open above the frame at `depth`.
    pub(super) fn close_within_untimed(&mut self, node: Node, depth: usize) -> Option<Timestamp> {
        let owner = self.owner;
        let now = (owner.depth() > depth).then(|| self.stamp());
        if let Some(now) = now {
            self.close_frames_above(depth, now);
        }
        self.close_untimed_within(Some(node));
        now
    }

    /// Closes the untimed calls within that of `node`, or else all, whose own pops have not come.
    #[inline]
    pub(super) fn close_untimed_within(&mut self, node: Option<Node>) {
        while self.state.stack.untimed != node
            && let Some(phase) = self.state.stack.close_untimed(self.owner)
        {
            self.count_misuse(Misuse::LeftOpen, phase, 1);
        }
    }

    #[inline]
    pub(super) fn add_untimed_calls_to_unit(&mut self) {
        if let Some(table) = self.hot_table() {
            let state = &mut *self.state;
            (state.sampler).add_calls_to_unit(table, &state.stack.paths, &mut state.units);
        }
    }
}
