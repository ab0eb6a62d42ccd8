//! The figures of one run of the whole job, such as one build, in the rows that are to be compared.

use super::cache::Compiles;
use super::copies::{EarlierCopy, Progress};
use super::lifetimes::Lifetimes;
use crate::analyze::build::{Build, Replay, Unknown};
use crate::analyze::front_end::{FrontEndCosts, FrontEndSurvey};
use crate::analyze::processes::SOURCE_COMPILERS;
use crate::capture::kind::Kind;
use crate::import::{Index, label};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;
use timevar::{Profile, Run, Stats, Time, UnitStats};
use timevar_profile::Origin;
use timevar_profile::report::units::shown_name;

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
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
    /// Wall time, summed over threads and processes.
    pub wall: Duration,
    /// How long it took, however many threads were at work on it.
    pub elapsed: Option<Duration>,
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
            elapsed: sum(self.elapsed, other.elapsed),
            cpu: sum(self.cpu, other.cpu),
            user: sum(self.user, other.user),
            critical: sum(self.critical, other.critical),
            p99: None,
        }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        let scaled = |time: Duration| {
            Duration::try_from_secs_f64(time.as_secs_f64() * factor).unwrap_or(Duration::MAX)
        };
        Self {
            wall: scaled(self.wall),
            elapsed: self.elapsed.map(scaled),
            cpu: self.cpu.map(scaled),
            user: self.user.map(scaled),
            ..Self::default()
        }
    }

    /// The same, for work within something else whose length is counted already.
    pub(super) fn without_length(self) -> Self {
        Self {
            elapsed: Some(Duration::ZERO),
            ..self
        }
    }
}

#[derive(Clone, Copy)]
pub struct Row {
    pub time: Figures,
    /// Calls, processes or source files, where those are known.
    pub count: Option<u64>,
}

impl Row {
    pub(super) const ABSENT: Self = Self {
        time: Figures {
            wall: Duration::ZERO,
            elapsed: Some(Duration::ZERO),
            cpu: Some(Duration::ZERO),
            user: Some(Duration::ZERO),
            critical: Some(Duration::ZERO),
            p99: None,
        },
        count: Some(0),
    };

    pub(super) fn add(&mut self, time: Figures, count: Option<u64>) {
        self.time = self.time.plus(time);
        self.count = (self.count.zip(count)).map(|(ours, more)| ours.saturating_add(more));
    }
}

/// Rows by their names.
#[derive(Default)]
pub struct Rows(BTreeMap<String, Row>);

impl Rows {
    pub fn row(&self, name: &str) -> Row {
        self.get(name).copied().unwrap_or(Row::ABSENT)
    }

    pub(super) fn add(
        &mut self,
        name: &str,
        time: impl Into<Figures>,
        count: Option<u64>,
    ) -> &mut Row {
        let row = self.entry(name.into()).or_insert(Row::ABSENT);
        row.add(time.into(), count);
        row
    }
}

