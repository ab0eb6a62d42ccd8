//! The real recorder, fold and collector, on a scripted clock.

mod accounting;
mod causes;
mod cpu;
mod fibers;
mod findings;
mod fronts;
mod hot;
mod hot_on_demand;
#[cfg(not(loom))]
mod hot_shares;
#[cfg(not(loom))]
mod jumps;
mod limits;
mod model;
mod pools;
#[cfg(not(loom))]
mod progress;
#[cfg(loom)]
mod races;
mod rests;
mod slow_calls;
mod unit_totals;

use super::engine::Engine;
use crate::clock::script::{Doing, Script};
use crate::clock::{Clock, Source};
use crate::record::{
    Context, CpuMode, HotTable, Limits, Recorder, SampleTimes, Sampling, SlowPath, Token, Tuning,
};
use crate::tree::NodeLimits;
use crate::{Phase, Profile, Stats};
use std::cell::Cell;
use std::time::Duration;

const TINY: Limits = Limits {
    block: 4,
    blocks: 2,
    depth: 6,
    nodes: NodeLimits {
        paths: 24,
        over_limit: 400,
        per_phase: 32,
    },
};

/// Paths become hot almost at once, and many of their calls are samples.
const EAGER: Sampling = Sampling {
    is_on_demand: false,
    calls_to_become_hot: 2,
    spacing: (3, 3),
};

fn engine(clock: Clock) -> Engine {
    let origin = clock.origin();
    Engine::new(Box::leak(Box::new(Context::new(clock))), origin)
}

struct Rig {
    script: &'static Script,
    engine: Engine,
    tuning: Tuning,
}

impl Rig {
    fn new(cpu: CpuMode, limits: Limits) -> Self {
        // The counter wraps in the first millisecond.
        Self::on(Script::starting_at(u64::MAX - 100_000), cpu, limits)
    }

    fn on(script: &'static Script, cpu: CpuMode, limits: Limits) -> Self {
        let engine = engine(script.clock());
        Self {
            script,
            engine,
            tuning: Tuning {
                cpu,
                limits,
                slowest: 3,
                sampling: None,
                ..Tuning::DEFAULT
            },
        }
    }

    fn plain() -> Self {
        Self::new(CpuMode::Sampled, Limits::DEFAULT)
    }

    /// Has threads sample hot paths. The test itself acts as the watchdog.
    fn sampling(mut self, sampling: Sampling) -> Self {
        self.tuning.sampling = Some(sampling);
        let watchdog = &self.engine.lanes.context.watchdog;
        watchdog.register(std::thread::current());
        self
    }

    fn thread(&self) -> Actor<'_> {
        let recorder = self.engine.lanes.acquire(self.tuning).unwrap();
        Actor {
            rig: self,
            recorder,
            hot_table: Cell::new(recorder.slow_path().unwrap().hot_table()),
        }
    }

    fn work(&self, ns: u64) {
        self.script.spend(Doing::User, ns);
    }

    fn profile(&self) -> Profile {
        Profile::from_iter([self.engine.snapshot(Duration::ZERO)])
    }
}

/// A thread of the scripted program.
struct Actor<'a> {
    rig: &'a Rig,
    recorder: Recorder<'a>,
    hot_table: Cell<Option<&'a HotTable>>,
}

impl<'a> Actor<'a> {
    /// Another way into a thread's lane, such as a signal handler has.
    #[cfg(not(loom))]
    fn new(rig: &'a Rig, recorder: Recorder<'a>) -> Self {
        let table = recorder.lane().shared.hot_table();
        Self {
            rig,
            recorder,
            hot_table: Cell::new(table.filter(|_| rig.tuning.always_samples())),
        }
    }

    fn hot_table(&self) -> Option<&HotTable> {
        self.hot_table.get()
    }

    /// Takes the same paths, in the same order, as the public `push` does.
    fn push(&self, name: &str) -> Token {
        let (recorder, phase, counter) = (self.recorder, id(name), || self.rig.script.counter());
        if let Some(token) = self.hot_table().and_then(|table| table.push(phase)) {
            return token;
        }
        let timed = match self.hot_table() {
            None => recorder.try_push(phase, counter),
            Some(table) => match table.push_any(phase) {
                None => recorder.try_push_and_move(table, phase, counter),
                Some(call) if !call.is_sample_due => return call.token,
                Some(call) => {
                    let path = recorder.slow_path();
                    let token = path.map_or(call.token, |mut it| it.begin_sample(call.token));
                    if token.is_sample() {
                        table.set_sample_start(counter());
                    }
                    return token;
                }
            },
        };
        let slowly = || Some(recorder.slow_path()?.push(phase));
        timed.or_else(slowly).unwrap_or(Token::INERT)
    }

    /// Pushes, and works for `ns`.
    fn begin(&self, name: &str, ns: u64) -> Token {
        let token = self.push(name);
        self.rig.work(ns);
        token
    }

    fn pop(&self, token: Token) {
        let (recorder, counter) = (self.recorder, || self.rig.script.counter());
        let table = self.hot_table().filter(|_| token.moves_place());
        let popped = match table {
            _ if token == Token::INERT => return,
            None => recorder.try_pop(token, counter),
            Some(it) => (it.pop(token)).or_else(|| recorder.try_pop_and_move(it, token, counter)),
        };
        if popped.is_some() {
            return;
        }
        let sampled = table.filter(|_| token.is_sample());
        let end = sampled.map(|it| SampleTimes([it.sample_start(), counter(), counter()]));
        let Some(mut path) = recorder.slow_path() else {
            return table
                .into_iter()
                .for_each(|it| it.pop_without_check_in(token));
        };
        if let Some(end) = end {
            path.end_sample(token, end);
        }
        path.pop(token);
        if path.should_begin_sampling() {
            self.hot_table.set(path.begin_sampling());
        }
    }

    fn call(&self, name: &str, doing: Doing, ns: u64) {
        let token = self.push(name);
        self.rig.script.spend(doing, ns);
        self.pop(token);
    }

    fn write<R>(&self, event: impl FnOnce(&mut SlowPath) -> R) -> R {
        event(&mut self.recorder.slow_path().unwrap())
    }

    fn lap(&self, laps: Token, name: &str, doing: Doing, ns: u64) {
        self.rig.script.spend(doing, ns);
        let counter = || self.rig.script.counter();
        if self.recorder.try_end_lap(laps, id(name), counter).is_none() {
            self.write(|path| path.end_lap(laps, Some(id(name))));
        }
    }

    fn end(self) {
        self.rig.engine.lanes.retire(self.recorder);
    }
}

fn id(name: &str) -> crate::phase::PhaseId {
    Phase::new(name).id()
}

fn ns(time: Duration) -> u64 {
    time.as_nanos() as u64
}

/// Calls, self time and total time.
fn figures(stats: &Stats) -> (u64, u64, u64) {
    (
        stats.count(),
        ns(stats.self_time().wall()),
        ns(stats.total_time().wall()),
    )
}

fn tree(profile: &Profile) -> Vec<String> {
    let line = |path: &Stats| {
        format!(
            "{}{} {:?}",
            "  ".repeat(path.depth()),
            path.name(),
            figures(path)
        )
    };
    profile.paths().iter().map(line).collect()
}
