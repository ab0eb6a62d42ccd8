//! A copy of a thread's stack, from which a snapshot counts the phases that are still open.

use super::causes::CauseTotals;
use crate::event::Tag;
use crate::os::KernelTicks;
use crate::time::{Ticks, Timestamp};

#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub(crate) struct OpenFrame {
    pub tag: Tag,
    pub start: Timestamp,
}

/// A thread's stack at one instant.
#[derive(Default)]
pub(crate) struct OpenFrames {
    /// From the root up.
    pub frames: Vec<OpenFrame>,
    pub now: Timestamp,
    /// The top frame's waiting since its thread last read its own clocks.
    pub wait: Ticks,
    /// The part of that waiting which was for a core, if that is known. The rest was then spent blocked.
    pub preempted: Option<Ticks>,
    /// The top frame's kernel ticks since then.
    pub kernel_ticks: KernelTicks,
}

impl OpenFrames {
    /// The causes of the top frame's waiting, as far as they are known.
    pub fn causes(&self) -> CauseTotals {
        CauseTotals {
            blocked: self.preempted.map_or(Ticks::ZERO, |it| self.wait - it),
            preempted: self.preempted.unwrap_or_default(),
            ..CauseTotals::default()
        }
    }
}
