//! The file that says how a command ended, which is kept beside the profiles of its processes.
//!
//! It is a profile with no runs and one command. It is first written before the command starts, so
//! that a folder which cannot be written is refused in time, and so that a build is known to be
//! incomplete even if timevar is killed along with it.

use super::inject::Setup;
use crate::messages::say;
use crate::records::CommandRecord;
use anyhow::Result;
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use timevar_profile::program_of;

/// The runtime never puts a `.` in the program's name, with which its files' names begin.
const NAME_PREFIX: &str = "command.";

pub fn is_status_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(NAME_PREFIX.as_bytes()))
}

pub struct StatusFile<'a> {
    setup: &'a Setup,
    pub record: CommandRecord,
}

impl<'a> StatusFile<'a> {
    pub fn new(setup: &'a Setup, program: &OsStr) -> Self {
        // What was given as the program may be a setting or a whole command line, with a secret.
        let path = program_of(program.as_ref(), "".as_ref(), "".as_ref());
        let name = Path::new(&path).file_name().unwrap_or_default();
        Self {
            setup,
            record: CommandRecord::started(name.to_string_lossy().into()),
        }
    }

    /// Only a folder that the user named gets the file, since nothing reads it from any other.
    pub fn write(&self) -> Result<()> {
        if self.setup.output.is_some() {
            let name = format!("{NAME_PREFIX}{}.json", self.record.id);
            let profile = CommandRecord::profile_of(std::slice::from_ref(&self.record))?;
            profile.save(self.setup.profile_folder()?.join(name))?;
        }
        Ok(())
    }

    /// A failure is only a warning, because the report and the command's status must still be given.
    pub fn end(mut self, status: ExitStatus) -> CommandRecord {
        (self.record.exit_code, self.record.signal) = (status.code(), status.signal());
        if let Err(error) = self.write() {
            say(format!(
                "warning: the recording is incomplete, since its end could not be stored: {error:#}"
            ));
        }
        self.record
    }
}
