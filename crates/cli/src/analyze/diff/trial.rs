//! The figures of one run of the whole job, such as one build, in the rows that are to be compared.

use crate::analyze::build::Build;
use crate::analyze::front_end::{FrontEndCosts, FrontEndSurvey};
use crate::analyze::processes::SOURCE_COMPILERS;
use crate::capture::kind::Kind;
use crate::import::{Index, label};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use timevar::{Run, Stats, Time, UnitStats};
use timevar_profile::Origin;
use timevar_profile::report::units::shown_name;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum By {
    /// The steps of a build, such as compiling one file
    Step,
    Phase,
    /// The sampled functions of each phase, by their own CPU time
    Function,
    Role,
    File,
    /// Units of one name, such as a JIT's methods or the slowest functions of each process
    Unit,
    /// The kinds of unit, such as a JIT's tiers
    #[value(alias = "tier")]
    Kind,
    /// Each header, with the headers within it
    Header,
    /// Each template, with the instantiations that it led to
    Template,
}

/// Every figure that a row or a total can be compared by, where it has that figure.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub wall: Duration,
    pub cpu: Option<Duration>,
    pub user: Option<Duration>,
    /// Time on the critical path.
    pub critical: Option<Duration>,
    /// The 99th percentile of the lengths of a phase's calls.
    pub p99: Option<Duration>,
}

impl From<Time> for Figures {
    fn from(time: Time) -> Self {
        Self {
            wall: time.wall(),
            cpu: time.cpu(),
            user: time.user(),
            ..Self::default()
        }
    }
}

