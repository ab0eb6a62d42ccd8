//! Finding the call paths that should be hot. The thread looks over the calls that it has written to
//! its ring, so the fast path does no extra work for this.

use crate::clock::Rate;
use crate::event::{Event, Kind};
use crate::memory::MappedList;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;

/// A path is frequent if it has enough calls within this long.
const WINDOW: Nanos = Nanos::from_millis(50);
/// It is short if their mean is below this, which leaves room above 1 µs for the cost of timing.
const SHORT_CALL: Nanos = Nanos(1500);
/// A timed call within an untimed one takes the slow path, and spoils a sample. So at most one call
/// in this many may have a timed call within it. Paths therefore become hot from the leaves up.
const TIMED_CHILD_RARITY: u32 = 8;

/// A path's timed calls since its window began.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
struct Window {
    start: Timestamp,
    ticks: Ticks,
    calls: u32,
    calls_with_children: u32,
}

pub(super) struct Candidates {
    /// By node.
    windows: MappedList<Window>,
    /// The depth of the last call that ended. A call that is one less deep was its caller.
    last_depth: usize,
}

impl Candidates {
    pub fn new(max_nodes: usize) -> Self {
        Self {
            windows: MappedList::new(max_nodes),
            last_depth: 0,
        }
    }

    pub fn clear(&mut self) {
        self.windows.clear();
    }

    /// Notes the next event. Returns its path if that should now be hot, with its mean length.
    #[inline]
    pub fn examine(
        &mut self,
        event: Event,
        (calls_needed, rate): (u32, Rate),
    ) -> Option<(Node, Ticks)> {
        let (tag, start) = (
            Some(event.tag()).filter(|it| it.depth() > 0)?,
            event.start(),
        );
        let has_children = std::mem::replace(&mut self.last_depth, tag.depth()) > tag.depth();
        let is_call = tag.kind() == Kind::Call;
        let window = self.windows.get_or_extend(tag.node().index())?;
        if window.calls == 0 || !(start - window.start).is_within(rate.ticks(WINDOW)) {
            *window = Window {
                start,
                ..Window::default()
            };
        }
        window.calls += u32::from(is_call);
        window.calls_with_children += u32::from(is_call && has_children);
        window.ticks += event.short_length();
        let full = (window.calls >= calls_needed).then(|| std::mem::take(window))?;
        let mean = full.ticks.times(1.0 / f64::from(full.calls));
        let has_few_children = full.calls_with_children <= full.calls / TIMED_CHILD_RARITY;
        (has_few_children && mean <= rate.ticks(SHORT_CALL)).then_some((tag.node(), mean))
    }
}
