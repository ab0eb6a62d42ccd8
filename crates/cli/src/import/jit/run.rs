//! The run that a JIT's compilations make, whichever runtime reported them.
//!
//! Invariant: the call tree holds compile time and nothing else. Each tier is an outermost phase,
//! with one call for each of its compilations, and so the run's total is the sum of its units.

use crate::import::contents::run_id;
use crate::import::nesting::{Call, Nesting};
use anyhow::{Context, Result, ensure};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use timevar_profile::Run;
use timevar_profile::{ImportedUnit, MeasuredTimes, RowIndex, RunBuilder, Spent, UNNAMED};

const MAX_THREADS: usize = 4096;

/// A stretch of one compilation on one thread.
pub struct Piece {
    /// The key that [`JitRun::meet_thread`] was given.
    pub thread: u64,
    /// Its times. Its phase is not used.
    pub whole: Call,
    /// The phases in it. Of two with the same times, the outer one comes first.
    pub calls: Vec<Call>,
}

pub struct Compilation<'a> {
    pub name: &'a str,
    pub tier: &'a str,
    pub size: Option<u64>,
    pub bytes: u64,
    pub pieces: Vec<Piece>,
}

/// What the times of pieces count from.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    /// The start of 1970.
    TimeOfDay,
    /// Some instant that is the same for the whole run.
    Steady,
    /// Nothing: the log has only lengths, and does not tell threads apart either.
    None,
}

pub struct JitRun {
    pub builder: RunBuilder,
    clock: Clock,
    /// Each thread's root and name, by its key.
    threads: HashMap<u64, (RowIndex, String)>,
    /// The earliest start and the latest end.
    extent: Option<(u64, u64)>,
    /// The latest time at which the program is known to have been running.
    end: u64,
    total_ns: u64,
    /// A hash of all compilations that does not depend on their order.
    digest: u64,
}

impl JitRun {
    pub fn new(times: MeasuredTimes, clock: Clock) -> Self {
        Self {
            builder: RunBuilder::new(times),
            clock,
            threads: HashMap::new(),
            extent: None,
            end: 0,
            total_ns: 0,
            digest: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty()
    }

    /// Adds the thread if it is new, and gives the root of its call tree.
    pub fn meet_thread(&mut self, key: u64, name: impl FnOnce() -> String) -> Result<RowIndex> {
        ensure!(
            self.threads.len() < MAX_THREADS || self.threads.contains_key(&key),
            "more than the limit of {MAX_THREADS} threads"
        );
        let (root, _) = self.threads.entry(key).or_insert_with(|| {
            let name = String::from_iter(name().chars().take(256));
            (self.builder.thread(&name), name)
        });
        Ok(*root)
    }

    /// Each keeps the number that it was called by until now, since its units are labelled with that.
    pub fn rename_threads<'a>(&mut self, name_of: impl Fn(u64) -> Option<&'a str>) {
        for (&key, (root, number)) in &self.threads {
            if let Some(name) = name_of(key) {
                self.builder.name_thread(*root, &format!("{name} {number}"));
            }
        }
    }

    pub fn add(&mut self, mut compilation: Compilation) -> Result<()> {
        let kind = self.builder.phase(compilation.tier);
        let (mut time, mut phases) = (Spent::ZERO, BTreeMap::<_, (u64, u64)>::new());
        for piece in &mut compilation.pieces {
            let (root, _) = self
                .threads
                .get(&piece.thread)
                .context("a thread is unknown")?;
            let (row, Call { start, end, .. }) = (self.builder.child(*root, kind), piece.whole);
            for call in &mut piece.calls {
                [call.start, call.end] = [call.start, call.end].map(|ns| ns.clamp(start, end));
            }
            piece
                .calls
                .sort_by_key(|call| (call.start, Reverse(call.end)));
            let mut nesting = Nesting::new(row);
            for &call in &piece.calls {
                nesting.add(&mut self.builder, call)?;
            }
            let nested = nesting.finish(&mut self.builder);
            let own = piece.whole.time().minus(nested.time);
            self.builder.add_spent(row, own);
            for (phase, (calls, ns)) in nested.phases.into_iter().chain([(kind, (0, own.wall_ns))])
            {
                let sums = phases.entry(phase).or_default();
                *sums = (sums.0 + calls, sums.1.saturating_add(ns));
            }
            time = time.plus(piece.whole.time());
            if self.clock != Clock::None {
                self.builder.add_busy_time(start..end);
                let (first, last) = self.extent.unwrap_or((start, end));
                self.extent = Some((first.min(start), last.max(end)));
            }
        }
        let pieces = || compilation.pieces.iter();
        // The unit belongs to the thread that did the longest piece of it.
        let Some(longest) = pieces().max_by_key(|piece| piece.whole.time().wall_ns) else {
            return Ok(());
        };
        let (root, thread) = &self.threads[&longest.thread];
        let start = pieces().map(|piece| piece.whole.start).min();
        let row = self.builder.child(*root, kind);
        self.builder.count_call(row, time.wall_ns);
        let unit = ImportedUnit {
            name: Some(compilation.name)
                .filter(|name| !name.is_empty())
                .unwrap_or(UNNAMED),
            kind,
            size: compilation.size,
            bytes: compilation.bytes,
            start_unix_ns: start.filter(|_| self.clock == Clock::TimeOfDay),
            thread: (self.clock != Clock::None).then_some(thread),
            time,
            phases: Vec::from_iter(
                phases
                    .into_iter()
                    .map(|(phase, (calls, ns))| (phase, calls, ns)),
            ),
        };
        self.builder.add_unit(*root, &unit);
        self.total_ns = self.total_ns.saturating_add(time.wall_ns);
        self.digest = self.digest.wrapping_add(run_id((unit.name, start, time)));
        Ok(())
    }

    /// Adds compilations that the runtime counted and timed only as a whole, as a kind of their own.
    /// Gives the rows of that kind in the call tree and among the units.
    pub fn add_in_bulk(&mut self, kind: &str, count: u64, wall_ns: u64) -> Result<[RowIndex; 2]> {
        let root = self.meet_thread(u64::MAX, || "(unknown threads)".into())?;
        let kind = self.builder.phase(kind);
        let rows = [
            self.builder.child(root, kind),
            self.builder.unit_kind(root, kind),
        ];
        for row in rows {
            self.builder.count_calls(row, count);
            self.builder.add_self_time(row, wall_ns);
        }
        self.total_ns = self.total_ns.saturating_add(wall_ns);
        self.digest = self.digest.wrapping_add(run_id((count, wall_ns)));
        Ok(rows)
    }

    /// Says that the program went on until `end`, which may be long after its last compilation.
    pub fn set_end(&mut self, end: u64) {
        self.end = self.end.max(end);
    }

    /// `origin` is when the run started, if the log says.
    pub fn finish(self, program: &str, origin: Option<u64>) -> Run {
        let id = self.digest;
        self.finish_as(id, program, origin)
    }

    pub fn finish_as(mut self, id: u64, program: &str, origin: Option<u64>) -> Run {
        let Some((first, last)) = self.extent else {
            return self.builder.finish(id, program, None, self.total_ns);
        };
        let origin = origin.map_or(first, |origin| origin.min(first));
        self.builder.set_busy_time_start(origin);
        let start = (self.clock == Clock::TimeOfDay).then_some(origin);
        self.builder
            .finish(id, program, start, last.max(self.end) - origin)
    }
}
