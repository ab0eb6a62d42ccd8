//! Finding the steps that only waited for another, as `tee` does in `make | tee log`.
//!
//! Such a step uses next to no CPU time, lives beside another step of the same script, and ends
//! when that one does. A `sleep` or a download that ends in its own time is not one.

use super::steps::Step;
use crate::capture::kind::Kind;
use itertools::Itertools;

/// Two steps end together if no more than this and a twentieth of the waiting lies between their ends.
const SAME_END_NS: u64 = 50_000_000;
/// How many steps are looked at on each side, in the order of their ends. Few pipelines are longer.
const NEIGHBOURS: usize = 8;

fn is_idle(step: &Step) -> bool {
    matches!(step.kind, Kind::Run | Kind::Shell)
        && !step.encloses_others
        && step.cpu_ns.is_some_and(|ns| ns < step.wall_ns() / 10)
}

fn waited_for(step: &Step, other: &Step) -> bool {
    let together =
        (step.time.end.min(other.time.end)).saturating_sub(step.time.start.max(other.time.start));
    // Of two that are both idle, the one that comes first in a pipeline feeds the other.
    (other.index < step.index || !is_idle(other))
        && together > step.wall_ns() / 2
        && step.time.end.abs_diff(other.time.end) <= SAME_END_NS + step.wall_ns() / 20
}

pub fn mark(steps: &mut [Step]) {
    // The jobs of a build tool run side by side without reading from each other.
    let of_scripts = (steps.iter())
        .filter(|step| step.parent.is_some_and(|it| steps[it].kind != Kind::Tool))
        .sorted_by_key(|step| (step.parent, step.time.end));
    let of_scripts = Vec::from_iter(of_scripts);
    let found = of_scripts.iter().enumerate().filter(|&(at, step)| {
        let near = of_scripts[at.saturating_sub(NEIGHBOURS)..].iter();
        let mut siblings = near
            .take(2 * NEIGHBOURS + 1)
            .filter(|it| it.parent == step.parent);
        is_idle(step) && siblings.any(|other| waited_for(step, other))
    });
    for index in Vec::from_iter(found.map(|(_, step)| step.index)) {
        steps[index].is_bystander = true;
    }
}
