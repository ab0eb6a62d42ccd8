//! A thread's stack of open phases, and each call's place in the tree.
//!
//! The frames themselves are in the shared lane. Two invariants hold here:
//!
//! 1. Only `limits.depth` phases have frames. Past that, one more frame times whichever phase is on
//!    top, and each token remembers the phase below it.
//! 2. The fast path may open and close only a plain frame: one whose node is a child of the node of
//!    the frame below it. Any other frame needs a correction to self times when it closes.
//!
//! Untimed calls have no frames. A frame that opens within one stands under it in the tree, but takes
//! its time from the frame below, so it is not plain.

use super::lineage::Lineage;
use crate::event::{Kind, Tag};
use crate::phase::PhaseId;
use crate::record::lane::{Frame, LaneOwner, OwnFrame, ROOT_DEPTH, StackChange};
use crate::record::paths::PathTable;
use crate::record::token::{DeepCall, Token};
use crate::record::tuning::Limits;
use crate::time::Timestamp;
use crate::tree::{CallTree, Edge, Node, Purpose};

/// A frame that is about to be opened.
#[derive(Clone, Copy)]
pub(super) struct NewFrame {
    pub token: Token,
    pub kind: Kind,
    pub node: Node,
}

impl NewFrame {
    /// A frame that no token closes, and that counts as time but not as a call.
    pub fn without_token(node: Node) -> Self {
        let (token, kind) = (Token::INERT, Kind::Slice);
        Self { token, kind, node }
    }
}

