//! A thread's way into its lane: it begins an event, and hands it to the fast or the slow path.

use super::context::Context;
use super::fast::{FastPath, unlikely};
use super::lane::{HotTable, LaneOwner, SharedLane};
use super::slow::{OwnerState, SlowPath};
use super::token::Token;
use super::tuning::Limits;
use crate::os;
use crate::phase::PhaseId;
use crate::sync::{Exclusive, stack_pointer};
use crate::time::Timestamp;
use std::marker::PhantomData;

/// All the state of one recording thread.
#[repr(C)]
pub(crate) struct Lane {
    pub shared: SharedLane,
    /// Only the lane's thread uses this, and only during an event.
    private: Exclusive<OwnerState>,
}

impl Lane {
    /// Makes a lane at `place`. Each half passes through the stack by itself, because a whole lane
    /// and the copies that moving it makes would overflow a small one.
    ///
    /// # Safety
    /// `place` is valid for writes. It holds a lane afterwards only if the result is `Some`.
    pub(super) unsafe fn make_at(
        place: *mut Self,
        context: &'static Context,
        limits: Limits,
        number: u64,
    ) -> Option<()> {
        #[inline(never)]
        fn apart(make: impl FnOnce() -> Option<()>) -> Option<()> {
            make()
        }
        // SAFETY: both fields are within `place`, and the first is dropped only once it is there.
        unsafe {
            let (shared, private) = (&raw mut (*place).shared, &raw mut (*place).private);
            apart(|| SharedLane::new(context, limits, number).map(|it| shared.write(it)))?;
            let made =
                apart(|| OwnerState::new(limits).map(|it| private.write(Exclusive::new(it))));
            if made.is_none() {
                shared.drop_in_place();
            }
            made
        }
    }
}

/// Proves that the calling thread has a lane. It cannot leave that thread.
///
/// The `try_` methods take the fast path. They are given the way to read the counter, so that tests
/// can script it. If one returns `None`, nothing was recorded, and the slow path must do the event.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Recorder<'a>(&'a Lane, PhantomData<*const ()>);

impl<'a> Recorder<'a> {
    /// # Safety
    /// The calling thread has the lane, and keeps it for as long as it uses the result.
    #[inline(always)]
    pub unsafe fn new(lane: &'a Lane) -> Self {
        Self(lane, PhantomData)
    }

