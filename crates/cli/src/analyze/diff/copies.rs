//! Trials that are copies of one running process's profile, made at different times.
//!
//! A profile holds everything since its process started, so a later copy contains an earlier one.
//! Invariant: no stretch of a run is in two trials, unless they are copies from the same moment.

use crate::import::Index;
use anyhow::Result;
use std::collections::HashMap;
use std::time::{Duration, SystemTime};
use timevar::{Profile, Run};

/// How much of each run a trial holds, by the run's id and the start of its figures.
#[derive(Default)]
pub struct Progress(HashMap<(String, SystemTime), Duration>);

impl Progress {
    pub fn add(&mut self, run: &Run) {
        self.0
            .insert((run.id().into(), run.start()), run.duration());
    }

    /// Whether it has more of some run than `other` has of the same run.
    fn is_past(&self, other: &Self) -> bool {
        let has_more = |(run, ours)| other.0.get(run).is_some_and(|theirs| ours > theirs);
        self.0.iter().any(has_more)
    }

    /// The place among `all` of the latest copy that was made before this one.
    pub fn previous(&self, all: &[&Self]) -> Option<usize> {
        let earlier = (0..all.len()).filter(|&at| self.is_past(all[at]));
        earlier.reduce(|best, at| if all[at].is_past(all[best]) { at } else { best })
    }
}

/// The runs of a copy that is to be taken out of a later one.
#[derive(Default)]
pub struct EarlierCopy {
    runs: HashMap<String, Run>,
    end: Option<SystemTime>,
}

fn end_of(run: &Run) -> SystemTime {
    run.start() + run.duration()
}

impl EarlierCopy {
    pub fn of(runs: &Index) -> Result<Self> {
        let mut copy = Self::default();
        for run in runs.read() {
            let run = run?;
            copy.end = copy.end.max(Some(end_of(&run)));
            copy.runs.insert(run.id().into(), run);
        }
        Ok(copy)
    }

    /// What `run` did after this copy was made, if it did anything that can be told apart.
    pub fn taken_from(&self, run: Run) -> Option<Run> {
        let Some(earlier) = self.runs.get(run.id()) else {
            // An archive has added earlier runs up with later ones, and they cannot be parted again.
            let is_mixed = !run.replaces().is_empty() && Some(run.start()) < self.end;
            return (!is_mixed).then_some(run);
        };
        if end_of(&run) <= end_of(earlier) {
            return None;
        }
        let mut slowest = run.slowest_units.clone();
        slowest.retain(|unit| unit.start() >= end_of(earlier));
        let between = Profile::from_iter([run]).since(&earlier.profile());
        let mut between = between.runs().first()?.clone();
        between.slowest_units = slowest;
        Some(between)
    }
}
