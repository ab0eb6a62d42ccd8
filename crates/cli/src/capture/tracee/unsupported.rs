//! On this processor, a tracee is never changed.

use super::{Additions, Tracee};
use nix::unistd::Pid;
use std::io;

pub const IS_SUPPORTED: bool = false;

pub fn restart_endless_wait(_: Pid) {}

impl Tracee {
    pub fn add(&mut self, _: &Additions) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn create_memory_file(&mut self) -> io::Result<i32> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
