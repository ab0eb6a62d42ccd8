//! Which phases take the time in each kind of unit.

use std::cmp::Reverse;
use std::time::Duration;
use timevar::{Profile, Stats};
use timevar_profile::report::Selection;

pub struct KindPhases<'a> {
    pub kind: &'a str,
    pub total: Duration,
    /// Each phase's self time, longest first. The name is `None` for the time in no phase.
    pub phases: Vec<(Option<&'a str>, Duration)>,
    /// How many shorter phases there are, and their time.
    pub rest: (usize, Duration),
}

/// The kinds that have phases, longest first.
pub fn phases_by_kind<'a>(profile: &'a Profile, selection: Selection) -> Vec<KindPhases<'a>> {
    let mut kinds = Vec::new();
    for units in profile.units() {
        let (kind, wall) = (units.whole().name(), |phase: &Stats| {
            phase.total_time().wall()
        });
        if units.phases().iter().all(|phase| phase.name() == kind) {
            continue;
        }
        // Within a kind of unit, a phase's time includes that of the phases declared as its parts.
        let own = |phase: &'a Stats| {
            let parts = units
                .phases()
                .iter()
                .filter(|part| part.parent() == Some(phase.name()));
            let time = parts.map(wall).fold(wall(phase), Duration::saturating_sub);
            (Some(phase.name()).filter(|&name| name != kind), time)
        };
        let mut phases =
            Vec::from_iter(units.phases().iter().map(own).filter(|it| !it.1.is_zero()));
        phases.sort_by_key(|&(_, time)| Reverse(time));
        let rest = phases.split_off(selection.limit().min(phases.len()));
        let rest = (rest.len(), rest.iter().map(|&(_, time)| time).sum());
        kinds.push(KindPhases {
            kind,
            total: wall(units.whole()),
            phases,
            rest,
        });
    }
    kinds.sort_by_key(|kind| Reverse(kind.total));
    kinds
}
