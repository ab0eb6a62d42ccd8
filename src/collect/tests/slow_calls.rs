//! The budget where system calls are slow, as they are under a tracer and in some sandboxes.

use super::*;
use crate::os::Usage;

const US: u64 = 1000;
const MS: u64 = 1000 * US;

fn rig() -> Rig {
    let rig = Rig::plain();
    rig.script.state().usage = Some(Usage::default());
    rig.script.state().cpu_read_ns = 500;
    rig
}

/// A round of a program's work, which returns the time that it takes with no recording.
type Round = fn(&Actor, u64) -> u64;

const ROUNDS: [(&str, Round); 5] = [
    ("short scopes", |thread, _| {
        thread.call("step", Doing::User, 20 * US);
        20 * US
    }),
    ("many phases", |thread, number| {
        thread.call(&format!("pass {}", number % 100), Doing::User, 60 * US);
        60 * US
    }),
    ("naps", |thread, _| {
        thread.call("nap", Doing::Waiting, MS);
        MS
    }),
    ("sleeps", |thread, _| {
        thread.call("sleep", Doing::Waiting, 20 * MS);
        20 * MS
    }),
    ("units", |thread, _| {
        let unit = thread.write(|path| path.begin_unit(id("job"), "one"));
        thread.call("nap", Doing::Waiting, MS);
        thread.pop(unit);
        MS
    }),
];

/// Runs rounds for `ns` of their own time. Returns the fraction by which recording made them longer.
fn slowdown(thread: &Actor, round: Round, ns: u64) -> f64 {
    let now = || thread.rig.script.state().ns;
    let (start, mut own) = (now(), 0);
    for number in 0.. {
        own += round(thread, number);
        if own >= ns {
            break;
        }
    }
    (now() - start) as f64 / own as f64 - 1.0
}

#[test]
fn the_budget_holds_however_slow_the_calls_are_and_whenever_they_become_so() {
    let stops = [(8, 0), (30, 0), (200, 0), (2000, 0), (0, 150), (0, 3000)];
    for (name, round) in ROUNDS {
        for ((call_us, open_us), is_slow_at_first) in
            stops.into_iter().flat_map(|it| [(it, true), (it, false)])
        {
            let rig = rig();
            let early = (!is_slow_at_first).then(|| rig.thread());
            rig.script.state().stop_per_call_ns = call_us * US;
            rig.script.state().stop_per_open_ns = open_us * US;
            let thread = early.unwrap_or_else(|| rig.thread());
            // The budget cannot pay for part of a reading, so the run is long enough for several.
            let slowdown = slowdown(&thread, round, (2000 * MS).max(call_us * 10 * MS));
            assert!(
                slowdown < 0.01,
                "{name}, {call_us} and {open_us} µs: {slowdown}"
            );
        }
    }
}

#[test]
fn totals_stay_true_and_what_was_shared_out_is_marked() {
    for phases in [1, 50] {
        let rig = rig();
        rig.script.state().stop_per_call_ns = 200 * US;
        let thread = rig.thread();
        for number in 0..100 {
            thread.call("spin", Doing::User, 30 * MS);
            thread.call("calls", Doing::System, 10 * MS);
            thread.call(
                &format!("sleep {}", number % phases),
                Doing::Waiting,
                60 * MS,
            );
            (0..phases).for_each(|it| thread.call(&format!("nap {it}"), Doing::Waiting, 100 * US));
        }
        thread.end();
        let profile = rig.profile();
        let total = profile.total_time();
        let cpu = ns(total.cpu().unwrap());
        // The naps that find no room in the list are a twentieth of the time, and pass for CPU time.
        assert!(cpu.abs_diff(4000 * MS) < ns(total.wall()) / 20, "{profile}");
        for phase in profile.phases() {
            let time = phase.self_time();
            let share = time.cpu().unwrap().div_duration_f64(time.wall());
            let is_right = match phase.name() {
                "spin" | "calls" => share > 0.95,
                _ => share < 0.05,
            };
            assert!(
                is_right || phase.is_cpu_estimated(),
                "{}\n{profile}",
                phase.name()
            );
        }
        let calls = profile.phase("calls").unwrap();
        let has_system_time = calls.self_time().sys() > Some(Duration::ZERO);
        assert!(has_system_time && calls.is_split_estimated(), "{profile}");
    }
}

#[test]
fn a_unit_whose_waiting_was_not_read_has_no_cpu_time() {
    let rig = rig();
    let thread = rig.thread();
    // These teach the thread that the phase does not wait.
    (0..1000).for_each(|_| thread.call("step", Doing::User, 50 * US));
    rig.script.state().stop_per_call_ns = MS;
    for _ in 0..50 {
        let unit = thread.write(|path| path.begin_unit(id("job"), "one"));
        thread.call("step", Doing::Waiting, 50 * MS);
        thread.pop(unit);
    }
    let profile = rig.profile();
    let units = profile.slowest_units_by_kind();
    let is_true = |time: crate::Time| time.cpu().is_none_or(|cpu| cpu < time.wall() / 10);
    assert!(
        units.len() >= 3 && units.iter().all(|it| is_true(it.time())),
        "{profile}"
    );
}

#[test]
fn readings_are_exact_again_once_the_calls_are_quick() {
    let rig = rig();
    rig.script.state().stop_per_call_ns = 1000 * MS;
    let thread = rig.thread();
    thread.call("stopped", Doing::Waiting, 10 * MS);
    rig.script.state().stop_per_call_ns = 0;
    (0..11_000).for_each(|_| thread.call("repay", Doing::User, MS));
    (0..100).for_each(|_| thread.call("nap", Doing::Waiting, MS));
    let profile = rig.profile();
    let nap = profile.phase("nap").unwrap();
    assert!(!nap.is_cpu_estimated(), "{profile}");
    assert!(ns(nap.causes().unwrap().blocked()) > 99 * MS, "{profile}");
}

#[test]
fn a_first_scope_opens_one_file_even_where_calls_are_slow() {
    for call_us in [0, 30, 2000] {
        let rig = rig();
        rig.script.state().stop_per_call_ns = call_us * US;
        rig.thread().call("first", Doing::User, US);
        assert_eq!(rig.script.state().opens, 1, "{call_us} µs");
    }
}
