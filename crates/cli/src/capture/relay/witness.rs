//! Telling a signal that was sent to timevar alone from one that the command has had too.
//!
//! The kernel does not say whether a signal was sent to a process or to its group. So an idle process
//! stands in the group with all signals blocked, and whatever reaches it stays pending for us to see.
//! It is `cat`, and not a copy of timevar, so that `pkill timevar` does not reach it.

use crate::capture::procfs::Status;
use crate::capture::search_path::find_on_path;
use nix::unistd::Pid;
use std::process::{Child, Command, Stdio};

/// A set of signals, with the lowest bit for signal 1.
#[derive(Clone, Copy, Default)]
pub struct Witnessed(u64);

impl Witnessed {
    pub fn has(self, signal: i32) -> bool {
        self.0 >> (signal - 1) & 1 == 1
    }
}

/// It ends when its input closes, so it never outlives this process.
pub struct Witness(Child);

impl Witness {
    /// It inherits this thread's mask.
    pub fn start() -> Option<Self> {
        let start = |program| {
            let mut cat = Command::new(program);
            cat.env_clear().current_dir("/").stdin(Stdio::piped());
            cat.stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
        };
        let on_path = || start(find_on_path("cat".as_ref())?);
        start("/bin/cat".into()).or_else(on_path).map(Self)
    }

    fn pending(&self) -> u64 {
        let status = Status::of(Pid::from_raw(self.0.id() as i32));
        status.and_then(|it| it.pending_signals()).unwrap_or(0)
    }

    /// Adds the signals since the last call to `all`. Only a new process has none pending.
    pub fn add_to(&mut self, all: &mut Witnessed) {
        if self.pending() != 0 {
            let earlier = Self::start().map(|new| std::mem::replace(self, new));
            all.0 |= earlier.as_ref().unwrap_or(self).pending();
        }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.0.kill().and(self.0.wait());
    }
}
