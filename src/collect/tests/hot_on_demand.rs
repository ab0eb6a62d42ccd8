//! When a thread begins to sample by itself, and when it stops.

use super::hot::{MS, Watched, assert_near};
use super::*;

fn rig() -> Rig {
    Rig::plain().sampling(Sampling::ON_DEMAND)
}

fn untimed(rig: &Rig, name: &str) -> u64 {
    rig.profile().phase(name).unwrap().untimed_calls()
}

#[test]
fn calls_that_fit_the_budget_are_all_timed_and_ask_for_no_watchdog() {
    // A brief loop, short calls that are far apart, and calls that are long enough to time.
    for (calls, length, pause) in [(90_000, 10, 0), (300_000, 10, 4000), (300_000, 2000, 0)] {
        let mut rig = Rig::plain();
        rig.tuning.sampling = Some(Sampling::ON_DEMAND);
        let thread = rig.thread();
        for _ in 0..calls {
            thread.call("step", Doing::User, length);
            rig.work(pause);
        }
        assert!(!rig.engine.lanes.context.wants_watchdog.is_on());
        let step = rig.profile().phase("step").unwrap();
        assert_eq!(figures(&step), (calls, calls * length, calls * length));
    }
}

#[test]
fn calls_that_can_never_go_untimed_ask_for_no_watchdog() {
    let mut rig = Rig::plain();
    rig.tuning.sampling = Some(Sampling::ON_DEMAND);
    let thread = rig.thread();
    for _ in 0..200_000 {
        let unit = thread.write(|path| path.begin_unit(id("job"), "name"));
        rig.work(10);
        thread.pop(unit);
    }
    assert!(!rig.engine.lanes.context.wants_watchdog.is_on());
}

#[test]
fn every_call_is_timed_until_the_watchdog_has_started() {
    let mut rig = Rig::plain();
    rig.tuning.sampling = Some(Sampling::ON_DEMAND);
    let (thread, context) = (Watched::new(&rig), rig.engine.lanes.context);
    thread.repeat("step", 200_000, 10);
    assert!(context.wants_watchdog.is_on());
    assert_eq!(untimed(&rig, "step"), 0);
    context.watchdog.register(std::thread::current());
    thread.repeat("step", 200_000, 10);
    assert!(untimed(&rig, "step") > 195_000);
}

#[test]
fn phases_that_were_open_before_sampling_began_end_as_usual() {
    let rig = rig();
    let thread = Watched::new(&rig);
    // The first round leaves shortcuts, so that the second opens its frames on the fast path.
    for calls in [1, 300_000, 5000] {
        thread.call_around("outer", 100, || {
            thread.call_around("inner", 100, || thread.repeat("step", calls, 10));
            thread.repeat("step", 1, 10);
        });
    }
    let profile = rig.profile();
    let count = |path: &[&str]| profile.path(path).unwrap().count();
    assert_eq!(count(&["outer", "inner", "step"]), 305_001);
    assert_eq!((count(&["outer", "step"]), profile.paths().len()), (3, 4));
    assert!(untimed(&rig, "step") > 190_000);
    assert_near(figures(&profile.phase("step").unwrap()).1, 3_050_040, 1);
    assert!(!profile.to_string().contains("Misuse"));
}

#[test]
fn a_thread_whose_calls_fit_the_budget_again_is_left_alone_by_the_watchdog() {
    let rig = rig();
    let thread = Watched::new(&rig);
    thread.repeat("step", 300_000, 10);
    let sparse_calls = |calls| {
        for _ in 0..calls {
            thread.repeat("step", 1, 10);
            thread.spend(Doing::User, MS / 50);
        }
    };
    sparse_calls(30_000);
    let before = untimed(&rig, "step");
    sparse_calls(5000);
    assert_eq!(untimed(&rig, "step"), before);
    assert!(!rig.engine.lanes.look_at_threads());
}

#[test]
fn brief_threads_that_follow_one_another_come_to_sample() {
    let rig = rig();
    for _ in 0..10 {
        let thread = Watched::new(&rig);
        thread.repeat("step", 50_000, 10);
        thread.thread.end();
        drop(rig.profile());
    }
    assert!(untimed(&rig, "step") > 350_000);
}

#[test]
fn paths_whose_slots_collide_are_counted_apart() {
    let rig = Rig::plain().sampling(Sampling::ALWAYS);
    let thread = Watched::new(&rig);
    // With more phases than there are slots between two nodes, a node's last slots are the next one's first.
    let names = Vec::from_iter((0..130).map(|it| format!("colliding {it}")));
    for outer in ["first", "second"] {
        thread.call_around(outer, 0, || ());
    }
    for _ in 0..3000 {
        for (outer, calls) in [("first", 1), ("second", 2)] {
            let each = |name: &String| thread.repeat(name, calls, 10);
            thread.call_around(outer, 0, || names.iter().for_each(each));
        }
    }
    let profile = rig.profile();
    for (outer, calls) in [("first", 3000), ("second", 6000)] {
        for path in names.iter().map(|it| profile.path(&[outer, it]).unwrap()) {
            assert_eq!((path.count(), path.untimed_calls() > 0), (calls, true));
        }
    }
}
