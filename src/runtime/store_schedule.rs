//! When the aggregator stores the profile if no interval is set. It reads no clock: times are the run's age.
//!
//! The waits grow with that age, so a brief program stores only at its exit, and an idle one seldom.
//! A killed process still loses only a small part of its life.

use std::time::Duration;

const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_BUSY_WAIT: Duration = Duration::from_secs(10);
/// An idle process stores too, because its open phases grow, and so that readers know that it is alive.
const LONGEST_IDLE_WAIT: Duration = Duration::from_secs(600);
/// A wait is at least this many times the CPU time of the last store, however large the profile is.
const WAIT_PER_COST: u32 = 50;

#[derive(Default)]
pub(super) struct StoreSchedule {
    stored_at: Duration,
    /// Whether any call has ended since the last store, and whether any did between the last two.
    pub is_busy: bool,
    was_busy: bool,
    /// The CPU time of the last store.
    pub cost: Duration,
}

impl StoreSchedule {
    /// The longest that it will be from the last store to the next.
    pub fn wait(&self) -> Duration {
        let wait = match self.is_busy || self.was_busy {
            true => LONGEST_BUSY_WAIT.min(self.stored_at / 4),
            false => LONGEST_IDLE_WAIT.min(self.stored_at / 2),
        };
        wait.max(SHORTEST_WAIT).max(WAIT_PER_COST * self.cost)
    }

    pub fn due_at(&self) -> Duration {
        self.stored_at + self.wait()
    }

    pub fn note_store(&mut self, age: Duration) {
        (self.stored_at, self.was_busy) = (age, std::mem::take(&mut self.is_busy));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds in which a process stores, up to `end`.
    fn stores(end: u64, cost: Duration, is_busy: impl Fn(u64) -> bool) -> Vec<u64> {
        let mut schedule = StoreSchedule::default();
        let is_stored = |&second: &u64| {
            let age = Duration::from_secs(second);
            schedule.is_busy |= is_busy(second);
            let is_due = age >= schedule.due_at();
            if is_due {
                schedule.note_store(age);
                schedule.cost = cost;
            }
            is_due
        };
        (0..=end).filter(is_stored).collect()
    }

    #[test]
    fn a_busy_process_loses_at_most_ten_seconds() {
        let stores = stores(3600, Duration::ZERO, |_| true);
        assert_eq!(stores[0], 1);
        assert!(stores.windows(2).all(|pair| pair[1] - pair[0] <= 10));
        assert!((360..380).contains(&stores.len()), "{stores:?}");
    }

    #[test]
    fn an_idle_process_stores_seldom_but_has_most_of_its_life() {
        let stores = stores(3600, Duration::ZERO, |_| false);
        assert!(stores.windows(2).all(|pair| pair[1] <= 2 * pair[0]));
        assert!(stores.iter().any(|second| (40..=60).contains(second)));
        assert!((15..25).contains(&stores.len()), "{stores:?}");
    }

    #[test]
    fn work_after_a_long_rest_is_stored_soon() {
        let stores = stores(3600, Duration::ZERO, |second| second == 3000);
        assert!(stores.iter().any(|second| (3000..=3010).contains(second)));
        assert!(stores.len() < 28, "{stores:?}");
    }

    #[test]
    fn a_dear_profile_is_stored_less_often() {
        assert_eq!(stores(120, Duration::from_secs(1), |_| true), [1, 51, 101]);
    }
}
