//! What a run has found inside its phases: samples of code, and waits. It also keeps those of single units
//! for a while, because a unit is known to be slow only when it ends.

use super::sampler::{Inspector, sampler};
use super::state::Runtime;
use crate::os;
use crate::record::OpenCalls;
use crate::sync::lock_until;
use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};
use timevar_profile::raw::sort_by_key;
use timevar_profile::{CodeBuilder, Location, Run, UnitRecord, Wait, WaitTotals};

/// Whoever holds the lock may be reading a large program's symbols.
const PATIENCE: Duration = Duration::from_secs(10);
/// With four times this many units, only this many of the latest and this many of the longest are kept.
const KEPT_UNITS: usize = 1024;
/// How many functions, and how many waits, one unit keeps apart.
const ROWS_OF_A_UNIT: usize = 16;
const WAITS_FOR_TRACES: usize = 4096;

#[derive(Default)]
struct UnitDetails {
    functions: Vec<(Arc<str>, u64)>,
    waits: Vec<Wait>,
    /// About how much time those stand for.
    ns: u64,
}

#[derive(Default)]
pub(super) struct Inside {
    inspector: Option<Box<dyn Inspector>>,
    has_inspector_failed: bool,
    code: CodeBuilder,
    looks: WaitTotals,
    /// By `OpenCalls::key_of`.
    units: HashMap<u64, UnitDetails>,
    pub latest_waits: VecDeque<(Wait, OpenCalls)>,
}

impl Runtime {
    /// It fails if another thread is stopped in the middle of such work.
    pub(super) fn with_inside<R>(&self, work: impl FnOnce(&mut Inside) -> R) -> Option<R> {
        let mut inside = lock_until(&self.inside, Instant::now() + PATIENCE)?;
        Some(work(inside.get_or_insert_default()))
    }

    /// For the aggregator, which must not wait for the sampler, nor do its work.
    pub(super) fn take_long_waits(&self) {
        if self.lock_waits.has_long_waits()
            && let Ok(mut inside) = self.inside.try_lock()
        {
            inside.get_or_insert_default().take_long_waits(self);
        }
    }

    /// Gives a snapshot its samples and its waits.
    pub(super) fn add_inside(&self, run: &mut Run) {
        run.waits = self.lock_waits.rows().collect();
        if self.sampling.is_on() || !run.waits.is_empty() {
            self.with_inside(|inside| inside.describe(self, run));
        }
    }
}

