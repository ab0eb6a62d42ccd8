//! The ways in which a program can misuse a phase, and how they are counted.

use super::path::SlowPath;
use crate::event::{Addition, Quantity};
use crate::os;
use crate::phase::PhaseId;
use crate::tree::Node;

#[derive(Clone, Copy)]
pub(crate) enum Misuse {
    /// The pop of a phase around it had to close it, or its timer was started while running.
    LeftOpen,
    /// It was ended while it was not open.
    NotOpen,
}

impl Misuse {
    /// The section of the profile in which it is counted.
    pub(super) fn section(self) -> Node {
        match self {
            Self::LeftOpen => Node::LEFT_OPEN,
            Self::NotOpen => Node::NOT_OPEN,
        }
    }

    /// Ends the process with a message, as strict mode asks. It does not allocate.
    #[cold]
    pub(super) fn abort(self, phase: PhaseId) -> ! {
        let what = match self {
            Self::LeftOpen => "\" was left open\n",
            Self::NotOpen => "\" was ended while not open\n",
        };
        for text in ["timevar: strict mode: \"", phase.name(), what] {
            os::write_stderr(text);
        }
        std::process::abort();
    }
}

impl SlowPath<'_> {
    #[inline]
    pub fn count_misuse(&mut self, misuse: Misuse, phase: PhaseId, times: u64) {
        if times == 0 || self.state.is_unwinding {
            return;
        }
        if self.state.tuning.is_strict {
            misuse.abort(phase);
        }
        let (owner, paths) = (self.owner, &mut self.state.stack.paths);
        if let Some(node) = paths.built_in_row(owner, misuse.section(), phase) {
            let addition = Addition::new(node, Quantity::Calls, times);
            self.state.events.add(owner, addition);
        }
    }
}
