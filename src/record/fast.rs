//! The fast path: an ordinary push, pop, lap or span, on the recording thread.
//!
//! Each method either records the whole event or changes nothing and returns `None`, and then the
//! slow path does all of it. One store, of the ring's position, makes an event take effect, so a
//! signal handler that jumps out at any instruction leaves the lane in order.
//!
//! Each instruction here costs a scope about 0.3% on some processors. On others, a read of the
//! counter waits for the loads before it, so the lookups come after it, where they overlap with what
//! follows. After any change, check the disassembly and the benchmarks `scope` and `instructions`.

use super::lane::{HotTable, LaneOwner, OwnFrame, Position, StackChange};
use super::slow::OwnerState;
use super::token::Token;
use crate::event::{Addition, Event, FinishedCall, Kind, MAX_SHORT_LENGTH, Quantity, Tag};
use crate::phase::PhaseId;
use crate::time::{Ticks, Timestamp};
use timevar_profile::Metric;

/// Tells the compiler to lay the calling branch out of line.
#[cold]
#[inline]
pub(super) fn unlikely() {}

/// Leaves the fast path, by a branch that is laid out of line, unless the condition holds.
macro_rules! require {
    ($condition:expr) => {
        if !$condition {
            unlikely();
            return None;
        }
    };
}

/// How far the fast path may go on by itself. The slow path sets this at the end of each event.
#[derive(Default)]
pub(super) struct FastLimits {
    /// After a longer gap between events, the thread's CPU clock may need reading. It is zero while
    /// the fast path is closed, as it is when the counter is not the clock.
    pub max_gap: Ticks,
    /// When a kernel tick next needs attention.
    pub next_kernel_tick: Timestamp,
    /// The end of the ring's current block. The slow path makes room for the next.
    pub block_end: Position,
}

pub(super) struct FastPath<'a> {
    pub owner: LaneOwner<'a>,
    pub state: &'a mut OwnerState,
}

impl<'a> FastPath<'a> {
    /// Reads the counter, if that ends a short gap in which no kernel tick fell.
    #[inline(always)]
    fn stamp(&self, read_counter: impl FnOnce() -> Timestamp) -> Option<Timestamp> {
        let now = read_counter();
        require!((now - self.owner.last_stamp()).is_within(self.state.fast_limits.max_gap));
        require!(now.is_before(self.state.fast_limits.next_kernel_tick));
        Some(now)
    }

    /// The position and the top frame, if the ring's block has room for an event. A closed fast path
    /// has no room, so this also shows that the counter may be read.
    #[inline(always)]
    fn top_with_room(&self) -> Option<(Position, OwnFrame<'a>)> {
        let (position, [top, _]) = self.owner.top();
        require!(position.is_before(self.state.fast_limits.block_end));
        Some((position, top))
    }

    /// Writes a call from `start` until `now`, if its length fits in one event.
    #[inline(always)]
    fn write_call(
        &self,
        position: Position,
        tag: impl FnOnce() -> Tag,
        (start, now): (Timestamp, Timestamp),
    ) -> Option<()> {
        let length = now - start;
        require!(length.is_within(MAX_SHORT_LENGTH));
        self.owner.set_last_stamp(now);
        self.owner.prefetch_after(position);
        let tag = tag();
        let call = FinishedCall { tag, start, length };
        self.owner.write(position, Event::of_call(call));
        Some(())
    }

    #[inline(always)]
    pub fn push(self, phase: PhaseId, read_counter: impl FnOnce() -> Timestamp) -> Option<Token> {
        self.push_with(phase, read_counter, |token, _| token)
    }

    /// `prepare` is given the token and the frame before that is opened, and may change the token.
    #[inline(always)]
    fn push_with(
        &self,
        phase: PhaseId,
        read_counter: impl FnOnce() -> Timestamp,
        prepare: impl FnOnce(Token, OwnFrame) -> Token,
    ) -> Option<Token> {
        let (position, [top, frame]) = self.owner.top();
        // Unless the counter is the clock, reading it may be slow or forbidden.
        require!(self.state.fast_limits.max_gap != Ticks::ZERO);
        let parent = top.tag();
        let now = self.stamp(read_counter)?;
        // The slow path leaves no shortcut at the depth limit, so this checks the depth too.
        let tag = self.state.stack.paths.shortcut(parent, phase)?;
        let token = prepare(Token::new(position.to_bits(), phase), frame);
        self.owner.set_last_stamp(now);
        frame.open(token, tag, now);
        self.owner.publish(position.moved(0, StackChange::Push));
        Some(token)
    }

