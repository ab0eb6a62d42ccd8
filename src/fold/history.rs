//! The flight recorder: the latest calls that the collector has read, in a fixed amount of memory.

use super::causes::CauseTotals;
use super::run_totals::{RunTotals, UnitKey};
use crate::event::{Event, Kind, Quantity};
use crate::phase::PhaseId;
use crate::time::{Ticks, Timestamp};
use crate::tree::{Edge, Node};
use std::collections::{HashMap, VecDeque};

/// The most names that are kept of ended threads, and of slow units.
const MAX_NAMES: usize = 1024;
const MAX_CAUSE_READINGS: usize = 16_384;

#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub start: Timestamp,
    pub length: Ticks,
    pub thread: u32,
    pub phase: PhaseId,
    /// It was timed beside the stack, so it need not nest with other calls.
    pub is_span: bool,
}

/// The causes that one thread found when it read them, which are those since its reading before.
#[derive(Clone, Copy)]
pub(crate) struct CauseReading {
    pub thread: u32,
    pub time: Timestamp,
    pub causes: CauseTotals,
}

#[derive(Clone, Default)]
pub(crate) struct History {
    pub calls: VecDeque<Call>,
    max_calls: usize,
    pub cause_readings: VecDeque<CauseReading>,
    /// By thread: the amounts of causes whose time has yet to come.
    undated_causes: HashMap<u32, [u64; CauseTotals::QUANTITIES.len()]>,
    pub ended_threads: VecDeque<(u32, String)>,
    pub units: VecDeque<(UnitKey, String)>,
}

fn push_dropping_oldest<T>(latest: &mut VecDeque<T>, max_len: usize, item: T) {
    if latest.len() >= max_len {
        latest.pop_front();
    }
    latest.push_back(item);
}

impl History {
    pub fn new(bytes: usize) -> Self {
        let (mut calls, wanted) = (VecDeque::new(), bytes / size_of::<Call>());
        // A host that is short of memory gets a short history, and is not aborted.
        let reserved = calls.try_reserve_exact(wanted);
        Self {
            calls,
            max_calls: reserved.map_or(MAX_NAMES, |()| wanted),
            ..Self::default()
        }
    }

    /// Keeps the calls among a thread's events.
    pub fn keep(&mut self, thread: u32, events: &[Event], edge_of: impl Fn(Node) -> Edge) {
        let mut before = None;
        for &event in events {
            let (tag, length) = (event.tag(), event.length(before.replace(event)));
            if tag.kind() == Kind::Add {
                self.keep_cause(thread, event, &edge_of);
            }
            let is_timed = matches!(tag.kind(), Kind::Call | Kind::Slice);
            if !is_timed || length == Ticks::ZERO || tag.node() == Node::ROOT {
                continue;
            }
            let Edge { parent, phase } = edge_of(tag.node());
            let is_span = matches!(parent, Node::SPAN | Node::WALL_SPAN);
            // What is neither a span nor from the stack is the summary of a unit.
            if is_span || tag.depth() > 0 {
                let call = Call {
                    start: event.start(),
                    length,
                    thread,
                    phase,
                    is_span,
                };
                push_dropping_oldest(&mut self.calls, self.max_calls, call);
            }
        }
    }

    fn keep_cause(&mut self, thread: u32, addition: Event, edge_of: impl Fn(Node) -> Edge) {
        let edge = edge_of(addition.tag().node());
        let cause = CauseTotals::QUANTITIES
            .iter()
            .position(|it| addition.adds_to(*it));
        // A unit's summary repeats the causes of its phases.
        let is_repeat = matches!(edge.parent, Node::UNIT | Node::SELECTED_UNIT)
            || (!edge.parent.is_section() && edge_of(edge.parent).phase == PhaseId::LABELS);
        if let Some(index) = cause.filter(|_| !is_repeat) {
            let sum = &mut self.undated_causes.entry(thread).or_default()[index];
            *sum = sum.wrapping_add(addition.value);
        } else if addition.adds_to(Quantity::CausesReadAt) {
            let amounts = self.undated_causes.remove(&thread).unwrap_or_default();
            let reading = CauseReading {
                thread,
                time: addition.start(),
                causes: CauseTotals::from_amounts(amounts),
            };
            push_dropping_oldest(&mut self.cause_readings, MAX_CAUSE_READINGS, reading);
        }
    }

    pub fn name_ended_thread(&mut self, thread: u32, name: String) {
        self.undated_causes.remove(&thread);
        push_dropping_oldest(&mut self.ended_threads, MAX_NAMES, (thread, name));
    }

    /// Takes the names of the slow units that have been folded, and asks for those to come.
    pub fn name_units(&mut self, totals: &mut RunTotals) {
        for unit in totals.unit_names.get_or_insert_default().drain(..) {
            push_dropping_oldest(&mut self.units, MAX_NAMES, unit);
        }
    }
}
