//! The processes of one build, as `timevar build` saw them or as a build tool's log lists them.
//! Steps, the critical path and advice are all worked out from these records by the command.
//!
//! Invariant: a process comes after its parent, and only the first process has none. A record from
//! a file is checked for that, so its indexes can be followed without a panic.

use super::is_default;
use serde::{Deserialize, Serialize};

/// One build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildRecord {
    /// When it started, unless it comes from a log that has no time of day.
    #[serde(skip_serializing_if = "is_default")]
    pub start_unix_ns: Option<u64>,
    /// The CPU time of all its processes.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu_ns: Option<u64>,
    /// The CPU time that other programs had meanwhile, on the cores that it could use.
    #[serde(skip_serializing_if = "is_default")]
    pub other_cpu_ns: Option<u64>,
    /// How many cores it could use.
    #[serde(skip_serializing_if = "is_default")]
    pub cores: Option<u32>,
    /// How much memory it could use.
    #[serde(skip_serializing_if = "is_default")]
    pub memory_bytes: Option<u64>,
    /// The folder that the names of files are relative to.
    #[serde(skip_serializing_if = "is_default")]
    pub root: String,
    /// Processes were found by looking at intervals, so short ones are missing.
    #[serde(skip_serializing_if = "is_default")]
    pub sampled: bool,
    /// Whether command lines were stored whole. The first release did not say.
    #[serde(skip_serializing_if = "is_default")]
    pub whole_command_lines: Option<bool>,
    /// Sentences on whatever could not be measured as usual.
    #[serde(skip_serializing_if = "is_default")]
    pub notes: Vec<String>,
    /// The real start and the length of each stretch in which timevar held the build up, oldest
    /// first. The times of the processes are on a clock that stood still during these.
    #[serde(skip_serializing_if = "is_default")]
    pub pauses: Vec<[u64; 2]>,
    /// The first is the command itself.
    pub processes: Vec<ProcessRecord>,
    /// Why its jobs ran, and what they read.
    #[serde(skip_serializing_if = "is_default")]
    pub rebuilds: Option<super::Rebuilds>,
}

/// One process of a build. Other processes are named by their indexes in the build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessRecord {
    /// The process that started it.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<u32>,
    /// Its process id.
    #[serde(skip_serializing_if = "is_default")]
    pub pid: Option<u32>,
    /// Its command line as a shell would take it, with `…` for words left out, or only its program.
    #[serde(skip_serializing_if = "is_default")]
    pub command: String,
    /// What it did, such as `compile`. This is text, so that a later release can add kinds.
    pub kind: String,
    /// What it did that to, such as `src/a.cc`.
    pub subject: String,
    /// For a compile, what tells it from another of the same subject, such as its output.
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<String>,
    /// From the start of the build.
    pub start_ns: u64,
    /// How long it lived, or for one that outlived the build, how long it had by then.
    pub wall_ns: u64,
    /// Its own user and system time, with that of any children that have no figure of their own.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu_ns: Option<u64>,
    /// How much of that is known to have gone to timing it from the inside.
    #[serde(skip_serializing_if = "is_default")]
    pub timing_ns: u64,
    /// How long its threads were ready to run and had no core, added up.
    #[serde(skip_serializing_if = "is_default")]
    pub queued_ns: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub codegen: Option<Codegen>,
    /// The most memory that it had resident.
    #[serde(skip_serializing_if = "is_default")]
    pub peak_bytes: Option<u64>,
    /// Its exit code, or 128 plus the number of the signal that killed it.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<i32>,
    /// It was still running when the command ended.
    #[serde(skip_serializing_if = "is_default")]
    pub outlived: bool,
    /// Where the build tool gave dependencies: the one that ended last, or the tool if none ran.
    #[serde(skip_serializing_if = "is_default")]
    pub waited_for: Option<u32>,
    /// The earlier jobs of its tool that it needs. They are all of them only if it has `waited_for`.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Vec<u32>,
    /// In the place of a long `needs`: an earlier job that needs the same ones.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_as: Option<u32>,
    /// The number of its pool among those of its tool, and the depth of that pool. Under make, the
    /// lines of one recipe are a pool of one.
    #[serde(skip_serializing_if = "is_default")]
    pub pool: Option<[u32; 2]>,
    /// It is a Ninja whose build files show no sign of having been generated.
    #[serde(skip_serializing_if = "is_default")]
    pub hand_written: bool,
    /// The earlier child of its parent whose work it goes on with, as an assembler does a compiler's.
    #[serde(skip_serializing_if = "is_default")]
    pub continues: Option<u32>,
}

