//! One run: its lanes, their collector, and the snapshots taken from them.

use super::collector::{Collector, Pass};
use crate::clock::{Rate, Reading, counter};
use crate::fold::{Books, History, Limit, Scale};
use crate::os;
use crate::profile::{ClockInfo, Health, Run, Section, random_id};
use crate::record::{Context, Counters, Lanes};
use crate::sync::Plain;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};
use std::time::{Duration, Instant};

/// Between looks at a thread that was preempted while folding.
const RETRY_PAUSE: Duration = Duration::from_micros(200);

pub(crate) struct Engine {
    pub lanes: Lanes,
    collector: Mutex<(Collector, Health)>,
    /// Snapshots that the aggregator should make way for. Relaxed: it is only a hint.
    waiting: AtomicUsize,
    pub aggregator_ns: Plain,
    /// A run with no figures, and the cost of a stamp. Made on first use, since that allocates.
    identity: OnceLock<(Run, f64)>,
}

impl Engine {
    /// `origin` is when the run starts.
    pub fn new(context: &'static Context, origin: Reading) -> Self {
        Self {
            lanes: Lanes::new(context),
            collector: Mutex::new((Collector::new(context, origin), Health::default())),
            waiting: 0.into(),
            aggregator_ns: Plain::default(),
            identity: OnceLock::new(),
        }
    }

    fn pass<'a>(&'a self, collector: &'a mut Collector) -> Pass<'a> {
        // SAFETY: callers pass the collector in `self.collector`, which reads only these lanes.
        unsafe { Pass::new(collector, &self.lanes) }
    }

    /// Drains the rings. Gives the most that any had filled since the last poll, as a fraction.
    pub fn poll(&self) -> f64 {
        let mut state = self.collector.lock().unwrap_or_else(PoisonError::into_inner);
        // Relaxed: see the field.
        self.pass(&mut state.0).poll(|| self.waiting.load(Relaxed) > 0)
    }

    /// All that was recorded before this call. A thread that stays in the middle of a fold for all
    /// of `patience` keeps its earlier figures, and a note says so.
    pub fn snapshot(&self, patience: Duration) -> Run {
        self.snapshot_and(patience, |_| ()).0
    }

    /// As `snapshot`, with something that is taken from the books at the same instant.
    pub fn snapshot_and<R>(&self, patience: Duration, take: impl FnOnce(&mut Books) -> R) -> (Run, R) {
        let mut state = self.making_way(|| self.collector.lock().unwrap_or_else(PoisonError::into_inner));
        (self.snapshot_with(&mut state, || Instant::now() + patience), take(&mut state.0.books))
    }

    /// As `snapshot`, for a caller that may itself have been interrupted while taking one.
    pub fn try_snapshot(&self, patience: Duration) -> Option<Run> {
        let deadline = Instant::now() + patience;
        Some(self.snapshot_with(&mut *self.making_way(|| lock_by(&self.collector, deadline))?, || deadline))
    }

    /// As `try_snapshot`, with a copy of the flight recorder's history, if that is on.
    pub fn try_history(&self, patience: Duration) -> Option<(Run, History, Scale)> {
        let deadline = Instant::now() + patience;
        let mut state = self
            .making_way(|| lock_by(&self.collector, deadline))
            .filter(|state| state.0.history.is_some())?;
        let run = self.snapshot_with(&mut state, || deadline);
        Some((run, state.0.history.clone()?, self.pass(&mut state.0).scale))
    }

    /// Switches the flight recorder on, unless it is.
    pub fn keep_history(&self, bytes: usize, limits: &'static [Limit]) {
        let collector = &mut self.collector.lock().unwrap_or_else(PoisonError::into_inner).0;
        collector.history.get_or_insert_with(|| History::new(bytes)).name_units(&mut collector.books);
        collector.books.limits = limits;
    }

    /// Changes or takes something in the books, unless the collector is held for all of `patience`.
    pub fn with_books<R>(&self, patience: Duration, work: impl FnOnce(&mut Books) -> R) -> Option<R> {
        lock_by(&self.collector, Instant::now() + patience).map(|mut state| work(&mut state.0.books))
    }

