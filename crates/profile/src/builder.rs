//! Making a run out of another tool's figures. Every importer of the `timevar` command uses this.
//!
//! Invariants: the run is valid whatever the input was, and its size is bounded. Past the limits on
//! names and rows, figures go to a shared row, so that no time is lost.

use crate::census::UnitCensus;
use crate::metric::{Metric, Metrics};
use crate::raw::{BUILT_IN, MAX_SLOWEST, bucket_of, rank, truncated, widest};
use crate::raw::{Measured, OmittedCalls, PhaseRecord, Row, Section, Sums, ThreadRecord, Under};
use crate::run::Run;
use crate::time::Time;
use crate::units::{UnitPhase, UnitRecord};
use crate::values::Values;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

const MAX_NAMES: usize = 32_768;
const MAX_NAME_CHARS: usize = 1024;
const MAX_UNIT_NAME_BYTES: usize = 256;
/// In all threads of a run together.
const MAX_ROWS: usize = 65_536;

/// The names of the three phases below, which every imported run has.
const BUILT_IN_NAMES: [&str; 3] = [BUILT_IN[0], BUILT_IN[1], BUILT_IN[2]];
const UNATTRIBUTED: PhaseIndex = PhaseIndex(0);
const OTHER_PHASES: PhaseIndex = PhaseIndex(1);
const OVER_THE_LIMIT: PhaseIndex = PhaseIndex(2);

/// A phase of the run that is being built, from [`RunBuilder::phase`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhaseIndex(pub u32);

/// A row of the run that is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowIndex {
    thread: usize,
    row: u32,
}

/// Which times the other tool measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeasuredTimes {
    /// Only wall time.
    Wall,
    /// Only user time. Give it to the builder in the place of wall time.
    User,
    /// Wall and CPU time, but not how the second splits into user and system time.
    WallAndCpu,
    /// Wall, user and system time.
    All,
}

/// The sums over all calls of a row, from a tool that does not count the calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub struct RowTotals {
    /// User and system time, if they were measured.
    pub cpu_ns: Option<[u64; 2]>,
    /// Wall time.
    pub wall_ns: u64,
    /// Memory that was allocated.
    pub bytes: u64,
}

/// The time that a call took.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Spent {
    /// Wall time.
    pub wall_ns: u64,
    /// CPU time, if it was measured.
    pub cpu_ns: Option<u64>,
}

impl Spent {
    /// No time at all.
    pub const ZERO: Self = Self {
        wall_ns: 0,
        cpu_ns: Some(0),
    };

    /// The sum of the two.
    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    /// What is left without `other`, where neither part goes below zero.
    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        Self {
            wall_ns: each(self.wall_ns, other.wall_ns),
            cpu_ns: self.cpu_ns.zip(other.cpu_ns).map(|(a, b)| each(a, b)),
        }
    }
}

/// One unit, such as a method that a JIT compiled.
#[derive(Clone, Debug)]
pub struct ImportedUnit<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its kind, such as the JIT's tier.
    pub kind: PhaseIndex,
    /// Its size, in whatever the tool counts.
    pub size: Option<u64>,
    /// Memory that was allocated for it.
    pub bytes: u64,
    /// When it began, if the tool gave a time of day.
    pub start_unix_ns: Option<u64>,
    /// The name of its thread, if the tool gave one.
    pub thread: Option<&'a str>,
    /// All of its time.
    pub time: Spent,
    /// Each phase in it, with the number of its calls and its self time.
    pub phases: Vec<(PhaseIndex, u64, u64)>,
}

/// Builds a [`Run`] from another tool's threads, rows and calls.
///
/// A row is a call path on one thread. Give each its calls and its self time, and the totals are
/// worked out. The run's size is bounded: past 32,768 names or 65,536 rows, figures go to a shared row.
///
/// ```
/// use timevar_profile::{MeasuredTimes, RunBuilder};
///
/// let mut run = RunBuilder::new(MeasuredTimes::Wall);
/// let (compile, parse) = (run.phase("compile"), run.phase("parse"));
/// let main = run.thread("main");
///
/// // One call of `compile` took 900 ns, of which 300 were in a call of `parse`.
/// let outer = run.child(main, compile);
/// run.count_call(outer, 900);
/// run.add_self_time(outer, 600);
/// let inner = run.child(outer, parse);
/// run.count_call(inner, 300);
/// run.add_self_time(inner, 300);
///
/// let profile = run.finish(1, "my-compiler", None, 900).profile();
/// let compile = profile.phase("compile").unwrap();
/// assert_eq!(compile.total_time().wall().as_nanos(), 900);
/// println!("{profile}");
/// ```
#[derive(Debug)]
pub struct RunBuilder {
    run: Run,
    measured: Measured,
    phases: HashMap<String, PhaseIndex>,
    /// By each phase's index.
    phase_names: Vec<Arc<str>>,
    /// Each row's index in its thread, by the thread, the row's parent and its phase.
    rows: HashMap<(usize, Under, PhaseIndex), u32>,
}

