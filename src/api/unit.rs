//! Units of work.

use super::{Scope, Token};
use crate::phase::Phase;
use crate::profile::UnitRecord;
use crate::runtime::{self, Runtime, local};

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
pub struct Unit(Scope);

impl Unit {
    /// Opens a unit on this thread's stack.
    pub fn new(kind: impl Into<Phase>, name: &str) -> Self {
        let kind = kind.into();
        Self(Scope::opened(kind.group(), |writer| writer.begin_unit(kind.id(), name)))
    }

    /// Gives it a size, in whatever its kind is measured by.
    pub fn set_size(&self, size: u64) {
        Self::set_size_by_token(self.0.token(), size);
    }

    /// Has it pass the filter, whatever its name. See [`Profile::selected_units`](crate::Profile::selected_units).
    pub fn select(&self) {
        Self::select_by_token(self.0.token());
    }

    /// Leaves the unit open, for [`pop`](crate::pop) to end.
    pub fn into_token(self) -> Token {
        self.0.into_token()
    }

    /// As [`set_size`](Self::set_size), for code that cannot keep the guard.
    pub fn set_size_by_token(unit: Token, size: u64) {
        if unit != Token::INERT {
            local::write(|writer| writer.set_unit_size(unit.0, size));
        }
    }

    /// As [`select`](Self::select), for code that cannot keep the guard.
    pub fn select_by_token(unit: Token) {
        if unit != Token::INERT {
            local::write(|writer| writer.select_unit(unit.0));
        }
    }
}

/// Starts recording, and has `sink` called with every unit that finishes from now on, in batches.
///
/// It runs on the aggregator's thread, and within [`snapshot`](crate::snapshot) and at exit, so it
/// must not take a snapshot itself. Units that it is too slow for are counted in
/// [`Health`](crate::Health). A later call replaces the sink, and a forked child has none.
pub fn on_units(sink: impl FnMut(&[UnitRecord]) + Send + 'static) {
    runtime::start(None);
    if let Some(runtime) = Runtime::current() {
        runtime.set_unit_sink(Box::new(sink));
    }
}
