//! Keeping the aggregator's files apart from the host's.
//!
//! A host knows nothing of our thread, and may close all descriptors at any moment, as a daemon does. A
//! file that the aggregator had open just then would give its number to the host's next one, which we
//! would go on to read, write or close. So the aggregator uses files only through this module.

use super::local;
use super::state::Runtime;
use crate::os::{self, ThreadId};
use crate::time::Nanos;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

thread_local!(pub(super) static IS_AGGREGATOR: Cell<bool> = const { Cell::new(false) });

/// Runs `work`, which may open files and give warnings.
pub(super) fn with_own_descriptors<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    const STDERR: i32 = 2;
    with_own_descriptors_and(STDERR, work)
}

/// Runs `work`, which may open files and use the descriptor `kept`, but no other. The host cannot change
/// what `kept` stands for meanwhile.
///
/// It is for a callback that timevar's background thread runs, such as that of [`on_units`](crate::on_units).
/// On one of the host's own threads it is a plain call, and so it is wherever the system cannot do better.
pub fn with_own_descriptors_and<R: Send>(kept: i32, work: impl FnOnce() -> R + Send) -> R {
    // An unknown allocator may need its descriptors, and a new sandbox may kill us for a new thread.
    let is_safe = |it: &&Runtime| it.process.has_known_allocator && !os::is_newly_sandboxed();
    let runtime = Runtime::current().filter(|_| IS_AGGREGATOR.get());
    let Some(runtime) = runtime.filter(is_safe) else {
        return work();
    };
    let (mut work, mut result) = (Some(work), None);
    os::try_with_own_descriptors(kept, &mut || {
        local::ignore_thread();
        result = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
        let cpu_time = runtime.context().clock.source().cpu_time(ThreadId::CALLER);
        runtime.file_work_ns.add(cpu_time.unwrap_or_default().0);
    });
    match (work, result) {
        (Some(work), _) => work(),
        (None, Some(result)) => result.unwrap_or_else(|panic| resume_unwind(panic)),
        (None, None) => unreachable!("work that was taken has left a result"),
    }
}

/// The CPU time of the aggregator, which must be the caller, and of the threads that it has used files on.
pub(super) fn aggregators_cpu_time(runtime: &Runtime) -> Nanos {
    let own = runtime.context().clock.source().cpu_time(ThreadId::CALLER);
    own.unwrap_or_default() + Nanos(runtime.file_work_ns.get())
}

/// The first time that glibc's `free` shrinks a thread's heap, it opens a file in `/proc`. This makes that
/// happen now, so it has to run within `with_own_descriptors`.
pub(super) fn shrink_heap_once() {
    // Each is too small for a mapping of its own, and together they pass glibc's threshold.
    const BLOCK_BYTES: usize = 100 << 10;
    let blocks = [(); 4].map(|()| Vec::<u8>::with_capacity(BLOCK_BYTES));
    drop(std::hint::black_box(blocks));
}
