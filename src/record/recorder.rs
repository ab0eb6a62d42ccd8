//! The hot path. Whatever is out of the ordinary it hands, whole, to the [`Writer`].

use super::ring::Position;
use super::stack::Frame;
use super::writer::Writer;
use super::{Lane, Token};
use crate::clock::between;
use crate::event::{Event, MAX_SHORT_LENGTH};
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

    /// Records an ordinary pop, or nothing.
    #[inline(always)]
    pub fn try_pop(self, token: Token, counter: impl FnOnce() -> u64) -> Option<()> {
        let Lane { pace, ring, .. } = self.0;
        self.alone(
            #[inline(always)]
            || {
                let position =
                    Some(ring.own_position()).filter(|position| between(pace.stop.get(), position.0) < 0)?;
                let frame = Some(&self.frames(position)[0]).filter(|frame| frame.token.get() == token.0)?;
                let now = Some(counter()).filter(|&now| self.is_ordinary(now))?;
                let start = frame.start();
                let length = Some(now.wrapping_sub(start)).filter(|&length| length <= MAX_SHORT_LENGTH)?;
                pace.set_last(now);
                ring.write(position.head(), Event::timed(frame.tag(), start, length));
                ring.publish(position.moved(1, -1));
                Some(())
            },
        )
    }

    /// Runs `event` with the full set of checks, or counts it as skipped.
    pub fn slowly<R>(self, event: impl FnOnce(&mut Writer) -> R) -> Option<R> {
        // SAFETY: we are the tenant, and `alone` keeps out a second call on this thread.
        let result =
            self.alone(|| Some(unsafe { self.0.meter.with(|meter| Writer::run(self.0, meter, event)) }));
        if result.is_none() {
            self.0.counters.skipped.add(1);
        }
        result
    }
}