impl Deref for Rows {
    type Target = BTreeMap<String, Row>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Rows {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The CPU time of one function in one phase.
pub struct SampledFunction {
    pub phase: String,
    pub time: Duration,
    pub samples: u64,
}

#[derive(Default)]
pub struct Trial {
    pub rows: Rows,
    /// For a service, the rows of whatever is outside the calls that are compared.
    pub aside: Rows,
    /// For a build, these are of all its processes, and not only of those that left a profile.
    pub total: Figures,
    /// For a service, the number of the calls that the total is of.
    pub calls: Option<u64>,
    /// The sum of its runs.
    pub profile: Profile,
    /// The phases that the program has called idle.
    pub declared_idle: BTreeSet<Arc<str>>,
    pub progress: Progress,
    pub longest_run: Duration,
    /// Its longest run is of only a part of its process's life.
    pub is_running: bool,
    pub is_build: bool,
    /// Some run is of the compiling of a file, or comes from another tool's log.
    pub is_of_compiler: bool,
    /// Its recording holds whole command lines, so a file that is made from it is private too.
    pub is_of_whole_command_lines: bool,
    /// The rows whose times rest on samples, as those of a hot path do.
    pub estimated: BTreeSet<String>,
    /// The phases whose calls are too short to time well.
    pub too_short: BTreeSet<String>,
    pub is_user_time_only: bool,
    /// How many commands wrote the profiles. Profiles that do not say are taken to be of one.
    pub commands: usize,
    /// Beside rows of phases: each function in each phase.
    pub functions: BTreeMap<String, SampledFunction>,
    /// The sources that were compiled.
    pub files: BTreeSet<String>,
    pub compiles: Compiles,
    /// For each build that other programs held up, the share that it got of the CPU time that it could have used.
    pub shares_on_busy_machines: Vec<f64>,
}

/// How a trial is to be made of its runs.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub by: By,
    /// The runs were found in a folder. Imported runs are then taken to be named after their
    /// sources, which is not so for a single log.
    pub is_folder: bool,
    /// Otherwise the runs are of one source file, and the totals of a build do not apply to them.
    pub is_whole: bool,
    /// What is to be left out of the runs.
    pub earlier: &'a EarlierCopy,
}

/// The time in which at least one thread was in the phase, if that is known well enough to gate on.
fn elapsed_in(phase: &Stats, is_one_thread: bool) -> Option<Duration> {
    const MAX_DOUBT: f64 = 1.02;
    if is_one_thread && phase.spans().is_none() {
        return Some(phase.total_time().wall());
    }
    // A future is on a thread only while it is polled, which says little of how long it took.
    let (least, most) = phase
        .elapsed()
        .filter(|_| phase.polls().is_none())?
        .into_inner();
    (most <= least.mul_f64(MAX_DOUBT)).then(|| (least + most) / 2)
}

/// A phase's self time, with that of its spans and of its calls that are not in the call tree.
/// Those overlap other rows, but for many phases they are all the time that there is.
pub(super) fn time_of(phase: &Stats) -> Time {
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
    /// Gives the figures of the whole build.
    fn add_build(&mut self, build: &Build, by: By) -> Figures {
        let (mut critical_ns, mut summed_ns) = (0, 0u64);
        self.compiles.add_build(build);
        (self.shares_on_busy_machines)
            .extend(Replay::of(build, Unknown::KeepsItsOrder).share_if_busy);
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
            summed_ns = summed_ns.saturating_add(wall_ns);
            let figures = Figures {
                wall: Duration::from_nanos(wall_ns),
                elapsed: Some(Duration::from_nanos(wall_ns)),
                // A step with no CPU time of its own has it in its parent's.
                cpu: Some(Duration::from_nanos(step.cpu_ns.unwrap_or(0))),
                critical: Some(Duration::from_nanos(own_critical_ns)),
                ..Figures::default()
            };
            if step.kind == Kind::Compile {
                let source = build.subject_of(step);
                self.files.insert(source.into());
                self.compiles.add_step(build, step);
            }
            if by == By::Step {
                self.rows.add(&step.name, figures, Some(1));
            }
        }
        Figures {
            wall: Duration::from_nanos(summed_ns),
            elapsed: Some(Duration::from_nanos(build.wall_ns())),
            cpu: build.record.cpu_ns.map(Duration::from_nanos),
            critical: Some(Duration::from_nanos(critical_ns)),
            ..Figures::default()
        }
    }

    fn add_run(&mut self, run: &Run, by: By) {
        if let Some(name) = row_of_process(run, by) {
            self.rows
                .add(name, run.profile().total_time(), Some(run.count()));
        }
        match by {
            By::Kind => {
                for kind in run.profile().units().iter().map(UnitStats::whole) {
                    self.rows
                        .add(kind.name(), kind.total_time(), Some(kind.count()));
                }
            }
            By::Unit if run.census().is_some() => {
                for (kind, name, totals) in run.census().iter().flat_map(|it| it.names.iter()) {
                    let name = format!("{} ({kind})", shown_name(name));
                    self.rows.add(&name, totals.time, Some(totals.count));
                }
            }
            By::Unit => {
                for unit in run.profile().slowest_units() {
                    let name = format!("{} ({})", unit.name(), unit.kind());
                    let figures = Figures {
                        elapsed: Some(unit.time().wall()),
                        ..unit.time().into()
                    };
                    self.rows.add(&name, figures, Some(1));
                }
            }
            _ => {}
        }
    }

