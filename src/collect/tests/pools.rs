//! Why a pool of threads did not give its full speed. Each test's schedule fixes what the mend would save.

use super::causes::MS;
use super::findings::{findings, together};
use super::*;

fn jobs(thread: &Actor, count: u64, ms: u64) {
    (0..count).for_each(|_| thread.unit(("compile", "small.c"), || thread.rig.work(ms * MS)));
}

fn rest(thread: &Actor, ms: u64) {
    thread.call("wait for work", Doing::Waiting, ms * MS);
}

#[track_caller]
fn assert_first(profile: &Profile, start: &str, end: &str) {
    let all = findings(profile);
    assert!(
        all.first()
            .is_some_and(|it| it.starts_with(start) && it.ends_with(end)),
        "{profile}"
    );
}

#[test]
fn a_pool_that_is_busy_throughout_and_a_service_with_workers_to_spare_get_no_finding() {
    let busy = |thread: &Actor| jobs(thread, 50, 10);
    let main = |thread: &Actor| thread.call("join", Doing::Waiting, 500 * MS);
    assert_eq!(
        findings(&together(4, &[&busy, &busy, &busy, &busy, &main])),
        [""; 0]
    );
    let light = |thread: &Actor| {
        rest(thread, 300);
        (0..50).for_each(|_| {
            jobs(thread, 1, 10);
            rest(thread, 30);
        });
    };
    let start = |thread: &Actor| thread.call("load settings", Doing::User, 300 * MS);
    assert_eq!(
        findings(&together(4, &[&light, &light, &light, &start])),
        [""; 0]
    );
}

#[test]
fn a_serial_stretch_costs_what_the_cores_could_have_shared() {
    let main = |thread: &Actor| thread.call("merge", Doing::User, 400 * MS);
    let worker = |thread: &Actor| {
        rest(thread, 400);
        jobs(thread, 60, 10);
    };
    let profile = together(4, &[&main, &worker, &worker, &worker, &worker]);
    let evidence =
        "`merge` ran on one thread for 400 ms, while the 4 threads of `compile` had no job.";
    assert_first(&profile, evidence, "would save about 300 ms of 1.00 s.");
    assert!(
        profile.to_string().contains("why 4 threads gave 2.8x"),
        "{profile}"
    );
}

#[test]
fn many_brief_serial_stretches_add_up() {
    let main = |thread: &Actor| {
        (0..100).for_each(|_| {
            thread.call("merge", Doing::User, 4 * MS);
            rest(thread, 6);
        })
    };
    let worker = |thread: &Actor| {
        (0..100).for_each(|_| {
            rest(thread, 4);
            jobs(thread, 3, 2);
        })
    };
    let profile = together(2, &[&main, &worker, &worker]);
    assert_first(
        &profile,
        "`merge` ran on one thread for 400 ms",
        "would save about 200 ms of 1.00 s.",
    );
}

#[test]
fn a_long_job_should_begin_first_or_else_be_split() {
    let with_long_job = |before: u64, ms: u64| {
        let long = |thread: &Actor| {
            jobs(thread, before, 10);
            thread.unit(("compile", "huge.c"), || thread.rig.work(ms * MS));
        };
        let others = |thread: &Actor| jobs(thread, 60, 10);
        together(4, &[&long, &others, &others, &others])
    };
    let late = "One long job, `huge.c`, began 600 ms late and took 400 ms";
    assert_first(
        &with_long_job(60, 400),
        late,
        "Starting it first would save about 300 ms of 1.00 s.",
    );
    let long = "One long job, `huge.c`, took 1.00 s";
    assert_first(
        &with_long_job(0, 1000),
        long,
        "Splitting it up would save about 300 ms of 1.00 s.",
    );
}

#[test]
fn uneven_shares_are_told_from_a_long_job() {
    let profile = together(2, &[&|it| jobs(it, 100, 10), &|it| jobs(it, 40, 10)]);
    assert_first(
        &profile,
        "For 600 ms, some of the 2 threads",
        "evenly would save about 300 ms of 1.00 s.",
    );
}

#[test]
fn a_lock_costs_no_more_than_the_cores_could_use() {
    let worker = |thread: &Actor| {
        for _ in 0..25 {
            thread.unit(("compile", ""), || {
                thread.call("lock types", Doing::Waiting, 30 * MS);
                thread.rig.work(10 * MS);
            });
        }
    };
    for (cores, saving) in [(4, "750 ms of 1.00 s."), (2, "500 ms of 1.00 s.")] {
        let profile = together(cores, &[&worker, &worker, &worker, &worker]);
        assert_first(
            &profile,
            "`lock types` kept the 4 threads of `compile` blocked for 3.00 s",
            saving,
        );
        assert_eq!(
            profile.parallelism(&profile.phase("compile").unwrap()),
            Some(1.0)
        );
    }
}

#[test]
fn a_starved_pool_names_the_stage_that_feeds_it() {
    let feeder = |thread: &Actor| {
        thread.within("run", || {
            (0..100).for_each(|_| thread.call("read", Doing::User, 10 * MS))
        })
    };
    let worker = |thread: &Actor| {
        (0..50).for_each(|_| {
            jobs(thread, 1, 5);
            rest(thread, 15);
        })
    };
    let profile = together(4, &[&feeder, &worker, &worker]);
    let evidence =
        "`read` kept one thread busy throughout, while the 2 threads of `compile` starved";
    assert_first(
        &profile,
        evidence,
        "Making it keep up with `compile` would save about 735 ms of 1.00 s.",
    );
}

