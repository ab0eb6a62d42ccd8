//! Where a thread is in its call tree, as any thread or a signal handler can read it at any time. A thread
//! that is in an event may be found on either side of that event.

use super::lane::{ROOT_DEPTH, SharedLane};
use super::token::Place;
use crate::fold::TreeSource;
use crate::phase::PhaseId;
use crate::time::Timestamp;
use crate::tree::Node;
use bytemuck::Zeroable;

/// The starts of a thread's innermost timed calls, by which a unit or a trace knows what belongs to it. The
/// lowest bit of each says that the call may be a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Zeroable)]
pub(crate) struct OpenCalls([u64; 8]);

impl OpenCalls {
    /// The number by which `units` gives the unit that began at `start`.
    pub fn key_of(start: Timestamp) -> u64 {
        start.0 | 1
    }

    pub fn units(&self) -> impl Iterator<Item = u64> {
        self.0.into_iter().filter(|start| start & 1 == 1)
    }

    pub fn starts(&self) -> impl Iterator<Item = Timestamp> {
        self.0.into_iter().filter(|&it| it != 0).map(Timestamp)
    }
}

impl SharedLane {
    fn innermost_node(&self) -> Node {
        let top = self.frames_up_to(self.ring.position().depth()).last();
        let top = top.map_or(Node::ROOT, |frame| frame.tag().node());
        let place = self.hot_place().and_then(Place::node);
        let is_untimed = self.untimed_calls(top, place).next().is_some();
        place.filter(|_| is_untimed).unwrap_or(top)
    }

    /// The open phases, timed or not, from the innermost outwards.
    pub fn open_phases(&self) -> impl Iterator<Item = PhaseId> {
        // A parent has a lower number, so this ends even if the tree is being replaced.
        let parent = |&node: &Node| Some(self.edge(node).parent).filter(|it| *it < node);
        let nodes = std::iter::successors(Some(self.innermost_node()), parent);
        (nodes.take_while(|&it| it != Node::ROOT)).map(|it| self.edge(it).phase)
    }

    pub fn innermost_phase(&self) -> PhaseId {
        self.open_phases().next().unwrap_or(PhaseId::UNATTRIBUTED)
    }

    pub fn open_calls(&self) -> OpenCalls {
        let frames = self.frames_up_to(self.ring.position().depth());
        let mut calls = OpenCalls::default();
        for (start, frame) in calls.0.iter_mut().zip(frames.iter().skip(ROOT_DEPTH).rev()) {
            *start = frame.start().0 & !1 | u64::from(frame.needs_slow_pop());
        }
        calls
    }
}
