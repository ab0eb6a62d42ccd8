//! Waiting for traced threads, and changing one while it is stopped. Only the thread that attached
//! may call any of this.

#[cfg(not(target_arch = "x86_64"))]
#[path = "unsupported.rs"]
mod processor;
#[cfg(target_arch = "x86_64")]
#[path = "x86_64.rs"]
mod processor;
#[cfg(target_arch = "x86_64")]
mod stack;

pub use processor::*;

use nix::errno::Errno;
use nix::libc;
use nix::unistd::Pid;
use std::ffi::OsString;
use std::io;

/// The signal that a stop at the start or the end of a system call is reported with.
pub const SYSTEM_CALL_STOP: i32 = libc::SIGTRAP | 0x80;

/// What a program is given besides its own arguments and variables.
#[derive(Default)]
pub struct Additions {
    pub arguments: Vec<OsString>,
    /// How many words of its command line come before them, with the program's name.
    pub position: usize,
    /// Each takes the place of any with the same name.
    pub variables: Vec<(&'static str, OsString)>,
}

#[derive(PartialEq)]
pub enum Report {
    Stopped { event: i32, signal: i32 },
    Ended,
}

/// This calls libc, since `nix` cannot represent real-time signals. With `WNOHANG`, an id of 0 says
/// that there was nothing to report.
fn wait(thread: Option<Pid>, flags: i32) -> io::Result<(Pid, Report)> {
    let (kind, id) = thread.map_or((libc::P_ALL, 0), |it| (libc::P_PID, it.as_raw() as u32));
    // SAFETY: `siginfo_t` is plain integers, and a `waitid` that succeeds fills in these fields.
    let (thread, code, status) = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        while libc::waitid(kind, id, &mut info, flags | libc::__WALL) != 0 {
            if Errno::last() != Errno::EINTR {
                return Err(io::Error::last_os_error());
            }
        }
        (info.si_pid(), info.si_code, info.si_status())
    };
    let report = match code {
        libc::CLD_TRAPPED | libc::CLD_STOPPED => Report::Stopped {
            event: status >> 8,
            signal: status & 0xff,
        },
        _ => Report::Ended,
    };
    Ok((Pid::from_raw(thread), report))
}

/// Waits for `thread`, or for any, to stop or end. The report is left with the kernel, so the clock
/// of a process that has ended can still be read.
pub fn next_report(thread: Option<Pid>) -> io::Result<(Pid, Report)> {
    wait(thread, libc::WEXITED | libc::WNOWAIT)
}

/// Takes the report of a stop from the kernel. There is none if the thread has just been killed.
pub fn collect_stop(thread: Pid) -> Option<Report> {
    let (found, report) = wait(Some(thread), libc::WSTOPPED | libc::WNOHANG).ok()?;
    (found == thread).then_some(report)
}

/// A process that has loaded a program, and is stopped before its first instruction.
pub struct Tracee {
    pub pid: Pid,
    /// It has come to another stop since, which the tracer has yet to hear of and to end.
    has_moved_on: bool,
}

impl Tracee {
    pub fn new(pid: Pid) -> Self {
        Self {
            pid,
            has_moved_on: false,
        }
    }

    pub fn resume(self) {
        if !self.has_moved_on {
            // This fails only if the process has been killed.
            let _ = nix::sys::ptrace::cont(self.pid, None);
        }
    }
}
