//! A collector for Intel's ITT: point `INTEL_LIBITTNOTIFY64` and `INTEL_JIT_PROFILER64` at
//! `libtimevar_itt.so`, and an unmodified program gets a timevar profile.
//!
//! A program that uses ITT is linked with Intel's *static part*: a table of function pointers, and
//! the code that loads a collector to fill it. The functions here are called through that table, on
//! the program's own threads, with the arguments that `ittnotify.h` declares. Any pointer may be
//! null, and begins and ends need not be balanced.

mod bind;
mod control;
mod counters;
mod groups;
mod handles;
mod intervals;
mod jit;
mod phases;
mod recent;
mod shared_table;
mod stack;
mod stitch;
mod sync;
mod tasks;
mod text;
