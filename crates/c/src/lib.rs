//! The C functions of timevar. `timevar/timevar.h`, in `timevar-capi`, documents them.
//!
//! Each runs on the host's calling thread, and any thread may call any of them. No panic reaches C,
//! and none is a cancellation point.
//!
//! # Safety
//! Every pointer that they take is null, or valid for what the header says of it.
#![allow(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "the header is the documentation"
)]

mod control;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod inline;
mod locks;
mod phases;
mod profiles;
mod spans;
mod stack;

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use timevar::host::{warn, without_cancellation};

/// A C string that may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn get(&self) -> Option<Cow<'_, str>> {
        // SAFETY: only C makes these, and promises that each is null or terminated.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy())
    }

    fn or(&self, missing: &'static str) -> Cow<'_, str> {
        self.get().unwrap_or(missing.into())
    }

    /// A file's name need not be UTF-8.
    #[cfg(unix)]
    fn path(&self) -> Option<&std::path::Path> {
        use std::os::unix::ffi::OsStrExt;
        (!self.0.is_null()).then(|| {
            // SAFETY: as in `get`.
            std::ffi::OsStr::from_bytes(unsafe { CStr::from_ptr(self.0) }.to_bytes()).as_ref()
        })
    }

    #[cfg(not(unix))]
    fn path(&self) -> Option<String> {
        self.get().map(Into::into)
    }
}

/// The name of whatever was given none.
const UNNAMED: &str = "(unnamed)";

/// Gives `None` if `work` panics, and puts off the thread's cancellation meanwhile, since unwinding into
/// C would abort the host. Recording never panics and has no cancellation point, so only other work needs this.
fn caught<R>(work: impl FnOnce() -> R) -> Option<R> {
    without_cancellation(|| catch_unwind(AssertUnwindSafe(work)).ok())
}

/// As `caught`, for work that can fail.
fn contained<R>(work: impl FnOnce() -> Option<R>) -> Option<R> {
    caught(work).flatten()
}

/// # Safety
/// `items` is null, or points to `len` values.
unsafe fn slice<'a, T>(items: *const T, len: usize) -> &'a [T] {
    if items.is_null() {
        &[]
    } else {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(items, len) }
    }
}

/// Says on stderr why something failed.
fn explained<T>(result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| warn(&error.to_string())).ok()
}
