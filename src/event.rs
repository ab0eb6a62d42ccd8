//! What a ring holds, and how it is packed into 16 bytes.
//!
//! A push only notes the time in a frame on its thread's stack. The pop then writes the whole call
//! as one event, with its call path, its start and its length. An event therefore stands alone: any
//! thread can add any events to a total, in any order.

use crate::time::{Ticks, Timestamp};
use crate::tree::Node;
use timevar_profile::Metric;

/// Something that an `Add` event adds to a node's totals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantity {
    /// Calls whose length is not known.
    Calls,
    /// A correction to self time, in signed ticks. Folding takes a call's time from its parent in
    /// the tree, and this moves it when the call really ran within some other phase.
    SelfTime,
    /// Ticks of self time that were spent off the CPU.
    Wait,
    /// Ticks of self time for which that waiting is an estimate.
    Estimated,
    /// Nanoseconds of the kernel ticks that found the thread in its own code.
    UserKernelTicks,
    /// Nanoseconds of those that found it in the kernel.
    SystemKernelTicks,
    /// Untimed calls that samples stand for.
    SampledCalls,
    /// The time of those calls as the samples suggest, in signed ticks.
    SampledTime,
    /// The time of those calls as the watchdog's looks suggest. For the root, it is what all looks stand for.
    LookedTime,
    /// For the root: the number of those looks.
    Looks,
    /// Ticks of waiting in which the thread slept.
    Blocked,
    /// Ticks of waiting in which it had no core.
    Preempted,
    /// A timestamp, whose sum means nothing. It dates the causes before it, for the flight recorder.
    CausesReadAt,
    Metric(Metric),
}

impl Quantity {
    /// The quantities that the ledger works calls and times out from.
    const OF_TIME: [Self; 13] = [
        Self::Calls,
        Self::SelfTime,
        Self::Wait,
        Self::Estimated,
        Self::UserKernelTicks,
        Self::SystemKernelTicks,
        Self::SampledCalls,
        Self::SampledTime,
        Self::Blocked,
        Self::Preempted,
        Self::CausesReadAt,
        Self::LookedTime,
        Self::Looks,
    ];
    const COUNT: usize = Self::OF_TIME.len() + Metric::ALL.len();

    /// Every quantity, in the order of their indexes.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::OF_TIME
            .into_iter()
            .chain(Metric::ALL.map(Self::Metric))
    }

    #[inline(always)]
    fn index(self) -> usize {
        match self {
            Self::Calls => 0,
            Self::SelfTime => 1,
            Self::Wait => 2,
            Self::Estimated => 3,
            Self::UserKernelTicks => 4,
            Self::SystemKernelTicks => 5,
            Self::SampledCalls => 6,
            Self::SampledTime => 7,
            Self::Blocked => 8,
            Self::Preempted => 9,
            Self::CausesReadAt => 10,
            Self::LookedTime => 11,
            Self::Looks => 12,
            Self::Metric(metric) => Self::OF_TIME.len() + metric as usize,
        }
    }
}

/// An amount of a quantity, for one node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Addition {
    pub node: Node,
    pub quantity: Quantity,
    /// Sums wrap, so this may be a negative number in two's complement.
    pub amount: u64,
}

impl Addition {
    #[inline(always)]
    pub fn new(node: Node, quantity: Quantity, amount: u64) -> Self {
        Self {
            node,
            quantity,
            amount,
        }
    }

    pub fn of_ticks(node: Node, quantity: Quantity, ticks: Ticks) -> Self {
        Self::new(node, quantity, ticks.to_bits())
    }
}

/// A wrapping sum of each quantity.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub(crate) struct Quantities([u64; Quantity::COUNT]);

impl Quantities {
    pub fn get(&self, quantity: Quantity) -> u64 {
        self.0[quantity.index()]
    }

    pub fn ticks(&self, quantity: Quantity) -> Ticks {
        Ticks::from_bits(self.get(quantity))
    }

