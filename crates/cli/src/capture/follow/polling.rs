//! Following a build without tracing it, by polling `/proc` at intervals. This can disturb
//! nothing, but it misses short processes, and it gives no exit status but the command's.

use super::shared::Shared;
use crate::capture::inject::is_wrapper;
use crate::capture::procfs::{self, Status};
use nix::unistd::Pid;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::time::{Duration, Instant};

pub const INTERVAL: Duration = Duration::from_millis(10);

/// Returns when the command has ended.
pub fn follow(shared: &Shared) -> io::Result<()> {
    shared.seen().is_polled = true;
    let command = shared.command;
    let (mut ours, mut known) = (HashMap::from([(command, 0)]), BTreeSet::from([command]));
    loop {
        std::thread::sleep(INTERVAL);
        // Ends are dated before starts, so that a job is seen to follow the one that made room for it.
        let now = Instant::now();
        // Rising order puts parents first, except when the ids have wrapped around.
        let present = BTreeSet::from_iter(procfs::numbers_in("/proc").map(Pid::from_raw));
        let seen = &mut *shared.seen();
        for &pid in present.difference(&known) {
            let parent = Status::of(pid).and_then(|status| status.parent());
            if let Some(&parent) = parent.and_then(|parent| ours.get(&parent)) {
                // What a wrapper starts, to build the plugin or to ask a question, is no part of the build.
                seen.processes[parent].read_program();
                if !is_wrapper(&seen.processes[parent].arguments()) {
                    ours.insert(pid, seen.add(pid, Some(parent)));
                }
            }
        }
        known = present;
        ours.retain(|&pid, &mut index| {
            let process = &mut seen.processes[index];
            let Some(status) = Status::of(pid) else {
                process.end = Some(now);
                return false;
            };
            process.read_program();
            process.own_cpu = procfs::own_cpu(pid).or(process.own_cpu);
            process.peak_bytes = status.peak_bytes().or(process.peak_bytes);
            true
        });
        if let Some((status, cpu)) = procfs::reap(command, nix::libc::WNOHANG)? {
            let root = &mut seen.processes[0];
            (root.end, root.status, root.total_cpu) = (Some(now), Some(status), Some(cpu));
            return Ok(());
        }
    }
}
