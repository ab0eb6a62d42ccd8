//! Why threads waited, and their page faults.

use super::findings::findings;
use super::*;
use crate::os::Usage;
use crate::record::CpuReading;

pub(super) const MS: u64 = 1_000_000;

pub(super) fn rig() -> Rig {
    let rig = Rig::plain();
    rig.script.state().usage = Some(Usage::default());
    rig
}

pub(super) fn take_faults(rig: &Rig, all: u64, major: u64) {
    let mut state = rig.script.state();
    let usage = state.usage.as_mut().unwrap();
    (usage.page_faults, usage.major_faults) = (usage.page_faults + all, usage.major_faults + major);
}

/// One call of each of four phases, which differ in what holds them up.
fn round(thread: &Actor, ns: u64) {
    let rig = thread.rig;
    thread.call("spin", Doing::User, ns);
    let lock = thread.push("lock");
    rig.script.spend(Doing::Waiting, ns * 3 / 4);
    rig.script.spend(Doing::Preempted, ns / 4);
    thread.pop(lock);
    let compete = thread.begin("compete", ns / 2);
    rig.script.spend(Doing::Preempted, ns / 2);
    thread.pop(compete);
    let touch = thread.push("touch");
    take_faults(rig, 256, 1);
    rig.script.spend(Doing::System, ns);
    thread.pop(touch);
}

/// Blocked and pre-empted nanoseconds, all page faults and the major ones.
fn amounts(causes: Option<crate::Causes>) -> [u64; 4] {
    let it = causes.unwrap();
    [
        ns(it.blocked()),
        ns(it.preempted()),
        it.page_faults(),
        it.major_page_faults(),
    ]
}

#[test]
fn each_cause_lands_on_its_own_phase() {
    let rig = rig();
    let thread = rig.thread();
    (0..100).for_each(|_| round(&thread, MS));
    thread.end();
    let profile = rig.profile();
    let causes = ["spin", "lock", "compete", "touch"].map(|it| profile.phase(it).unwrap().causes());
    let expected = [
        [0; 4],
        [75 * MS, 25 * MS, 0, 0],
        [0, 50 * MS, 0, 0],
        [0, 0, 25_600, 100],
    ];
    assert_eq!(causes.map(amounts), expected);
    assert!(causes.iter().all(|it| !it.unwrap().is_estimated()));
    assert_eq!(Profile::from_json(&profile.to_json()).unwrap(), profile);
    assert_eq!(
        amounts(profile.collapsed().phase("lock").unwrap().causes()),
        expected[1]
    );
}

#[test]
fn a_preemption_inside_timevar_is_neither_cpu_time_nor_blocking() {
    let mut preempted_runs = 0;
    for reads in 0.. {
        let rig = rig();
        rig.script.state().reads_until_preemption = Some(reads);
        let thread = rig.thread();
        for _ in 0..2 {
            let unit = thread.write(|path| path.begin_unit(id("job"), "one"));
            thread.call("sleep", Doing::Waiting, 5 * MS);
            thread.write(|path| path.moment(CpuReading::Exact));
            rig.work(MS / 10);
            thread.pop(unit);
            thread.call("spin", Doing::User, 5 * MS);
            thread.call("brief", Doing::User, 1000);
            thread.call("nap", Doing::Waiting, 5 * MS);
        }
        thread.end();
        if rig.script.state().reads_until_preemption.is_some() {
            break;
        }
        preempted_runs += 1;
        let profile = rig.profile();
        let cpu_and_blocked = ["sleep", "spin", "brief", "nap"].map(|name| {
            let phase = profile.phase(name).unwrap();
            [
                ns(phase.self_time().cpu().unwrap()),
                amounts(phase.causes())[0],
            ]
        });
        let expected = [[0, 10 * MS], [10 * MS, 0], [2000, 0], [0, 10 * MS]];
        let pairs = std::iter::zip(cpu_and_blocked.as_flattened(), expected.as_flattened());
        let error = pairs.map(|(seen, &expected)| seen.abs_diff(expected)).max();
        assert!(error < Some(10), "after {reads} reads:\n{profile}");
        let all_cpu = ns(profile.total_time().cpu().unwrap());
        assert_eq!(all_cpu, 10_202_000, "after {reads} reads:\n{profile}");
    }
    assert!(preempted_runs > 50);
}

