//! One moment of a history, and its bytes.
//!
//! Threads are added up by their names, so that a moment's size does not grow with a pool's.

use super::numbers::{put, put_bytes, take, take_bytes};
use super::rows::{put_row, take_row};
use crate::collapse::{RunSum, ThreadGroup};
use crate::raw::{OTHER_THREADS, ThreadRecord};
use crate::run::Run;
use crate::units::UnitRecord;
use crate::{since, store};
use serde::Serialize;
use std::collections::HashMap;

/// A further name of threads is kept apart only while there are fewer names and rows than these.
const MAX_NAMES: usize = 16;
const MAX_ROWS: usize = 300;
/// A run with more rows of waits has none in its moments, since a part of them would not subtract.
const MAX_WAITS: usize = 128;

pub(super) fn put_json(out: &mut Vec<u8>, value: &impl Serialize) {
    // Memory takes every write, and every key of a run is a string or a number.
    let _ = store::write_json(out, value);
}

/// The names that threads are added up under. A name never moves to another pool, or else its pool's
/// totals would not subtract.
#[derive(Default)]
pub(super) struct Pools {
    names: Vec<String>,
    is_full: bool,
}

impl Pools {
    /// `worker-7` is in the pool `worker-*`. `rows` is how many all pools have so far.
    fn name_for(&mut self, thread: &str, rows: usize) -> String {
        let stem = thread.trim_end_matches(|c: char| c.is_ascii_digit());
        let name = [stem, if stem == thread { "" } else { "*" }].concat();
        if !self.names.contains(&name) {
            self.is_full |= self.names.len() >= MAX_NAMES || rows >= MAX_ROWS;
            if self.is_full {
                return OTHER_THREADS.into();
            }
            self.names.push(name.clone());
        }
        name
    }
}

/// The totals of a run, up to one instant.
pub(super) struct Moment {
    pub run: Run,
    /// For each of its pools, how many of the threads had ended.
    ended: Vec<u64>,
}

impl Moment {
    pub fn of(run: &Run, pools: &mut Pools) -> Self {
        let same_ids = HashMap::from_iter(run.phases.keys().map(|&id| (id, id)));
        let (mut sum, mut ended) = (RunSum::default(), Vec::new());
        for thread in &run.threads {
            let rows = sum.run.threads.iter().map(|pool| pool.rows.len()).sum();
            let at = sum.add_thread(thread, &pools.name_for(&thread.name, rows), &same_ids);
            ended.resize(sum.run.threads.len(), 0);
            ended[at] += if thread.finished { thread.count } else { 0 };
        }
        let mut run = Run {
            threads: sum.run.threads,
            phases: (run.phases.keys())
                .filter_map(|&phase| run.without_coverage(phase))
                .collect(),
            slowest_units: Vec::new(),
            slowest_by_kind: Vec::new(),
            lately_slow_units: Vec::new(),
            unit_census: None,
            attachments: Default::default(),
            ..run.clone()
        };
        if run.code.take().is_some() {
            (run.notes).push("A history has no sampled functions.".into());
        }
        if run.waits.len() > MAX_WAITS {
            run.waits.clear();
            (run.notes).push("There were too many waits for the history to list.".into());
        }
        Self { run, ended }
    }

    /// Its time, `units`, the run without its rows, and then the rows.
    pub fn into_bytes(mut self, units: &[u8]) -> Vec<u8> {
        let (mut out, mut head, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for (pool, &ended) in self.run.threads.iter_mut().zip(&self.ended) {
            put(&mut rows, ended);
            put(&mut rows, pool.rows.len() as u64);
            pool.rows.drain(..).for_each(|row| put_row(&mut rows, &row));
        }
        put_json(&mut head, &self.run);
        put(&mut out, self.run.window_ns.1);
        for part in [units, &head, &rows] {
            put_bytes(&mut out, part);
        }
        out
    }

    /// What happened after `earlier`, or since the start.
    pub fn since(self, earlier: Option<Self>) -> Run {
        let (mut run, mut ended) = (self.run, self.ended);
        if let Some(mut earlier) = earlier {
            let pool_of = |it: &ThreadRecord| ThreadGroup::of(it, &it.name);
            for (before, gone) in earlier.run.threads.iter_mut().zip(earlier.ended) {
                let mut pools = run.threads.iter_mut().zip(&mut ended);
                before.id = u64::MAX;
                if let Some((pool, ended)) = pools.find(|it| pool_of(it.0) == pool_of(before)) {
                    before.id = pool.id;
                    pool.count = pool.count.saturating_sub(gone);
                    *ended = ended.saturating_sub(gone);
                }
            }
            run = since::subtract(&run, &earlier.run);
        }
        for (pool, ended) in run.threads.iter_mut().zip(ended) {
            pool.finished = ended >= pool.count;
        }
        (run.threads).retain(|pool| pool.count > 0 || pool.time().wall > 0);
        run
    }
}

/// The parts of a stored moment, which are parsed only when they are needed.
///
/// The functions that lead to the parser are `#[inline]`, for the reason that `store` gives.
pub(super) struct StoredMoment<'a> {
    /// From the start of the run.
    pub at_ns: u64,
    units: &'a [u8],
    head: &'a [u8],
    rows: &'a [u8],
}

impl<'a> StoredMoment<'a> {
    pub fn of(mut bytes: &'a [u8]) -> Option<Self> {
        Some(Self {
            at_ns: take(&mut bytes)?,
            units: take_bytes(&mut bytes)?,
            head: take_bytes(&mut bytes)?,
            rows: take_bytes(&mut bytes)?,
        })
    }

    #[inline]
    pub fn units(&self) -> Option<Vec<UnitRecord>> {
        let stream = serde_json::Deserializer::from_str(str::from_utf8(self.units).ok()?);
        stream.into_iter().map(Result::ok).collect()
    }

    #[inline]
    pub fn parse(&self) -> Option<Moment> {
        let mut run: Run = serde_json::from_str(str::from_utf8(self.head).ok()?).ok()?;
        let (mut input, mut ended) = (self.rows, Vec::new());
        for pool in &mut run.threads {
            ended.push(take(&mut input)?);
            for _ in 0..take(&mut input)? {
                pool.rows.push(take_row(&mut input)?.into());
            }
        }
        let is_whole = run.window_ns.1 == self.at_ns && store::broken_invariant(&run).is_none();
        is_whole.then_some(Moment { run, ended })
    }
}
