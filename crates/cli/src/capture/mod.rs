//! Running a command so that its processes write profiles, and asking running processes for traces.
//!
//! Invariant: the command builds, prints and returns what it would have without timevar. When a
//! process cannot be timed, it runs untimed and the user is told why.

#[cfg(target_os = "linux")]
pub mod arguments;
#[cfg(target_os = "linux")]
pub mod build;
#[cfg(target_os = "linux")]
mod cache;
#[cfg(target_os = "linux")]
pub mod child;
pub mod classify;
mod flags;
pub mod flight_recorder;
#[cfg(target_os = "linux")]
pub mod gcc;
#[cfg(target_os = "linux")]
mod inject;
#[cfg(target_os = "linux")]
pub mod jit;
pub mod kind;
pub mod ninja;
#[cfg(target_os = "linux")]
mod session;
#[cfg(target_os = "linux")]
mod status;

#[cfg(target_os = "linux")]
pub use session::{Session, Tools};
