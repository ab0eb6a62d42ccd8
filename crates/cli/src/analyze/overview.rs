//! All that the views are worked out from, gathered in one pass over the runs.

use super::build::{Build, SelfTimes};
use super::front_end::{FrontEndCosts, FrontEndSurvey};
use super::groups::Groups;
use super::history::{Course, Step, steps};
use super::lines::Lines;
use super::lto::{LtoLink, LtoSurvey};
use super::processes::Process;
use super::units::UnitSurvey;
use crate::import::{Detail, Index};
use crate::messages::say;
use crate::records::CommandRecord;
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use timevar_profile::{Origin, Profile, Run, UnitRecord};

#[derive(Default)]
pub struct Overview {
    /// The sum of all runs.
    pub profile: Profile,
    /// One for each run, oldest first.
    pub processes: Vec<Process>,
    /// Those that `timevar build` or a build tool's log recorded, oldest first.
    pub builds: Vec<Build>,
    /// For each build, a name that tells the user which recording it is.
    pub recordings: Vec<String>,
    pub commands: Vec<CommandRecord>,
    pub units: UnitSurvey,
    /// The runs and units by their labels, if a view of those is wanted.
    pub groups: Vec<Groups>,
    /// The headers and templates of all source files.
    pub front_end: FrontEndCosts,
    /// The links with link-time optimisation, longest first.
    pub lto_links: Vec<LtoLink>,
    /// What the importers said about figures that their sources lacked.
    pub import_notes: BTreeSet<String>,
    /// Figures over time, and the steps in them, if the runs have histories and those were read.
    pub course: Course,
    pub steps: Vec<Step>,
    /// What chose the runs, as arguments for `diff`.
    pub arguments: String,
    /// The index of each unit's process, by the unit's start and length.
    processes_of_units: HashMap<(u64, Duration), usize>,
}

fn key_of(unit: &UnitRecord) -> (u64, Duration) {
    (unit.start_unix_ns, unit.time().wall())
}

/// A recording is named after its folder if it is the only one there, and otherwise after its file.
fn recordings(runs: &Index, builds: &[Build]) -> Vec<String> {
    let files = Vec::from_iter(builds.iter().map(|build| {
        let mut commands = runs.commands().iter();
        let command = commands.find(|it| it.build.iter().any(|it| Arc::ptr_eq(it, &build.record)));
        runs.files_of_commands.get(&command?.id)
    }));
    let name = |(index, file): (usize, &Option<&PathBuf>)| {
        let count = |path: &Path| {
            files
                .iter()
                .flatten()
                .filter(|it| it.starts_with(path))
                .count()
        };
        let places = file
            .iter()
            .flat_map(|it| it.parent().into_iter().chain([it.as_path()]));
        let own = { places }.find(|it| !it.as_os_str().is_empty() && count(it) == 1);
        own.map_or(format!("build {}", index + 1), |it| {
            it.display().to_string()
        })
    };
    files.iter().enumerate().map(name).collect()
}

impl Overview {
    /// `each` is shown every run with its own profile, for whatever needs the runs apart.
    pub fn of(
        runs: &Index,
        collapses_recursion: bool,
        mut lines: Option<Lines>,
        mut each: impl FnMut(&Run, &Profile),
    ) -> Result<Self> {
        let (mut overview, mut front_end) = (Self::default(), FrontEndSurvey::new(runs));
        let (mut self_times, mut lto) = (SelfTimes::default(), LtoSurvey::default());
        let as_asked = |profile: Profile| {
            if collapses_recursion {
                profile.without_recursion()
            } else {
                profile
            }
        };
        if runs.detail == Detail::FrontEnd {
            runs.read()
                .try_for_each(|run| run.map(|run| front_end.add(&run)))?;
            overview.builds = Build::all_of(runs.commands(), &[], &self_times);
        } else {
            let total = runs.total(|run| {
                let profile = as_asked(run.profile());
                each(run, &profile);
                front_end.add(run);
                lto.add(overview.processes.len(), run, &profile);
                overview.add(run, &profile);
                self_times.add(&profile);
            })?;
            overview.profile = as_asked(match &mut lines {
                Some(lines) => lines.add_to(total),
                None => total,
            });
            overview.builds = Build::all_of(runs.commands(), &overview.processes, &self_times);
            overview.count_starts_from_builds();
        }
        overview.front_end = front_end.finish();
        // The headers are added up over all builds, so they say nothing of one among several.
        if let [build] = &mut overview.builds[..] {
            build.costliest_header = overview.front_end.headers.first().cloned();
        }
        overview.recordings = recordings(runs, &overview.builds);
        overview.lto_links = lto.finish(&overview.builds, &overview.processes);
        for link in &overview.lto_links {
            if let Some(place) = link.place {
                let build = &mut overview.builds[place.build];
                let changes =
                    link.changes(&build.record.processes, build.record.cores.unwrap_or(1));
                build.steps[place.step].link_changes.extend(changes);
            }
        }
        overview.commands = runs.commands().into();
        Ok(overview)
    }

    /// A history that cannot be read gets a warning, since the rest of a report needs none.
    pub fn add_history(&mut self, runs: &Index) {
        let course = Course::of(&runs.histories).inspect_err(|it| say(format!("warning: {it}")));
        (self.course, self.arguments) = (course.unwrap_or_default(), runs.arguments.clone());
        // What a compiler's or a JIT's units cost depends on which ones it is given at the time.
        if self.builds.is_empty() && self.units.censuses == 0 {
            self.steps = steps(&self.course, &|name| self.profile.is_idle(name));
        }
    }

    /// Puts each process on the clock of the last build to begin before it, which its steps are on too.
    fn count_starts_from_builds(&mut self) {
        for process in self.processes.iter_mut().filter(|it| it.start.is_some()) {
            let mut builds = self.builds.iter().rev();
            let start = builds.find_map(|it| it.record.time_at(process.start_unix_ns));
            process.start = start.map(Duration::from_nanos).or(process.start);
        }
    }

    fn add(&mut self, run: &Run, profile: &Profile) {
        let process = Process::of(run, profile, &self.processes);
        let units = run.slowest_units.iter().chain(&run.slowest_by_kind);
        self.processes_of_units
            .extend(units.map(|unit| (key_of(unit), process.index)));
        self.processes.push(process);
        self.units.add(run, profile.total_time().wall());
        if run.origin() == Origin::Imported {
            self.import_notes.extend(run.notes().iter().cloned());
        }
    }

    pub fn process_of(&self, unit: &UnitRecord) -> Option<&Process> {
        Some(&self.processes[*self.processes_of_units.get(&key_of(unit))?])
    }
}
