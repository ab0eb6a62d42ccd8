//! How long some processes took together, by the clock on the wall.

use itertools::Itertools;
use std::time::{Duration, SystemTime};
use timevar::Run;

#[derive(Default)]
pub struct Lifetimes {
    /// The start and the end of each run that has a time of day.
    dated: Vec<(SystemTime, SystemTime)>,
    /// The other runs are taken to have come one after another.
    undated: Duration,
}

impl Lifetimes {
    pub fn add(&mut self, run: &Run) {
        match run.has_start() {
            true => self.dated.push((run.start(), run.start() + run.duration())),
            false => self.undated = self.undated.saturating_add(run.duration()),
        }
    }

    /// The time in which at least one of the processes ran.
    pub fn covered(&self) -> Duration {
        self.joined_if(|end, next_start| next_start <= end)
    }

    /// The time from the first start to the last end.
    pub fn spanned(&self) -> Duration {
        self.joined_if(|_, _| true)
    }

    fn joined_if(&self, joins: fn(SystemTime, SystemTime) -> bool) -> Duration {
        let join = |a: (_, SystemTime), b: (_, _)| match joins(a.1, b.0) {
            true => Ok((a.0, a.1.max(b.1))),
            false => Err((a, b)),
        };
        let stretches = self.dated.iter().copied().sorted().coalesce(join);
        stretches
            .map(|(start, end)| end.duration_since(start).unwrap_or_default())
            .fold(self.undated, Duration::saturating_add)
    }
}
