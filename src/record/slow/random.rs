//! Cheap random numbers, which keep a thread's measurements from falling in step with its work.

use crate::time::Timestamp;

/// A xorshift generator.
#[derive(Default)]
pub(crate) struct Random(u64);

impl Random {
    pub fn seeded_by(time: Timestamp) -> Self {
        Self(time.0 | 1)
    }

    /// A number from 0 to 1.
    pub fn fraction(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 as f64 / u64::MAX as f64
    }
}
