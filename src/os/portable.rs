//! The back end for a platform that is known only through the standard library. It measures wall
//! time alone, and has neither signals nor `fork`.

pub(crate) use super::common::{far_down_the_stack as calling_libc, native_word as thread_word};

use super::common::{ExitHook, KernelTicks, ThreadId, Usage};
use crate::time::{Nanos, Ticks};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::c_void;
use std::io::Write;
use std::ptr::NonNull;
use std::{sync::LazyLock, time::Instant};

pub const OVERSLEEPS: bool = false;
pub const MEASURES_CPU_TIME: bool = false;
pub const HIDES_TICKS: bool = true;
pub const COARSE_CPU_STEP: Nanos = Nanos::ZERO;

pub fn steady_time() -> Nanos {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    Nanos(ORIGIN.elapsed().as_nanos() as u64)
}

/// The standard library does not say, so this is a cautious guess.
pub fn steady_step() -> Nanos {
    Nanos::from_micros(1)
}

pub fn tick_clock() -> Nanos {
    steady_time()
}

pub fn time_of_last_tick() -> Option<Nanos> {
    None
}

pub fn tick_period() -> Option<Nanos> {
    None
}

pub fn ticks_are_periodic() -> bool {
    false
}

pub fn cpu_time(_: ThreadId) -> Option<Nanos> {
    None
}

pub fn cpu_cycles(_: ThreadId) -> Option<Ticks> {
    None
}

pub fn kernel_ticks(_: ThreadId) -> Option<KernelTicks> {
    None
}

pub fn clocksources() -> Option<(String, String)> {
    None
}

pub fn run_queue_time(_: ThreadId) -> Option<Nanos> {
    None
}

pub fn throttled_times() -> Vec<(String, Nanos)> {
    Vec::new()
}

pub fn usage() -> Option<Usage> {
    None
}

pub fn is_newly_sandboxed() -> bool {
    false
}

pub fn thread_id() -> ThreadId {
    ThreadId::CALLER
}

pub fn thread_name() -> [u8; 0] {
    []
}

pub fn name_of(_: ThreadId) -> Option<[u8; 16]> {
    None
}

pub fn host_name() -> String {
    String::new()
}

pub fn process_key() -> Option<String> {
    None
}

pub fn is_privileged() -> bool {
    false
}

pub fn are_last_threads(_: usize) -> bool {
    false
}

/// There is no portable way to list the variables without allocating, so none is found.
pub fn any_variable(_: impl Fn(&[u8]) -> bool) -> bool {
    false
}

/// Nothing runs before `main`, so the program has to call `init`.
macro_rules! on_load {
    ($name:ident = $hook:path) => {
        static $name: extern "C" fn() = $hook;
    };
}
pub(crate) use on_load;

pub fn on_exit(hook: extern "C" fn()) {
    // SAFETY: this is the function's signature in the C standard.
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(hook);
}

pub fn on_fork(_: extern "C" fn()) {}

pub fn keep_loaded() {}

/// A way to run a function when a thread ends, as the destructor of a thread-local.
pub struct ThreadExit(ExitHook);

struct RunOnDrop(Cell<Option<(ExitHook, *mut c_void)>>);

impl Drop for RunOnDrop {
    fn drop(&mut self) {
        if let Some((hook, value)) = self.0.get() {
            hook(value);
        }
    }
}

thread_local!(static HOOK: RunOnDrop = const { RunOnDrop(Cell::new(None)) });

impl ThreadExit {
    pub fn new(hook: ExitHook) -> Option<Self> {
        Some(Self(hook))
    }

    pub fn arm(&self, value: *mut c_void) -> bool {
        let call = (!value.is_null()).then_some((self.0, value));
        HOOK.try_with(|armed| armed.0.set(call)).is_ok()
    }

    pub fn value(&self) -> *mut c_void {
        let call = HOOK.try_with(|armed| armed.0.get()).ok().flatten();
        call.map_or(std::ptr::null_mut(), |(_, value)| value)
    }
}

pub fn with_signals_blocked<R>(work: impl FnOnce() -> R) -> R {
    work()
}

pub fn without_write_signals<R>(work: impl FnOnce() -> R) -> R {
    work()
}

pub fn may_be_in_signal_handler() -> bool {
    false
}

pub fn shows_signs_of_handler() -> bool {
    false
}

pub fn has_known_allocator() -> bool {
    false
}

pub fn session() -> i32 {
    0
}

pub fn run_on_new_thread(work: &'static fn()) {
    let _ = std::thread::Builder::new().spawn(work);
}

/// All threads share one table of descriptors, so `work` is not run.
pub fn try_with_own_descriptors(_: i32, _: &mut (dyn FnMut() + Send)) {}

pub fn note_stderr() {}

pub fn write_stderr(text: &str) {
    // There is nowhere left to report a failure.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Zeroed memory from the system's heap, which is apart from any allocator that the host has set.
pub fn map_pages(layout: Layout) -> Option<NonNull<u8>> {
    // SAFETY: the size was just checked to be above zero.
    NonNull::new((layout.size() > 0).then(|| unsafe { System.alloc_zeroed(layout) })?)
}

/// # Safety
/// `start` came from `map_pages` with this layout, and is not used again.
pub unsafe fn unmap_pages(start: NonNull<u8>, layout: Layout) {
    // SAFETY: the caller promises that the memory is ours and unused.
    unsafe { System.dealloc(start.as_ptr(), layout) }
}

pub fn show_to_leak_checker<T>(_: &'static T) {}

pub fn leave_hosts_descriptors() {}
