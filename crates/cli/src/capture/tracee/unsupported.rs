//! On this processor, a tracee is never changed.

use super::{Additions, Tracee};
use nix::unistd::Pid;
use std::io;

pub const IS_SUPPORTED: bool = false;

pub fn restart_endless_wait(_: Pid) {}

pub fn add_to(_: &mut Tracee, _: &Additions) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn create_memory_file(_: &mut Tracee) -> io::Result<i32> {
    Err(io::ErrorKind::Unsupported.into())
}
