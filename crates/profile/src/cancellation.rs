//! Keeping a C host from cancelling a thread while that is in Rust code.

use std::ffi::c_int;

/// Runs `work` with the thread's cancellation put off until the host's next cancellation point.
///
/// The C library cancels a thread by unwinding it from calls such as `open`, `write` and `getrandom`.
/// That aborts the process if it meets a frame of Rust's, so a library that C programs call should
/// wrap its use of files in this. All of timevar's own functions do.
pub fn without_cancellation<R>(work: impl FnOnce() -> R) -> R {
    const DISABLE: c_int = if cfg!(target_vendor = "apple") { 0 } else { 1 };
    struct Restore(c_int);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_state(self.0);
        }
    }
    let _restore = Restore(set_state(DISABLE));
    work()
}

/// Gives the state that the thread had before.
#[cfg(all(unix, not(target_os = "android")))]
fn set_state(state: c_int) -> c_int {
    // SAFETY: this is the function's signature in POSIX.
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    let mut before = 0;
    pthread_setcancelstate(state, &mut before);
    before
}

/// These systems cannot cancel a thread.
#[cfg(not(all(unix, not(target_os = "android"))))]
fn set_state(state: c_int) -> c_int {
    state
}
