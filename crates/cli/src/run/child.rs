//! Running a command as if we were not in between.

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

pub struct Finished {
    pub status: ExitStatus,
    pub wall: Duration,
    pub cpu: Duration,
}

fn childrens_cpu() -> Duration {
    // SAFETY: `rusage` is plain integers, which the call overwrites.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
        .sum()
}

/// Signals are taken by waiting and not by handlers, so the command inherits whichever were ignored.
pub fn run(mut command: Command) -> io::Result<Finished> {
    // SAFETY: signal sets are plain integers, and all zeros is the empty one. The child only
    // restores its mask, which is safe between `fork` and `exec`.
    let (taken, before) = unsafe {
        let (mut taken, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]
            .into_iter()
            .for_each(|signal| _ = libc::sigaddset(&mut taken, signal));
        libc::signal(SIGCHLD, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_BLOCK, &taken, &mut before);
        command.pre_exec(move || {
            Ok(_ = libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()))
        });
        (taken, before)
    };
    let (start, cpu_before) = (Instant::now(), childrens_cpu());
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            // SAFETY: the set is initialised.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
            return Ok(Finished { status, wall: start.elapsed(), cpu: childrens_cpu() - cpu_before });
        }
        // SAFETY: `info` is plain integers, and the child has not been reaped, so its id is still its own.
        unsafe {
            let mut info = std::mem::zeroed();
            let signal = libc::sigwaitinfo(&taken, &mut info);
            // What the terminal sends has reached the command already.
            if signal > 0 && signal != SIGCHLD && info.si_code != libc::SI_KERNEL {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}

/// Dies of the signal that the command died of, or gives its code.
pub fn end_as(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: these only concern how this process ends. A core of ours would replace the command's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
}
