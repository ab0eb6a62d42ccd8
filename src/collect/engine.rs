//! One run: its lanes, their collector, and the snapshots that are taken from them. Any thread may
//! call any method, and they take turns by the collector's lock.

use super::collector::Collector;
use super::notes;
use super::pass::{Attempt, Pass};
use super::trace::Trace;
use crate::clock::{Rate, Reading, counter};
use crate::fold::{History, RunTotals, Scale, Trigger};
use crate::os;
use crate::record::{Context, Counters, HotTable, Lanes};
use crate::sync::{RelaxedWord, lock_until};
use crate::time::Ticks;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use timevar_profile::Metric;
use timevar_profile::program_of;
use timevar_profile::raw::{Section, random_id};
use timevar_profile::{ClockInfo, Health, Run, UnitCensus};

/// The first and the longest pause between looks at threads that were pre-empted while folding.
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

pub(crate) struct Engine {
    pub lanes: Lanes,
    collector: Mutex<Collector>,
    /// How many snapshots are waiting for the lock. A poll stops early for them.
    waiting_snapshots: AtomicUsize,
    /// The CPU time of the background threads so far.
    pub aggregator_ns: RelaxedWord,
    pub watchdog_ns: RelaxedWord,
    pub sampler_ns: RelaxedWord,
    /// A run with no figures, and the cost of a timestamp. It is made on first use, since that
    /// allocates.
    identity: OnceLock<(Run, f64)>,
    /// The cost of an untimed call, which is measured once there has been one.
    untimed_call_ns: OnceLock<f64>,
}

impl Engine {
    /// `origin` is when the run starts.
    pub fn new(context: &'static Context, origin: Reading) -> Self {
        Self {
            lanes: Lanes::new(context),
            collector: Mutex::new(Collector::new(context, origin)),
            waiting_snapshots: 0.into(),
            aggregator_ns: RelaxedWord::default(),
            watchdog_ns: RelaxedWord::default(),
            sampler_ns: RelaxedWord::default(),
            identity: OnceLock::new(),
            untimed_call_ns: OnceLock::new(),
        }
    }

    fn collector(&self) -> MutexGuard<'_, Collector> {
        self.collector
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Drains the rings. Returns the largest fraction of a ring that was filled since the last poll.
    pub fn poll(&self) -> f64 {
        // Relaxed: it is only a hint.
        let should_stop = || self.waiting_snapshots.load(Relaxed) > 0;
        Pass::new(&mut self.collector(), &self.lanes).poll(should_stop)
    }

    /// All that was recorded before this call. A thread that stays in the middle of a fold for all
    /// of `patience` keeps its earlier figures, and a note says so.
    pub fn snapshot(&self, patience: Duration) -> Run {
        self.snapshot_and(patience, |_| ()).0
    }

    /// As `snapshot`, with something that is taken from the run's totals at the same instant.
    pub fn snapshot_and<R>(
        &self,
        patience: Duration,
        take: impl FnOnce(&mut RunTotals) -> R,
    ) -> (Run, R) {
        let mut collector = self.ahead_of_polls(|| self.collector());
        let (run, _) = self.snapshot_with(&mut collector, || Instant::now() + patience);
        (run, take(&mut collector.totals))
    }

    /// As `snapshot`, for a caller that may itself have been interrupted while taking one.
    pub fn try_snapshot(&self, patience: Duration) -> Option<Run> {
        let deadline = Instant::now() + patience;
        let mut collector = self.ahead_of_polls(|| lock_until(&self.collector, deadline))?;
        Some(self.snapshot_with(&mut collector, || deadline).0)
    }

    /// As `try_snapshot`, with a copy of the flight recorder's history. It fails if that is off.
    pub fn try_trace(&self, patience: Duration) -> Option<Trace> {
        let deadline = Instant::now() + patience;
        let mut collector = self.ahead_of_polls(|| lock_until(&self.collector, deadline))?;
        collector.history.as_ref()?;
        let (run, scale) = self.snapshot_with(&mut collector, || deadline);
        let history = collector.history.clone()?;
        Some(Trace {
            run,
            history,
            open_causes: collector.open_causes(),
            scale,
            waits: Vec::new(),
        })
    }

