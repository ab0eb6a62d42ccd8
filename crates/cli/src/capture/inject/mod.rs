//! Getting compilers, linkers and JITs to time themselves.
//!
//! The tracer stops every program between its `exec` and its first instruction. If there is a *probe*
//! for it, that finds out whether an addition is safe, from what the program itself says and from
//! lists of what is known to be harmless. The addition then goes to that process alone, so it does
//! not matter how the program was found, and a cache such as ccache hits as it usually does.
//! Where nothing can be traced, wrappers run the same probes.
//!
//! Invariant: in any doubt, a program runs as it is, and a note says why.

mod clang;
mod dispatch;
pub mod gcc;
mod injector;
mod java;
mod lld;
mod node;
mod probe;
mod program;
mod rustc;
mod words;
mod wrapper;

pub use injector::{Ending, Injector, Process};
pub use probe::{Probe, Setup};
pub use words::with_response_files;
pub use wrapper::{cpu_of_building_plugins, is_wrapper, make_wrappers, stand_in, with_additions};
