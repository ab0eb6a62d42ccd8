//! Running a hook when the process exits, however many threads call `exit` at once.
//!
//! In many C libraries, threads that exit together share out the handlers, and the first to find none
//! left ends the process. So ours is on the list many times. One thread runs the hook, and each of the
//! others meets a copy of the handler that holds it back.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use timevar_profile::without_cancellation;

/// Each thread puts back the copy that it took, so this many have to be between those two steps at
/// once for another to slip past.
const COPIES: usize = 128;
/// A thread that is held back may own a lock that the hook needs, so it does not wait for ever.
const PATIENCE: Duration = Duration::from_secs(10);
/// After the hook, the first thread has this long to end the process by itself.
const HEAD_START: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_millis(1);

static HOOK: OnceLock<extern "C" fn()> = OnceLock::new();
/// The ids of the processes in which the hook last began and ended. A plain flag would be wrong in a
/// child that was forked meanwhile. Every access is Relaxed, because they publish no other data.
static BEGAN_IN: AtomicU32 = AtomicU32::new(0);
static ENDED_IN: AtomicU32 = AtomicU32::new(0);

/// A process can have one hook.
pub fn on_exit(hook: extern "C" fn()) {
    if HOOK.set(hook).is_ok() {
        (0..COPIES).for_each(|_| add_handler());
    }
}

fn add_handler() {
    // SAFETY: `keep_loaded` keeps the handler's code mapped.
    unsafe { libc::atexit(handler) };
}

extern "C" fn handler() {
    thread_local!(static HAS_BEEN_HERE: Cell<bool> = const { Cell::new(false) });
    if HAS_BEEN_HERE.replace(true) {
        return;
    }
    // This also makes glibc look at its list afresh on our return, in case another thread has freed part of it.
    add_handler();
    let process = std::process::id();
    without_cancellation(|| {
        // Relaxed, all three: see the statics.
        if BEGAN_IN.swap(process, Relaxed) != process {
            HOOK.get().inspect(|hook| hook());
            return ENDED_IN.store(process, Relaxed);
        }
        let start = Instant::now();
        while ENDED_IN.load(Relaxed) != process && start.elapsed() < PATIENCE {
            std::thread::sleep(PAUSE);
        }
        std::thread::sleep(HEAD_START);
    });
}
