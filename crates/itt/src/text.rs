//! Names, as ITT passes them.

use std::borrow::Cow;
use std::ffi::{CString, c_char};

/// No phase's name is longer.
const MAX_BYTES: usize = 1024;

/// A C string that may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(pub *const c_char);

// SAFETY: the text in a handle is never changed or freed.
unsafe impl Sync for Text {}

impl Text {
    pub fn leaked(text: &str) -> Self {
        Self(CString::new(text).unwrap_or_default().into_raw())
    }

    /// At most `len` bytes of it.
    pub fn first(&self, len: usize) -> Option<Cow<'_, str>> {
        // SAFETY: the text is terminated, or has `len` bytes.
        let bytes = || unsafe {
            std::slice::from_raw_parts(self.0.cast(), libc::strnlen(self.0, len.min(MAX_BYTES)))
        };
        (!self.0.is_null()).then(|| String::from_utf8_lossy(bytes()))
    }

    pub fn name(&self) -> Option<Cow<'_, str>> {
        self.first(MAX_BYTES)
    }

    /// Its name, or one that says it has none.
    pub fn get(&self) -> Cow<'_, str> {
        self.name().unwrap_or("(unnamed)".into())
    }
}
