//! Noticing a thread that waits in gaps which are too short to be looked at as a rule.

use crate::clock::Rate;
use crate::time::{Nanos, Ticks};

/// Unplaced waiting is added up over stretches of at least this long.
const STRETCH: Nanos = Nanos::from_millis(2);
/// It is common if it is over this part of two stretches in a row. One may be a hypervisor's doing.
const COMMON: f64 = 0.03;
/// Looking at briefer gaps places that waiting, which hides whether it goes on. So it is stopped after this long.
const LOOK_FOR: Nanos = Nanos::from_millis(1000);

#[derive(Default)]
pub(super) struct BriefWaits {
    length: Ticks,
    unplaced: Ticks,
    was_common: bool,
    looking_for: Ticks,
}

impl BriefWaits {
    pub fn are_common(&self) -> bool {
        self.looking_for > Ticks::ZERO
    }

    /// Notes the time between two checkpoints, and the waiting in it that fitted in no long gap.
    pub fn note(&mut self, length: Ticks, unplaced: Ticks, rate: Rate) {
        if self.are_common() {
            self.looking_for -= length;
            return;
        }
        (self.length, self.unplaced) = (self.length + length, self.unplaced + unplaced);
        if self.length >= rate.ticks(STRETCH) {
            let is_common = self.unplaced > self.length.times(COMMON);
            if is_common && self.was_common {
                self.looking_for = rate.ticks(LOOK_FOR);
            }
            (self.length, self.unplaced, self.was_common) = (Ticks::ZERO, Ticks::ZERO, is_common);
        }
    }
}
