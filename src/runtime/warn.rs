//! The runtime's warnings, which go to standard error. Any thread may give one.

use std::sync::atomic::{AtomicBool, Ordering};

/// It guards no other data, so it is read and written with relaxed ordering.
static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// Drops all later warnings. It is for a host that did not ask for the runtime, and whose output must stay as it is.
pub fn silence_warnings() {
    IS_SILENT.store(true, Ordering::Relaxed);
}

/// Writes one line, which starts with `timevar:`.
pub fn warn(message: &str) {
    if IS_SILENT.load(Ordering::Relaxed) {
        return;
    }
    let line = format!("timevar: {}\n", timevar_profile::Readable(message));
    crate::os::write_stderr(&line);
}
