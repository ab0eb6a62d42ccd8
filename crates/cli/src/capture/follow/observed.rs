//! What was seen of a build's processes while it ran, before anything is made of it.
//!
//! Invariant: a process comes after its parent, and the first is the command itself.

use super::codegen::CodegenThreads;
use crate::capture::classify::Invocation;
use crate::capture::inject::with_response_files;
use crate::capture::procfs;
use crate::capture::rebuilds::Before;
use nix::unistd::Pid;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// A program that started processes and was then replaced, as a shell is by its last command.
#[derive(Clone)]
pub struct Replaced {
    pub arguments: Vec<String>,
    pub executable: PathBuf,
    pub folder: PathBuf,
    pub end: Instant,
    /// The CPU time of its process by then.
    pub own_cpu: Duration,
    /// How many processes the build had started by then.
    pub processes: usize,
}

#[derive(Clone)]
pub struct Observed {
    pub parent: Option<usize>,
    pub pid: Pid,
    /// The arguments of the last program that it ran, each ended by a zero byte. There are none
    /// for a copy of its parent, such as a subshell.
    command_line: Vec<u8>,
    /// The same for its first program, if another replaced that.
    first_command_line: Option<Vec<u8>>,
    /// The arguments of its last program with those from response files, if it has any.
    pub expanded_arguments: Option<Vec<String>>,
    /// Oldest first.
    pub replaced: Vec<Replaced>,
    /// Its last program has started a process.
    has_children: bool,
    /// The file of its last program. Unlike the first argument, it cannot be set to just any text.
    pub executable: PathBuf,
    /// Its working folder when its last program began.
    pub folder: PathBuf,
    pub start: Instant,
    pub end: Option<Instant>,
    /// It is missing for a process that was left untraced.
    pub own_cpu: Option<Duration>,
    /// What `own_cpu` would have been without our plugin, if that was measured.
    pub plain_cpu: Option<Duration>,
    /// With the CPU time of the children that it waited for.
    pub total_cpu: Option<Duration>,
    /// How long those of its threads that have ended waited for a core.
    pub queued: Option<Duration>,
    /// Only rustc has these.
    pub codegen: Option<Box<CodegenThreads>>,
    pub peak_bytes: Option<u64>,
    pub status: Option<ExitStatus>,
}

fn words(command_line: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(command_line);
    text.split_terminator('\0').map(String::from).collect()
}

impl Observed {
    pub fn arguments(&self) -> Vec<String> {
        words(&self.command_line)
    }

    pub fn first_arguments(&self) -> Vec<String> {
        words(
            self.first_command_line
                .as_ref()
                .unwrap_or(&self.command_line),
        )
    }

    /// Whether its program was started under a name that ends in `name`.
    pub fn is_called(&self, name: &str) -> bool {
        let mut words = self.command_line.split(|&byte| byte == 0);
        words
            .next()
            .is_some_and(|program| program.ends_with(name.as_bytes()))
    }

    pub fn is_make(&self) -> bool {
        let program = self.command_line.split(|&byte| byte == 0).next();
        let name = program.and_then(|it| it.rsplit(|&byte| byte == b'/').next());
        matches!(name, Some(b"make" | b"gmake"))
    }

    /// Whether `parent` gave it a new pipe for its output. It must have just loaded its program.
    pub fn is_read_by(&self, parent: &Self) -> bool {
        let output = |it: &Self| std::fs::read_link(procfs::path(it.pid, "fd/1")).ok();
        let is_pipe = |it: &PathBuf| it.as_os_str().as_encoded_bytes().starts_with(b"pipe:");
        self.first_command_line.is_none()
            && (output(self).filter(is_pipe)).is_some_and(|pipe| Some(pipe) != output(parent))
    }

    /// Frees the command lines of a process that has ended, and of which no record is wanted.
    pub fn forget_program(&mut self) {
        (self.command_line, self.first_command_line) = Default::default();
        (self.executable, self.folder) = Default::default();
    }

