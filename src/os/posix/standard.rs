//! Threads' clocks as POSIX defines them. A thread's id is that of its CPU clock.

use crate::os::common::{KernelTicks, ThreadId};
use crate::os::unix::ask_clock;
use crate::time::Nanos;
use libc::{c_int, clockid_t, pthread_t};

/// If a time daemon slews this clock hard, the counter seems to stray and is given up. That costs
/// speed, but the figures stay right.
pub const STEADY_CLOCK: clockid_t = libc::CLOCK_MONOTONIC;

/// Stands for a thread whose clock the system would not name.
const NO_CLOCK: ThreadId = ThreadId(u32::MAX);

pub fn thread_id() -> ThreadId {
    // SAFETY: this is the function's signature in POSIX. The `libc` crate has it for few systems.
    unsafe extern "C" {
        fn pthread_getcpuclockid(thread: pthread_t, clock: *mut clockid_t) -> c_int;
    }
    let mut clock = 0;
    // SAFETY: the thread is alive, and `clock` is writable.
    match unsafe { pthread_getcpuclockid(libc::pthread_self(), &mut clock) } {
        0 => ThreadId(clock as u32),
        _ => NO_CLOCK,
    }
}

pub fn cpu_time_of(thread: ThreadId) -> Option<Nanos> {
    (thread != NO_CLOCK).then(|| ask_clock(libc::clock_gettime, thread.0 as clockid_t))?
}

/// POSIX has no user and system time for a thread. These systems tell a thread its own.
#[cfg(any(target_os = "freebsd", target_os = "linux", target_os = "openbsd"))]
pub fn kernel_ticks(thread: ThreadId) -> Option<KernelTicks> {
    let read = || super::libc_calls::calling_libc(crate::os::unix::own_usage);
    let usage = (thread == ThreadId::CALLER).then(read)??;
    let [user, system] = [usage.ru_utime, usage.ru_stime]
        .map(|time| Nanos::from_micros(time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64));
    Some(KernelTicks { user, system })
}

#[cfg(not(any(target_os = "freebsd", target_os = "linux", target_os = "openbsd")))]
pub fn kernel_ticks(_: ThreadId) -> Option<KernelTicks> {
    None
}
