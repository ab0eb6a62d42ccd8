//! Hot paths, whose calls are counted and only sampled.

use super::*;
use crate::fold::{RunTotals, Trigger};
use std::cell::Cell;

pub(super) const MS: u64 = 1_000_000;

/// A scripted thread, with a watchdog that comes once a millisecond.
pub(super) struct Watched<'a> {
    pub thread: Actor<'a>,
    pub next_round: Cell<u64>,
}

impl<'a> Watched<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let next_round = Cell::new(rig.script.state().ns + MS);
        let thread = rig.thread();
        Self { thread, next_round }
    }

    pub fn spend(&self, doing: Doing, mut ns: u64) {
        let rig = self.thread.rig;
        loop {
            let until_round = self.next_round.get() - rig.script.state().ns;
            rig.script.spend(doing, ns.min(until_round));
            let Some(left) = ns.checked_sub(until_round) else {
                return;
            };
            rig.engine.lanes.look_at_threads();
            // The real watchdog's period varies too, so that it cannot fall in step with the work.
            let round = self.next_round.get();
            let jitter = (round.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % (MS / 2);
            self.next_round.set(round + MS * 3 / 4 + jitter);
            ns = left;
        }
    }

    /// A call that works for `ns` itself, and then runs `within`.
    pub fn call_around(&self, name: &str, ns: u64, within: impl FnOnce()) {
        let token = self.thread.push(name);
        self.spend(Doing::User, ns);
        within();
        self.thread.pop(token);
    }

    /// Calls that each have 3 ns of their caller's work after them.
    pub fn repeat(&self, name: &str, calls: u64, ns: u64) {
        for _ in 0..calls {
            self.call_around(name, ns, || ());
            self.spend(Doing::User, 3);
        }
    }
}

fn rig() -> Rig {
    Rig::plain().sampling(Sampling::ALWAYS)
}

#[track_caller]
pub(super) fn assert_near(found: u64, truth: u64, percent: u64) {
    assert!(
        found.abs_diff(truth) <= truth * percent / 100,
        "{found} for {truth}"
    );
}

#[test]
fn nested_and_recursive_paths_get_exact_counts_and_their_own_times() {
    fn descend(thread: &Watched, levels: u32) {
        if levels > 0 {
            thread.call_around("recursive", 7, || descend(thread, levels - 1));
        }
    }
    let (rig, rounds) = (rig(), 50_000);
    let thread = Watched::new(&rig);
    thread.call_around("loop", 0, || {
        for round in 0..rounds {
            thread.call_around("outer", 20, || thread.call_around("inner", 5, || ()));
            descend(&thread, 4);
            thread.call_around("long", 1000, || ());
            thread.spend(Doing::User, 11);
            if round % 10_000 == 0 {
                drop(rig.profile());
            }
        }
    });
    let profile = rig.profile();
    for (name, calls, each) in [
        ("outer", 1, 20),
        ("inner", 1, 5),
        ("recursive", 4, 7),
        ("long", 1, 1000),
    ] {
        let phase = profile.phase(name).unwrap();
        assert_eq!(phase.count(), calls * rounds);
        assert_near(figures(&phase).1, calls * rounds * each, 1);
        assert!(phase.untimed_calls() > phase.count() * 8 / 10, "{name}");
        assert_eq!(phase.elapsed(), None);
    }
    let whole = rounds * (25 + 28 + 1000 + 11);
    let caller = profile.phase("loop").unwrap();
    assert_eq!(
        (figures(&caller).2, ns(profile.total_time().wall())),
        (whole, whole)
    );
    assert!(caller.is_self_time_estimated() && caller.untimed_calls() == 0);
    assert_eq!(Profile::from_json(&profile.to_json()).unwrap(), profile);
    let report = profile.to_string();
    let row = report
        .lines()
        .find(|line| line.trim_start().starts_with("inner"));
    assert_eq!(row.unwrap().matches("~250 µs").count(), 3, "{report}");
}

#[test]
fn work_that_repeats_with_a_period_has_the_right_mean_and_percentiles() {
    for period in [2, 3, 8, 32] {
        let (rig, calls) = (rig(), 9600 * 32);
        let thread = Watched::new(&rig);
        for _ in 0..calls / period {
            thread.repeat("step", period - 1, 40);
            thread.repeat("step", 1, 400);
        }
        let step = rig.profile().phase("step").unwrap();
        assert_near(figures(&step).1, calls * 40 + calls / period * 360, 10);
        assert_near(ns(step.percentile(99.0).unwrap()), 400, 5);
        assert_near(step.lengths().map(|(_, calls)| calls).sum(), calls, 1);
    }
}

