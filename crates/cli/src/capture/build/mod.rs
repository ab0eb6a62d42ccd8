//! The record of a build, made from what was seen of its processes. Names and dependencies are worked
//! out apart from the tracing, so that no process waits for them.

mod cmake_targets;
mod dependencies;
mod describe;
mod drivers;
mod recipes;
mod replaced;

pub use describe::build as describe;
