//! What the user can set, and within what bounds. Once settings are the process's they never
//! change, so any thread may read them. Later settings replace them whole.

use crate::fold::Trigger;
use crate::record::{HotMode, Sampling, Tuning};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;
use timevar_profile::raw::MAX_SLOWEST;
use timevar_profile::{Run, View, history};

pub(super) const DEFAULT_TRACE_BYTES: usize = 16 << 20;

/// Which clock stamps events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockMode {
    /// The processor's counter where it can be trusted, and otherwise the operating system's clock.
    #[default]
    Auto,
    /// The counter, whatever the processor and kernel say of it. It is still given up if it jumps.
    Counter,
    /// The operating system's monotonic clock.
    Os,
}

#[derive(Clone, Debug, PartialEq)]
#[allow(
    unpredictable_function_pointer_comparisons,
    reason = "only tests compare settings"
)]
pub(crate) struct Settings {
    pub off: bool,
    pub report: Option<View>,
    pub out: Option<PathBuf>,
    pub groups: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub clock: ClockMode,
    pub tuning: Tuning,
    /// Every unit is counted by its name and its start.
    pub census: bool,
    pub stacks: bool,
    pub aggregator: bool,
    pub pin: Option<usize>,
    pub interval: Option<Duration>,
    /// How large the history may grow, or 0 if there is to be none.
    pub history_bytes: usize,
    pub trace_bytes: Option<usize>,
    pub triggers: Vec<Trigger>,
    pub amend: Option<fn(&mut Run)>,
}

/// What a value should have been.
pub(super) type Expected = &'static str;

fn within<T: PartialOrd>(
    allowed: RangeInclusive<T>,
    value: T,
    expected: Expected,
) -> Result<T, Expected> {
    if allowed.contains(&value) {
        Ok(value)
    } else {
        Err(expected)
    }
}

impl Settings {
    pub const DEFAULT: Self = Self {
        off: false,
        report: None,
        out: None,
        groups: None,
        labels: BTreeMap::new(),
        clock: ClockMode::Auto,
        tuning: Tuning::DEFAULT,
        census: false,
        stacks: false,
        aggregator: true,
        pin: None,
        interval: None,
        history_bytes: history::DEFAULT_BYTES,
        trace_bytes: None,
        triggers: Vec::new(),
        amend: None,
    };

    /// Where traces are stored, if the flight recorder is on.
    pub fn trace_folder(&self) -> Option<&Path> {
        self.out.as_deref().filter(|_| self.trace_bytes.is_some())
    }

    pub fn set_budget(&mut self, percent: f64) -> Result<(), Expected> {
        self.tuning.budget = within(0.1..=100.0, percent, "a percentage from 0.1 to 100")? / 100.0;
        Ok(())
    }

    pub fn set_hot(&mut self, mode: HotMode) {
        self.tuning.sampling = match mode {
            HotMode::Time => None,
            HotMode::Sample => Some(Sampling::ALWAYS),
            HotMode::Auto => Some(Sampling::ON_DEMAND),
        };
    }

    pub fn set_interval(&mut self, interval: Duration) -> Result<(), Expected> {
        let allowed = Duration::from_millis(10)..=Duration::from_secs(86_400);
        self.interval = Some(within(allowed, interval, "a time from 10ms to 24h")?);
        Ok(())
    }

    pub fn set_history(&mut self, bytes: usize) -> Result<(), Expected> {
        self.history_bytes = match bytes {
            0 => 0,
            _ => within(
                64 << 10..=256 << 20,
                bytes,
                "on, off, or a size from 64k to 256M",
            )?,
        };
        Ok(())
    }

    pub fn set_trace(&mut self, bytes: usize) -> Result<(), Expected> {
        self.trace_bytes = Some(within(
            64 << 10..=1 << 30,
            bytes,
            "on, off, or a size from 64k to 1024M",
        )?);
        Ok(())
    }

    pub fn set_slowest(&mut self, units: usize) -> Result<(), Expected> {
        self.tuning.slowest = within(0..=MAX_SLOWEST, units, "a number from 0 to 100")?;
        Ok(())
    }

    pub fn set_unit_filter(&mut self, text: &str) {
        // A thread copies its settings without the allocator, so the text has to last for ever.
        self.tuning.unit_filter = Some(text.to_owned().leak());
    }

    pub fn set_ring(&mut self, bytes: usize) -> Result<(), Expected> {
        let limits = &mut self.tuning.limits;
        let block_bytes = limits.block * size_of::<crate::event::Event>();
        let bytes = within(2 * block_bytes..=64 << 20, bytes, "a size from 8k to 64M")?;
        limits.blocks = bytes.next_power_of_two() / block_bytes;
        Ok(())
    }
}
