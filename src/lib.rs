//! Phase timers for many threads: user, system and wall time, for little more than the price of
//! reading the clock.
//!
//! ```
//! timevar::init();
//! {
//!     let _guard = timevar::scope!("parse");
//! }
//! let profile = timevar::snapshot();
//! assert_eq!(profile.phase("parse").unwrap().count(), 1);
//! eprintln!("{profile}");
//! ```
//!
//! Recording is off until [`init`] is called or `TIMEVAR_REPORT=1` or `TIMEVAR_OUT=DIR` is set, so
//! a library can ship instrumented. [`Builder`] lists the settings, and [`Stats`] the figures.

// The modules that need it say why.
#![deny(unsafe_code)]

// A module uses only those before it in this list: time, os, sync, memory, clock, phase, metric,
// profile, report, tree, event, fold, record, collect, runtime, api.
mod api;
mod clock;
mod collect;
mod event;
mod fold;
mod memory;
mod metric;
#[allow(unsafe_code, reason = "system calls")]
mod os;
mod phase;
mod profile;
mod record;
mod report;
mod runtime;
#[allow(unsafe_code, reason = "cells that threads share")]
mod sync;
mod time;
mod tree;

pub use api::*;
pub use phase::{Group, Phase};
pub use profile::{
    Causes, ClockInfo, Error, Health, Profile, Run, Stats, Thread, Time, UnitPhase, UnitRecord,
    UnitStats, Values,
};
pub use record::{CpuMode, HotMode};
pub use report::{Order, Readable, Report, View};
pub use runtime::ClockMode;
pub use timevar_macros::timed;

/// What the macros expand to, and what timevar's other crates need. None of it is a stable API.
#[doc(hidden)]
pub mod __private {
    pub use crate::api::timed::{FutureCall, Returns, value_of_type};
    pub use crate::phase::{Function, Line, Site, Table, ToPhase, is_started};
    pub use crate::profile::internal::*;
    pub use crate::report::{report_findings, report_remarks, report_title};
    pub use crate::runtime::descriptors::with_own_descriptors_and;
    pub use crate::runtime::snapshot::amend_profiles;
    pub use crate::runtime::{silence_warnings, warn};

    /// Runs `work` with the thread's cancellation put off until the host's next cancellation point.
    pub fn without_cancellation<R>(work: impl FnOnce() -> R) -> R {
        crate::os::without_cancellation(work)
    }
}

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
