//! Running totals of why a thread waited, and of its page faults.

use super::scale::Scale;
use crate::event::Quantity;
use crate::time::Ticks;
use timevar_profile::Causes;
use timevar_profile::Metric;

#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Zeroable)]
pub(crate) struct CauseTotals {
    pub blocked: Ticks,
    pub preempted: Ticks,
    /// Waiting that is one or the other, while the kernel's figures could not be read.
    pub unexplained: Ticks,
    pub page_faults: u64,
    pub major_faults: u64,
}

impl CauseTotals {
    /// The quantities that stand for the fields.
    pub const QUANTITIES: [Quantity; 5] = [
        Quantity::Blocked,
        Quantity::Preempted,
        Quantity::Metric(Metric::UnexplainedWaiting),
        Quantity::Metric(Metric::PageFaults),
        Quantity::Metric(Metric::MajorFaults),
    ];

    /// The fields, in the order of `QUANTITIES`.
    pub fn amounts(self) -> [u64; 5] {
        let [blocked, preempted, unexplained] =
            [self.blocked, self.preempted, self.unexplained].map(Ticks::to_bits);
        [
            blocked,
            preempted,
            unexplained,
            self.page_faults,
            self.major_faults,
        ]
    }

    pub fn from_amounts(
        [blocked, preempted, unexplained, page_faults, major_faults]: [u64; 5],
    ) -> Self {
        Self {
            blocked: Ticks::from_bits(blocked),
            preempted: Ticks::from_bits(preempted),
            unexplained: Ticks::from_bits(unexplained),
            page_faults,
            major_faults,
        }
    }

    fn combined(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        let (ours, theirs) = (self.amounts(), other.amounts());
        Self::from_amounts(std::array::from_fn(|it| combine(ours[it], theirs[it])))
    }

    pub fn plus(self, more: Self) -> Self {
        self.combined(more, u64::wrapping_add)
    }

    pub fn since(self, earlier: Self) -> Self {
        self.combined(earlier, u64::wrapping_sub)
    }

    /// The same, with the kinds of waiting scaled down if they add up to more than `wait`.
    pub fn within(self, wait: Ticks) -> Self {
        let all = self.blocked + self.preempted + self.unexplained;
        let share = (wait.as_f64() / all.as_f64().max(1.0)).min(1.0);
        Self {
            blocked: self.blocked.times(share),
            preempted: self.preempted.times(share),
            unexplained: self.unexplained.times(share),
            ..self
        }
    }

    /// It is `None` if too much of the waiting is unexplained.
    pub fn to_causes(self, scale: Scale, is_estimate: bool) -> Option<Causes> {
        let causes = Causes {
            blocked_ns: scale.length(self.blocked).0,
            preempted_ns: scale.length(self.preempted).0,
            page_faults: self.page_faults,
            major_faults: self.major_faults,
            is_estimate,
        };
        causes.unless_unexplained(scale.length(self.unexplained).0)
    }
}
