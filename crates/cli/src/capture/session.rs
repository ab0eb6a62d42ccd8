//! One command under `timevar run` or `timevar build`: its environment, and the files that its processes leave.

use super::arguments::Kept;
use super::follow::{self, Launch, Observations, Wishes};
use super::inject::{Probe, Setup, gcc};
use super::jits::JitLogs;
use super::scratch::Scratch;
use super::status::{StatusFile, is_status_file};
use super::{build, cache};
use crate::compiler_log::CompilerLog;
use crate::messages::say;
use crate::records::CommandRecord;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

const NOTHING_FOUND: &str = "\
no process left a profile. To get one:
  for a GCC build, add --gcc;
  for a program on .NET, Node or Java, add --jit;
  for a program that uses Intel ITT, such as with TBB or OpenMP, add --itt;
  for the functions of any program that is linked dynamically, add --stacks;
  for your own program, add timevar::scope!(\"name\") in Rust, or tv_push and tv_pop in C";
const NOTHING_SAMPLED: &str = "\
no process left a profile. These are the usual causes:
  the program is linked statically, is set-uid, or has ThreadSanitizer or MemorySanitizer;
  it ended within a second, by a signal or by _exit, as Go programs do";
const STILL_RUNNING: &str =
    "This was stored while the build still ran, so it has only the steps that had begun by then.";
/// After storing a running build, timevar waits this many times as long before it does so again.
const REST_FACTOR: u32 = 100;

/// What to turn on in the command's processes, besides the profiles of those that use timevar.
#[derive(Default)]
pub struct Tools {
    pub probes: Vec<Probe>,
    /// Node is to write V8's own log, which a program can notice.
    pub logs_deoptimisations: bool,
    pub itt_collector: bool,
    pub flight_recorder: bool,
    pub stacks: bool,
    pub avoids_ptrace: bool,
    /// For a build, every process is recorded, with this much of its command line.
    pub build: Option<Kept>,
}

pub struct Finished {
    pub status: ExitStatus,
    /// It is `false` if the program could not be loaded, which has been said already.
    pub has_run: bool,
    pub wall: Duration,
    pub cpu: Duration,
    /// What was stored of the command, or would have been if the disk had had room.
    pub record: CommandRecord,
    /// They last as long as the session.
    pub logs: Vec<CompilerLog>,
    /// Sentences on whatever could not be measured as usual. A build has them in its record.
    pub notes: BTreeSet<String>,
}

pub struct Session<'a> {
    /// The program and its arguments. It is never empty.
    command_line: &'a [OsString],
    tools: Tools,
    setup: Setup,
    pub jit_logs: Option<JitLogs>,
    folder: PathBuf,
    /// What the folder held before the command ran.
    earlier_files: BTreeSet<PathBuf>,
}

fn files_in(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let entries = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    Ok(entries.flatten().map(|entry| entry.path()).collect())
}

