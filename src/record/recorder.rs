//! The hot path. Whatever is out of the ordinary it hands, whole, to the [`Writer`].

use super::ring::Position;
use super::stack::Frame;
use super::writer::Writer;
use super::{Lane, Token};
use crate::clock::between;
use crate::event::{Event, MAX_SHORT_LENGTH, Sum, Tag};
use crate::phase::PhaseId;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::compiler_fence;

/// A tenant's right to write to its lane. It stays on the tenant's thread.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Recorder<'a>(&'a Lane, PhantomData<*const ()>);

impl<'a> Recorder<'a> {
    /// # Safety
    /// The calling thread is the lane's tenant, and stays so while it uses the result.
    #[inline(always)]
    pub unsafe fn new(lane: &'a Lane) -> Self {
        Self(lane, PhantomData)
    }

    pub fn lane(self) -> &'a Lane {
        self.0
    }

    /// Runs `event` unless this thread is already in one, as when a signal handler records.
    #[inline(always)]
    fn alone<R>(self, event: impl FnOnce() -> Option<R>) -> Option<R> {
        let busy = &self.0.pace.busy;
        // Relaxed, both: a handler runs on this thread, so the fence is all the order it needs.
        if busy.load(Relaxed) != 0 {
            return None;
        }
        busy.store(1, Relaxed);
        compiler_fence(SeqCst);
        let result = event();
        // Release: a reader that sees the event over also sees the position that it left.
        busy.store(0, Release);
        result
    }

    /// Whether `now` ends a short gap, with no sample due.
    #[inline(always)]
    fn is_ordinary(self, now: u64) -> bool {
        let pace = &self.0.pace;
        now.wrapping_sub(pace.last()) <= pace.long.get() && between(pace.due.get(), now) < 0
    }

    /// The top frame, and the one that a push would fill.
    #[inline(always)]
    fn frames(self, position: Position) -> &'a [Frame; 2] {
        // SAFETY: the writer keeps the depth at least two below the number of frames.
        unsafe { &*self.0.frames.as_ptr().add(position.depth()).cast() }
    }

    /// Records an ordinary push, or nothing. `counter` reads the processor's counter.
    #[inline(always)]
    pub fn try_push(self, phase: PhaseId, counter: impl FnOnce() -> u64) -> Option<Token> {
        let Lane { pace, ring, paths, .. } = self.0;
        self.alone(
            #[inline(always)]
            || {
                let position = ring.own_position();
                let [top, frame] = self.frames(position);
                // There is a shortcut only below the depth limit, and while the counter is the clock.
                let tag = paths.shortcut(top.tag(), phase)?;
                let now = Some(counter()).filter(|&now| self.is_ordinary(now))?;
                let token = Token::new(position, phase);
                pace.set_last(now);
                frame.set(token, now, tag);
                ring.publish(position.moved(0, 1));
                Some(token)
            },
        )
    }

    /// The position, if an event can be written there.
    #[inline(always)]
    fn writable(self) -> Option<Position> {
        Some(self.0.ring.own_position()).filter(|position| between(self.0.pace.stop.get(), position.0) < 0)
    }

    /// Writes the call that `frame` has timed, if it is ordinary, and gives its end.
    #[inline(always)]
    fn write_call(
        self,
        position: Position,
        frame: &Frame,
        tag: impl FnOnce() -> Tag,
        now: u64,
    ) -> Option<u64> {
        let start = Some(frame).filter(|_| self.is_ordinary(now))?.start();
        let length = Some(now.wrapping_sub(start)).filter(|&length| length <= MAX_SHORT_LENGTH)?;
        self.0.pace.set_last(now);
        self.0.ring.write(position.head(), Event::timed(tag(), start, length));
        Some(now)
    }

    /// Records an ordinary pop, or nothing.
    #[inline(always)]
    pub fn try_pop(self, token: Token, counter: impl FnOnce() -> u64) -> Option<()> {
        self.alone(
            #[inline(always)]
            || {
                let position = self.writable()?;
                let frame = Some(&self.frames(position)[0]).filter(|frame| frame.token.get() == token.0)?;
                self.write_call(position, frame, || frame.tag(), counter())?;
                self.0.ring.publish(position.moved(1, -1));
                Some(())
            },
        )
    }

    /// Records the end of an ordinary lap, or nothing.
    #[inline(always)]
    pub fn try_lap(self, token: Token, phase: PhaseId, counter: impl FnOnce() -> u64) -> Option<()> {
        self.alone(
            #[inline(always)]
            || {
                let position = self.writable()?;
                let frame = Some(&self.frames(position)[0])
                    .filter(|frame| frame.token.get() == token.0 | Token::LAPS)?;
                let tag = self.0.paths.shortcut(frame.tag().for_lap(), phase)?;
                let now = self.write_call(position, frame, || tag, counter())?;
                self.0.ring.publish(position.moved(1, 0));
                frame.restart(now);
                Some(())
            },
        )
    }

    /// Counts memory for the top phase, or does nothing.
    #[inline(always)]
    pub fn try_add_bytes(self, bytes: u64) -> Option<()> {
        let Lane { pace, ring, .. } = self.0;
        self.alone(
            #[inline(always)]
            || {
                let position = self.writable()?;
                let top = Some(&self.frames(position)[0]).filter(|frame| !frame.is_laps())?;
                pace.bytes.set(pace.bytes.get().wrapping_add(bytes));
                ring.write(position.head(), Event::add(Sum::Bytes, top.tag().node(), bytes));
                ring.publish(position.moved(1, 0));
                Some(())
            },
        )
    }

    /// Runs `event` with the full set of checks, or counts it as skipped.
    pub fn slowly<R>(self, event: impl FnOnce(&mut Writer) -> R) -> Option<R> {
        // SAFETY: we are the tenant, and `alone` keeps out a second call on this thread.
        let result = self
            .alone(|| Some(unsafe { self.0.private.with(|private| Writer::run(self.0, private, event)) }));
        if result.is_none() {
            self.0.counters.skipped.add(1);
        }
        result
    }
}
