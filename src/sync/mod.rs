//! The ways that a recording thread shares memory with a reader. Tests swap in instrumented ones,
//! so that loom, and the tests that freeze a thread, run the real code.

#[cfg(test)]
pub(crate) mod checked;
mod latest;

pub(crate) use latest::Latest;

use bytemuck::Zeroable;
#[cfg(test)]
pub(crate) use checked::{Word, fence};
use std::sync::atomic::Ordering::Relaxed;
#[cfg(not(test))]
pub(crate) use std::sync::atomic::{AtomicU64 as Word, fence};

/// Reads a word that the caller last wrote. Unlike an atomic load, this can be an operand of the next
/// instruction, which saves the hot path one.
///
/// # Safety
/// No other thread may write the word meanwhile.
#[inline(always)]
pub(crate) unsafe fn read_own(word: &Word) -> u64 {
    // Relaxed: the caller reads its own store.
    #[cfg(test)]
    return word.load(Relaxed);
    // SAFETY: only reads can overlap this one, and they are no race.
    #[cfg(not(test))]
    unsafe {
        *word.as_ptr()
    }
}

/// A word that publishes nothing. Other threads read it only as a statistic, or once a [`Word`]
/// or a fence has ordered them after its writer.
#[derive(Default, Zeroable)]
pub(crate) struct Plain(Word);

impl Plain {
    #[inline(always)]
    pub fn get(&self) -> u64 {
        // Relaxed: see the type.
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        // Relaxed: see the type.
        self.0.store(value, Relaxed);
    }

    /// One indivisible step, so that a signal handler's addition is not lost.
    pub fn add(&self, amount: u64) {
        // Relaxed: see the type.
        self.0.fetch_add(amount, Relaxed);
    }
}

/// A value that only a lane's holder touches: its tenant, or the collector between tenants. It is
/// no atomic, which saves the hot path an instruction at each comparison.
#[derive(Default, Zeroable)]
pub(crate) struct Own<T>(std::cell::Cell<T>);

// SAFETY: the lane's status orders one holder after another, and its busy flag keeps out a signal
// handler. ThreadSanitizer checks that no reader strays in.
unsafe impl<T: Send> Sync for Own<T> {}

impl<T: Copy> Own<T> {
    #[inline(always)]
    pub fn get(&self) -> T {
        self.0.get()
    }

    #[inline(always)]
    pub fn set(&self, value: T) {
        self.0.set(value);
    }
}

/// A value that threads take turns with, under a protocol that its owner enforces.
#[cfg(not(loom))]
pub(crate) struct Turns<T>(std::cell::UnsafeCell<T>);
#[cfg(loom)]
pub(crate) struct Turns<T>(loom::cell::UnsafeCell<T>);

// SAFETY: `with` is the only way in, and its callers promise to be alone.
unsafe impl<T: Send> Sync for Turns<T> {}

impl<T> Turns<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    /// # Safety
    /// No other call may overlap this one, and the previous one must happen before it.
    pub unsafe fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the caller is alone.
        let work = |value: *mut T| work(unsafe { &mut *value });
        #[cfg(loom)]
        return self.0.with_mut(work);
        #[cfg(not(loom))]
        work(self.0.get())
    }
}
