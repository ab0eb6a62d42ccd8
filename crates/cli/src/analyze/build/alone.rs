//! The steps of the critical path that ran with nothing beside them. That is a fact and not advice,
//! since only the step's author knows how to shorten it.

use super::{Build, Step};
use itertools::Itertools;
use std::cmp::Reverse;

pub struct RanAlone<'a> {
    pub step: &'a Step,
    pub alone_ns: u64,
}

impl Build {
    /// The longest comes first.
    pub fn ran_alone(&self) -> Vec<RanAlone<'_>> {
        let alone = self.path.segments.iter().map(|segment| {
            let itself = u32::from(self.steps[segment.step].is_job());
            let time = segment.time.clone();
            (segment.step, self.load.time_with_at_most(itself, time))
        });
        // In a serial build every step runs alone, so only one that dominates is worth naming.
        let least_ns = match self.load.usual_peak(self.steps[0].time.clone()) {
            1 => self.least_saving_ns().max(self.wall_ns() / 5),
            _ => self.least_saving_ns(),
        };
        let sums = alone.into_grouping_map().sum().into_iter();
        sums.filter(|&(_, ns)| ns >= least_ns)
            .sorted_by_key(|&(step, ns)| (Reverse(ns), step))
            .map(|(step, alone_ns)| RanAlone {
                step: &self.steps[step],
                alone_ns,
            })
            .collect()
    }

    /// How many jobs began after `step` had ended.
    pub fn jobs_after(&self, step: &Step) -> usize {
        let jobs = self.steps.iter().filter(|it| it.is_job());
        jobs.filter(|it| it.time.start >= step.time.end).count()
    }
}
