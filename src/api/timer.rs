//! Timers that are independent of the global run, and of one another.

use super::token::Token;
use crate::phase::Phase;
use crate::runtime::TimerRun;
use std::marker::PhantomData;
use timevar_profile::Profile;

/// A set of timings of its own, such as one JIT context's or one tenant's, for any number of threads.
///
/// It needs no [`init`](crate::init), starts no thread, and frees its memory when dropped. Its
/// profile has no unattributed time. A thread's first use allocates, and takes a lock.
///
/// ```
/// let timer = timevar::Timer::new();
/// std::thread::scope(|pool| {
///     pool.spawn(|| drop(timer.enter("compile")));
///     pool.spawn(|| drop(timer.enter("compile")));
/// });
/// assert_eq!(timer.snapshot().phase("compile").unwrap().count(), 2);
/// ```
pub struct Timer(Option<Box<TimerRun>>);

impl Timer {
    /// A timer with nothing recorded. It follows the `TIMEVAR` variables, but leaves no output.
    pub fn new() -> Self {
        Self(TimerRun::new().map(Box::new))
    }

    /// Opens a phase on this timer's stack for the calling thread, until the guard is dropped.
    pub fn enter(&self, phase: impl Into<Phase>) -> TimerScope<'_> {
        TimerScope(self, self.push(phase), PhantomData)
    }

    /// As [`push`](crate::push), for this timer.
    pub fn push(&self, phase: impl Into<Phase>) -> Token {
        let Some(run) = &self.0 else {
            return Token::INERT;
        };
        let phase = phase.into();
        if phase.group().is_wanted() {
            run.push(phase.id()).map_or(Token::INERT, Token)
        } else {
            Token::INERT
        }
    }

    /// As [`pop`](crate::pop), for this timer.
    pub fn pop(&self, token: Token) {
        if let Some(run) = &self.0
            && token != Token::INERT
        {
            run.pop(token.0);
        }
    }

    /// All that any thread has recorded with this timer, with open phases counted up to now.
    pub fn snapshot(&self) -> Profile {
        self.0
            .as_deref()
            .map(TimerRun::snapshot)
            .unwrap_or_default()
    }
}

impl Default for Timer {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Timer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Timer").finish_non_exhaustive()
    }
}

/// An open phase of a [`Timer`], which ends when this is dropped.
#[must_use = "the phase ends when the guard is dropped, so bind it: `let _guard = …`"]
#[derive(Debug)]
pub struct TimerScope<'a>(&'a Timer, Token, PhantomData<*const ()>);

impl Drop for TimerScope<'_> {
    fn drop(&mut self) {
        self.0.pop(self.1);
    }
}
