//! A run cut into slices of time, within each of which every task had a steady number of threads.

use super::tasks::Task;
use std::ops::Range;

/// The instants between the slices, in nanoseconds from the start of the run.
pub(super) struct Timeline(Vec<u64>);

impl Timeline {
    pub fn of(tasks: &[Task]) -> Self {
        let levels = tasks.iter().flat_map(|task| &task.levels);
        let mut edges = Vec::from_iter(levels.flat_map(|(during, _)| [during.start, during.end]));
        crate::raw::sort_by_key(&mut edges, |it| *it);
        edges.dedup();
        Self(edges)
    }

    pub fn slices(&self) -> Range<usize> {
        0..self.0.len().saturating_sub(1)
    }

    /// When a slice begins, or the one before it ends.
    pub fn start_of(&self, slice: usize) -> u64 {
        self.0[slice]
    }

    /// For each slice, how many threads were in any of these tasks.
    pub fn threads_in(&self, tasks: &[&Task]) -> Vec<f64> {
        let mut threads = vec![0.0; self.slices().len()];
        let slice_at = |ns: u64| self.0.partition_point(|&edge| edge < ns);
        for (during, more) in tasks.iter().flat_map(|task| &task.levels) {
            for sum in &mut threads[slice_at(during.start)..slice_at(during.end)] {
                *sum += more;
            }
        }
        threads
    }

    /// The lengths of some slices in nanoseconds, each multiplied by its `weight`, and added up.
    pub fn sum(&self, slices: Range<usize>, weight: &dyn Fn(usize) -> f64) -> f64 {
        slices
            .map(|at| (self.0[at + 1] - self.0[at]) as f64 * weight(at))
            .sum()
    }

    pub fn length(&self, slices: Range<usize>) -> f64 {
        self.sum(slices, &|_| 1.0)
    }
}
