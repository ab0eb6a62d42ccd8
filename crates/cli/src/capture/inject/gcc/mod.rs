//! Having GCC's compilers load our plugin.
//!
//! `gcc` is only a driver, which runs a compiler such as `cc1`. That one's command line has all flags,
//! also those from specs files and from the environment, so that is where the plugin is added.

mod driver;
mod flags;
mod hints;
mod plugin;

pub use driver::Driver;
pub use hints::{ccache_warning, why_no_profiles};

use super::probe::{Plan, Planner};
use super::program::Program;
use crate::capture::cache;
use crate::capture::procfs::Status;
use crate::capture::scratch::{Scratch, entries_of};
use crate::capture::tracee::Additions;
use crate::capture::word_lists::is_among;
use anyhow::{Result, ensure};
use nix::unistd::Pid;
use std::cell::Cell;
use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use timevar_profile::folder::pid_of;

/// A file in the scratch folder, with a line for the id of each process that got the plugin.
const TIMED_FILE: &str = "timed-by-plugin";

/// Names the file in which the plugin leaves the compiler's CPU time. See `assets/plugin/own_time.h`.
pub const CPU_TIME_VARIABLE: &str = "CPU_TIME_FILE_OF_TIMEVAR";

pub fn cpu_time_file(scratch: &Scratch, pid: Pid) -> PathBuf {
    scratch.path().join(format!("cpu-time-{pid}"))
}

/// What the process `pid`, which has ended, would have taken without the plugin. One that was cut short does not say.
pub fn take_cpu_without_plugin(scratch: &Scratch, pid: Pid) -> Option<Duration> {
    let file = cpu_time_file(scratch, pid);
    let text = std::fs::read_to_string(&file).ok()?;
    // A later process with the same id must not find it.
    let _ = std::fs::remove_file(file);
    Some(Duration::from_nanos(text.strip_suffix('\n')?.parse().ok()?))
}

/// Builds the usual GCC's plugin now, so that this does not count as the command's time. If that
/// fails, a note will say so, should the command turn out to use that GCC.
pub fn build_usual_plugin() {
    let _ = plugin::build(&Driver::default_gcc(), &Cell::default());
}

/// The processes that were given the plugin.
pub fn timed_pids(scratch: &Scratch) -> Vec<u32> {
    let timed = std::fs::read_to_string(scratch.path().join(TIMED_FILE)).unwrap_or_default();
    Vec::from_iter(timed.lines().filter_map(|pid| pid.parse().ok()))
}

/// How many compilers were given the plugin and have no profile in `folder`. The plugin cannot say so
/// itself, since it must print nothing.
pub fn lost_profiles(scratch: &Scratch, folder: &Path) -> u32 {
    let stored = HashSet::<u32>::from_iter(entries_of(folder).iter().filter_map(|it| pid_of(it)));
    let pids = timed_pids(scratch).into_iter();
    pids.filter(|pid| !stored.contains(pid)).count() as u32
}

pub fn plan(planner: &mut Planner, program: &Program) -> Result<Option<Plan>> {
    let words = program.expanded_words()?;
    if words
        .iter()
        .any(|word| word == "-E" || plugin::is_flag(word))
    {
        return Ok(None);
    }
    ensure!(
        program
            .variable("TIMEVAR")
            .is_none_or(|it| !is_among(&it.to_lowercase(), "0 off no false")),
        "TIMEVAR is off in its environment"
    );
    let listed = planner
        .answers
        .to((program.version, "flags"), || flags::listed_by(program))?;
    flags::check(&words[1..], &listed)?;
    let (start, was_built) = (Instant::now(), Cell::new(false));
    let build = || {
        let parent = Status::of(program.pid).and_then(|status| status.parent());
        let driver = Driver::of(&program.variables, parent, Some(program.folder.clone()));
        plugin::build_and_check(&driver, program, &was_built)
    };
    let plugin = planner.answers.to((program.version, "plugin"), build);
    planner.pause = was_built.get().then(|| start..Instant::now());
    let plugin = plugin?;
    // A compiler fails if it cannot load a plugin, and the command may have cleaned the cache.
    let is_there = Path::new(&*plugin).exists() && cache::library().is_ok();
    ensure!(is_there, "the plugin has been removed from timevar's cache");
    let profiles = planner.setup.profile_folder()?;
    let list = planner.setup.scratch.path().join(TIMED_FILE);
    // The list is only a check, so the compiler is timed even if it cannot be added.
    let _ = (File::options().create(true).append(true).open(list))
        .and_then(|mut it| it.write_all(format!("{}\n", program.pid).as_bytes()));
    Ok(Some(Plan {
        additions: Additions {
            arguments: vec![plugin::flag(&plugin).into()],
            position: 1,
            // The build may have cleared the environment.
            variables: vec![("TIMEVAR_OUT", profiles.into())],
        },
        ..Plan::default()
    }))
}
