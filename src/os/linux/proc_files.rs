//! What Linux tells through `/proc` and `/sys`. Only `run_queue_time` and `name_of` do without the allocator.

use super::system_calls::read_start;
use crate::os::common::ThreadId;
use crate::time::Nanos;
use std::ffi::CStr;
use std::fs;
use std::io::Write;
use std::path::Path;

/// Whether every core ticks at the same regular instants, which lets us tell whose a tick was.
pub fn ticks_are_periodic() -> bool {
    leaves_ticks_periodic(&fs::read_to_string("/proc/cmdline").unwrap_or_default())
}

/// `options` is the kernel's command line, on which what follows `--` is meant for `init`.
fn leaves_ticks_periodic(options: &str) -> bool {
    let words = options.split_whitespace().take_while(|&word| word != "--");
    !words
        .filter_map(|word| word.split_once('='))
        .any(|(name, value)| match &*name.replace('-', "_") {
            "nohz_full" => true,
            "isolcpus" => value.split(',').any(|flag| flag == "nohz"),
            "skew_tick" => value != "0",
            _ => false,
        })
}

/// The kernel's current clocksource, and all that it still offers.
pub fn clocksources() -> Option<(String, String)> {
    let folder = Path::new("/sys/devices/system/clocksource/clocksource0");
    let read = |name| fs::read_to_string(folder.join(name)).ok();
    read("current_clocksource").zip(read("available_clocksource"))
}

/// Field `number` of `/proc/self/stat`, as `proc_pid_stat(5)` counts them.
fn stat_field(number: usize) -> Option<String> {
    let stat = fs::read("/proc/self/stat").ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The second field is a name in parentheses, which may hold anything.
    let (_, after_name) = stat.rsplit_once(") ")?;
    Some(after_name.split(' ').nth(number - 3)?.to_owned())
}

/// Text that is equal for two copies of the runtime exactly when they share a process.
pub fn process_key() -> Option<String> {
    const START_TIME: usize = 22;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = std::os::unix::fs::MetadataExt::ino(&fs::metadata("/proc/self/ns/pid").ok()?);
    let (pid, start) = (std::process::id(), stat_field(START_TIME)?);
    Some(format!("{}-{namespace}-{pid}-{start}", boot.get(..8)?))
}

/// Whether `main` left by `pthread_exit`, and only this many other threads keep the process alive.
pub fn are_last_threads(count: usize) -> bool {
    const STATE: usize = 3;
    const THREADS: usize = 20;
    // A thread that has ended has no folder. Asking that first spares a living host our descriptor.
    fs::read_link("/proc/self/cwd").is_err()
        && stat_field(STATE).as_deref() == Some("Z")
        && stat_field(THREADS) == Some((count + 1).to_string())
}

/// The time for which a thread has been ready to run with no core to run on.
pub fn run_queue_time(thread: ThreadId) -> Option<Nanos> {
    let (mut path, mut text) = ([0; 48], [0; 80]);
    write!(&mut path[..], "/proc/self/task/{}/schedstat", thread.0).ok()?;
    let text = read_start(CStr::from_bytes_until_nul(&path).ok()?, &mut text)?;
    let mut fields = str::from_utf8(text).ok()?.split(' ');
    let (waited, times_run) = (fields.nth(1)?.parse().ok()?, fields.next()?.trim());
    // A kernel that keeps no such figures says that the thread has never run.
    (times_run != "0").then_some(Nanos(waited))
}

/// The name that a thread of this process has now, padded with zeros.
pub fn name_of(thread: ThreadId) -> Option<[u8; 16]> {
    let (mut path, mut name) = ([0; 48], [0; 16]);
    write!(&mut path[..], "/proc/self/task/{}/comm", thread.0).ok()?;
    let line = read_start(CStr::from_bytes_until_nul(&path).ok()?, &mut name)?;
    let length = line.strip_suffix(b"\n").unwrap_or(line).len();
    name[length..].fill(0);
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_option_that_moves_or_stops_the_tick_is_known() {
        for options in [
            "quiet nohz_full=1-3",
            "nohz-full=2",
            "isolcpus=nohz,1-3",
            "isolcpus=domain,nohz,managed_irq,2\n",
            "skew_tick=1\n",
        ] {
            assert!(!leaves_ticks_periodic(options), "{options}");
        }
        for options in [
            "",
            "isolcpus=1-3",
            "isolcpus=domain,managed_irq,2",
            "nohz=on skew_tick=0",
            "quiet -- nohz_full=1",
        ] {
            assert!(leaves_ticks_periodic(options), "{options}");
        }
    }
}
