//! Collecting: turning a run's lanes into a profile. The aggregator does it in the background, and
//! any thread does it when it asks for a snapshot.
//!
//! An [`Engine`] is one run. It holds the lanes, and one `Collector` behind a lock. Whoever holds that
//! lock makes a `Pass` over the lanes. Recording threads never take the lock. Two invariants hold:
//!
//! 1. A snapshot has every event that any thread recorded before it began, or a note that says not.
//! 2. No figure in a snapshot is smaller than it was in an earlier one.

mod collector;
mod engine;
mod notes;
mod pass;
#[cfg(test)]
mod tests;
mod threads;
mod throttling;
mod trace;

pub(crate) use engine::Engine;
pub(crate) use throttling::Throttling;
pub(crate) use trace::{Reason, Trace};
