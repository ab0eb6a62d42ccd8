//! The chain of steps that set a build's wall time, found by walking back from its end.
//!
//! Before a step comes the dependency that ended last. Where dependencies are not known, it is the
//! step of the same tool that ended last before this one began. Time between two steps belongs to
//! the step that encloses them, which was doing work of its own or had no job free.
//!
//! Invariant: the segments cover the build from its start to its end, and do not overlap.

use super::steps::Step;
use crate::capture::kind::Kind;
use std::ops::Range;

pub struct Segment {
    pub step: usize,
    pub time: Range<u64>,
}

/// What the order of the chain rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Dependencies,
    Timing,
    Both,
}

pub struct CriticalPath {
    /// In the order of time.
    pub segments: Vec<Segment>,
    pub basis: Basis,
}

/// For each step, the steps that it encloses and that ended within it, in the order of their ends.
/// Those that only waited for another are left out.
fn children_by_end(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        let within = |&parent: &usize| !step.outlived && step.time.end <= steps[parent].time.end;
        if let Some(parent) = step.parent.filter(within).filter(|_| !step.is_bystander) {
            children[parent].push(index);
        }
    }
    for list in &mut children {
        list.sort_by_key(|&child| steps[child].time.end);
    }
    children
}

impl CriticalPath {
    pub fn of(steps: &[Step]) -> Self {
        let children = children_by_end(steps);
        let (mut segments, mut reached) = (Vec::new(), steps[0].time.end);
        let mut extend_back = |step: usize, start: u64| {
            if start < reached {
                let time = start..std::mem::replace(&mut reached, start);
                segments.push(Segment { step, time });
            }
        };
        let (mut used_dependencies, mut used_timing) = (false, false);
        let (mut within, mut next) = (0, children[0].last().copied());
        loop {
            if let Some(step) = next {
                extend_back(within, steps[step].time.end);
                (within, next) = (step, children[step].last().copied());
                continue;
            }
            let (done, step) = (within, &steps[within]);
            extend_back(done, step.time.start);
            let Some(parent) = step.parent else { break };
            // Both ways lead only to a step with a lower index, so the walk ends.
            next = match step.waited_for {
                Some(earlier) => {
                    Some(earlier).filter(|&earlier| steps[earlier].parent == step.parent)
                }
                None => {
                    let siblings = &children[parent];
                    let ended =
                        siblings.partition_point(|&other| steps[other].time.end <= step.time.start);
                    siblings[..ended]
                        .iter()
                        .copied()
                        .rfind(|&other| other < done)
                }
            };
            used_dependencies |= step.waited_for.is_some();
            // A script does run its commands in the order of their times.
            let is_guess = step.waited_for.is_none() && steps[parent].kind == Kind::Tool;
            used_timing |= is_guess && next.is_some();
            within = parent;
        }
        segments.reverse();
        let basis = match (used_dependencies, used_timing) {
            (true, false) => Basis::Dependencies,
            (true, true) => Basis::Both,
            (false, _) => Basis::Timing,
        };
        Self { segments, basis }
    }
}