impl RunBuilder {
    /// An empty run.
    pub fn new(times: MeasuredTimes) -> Self {
        let run = Run {
            finished: true,
            user_time_only: times == MeasuredTimes::User,
            ..Run::imported()
        };
        let measured = match times {
            MeasuredTimes::Wall => Measured::Wall,
            MeasuredTimes::WallAndCpu => Measured::Cpu,
            MeasuredTimes::User | MeasuredTimes::All => Measured::UserAndSystem,
        };
        let phases = BUILT_IN_NAMES
            .map(String::from)
            .into_iter()
            .zip((0..).map(PhaseIndex));
        Self {
            run,
            measured,
            phases: phases.collect(),
            phase_names: BUILT_IN_NAMES.map(Arc::from).into(),
            rows: HashMap::new(),
        }
    }

    /// Sets one of the run's labels.
    pub fn label(&mut self, key: &str, value: &str) {
        self.run.labels.insert(key.into(), value.into());
    }

    /// Says which process the figures are of.
    pub fn set_pid(&mut self, pid: u32) {
        self.run.pid = pid;
    }

    /// Adds a sentence that reports will show below their tables.
    pub fn note(&mut self, sentence: &str) {
        self.run.notes.push(sentence.into());
    }

    /// The phase of this name, which is added if it is new.
    pub fn phase(&mut self, name: &str) -> PhaseIndex {
        match (self.phases.get(name), self.phases.len()) {
            (Some(&known), _) => known,
            (None, MAX_NAMES..) => OTHER_PHASES,
            (None, next) => *self
                .phases
                .entry(name.chars().take(MAX_NAME_CHARS).collect())
                .or_insert_with_key(|name| {
                    self.phase_names.push(name.as_str().into());
                    PhaseIndex(next as u32)
                }),
        }
    }

    /// Adds a thread. Gives the root of its call tree, whose self time is the unattributed time.
    pub fn thread(&mut self, name: &str) -> RowIndex {
        let thread = self.run.threads.len();
        self.run.threads.push(ThreadRecord {
            id: thread as u64,
            name: name.into(),
            count: 1,
            finished: true,
            measured: self.measured,
            ..ThreadRecord::default()
        });
        self.find_or_add(thread, Under::Section(Section::Thread), UNATTRIBUTED)
    }

    /// Renames the thread of `root`, for a tool that names its threads last.
    pub fn name_thread(&mut self, root: RowIndex, name: &str) {
        self.run.threads[root.thread].name = name.into();
    }

    /// The row for calls of `phase` directly within `parent`.
    pub fn child(&mut self, parent: RowIndex, phase: PhaseIndex) -> RowIndex {
        let (thread, mut under) = (parent.thread, Under::Row(parent.row));
        if self.rows.len() >= MAX_ROWS && !self.rows.contains_key(&(thread, under, phase)) {
            under = Under::Row(self.find_or_add(thread, Under::Row(0), OVER_THE_LIMIT).row);
        }
        self.find_or_add(thread, under, phase)
    }

    /// The row for spans of `phase` on the thread of `root`. Their time overlaps the call tree's.
    pub fn span(&mut self, root: RowIndex, phase: PhaseIndex) -> RowIndex {
        let section = match self.measured {
            Measured::Cpu => Section::WallSpan,
            _ => Section::Span,
        };
        self.row_within_limit(root.thread, Under::Section(section), phase)
    }

    /// Counts one call, and its length with the calls inside it. This adds no self time.
    pub fn count_call(&mut self, row: RowIndex, length_ns: u64) {
        let row = self.row(row);
        row.sums.count = row.sums.count.saturating_add(1);
        add_length(row, length_ns);
    }

