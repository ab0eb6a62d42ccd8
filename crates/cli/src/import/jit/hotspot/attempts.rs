//! What became of each of HotSpot's compilations.
//!
//! HotSpot reports a deoptimisation only if running code meets a *trap*: a case that it was not compiled
//! for. Code that is thrown away from outside, as when a class is loaded, shows only in being replaced.

use super::event::Values;
use crate::import::contents::run_id;
use crate::import::jit::setbacks::{Attempt, Incident, MAX_ATTEMPTS};
use crate::records::SetbackKind::{Deoptimisation, Failure};
use std::collections::{BTreeMap, HashMap};

const TOP_TIER: u64 = 4;
/// The quick compiler's tier without profiling, from which no method moves on.
const LAST_RESORT_TIER: u64 = 1;
/// After a trap with one of these actions, the code stays, unless there have been too many.
const ACTIONS_THAT_KEEP: [&str; 2] = ["none", "maybe_recompile"];
const NO_TRAP: &str = "(invalidated, as by a new class or call site)";
const NO_REASON: &str = "(not told)";

#[derive(Default)]
struct Compilation {
    attempt: Attempt,
    /// It is absent for a compilation from before the recording.
    outcome: Option<Outcome>,
    /// HotSpot also reports failures that it gets over by trying again, so only the last counts.
    last_failure: Option<String>,
}

#[derive(Clone, Copy)]
struct Outcome {
    has_succeeded: bool,
    is_osr: bool,
    is_of_only_class: bool,
}

/// By the compilation's id. Its own event may come after those of its first traps.
#[derive(Default)]
pub struct Attempts(BTreeMap<u64, Compilation>);

impl Attempts {
    fn of(&mut self, values: &Values) -> Option<&mut Compilation> {
        let has_room = self.0.len() < MAX_ATTEMPTS || self.0.contains_key(&values.compile_id);
        has_room.then(|| self.0.entry(values.compile_id).or_default())
    }

    pub fn add_compilation(&mut self, values: &Values) {
        let Some((compilation, method)) = self.of(values).zip(values.method.as_ref()) else {
            return;
        };
        compilation.attempt = Attempt {
            method: method.name(),
            identity: run_id(method.name_in_this_run()),
            is_top_tier: values.compile_level == TOP_TIER,
            is_last_resort: values.compile_level == LAST_RESORT_TIER,
            end: values.start_time + values.duration,
            wall_ns: Some(values.duration),
            incidents: std::mem::take(&mut compilation.attempt.incidents),
        };
        compilation.outcome = Some(Outcome {
            has_succeeded: values.succeeded,
            is_osr: values.is_osr,
            is_of_only_class: method.is_of_only_class(),
        });
    }

    pub fn add_failure(&mut self, values: &Values) {
        if let Some(compilation) = self.of(values) {
            compilation.last_failure.clone_from(&values.failure_message);
        }
    }

    pub fn add_trap(&mut self, values: &Values) {
        let Some((compilation, method)) = self.of(values).zip(values.method.as_ref()) else {
            return;
        };
        let attempt = &mut compilation.attempt;
        // The trap's method may have been inlined, but it is the best name until the compilation's is known.
        if attempt.method.is_empty() {
            attempt.method = method.name();
            attempt.identity = run_id(method.name_in_this_run());
            attempt.is_top_tier = values.compiler.as_deref() != Some("c1");
        }
        let reason = values.reason.as_deref().unwrap_or(NO_REASON);
        let trap = Incident::loss(Deoptimisation, reason, values.start_time);
        attempt.add(Incident {
            is_loss: !ACTIONS_THAT_KEEP.contains(&values.action.as_deref().unwrap_or("")),
            ..trap.in_place(
                &method.place(values.line_number),
                (method.name(), values.bci),
            )
        });
    }

    pub fn finish(self) -> Vec<Attempt> {
        // When each method was next compiled, for its calls and for its loops.
        let mut next_ends = HashMap::new();
        let mut attempts = Vec::new();
        for compilation in self.0.into_values().rev() {
            let mut attempt = compilation.attempt;
            match compilation.outcome {
                Some(outcome) if outcome.has_succeeded => {
                    let next_end =
                        next_ends.insert((attempt.identity, outcome.is_osr), attempt.end);
                    if let Some(at) = next_end.filter(|_| attempt.is_top_tier && !attempt.is_lost())
                    {
                        note_replacement(&mut attempt, outcome, at);
                    }
                }
                Some(_) => {
                    let reason = compilation.last_failure.as_deref().unwrap_or(NO_REASON);
                    attempt.add(Incident::loss(Failure, reason, attempt.end));
                }
                None => {}
            }
            attempts.push(attempt);
        }
        attempts
    }
}

/// Code of the top tier is replaced only once it has been thrown away.
fn note_replacement(attempt: &mut Attempt, outcome: Outcome, at: u64) {
    match attempt.incidents.iter_mut().max_by_key(|it| it.at) {
        Some(trap) => trap.is_loss = true,
        // Each loop of a method has code of its own, and so has each class of one name.
        None if outcome.is_osr || !outcome.is_of_only_class => {}
        None => attempt.add(Incident::loss(Deoptimisation, NO_TRAP, at)),
    }
}
