//! Linux, where user, system and wall time are all measured.

mod cgroup;
mod own_descriptors;
#[cfg_attr(loom, allow(dead_code, reason = "loom's models use the allocator"))]
mod pages;
mod proc_files;
mod system_calls;

pub(crate) use super::common::native_word as thread_word;
pub(crate) use super::unix::{
    ThreadExit, host_name, keep_loaded, may_be_in_signal_handler, on_exit, on_load,
    with_signals_blocked, without_write_signals, write_stderr, write_stderr_from_own_thread,
};
pub(crate) use super::unix::{
    has_known_allocator, note_stderr, run_on_new_thread, session, show_to_leak_checker,
    shows_signs_of_handler,
};
pub(crate) use cgroup::*;
pub(crate) use own_descriptors::*;
pub(crate) use pages::*;
pub(crate) use proc_files::*;
pub(crate) use system_calls::*;

use crate::time::Nanos;

/// Whether a short wait with a timeout lasts so long that a ring can fill meanwhile.
pub const OVERSLEEPS: bool = false;
pub const MEASURES_CPU_TIME: bool = true;
/// Whether it is unknown when the kernel adds to a thread's `kernel_ticks`.
pub const HIDES_TICKS: bool = false;
/// The step of `cpu_time`, if that turns out to be coarse. The coarsest known is gVisor's.
pub const COARSE_CPU_STEP: Nanos = Nanos::from_millis(10);
