//! Removing the histories and the traces of runs that are in the archive. They stay for a while, because
//! the process before a restart is the one that people want to look into.

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use timevar_profile::folder::{DUMP, is_history};

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// Past either of these, the oldest go sooner. Histories and traces each have that much room, so that
/// a few large traces do not push out every history.
const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 1000;

fn profile_of_history(path: &Path) -> Option<PathBuf> {
    is_history(path).then(|| path.with_extension("json"))
}

/// It knows only the names that a process gives to its traces. Any other file is the user's own.
fn profile_of_trace(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?.strip_suffix(".trace.json")?;
    let stem = match name.rsplit_once('-')? {
        (stem, "exit" | DUMP) => stem,
        (rest, number) => number.parse::<u32>().ok().and(rest.strip_suffix("-slow"))?,
    };
    let (_, id) = stem.rsplit_once('-')?;
    let is_id = id.len() == 16 && id.bytes().all(|it| it.is_ascii_hexdigit());
    is_id.then(|| path.with_file_name(format!("{stem}.json")))
}

/// Only a file that has no profile beside it can be removed.
pub fn remove(folder: &Path, now: SystemTime) -> Result<()> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let paths = Vec::from_iter(entries.map(|entry| entry.path()));
    for profile_of in [profile_of_history, profile_of_trace] {
        let is_orphan = |path: &&PathBuf| profile_of(path).is_some_and(|it| !it.exists());
        remove_oldest(paths.iter().filter(is_orphan), now)?;
    }
    Ok(())
}

fn remove_oldest<'a>(paths: impl Iterator<Item = &'a PathBuf>, now: SystemTime) -> Result<()> {
    let mut files = Vec::from_iter(paths.filter_map(|path| {
        let file = path.symlink_metadata().ok().filter(|it| it.is_file())?;
        let age = now.duration_since(file.modified().ok()?);
        Some((age.unwrap_or_default(), file.len(), path))
    }));
    files.sort();
    let mut bytes = 0;
    for (index, (age, length, path)) in files.into_iter().enumerate() {
        bytes += length;
        if age > KEPT_FOR || bytes > MAX_BYTES || index >= MAX_FILES {
            std::fs::remove_file(path).with_context(|| path.display().to_string())?;
        }
    }
    Ok(())
}

#[test]
fn only_histories_and_traces_without_profiles_go_once_they_are_old_or_too_large() {
    use timevar_profile::folder::{profile_name, trace_name};
    let (folder, now) = (tempfile::tempdir().unwrap(), SystemTime::now());
    let [ended, live] = [(); 2].map(|()| timevar::Run {
        id: timevar_profile::raw::random_id(),
        ..timevar::Run::default()
    });
    let files = [
        ("new.history".into(), 1, 1, true),
        ("old.history".into(), 25, 1, false),
        ("idle.history".into(), 25, 1, true),
        ("idle.json".into(), 25, 1, true),
        ("large.history".into(), 2, MAX_BYTES, false),
        (trace_name(&ended, "slow-0"), 0, MAX_BYTES, true),
        (trace_name(&ended, "slow-1"), 2, 1, false),
        (trace_name(&ended, "exit"), 25, 0, false),
        (trace_name(&ended, DUMP), 25, 0, false),
        (trace_name(&ended, "to-keep"), 25, 1, true),
        (trace_name(&live, "slow-0"), 25, 1, true),
        (profile_name(&live), 25, 1, true),
        ("my-own-dump.trace.json".into(), 25, 1, true),
    ];
    for (name, hours, bytes, _) in &files {
        let file = std::fs::File::create(folder.path().join(name)).unwrap();
        file.set_len(*bytes).unwrap();
        (file.set_modified(now - Duration::from_secs(hours * 3600))).unwrap();
    }
    remove(folder.path(), now).unwrap();
    for (name, _, _, stays) in files {
        assert_eq!(folder.path().join(&name).exists(), stays, "{name}");
    }
}
