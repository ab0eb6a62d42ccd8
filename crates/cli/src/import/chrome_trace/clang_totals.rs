//! Recovering the calls that clang does not list.
//!
//! clang writes no event for a call shorter than `-ftime-trace-granularity`, 500 µs by default, and
//! that is most calls of most passes. But it ends the trace with a `Total NAME` event for each name,
//! which counts and times every call that is not within another call of the same name. What such a
//! total has beyond the listed calls is the calls that were omitted.
//!
//! The totals of clang 19 also lack any call that ends while a span which began inside it is still
//! open, as when the parser looks ahead into the next `#include`. Such a call is listed, so it must
//! not be subtracted from the total.

use super::slice::Slice;
use std::collections::{BTreeSet, HashMap};
use timevar_profile::{PhaseIndex, RunBuilder};

const NOTE: &str = "clang listed only its longer calls. Each phase's calls and total include the short ones, from \
    clang's own totals, but in the tree and in self times they are part of their callers. \
    -ftime-trace-granularity=0 lists every call.";

/// A trace has a span for each header that was read, so no real one comes near this many.
const MAX_SPANS: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
struct Calls {
    count: u64,
    ns: u64,
}

#[derive(Default)]
struct Phase {
    /// What clang says of all calls.
    total: Calls,
    /// The same sums over the calls that it listed.
    listed: Calls,
    /// The thread of the last listed call that was not within another of this phase, and its end.
    outermost: Option<(usize, u64)>,
}

impl Calls {
    fn add(&mut self, count: u64, ns: u64) {
        self.count = self.count.saturating_add(count);
        self.ns = self.ns.saturating_add(ns);
    }
}

#[derive(Default)]
pub struct Totals {
    phases: HashMap<PhaseIndex, Phase>,
    /// The thread, start and end of each span.
    spans: BTreeSet<(usize, u64, u64)>,
}

impl Totals {
    pub fn is_empty(&self) -> bool {
        self.phases.is_empty()
    }

    pub fn add_total(&mut self, phase: PhaseIndex, count: u64, ns: u64) {
        self.phases.entry(phase).or_default().total.add(count, ns);
    }

    pub fn add_span(&mut self, span: Slice) {
        if self.spans.len() < MAX_SPANS {
            self.spans
                .insert((span.thread, span.call.start, span.call.end));
        }
    }

    /// Slices must come in the order of their records, and after all totals and spans.
    pub fn add_listed(&mut self, slice: Slice) {
        let Some(phase) = self.phases.get_mut(&slice.call.phase) else {
            return;
        };
        let is_nested = phase
            .outermost
            .is_some_and(|(thread, end)| thread == slice.thread && slice.call.start < end);
        if !is_nested {
            let later_spans = self.spans.range((slice.thread, slice.call.start + 1, 0)..);
            let is_outlasted = later_spans
                .take_while(|&&(thread, start, _)| thread == slice.thread && start < slice.call.end)
                .any(|&(_, _, end)| end > slice.call.end);
            if !is_outlasted {
                phase.listed.add(1, slice.call.end - slice.call.start);
            }
            phase.outermost = Some((slice.thread, slice.call.end));
        } else if slice.call.start == slice.call.end {
            // It may as well have come just before the other call, and must not pass for omitted.
            phase.listed.add(1, 0);
        }
    }

    pub fn add_omitted_calls_to(self, run: &mut RunBuilder) {
        let mut has_omitted = false;
        for (index, Phase { total, listed, .. }) in self.phases {
            if total.count > listed.count {
                run.add_omitted_calls(
                    index,
                    total.count - listed.count,
                    total.ns.saturating_sub(listed.ns),
                );
                has_omitted = true;
            }
        }
        if has_omitted {
            run.note(NOTE);
        }
    }
}
