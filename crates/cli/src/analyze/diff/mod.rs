//! The comparison of two sides, old and new. Each side is one or more trials, and a trial is one
//! run of the whole job, such as one build.

mod change;
mod comparison;
mod measure;
mod trial;

pub use change::{Change, MAX_RUNS, Verdict};
pub use comparison::{ComparedRow, Comparison, SIDE_NAMES};
pub use measure::Measure;
pub use trial::{By, Trial};
