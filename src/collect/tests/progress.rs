//! One side is frozen at each of its atomic steps in turn, while the others carry on. They run on
//! the frozen one's own thread, so any that waited for it would never return.

use super::*;
use crate::sync::word::freezing;
use std::{cell::Cell, rc::Rc};

fn rig() -> &'static Rig {
    Box::leak(Box::new(Rig::new(CpuMode::Sampled, TINY)))
}

/// Several rings' worth, with every size of event group.
fn workload(thread: &Actor, name: &str) {
    let outer = thread.push("outer");
    for _ in 0..10 {
        thread.call(name, Doing::User, 10);
    }
    thread.call(name, Doing::Waiting, 900_000_000);
    thread.pop(outer);
}

fn calls_and_time(profile: &Profile, name: &str) -> (u64, u64) {
    profile
        .phase(name)
        .map_or((0, 0), |phase| (phase.count(), figures(&phase).1))
}

const WORKLOAD: (u64, u64) = (11, 900_000_100);

#[test]
fn threads_record_start_and_end_while_the_collector_is_frozen() {
    for collect in [
        |rig: &Rig| _ = rig.engine.poll(),
        |rig: &Rig| drop(rig.profile()),
    ] {
        let steps = (0..).take_while(|&steps| {
            let rig = rig();
            let (stays, ends, ended) = (rig.thread(), rig.thread(), rig.thread());
            for thread in [&stays, &ends, &ended] {
                workload(thread, "before");
            }
            ended.end();
            let meanwhile = move || {
                ends.end();
                for thread in [stays, rig.thread()].iter() {
                    workload(thread, "meanwhile");
                }
            };
            let froze = freezing(steps, meanwhile, || collect(rig));
            let (profile, times) = (rig.profile(), 2 * u64::from(froze));
            assert_eq!(
                calls_and_time(&profile, "before"),
                (3 * WORKLOAD.0, 3 * WORKLOAD.1),
                "step {steps}"
            );
            assert_eq!(
                calls_and_time(&profile, "meanwhile"),
                (times * WORKLOAD.0, times * WORKLOAD.1),
                "step {steps}"
            );
            assert_eq!(
                calls_and_time(&profile, "outer"),
                (3 + times, 0),
                "step {steps}"
            );
            froze
        });
        assert!(steps.count() > 100);
    }
}

#[test]
fn threads_record_and_snapshots_return_while_a_producer_is_frozen() {
    let steps = (0..).take_while(|&steps| {
        let rig = rig();
        let meanwhile = move || {
            let other = rig.thread();
            for _ in 0..20 {
                other.call("other", Doing::User, 0);
            }
            rig.engine.poll();
            other.end();
            assert_eq!(calls_and_time(&rig.profile(), "other"), (20, 0));
        };
        let froze = freezing(steps, meanwhile, || {
            let thread = rig.thread();
            workload(&thread, "frozen");
            thread.end();
        });
        let profile = rig.profile();
        assert_eq!(
            [
                calls_and_time(&profile, "frozen"),
                calls_and_time(&profile, "outer")
            ],
            [WORKLOAD, (1, 0)],
            "step {steps}"
        );
        assert_eq!(
            profile.phase("frozen").unwrap().self_time().cpu().map(ns),
            Some(100),
            "step {steps}"
        );
        froze
    });
    assert!(steps.count() > 500);
}

#[test]
fn a_signal_at_any_step_is_recorded_or_counted() {
    let mut skipped = 0;
    for steps in 0.. {
        let rig = rig();
        let thread = rig.thread();
        let handler = Actor::new(rig, thread.recorder);
        if !freezing(
            steps,
            move || handler.call("handler", Doing::User, 0),
            || workload(&thread, "main"),
        ) {
            break;
        }
        let profile = rig.profile();
        assert_eq!(calls_and_time(&profile, "main"), WORKLOAD, "step {steps}");
        assert_eq!(
            calls_and_time(&profile, "handler").0 + profile.health().skipped,
            1,
            "step {steps}"
        );
        skipped += profile.health().skipped;
    }
    assert!(skipped > 100);
}

#[test]
fn a_thread_that_is_folding_hands_its_figures_over_to_the_snapshot_that_waits_for_it() {
    let mut handovers = 0;
    for steps in 0.. {
        let (rig, snapshot) = (rig(), Rc::new(Cell::new(None)));
        let thread = rig.thread();
        let (lane, started) = (&thread.recorder.lane().shared, snapshot.clone());
        let meanwhile = move || {
            let reader = std::thread::spawn(|| rig.engine.snapshot(Duration::from_secs(60)));
            while !reader.is_finished() && !lane.is_preparing_handover() {
                std::thread::yield_now();
            }
            started.set(Some((reader, lane.is_preparing_handover())));
        };
        if !freezing(steps, meanwhile, || workload(&thread, "main")) {
            break;
        }
        let (reader, was_asked) = snapshot.take().unwrap();
        handovers += u32::from(was_asked);
        assert_eq!(reader.join().unwrap().notes(), [""; 0], "step {steps}");
        let profile = rig.profile();
        let found = ["main", "outer"].map(|name| calls_and_time(&profile, name));
        assert_eq!(found, [WORKLOAD, (1, 0)], "step {steps}");
    }
    assert!(handovers > 10);
}

#[test]
fn a_signal_at_any_step_of_hot_paths_loses_no_count_and_closes_no_other_call() {
    let mut untimed_in_handlers = 0;
    for steps in 0.. {
        let rig = &*Box::leak(Box::new(Rig::new(CpuMode::Sampled, TINY).sampling(EAGER)));
        let (thread, recorded) = (rig.thread(), Rc::new(Cell::new(0)));
        let (recorder, counted) = (thread.recorder, recorded.clone());
        let nested_calls = |thread: &Actor| {
            let tokens = ["outer", "inner"].map(|name| thread.begin(name, 1));
            tokens.into_iter().rev().for_each(|token| thread.pop(token));
        };
        let handler = move || {
            let (thread, token) = (
                Actor::new(rig, recorder),
                Actor::new(rig, recorder).push("inner"),
            );
            rig.engine.lanes.look_at_threads();
            thread.pop(token);
            counted.set(token.0);
        };
        (0..20).for_each(|_| nested_calls(&thread));
        if !freezing(steps, handler, || {
            (0..8).for_each(|_| nested_calls(&thread))
        }) {
            break;
        }
        untimed_in_handlers += recorded.get() >> 63;
        let profile = rig.profile();
        let counts = ["outer", "inner"].map(|name| calls_and_time(&profile, name).0);
        assert_eq!(
            counts,
            [28, 28 + u64::from(recorded.get() != 0)],
            "step {steps}"
        );
        assert!(
            !profile.to_string().contains("Misuse"),
            "step {steps}\n{profile}"
        );
    }
    assert!(untimed_in_handlers > 20);
}
