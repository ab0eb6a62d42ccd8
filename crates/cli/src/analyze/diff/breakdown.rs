//! The phases, headers and templates of each step or file, so that a change in one leads to the others.

use super::change::Change;
use super::comparison::ComparedRow;
use super::measure::Measure;
use super::trial::{By, time_of};
use crate::analyze::build::{Build, SelfTimes};
use crate::analyze::front_end::FrontEndSurvey;
use crate::analyze::processes::Process;
use crate::import::Index;
use crate::records::FrontEnd;
use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap, HashSet};

/// The seconds of some parts, in the order of their numbers. A large build has millions, so they are small.
type Times = Vec<(u32, f32)>;

/// An owner is a step or a file, and a part is one of its phases, headers or templates.
pub struct Breakdown {
    pub owners: By,
    /// Each part's sort and name, with whether any time of it is an estimate.
    parts: IndexMap<(By, String), bool>,
    /// For each side and each of its trials, the times of each owner.
    sides: [Vec<HashMap<String, Times>>; 2],
    /// The owners whose parts can be compared. A step that some trial ran and did not time is not one.
    compared: IndexSet<String>,
}

impl Breakdown {
    pub const PARTS: [By; 3] = [By::Phase, By::Header, By::Template];

    /// `measure` is that of phases.
    pub fn of(sides: [&[Index]; 2], owners: By, measure: Measure) -> Result<Self> {
        let mut breakdown = Self {
            owners,
            parts: IndexMap::new(),
            sides: Default::default(),
            compared: IndexSet::new(),
        };
        let mut untimed = HashSet::new();
        for (side, trials) in sides.into_iter().enumerate() {
            for runs in trials {
                let trial = breakdown.read(runs, measure.summed(), &mut untimed)?;
                breakdown.compared.extend(trial.keys().cloned().sorted());
                breakdown.sides[side].push(trial);
            }
        }
        breakdown.compared.retain(|it| !untimed.contains(it));
        Ok(breakdown)
    }

    fn read(
        &mut self,
        runs: &Index,
        measure: Measure,
        untimed: &mut HashSet<String>,
    ) -> Result<HashMap<String, Times>> {
        let (mut processes, mut self_times) = (Vec::new(), SelfTimes::default());
        let (mut of_processes, no_costs) = (Vec::new(), FrontEndSurvey::new(runs).finish());
        for run in runs.read() {
            let (run, mut times) = (run?, Times::new());
            let profile = run.profile();
            let mut add = |by, name: &str, time: std::time::Duration, is_estimated: bool| {
                let entry = self.parts.entry((by, name.into()));
                times.push((entry.index() as u32, time.as_secs_f32()));
                *entry.or_default() |= is_estimated;
            };
            for it in profile.phases().iter().chain([profile.unattributed()]) {
                let time = measure.of(time_of(it).into()).unwrap_or_default();
                add(By::Phase, it.name(), time, it.is_self_time_estimated());
            }
            if let Some(costs) = FrontEnd::of(&run).map(|it| no_costs.of_source(&it)) {
                for it in &costs.headers {
                    add(By::Header, &it.name, it.cost(), it.is_cost_estimated());
                }
                for it in &costs.templates {
                    add(By::Template, &it.name, it.total, it.is_estimated);
                }
            }
            of_processes.push(times);
            processes.push(Process::of(&run, &profile, &processes));
            self_times.add(&profile);
        }
        let mut owners = HashMap::<String, Times>::new();
        let mut give = |owner: &str, process: usize| {
            let times = owners.entry(owner.into()).or_default();
            times.extend(std::mem::take(&mut of_processes[process]));
        };
        if self.owners == By::Step {
            let builds = Build::all_of(runs.commands(), &processes, &self_times);
            for step in builds.iter().flat_map(|it| &it.steps) {
                step.profiled.iter().for_each(|&it| give(&step.name, it));
                untimed.extend(step.profiled.is_empty().then(|| step.name.clone()));
            }
        } else {
            let files = processes.iter().filter(|it| !it.file.is_empty());
            files.for_each(|it| give(&it.file, it.index));
        }
        for times in owners.values_mut() {
            let mut sums = BTreeMap::<u32, f32>::new();
            for (part, seconds) in std::mem::take(times) {
                *sums.entry(part).or_default() += seconds;
            }
            times.extend(sums);
        }
        Ok(owners)
    }

    /// It is `None` if no trial has any time of the part in the owner.
    fn row<'a>(&self, name: &'a str, owner: &str, part: usize) -> Option<ComparedRow<'a>> {
        let seconds = |trial: &HashMap<String, Times>| {
            let times = trial.get(owner)?;
            let at = times.binary_search_by_key(&(part as u32), |it| it.0).ok()?;
            Some(f64::from(times[at].1)).filter(|&it| it > 0.0)
        };
        self.sides.iter().flatten().find_map(seconds)?;
        let sides = (self.sides.each_ref())
            .map(|side| side.iter().map(|it| seconds(it).unwrap_or(0.0)).collect());
        Some(ComparedRow {
            name,
            change: Some(Change::between(sides)),
            summed: None,
            divisor: None,
            counts: [None; 2],
            is_estimated: [self.parts[part]; 2],
            is_too_short: [false; 2],
        })
    }

    /// The parts of one sort that `owner` has.
    pub fn parts_of(&self, owner: &str, by: By) -> Vec<ComparedRow<'_>> {
        let trials = self.sides.iter().flatten();
        let trials = trials.filter(|_| self.compared.contains(owner));
        let parts = trials.filter_map(|it| it.get(owner)).flatten();
        let rows = parts.map(|it| it.0 as usize).unique().filter_map(|part| {
            let ((sort, name), _) = self.parts.get_index(part)?;
            (*sort == by).then(|| self.row(name, owner, part))?
        });
        ComparedRow::largest_first(rows)
    }

    /// The owners that have the part of this sort and name.
    pub fn owners_of(&self, by: By, name: &str) -> Vec<ComparedRow<'_>> {
        let Some(part) = self.parts.get_index_of(&(by, name.to_owned())) else {
            return Vec::new();
        };
        ComparedRow::largest_first(self.compared.iter().filter_map(|it| self.row(it, it, part)))
    }
}
