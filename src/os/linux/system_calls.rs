//! What Linux tells through system calls. A recording thread may make any of these.

use crate::os::common::{KernelTicks, ThreadId, Usage, far_down_the_stack};
use crate::os::unix::{ClockQuery, ask_clock, own_usage};
use crate::time::{Nanos, Ticks};
use libc::{c_char, c_int, clockid_t};
use std::ffi::CStr;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// Runs `work`, which calls the C library in the middle of an event, and restores `errno`.
pub fn calling_libc<R>(work: impl FnOnce() -> R) -> R {
    far_down_the_stack(|| {
        // SAFETY: the location is the calling thread's own, and lives as long as it does.
        let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
        let result = work();
        // SAFETY: as above.
        unsafe { *errno = saved };
        result
    })
}

// The low bits of a CPU clock's id, from the kernel's `posix-timers_types.h`.
const USER_AND_SYSTEM_TICKS: clockid_t = 0;
const USER_TICKS: clockid_t = 1;
const EXACT: clockid_t = 2;
const PER_THREAD: clockid_t = 4;

fn thread_clock(thread: ThreadId, which: clockid_t) -> clockid_t {
    (!(thread.0 as clockid_t) << 3) | PER_THREAD | which
}

fn ask(query: ClockQuery, clock: clockid_t) -> Option<Nanos> {
    calling_libc(|| ask_clock(query, clock))
}

/// A clock that runs at one rate. A time daemon may slew `CLOCK_MONOTONIC` by several percent,
/// which would make a sound counter look faulty, but it cannot touch this one.
pub fn steady_time() -> Nanos {
    ask(libc::clock_gettime, libc::CLOCK_MONOTONIC_RAW).unwrap_or_else(tick_clock)
}

/// The steps in which `steady_time` moves, which are too fine to matter here.
pub fn steady_step() -> Nanos {
    Nanos::ZERO
}

/// The clock on which the kernel's ticks are evenly spaced.
pub fn tick_clock() -> Nanos {
    ask(libc::clock_gettime, libc::CLOCK_MONOTONIC).unwrap_or_default()
}

/// A clock that steps forward at each of the kernel's ticks, and stands still between them.
pub fn time_of_last_tick() -> Option<Nanos> {
    ask(libc::clock_gettime, libc::CLOCK_MONOTONIC_COARSE)
}

/// The time between the kernel's ticks, if it adds to threads' user and system time at them.
pub fn tick_period() -> Option<Nanos> {
    let resolution = |clock| ask(libc::clock_getres, clock);
    let rounded_up = resolution(thread_clock(ThreadId::CALLER, USER_TICKS))
        .filter(|&period| period >= Nanos::from_micros(100))?;
    // At 300 Hz that is one nanosecond too long, which adds up over the machine's uptime.
    let exact = resolution(libc::CLOCK_MONOTONIC_COARSE);
    exact
        .filter(|exact| exact.0.abs_diff(rounded_up.0) <= 1)
        .or(Some(rounded_up))
}

pub fn cpu_time(thread: ThreadId) -> Option<Nanos> {
    ask(libc::clock_gettime, thread_clock(thread, EXACT))
}

/// A thread's CPU time in the processor's cycles, which only Windows needs.
pub fn cpu_cycles(_: ThreadId) -> Option<Ticks> {
    None
}

pub fn kernel_ticks(thread: ThreadId) -> Option<KernelTicks> {
    let read = |which| ask(libc::clock_gettime, thread_clock(thread, which));
    // User time is read last, so that a tick between the two reads cannot invent system time.
    let (all, user) = (read(USER_AND_SYSTEM_TICKS)?, read(USER_TICKS)?);
    Some(KernelTicks {
        user,
        system: all - user,
    })
}

pub fn thread_id() -> ThreadId {
    // SAFETY: the call takes no arguments and cannot fail.
    ThreadId(unsafe { libc::syscall(libc::SYS_gettid) } as u32)
}

/// The calling thread's name, padded with zeros. `std::thread::current` could allocate.
pub fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// Whether a seccomp filter has been put on the calling thread since the first call of this, which is
/// made when recording starts. Such a filter may kill the thread for opening a file. One that was
/// there from the start, as a container's is, has already let us open some.
pub fn is_newly_sandboxed() -> bool {
    const UNKNOWN: c_int = c_int::MIN;
    static AT_START: AtomicI32 = AtomicI32::new(UNKNOWN);
    // SAFETY: the call takes no further arguments.
    let mode = calling_libc(|| unsafe { libc::prctl(libc::PR_GET_SECCOMP) });
    // Relaxed: the word publishes no other data.
    let at_start = AT_START.compare_exchange(UNKNOWN, mode, Relaxed, Relaxed);
    at_start.is_err_and(|at_start| at_start != mode)
}

pub fn usage() -> Option<Usage> {
    let usage = calling_libc(own_usage)?;
    Some(Usage {
        sleeps: usage.ru_nvcsw as u64,
        preemptions: usage.ru_nivcsw as u64,
        page_faults: (usage.ru_minflt + usage.ru_majflt) as u64,
        major_faults: usage.ru_majflt as u64,
    })
}

/// Whether the program has rights that whoever set its environment lacks.
pub fn is_privileged() -> bool {
    // SAFETY: the call reads the auxiliary vector, which never changes.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// Whether the name of any environment variable matches. Unlike the standard library's ways to
/// ask, this does not allocate.
pub fn any_variable(matches: impl Fn(&[u8]) -> bool) -> bool {
    // SAFETY: this is the variable's type in POSIX.
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: `environ` is null, or a list of terminated strings that ends with a null pointer.
    // Whoever changes it must make sure that no other thread reads it, as for `getenv`.
    unsafe {
        (0..)
            .map_while(|index| (!environ.is_null()).then(|| *environ.add(index)))
            .take_while(|entry| !entry.is_null())
            .filter_map(|entry| {
                CStr::from_ptr(entry)
                    .to_bytes()
                    .split(|&b| b == b'=')
                    .next()
            })
            .any(matches)
    }
}

/// Reads the start of a file with bare system calls. The C library's `open` and `read` would end
/// a thread whose cancellation is pending.
pub(super) fn read_start<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let flags = libc::O_RDONLY | libc::O_CLOEXEC;
    // SAFETY: the path is terminated, the buffer has the length given, and the descriptor is ours.
    let len = calling_libc(|| unsafe {
        let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags);
        (file >= 0).then(|| {
            let len = libc::syscall(libc::SYS_read, file, buffer.as_mut_ptr(), buffer.len());
            libc::syscall(libc::SYS_close, file);
            len
        })
    })?;
    buffer.get(..usize::try_from(len).ok()?)
}
