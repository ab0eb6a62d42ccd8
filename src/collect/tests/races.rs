//! loom models of the real recorder and collector. No total ever goes down, so a snapshot that
//! counts anything twice, or in the wrong place, leaves the final figures wrong.

use super::*;
use crate::os::{KernelTicks, ThreadId, Usage};
use crate::time::{Nanos, Timestamp};
use loom::sync::atomic::AtomicBool;
use loom::thread::JoinHandle;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

loom::thread_local!(static IS_READER: Cell<bool> = Cell::new(false));

/// loom may delay a store for any length of time, and hardware does not. So the reader's clock
/// stands still while the writer's moves on.
struct TwoClocks([&'static Script; 2]);

impl TwoClocks {
    fn script(&self) -> &Script {
        self.0[usize::from(IS_READER.with(Cell::get))]
    }
}

impl Source for TwoClocks {
    fn counter(&self) -> Timestamp {
        self.script().counter()
    }

    fn steady_time(&self) -> Nanos {
        self.script().steady_time()
    }

    fn cpu_time(&self, thread: ThreadId) -> Option<Nanos> {
        self.script().cpu_time(thread)
    }

    fn cpu_time_step(&self) -> Option<Nanos> {
        None
    }

    fn kernel_ticks(&self, _: ThreadId) -> Option<KernelTicks> {
        None
    }

    fn usage(&self) -> Option<Usage> {
        None
    }

    fn own_run_queue_time(&self) -> Option<Nanos> {
        None
    }

    fn run_queue_time(&self, _: ThreadId) -> Option<Nanos> {
        None
    }

    fn tick_period(&self) -> Option<Nanos> {
        None
    }

    fn tick_clock(&self) -> Nanos {
        self.steady_time()
    }

    fn time_of_last_tick(&self) -> Option<Nanos> {
        None
    }

    fn sleep(&self, _: Nanos) {}
}

struct Race {
    rig: Arc<Rig>,
    readers_script: &'static Script,
}

impl Race {
    /// Lets time pass for both sides.
    fn spend(&self, doing: Doing, ns: u64) {
        for script in [self.rig.script, self.readers_script].iter() {
            script.spend(doing, ns);
        }
    }

    fn reader(&self, read: impl FnOnce(&Rig) + Send + 'static) -> JoinHandle<()> {
        let rig = self.rig.clone();
        spawn(move || {
            IS_READER.with(|is_reader| is_reader.set(true));
            read(&rig);
        })
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    loom::thread::Builder::new()
        .stack_size(1 << 16)
        .spawn(work)
        .unwrap()
}

/// The hot path ends a call only within a block, so a model of it needs blocks of two. Others have
/// blocks of one, which leaves far fewer executions to explore.
fn model(cpu: CpuMode, sizes: [usize; 2], writer: fn(&Race)) {
    model_with(cpu, None, sizes, writer);
}

fn model_with(
    cpu: CpuMode,
    sampling: Option<Sampling>,
    [block, blocks]: [usize; 2],
    writer: fn(&Race),
) {
    let mut builder = loom::model::Builder::new();
    (builder.max_branches, builder.preemption_bound) =
        (100_000, builder.preemption_bound.or(Some(1)));
    builder.check(move || {
        let body = move || {
            let scripts = [(); 2].map(|()| Script::starting_at(0));
            let clocks = Box::leak(Box::new(TwoClocks(scripts)));
            scripts[0].state().read_ns = 10;
            let clock = Clock::of_counter(clocks).unwrap();
            scripts[0].state().read_ns = 0;
            scripts[1].spend(
                Doing::User,
                (scripts[0].steady_time() - scripts[1].steady_time()).0,
            );
            let tuning = Tuning {
                cpu,
                sampling,
                limits: Limits {
                    block,
                    blocks,
                    depth: 2,
                    nodes: NodeLimits {
                        paths: 6,
                        over_limit: 0,
                        per_phase: 4,
                    },
                },
                ..Tuning::DEFAULT
            };
            let engine = engine(clock);
            engine
                .lanes
                .context
                .watchdog
                .register(std::thread::current());
            writer(&Race {
                rig: Arc::new(Rig {
                    script: scripts[0],
                    engine,
                    tuning,
                }),
                readers_script: scripts[1],
            });
        };
        spawn(body).join().unwrap();
    });
}

#[test]
fn each_event_is_folded_once_by_one_side_or_the_other() {
    model(CpuMode::WallOnly, [1, 2], |race| {
        let (thread, polling) = (race.rig.thread(), Arc::new(AtomicBool::new(false)));
        for ns in [1, 10] {
            thread.call("a", Doing::User, ns);
        }
        race.readers_script.spend(Doing::User, 11);
        let flag = polling.clone();
        let reader = race.reader(move |rig| {
            flag.store(true, Relaxed);
            rig.engine.poll();
        });
        thread.call("a", Doing::User, 100);
        // loom never lets a load see a later store, so it cannot show the reader copying a reused
        // slot. The flag shows the same thing: all that the reader did came before the reuse.
        assert!(
            thread.recorder.lane().shared.counters.self_folded.get() > 0 || polling.load(Relaxed)
        );
        thread.call("b", Doing::User, 1000);
        reader.join().unwrap();
        assert_eq!(
            tree(&race.rig.profile()),
            ["a (3, 111, 111)", "b (1, 1000, 1000)"]
        );
    });
}

#[test]
fn a_snapshot_has_all_earlier_events_while_the_writer_folds() {
    model(CpuMode::WallOnly, [1, 2], |race| {
        let thread = race.rig.thread();
        for ns in [1, 10] {
            thread.call("a", Doing::User, ns);
        }
        race.readers_script.spend(Doing::User, 11);
        let reader = race.reader(|rig| {
            let profile = rig.profile();
            let is_flagged = !profile.runs()[0].notes().is_empty();
            assert!(is_flagged || profile.phase("a").is_some_and(|a| figures(&a).1 >= 11));
        });
        thread.call("a", Doing::User, 100);
        reader.join().unwrap();
        assert_eq!(tree(&race.rig.profile()), ["a (3, 111, 111)"]);
    });
}

#[test]
fn a_snapshot_never_mixes_a_frame_with_the_one_that_replaces_it() {
    model(CpuMode::WallOnly, [1, 8], |race| {
        let thread = race.rig.thread();
        thread.call("b", Doing::User, 0);
        let a = thread.push("a");
        race.spend(Doing::User, 1);
        let reader = race.reader(|rig| assert_eq!(rig.profile().phase("a").unwrap().count(), 1));
        thread.pop(a);
        race.rig.work(10);
        thread.call("b", Doing::User, 100);
        reader.join().unwrap();
        let profile = race.rig.profile();
        let found = ["a", "b"].map(|name| figures(&profile.phase(name).unwrap()));
        assert_eq!(
            (found, ns(profile.total_time().wall())),
            ([(1, 1, 1), (2, 100, 100)], 111)
        );
    });
}

#[test]
fn a_snapshot_never_mixes_a_lap_with_the_next() {
    model(CpuMode::WallOnly, [2, 4], |race| {
        let (thread, a) = (race.rig.thread(), Phase::new("a").id());
        let laps = thread.write(|path| path.begin_laps());
        thread.write(|path| path.end_lap(laps, Some(a)));
        race.spend(Doing::User, 10);
        let reader = race.reader(|rig| drop(rig.profile()));
        thread
            .recorder
            .try_end_lap(laps, a, || race.rig.script.counter())
            .unwrap();
        reader.join().unwrap();
        let profile = race.rig.profile();
        assert_eq!(
            (tree(&profile), ns(profile.total_time().wall())),
            (vec!["a (2, 10, 10)".into()], 10)
        );
    });
}

#[test]
fn a_snapshot_never_mixes_a_checkpoint_with_the_one_before() {
    model(CpuMode::Sampled, [1, 8], |race| {
        let thread = race.rig.thread();
        let a = thread.push("a");
        race.spend(Doing::User, 100_000);
        race.spend(Doing::Waiting, 50_000);
        let reader = race.reader(|rig| drop(rig.profile()));
        let b = thread.push("b");
        reader.join().unwrap();
        for token in [b, a] {
            thread.pop(token);
        }
        let time = race.rig.profile().phase("a").unwrap().self_time();
        assert_eq!(
            [time.cpu(), time.waiting()].map(|part| part.map(ns)),
            [Some(100_000), Some(50_000)]
        );
    });
}

#[test]
fn a_lane_is_listed_retired_and_used_again() {
    model(CpuMode::WallOnly, [1, 4], |race| {
        let reader = race.reader(|rig| _ = rig.engine.poll());
        for (name, ns) in [("a", 1), ("b", 10)] {
            let thread = race.rig.thread();
            thread.call(name, Doing::User, ns);
            thread.end();
        }
        reader.join().unwrap();
        assert_eq!(tree(&race.rig.profile()), ["a (1, 1, 1)", "b (1, 10, 10)"]);
    });
}

/// A model in which a path that has had one call becomes hot at the next event on the slow path.
fn hot_model(writer: fn(&Race)) {
    let sampling = Sampling {
        is_on_demand: false,
        calls_to_become_hot: 1,
        spacing: (100, 100),
    };
    model_with(CpuMode::WallOnly, Some(sampling), [4, 4], writer);
}

fn assert_counted(race: &Race, calls: u64) {
    let profile = race.rig.profile();
    let counts = Vec::from_iter(profile.paths().iter().map(|it| (it.name(), it.count())));
    assert_eq!(counts, [("a", calls)]);
    assert!(profile.paths()[0].untimed_calls() > 0);
}

#[test]
fn a_path_becomes_hot_during_a_snapshot() {
    hot_model(|race| {
        let thread = race.rig.thread();
        thread.call("a", Doing::User, 10);
        let reader = race.reader(|rig| drop(rig.profile()));
        thread.write(|_| ());
        reader.join().unwrap();
        thread.call("a", Doing::User, 10);
        assert_counted(race, 2);
    });
}

#[test]
fn untimed_calls_are_counted_while_the_watchdog_asks_for_a_check_in() {
    hot_model(|race| {
        let thread = race.rig.thread();
        thread.call("a", Doing::User, 10);
        thread.write(|_| ());
        // After this first request, `checked_word` has loom order the thread's stores with the next.
        race.rig.engine.lanes.look_at_threads();
        thread.write(|_| ());
        let reader = race.reader(|rig| _ = rig.engine.lanes.look_at_threads());
        for _ in 0..3 {
            thread.call("a", Doing::User, 10);
        }
        reader.join().unwrap();
        assert_counted(race, 4);
    });
}

#[test]
fn a_path_that_becomes_hot_as_its_group_is_switched_off_is_not_counted_further() {
    hot_model(|race| {
        let group = crate::Group::new("switched off in a race");
        group.set_enabled(true);
        let (thread, phase) = (race.rig.thread(), Phase::in_group(group, "b").id());
        thread.pop(thread.write(|path| path.push(phase)));
        let switcher = race.reader(move |rig| {
            // loom does not know the switch, so it is set after a step at which loom can change threads.
            AtomicBool::new(false).store(true, Relaxed);
            group.set_enabled(false);
            rig.engine.lanes.close_paths_that_are_off();
        });
        thread.write(|_| ());
        switcher.join().unwrap();
        assert!(thread.hot_table().unwrap().push_any(phase).is_none());
    });
}
