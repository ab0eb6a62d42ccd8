//! The logs of JITs into runs in which each compilation is a unit, and its tier is the unit's kind.
//! V8's compilations are in a Chrome trace, so their reader is with that format's.

pub mod dotnet;
pub mod hotspot;
mod run;
mod setbacks;
mod v8_log;

pub use run::{Clock, Compilation, JitRun, Piece};
pub use setbacks::{MAX_ATTEMPTS, attach_setbacks};
pub use v8_log::{FinishedJob, V8Log};