    #[inline(always)]
    pub fn pop(&self, token: Token, read_counter: impl FnOnce() -> Timestamp) -> Option<()> {
        let (position, top) = self.top_with_room()?;
        let now = self.stamp(read_counter)?;
        require!(top.has_token(token));
        self.write_call(position, || top.own_tag(), (top.start(), now))?;
        self.owner.publish(position.moved(1, StackChange::Pop));
        Some(())
    }

    /// Runs a timed push or pop on a thread that samples hot paths, if no untimed call is open and the
    /// watchdog wants nothing. The thread's place then follows the stack.
    #[inline(always)]
    fn moving_place<R>(&self, table: &HotTable, event: impl FnOnce() -> Option<R>) -> Option<R> {
        let place_of_top = || self.owner.lane().place_in(&self.owner.top().1[0]);
        require!(table.place() == place_of_top());
        let result = event()?;
        table.set_place(place_of_top());
        Some(result)
    }

    #[inline(always)]
    pub fn push_and_move(
        self,
        table: &HotTable,
        phase: PhaseId,
        read_counter: impl FnOnce() -> Timestamp,
    ) -> Option<Token> {
        let prepare = |token: Token, frame: OwnFrame| {
            frame.set_untimed_caller(None);
            token.that_moves_place()
        };
        self.moving_place(table, || self.push_with(phase, read_counter, prepare))
    }

    #[inline(always)]
    pub fn pop_and_move(
        self,
        table: &HotTable,
        token: Token,
        read_counter: impl FnOnce() -> Timestamp,
    ) -> Option<()> {
        self.moving_place(table, || self.pop(token, read_counter))
    }

    #[inline(always)]
    pub fn end_lap(
        self,
        laps: Token,
        phase: PhaseId,
        read_counter: impl FnOnce() -> Timestamp,
    ) -> Option<()> {
        let (position, top) = self.top_with_room()?;
        require!(top.has_token(laps.with_fast_laps()));
        let parent = top.tag().for_lap();
        let now = self.stamp(read_counter)?;
        let tag = self.state.stack.paths.shortcut(parent, phase)?;
        self.write_call(position, || tag, (top.start(), now))?;
        self.owner.publish(position.moved(1, StackChange::None));
        top.restart(now);
        Some(())
    }

    #[inline(always)]
    pub fn start_timer(
        self,
        phase: PhaseId,
        read_counter: impl FnOnce() -> Timestamp,
    ) -> Option<()> {
        let node = self.state.idle_timer(phase)?;
        require!(self.state.fast_limits.max_gap != Ticks::ZERO);
        let now = self.stamp(read_counter)?;
        self.owner.set_last_stamp(now);
        self.state.start_timer(node, now);
        Some(())
    }

    /// Stops a timer and writes its span, if nothing but wall time was measured in that.
    #[inline(always)]
    pub fn stop_timer(
        self,
        phase: PhaseId,
        read_counter: impl FnOnce() -> Timestamp,
    ) -> Option<()> {
        let (node, start) = self.state.timer_with_only_wall_time(phase)?;
        let (position, _) = self.top_with_room()?;
        let now = self.stamp(read_counter)?;
        self.write_call(position, || Tag::new(Kind::Call, node, 0), (start, now))?;
        self.owner.publish(position.moved(1, StackChange::None));
        self.state.stop_timer(node);
        Some(())
    }

    /// Counts memory for the phase on top.
    #[inline(always)]
    pub fn add_bytes(self, bytes: u64) -> Option<()> {
        let (position, top) = self.top_with_room()?;
        require!(!top.is_laps());
        let table = self.owner.lane().hot_table();
        let innermost = table.and_then(|table| table.place().node());
        let addition = Addition::new(
            innermost.unwrap_or(top.tag().node()),
            Quantity::Metric(Metric::Bytes),
            bytes,
        );
        self.owner.write(position, Event::of_addition(addition));
        self.owner.publish(position.moved(1, StackChange::None));
        self.state.bytes = self.state.bytes.wrapping_add(bytes);
        Some(())
    }
}
