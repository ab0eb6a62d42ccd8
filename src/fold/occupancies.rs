//! Gathers the stretches in which threads were in each phase, and adds them up in batches, which costs
//! far less than adding each thread's by itself.

use super::run_totals::ByPhase;
use crate::phase::PhaseId;
use timevar_profile::raw::{Occupancy, Stretch};

const BATCH: usize = 256;

#[derive(Default)]
struct Gathered {
    sum: Occupancy,
    batch: Vec<Stretch>,
    is_changed: bool,
}

#[derive(Default)]
pub(super) struct Occupancies(ByPhase<Gathered>);

impl Occupancies {
    fn change(&mut self, phase: PhaseId) -> &mut Gathered {
        let gathered = self.0.entry(phase).or_default();
        gathered.is_changed = true;
        gathered
    }

    /// Counts a thread that has come to the phase for the first time.
    pub fn add_thread(&mut self, phase: PhaseId) {
        self.change(phase).sum.threads += 1;
    }

    pub fn add(&mut self, phase: PhaseId, stretches: impl Iterator<Item = Stretch>) {
        let Gathered { sum, batch, .. } = self.change(phase);
        batch.extend(stretches);
        if batch.len() >= BATCH {
            sum.extend(batch);
            batch.clear();
        }
    }

    /// Those that have changed since the last call.
    pub fn take_changes(&mut self) -> Vec<(PhaseId, Occupancy)> {
        let mut changes = Vec::new();
        for (&phase, gathered) in &mut self.0 {
            if std::mem::take(&mut gathered.is_changed) {
                gathered.sum.extend(&std::mem::take(&mut gathered.batch));
                changes.push((phase, gathered.sum.clone()));
            }
        }
        changes
    }
}
