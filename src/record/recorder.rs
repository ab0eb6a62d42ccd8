//! The hot path. Whatever is out of the ordinary it hands, whole, to the [`Writer`].

use super::writer::Writer;
use super::{Lane, Token};
use crate::event::{Edge, Event, Kind, MAX_SHORT_LENGTH, Tag};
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
        now.wrapping_sub(pace.last()) <= pace.long.get() && (now.wrapping_sub(pace.due.get()) as i64) < 0
    }

    /// `counter` reads the processor's counter.
    #[inline(always)]
    pub fn push(self, phase: PhaseId, counter: impl FnOnce() -> u64) -> Token {
        let Lane { pace, ring, frames, paths, .. } = self.0;
        let ordinary = || {
            let position = ring.own_position();
            let depth = Some(position.depth()).filter(|&depth| (depth as u64) < pace.fast_depth.get())?;
            let [top, frame] = frames.get(depth..depth + 2)? else { return None };
            let node = paths.find(Edge { parent: top.tag().node(), phase })?;
            let now = Some(counter()).filter(|&now| self.is_ordinary(now))?;
            let serial = pace.serial.get().wrapping_add(Token::SERIAL_STEP);
            let token = Token::new(serial, phase);
            pace.serial.set(serial);
            pace.set_last(now);
            frame.set(token, now, Tag::new(Kind::Call, node, depth + 1));
            ring.publish(position.moved(0, 1));
            Some(token)
        };
        self.alone(ordinary).unwrap_or_else(|| self.push_slowly(phase))
    }

    #[inline(always)]
    pub fn pop(self, token: Token, counter: impl FnOnce() -> u64) {
        let Lane { pace, ring, frames, .. } = self.0;
        let ordinary = || {
            let position = Some(ring.own_position()).filter(|position| position.head() != pace.stop.get())?;
            let frame = frames.get(position.depth()).filter(|frame| frame.token.get() == token.0)?;
            let now = Some(counter()).filter(|&now| self.is_ordinary(now))?;
            let start = frame.start();
            let length = Some(now.wrapping_sub(start)).filter(|&length| length <= MAX_SHORT_LENGTH)?;
            pace.set_last(now);
            ring.write(position.head(), Event::timed(frame.tag(), start, length));
            ring.publish(position.moved(1, -1));
            Some(())
        };
        self.alone(ordinary).unwrap_or_else(|| self.pop_slowly(token));
    }

    // `extern "C"` cannot unwind, which lets the hot path end in a jump.
    #[cold]
    #[inline(never)]
    #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
    pub extern "C" fn push_slowly(self, phase: PhaseId) -> Token {
        self.slowly(|writer| writer.push(phase)).unwrap_or(Token::INERT)
    }

    #[cold]
    #[inline(never)]
    #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
    pub extern "C" fn pop_slowly(self, token: Token) {
        self.slowly(|writer| writer.pop(token));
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
