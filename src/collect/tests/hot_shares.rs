//! Hot paths' shares of CPU time, where timed samples alone would get them wrong.

use super::hot::{MS, Watched};
use super::*;
use crate::os::Usage;

/// How the machine treats the thread.
#[derive(Clone, Copy, Debug)]
enum Machine {
    Calm,
    /// It has one slice of 3 ms in four, and the watchdog misses most of its rounds.
    Crowded,
    /// It sleeps for 5 ms after each 0.4 ms of work.
    Idle,
}

/// Runs `steady`, which takes 300 ns, beside `spiky`, which takes 100 ns but once in 1,024 calls does
/// `spike` for 150 µs. Returns the profile and the true CPU time of each, and of their caller.
fn run(machine: Machine, (spike, has_causes): (Doing, bool), rounds: u64) -> (Profile, [u64; 3]) {
    let rig = Rig::plain().sampling(Sampling::ON_DEMAND);
    rig.script.state().usage = has_causes.then(Usage::default);
    let (thread, mut random) = (Watched::new(&rig), fastrand::Rng::with_seed(1));
    let (mut truth, mut next_break) = ([0; 3], 0);
    let mut work = |phase: usize, ns: u64| {
        let until_break = next_break - truth.iter().sum::<u64>().min(next_break);
        let is_preempted = matches!(machine, Machine::Crowded) && until_break < ns;
        let first = if is_preempted { until_break } else { ns };
        thread.spend(Doing::User, first);
        truth[phase] += ns;
        if is_preempted {
            thread.spend(Doing::Preempted, random.u64(6 * MS..12 * MS));
            thread
                .next_round
                .set(thread.next_round.get() + random.u64(0..3 * MS));
            thread.spend(Doing::User, ns - first);
            next_break += 3 * MS;
        } else if matches!(machine, Machine::Idle) && until_break == 0 && phase == 2 {
            thread.spend(Doing::Waiting, random.u64(4 * MS..6 * MS));
            next_break += 4 * MS / 10;
        }
    };
    let caller = thread.thread.push("caller");
    for round in 0..rounds {
        let token = thread.thread.push("steady");
        work(0, 300);
        thread.thread.pop(token);
        let token = thread.thread.push("spiky");
        match (round % 1024, spike) {
            (0, Doing::User) => work(1, 150_000),
            (0, _) => thread.spend(spike, 150_000),
            _ => work(1, 100),
        }
        thread.thread.pop(token);
        work(2, 100);
    }
    thread.thread.pop(caller);
    (rig.profile(), truth)
}

const PHASES: [&str; 3] = ["steady", "spiky", "caller"];

#[test]
fn with_rare_long_calls_each_share_is_within_three_points_or_marked() {
    for machine in [Machine::Calm, Machine::Crowded, Machine::Idle] {
        for spike in [
            (Doing::User, true),
            (Doing::Waiting, true),
            (Doing::Waiting, false),
        ] {
            let (profile, truth) = run(machine, spike, 4_000_000);
            let whole = truth.iter().sum::<u64>();
            for (name, truth) in PHASES.into_iter().zip(truth) {
                let phase = profile.phase(name).unwrap();
                let found = ns(phase.self_time().cpu().unwrap());
                let case = format!("{machine:?}, {spike:?}, {name}: {found} for {truth}");
                let is_unknown = phase.is_share_unknown();
                assert!(
                    is_unknown || found.abs_diff(truth) <= whole * 3 / 100,
                    "{case}"
                );
                assert!(!is_unknown || !matches!(machine, Machine::Calm), "{case}");
                assert!(
                    name == "caller" || phase.untimed_calls() > 3_000_000,
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn brief_sleeps_in_a_hot_path_are_its_own_waiting() {
    let (profile, _) = run(Machine::Calm, (Doing::Waiting, true), 2_000_000);
    let waiting = |name| ns(profile.phase(name).unwrap().self_time().waiting().unwrap());
    assert!(waiting("spiky") > 3 * (waiting("caller") + waiting("steady")));
}

#[test]
fn large_shares_are_marked_as_unknown_only_in_a_short_run() {
    for (rounds, is_unknown) in [(300_000, true), (4_000_000, false)] {
        let (profile, _) = run(Machine::Calm, (Doing::User, true), rounds);
        let marks = PHASES.map(|name| profile.phase(name).unwrap().is_share_unknown());
        assert_eq!(marks, [is_unknown; 3]);
        assert_eq!(profile.to_string().contains("? marks a share"), is_unknown);
    }
}
