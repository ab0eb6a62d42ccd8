//! Work that moves between threads.

use super::{Scope, Stamp};
use crate::phase::{self, Group, Phase};
use crate::record::Lineage;
use crate::runtime::local;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A call path, taken on one thread so that another's work can appear under it.
///
/// ```
/// timevar::init();
/// let _link = timevar::scope!("link");
/// let parent = timevar::Parent::current();
/// std::thread::scope(|pool| {
///     pool.spawn(|| {
///         let _within = parent.enter();
///         let _guard = timevar::scope!("optimise");
///     });
/// });
/// assert_eq!(timevar::snapshot().path(&["link", "optimise"]).unwrap().count(), 1);
/// ```
///
/// It holds the outermost 32 phases. The default one is the top of the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Parent(Lineage);

impl Parent {
    /// The phases that are open on this thread.
    pub fn current() -> Self {
        let recorder = local::recorder().filter(|_| phase::is_started());
        Self(recorder.and_then(|recorder| recorder.slowly(|writer| writer.lineage())).unwrap_or_default())
    }

    /// Until the guard is dropped, this thread's time goes to that call path, as time but not as
    /// calls. It is taken out of any other phases that are open here, as it should be when a
    /// work-stealing pool runs a stranger's job within them.
    pub fn enter(&self) -> Scope {
        Scope::opened(Group::UNKNOWN, |writer| writer.adopt(&self.0))
    }
}

/// Times any future.
pub trait Timed: Future + Sized {
    /// Charges each poll to `phase`, on whichever thread it runs, and counts one call in all.
    ///
    /// The time from the first poll until completion or cancellation is kept apart from that busy
    /// time, in [`Stats::spans`](crate::Stats::spans).
    ///
    /// ```
    /// use timevar::Timed;
    /// async fn serve() {
    ///     async { /* read the request */ }.timed("read").await;
    /// }
    /// ```
    fn timed(self, phase: impl Into<Phase>) -> TimedFuture<Self> {
        TimedFuture { future: self, life: Life { phase: phase.into(), began: None } }
    }
}

impl<F: Future> Timed for F {}

/// Adds its span when it is ended or dropped.
#[derive(Debug)]
struct Life {
    phase: Phase,
    began: Option<Stamp>,
}

impl Life {
    fn end(&mut self) {
        if let Some(began) = self.began.take() {
            self.phase.add_span(began.wall_only(), Stamp::now());
        }
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        self.end();
    }
}

/// A future that [`Timed::timed`] made.
#[must_use = "futures do nothing unless polled"]
#[derive(Debug)]
pub struct TimedFuture<F> {
    future: F,
    life: Life,
}

impl<F: Future> Future for TimedFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved out, this type has no `Drop` of its own, and it is
        // `Unpin` only if `future` is.
        let (future, life) = unsafe {
            let Self { future, life } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), life)
        };
        let is_first = life.began.is_none() && life.phase.group().is_recording();
        if is_first {
            life.began = Some(Stamp::now());
        }
        let guard = life.phase.enter_stretch(is_first);
        let result = future.poll(context);
        drop(guard);
        if result.is_ready() {
            life.end();
        }
        result
    }
}
