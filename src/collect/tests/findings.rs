//! What the report concludes: which waiting is idle, and what makes the slowest units slow.

use super::causes::{MS, rig, take_faults};
use super::*;
use crate::clock::script::State;

pub(super) fn findings(profile: &Profile) -> Vec<String> {
    let report = profile.to_string().replace("\n  ", " ");
    let list = report.split("Findings:\n").skip(1).flat_map(str::lines);
    list.map(|line| line["1. ".len()..].into()).collect()
}

/// The profile of threads that all begin at one instant, on `cores`. The script has one clock, so each
/// thread is played in turn, with the clock put back.
pub(super) fn together(cores: u32, threads: &[&dyn Fn(&Actor)]) -> Profile {
    let (rig, mut ends) = (rig(), Vec::new());
    let actors = Vec::from_iter(threads.iter().map(|_| rig.thread()));
    let read = |it: &State| {
        (
            it.ns,
            it.counter,
            it.cpu_ns,
            it.run_queue_ns,
            it.kernel_ticks,
            it.usage,
        )
    };
    let set = |clocks| {
        let it = &mut *rig.script.state();
        (
            it.ns,
            it.counter,
            it.cpu_ns,
            it.run_queue_ns,
            it.kernel_ticks,
            it.usage,
        ) = clocks;
    };
    let start = read(&rig.script.state());
    for (actor, play) in actors.into_iter().zip(threads) {
        set(start);
        play(&actor);
        actor.end();
        ends.push(read(&rig.script.state()));
    }
    set(ends.into_iter().max_by_key(|it| it.0).unwrap());
    let mut run = rig.engine.snapshot(Duration::ZERO);
    (run.cores, run.finished) = (cores, true);
    run.profile()
}

impl Actor<'_> {
    pub(super) fn within(&self, name: &str, work: impl FnOnce()) {
        let token = self.push(name);
        work();
        self.pop(token);
    }

    pub(super) fn unit(&self, (kind, name): (&str, &str), work: impl FnOnce()) {
        let token = self.write(|path| path.begin_unit(id(kind), name));
        work();
        self.pop(token);
    }
}

fn of_one(work: impl Fn(&Actor)) -> Vec<String> {
    findings(&together(2, &[&work]))
}

/// 200 requests, each after a wait for work. `handle` is given each one's number.
fn serve(thread: &Actor, handle: impl Fn(u64)) {
    for number in 0..200 {
        thread.call("wait for work", Doing::Waiting, 50 * MS);
        thread.unit(("request", &number.to_string()), || {
            thread.call("parse", Doing::User, MS);
            handle(number);
        });
    }
}

#[test]
fn waiting_for_work_for_a_timer_or_for_workers_is_no_finding() {
    let worker = |thread: &Actor| serve(thread, |_| ());
    let timer = |thread: &Actor| {
        for _ in 0..100 {
            thread.within("round", || {
                thread.call("sleep", Doing::Waiting, 100 * MS);
                thread.call("flush", Doing::User, MS);
            });
        }
    };
    let main = |thread: &Actor| thread.call("join", Doing::Waiting, 10_200 * MS);
    let all: [&dyn Fn(&Actor); 3] = [&worker, &timer, &main];
    for threads in [&all[..], &all[1..]] {
        let profile = together(2, threads);
        assert_eq!(findings(&profile), [""; 0]);
        assert_eq!(ns(profile.idle_time("sleep")), 10_000 * MS);
        assert!(profile.is_idle("join") && !profile.is_idle("flush"));
        assert!(ns(profile.busy_time()) <= 300 * MS);
    }
}

#[test]
fn waiting_within_a_request_is_a_finding_unless_the_phase_is_declared_idle() {
    let waits_in =
        |phase| of_one(|thread| serve(thread, |_| thread.call(phase, Doing::Waiting, 3 * MS)));
    let [finding] = waits_in("query").try_into().unwrap();
    assert!(
        finding.starts_with(
            "`query` was blocked for 100.0% of its time, 600 ms in all, which held `request` up."
        ),
        "{finding}"
    );
    Phase::new("long poll").idle();
    assert_eq!(waits_in("long poll"), [""; 0]);
}

#[test]
fn a_phase_that_is_no_unit_passes_for_a_request_if_its_thread_rests_elsewhere() {
    let [finding] = of_one(|thread| {
        for _ in 0..50 {
            thread.call("accept", Doing::Waiting, 20 * MS);
            thread.within("handle", || {
                thread.call("parse", Doing::User, MS);
                thread.call("query", Doing::Waiting, 3 * MS);
            });
        }
    })
    .try_into()
    .unwrap();
    assert!(finding.starts_with("`query` was blocked"), "{finding}");
}

#[test]
fn an_event_loop_that_says_where_it_rests_is_delayed_anywhere_else() {
    let with_rest = |rest| {
        of_one(|thread| {
            for _ in 0..50 {
                thread.call(rest, Doing::Waiting, 10 * MS);
                thread.call("handle", Doing::Waiting, 30 * MS);
            }
        })
    };
    assert_eq!(with_rest("poll"), [""; 0]);
    Phase::new("declared poll").idle();
    assert!(with_rest("declared poll")[0].starts_with("`handle` was blocked"));
}

