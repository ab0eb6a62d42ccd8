//! Windows, which tells a thread's CPU time and its user and system time so far, but not why it
//! waited. It has neither signals nor `fork`.

mod clocks;
mod hooks;
mod thread_word;
mod threads;

pub(crate) use super::portable::{
    any_variable, are_last_threads, clocksources, is_newly_sandboxed, is_privileged,
    may_be_in_signal_handler, name_of, on_fork, process_key, run_queue_time, throttled_times,
    tick_period, ticks_are_periodic, time_of_last_tick, usage, with_signals_blocked,
    without_write_signals, write_stderr,
};
pub(crate) use super::portable::{
    has_known_allocator, leave_hosts_descriptors, note_stderr, run_on_new_thread, session,
    show_to_leak_checker, shows_signs_of_handler, try_with_own_descriptors,
};
pub(crate) use clocks::{steady_time as tick_clock, *};
pub(crate) use hooks::{ThreadExit, keep_loaded, on_exit, on_load};
pub(crate) use thread_word::{ThreadWord, declare as thread_word};
pub(crate) use threads::{keeping_last_error as calling_libc, thread_id, thread_name};

use std::alloc::Layout;
use std::ptr::{NonNull, null};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

/// Zeroed pages. They count against the commit limit at once, but cost memory only once touched.
pub fn map_pages(layout: Layout) -> Option<NonNull<u8>> {
    let kind = MEM_RESERVE | MEM_COMMIT;
    // SAFETY: new pages disturb nothing.
    NonNull::new(unsafe { VirtualAlloc(null(), layout.size(), kind, PAGE_READWRITE) }.cast())
}

/// # Safety
/// `start` came from `map_pages`, and is not used again.
pub unsafe fn unmap_pages(start: NonNull<u8>, _: Layout) {
    // SAFETY: the caller promises that the pages are ours and unused.
    unsafe { VirtualFree(start.as_ptr().cast(), 0, MEM_RELEASE) };
}
