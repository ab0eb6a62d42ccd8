//! The logs of JITs into runs in which each compilation is a unit, and its tier is the unit's kind.
//! V8's log is a Chrome trace, so its reader is with that format's.

pub mod dotnet;
pub mod hotspot;
mod run;

pub use run::{Clock, Compilation, JitRun, Piece};