#[test]
fn a_stall_is_in_the_maximum_and_the_total_once_and_sets_off_a_trace() {
    for doing in [Doing::User, Doing::Waiting] {
        let (rig, limit) = (rig(), Duration::from_millis(4));
        let triggers = [Trigger {
            phase: Some("outer".into()),
            limit,
        }];
        (rig.engine).keep_history(1 << 20, Box::leak(Box::new(triggers)));
        let thread = Watched::new(&rig);
        let usual = || {
            (0..30_000)
                .for_each(|_| thread.call_around("outer", 10, || thread.repeat("inner", 1, 10)))
        };
        usual();
        thread.call_around("outer", 10, || {
            thread.call_around("inner", 0, || {
                thread.spend(doing, 3 * MS);
                let so_far = rig.profile();
                assert!(figures(&so_far.phase("inner").unwrap()).1 > 2 * MS);
                assert_eq!(ns(so_far.total_time().wall()), 3 * MS + 690_010);
                thread.spend(doing, 2 * MS);
            })
        });
        usual();
        let profile = rig.profile();
        let [outer, inner] = ["outer", "inner"].map(|name| profile.phase(name).unwrap());
        for phase in [&outer, &inner] {
            assert_eq!(phase.count(), 60_001);
            assert_near(ns(phase.max().unwrap()), 5 * MS, 1);
        }
        assert_near(figures(&inner).1, 5 * MS + 600_000, 1);
        let waited = if doing == Doing::Waiting { 5 * MS } else { 0 };
        assert_eq!(inner.self_time().waiting().map(ns), Some(waited));
        let take = |totals: &mut RunTotals| totals.triggers.slow_call.take();
        let overrun = rig.engine.with_totals(Duration::ZERO, take).flatten();
        assert!(overrun.unwrap().description().starts_with("outer took 5.0"));
    }
}

#[test]
fn waiting_that_the_watchdog_missed_does_not_become_cpu_time_at_the_next_stall() {
    let rig = rig();
    let thread = Watched::new(&rig);
    thread.repeat("step", 30_000, 10);
    // The watchdog has no core either, so it makes no round during this wait.
    rig.script.spend(Doing::Waiting, 50 * MS);
    thread.next_round.set(rig.script.state().ns + MS);
    thread.repeat("step", 30_000, 10);
    thread.call_around("step", 0, || thread.spend(Doing::Waiting, 5 * MS));
    let whole = rig.profile().total_time();
    assert_near(whole.waiting().map_or(0, ns), 55 * MS, 1);
    assert_near(whole.cpu().map_or(0, ns), 60_000 * 13, 1);
}

#[test]
fn a_stall_that_a_snapshot_saw_and_the_thread_missed_counts_once() {
    for unnoticed_ms in [0, 30] {
        let rig = rig();
        let (thread, start) = (Watched::new(&rig), rig.script.state().ns);
        let assert_totals_are_true = || {
            let (time, state) = (rig.profile().total_time(), rig.script.state());
            assert_near(ns(time.wall()), state.ns - start, 1);
            assert!(ns(time.cpu().unwrap()) <= state.cpu_ns, "{time:?}");
        };
        thread.repeat("step", 100_000, 20);
        let token = thread.thread.push("step");
        // The watchdog has no core either, at first.
        rig.script.spend(Doing::Preempted, unnoticed_ms * MS);
        thread.next_round.set(rig.script.state().ns + MS / 2);
        thread.spend(Doing::Preempted, 50 * MS);
        assert_totals_are_true();
        // The thread had looked for the watchdog's flag just before it lost its core.
        let table = thread.thread.hot_table().unwrap();
        table.pop_without_check_in(token);
        thread.repeat("step", 100_000, 20);
        assert_totals_are_true();
        thread.call_around("step", 0, || thread.spend(Doing::Preempted, 100 * MS));
        thread.thread.call("last", Doing::User, MS);
        assert_totals_are_true();
    }
}

#[test]
fn a_callers_own_long_stretch_is_no_stall_of_its_hot_paths() {
    let rig = rig();
    let thread = Watched::new(&rig);
    thread.call_around("caller", 0, || {
        for _ in 0..5 {
            thread.repeat("step", 5000, 10);
            thread.spend(Doing::Waiting, 20 * MS);
        }
    });
    let step = rig.profile().phase("step").unwrap();
    assert_eq!(
        (step.max().map(ns), step.self_time().waiting().map(ns)),
        (Some(10), Some(0))
    );
    assert_near(figures(&step).1, 250_000, 1);
}

#[test]
fn calls_that_are_often_too_long_for_a_sample_still_add_up() {
    let rig = rig();
    let thread = Watched::new(&rig);
    for round in 0..2000 {
        thread.repeat("allocate", 200 + round * 7919 % 400, 20);
        thread.repeat("allocate", 1, 200_000);
        thread.spend(Doing::User, 300_000 + round * 104_729 % 200_000);
    }
    let allocate = rig.profile().phase("allocate").unwrap();
    assert!(allocate.untimed_calls() > allocate.count() / 2);
    assert_near(
        figures(&allocate).1,
        2000 * 200_000 + (allocate.count() - 2000) * 20,
        15,
    );
}

