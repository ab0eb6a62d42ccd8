//! The series of some metrics, which share a limit, and what has been counted of each run in them.
//!
//! A run's figures are cumulative, and a run may be observed many times, even out of order. So the
//! highest value of each figure is kept for each run, and only growth beyond it is added to the
//! totals. No total ever goes down, and nothing counts twice.

use crate::figures::Figures;
use crate::labels::Labels;
use std::collections::{BTreeMap, HashMap};
use timevar::Run;

#[derive(Debug, Default)]
pub struct Series {
    pub totals: BTreeMap<Labels, Figures>,
    /// By the id of a run: the highest that each of its figures has been.
    counted: HashMap<String, HashMap<Labels, Figures>>,
}

impl Series {
    /// `wanted`, unless it is new and there are `limit` series. It takes its place at once.
    pub fn admit(&mut self, wanted: Labels, limit: usize) -> Option<Labels> {
        if !self.totals.contains_key(&wanted) {
            (self.totals.len() < limit).then_some(())?;
            self.totals.insert(wanted.clone(), Figures::default());
        }
        Some(wanted)
    }

    /// What has been counted of `run` under these labels.
    pub fn counted(&mut self, run: &Run, labels: &Labels) -> &mut Figures {
        let of_run = self.counted.entry(run.id().into()).or_default();
        of_run.entry(labels.clone()).or_default()
    }

    /// Adds how far the figures of `run` are `now` beyond those that have been counted.
    pub fn count(&mut self, run: &Run, labels: Labels, now: Figures) {
        let growth = self.counted(run, &labels).raise_to(now);
        self.totals.entry(labels).or_default().add_all(growth);
    }

    pub fn forget(&mut self, id: &str) {
        self.counted.remove(id);
    }
}