    fn making_way<R>(&self, lock: impl FnOnce() -> R) -> R {
        // Relaxed, both: see the field.
        self.waiting.fetch_add(1, Relaxed);
        let guard = lock();
        self.waiting.fetch_sub(1, Relaxed);
        guard
    }

    /// `deadline` is asked again whenever a lane has been cut. On a crowded machine each thread that
    /// was preempted in a fold may take seconds to run again, and be caught in another.
    fn snapshot_with(&self, state: &mut (Collector, Health), deadline: impl Fn() -> Instant) -> Run {
        let ((collector, health), clock) = (state, &self.lanes.context.clock);
        let (blank, stamp_ns) = self.identity.get_or_init(|| (self.blank_run(), clock.stamp_cost_ns()));
        let (mut pass, mut uncut) = (self.pass(collector), Vec::from_iter(self.lanes.iter()));
        let mut give_up = deadline();
        loop {
            let before = uncut.len();
            uncut.retain(|&(index, lane)| !pass.cut(index, lane));
            if uncut.len() < before {
                give_up = deadline();
            }
            if uncut.is_empty() || Instant::now() >= give_up {
                break;
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        let (mut run, rate) = (Run { threads: pass.threads(), ..blank.clone() }, pass.scale.mean);
        run.phases = collector.books.phases.clone();
        run.window_ns = (0, clock.source.monotonic_ns().saturating_sub(collector.origin.ns));
        (run.start_unix_ns, run.slowest_units) = (collector.origin_unix_ns, collector.books.slowest.clone());
        run.clock = match clock.uses_counter() {
            true => ClockInfo { name: counter::NAME.into(), hz: rate.ticks_per_ns * 1e9, error: rate.error },
            false => ClockInfo { name: "os".into(), hz: 1e9, error: 0.0 },
        };
        if !uncut.is_empty() {
            run.notes.push(format!(
                "Incomplete: {} threads were stopped while folding, and show earlier figures.",
                uncut.len()
            ));
        }
        let rows = run.threads.iter().flat_map(|thread| thread.rows.iter().zip(thread.sections()));
        let calls: u64 = rows
            .filter(|row| matches!(row.1, Section::Thread | Section::Span))
            .map(|row| row.0.sums.count)
            .sum();
        *health = self.health(*health, (calls as f64 * 2.0 * stamp_ns) as u64, rate);
        run.health = *health;
        run
    }

    fn health(&self, earlier: Health, recording_ns: u64, rate: Rate) -> Health {
        let sum = |counter: fn(&Counters) -> &Plain| {
            self.lanes.iter().map(|(_, lane)| counter(&lane.counters).get()).sum()
        };
        Health {
            recording_ns,
            checkpoints: sum(|counters| &counters.checkpoints),
            // A refined rate must not take a total down.
            checkpoint_ns: rate.ns(sum(|counters| &counters.checkpoint_ticks)).max(earlier.checkpoint_ns),
            unplaced_wait_ns: rate
                .ns(sum(|counters| &counters.unplaced_wait_ticks))
                .max(earlier.unplaced_wait_ns),
            aggregator_ns: self.aggregator_ns.get(),
            self_folded: sum(|counters| &counters.self_folded),
            skipped: sum(|counters| &counters.skipped) + self.lanes.skipped.get(),
            units_dropped: sum(|counters| &counters.units_dropped),
            backward_steps: sum(|counters| &counters.backward_steps),
        }
    }

    fn blank_run(&self) -> Run {
        let path = std::env::args_os().next().map(Into::into).or_else(|| std::env::current_exe().ok());
        Run {
            id: random_id(),
            program: path.unwrap_or_default().file_name().unwrap_or_default().to_string_lossy().into(),
            host: os::host_name(),
            pid: std::process::id(),
            process: os::process_key(),

            ..Run::default()
        }
    }
}

/// Locks `mutex`, unless that takes until `deadline`.
pub(super) fn lock_by<T>(mutex: &Mutex<T>, deadline: Instant) -> Option<MutexGuard<'_, T>> {
    loop {
        match mutex.try_lock() {
            Ok(guard) => return Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => return Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return None,
            Err(TryLockError::WouldBlock) => std::thread::sleep(RETRY_PAUSE),
        }
    }
}
