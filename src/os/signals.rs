//! Keeping our work out of the host's signals, `errno` and locks.

pub(crate) use platform::*;

#[cfg(target_os = "linux")]
pub(crate) fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the location is the calling thread's own, and lives as long as it does.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(unix)]
mod platform {
    use libc::{SIGPIPE, SIGXFSZ, c_int, sigset_t};
    use std::{fs::File, io::Write, mem::ManuallyDrop, os::fd::FromRawFd};

    fn set_by(fill: unsafe extern "C" fn(*mut sigset_t) -> c_int) -> sigset_t {
        // SAFETY: a signal set is plain integers, and `fill` only writes it.
        unsafe {
            let mut set = std::mem::zeroed();
            fill(&mut set);
            set
        }
    }

    fn set_of(signals: &[c_int]) -> sigset_t {
        let mut set = set_by(libc::sigemptyset);
        for &signal in signals {
            // SAFETY: the set is initialised.
            unsafe { libc::sigaddset(&mut set, signal) };
        }
        set
    }

    fn is_pending(signal: c_int) -> bool {
        // SAFETY: the set is initialised.
        unsafe { libc::sigismember(&set_by(libc::sigpending), signal) == 1 }
    }

    fn blocking<R>(signals: sigset_t, work: impl FnOnce() -> R) -> R {
        let mut before = set_of(&[]);
        // SAFETY: both sets are initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &signals, &mut before) };
        let result = work();
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
        result
    }

    /// A thread that `work` starts inherits the mask, and so takes none of the host's signals.
    pub fn with_signals_blocked<R>(work: impl FnOnce() -> R) -> R {
        blocking(set_by(libc::sigfillset), work)
    }

    /// Makes a closed pipe or a file size limit an error of `work`, where it would kill the host.
    pub fn without_write_signals<R>(work: impl FnOnce() -> R) -> R {
        const SIGNALS: [c_int; 2] = [SIGPIPE, SIGXFSZ];
        blocking(set_of(&SIGNALS), || {
            let hosts_own = SIGNALS.map(is_pending);
            let result = work();
            for (signal, hosts_own) in SIGNALS.into_iter().zip(hosts_own) {
                if !hosts_own && is_pending(signal) {
                    // SAFETY: the set is initialised, and the signal is there to be taken.
                    unsafe { libc::sigwait(&set_of(&[signal]), &mut 0) };
                }
            }
            result
        })
    }

    /// Bypasses the standard library's lock, whose holder may not have survived a `fork`.
    pub fn write_stderr(text: &str) {
        // SAFETY: the descriptor is only borrowed, never closed.
        let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
        // There is nowhere left to report a failure.
        let _ = without_write_signals(|| stderr.write_all(text.as_bytes()));
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io::Write;

    pub fn with_signals_blocked<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    pub fn without_write_signals<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    pub fn write_stderr(text: &str) {
        // There is nowhere left to report a failure.
        let _ = std::io::stderr().write_all(text.as_bytes());
    }
}
