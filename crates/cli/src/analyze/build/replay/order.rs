//! Which of the earlier steps of its tool or script each step has to wait for.
//!
//! Ninja and cargo say so. A script's command waits for all that ended before it. For make, the
//! files that commands name give some dependencies, and the rest are inferred: a step that did not
//! start although a job was free was not ready, and a program that we do not know may read or write anything.

use super::jobs::{JobServer, is_make};
use super::work::Usage;
use crate::analyze::build::Step;
use crate::capture::kind::Kind;

/// A command with less work than this, such as `echo` or `mv`, is taken for a part of another's recipe.
const CHORE_NS: f64 = 50e6;
/// A job that stays free for this long shows that no step was ready.
const LASTING_NS: u64 = 50_000_000;

/// How to take the steps of make whose inputs and outputs are unknown.
#[derive(Clone, Copy, PartialEq)]
pub enum Unknown {
    /// Each waits for all that ended before it. Only this may carry advice.
    KeepsItsOrder,
    /// Several runs in a row of one program do not need each other, unless their times show it.
    MayOverlap,
}

/// What a step does, with all the steps within it.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    compiles: bool,
    links: bool,
    has_unknown_work: bool,
    has_tool: bool,
}

impl Contents {
    pub fn of_all(steps: &[Step], usages: &[Usage]) -> Vec<Self> {
        let mut all = vec![Self::default(); steps.len()];
        for step in steps.iter().rev() {
            let own = &mut all[step.index];
            let work = usages[step.index].even(step.wall_ns() as f64);
            match step.kind {
                Kind::Compile => own.compiles = true,
                Kind::Link | Kind::Archive => own.links = true,
                Kind::Tool => own.has_tool = true,
                _ => own.has_unknown_work |= step.is_job() && work.idle_ns + work.cpu_ns > CHORE_NS,
            }
            let own = *own;
            if let Some(parent) = step.parent.map(|parent| &mut all[parent]) {
                parent.compiles |= own.compiles;
                parent.links |= own.links;
                parent.has_unknown_work |= own.has_unknown_work;
                parent.has_tool |= own.has_tool;
            }
        }
        all
    }

    fn is_unknown(self) -> bool {
        self.has_unknown_work || self.has_tool
    }
}

/// What a step waits for, besides its `needs`.
pub struct Waits {
    /// How many of its siblings, in the order of their ends.
    pub first_ended: usize,
    pub sibling: Option<usize>,
}

/// Goes through the children of one step in the order of their starts.
pub struct Order<'a> {
    /// That of the parent, if it is a make.
    make: Option<&'a JobServer>,
    contents: &'a [Contents],
    unknown: Unknown,
    /// How many of the ended children have been looked at, and how many it takes to cover the unknown ones.
    seen: usize,
    through_unknown: usize,
    /// How many of the ended children all later ones wait for.
    gate: usize,
    last_unknown: Option<&'a str>,
}

impl<'a> Order<'a> {
    pub fn new(
        parent: &Step,
        server: Option<&'a JobServer>,
        contents: &'a [Contents],
        unknown: Unknown,
    ) -> Self {
        Self {
            make: server.filter(|_| is_make(parent)),
            contents,
            unknown,
            seen: 0,
            through_unknown: 0,
            gate: 0,
            last_unknown: None,
        }
    }

    /// `ended` are the siblings that had ended when `step` began, in the order of their ends.
    pub fn next(&mut self, step: &'a Step, ended: &[&Step]) -> Waits {
        let after = |first_ended| Waits {
            first_ended,
            sibling: None,
        };
        if step.has_known_needs() {
            return after(0);
        }
        let Some(make) = self.make else {
            return after(ended.len());
        };
        for (at, other) in ended.iter().enumerate().skip(self.seen) {
            if self.contents[other.index].is_unknown() {
                self.through_unknown = at + 1;
            }
        }
        self.seen = ended.len();
        let was_held_back = ended.last().is_some_and(|last| {
            let before = last.time.end.saturating_sub(LASTING_NS)..last.time.end;
            !step.needs.contains(&last.index)
                && make.load.time_with_at_most(make.jobs - 1, before) > LASTING_NS * 9 / 10
        });
        let own = self.contents[step.index];
        if own.is_unknown() {
            let is_repeat = self.last_unknown.replace(&step.name) == Some(&step.name);
            if was_held_back || own.has_tool || !is_repeat || self.unknown == Unknown::KeepsItsOrder
            {
                self.gate = ended.len();
            }
        } else if own.compiles || own.links {
            self.last_unknown = None;
            self.gate = match was_held_back {
                true => ended.len(),
                false => self.gate.max(self.through_unknown),
            };
            if !own.compiles && step.needs.is_empty() {
                return after(ended.len());
            }
        } else {
            // A quick program that this build made, such as a generator, is no mere chore.
            if !step.needs.is_empty() {
                self.gate = ended.len();
            }
            return Waits {
                first_ended: self.gate,
                sibling: ended.last().map(|last| last.index),
            };
        }
        after(self.gate)
    }
}
