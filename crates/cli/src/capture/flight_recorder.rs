//! Asking running processes to write out the traces that their flight recorders hold. The request
//! is a file in their `TIMEVAR_OUT` folder, and each process answers with a trace in that folder.

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use timevar_profile::folder::{DUMP_REQUEST, is_dump};

/// The runtime looks for a request about once a second, so after this long all have seen it.
const WAIT_FOR_MORE: Duration = Duration::from_millis(2500);

/// The answers to all requests so far, with when each was written.
fn dumps(folder: &Path) -> Result<Vec<(PathBuf, Option<SystemTime>)>> {
    let entries = std::fs::read_dir(folder)
        .with_context(|| folder.display().to_string())?
        .flatten();
    let dumps = entries.filter(|entry| is_dump(&entry.path()));
    Ok(dumps
        .map(|entry| {
            (
                entry.path(),
                entry.metadata().and_then(|file| file.modified()).ok(),
            )
        })
        .collect())
}

/// Asks for traces, and gives those that came before the answers stopped.
pub fn request_traces(folder: &Path, first_wait: Duration) -> Result<Vec<PathBuf>> {
    let (earlier, request) = (dumps(folder)?, folder.join(DUMP_REQUEST));
    std::fs::write(&request, format!("{:?}\n", SystemTime::now()))
        .with_context(|| request.display().to_string())?;
    let mut answers = Vec::new();
    let (mut since, mut timeout) = (Instant::now(), first_wait);
    while since.elapsed() < timeout {
        std::thread::sleep(Duration::from_millis(100));
        let new = dumps(folder)?
            .into_iter()
            .filter(|dump| !earlier.contains(dump));
        let paths = Vec::from_iter(new.map(|(path, _)| path));
        if paths.len() > answers.len() {
            (answers, since, timeout) = (paths, Instant::now(), WAIT_FOR_MORE);
        }
    }
    answers.sort();
    Ok(answers)
}
