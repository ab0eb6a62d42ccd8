//! Keeping a gate from taking the state of ccache for a change in the build.

use super::{Change, Trial};
use crate::analyze::build::{Build, Step};
use crate::analyze::daily::{CacheUse, is_hit};
use std::collections::{BTreeMap, BTreeSet};

/// How one trial came by its compiled files.
#[derive(Default)]
pub struct Compiles {
    pub cache: Option<CacheUse>,
    /// By a step's name: whether ccache spared it, and its CPU time in seconds.
    steps: BTreeMap<String, (bool, f64)>,
}

impl Compiles {
    pub(super) fn add_build(&mut self, build: &Build) {
        self.cache = self
            .cache
            .into_iter()
            .chain(CacheUse::of(build))
            .reduce(CacheUse::plus);
    }

    pub(super) fn add_step(&mut self, build: &Build, step: &Step) {
        let (is_spared, seconds) = self.steps.entry(step.name.clone()).or_default();
        *is_spared |= is_hit(build, step);
        *seconds += step.cpu_ns.unwrap_or(0) as f64 / 1e9;
    }
}

/// The steps that ccache spared in some trials and that were compiled in others.
pub struct Uneven<'a> {
    pub steps: BTreeSet<&'a str>,
    /// The change in total CPU time, had each of them cost in every trial what compiling it did.
    pub levelled: Change,
}

impl<'a> Uneven<'a> {
    /// `None` if there are no such steps.
    pub fn of(sides: &'a [Vec<Trial>; 2]) -> Option<Self> {
        let all = || sides.iter().flatten().map(|it| &it.compiles.steps);
        let compiled = |name: &str| {
            all()
                .find_map(|it| it.get(name).filter(|it| !it.0))
                .map(|it| it.1)
        };
        let spared = all().flatten().filter(|(_, it)| it.0);
        let costs: BTreeMap<_, _> = spared
            .filter_map(|(name, _)| Some((&**name, compiled(name)?)))
            .collect();
        let levelled = |trial: &Trial| {
            let own = |name: &str| Some(trial.compiles.steps.get(name)?.1);
            let added = costs
                .iter()
                .filter_map(|(name, cost)| Some(cost - own(name)?));
            trial.total.cpu.unwrap_or_default().as_secs_f64() + added.sum::<f64>()
        };
        (!costs.is_empty()).then(|| Self {
            steps: costs.keys().copied().collect(),
            levelled: Change::between(sides.each_ref().map(|it| it.iter().map(levelled).collect())),
        })
    }
}
