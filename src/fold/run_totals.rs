//! What the threads of a run have in common: the phases, and what is known of each over all
//! threads. Only the collector uses it.

use super::estimates::Evidence;
use super::occupancies::Occupancies;
use super::triggers::Triggers;
use crate::os::KernelTicks;
use crate::phase::{self, PhaseId};
use crate::time::{Nanos, Timestamp};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use timevar_profile::raw::{
    Coverage, Overlap, PhaseRecord, note_lately_slow, rank, rank_within_kind,
};
use timevar_profile::{UnitCensus, UnitRecord};

/// Its hasher has no random keys. A forked child makes these maps in its `fork` handler, and asking the
/// kernel for keys there would act on a pending cancellation.
pub(super) type ByPhase<T> = HashMap<PhaseId, T, BuildHasherDefault<DefaultHasher>>;

/// A row with fewer kernel ticks than this is split into user and system time by the kernel ticks of
/// all the rows of its phase.
const OWN_SPLIT_KERNEL_TICKS: u64 = 8;

/// The slowest units since a `Cursor` last looked.
pub(crate) type SlowestSince = Arc<Mutex<Vec<UnitRecord>>>;

/// What tells a unit's call from others in the flight recorder: its start and its kind.
pub(crate) type UnitKey = (Timestamp, PhaseId);

#[derive(Default)]
pub(crate) struct RunTotals {
    pub phases: BTreeMap<u32, Arc<PhaseRecord>>,
    pub slowest: Vec<UnitRecord>,
    pub slowest_by_kind: Vec<UnitRecord>,
    /// As `slowest_by_kind`, since the history last took them, if the process keeps one.
    pub slowest_since_store: Option<Vec<UnitRecord>>,
    pub lately_slow: Vec<UnitRecord>,
    /// For at least the units of those lists: the time of day at the start, and its timestamp.
    unit_starts: Vec<(u64, Timestamp)>,
    /// The names of slow units, on their way to the flight recorder, if that is on.
    pub unit_names: Option<Vec<(UnitKey, String)>>,
    /// Finished units, on their way to the program's callback.
    pub unit_log: Vec<UnitRecord>,
    /// It is shared with snapshots, and copied only if it changes while one is alive.
    pub census: Option<Arc<UnitCensus>>,
    pub triggers: Triggers,
    pub evidence: Evidence,
    /// Events that could not be folded for want of memory.
    pub lost_events: u64,
    /// Some calls had to go at the top of the tree, apart from the phases that enclosed them.
    pub has_detached_calls: bool,
    pub(super) occupancies: Occupancies,
    kernel_ticks: ByPhase<KernelTicks>,
    /// The time that one kernel tick stands for.
    kernel_tick_period: Option<Nanos>,
    /// The revision of the phases' declarations that `phases` reflects.
    revision: u32,
    cursors: Vec<Weak<Mutex<Vec<UnitRecord>>>>,
}

impl RunTotals {
    /// It does not allocate, so that a forked child can have one at once.
    pub fn new(kernel_tick_period: Option<Nanos>) -> Self {
        Self {
            kernel_tick_period,
            ..Self::default()
        }
    }

    /// The phase's record, which is added to the run on first use.
    pub(super) fn phase(&mut self, phase: PhaseId) -> &mut Arc<PhaseRecord> {
        self.phases.entry(phase.0.into()).or_insert_with(|| {
            Arc::new(PhaseRecord {
                name: phase.name().into(),
                group: phase.group().name().into(),
                ..Default::default()
            })
        })
    }

    /// Takes in whatever the program has declared about its phases since the last call.
    pub fn update_declarations(&mut self) {
        let revision = phase::revision();
        if std::mem::replace(&mut self.revision, revision) == revision {
            return;
        }
        for phase in phase::idle() {
            Arc::make_mut(self.phase(phase)).idle = true;
        }
        for phase in phase::declared() {
            if let Some(parent) = phase.parent() {
                self.phase(parent);
            }
            let record = Arc::make_mut(self.phase(phase));
            record.declared = true;
            record.parent = phase.parent().map(|parent| parent.0.into());
            record.short_name = phase.short_name().map(Arc::from);
        }
    }

