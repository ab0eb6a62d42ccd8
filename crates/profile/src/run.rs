//! A run: what one copy of the runtime recorded in one process, or what was read from one report of
//! another tool. [`Thread`] is a view of one of its threads.

use crate::attachments::{Attachments, ExtraKeys};
use crate::census::UnitCensus;
use crate::code::Code;
use crate::fields::is_default;
use crate::health::{ClockInfo, Health};
use crate::raw::{Coverage, MAX_ANCESTORS, OmittedCalls, PhaseRecord, ThreadRecord};
use crate::units::UnitRecord;
use crate::waits::Wait;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// The stored form marks an imported run by giving its clock this name.
const IMPORTED_CLOCK: &str = "imported";

/// Where the figures of a [`Run`] come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// timevar measured them, within the process.
    Recorded,
    /// They were read from another tool's report.
    Imported,
}

/// What one copy of the runtime recorded in one process, or what another tool reported of one.
///
/// The methods are for reading a run. The fields are its stored form, and are for a recorder that
/// makes runs out of the parts in [`raw`](crate::raw). Every phase id that a run uses must be a key
/// of its `phases`. The ids mean nothing outside their run, so runs are matched by the phases' names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Run {
    /// Runs with the same id are snapshots of one run.
    pub id: String,
    /// The name of the executable.
    pub program: String,
    /// The name of the machine.
    pub host: String,
    /// The process id.
    pub pid: u32,
    /// Equal for runs that shared a process.
    #[serde(default, skip_serializing_if = "is_default")]
    pub process: Option<String>,
    /// When recording started, in nanoseconds since 1970.
    pub start_unix_ns: u64,
    /// When the figures begin and end, in nanoseconds from the start of the run.
    pub window_ns: (u64, u64),
    /// The process had exited, so there will be no later profile of this run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished: bool,
    /// How often the process replaces its stored profile.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interval_ns: Option<u64>,
    /// How long the process's cgroup was held to its CPU quota.
    #[serde(default, skip_serializing_if = "is_default")]
    pub throttled_ns: Option<u64>,
    /// For a sum of runs, how many runs it adds up. Otherwise 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stands_for: u64,
    /// For a sum of runs, the ids of those that were last added to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
    /// The user's labels, by key.
    pub labels: BTreeMap<String, String>,
    /// The clock that stamped the events.
    pub clock: ClockInfo,
    /// What timing cost, and what went wrong with it.
    pub health: Health,
    /// Sentences that reports show below their tables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The phases, by id.
    pub phases: BTreeMap<u32, Arc<PhaseRecord>>,
    /// Live threads one by one, and finished ones grouped by name.
    pub threads: Vec<ThreadRecord>,
    /// Some imported figures have only user time, which stands in for their wall time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user_time_only: bool,
    /// Its source counted cycles, whose rate was not known and had to be assumed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub assumed_rate: bool,
    /// By phase, the calls that another tool counted but did not list.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub omitted_calls: BTreeMap<u32, OmittedCalls>,
    /// The units that are kept whole, slowest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slowest_units: Vec<UnitRecord>,
    /// For each kind, the slowest by wall time and by CPU time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slowest_by_kind: Vec<UnitRecord>,
    /// For each kind, one unit that was [slow lately](UnitRecord::displaces), without its details.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lately_slow_units: Vec<UnitRecord>,
    /// The phases of the futures that had not finished, with their ages in nanoseconds, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_futures: Vec<(Arc<str>, u64)>,
    /// How many cores the process could use, or 0 if that is not known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cores: u32,
    /// All units. A sum of runs has no census, because its size must not grow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit_census: Option<Arc<UnitCensus>>,
    /// The samples of its threads' stacks, if those were taken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<Arc<Code>>,
    /// What its phases waited for, as it was recorded. [`Profile::waits`](crate::Profile::waits) gives the times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
    /// What other programs have attached. A sum of runs has none, because its size must not grow.
    /// They do not make a file private, so they should hold no secrets.
    #[serde(flatten, skip_deserializing)]
    pub attachments: Attachments,
}

// `remote` has made the derived functions inherent ones, which these two call.
impl Serialize for Run {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Run {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut attachments = Attachments::default();
        let run = Self::deserialize(ExtraKeys::new(deserializer, &mut attachments))?;
        Ok(Self { attachments, ..run })
    }
}

impl Run {
    /// An empty run of [`Origin::Imported`].
    pub(crate) fn imported() -> Self {
        Self {
            clock: ClockInfo::new(IMPORTED_CLOCK, 1e9),
            ..Self::default()
        }
    }

    /// Where its figures come from.
    pub fn origin(&self) -> Origin {
        match &*self.clock.name {
            IMPORTED_CLOCK => Origin::Imported,
            _ => Origin::Recorded,
        }
    }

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

