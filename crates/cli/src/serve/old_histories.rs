//! Removing the histories of runs that are in the archive. They stay for a while, because the process
//! before a restart is the one that people want to compare with.

use anyhow::{Context, Result};
use std::path::Path;
use std::time::{Duration, SystemTime};
use timevar_profile::folder::is_history;

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// Past either of these, the oldest go sooner.
const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 1000;

/// Only a history that has no profile beside it can be removed.
pub fn remove(folder: &Path, now: SystemTime) -> Result<()> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let orphans = (paths.map(|entry| entry.path()))
        .filter(|path| is_history(path) && !path.with_extension("json").exists());
    let mut orphans = Vec::from_iter(orphans.filter_map(|path| {
        let file = path.symlink_metadata().ok().filter(|it| it.is_file())?;
        let age = now.duration_since(file.modified().ok()?);
        Some((age.unwrap_or_default(), file.len(), path))
    }));
    orphans.sort();
    let mut bytes = 0;
    for (index, (age, length, path)) in orphans.into_iter().enumerate() {
        bytes += length;
        if age > KEPT_FOR || bytes > MAX_BYTES || index >= MAX_FILES {
            std::fs::remove_file(&path).with_context(|| path.display().to_string())?;
        }
    }
    Ok(())
}

#[test]
fn only_histories_without_profiles_go_once_they_are_old_or_too_large() {
    let (folder, now) = (tempfile::tempdir().unwrap(), SystemTime::now());
    let files = [
        ("new.history", 1, 1, true),
        ("old.history", 25, 1, false),
        ("idle.history", 25, 1, true),
        ("idle.json", 25, 1, true),
        ("large.history", 2, MAX_BYTES, false),
    ];
    for (name, hours, bytes, _) in files {
        let file = std::fs::File::create(folder.path().join(name)).unwrap();
        file.set_len(bytes).unwrap();
        (file.set_modified(now - Duration::from_secs(hours * 3600))).unwrap();
    }
    remove(folder.path(), now).unwrap();
    for (name, _, _, stays) in files {
        assert_eq!(folder.path().join(name).exists(), stays, "{name}");
    }
}
