//! Guards, macros and the builder. They hold no logic of their own.

mod builder;
mod scope;

pub use builder::Builder;
pub use scope::{Scope, Token, pop, push};

use crate::profile::Profile;
use crate::runtime::{self, Runtime};

/// Starts recording, with the defaults and the `TIMEVAR` variables. It is harmless to repeat.
///
/// Recording also starts by itself if `TIMEVAR_REPORT` or `TIMEVAR_OUT` is set. Until then a scope
/// costs one test, and no thread is started. To choose settings in code, use a [`Builder`].
pub fn init() {
    runtime::start(None);
}

/// All that any thread recorded before this call, with open phases counted up to now. Recording
/// goes on. The profile is empty if recording has not started.
pub fn snapshot() -> Profile {
    Runtime::current().map(Runtime::snapshot).unwrap_or_default()
}

/// Prints the report and stores the profile now, as the settings would have done at exit.
///
/// Call it before `_exit`, `exec` or `abort`, which skip exit hooks. A later profile of this run
/// replaces the file.
pub fn flush() {
    Runtime::current().map(Runtime::flush);
}
