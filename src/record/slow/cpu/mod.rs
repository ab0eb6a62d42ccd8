//! CPU time without a system call per event, on the recording thread.
//!
//! A short gap between two events is taken to be all CPU time. After a long one, the thread makes a
//! checkpoint: it reads its CPU clock, and whatever wall time that leaves over was waiting. A budget
//! limits what checkpoints cost. CPU time is split into user and system time by kernel ticks.

mod budget;
mod causes;
mod gaps;
mod kernel_ticks;
mod meter;

pub(super) use meter::CpuMeter;
pub(crate) use meter::CpuReading;
