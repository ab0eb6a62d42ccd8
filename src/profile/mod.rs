//! The result of recording: plain values that can be merged, subtracted and stored.
//!
//! A [`Profile`] is a list of [`Run`]s. A run has a record for each thread, and a thread has a row
//! for each call path. Every other figure, such as a phase's total, is worked out from those rows.
//! Nothing here knows how events are recorded, and any thread may use these values.
//!
//! Invariants: a profile's runs are ordered by start, and no stretch of a run is in it twice.
//! This file is the top layer. Its children import each other, and never anything from it.

mod build;
mod builder;
mod causes;
mod census;
mod collapse;
mod command;
mod compiler;
mod copies;
mod coverage;
mod edit;
mod fields;
mod health;
mod histogram;
mod id;
mod overruns;
mod program;
mod recursion;
mod row;
mod run;
mod since;
mod slowest;
mod stats;
mod store;
mod summary;
mod thread;
mod time;
mod units;
mod values;

pub use causes::Causes;
pub(crate) use census::UnitCensus;
pub(crate) use collapse::{MAX_THREAD_NAMES, OTHER_THREADS};
pub(crate) use coverage::{Coverage, Overlap, Stretch};
pub use health::{ClockInfo, Health};
pub(crate) use histogram::bucket_of;
pub(crate) use id::random_id;
pub(crate) use row::{Measured, Row, Section, Sums, Under, widest};
pub(crate) use run::PhaseRecord;
pub use run::{Run, Thread};
pub(crate) use slowest::{MAX_KEPT, MAX_SLOWEST, Rank, outranked};
pub use stats::Stats;
pub use store::Error;
pub(crate) use store::replace_file;
pub(crate) use thread::ThreadRecord;
pub use time::Time;
pub use units::{UnitPhase, UnitRecord, UnitStats};
pub(crate) use units::{rank, rank_within_kind};
pub use values::Values;

use command::{CommandRecord, dedup_commands};
use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;
use summary::Summary;

/// What some runs recorded. It prints as the report.
///
/// Phases are told apart by name, so profiles of different programs and builds merge.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Ordered by start, so that the result does not depend on the order of merging.
    runs: Vec<Run>,
    /// The commands that `timevar run` ran to get these runs.
    commands: Vec<CommandRecord>,
    /// It affects only the call tree that is worked out, and is not stored.
    collapses_recursion: bool,
    /// Worked out from `runs` when it is first needed.
    summary: OnceLock<Summary>,
}

impl Profile {
    fn from_contents(contents: store::Contents) -> Self {
        Self::from_iter(contents.runs).with_commands(contents.commands)
    }

    fn with_commands(mut self, commands: Vec<CommandRecord>) -> Self {
        self.commands.extend(commands);
        dedup_commands(&mut self.commands);
        self
    }

    /// Whether some of the runs have only user time, which then stands in for their wall time.
    pub(crate) fn is_user_time_only(&self) -> bool {
        self.runs.iter().any(|run| run.user_time_only)
    }

    fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| {
            let mut summary = Summary::of(&self.runs);
            if self.collapses_recursion {
                summary.paths = recursion::collapse(&summary.paths);
            }
            summary
        })
    }

    /// The same profile with a shorter call tree, for a program such as a recursive-descent parser. A
    /// call of a phase that is already open is added to that outer path, as are the calls within it.
    ///
    /// Only [`paths`](Self::paths) and the views that show them change. Each phase's own figures and
    /// the stored form stay as they are.
    pub fn without_recursion(&self) -> Self {
        Self {
            runs: self.runs.clone(),
            commands: self.commands.clone(),
            collapses_recursion: true,
            summary: OnceLock::new(),
        }
    }

    /// The profile of one of this profile's threads, with its recursion collapsed if this one's is.
    pub(crate) fn of_thread(&self, thread: Thread) -> Self {
        Self {
            collapses_recursion: self.collapses_recursion,
            ..thread.profile()
        }
    }

    /// The phase of this name, over all threads and call paths, if anything was recorded for it.
    pub fn phase(&self, name: &str) -> Option<Stats> {
        self.phases()
            .iter()
            .find(|phase| phase.name() == name)
            .cloned()
    }

    /// Every phase that something was recorded for, in the order that they were first named.
    pub fn phases(&self) -> &[Stats] {
        &self.summary().phases
    }

    /// As [`phases`](Self::phases), with those that were declared and never ran.
    pub fn table(&self) -> &[Stats] {
        &self.summary().table
    }

    /// The phases whose spans took less wall time, on some thread, than those of their declared
    /// parts, and by how much. Such parts must have overlapped, or have run outside their whole.
    pub(crate) fn overruns(&self) -> BTreeMap<&str, Duration> {
        let mut overruns = BTreeMap::new();
        for (name, excess) in self.runs.iter().flat_map(overruns::of_run) {
            *overruns.entry(name).or_default() += excess;
        }
        overruns
    }

    /// The finished units, by kind.
    pub fn units(&self) -> &[UnitStats] {
        &self.summary().units
    }

    /// As [`units`](Self::units), for those that passed the filter.
    pub fn selected_units(&self) -> &[UnitStats] {
        &self.summary().selected_units
    }

    /// The slowest units of each run, slowest first.
    pub fn slowest_units(&self) -> Vec<&UnitRecord> {
        let mut units = Vec::from_iter(self.runs.iter().flat_map(|run| &run.slowest_units));
        units.sort_by_key(|unit| std::cmp::Reverse(unit.time.wall));
        units
    }

    /// For each kind in each run, the slowest units by wall time together with the slowest by CPU
    /// time. They are in no particular order.
    pub fn slowest_units_by_kind(&self) -> Vec<&UnitRecord> {
        fn of_run(run: &Run) -> &[UnitRecord] {
            // The first release kept only one list.
            match run.slowest_by_kind.is_empty() {
                true => &run.slowest_units,
                false => &run.slowest_by_kind,
            }
        }
        self.runs.iter().flat_map(of_run).collect()
    }

    /// One call path, given as the names of its phases from the outermost inwards.
    pub fn path(&self, names: &[&str]) -> Option<Stats> {
        let (mut within, mut found) = (self.paths(), None);
        for (depth, &name) in names.iter().enumerate() {
            let mut candidates = within.iter().take_while(|path| path.depth() >= depth);
            let at = candidates.position(|path| path.depth() == depth && path.name() == name)?;
            (found, within) = (within.get(at), &within[at + 1..]);
        }
        found.cloned()
    }

    /// The call tree, flattened: each path is followed by those within it. See [`Stats::depth`].
    pub fn paths(&self) -> &[Stats] {
        &self.summary().paths
    }

    /// The time of all threads, each from its first event on.
    pub fn total_time(&self) -> Time {
        self.summary().root.total_time()
    }

    /// What threads did outside every phase, as this row's self time.
    pub fn unattributed(&self) -> &Stats {
        &self.summary().root
    }

    /// The time from the start of the first run to the end of the last. Runs that were read from a
    /// log with no time of day are left out.
    pub fn elapsed(&self) -> Duration {
        let runs = || self.runs.iter().filter(|run| run.has_start());
        let end = runs().map(|run| run.start() + run.duration()).max();
        let start = runs().map(Run::start).min();
        end.zip(start)
            .and_then(|(end, start)| end.duration_since(start).ok())
            .unwrap_or_default()
    }

    /// What timing cost, and what went wrong with it, over all runs.
    pub fn health(&self) -> Health {
        let mut health = Health::default();
        for run in &self.runs {
            health.add(&run.health);
        }
        health
    }

    /// The runs, oldest first.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Adds the runs of `other`. Where both hold the same time of one run, it counts once.
    pub fn merge(&mut self, other: Self) {
        let Self { runs, commands, .. } = std::mem::take(self);
        *self = Self::from_iter(runs.into_iter().chain(other.runs))
            .with_commands([commands, other.commands].concat());
    }

    /// The same totals in one run, whose size does not grow with the number of runs. Threads are
    /// grouped by name, the 100 slowest units are kept, and so are the labels that all runs share.
    pub fn collapsed(&self) -> Self {
        let sum = (!self.runs.is_empty()).then(|| collapse::collapse(&self.runs));
        Self::from_iter(sum).with_commands(self.commands.clone())
    }

    /// Replaces the slowest units of a profile that has one run.
    pub(crate) fn with_slowest_units(mut self, units: Vec<UnitRecord>) -> Self {
        if let Some(run) = self.runs.first_mut() {
            run.slowest_units = units;
        }
        self
    }

    /// What happened after `earlier`. Extremes, elapsed times and slowest units do not subtract, and are absent.
    pub fn since(&self, earlier: &Self) -> Self {
        let since = |run: &Run| {
            let before = earlier
                .runs
                .iter()
                .find(|before| before.id == run.id && before.window_ns.0 == run.window_ns.0);
            before.map_or_else(|| run.clone(), |before| since::subtract(run, before))
        };
        self.runs.iter().map(since).collect()
    }

    /// The stored form: one line of JSON.
    pub fn to_json(&self) -> String {
        store::to_json(&self.runs, &self.commands)
    }

    /// Reads the stored form. Other text around it is ignored, and several profiles are merged.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        store::from_json(text).map(Self::from_contents)
    }

    /// Reads a file of at most 1 GiB, as [`from_json`](Self::from_json) reads text.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        store::load(path.as_ref()).map(Self::from_contents)
    }

    /// Writes a file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        store::save_profile(path.as_ref(), self.runs.iter().map(Ok), &self.commands)
    }

    /// As [`save`](Self::save), for more runs than fit in memory at once. An error among them
    /// leaves no file.
    pub fn save_runs(
        path: impl AsRef<Path>,
        runs: impl IntoIterator<Item = io::Result<impl Borrow<Run>>>,
    ) -> Result<(), Error> {
        store::save_profile(path.as_ref(), runs, &[])
    }
}

