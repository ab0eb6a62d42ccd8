//! Signals by their numbers, since `nix` cannot represent the real-time ones.

use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, getpid};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// The signals with which people and programs ask a process to end.
pub const REQUESTS_TO_END: [i32; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
/// `pkill timevar` reaches both of timevar's processes. Within this time, that counts as one signal.
pub const SAME_REQUEST: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Received {
    pub signal: i32,
    /// `None` if the kernel sent it, or a process that cannot be seen from here.
    pub sender: Option<Pid>,
    /// What came with it, if it was sent by `sigqueue`.
    pub value: Option<u64>,
}

impl Received {
    /// A process that has ended, or has taken another user's rights, cannot be signalled. That is no error.
    pub fn send_to(self, process: Pid) {
        let Some(value) = self.value else {
            return send(process, self.signal);
        };
        let sival_ptr = std::ptr::without_provenance_mut(value as usize);
        // SAFETY: the kernel passes the value on as a number.
        unsafe { libc::sigqueue(process.as_raw(), self.signal, libc::sigval { sival_ptr }) };
    }
}

/// The signals that wait for this process, which must block them.
pub struct Waiting(SignalFd);

impl Waiting {
    /// `SIGCHLD` is left out, since the kernel sends it for timevar's own children.
    pub fn new() -> nix::Result<Self> {
        let mut signals = SigSet::all();
        signals.remove(nix::sys::signal::SIGCHLD);
        SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK).map(Self)
    }

    /// Takes all but those that this process has caused itself, as by a write that failed.
    pub fn take(&self) -> impl Iterator<Item = Received> {
        let all = std::iter::from_fn(|| self.0.read_signal().ok()?).map(|info| Received {
            signal: info.ssi_signo as i32,
            sender: (info.ssi_pid != 0).then(|| Pid::from_raw(info.ssi_pid as i32)),
            value: (info.ssi_code == libc::SI_QUEUE).then_some(info.ssi_ptr),
        });
        all.filter(|received| received.sender != Some(getpid()))
    }
}

impl AsFd for Waiting {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A negative `process` stands for a process group.
pub fn send(process: Pid, signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(process.as_raw(), signal) };
}

pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: `sigaction` is plain data, and with no new action the call changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// A signal that is not ignored gets its default action.
pub fn set_ignored(signal: i32, is_ignored: bool) {
    let action = match is_ignored {
        true => libc::SIG_IGN,
        false => libc::SIG_DFL,
    };
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, action) };
}

/// Has the kernel take the default action for a blocked `signal`, unless `is_still_wanted` then says no.
pub fn take_default_action(signal: i32, is_still_wanted: impl FnOnce() -> bool) {
    let was_ignored = is_ignored(signal);
    set_ignored(signal, false);
    // SAFETY: `sigset_t` is plain integers, and the pointers are valid for each call.
    unsafe {
        let mut only: libc::sigset_t = std::mem::zeroed();
        libc::sigaddset(&mut only, signal);
        libc::raise(signal);
        if is_still_wanted() {
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, std::ptr::null_mut());
            libc::pthread_sigmask(libc::SIG_BLOCK, &only, std::ptr::null_mut());
        }
    }
    set_ignored(signal, was_ignored);
}

/// Ends this process with the exit code or the signal of `status`.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // Our core dump would overwrite the command's.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = nix::sys::prctl::set_dumpable(false);
        take_default_action(signal, || true);
    }
    // The first process of a container cannot be ended by its own signal. It exits as a shell would.
    std::process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}
