//! What only the command knows of: how a command ended, the processes of a build, the headers and
//! templates of a source file, the modules of a link, and a JIT's setbacks.
//!
//! They travel in a stored profile as attachments, which the model keeps without understanding them.
//! So it is [`check`] and [`CommandRecord::all_of`] that find a damaged one, when its file is read.

mod build;
mod command;
mod front_end;
mod lto;
mod rebuilds;
mod setbacks;

pub use build::{BuildRecord, Codegen, ProcessRecord};
pub use command::{CommandRecord, dedup_commands};
pub use front_end::{FrontEnd, Include, Template};
pub use lto::LtoModule;
#[cfg(target_os = "linux")]
pub use rebuilds::{Cause, Job};
pub use rebuilds::{CauseKind, Rebuilds};
pub use setbacks::{MethodSetbacks, Setback, SetbackKind};

use std::path::Path;
use timevar_profile::{Error, Profile, Run};

/// Fails if a record of `run` is damaged. Each is parsed here, and is then at hand for the views.
pub fn check(run: &Run) -> Result<(), Error> {
    FrontEnd::read(run)?;
    MethodSetbacks::read(run)?;
    LtoModule::read(run).map(drop)
}

/// Reads a stored profile, and fails if any of its records is damaged.
pub fn load(path: &Path) -> Result<Profile, Error> {
    let profile = Profile::load(path)?;
    let checked = CommandRecord::all_of(&profile).and(profile.runs().iter().try_for_each(check));
    checked.map_err(|error| error.in_file(path))?;
    Ok(profile)
}

/// Tells serde to leave out a field that is zero, false or empty.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
