//! Files into runs. Each format has a module, which builds runs with `RunBuilder`. `detect` picks
//! the module for a file, and `Index` reads any number of files with only a few in memory at a time.
//!
//! Invariant: nothing is left out in silence. A file that is damaged is a fault, which makes the
//! command fail, and a part that is not understood is a warning. Both name the file.

mod chrome_trace;
#[cfg(target_os = "linux")]
pub mod compiler_logs;
mod contents;
mod detect;
pub mod folder;
#[cfg(test)]
mod fuzz;
mod gcc_log;
pub mod history;
#[cfg(target_os = "linux")]
mod include_lines;
mod index;
mod jit;
#[cfg(target_os = "linux")]
pub mod jit_logs;
mod json_list;
mod labels;
mod nesting;
mod ninja_log;
pub mod paths;
mod query;
#[cfg(target_os = "linux")]
mod rustc_profile;
mod sorter;
mod spill;
pub mod watch;

pub use index::Index;
pub use labels::{Label, label};
pub use query::{Detail, Query};
