//! Carrying a probe's plan out on a traced process, and collecting the log that it leaves.

use super::dispatch::plan;
use super::probe::{Answers, Log, Place, Plan, Planner, Probe, Setup, untimed};
use super::program::Program;
use super::{gcc, wrapper};
use crate::capture::classify::{Invocation, build_script_folder};
use crate::capture::follow::Observed;
use crate::capture::jits::hand_over_own_trace;
use crate::capture::kind::Kind;
use crate::capture::procfs;
use crate::capture::scratch::{entries_of, take_away};
use crate::capture::tracee::{self, Tracee};
use crate::capture::word_lists::is_among;
use crate::compiler_log::CompilerLog;
use anyhow::{Context, Result, anyhow, ensure};
use nix::unistd::Pid;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Compilers that a C compiler's driver can start or stand for, and that no probe knows.
const OTHER_COMPILERS: &str = "cc1obj cc1objplus gnat1 go1 d21 flang flang-new nvcc icx icpx";

/// A process under the command, as it is now.
pub struct Process<'a> {
    pub arguments: Vec<String>,
    pub folder: &'a Path,
}

/// A process that has had its addition.
struct Running {
    program: PathBuf,
    folder: PathBuf,
    log: Option<Log>,
    /// Our own descriptor for a log in its memory.
    memory_file: Option<File>,
}

/// What is known of a process once it has ended.
#[derive(Default)]
pub struct Ending {
    /// For the report.
    pub note: Option<String>,
    /// The CPU time that it would have taken without its addition, if that was measured.
    pub plain_cpu: Option<Duration>,
}

pub struct Injector<'a> {
    planner: Planner<'a>,
    running: HashMap<Pid, Running>,
    logs: Vec<CompilerLog>,
}

/// Whether `ancestor` starts compilers only to learn what they can do, which is not worth timing.
fn is_testing_compilers(ancestor: &Process, probe: Probe) -> bool {
    let (arguments, folder) = (&ancestor.arguments[..], ancestor.folder);
    let is_build_script = (arguments.first()).is_some_and(|it| build_script_folder(it).is_some());
    let invocation = Invocation {
        arguments,
        folder,
        root: folder,
    };
    match probe {
        Probe::Node | Probe::Java => false,
        Probe::Rustc if is_build_script => true,
        _ => invocation.classify().0 == Kind::Configure,
    }
}

impl<'a> Injector<'a> {
    /// `None` if there is nothing to add.
    pub fn new(setup: &'a Setup) -> Option<Self> {
        (!setup.probes.is_empty()).then(|| Self {
            planner: Planner::new(setup, Answers::default()),
            running: HashMap::new(),
            logs: Vec::new(),
        })
    }

