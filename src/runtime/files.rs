//! The files that a run stores in the output folder. Any thread may write one, while it holds the
//! lock around this, so that an older profile never replaces a newer one.

use super::warn::warn;
use crate::os;
use std::path::Path;
use std::time::Duration;
use timevar_profile::Error;
use timevar_profile::history::HistoryWriter;

/// How long writing output may hold up the host's exit, at each of its waits.
pub(super) const OUTPUT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct OutputFiles {
    has_warned: bool,
    /// The profile for the process's exit has been stored.
    pub has_exited: bool,
    /// It is `None` until the history has begun.
    pub history: Option<Box<HistoryWriter>>,
}

impl OutputFiles {
    /// Has `write` write the file `name` in `folder`. Only the first failure gets a warning.
    pub fn store(
        &mut self,
        folder: &Path,
        name: &str,
        write: impl FnOnce(&Path) -> Result<(), Error>,
    ) {
        let path = folder.join(name);
        let stored = std::fs::create_dir_all(folder)
            .map_err(|error| Error::new(error).in_file(folder))
            .and_then(|()| os::without_write_signals(|| write(&path)));
        if let Err(cause) = stored
            && !std::mem::replace(&mut self.has_warned, true)
        {
            warn(&format!("cannot write the profile to TIMEVAR_OUT: {cause}"));
        }
    }
}
