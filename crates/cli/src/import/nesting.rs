//! Rebuilding a call tree from the starts and ends of calls on one thread.
//!
//! Invariant: the self times of the calls add up to the time of the outermost ones. A call that
//! outlasts its parent, as rounding can make it, is cut off at the parent's end.

use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use timevar_profile::{PhaseIndex, RowIndex, RunBuilder, Spent};

/// The most calls that may be open at once on one thread.
pub const MAX_DEPTH: usize = 4096;

/// A call that outlasts its parent by more than this cannot have done so by rounding.
const MAX_ROUNDING_NS: u64 = 10_000;

/// One call, in nanoseconds by its source's clock. It does not end before it starts.
#[derive(Clone, Copy, Hash)]
pub struct Call {
    pub phase: PhaseIndex,
    pub start: u64,
    pub end: u64,
    pub cpu_ns: Option<u64>,
}

impl Call {
    pub fn time(&self) -> Spent {
        Spent {
            wall_ns: self.end - self.start,
            cpu_ns: self.cpu_ns,
        }
    }
}

struct OpenCall {
    call: Call,
    row: RowIndex,
    /// Its time, less that of the calls that have been found inside it.
    own: Spent,
}

/// What the calls of a [`Nesting`] came to.
pub struct Nested {
    /// The time of the outermost calls.
    pub time: Spent,
    /// The number of calls of each phase, and their self time by the wall clock.
    pub phases: BTreeMap<PhaseIndex, (u64, u64)>,
    /// How many calls were cut off by more than rounding explains.
    pub overlapping: u64,
}

/// Turns calls into rows. They must come in order of their starts, each before those inside it.
pub struct Nesting {
    root: RowIndex,
    /// Outermost first.
    open: Vec<OpenCall>,
    nested: Nested,
}

impl Nesting {
    /// The outermost calls go directly under `root`.
    pub fn new(root: RowIndex) -> Self {
        Self {
            root,
            open: Vec::new(),
            nested: Nested {
                time: Spent::ZERO,
                phases: BTreeMap::new(),
                overlapping: 0,
            },
        }
    }

    /// Says whether the call is an outermost one.
    pub fn add(&mut self, run: &mut RunBuilder, mut call: Call) -> Result<bool> {
        // A call of no length at the very end of an open call is taken to be inside it.
        let Call { start, end, .. } = call;
        let is_over =
            |open: &mut OpenCall| open.call.end < start || (open.call.end == start && end > start);
        while let Some(over) = self.open.pop_if(is_over) {
            self.close(run, &over);
        }
        ensure!(
            self.open.len() < MAX_DEPTH,
            "spans nest deeper than the limit of {MAX_DEPTH}"
        );
        let is_outermost = self.open.is_empty();
        let parent = if let Some(parent) = self.open.last_mut() {
            call.end = end.min(parent.call.end);
            self.nested.overlapping += u64::from(end - call.end > MAX_ROUNDING_NS);
            parent.own = parent.own.minus(call.time());
            parent.row
        } else {
            self.nested.time = self.nested.time.plus(call.time());
            self.root
        };
        let (row, own) = (run.child(parent, call.phase), call.time());
        let open = OpenCall { call, row, own };
        // Calls of no length at one instant are siblings, so such a call is never left open.
        if call.end > start {
            self.open.push(open);
        } else {
            self.close(run, &open);
        }
        Ok(is_outermost)
    }

    fn close(&mut self, run: &mut RunBuilder, open: &OpenCall) {
        run.count_call(open.row, open.call.time().wall_ns);
        run.add_spent(open.row, open.own);
        let (calls, self_ns) = self.nested.phases.entry(open.call.phase).or_default();
        (*calls, *self_ns) = (*calls + 1, self_ns.saturating_add(open.own.wall_ns));
    }

    pub fn finish(mut self, run: &mut RunBuilder) -> Nested {
        while let Some(open) = self.open.pop() {
            self.close(run, &open);
        }
        self.nested
    }
}