    /// For a process that has just loaded a program, before that is read. The build has had `processes`.
    pub fn keep_replaced_program(&mut self, processes: usize) {
        if std::mem::take(&mut self.has_children) {
            self.replaced.push(Replaced {
                arguments: self.arguments(),
                executable: self.executable.clone(),
                folder: self.folder.clone(),
                end: Instant::now(),
                own_cpu: procfs::own_cpu(self.pid).unwrap_or_default(),
                processes,
            });
        }
    }

    /// This cannot wait until the build is over, since build tools remove such files after use.
    pub fn read_response_files(&mut self) {
        self.expanded_arguments = None;
        if self.command_line.windows(2).any(|pair| pair == b"\0@") {
            let (arguments, folder) = (&self.arguments(), &self.folder);
            let invocation = Invocation {
                arguments,
                folder,
                root: folder,
            };
            if invocation.reads_response_files() {
                self.expanded_arguments = with_response_files(arguments, folder).ok();
            }
        }
    }

    /// Notes the program that the process runs now.
    pub fn read_program(&mut self) {
        let command_line = procfs::read(self.pid, "cmdline").unwrap_or_default();
        if command_line.is_empty() {
            return;
        }
        let earlier = std::mem::replace(&mut self.command_line, command_line);
        if !earlier.is_empty() && earlier != self.command_line {
            self.first_command_line.get_or_insert(earlier);
        }
        self.executable = std::fs::read_link(procfs::path(self.pid, "exe")).unwrap_or_default();
        self.folder = std::fs::read_link(procfs::path(self.pid, "cwd")).unwrap_or_default();
    }
}

#[derive(Clone)]
pub struct Observations {
    pub processes: Vec<Observed>,
    /// The processes were found by polling, so short ones are missing and times are rough.
    pub is_polled: bool,
    /// How long our cores had been busy when the command started.
    pub cores_time_before: Option<Duration>,
    /// It is `false` if the command's program could not be loaded.
    pub has_run: bool,
    /// Sentences on whatever could not be measured as usual.
    pub notes: BTreeSet<String>,
    /// When the command was held up while a plugin was built, oldest first.
    pub pauses: Vec<Range<Instant>>,
    /// The CPU time that wrappers spent on building plugins. It is in no process's figures.
    pub plugin_cpu: Duration,
    pub before: Before,
}

impl Observations {
    /// For a command that starts now.
    pub fn of_command(pid: Pid) -> Self {
        let mut seen = Self {
            processes: Vec::new(),
            is_polled: false,
            cores_time_before: procfs::time_of_our_cores(),
            has_run: true,
            notes: BTreeSet::new(),
            pauses: Vec::new(),
            plugin_cpu: Duration::ZERO,
            before: Before::default(),
        };
        seen.add(pid, None);
        seen
    }

    /// A copy in which the processes that still run have their CPU time so far.
    pub fn so_far(&self) -> Self {
        let mut copy = self.clone();
        for process in copy.processes.iter_mut().filter(|it| it.end.is_none()) {
            process.own_cpu = procfs::own_cpu(process.pid).or(process.own_cpu);
        }
        copy
    }

    /// Adds a process that starts now, and gives its index.
    pub fn add(&mut self, pid: Pid, parent: Option<usize>) -> usize {
        if let Some(parent) = parent {
            self.processes[parent].has_children = true;
        }
        self.processes.push(Observed {
            parent,
            pid,
            command_line: Vec::new(),
            first_command_line: None,
            expanded_arguments: None,
            replaced: Vec::new(),
            has_children: false,
            executable: PathBuf::new(),
            folder: PathBuf::new(),
            start: Instant::now(),
            end: None,
            own_cpu: None,
            codegen: None,
            plain_cpu: None,
            total_cpu: None,
            queued: None,
            peak_bytes: None,
            status: None,
        });
        self.processes.len() - 1
    }
}
