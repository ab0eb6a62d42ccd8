//! What the kernel says about one process. Any answer can be missing, since the process may have
//! ended, or may belong to another user.

use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;
use std::io::{self, Read};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

pub fn path(pid: Pid, name: &str) -> PathBuf {
    format!("/proc/{pid}/{name}").into()
}

/// The names in `folder` that are numbers, such as those of processes or of descriptors.
pub fn numbers_in(folder: &str) -> impl Iterator<Item = i32> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The process waits while this runs. `fs::read` would take several more system calls, because
/// these files give their size as 0.
pub fn read(pid: Pid, name: &str) -> Option<Vec<u8>> {
    let mut file = std::fs::File::open(path(pid, name)).ok()?;
    let (mut bytes, mut block) = (Vec::new(), [0; 4096]);
    loop {
        let length = file.read(&mut block).ok()?;
        bytes.extend_from_slice(&block[..length]);
        if length < block.len() {
            return Some(bytes);
        }
    }
}

/// How long a thread has run, and how long it has been ready to run with no core to run on.
pub fn running_and_queued(thread: Pid) -> Option<[Duration; 2]> {
    let text = String::from_utf8(read(thread, "schedstat")?).ok()?;
    // A kernel that does not count this writes zeros, also for the number of turns on a core.
    match Vec::from_iter(text.split_whitespace())[..] {
        [running, queued, turns] if turns != "0" => {
            Some([running.parse().ok()?, queued.parse().ok()?].map(Duration::from_nanos))
        }
        _ => None,
    }
}

/// How long the cores that we may use have been busy since the machine started, added up.
pub fn time_of_our_cores() -> Option<Duration> {
    let status = Status::of(Pid::this())?;
    let ranges = status
        .field("\nCpus_allowed_list:")?
        .split(',')
        .filter_map(|range| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            Some(first.parse::<u32>().ok()?..=last.parse().ok()?)
        });
    let ours = Vec::from_iter(ranges);
    let text = std::fs::read_to_string("/proc/stat").ok()?;
    let ticks = text.lines().filter_map(|line| {
        let (core, times) = line.strip_prefix("cpu")?.split_once(' ')?;
        let core = core.parse().ok()?;
        ours.iter().find(|range| range.contains(&core))?;
        // The fourth and fifth are idle time, and those after the eighth repeat earlier ones.
        let busy = times
            .split(' ')
            .take(8)
            .enumerate()
            .filter(|it| !matches!(it.0, 3 | 4));
        busy.map(|it| it.1.parse::<u64>().ok()).sum::<Option<u64>>()
    });
    // This file counts in hundredths of a second.
    Some(Duration::from_millis(10 * ticks.reduce(|a, b| a + b)?))
}

/// The machine's memory, or the lowest limit of our control groups if that is less.
pub fn usable_memory() -> Option<u64> {
    let text = |path: &Path| std::fs::read_to_string(path).ok();
    let kibibytes: u64 = Status(text("/proc/meminfo".as_ref())?).number("MemTotal:")?;
    let groups = text("/proc/self/cgroup".as_ref()).unwrap_or_default();
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/"));
    let limits = Path::new(own.unwrap_or_default())
        .ancestors()
        .filter_map(|group| {
            let file = Path::new("/sys/fs/cgroup").join(group).join("memory.max");
            text(&file)?.trim().parse().ok()
        });
    limits.chain([kibibytes << 10]).min()
}

/// The file `status` of a process or a thread.
pub struct Status(String);

impl Status {
    pub fn of(pid: Pid) -> Option<Self> {
        Some(Self(String::from_utf8_lossy(&read(pid, "status")?).into()))
    }

    fn field(&self, heading: &str) -> Option<&str> {
        Some(self.0.split_once(heading)?.1.lines().next()?.trim())
    }

    fn number<T: std::str::FromStr>(&self, heading: &str) -> Option<T> {
        self.field(heading)?.split(' ').next()?.parse().ok()
    }

    /// For a thread, the process that it is part of.
    pub fn process(&self) -> Option<Pid> {
        self.number("\nTgid:").map(Pid::from_raw)
    }

    pub fn parent(&self) -> Option<Pid> {
        self.number("\nPPid:").map(Pid::from_raw)
    }

    /// The signals that wait for any thread of the process, with the lowest bit for signal 1.
    pub fn pending_signals(&self) -> Option<u64> {
        u64::from_str_radix(self.field("\nShdPnd:")?, 16).ok()
    }

    /// Its users and groups, and the restrictions that sandboxes put on a process.
    pub fn rights(&self) -> [Option<&str>; 5] {
        let headings = [
            "\nUid:",
            "\nGid:",
            "\nCapEff:",
            "\nNoNewPrivs:",
            "\nSeccomp_filters:",
        ];
        headings.map(|heading| self.field(heading))
    }

    /// The peak since its last `exec`. The figure in `rusage` would include its parent's memory
    /// from before that, and the peaks of its children.
    pub fn peak_bytes(&self) -> Option<u64> {
        self.number("\nVmHWM:")
            .map(|kibibytes: u64| kibibytes << 10)
    }
}

/// Tells one content of a file from any other: its device, its inode, and when that last changed.
pub type FileVersion = (u64, u64, i64, i64);

pub fn version_of(file: &std::fs::Metadata) -> FileVersion {
    (file.dev(), file.ino(), file.ctime(), file.ctime_nsec())
}

/// A handle on a process that need not be our child. It needs Linux 5.3.
pub struct Handle(OwnedFd);

impl Handle {
    pub fn of(pid: Pid) -> Option<Self> {
        // SAFETY: the call takes no pointer, and nothing else owns the descriptor that it gives.
        unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0);
            (descriptor >= 0).then(|| Self(OwnedFd::from_raw_fd(descriptor as i32)))
        }
    }

    pub fn ends_within(&self, timeout: PollTimeout) -> bool {
        is_readable(&self.0, timeout)
    }
}

/// Whether `source` has something to read now, or comes to have it within `timeout`.
pub fn is_readable(source: impl AsFd, timeout: PollTimeout) -> bool {
    let mut source = [PollFd::new(source.as_fd(), PollFlags::POLLIN)];
    poll(&mut source, timeout) == Ok(1)
}

pub fn has_ended(pid: Pid) -> bool {
    match Handle::of(pid) {
        Some(process) => process.ends_within(PollTimeout::ZERO),
        // An old kernel gives no handle even for a process that runs.
        None => !path(pid, "").exists(),
    }
}

/// The CPU time of all of a process's threads, without its children's. It can be read until the
/// process is reaped.
pub fn own_cpu(pid: Pid) -> Option<Duration> {
    let clock = nix::time::clock_getcpuclockid(pid).ok()?;
    clock.now().ok().map(Duration::from)
}

/// Collects a process or a thread that has ended. Gives its status, and its CPU time with that of
/// the children that it waited for. With `WNOHANG` in `flags`, it gives `None` for one that still runs.
pub fn reap(pid: Pid, flags: i32) -> io::Result<Option<(ExitStatus, Duration)>> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and both pointers are valid for the call.
    let (found, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        let found = libc::wait4(pid.as_raw(), &mut status, flags | libc::__WALL, &mut usage);
        (found, usage)
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let cpu = duration(usage.ru_utime) + duration(usage.ru_stime);
    Ok((nix::errno::Errno::result(found)? > 0).then(|| (ExitStatus::from_raw(status), cpu)))
}
