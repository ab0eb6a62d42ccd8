//! Running a command so that its processes write profiles, and asking running processes for traces.
//!
//! Invariant: the command builds, prints and returns what it would have without timevar. When a
//! process cannot be timed, it runs untimed and the user is told why.

pub mod classify;
pub mod flags;
pub mod flight_recorder;
pub mod kind;
pub mod ninja;
mod ninja_file;
pub mod word_lists;

#[cfg(target_os = "linux")]
pub mod arguments;
#[cfg(target_os = "linux")]
mod build;
#[cfg(target_os = "linux")]
mod cache;
#[cfg(target_os = "linux")]
mod executable;
#[cfg(target_os = "linux")]
mod follow;
#[cfg(target_os = "linux")]
pub mod inject;
#[cfg(target_os = "linux")]
pub mod jits;
#[cfg(target_os = "linux")]
mod ninjas;
#[cfg(target_os = "linux")]
mod procfs;
#[cfg(target_os = "linux")]
mod rebuilds;
#[cfg(target_os = "linux")]
pub mod relay;
#[cfg(target_os = "linux")]
pub mod scratch;
#[cfg(target_os = "linux")]
mod search_path;
#[cfg(target_os = "linux")]
mod session;
#[cfg(target_os = "linux")]
mod status;
#[cfg(target_os = "linux")]
mod tracee;

#[cfg(target_os = "linux")]
pub use session::{Finished, Session, Tools};
