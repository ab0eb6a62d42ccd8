//! CPU time without a system call per event, on the recording thread.
//!
//! A short gap between two events is taken to be all CPU time. After a long one, the thread makes a
//! checkpoint: it reads its CPU clock, and whatever wall time that leaves over was waiting. A budget
//! limits what checkpoints cost, and a thread that sleeps too often for that goes by its `routine`.
//! CPU time is split into user and system time by kernel ticks.

mod brief_waits;
mod budget;
mod causes;
mod gaps;
mod habit;
mod kernel_ticks;
mod marks;
mod meter;
mod rest;
mod routine;

pub(super) use meter::CpuMeter;
pub(crate) use meter::CpuReading;
