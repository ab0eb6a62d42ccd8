//! The file that says how a command ended, which is kept beside the profiles of its processes.
//!
//! It is a profile with no runs and one command. It is first written before the command starts, so
//! that a build is known to be incomplete even if `timevar run` is killed along with it.

use crate::messages::say;
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use timevar::__private::{BuildRecord, CommandRecord, program_of, with_commands};
use timevar::Profile;

/// The runtime never puts a `.` in the program's name, with which its files' names begin.
const NAME_PREFIX: &str = "command.";

pub fn is_status_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(NAME_PREFIX.as_bytes()))
}

pub struct StatusFile {
    folder: PathBuf,
    record: CommandRecord,
}

impl StatusFile {
    pub fn start(folder: &Path, program: &OsStr) -> Self {
        // What was given as the program may be a setting or a whole command line, with a secret.
        let path = program_of(program.as_ref(), "".as_ref(), "".as_ref());
        let name = Path::new(&path).file_name().unwrap_or_default();
        let file = Self {
            folder: folder.into(),
            record: CommandRecord::started(name.to_string_lossy().into()),
        };
        file.write();
        file
    }

    /// Has `end` store the command's processes too.
    pub fn set_build(&mut self, build: Arc<BuildRecord>) {
        self.record.build = Some(build);
    }

    pub fn end(mut self, status: ExitStatus) {
        (self.record.exit_code, self.record.signal) = (status.code(), status.signal());
        self.write();
    }

    /// A failure is only a warning, because the command must run all the same.
    fn write(&self) {
        let path = self
            .folder
            .join(format!("{NAME_PREFIX}{}.json", self.record.id));
        let profile = with_commands(Profile::default(), vec![self.record.clone()]);
        // The command may have cleaned the folder away. If it cannot be made again, saving says so.
        let _ = std::fs::create_dir_all(&self.folder);
        if let Err(error) = profile.save(path) {
            say(format!(
                "warning: the command's exit status was not stored: {error}"
            ));
        }
    }
}
