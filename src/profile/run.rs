//! What one copy of the runtime recorded in one process.

use super::row::counters;
use super::{Coverage, Profile, Row, Section, ThreadRecord, Under, UnitRecord, Values, cancel, is_default};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// What one copy of the runtime recorded in one process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub(crate) id: String,
    pub(crate) program: String,
    pub(crate) host: String,
    pub(crate) pid: u32,
    /// Equal for runs that shared a process.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) process: Option<String>,
    pub(crate) start_unix_ns: u64,
    /// The part of the run that the figures cover, from its start.
    pub(crate) window_ns: (u64, u64),
    /// The process had exited, so there will be no later profile of this run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) finished: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) interval_ns: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) throttled_ns: Option<u64>,
    /// For a sum of runs: how many, and the ids of those that were last added to it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) stands_for: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) replaces: Vec<String>,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) clock: ClockInfo,
    pub(crate) health: Health,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
    pub(crate) phases: BTreeMap<u32, Arc<PhaseRecord>>,
    pub(crate) threads: Vec<ThreadRecord>,
    /// Slowest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) slowest_units: Vec<UnitRecord>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PhaseRecord {
    pub name: Arc<str>,
    pub group: Arc<str>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub short_name: Option<Arc<str>>,
    /// The phase that it is declared a part of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<u32>,
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    pub coverage: Coverage,
}

/// The clock that stamped a run's events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClockInfo {
    /// `tsc` or `cntvct` for the processor's counter, `os` for the operating system's clock.
    pub name: String,
    /// Ticks per second.
    pub hz: f64,
    /// The estimated relative error of `hz`.
    pub error: f64,
}

counters! {
    /// What timing cost, and what went wrong with it.
    #[non_exhaustive]
    pub struct Health {
        /// About what recording the calls cost, in nanoseconds: their number times two clock reads.
        recording_ns,
        /// Reads of a thread's CPU clock.
        checkpoints,
        /// What those reads, and those of the kernel's samples, cost.
        checkpoint_ns,
        /// The background thread's CPU time.
        aggregator_ns,
        /// Events that their own thread folded, because its ring was full. None of them is lost.
        self_folded,
        /// Events that could not be recorded, such as those that interrupted another.
        skipped,
        /// Stamps that were earlier than the one before, and were clamped.
        backward_steps,
        /// Waiting in gaps too short to check. The phases' figures count it as CPU time.
        unplaced_wait_ns,
        /// Units that [`on_units`](crate::on_units) missed, because it fell behind. Totals have them.
        units_dropped,
    }
}

impl Health {
    /// About how much CPU time timing took, all told.
    pub fn overhead(&self) -> Duration {
        Duration::from_nanos(
            self.recording_ns.saturating_add(self.checkpoint_ns).saturating_add(self.aggregator_ns),
        )
    }
}

