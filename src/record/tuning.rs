//! The settings that concern one thread's recording. A thread copies them at its first event, and
//! keeps them for life.

use crate::phase::MAX_PHASES;
use crate::tree::NodeLimits;

/// How CPU time is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpuMode {
    /// Read the thread's CPU clock after long gaps between events, within the budget.
    #[default]
    Sampled,
    /// Read it at every event, which costs a system call each time.
    Exact,
    /// Measure wall time only, with no system calls.
    WallOnly,
}

/// What is done about call paths that are both very frequent and very short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum HotMode {
    /// Time every call, which costs two reads of the clock each.
    Time,
    /// Count every call, and time only some. The times of such paths are then estimates.
    Sample,
    /// As `Sample` on a thread where timing every call would break the budget, and otherwise as `Time`.
    #[default]
    Auto,
}

/// How hot paths are sampled. Only tests change the numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sampling {
    /// Paths become hot only while timing them breaks the budget.
    pub is_on_demand: bool,
    pub calls_to_become_hot: u32,
    /// The least and the most calls that there usually are between two samples.
    pub spacing: (u64, u64),
}

impl Sampling {
    pub const ALWAYS: Self = Self {
        is_on_demand: false,
        calls_to_become_hot: 1024,
        spacing: (16, 16_384),
    };

    pub const ON_DEMAND: Self = Self {
        is_on_demand: true,
        ..Self::ALWAYS
    };
}

/// The sizes of a lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limits {
    /// The events in a block of the ring, which is a power of two.
    pub block: usize,
    /// The blocks in the ring, which is a power of two and at least two.
    pub blocks: usize,
    /// How many open phases can have a frame of their own.
    pub depth: usize,
    pub nodes: NodeLimits,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        block: 256,
        blocks: 64,
        depth: 2000,
        nodes: NodeLimits {
            paths: 65_536,
            over_limit: 32_768,
            per_phase: MAX_PHASES,
        },
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tuning {
    pub cpu: CpuMode,
    /// The fraction of a thread's CPU time that it may spend on reading its clocks.
    pub budget: f64,
    /// Whether to find out why the thread waited, which takes two more kinds of system call.
    pub causes: bool,
    /// Whether the thread reads its CPU clock and its causes where units begin and end, if they need that.
    pub reads_for_units: bool,
    pub limits: Limits,
    /// With `None`, every call is timed.
    pub sampling: Option<Sampling>,
    /// Misuse aborts the process.
    pub is_strict: bool,
    /// How many of the slowest units are kept whole.
    pub slowest: usize,
    /// Units with this text in their names are selected for a second summary.
    pub unit_filter: Option<&'static str>,
}

impl Tuning {
    pub fn always_samples(&self) -> bool {
        self.sampling.is_some_and(|it| !it.is_on_demand)
    }

    pub const DEFAULT: Self = Self {
        cpu: CpuMode::Sampled,
        budget: 0.01,
        causes: true,
        reads_for_units: true,
        limits: Limits::DEFAULT,
        sampling: Some(Sampling::ON_DEMAND),
        is_strict: false,
        slowest: 10,
        unit_filter: None,
    };
}