    /// `event` is of the kind `Add`.
    #[inline]
    pub fn add(&mut self, event: Event) {
        if let Some(sum) = self.0.get_mut((event.packed >> LENGTH_SHIFT) as usize) {
            *sum = sum.wrapping_add(event.value);
        }
    }
}

/// What an event is. A frame on the stack has the kind of the event that will close it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A whole call, with its start and its length.
    Call,
    /// Time in a node that does not count as a call, such as one poll of a future.
    Slice,
    /// An amount of a [`Quantity`].
    Add,
    /// A number for the next event that does not fit in it: a long length, or a counter's value.
    Operand,
    /// The time at which a counter was given the value in the `Operand` before it.
    Value,
    /// Fills the rest of a block, where a group of events does not fit in it.
    Padding,
    /// Only in frames: the frame times laps, which get their names as they end.
    Laps,
    /// Only in frames: the frame gives its time to a call path that was taken from another thread.
    Adopted,
    /// A length for the histogram, and how many untimed calls had it. It adds no time and no calls.
    Length,
}

// An event's second word holds, from its lowest bit: the node, the kind, the depth and the length.
const KIND_SHIFT: u32 = Node::BITS;
const KIND_BITS: u32 = 4;
const DEPTH_SHIFT: u32 = KIND_SHIFT + KIND_BITS;
const DEPTH_BITS: u32 = 14;
const LENGTH_SHIFT: u32 = DEPTH_SHIFT + DEPTH_BITS;

/// The longest call that fits in one event, which is about 100 ms at 2.6 GHz.
pub(crate) const MAX_SHORT_LENGTH: Ticks = Ticks((u64::MAX >> LENGTH_SHIFT) as i64);

/// An event's node and kind, and the depth of the frame that it closes, or 0 if it closes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Zeroable)]
pub(crate) struct Tag(pub u64);

impl Tag {
    #[inline(always)]
    pub const fn new(kind: Kind, node: Node, depth: usize) -> Self {
        Self(node.0 as u64 | (kind as u64) << KIND_SHIFT | (depth as u64) << DEPTH_SHIFT)
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.0 >> KIND_SHIFT & ((1 << KIND_BITS) - 1) {
            0 => Kind::Call,
            1 => Kind::Slice,
            2 => Kind::Add,
            3 => Kind::Operand,
            4 => Kind::Value,
            5 => Kind::Padding,
            6 => Kind::Laps,
            7 => Kind::Adopted,
            _ => Kind::Length,
        }
    }

    #[inline(always)]
    pub fn node(self) -> Node {
        Node(self.0 as u32 & Node::LAST)
    }

    pub fn depth(self) -> usize {
        (self.0 >> DEPTH_SHIFT) as usize & ((1 << DEPTH_BITS) - 1)
    }

    /// For a call, the index of its node. For any other kind, an index beyond every node, so that
    /// one bounds check also tests the kind.
    #[inline(always)]
    pub fn call_index(self) -> usize {
        self.0 as usize & ((1 << DEPTH_SHIFT) - 1)
    }

    /// For a frame of laps: a tag that no frame has. The end of a lap is looked up under it, so
    /// that it is not confused with a push of the same phase on that frame.
    #[inline(always)]
    pub fn for_lap(self) -> Self {
        Self(self.0 ^ 1 << KIND_SHIFT)
    }
}

/// A call or a slice that has ended.
#[derive(Clone, Copy)]
pub(crate) struct FinishedCall {
    pub tag: Tag,
    pub start: Timestamp,
    pub length: Ticks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Event {
    /// A timestamp, or an amount.
    pub value: u64,
    /// The tag, and above it a length or the index of a quantity.
    pub packed: u64,
}

impl Event {
    pub const PADDING: Self = Self {
        value: 0,
        packed: Tag::new(Kind::Padding, Node::ROOT, 0).0,
    };

