//! A profile: some runs, and the figures that are worked out from them.
//!
//! Invariants: its runs are ordered by start, and no stretch of a run is in it twice.

use crate::attachments::Attachments;
use crate::error::Error;
use crate::health::Health;
use crate::idle::Idleness;
use crate::pool::Pool;
use crate::raw::{sort_by, sort_by_key};
use crate::run::{Run, Thread};
use crate::stats::Stats;
use crate::summary::Summary;
use crate::tail::Tail;
use crate::time::Time;
use crate::units::{UnitRecord, UnitStats};
use crate::waits::{self, Wait};
use crate::{collapse, file, overruns, recursion, since, store};
use std::borrow::Borrow;
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

/// What some runs recorded. It prints as the report.
///
/// Phases are told apart by name, so profiles of different programs and builds merge.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Ordered by start, so that the result does not depend on the order of merging.
    runs: Vec<Run>,
    attachments: Attachments,
    /// Only its owner may read a file that it is saved in.
    is_private: bool,
    /// It affects only the call tree that is worked out, and is not stored.
    collapses_recursion: bool,
    /// Each is worked out from `runs` when it is first needed.
    summary: OnceLock<Summary>,
    collapsed_paths: OnceLock<Vec<Stats>>,
    waits: OnceLock<Vec<Wait>>,
    idleness: OnceLock<Idleness>,
    pool: OnceLock<Option<Pool>>,
    tails: OnceLock<Vec<Tail>>,
}

impl Profile {
    /// Whether some of the runs have only user time, which then stands in for their wall time.
    pub fn is_user_time_only(&self) -> bool {
        self.runs.iter().any(|run| run.user_time_only)
    }

    /// Whether any run's times are estimates, because the rate of its source's clock was not known.
    pub fn has_assumed_rate(&self) -> bool {
        self.runs.iter().any(|run| run.assumed_rate)
    }