#[inline]
pub(super) fn top_frame(owner: LaneOwner<'_>) -> OwnFrame<'_> {
    owner.frame(owner.depth())
}

#[inline]
pub(super) fn top_node(owner: LaneOwner) -> Node {
    top_frame(owner).tag().node()
}

/// The node that a phase opened on the frame at `depth` is called from. Frames of laps are passed
/// over, because a phase that opens during a lap stands beside that lap in the tree.
#[inline]
pub(super) fn caller_at(owner: LaneOwner, depth: usize) -> Node {
    let mut frames = (ROOT_DEPTH..=depth).rev().map(|depth| owner.frame(depth));
    let caller = frames.find(|frame| !frame.is_laps());
    caller.map_or(Node::ROOT, |frame| frame.tag().node())
}

/// The depth of the frame that `token` opened, if that is still open.
#[inline]
pub(super) fn depth_of(owner: LaneOwner, token: Token) -> Option<usize> {
    (ROOT_DEPTH + 1..=owner.depth()).rfind(|&depth| owner.frame(depth).token() == token)
}

#[inline]
pub(super) fn has_frame_to_spare(owner: LaneOwner) -> bool {
    owner.depth() < ROOT_DEPTH + owner.lane().limits.depth
}

#[repr(C)]
pub(in crate::record) struct CallStack {
    pub paths: PathTable,
    /// How many open phases are past the depth limit.
    pub(super) levels_past_limit: u64,
    /// Whether the thread samples hot paths.
    pub(super) is_sampling: bool,
    /// During an event: the innermost of the untimed calls that are open above the top frame.
    pub(super) untimed: Option<Node>,
}

impl CallStack {
    pub(super) fn new(limits: Limits) -> Option<Self> {
        Some(Self {
            paths: PathTable::new(limits.nodes.total())?,
            levels_past_limit: 0,
            is_sampling: false,
            untimed: None,
        })
    }

    /// A frame for a push of `phase` that is made now.
    #[inline]
    pub(super) fn new_frame(
        &self,
        owner: LaneOwner,
        phase: PhaseId,
        (kind, node): (Kind, Node),
    ) -> NewFrame {
        let token = Token::new(owner.position().to_bits(), phase);
        let token = if self.is_sampling {
            token.that_moves_place()
        } else {
            token
        };
        NewFrame { token, kind, node }
    }

    /// The innermost of the untimed calls that were open when `frame` was opened.
    #[inline]
    pub(super) fn untimed_below(&self, frame: &Frame) -> Option<Node> {
        self.is_sampling.then(|| frame.untimed_caller()).flatten()
    }

    /// The node that a phase which is opened now stands under.
    #[inline]
    pub(super) fn parent(&self, owner: LaneOwner) -> Node {
        let mut frames = (ROOT_DEPTH..=owner.depth()).rev().map(|it| owner.frame(it));
        let node_of = |frame: OwnFrame| match frame.is_laps() {
            true => self.untimed_below(&frame),
            false => Some(frame.tag().node()),
        };
        let parent = self.untimed.or_else(|| frames.find_map(node_of));
        parent.unwrap_or(Node::ROOT)
    }

    /// The innermost open call, whether it is timed or not.
    #[inline]
    pub(super) fn innermost(&self, owner: LaneOwner) -> Node {
        self.untimed.unwrap_or_else(|| top_node(owner))
    }

    /// The call past the depth limit that `token` stands for, if that is open.
    #[inline]
    pub(super) fn open_deep_call(&self, token: Token) -> Option<DeepCall> {
        let levels = 1..=self.levels_past_limit;
        let is_open = |it: &DeepCall| levels.contains(&it.level) && self.paths.is_path(it.caller);
        token.as_deep().filter(is_open)
    }

    /// The node of the untimed call that `token` stands for, if that is open, and the depth of the frame
    /// below it. After a `fork` or in a fiber, a frame may have the token too, and the innermost counts.
    pub(super) fn open_untimed_call(
        &self,
        owner: LaneOwner,
        token: Token,
    ) -> Option<(Node, usize)> {
        let node = self.node_of_untimed(owner, token)?;
        let depth = self.depth_below_untimed(owner, node)?;
        let mut above = depth + 1..=owner.depth();
        (!above.any(|it| owner.frame(it).token() == token)).then_some((node, depth))
    }

    /// The node in an untimed call's token, if the token is this thread's.
    pub(super) fn node_of_untimed(&self, owner: LaneOwner, token: Token) -> Option<Node> {
        let place = token.place_within();
        let is_ours = |it: &Node| owner.lane().place_of(*it) == place && self.paths.is_path(*it);
        place.node().filter(is_ours)
    }

    /// The depth of the frame above which an untimed call of `node` is open, if one is.
    fn depth_below_untimed(&self, owner: LaneOwner, node: Node) -> Option<usize> {
        (ROOT_DEPTH..=owner.depth()).rfind(|&depth| {
            let innermost = match depth == owner.depth() {
                true => self.untimed,
                false => self.untimed_below(&owner.frame(depth + 1)),
            };
            let mut open = (owner.lane()).untimed_calls(owner.frame(depth).tag().node(), innermost);
            innermost == Some(node) || open.any(|call| call == node)
        })
    }

    /// Closes the innermost untimed call, and returns its phase.
    pub(super) fn close_untimed(&mut self, owner: LaneOwner) -> Option<PhaseId> {
        let Edge { parent, phase } = self.paths.edge(self.untimed?);
        self.untimed = Some(parent).filter(|&it| it != top_node(owner) && !it.is_section());
        Some(phase)
    }

    /// The node for a call of `phase` that is made now.
    #[inline]
    pub(super) fn node_for(&mut self, owner: LaneOwner, phase: PhaseId) -> Node {
        let edge = Edge::new(self.parent(owner), phase);
        let node = self.paths.tree(owner).find_or_add(edge, Purpose::Path);
        node.unwrap_or_else(|| self.node_over_limit(owner, phase))
    }

    /// The node for a call of `phase` that is made now, and that can have no path of its own.
    #[cold]
    pub(super) fn node_over_limit(&mut self, owner: LaneOwner, phase: PhaseId) -> Node {
        let (caller, mut tree) = (self.parent(owner), self.paths.tree(owner));
        owner.note_reparented_call();
        tree.over_limit_node(caller, phase).unwrap_or_else(|| {
            let has_caller = caller != Node::ROOT;
            owner.lane().counters.detached_calls.add(has_caller.into());
            tree.detached_node(phase)
        })
    }

    /// The node for laps that begin now. It only collects what is charged to the open lap.
    pub(super) fn node_for_laps(&mut self, owner: LaneOwner) -> Option<Node> {
        let edge = Edge::new(self.innermost(owner), PhaseId::LAPS);
        self.paths.tree(owner).find_or_add(edge, Purpose::PerPhase)
    }

    /// The node for `phase` at the top of the tree, if it has room.
    pub(super) fn top_level_node(&mut self, owner: LaneOwner, phase: PhaseId) -> Option<Node> {
        let edge = Edge::new(Node::ROOT, phase);
        self.paths.tree(owner).find_or_add(edge, Purpose::Path)
    }

    /// The node of a call path, or of as much of it as the tree has room for.
    pub(super) fn node_of_path(
        &mut self,
        owner: LaneOwner,
        phases: impl Iterator<Item = PhaseId>,
    ) -> Node {
        let mut tree = self.paths.tree(owner);
        phases.fold(Node::ROOT, |parent, phase| {
            let child = tree.find_or_add(Edge::new(parent, phase), Purpose::Path);
            child.unwrap_or(parent)
        })
    }

    #[inline]
    pub(super) fn open(&mut self, owner: LaneOwner, new: NewFrame, now: Timestamp) {
        let (position, [below, frame]) = owner.top();
        let tag = Tag::new(new.kind, new.node, position.depth() + 1);
        let is_under_top = self.paths.edge(new.node).parent == below.tag().node();
        let untimed = self.untimed.take();
        let is_plain =
            is_under_top && untimed.is_none() && !below.is_laps() && new.kind != Kind::Adopted;
        let token = match new.kind {
            Kind::Laps => new.token.with_fast_laps(),
            _ if is_plain => new.token,
            _ => new.token.with_slow_pop(),
        };
        frame.set_untimed_caller(untimed);
        frame.open(token, tag, now);
        owner.publish(position.moved(0, StackChange::Push));
    }

    /// If the push that has just given `token` opened a plain frame, the fast path can repeat it.
    #[inline]
    pub(super) fn allow_fast_push(&mut self, owner: LaneOwner, token: Token) {
        let (top, below) = (
            top_frame(owner),
            owner.frame(owner.depth().saturating_sub(1)),
        );
        let node = top.tag().node();
        if top.token() == token && token.phase() == self.phase_of(node) {
            self.paths.note_push(node);
            if top.has_token(token) {
                self.paths.set_shortcut(node, below.tag(), top.tag());
            }
        }
    }

    /// Lets the fast path end laps of `phase` on the top frame as calls of `node`.
    pub(super) fn allow_fast_lap(&mut self, owner: LaneOwner, phase: PhaseId, node: Node) {
        let (laps, depth) = (top_frame(owner).tag(), owner.depth());
        // A shortcut is kept in a child of the frame's node, so the laps' node gets one just for that.
        let edge = Edge::new(laps.node(), phase);
        let holder = self.paths.tree(owner).find_or_add(edge, Purpose::PerPhase);
        let is_plain = self.paths.edge(node).parent == caller_at(owner, depth);
        if let Some(holder) = holder.filter(|_| is_plain) {
            let call = Tag::new(Kind::Call, node, depth);
            self.paths.set_shortcut(holder, laps.for_lap(), call);
        }
    }

    #[inline]
    pub(super) fn phase_of(&self, node: Node) -> PhaseId {
        self.paths.edge(node).phase
    }

    /// The call path that is open.
    pub(super) fn lineage(&self, owner: LaneOwner) -> Lineage {
        let innermost = self.paths.edge(self.parent(owner));
        let outwards =
            std::iter::successors(Some(innermost), |it| Some(self.paths.edge(it.parent)));
        let phases = outwards.take_while(|edge| !edge.parent.is_section());
        Lineage::from_innermost(phases.map(|edge| edge.phase))
    }

    /// Makes the count of phases past the depth limit agree with the frames again, after a signal
    /// handler has jumped out between a change to one and a change to the other.
    pub(super) fn repair(&mut self, owner: LaneOwner) {
        let has_deep_frame = owner.depth() > ROOT_DEPTH + owner.lane().limits.depth;
        self.levels_past_limit = if has_deep_frame {
            self.levels_past_limit.max(1)
        } else {
            0
        };
    }
}
