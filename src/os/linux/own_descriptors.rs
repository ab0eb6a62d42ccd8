//! A brief thread with a table of descriptors of its own. The host cannot close a file that is opened
//! there, nor be given its number.

use crate::os::unix::spawn;
use libc::{c_int, c_uint, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Kernels before 5.9 lack the call, and a sandbox may refuse it. Every access is Relaxed, because the
/// flag publishes no other data.
static IS_REFUSED: AtomicBool = AtomicBool::new(false);

struct Job<'a> {
    kept: c_uint,
    work: &'a mut (dyn FnMut() + Send),
}

fn close_range(first: c_uint, last: c_uint) -> bool {
    // SAFETY: with this flag the thread first leaves the host's table, and closes only its own copies.
    unsafe {
        libc::syscall(
            libc::SYS_close_range,
            first,
            last,
            libc::CLOSE_RANGE_UNSHARE,
        ) == 0
    }
}

extern "C" fn run(job: *mut c_void) -> *mut c_void {
    // SAFETY: the job's maker does not touch it until it has joined this thread.
    let Job { kept, work } = unsafe { &mut *job.cast::<Job>() };
    // A copy of one of the host's pipes or sockets would keep it open for as long as the work takes.
    if close_range(*kept + 1, c_uint::MAX) && (*kept == 0 || close_range(0, *kept - 1)) {
        work();
    } else {
        // Relaxed: see the static.
        IS_REFUSED.store(true, Relaxed);
    }
    std::ptr::null_mut()
}

/// Runs `work`, which must not panic, on a thread whose only descriptor is a copy of `kept`, and waits
/// for it. If there can be no such thread, `work` is not run.
pub fn try_with_own_descriptors(kept: c_int, work: &mut (dyn FnMut() + Send)) {
    let kept = kept.unsigned_abs();
    let mut job = Job { kept, work };
    // Relaxed: see the static.
    if !IS_REFUSED.load(Relaxed) {
        // SAFETY: the job can be sent to another thread, and outlives it.
        unsafe {
            if let Some(thread) = spawn(run, (&raw mut job).cast()) {
                libc::pthread_join(thread, std::ptr::null_mut());
            }
        }
    }
}

/// Gives the calling thread a table of its own for good, if it can have one.
pub fn leave_hosts_descriptors() {
    if close_range(0, c_uint::MAX) {
        // Whatever the thread prints must not land in a file that it opens later.
        for _ in 0..3 {
            // SAFETY: the path is terminated.
            unsafe { libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) };
        }
    }
}
