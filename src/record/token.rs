//! The number that a push returns, and that its pop hands back, and the place in the call tree that
//! the token of an untimed call leads back to.

use crate::phase::PhaseId;
use crate::tree::Node;

/// Names one push. From its lowest bit it holds the phase (16 bits), two flags, and the low bits of
/// the ring's position before the push, which no two pushes of one thread share. The token of an
/// untimed call is two [`Place`]s instead: the one within the call above the one around it.
///
/// The frame keeps a copy. The fast path pops only if that copy equals the token that it is given,
/// so setting a flag in the copy sends the pop to the slow path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Token(pub u64);

/// What a token holds in place of a position, if its push was past the depth limit.
#[derive(Clone, Copy)]
pub(super) struct DeepCall {
    /// The node that was on top before the push.
    pub caller: Node,
    /// How far past the limit the push went, from 1.
    pub level: u64,
}

impl DeepCall {
    pub const MAX_LEVEL: u64 = u64::MAX >> LEVEL_SHIFT;
}

/// Set only in a frame's copy: the pop must take the slow path.
const NEEDS_SLOW_POP: u64 = 1 << 16;
const IS_DEEP: u64 = 1 << 17;
/// In a frame's copy, both flags mean that it times laps, and that the fast path may end the next.
const HAS_FAST_LAPS: u64 = NEEDS_SLOW_POP | IS_DEEP;
/// The thread samples hot paths, so the pop has to move its place. A position's lowest bits are
/// always zero, which leaves this bit free.
const MOVES_PLACE: u64 = 1 << 18;
const POSITION_SHIFT: u32 = 18;
const CALLER_SHIFT: u32 = 19;
const LEVEL_SHIFT: u32 = CALLER_SHIFT + Node::BITS;

/// A node in one thread's call tree, as the innermost open call, whether timed or not.
///
/// From its lowest bit it holds the node's first slot in the thread's `HotTable` (16 bits), the same
/// three bits as a token, two flags, ten bits that differ from lane to lane, and a bit that says that
/// it is a node at all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place(u64);

/// The watchdog has asked for the next push or pop to take the slow path.
const CHECK_IN: u64 = 1 << 19;
/// Set only in a token: the call is being sampled, so its pop must read the clock.
const IS_SAMPLE: u64 = 1 << 20;
const LANE_SHIFT: u32 = 21;
const IS_NODE: u64 = 1 << 31;
/// The first slots of two nodes in a row are this far apart. It is odd, so no two nodes have the same,
/// and multiplying by its inverse gives the node back.
const SLOT_STRIDE: u16 = 61;
const INVERSE_STRIDE: u16 = 38_677;
const _: () = assert!(SLOT_STRIDE.wrapping_mul(INVERSE_STRIDE) == 1);

impl Place {
    pub const MAX_NODES: usize = 1 << 16;
    /// A place at which no path is hot.
    pub const NOWHERE: Self = Self(MOVES_PLACE);

    #[inline(always)]
    pub fn new(node: Node, lane_number: u64) -> Self {
        let first_slot = u32::from((node.0 as u16).wrapping_mul(SLOT_STRIDE));
        let bits = (lane_number as u32) << LANE_SHIFT | first_slot;
        match node.index() < Self::MAX_NODES {
            true => Self(IS_NODE | MOVES_PLACE | u64::from(bits)),
            false => Self::NOWHERE,
        }
    }

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn node(self) -> Option<Node> {
        let number = (self.0 as u16).wrapping_mul(INVERSE_STRIDE);
        (self.0 & IS_NODE != 0).then_some(Node(number.into()))
    }

    pub fn wants_check_in(self) -> bool {
        self.0 & CHECK_IN != 0
    }

    pub fn with_check_in(self) -> Self {
        Self(self.0 | CHECK_IN)
    }

    pub fn without_flags(self) -> Self {
        Self(self.0 & !(CHECK_IN | IS_SAMPLE))
    }
}

impl Token {
    /// Stands for a push that recorded nothing.
    pub const INERT: Self = Self(0);

    /// Stands for a thread's visit to another run. It is a deep token of level 0, which no push gives.
    pub const ENDS_VISIT: Self = Self(IS_DEEP | 1 << CALLER_SHIFT);

    /// A number from outside must not pass for a frame's own copy, so it loses that flag.
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits & !NEEDS_SLOW_POP)
    }

    #[inline(always)]
    pub(super) fn new(position_bits: u64, phase: PhaseId) -> Self {
        Self(position_bits << POSITION_SHIFT | u64::from(phase.0))
    }

    pub fn never_pushed(phase: PhaseId) -> Self {
        let (caller, level) = (Node::ROOT, 0);
        Self::deep(phase, DeepCall { caller, level })
    }

    pub(super) fn deep(phase: PhaseId, call: DeepCall) -> Self {
        let place = call.level << LEVEL_SHIFT | u64::from(call.caller.0) << CALLER_SHIFT;
        Self(place | IS_DEEP | u64::from(phase.0))
    }

    pub(super) fn as_deep(self) -> Option<DeepCall> {
        (self.0 & IS_DEEP != 0).then_some(DeepCall {
            caller: Node((self.0 >> CALLER_SHIFT) as u32 & Node::LAST),
            level: self.0 >> LEVEL_SHIFT,
        })
    }

    /// The token of a timed call on a thread that samples hot paths. Its upper half is no place.
    #[inline(always)]
    pub(super) fn that_moves_place(self) -> Self {
        const TOP_BITS: u64 = 0b11 << 62;
        Self(self.0 & !TOP_BITS | 1 << 62 | MOVES_PLACE)
    }

    #[inline(always)]
    pub fn moves_place(self) -> bool {
        self.0 & MOVES_PLACE != 0
    }

    /// The token of the untimed calls that lead from one place to another, if both are nodes.
    pub(super) fn untimed(around: Place, within: Place) -> Option<Self> {
        around.node().and(within.node())?;
        Some(Self(within.to_bits() << 32 | around.to_bits()))
    }

    pub(super) fn is_untimed(self) -> bool {
        self.moves_place() && self.place_within().node().is_some()
    }

    #[inline(always)]
    pub(super) fn place_within(self) -> Place {
        Place::from_bits(self.0 >> 32)
    }

    #[inline(always)]
    pub(super) fn place_around(self) -> Place {
        Place::from_bits((self.0 as u32).into())
    }

    pub(super) fn as_sample(self) -> Self {
        Self(self.0 | IS_SAMPLE << 32)
    }

    #[inline(always)]
    pub fn is_sample(self) -> bool {
        const BITS: u64 = (IS_NODE | IS_SAMPLE) << 32;
        self.0 & BITS == BITS
    }

    /// For an untimed call: the token that it would have if it were not being sampled.
    pub(super) fn without_sample(self) -> Self {
        Self(self.0 & !(IS_SAMPLE << 32))
    }

    pub(super) fn phase(self) -> PhaseId {
        PhaseId(self.0 as u16)
    }

    /// The token that the push returned, given a frame's copy.
    pub(super) fn without_flags(self) -> Self {
        Self(self.0 & !HAS_FAST_LAPS)
    }

    pub(super) fn with_slow_pop(self) -> Self {
        Self(self.without_flags().0 | NEEDS_SLOW_POP)
    }

    #[inline(always)]
    pub(super) fn with_fast_laps(self) -> Self {
        Self(self.0 | HAS_FAST_LAPS)
    }
}
