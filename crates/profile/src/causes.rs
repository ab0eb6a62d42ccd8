//! Why a phase or a unit waited, and its page faults.

use crate::fields::is_default;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Why some stretch of time was slow, as far as the kernel tells.
///
/// Blocked and pre-empted time are parts of [`Time::waiting`](crate::Time::waiting). They can add up
/// to less, because the cause of the latest few milliseconds may not have been read yet, and because
/// a future that is suspended is neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Causes {
    /// Time asleep.
    pub blocked_ns: u64,
    /// Time spent runnable, with no core.
    pub preempted_ns: u64,
    /// All page faults.
    pub page_faults: u64,
    /// Those that read from a disk.
    pub major_faults: u64,
    /// Over a tenth of these figures was shared out among calls.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_estimate: bool,
}

impl Causes {
    /// These causes, unless the waiting whose cause could not be read is over a tenth of all.
    pub fn unless_unexplained(self, unexplained_ns: u64) -> Option<Self> {
        let explained_ns = self.blocked_ns.saturating_add(self.preempted_ns);
        (unexplained_ns <= explained_ns / 9).then_some(self)
    }

    /// Time in which the thread slept: on a lock, a disk, a socket or a timer.
    pub fn blocked(&self) -> Duration {
        Duration::from_nanos(self.blocked_ns)
    }

    /// Time in which the thread could have run, and had no core.
    pub fn preempted(&self) -> Duration {
        Duration::from_nanos(self.preempted_ns)
    }

    /// All page faults. Most come from the first touch of fresh memory.
    pub fn page_faults(&self) -> u64 {
        self.page_faults
    }

    /// Those of the page faults that had to read from a disk.
    pub fn major_page_faults(&self) -> u64 {
        self.major_faults
    }

    /// Whether over a tenth of these figures was shared out among calls too short to tell apart.
    pub fn is_estimated(&self) -> bool {
        self.is_estimate
    }
}
