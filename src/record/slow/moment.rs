//! An instant together with one thread's running totals, from which a span's figures are worked out.

use crate::os::KernelTicks;
use crate::time::{Ticks, Timestamp};

/// C programs hold this as a `tv_stamp`, so its size is fixed, and any bits are a valid value.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Moment {
    /// Equal for moments whose totals are of the same thread. It is 0 if nothing was recorded.
    pub(super) thread: u64,
    pub(super) stamp: Timestamp,
    /// All of the thread's time off the CPU, as far as it has been measured.
    pub(super) off_cpu: Ticks,
    pub(super) kernel_ticks: KernelTicks,
    pub(super) bytes: u64,
    /// About how many ticks `off_cpu` lacks. It is at least 1 if that total is only an estimate.
    pub(super) off_cpu_error: u64,
}

impl Moment {
    /// In place of a thread's number, for a moment that has only wall time.
    pub(super) const NO_THREAD: u64 = u64::MAX;

    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.thread != 0
    }

    /// The same moment without its thread, for a span during which that thread does other work too.
    pub fn wall_only(self) -> Self {
        let thread = if self.is_recorded() {
            Self::NO_THREAD
        } else {
            0
        };
        Self { thread, ..self }
    }

    #[inline]
    pub fn time_since(&self, earlier: &Self) -> Ticks {
        self.stamp.since(earlier.stamp)
    }

    /// The moment that lies as far before this one, in each total, as `start` lies before `end`.
    /// The kernel ticks stay as they are, because this thread may have had fewer than that.
    pub(super) fn back_by(&self, start: &Self, end: &Self) -> Self {
        let wait = end.wait_since(start);
        let earlier = Self {
            thread: self.thread,
            stamp: self.stamp + -end.time_since(start),
            off_cpu: self.off_cpu - wait.unwrap_or_default(),
            kernel_ticks: self.kernel_ticks,
            bytes: (self.bytes).wrapping_sub(end.bytes.wrapping_sub(start.bytes)),
            off_cpu_error: (self.off_cpu_error).saturating_add(end.wait_error_since(start)),
        };
        wait.map_or(earlier.wall_only(), |_| earlier)
    }

    /// About how many ticks `wait_since` may be wrong by. It is at least 1 if that is only an estimate.
    #[inline]
    pub(super) fn wait_error_since(&self, earlier: &Self) -> u64 {
        // Waiting that both totals lack drops out of their difference.
        match self.off_cpu_error == earlier.off_cpu_error {
            true => self.off_cpu_error.min(1),
            false => self.off_cpu_error.max(earlier.off_cpu_error),
        }
    }

    /// The time off the CPU since `earlier`, if both moments have the same thread's totals.
    #[inline]
    pub fn wait_since(&self, earlier: &Self) -> Option<Ticks> {
        let is_same_thread = self.thread == earlier.thread && self.thread != Self::NO_THREAD;
        is_same_thread
            .then(|| (self.off_cpu - earlier.off_cpu).clamped_to(self.time_since(earlier)))
    }
}
