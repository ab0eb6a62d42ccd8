//! Having GCC's compilers load our plugin.
//!
//! `gcc` is only a driver, which runs a compiler such as `cc1`. That one's command line has all flags,
//! also those from specs files and from the environment, so that is where the plugin is added.

#[cfg(test)]
mod carried;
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
use crate::capture::tracee::Additions;
use anyhow::{Result, ensure};
use std::path::Path;

/// GCC's compilers for C, C++, Fortran and link-time optimisation.
pub const COMPILERS: [&str; 4] = ["cc1", "cc1plus", "f951", "lto1"];

/// Builds the usual GCC's plugin now, so that this does not count as the command's time. If that
/// fails, a note will say so, should the command turn out to use that GCC.
pub fn build_usual_plugin() {
    let _ = plugin::build(&Driver::default_gcc());
}

pub fn plan(planner: &mut Planner, program: &Program) -> Result<Option<Plan>> {
    let words = program.expanded_words()?;
    if words
        .iter()
        .any(|word| word == "-E" || plugin::is_flag(word))
    {
        return Ok(None);
    }
    let listed = planner
        .answers
        .to((program.version, "flags"), || flags::listed_by(program))?;
    flags::check(&words[1..], &listed)?;
    let build = || {
        let parent = Status::of(program.pid).and_then(|status| status.parent());
        let driver = Driver::of(&program.variables, parent, Some(program.folder.clone()));
        plugin::build_and_check(&driver, program)
    };
    let plugin = planner.answers.to((program.version, "plugin"), build)?;
    // A compiler fails if it cannot load a plugin, and the command may have cleaned the cache.
    let is_there = Path::new(&*plugin).exists() && cache::library().is_ok();
    ensure!(is_there, "the plugin has been removed from timevar's cache");
    let profiles = planner.setup.profile_folder()?;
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
