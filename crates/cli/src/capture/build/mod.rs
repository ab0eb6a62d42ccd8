//! Recording every process under a command, on Linux.
//!
//! The main thread starts the command and passes signals on to it. A second thread follows its
//! processes: with `ptrace` where that is allowed, and otherwise by looking in `/proc` at intervals.
//! That thread ends with the command, and the kernel then lets go of whatever it still traced, such
//! as a daemon. Names and dependencies are worked out afterwards, so that they cost the build nothing.

mod dependencies;
mod describe;
mod handover;
mod launch;
mod observed;
mod procfs;
mod sampler;
mod tracer;

use super::arguments::Kept;
use super::child::Signals;
use super::classify::file_name;
use super::gcc;
use super::inject::{self, Injector};
use crate::compiler_log::CompilerLog;
use launch::HeldCommand;
use observed::Observations;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::SystemTime;
use timevar::__private::BuildRecord;

/// What to record, and how.
#[derive(Clone, Copy)]
pub struct Recording {
    pub arguments: Kept,
    pub uses_ptrace: bool,
    pub times_rustc_passes: bool,
}

const NOT_INJECTED: &str = "Only GCC was timed from the inside. clang, lld and rustc need tracing, and an x86-64 processor.";

/// The two ways to have compilers time themselves. The second is for when the first cannot be used.
pub struct Compilers {
    injector: Injector,
    gcc_wrappers: (&'static str, OsString),
}

impl Compilers {
    /// Both keep their files in `scratch`.
    pub fn new(scratch: &Path, recording: Recording) -> anyhow::Result<Self> {
        Ok(Self {
            injector: Injector::new(scratch.into(), recording.times_rustc_passes),
            gcc_wrappers: gcc::prepare(scratch)?,
        })
    }
}

fn has_compiler_besides_gcc(seen: &Observations) -> bool {
    let programs = seen
        .processes
        .iter()
        .filter_map(|process| process.arguments().into_iter().next());
    { programs }.any(|program| {
        ["clang", "lld", "rustc"]
            .iter()
            .any(|name| file_name(&program).contains(name))
    })
}

fn follow(
    command: HeldCommand,
    recording: Recording,
    injector: Option<Injector>,
) -> io::Result<(Observations, Vec<CompilerLog>)> {
    let pid = command.pid();
    let refusal = if recording.uses_ptrace {
        let attempt = tracer::attach(pid).err();
        attempt.map(|error| format!("The system does not allow tracing ({error})"))
    } else {
        Some("Tracing was turned off".into())
    };
    let mut seen = Observations::of_command(pid);
    let needs_wrappers = injector.is_some() && (refusal.is_some() || !inject::IS_SUPPORTED);
    let mut injector = injector.filter(|_| !needs_wrappers);
    command.release(needs_wrappers);
    match refusal {
        None => tracer::follow(&mut seen, injector.as_mut())?,
        Some(cause) => {
            seen.notes.insert(format!(
                "{cause}, so processes were looked for every {:?}. Shorter ones are missing, times are rough, and CPU time that was missed counts towards the command itself.",
                sampler::INTERVAL
            ));
            sampler::follow(&mut seen)?;
        }
    }
    if needs_wrappers && has_compiler_besides_gcc(&seen) {
        seen.notes.insert(NOT_INJECTED.into());
    }
    let (logs, notes) = injector.map(Injector::finish).unwrap_or_default();
    seen.notes.extend(notes);
    Ok((seen, logs))
}

/// Runs `command` to its end. The calling thread must be the only one of this process.
pub fn record(
    command: Command,
    recording: Recording,
    compilers: Option<Compilers>,
) -> io::Result<(ExitStatus, BuildRecord, Vec<CompilerLog>)> {
    let (injector, gcc_wrappers) = compilers.map(|it| (it.injector, it.gcc_wrappers)).unzip();
    let folder = std::env::current_dir().unwrap_or_default();
    let signals = Signals::hold()?;
    let command = HeldCommand::start(command, gcc_wrappers, &signals)?;
    let (pid, (ended, end_marker)) = (command.pid(), io::pipe()?);
    let start = SystemTime::UNIX_EPOCH.elapsed().ok();
    let follower = std::thread::Builder::new().spawn(move || {
        let _closed_on_return = end_marker;
        follow(command, recording, injector)
    })?;
    signals.pass_on_until_closed(pid, &ended);
    let seen = follower.join();
    drop(signals);
    let (seen, logs) =
        seen.map_err(|_| io::Error::other("the thread that follows the build failed"))??;
    let status = seen.processes[0].status.unwrap_or_default();
    let cores = std::thread::available_parallelism().ok();
    let build = BuildRecord {
        start_unix_ns: start.map(|start| start.as_nanos() as u64),
        cores: cores.map(|cores| cores.get() as u32),
        ..describe::build(seen, &folder, recording.arguments)
    };
    Ok((status, build, logs))
}
