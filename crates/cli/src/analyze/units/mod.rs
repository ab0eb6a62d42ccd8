//! Units, such as the methods that a JIT compiled. It is the same for every source: a
//! unit has a name, a kind, which for a JIT is the tier, and perhaps a size and a start.

mod activity;
mod kinds;
mod setbacks;
mod survey;

pub use activity::Activity;
pub use kinds::{KindPhases, phases_by_kind};
pub use setbacks::Trouble;
pub use survey::{NameRow, Repeated, UnitSurvey, WarmUp};
