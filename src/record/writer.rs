//! Every kind of event, with every check: what the hot path falls back on.

use super::cpu::Meter;
use super::ring::{Position, after, distance};
use super::stack::Frame;
use super::{Lane, Token, Tuning};
use crate::clock::between;
use crate::event::{Edge, Event, Kind, MAX_SHORT_LENGTH, Node, Sum, Tag};
use crate::phase::PhaseId;
use crate::sync::fence;
use std::sync::atomic::Ordering::Release;

const ROOT_DEPTH: usize = 1;

/// Exists only on a lane's tenant, during one event.
pub(crate) struct Writer<'a> {
    pub(super) lane: &'a Lane,
    pub(super) meter: &'a mut Meter,
}

impl Writer<'_> {
    /// # Safety
    /// The caller is the lane's tenant, and has no other writer.
    pub(super) unsafe fn run<R>(lane: &Lane, meter: &mut Meter, event: impl FnOnce(&mut Writer) -> R) -> R {
        // Release: a reader that sees a new checkpoint also sees that an event is under way, or over.
        fence(Release);
        let mut writer = Writer { lane, meter };
        let result = event(&mut writer);
        writer.open_fast_path();
        result
    }

    /// Lets the hot path go on to the end of this block, if there is room and its clock will do.
    fn open_fast_path(&mut self) {
        let (Lane { pace, ring, .. }, head, fast) = (self.lane, self.position().head(), self.is_fast());
        let room = if fast && self.has_room(head) { ring.left_in_block(head) } else { 0 };
        pace.stop.set(self.position().limit_after(room));
        pace.long.set(if fast { self.meter.long_gap() } else { 0 });
    }

    fn is_fast(&self) -> bool {
        self.lane.context.clock.uses_counter() && !self.meter.reads_always()
    }

    fn position(&self) -> Position {
        self.lane.ring.own_position()
    }

    fn frame(&self, depth: usize) -> &Frame {
        &self.lane.frames[depth.min(self.lane.frames.len() - 1)]
    }

    pub(super) fn top(&self) -> Node {
        self.frame(self.position().depth()).tag().node()
    }

    /// Whether the rest of the block at `head` is free.
    fn has_room(&self, head: u64) -> bool {
        let ring = &self.lane.ring;
        distance(ring.tail(), after(head, ring.left_in_block(head))) <= ring.capacity() as i64
    }

    /// Frees the rest of the block at `head`, by folding the oldest block if no one else has.
    fn make_room(&self, head: u64) {
        let Lane { ring, tallies, counters, context, .. } = self.lane;
        if distance(ring.tail(), head) >= ring.capacity() as i64 / 4 {
            context.bell.ring();
        }
        while !self.has_room(head) {
            let fold_oldest = |tally: &mut crate::fold::Tally| {
                let tail = ring.tail();
                let len = ring.left_in_block(tail);
                if distance(tail, head) >= len as i64 && ring.claim(tail..after(tail, len)) {
                    tally.fold(ring.events(tail, len));
                    counters.self_folded.add(len as u64);
                }
            };
            // SAFETY: we are the lane's writer.
            unsafe { tallies.with_writers(fold_oldest) };
        }
    }

    /// Publishes `events` as one, and with them a change in the stack's depth.
    fn emit(&mut self, events: &[Event], frames: isize) {
        let ring = &self.lane.ring;
        let left = ring.left_in_block(self.position().head());
        if events.len() > left {
            self.write((0..left).map(|_| Event::PADDING), 0);
        }
        self.write(events.iter().copied(), frames);
    }

    fn write(&mut self, events: impl ExactSizeIterator<Item = Event>, frames: isize) {
        let (ring, position, len) = (&self.lane.ring, self.position(), events.len());
        // Room is made a whole block at a time.
        if ring.left_in_block(position.head()) == ring.block() {
            self.make_room(position.head());
        }
        events.zip(position.head()..).for_each(|(event, count)| ring.write(count, event));
        ring.publish(position.moved(len, frames));
    }

    pub(super) fn add(&mut self, sum: Sum, node: Node, amount: u64) {
        if amount != 0 {
            self.emit(&[Event::add(sum, node, amount)], 0);
        }
    }

    /// `token` has the flag `DETACHED` if `node` is no child of the top node.
    fn open(&mut self, token: Token, kind: Kind, node: Node, now: u64) {
        let position = self.position();
        self.frame(position.depth() + 1).set(token, now, Tag::new(kind, node, position.depth() + 1));
        self.lane.ring.publish(position.moved(0, 1));
    }

    fn close_top(&mut self, now: u64) {
        let depth = self.position().depth();
        let frame = self.frame(depth);
        let (tag, start) = (frame.tag(), frame.start());
        let length = between(start, now).max(0) as u64;
        // The fold takes a call's time from its parent in the tree. Here it is another's to lose.
        let (parent, below) = (self.lane.paths.edge(tag.node()).parent, self.frame(depth - 1).tag().node());
        let shifts =
            [Event::add(Sum::Shift, parent, length), Event::add(Sum::Shift, below, length.wrapping_neg())];
        let (mut events, mut len) = ([shifts[0], shifts[1], Event::PADDING, Event::PADDING], 0);
        if frame.token.get() & Token::DETACHED != 0 && depth > ROOT_DEPTH {
            len = shifts.len();
        }
        if length > MAX_SHORT_LENGTH {
            (events[len], len) = (Event::long(length), len + 1);
        }
        events[len] = Event::timed(tag, start, length);
        self.emit(&events[..=len], -1);
    }

    /// The node for a call of `phase` from the top node, and the flags for its frame.
    fn place(&self, phase: PhaseId) -> (Node, u64) {
        match self.lane.paths.in_tree(Edge { parent: self.top(), phase }) {
            Some(node) => (node, 0),
            None => (self.lane.paths.over_limit(phase), Token::DETACHED),
        }
    }

    pub fn push(&mut self, phase: PhaseId) -> Token {
        let depth = self.position().depth();
        if depth >= ROOT_DEPTH + self.lane.limits.depth {
            return self.push_deep(phase);
        }
        let (node, detached) = self.place(phase);
        if detached == 0 && self.is_fast() {
            self.lane.paths.set_shortcut(
                self.frame(depth).tag(),
                phase,
                Tag::new(Kind::Call, node, depth + 1),
            );
        }
        let (token, now) = (Token::new(self.position(), phase), self.stamp());
        self.open(Token(token.0 | detached), Kind::Call, node, now);
        token
    }

    /// Past the depth limit, one frame stands for whichever phase is on top.
    fn push_deep(&mut self, phase: PhaseId) -> Token {
        let level = self.lane.deep_level.get() + 1;
        if level > Token::MAX_LEVEL {
            self.lane.counters.skipped.add(1);
            return Token::INERT;
        }
        let (below, node, now) = (self.top(), self.lane.paths.over_limit(phase), self.stamp());
        self.add(Sum::Calls, node, 1);
        self.set_deep(level, node, now);
        Token::deep(phase, below, level)
    }

    fn set_deep(&mut self, level: u64, top: Node, now: u64) {
        if self.lane.deep_level.get() > 0 {
            self.close_top(now);
        }
        if level > 0 {
            self.open(Token(Token::DETACHED), Kind::Slice, top, now);
        }
        self.lane.deep_level.set(level);
    }

    pub fn pop(&mut self, token: Token) {
        let (depth, deep_level) = (self.position().depth(), self.lane.deep_level.get());
        match token.as_deep() {
            Some((below, level)) if (1..=deep_level).contains(&level) && self.lane.paths.holds(below) => {
                let now = self.stamp();
                self.count_misuse(Node::LEFT_OPEN, PhaseId::OVER_LIMIT, deep_level - level);
                self.set_deep(level - 1, below, now);
            }
            _ => match (ROOT_DEPTH + 1..=depth)
                .rfind(|&at| self.frame(at).token.get() & !Token::DETACHED == token.0)
            {
                Some(at) => {
                    let now = self.stamp();
                    self.close_above(at, now);
                    self.close_top(now);
                }
                None => self.count_misuse(Node::NOT_OPEN, token.phase(), 1),
            },
        }
    }

    fn close_above(&mut self, depth: usize, now: u64) {
        self.count_misuse(Node::LEFT_OPEN, PhaseId::OVER_LIMIT, self.lane.deep_level.get());
        self.set_deep(0, Node::ROOT, now);
        while self.position().depth() > depth {
            self.count_misuse(
                Node::LEFT_OPEN,
                Token(self.frame(self.position().depth()).token.get()).phase(),
                1,
            );
            self.close_top(now);
        }
    }

    fn count_misuse(&mut self, section: Node, phase: PhaseId, times: u64) {
        if times > 0 {
            match self.lane.paths.spare(Edge { parent: section, phase }) {
                Some(node) => self.add(Sum::Calls, node, times),
                None => self.lane.counters.skipped.add(times),
            }
        }
    }

    pub(super) fn move_in(&mut self, tuning: Tuning) {
        let now = self.start_metering(tuning);
        // No push returns this token, and the flag keeps a stray pop off the fast path.
        self.open(Token(Token::DETACHED), Kind::Slice, Node::ROOT, now);
    }

    pub(super) fn move_out(&mut self) {
        if self.position().depth() >= ROOT_DEPTH {
            let now = self.settle();
            self.close_above(ROOT_DEPTH, now);
            self.close_top(now);
        }
    }

    /// Reopens, as time but not as calls, what this thread had open in the parent of a `fork`.
    pub fn inherit(&mut self, parents: &Lane) {
        let Lane { pace, limits, .. } = self.lane;
        let own_depth =
            parents.ring.own_position().depth().min(ROOT_DEPTH + limits.depth.min(parents.limits.depth));
        for frame in parents.frames.iter().take(own_depth + 1).skip(ROOT_DEPTH + 1) {
            let token = Token(frame.token.get() & !Token::DETACHED);
            let (node, detached) = self.place(token.phase());
            self.open(Token(token.0 | detached), Kind::Slice, node, pace.last());
        }
    }
}
