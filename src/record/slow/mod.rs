//! The slow path: every event that the fast path does not take, on the recording thread.
//!
//! [`SlowPath`] has one short method per event, in the file that is named for the event's subject,
//! such as `calls`, `laps` or `units`. Those methods call these parts, each of which owns its state.
//!
//! | Part | Job |
//! |---|---|
//! | `CallStack` | Opens frames, and finds each call's place in the tree |
//! | `EventWriter` | Writes events to the ring, and folds the oldest when it is full |
//! | `CpuMeter` | Stamps events, and works out how much of the time between them was waiting |
//! | `LapTable` | Holds what is charged to a lap until the lap has a name |
//! | `SpanTimers` | Times what stands beside the stack |
//! | `OpenUnits` | Adds up each open unit's phases |
//! | `ResumedCalls` | Knows how long the calls that a fiber has brought back had run before |
//! | `HotSampler` | Chooses the paths whose calls go untimed, and samples them |

mod call_stack;
mod calls;
mod check_in;
mod counters;
mod cpu;
mod event_writer;
mod fiber_stack;
mod futures;
mod hot;
mod laps;
mod lineage;
mod misuse;
mod moment;
mod open_units;
mod path;
mod random;
mod resumed_calls;
mod spans;
mod stamps;
mod state;
mod threads;
mod unit_summary;
mod units;
mod untimed_calls;

pub(crate) use cpu::CpuReading;
pub(crate) use fiber_stack::FiberStack;
pub(crate) use futures::{FutureUnit, PollOutcome};
pub(super) use hot::MIN_STALL;
pub(crate) use hot::{SampleTimes, WATCHDOG_PERIOD};
pub(crate) use lineage::Lineage;
pub(crate) use misuse::Misuse;
pub(crate) use moment::Moment;
pub(crate) use path::SlowPath;
pub(crate) use random::Random;
pub(super) use state::OwnerState;
