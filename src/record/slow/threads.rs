//! The start and the end of a thread, and what a forked child's thread takes over from its parent.

use super::call_stack::{NewFrame, caller_at, has_frame_to_spare};
use super::path::SlowPath;
use super::unit_summary::SlowestUnits;
use crate::event::Kind;
use crate::fold::TreeSource;
use crate::record::lane::{ROOT_DEPTH, SharedLane};
use crate::record::token::{Place, Token};
use crate::record::tuning::{CpuMode, Tuning};
use crate::tree::Node;

impl SlowPath<'_> {
    /// Opens the root frame for a thread that has just taken the lane.
    pub(in crate::record) fn begin_thread(&mut self, tuning: Tuning) {
        let (owner, state) = (self.owner, &mut *self.state);
        // A thread that carries on in an ended one's lane shares its tree, and any other starts afresh.
        if owner.lane().threads.count() == 1 {
            state.stack.paths.clear();
            state.meter.forget_nodes();
            state.sampler.forget_nodes();
        }
        (state.tuning, state.slowest_units) = (tuning, SlowestUnits::default());
        state.resumed.clear();
        let now = state.meter.begin_thread(owner, tuning);
        // The exact mode promises a reading at every event.
        let sampling = tuning.sampling.filter(|_| tuning.cpu != CpuMode::Exact);
        let cpu_time = state.meter.cpu_time_at(now);
        (state.sampler).begin_thread(owner, (sampling, tuning.budget), cpu_time);
        let has_hot_paths = owner
            .lane()
            .hot_table()
            .is_some_and(|it| it.looks.are_wanted());
        state.stack.is_sampling = sampling.is_some_and(|it| !it.is_on_demand || has_hot_paths)
            && owner.lane().add_hot_table().is_some();
        let root = NewFrame::without_token(Node::ROOT);
        state.stack.open(owner, root, now);
    }

    pub(in crate::record) fn end_thread(&mut self) {
        if self.owner.depth() >= ROOT_DEPTH {
            self.stop_all_timers();
            let now = self.update_cpu_time();
            self.close_above(ROOT_DEPTH, now);
            self.close_top(now);
        }
        if let Some(table) = self.hot_table() {
            table.set_place(Place::NOWHERE);
            self.state.stack.is_sampling = false;
        }
    }

    /// For a thread that closes a dead one's lane, since its own clocks say nothing of that thread.
    pub fn stop_measuring_cpu(&mut self) {
        self.state.meter.stop();
    }

    /// In a forked child: opens what this thread had open in the parent, as time but not as calls.
    pub fn inherit(&mut self, parents: &SharedLane, was_sampling: bool) {
        let (owner, now) = (self.owner, self.owner.last_stamp());
        let frames = parents.frames_up_to(parents.ring.own_position().depth());
        let Some((root, phases)) = frames.split_first() else {
            return;
        };
        let place = parents.hot_place().filter(|_| was_sampling);
        let mut below = root.tag().node();
        for frame in phases {
            let untimed = frame.untimed_caller().filter(|_| was_sampling);
            self.inherit_untimed(parents, below, untimed);
            below = frame.tag().node();
            if !has_frame_to_spare(owner) {
                return;
            }
            let (token, stack) = (frame.token(), &mut self.state.stack);
            let (kind, node) = match frame.tag().kind() {
                Kind::Laps => {
                    let Some(node) = stack.node_for_laps(owner) else {
                        return;
                    };
                    self.state.laps.begin(owner.depth() + 1, now);
                    (Kind::Laps, node)
                }
                Kind::Adopted => (Kind::Adopted, caller_at(owner, owner.depth())),
                _ => {
                    let phase = parents.edge(frame.tag().node()).phase;
                    (Kind::Slice, stack.node_for(owner, phase))
                }
            };
            stack.open(owner, NewFrame { token, kind, node }, now);
        }
        self.inherit_untimed(parents, below, place.and_then(Place::node));
    }

    /// Gives frames to the parent's untimed calls above `below`, so that their tokens close something.
    fn inherit_untimed(&mut self, parents: &SharedLane, below: Node, innermost: Option<Node>) {
        let (owner, stack) = (self.owner, &mut self.state.stack);
        for call in parents.untimed_calls(below, innermost) {
            let edge = parents.edge(call);
            let token = Token::untimed(parents.place_of(edge.parent), parents.place_of(call));
            if let Some(token) = token.filter(|_| has_frame_to_spare(owner)) {
                let (kind, node) = (Kind::Slice, stack.node_for(owner, edge.phase));
                stack.open(owner, NewFrame { token, kind, node }, owner.last_stamp());
            }
        }
    }
}
