//! A whole build: its steps, the chain of them that set its wall time, and what to change.
//!
//! Times here are nanoseconds from the start of the build.

mod advice;
mod alone;
mod bystanders;
mod critical_path;
mod lanes;
mod load;
mod profiles;
mod replay;
mod steps;
mod timed_build;
mod twice;

pub use advice::{Advice, Finding, List};
pub use critical_path::Basis;
pub use lanes::lanes;
pub use profiles::SelfTimes;
pub use replay::{Prediction, Replay, UNLIMITED, Unknown};
pub use steps::Step;
pub use timed_build::Build;
pub use twice::Repeats;
