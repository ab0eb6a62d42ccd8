//! The rows of one thread of a trace.
//!
//! Invariant: the self times of a thread add up to the time from its first call to its last. The
//! exception is a thread whose calls have CPU times while the gaps between them do not. Those gaps
//! are left out, since they could be neither CPU time nor waiting.

use super::slice::{Slice, Track};
use crate::import::nesting::Nesting;
use anyhow::Result;
use std::collections::HashMap;
use timevar_profile::{PhaseIndex, RowIndex, RunBuilder, Spent};

/// Turns the slices of one thread, in the order of their records, into rows.
pub struct ThreadTree {
    root: RowIndex,
    nesting: Nesting,
    /// The last outermost call. The gap from there to the next one is unattributed.
    outermost: Option<Slice>,
    /// For each phase, the latest end of its nested spans.
    span_ends: HashMap<PhaseIndex, u64>,
}

impl ThreadTree {
    pub fn new(root: RowIndex) -> Self {
        Self {
            root,
            nesting: Nesting::new(root),
            outermost: None,
            span_ends: HashMap::new(),
        }
    }

    pub fn add(&mut self, run: &mut RunBuilder, slice: Slice) -> Result<()> {
        if slice.track != Track::Stack {
            self.add_span(run, slice);
        } else if self.nesting.add(run, slice.call)?
            && let Some(before) = self.outermost.replace(slice)
        {
            let cpu_then = (before.cpu_clock.zip(before.call.cpu_ns)).map(|(at, ns)| at + ns);
            let gap = Spent {
                wall_ns: slice.call.start - before.call.end,
                cpu_ns: (slice.cpu_clock.zip(cpu_then)).map(|(now, then)| now.saturating_sub(then)),
            };
            if gap.cpu_ns.is_some() || slice.call.cpu_ns.is_none() {
                run.add_spent(self.root, gap);
            }
        }
        Ok(())
    }

    /// Time that nested spans share, as a header does with one that it includes, counts once.
    fn add_span(&mut self, run: &mut RunBuilder, Slice { track, call, .. }: Slice) {
        let mut start = call.start;
        if track == Track::NestedSpans {
            let latest_end = self.span_ends.entry(call.phase).or_default();
            start = start.max(*latest_end);
            *latest_end = call.end.max(*latest_end);
        }
        let row = run.span(self.root, call.phase);
        run.count_call(row, call.time().wall_ns);
        run.add_self_time(row, call.end.saturating_sub(start));
    }

    /// Gives the number of calls that were cut off because they overlapped without nesting.
    pub fn finish(self, run: &mut RunBuilder, trace_has_cpu_time: bool) -> u64 {
        if !trace_has_cpu_time {
            let (wall_ns, cpu_ns) = (0, None);
            run.add_spent(self.root, Spent { wall_ns, cpu_ns });
        }
        self.nesting.finish(run).overlapping
    }
}
