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
    warn_through(crate::os::write_stderr, message);
}

/// As `warn`, for one of our own threads that a sandbox may kill for any unusual system call.
pub(super) fn warn_from_sandbox(message: &str) {
    warn_through(crate::os::write_stderr_from_own_thread, message);
}

fn warn_through(write: fn(&str), message: &str) {
    if IS_SILENT.load(Ordering::Relaxed) {
        return;
    }
    let line = format!("timevar: {}\n", timevar_profile::Readable(message));
    write(&line);
}
