//! Adding the files of finished runs into one archive, so that a folder does not grow for ever.
//!
//! Invariant: the archive is written before any file is deleted, and names the runs that it has just
//! taken in. An interruption between the two steps neither loses a run nor counts one twice.

use crate::import::folder::ARCHIVE;
use crate::records::CommandRecord;
use anyhow::{Context, Result};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::path::Path;
use timevar::{Profile, Run};

/// More files than this wait for the next call, which bounds its time and memory.
const MAX_FILES_AT_ONCE: usize = 500;

/// Runs of any further combinations of program and labels are added up together.
const MAX_SETS: usize = 100;

/// One run for each combination of program and labels, which has the totals of all such runs.
fn add_up(profiles: &[Profile]) -> Result<Profile, timevar::Error> {
    let all = Profile::from_iter(profiles.iter().flat_map(Profile::runs).cloned());
    let mut sets: BTreeMap<_, Vec<Run>> = BTreeMap::new();
    for run in all.runs() {
        let key = Some((run.program(), run.labels()))
            .filter(|key| sets.len() < MAX_SETS || sets.contains_key(&Some(*key)));
        sets.entry(key).or_default().push(run.clone());
    }
    let sums = sets
        .into_values()
        .flat_map(|runs| Profile::from_iter(runs).collapsed().runs().to_vec());
    let mut commands = Vec::new();
    for profile in profiles {
        commands.extend(CommandRecord::all_of(profile)?);
    }
    crate::records::dedup_commands(&mut commands);
    let mut archive = CommandRecord::profile_of(&commands)?;
    archive.merge(Profile::from_iter(sums));
    Ok(archive)
}

pub fn move_into_archive<'a>(folder: &Path, files: impl Iterator<Item = &'a Path>) -> Result<()> {
    let files = Vec::from_iter(files.take(MAX_FILES_AT_ONCE));
    if files.is_empty() {
        return Ok(());
    }
    let path = folder.join(ARCHIVE);
    let sources = files.iter().copied().chain(path.exists().then_some(&*path));
    let profiles: Vec<Profile> = sources.map(crate::records::load).try_collect()?;
    add_up(&profiles)?.save(path)?;
    files
        .into_iter()
        .try_for_each(|path| std::fs::remove_file(path).with_context(|| path.display().to_string()))
}
