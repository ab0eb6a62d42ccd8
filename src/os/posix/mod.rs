//! macOS, and the other Unix systems that are not Linux. They tell a thread's CPU time, and most
//! tell its user and system time so far. They do not tell why it waited.
//!
//! `macos` has the little in which Apple's systems differ, and `standard` has the same for the rest.

mod libc_calls;
#[cfg(target_vendor = "apple")]
mod macos;
#[cfg(not(target_vendor = "apple"))]
mod standard;

#[cfg(target_vendor = "apple")]
use macos as system;
#[cfg(not(target_vendor = "apple"))]
use standard as system;

pub(crate) use super::portable::{
    OVERSLEEPS, any_variable, are_last_threads, clocksources, cpu_cycles, is_newly_sandboxed,
    name_of, process_key, run_queue_time, thread_word, throttled_times, tick_period,
    ticks_are_periodic, time_of_last_tick, usage,
};
pub(crate) use super::portable::{leave_hosts_descriptors, try_with_own_descriptors};
pub(crate) use super::unix::*;
pub(crate) use libc_calls::calling_libc;
pub(crate) use {steady_time as tick_clock, system::kernel_ticks, system::thread_id};

use super::common::ThreadId;
use crate::time::Nanos;

pub const MEASURES_CPU_TIME: bool = true;
pub const HIDES_TICKS: bool = true;
/// A kernel that counts CPU time only at its ticks has 100 of them a second, or more.
pub const COARSE_CPU_STEP: Nanos = Nanos::from_millis(10);

pub fn steady_time() -> Nanos {
    calling_libc(|| ask_clock(libc::clock_gettime, system::STEADY_CLOCK)).unwrap_or_default()
}

pub fn steady_step() -> Nanos {
    calling_libc(|| ask_clock(libc::clock_getres, system::STEADY_CLOCK)).unwrap_or_default()
}

pub fn cpu_time(thread: ThreadId) -> Option<Nanos> {
    calling_libc(|| match thread {
        ThreadId::CALLER => ask_clock(libc::clock_gettime, libc::CLOCK_THREAD_CPUTIME_ID),
        other => system::cpu_time_of(other),
    })
}

/// The calling thread's name, padded with zeros. POSIX has no names, but most systems share this call.
pub fn thread_name() -> [u8; 64] {
    #[allow(unused_mut, reason = "some systems lack the call")]
    let mut name = [0; 64];
    #[cfg(any(
        target_vendor = "apple",
        target_os = "freebsd",
        target_os = "linux",
        target_os = "netbsd"
    ))]
    // SAFETY: the buffer has the length given.
    unsafe {
        libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len())
    };
    name
}

/// Whether the program has rights that whoever set its environment lacks.
pub fn is_privileged() -> bool {
    // SAFETY: these calls take no arguments and cannot fail.
    unsafe { libc::getuid() != libc::geteuid() || libc::getgid() != libc::getegid() }
}