    /// For a process that has loaded the file at `path`. `lineage` gives it, and then each of its
    /// ancestors. The result is a note for the report.
    pub fn loaded_program<'b>(
        &mut self,
        tracee: &mut Tracee,
        path: &Path,
        mut lineage: impl Iterator<Item = Process<'b>>,
    ) -> Option<String> {
        let setup = self.planner.setup;
        let is_unknown = setup.probes.contains(&Probe::Gcc)
            && is_among(&path.file_name()?.to_string_lossy(), OTHER_COMPILERS);
        let probe = (setup.probe_for(path)).or(is_unknown.then_some(Probe::Gcc))?;
        let process = lineage.next()?;
        if lineage.any(|it| is_testing_compilers(&it, probe)) {
            return None;
        }
        if is_unknown {
            return Some(untimed(path, &anyhow!("timevar cannot look inside it")));
        }
        let program = Program::new(
            tracee.pid,
            path.into(),
            process.folder.into(),
            process.arguments,
        )?;
        let plan = plan(&mut self.planner, probe, &program).transpose()?;
        let outcome = plan.and_then(|mut plan| {
            if probe == Probe::Gcc {
                let file = gcc::cpu_time_file(&setup.scratch, program.pid);
                (plan.additions.variables).push((gcc::CPU_TIME_VARIABLE, file.into()));
            }
            self.carry_out(plan, program, tracee)
        });
        outcome.unwrap_or_else(|cause| Some(untimed(path, &cause)))
    }

    /// When the last program had to wait for a plugin to be built, if it did.
    pub fn take_pause(&mut self) -> Option<Range<Instant>> {
        self.planner.pause.take()
    }

    fn carry_out(
        &mut self,
        mut plan: Plan,
        program: Program,
        tracee: &mut Tracee,
    ) -> Result<Option<String>> {
        const FAILURE: &str = "no flag could be added to it";
        let mut memory_file = None;
        match plan.log.as_ref().map(|log| &log.place) {
            Some(Place::Memory) => {
                let descriptor = tracee::create_memory_file(tracee).context(FAILURE)?;
                let path = procfs::path(program.pid, &format!("fd/{descriptor}"));
                memory_file = Some(File::open(path).context(FAILURE)?);
                let flag = plan.additions.arguments.last_mut().context(FAILURE)?;
                flag.push(format!("/proc/self/fd/{descriptor}"));
            }
            Some(Place::Stray(path)) => {
                let mut others = self.running.values().filter_map(|it| it.log.as_ref());
                let is_taken =
                    others.any(|it| matches!(&it.place, Place::Stray(other) if other == path));
                ensure!(!is_taken, "two of its traces would have had one name");
                (self.planner.setup.scratch).add_user(program.pid, Some(path))?;
            }
            _ => {}
        }
        let running = Running {
            program: program.path,
            folder: program.folder,
            log: plan.log,
            memory_file,
        };
        tracee::add_to(tracee, &plan.additions).context(FAILURE)?;
        self.running.insert(program.pid, running);
        Ok(plan.note.map(String::from))
    }

    /// Gives where the log now is, if there is one.
    fn collect(&self, place: &Place, memory_file: Option<File>) -> Result<Option<PathBuf>> {
        let folder = self.planner.setup.scratch.folder("logs");
        let copy = folder.map(|it| it.join(format!("{}.json", self.logs.len())));
        match (place, memory_file) {
            (Place::Folder(folder), _) => {
                return Ok((!entries_of(folder).is_empty()).then(|| folder.clone()));
            }
            (Place::Stray(path), _) if path.exists() => take_away(path, copy.as_deref().ok())?,
            (Place::Theirs(path), _) if path.is_file() => {
                copy.as_ref()
                    .map(|it| std::fs::copy(path, it))
                    .ok()
                    .transpose()?;
            }
            (_, Some(mut file)) if file.metadata()?.len() > 0 => {
                let copied = copy
                    .as_ref()
                    .map(|it| std::io::copy(&mut file, &mut File::create(it)?));
                copied.ok().transpose()?;
            }
            _ => return Ok(None),
        }
        Ok(Some(copy?).filter(|it| it.exists()))
    }

    /// For a process that has ended, before its parent learns so and goes on.
    pub fn ending(&mut self, pid: Pid) -> Ending {
        let Some(running) = self.running.remove(&pid) else {
            return Ending::default();
        };
        let (scratch, program) = (&self.planner.setup.scratch, running.program.clone());
        scratch.remove_user(pid);
        hand_over_own_trace(scratch, pid.as_raw());
        Ending {
            plain_cpu: gcc::take_cpu_without_plugin(scratch, pid),
            note: (self.keep_log(pid, running).err()).map(|cause| untimed(&program, &cause)),
        }
    }

    fn keep_log(&mut self, pid: Pid, running: Running) -> Result<()> {
        let Some(log) = running.log else {
            return Ok(());
        };
        let path = self.collect(&log.place, running.memory_file);
        let path = path.context("its log could not be kept")?;
        self.logs.push(CompilerLog {
            tool: log.tool,
            path: path.context("it left no log, as happens if it fails or is killed")?,
            pid: pid.as_raw() as u32,
            folder: running.folder,
            subject: log.subject,
        });
        Ok(())
    }

    /// For when the command has ended: a note for each program whose log is yet to be written.
    pub fn notes_of_unfinished(&self) -> impl Iterator<Item = String> {
        let unfinished = self.running.values().filter(|it| it.log.is_some());
        unfinished.map(|it| untimed(&it.program, &anyhow!("it outlived the command")))
    }

    /// The logs of the processes that have ended.
    pub fn finish(self) -> Vec<CompilerLog> {
        self.logs
    }

    /// Whether one of GCC's compilers was seen at work without the plugin.
    fn has_missed_a_gcc(&self, processes: &[Observed]) -> bool {
        let setup = self.planner.setup;
        let timed = HashSet::<u32>::from_iter(gcc::timed_pids(&setup.scratch));
        let is_gcc = |it: &Observed| setup.probe_for(&it.executable) == Some(Probe::Gcc);
        processes.iter().filter(|it| is_gcc(it)).any(|process| {
            // A wrapper starts compilers of its own, to build the plugin and to ask questions.
            let mut lineage = std::iter::successors(process.parent, |&it| processes[it].parent)
                .map(|it| &processes[it]);
            !timed.contains(&(process.pid.as_raw() as u32))
                && !process.arguments().iter().any(|word| word == "-E")
                && !lineage.any(|it| is_gcc(it) || wrapper::is_wrapper(&it.arguments()))
        })
    }

    /// For a command that got wrappers in the place of this injector, and was seen to run `processes`.
    pub fn notes_of_wrappers(self, processes: &[Observed]) -> Vec<String> {
        const NO_WRAPPER: &str = "Only GCC was timed from the inside. clang, lld and rustc need tracing, and an x86-64 processor.";
        const MISSED: &str = "Some work of GCC was not timed. Without tracing, that needs the COMPILER_PATH that timevar sets, and flags that are known to be safe.";
        let setup = self.planner.setup;
        let has_none = |process: &Observed| {
            matches!(
                setup.probe_for(&process.executable),
                Some(Probe::Clang | Probe::Lld | Probe::Rustc)
            )
        };
        let mut notes = wrapper::notes(setup);
        notes.extend(processes.iter().any(has_none).then(|| NO_WRAPPER.into()));
        notes.extend(self.has_missed_a_gcc(processes).then(|| MISSED.into()));
        notes
    }
}