    /// Adds to a row's self time, in a run that has only wall time.
    pub fn add_self_time(&mut self, row: RowIndex, ns: u64) {
        let sums = &mut self.row(row).sums;
        sums.user_ns = sums.user_ns.saturating_add(ns);
    }

    /// Takes back self time that turns out to belong to a call inside the row.
    pub fn remove_self_time(&mut self, row: RowIndex, ns: u64) {
        let sums = &mut self.row(row).sums;
        sums.user_ns = sums.user_ns.saturating_sub(ns);
    }

    /// Adds to a row's self time. If `time` lacks CPU time, the whole thread is left without any.
    pub fn add_spent(&mut self, row: RowIndex, time: Spent) {
        if time.cpu_ns.is_none() {
            self.run.threads[row.thread].measured = Measured::Wall;
        }
        let cpu_ns = time.cpu_ns.unwrap_or(time.wall_ns);
        self.row(row).sums.add(&Sums {
            user_ns: cpu_ns,
            wait_ns: time.wall_ns.saturating_sub(cpu_ns),
            excess_ns: cpu_ns.saturating_sub(time.wall_ns),
            ..Sums::default()
        });
    }

    /// Counts calls whose lengths are unknown.
    pub fn count_calls(&mut self, row: RowIndex, count: u64) {
        let sums = &mut self.row(row).sums;
        sums.count = sums.count.saturating_add(count);
    }

    /// The row for the units of `kind` on the thread of `root`. Their time overlaps the call tree's.
    pub fn unit_kind(&mut self, root: RowIndex, kind: PhaseIndex) -> RowIndex {
        self.row_within_limit(root.thread, Under::Section(Section::Unit), kind)
    }

    /// The row for the part that `phase` has in the units of a kind.
    pub fn unit_phase(&mut self, kind: RowIndex, phase: PhaseIndex) -> RowIndex {
        self.row_within_limit(kind.thread, Under::Row(kind.row), phase)
    }

    /// Adds sizes to those of the units of a kind: how many, their sum, and the least and greatest.
    pub fn add_sizes(&mut self, kind: RowIndex, count: u64, sum: u64, range: Option<(u64, u64)>) {
        let signed = |size| i64::try_from(size).unwrap_or(i64::MAX);
        let sizes = Values {
            count,
            sum: signed(sum),
            extremes: range.map(|(least, most)| (signed(least), signed(most))),
            last: (0, range.map_or(0, |(_, most)| signed(most))),
        };
        // No unit has a part of this name, so the row holds nothing but the sizes.
        let row = self.find_or_add(kind.thread, Under::Row(kind.row), UNATTRIBUTED);
        let row = self.row(row);
        row.values = Values::merged(row.values, Some(sizes));
    }

    /// Adds a unit to its kind's figures and to the census, and keeps it whole if it is among the
    /// slowest. This adds nothing to the call tree.
    pub fn add_unit(&mut self, root: RowIndex, unit: &ImportedUnit) {
        let kind = self.unit_kind(root, unit.kind);
        self.count_call(kind, unit.time.wall_ns);
        self.add_spent(kind, unit.time);
        if let Some(size) = unit.size {
            self.add_sizes(kind, 1, size, Some((size, size)));
        }
        for &(phase, calls, self_ns) in &unit.phases {
            let row = self.unit_phase(kind, phase);
            self.count_calls(row, calls);
            self.add_self_time(row, self_ns);
            add_length(self.row(row), self_ns);
        }
        let record = self.record_of(unit);
        self.census().names.add_unit(&record);
        rank(&mut self.run.slowest_units, &record, MAX_SLOWEST);
    }

    fn record_of(&self, unit: &ImportedUnit) -> UnitRecord {
        let name_of = |phase: PhaseIndex| self.phase_names[phase.0 as usize].clone();
        let phase = |&(phase, calls, self_ns): &(PhaseIndex, u64, u64)| UnitPhase {
            name: name_of(phase),
            calls,
            self_ns,
            total_ns: self_ns,
            gauge: None,
            is_estimate: false,
        };
        let thread = unit.thread.map(|name| truncated(name, MAX_UNIT_NAME_BYTES));
        UnitRecord {
            name: truncated(unit.name, MAX_UNIT_NAME_BYTES).into(),
            kind: name_of(unit.kind),
            size: unit.size,
            start_unix_ns: unit.start_unix_ns.unwrap_or(0),
            time: Time {
                wall: unit.time.wall_ns,
                cpu: unit.time.cpu_ns,
                sys: None,
            },
            bytes: unit.bytes,
            causes: None,
            queued_ns: None,
            functions: Vec::new(),
            waits: Vec::new(),
            phases: unit.phases.iter().map(phase).collect(),
            labels: Iterator::collect(thread.iter().map(|&name| ("thread".into(), name.into()))),
        }
    }

