//! How a command that `timevar run` ran came to an end. A build that stopped early looks like a
//! fast one, so its profiles cannot be compared with others without this.

use super::build::BuildRecord;
use super::is_default;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use timevar_profile::{Error, Profile};

/// The name of the attachment, which is its key in a stored profile.
const NAME: &str = "commands";

/// One command that was run under `timevar run`. It is stored when the command starts, and again
/// when it ends. A record with neither an exit code nor a signal is of a command that is still
/// running, or whose `timevar run` was killed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRecord {
    /// Random. Records with the same id are of the same command.
    pub id: String,
    /// The program's name. Its arguments can hold secrets, so they are not stored.
    pub program: String,
    /// The code that it exited with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The number of the signal that killed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
    /// How many of its processes were to store a profile and did not, as on a full disk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost_profiles: u32,
    /// Its processes, if `timevar build` ran it. They are shared, since there can be very many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<Arc<BuildRecord>>,
}

impl CommandRecord {
    /// The record of a command that has not ended yet.
    pub fn started(program: String) -> Self {
        Self {
            id: timevar_profile::raw::random_id(),
            program,
            exit_code: None,
            signal: None,
            lost_profiles: 0,
            build: None,
        }
    }

    /// The commands that were run to get `profile`.
    pub fn all_of(profile: &Profile) -> Result<Vec<Self>, Error> {
        let commands = profile.attachments().get::<Vec<Self>>(NAME)?;
        let commands = commands.map(Arc::unwrap_or_clone).unwrap_or_default();
        let mut builds = commands.iter().flat_map(|command| &command.build);
        match builds.all(|build| build.is_valid()) {
            true => Ok(commands),
            false => Err(Error::damaged("a build's processes are out of order")),
        }
    }

    /// A profile with these commands and no runs. It is private if they may hold secrets.
    pub fn profile_of(commands: &[Self]) -> Result<Profile, Error> {
        let mut profile = Profile::default();
        if !commands.is_empty() {
            profile.attachments_mut().set(NAME, commands)?;
        }
        profile.set_private(commands.iter().any(Self::holds_whole_command_lines));
        Ok(profile)
    }

    /// Whether it may hold secrets, so that a file with it must be its owner's alone.
    pub fn holds_whole_command_lines(&self) -> bool {
        let build = self.build.as_ref();
        build.is_some_and(|build| build.holds_whole_command_lines())
    }
}

/// Orders `commands` by id and keeps one record of each: the one that says how it ended, if any does.
pub fn dedup_commands(commands: &mut Vec<CommandRecord>) {
    commands.sort_by_key(|command| {
        (
            command.id.clone(),
            command.exit_code.or(command.signal).is_none(),
        )
    });
    commands.dedup_by(|next, kept| next.id == kept.id);
}
