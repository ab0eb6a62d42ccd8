//! Timing a future, whose polls may each be on a different thread.
//!
//! Each poll opens the phase on the polling thread's stack and closes it again, so no guard is held
//! while the future is suspended. The future counts as one call, and adds at most one span.

use super::scope::Scope;
use super::wake::{self, TimedWaker};
use crate::phase::Phase;
use crate::record::{FutureUnit, PendingFuture, PollOutcome};
use crate::runtime::local;
use crate::time::Timestamp;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// Times any future.
pub trait Timed: Future + Sized {
    /// Charges each poll to `phase`, on whichever thread it runs, and counts one call in all.
    ///
    /// The time from the first poll until completion or cancellation is kept apart from that busy
    /// time, in [`Stats::spans`](crate::Stats::spans). So are the lengths of its
    /// [polls](crate::Stats::polls), and how long it [waited for them](crate::Stats::wake_delays).
    /// To see its wakes, it gives the future a waker of its own, which takes one allocation.
    ///
    /// ```
    /// use timevar::Timed;
    /// async fn serve() {
    ///     async { /* read the request */ }.timed("read").await;
    /// }
    /// ```
    #[inline]
    fn timed(self, phase: impl Into<Phase>) -> TimedFuture<Self> {
        TimedFuture {
            call: Call::new(Some(phase.into())),
            future: self,
        }
    }

    /// As [`timed`](Self::timed), and makes the future one [`Unit`](crate::Unit) of this kind, with the
    /// phases within its polls, whichever threads those run on.
    ///
    /// The unit lasts from the first poll until the future completes or is dropped. Its CPU time is
    /// that of its polls, and it tells 15 phases apart. The time in which it is suspended goes to the
    /// innermost timed future that it is awaiting.
    ///
    /// ```
    /// use timevar::Timed;
    /// async fn serve(path: &str) {
    ///     let handler = async { async { /* query */ }.timed("database").await };
    ///     handler.timed_unit("request", path).with_label("method", "GET").await;
    /// }
    /// ```
    #[inline]
    fn timed_unit(self, kind: impl Into<Phase>, name: &str) -> TimedFuture<Self> {
        TimedFuture {
            call: Call::of_unit(kind.into(), name),
            future: self,
        }
    }
}

impl<F: Future> Timed for F {}

/// The call that a future stands for. It ends when the future completes or is dropped.
pub(super) struct Call {
    /// With no phase, nothing is recorded.
    phase: Option<Phase>,
    is_counted: bool,
    /// When the future was made, until its first poll. After that, when its last poll ended.
    idle_since: Option<Timestamp>,
    /// When the first recorded poll began.
    first_poll: Option<Timestamp>,
    waker: Option<TimedWaker>,
    listing: Option<PendingFuture>,
    unit: Option<Box<FutureUnit>>,
}

impl Call {
    fn new(phase: Option<Phase>) -> Self {
        let recorded = phase.filter(|phase| phase.group().is_recording());
        Self {
            phase,
            is_counted: false,
            idle_since: recorded.and_then(|_| wake::now()),
            first_poll: None,
            waker: None,
            listing: None,
            unit: None,
        }
    }

    fn of_unit(kind: Phase, name: &str) -> Self {
        let mut call = Self::new(Some(kind));
        let new_unit = || Box::new(FutureUnit::new(kind.id(), name));
        call.unit = kind.group().is_recording().then(new_unit);
        call
    }

    /// A call that was counted by the function that made its future.
    pub(super) fn counted(phase: Option<Phase>) -> Self {
        let mut call = Self::new(phase);
        call.is_counted = true;
        call
    }

    /// Records one poll, which `poll` makes with the waker that it is given. If `poll` panics, the
    /// phase is closed all the same.
    // Inline, so that this crate never compiles the drop of a `Scope` itself. Programs would share that
    // copy, which takes three more instructions to reach its thread-local.
    #[inline]
    fn record_poll(&mut self, executors: &Waker, poll: &mut dyn FnMut(&Waker) -> Poll<()>) {
        let Some(phase) = self.phase.filter(|phase| phase.group().is_recording()) else {
            self.idle_since = None;
            return self.after_poll(poll(executors));
        };
        let (ready, is_resumed) = (self.ready_since(), self.first_poll.is_some());
        // It is listed before it is polled, because a poll may never return.
        if self.listing.is_none() {
            let since = self.first_poll.or_else(wake::now);
            self.listing = since.and_then(|since| PendingFuture::add(phase.id(), since));
        }
        let waker = self.waker.take().filter(|it| it.stands_in_for(executors));
        let waker = (self.waker).insert(waker.unwrap_or_else(|| TimedWaker::new(executors)));
        let is_first = !std::mem::replace(&mut self.is_counted, true);
        let guard = match self.unit {
            Some(_) => Scope::opened(phase.group(), |path| {
                path.begin_unit_poll(phase.id(), is_first)
            }),
            None => phase.enter_slice(is_first),
        };
        let state = poll(&waker.waker);
        let (token, unit) = (guard.into_token(), self.unit.as_deref_mut());
        let path = (token.to_bits() != 0).then(local::slow_path).flatten();
        let outcome = PollOutcome {
            ready,
            is_resumed,
            is_pending: state.is_pending(),
        };
        if let Some([start, end]) =
            path.and_then(|mut it| it.end_poll((token.0, phase.id()), outcome, unit))
        {
            self.first_poll.get_or_insert(start);
            self.idle_since = Some(end);
        }
        self.after_poll(state);
    }

    /// Since when the future has been waiting for the poll that now begins. That is unknown if it was
    /// not woken, as when it shares a task with another future that was.
    fn ready_since(&self) -> Option<Timestamp> {
        match &self.waker {
            None => self.idle_since,
            // A future that wakes itself during a poll is ready from the end of that poll.
            Some(waker) => Some(waker.take_wake()?.latest(self.idle_since?)),
        }
    }

    fn after_poll(&mut self, state: Poll<()>) {
        if state.is_ready() {
            self.end();
        }
    }

    fn end(&mut self) {
        (self.listing, self.waker) = (None, None);
        let mut unit = self.unit.take();
        if let Some((phase, start)) = self.phase.zip(self.first_poll.take())
            && phase.group().is_recording()
            && let Some(mut path) = local::slow_path()
        {
            path.end_future(phase.id(), start, unit.as_deref_mut());
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.end();
    }
}

impl std::fmt::Debug for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut call = f.debug_struct("Call");
        call.field("phase", &self.phase).finish_non_exhaustive()
    }
}

pin_project_lite::pin_project! {
    /// A future that [`Timed::timed`] made.
    #[must_use = "futures do nothing unless polled"]
    #[derive(Debug)]
    pub struct TimedFuture<F> {
        #[pin]
        pub(super) future: F,
        pub(super) call: Call,
    }
}

impl<F> TimedFuture<F> {
    /// Gives the future's unit a label, as [`Unit::set_label`](crate::Unit::set_label) does. It does
    /// nothing unless the future is from [`Timed::timed_unit`].
    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        if let Some(unit) = &mut self.call.unit {
            unit.set_label(key, value);
        }
        self
    }
}

impl<F: Future> Future for TimedFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let (mut this, mut result) = (self.project(), Poll::Pending);
        if cfg!(feature = "off") {
            return this.future.poll(context);
        }
        this.call.record_poll(context.waker(), &mut |waker| {
            result = this.future.as_mut().poll(&mut Context::from_waker(waker));
            if result.is_ready() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        });
        result
    }
}