/// The last part of rustc's work, which it spreads over as many threads as it can get jobs for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Codegen {
    pub cpu_ns: u64,
    /// How long it would take with any number of cores.
    pub least_ns: u64,
    /// Cargo starts a library as soon as the libraries that it needs have come to this part.
    #[serde(skip_serializing_if = "is_default")]
    pub is_of_library: bool,
}

impl ProcessRecord {
    /// Whether it is a later program of its parent's process. `all` are the records of its build.
    pub fn replaced_its_parent(&self, all: &[Self]) -> bool {
        self.pid.is_some()
            && self
                .parent
                .is_some_and(|it| all[it as usize].pid == self.pid)
    }

    /// The CPU time that it would have taken in a build that is not recorded.
    pub fn plain_cpu_ns(&self) -> Option<u64> {
        Some(self.cpu_ns?.saturating_sub(self.timing_ns))
    }

    /// When it ended, from the start of the build.
    pub fn end_ns(&self) -> u64 {
        self.start_ns.saturating_add(self.wall_ns)
    }
}

impl BuildRecord {
    /// What the build's clock showed at `real_ns` after its start.
    pub fn without_pauses(&self, real_ns: u64) -> u64 {
        let passed = |&[start, length]: &[u64; 2]| real_ns.saturating_sub(start).min(length);
        self.pauses
            .iter()
            .map(passed)
            .fold(real_ns, u64::saturating_sub)
    }

    /// How long after its start the build's clock came to show `ns`.
    pub fn with_pauses(&self, ns: u64) -> u64 {
        self.pauses.iter().fold(ns, |ns, &[start, length]| {
            ns.saturating_add(if ns > start { length } else { 0 })
        })
    }

    /// What the build's clock showed at a time of day, unless that was before its start.
    pub fn time_at(&self, unix_ns: u64) -> Option<u64> {
        Some(self.without_pauses(unix_ns.checked_sub(self.start_unix_ns?)?))
    }

    /// A process has several records if it ran commands and then became another program.
    pub fn process_count(&self) -> usize {
        let processes = self.processes.iter();
        processes
            .filter(|it| !it.replaced_its_parent(&self.processes))
            .count()
    }

    /// Whether it may hold secrets. The first release left no mark, and stored either whole command
    /// lines or the bare names of programs.
    pub fn holds_whole_command_lines(&self) -> bool {
        self.whole_command_lines.unwrap_or_else(|| {
            let mut processes = self.processes.iter();
            processes.any(|process| process.command.contains([' ', '/']))
        })
    }

    /// Whether the invariant of this module holds.
    pub(super) fn is_valid(&self) -> bool {
        let is_in_order = |(index, process): (u32, &ProcessRecord)| {
            process.parent.map_or(index == 0, |parent| parent < index)
                && process.waited_for.is_none_or(|earlier| earlier < index)
                && (process.needs.iter().chain(&process.needs_as)).all(|&earlier| earlier < index)
                && process.continues.is_none_or(|earlier| {
                    earlier < index && self.processes[earlier as usize].parent == process.parent
                })
        };
        !self.processes.is_empty()
            && self
                .rebuilds
                .iter()
                .all(|it| it.is_valid(self.processes.len()))
            && (0..).zip(&self.processes).all(is_in_order)
    }
}
