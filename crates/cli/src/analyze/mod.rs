//! Working figures out from runs, for the views to show.
//!
//! Invariants: nothing here formats a figure, and a figure that was not measured is `None`.

pub mod build;
pub mod daily;
pub mod diff;
pub mod front_end;
pub mod groups;
pub mod history;
pub mod lines;
pub mod lto;
pub mod outcomes;
mod overview;
pub mod processes;
pub mod stacks;
pub mod units;

pub use overview::Overview;
