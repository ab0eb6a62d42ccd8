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
