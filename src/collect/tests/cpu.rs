//! User, system and waiting time.

use super::*;
use crate::clock::script::TICKS_PER_NS;

const KINDS: [(&str, Doing); 3] = [
    ("spin", Doing::User),
    ("calls", Doing::System),
    ("sleep", Doing::Waiting),
];

/// User, system and waiting time, in percent of the phase's wall time.
fn shares(profile: &Profile, name: &str) -> [f64; 3] {
    let time = profile.phase(name).unwrap().self_time();
    [time.user(), time.sys(), time.waiting()]
        .map(|part| 100.0 * part.unwrap().div_duration_f64(time.wall()))
}

fn cycle(rig: &Rig, length_ns: u64) -> Profile {
    rig.script.state().cpu_read_ns = 600;
    let thread = rig.thread();
    for round in 0..2_000_000_000 / 3 / length_ns {
        // Uneven, so that the rounds do not keep step with the kernel's tick.
        KINDS.into_iter().for_each(|(name, doing)| {
            thread.call(name, doing, length_ns + round * 7919 % (length_ns / 4))
        });
    }
    thread.end();
    rig.profile()
}

#[test]
fn phases_are_told_apart_within_the_budget_at_every_length() {
    for length_ns in [30_000, 50_000, 100_000, 500_000, 5_000_000] {
        let rig = Rig::plain();
        let profile = cycle(&rig, length_ns);
        for (index, (name, _)) in KINDS.into_iter().enumerate() {
            assert!(
                shares(&profile, name)[index] > 95.0,
                "{name} of {length_ns} ns:\n{profile}"
            );
        }
        assert!(rig.script.state().cpu_reads * 600 < ns(profile.total_time().wall()) / 100);
        assert_eq!(
            profile.phase("sleep").unwrap().is_cpu_estimated(),
            length_ns < 80_000,
            "{length_ns}"
        );
    }
}

#[test]
fn brief_waits_are_placed_once_they_prove_common_and_always_in_the_exact_mode() {
    let waiting = |mode| {
        let rig = Rig::new(mode, Limits::DEFAULT);
        let thread = rig.thread();
        for _ in 0..50_000 {
            thread.call("pipe", Doing::Waiting, 10_000);
        }
        thread.end();
        let profile = rig.profile();
        (
            ns(profile
                .phase("pipe")
                .unwrap()
                .self_time()
                .waiting()
                .unwrap()),
            profile.health().unplaced_wait_ns,
        )
    };
    assert_eq!(waiting(CpuMode::Exact), (500_000_000, 0));
    let (placed, unplaced) = waiting(CpuMode::Sampled);
    assert_eq!(placed + unplaced, 500_000_000);
    assert!(unplaced < 10_000_000, "{unplaced}");
}

#[test]
fn a_quiet_threads_open_phase_is_measured_from_outside() {
    for (index, (name, doing)) in KINDS.into_iter().enumerate() {
        let rig = Rig::plain();
        let thread = rig.thread();
        let token = thread.push(name);
        rig.script.spend(doing, 1_000_000_000);
        assert_eq!(shares(&rig.profile(), name)[index], 100.0);
        rig.script.spend(doing, 1_000_000_000);
        thread.pop(token);
        assert_eq!(shares(&rig.profile(), name)[index], 100.0);
    }
}

#[test]
fn wall_only_never_reads_the_cpu_clock() {
    let rig = Rig::new(CpuMode::WallOnly, Limits::DEFAULT);
    assert_eq!(cycle(&rig, 5_000_000).total_time().cpu(), None);
    assert_eq!(rig.script.state().cpu_reads, 0);
}

#[test]
fn a_clock_refused_halfway_leaves_wall_time() {
    let rig = Rig::plain();
    let thread = rig.thread();
    thread.call("step", Doing::Waiting, 1_000_000);
    rig.script.state().refuses_cpu = true;
    thread.call("step", Doing::Waiting, 1_000_000);
    let time = rig.profile().phase("step").unwrap().self_time();
    assert_eq!((ns(time.wall()), time.cpu()), (2_000_000, None));
}

#[test]
fn ticks_that_come_at_an_offset_are_found_and_each_goes_to_its_own_phase() {
    for offset_ns in [0, 700_000, 2_000_000, 3_900_000] {
        let rig = Rig::plain();
        rig.script.state().tick_offset_ns = Some(offset_ns);
        let timer = &rig.engine.lanes.context.kernel_timer;
        timer.watch(rig.script);
        let profile = cycle(&rig, 500_000);
        assert!(shares(&profile, "spin")[0] > 95.0, "{offset_ns}\n{profile}");
        assert!(
            shares(&profile, "calls")[1] > 95.0,
            "{offset_ns}\n{profile}"
        );
        assert_eq!(profile.runs()[0].notes(), [""; 0]);
    }
}