    pub fn lane(self) -> &'a Lane {
        self.0
    }

    /// The stack pointer of the event that this thread is in, if it is in one.
    #[inline(always)]
    fn event_in_progress(self) -> Option<u64> {
        // SAFETY: we have the lane.
        unsafe { self.0.shared.own_event_in_progress() }
    }

    /// # Safety
    /// No event is going on in the lane, and neither result is used after this one has ended.
    #[inline(always)]
    unsafe fn begin_event(self) -> (LaneOwner<'a>, &'a mut OwnerState) {
        // SAFETY: we have the lane, and the mark that `begin_event` sets keeps out a second event.
        unsafe { (LaneOwner::begin_event(&self.0.shared), self.0.private.get()) }
    }

    #[inline(always)]
    fn fast_event<R>(self, event: impl for<'e> FnOnce(FastPath<'e>) -> Option<R>) -> Option<R> {
        if self.event_in_progress().is_some() {
            unlikely();
            return None;
        }
        // SAFETY: no event is going on, and the closure cannot keep what it is given.
        let (owner, state) = unsafe { self.begin_event() };
        let result = event(FastPath { owner, state });
        owner.end_event();
        result
    }

    #[inline(always)]
    pub fn try_push(self, phase: PhaseId, counter: impl FnOnce() -> Timestamp) -> Option<Token> {
        self.fast_event(
            #[inline(always)]
            |path| path.push(phase, counter),
        )
    }

    #[inline(always)]
    pub fn try_pop(self, token: Token, counter: impl FnOnce() -> Timestamp) -> Option<()> {
        self.fast_event(
            #[inline(always)]
            |path| path.pop(token, counter),
        )
    }

    /// As `try_push`, for a thread that samples hot paths, whose table is given.
    #[inline(always)]
    pub fn try_push_and_move(
        self,
        table: &HotTable,
        phase: PhaseId,
        counter: impl FnOnce() -> Timestamp,
    ) -> Option<Token> {
        self.fast_event(
            #[inline(always)]
            |path| path.push_and_move(table, phase, counter),
        )
    }

    /// As `try_pop`, for a thread that samples hot paths, whose table is given.
    #[inline(always)]
    pub fn try_pop_and_move(
        self,
        table: &HotTable,
        token: Token,
        counter: impl FnOnce() -> Timestamp,
    ) -> Option<()> {
        self.fast_event(
            #[inline(always)]
            |path| path.pop_and_move(table, token, counter),
        )
    }

    #[inline(always)]
    pub fn try_end_lap(
        self,
        laps: Token,
        phase: PhaseId,
        counter: impl FnOnce() -> Timestamp,
    ) -> Option<()> {
        self.fast_event(
            #[inline(always)]
            |path| path.end_lap(laps, phase, counter),
        )
    }

    #[inline(always)]
    pub fn try_add_bytes(self, bytes: u64) -> Option<()> {
        self.fast_event(
            #[inline(always)]
            |path| path.add_bytes(bytes),
        )
    }

    #[inline(always)]
    pub fn try_start_timer(
        self,
        phase: PhaseId,
        counter: impl FnOnce() -> Timestamp,
    ) -> Option<()> {
        self.fast_event(
            #[inline(always)]
            |path| path.start_timer(phase, counter),
        )
    }

    #[inline(always)]
    pub fn try_stop_timer(self, phase: PhaseId, counter: impl FnOnce() -> Timestamp) -> Option<()> {
        self.fast_event(
            #[inline(always)]
            |path| path.stop_timer(phase, counter),
        )
    }

    /// Begins an event on the slow path, which ends when the result is dropped. If this call has
    /// interrupted another event, it returns `None` and is counted as skipped.
    #[inline]
    pub fn slow_path(self) -> Option<SlowPath<'a>> {
        match self.event_in_progress() {
            None => {
                // SAFETY: no event is going on, and a `SlowPath` keeps both until it ends this one.
                let (owner, state) = unsafe { self.begin_event() };
                Some(SlowPath::new(owner, state))
            }
            Some(its_stack_pointer) => self.slow_path_during(its_stack_pointer),
        }
    }

    /// An earlier event has not ended. Either we are in a signal handler that interrupted it, or such
    /// a handler left by `siglongjmp` and the event never will end.
    ///
    /// A handler runs well below the code that it interrupts, or else the system shows that it is
    /// running. So if neither holds, the earlier event is gone.
    #[cold]
    #[inline(never)]
    fn slow_path_during(self, its_stack_pointer: u64) -> Option<SlowPath<'a>> {
        self.0.shared.counters.skipped.add(1);
        let is_below = stack_pointer() + os::MIN_NESTING_BYTES as u64 <= its_stack_pointer;
        let is_gone = !is_below && !os::calling_libc(os::may_be_in_signal_handler);
        // SAFETY: the earlier event's frames are no longer on the stack.
        is_gone.then(|| unsafe { self.recover() })
    }

    /// # Safety
    /// The event that is going on in the lane will never be resumed.
    unsafe fn recover(self) -> SlowPath<'a> {
        // SAFETY: the caller promises that the other event is as good as ended.
        let (owner, state) = unsafe { self.begin_event() };
        // SAFETY: as above.
        unsafe { owner.release_tally() };
        SlowPath::after_jump(owner, state)
    }

    /// Puts the lane in order if an event never ended, and counts that event as skipped.
    ///
    /// # Safety
    /// No event that was begun in the lane will ever be resumed, as when its thread is ending.
    pub unsafe fn abandon_unfinished_event(self) {
        if self.event_in_progress().is_some() {
            self.0.shared.counters.skipped.add(1);
            // SAFETY: the caller's promise is the one that this needs.
            drop(unsafe { self.recover() });
        }
    }
}
