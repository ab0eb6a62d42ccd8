//! Marks phases in a library, at no cost to its users' builds.
//!
//! ```
//! fn parse(text: &str) -> usize {
//!     let _guard = timevar_lite::scope!("parse");
//!     text.split(',').count()
//! }
//! assert_eq!(parse("a,b"), 2);
//! ```
//!
//! A scope does nothing until the final program uses the `timevar` crate and recording has started.
//! From then on it is a phase like any other.
#![no_std]

#[cfg(all(feature = "inline", target_os = "linux", target_arch = "x86_64"))]
mod untimed;

/// Elsewhere the recorder is called for every scope.
#[cfg(not(all(feature = "inline", target_os = "linux", target_arch = "x86_64")))]
mod untimed {
    pub unsafe fn set_table(_: u32, _: *const ()) {}

    pub fn push(_: &core::sync::atomic::AtomicU32) -> Option<u64> {
        None
    }

    pub fn pop(_: u64) -> Option<()> {
        None
    }
}

use core::marker::PhantomData;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

/// Times the rest of the enclosing block as a phase, and gives the [`Scope`] that ends it.
///
/// The name is a literal. A group lets the final program switch a library's phases on and off together:
///
/// ```
/// let _guard = timevar_lite::scope!(group: "json", "parse");
/// ```
#[macro_export]
macro_rules! scope {
    ($name:literal $(,)?) => {
        $crate::scope!(group: "default", $name)
    };
    (group: $group:literal, $name:literal $(,)?) => {{
        static SITE: $crate::recorder::Site = $crate::recorder::Site::new($group, $name);
        SITE.enter()
    }};
}

/// An open phase, which ends when this is dropped. It belongs to its thread, so it cannot be sent.
#[must_use = "the phase ends when the guard is dropped, so bind it: `let _guard = …`"]
#[derive(Debug)]
pub struct Scope {
    /// The function that ends the phase, and its argument.
    end: Option<(extern "C" fn(u64), u64)>,
    thread: PhantomData<*const ()>,
}

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((pop, token)) = self.end
            && untimed::pop(token).is_none()
        {
            pop(token);
        }
    }
}

/// How a recorder receives the scopes. `timevar` connects itself, so a program needs none of this.
pub mod recorder {
    use super::*;

    /// The functions are `extern "C"` because such a function cannot unwind, which keeps call sites small.
    pub struct Recorder {
        /// Opens a phase, and gives the token that ends it.
        pub push: extern "C" fn(&Site) -> u64,
        /// Ends a phase.
        pub pop: extern "C" fn(u64),
    }

    static RECORDER: AtomicPtr<Recorder> = AtomicPtr::new(core::ptr::null_mut());

    /// Sends every later scope to `recorder`.
    pub fn connect(recorder: &'static Recorder) {
        // Release: pairs with `Site::enter`.
        RECORDER.store(core::ptr::from_ref(recorder).cast_mut(), Release);
    }

    /// Lets the calling thread's scopes count their calls in timevar's table of hot paths, or in none if
    /// `table` is null. It does nothing if `layout` is not one that this crate knows.
    ///
    /// # Safety
    /// The table has that layout, lives for ever, and is the calling thread's until the next call of this.
    pub unsafe fn set_hot_table(layout: u32, table: *const ()) {
        // SAFETY: the caller's promise.
        unsafe { untimed::set_table(layout, table) }
    }

    /// One use of `scope!`.
    pub struct Site {
        /// The name of its group.
        pub group: &'static str,
        /// The name of its phase.
        pub name: &'static str,
        /// The recorder keeps the phase here once it has looked the name up. Until then it is 0.
        pub phase: AtomicU32,
    }

    impl Site {
        /// A site whose phase has not been looked up.
        pub const fn new(group: &'static str, name: &'static str) -> Self {
            let phase = AtomicU32::new(0);
            Self { group, name, phase }
        }

        /// Opens the phase, if a recorder is connected.
        #[inline(always)]
        pub fn enter(&self) -> Scope {
            // Acquire: pairs with `connect`.
            let recorder = RECORDER.load(Acquire);
            // SAFETY: the pointer is null, or `connect` made it from a static reference.
            let recorder = unsafe { recorder.as_ref() };
            Scope {
                end: recorder.map(
                    #[inline(always)]
                    |recorder| match untimed::push(&self.phase) {
                        Some(token) => (recorder.pop, token),
                        None => (recorder.pop, (recorder.push)(self)),
                    },
                ),
                thread: PhantomData,
            }
        }
    }
}
