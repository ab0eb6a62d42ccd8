//! The CPU time that one of the watchdog's looks stands for.
//!
//! That is not the watchdog's period, since on a busy machine both it and the thread are short of a core.
//! Nor is it the CPU time since the look before, which would favour the end of each burst of work over its
//! start. It is the recent mean of that time.

use crate::time::{Ticks, Timestamp};

/// The mean follows about this many looks.
const MEMORY: f64 = 8.0;

#[derive(Default)]
pub(super) struct LookWeight {
    pub mean: Ticks,
    /// The looks in the mean. The first is not, because only a part of a period came before it.
    looks: f64,
    /// The thread's CPU time up to which earlier looks stand for it.
    counted_to: Timestamp,
}

impl LookWeight {
    pub fn new(period: Ticks, cpu_time: Timestamp) -> Self {
        Self {
            mean: period,
            looks: 0.0,
            counted_to: cpu_time,
        }
    }

    /// Takes in looks that found the thread at work. At the last of them it then stayed for `stay` of CPU
    /// time, during which there are no further looks. Returns the time that those would have stood for.
    pub fn add(&mut self, looks: usize, stay: Ticks, cpu_time: Timestamp) -> Ticks {
        let unseen = (stay - self.mean.times(0.5)).max(Ticks::ZERO);
        let since = cpu_time.since(std::mem::replace(&mut self.counted_to, cpu_time));
        let each = (since - unseen).max(Ticks::ZERO).times(1.0 / looks as f64);
        let is_first = self.looks == 0.0;
        self.looks = MEMORY.min(self.looks + looks as f64);
        if !is_first {
            self.mean += (each - self.mean).times((looks as f64 / self.looks).min(1.0));
        }
        unseen
    }
}
