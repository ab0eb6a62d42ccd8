//! Handing every finished unit to the program's callback. The aggregator does so after each poll,
//! and so does any thread that takes a snapshot. A lock keeps the batches in order.

use super::files::OUTPUT_PATIENCE;
use crate::collect::Engine;
use crate::fold::RunTotals;
use crate::os;
use crate::sync::lock_until;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;
use timevar_profile::UnitRecord;

type Callback = Box<dyn FnMut(&[UnitRecord]) + Send>;

#[derive(Default)]
pub(crate) struct UnitLog(Mutex<Option<Callback>>);

impl UnitLog {
    pub fn set_callback(&self, engine: &Engine, callback: Callback) {
        // Dropping the earlier callback may close a file.
        timevar_profile::without_cancellation(|| {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(callback);
        });
        engine.lanes.context.logs_units.switch_on();
    }

    pub(super) fn deliver(&self, engine: &Engine) {
        let take_units = |totals: &mut RunTotals| std::mem::take(&mut totals.unit_log);
        if engine.lanes.context.logs_units.is_on()
            && let Some(mut callback) = lock_until(&self.0, Instant::now() + OUTPUT_PATIENCE)
            && let Some(units) = engine.with_totals(OUTPUT_PATIENCE, take_units)
            && !units.is_empty()
            // If only a census wanted the units, they are dropped here.
            && let Some(callback) = callback.as_mut()
        {
            os::without_write_signals(|| callback(&units));
        }
    }
}
