//! Keeping out of the way of the host's signals.

use libc::{SIGPIPE, SIGXFSZ, c_int, sigset_t};
use std::ptr::null;

fn signal_set_from(fill: unsafe extern "C" fn(*mut sigset_t) -> c_int) -> sigset_t {
    // SAFETY: a signal set is plain integers, and `fill` only writes it.
    unsafe {
        let mut set = std::mem::zeroed();
        fill(&mut set);
        set
    }
}

fn signal_set_of(signals: &[c_int]) -> sigset_t {
    let mut set = signal_set_from(libc::sigemptyset);
    for &signal in signals {
        // SAFETY: the set is initialised.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

fn is_pending(signal: c_int) -> bool {
    // SAFETY: the set is initialised.
    unsafe { libc::sigismember(&signal_set_from(libc::sigpending), signal) == 1 }
}

fn blocking<R>(signals: sigset_t, work: impl FnOnce() -> R) -> R {
    let mut before = signal_set_of(&[]);
    // SAFETY: both sets are initialised.
    let was_blocked = unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &signals, &mut before) } == 0;
    let result = work();
    if was_blocked {
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    }
    result
}

/// Puts signals off until `work` is done. A thread that `work` starts keeps them blocked for good,
/// and so takes none of the host's.
pub fn with_signals_blocked<R>(work: impl FnOnce() -> R) -> R {
    let mut signals = signal_set_from(libc::sigfillset);
    // The kernel kills a process that causes one of these while it is blocked. A host may count on
    // handling them, for a stack overflow or for a system call that its sandbox emulates.
    for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGSYS] {
        // SAFETY: the set is initialised.
        unsafe { libc::sigdelset(&mut signals, fault) };
    }
    blocking(signals, work)
}

/// Turns a closed pipe or a file size limit into an error of `work`, where its signal would
/// otherwise kill the host.
pub fn without_write_signals<R>(work: impl FnOnce() -> R) -> R {
    const SIGNALS: [c_int; 2] = [SIGPIPE, SIGXFSZ];
    blocking(signal_set_of(&SIGNALS), || {
        let were_pending = SIGNALS.map(is_pending);
        let result = work();
        for (signal, was_pending) in SIGNALS.into_iter().zip(were_pending) {
            if !was_pending && is_pending(signal) {
                // SAFETY: the set is initialised, and the signal is there to be taken.
                unsafe { libc::sigwait(&signal_set_of(&[signal]), &mut 0) };
            }
        }
        result
    })
}

/// Whether the calling thread may be in a signal handler that its stack pointer does not give away. It is
/// true as well if the system will not say.
///
/// Such a handler runs on a stack of its own. Or ThreadSanitizer has put it off, and then called it as a
/// plain function, which it does with every signal blocked.
pub fn may_be_in_signal_handler() -> bool {
    // SAFETY: both values are plain data, and with no new setting each call only writes its own.
    unsafe {
        let (mut stack, mut blocked): (libc::stack_t, sigset_t) = std::mem::zeroed();
        libc::sigaltstack(null(), &mut stack) != 0
            || stack.ss_flags & libc::SS_ONSTACK != 0
            || libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut blocked) != 0
            || [libc::SIGSEGV, libc::SIGTERM].map(|it| libc::sigismember(&blocked, it)) == [1; 2]
    }
}

/// Whether the calling thread shows any sign of being in a signal handler: it is on a signal stack, or a
/// signal that has a handler is blocked, as it is while that handler runs.
pub fn shows_signs_of_handler() -> bool {
    const LAST_SIGNAL: c_int = 64;
    // SAFETY: all three values are plain data, and with no new setting each call only writes its own.
    unsafe {
        let (mut stack, mut blocked): (libc::stack_t, sigset_t) = std::mem::zeroed();
        let may_be_running = |blocked: &sigset_t, signal| {
            let mut action: libc::sigaction = std::mem::zeroed();
            // Every Rust program handles these two, on a signal stack.
            ![libc::SIGSEGV, libc::SIGBUS].contains(&signal)
                && libc::sigismember(blocked, signal) == 1
                && libc::sigaction(signal, null(), &mut action) == 0
                && ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
        };
        libc::sigaltstack(null(), &mut stack) != 0
            || stack.ss_flags & libc::SS_ONSTACK != 0
            || libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut blocked) != 0
            || (1..=LAST_SIGNAL).any(|signal| may_be_running(&blocked, signal))
    }
}