    /// If the length is above `MAX_SHORT_LENGTH`, an operand must go before this event.
    #[inline(always)]
    pub fn of_call(call: FinishedCall) -> Self {
        Self {
            value: call.start.0,
            packed: call.length.to_bits() << LENGTH_SHIFT | call.tag.0,
        }
    }

    #[inline(always)]
    pub fn of_addition(addition: Addition) -> Self {
        let tag = Tag::new(Kind::Add, addition.node, 0);
        Self {
            value: addition.amount,
            packed: (addition.quantity.index() as u64) << LENGTH_SHIFT | tag.0,
        }
    }

    /// As for a call, an operand must go before this event if the length is above `MAX_SHORT_LENGTH`.
    pub fn of_length(node: Node, length: Ticks, calls: u64) -> Self {
        let length = length.max(Ticks::ZERO).to_bits();
        Self {
            value: calls,
            packed: length << LENGTH_SHIFT | Tag::new(Kind::Length, node, 0).0,
        }
    }

    pub fn operand(value: u64) -> Self {
        Self {
            value,
            packed: Tag::new(Kind::Operand, Node::ROOT, 0).0,
        }
    }

    /// The two events that give a counter's node a value at some time.
    pub fn of_value(node: Node, value: i64, time: Timestamp) -> [Self; 2] {
        let dated = Self {
            value: time.0,
            packed: Tag::new(Kind::Value, node, 0).0,
        };
        [Self::operand(value as u64), dated]
    }

    /// Whether an event of the kind `Add` adds to this quantity.
    pub fn adds_to(self, quantity: Quantity) -> bool {
        (self.packed >> LENGTH_SHIFT) as usize == quantity.index()
    }

    #[inline(always)]
    pub fn tag(self) -> Tag {
        Tag(self.packed)
    }

    #[inline(always)]
    pub fn start(self) -> Timestamp {
        Timestamp(self.value)
    }

    #[inline(always)]
    pub fn short_length(self) -> Ticks {
        Ticks::from_bits(self.packed >> LENGTH_SHIFT)
    }

    /// The length of a call or a slice, given the event before it.
    pub fn length(self, before: Option<Self>) -> Ticks {
        match before {
            Some(before) if before.tag().kind() == Kind::Operand => Ticks::from_bits(before.value),
            _ => self.short_length(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(tag: Tag, start: u64, length: Ticks) -> Event {
        let start = Timestamp(start);
        Event::of_call(FinishedCall { tag, start, length })
    }

    #[test]
    fn every_field_survives_at_zero_and_at_its_limit() {
        use Kind::*;
        assert_eq!(size_of::<Event>(), 16);
        for kind in [
            Call, Slice, Add, Operand, Value, Padding, Laps, Adopted, Length,
        ] {
            for node in [Node(0), Node(Node::LAST)] {
                for (depth, length) in [(0, MAX_SHORT_LENGTH), (16_383, Ticks::ZERO)] {
                    let event = event(Tag::new(kind, node, depth), u64::MAX, length);
                    let tag = event.tag();
                    assert_eq!((tag.kind(), tag.node(), tag.depth()), (kind, node, depth));
                    assert_eq!((event.value, event.length(None)), (u64::MAX, length));
                }
            }
        }
    }

    #[test]
    fn a_length_beyond_the_field_spills_into_no_other() {
        let (tag, length) = (
            Tag::new(Kind::Call, Node(7), 3),
            MAX_SHORT_LENGTH + Ticks(1),
        );
        let (operand, event) = (Event::operand(length.to_bits()), event(tag, 0, length));
        assert_eq!((event.packed, event.length(Some(operand))), (tag.0, length));
    }

    #[test]
    fn each_quantity_has_a_sum_of_its_own() {
        let mut sums = Quantities::default();
        for (quantity, amount) in Quantity::all().zip(1..) {
            sums.add(Event::of_addition(Addition::new(Node(3), quantity, amount)));
        }
        let found = Quantity::all().map(|quantity| sums.get(quantity));
        assert!(found.eq(1..=Quantity::COUNT as u64));
    }
}
