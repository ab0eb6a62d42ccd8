//! A phase's measured CPU time, shared among the code that was sampled in it.
//!
//! Invariant: the stacks of a call path add up to that path's own CPU time, to the nanosecond.

use crate::code::Location;
use crate::raw::sort_by_key;
use crate::{Profile, Run, recursion};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;
use std::time::Duration;

/// What has the CPU time of a call path in which no sample fell.
static NOT_SAMPLED: LazyLock<Location> = LazyLock::new(|| Location::named("(not sampled)"));

/// A stack of code within one call path of one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stack<'a> {
    /// The run that it is of.
    pub run: &'a Run,
    /// The open phases, outermost first, or else only `(unattributed)`.
    pub phases: Vec<String>,
    /// The code, outermost first. It is never empty.
    pub frames: Vec<&'a Location>,
    /// How many samples it had.
    pub samples: u64,
    /// Its part of the call path's CPU time, which is an estimate.
    pub cpu: Duration,
}

/// One function's part in one phase. Its times are CPU time, and are estimates.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Function<'a> {
    /// The innermost phase.
    pub phase: String,
    /// The function's name.
    pub name: &'a str,
    /// The time in the function itself.
    pub self_time: Duration,
    /// That, with the time in what it called within the phase.
    pub total_time: Duration,
    /// The samples in the function itself.
    pub samples: u64,
    /// Its self time by source file and line, most first, if lines have been looked up.
    pub lines: Vec<((&'a str, u32), Duration)>,
    /// Its self time by the function that called it, most first.
    pub callers: Vec<(&'a str, Duration)>,
}

fn add<K: PartialEq>(times: &mut Vec<(K, Duration)>, key: K, time: Duration) {
    match times.iter_mut().find(|it| it.0 == key) {
        Some((_, sum)) => *sum = sum.saturating_add(time),
        None => times.push((key, time)),
    }
}

/// Without CPU time, as with `TIMEVAR_CPU=wall`, there is nothing to share.
fn stacks_of(run: &Run) -> Vec<Stack<'_>> {
    let profile = run.profile();
    let root = profile.unattributed();
    let mut sampled = HashMap::<Vec<&str>, Vec<_>>::new();
    for (stack, samples) in run.code.iter().flat_map(|it| it.stacks()) {
        let (phases, frames) = stack.split_at(stack.partition_point(|it| it.is_phase));
        if !frames.is_empty() {
            let of_path = sampled.entry(phases.iter().map(|it| &*it.name).collect());
            of_path.or_default().push((frames.to_vec(), samples));
        }
    }
    let (mut open, mut all) = (Vec::new(), Vec::new());
    for path in profile.paths().iter().map(Some).chain([None]) {
        open.truncate(path.map_or(0, |it| it.depth()));
        open.extend(path.map(|it| it.name()));
        let time = path.unwrap_or(root).self_time().cpu();
        let mut left = time.unwrap_or_default().as_nanos();
        let stacks = (sampled.remove(&open)).unwrap_or_else(|| vec![(vec![&*NOT_SAMPLED], 0)]);
        let mut weight_left: u128 = stacks.iter().map(|it| u128::from(it.1.max(1))).sum();
        let names = if open.is_empty() {
            &[root.name()]
        } else {
            &open[..]
        };
        for (frames, samples) in stacks {
            let ns = left.saturating_mul(samples.max(1).into()) / weight_left;
            (left, weight_left) = (left - ns, weight_left - u128::from(samples.max(1)));
            all.extend((ns > 0).then(|| Stack {
                run,
                phases: names.iter().map(|&it| it.into()).collect(),
                frames,
                samples,
                cpu: Duration::from_nanos(ns as u64),
            }));
        }
    }
    all
}

impl Profile {
    /// Whether the stacks of any of its runs were sampled.
    pub fn has_code(&self) -> bool {
        self.runs().iter().any(|run| run.code.is_some())
    }

    /// The CPU time of each call path, by the code that ran in it. There are none unless stacks were sampled.
    pub fn stacks(&self) -> Vec<Stack<'_>> {
        let runs = if self.has_code() { self.runs() } else { &[] };
        let mut stacks = Vec::from_iter(runs.iter().flat_map(stacks_of));
        if self.collapses_recursion() {
            stacks
                .iter_mut()
                .for_each(|it| it.phases = recursion::collapse_one(&it.phases));
        }
        stacks
    }

    /// Each function of each phase, with the most self time first. The self times of a phase's functions
    /// add up to the CPU time of that phase itself.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let (stacks, mut all) = (self.stacks(), Vec::<Function>::new());
        let mut indexes = HashMap::new();
        for stack in &stacks {
            let (phase, mut counted) = (&stack.phases[stack.phases.len() - 1], HashSet::new());
            for (depth, frame) in stack.frames.iter().enumerate() {
                let name = &*frame.name;
                let index = *indexes.entry((phase, name)).or_insert_with(|| {
                    all.push(Function {
                        phase: phase.clone(),
                        name,
                        ..Function::default()
                    });
                    all.len() - 1
                });
                let function = &mut all[index];
                // A recursive function is in the stack several times.
                if counted.insert(index) {
                    function.total_time = function.total_time.saturating_add(stack.cpu);
                }
                if depth + 1 == stack.frames.len() {
                    function.self_time = function.self_time.saturating_add(stack.cpu);
                    function.samples = function.samples.saturating_add(stack.samples);
                    if let Some((file, line)) = &frame.line {
                        add(&mut function.lines, (&**file, *line), stack.cpu);
                    }
                    if let Some(caller) = stack.frames.iter().rfind(|it| &*it.name != name) {
                        add(&mut function.callers, &*caller.name, stack.cpu);
                    }
                }
            }
        }
        for function in &mut all {
            sort_by_key(&mut function.lines, |it| Reverse(it.1));
            sort_by_key(&mut function.callers, |it| Reverse(it.1));
        }
        sort_by_key(&mut all, |it| Reverse((it.self_time, it.total_time)));
        all
    }
}
