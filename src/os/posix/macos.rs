//! What only Apple's systems have. They lack `pthread_getcpuclockid`, so a thread's id is its Mach
//! port.
//!
//! This code has never run. It rests on these sources from Apple.
//!
//! | Fact | Source |
//! |---|---|
//! | `CLOCK_MONOTONIC_RAW` is not slewed, and `CLOCK_THREAD_CPUTIME_ID` is the calling thread's CPU time | The manual page `clock_gettime(3)` |
//! | `CLOCK_MONOTONIC` has only microseconds, and `clock_getres` gives the raw clock's real step | `clock_gettime.c` in Libc |
//! | On Apple silicon, user code may read the counter, and the raw clock is that counter plus an offset | `libsyscall/wrappers/mach_continuous_time.c` in XNU |
//! | `THREAD_BASIC_INFO` has user and system time, from the same account as the thread's CPU clock | `doc/observability/recount.md` in XNU |
//! | `pthread_mach_thread_np` returns the port that the thread already has | `pthread.c` in libpthread |
//! | A thread's thread-locals are allocated at their first use, and freed by the destructor of a pthread key | `libdyld/ThreadLocalVariables.cpp` in dyld |
//!
//! The kernel adds to a thread's account when the thread enters it or loses its core. So a snapshot can
//! show the last few milliseconds of another thread's open phase as waiting.

use crate::os::common::{KernelTicks, ThreadId};
use crate::time::Nanos;

/// `CLOCK_MONOTONIC` has only microseconds here, and is slewed. This clock is the processor's counter
/// plus an offset, and like that counter it runs on while an Apple silicon machine sleeps.
pub const STEADY_CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_RAW;

/// Unlike `mach_thread_self`, this takes no reference to the port that would have to be given back.
pub fn thread_id() -> ThreadId {
    // SAFETY: the thread is alive.
    ThreadId(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
}

/// The kernel keeps one account of a thread's time, so this agrees with the thread's own CPU clock.
pub fn cpu_time_of(thread: ThreadId) -> Option<Nanos> {
    kernel_ticks(thread).map(KernelTicks::total)
}

pub fn kernel_ticks(thread: ThreadId) -> Option<KernelTicks> {
    // SAFETY: the structure is plain integers, and `count` gives its size. The call fails if the
    // port's thread has ended.
    let info = super::libc_calls::calling_libc(|| unsafe {
        let port = match thread {
            ThreadId::CALLER => thread_id().0,
            other => other.0,
        };
        let mut info: libc::thread_basic_info = std::mem::zeroed();
        let (flavor, mut count) = (libc::THREAD_BASIC_INFO, libc::THREAD_BASIC_INFO_COUNT);
        let status = libc::thread_info(port, flavor as _, (&raw mut info).cast(), &mut count);
        (status == libc::KERN_SUCCESS).then_some(info)
    })?;
    let [user, system] = [info.user_time, info.system_time]
        .map(|time| Nanos::from_micros(time.seconds as u64 * 1_000_000 + time.microseconds as u64));
    Some(KernelTicks { user, system })
}