#[test]
fn an_offset_that_is_found_too_late_gets_a_note() {
    for (offset_ns, notes) in [(0, 0), (2_000_000, 1)] {
        let rig = Rig::plain();
        rig.script.state().tick_offset_ns = Some(offset_ns);
        let profile = cycle(&rig, 500_000);
        let is_about_split = |note: &&String| note.contains("system time is rough");
        let found = profile.runs()[0].notes().iter().filter(is_about_split);
        assert_eq!(found.count(), notes);
    }
}

#[test]
fn a_coarse_cpu_clock_invents_no_waiting_and_marks_short_phases() {
    let script = Script::starting_at(0);
    script.state().cpu_step_ns = Some(10_000_000);
    let rig = Rig::on(script, CpuMode::Sampled, Limits::DEFAULT);
    let thread = rig.thread();
    for _ in 0..1000 {
        thread.call("busy", Doing::User, 1_000_000);
    }
    thread.call("asleep", Doing::Waiting, 1_000_000_000);
    let profile = rig.profile();
    assert_eq!(shares(&profile, "busy")[2], 0.0);
    assert!(shares(&profile, "asleep")[2] >= 99.0);
    let is_estimate = |name| profile.phase(name).unwrap().is_cpu_estimated();
    assert_eq!(["busy", "asleep"].map(is_estimate), [true, false]);
    assert!(profile.runs()[0].notes()[0].contains("steps of up to 10"));
}

/// A kernel like that of Windows, whose exact clock counts `cycles_per_ns`.
fn with_hidden_ticks(cycles_per_ns: u64) -> Rig {
    let script = Script::starting_at(0);
    script.state().hides_ticks = true;
    script.state().tick_offset_ns = Some(1_700_000);
    script.state().cpu_step_ns = Some(16_000_000);
    script.state().cycles_per_ns = Some(cycles_per_ns);
    Rig::on(script, CpuMode::Sampled, Limits::DEFAULT)
}

#[test]
fn cycles_stand_in_for_a_coarse_cpu_clock_only_if_they_are_the_counters_ticks() {
    let profile = cycle(&with_hidden_ticks(TICKS_PER_NS), 500_000);
    assert!(shares(&profile, "sleep")[2] > 99.0, "{profile}");
    assert!(shares(&profile, "spin")[2] < 1.0, "{profile}");
    assert!(!profile.phase("sleep").unwrap().is_cpu_estimated());
    assert_eq!(profile.runs()[0].notes(), [""; 0]);

    let profile = cycle(&with_hidden_ticks(TICKS_PER_NS + 1), 500_000);
    assert!(profile.phase("sleep").unwrap().is_cpu_estimated());
    assert!(profile.runs()[0].notes()[0].contains("steps of up to 16"));
}

#[test]
fn a_quiet_threads_cycles_are_read_from_outside() {
    let rig = with_hidden_ticks(TICKS_PER_NS);
    rig.thread().push("half");
    rig.script.spend(Doing::User, 5_000_000);
    rig.script.spend(Doing::Waiting, 5_000_000);
    assert_eq!(shares(&rig.profile(), "half")[2].round(), 50.0);
}

#[test]
fn with_hidden_ticks_long_calls_have_their_own_split_and_short_ones_share_theirs() {
    let rig = with_hidden_ticks(TICKS_PER_NS);
    let thread = rig.thread();
    for _ in 0..20 {
        thread.call("long calls", Doing::System, 100_000_000);
        thread.call("long spin", Doing::User, 100_000_000);
        for round in 0..500 {
            thread.call("short calls", Doing::System, 50_000);
            thread.call("short spin", Doing::User, 140_000 + round * 40);
        }
    }
    thread.end();
    let profile = rig.profile();
    for (name, system) in [
        ("long calls", 95.0..100.1),
        ("long spin", 0.0..5.0),
        ("short calls", 20.0..30.0),
        ("short spin", 20.0..30.0),
    ] {
        assert!(system.contains(&shares(&profile, name)[1]), "{profile}");
        assert!(profile.phase(name).unwrap().is_split_estimated());
    }
    let in_all = ns(profile.total_time().sys().unwrap());
    assert!(in_all.abs_diff(2_500_000_000) < 100_000_000, "{profile}");
}
