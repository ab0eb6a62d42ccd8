//! Wrappers, which run the probes where the command cannot be traced.
//!
//! GCC's driver looks for its compilers in `COMPILER_PATH` first, and `java` and `node` are looked for
//! in `PATH`. A folder of wrappers is put at the front of those. A wrapper is this very program: it
//! finds the program that would have run, asks its probe, and becomes that program.
//!
//! Invariants: a wrapper never changes which program runs, and prints nothing.

use super::probe::{Answers, GCC_COMPILERS, Planner, Probe, Setup, untimed};
use super::program::Program;
use super::{dispatch, gcc, java};
use crate::capture::cache::digest;
use crate::capture::relay::restore_inherited_state;
use crate::capture::scratch::{WRAPPER_FOLDER, is_plain};
use crate::capture::search_path::find_on_path;
use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// The first argument of this program when a script has it stand in for a runtime.
const SCRIPT_FLAG: &str = "--stand-in";
const RUNTIMES: [&str; 3] = ["java", "javac", "node"];
const SETUP_FILE: &str = "setup.json";
const NOTES: &str = "notes";
/// For each wrapper that built a plugin, it has a file with the microseconds of CPU time that this took.
const PLUGIN_TIMES: &str = "plugin-times";

/// Whether a process with this command line is a wrapper.
pub fn is_wrapper(words: &[String]) -> bool {
    words
        .first()
        .is_some_and(|name| name.contains(WRAPPER_FOLDER))
}

fn leave_note(setup: &Setup, note: &str) {
    // A note that cannot be stored must not keep the program from running.
    let folder = setup.scratch.folder(NOTES);
    let _ = folder.map(|it| std::fs::write(it.join(digest(note)), note));
}

pub fn notes(setup: &Setup) -> Vec<String> {
    let files = setup.scratch.entries_of(NOTES).into_iter();
    Vec::from_iter(files.filter_map(|file| std::fs::read_to_string(file).ok()))
}

/// A wrapper has started no process of the command's, so all its children were timevar's.
fn leave_cpu_of_building_plugin(setup: &Setup) -> Option<()> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    let us = (usage.user_time() + usage.system_time()).num_microseconds();
    let folder = setup.scratch.folder(PLUGIN_TIMES).ok()?;
    std::fs::write(folder.join(std::process::id().to_string()), us.to_string()).ok()
}

/// The CPU time that wrappers spent on building plugins, which the kernel counts as the command's.
pub fn cpu_of_building_plugins(setup: &Setup) -> Duration {
    let files = setup.scratch.entries_of(PLUGIN_TIMES).into_iter();
    let times = files.filter_map(|file| std::fs::read_to_string(file).ok()?.parse().ok());
    times.map(Duration::from_micros).sum()
}

