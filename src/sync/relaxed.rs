//! An atomic word for values that need no ordering of their own.

use super::word::Word;
use bytemuck::Zeroable;
use std::sync::atomic::Ordering::Relaxed;

/// A word that publishes no other data. Other threads read it only as a statistic, or after a
/// [`Word`] or a fence has ordered them after its writer.
#[derive(Default, Zeroable)]
pub(crate) struct RelaxedWord(Word);

impl RelaxedWord {
    #[inline(always)]
    pub fn get(&self) -> u64 {
        // Relaxed: the word publishes no other data.
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        // Relaxed: the word publishes no other data.
        self.0.store(value, Relaxed);
    }

    /// As `add`, for a word that nothing else writes meanwhile. It does not wait for earlier stores.
    #[inline(always)]
    pub fn add_alone(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Adds in one indivisible step, so that an addition by a signal handler is not lost.
    pub fn add(&self, amount: u64) {
        // Relaxed: the word publishes no other data.
        self.0.fetch_add(amount, Relaxed);
    }
}