    /// Switches the flight recorder on, unless it is, and replaces its triggers.
    pub fn keep_history(&self, bytes: usize, triggers: &'static [Trigger]) {
        let mut collector = self.collector();
        collector.history.get_or_insert_with(|| History::new(bytes));
        collector.name_units();
        collector.totals.triggers.limits = triggers;
        self.lanes.context.keeps_history.switch_on();
    }

    /// Counts every unit that finishes from now on.
    pub fn keep_census(&self) {
        let mut collector = self.collector();
        let origin_ns = collector.origin_unix.0;
        let census = || {
            UnitCensus {
                origin_ns,
                ..UnitCensus::default()
            }
            .into()
        };
        collector.totals.census.get_or_insert_with(census);
        self.lanes.context.logs_units.switch_on();
    }

    /// Lets `work` change the run's totals, unless the collector is busy for all of `patience`.
    pub fn with_totals<R>(
        &self,
        patience: Duration,
        work: impl FnOnce(&mut RunTotals) -> R,
    ) -> Option<R> {
        let mut collector = lock_until(&self.collector, Instant::now() + patience)?;
        Some(work(&mut collector.totals))
    }

    fn ahead_of_polls<R>(&self, lock: impl FnOnce() -> R) -> R {
        // Relaxed, both: the count is only a hint.
        self.waiting_snapshots.fetch_add(1, Relaxed);
        let guard = lock();
        self.waiting_snapshots.fetch_sub(1, Relaxed);
        guard
    }

    /// Returns the number of lanes that could not be cut.
    ///
    /// `deadline` is asked again whenever a lane has been cut. On a crowded machine, a thread that
    /// was pre-empted in a fold may take a long time to run again.
    fn cut_all(&self, pass: &mut Pass, deadline: impl Fn() -> Instant) -> usize {
        // Those threads are asked first, so that they can answer while the other lanes are being cut.
        let (mut uncut, others): (Vec<_>, _) = self.lanes.iter().partition(|it| it.1.is_folding());
        uncut.extend(others);
        let (mut attempt, mut pause, mut give_up_at) = (Attempt::First, FIRST_PAUSE, deadline());
        loop {
            let before = uncut.len();
            uncut.retain(|&(index, lane)| !pass.cut(index, lane, attempt));
            if uncut.len() < before {
                give_up_at = deadline();
            }
            if uncut.is_empty() || Instant::now() >= give_up_at {
                return uncut.len();
            }
            std::thread::sleep(pause);
            (attempt, pause) = (Attempt::Later, LONGEST_PAUSE.min(2 * pause));
        }
    }

    fn snapshot_with(
        &self,
        collector: &mut Collector,
        deadline: impl Fn() -> Instant,
    ) -> (Run, Scale) {
        let (context, clock) = (self.lanes.context, &self.lanes.context.clock);
        let identify = || (blank_run(), clock.cost_ns(|| clock.stamp()));
        let (blank, stamp_ns) = self.identity.get_or_init(identify);
        let mut pass = Pass::new(collector, &self.lanes);
        let uncut = self.cut_all(&mut pass, deadline);
        let Pass { now, scale, .. } = pass;
        let threads = collector.publish(&self.lanes, now, scale);
        let (start, end) = (collector.origin.os_time, clock.source().steady_time());
        let mut run = Run {
            threads,
            phases: collector.totals.phases.clone(),
            slowest_units: collector.totals.slowest.clone(),
            slowest_by_kind: collector.totals.slowest_by_kind.clone(),
            lately_slow_units: collector.totals.lately_slow.clone(),
            unit_census: collector
                .totals
                .census
                .clone()
                .filter(|it| it.names.iter().next().is_some()),
            start_unix_ns: collector.origin_unix.0,
            window_ns: (0, (end - start).0),
            clock: clock_info(clock.uses_counter().then_some(scale.mean), *stamp_ns),
            ..blank.clone()
        };
        let has_detached_calls =
            collector.totals.has_detached_calls || self.sum(|it| &it.detached_calls) > 0;
        let notes = [
            notes::of_uncut_threads(uncut),
            notes::of_detached_calls(has_detached_calls),
            notes::of_coarse_cpu_clock(&run, context),
            notes::of_kernel_ticks(&run, context, (start, end)),
        ];
        run.notes.extend(notes.into_iter().flatten());
        let recording_ns = self.recording_ns(&run, *stamp_ns);
        collector.health = self.health(collector, recording_ns, scale.mean);
        run.health = collector.health;
        (run, scale)
    }

