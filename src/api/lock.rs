//! A lock with a name, whose waits go into the profile with the phases that held it.

use super::lock_mark::{LockMark, LockWait};
use crate::phase::Phase;
use std::ops::{Deref, DerefMut};
use std::sync::{
    LockResult, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
};

/// Any lock, marked so that [`Profile::waits`](crate::Profile::waits) says who waited for it and who held it.
///
/// Those of `std::sync` keep their methods. Any other is taken by way of [`hold`](Self::hold) or
/// [`hold_async`](Self::hold_async). A hold belongs to the innermost phase at its end.
///
/// ```
/// use {std::sync::Mutex, timevar::Lock};
/// static SESSIONS: Lock<Mutex<Vec<u32>>> = Lock::new("sessions", Mutex::new(Vec::new()));
/// SESSIONS.lock().unwrap().push(7);
/// assert_eq!(*SESSIONS.hold(|it| it.lock().unwrap()), [7]);
/// ```
#[derive(Debug)]
pub struct Lock<L: ?Sized> {
    name: &'static str,
    mark: LockMark,
    inner: L,
}

/// The guard of a marked [`Lock`]. It leads to whatever the lock's own guard does.
#[derive(Debug)]
#[must_use = "the lock is let go when this is dropped"]
pub struct Held<'a, G> {
    // It is dropped first, so the hold is charged while the lock still keeps others out.
    hold: Hold<'a>,
    guard: G,
}

#[derive(Debug)]
struct Hold<'a>(&'a LockMark);

impl Drop for Hold<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.release();
    }
}

/// It ends the wait even if a panic or a dropped future cuts that short.
struct Attempt<'a> {
    mark: &'a LockMark,
    name: &'static str,
    wait: LockWait,
    has_lock: bool,
}

impl<'a> Attempt<'a> {
    #[inline(always)]
    fn got<G>(&mut self, guard: G) -> Held<'a, G> {
        self.has_lock = true;
        Held {
            hold: Hold(self.mark),
            guard,
        }
    }
}

impl Drop for Attempt<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.mark
            .end_wait(&self.wait, self.has_lock, &|| Phase::new(self.name));
    }
}

impl<L> Lock<L> {
    /// Marks `lock`. Locks of one name share their rows in a profile.
    pub const fn new(name: &'static str, lock: L) -> Self {
        Self {
            name,
            mark: LockMark::new(),
            inner: lock,
        }
    }

    /// The lock itself.
    pub fn into_inner(self) -> L {
        self.inner
    }
}

impl<L: ?Sized> Lock<L> {
    #[inline(always)]
    fn attempt(&self) -> Attempt<'_> {
        Attempt {
            mark: &self.mark,
            name: self.name,
            wait: LockWait::default(),
            has_lock: false,
        }
    }

    /// Has `take` wait for the lock and return its guard, as in `lock.hold(|it| it.lock())`.
    #[inline(always)]
    pub fn hold<'a, G>(&'a self, take: impl FnOnce(&'a L) -> G) -> Held<'a, G> {
        let mut attempt = self.attempt();
        self.mark.begin_wait(&mut attempt.wait, true);
        attempt.got(take(&self.inner))
    }

    /// The same for a lock that is awaited, as in `lock.hold_async(|it| it.lock()).await`.
    pub async fn hold_async<'a, F: IntoFuture>(
        &'a self,
        take: impl FnOnce(&'a L) -> F,
    ) -> Held<'a, F::Output> {
        let mut attempt = self.attempt();
        self.mark.begin_wait(&mut attempt.wait, false);
        let guard = take(&self.inner).await;
        attempt.got(guard)
    }

    /// The lock itself, for its other methods. Holds that are taken through this are not measured.
    pub fn unmarked(&self) -> &L {
        &self.inner
    }
}

#[inline(always)]
fn unless_poisoned<G>(Held { hold, guard }: Held<'_, LockResult<G>>) -> LockResult<Held<'_, G>> {
    match guard {
        Ok(guard) => Ok(Held { hold, guard }),
        Err(error) => Err(PoisonError::new(Held {
            hold,
            guard: error.into_inner(),
        })),
    }
}

impl<T: ?Sized> Lock<Mutex<T>> {
    /// As [`Mutex::lock`].
    #[inline]
    pub fn lock(&self) -> LockResult<Held<'_, MutexGuard<'_, T>>> {
        unless_poisoned(self.hold(Mutex::lock))
    }
}

impl<T: ?Sized> Lock<RwLock<T>> {
    /// As [`RwLock::read`].
    #[inline]
    pub fn read(&self) -> LockResult<Held<'_, RwLockReadGuard<'_, T>>> {
        unless_poisoned(self.hold(RwLock::read))
    }

    /// As [`RwLock::write`].
    #[inline]
    pub fn write(&self) -> LockResult<Held<'_, RwLockWriteGuard<'_, T>>> {
        unless_poisoned(self.hold(RwLock::write))
    }
}

impl<G> Held<'_, G> {
    /// Ends the measured hold, and gives the lock's own guard, such as for a `Condvar`.
    pub fn into_guard(held: Self) -> G {
        held.guard
    }
}

impl<G: Deref> Deref for Held<'_, G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        &self.guard
    }
}

impl<G: DerefMut> DerefMut for Held<'_, G> {
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.guard
    }
}
