//! Where the logs of .NET, Node and HotSpot go under `run --jit`, for `import` to read them afterwards.

use super::procfs;
use super::scratch::{Scratch, entries_of};
use nix::fcntl::{FallocateFlags, fallocate};
use nix::unistd::Pid;
use std::collections::HashSet;
use std::env::var_os;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// It has a file named `PID-PART` for each part of each process's trace.
pub const NODE_FOLDER: &str = "node";
/// It has V8's own log of each process, in a file named `PID`. `deoptimisations.cjs` knows its name.
pub const V8_FOLDER: &str = "v8";
/// For each JVM it has `counters-PID`, and either a recording named like `hotspot-pid-PID-id-1-DATE.jfr`
/// or, if the JVM has not exited in order, a folder `DATE_PID` with the recording's chunks.
pub const HOTSPOT_FOLDER: &str = "hotspot";

const DOTNET_VARIABLE: &str = "DOTNET_JitTimeLogCsv";
/// This is more than Node writes at once.
const RESERVED_BYTES: u64 = 16 << 20;

pub struct JitLogs {
    scratch: Scratch,
    /// .NET's log, and how long it already was. It is not empty only if it is the user's.
    pub dotnet: (PathBuf, u64),
    /// The logs of processes that have ended.
    complete: HashSet<PathBuf>,
}

fn set_variable(name: &str) -> Option<OsString> {
    var_os(name).filter(|value| !value.is_empty())
}

fn users_dotnet_log() -> Option<OsString> {
    set_variable(DOTNET_VARIABLE).or_else(|| set_variable("COMPlus_JitTimeLogCsv"))
}

/// The process id and the part's number in the name of one of Node's files.
pub fn part_of_trace(file: &Path) -> Option<(i32, u32)> {
    let (pid, part) = file.file_name()?.to_str()?.split_once('-')?;
    pid.parse().ok().zip(part.parse().ok())
}

/// If the Node process `pid` started a trace of its own, copies that to where Node would have put it.
/// Our script in that process has then left a file with the name of that folder.
pub fn hand_over_own_trace(scratch: &Scratch, pid: i32) {
    let word = scratch.path().join(format!("own-trace-{pid}"));
    let Ok(folder) = std::fs::read_to_string(&word) else {
        return;
    };
    for file in scratch.entries_of(NODE_FOLDER) {
        if let Some((_, part)) = part_of_trace(&file).filter(|it| it.0 == pid) {
            // Node would have failed to write there too.
            let _ = std::fs::copy(file, format!("{folder}/node_trace.{part}.log"));
        }
    }
    let _ = std::fs::remove_file(word);
}

impl JitLogs {
    pub fn new(scratch: &Scratch) -> Self {
        let log = users_dotnet_log().map_or(scratch.path().join("dotnet.csv"), PathBuf::from);
        let length = log.metadata().map_or(0, |file| file.len());
        Self {
            scratch: scratch.clone(),
            dotnet: (log, length),
            complete: HashSet::new(),
        }
    }

    /// .NET can be loaded into any program, so its log is asked for in the environment, which is the
    /// only way that it has. No version refuses the variable, or fails if the log cannot be written.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        let dotnet = (DOTNET_VARIABLE, self.dotnet.0.clone().into());
        let census = ("TIMEVAR_CENSUS", "on".into());
        let census = set_variable(census.0).is_none().then_some(census);
        (users_dotnet_log().is_none().then_some(dotnet).into_iter()).chain(census)
    }

    pub fn entries_of(&self, folder: &str) -> Vec<PathBuf> {
        self.scratch.entries_of(folder)
    }

    /// Where V8's own log of the process `pid` is, if it has one.
    pub fn v8_log(&self, pid: i32) -> PathBuf {
        self.scratch.path().join(V8_FOLDER).join(pid.to_string())
    }

    /// For when the command has ended, in case no tracer has done this as each process ended.
    pub fn hand_over_own_traces(&self) {
        let parts = self.entries_of(NODE_FOLDER);
        for (pid, _) in parts.iter().filter_map(|it| part_of_trace(it)) {
            hand_over_own_trace(&self.scratch, pid);
        }
    }

    /// Node and HotSpot abort if a write to their log fails. So disk space is set aside beyond the end
    /// of each log that is still growing, and is given back when its process has ended.
    pub fn reserve_room(&mut self) {
        let repositories = self.entries_of(HOTSPOT_FOLDER);
        let chunks = repositories.iter().filter_map(|it| entries_of(it).pop());
        let traces = self.entries_of(NODE_FOLDER).into_iter();
        let logs = Vec::from_iter(
            traces
                .chain(chunks)
                .filter(|it| !self.complete.contains(it)),
        );
        for log in logs {
            let Ok(file) = std::fs::File::options().write(true).open(&log) else {
                continue;
            };
            let has_ended =
                part_of_trace(&log).is_some_and(|(pid, _)| procfs::has_ended(Pid::from_raw(pid)));
            let Ok((length, written)) = file
                .metadata()
                .and_then(|it| Ok((it.len(), it.modified()?)))
            else {
                continue;
            };
            if has_ended {
                // The time of the last write is what tells when the process ended.
                let _ = file.set_len(length).and(file.set_modified(written));
                self.complete.insert(log);
            } else {
                // Some file systems cannot do this, and on a full one what was set aside stays.
                let flags = FallocateFlags::FALLOC_FL_KEEP_SIZE;
                let _ = fallocate(&file, flags, length as _, RESERVED_BYTES as _);
            }
        }
    }
}
