//! What this process was started with, and the command must be started with too.
//!
//! Before `main`, Rust's runtime ignores `SIGPIPE` and opens any standard stream that is closed. So
//! this state is read earlier still, by a function that the loader calls.

use super::signals::{is_ignored, set_ignored};
use crate::capture::procfs;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::libc;
use nix::sys::signal::SigSet;
use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

/// The signals whose handling timevar changes for itself, and whether it ignores each. A write that
/// fails must give an error and not end it, and an ignored `SIGCHLD` would hide the command's status.
const CHANGED: [(i32, bool); 3] = [
    (libc::SIGPIPE, true),
    (libc::SIGXFSZ, true),
    (libc::SIGCHLD, false),
];

struct Inherited {
    mask: SigSet,
    was_ignored: [bool; CHANGED.len()],
    was_closed: [bool; 3],
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

fn flags_of(descriptor: RawFd) -> Option<FdFlag> {
    // SAFETY: the call only reads flags, and fails if the descriptor is closed.
    let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) };
    let flags = fcntl(descriptor, FcntlArg::F_GETFD).ok()?;
    Some(FdFlag::from_bits_retain(flags))
}

extern "C" fn read_before_main() {
    INHERITED.get_or_init(|| Inherited {
        mask: SigSet::thread_get_mask().unwrap_or(SigSet::empty()),
        was_ignored: CHANGED.map(|(signal, _)| is_ignored(signal)),
        was_closed: [0, 1, 2].map(|stream| flags_of(stream).is_none()),
    });
}

// SAFETY: the loader calls each entry of this section as a C function, and this one needs nothing
// of Rust's runtime.
#[unsafe(link_section = ".init_array")]
#[used]
static READ_BEFORE_MAIN: extern "C" fn() = read_before_main;

/// Makes the changes that timevar needs for itself, which `restore_inherited_state` undoes.
pub fn set_up_own_signals() {
    for (signal, is_ignored) in CHANGED {
        set_ignored(signal, is_ignored);
    }
}

/// Has `command` start with the signals and the closed streams that this process started with.
pub fn restore_inherited_state(command: &mut Command) {
    let Some(inherited) = INHERITED.get() else {
        return;
    };
    let restore = || {
        for ((signal, _), was_ignored) in CHANGED.into_iter().zip(inherited.was_ignored) {
            set_ignored(signal, was_ignored);
        }
        for stream in (0..3).filter(|&stream| inherited.was_closed[stream as usize]) {
            // SAFETY: the process is about to be replaced, and it only writes errors to the stream.
            unsafe { libc::close(stream) };
        }
        Ok(inherited.mask.thread_set_mask()?)
    };
    // SAFETY: all of these calls are allowed between `fork` and `exec`.
    unsafe { command.pre_exec(restore) };
}

/// Lets go of the descriptors that were meant for the command, but for standard error. Whoever is at
/// the other end of one then sees it close when the command closes it.
pub fn release_descriptors() {
    let open = procfs::numbers_in("/proc/self/fd");
    // Every descriptor that timevar opens itself is closed on `exec`.
    let is_inherited = |&descriptor: &RawFd| flags_of(descriptor) == Some(FdFlag::empty());
    for descriptor in Vec::from_iter(open.filter(is_inherited)) {
        match descriptor {
            0 | 1 => replace_with_null(descriptor),
            2 => {}
            // SAFETY: nothing in this process owns an inherited descriptor.
            _ => _ = unsafe { libc::close(descriptor) },
        }
    }
}

pub fn replace_with_null(stream: RawFd) {
    use std::os::fd::AsRawFd;
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        // SAFETY: the standard stream stays open, and only leads elsewhere.
        unsafe { libc::dup2(null.as_raw_fd(), stream) };
    }
}
