//! Units of work.

use super::scope::Scope;
use super::token::{Token, pop_slowly};
use crate::phase::Phase;
use crate::record::{self, SlowPath};
use crate::runtime::{Runtime, local};
use crate::time::Nanos;
use std::mem::ManuallyDrop;
use std::time::Duration;
use timevar_profile::UnitRecord;

/// One piece of work, such as compiling a method, which ends when this is dropped.
///
/// It is a call of its kind's phase, with a name of its own. Profiles give figures per kind, and
/// keep the slowest units whole. Names cost no memory otherwise, and units may nest 16 deep.
///
/// ```
/// timevar::init();
/// {
///     let unit = timevar::Unit::new("tier 1", "String.Concat");
///     drop(timevar::scope!("inline"));
///     unit.set_size(120);
/// }
/// let profile = timevar::snapshot();
/// assert_eq!(profile.slowest_units()[0].name(), "String.Concat");
/// assert_eq!(profile.units()[0].size().unwrap().sum(), 120);
/// ```
#[must_use = "the unit ends when this is dropped, so bind it: `let _unit = …`"]
#[derive(Debug)]
pub struct Unit(ManuallyDrop<Scope>);

impl Drop for Unit {
    /// A unit always ends on the slow path, so trying the fast one would waste a read of the clock.
    #[inline]
    fn drop(&mut self) {
        if self.0.token() != Token::INERT {
            pop_slowly(self.0.token());
        }
    }
}

impl Unit {
    /// Opens a unit on this thread's stack.
    pub fn new(kind: impl Into<Phase>, name: &str) -> Self {
        let kind = kind.into();
        let scope = Scope::opened(kind.group(), |path| path.begin_unit(kind.id(), name));
        Self(ManuallyDrop::new(scope))
    }

    /// Gives it a size, in whatever its kind is measured by.
    pub fn set_size(&self, size: u64) {
        self.change(|path, unit| path.set_unit_size(unit, size));
    }

    /// Says how long it waited in a queue before it began. That is no part of its own time.
    pub fn set_queued(&self, time: Duration) {
        let time = Nanos(time.as_nanos().try_into().unwrap_or(u64::MAX));
        self.change(|path, unit| path.set_unit_queued(unit, time));
    }

    /// Gives it a label, such as a JIT's tier. It keeps four, and 32 bytes of each key and value.
    /// Profiles have [totals by label](crate::Profile::units_grouped_by), for 64 values of each.
    pub fn set_label(&self, key: &str, value: &str) {
        self.change(|path, unit| path.set_unit_label(unit, key, value));
    }

    /// Has it pass the filter, whatever its name. See [`Profile::selected_units`](crate::Profile::selected_units).
    pub fn select(&self) {
        self.change(|path, unit| path.select_unit(unit));
    }

    fn change(&self, change: impl FnOnce(&mut SlowPath, record::Token)) {
        if self.0.token() != Token::INERT
            && let Some(mut path) = local::slow_path()
        {
            change(&mut path, self.0.token().0);
        }
    }

    /// Leaves the unit open, for [`pop`](crate::pop) to end.
    pub fn into_token(self) -> Token {
        ManuallyDrop::new(self).0.token()
    }

    /// The unit that `token` came from.
    pub fn from_token(token: Token) -> Self {
        Self(ManuallyDrop::new(Scope::from_token(token)))
    }
}

/// Starts recording, and has `sink` called with every unit that finishes from now on, in batches.
///
/// It runs on the aggregator's thread, and within [`snapshot`](crate::snapshot) and at exit, so it
/// must not take a snapshot itself. Units that it is too slow for are counted in
/// [`Health`](crate::Health). A later call replaces the sink, and a forked child has none.
pub fn on_units(sink: impl FnMut(&[UnitRecord]) + Send + 'static) {
    super::start::start(None);
    if let Some(runtime) = Runtime::current() {
        runtime
            .unit_log
            .set_callback(&runtime.engine, Box::new(sink));
    }
}