    /// Notes that a thread worked on a unit throughout `during`, by the tool's own clock.
    pub fn add_busy_time(&mut self, during: Range<u64>) {
        let length = during.end.saturating_sub(during.start);
        self.census().busy.add(during, length);
    }

    /// Says when the run began, by the clock that [`add_busy_time`](Self::add_busy_time) was given.
    pub fn set_busy_time_start(&mut self, origin_ns: u64) {
        self.census().origin_ns = origin_ns;
    }

    fn census(&mut self) -> &mut UnitCensus {
        Arc::make_mut(self.run.unit_census.get_or_insert_default())
    }

    /// Marks all of the run's times as estimates, for a log of cycles whose rate is not known.
    pub fn mark_rate_as_assumed(&mut self) {
        self.run.assumed_rate = true;
    }

    /// Marks the run as one whose log ends before the run did.
    pub fn mark_unfinished(&mut self) {
        self.run.finished = false;
    }

    /// Adds self time and memory to a row, and marks its number of calls as unknown.
    pub fn add_totals(&mut self, row: RowIndex, totals: RowTotals) {
        let [user_ns, sys_ns] = totals.cpu_ns.unwrap_or([totals.wall_ns, 0]);
        let (cpu_ns, sums) = (user_ns.saturating_add(sys_ns), &mut self.row(row).sums);
        sums.add(&Sums {
            user_ns,
            sys_ns,
            wait_ns: totals.wall_ns.saturating_sub(cpu_ns),
            excess_ns: cpu_ns.saturating_sub(totals.wall_ns),
            metrics: Metrics::of(Metric::Bytes, totals.bytes),
            ..Default::default()
        });
        sums.uncounted = 1;
    }

    /// Adds calls of `phase` that the tool counted but did not list, so that their place in the
    /// call tree is unknown.
    pub fn add_omitted_calls(&mut self, phase: PhaseIndex, count: u64, wall_ns: u64) {
        let calls = self.run.omitted_calls.entry(phase.0).or_default();
        calls.add(&OmittedCalls { count, wall_ns });
    }

    /// Completes the run. Runs with equal ids are taken for one run that was given twice.
    /// `start_unix_ns` is `None` if the tool gave no time of day.
    pub fn finish(self, id: u64, program: &str, start_unix_ns: Option<u64>, length_ns: u64) -> Run {
        let record = |(name, index): (String, PhaseIndex)| {
            let record = PhaseRecord {
                name: name.into(),
                group: "default".into(),
                ..PhaseRecord::default()
            };
            (index.0, Arc::new(record))
        };
        Run {
            id: format!("{id:016x}"),
            program: program.into(),
            start_unix_ns: start_unix_ns.unwrap_or(0),
            window_ns: (0, length_ns),
            phases: self.phases.into_iter().map(record).collect(),
            ..self.run
        }
    }

    fn row_within_limit(&mut self, thread: usize, parent: Under, phase: PhaseIndex) -> RowIndex {
        let has_room =
            self.rows.len() < MAX_ROWS || self.rows.contains_key(&(thread, parent, phase));
        self.find_or_add(
            thread,
            parent,
            if has_room { phase } else { OVER_THE_LIMIT },
        )
    }

    fn find_or_add(&mut self, thread: usize, parent: Under, phase: PhaseIndex) -> RowIndex {
        let rows = &mut self.run.threads[thread].rows;
        let row = *self.rows.entry((thread, parent, phase)).or_insert_with(|| {
            rows.push(Arc::new(Row::new(parent, phase.0)));
            rows.len() as u32 - 1
        });
        RowIndex { thread, row }
    }

    fn row(&mut self, index: RowIndex) -> &mut Row {
        Arc::make_mut(&mut self.run.threads[index.thread].rows[index.row as usize])
    }
}

fn add_length(row: &mut Row, length_ns: u64) {
    row.extremes_ns = widest(row.extremes_ns, Some((length_ns, length_ns)));
    row.histogram.add(bucket_of(length_ns as f64) as u16, 1);
}