/// Units that sleep more often than the budget allows checkpoints, with some work between them.
fn units_of_naps(naps: std::ops::Range<u64>, doing: Doing) -> Profile {
    let rig = rig();
    rig.script.state().cpu_read_ns = 500;
    let thread = rig.thread();
    for naps in naps.cycle().take(400) {
        let unit = thread.write(|path| path.begin_unit(id("job"), "one"));
        (0..naps).for_each(|_| thread.call("nap", doing, 40_000));
        thread.pop(unit);
        if naps > 20 {
            thread.call("spin", Doing::User, MS);
        }
    }
    thread.end();
    rig.profile()
}

#[test]
fn a_long_unit_has_all_its_waiting_and_its_cause_though_the_budget_is_spent() {
    let profile = units_of_naps(30..70, Doing::Waiting);
    let [blocked, preempted, ..] = amounts(profile.phase("nap").unwrap().causes());
    assert!(blocked > 780 * MS && preempted == 0, "{profile}");
    let units = profile.slowest_units_by_kind();
    assert!(units.len() >= 3, "{profile}");
    for unit in units {
        let naps = unit
            .phases()
            .iter()
            .find(|it| it.name() == "nap")
            .unwrap()
            .count();
        let waiting = ns(unit.time().waiting().unwrap());
        assert!(waiting.abs_diff(naps * 40_000) < 10_000, "{profile}");
    }
}

#[test]
fn a_short_unit_whose_waiting_was_not_read_has_no_cpu_time() {
    let cpu_shares = |doing| {
        let profile = units_of_naps(1..10, doing);
        let times = profile
            .slowest_units_by_kind()
            .into_iter()
            .map(|it| it.time());
        Vec::from_iter(times.filter_map(|it| Some(it.cpu()?.div_duration_f64(it.wall()))))
    };
    let (asleep, busy) = (cpu_shares(Doing::Waiting), cpu_shares(Doing::User));
    assert!(asleep.iter().all(|&share| share < 0.2), "{asleep:?}");
    assert!(
        busy.len() >= 3 && busy.iter().all(|&share| share > 0.9),
        "{busy:?}"
    );
}

#[test]
fn nested_units_that_end_together_share_one_reading() {
    let rig = rig();
    let thread = rig.thread();
    let units = ["a", "b", "c"].map(|it| thread.write(|path| path.begin_unit(id(it), it)));
    (0..100).for_each(|_| thread.call("pass", Doing::User, 10_000));
    let before = rig.script.state().cpu_reads;
    units.into_iter().rev().for_each(|unit| thread.pop(unit));
    assert_eq!(rig.script.state().cpu_reads, before + 1);
}

#[test]
fn without_its_last_reading_a_unit_keeps_its_cpu_time() {
    for reads_for_units in [true, false] {
        let mut rig = rig();
        rig.tuning.reads_for_units = reads_for_units;
        let thread = rig.thread();
        let unit = thread.write(|path| path.begin_unit(id("function"), "f"));
        thread.call("pass", Doing::Preempted, 4 * MS);
        (0..130).for_each(|_| thread.call("pass", Doing::User, 10_000));
        let before = rig.script.state().cpu_reads;
        thread.pop(unit);
        assert_eq!(rig.script.state().cpu_reads > before, reads_for_units);
        thread.end();
        let profile = rig.profile();
        let cpu = profile.slowest_units_by_kind()[0].time().cpu();
        assert!(ns(cpu.unwrap()).abs_diff(1_300_000) < 50_000, "{profile}");
    }
}