#[test]
fn stages_that_lose_their_cores_as_they_pass_an_item_on_are_still_a_pipeline() {
    let stage = |thread: &Actor, name, ms| {
        for _ in 0..100 {
            rest(thread, 9 - ms);
            thread.call(name, Doing::User, ms * MS);
            thread.call("send", Doing::Preempted, MS);
        }
    };
    let profile = together(
        2,
        &[&|it| stage(it, "decode", 9), &|it| stage(it, "resize", 4)],
    );
    let all = findings(&profile).concat();
    assert!(
        all.contains("keep up with `resize`") && !all.contains("`send`"),
        "{profile}"
    );
}

#[test]
fn too_few_cores_cost_the_wait_for_them() {
    let worker = |thread: &Actor| {
        for _ in 0..50 {
            thread.unit(("compile", ""), || {
                thread.rig.work(10 * MS);
                thread.rig.script.spend(Doing::Preempted, 10 * MS);
            });
        }
    };
    let profile = together(2, &[&worker, &worker, &worker, &worker]);
    let evidence =
        "In all, the 4 threads of `compile` waited 2.00 s for a core. They shared 2 cores";
    assert_first(&profile, evidence, "would save about 500 ms of 1.00 s.");
}

#[test]
fn parallelism_leaves_out_the_thread_that_only_joins() {
    let parent = Cell::new(Default::default());
    let main = |thread: &Actor| {
        thread.within("pool", || {
            parent.set(thread.write(|path| path.lineage()));
            thread.call("join", Doing::Waiting, 400 * MS);
        });
        // A thread of another name has a record of its own.
        thread.recorder.lane().shared.threads.rename("main");
    };
    let worker = |thread: &Actor| {
        let within = thread.write(|path| path.adopt(&parent.get()));
        (0..4).for_each(|_| thread.call("job", Doing::Waiting, 100 * MS));
        thread.pop(within);
    };
    let all: [&dyn Fn(&Actor); 4] = [&main, &worker, &worker, &worker];
    for workers in [1, 3] {
        let profile = together(4, &all[..=workers]);
        assert_eq!(
            profile.parallelism(&profile.phase("pool").unwrap()),
            Some(workers as f64)
        );
    }
}

#[test]
fn a_phase_that_threads_take_turns_in_is_not_parallel() {
    let turns = |first: u64| {
        move |thread: &Actor| {
            rest(thread, first);
            (0..500).for_each(|_| {
                thread.call("update", Doing::User, MS);
                rest(thread, 2);
            });
        }
    };
    let profile = together(4, &[&turns(0), &turns(1), &turns(2)]);
    let parallelism = profile
        .parallelism(&profile.phase("update").unwrap())
        .unwrap();
    assert!(parallelism < 1.001, "{profile}");
}

#[test]
fn a_thread_that_is_always_busy_beside_the_pool_is_not_blamed() {
    let bystander =
        |thread: &Actor| (0..77).for_each(|_| thread.call("compress", Doing::User, 13 * MS));
    let worker = |thread: &Actor| {
        for _ in 0..2 {
            rest(thread, 300);
            jobs(thread, 20, 10);
        }
    };
    assert_eq!(
        findings(&together(4, &[&bystander, &worker, &worker])),
        [""; 0]
    );
}

#[test]
fn no_order_is_advised_for_equal_jobs_or_where_each_round_has_a_long_one() {
    let (one, two) = (|it: &Actor| jobs(it, 1, 300), |it: &Actor| jobs(it, 2, 300));
    let equal = together(4, &[&two, &one, &one, &one]);
    assert_first(
        &equal,
        "Long jobs, of up to 300 ms",
        "Splitting them up would save about 225 ms of 600 ms.",
    );
    let rounds = |ms: u64| {
        move |thread: &Actor| {
            for _ in 0..5 {
                jobs(thread, 1, ms);
                rest(thread, 101 - ms);
            }
        }
    };
    let uneven = together(4, &[&rounds(100), &rounds(20), &rounds(20), &rounds(20)]);
    assert_first(
        &uneven,
        "Long jobs, of up to 100 ms",
        "would save about 300 ms of 504 ms.",
    );
}

#[test]
fn a_thread_that_opens_a_region_and_works_in_it_is_one_of_the_pool() {
    let blocks = |thread: &Actor| (0..20).for_each(|_| thread.call("block", Doing::User, 10 * MS));
    let main = |thread: &Actor| {
        thread.recorder.lane().shared.threads.rename("main");
        thread.call("set up", Doing::User, 400 * MS);
        thread.within("region", || blocks(thread));
    };
    let worker = |thread: &Actor| {
        rest(thread, 400);
        blocks(thread);
    };
    let evidence = "`set up` ran on one thread for 400 ms, while the 2 threads of `block`";
    assert_first(
        &together(2, &[&main, &worker]),
        evidence,
        "about 200 ms of 600 ms.",
    );
}
