//! The types and functions that are the same on every platform.

use crate::time::Nanos;
use std::mem::MaybeUninit;

/// The kernel's number for a thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ThreadId(pub u32);

impl ThreadId {
    /// Stands for whichever thread makes the call.
    pub const CALLER: Self = Self(0);
}

/// CPU time as the kernel's ticks count it. At each tick of its timer, the kernel adds one whole tick
/// period to the user or the system time of the thread that is running. A platform that `HIDES_TICKS`
/// may count the two in some other way, and does not say when it adds to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct KernelTicks {
    pub user: Nanos,
    pub system: Nanos,
}

impl KernelTicks {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            user: self.user - earlier.user,
            system: self.system - earlier.system,
        }
    }

    pub fn plus(self, more: Self) -> Self {
        Self {
            user: self.user + more.user,
            system: self.system + more.system,
        }
    }

    pub fn total(self) -> Nanos {
        self.user + self.system
    }

    pub fn times(self, factor: f64) -> Self {
        let [user, system] = [self.user, self.system].map(|it| it.times(factor));
        Self { user, system }
    }

    pub fn system_share(self) -> Option<f64> {
        (self.total() > Nanos::ZERO).then(|| self.system.as_f64() / self.total().as_f64())
    }
}

/// What the kernel has counted of the calling thread.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// How often it gave up its core to sleep.
    pub sleeps: u64,
    /// How often its core was taken from it.
    pub preemptions: u64,
    /// All its page faults, and those of them that read from a disk.
    pub page_faults: u64,
    pub major_faults: u64,
}

/// Runs as a thread ends, with the value that the thread last gave to `ThreadExit::arm`, unless that
/// was null. `arm` returns false if this cannot be arranged, and `value` gives what was armed.
pub(crate) type ExitHook = extern "C" fn(*mut std::ffi::c_void);

/// Declares a thread-local of at most one word, with `get` and `set`, whose first value is all zero
/// bits. It has no destructor, so it can be read at any point of a thread's life.
#[cfg_attr(windows, allow(unused_macros, reason = "Windows has its own"))]
macro_rules! native_word {
    (static $name:ident: $type:ty = $zero:expr) => {
        thread_local!(static $name: std::cell::Cell<$type> = const { std::cell::Cell::new($zero) });
    };
}
pub(crate) use native_word;

/// Code that interrupts ours on the same stack runs at least this far below it. For a signal
/// handler the kernel sees to that, as it first saves over 1,000 bytes of registers there. For a
/// library function that we call, `far_down_the_stack` does.
pub(crate) const MIN_NESTING_BYTES: usize = 768;

/// Runs `work` at least `MIN_NESTING_BYTES` below the caller on the stack.
///
/// A host may have replaced a function of the C library with one that records a phase. The distance
/// lets that recording tell that it has interrupted another.
#[inline(never)]
pub(crate) fn far_down_the_stack<R>(work: impl FnOnce() -> R) -> R {
    let padding = MaybeUninit::<[u8; MIN_NESTING_BYTES + 256]>::uninit();
    let result = work();
    std::hint::black_box(&padding);
    result
}

/// Whether an environment variable is set. Unlike the standard library's way to ask, this does not
/// allocate.
pub(crate) fn has_variable(name: &std::ffi::CStr) -> bool {
    // SAFETY: this is the function's signature in the C standard.
    unsafe extern "C" {
        fn getenv(name: *const std::ffi::c_char) -> *const std::ffi::c_char;
    }
    // SAFETY: the name is terminated, and the result is not followed.
    !unsafe { getenv(name.as_ptr()) }.is_null()
}
