//! `libtimevar`: the functions of `timevar-c`, under a name that the Rust library also has.

extern crate timevar_c;