    /// When the figures begin: when recording started, unless they come from [`Profile::since`](crate::Profile::since).
    pub fn start(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
            + Duration::from_nanos(self.start_unix_ns.saturating_add(self.window_ns.0))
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

    /// How long the process's cgroup was held to its CPU quota, where the kernel says. For a sum
    /// of runs, this is the sum over those that have the figure, even if they shared a cgroup.
    pub fn throttled(&self) -> Option<Duration> {
        self.throttled_ns.map(Duration::from_nanos)
    }

    /// How many runs this stands for: 1, unless it comes from [`Profile::collapsed`](crate::Profile::collapsed).
    pub fn count(&self) -> u64 {
        self.stands_for.max(1)
    }

    /// The ids of the runs that [`Profile::collapsed`](crate::Profile::collapsed) made this one of. Merging leaves them out.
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

    /// The timed futures that had been polled and had not finished, oldest first. Each
    /// has its phase, and the time since its first poll. Only the oldest 1,000 are listed.
    pub fn pending_futures(&self) -> impl Iterator<Item = (&str, Duration)> {
        let futures = self.pending_futures.iter();
        futures.map(|(phase, age_ns)| (&**phase, Duration::from_nanos(*age_ns)))
    }

    /// Live threads one by one, and finished ones grouped by name.
    pub fn threads(&self) -> impl Iterator<Item = Thread<'_>> {
        self.threads
            .iter()
            .map(|record| Thread { run: self, record })
    }

    /// What is known of all its units, if they were all counted.
    pub fn census(&self) -> Option<&UnitCensus> {
        self.unit_census.as_deref()
    }

    /// The units that it keeps whole, slowest first.
    pub fn slowest_units(&self) -> &[UnitRecord] {
        &self.slowest_units
    }

    /// False for a run from a log that has no time of day. Its start is stored as 0.
    pub fn has_start(&self) -> bool {
        self.start_unix_ns != 0 || self.origin() == Origin::Recorded
    }

    /// The phases that `phase` is declared a part of, from the inside out.
    pub(crate) fn ancestors(&self, phase: u32) -> impl Iterator<Item = u32> {
        let parent = |phase: &u32| {
            self.phases
                .get(phase)?
                .parent
                .filter(|parent| self.phases.contains_key(parent))
        };
        std::iter::successors(parent(&phase), parent).take(MAX_ANCESTORS)
    }

    /// The entry for `phase` in `phases`, without the record of when it was open.
    pub(crate) fn without_coverage(&self, phase: u32) -> Option<(u32, Arc<PhaseRecord>)> {
        let record = PhaseRecord::clone(self.phases.get(&phase)?);
        Some((
            phase,
            Arc::new(PhaseRecord {
                coverage: Coverage::default(),
                occupancy: Default::default(),
                ..record
            }),
        ))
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

    /// A number that tells it from the other threads of its run, if any of them has the same name.
    pub(crate) fn number_among_namesakes(&self) -> Option<u64> {
        let mut namesakes = self.run.threads().filter(|it| it.name() == self.name());
        namesakes.nth(1).map(|_| self.record.id)
    }

    /// How many threads this stands for.
    pub fn count(&self) -> u64 {
        self.record.count
    }

    /// Whether these threads have ended.
    pub fn is_finished(&self) -> bool {
        self.record.finished
    }

    /// How much of its waiting was for a core, over its whole life, where the kernel says.
    pub fn run_queue(&self) -> Option<Duration> {
        self.record.run_queue_ns.map(Duration::from_nanos)
    }

    /// The phases that were open, outermost first, and for how long each had been.
    pub fn open_phases(&self) -> impl Iterator<Item = (&'a str, Duration)> + use<'a> {
        let phases = &self.run.phases;
        self.record
            .open
            .iter()
            .map(|(phase, ns)| (&*phases[phase].name, Duration::from_nanos(*ns)))
    }

    /// A run with only this thread. Coverage is kept for a whole run and cannot be split by
    /// thread, so it is left out.
    pub(crate) fn to_run(self) -> Run {
        let Run {
            id,
            program,
            host,
            labels,
            clock,
            ..
        } = self.run;
        let used = self
            .record
            .rows
            .iter()
            .map(|row| row.phase)
            .chain(self.record.open.iter().map(|open| open.0));
        let phases = used.flat_map(|phase| [phase].into_iter().chain(self.run.ancestors(phase)));
        Run {
            id: format!("{id}-{}", self.record.id),
            program: program.clone(),
            host: host.clone(),
            pid: self.run.pid,
            start_unix_ns: self.run.start_unix_ns,
            window_ns: self.run.window_ns,
            labels: labels.clone(),
            clock: clock.clone(),
            phases: phases
                .filter_map(|phase| self.run.without_coverage(phase))
                .collect(),
            threads: vec![self.record.clone()],
            user_time_only: self.run.user_time_only,
            assumed_rate: self.run.assumed_rate,
            ..Run::default()
        }
    }
}
