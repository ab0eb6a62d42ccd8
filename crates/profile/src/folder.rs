//! The names of the files in a `TIMEVAR_OUT` folder, on which processes and the command must agree.
//!
//! A profile is called `PROGRAM-PID-ID.json`, its history `PROGRAM-PID-ID.history`, and a trace
//! `PROGRAM-PID-ID-OCCASION.trace.json`.

use crate::raw::random_id;
use crate::run::Run;
use std::path::{Path, PathBuf};

/// A process with a flight recorder answers each new text in this file with a trace.
pub const DUMP_REQUEST: &str = ".dump-request";
/// The occasion of such a trace.
pub const DUMP: &str = "dump";

const HISTORY_EXTENSION: &str = "history";
const TRACE_ENDING: &str = ".trace.json";

fn stem(run: &Run) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-_".contains(c);
    let characters = run.program().chars().take(64);
    let program = String::from_iter(characters.map(|c| if is_plain(c) { c } else { '_' }));
    format!("{program}-{}-{}", run.pid(), run.id())
}

/// The name of a run's profile, which no other run's has.
pub fn profile_name(run: &Run) -> String {
    stem(run) + ".json"
}

/// The name of a run's [history](crate::history).
pub fn history_name(run: &Run) -> String {
    format!("{}.{HISTORY_EXTENSION}", stem(run))
}

/// Where the history of a stored profile is, if it has one.
pub fn history_beside(profile: &Path) -> PathBuf {
    profile.with_extension(HISTORY_EXTENSION)
}

/// The name of the trace that a run writes on some occasion.
pub fn trace_name(run: &Run, occasion: &str) -> String {
    format!("{}-{occasion}{TRACE_ENDING}", stem(run))
}

/// A new name for a file to have until it has been written whole.
pub(crate) fn draft_name() -> String {
    format!(".{}.tmp", random_id())
}

/// Whether a file has yet to be written whole.
pub fn is_draft(name: &str) -> bool {
    name.starts_with('.') && name.ends_with(".tmp")
}

/// The id of the process that wrote a profile.
pub fn pid_of(profile: &Path) -> Option<u32> {
    profile
        .file_name()?
        .to_str()?
        .rsplit('-')
        .nth(1)?
        .parse()
        .ok()
}

/// Whether the name is that of a trace.
pub fn is_trace(path: &Path) -> bool {
    path.to_string_lossy().ends_with(TRACE_ENDING)
}

/// Whether the name is that of an answer to a [`DUMP_REQUEST`].
pub fn is_dump(path: &Path) -> bool {
    path.to_string_lossy()
        .ends_with(&format!("-{DUMP}{TRACE_ENDING}"))
}

/// Whether the name is that of a profile.
pub fn is_profile(path: &Path) -> bool {
    path.extension() == Some("json".as_ref()) && !is_trace(path)
}

/// Whether the name is that of a history.
pub fn is_history(path: &Path) -> bool {
    path.extension() == Some(HISTORY_EXTENSION.as_ref())
}
