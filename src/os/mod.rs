//! All that differs by platform, behind one interface. Nothing here knows about phases, and no
//! other module asks which operating system it is on.
//!
//! There are four back ends, and each provides every name that is exported below. `linux` and `posix`
//! share `unix`. `portable` has only the standard library to go on, and the others take from it the
//! answers for what they cannot measure. The feature `posix` selects that back end on Linux too.
//!
//! A function that a recording thread may call does not allocate, and leaves `errno` as it was.

mod common;
#[cfg(unix)]
mod unix;

#[cfg(all(target_os = "linux", not(feature = "posix")))]
mod linux;
#[cfg(any(not(target_os = "linux"), feature = "posix"))]
#[allow(
    dead_code,
    unused_macros,
    unused_imports,
    reason = "each back end takes a part"
)]
mod portable;
#[cfg(all(unix, any(not(target_os = "linux"), feature = "posix")))]
mod posix;
#[cfg(windows)]
mod windows;

#[cfg(all(target_os = "linux", not(feature = "posix")))]
use linux as platform;
#[cfg(not(any(unix, windows)))]
use portable as platform;
#[cfg(all(unix, any(not(target_os = "linux"), feature = "posix")))]
use posix as platform;
#[cfg(windows)]
use windows as platform;

#[cfg(all(test, not(loom)))]
pub(crate) use common::far_down_the_stack;
pub(crate) use common::{KernelTicks, MIN_NESTING_BYTES, ThreadId, Usage, has_variable};

// Clocks.
pub(crate) use platform::{OVERSLEEPS, clocksources, steady_step, steady_time};
// A thread's CPU time, and its split into user and system time.
pub(crate) use platform::{
    COARSE_CPU_STEP, HIDES_TICKS, MEASURES_CPU_TIME, cpu_cycles, cpu_time, kernel_ticks,
    tick_clock, tick_period, ticks_are_periodic, time_of_last_tick,
};
// Why threads waited.
pub(crate) use platform::{is_newly_sandboxed, run_queue_time, throttled_times, usage};
// Who this thread, process and machine are.
pub(crate) use platform::{
    any_variable, are_last_threads, host_name, is_privileged, name_of, process_key, thread_id,
    thread_name,
};
// Being told when the process starts, forks or ends, and when a thread ends.
pub(crate) use platform::{ThreadExit, keep_loaded, on_exit, on_fork, on_load};
// Keeping out of the way of the host's signals, `errno` and locks.
#[cfg(not(unix))]
pub(crate) use platform::write_stderr as write_stderr_from_own_thread;
#[cfg(unix)]
pub(crate) use platform::write_stderr_from_own_thread;
pub(crate) use platform::{
    calling_libc, may_be_in_signal_handler, with_signals_blocked, without_write_signals,
    write_stderr,
};
// Keeping out of the way of the host's descriptors.
pub(crate) use platform::{leave_hosts_descriptors, note_stderr, try_with_own_descriptors};
// Starting a thread in a forked child.
pub(crate) use platform::{
    has_known_allocator, run_on_new_thread, session, shows_signs_of_handler,
};
// Memory that does not come from the host's allocator.
#[cfg_attr(
    loom,
    allow(unused_imports, reason = "loom's models use the allocator")
)]
pub(crate) use platform::{map_pages, unmap_pages};
pub(crate) use platform::{show_to_leak_checker, thread_word};
#[cfg(windows)]
pub(crate) use windows::ThreadWord;
