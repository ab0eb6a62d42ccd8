//! The clocks of a run. Nothing here knows about phases.
//!
//! [`Clock`] stamps events, and keeps the processor's counter calibrated against the operating
//! system's clock. [`CpuClock`] reads threads' CPU time, and [`KernelTimer`] says when the kernel adds
//! to user and system time. All take their readings from a [`Source`], which tests replace with a script.

mod calibrated;
#[allow(unsafe_code, reason = "the processor's instructions")]
pub(crate) mod counter;
mod cpu_clock;
mod kernel_timer;
mod reading;
#[cfg(test)]
pub(crate) mod script;
mod source;
#[cfg(test)]
mod tests;

pub(crate) use calibrated::Clock;
pub(crate) use cpu_clock::{CpuClock, CpuStamp};
pub(crate) use kernel_timer::KernelTimer;
pub(crate) use reading::{Rate, Reading};
#[cfg(test)]
pub(crate) use source::Source;
