//! What runs on the host's threads as they record, and the reader's end of it. Nothing that a
//! recording thread runs here waits for another thread, panics, uses the allocator or formats text.
//!
//! Each recording thread has a [`Lane`], which holds its ring of events, its stack of open phases
//! and its call tree. There are three ways into a lane:
//!
//! - `fast` is the fast path, which records an ordinary push or pop in a few dozen instructions.
//! - `slow` is the slow path, which records everything else.
//! - `reader` is the collector's end, which takes events out and copies the stack for a snapshot.
//!
//! A thread reaches the first two through its [`Recorder`]. A thread that samples hot paths has a
//! fourth, its [`HotTable`], in which it only counts calls. These invariants hold between them:
//!
//! 1. One word, the ring's position, says both how many events there are and how deep the stack is.
//!    A reader that saw the two apart would count a call twice, or not at all.
//! 2. Events leave the ring only by a compare-and-swap on its tail, so each is folded exactly once.
//! 3. A frame is overwritten only after the event that closes it is published. That is how a
//!    reader knows which of the frames that it copied are whole.
//! 4. Events that belong together are published together, within one block of the ring, so no fold
//!    sees half of them.
//! 5. A thread is in at most one event at a time. An event that interrupts another, from a signal
//!    handler, is counted as skipped.

mod allowance;
mod context;
mod fast;
#[allow(unsafe_code, reason = "two threads share a lane with no lock")]
mod lane;
#[allow(unsafe_code, reason = "the list of lanes takes no lock")]
mod lanes;
mod lock_mark;
mod lock_waits;
#[allow(unsafe_code, reason = "the fast path checks no bounds")]
mod paths;
mod pending;
mod reader;
#[allow(unsafe_code, reason = "it stands for being a lane's only writer")]
mod recorder;
mod slow;
mod token;
mod tuning;
mod waker;
mod whereabouts;

pub(crate) use context::{Context, Latch};
pub(crate) use lane::{Counters, EventIndex, HotTable, SharedLane, Status, UntimedPush};
pub(crate) use lanes::Lanes;
pub(crate) use lock_mark::{Arrival, Contention, WaitStart};
pub(crate) use lock_waits::{LockWaits, WaitKey};
pub(crate) use pending::{PendingFuture, pending_futures};
pub(crate) use reader::{Reader, peek_open_frames};
pub(crate) use recorder::{Lane, Recorder};
pub(crate) use slow::{
    CpuReading, FiberStack, FutureUnit, Lineage, Misuse, Moment, PollOutcome, Random, SampleTimes,
    SlowPath, WATCHDOG_PERIOD,
};
pub(crate) use token::Token;
pub use tuning::{CpuMode, HotMode};
pub(crate) use tuning::{Limits, Sampling, Tuning};
pub(crate) use waker::Waker;
pub(crate) use whereabouts::OpenCalls;
