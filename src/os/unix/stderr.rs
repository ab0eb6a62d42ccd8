//! Writing to standard error, for as long as descriptor 2 is that.
//!
//! A daemon closes its descriptors, and the third file that it then opens gets the number 2. Nothing tells
//! that from a redirection, so we write only to the file that was there when it was last noted.

use super::signals::without_write_signals;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs::File, io::Write, mem::ManuallyDrop, os::fd::FromRawFd};
use timevar_profile::without_cancellation;

const NOT_NOTED: u64 = 0;
const CLOSED: u64 = 1;

/// The `identity` of standard error. Every access is Relaxed, because it publishes no other data.
static NOTED: AtomicU64 = AtomicU64::new(NOT_NOTED);

/// A number for the file that descriptor 2 stands for.
#[allow(clippy::unnecessary_cast, reason = "the types differ by system")]
fn identity() -> u64 {
    // SAFETY: `stat` is plain integers, which the call only writes.
    unsafe {
        let mut file: libc::stat = std::mem::zeroed();
        match libc::fstat(libc::STDERR_FILENO, &mut file) {
            0 => (file.st_dev as u64).rotate_left(32) ^ file.st_ino as u64,
            _ => CLOSED,
        }
    }
}

/// Takes what descriptor 2 now stands for to be standard error.
pub fn note_stderr() {
    // Relaxed: see the static.
    NOTED.store(identity(), Relaxed);
}

/// Bypasses the standard library's lock, whose holder may not have survived a `fork`.
pub fn write_stderr(text: &str) {
    without_cancellation(|| without_write_signals(|| write_stderr_from_own_thread(text)));
}

/// Our own threads take no signals and are never cancelled, so this makes no call but `fstat` and `write`.
pub fn write_stderr_from_own_thread(text: &str) {
    // Relaxed: see the static.
    let noted = NOTED.load(Relaxed);
    if noted == NOT_NOTED || noted == identity() {
        // SAFETY: the descriptor is only borrowed, never closed.
        let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
        // There is nowhere left to report a failure.
        let _ = stderr.write_all(text.as_bytes());
    }
}