impl Run {
    /// Random, so no two runs share one, whatever their process ids.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of the executable.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The name of the machine.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// When the figures begin: when recording started, unless they come from [`Profile::since`].
    pub fn start(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.start_unix_ns.saturating_add(self.window_ns.0))
    }

    /// How long the figures cover.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.window_ns.1.saturating_sub(self.window_ns.0))
    }

    /// Whether the process had exited. One that is killed leaves its last profile unfinished.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// How often the process replaces its stored profile, if it does.
    pub fn interval(&self) -> Option<Duration> {
        self.interval_ns.map(Duration::from_nanos)
    }

    /// How long the process's cgroup was held to its CPU quota, where the kernel says.
    pub fn throttled(&self) -> Option<Duration> {
        self.throttled_ns.map(Duration::from_nanos)
    }

    /// How many runs this stands for: 1, unless it comes from [`Profile::collapsed`].
    pub fn count(&self) -> u64 {
        self.stands_for.max(1)
    }

    /// The ids of the runs that [`Profile::collapsed`] made this one of. Merging leaves them out.
    pub fn replaces(&self) -> &[String] {
        &self.replaces
    }

    /// The user's labels, by key.
    pub fn labels(&self) -> &BTreeMap<String, String> {
        &self.labels
    }

    /// The clock that stamped the events.
    pub fn clock(&self) -> &ClockInfo {
        &self.clock
    }

    /// What timing cost, and what went wrong with it.
    pub fn health(&self) -> Health {
        self.health
    }

    /// Sentences on whatever could not be measured as usual.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Live threads one by one, and finished ones grouped by name.
    pub fn threads(&self) -> impl Iterator<Item = Thread<'_>> {
        self.threads.iter().map(|record| Thread { run: self, record })
    }

    /// A profile of this run alone.
    pub fn profile(&self) -> Profile {
        Profile::from_iter([self.clone()])
    }

    /// The phases that `phase` is declared a part of, from the inside out.
    pub(super) fn ancestors(&self, phase: u32) -> impl Iterator<Item = u32> {
        let parent =
            |phase: &u32| self.phases.get(phase)?.parent.filter(|parent| self.phases.contains_key(parent));
        std::iter::successors(parent(&phase), parent).take(crate::phase::MAX_ANCESTORS)
    }

    pub(super) fn overruns(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.threads.iter().flat_map(move |thread| {
            let spans = || thread.rows.iter().filter(|row| row.parent == Under::Section(Section::Span));
            let wall = |row: &Arc<Row>| row.sums.time(thread.measured).wall();
            let mut parts: BTreeMap<u32, Duration> = BTreeMap::new();
            for (parent, row) in spans().filter_map(|row| Some((self.ancestors(row.phase).next()?, row))) {
                *parts.entry(parent).or_default() += wall(row);
            }
            spans().filter(|whole| whole.sums.count > 0).filter_map(move |whole| {
                let excess = parts.get(&whole.phase)?.checked_sub(wall(whole))?;
                // Rows are rounded, and converted at slightly different rates.
                (excess > wall(whole) / 10_000 + Duration::from_micros(1))
                    .then(|| (&*self.phases[&whole.phase].name, excess))
            })
        })
    }

    pub(super) fn without_coverage(&self, phase: u32) -> Option<(u32, Arc<PhaseRecord>)> {
        Some((
            phase,
            Arc::new(PhaseRecord {
                coverage: Coverage::default(),
                ..PhaseRecord::clone(self.phases.get(&phase)?)
            }),
        ))
    }

    pub(super) fn since(&self, earlier: &Self) -> Self {
        let mut run = self.clone();
        run.window_ns.0 = earlier.window_ns.1.min(self.window_ns.1);
        run.throttled_ns = self.throttled_ns.map(|ns| ns.saturating_sub(earlier.throttled_ns.unwrap_or(0)));
        run.health.cancel(&mut { earlier.health });
        run.phases = self.phases.keys().filter_map(|&phase| self.without_coverage(phase)).collect();
        let mut ended = Vec::new();
        for mut before in earlier.threads.iter().cloned() {
            match run.threads.iter_mut().find(|thread| thread.id == before.id) {
                Some(thread) => thread.cancel(&mut before),
                None => ended.push(before),
            }
        }
        // A thread that has ended since is in its name's group, unless it was renamed.
        for same_name in [true, false] {
            for before in &mut ended {
                for group in run.threads.iter_mut().filter(|thread| thread.finished) {
                    if (group.name == before.name) == same_name && before.time().wall > 0 {
                        group.cancel(before);
                    }
                }
            }
        }
        for row in run.threads.iter_mut().flat_map(|thread| &mut thread.rows) {
            let row = Arc::make_mut(row);
            row.extremes_ns = None;
            row.values = row
                .values
                .filter(|values| values.count > 0)
                .map(|values| Values { extremes: None, ..values });
        }
        run.slowest_units.clear();
        run
    }

    /// What is wrong with a run that was read from a file.
    pub(super) fn fault(&self) -> Option<&'static str> {
        for thread in &self.threads {
            let mut phases =
                thread.rows.iter().map(|row| row.phase).chain(thread.open.iter().map(|open| open.0));
            if phases.any(|phase| !self.phases.contains_key(&phase)) {
                return Some("a row names a phase that its run lacks");
            }
            for (index, row) in (0..).zip(&thread.rows) {
                if matches!(row.parent, Under::Row(parent) if parent >= index) {
                    return Some("a row comes before its parent");
                }
                if !row.histogram.is_valid() || row.extremes_ns.is_some_and(|(min, max)| min > max) {
                    return Some("a row's call lengths are out of order or range");
                }
            }
        }
        None
    }
}

/// A live thread of a [`Run`], or all its finished threads of one name.
#[derive(Clone, Copy, Debug)]
pub struct Thread<'a> {
    run: &'a Run,
    record: &'a ThreadRecord,
}

impl<'a> Thread<'a> {
    /// The name that the thread gave itself, or else the operating system's.
    pub fn name(&self) -> &'a str {
        &self.record.name
    }

    /// How many threads this stands for.
    pub fn count(&self) -> u64 {
        self.record.count
    }

    /// Whether these threads have ended.
    pub fn is_finished(&self) -> bool {
        self.record.finished
    }

    /// How much of its waiting was for a core, over its whole life, where the kernel says. Finished
    /// threads have this only in a run with an interval.
    pub fn run_queue(&self) -> Option<Duration> {
        self.record.run_queue_ns.map(Duration::from_nanos)
    }

    /// The phases that were open, outermost first, and for how long each had been.
    pub fn open_phases(&self) -> impl Iterator<Item = (&'a str, Duration)> + use<'a> {
        let phases = &self.run.phases;
        self.record.open.iter().map(|(phase, ns)| (&*phases[phase].name, Duration::from_nanos(*ns)))
    }

    /// A profile of this thread alone. It has no elapsed times.
    pub fn profile(&self) -> Profile {
        let Run { id, program, host, labels, clock, .. } = self.run;
        let used =
            self.record.rows.iter().map(|row| row.phase).chain(self.record.open.iter().map(|open| open.0));
        let phases = used.flat_map(|phase| [phase].into_iter().chain(self.run.ancestors(phase)));
        Profile::from_iter([Run {
            id: format!("{id}-{}", self.record.id),
            program: program.clone(),
            host: host.clone(),
            pid: self.run.pid,
            start_unix_ns: self.run.start_unix_ns,
            window_ns: self.run.window_ns,
            labels: labels.clone(),
            clock: clock.clone(),
            phases: phases.filter_map(|phase| self.run.without_coverage(phase)).collect(),
            threads: vec![self.record.clone()],
            ..Run::default()
        }])
    }
}