impl Inside {
    /// The inspector opens files, which a new sandbox may kill the process for. If it panics over one, it is
    /// not used again.
    pub fn inspect<R>(
        &mut self,
        work: impl FnOnce(&mut dyn Inspector, &mut CodeBuilder) -> R,
    ) -> Option<R> {
        let sampler =
            sampler().filter(|_| !self.has_inspector_failed && !os::is_newly_sandboxed())?;
        let inspector = self.inspector.get_or_insert_with(sampler.new_inspector);
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut **inspector, &mut self.code)));
        self.has_inspector_failed = result.is_err();
        result.ok()
    }

    fn with_units(&mut self, calls: OpenCalls, ns: u64, add: impl Fn(&mut UnitDetails)) {
        for key in calls.units() {
            let details = self.units.entry(key).or_default();
            details.ns = details.ns.saturating_add(ns);
            add(details);
        }
        if self.units.len() >= 4 * KEPT_UNITS {
            let mut all = Vec::from_iter(self.units.drain());
            sort_by_key(&mut all, |(start, _)| Reverse(*start));
            sort_by_key(&mut all[KEPT_UNITS..], |(_, details)| Reverse(details.ns));
            self.units.extend(all.into_iter().take(2 * KEPT_UNITS));
        }
    }

    fn add_to_calls(&mut self, wait: Wait, calls: OpenCalls) {
        self.with_units(calls, wait.ns, |unit| {
            unit.waits = WaitTotals::from_iter(unit.waits.iter().chain([&wait])).rows();
            unit.waits.truncate(ROWS_OF_A_UNIT);
        });
        if self.latest_waits.len() == WAITS_FOR_TRACES {
            self.latest_waits.pop_front();
        }
        self.latest_waits.push_back((wait, calls));
    }

    pub fn add_look(&mut self, wait: Wait, calls: OpenCalls) {
        self.looks.add(&wait);
        if &*wait.kind != Wait::MARKED {
            self.add_to_calls(wait, calls);
        }
    }

    fn take_long_waits(&mut self, runtime: &Runtime) {
        (runtime.lock_waits).take_long_waits(|wait, calls| self.add_to_calls(wait, calls));
    }

    /// Takes in the samples and the long waits that threads have left.
    pub fn take_mail(&mut self, runtime: &Runtime) {
        self.take_long_waits(runtime);
        let sampling = &runtime.sampling;
        let Some(samples) = sampling.samples.get().filter(|it| it.has_mail()) else {
            return;
        };
        self.inspect(|inspector, _| inspector.catch_up());
        samples.drain(|sample| {
            let weight = sample.copy.weight;
            let Some(frames) = self.inspect(|inspector, code| inspector.unwind(&sample.copy, code))
            else {
                return sampling.lost.add(weight);
            };
            sampling.taken.add(weight);
            let phases = sample.phases().iter().rev();
            let phases = Vec::from_iter(phases.map(|it| Location::of_phase(it.name())));
            self.code
                .add(&Vec::from_iter(phases.iter().chain(&frames)), weight);
            let ns = weight.saturating_mul(super::sampler::Sampler::PERIOD.as_nanos() as u64);
            if let Some(leaf) = frames.last() {
                self.with_units(sample.calls, ns, |unit| {
                    unit.add_samples(&leaf.name, weight)
                });
            }
        });
    }

    fn describe(&mut self, runtime: &Runtime, run: &mut Run) {
        self.take_mail(runtime);
        run.waits.extend(self.looks.rows());
        run.code = runtime.sampling.is_on().then(|| {
            let mut code = self.code.code.clone();
            code.lost += runtime.sampling.lost.get();
            code.into()
        });
        runtime.engine.with_totals(PATIENCE, |totals| {
            for unit in run.slowest_units.iter_mut().chain(&mut run.slowest_by_kind) {
                let start = totals.start_of(unit).map(OpenCalls::key_of);
                start
                    .and_then(|it| self.units.get(&it))
                    .inspect(|it| it.add_to(unit));
            }
        });
    }
}

impl UnitDetails {
    fn add_samples(&mut self, function: &Arc<str>, weight: u64) {
        let is_known = self.functions.iter().any(|it| it.0 == *function);
        let name = match is_known || self.functions.len() < ROWS_OF_A_UNIT {
            true => function.clone(),
            false => "(other functions)".into(),
        };
        match self.functions.iter_mut().find(|it| it.0 == name) {
            Some((_, samples)) => *samples += weight,
            None => self.functions.push((name, weight)),
        }
    }

    fn add_to(&self, unit: &mut UnitRecord) {
        unit.functions.clone_from(&self.functions);
        sort_by_key(&mut unit.functions, |it| Reverse(it.1));
        unit.waits.clone_from(&self.waits);
        // A look may stand for longer than the unit lasted, so the looks only share out its own blocked time.
        let sum = |is_marked| -> u64 {
            self.waits
                .iter()
                .filter(|it| it.is_marked == is_marked)
                .map(|it| it.ns)
                .sum()
        };
        let waited = unit.time.waiting().unwrap_or(unit.time.wall()).as_nanos() as u64;
        let blocked = unit
            .causes
            .map_or(waited, |it| it.blocked_ns)
            .saturating_sub(sum(true));
        for wait in unit.waits.iter_mut().filter(|it| !it.is_marked) {
            wait.ns = (blocked as f64 * wait.ns as f64 / sum(false) as f64) as u64;
        }
        unit.waits = WaitTotals::from_iter(&unit.waits).rows();
    }
}
