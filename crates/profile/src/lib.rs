//! The profiles of timevar, as plain values that can be built, merged, subtracted, stored and printed.
//!
//! A [`Profile`] is a list of [`Run`]s. A run has a record for each thread, and a thread has a row
//! for each call path. Every other figure, such as a phase's total, is worked out from those rows.
//! Nothing here knows how events are recorded, and any thread may use these values.
//!
//! The `timevar` crate records runs, and re-exports the names that are needed to read them. Use this
//! crate directly to read stored profiles without a recorder, or to make runs of your own:
//!
//! - [`RunBuilder`] makes a run out of another tool's figures.
//! - [`raw`] has the rows that a run consists of, for a recorder that keeps its own totals.
//! - [`Attachments`] carry data that only you understand, in a run or in a whole profile.
//! - [`report`] has the tables of the report, and [`folder`], [`history`] and [`trace`] the other files that a process writes.

// The one module that needs it says why.
#![deny(unsafe_code)]

mod attachments;
mod builder;
#[allow(unsafe_code, reason = "a function of the C library")]
mod cancellation;
mod causes;
mod census;
mod code;
mod collapse;
mod copies;
mod crew;
mod error;
mod fields;
mod file;
pub mod folder;
mod functions;
mod health;
pub mod history;
mod idle;
mod labelled_units;
pub mod metric;
mod overruns;
mod pool;
mod profile;
mod program;
pub mod raw;
mod recursion;
pub mod report;
mod run;
mod since;
mod stats;
mod store;
mod summary;
mod tail;
mod time;
pub mod trace;
mod units;
mod values;
mod waits;

pub use attachments::Attachments;
pub use builder::{
    ImportedUnit, MeasuredTimes, PhaseIndex, RowIndex, RowTotals, RunBuilder, Spent,
};
pub use cancellation::without_cancellation;
pub use causes::Causes;
pub use census::{BusyTime, NameTotals, OTHER_UNITS, UnitCensus, UnitNames};
pub use code::{Code, CodeBuilder, Location, Module};
pub use error::Error;
pub use file::replace_file;
pub use functions::{Function, Stack};
pub use health::{ClockInfo, Health};
pub use metric::Metric;
pub use profile::Profile;
pub use program::program_of;
pub use report::{Order, Report, View};
pub use run::{Origin, Run, Thread};
pub use stats::Stats;
pub use time::Time;
pub use timevar_document::Readable;
pub use units::{UNNAMED, UnitPhase, UnitRecord, UnitStats};
pub use values::Values;
pub use waits::{Wait, WaitTotals};

/// Settings for a property test that tries the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
