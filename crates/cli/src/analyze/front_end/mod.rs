//! The headers and templates of a whole build, or of one of its source files.
//!
//! Invariant: memory grows with the number of distinct headers and templates, and not with the
//! number of source files.

mod chains;
mod headers;
mod names;
mod removal;
mod survey;
mod templates;

pub use headers::HeaderRow;
pub use survey::{FrontEndCosts, FrontEndSurvey};
pub use templates::TemplateRow;