impl Figures {
    /// Percentiles cannot be added, so a sum has none.
    fn plus(self, other: Self) -> Self {
        let sum = |ours: Option<Duration>, theirs| Some(ours?.saturating_add(theirs?));
        Self {
            wall: self.wall.saturating_add(other.wall),
            cpu: sum(self.cpu, other.cpu),
            user: sum(self.user, other.user),
            critical: sum(self.critical, other.critical),
            p99: None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Row {
    pub time: Figures,
    /// Calls, processes or source files, where those are known.
    pub count: Option<u64>,
}

const ABSENT: Row = Row {
    time: Figures {
        wall: Duration::ZERO,
        cpu: Some(Duration::ZERO),
        user: Some(Duration::ZERO),
        critical: Some(Duration::ZERO),
        p99: None,
    },
    count: Some(0),
};

#[derive(Default)]
pub struct Trial {
    pub rows: BTreeMap<String, Row>,
    /// For a build, these are of all its processes, and not only of those that left a profile.
    pub total: Figures,
    pub is_build: bool,
    /// Its recording holds whole command lines, so a file that is made from it is private too.
    pub is_of_whole_command_lines: bool,
    /// The rows whose times rest on samples, as those of a hot path do.
    pub estimated: BTreeSet<String>,
    /// The phases whose calls are too short to time well.
    pub too_short: BTreeSet<String>,
    pub is_user_time_only: bool,
    /// How many commands wrote the profiles. Profiles that do not say are taken to be of one.
    pub commands: usize,
    /// Beside rows of phases: the CPU time and the samples of each function in each phase.
    pub functions: BTreeMap<String, (Duration, u64)>,
    /// The sources that were compiled.
    pub files: BTreeSet<String>,
}

/// A phase's self time, with that of its spans and of its calls that are not in the call tree.
/// Those overlap other rows, but for many phases they are all the time that there is.
fn time_of(phase: &Stats) -> Time {
    let own = phase.self_time();
    // A future has a span for its whole life, with no CPU time, and self time for its polls. Only the
    // polls are work, so that span is not added.
    let spans = phase
        .spans()
        .map(Stats::total_time)
        .filter(|spans| spans.cpu().is_some() || own.wall().is_zero());
    own + spans.unwrap_or_default() + phase.omitted_time().unwrap_or_default()
}

impl Trial {
    pub fn row(&self, name: &str) -> Row {
        self.rows.get(name).copied().unwrap_or(ABSENT)
    }

    fn add(&mut self, name: &str, time: impl Into<Figures>, count: Option<u64>) -> &mut Row {
        let row = self.rows.entry(name.into()).or_insert(ABSENT);
        row.time = row.time.plus(time.into());
        row.count = row
            .count
            .zip(count)
            .map(|(ours, more)| ours.saturating_add(more));
        row
    }

    /// Gives the figures of the whole build.
    fn add_build(&mut self, build: &Build, by: By) -> Figures {
        let mut critical_ns = 0;
        for step in &build.steps {
            let own_critical_ns = if step.is_critical() {
                step.critical_ns
            } else {
                0
            };
            critical_ns += own_critical_ns;
            // The wall time of a step that encloses others would repeat theirs.
            let wall_ns = if step.encloses_others {
                own_critical_ns
            } else {
                step.wall_ns()
            };
            let figures = Figures {
                wall: Duration::from_nanos(wall_ns),
                // A step with no CPU time of its own has it in its parent's.
                cpu: Some(Duration::from_nanos(step.cpu_ns.unwrap_or(0))),
                critical: Some(Duration::from_nanos(own_critical_ns)),
                ..Figures::default()
            };
            if step.kind == Kind::Compile {
                let source = build.subject_of(step);
                self.files.insert(source.into());
            }
            if by == By::Step {
                self.add(&step.name, figures, Some(1));
            }
        }
        Figures {
            wall: Duration::from_nanos(build.wall_ns()),
            cpu: build.record.cpu_ns.map(Duration::from_nanos),
            critical: Some(Duration::from_nanos(critical_ns)),
            ..Figures::default()
        }
    }

    fn add_run(&mut self, run: &Run, by: By) {
        match by {
            By::Role | By::File => {
                let name = label(run, if by == By::Role { "role" } else { "file" })
                    .unwrap_or(run.program());
                self.add(name, run.profile().total_time(), Some(run.count()));
            }
            By::Kind => {
                for kind in run.profile().units().iter().map(UnitStats::whole) {
                    self.add(kind.name(), kind.total_time(), Some(kind.count()));
                }
            }
            By::Unit if run.census().is_some() => {
                for (kind, name, totals) in run.census().iter().flat_map(|it| it.names.iter()) {
                    let name = format!("{} ({kind})", shown_name(name));
                    self.add(&name, totals.time, Some(totals.count));
                }
            }
            By::Unit => {
                for unit in run.profile().slowest_units() {
                    self.add(
                        &format!("{} ({})", unit.name(), unit.kind()),
                        unit.time(),
                        Some(1),
                    );
                }
            }
            By::Phase | By::Function | By::Step | By::Header | By::Template => {}
        }
    }

    /// Only one kind of time is known of a header or a template, and it stands for any measure.
    fn add_front_end(&mut self, view: FrontEndCosts, by: By) {
        let mut add = |name: String, wall, files, is_estimated: bool| {
            self.add(
                &name,
                Figures {
                    wall,
                    ..Figures::default()
                },
                Some(files),
            );
            self.estimated.extend(is_estimated.then_some(name));
        };
        if by == By::Header {
            for row in view.headers {
                let (cost, is_estimated) = (row.cost(), row.is_cost_estimated());
                add(row.name, cost, row.files, is_estimated);
            }
        } else {
            for row in view.templates {
                add(row.name, row.total, row.files, row.is_estimated);
            }
        }
    }

    /// `is_folder` says that the runs were found in a folder. Imported runs are then taken to be
    /// named after their sources, which is not so for a single log. Unless `is_whole`, the runs are of
    /// one source file, and the totals of a build do not apply to them.
    pub fn of(runs: &Index, by: By, is_folder: bool, is_whole: bool) -> Result<Self> {
        let mut trial = Self {
            is_of_whole_command_lines: runs.holds_whole_command_lines(),
            ..Self::default()
        };
        let mut front_end =
            matches!(by, By::Header | By::Template).then(|| FrontEndSurvey::new(runs));
        let profile = runs.total(|run| {
            front_end.iter_mut().for_each(|survey| survey.add(run));
            // The partitions of a link are not listed, since the optimiser chooses them anew each time.
            let compiled_a_source =
                label(run, "role").is_some_and(|role| SOURCE_COMPILERS.contains(&role));
            if compiled_a_source || (run.origin() == Origin::Imported && is_folder) {
                trial.files.extend(label(run, "file").map(String::from));
            }
            trial.add_run(run, by);
        })?;
        if let Some(survey) = front_end {
            trial.add_front_end(survey.finish(), by);
        }
        if matches!(by, By::Phase | By::Function) {
            for function in profile
                .functions()
                .iter()
                .filter(|it| !it.self_time.is_zero())
            {
                let row = trial
                    .functions
                    .entry(format!("{} in {}", function.name, function.phase))
                    .or_default();
                *row = (function.self_time, function.samples);
            }
        }
        if by == By::Function {
            for (name, (time, samples)) in std::mem::take(&mut trial.functions) {
                trial.add(
                    &name,
                    Figures {
                        wall: time,
                        cpu: Some(time),
                        ..Figures::default()
                    },
                    Some(samples),
                );
                trial.estimated.insert(name);
            }
        }
        if by == By::Phase {
            for phase in profile.phases().iter().chain([profile.unattributed()]) {
                let row = trial.add(
                    phase.name(),
                    time_of(phase),
                    phase.is_count_known().then(|| phase.count()),
                );
                row.time.p99 = [Some(phase), phase.spans()]
                    .into_iter()
                    .find_map(|calls| calls?.percentile(99.0));
                if phase.is_self_time_estimated() {
                    trial.estimated.insert(phase.name().into());
                }
                if phase.is_too_short_to_time() {
                    trial.too_short.insert(phase.name().into());
                }
            }
        }
        let commands = if is_whole { runs.commands() } else { &[] };
        let builds = Build::all_of(commands, &[]);
        if !builds.is_empty() {
            // Steps name their files from the build's root, and leave out the probes of configuring.
            trial.files.clear();
        }
        let of_builds = builds.iter().map(|build| trial.add_build(build, by));
        Ok(Self {
            total: of_builds
                .reduce(Figures::plus)
                .unwrap_or(profile.total_time().into()),
            is_build: !builds.is_empty(),
            is_user_time_only: profile.is_user_time_only(),
            commands: runs.commands().len().max(1),
            ..trial
        })
    }
}
