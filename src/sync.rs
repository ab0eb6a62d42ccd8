//! The ways that a recording thread shares memory with a reader.

use crate::os::Zeroed;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A word whose orderings carry a protocol.
pub(crate) use std::sync::atomic::AtomicU64 as Word;

/// A word with one writer at a time, that publishes nothing. Others read it only as a statistic,
/// or after a [`Word`] has ordered them behind the writer.
#[derive(Default)]
pub(crate) struct Plain(AtomicU64);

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

/// A value that threads take turns with, under a protocol that its owner enforces.
pub(crate) struct Turns<T>(std::cell::UnsafeCell<T>);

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
        work(unsafe { &mut *self.0.get() })
    }
}

// SAFETY: an atomic integer of zero bytes holds 0.
unsafe impl Zeroed for Word {}
// SAFETY: as above.
unsafe impl Zeroed for Plain {}
