//! The commands, by toolchain.
//!
//! A row that is about a flag which records the command line checks that the record is there.

mod clang;
mod gcc;
mod go;
mod java;
mod lld;
mod node;
mod process;
mod rust;

use crate::row::Row;

/// The slowest groups come first, so that all cores finish at about the same time.
pub fn rows() -> Vec<Row> {
    let groups = [
        java::rows,
        go::rows,
        rust::rows,
        node::rows,
        gcc::rows,
        clang::rows,
        lld::rows,
        process::rows,
    ];
    groups.iter().flat_map(|rows| rows()).collect()
}
