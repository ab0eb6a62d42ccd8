//! The runtime's warnings, which go to standard error. Any thread may give one.

/// Writes one line, which starts with `timevar:`.
pub fn warn(message: &str) {
    let line = format!("timevar: {}\n", crate::report::printable(message));
    crate::os::write_stderr(&line);
}