#[test]
fn a_preemption_as_a_unit_reads_its_causes_takes_nothing_from_the_time_blocked() {
    for reads in 0..8 {
        let rig = rig();
        rig.script.state().cpu_read_ns = 500;
        let thread = rig.thread();
        // The naps use up the budget's surplus, so the later checkpoints leave the causes unread.
        let unit = thread.write(|path| path.begin_unit(id("job"), "one"));
        (0..50).for_each(|_| thread.call("nap", Doing::Waiting, 40_000));
        thread.call("sleep", Doing::Waiting, 800_000);
        rig.script.state().reads_until_preemption = Some(reads);
        thread.pop(unit);
        thread.end();
        let profile = rig.profile();
        let blocked = profile.paths().iter().map(|it| amounts(it.causes())[0]);
        let error = blocked.sum::<u64>().abs_diff(2_800_000);
        assert!(error < 50_000, "after {reads} reads:\n{profile}");
    }
}

#[test]
fn causes_stay_within_the_budget_and_are_marked_where_that_makes_them_rough() {
    for length_ns in [40_000, 100_000, 300_000, MS] {
        let (rig, rounds) = (rig(), 500 * MS / length_ns);
        rig.script.state().cpu_read_ns = 500;
        let thread = rig.thread();
        (0..rounds).for_each(|number| round(&thread, length_ns + number * 7919 % 4000));
        thread.end();
        let profile = rig.profile();
        assert!(profile.health().checkpoint_ns < ns(profile.total_time().wall()) / 100);
        let [lock, compete, touch] =
            ["lock", "compete", "touch"].map(|it| profile.phase(it).unwrap());
        let is_right = [
            amounts(lock.causes())[0] > ns(lock.self_time().wall()) * 7 / 10,
            amounts(compete.causes())[1] > ns(compete.self_time().wall()) * 45 / 100,
            amounts(touch.causes())[2] > rounds * 256 * 9 / 10,
        ];
        for (phase, is_right) in [lock, compete, touch].iter().zip(is_right) {
            let is_marked = phase.causes().unwrap().is_estimated();
            assert!(
                is_right || (is_marked && length_ns < MS),
                "{length_ns}\n{profile}"
            );
        }
    }
}

#[test]
fn causes_that_were_not_measured_are_absent() {
    let switched_off = Rig {
        tuning: Tuning {
            causes: false,
            ..Tuning::DEFAULT
        },
        ..rig()
    };
    for rig in [Rig::plain(), switched_off] {
        let thread = rig.thread();
        let unit = thread.write(|path| path.begin_unit(id("job"), "one"));
        thread.call("sleep", Doing::Waiting, 50 * MS);
        thread.pop(unit);
        let profile = rig.profile();
        assert_eq!(profile.phase("sleep").unwrap().causes(), None);
        assert_eq!(profile.slowest_units()[0].causes(), None);
        assert_eq!(findings(&profile), [""; 0]);
    }
}

#[test]
fn a_source_that_fails_is_tried_again_and_its_causes_are_absent_meanwhile() {
    let sources: [fn(&Rig, bool); 2] = [
        |rig, fails| rig.script.state().refuses_run_queue = fails,
        |rig, fails| rig.script.state().refuses_usage = fails,
    ];
    for (source, fails_from_the_start) in [(0, false), (0, true), (1, false)] {
        let (rig, fail) = (rig(), sources[source]);
        fail(&rig, fails_from_the_start);
        let thread = rig.thread();
        let job = |name| {
            let unit = thread.write(|path| path.begin_unit(id(name), name));
            rig.script.spend(Doing::Waiting, MS);
            rig.script.spend(Doing::Preempted, 9 * MS);
            thread.pop(unit);
        };
        // The causes of the phase, of its kind of unit, and of its one unit.
        let causes = |name: &str| {
            let profile = rig.profile();
            let kind = profile.units().iter().find(|it| it.whole().name() == name);
            let units = profile.slowest_units_by_kind();
            let unit = units.iter().find(|it| it.name() == name);
            let phase = profile.phase(name).unwrap();
            [
                phase.causes(),
                kind.unwrap().whole().causes(),
                unit.unwrap().causes(),
            ]
        };
        fail(&rig, true);
        job("during");
        assert_eq!(causes("during"), [None; 3]);
        fail(&rig, false);
        thread.call("spin", Doing::User, MS);
        job("after");
        assert_eq!(causes("during"), [None; 3]);
        assert_eq!(causes("after").map(amounts), [[MS, 9 * MS, 0, 0]; 3]);
        let profile = rig.profile();
        assert_eq!(Profile::from_json(&profile.to_json()).unwrap(), profile);
    }
}

