//! What authors of libraries need: `timevar-lite`, and a profile of one test's own work.

mod common;

use common::*;
use std::sync::{Barrier, mpsc};
use std::time::Duration;
use timevar::{Counter, Parent, Phase, Profile, Unit, profile_of, scope};

fn library_function() {
    let _parse = timevar_lite::scope!("parse");
    let _read = timevar_lite::scope!(group: "io", "read");
}

#[test]
fn lite_scopes_are_phases_once_recording_has_started() {
    for mode in ["time", "sample"] {
        isolated(&[("TIMEVAR_HOT", mode)], || {
            library_function();
            timevar::init();
            let _host = scope!("host");
            (0..200_000).for_each(|_| library_function());
            timevar::Group::new("io").set_enabled(false);
            library_function();
            let profile = timevar::snapshot();
            let calls = |path: &[&str]| profile.path(path).unwrap().count();
            assert_eq!(calls(&["host", "parse"]), 200_001);
            assert_eq!(calls(&["host", "parse", "read"]), 200_000);
            assert_eq!(count(&profile, "parse"), 200_001);
        });
    }
}

#[test]
fn a_variable_starts_lite_scopes_too() {
    let report = isolated(&[("TIMEVAR_REPORT", "1")], library_function);
    assert!(report.contains("\nparse ") && report.contains("\n  read "));
}

fn names(profile: &Profile) -> Vec<&str> {
    let mut names = Vec::from_iter(profile.phases().iter().map(|it| it.name()));
    names.sort();
    names
}

/// Two tests run at once with the same phases, and share one worker, as in a pool.
#[test]
fn each_test_sees_only_its_own_work_on_every_thread() {
    for mode in ["time", "sample"] {
        isolated(&[("TIMEVAR_HOT", mode)], two_tests_and_a_worker);
    }
}

fn two_tests_and_a_worker() {
    let (jobs, queue) = mpsc::channel::<(Parent, mpsc::Sender<()>)>();
    let worker = std::thread::spawn(move || {
        for (parent, done) in queue {
            drop(scope!("between jobs"));
            {
                let _within = parent.enter();
                let _unit = Unit::new("job", "name");
                Counter::new(Phase::new("items")).add(2);
            }
            done.send(()).unwrap();
        }
    });
    let both_running = Barrier::new(2);
    let test = |rounds: u64| {
        let work = || {
            both_running.wait();
            for _ in 0..rounds {
                let (_round, (done, wait)) = (scope!("round"), mpsc::channel());
                jobs.send((Parent::current(), done)).unwrap();
                wait.recv().unwrap();
            }
            both_running.wait();
            rounds
        };
        let (result, profile) = profile_of(work);
        assert_eq!(names(&profile), ["items", "job", "round"], "{profile}");
        assert_eq!((result, count(&profile, "round")), (rounds, rounds));
        assert_eq!(profile.path(&["round", "job"]).unwrap().count(), rounds);
        assert_eq!(profile.units()[0].whole().count(), rounds);
        let items = profile.phase("items").unwrap().counter().unwrap();
        assert_eq!(items.sum(), 2 * rounds as i64);
        drop(scope!("after"));
    };
    std::thread::scope(|tests| {
        tests.spawn(|| test(30));
        tests.spawn(|| test(50));
    });
    drop(jobs);
    worker.join().unwrap();
    let process = timevar::snapshot();
    assert_eq!(names(&process), ["after", "between jobs"]);
    assert_eq!(count(&process, "between jobs"), 80);
}

#[test]
fn a_strangers_job_is_no_part_of_the_test_whose_thread_runs_it() {
    isolated(&[], || {
        timevar::init();
        let stranger = {
            let _guard = scope!("stranger");
            Parent::current()
        };
        let ((own, outside), profile) = profile_of(|| {
            let (start, _own) = (std::time::Instant::now(), scope!("own"));
            {
                let _within = stranger.enter();
                let _stolen = scope!("stolen");
                spin(Duration::from_millis(30));
            }
            (Parent::current(), start.elapsed())
        });
        assert_eq!(names(&profile), ["own"]);
        let own_time = profile.phase("own").unwrap().total_time().wall();
        assert!(own_time + Duration::from_millis(25) < outside, "{profile}");
        // The test is over, so work that is still handed on from it is the process's.
        drop((own.enter(), ()));
        let process = timevar::snapshot();
        assert_eq!(process.path(&["stranger", "stolen"]).unwrap().count(), 1);
    });
}

#[test]
fn a_thread_goes_back_to_the_process_after_a_panic_and_a_leaked_guard_harms_nothing() {
    isolated(&[], || {
        assert!(std::panic::catch_unwind(|| profile_of(|| panic!("a failing test"))).is_err());
        drop(scope!("after"));
        let ((), profile) = profile_of(|| {
            let parent = Parent::current();
            let leaks = move || {
                std::mem::forget(parent.enter());
                drop(scope!("inside"));
            };
            std::thread::spawn(leaks).join().unwrap();
        });
        assert_eq!(names(&profile), ["inside"]);
        assert_eq!(names(&timevar::snapshot()), ["after"]);
    });
}

#[test]
fn collapsing_recursion_shortens_the_tree_and_keeps_every_figure() {
    fn expression(depth: u32) {
        let _expression = scope!("expression");
        let _term = scope!("term");
        match depth {
            0 => drop(scope!("number")),
            _ => (0..2).for_each(|_| expression(depth - 1)),
        }
    }
    isolated(&[], || {
        let ((), whole) = profile_of(|| expression(5));
        let short = whole.without_recursion();
        let tree = short.paths().iter();
        assert_eq!(
            Vec::from_iter(tree.map(|it| (it.depth(), it.name(), it.count()))),
            [(0, "expression", 63), (1, "term", 63), (2, "number", 32)]
        );
        assert_eq!((whole.paths().len(), short.phases()), (13, whole.phases()));
        let self_time = |name| whole.phase(name).unwrap().self_time();
        assert!(
            short
                .paths()
                .iter()
                .all(|it| it.self_time() == self_time(it.name()))
        );
        assert_eq!(short.paths()[0].total_time(), whole.paths()[0].total_time());
        let threads = short.report().view(timevar::View::Threads).to_string();
        // A later table lists the phase again if it was pre-empted.
        let tree = threads.split("(unattributed)").next().unwrap();
        assert_eq!(tree.matches("expression").count(), 1, "{threads}");
    });
}

#[test]
fn hot_lite_scopes_heed_a_pause_and_a_profile_of_their_own() {
    isolated(&[("TIMEVAR_CLOCK", "counter")], || {
        timevar::init();
        let mut calls = 0;
        let mut heat = || {
            let untimed = || {
                timevar::snapshot()
                    .phase("read")
                    .map(|it| it.untimed_calls())
            };
            let before = untimed().unwrap_or(0);
            while untimed() <= Some(before) {
                assert!(calls < 100_000_000, "the path never became hot");
                (0..100_000).for_each(|_| library_function());
                calls += 100_000;
            }
        };
        heat();
        timevar::pause();
        library_function();
        timevar::resume();
        heat();
        let (_, own) = profile_of(library_function);
        heat();
        assert_eq!(count(&own, "read"), 1);
        assert_eq!(count(&timevar::snapshot(), "read"), calls);
    });
}