    pub(crate) fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::of(&self.runs))
    }

    pub(crate) fn idleness(&self) -> &Idleness {
        self.idleness.get_or_init(|| Idleness::of(self))
    }

    pub(crate) fn pool(&self) -> Option<&Pool> {
        self.pool.get_or_init(|| Pool::worst_of(self)).as_ref()
    }

    pub(crate) fn tails(&self) -> &[Tail] {
        self.tails.get_or_init(|| Tail::all_of(self))
    }

    pub(crate) fn all_waits(&self) -> &[Wait] {
        self.waits.get_or_init(|| waits::of(&self.runs))
    }

    /// What each phase waited for, longest first: for marked locks, and for anything else if stacks were sampled.
    pub fn waits(&self) -> Vec<Wait> {
        self.all_waits().into()
    }

    pub(crate) fn collapses_recursion(&self) -> bool {
        self.collapses_recursion
    }

    /// The same profile with a shorter call tree, for a program such as a recursive-descent parser. A
    /// call of a phase that is already open is added to that outer path, as are the calls within it.
    ///
    /// Only [`paths`](Self::paths) and the views that show them change. Each phase's own figures and
    /// the stored form stay as they are.
    pub fn without_recursion(&self) -> Self {
        Self {
            collapses_recursion: true,
            ..self.with_runs(self.runs.clone())
        }
    }

    /// The profile of one of this profile's threads, with its recursion collapsed if this one's is.
    pub fn of_thread(&self, thread: Thread) -> Self {
        Self {
            collapses_recursion: self.collapses_recursion,
            ..thread.profile()
        }
    }

    /// The phase of this name, over all threads and call paths, if anything was recorded for it.
    pub fn phase(&self, name: &str) -> Option<Stats> {
        self.find_phase(name).cloned()
    }

    pub(crate) fn find_phase(&self, name: &str) -> Option<&Stats> {
        self.phases().iter().find(|phase| phase.name() == name)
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
        sort_by_key(&mut units, |unit| std::cmp::Reverse(unit.time.wall));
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
        let paths = &self.summary().paths;
        match self.collapses_recursion {
            true => self
                .collapsed_paths
                .get_or_init(|| recursion::collapse(paths)),
            false => paths,
        }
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

    /// What other programs have attached to the profile as a whole.
    pub fn attachments(&self) -> &Attachments {
        &self.attachments
    }

    /// The attachments, to be added to.
    pub fn attachments_mut(&mut self) -> &mut Attachments {
        &mut self.attachments
    }

    /// Says whether only its owner may read a file that this profile is saved in.
    ///
    /// A profile that was read with attachments starts out private, because they may hold secrets
    /// such as the command lines of a build. So does any profile that a private one is merged into.
    pub fn set_private(&mut self, is_private: bool) {
        self.is_private = is_private;
    }

    /// Adds the runs of `other`. Where both hold the same time of one run, it counts once.
    ///
    /// It adds the attachments too. Two lists of the same name become one, in which entries with the
    /// same `id` are versions of one entry, and the version with the most keys is kept. Of any other
    /// two attachments of the same name, this profile's is kept.
    pub fn merge(&mut self, other: Self) {
        self.attachments.merge(other.attachments);
        self.is_private |= other.is_private;
        let runs = std::mem::take(&mut self.runs);
        *self = self.with_runs(runs.into_iter().chain(other.runs));
    }

    /// A profile with the same attachments, and other runs.
    fn with_runs(&self, runs: impl IntoIterator<Item = Run>) -> Self {
        Self {
            attachments: self.attachments.clone(),
            is_private: self.is_private,
            ..Self::from_iter(runs)
        }
    }

    /// The same totals in one run, whose size does not grow with the number of runs. Threads are
    /// grouped by name, the 100 slowest units are kept, and so are the labels that all runs share.
    pub fn collapsed(&self) -> Self {
        let sum = (!self.runs.is_empty()).then(|| collapse::collapse(&self.runs));
        self.with_runs(sum)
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
        let mut json = Vec::new();
        store::write(&mut json, self.runs.iter().map(Ok), &self.attachments)
            .expect("every key of a profile is a string or a number");
        String::from_utf8(json).expect("JSON is UTF-8")
    }

    /// Reads the stored form. Other text around it is ignored, and several profiles are merged.
    #[inline]
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let (runs, attachments) = store::read(text)?;
        Ok(Self {
            is_private: !attachments.is_empty(),
            attachments,
            ..Self::from_iter(runs)
        })
    }

    /// Reads a file of at most 1 GiB, as [`from_json`](Self::from_json) reads text.
    #[inline]
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let bytes = file::read(path.as_ref()).map_err(Error::new);
        bytes
            .and_then(|bytes| Self::from_json(&String::from_utf8_lossy(&bytes)))
            .map_err(|error| error.in_file(path.as_ref()))
    }

    /// Writes a file, whole or not at all. See [`set_private`](Self::set_private) for who can read it.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.save_with_runs(path, self.runs.iter().map(Ok))
    }

    /// As [`save`](Self::save), for more runs than fit in memory at once. An error among them
    /// leaves no file.
    pub fn save_runs(
        path: impl AsRef<Path>,
        runs: impl IntoIterator<Item = io::Result<impl Borrow<Run>>>,
    ) -> Result<(), Error> {
        Self::default().save_with_runs(path, runs)
    }

    /// As [`save_runs`](Self::save_runs), with this profile's attachments. Its own runs are left out.
    pub fn save_with_runs(
        &self,
        path: impl AsRef<Path>,
        runs: impl IntoIterator<Item = io::Result<impl Borrow<Run>>>,
    ) -> Result<(), Error> {
        file::replace_file(path.as_ref(), self.is_private, |out| {
            store::write(out, runs, &self.attachments)?;
            writeln!(out)
        })
    }
}

// These two conversions stand here, and not with their types, so that those need not import `Profile`.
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
        let replaced: HashSet<String> =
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
        sort_by(&mut runs, |a, b| order(a).cmp(&order(b)));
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
        self.runs == other.runs && self.attachments == other.attachments
    }
}
