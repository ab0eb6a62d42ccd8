//! The public guards, macros and builder, which run on the caller's thread. They hold no logic of
//! their own: each checks that its group is recording, and calls the fast or the slow path.

mod builder;
mod counter;
mod cursor;
mod fiber;
mod future;
pub mod host;
mod laps;
mod lite;
mod lock;
mod lock_mark;
#[allow(unsafe_code, reason = "an allocator")]
mod memory;
mod parent;
mod phase;
mod scope;
mod span;
mod stamp;
mod start;
mod table;
#[allow(unsafe_code, reason = "a boxed future keeps its lifetime")]
pub(crate) mod timed;
mod timer;
mod token;
mod unit;
mod wake;

pub use builder::Builder;
pub use counter::Counter;
pub use cursor::Cursor;
pub use fiber::Fiber;
pub use future::{Timed, TimedFuture};
pub use laps::Laps;
pub use lock::{Held, Lock};
pub use memory::{CountingAlloc, count_bytes};
pub use parent::Parent;
pub use scope::Scope;
pub use span::Span;
pub use stamp::Stamp;
pub use timer::{Timer, TimerScope};
pub use token::{Token, pop, push, unwind};
pub use unit::{Unit, on_units};

use crate::runtime::isolation::IsolatedRun;
use crate::runtime::{self, Runtime, local, output};
use timevar_profile::{Error, Profile};

/// Starts recording, with the defaults and the `TIMEVAR` variables. It is harmless to repeat.
///
/// Recording also starts by itself if `TIMEVAR_REPORT` or `TIMEVAR_OUT` is set. Until then a scope
/// costs one test, and no thread is started. To choose settings in code, use a [`Builder`].
#[inline]
pub fn init() {
    start::start(None);
}

/// All that any thread recorded before this call, with open phases counted up to now. Recording
/// goes on. The profile is empty if recording has not started.
pub fn snapshot() -> Profile {
    let take = |runtime| runtime::snapshot::take_with(runtime, |_| ()).0;
    Runtime::current().map(take).unwrap_or_default()
}

/// Runs `work`, and gives its result with a profile of that work alone, whatever other threads record
/// meanwhile. It is meant for tests and benchmarks, and it calls [`init`].
///
/// Another thread's work is included while that thread is in a [`Parent`] that was taken within `work`.
/// What is recorded here is left out of the process's own profile.
///
/// ```
/// let ((), profile) = timevar::profile_of(|| {
///     let _link = timevar::scope!("link");
///     let parent = timevar::Parent::current();
///     let worker = std::thread::spawn(move || {
///         let _within = parent.enter();
///         let _guard = timevar::scope!("optimise");
///     });
///     worker.join().unwrap();
/// });
/// assert_eq!(profile.path(&["link", "optimise"]).unwrap().count(), 1);
/// ```
pub fn profile_of<R>(work: impl FnOnce() -> R) -> (R, Profile) {
    init();
    let run = IsolatedRun::begin();
    let result = work();
    (result, run.map(IsolatedRun::end).unwrap_or_default())
}

/// Prints the report and stores the profile now, as the settings would have done at exit.
///
/// Call it before `_exit`, `exec` or `abort`, which skip exit hooks. A later profile of this run
/// replaces the file.
pub fn flush() {
    if let Some(runtime) = Runtime::current() {
        output::flush(runtime, output::Occasion::Flush);
    }
}

/// Writes the flight recorder's latest calls, and those still open, as a trace that Perfetto opens.
///
/// It fails if the recorder is off: see [`Builder::trace_bytes`].
pub fn save_trace(path: impl AsRef<std::path::Path>) -> Result<(), Error> {
    let saved = Runtime::current().and_then(|runtime| output::save_trace(runtime, path.as_ref()));
    saved.unwrap_or_else(|| Err(Error::new("the flight recorder is off").in_file(path.as_ref())))
}

/// Stops opening phases, on all threads. Those that are open run on, and end as usual.
pub fn pause() {
    crate::phase::set_resumed(false);
}

/// Undoes any number of calls to [`pause`].
pub fn resume() {
    crate::phase::set_resumed(true);
}

/// Names the calling thread in profiles, in up to 64 bytes. Call it once recording has started.
pub fn set_thread_name(name: &str) {
    local::name_thread(name);
}

/// Records nothing more on the calling thread.
pub fn ignore_thread() {
    local::ignore_thread();
}
