//! Following a folder in which running processes keep replacing their profiles. A file is read again
//! only when it has changed. A folder that does not exist counts as empty, since the processes make it.

use super::folder::stored_in;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use timevar_profile::{Profile, Run};

pub struct Watched<T> {
    pub written: SystemTime,
    /// With `written`, tells one version of the file from the next.
    version: u64,
    /// What the watcher keeps of it, or why it could not be read.
    pub kept: Result<T, String>,
}

impl<T> Watched<T> {
    pub fn age(&self) -> Duration {
        self.written.elapsed().unwrap_or_default()
    }
}

#[cfg(unix)]
fn version_of(file: &std::fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(file)
}

/// The standard library does not tell a file's number on Windows.
#[cfg(not(unix))]
fn version_of(file: &std::fs::Metadata) -> u64 {
    file.len()
}

/// Whether a run that has not finished should have written again by now.
pub fn is_stale(run: &Run, age: Duration) -> bool {
    age > 3 * run.interval().unwrap_or_default() + Duration::from_secs(2)
}

/// Fails if `folder` is something else, which no process could write into. It need not exist yet.
pub fn check_folder(folder: &Path) -> Result<()> {
    ensure!(
        folder.is_dir() || !folder.exists(),
        "{}: not a folder",
        folder.display()
    );
    Ok(())
}

/// Brings `files` up to date. For each file that is new or changed, `read` gets its profile and what
/// was kept of its previous version, and returns what to keep. Gives what was kept of deleted files.
pub fn scan<T>(
    folder: &Path,
    files: &mut BTreeMap<PathBuf, Watched<T>>,
    mut read: impl FnMut(&Path, Profile, Option<T>) -> T,
) -> Result<Vec<T>> {
    let mut earlier = std::mem::take(files);
    for path in if folder.exists() {
        stored_in(folder)?
    } else {
        Vec::new()
    } {
        let Ok((written, version)) = path
            .metadata()
            .and_then(|file| Ok((file.modified()?, version_of(&file))))
        else {
            continue;
        };
        let watched = match earlier.remove(&path) {
            Some(same) if (same.written, same.version) == (written, version) => same,
            before => {
                let kept = crate::records::load(&path).map(|profile| {
                    read(&path, profile, before.and_then(|before| before.kept.ok()))
                });
                Watched {
                    written,
                    version,
                    kept: kept.map_err(|error| error.to_string()),
                }
            }
        };
        files.insert(path, watched);
    }
    Ok(earlier
        .into_values()
        .filter_map(|gone| gone.kept.ok())
        .collect())
}
