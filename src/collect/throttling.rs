//! For how long a run has been held to the CPU quotas of its cgroups. Any thread may ask.
//!
//! Each level of the cgroup has a total of its own, which began long before the run. So the growth is
//! worked out for each level. Two levels can be throttled at once, so the run's figure is the largest
//! growth and not their sum.

use crate::sync::lock_until;
use crate::time::Nanos;
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The lock is held only for some arithmetic, but a thread that is exiting may have been interrupted there.
const PATIENCE: Duration = Duration::from_secs(1);

/// Each level's name, and its throttled time so far. It is empty if those could not be read.
type Levels = Vec<(String, Nanos)>;

#[derive(Default)]
pub(crate) struct Throttling(Mutex<Option<Growth>>);

#[derive(Default)]
struct Growth {
    /// The first reading of each level that the process is still in.
    first: HashMap<String, Nanos>,
    largest: Nanos,
}

impl Throttling {
    /// Takes the readings that growth is measured from. Returns false if that should be tried again.
    pub fn start(&self, read: impl FnOnce() -> Levels) -> bool {
        let levels = read();
        let has_levels = !levels.is_empty();
        let Some(mut growth) = lock_until(&self.0, Instant::now() + PATIENCE) else {
            return false;
        };
        growth.get_or_insert_default().update(levels);
        has_levels
    }

    /// The time since `start`. It is absent while the levels cannot be read, and until they have been
    /// read twice.
    pub fn so_far(&self, read: impl FnOnce() -> Levels) -> Option<Nanos> {
        let growth = || lock_until(&self.0, Instant::now() + PATIENCE);
        // A program that has not had these files opened before may have forbidden that since.
        growth()?.as_ref()?;
        let levels = read();
        growth()?.as_mut()?.update(levels)
    }
}

impl Growth {
    fn update(&mut self, levels: Levels) -> Option<Nanos> {
        let of_level = |(name, now): &(String, Nanos)| Some(*now - *self.first.get(name)?);
        let grown = levels.iter().filter_map(of_level).max();
        if !levels.is_empty() {
            let earlier = std::mem::replace(&mut self.first, HashMap::from_iter(levels));
            for (name, first) in &mut self.first {
                *first = earlier.get(name).copied().unwrap_or(*first);
            }
        }
        self.largest = self.largest.max(grown?);
        Some(self.largest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(app: u64, pod: u64) -> impl FnOnce() -> Levels {
        move || vec![("app".into(), Nanos(app)), ("pod".into(), Nanos(pod))]
    }

    #[test]
    fn an_old_total_at_one_level_hides_no_growth_at_another() {
        for (app, pod) in [(0, 60_000), (60_000, 0)] {
            let throttling = Throttling::default();
            assert!(throttling.start(levels(app, pod)));
            let after = |more, above| throttling.so_far(levels(app + more, pod + above));
            let found = [after(0, 0), after(200, 0), after(200, 150), after(200, 900)];
            assert_eq!(found, [0, 200, 200, 900].map(|it| Some(Nanos(it))));
        }
    }

    #[test]
    fn the_figure_is_absent_while_its_source_is_and_never_goes_down() {
        let throttling = Throttling::default();
        assert_eq!(throttling.so_far(|| unreachable!()), None);
        assert!(!throttling.start(Vec::new));
        assert_eq!(throttling.so_far(levels(500, 0)), None);
        assert_eq!(throttling.so_far(levels(700, 0)), Some(Nanos(200)));
        assert_eq!(throttling.so_far(Vec::new), None);
        assert_eq!(throttling.so_far(levels(800, 0)), Some(Nanos(300)));
        let moved = |ns| move || vec![("elsewhere".into(), Nanos(ns))];
        assert_eq!(throttling.so_far(moved(9000)), None);
        assert_eq!(throttling.so_far(moved(9100)), Some(Nanos(300)));
    }
}
