//! Runs and units, added up by the values of their labels. A run's host and program count as labels.

use crate::import::label;
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use timevar_profile::raw::OTHER_VALUE;
use timevar_profile::{Profile, Run, Stats};

/// The value of whatever lacks the label.
pub const NO_VALUE: &str = "(none)";
/// Runs with any further sets of labels are added up together.
const MAX_SETS: usize = 1000;
/// A set's runs are added up once it has this many.
const KEPT_APART: usize = 16;
/// Each compiler's process has its own value of these, and the view of processes shows those.
const OF_ONE_PROCESS: [&str; 2] = ["file", "link"];

type Labels = BTreeMap<String, String>;

/// Which labels to group by.
#[derive(Clone, Copy, PartialEq)]
pub enum Keys<'a> {
    Only(&'a str),
    /// The host, and each label that has several values.
    All,
    /// Each label that has several values among runs that are not a compiler's.
    Notable,
}

/// The groups of one label.
pub struct Groups {
    pub key: String,
    /// The runs that have each value. It is empty if only units have the label.
    pub runs: Vec<(String, Profile)>,
    /// The units of each kind that have each value, which is their own or else their run's.
    pub units: Vec<(String, Stats)>,
}

pub struct Grouping<'a> {
    keys: Keys<'a>,
    sets: BTreeMap<Labels, Vec<Run>>,
    /// Those of all runs, whether they are grouped by or not.
    known_keys: BTreeSet<String>,
}

impl<'a> Grouping<'a> {
    pub fn by(keys: Keys<'a>) -> Self {
        Self {
            keys,
            sets: BTreeMap::new(),
            known_keys: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, run: &Run) {
        if self.keys == Keys::Notable && label(run, "file").is_some() {
            return;
        }
        let keys = || {
            run.labels()
                .keys()
                .map(String::as_str)
                .chain(["host", "program"])
        };
        self.known_keys.extend(keys().map(String::from));
        let wanted = keys().filter(|key| match self.keys {
            Keys::Only(only) => *key == only,
            Keys::All | Keys::Notable => !OF_ONE_PROCESS.contains(key),
        });
        let given = |key| Some((key, label(run, key).filter(|it| !it.is_empty())?));
        let mut labels = Labels::from_iter(
            wanted
                .filter_map(given)
                .map(|(key, value)| (key.into(), value.into())),
        );
        if self.sets.len() >= MAX_SETS && !self.sets.contains_key(&labels) {
            labels.values_mut().for_each(|it| *it = OTHER_VALUE.into());
        }
        let runs = self.sets.entry(labels.clone()).or_default();
        if runs.len() == KEPT_APART {
            *runs = Profile::from_iter(runs.drain(..))
                .collapsed()
                .runs()
                .to_vec();
        }
        let mut run = run.clone();
        (run.labels, run.code, run.attachments) = (labels, None, Default::default());
        runs.push(run);
    }

    /// Fails if the one key that was asked for is no label's.
    pub fn finish(mut self) -> Result<Vec<Groups>> {
        let all = Profile::from_iter(self.sets.into_values().flatten());
        let of_units = all.units_grouped_by(|_, labels| labels.unwrap_or_default());
        let unit_keys = BTreeSet::from_iter(of_units.into_iter().flat_map(|it| it.0.into_keys()));
        self.known_keys.extend(unit_keys.iter().cloned());
        let groups = |key: &str| groups_of(&all, key, unit_keys.contains(key));
        if let Keys::Only(key) = self.keys {
            ensure!(
                self.known_keys.contains(key),
                "no run or unit has the label `{key}`. Their labels are: {}",
                self.known_keys.iter().join(", ")
            );
            return Ok(vec![groups(key)]);
        }
        let is_wanted = |it: &Groups| {
            let varies = it.runs.len() > 1 || !it.units.iter().map(|it| &it.0).all_equal();
            varies || (self.keys == Keys::All && it.key == "host")
        };
        let keys = self.known_keys.iter().sorted_by_key(|key| *key != "host");
        Ok(keys.map(|key| groups(key)).filter(is_wanted).collect())
    }
}

fn groups_of(all: &Profile, key: &str, is_of_units: bool) -> Groups {
    let of_run = |run: &Run| run.labels().get(key).map_or(NO_VALUE, |it| it).to_owned();
    let mut runs = BTreeMap::<_, Vec<Run>>::new();
    if !is_of_units || all.runs().iter().any(|run| run.labels().contains_key(key)) {
        for run in all.runs() {
            runs.entry(of_run(run)).or_default().push(run.clone());
        }
    }
    Groups {
        key: key.into(),
        runs: Vec::from_iter(
            (runs.into_iter()).map(|(value, runs)| (value, Profile::from_iter(runs))),
        ),
        units: all.units_grouped_by(|run, labels| match labels {
            Some(mut own) => {
                (own.remove(key).filter(|it| !it.is_empty())).unwrap_or_else(|| of_run(run))
            }
            None if is_of_units => OTHER_VALUE.into(),
            None => of_run(run),
        }),
    }
}
