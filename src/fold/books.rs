//! What the threads of a run have in common: the phases, and what is known of each.

use crate::os::Samples;
use crate::phase::PhaseId;
use crate::profile::{Coverage, Overlap, PhaseRecord};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A row with fewer samples takes its split from all rows of its phase.
const OWN_SPLIT_SAMPLES: u64 = 8;

pub(crate) struct Books {
    pub phases: BTreeMap<u32, Arc<PhaseRecord>>,
    samples: BTreeMap<PhaseId, Samples>,
    sample_ns: u64,
}

impl Books {
    /// `sample_ns` is the kernel's tick period. It does not allocate.
    pub fn new(sample_ns: Option<u64>) -> Self {
        Self { phases: BTreeMap::new(), samples: BTreeMap::new(), sample_ns: sample_ns.unwrap_or(u64::MAX) }
    }

    pub(super) fn learn(&mut self, phase: PhaseId) -> &mut Arc<PhaseRecord> {
        self.phases.entry(phase.0.into()).or_insert_with(|| {
            Arc::new(PhaseRecord {
                name: phase.name().into(),
                group: phase.group().name().into(),
                ..Default::default()
            })
        })
    }

    pub(super) fn cover(&mut self, phase: PhaseId, coverage: &Coverage) {
        Arc::make_mut(self.learn(phase)).coverage.extend(coverage.stretches(), Overlap::Possible);
    }

    pub(super) fn add_samples(&mut self, phase: PhaseId, samples: Samples) {
        if samples != Samples::default() {
            let all = self.samples.entry(phase).or_default();
            *all = all.plus(samples);
        }
    }

    pub(super) fn count_of(&self, samples: Samples) -> u64 {
        (samples.total() + self.sample_ns / 2) / self.sample_ns
    }

    /// The system part of a row's CPU time, from the closest samples that there are.
    pub(super) fn system_share(&self, row: Samples, phase: PhaseId, thread: Samples) -> f64 {
        let of_phase = self.samples.get(&phase).filter(|all| all.total() > row.total());
        let closest = of_phase.filter(|_| self.count_of(row) < OWN_SPLIT_SAMPLES).unwrap_or(&row);
        closest.system_share().or(thread.system_share()).unwrap_or(0.0)
    }
}