// These two conversions stand here, and not with their types, so that no child of this module has
// to import `Profile`.
impl Run {
    /// A profile of this run alone.
    pub fn profile(&self) -> Profile {
        Profile::from_iter([self.clone()])
    }
}

impl Thread<'_> {
    /// A profile of this thread alone. It has no elapsed times.
    pub fn profile(&self) -> Profile {
        Profile::from_iter([self.to_run()])
    }
}

impl FromIterator<Run> for Profile {
    fn from_iter<I: IntoIterator<Item = Run>>(runs: I) -> Self {
        let mut runs: Vec<Run> = runs.into_iter().collect();
        let replaced: BTreeSet<String> =
            runs.iter().flat_map(|run| &run.replaces).cloned().collect();
        runs.retain(|run| !replaced.contains(&run.id));
        fn order(run: &Run) -> impl Ord {
            (
                run.start_unix_ns,
                &run.id,
                run.window_ns.0,
                std::cmp::Reverse(run.window_ns.1),
            )
        }
        runs.sort_by(|a, b| order(a).cmp(&order(b)));
        // Of two snapshots of one run that overlap in time, the one that starts first and lasts
        // longest is kept.
        runs.dedup_by(|next, kept| {
            next.id == kept.id
                && (next.window_ns.0 < kept.window_ns.1 || next.window_ns == kept.window_ns)
        });
        Self {
            runs,
            ..Self::default()
        }
    }
}

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        self.runs == other.runs && self.commands == other.commands
    }
}

/// What the `timevar` command needs beyond the public API. It is exported through `__private`.
pub(crate) mod internal {
    pub use super::build::{BuildRecord, ProcessRecord};
    pub use super::builder::{ImportedUnit, Spent};
    pub use super::builder::{MeasuredTimes, PhaseIndex, RowIndex, RowTotals, RunBuilder};
    pub use super::census::{BusyTime, NameTotals, OTHER_UNITS, UnitCensus, UnitNames};
    pub use super::command::{CommandRecord, dedup_commands};
    pub use super::compiler::{FrontEnd, Include, LtoModule, Template};
    pub use super::edit::{add_note, shorten, split_phase};
    pub use super::program::program_of;
    pub use super::store::{options_for_writing, save_profile};
    use super::{Profile, Run, Stats, Time};
    use std::sync::Arc;

    /// The commands that `timevar run` ran to get the profile.
    pub fn commands_of(profile: &Profile) -> &[CommandRecord] {
        &profile.commands
    }

    /// The profile with these commands added to its own.
    pub fn with_commands(profile: Profile, commands: Vec<CommandRecord>) -> Profile {
        profile.with_commands(commands)
    }

    /// Whether the run was read from another tool's report.
    pub fn is_imported(run: &Run) -> bool {
        run.clock.name == super::run::IMPORTED_CLOCK
    }

    /// What is known of all the run's units, if they were all counted.
    pub fn census_of(run: &Run) -> Option<&UnitCensus> {
        run.unit_census.as_deref()
    }

    /// The headers and templates of the file that the run compiled, if they were timed.
    pub fn front_end_of(run: &Run) -> Option<&Arc<FrontEnd>> {
        run.front_end.as_ref()
    }

    /// Gives the run its headers and templates.
    pub fn set_front_end(run: &mut Run, front_end: Arc<FrontEnd>) {
        run.front_end = Some(front_end);
    }

    /// The modules that the run optimised, if it was a link that says so.
    pub fn lto_modules_of(run: &Run) -> &[LtoModule] {
        &run.lto_modules
    }

    /// The units that the run keeps whole, slowest first.
    pub fn slowest_units_of(run: &Run) -> &[super::UnitRecord] {
        &run.slowest_units
    }

    /// Whether the run's start is a real time of day.
    pub fn has_start(run: &Run) -> bool {
        run.has_start()
    }

    /// Whether some of the runs have only user time, which then stands in for their wall time.
    pub fn is_user_time_only(profile: &Profile) -> bool {
        profile.is_user_time_only()
    }

    /// The time of the phase's calls that are in its total but not in the call tree, if it has any.
    pub fn omitted_time(phase: &Stats) -> Option<Time> {
        (phase.omitted.count > 0).then(|| Time::wall_only(phase.omitted.wall_ns))
    }
}
