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
        thread.repeat("step", 5000, 10);
        thread.thread.end();
        drop(rig.profile());
    }
    // The first two use up the grace. Each later one times some 2,300 calls before it has found the path.
    assert!(untimed(&rig, "step") > 8 * (5000 - 2400));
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

#[test]
fn many_paths_that_break_the_budget_only_together_become_hot() {
    let rig = rig();
    let thread = Watched::new(&rig);
    let names = Vec::from_iter((0..100).map(|it| format!("one of many {it}")));
    for _ in 0..4000 {
        names.iter().for_each(|it| thread.repeat(it, 1, 1000));
    }
    let all_untimed: u64 = rig.profile().paths().iter().map(Stats::untimed_calls).sum();
    assert!(all_untimed > 200_000, "{all_untimed}");
}

#[test]
fn a_path_that_fits_the_budget_stays_timed_beside_one_that_does_not() {
    let rig = rig();
    let thread = Watched::new(&rig);
    for _ in 0..20_000 {
        thread.repeat("frequent", 100, 100);
        thread.repeat("occasional", 1, 100);
    }
    assert!(untimed(&rig, "frequent") > 1_900_000);
    assert_eq!(untimed(&rig, "occasional"), 0);
}

#[test]
fn a_path_that_many_units_did_not_call_is_counted_in_the_next_that_does() {
    let rig = rig();
    let thread = Watched::new(&rig);
    let unit = |calls| {
        let unit = (thread.thread).write(|path| path.begin_unit(id("method"), "name"));
        thread.repeat("emit", calls, 10);
        thread.thread.pop(unit);
    };
    unit(100_000);
    for calls in [1, 7, 5000] {
        (0..100).for_each(|_| unit(0));
        let before = rig.profile();
        unit(calls);
        let since = rig.profile().since(&before);
        let emit = since.units()[0]
            .phases()
            .iter()
            .find(|it| it.name() == "emit");
        assert_eq!(
            emit.map(|it| (it.count(), it.untimed_calls())),
            Some((calls, calls))
        );
    }
}