#[test]
fn a_path_that_gets_slower_or_cools_is_timed_again_and_one_that_is_neither_never_stops() {
    for (length, pause) in [(10_000, 0), (200_000, 0), (10, 400_000), (10, 3 * MS)] {
        let rig = rig();
        let thread = Watched::new(&rig);
        let later_calls = |name, calls| {
            for _ in 0..calls {
                thread.repeat(name, 1, length);
                thread.spend(Doing::User, pause);
            }
        };
        thread.repeat("changes", 10_000, 10);
        later_calls("changes", 2000);
        let before = rig.profile();
        assert!(before.phase("changes").unwrap().untimed_calls() > 8000);
        later_calls("changes", 2000);
        later_calls("never hot", 2000);
        let since = rig.profile().since(&before);
        for phase in ["changes", "never hot"].map(|name| since.phase(name).unwrap()) {
            let all = 2000 * length;
            assert_eq!(
                (figures(&phase), phase.untimed_calls()),
                ((2000, all, all), 0)
            );
        }
    }
}

#[test]
fn other_events_within_an_untimed_call_stand_under_it() {
    let rig = rig();
    let thread = Watched::new(&rig);
    thread.repeat("allocate", 5000, 10);
    thread.call_around("allocate", 10, || {
        thread.call_around("collect", 2 * MS, || ());
        thread.thread.write(|path| path.add_bytes(64));
        thread.thread.recorder.try_add_bytes(1).unwrap();
        let laps = thread.thread.write(|path| path.begin_laps());
        thread.thread.lap(laps, "sweep", Doing::User, 500);
        thread.thread.pop(laps);
    });
    let profile = rig.profile();
    let within =
        ["collect", "sweep"].map(|it| figures(&profile.path(&["allocate", it]).unwrap()).2);
    let allocate = profile.phase("allocate").unwrap();
    assert_eq!((within, allocate.bytes()), ([2 * MS, 500], 65));
    assert_eq!(figures(&allocate), (5001, 50_010, 2 * MS + 50_510));
    assert_eq!(allocate.max().map(ns), Some(2 * MS));
}

#[test]
fn a_unit_has_the_exact_counts_of_its_hot_paths_and_marks_their_times() {
    let rig = rig();
    let thread = Watched::new(&rig);
    for calls in [5000, 9000, 7000] {
        let unit = thread
            .thread
            .write(|path| path.begin_unit(id("method"), "name"));
        thread.repeat("emit", calls, 10);
        thread.thread.pop(unit);
    }
    let profile = rig.profile();
    let slowest = profile.slowest_units()[0].phases();
    let emit = slowest.iter().find(|phase| phase.name() == "emit").unwrap();
    assert_eq!(
        (emit.count(), ns(emit.self_time()), emit.is_estimated()),
        (9000, 90_000, true)
    );
    let of_kind = profile.units()[0]
        .phases()
        .iter()
        .find(|phase| phase.name() == "emit");
    assert!(of_kind.is_some_and(|emit| emit.count() == 21_000 && emit.untimed_calls() > 19_000));
}

#[test]
fn a_forked_child_closes_the_untimed_calls_that_it_inherits() {
    let (parents, childs) = (rig(), rig());
    let parent = Watched::new(&parents);
    for _ in 0..5000 {
        parent.call_around("outer", 10, || parent.repeat("inner", 1, 10));
    }
    let tokens = ["outer", "inner", "fork"].map(|name| parent.thread.push(name));
    assert!(tokens[1].0 >> 63 == 1, "the call is untimed");
    let child = childs.thread();
    child.write(|path| path.inherit(&parent.thread.recorder.lane().shared, true));
    for token in tokens.into_iter().rev() {
        childs.work(100);
        child.pop(token);
    }
    let profile = childs.profile();
    assert_eq!(
        tree(&profile),
        [
            "outer (0, 100, 300)",
            "  inner (0, 100, 200)",
            "    fork (0, 100, 100)"
        ]
    );
    assert!(!profile.to_string().contains("Misuse"));
}

#[test]
fn calls_too_short_to_time_are_marked_unless_they_are_sampled() {
    for (rig, is_marked) in [(Rig::plain(), true), (rig(), false)] {
        rig.script.state().read_ns = 5;
        let thread = rig.thread();
        for _ in 0..20_000 {
            thread.call("tiny", Doing::User, 20);
            thread.call("large", Doing::User, 2000);
        }
        let profile = rig.profile();
        let marks = ["tiny", "large"].map(|it| profile.phase(it).unwrap().is_too_short_to_time());
        assert_eq!(marks, [is_marked, false]);
        assert_eq!(
            profile.to_string().contains("too short to time well"),
            is_marked
        );
    }
}
