//! Running the command.
#![allow(dead_code, unused_imports, reason = "each test file uses a part")]

#[path = "../../../c/tests/toolchain/mod.rs"]
mod toolchain;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};
pub use toolchain::{Link, Program, ROOT, have, lua_source, skipped, succeed};

pub const TIMEVAR: &str = env!("CARGO_BIN_EXE_timevar");

pub fn timevar(folder: impl AsRef<Path>, arguments: &[&str]) -> Command {
    let mut command = Command::new(TIMEVAR);
    command
        .current_dir(folder)
        .args(arguments)
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// The exit code, stdout and stderr.
pub fn outcome(command: &mut Command) -> (Option<i32>, String, String) {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    (
        status.code(),
        String::from_utf8(stdout).unwrap(),
        String::from_utf8(stderr).unwrap(),
    )
}

pub type Rows = Vec<BTreeMap<String, String>>;

pub fn csv(folder: impl AsRef<Path>, arguments: &[&str]) -> Rows {
    let (text, _) = succeed(timevar(folder, &["report", "--format", "csv"]).args(arguments));
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

pub fn cell<'a>(rows: &'a Rows, phase: &str, column: &str) -> &'a str {
    &rows
        .iter()
        .find(|row| row["phase"] == phase)
        .unwrap_or_else(|| panic!("{phase}: {rows:?}"))[column]
}

pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        std::thread::sleep(Duration::from_millis(100));
        if let Some(seen) = look() {
            return seen;
        }
        assert!(
            start.elapsed() < Duration::from_secs(90),
            "never saw {what}"
        );
    }
}

/// Makes `program` in `folder` from C source.
pub fn compile(folder: &Path, source: &str, flags: &[&str]) {
    write(folder, "program.c", source);
    succeed(
        Command::new("gcc")
            .current_dir(folder)
            .args(["program.c", "-o", "program"])
            .args(flags),
    );
}

pub fn read_when_written(path: &Path) -> String {
    eventually("a line in a file", || {
        std::fs::read_to_string(path)
            .ok()
            .filter(|text| text.ends_with('\n'))
    })
}

/// Killed when the test ends, however it ends.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

/// Writes a profile of one run, whose phases each have a number of calls and milliseconds of CPU.
pub fn write_profile(path: impl AsRef<Path>, id: &str, file: &str, phases: &[(&str, u64, u64)]) {
    use serde_json::json;
    let names = ["(unattributed)"]
        .into_iter()
        .chain(phases.iter().map(|phase| phase.0));
    let names =
        BTreeMap::from_iter((0..).zip(names.map(|name| json!({"name": name, "group": "default"}))));
    let rows = (1..).zip(phases).map(|(phase, (_, count, ms))| json!({"parent": 0, "phase": phase, "count": count, "user_ns": ms * 1_000_000}));
    let rows = Vec::from_iter(
        [json!({"parent": "thread", "phase": 0})]
            .into_iter()
            .chain(rows),
    );
    let run = json!({
        "id": id, "program": "p", "host": "h", "pid": 1, "start_unix_ns": 0, "window_ns": [0, 1_000_000], "finished": true,
        "labels": {"role": "cc1", "file": file}, "clock": {"name": "tsc", "hz": 2e9, "error": 0.0}, "health": {}, "phases": names,
        "threads": [{"id": 1, "name": "main", "count": 1, "measured": "user_and_system", "rows": rows}],
    });
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(
        path,
        json!({"format": "timevar-profile", "version": 1, "runs": [run]}).to_string(),
    )
    .unwrap();
}

pub fn has_plugin_headers() -> bool {
    let folder = succeed(Command::new("gcc").arg("-print-file-name=plugin")).0;
    Path::new(folder.trim())
        .join("include/gcc-plugin.h")
        .exists()
        || skipped("GCC's plugin headers are not installed")
}

/// The files of the processes that have `role`, sorted.
pub fn roles(folder: &Path, profiles: &str, role: &str) -> Vec<String> {
    let mut files = Vec::from_iter(
        csv(folder, &[profiles, "--view", "processes"])
            .iter()
            .filter(|row| row["role"] == role)
            .map(|row| row["file"].clone()),
    );
    files.sort();
    files
}

/// Writes a file, and any folders that it needs.
pub fn write(folder: impl AsRef<Path>, name: &str, text: &str) {
    let path = folder.as_ref().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

/// Changes the first run of a stored profile.
pub fn edit_run(path: impl AsRef<Path>, edit: impl FnOnce(&mut serde_json::Value)) {
    let mut profile: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    edit(&mut profile["runs"][0]);
    std::fs::write(path, profile.to_string()).unwrap();
}
