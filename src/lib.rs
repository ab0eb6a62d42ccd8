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

// A module uses only those before it in this list: time, os, sync, memory, clock, phase, tree,
// event, fold, record, collect, runtime, api.
mod api;
mod clock;
mod collect;
mod event;
mod fold;
mod memory;
#[allow(unsafe_code, reason = "system calls")]
mod os;
mod phase;
mod record;
mod runtime;
#[allow(unsafe_code, reason = "cells that threads share")]
mod sync;
mod time;
mod tree;

pub use api::*;
pub use phase::{Group, Phase};
pub use record::{CpuMode, HotMode};
pub use runtime::ClockMode;
pub use timevar_macros::timed;
pub use timevar_profile::{
    Causes, ClockInfo, Error, Function, Health, Profile, Run, Stats, Thread, Time, UnitPhase,
    UnitRecord, UnitStats, Values, Wait,
};
pub use timevar_profile::{Order, Readable, Report, View};

/// What the macros expand to. None of it is a stable API.
#[doc(hidden)]
pub mod __private {
    pub use crate::api::timed::{FutureCall, Returns, value_of_type};
    pub use crate::phase::{Function, Line, Site, Table, ToPhase, is_started};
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
