//! The merged profile with every run kept apart, written with one run in memory at a time.

use crate::import::Index;
use crate::records::CommandRecord;
use anyhow::Result;
use std::io::Write;
use std::path::Path;

/// Writes the file whole or not at all.
pub fn save(runs: &Index, path: &Path) -> Result<()> {
    let each = runs.read().map(|run| run.map_err(std::io::Error::other));
    Ok(CommandRecord::profile_of(runs.commands())?.save_with_runs(path, each)?)
}

/// Goes by way of a temporary file, so that nothing is written if a run cannot be read.
pub fn write(runs: &Index, out: &mut dyn Write) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let path = scratch.path().join("merged");
    save(runs, &path)?;
    std::io::copy(&mut std::fs::File::open(path)?, out)?;
    Ok(())
}
