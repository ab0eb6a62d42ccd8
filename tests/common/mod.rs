//! The runtime is global to a process, so a test of it gets a process of its own.
#![allow(dead_code, reason = "each test file uses a part")]

mod cpu_time;
mod skip;

use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use timevar::Profile;
#[allow(unused_imports, reason = "each test file uses a part")]
pub use {cpu_time::*, skip::*};

/// Whether the Linux back end is in use. It alone splits short phases' time, and tells causes.
pub const ON_LINUX: bool = cfg!(all(target_os = "linux", not(feature = "posix")));

const IN_CHILD: &str = "TIMEVAR_TEST_CHILD";

/// Runs the calling test again in a new process, where `body` runs in place of all that follows.
pub fn child(variables: &[(&str, &str)], body: impl FnOnce()) -> Command {
    if std::env::var_os(IN_CHILD).is_some() {
        body();
        std::process::exit(0);
    }
    // Under an emulator, the child needs the runner that cargo gave this process.
    let runner = std::env::var("TIMEVAR_TEST_RUNNER").unwrap_or_default();
    let mut words = runner
        .split_whitespace()
        .map(Into::into)
        .chain(std::env::current_exe());
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args([
        std::thread::current().name().unwrap(),
        "--exact",
        "--nocapture",
        "--include-ignored",
    ]);
    command.env(IN_CHILD, "1").envs(variables.iter().copied());
    command
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// As `child`, where the process must succeed. Gives what it wrote to stderr.
pub fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    let output = child(variables, body).output().unwrap();
    assert!(
        output.status.success(),
        "{variables:?}: {}\n{}",
        output.status,
        stderr(&output)
    );
    stderr(&output)
}

/// The profile of each file in `folder`, but for histories.
pub fn stored(folder: impl AsRef<Path>) -> Vec<Profile> {
    std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !timevar_profile::folder::is_history(path))
        .map(|path| Profile::load(path).unwrap())
        .collect()
}

pub fn count(profile: &Profile, name: &str) -> u64 {
    profile.phase(name).map_or(0, |phase| phase.count())
}

pub fn spin(length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {
        std::hint::spin_loop();
    }
}

/// The folders in `/proc` of this process's aggregator threads.
pub fn aggregators() -> Vec<std::path::PathBuf> {
    // A thread names itself once it runs.
    std::thread::sleep(Duration::from_millis(300));
    let tasks = std::fs::read_dir("/proc/self/task")
        .unwrap()
        .map(|task| task.unwrap().path());
    tasks
        .filter(|task| {
            std::fs::read_to_string(task.join("comm")).is_ok_and(|name| name == "timevar\n")
        })
        .collect()
}

/// A field of a thread's `status` file.
pub fn status(task: &Path, field: &str) -> String {
    let status = std::fs::read_to_string(task.join("status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
        .unwrap()
        .trim()
        .into()
}
