//! Threads that sleep too often to pay for a reading after each gap.

use super::*;
use crate::os::Usage;
use crate::record::CpuReading;

const US: u64 = 1000;
const MS: u64 = 1000 * US;
/// What one system call costs a thread that has just woken.
const READ: u64 = 4 * US;
/// After this many requests, the process's allowance is spent.
const WARM_UP: u64 = 400;

fn rig() -> Rig {
    let rig = Rig::plain();
    let mut state = rig.script.state();
    (state.usage, state.cpu_read_ns) = (Some(Usage::default()), READ);
    drop(state);
    rig
}

/// A sleep of 10 ms, which takes 20 µs of CPU time and is followed by 30 µs on the run queue.
fn wait(thread: &Actor) {
    let token = thread.begin("wait", 20 * US);
    thread.rig.script.spend(Doing::Waiting, 10 * MS);
    thread.rig.script.spend(Doing::Preempted, 30 * US);
    thread.pop(token);
}

/// Every fourth call of "look up" sleeps, and the others work.
fn work(thread: &Actor, number: u64) {
    thread.call("parse", Doing::User, (40 + number * 7 % 20) * US);
    match number % 4 {
        0 => thread.call("look up", Doing::Waiting, 300 * US),
        _ => thread.call("look up", Doing::User, 40 * US),
    }
}

fn serve(thread: &Actor, requests: u64) {
    for number in 0..requests {
        wait(thread);
        work(thread, number);
    }
}

fn cpu(profile: &Profile, name: &str) -> u64 {
    ns(profile.phase(name).unwrap().self_time().cpu().unwrap())
}

#[track_caller]
fn assert_close(got: u64, expected: u64, part: f64) {
    let error = got.abs_diff(expected) as f64 / expected as f64;
    assert!(error <= part, "{got} is not within {part} of {expected}");
}

#[test]
fn readings_take_the_budgets_share_of_cpu_time_and_the_figures_stay_close() {
    const REQUESTS: u64 = 20_000;
    let rig = rig();
    let thread = rig.thread();
    serve(&thread, REQUESTS);
    thread.end();
    let (profile, true_cpu) = (rig.profile(), rig.script.state().cpu_ns);
    let own_work = REQUESTS * (20 * US + 49_500 + 30 * US);
    let allowance = 3 * MS + REQUESTS * 10 * MS / 5000;
    let cost = true_cpu - own_work;
    assert!(cost < own_work / 100 + allowance, "{cost}");
    assert_close(ns(profile.total_time().cpu().unwrap()), true_cpu, 0.001);
    assert_close(cpu(&profile, "parse"), REQUESTS * 49_500, 0.05);
    assert_close(cpu(&profile, "look up"), REQUESTS * 30 * US, 0.05);
    // Most readings end a sleep, and so are part of this phase.
    assert_close(cpu(&profile, "wait"), REQUESTS * 20 * US + cost, 0.05);
    let causes = |name| profile.phase(name).unwrap().causes().unwrap();
    assert_close(ns(causes("wait").preempted()), REQUESTS * 30 * US, 0.05);
    assert_close(ns(causes("look up").blocked()), REQUESTS * 75 * US, 0.05);
    for name in ["wait", "parse", "look up"] {
        assert!(profile.phase(name).unwrap().is_cpu_estimated(), "{name}");
    }
}

#[test]
fn a_brief_program_is_measured_in_full() {
    let rig = rig();
    let thread = rig.thread();
    (0..20).for_each(|_| wait(&thread));
    thread.end();
    assert!(!rig.profile().phase("wait").unwrap().is_cpu_estimated());
}

#[test]
fn snapshots_during_rests_lose_nothing() {
    let rig = rig();
    let thread = rig.thread();
    for _ in 0..100 {
        serve(&thread, 40);
        let counted = ns(rig.profile().total_time().cpu().unwrap());
        // The first eight sleeps in "look up" pass for work, until a reading shows what they were.
        assert!(counted.abs_diff(rig.script.state().cpu_ns) < 3 * MS);
    }
    thread.end();
    let counted = ns(rig.profile().total_time().cpu().unwrap());
    assert_close(counted, rig.script.state().cpu_ns, 0.01);
}

#[test]
fn a_phase_that_turns_from_sleeping_to_spinning_gets_that_cpu_time() {
    let rig = rig();
    let thread = rig.thread();
    serve(&thread, 2 * WARM_UP);
    for number in 0..100 {
        thread.call("wait", Doing::User, 10 * MS);
        work(&thread, number);
    }
    thread.end();
    assert_close(cpu(&rig.profile(), "wait"), 1000 * MS, 0.05);
}

