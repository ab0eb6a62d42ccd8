//! Random programs, against a model that charges each nanosecond to the top of each stack.

use super::*;
use crate::record::FiberStack;
use proptest::prelude::*;
use std::collections::BTreeMap;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const THREADS: usize = 3;
const FIBERS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Step {
    Push(usize),
    Pop,
    /// Pops a token from further down, as after a `longjmp`.
    PopOuter(usize),
    PopStale,
    /// Closes on purpose all within a call further down.
    Unwind(usize),
    /// Resumes one of the fibers, unless some thread is running it.
    Resume(usize),
    /// Suspends the fiber that the thread resumed last.
    Suspend,
    Work(u64),
    /// The counter leaps, by this many seconds, and the OS clock does not.
    Leap(i64),
    End,
    Poll,
    Watchdog,
    Snapshot,
}

fn program() -> impl Strategy<Value = Vec<(usize, Step)>> {
    let step = prop_oneof![
        240 => (0..NAMES.len()).prop_map(Step::Push),
        180 => Just(Step::Pop),
        10 => (0..8usize).prop_map(Step::PopOuter),
        10 => Just(Step::PopStale),
        10 => (0..8usize).prop_map(Step::Unwind),
        20 => (0..FIBERS).prop_map(Step::Resume),
        20 => Just(Step::Suspend),
        160 => (1..40_000u64).prop_map(Step::Work),
        10 => (1..900_000_000u64).prop_map(Step::Work),
        1 => prop_oneof![Just(-3600), Just(3600)].prop_map(Step::Leap),
        6 => Just(Step::End),
        10 => Just(Step::Poll),
        10 => Just(Step::Watchdog),
        10 => Just(Step::Snapshot),
    ];
    prop::collection::vec((0..THREADS, step), 0..600)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Expected {
    calls: u64,
    own: u64,
    total: u64,
    left_open: u64,
    not_open: u64,
}

struct Live<'a> {
    actor: Actor<'a>,
    stack: Vec<(&'static str, Token)>,
    closed: Option<(&'static str, Token)>,
    /// The fibers that it is running, each with the length of `stack` when it was resumed.
    fibers: Vec<(usize, usize)>,
}

impl Live<'_> {
    /// The index in `stack` of the outermost call that the running code may end.
    fn base(&self) -> usize {
        self.fibers.last().map_or(0, |fiber| fiber.1)
    }

    fn suspend(&mut self, fibers: &mut [Fiber]) -> Option<()> {
        let ((number, base), recorder) = (self.fibers.pop()?, self.actor.recorder);
        fibers[number].real.suspend(|| recorder.slow_path());
        fibers[number].stack = self.stack.split_off(base);
        Some(())
    }

    fn own_call(&self, number: usize) -> usize {
        self.base() + number % (self.stack.len() - self.base())
    }
}

#[derive(Default)]
struct Fiber {
    real: FiberStack,
    stack: Vec<(&'static str, Token)>,
}

#[derive(Default)]
struct Model {
    phases: BTreeMap<&'static str, Expected>,
    /// Calls and self time.
    paths: BTreeMap<Vec<&'static str>, (u64, u64)>,
    elapsed: BTreeMap<&'static str, u64>,
    whole: u64,
}

impl Model {
    fn phase(&mut self, name: &'static str) -> &mut Expected {
        self.phases.entry(name).or_default()
    }

    fn path(&mut self, live: &Live) -> &mut (u64, u64) {
        self.paths
            .entry(live.stack.iter().map(|open| open.0).collect())
            .or_default()
    }

    fn pass(&mut self, ns: u64, threads: &[Option<Live>]) {
        let is_in = |name, live: &Live| live.stack.iter().any(|open| open.0 == name);
        for live in threads.iter().flatten() {
            self.whole += ns;
            if let Some(&(top, _)) = live.stack.last() {
                self.phase(top).own += ns;
                self.path(live).1 += ns;
            }
            for name in NAMES.into_iter().filter(|name| is_in(*name, live)) {
                self.phase(name).total += ns;
            }
        }
        for name in NAMES
            .into_iter()
            .filter(|name| threads.iter().flatten().any(|live| is_in(*name, live)))
        {
            *self.elapsed.entry(name).or_default() += ns;
        }
    }

    fn pop_at(&mut self, live: &mut Live, at: usize) {
        for (name, _) in live.stack.split_off(at + 1) {
            self.phase(name).left_open += 1;
        }
        live.closed = live
            .stack
            .pop()
            .inspect(|&(_, token)| live.actor.pop(token));
    }

    /// Past the limits, phases keep their calls and times, but not their call paths.
    fn check(&self, profile: &Profile, has_room: bool) {
        assert_eq!(ns(profile.total_time().wall()), self.whole);
        for (&name, expected) in &self.phases {
            let phase = profile.phase(name).unwrap();
            let (calls, own, total) = figures(&phase);
            let expected_figures = (expected.calls, expected.own, expected.total);
            assert_eq!((calls, own, total), expected_figures, "{name}");
            if has_room {
                assert_eq!(
                    Expected {
                        calls,
                        own,
                        total,
                        left_open: phase.left_open(),
                        not_open: phase.not_open()
                    },
                    *expected
                );
                let elapsed = Duration::from_nanos(self.elapsed.get(name).copied().unwrap_or(0));
                assert!(
                    phase.elapsed().unwrap().contains(&elapsed),
                    "{name}: {elapsed:?} in {:?}",
                    phase.elapsed()
                );
            }
        }
        if has_room {
            // A fiber that is resumed in a new place may leave paths there with nothing of their own.
            let own_figures = profile.paths().iter().map(figures);
            let used = own_figures.filter(|&(calls, own, _)| (calls, own) != (0, 0));
            assert_eq!(used.count(), self.paths.len());
            for (path, &expected) in &self.paths {
                assert_eq!(
                    profile
                        .path(path)
                        .map(|path| (path.count(), figures(&path).1)),
                    Some(expected),
                    "{path:?}"
                );
            }
        }
    }

    /// Samples only estimate times, but counts and the whole stay exact, and nothing goes down.
    fn check_sampled(&self, profile: &Profile, earlier: &Profile) {
        assert_eq!(ns(profile.total_time().wall()), self.whole, "{profile}");
        for (&name, expected) in &self.phases {
            let phase = profile.phase(name).unwrap();
            assert_eq!(
                (phase.count(), phase.left_open(), phase.not_open()),
                (expected.calls, expected.left_open, expected.not_open),
                "{name}"
            );
            let before = earlier.phase(name).map(|it| it.self_time().wall());
            assert!(Some(phase.self_time().wall()) >= before);
        }
        let called = self.paths.values().filter(|path| path.0 > 0).count();
        let paths = profile.paths().iter();
        assert_eq!(paths.filter(|it| it.count() > 0).count(), called);
        for (path, (calls, _)) in &self.paths {
            let found = profile.path(path).map_or(0, |it| it.count());
            assert_eq!(found, *calls, "{path:?}");
        }
    }
}

/// Returns the last profile.
fn run(program: Vec<(usize, Step)>, rig: Rig) -> Profile {
    let (mut model, limits) = (Model::default(), rig.tuning.limits);
    let (mut last, is_sampling) = (Profile::default(), rig.tuning.sampling.is_some());
    let mut threads: [Option<Live>; THREADS] = Default::default();
    let mut fibers: [Fiber; FIBERS] = Default::default();
    let mut has_resumed = false;
    // A rate is only known once some time has passed.
    rig.work(1_000_000);
    rig.engine.poll();
    for (index, step) in program.into_iter().chain([(0, Step::Snapshot)]) {
        let live = threads[index].get_or_insert_with(|| Live {
            actor: rig.thread(),
            stack: Vec::new(),
            closed: None,
            fibers: Vec::new(),
        });
        match step {
            Step::Push(name) => {
                live.stack.push((NAMES[name], live.actor.push(NAMES[name])));
                model.phase(NAMES[name]).calls += 1;
                model.path(live).0 += 1;
            }
            Step::Pop | Step::PopOuter(_) | Step::Unwind(_) if live.stack.len() == live.base() => {}
            Step::Pop => model.pop_at(live, live.stack.len() - 1),
            Step::PopOuter(at) => model.pop_at(live, live.own_call(at)),
            Step::Unwind(at) => {
                let at = live.own_call(at);
                live.actor.write(|path| path.unwind(live.stack[at].1));
                live.stack.truncate(at + 1);
            }
            // A fiber cannot keep calls that are past the depth limit.
            Step::Resume(number) if limits == TINY || fibers[number].real.is_running() => {}
            Step::Resume(number) => {
                live.actor.write(|path| fibers[number].real.resume(path));
                live.fibers.push((number, live.stack.len()));
                for call in fibers[number].stack.drain(..) {
                    live.stack.push(call);
                    has_resumed = true;
                }
            }
            Step::Suspend => {
                live.suspend(&mut fibers);
            }
            // A fiber may bring a token from another thread, which this one has given out too.
            Step::PopStale if has_resumed => {}
            // Past the depth limit, a stale token cannot be told from a live one.
            Step::PopStale if live.stack.len() > limits.depth => {}
            // Nor can that of an untimed call, while the same path is open again.
            Step::PopStale
                if is_sampling
                    && live
                        .stack
                        .iter()
                        .any(|it| Some(it.0) == live.closed.map(|it| it.0)) => {}
            Step::PopStale => {
                if let Some((name, token)) = live.closed {
                    model.phase(name).not_open += 1;
                    live.actor.pop(token);
                }
            }
            Step::Work(ns) => {
                rig.work(ns);
                model.pass(ns, &threads);
            }
            Step::Leap(seconds) => rig.script.jump(seconds * 1_000_000_000),
            Step::End => {
                let mut live = threads[index].take().unwrap();
                while live.suspend(&mut fibers).is_some() {}
                for (name, _) in live.stack {
                    model.phase(name).left_open += 1;
                }
                live.actor.end();
            }
            Step::Poll => _ = rig.engine.poll(),
            Step::Watchdog => _ = rig.engine.lanes.look_at_threads(),
            Step::Snapshot => {
                let profile = rig.profile();
                match is_sampling {
                    true => model.check_sampled(&profile, &last),
                    false => model.check(&profile, limits != TINY),
                }
                assert_eq!(Profile::from_json(&profile.to_json()).unwrap(), profile);
                last = profile;
            }
        }
    }
    last
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn totals_are_the_models_whoever_folds(program in program(), blocks in 1..5u32, cpu in 0..3usize) {
        let cpu = [CpuMode::Sampled, CpuMode::Exact, CpuMode::WallOnly][cpu];
        run(program, Rig::new(cpu, Limits { block: 4, blocks: 1 << blocks, ..Limits::DEFAULT }));
    }

    #[test]
    fn calls_and_times_survive_past_the_limits(program in program()) {
        run(program, Rig::new(CpuMode::Sampled, TINY));
    }
}

#[test]
fn counts_and_the_whole_are_the_models_when_hot_paths_are_sampled() {
    let mut runner = proptest::test_runner::TestRunner::new(crate::seeded(300));
    let untimed = std::cell::Cell::new(0);
    // Few names and shallow stacks, so that paths repeat and become hot.
    let step = prop_oneof![
        200 => (0..2usize).prop_map(Step::Push),
        320 => Just(Step::Pop),
        4 => (0..4usize).prop_map(Step::PopOuter),
        4 => Just(Step::PopStale),
        4 => (0..4usize).prop_map(Step::Unwind),
        20 => (0..FIBERS).prop_map(Step::Resume),
        30 => Just(Step::Suspend),
        200 => (1..300u64).prop_map(Step::Work),
        8 => (1..3_000_000u64).prop_map(Step::Work),
        1 => Just(Step::End),
        4 => Just(Step::Poll),
        12 => Just(Step::Watchdog),
        8 => Just(Step::Snapshot),
    ];
    let checked = runner.run(
        &prop::collection::vec((0..2usize, step), 0..1500),
        |program| {
            let limits = Limits {
                block: 4,
                blocks: 4,
                ..Limits::DEFAULT
            };
            let profile = run(program, Rig::new(CpuMode::Sampled, limits).sampling(EAGER));
            let calls = profile.phases().iter().map(Stats::untimed_calls);
            untimed.set(untimed.get() + calls.sum::<u64>());
            Ok(())
        },
    );
    checked.unwrap();
    assert!(untimed.get() > 10_000, "{untimed:?}");
}
