//! An amount of wall time, and what is known of how it was spent.
//!
//! Invariant: a part that is unknown for either side of a sum is unknown for the sum.

use std::ops::{Add, AddAssign};
use std::time::Duration;

/// Wall time, summed over threads, and how much of it was on a CPU.
///
/// A part is `None` if it was not measured for all of the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Time {
    #[serde(rename = "wall_ns")]
    pub(crate) wall: u64,
    #[serde(rename = "cpu_ns", default, skip_serializing_if = "Option::is_none")]
    pub(crate) cpu: Option<u64>,
    #[serde(rename = "sys_ns", default, skip_serializing_if = "Option::is_none")]
    pub(crate) sys: Option<u64>,
}

impl Time {
    /// No time at all.
    pub const ZERO: Self = Self {
        wall: 0,
        cpu: Some(0),
        sys: Some(0),
    };

    /// Wall time, the CPU time within it, and the system time within that.
    pub fn from_nanos(wall: u64, cpu: Option<u64>, sys: Option<u64>) -> Self {
        Self { wall, cpu, sys }
    }

    pub(crate) fn wall_only(wall: u64) -> Self {
        Self {
            wall,
            cpu: None,
            sys: None,
        }
    }

    /// Time as a clock on the wall tells it.
    pub fn wall(&self) -> Duration {
        Duration::from_nanos(self.wall)
    }

    /// User plus system time.
    pub fn cpu(&self) -> Option<Duration> {
        self.cpu.map(Duration::from_nanos)
    }

    /// CPU time in the program's own code.
    pub fn user(&self) -> Option<Duration> {
        Some(self.cpu()?.saturating_sub(self.sys()?))
    }

    /// CPU time in the kernel.
    pub fn sys(&self) -> Option<Duration> {
        self.sys.map(Duration::from_nanos)
    }

    /// Time off the CPU: asleep, blocked, or runnable with no core free.
    pub fn waiting(&self) -> Option<Duration> {
        Some(self.wall().saturating_sub(self.cpu()?))
    }

    /// As `waiting`, and 0 where that was not measured.
    pub(crate) fn waiting_ns(&self) -> u64 {
        self.wall.saturating_sub(self.cpu.unwrap_or(self.wall))
    }

    fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        let both = |ours: Option<u64>, theirs: Option<u64>| Some(each(ours?, theirs?));
        Self {
            wall: each(self.wall, other.wall),
            cpu: both(self.cpu, other.cpu),
            sys: both(self.sys, other.sys),
        }
    }

    /// What is left without `other`, where no part goes below zero or exceeds its whole.
    pub fn saturating_sub(self, other: Self) -> Self {
        let Self { wall, cpu, sys } = self.combine(other, u64::saturating_sub);
        let cpu = cpu.map(|cpu| cpu.min(wall));
        Self {
            wall,
            cpu,
            sys: sys.zip(cpu).map(|(sys, cpu)| sys.min(cpu)),
        }
    }
}

impl Default for Time {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for Time {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::ZERO, Add::add)
    }
}
