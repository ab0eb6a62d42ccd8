//! The shared library that the command holds within itself, and loads into GCC and into programs that
//! use ITT. `build.rs` builds it.
#![cfg(target_os = "linux")]

extern crate timevar_c;
extern crate timevar_itt;

mod edit;
mod gcc;
mod long_labels;
#[allow(
    unused,
    reason = "the plugin writes only one kind of record, and reads none"
)]
#[path = "../src/records/mod.rs"]
mod records;
