//! Sending signals, and counting those that arrive. They are taken by a handler, because a tracer
//! does not see the ones that `sigwait` takes.

use crate::plan::{Sigchld, counted_signals};
use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static COUNTS: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];

/// A signal counts under this number if it no longer names the process that sent it.
pub const ALTERED: i32 = 0;

extern "C" fn count_one(signal: i32, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a whole `siginfo_t`, and the fields that are read are plain numbers.
    let (code, sender, value) = unsafe {
        (
            (*info).si_code,
            (*info).si_pid(),
            (*info).si_value().sival_ptr,
        )
    };
    let is_as_sent = match code {
        libc::SI_QUEUE => value.addr() == sender as usize,
        libc::SI_TKILL => sender as u32 == std::process::id(),
        _ => signal == libc::SIGCHLD,
    };
    COUNTS[if is_as_sent { signal } else { ALTERED } as usize].fetch_add(1, SeqCst);
}

fn set_action(signal: i32, handler: libc::sighandler_t) {
    // SAFETY: zeros are a valid `sigaction`, and our one handler only adds to an atomic.
    let result = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO);
        libc::sigaction(signal, &action, std::ptr::null_mut())
    };
    assert_eq!(result, 0);
}

/// A forked child has its parent's counts and actions until it calls this.
pub fn start_counting(sigchld: Sigchld) {
    let handler = count_one as *const () as libc::sighandler_t;
    COUNTS.iter().for_each(|count| count.store(0, SeqCst));
    for signal in counted_signals() {
        set_action(signal, handler);
    }
    let action = match sigchld {
        Sigchld::Default => libc::SIG_DFL,
        Sigchld::Handled => handler,
        Sigchld::Ignored => libc::SIG_IGN,
    };
    set_action(libc::SIGCHLD, action);
}

pub fn count(signal: i32) -> u32 {
    COUNTS[signal as usize].load(SeqCst)
}

/// The caller must know that `pid` has not been reaped, so that it cannot be a stranger's by now.
pub fn send(pid: i32, signal: i32) {
    assert!(pid > 1);
    let value = libc::sigval {
        sival_ptr: std::ptr::without_provenance_mut(std::process::id() as usize),
    };
    // SAFETY: the pointer is only a number, which nothing follows.
    let result = unsafe { libc::sigqueue(pid, signal, value) };
    assert_eq!(result, 0, "signal {signal}");
}

/// Signals the calling thread, which has taken the signal by the time that this returns.
pub fn raise(signal: i32) {
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}
