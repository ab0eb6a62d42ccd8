//! Which rows of a table the user asked for, and in which order.

use crate::Stats;

/// What rows are sorted by. Figures come largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Wall time, with the phases inside.
    Total,
    /// Wall time on top of the stack.
    SelfTime,
    /// The part of self time on a CPU.
    Cpu,
    /// The rest of self time.
    Waiting,
    /// The number of calls.
    Calls,
    /// The length that 99% of calls did not exceed.
    P99,
    /// The name.
    Name,
}

impl Order {
    /// Which of two rows comes first.
    pub fn compare(self, a: &Stats, b: &Stats) -> std::cmp::Ordering {
        match self {
            Self::Total => b.total_time().wall().cmp(&a.total_time().wall()),
            Self::SelfTime => b.self_time().wall().cmp(&a.self_time().wall()),
            Self::Cpu => b.self_time().cpu().cmp(&a.self_time().cpu()),
            Self::Waiting => b.self_time().waiting().cmp(&a.self_time().waiting()),
            Self::Calls => b.count().cmp(&a.count()),
            Self::P99 => b.percentile(99.0).cmp(&a.percentile(99.0)),
            Self::Name => a.name().cmp(b.name()),
        }
    }
}

/// Some of a table's rows. The default is all of them, in the table's own order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// Text that a row's name must contain.
    pub name: &'a str,
    /// What to sort by.
    pub order: Option<Order>,
    /// The most rows to show. In a tree, it applies under each parent.
    pub top: Option<usize>,
}

impl Selection<'_> {
    /// The most rows to show.
    pub fn limit(&self) -> usize {
        self.top.unwrap_or(usize::MAX)
    }

    /// The same, with no more than `rows`.
    pub fn at_most(self, rows: usize) -> Self {
        let top = Some(self.limit().min(rows));
        Self { top, ..self }
    }
}
