//! Totals that cover all units, and not only the slowest.

use super::*;
use crate::time::Nanos;

#[test]
fn a_kind_has_the_queued_time_of_all_its_units() {
    let rig = Rig::plain();
    let thread = rig.thread();
    let unit = |kind, queued: Option<u64>| {
        let unit = thread.write(|path| path.begin_unit(id(kind), "a name"));
        if let Some(queued) = queued {
            thread.write(|path| path.set_unit_queued(unit, Nanos(queued)));
        }
        rig.work(1000);
        thread.pop(unit);
    };
    for number in 0..100 {
        unit("job", Some(number * 1000));
        unit("job", None);
        unit("never waited", Some(0));
        unit("never told", None);
    }
    let profile = rig.profile();
    let queued = |kind| {
        let mut kinds = profile.units().iter();
        let kind = kinds.find(|it| it.whole().name() == kind).unwrap();
        kind.queued().map(|(units, time)| (units, ns(time)))
    };
    assert_eq!(
        ["job", "never waited", "never told"].map(queued),
        [Some((100, 4_950_000)), Some((100, 0)), None]
    );
}

/// Each group of units as its kind, its labels, its count, and its wall, CPU and queued time.
fn groups(profile: &Profile) -> Vec<String> {
    let line = |(labels, units): (_, Stats)| {
        let (time, queued) = (units.total_time(), units.queued().map(|it| ns(it.1)));
        let times = (ns(time.wall()), time.cpu().map(ns), queued);
        format!("{} {labels:?} {} {times:?}", units.name(), units.count())
    };
    let groups = profile.units_grouped_by(|_, labels| labels);
    groups.into_iter().map(line).collect()
}

impl Actor<'_> {
    /// A unit that was queued for 7 ns, works for a millisecond and then sleeps for `sleep_ns`.
    fn labelled(&self, name: &str, labels: &[(&str, &str)], sleep_ns: u64) {
        let unit = self.write(|path| path.begin_unit(id("request"), name));
        for (key, value) in labels {
            self.write(|path| path.set_unit_label(unit, key, value));
        }
        self.write(|path| path.set_unit_queued(unit, Nanos(7)));
        self.rig.work(1_000_000);
        self.rig.script.spend(Doing::Waiting, sleep_ns);
        self.pop(unit);
    }
}

#[test]
fn every_unit_is_in_the_totals_of_its_labels() {
    let rig = Rig::new(CpuMode::Exact, Limits::DEFAULT);
    let (route, odd) = (("route", "/a"), ("o=d,d\\", "é,=\\"));
    let serve = || {
        let thread = rig.thread();
        for _ in 0..10 {
            thread.labelled("", &[route, odd], 0);
            thread.labelled("", &[odd, ("route", "replaced"), route], 0);
            thread.labelled("", &[route], 4_000_000);
            thread.labelled("", &[], 1_000_000);
        }
        thread.end();
        rig.profile()
    };
    let expected = [
        "request Some({}) 10 (20000000, Some(10000000), Some(70))",
        r#"request Some({"o=d,d\\": "é,=\\", "route": "/a"}) 20 (20000000, Some(20000000), Some(140))"#,
        r#"request Some({"route": "/a"}) 10 (50000000, Some(10000000), Some(70))"#,
    ];
    let (first, second) = (serve(), serve());
    let stored = Profile::from_json(&first.collapsed().to_json()).unwrap();
    for profile in [&first, &second.since(&first), &stored] {
        assert_eq!(groups(profile), expected);
        let [kind] = profile.units() else { panic!() };
        assert_eq!((kind.whole().count(), kind.phases().len()), (40, 1));
        assert!(!format!("{profile}{:?}", profile.table()).contains("(labels)"));
    }
}

#[test]
fn a_label_with_endless_values_does_not_crowd_out_another() {
    let rig = Rig::plain();
    let thread = rig.thread();
    for number in 0..1000 {
        let half = ["early", "late"][number / 500];
        thread.labelled("", &[("id", &number.to_string()), ("half", half)], 0);
    }
    let profile = rig.profile();
    let counts = |key: &str| {
        let groups = profile.units_grouped_by(|_, labels| labels.unwrap()[key].clone());
        Vec::from_iter(groups.into_iter().map(|it| (it.0, it.1.count())))
    };
    assert_eq!(
        counts("half"),
        [("early".into(), 500), ("late".into(), 500)]
    );
    assert_eq!(
        (counts("id").len(), &counts("id")[0]),
        (65, &("(other)".into(), 936))
    );
}

#[test]
fn units_whose_labels_find_no_room_are_still_counted() {
    let rig = Rig::new(CpuMode::Sampled, TINY);
    let thread = rig.thread();
    for number in 0..40 {
        thread.labelled("", &[("crowd", &number.to_string())], 0);
    }
    let groups = rig.profile().units_grouped_by(|_, labels| labels.is_some());
    let [(false, shared), (true, own)] = &groups[..] else {
        panic!("{groups:?}")
    };
    assert_eq!(shared.count() + own.count(), 40);
    assert_eq!(rig.profile().health().skipped, 0);
}

#[test]
fn a_slow_unit_is_held_for_a_minute_and_then_gives_way_to_a_later_one() {
    const SECOND: u64 = 1_000_000_000;
    let rig = Rig::plain();
    let thread = rig.thread();
    let held_after = |name, pause, length| {
        rig.script.spend(Doing::Waiting, pause * SECOND);
        thread.labelled(name, &[], length * SECOND);
        rig.profile().runs()[0].lately_slow_units[0].name.clone()
    };
    for (name, length) in [("cold", 7), ("colder", 8), ("coldest", 9)] {
        assert_eq!(held_after(name, 0, length), name);
    }
    assert_eq!(held_after("usual", 30, 0), "coldest");
    // It is not among the three slowest of the run.
    assert_eq!(held_after("spike", 40, 1), "spike");
    assert_eq!(held_after("usual", 5, 0), "spike");
}