    /// About what the run's calls cost to record. A timed call costs two timestamps.
    fn recording_ns(&self, run: &Run, stamp_ns: f64) -> u64 {
        let (mut calls, mut untimed) = (0.0, 0.0);
        for thread in &run.threads {
            for (row, section) in thread.rows.iter().zip(thread.sections()) {
                if matches!(section, Section::Thread | Section::Span) {
                    calls += row.sums.count as f64;
                    untimed += row.sums.metrics[Metric::Untimed] as f64;
                }
            }
        }
        let measure = || HotTable::call_cost_ns(&self.lanes.context.clock).unwrap_or(0.0);
        let untimed_ns = match untimed > 0.0 {
            true => untimed * self.untimed_call_ns.get_or_init(measure),
            false => 0.0,
        };
        ((calls - untimed) * 2.0 * stamp_ns + untimed_ns) as u64
    }

    fn sum(&self, counter: fn(&Counters) -> &RelaxedWord) -> u64 {
        let lanes = self.lanes.iter();
        lanes.map(|(_, lane)| counter(&lane.counters).get()).sum()
    }

    fn health(&self, collector: &Collector, recording_ns: u64, rate: Rate) -> Health {
        let ns = |counter| rate.nanos(Ticks::from_bits(self.sum(counter))).0;
        let earlier = collector.health;
        let without_lane = self.lanes.skipped.get();
        let mut health = Health::default();
        health.recording_ns = recording_ns;
        health.checkpoints = self.sum(|it| &it.checkpoints);
        // A better estimate of the counter's rate must not make a total smaller.
        health.checkpoint_ns = ns(|it| &it.checkpoint_ticks).max(earlier.checkpoint_ns);
        health.unplaced_wait_ns = ns(|it| &it.unplaced_wait_ticks).max(earlier.unplaced_wait_ns);
        health.aggregator_ns =
            self.aggregator_ns.get() + self.watchdog_ns.get() + self.sampler_ns.get();
        health.looks = collector.totals.evidence.looks;
        health.looked_ns = (rate.nanos(collector.totals.evidence.watched).0).max(earlier.looked_ns);
        health.self_folded = self.sum(|it| &it.self_folded);
        health.skipped = self.sum(|it| &it.skipped) + without_lane + collector.totals.lost_events;
        health.units_dropped = self.sum(|it| &it.units_dropped);
        health.backward_steps = self.sum(|it| &it.backward_steps);
        health
    }
}

/// `counter_rate` is given if the counter stamps events.
fn clock_info(counter_rate: Option<Rate>, read_ns: f64) -> ClockInfo {
    let rate = counter_rate.unwrap_or(Rate::NANOSECONDS);
    let name = counter_rate.map_or("os", |_| counter::NAME);
    let mut clock = ClockInfo::new(name, rate.ticks_per_ns * 1e9);
    (clock.error, clock.read_ns) = (rate.error, read_ns);
    clock
}

fn blank_run() -> Run {
    let first_argument = std::env::args_os().next().unwrap_or_default();
    let executable = std::env::current_exe().unwrap_or_default();
    let path = program_of(first_argument.as_ref(), &executable, "".as_ref());
    let path = std::path::Path::new(&path);
    let program = path.file_name().unwrap_or_default().to_string_lossy();
    Run {
        id: random_id(),
        program: program.into(),
        host: os::host_name(),
        pid: std::process::id(),
        process: os::process_key(),
        cores: core_affinity::get_core_ids().map_or(0, |cores| cores.len() as u32),
        ..Run::default()
    }
}
