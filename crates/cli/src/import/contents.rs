//! What an importer gives for one file, and the parts of a run that all importers make alike.

use crate::records::CommandRecord;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use timevar_profile::Run;
use timevar_profile::{MeasuredTimes, RunBuilder};

/// A line number, and what is wrong with the part of the file that starts there.
pub type Fault = (u64, String);

#[derive(Default)]
pub struct Contents {
    pub runs: Vec<Run>,
    pub commands: Vec<CommandRecord>,
    /// Parts that are damaged and were left out. They make the command fail.
    pub faults: Vec<Fault>,
    /// Parts that are not understood and were left out. They do not make the command fail.
    pub warnings: Vec<String>,
    /// The file has a line that is typical of a format, but no figures, as a note about it might.
    pub is_only_a_mention: bool,
    /// The file is a timevar profile, which is quick to read a second time.
    pub is_profile: bool,
}

impl Contents {
    /// For a file in a folder that resembles a format of ours, but cannot be read as one.
    pub fn passed_over(cause: impl std::fmt::Display) -> Self {
        Self {
            warnings: vec![format!("passed over: {cause}")],
            ..Self::default()
        }
    }
}

/// An empty run, labelled with the name of the file that it is read from.
pub fn run_from(path: &Path, times: MeasuredTimes) -> RunBuilder {
    let mut run = RunBuilder::new(times);
    run.label(
        "file",
        &path.file_name().unwrap_or_default().to_string_lossy(),
    );
    run
}

/// The id of an imported run. `identity` must be equal only for one run that is given twice.
pub fn run_id(identity: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    hasher.finish()
}
