//! What the thread that follows a command has in common with the main thread, whichever way it follows.

use super::observed::Observations;
use crate::capture::procfs;
use crate::capture::relay::Link;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Wishes {
    /// Whether a record of every process is wanted, and not only the command's status.
    pub every_process: bool,
    pub uses_ptrace: bool,
}

pub struct Shared {
    pub command: Pid,
    pub link: Arc<Link>,
    pub seen: Mutex<Observations>,
}

impl Shared {
    /// The command's processes wait while this is held.
    pub fn seen(&self) -> MutexGuard<'_, Observations> {
        self.seen.lock().unwrap_or_else(|it| it.into_inner())
    }

    /// Tells the front when a command that is not traced stops and goes on. A tracer must not wait
    /// for that itself, since it would take the news of its tracees away from their parents.
    pub fn mirror_stops(&self) {
        let (command, link) = (self.command, Arc::clone(&self.link));
        let changes = WaitPidFlag::WSTOPPED | WaitPidFlag::WCONTINUED;
        // Without this thread, Ctrl-Z stops the command but does not return to the shell.
        let _ = std::thread::Builder::new().spawn(move || {
            while let Ok(change) = waitid(Id::Pid(command), changes) {
                match change {
                    WaitStatus::Stopped(_, signal) => link.stopped(signal as i32),
                    _ => link.continued(),
                }
            }
        });
    }

    pub fn wait_for_command(&self) -> io::Result<()> {
        let ended = procfs::reap(self.command, 0)?;
        let command = &mut self.seen().processes[0];
        command.end = Some(Instant::now());
        (command.status, command.total_cpu) = ended.unzip();
        Ok(())
    }
}