/// The variables that load `library` into every process.
fn preloading(library: PathBuf) -> Result<[(&'static str, OsString); 2]> {
    ensure!(
        !library.to_string_lossy().contains([' ', ':']),
        "{}: LD_PRELOAD cannot hold a space or a colon. Set XDG_CACHE_HOME to another folder",
        library.display()
    );
    let after_users = |name, ours: &OsStr| {
        let users = std::env::var_os(name).filter(|it| !it.is_empty());
        (
            name,
            Vec::from_iter(users.as_deref().into_iter().chain([ours])).join(OsStr::new(":")),
        )
    };
    Ok([
        after_users("LD_PRELOAD", library.as_os_str()),
        // AddressSanitizer would refuse to run behind another library. Ours does not replace the allocator.
        after_users("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref()),
    ])
}

impl<'a> Session<'a> {
    pub fn new(command_line: &'a [OsString], tools: Tools, output: Option<&Path>) -> Result<Self> {
        if tools.probes.contains(&Probe::Gcc) {
            gcc::build_usual_plugin();
        }
        let setup = Setup {
            probes: tools.probes.clone(),
            logs_deoptimisations: tools.logs_deoptimisations,
            output: output.map(std::path::absolute).transpose()?,
            scratch: Scratch::new()?,
        };
        let mut session = Self {
            command_line,
            jit_logs: (tools.probes.contains(&Probe::Java)).then(|| JitLogs::new(&setup.scratch)),
            tools,
            setup,
            folder: PathBuf::new(),
            earlier_files: BTreeSet::new(),
        };
        session.folder = session.setup.profile_folder()?;
        session.earlier_files = files_in(&session.folder)?;
        Ok(session)
    }

    /// Where the profiles go.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn variables(&self) -> Result<Vec<(&'static str, OsString)>> {
        let mut variables = vec![("TIMEVAR_OUT", self.folder.clone().into())];
        variables.extend(self.jit_logs.iter().flat_map(JitLogs::variables));
        if self.tools.flight_recorder && std::env::var_os("TIMEVAR_TRACE").is_none() {
            variables.push(("TIMEVAR_TRACE", "on".into()));
        }
        if self.tools.stacks {
            variables.push(("TIMEVAR_STACKS", "on".into()));
        }
        // ITT's collector does its own sampling, but is loaded too late for the other library to see it.
        if self.tools.stacks && !self.tools.itt_collector {
            variables.extend(preloading(cache::preload_library()?)?);
        }
        if self.tools.itt_collector {
            let library = cache::library()?;
            let names = ["INTEL_LIBITTNOTIFY64", "INTEL_JIT_PROFILER64"];
            variables.extend(names.map(|name| (name, library.clone().into())));
        }
        if self.tools.probes.contains(&Probe::Gcc) && self.tools.build.is_none() {
            variables.push(("CCACHE_DISABLE", "1".into()));
            say("ccache is off for this run, so that everything is really compiled");
            // A moved GCC finds the wrappers only through `-B$COMPILER_PATH`. If that were empty
            // because no wrappers are needed, `-B` would swallow the next flag.
            let is_named = |word: &OsString| word.to_string_lossy().contains("COMPILER_PATH");
            if self.command_line.iter().any(is_named) && std::env::var_os("COMPILER_PATH").is_none()
            {
                variables.push(("COMPILER_PATH", self.setup.scratch.wrapper_folder().into()));
            }
        }
        Ok(variables)
    }

    /// Runs the command to its end. An error comes before it has started. This returns in another
    /// process than it was called in, as [`follow::run`] says.
    pub fn run(&mut self) -> Result<Finished> {
        let launch = Launch {
            command_line: self.command_line,
            variables: self.variables()?,
            setup: &self.setup,
        };
        let wishes = Wishes {
            every_process: self.tools.build.is_some(),
            uses_ptrace: !self.tools.avoids_ptrace,
        };
        let mut status_file = StatusFile::new(&self.setup, &self.command_line[0]);
        status_file
            .write()
            .context("nothing was run, since the results could not be stored")?;
        let folder = std::env::current_dir().unwrap_or_default();
        let describe =
            |seen: Observations| Some(build::describe(seen, &folder, self.tools.build?).into());
        let mut next_copy = Instant::now();
        let (mut seen, logs) = follow::run(&launch, wishes, |shared, is_urgent| {
            self.jit_logs.iter_mut().for_each(JitLogs::reserve_room);
            let start = Instant::now();
            // A build that has cleaned the folder away may be about to make it again itself.
            let has_folder = self.setup.output.as_ref().is_some_and(|it| it.is_dir());
            if wishes.every_process && has_folder && (is_urgent || start >= next_copy) {
                let mut seen = shared.seen().so_far();
                seen.notes.insert(STILL_RUNNING.into());
                status_file.record.build = describe(seen);
                // If the disk is still full at the end, that is said then.
                let _ = status_file.write();
                next_copy = start + start.elapsed() * REST_FACTOR;
            }
        })?;
        seen.notes
            .extend(gcc::ccache_warning(&self.setup.scratch).filter(|_| wishes.every_process));
        self.jit_logs.iter().for_each(JitLogs::hand_over_own_traces);
        status_file.record.lost_profiles = gcc::lost_profiles(&self.setup.scratch, &self.folder);
        if let count @ 1.. = status_file.record.lost_profiles {
            seen.notes.insert(format!(
                "The recording is incomplete: {count} of GCC's processes stored no profile, as happens if the disk is full or they are killed."
            ));
        }
        let command = &seen.processes[0];
        let status = command.status.unwrap_or_default();
        let wall = command
            .end
            .map_or(Duration::ZERO, |end| end - command.start);
        let (cpu, has_run, notes) = (
            command.total_cpu.unwrap_or_default(),
            seen.has_run,
            seen.notes.clone(),
        );
        status_file.record.build = describe(seen);
        // The command may have cleaned the folder away. If it cannot be made again, storing says so.
        let _ = self.setup.profile_folder();
        Ok(Finished {
            status,
            has_run,
            wall,
            cpu,
            record: status_file.end(status),
            logs,
            notes,
        })
    }

    /// The files of the kind `is_wanted` that the command's processes left, and those that the folder held before.
    pub fn files(&self, is_wanted: fn(&Path) -> bool) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let all = files_in(&self.folder)
            .unwrap_or_default()
            .into_iter()
            .filter(|it| is_wanted(it));
        let (mut new, earlier): (Vec<_>, _) = all.partition(|it| !self.earlier_files.contains(it));
        new.retain(|path| !is_status_file(path));
        (new, earlier)
    }

    /// How many of `profiles` are of processes, and not of how a command ended.
    pub fn count_of_processes(profiles: &[PathBuf]) -> usize {
        profiles.iter().filter(|path| !is_status_file(path)).count()
    }

    /// Explains why no process left a profile, and what to do about it.
    pub fn why_no_profiles(&self) -> &'static str {
        match self.tools.probes.contains(&Probe::Gcc) {
            true => gcc::why_no_profiles(self.command_line),
            false if self.tools.stacks => NOTHING_SAMPLED,
            false => NOTHING_FOUND,
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.setup.scratch.remove();
    }
}