    /// Only one kind of time is known of a header or a template, and it stands for any measure.
    fn add_front_end(&mut self, view: FrontEndCosts, by: By) {
        let mut add = |name: String, wall, files, is_estimated: bool| {
            self.rows.add(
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

    /// Replaces the rows with one for each function.
    pub(super) fn make_rows_of_functions(&mut self) {
        self.rows.clear();
        for (name, function) in &self.functions {
            let figures = Figures {
                wall: function.time,
                cpu: Some(function.time),
                ..Figures::default()
            };
            self.rows.add(name, figures, Some(function.samples));
            self.estimated.insert(name.clone());
        }
    }

    fn add_functions(&mut self, profile: &Profile) {
        for function in (profile.functions().iter()).filter(|it| !it.self_time.is_zero()) {
            let sampled = SampledFunction {
                phase: function.phase.to_string(),
                time: function.self_time,
                samples: function.samples,
            };
            let name = format!("{} in {}", function.name, function.phase);
            self.functions.insert(name, sampled);
        }
    }

    fn add_phases(&mut self, profile: &Profile) {
        for phase in profile.phases().iter().chain([profile.unattributed()]) {
            let count = phase.is_count_known().then(|| phase.count());
            let row = self.rows.add(phase.name(), time_of(phase), count);
            row.time.p99 = [Some(phase), phase.spans()]
                .into_iter()
                .find_map(|calls| calls?.percentile(99.0));
            if phase.is_self_time_estimated() {
                self.estimated.insert(phase.name().into());
            }
            if phase.is_too_short_to_time() {
                self.too_short.insert(phase.name().into());
            }
        }
    }

    /// Gives each row that is named after a phase that phase's elapsed time.
    fn add_elapsed_times(&mut self, profile: &Profile) {
        let threads = profile.runs().iter().flat_map(Run::threads);
        let is_one_thread = threads.map(|it| it.count()).fold(0, u64::saturating_add) == 1;
        for phase in profile.phases() {
            if let Some(row) = self.rows.get_mut(phase.name()) {
                row.time.elapsed = elapsed_in(phase, is_one_thread);
            }
        }
    }

    /// Notes what `run` tells of the kind of job that the trial is of.
    fn note_run(&mut self, run: &Run, is_folder: bool) {
        // The partitions of a link are not listed, since the optimiser chooses them anew each time.
        let (role, file) = (label(run, "role"), label(run, "file"));
        let is_imported = run.origin() == Origin::Imported;
        if role.is_some_and(|it| SOURCE_COMPILERS.contains(&it)) || (is_imported && is_folder) {
            self.files.extend(file.map(String::from));
        }
        self.is_of_compiler |= is_imported || role.and(file).is_some();
        let idle = run.phases.values().filter(|phase| phase.idle);
        self.declared_idle.extend(idle.map(|it| it.name.clone()));
        self.progress.add(run);
        if run.duration() >= self.longest_run {
            self.longest_run = run.duration();
            // A batch job may save a snapshot just before it ends, but that has no interval.
            self.is_running =
                run.window_ns.0 > 0 || (!run.is_finished() && run.interval().is_some());
        }
    }

    pub fn of(runs: &Index, reading: Reading) -> Result<Self> {
        let (by, earlier) = (reading.by, reading.earlier);
        let mut trial = Self {
            is_of_whole_command_lines: runs.holds_whole_command_lines(),
            ..Self::default()
        };
        let mut front_end =
            matches!(by, By::Header | By::Template).then(|| FrontEndSurvey::new(runs));
        let (mut lifetimes, mut of_rows) = (Lifetimes::default(), BTreeMap::<_, Lifetimes>::new());
        let wanted = runs
            .read()
            .filter_map(|run| run.map(|it| earlier.taken_from(it)).transpose());
        let profile = Index::total_of(wanted, |run| {
            front_end.iter_mut().for_each(|survey| survey.add(run));
            trial.note_run(run, reading.is_folder);
            trial.add_run(run, by);
            lifetimes.add(run);
            if let Some(name) = row_of_process(run, by) {
                of_rows.entry(name.to_owned()).or_default().add(run);
            }
        })?;
        for (name, lifetimes) in of_rows {
            let row = trial.rows.entry(name);
            row.and_modify(|row| row.time.elapsed = Some(lifetimes.covered()));
        }
        if let Some(survey) = front_end {
            trial.add_front_end(survey.finish(), by);
        }
        if matches!(by, By::Phase | By::Function) {
            trial.add_functions(&profile);
        }
        match by {
            By::Function => trial.make_rows_of_functions(),
            By::Phase => trial.add_phases(&profile),
            _ => {}
        }
        if matches!(by, By::Phase | By::Kind) {
            trial.add_elapsed_times(&profile);
        }
        if profile.has_assumed_rate() {
            trial.estimated.extend(trial.rows.keys().cloned());
        }
        let commands = if reading.is_whole {
            runs.commands()
        } else {
            &[]
        };
        let builds = Build::all_of(commands, &[], &Default::default());
        if !builds.is_empty() {
            // Steps name their files from the build's root, and leave out the probes of configuring.
            trial.files.clear();
        }
        let of_runs = Figures {
            // The time between one command's processes is a part of it. That between two commands is not.
            elapsed: Some(match commands.len() {
                1 => lifetimes.spanned(),
                _ => lifetimes.covered(),
            }),
            ..profile.total_time().into()
        };
        let of_builds = builds.iter().map(|build| trial.add_build(build, by));
        Ok(Self {
            total: of_builds.reduce(Figures::plus).unwrap_or(of_runs),
            is_build: !builds.is_empty(),
            is_user_time_only: profile.is_user_time_only(),
            commands: runs.commands().len().max(1),
            profile,
            ..trial
        })
    }
}

/// The row that the whole of `run` belongs to, if rows are made of processes.
fn row_of_process(run: &Run, by: By) -> Option<&str> {
    let key = match by {
        By::Role => "role",
        By::File => "file",
        _ => return None,
    };
    Some(label(run, key).unwrap_or(run.program()))
}