fn link_all_but(name: &OsStr, from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_name() != name {
            symlink(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Makes a script whose first line has this program run it, and whose rest is the path of `tool`.
/// Other scripts find a JDK by following the links to its `java`, so for a JDK's tool it stands in a
/// folder that has links to everything else in that JDK.
fn make_script(folder: &Path, name: &str, tool: &Path) -> Result<()> {
    ensure!(
        is_plain(folder),
        "a script cannot name {}",
        folder.display()
    );
    let (home, this_program) = (folder.join(name), folder.join("timevar"));
    let script = home.join("bin").join(name);
    std::fs::create_dir_all(home.join("bin"))?;
    if let Some(jdk) = java::Jdk::of_tool(tool) {
        link_all_but("bin".as_ref(), &jdk.home, &home)?;
        link_all_but(name.as_ref(), &jdk.home.join("bin"), &home.join("bin"))?;
    }
    let mut create = std::fs::File::options();
    let mut file = create
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(&script)?;
    writeln!(file, "#!{} {SCRIPT_FLAG}", this_program.display())?;
    file.write_all(std::path::absolute(tool)?.as_os_str().as_bytes())?;
    std::fs::create_dir_all(folder.join("bin"))?;
    Ok(symlink(script, folder.join("bin").join(name))?)
}

/// `variable` with `folder` before what it has now.
fn with_first(variable: &'static str, folder: PathBuf) -> Result<(&'static str, OsString)> {
    let theirs = std::env::var_os(variable).filter(|path| !path.is_empty());
    let all = [folder]
        .into_iter()
        .chain(theirs.iter().flat_map(std::env::split_paths));
    Ok((variable, std::env::join_paths(all)?))
}

fn try_to_make(setup: &Setup) -> Result<Vec<(&'static str, OsString)>> {
    let (folder, this_program) = (
        setup.scratch.folder(WRAPPER_FOLDER)?,
        std::env::current_exe()?,
    );
    std::fs::write(folder.join(SETUP_FILE), serde_json::to_vec(setup)?)?;
    symlink(&this_program, folder.join("timevar"))?;
    let mut variables = Vec::new();
    if setup.probes.contains(&Probe::Gcc) {
        for name in GCC_COMPILERS {
            symlink(&this_program, folder.join(name))?;
        }
        variables.push(with_first("COMPILER_PATH", folder.clone())?);
    }
    for name in RUNTIMES
        .into_iter()
        .filter(|it| setup.probe_for(it.as_ref()).is_some())
    {
        if let Some(tool) = find_on_path(name.as_ref()) {
            make_script(&folder, name, &tool)?;
        }
    }
    if folder.join("bin").exists() {
        variables.push(with_first("PATH", folder.join("bin"))?);
        leave_note(
            setup,
            "Without tracing, Java and Node are timed only if they are the command itself or are found on PATH.",
        );
    }
    Ok(variables)
}

/// Gives the variables that lead to the wrappers.
pub fn make_wrappers(setup: &Setup) -> Vec<(&'static str, OsString)> {
    let note = |cause: &anyhow::Error| format!("Nothing was timed from the inside: {cause:#}.");
    let made = try_to_make(setup).inspect_err(|cause| leave_note(setup, &note(cause)));
    made.unwrap_or_default()
}

/// The command for the program at `path`, with whatever its probe knows to be safe.
fn command_for(setup: Option<&Setup>, path: &Path, words: &[OsString]) -> Command {
    let plan = setup.and_then(|setup| {
        let file = Some(path)
            .filter(|it| it.components().count() > 1)?
            .canonicalize()
            .ok()?;
        // The others need a tracer to collect their logs.
        let probe = setup
            .probe_for(&file)
            .filter(|it| matches!(it, Probe::Gcc | Probe::Node | Probe::Java))?;
        let texts = Vec::from_iter(words.iter().map(|word| word.to_string_lossy().into()));
        let program = Program::new(
            nix::unistd::getpid(),
            file,
            std::env::current_dir().ok()?,
            texts,
        )?;
        let mut planner = Planner::new(setup, Answers::kept_in(setup.scratch.wrapper_folder()));
        let plan = dispatch::plan(&mut planner, probe, &program);
        if planner.pause.is_some() {
            leave_cpu_of_building_plugin(setup);
            leave_note(
                setup,
                "The wall times include building the plugin for a GCC, which happens only once. The CPU times do not.",
            );
        }
        let plan = plan.inspect_err(|cause| leave_note(setup, &untimed(&program.path, cause)));
        let plan = plan.ok()??;
        plan.note.inspect(|note| leave_note(setup, note));
        Some(plan)
    });
    let additions = plan.unwrap_or_default().additions;
    let (before, after) = words[1..].split_at(additions.position.saturating_sub(1));
    let mut command = Command::new(path);
    command.args(before).args(additions.arguments).args(after);
    command.envs(additions.variables);
    command
}

/// The command for `words`. No wrapper stands before a program that is named by its path, so if that
/// is one to time, it gets its additions here.
pub fn with_additions(setup: &Setup, words: &[OsString]) -> Command {
    command_for(Some(setup), words[0].as_ref(), words)
}

fn become_real_program(wrapper: &Path, is_script: bool, arguments: Vec<OsString>) -> Result<()> {
    let folder = wrapper
        .ancestors()
        .find(|it| it.ends_with(WRAPPER_FOLDER))
        .unwrap_or(wrapper);
    let real = if is_script {
        let text = std::fs::read(wrapper)?;
        let path = text.splitn(2, |&byte| byte == b'\n').nth(1);
        PathBuf::from(OsStr::from_bytes(path.context("it is damaged")?))
    } else {
        let (driver, name) = (
            gcc::Driver::of_this_process(),
            wrapper.file_name().unwrap_or_default(),
        );
        let ask = || driver.ask(&format!("-print-prog-name={}", name.display()));
        PathBuf::from(&*Answers::kept_in(folder.into()).to((&driver, name), ask)?)
    };
    let setup = std::fs::read(folder.join(SETUP_FILE)).ok();
    let setup = setup.and_then(|text| serde_json::from_slice(&text).ok());
    let words = [vec![real.clone().into()], arguments].concat();
    let mut command = command_for(setup.as_ref(), &real, &words);
    restore_inherited_state(&mut command);
    Err(command.exec()).with_context(|| real.display().to_string())
}

/// Gives `None` if this program was not started as a wrapper. Otherwise it becomes the real program,
/// and returns only if that fails.
pub fn stand_in() -> Option<anyhow::Error> {
    let mut words = std::env::args_os().peekable();
    let name = PathBuf::from(words.next()?);
    name.parent()
        .filter(|folder| folder.ends_with(WRAPPER_FOLDER))?;
    let script = words.next_if_eq(SCRIPT_FLAG).and_then(|_| words.next());
    // A script that was reached through a link of someone else's does not say where the folder is.
    let wrapper =
        (script.as_ref()).map_or(name, |it| Path::new(it).canonicalize().unwrap_or(it.into()));
    become_real_program(&wrapper, script.is_some(), words.collect()).err()
}
