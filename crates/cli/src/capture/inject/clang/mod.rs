//! Having clang write a trace of one source file.
//!
//! The program `clang` is both the driver and, with `-cc1`, the compiler. A driver with only one job
//! does that job itself, and gets the flag. Any other starts a compiler for each job, and those get it.
//! Either way, the decision rests on the compiler's own command line, where nothing is left to guess.

mod driver;
mod job;

pub use driver::KnownJobs;

use super::probe::{Log, Place, Plan, Planner};
use super::program::{Program, answer};
use crate::capture::scratch::check_room;
use crate::capture::tracee::Additions;
use crate::compiler_log::Tool;
use anyhow::{Context, Result, ensure};
use job::Job;
use nix::unistd::{AccessFlags, access};
use std::path::{Path, PathBuf};

/// A message of the driver's `main`.
const MARK: &str = "unknown integrated tool";
const OLDEST_VERSION: u32 = 14;
/// Earlier versions can write a trace only beside the object file.
const FIRST_VERSION_WITH_A_PATH: u32 = 16;

fn version(planner: &mut Planner, program: &Program) -> Result<u32> {
    let ask = || answer(program.another().args(["-cc1", "-version"]));
    let text = planner.answers.to((program.version, "version"), ask)?;
    let number = text
        .split_once("LLVM version ")
        .and_then(|it| it.1.split('.').next());
    let version = number.and_then(|number| number.parse().ok());
    let version = version.context("it does not say which version it is")?;
    ensure!(
        version >= OLDEST_VERSION,
        "it is older than version {OLDEST_VERSION}"
    );
    Ok(version)
}

/// Where clang puts a trace if it is not told: at the output's path, with the ending `.json`.
fn beside(output: &Path) -> PathBuf {
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
    output.with_file_name(format!("{stem}.json"))
}

/// The trace beside `output`, if clang can write it without failing or replacing a file of the build.
fn stray_trace(output: Option<&Path>, words: &[String]) -> Option<PathBuf> {
    let output = output.filter(|it| it.is_file() || !it.exists())?;
    let trace = beside(output);
    let (folder, name) = (trace.parent()?, trace.file_name()?.to_str()?);
    let is_missing = |error: std::io::Error| error.kind() == std::io::ErrorKind::NotFound;
    // The name must be known exactly, so none with bytes that are not text will do.
    let is_in_doubt =
        |word: &String| word.ends_with(name) || word.contains(char::REPLACEMENT_CHARACTER);
    let is_free = trace.symlink_metadata().is_err_and(is_missing)
        && trace != output
        && access(folder, AccessFlags::W_OK).is_ok()
        && check_room(folder).is_ok()
        && !words.iter().any(is_in_doubt);
    is_free.then_some(trace)
}

pub fn plan(planner: &mut Planner, program: &Program) -> Result<Option<Plan>> {
    if !planner.answers.has_mark(program, MARK) {
        return Ok(None);
    }
    let words = program.expanded_words()?;
    let is_driver = !words.get(1).is_some_and(|it| it.starts_with("-cc1"));
    if is_driver && !driver::may_compile(&words) {
        return Ok(None);
    }
    let takes_path = version(planner, program)? >= FIRST_VERSION_WITH_A_PATH;
    let job = match is_driver {
        true => planner.clang_jobs.of(program, &words, takes_path)?,
        false => Job::of(&words)?,
    };
    let Some(job) = job else {
        return Ok(None);
    };
    let output = job.output.map(|output| program.folder.join(output));
    let (flag, place) = match job.own_trace.as_deref() {
        Some(path) => {
            let (path, usual) = (
                program.folder.join(path),
                beside(&output.unwrap_or_default()),
            );
            let trace = match path.is_dir() {
                _ if path == program.folder => usual,
                true => path.join(usual.file_name().unwrap_or_default()),
                false => path,
            };
            (None, Place::Theirs(trace))
        }
        None if takes_path => (Some("-ftime-trace="), Place::Memory),
        None => {
            let trace = stray_trace(output.as_deref(), &words).with_context(|| format!(
                "before version {FIRST_VERSION_WITH_A_PATH} it writes a trace only beside the object file, and that place was taken or cannot be written"
            ))?;
            (Some("-ftime-trace"), Place::Stray(trace))
        }
    };
    let prefix = flag.and(is_driver.then_some(driver::FOR_THE_COMPILER));
    Ok(Some(Plan {
        additions: Additions {
            arguments: Vec::from_iter(prefix.into_iter().chain(flag).map(Into::into)),
            // `-cc1` must stay first, and may be in a response file.
            position: if is_driver { 1 } else { program.words.len() },
            variables: Vec::new(),
        },
        log: Some(Log {
            tool: Tool::Clang,
            place,
            subject: job.source,
        }),
        note: None,
    }))
}