#[test]
fn a_slow_unit_says_what_held_it_up() {
    let plans: [&[(Doing, u64)]; 4] = [
        &[(Doing::Waiting, 8)],
        &[(Doing::Preempted, 8)],
        &[(Doing::User, 8)],
        &[(Doing::User, 2), (Doing::Waiting, 6), (Doing::Preempted, 9)],
    ];
    for (plan, late) in plans
        .into_iter()
        .flat_map(|it| [(it, 7), (it, 30), (it, 45)])
    {
        let rig = rig();
        let thread = rig.thread();
        for number in 0..2 * WARM_UP + 50 {
            wait(&thread);
            let unit = thread.write(|path| path.begin_unit(id("request"), "one"));
            if number == 2 * WARM_UP + late {
                let token = thread.push("look up");
                (plan.iter()).for_each(|&(doing, ms)| rig.script.spend(doing, ms * MS));
                thread.pop(token);
            } else {
                work(&thread, number);
            }
            thread.pop(unit);
        }
        let profile = rig.profile();
        let unit = &profile.slowest_units()[0];
        let (time, causes) = (unit.time(), unit.causes().unwrap());
        let got = [time.cpu().unwrap(), causes.blocked(), causes.preempted()].map(ns);
        let of = |wanted| {
            plan.iter()
                .find(|it| it.0 == wanted)
                .map_or(0, |it| it.1 * MS)
        };
        let expected = [Doing::User, Doing::Waiting, Doing::Preempted].map(of);
        let is_close = |at: usize| got[at].abs_diff(expected[at]) < 300 * US;
        assert!((0..3).all(is_close), "{got:?} for {expected:?}");
    }
}

#[test]
fn a_slow_unit_of_ordinary_gaps_is_measured_and_no_other_has_a_wrong_cpu_time() {
    let rig = rig();
    let thread = rig.thread();
    for number in 0..3 * WARM_UP {
        thread.call("wait", Doing::Waiting, 300 * US);
        let unit = thread.write(|path| path.begin_unit(id("request"), "one"));
        if number == 2 * WARM_UP {
            for _ in 0..40 {
                let token = thread.begin("look up", 200 * US);
                rig.script.spend(Doing::Preempted, 100 * US);
                thread.pop(token);
            }
        } else {
            thread.call("look up", Doing::Waiting, 300 * US);
        }
        thread.pop(unit);
    }
    let profile = rig.profile();
    let units = profile.slowest_units();
    let (slowest, others) = units.split_first().unwrap();
    assert_close(ns(slowest.time().cpu().unwrap()), 8 * MS, 0.02);
    assert_close(ns(slowest.causes().unwrap().preempted()), 4 * MS, 0.02);
    assert_eq!(slowest.causes().unwrap().blocked(), Duration::ZERO);
    let cpu = others.iter().filter_map(|it| it.time().cpu());
    assert!(cpu.max() < Some(Duration::from_micros(60)));
}

#[test]
fn causes_that_cannot_be_told_from_earlier_delays_are_absent() {
    let causes = |delay_us: u64| {
        let rig = rig();
        let thread = rig.thread();
        for number in 0..2 * WARM_UP + 40 {
            let token = thread.push("wait");
            rig.script.spend(Doing::Waiting, 10 * MS);
            (rig.script).spend(Doing::Preempted, number * 7 % 10 * delay_us * US / 10);
            thread.pop(token);
            let unit = thread.write(|path| path.begin_unit(id("request"), "one"));
            match number == 2 * WARM_UP + 39 {
                true => thread.call("look up", Doing::Waiting, 3 * MS),
                false => work(&thread, number),
            }
            thread.pop(unit);
        }
        let causes = rig.profile().slowest_units()[0].causes();
        causes.map(|it| it.blocked().as_micros().div_ceil(1000))
    };
    assert_eq!([10, 900].map(causes), [Some(3), None]);
}

#[test]
fn user_and_system_time_are_still_told_apart() {
    let rig = rig();
    let thread = rig.thread();
    for number in 0..20 * WARM_UP {
        wait(&thread);
        // The phases change their ways once the first lessons are over.
        let [first, second] = match number < WARM_UP {
            true => [Doing::System, Doing::User],
            false => [Doing::User, Doing::System],
        };
        thread.call("parse", first, (40 + number * 7 % 20) * US);
        thread.call("map", second, 60 * US);
    }
    thread.end();
    let profile = rig.profile();
    let system = |name| ns(profile.phase(name).unwrap().self_time().sys().unwrap());
    assert!(system("parse") < cpu(&profile, "parse") / 5, "{profile}");
    assert!(system("map") > cpu(&profile, "map") * 4 / 5, "{profile}");
}

#[test]
fn two_exact_stamps_have_all_the_waiting_between_them() {
    let rig = rig();
    let thread = rig.thread();
    serve(&thread, WARM_UP);
    let waited = || {
        let moment = thread.write(|path| path.moment(CpuReading::Exact));
        let state = rig.script.state();
        (moment, state.ns - state.cpu_ns)
    };
    let (start, before) = waited();
    serve(&thread, 3 * WARM_UP);
    let (end, after) = waited();
    let wait = end.wait_since(&start).unwrap().to_bits() / crate::clock::script::TICKS_PER_NS;
    assert!(wait.abs_diff(after - before) < 20 * US, "{wait}");
}

#[test]
fn a_thread_that_does_not_read_for_units_makes_no_reading_where_one_begins() {
    for reads_for_units in [true, false] {
        let mut rig = rig();
        rig.tuning.reads_for_units = reads_for_units;
        let (thread, mut reads_at_starts) = (rig.thread(), 0);
        for _ in 0..3 * WARM_UP {
            thread.call("wait", Doing::Waiting, 300 * US);
            let before = rig.script.state().cpu_reads;
            let unit = thread.write(|path| path.begin_unit(id("request"), "one"));
            reads_at_starts += rig.script.state().cpu_reads - before;
            thread.call("look up", Doing::Waiting, 300 * US);
            thread.pop(unit);
        }
        assert_eq!(reads_at_starts > 20, reads_for_units, "{reads_at_starts}");
    }
}