#[test]
fn a_unit_that_is_slow_for_being_large_is_no_finding() {
    let with_size = |largest: u64| {
        of_one(|thread| {
            for number in 0..200 {
                let (size, ms) = if number < 2 { (largest, 50) } else { (10, 1) };
                let unit = thread.write(|path| path.begin_unit(id("method"), "m"));
                thread.write(|path| path.set_unit_size(unit, size));
                thread.rig.work(ms * MS);
                thread.pop(unit);
            }
        })
    };
    assert_eq!((with_size(500).len(), with_size(10).len()), (0, 1));
}

#[test]
fn the_tail_is_explained_by_its_phase_and_its_cause() {
    for (doing, cause) in [
        (Doing::Waiting, "blocked."),
        (Doing::User, "computing. One of them was `50`"),
        (Doing::Preempted, "waiting for a core."),
    ] {
        let all = of_one(|thread| {
            serve(thread, |number| {
                thread.call("render", Doing::User, (1 + number % 3) * MS);
                if number % 100 == 50 {
                    thread.call("look up", doing, 96 * MS);
                }
            })
        });
        let tail = all
            .iter()
            .find(|it| it.starts_with("The slowest 1% of 200 units of `request`"));
        let expected = format!("About 95.6 ms of the difference was spent in `look up`, {cause}");
        assert!(tail.is_some_and(|it| it.contains(&expected)), "{all:?}");
    }
    let steady = |thread: &Actor| {
        serve(thread, |number| {
            thread.call("render", Doing::User, (1 + number % 3) * MS)
        })
    };
    assert_eq!(of_one(steady), [""; 0]);
}

#[test]
fn a_unit_that_never_ends_is_named_with_the_phase_that_it_is_in() {
    let rig = rig();
    let thread = rig.thread();
    serve(&thread, |_| ());
    let accept = thread.push("wait for work");
    rig.script.spend(Doing::Waiting, 3000 * MS);
    assert_eq!(findings(&rig.profile()), [""; 0]);
    thread.pop(accept);
    thread.write(|path| path.begin_unit(id("request"), "stuck"));
    thread.push("resolve");
    rig.script.spend(Doing::Waiting, 3000 * MS);
    let finding = &findings(&rig.profile())[0];
    assert!(
        finding.starts_with("One unit of `request` has not ended after 3.00 s")
            && finding.ends_with("It has been in `resolve` for 3.00 s."),
        "{finding}"
    );
}

#[test]
fn the_table_of_most_cpu_time_begins_with_the_unit_that_has_the_most() {
    let report = together(
        2,
        &[&|thread| {
            thread.unit(("job", "huge"), || thread.rig.work(300 * MS));
            for number in 0..12 {
                let (doing, ms) = if number < 6 {
                    (Doing::User, 10)
                } else {
                    (Doing::Waiting, 200)
                };
                thread.unit(("job", "small"), || thread.rig.script.spend(doing, ms * MS));
            }
        }],
    )
    .to_string();
    let table = report
        .split_once("unit with most CPU time (3 of 13)")
        .expect(&report)
        .1;
    assert!(
        table.lines().nth(1).unwrap().starts_with("huge (job)"),
        "{report}"
    );
}

#[test]
fn findings_name_what_stands_out_and_nothing_else() {
    let findings = |work: fn(&Actor)| {
        let rig = rig();
        let thread = rig.thread();
        thread.call("compute", Doing::User, 100 * MS);
        work(&thread);
        thread.end();
        findings(&rig.profile())
    };
    assert_eq!(
        findings(|thread| thread.call("brief", Doing::Waiting, 2 * MS)),
        [""; 0]
    );
    let [blocked] = findings(|thread| {
        thread.call("commit", Doing::User, 29 * MS);
        thread.call("commit", Doing::Waiting, 71 * MS);
    })
    .try_into()
    .unwrap();
    assert!(blocked.starts_with("`commit` was blocked for 71.0% of its time, 71.0 ms in all."));
    let [crowded] = findings(|thread| thread.call("compute", Doing::Preempted, 300 * MS))
        .try_into()
        .unwrap();
    assert!(
        crowded.contains("waited 300 ms for a core, 75.0% of the time"),
        "{crowded}"
    );
    let [faults] = findings(|thread| {
        take_faults(thread.rig, 50_000, 0);
        thread.call("fill", Doing::System, 50 * MS);
    })
    .try_into()
    .unwrap();
    assert!(
        faults.starts_with("`fill` took 50,000 page faults in 50.0 ms"),
        "{faults}"
    );
    let many = findings(|thread| {
        ["a", "b", "c", "d"].into_iter().for_each(|it| {
            thread.unit((it, ""), || {
                thread.rig.script.spend(Doing::Waiting, 90 * MS)
            })
        })
    });
    assert_eq!(many.len(), 3);
}

#[test]
fn a_cgroups_limit_is_named_as_the_reason() {
    let rig = rig();
    rig.thread().call("compute", Doing::Preempted, 300 * MS);
    let mut run = rig.engine.snapshot(Duration::ZERO);
    run.throttled_ns = Some(280 * MS);
    let finding = &findings(&run.profile())[0];
    assert!(
        finding.ends_with("The cgroup's CPU limit held them back for 280 ms."),
        "{finding}"
    );
}
