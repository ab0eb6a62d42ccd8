//! A whole build: its steps, the chain of them that set its wall time, and what to change.
//!
//! Times here are nanoseconds from the start of the build.

mod advice;
mod bystanders;
mod critical_path;
mod lanes;
mod load;
mod profiles;
mod steps;
mod timed_build;

pub use advice::{Advice, Finding};
pub use critical_path::Basis;
pub use lanes::lanes;
pub use profiles::SelfTimes;
pub use steps::Step;
pub use timed_build::Build;
