//! The other ways to compare two sides, which a page has beside the one that was asked for.

use super::{Options, choose_basis, choose_measure, read_trials};
use crate::analyze::diff::{Basis, Breakdown, By, Comparison, Measure, Trial};
use crate::import::Index;
use crate::views::Comparisons;
use anyhow::Result;
use itertools::chain;
use std::path::PathBuf;

/// The path and the runs of each trial, with the old side's first.
pub struct Inputs<'a> {
    pub paths: &'a [PathBuf],
    pub runs: &'a [Index],
    pub options: &'a Options,
}

/// All that one comparison is made from.
struct Sides {
    by: By,
    trials: [Vec<Trial>; 2],
    measure: Measure,
    basis: Option<Basis>,
}

/// The ways to compare that such a trial can have rows for. Each costs a reading of all runs.
fn ways(trial: &Trial, is_whole: bool) -> impl Iterator<Item = By> {
    let has_units = !trial.profile.units().is_empty();
    let ways = [
        (By::Step, trial.is_build && is_whole),
        (By::File, !trial.is_build && trial.files.len() > 1),
        (By::Phase, !trial.profile.phases().is_empty()),
        (By::Header, trial.is_of_compiler),
        (By::Template, trial.is_of_compiler),
        (By::Function, trial.profile.has_code()),
        (By::Kind, has_units && !trial.is_build),
        (By::Unit, has_units),
    ];
    ways.into_iter().filter(|it| it.1).map(|it| it.0)
}

impl Inputs<'_> {
    /// It is `None` if the runs cannot be compared in that way.
    fn sides(&self, by: By, asked: &Comparison) -> Result<Option<Sides>> {
        let (mut old, _) = read_trials(self.paths, self.runs, by, self.options)?;
        let new = old.split_off(asked.trials[0]);
        let mut trials = [old, new];
        let basis = match asked.basis {
            Some(Basis::Call(..)) => Some(choose_basis(&mut trials, by, self.options)?.0),
            _ => None,
        };
        let measure = match asked.measure {
            Measure::CriticalPath | Measure::P99 => None,
            // The passes of a build's compilers have no elapsed times that could be added up.
            measure if trials[0][0].is_build && by != By::Step => Some(measure.summed()),
            measure => Some(measure),
        };
        let sides = choose_measure(measure, &trials, by).map(|measure| Sides {
            by,
            trials,
            measure,
            basis,
        });
        Ok(sides.ok())
    }

    /// Calls `then` with the comparison that was `asked` for, which is of `trials`, and with the others.
    pub fn with_all_comparisons<T>(
        &self,
        trials: &[Vec<Trial>; 2],
        asked: (By, &Comparison),
        then: impl FnOnce(Comparisons) -> T,
    ) -> Result<T> {
        let mut others = Vec::new();
        // Percentiles do not say whether the sides had the same traffic, which totals depend on.
        if asked.1.measure != Measure::P99 {
            for by in ways(&trials[1][0], self.options.file.is_none()).filter(|&it| it != asked.0) {
                others.extend(self.sides(by, asked.1)?);
            }
        }
        let others = Vec::from_iter(others.iter().map(|it| {
            let comparison = Comparison::of(&it.trials, it.by, it.measure, it.basis.as_ref());
            (it.by, comparison)
        }));
        let all = Vec::from_iter(chain!([asked], others.iter().map(|it| (it.0, &it.1))));
        let find = |by| all.iter().find(|it| it.0 == by);
        let (old, new) = self.runs.split_at(trials[0].len());
        let owners = find(By::Step).or(find(By::File));
        let phases = find(By::Phase).filter(|it| !matches!(it.1.basis, Some(Basis::Call(..))));
        let breakdown = (owners.zip(phases))
            .map(|(owners, phases)| Breakdown::of([old, new], owners.0, phases.1.measure))
            .transpose()?;
        Ok(then(Comparisons {
            all,
            breakdown: breakdown.as_ref(),
            paths: self.paths.split_at(old.len()).into(),
        }))
    }
}
