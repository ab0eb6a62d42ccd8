//! The comparison of two sides, old and new. Each side is one or more trials, and a trial is one
//! run of the whole job, such as one build.

mod breakdown;
mod cache;
mod change;
mod comparison;
mod copies;
mod lifetimes;
mod measure;
mod per_call;
mod traffic;
mod trial;

pub use breakdown::Breakdown;
pub use cache::Uneven;
pub use change::{Change, MAX_RUNS, Verdict};
pub use comparison::{Basis, ComparedRow, Comparison, SIDE_NAMES};
pub use copies::EarlierCopy;
pub use measure::Measure;
pub use per_call::scale;
pub use traffic::{Evidence, Traffic};
pub use trial::{By, Reading, Trial};
