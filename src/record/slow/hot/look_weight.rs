//! The CPU time that one of the watchdog's looks stands for.
//!
//! That is not the watchdog's period, since on a busy machine both it and the thread are short of a core.
//! Nor is it the CPU time since the look before, which would favour the end of each burst of work over its
//! start. It is the recent mean of that time.

use crate::time::{Ticks, Timestamp};

/// The mean follows about this many looks.
const MEMORY: f64 = 8.0;

#[derive(Default)]
pub(in crate::record::slow) struct LookWeight {
    mean: Ticks,
    /// How many looks the mean rests on.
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
    /// time, during which there are no further looks. Returns what each stands for, and what those further
    /// ones would have.
    pub fn add(&mut self, looks: usize, stay: Ticks, cpu_time: Timestamp) -> (Ticks, Ticks) {
        let unseen = (stay - self.mean.times(0.5)).max(Ticks::ZERO);
        let since = cpu_time.since(std::mem::replace(&mut self.counted_to, cpu_time));
        let looks = looks as f64;
        let each = (since - unseen).max(Ticks::ZERO).times(1.0 / looks);
        let is_first = self.looks == 0.0;
        self.looks = MEMORY.min(self.looks + looks);
        if is_first {
            self.mean = self.mean.max(each);
            // The time after the last look will have none. With many brief threads, that would add up.
            return (each + self.mean.times(0.5 / looks), unseen);
        }
        self.mean += (each - self.mean).times((looks / self.looks).min(1.0));
        (self.mean, unseen)
    }
}
