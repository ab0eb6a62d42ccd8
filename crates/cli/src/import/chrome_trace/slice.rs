//! A call or a span of a trace, once both its ends are known, and the form in which it is sorted.

use crate::import::nesting::Call;
use crate::import::sorter::Record;
use timevar_profile::PhaseIndex;

/// In a record, this stands for a CPU time that was not given.
const ABSENT: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Track {
    /// It nests within the other calls of its thread.
    Stack,
    /// A span with no id of its own. Those of one name nest, as clang's for headers do.
    NestedSpans,
    /// A span with an id, which is independent of all others.
    Spans,
}

#[derive(Clone, Copy, Hash)]
pub struct Slice {
    pub thread: usize,
    pub track: Track,
    pub call: Call,
    /// The thread's CPU clock at the start of the call.
    pub cpu_clock: Option<u64>,
}

impl Slice {
    /// A key that sorts by thread, and then puts each call before those inside it. `position` is the
    /// slice's place in the file: of two calls with the same times, the outer one ends later there.
    pub fn to_record(self, position: u32) -> Record {
        [
            (self.thread as u64) << 2 | self.track as u64,
            self.call.start,
            !self.call.end,
            u64::from(!position) << 32 | u64::from(self.call.phase.0),
            self.call.cpu_ns.unwrap_or(ABSENT),
            self.cpu_clock.unwrap_or(ABSENT),
        ]
    }

    pub fn from_record([track, start, end, phase, cpu_ns, cpu_clock]: Record) -> Self {
        let given = |ns| Some(ns).filter(|&ns| ns != ABSENT);
        Self {
            thread: (track >> 2) as usize,
            track: [Track::Stack, Track::NestedSpans, Track::Spans][track as usize & 3],
            call: Call {
                phase: PhaseIndex(phase as u32),
                start,
                end: !end,
                cpu_ns: given(cpu_ns),
            },
            cpu_clock: given(cpu_clock),
        }
    }
}
