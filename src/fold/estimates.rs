//! The time of a thread's untimed calls. Only the collector uses this.
//!
//! There are two witnesses. Each timed *sample* stands for the calls since the one before it. Samples are
//! plentiful even for a path with a tiny share, but they miss rare long calls, and are a few nanoseconds off.
//! The watchdog's *looks* have neither fault, but there is only one for each millisecond. So the samples
//! are believed until the looks at their phase, over all threads, differ by more than chance would.

use super::run_totals::ByPhase;
use crate::phase::PhaseId;
use crate::time::Ticks;
use crate::tree::{Edge, Node};
use std::collections::{BTreeMap, HashMap};

/// A difference of up to this many standard deviations is put down to chance.
const CHANCE: f64 = 1.5;

/// A time in ticks, according to each witness.
#[derive(Clone, Copy, Default, PartialEq)]
struct Witnesses {
    samples: f64,
    looks: f64,
}

impl Witnesses {
    fn add(&mut self, other: Self, sign: f64) {
        self.samples += sign * other.samples;
        self.looks += sign * other.looks;
    }
}

/// What the samples and the looks of all of a run's threads have shown.
#[derive(Default)]
pub(crate) struct Evidence {
    pub looks: u64,
    /// The CPU time that all those stand for.
    pub watched: Ticks,
    /// The self time of each phase's untimed calls.
    phases: ByPhase<Witnesses>,
}

impl Evidence {
    /// How far the looks at a phase are believed over its samples, from 0 to 1.
    fn trust_in_looks(&self, phase: PhaseId) -> f64 {
        let Some(own) = self.phases.get(&phase).filter(|_| self.looks > 0) else {
            return 0.0;
        };
        let watched = self.watched.as_f64().max(1.0);
        let (each, time) = (
            watched / self.looks as f64,
            own.samples.abs().max(own.looks.abs()),
        );
        let share = own.samples.min(own.looks).clamp(0.0, watched) / watched;
        let variance = each * (time * (1.0 - share) + each);
        let by_chance = CHANCE.powi(2) * variance / (own.looks - own.samples).powi(2).max(1.0);
        (1.0 - by_chance.powi(2)).max(0.0)
    }
}

#[derive(Default)]
struct Estimate {
    /// All of the path's untimed calls.
    calls: u64,
    /// Those that samples stand for, and their time.
    sampled_calls: u64,
    sampled_time: Ticks,
    looked_time: Ticks,
    /// The self time that the run's evidence has been given.
    reported: Witnesses,
    /// How much of the estimate `take_growth` has given out.
    taken: Ticks,
    /// The path's own times when it last did.
    taken_for: Witnesses,
}

impl Estimate {
    /// Calls since the last sample are taken to be of the mean length.
    fn total_time(&self) -> Witnesses {
        let calls = self.calls.max(self.sampled_calls) as f64;
        Witnesses {
            samples: self.sampled_time.as_f64() * calls / self.sampled_calls.max(1) as f64,
            looks: self.looked_time.as_f64(),
        }
    }
}

#[derive(Default)]
pub(super) struct Estimates(BTreeMap<Node, Estimate>);

impl Estimates {
    pub fn add_samples(&mut self, node: Node, calls: u64, time: Ticks) {
        if calls > 0 || time != Ticks::ZERO {
            let estimate = self.0.entry(node).or_default();
            estimate.sampled_calls = estimate.sampled_calls.saturating_add(calls);
            estimate.sampled_time += time;
        }
    }

    pub fn add_looks(&mut self, node: Node, time: Ticks) {
        if time != Ticks::ZERO {
            self.0.entry(node).or_default().looked_time += time;
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.0.keys().copied()
    }

    pub fn has(&self, node: Node) -> bool {
        self.0.contains_key(&node)
    }

    /// The untimed calls of `node` that have been added so far.
    pub fn calls(&self, node: Node) -> u64 {
        self.0.get(&node).map_or(0, |estimate| estimate.calls)
    }

    pub fn add_calls(&mut self, node: Node, calls: u64) {
        self.0.entry(node).or_default().calls += calls;
    }

    /// Each path whose total time has grown since the last call, and by how much.
    pub fn take_growth(
        &mut self,
        edge: impl Fn(Node) -> Edge,
        evidence: &mut Evidence,
    ) -> Vec<(Node, Ticks)> {
        // A child has a higher number than its parent, so going backwards meets all children first.
        let mut of_children = HashMap::<Node, Witnesses>::new();
        for (&node, estimate) in self.0.iter_mut().rev() {
            let (mut own, Edge { parent, phase }) = (estimate.total_time(), edge(node));
            of_children.entry(parent).or_default().add(own, 1.0);
            own.add(of_children.remove(&node).unwrap_or_default(), -1.0);
            let of_phase = evidence.phases.entry(phase).or_default();
            of_phase.add(own, 1.0);
            of_phase.add(std::mem::replace(&mut estimate.reported, own), -1.0);
        }
        let (mut of_children, mut growth) = (HashMap::<Node, f64>::new(), Vec::new());
        for (&node, estimate) in self.0.iter_mut().rev() {
            let (Witnesses { samples, looks }, Edge { parent, phase }) =
                (estimate.reported, edge(node));
            let own = samples + evidence.trust_in_looks(phase) * (looks - samples);
            let total = own + of_children.remove(&node).unwrap_or_default();
            *of_children.entry(parent).or_default() += total;
            let total = Ticks(total.round() as i64);
            // A path that has had no untimed call since then must not gain time from other threads' evidence.
            let times = estimate.total_time();
            if std::mem::replace(&mut estimate.taken_for, times) != times && total > estimate.taken
            {
                growth.push((node, total - std::mem::replace(&mut estimate.taken, total)));
            }
        }
        growth
    }
}
