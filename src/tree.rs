//! A thread's call tree: its nodes, and where a call goes when the tree has reached a limit.
//!
//! A node is a call path: a phase under a parent node. Nodes are numbered as they are added, so a
//! parent's number is always lower than its child's. Figures that stand beside the stack, such as
//! spans and counters, are nodes too, under a parent that names their section.

use crate::phase::PhaseId;
use timevar_profile::raw::Section;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Zeroable)]
pub(crate) struct Node(pub u32);

impl Node {
    /// The thread itself, whose self time is the time outside every phase.
    pub const ROOT: Self = Self(0);
    pub const BITS: u32 = 18;
    pub const LAST: u32 = (1 << Self::BITS) - 1;

    // The highest numbers are not nodes. Each is the parent of one section's rows.
    pub const THREAD: Self = Self(Self::LAST);
    pub const LEFT_OPEN: Self = Self(Self::LAST - 1);
    pub const NOT_OPEN: Self = Self(Self::LAST - 2);
    pub const SPAN: Self = Self(Self::LAST - 3);
    pub const WALL_SPAN: Self = Self(Self::LAST - 4);
    pub const COUNTER: Self = Self(Self::LAST - 5);
    pub const GAUGE: Self = Self(Self::LAST - 6);
    pub const UNIT: Self = Self(Self::LAST - 7);
    pub const SELECTED_UNIT: Self = Self(Self::LAST - 8);

    /// The section that this number stands for, if it is not a node's.
    pub fn section(self) -> Option<Section> {
        Some(match self {
            Self::THREAD => Section::Thread,
            Self::LEFT_OPEN => Section::LeftOpen,
            Self::NOT_OPEN => Section::NotOpen,
            Self::SPAN => Section::Span,
            Self::WALL_SPAN => Section::WallSpan,
            Self::COUNTER => Section::Counter,
            Self::GAUGE => Section::Gauge,
            Self::UNIT => Section::Unit,
            Self::SELECTED_UNIT => Section::SelectedUnit,
            _ => return None,
        })
    }

    pub fn is_section(self) -> bool {
        self.section().is_some()
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What defines a node: its parent, and its phase.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub parent: Node,
    pub phase: PhaseId,
}

impl Edge {
    pub const OF_ROOT: Self = Self::new(Node::THREAD, PhaseId::UNATTRIBUTED);

    pub const fn new(parent: Node, phase: PhaseId) -> Self {
        Self { parent, phase }
    }

    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        u64::from(self.parent.0) << 16 | u64::from(self.phase.0)
    }

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self::new(Node((bits >> 16) as u32), PhaseId(bits as u16))
    }
}

/// What a new node is for. Each purpose may use the room of those before it, and some more, so that
/// a program with too many call paths still has room for the nodes that keep its totals right.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// An ordinary call path.
    Path,
    /// A call that is past a limit, under the phase that encloses it.
    OverLimit,
    /// One node per phase: a row of some section, or a call that found no other room.
    PerPhase,
    /// The two nodes that take whatever is left.
    LastResort,
}

/// How many nodes a tree may have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct NodeLimits {
    pub paths: usize,
    pub over_limit: usize,
    pub per_phase: usize,
}

impl NodeLimits {
    /// A node for this purpose is added only while the tree has fewer than this.
    pub fn up_to(self, purpose: Purpose) -> usize {
        match purpose {
            Purpose::Path => self.paths,
            Purpose::OverLimit => self.paths + self.over_limit,
            Purpose::PerPhase => self.total() - 2,
            Purpose::LastResort => self.total(),
        }
    }

    pub fn total(self) -> usize {
        self.paths + self.over_limit + self.per_phase
    }
}

/// Below an `(over the limit)` node, a path holds at most this many different phases.
const MAX_OVER_LIMIT_PHASES: usize = 64;

/// A call tree that can be added to.
pub(crate) trait CallTree {
    fn edge(&self, node: Node) -> Edge;

    /// The node of `edge`, which is added if there is room for its purpose.
    fn find_or_add(&mut self, edge: Edge, purpose: Purpose) -> Option<Node>;

    /// The node for a call of `phase` within `caller` that is too deep, or one path too many.
    ///
    /// Such calls go under an `(over the limit)` node, which is a child of the last phase that had
    /// a path of its own. Below that node, a path lists each open phase once, outermost first, and
    /// then the phase on top. Recursion therefore needs few nodes, and every open phase still has
    /// the time in its total.
    fn over_limit_node(&mut self, caller: Node, phase: PhaseId) -> Option<Node> {
        let parent = match over_limit_path(|node| self.edge(node), caller) {
            None => {
                let heading = Edge::new(caller, PhaseId::OVER_LIMIT);
                self.find_or_add(heading, Purpose::OverLimit)?
            }
            Some(path) if path.ends_in_repeat => self.edge(caller).parent,
            Some(_) => caller,
        };
        if phase == PhaseId::OVER_LIMIT {
            return Some(parent);
        }
        self.find_or_add(Edge::new(parent, phase), Purpose::OverLimit)
    }

    /// The node for a call of `phase` that `over_limit_node` had no room for. It is at the top of
    /// the tree, so the call's count and self time are right, but its callers' totals lack it.
    fn detached_node(&mut self, phase: PhaseId) -> Node {
        let heading = Edge::new(Node::ROOT, PhaseId::OVER_LIMIT);
        let parent = self
            .find_or_add(heading, Purpose::LastResort)
            .unwrap_or(Node::ROOT);
        self.find_or_add(Edge::new(parent, phase), Purpose::PerPhase)
            .or_else(|| self.find_or_add(Edge::new(parent, PhaseId::OTHER), Purpose::LastResort))
            .unwrap_or(parent)
    }
}

/// The part of a call path that lies below an `(over the limit)` node.
pub(crate) struct OverLimitPath {
    /// The number of nodes in it.
    pub len: usize,
    /// Its last phase is also further up in it, or is one too many.
    ends_in_repeat: bool,
}

/// The part of `node`'s path below the nearest `(over the limit)` node, if there is one.
pub(crate) fn over_limit_path(edge_of: impl Fn(Node) -> Edge, node: Node) -> Option<OverLimitPath> {
    let above = |edge: &Edge| (!edge.parent.is_section()).then(|| edge_of(edge.parent));
    let upwards = || std::iter::successors(Some(edge_of(node)), above);
    let len = upwards()
        .take(MAX_OVER_LIMIT_PHASES + 2)
        .position(|edge| edge.phase == PhaseId::OVER_LIMIT)?;
    let last = edge_of(node).phase;
    let is_repeat = upwards().take(len).skip(1).any(|edge| edge.phase == last);
    Some(OverLimitPath {
        len,
        ends_in_repeat: is_repeat || len > MAX_OVER_LIMIT_PHASES,
    })
}
