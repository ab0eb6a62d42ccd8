//! The process's own run: its settings, its start, the aggregator, exit, `fork` and output.
//!
//! Each file uses only those that come before it in this list.
//!
//! | File | Job | Runs on |
//! |---|---|---|
//! | `warn`, `settings`, `variables` | What the user can set | Whoever starts recording |
//! | `files`, `unit_log`, `state` | The [`Runtime`] and its parts | Any thread |
//! | `local`, `inline` | Finding the calling thread's lane and its hot paths | Recording threads |
//! | `descriptors` | Keeping our files apart from the host's | The aggregator |
//! | `sampler`, `inside` | Samples of code, and waits | Any thread |
//! | `sampling` | Unwinding, and looking at sleeping threads | A thread of its own |
//! | `snapshot`, `output` | Profiles, reports and traces | Any thread |
//! | `own_threads` | Asking the aggregator for a last profile, or to end | The host's threads |
//! | `trace_policy`, `store_schedule`, `periodic`, `aggregator` | The background thread | The aggregator |
//! | `watchdog` | Looking where threads with hot paths are | A thread of its own |
//! | `fork`, `lifecycle` | `fork`, start and exit | The host's threads |
//! | `timer`, `isolation` | Runs that are apart from the process's | Any thread |

mod aggregator;
pub(crate) mod descriptors;
mod files;
mod fork;
#[allow(unsafe_code, reason = "it hands a table to other code")]
mod inline;
mod inside;
#[allow(unsafe_code, reason = "it swaps the thread's lane")]
pub(crate) mod isolation;
mod lifecycle;
#[allow(unsafe_code, reason = "a thread-local points to the lane")]
pub(crate) mod local;
pub(crate) mod output;
mod own_threads;
mod periodic;
pub(crate) mod sampler;
mod sampling;
mod settings;
pub(crate) mod snapshot;
mod state;
mod store_schedule;
#[allow(unsafe_code, reason = "a thread-local points to the lane")]
mod timer;
mod trace_policy;
mod unit_log;
mod variables;
mod warn;
mod watchdog;

pub use inline::share_hot_tables;
pub(crate) use lifecycle::{is_started_by_variables, start};
pub use own_threads::OwnThreads;
pub use settings::ClockMode;
pub(crate) use settings::Settings;
pub(crate) use state::Runtime;
pub(crate) use timer::TimerRun;
pub(crate) use variables::set_variable;
pub use warn::{silence_warnings, warn};
