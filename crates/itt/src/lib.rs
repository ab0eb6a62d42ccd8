//! A collector for Intel's ITT: point `INTEL_LIBITTNOTIFY64` and `INTEL_JIT_PROFILER64` at
//! `libtimevar_itt.so`, and an unmodified program gets a timevar profile.
//!
//! Its functions are called by the program's static part, with what `ittnotify.h` declares. A
//! pointer may be null, and calls need not be balanced.

mod bind;
mod handles;
mod intervals;
mod jit;
mod numbers;
mod pending;
mod stack;
mod stitch;
mod tasks;
mod text;