    /// Brings each phase's record of how many threads were in it up to date.
    pub fn publish_occupancies(&mut self) {
        for (phase, occupancy) in self.occupancies.take_changes() {
            Arc::make_mut(self.phase(phase)).occupancy = occupancy;
        }
    }

    /// Adds a unit to the run's list of the slowest, and to each cursor's, if it is slow enough.
    pub(super) fn rank_unit(&mut self, unit: &UnitRecord, start: Timestamp, max_units: usize) {
        rank(&mut self.slowest, unit, max_units);
        rank_within_kind(&mut self.slowest_by_kind, unit, max_units);
        if let Some(slowest) = &mut self.slowest_since_store {
            rank_within_kind(slowest, unit, max_units);
        }
        note_lately_slow(&mut self.lately_slow, unit);
        self.unit_starts.push((unit.start_unix_ns, start));
        if self.unit_starts.len() > 4 * (self.slowest.len() + self.slowest_by_kind.len()) {
            let kept = self.slowest.iter().chain(&self.slowest_by_kind);
            let starts = kept.filter_map(|it| Some((it.start_unix_ns, self.start_of(it)?)));
            self.unit_starts = starts.collect();
        }
        for cursor in self.cursors.iter().filter_map(Weak::upgrade) {
            let mut slowest = cursor.lock().unwrap_or_else(PoisonError::into_inner);
            rank(&mut slowest, unit, max_units);
        }
    }

    /// The timestamp at which one of the slowest units began.
    pub fn start_of(&self, unit: &UnitRecord) -> Option<Timestamp> {
        Some(
            self.unit_starts
                .iter()
                .find(|it| it.0 == unit.start_unix_ns)?
                .1,
        )
    }

    /// Takes the units in a cursor's list, and keeps that list up to date from now on.
    pub fn advance(&mut self, cursor: &SlowestSince) -> Vec<UnitRecord> {
        self.cursors
            .retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(cursor));
        self.cursors.push(Arc::downgrade(cursor));
        std::mem::take(&mut cursor.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds the times at which one thread was in the phase.
    pub(super) fn add_coverage(&mut self, phase: PhaseId, coverage: &Coverage) {
        Arc::make_mut(self.phase(phase))
            .coverage
            .extend(coverage.stretches(), Overlap::Possible);
    }

    pub(super) fn add_kernel_ticks(&mut self, phase: PhaseId, kernel_ticks: KernelTicks) {
        if kernel_ticks != KernelTicks::default() {
            let all = self.kernel_ticks.entry(phase).or_default();
            *all = all.plus(kernel_ticks);
        }
    }

    /// How many kernel ticks it takes to add up to this time.
    pub(super) fn tick_count(&self, kernel_ticks: KernelTicks) -> u64 {
        self.kernel_tick_period.map_or(0, |period| {
            (kernel_ticks.total().as_f64() / period.as_f64()).round() as u64
        })
    }

    /// Whether each kernel tick is known to belong to the row that has it.
    pub(super) fn has_timed_kernel_ticks(&self) -> bool {
        self.kernel_tick_period.is_some()
    }

    /// The part of a row's CPU time that was system time. It comes from the row's own kernel ticks if
    /// there are enough, or else from its phase's, or else from its thread's.
    pub(super) fn system_share(
        &self,
        row: KernelTicks,
        phase: PhaseId,
        thread: KernelTicks,
    ) -> f64 {
        let closest = self
            .kernel_ticks
            .get(&phase)
            .filter(|all| {
                all.total() > row.total() && self.tick_count(row) < OWN_SPLIT_KERNEL_TICKS
            })
            .unwrap_or(&row);
        closest
            .system_share()
            .or(thread.system_share())
            .unwrap_or(0.0)
    }
}