#[test]
fn a_thread_that_has_not_slept_needs_no_run_queue_to_tell_why_it_waited() {
    let rig = rig();
    rig.script.state().refuses_run_queue = true;
    rig.thread().call("compete", Doing::Preempted, 9 * MS);
    let causes = rig.profile().phase("compete").unwrap().causes();
    assert_eq!(amounts(causes), [0, 9 * MS, 0, 0]);
}

#[test]
fn a_long_wait_has_its_cause_before_it_ends_and_counts_once() {
    let rig = rig();
    let thread = rig.thread();
    let token = thread.push("hang");
    for seconds in [2, 4] {
        rig.script.spend(Doing::Waiting, 2000 * MS);
        assert_eq!(
            amounts(rig.profile().phase("hang").unwrap().causes())[0],
            seconds * 1000 * MS
        );
    }
    thread.pop(token);
    assert_eq!(
        amounts(rig.profile().phase("hang").unwrap().causes()),
        [4000 * MS, 0, 0, 0]
    );
}

#[test]
fn each_kind_keeps_its_slowest_units_by_wall_time_and_by_cpu_time_with_their_causes() {
    let rig = rig();
    let thread = rig.thread();
    let unit = |kind, name: String, [cpu, preempted]: [u64; 2]| {
        let unit = thread.write(|path| path.begin_unit(id(kind), &name));
        thread.write(|path| path.set_unit_label(unit, "tier", &name));
        thread.write(|path| path.set_unit_queued(unit, crate::time::Nanos(7)));
        thread.call("pass", Doing::User, cpu * MS);
        thread.call("pass", Doing::Preempted, preempted * MS);
        thread.pop(unit);
    };
    for number in (1..=20).map(|it| it * 7 % 20 + 1) {
        unit("compile", format!("unlucky {number}"), [1, 100 + number]);
        unit("compile", format!("large {number}"), [number, 0]);
        unit("link", format!("link {number}"), [number, 0]);
        (number % 6 == 0).then(|| rig.profile());
    }
    let profile = rig.profile();
    let mut kept = Vec::from_iter(profile.slowest_units_by_kind().iter().map(|it| it.name()));
    kept.sort();
    let names =
        ["large", "link", "unlucky"].map(|name| [18, 19, 20].map(|it| format!("{name} {it}")));
    assert_eq!(kept, names.as_flattened());
    let slowest = profile.slowest_units()[0];
    assert_eq!(amounts(slowest.causes()), [0, 120 * MS, 0, 0]);
    assert_eq!(
        (slowest.queued().map(ns), &*slowest.labels()["tier"]),
        (Some(7), "unlucky 20")
    );
    let of_kind = profile
        .units()
        .iter()
        .find(|kind| kind.whole().name() == "compile");
    assert_eq!(amounts(of_kind.unwrap().whole().causes())[1], 2210 * MS);
    let report = profile.to_string();
    for line in [
        "large 20 (compile)",
        "link 20 (link)",
        "queued 7 ns, pre-empted 120 ms]",
    ] {
        assert!(report.contains(line), "{report}");
    }
}
