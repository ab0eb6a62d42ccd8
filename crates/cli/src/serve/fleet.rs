//! The totals of all processes that write into one folder, which `timevar serve` publishes.
//!
//! Invariants: no total goes down, whichever files come and go, and each run counts once, even
//! while it is both in the archive and in a file of its own.

use crate::import::folder::ARCHIVE;
use crate::import::watch::{self, Watched};
use crate::messages::say;
use anyhow::Result;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use timevar::{Profile, Run};
use timevar_prometheus::Metrics;

/// A run that has not written for this long, and a hundred of its intervals, was killed.
const PRESUMED_DEAD: Duration = Duration::from_secs(3600);
/// A run whose file has gone may still be alive, and write it again.
const REMEMBERED_FOR: Duration = Duration::from_secs(3 * 86_400);

/// What is kept of a run between scans.
struct SeenRun {
    id: String,
    is_finished: bool,
    interval: Duration,
}

#[derive(Default)]
pub struct Fleet {
    metrics: Metrics,
    /// A run has been counted since `take_change` was last called.
    has_changed: bool,
    files: BTreeMap<PathBuf, Watched<Vec<SeenRun>>>,
    /// Unfinished runs whose files were deleted, and when that was noticed.
    vanished: HashMap<String, Instant>,
    /// The ids of the runs that were last added to the archive. If archiving was interrupted, their
    /// own files are still there. It is `None` until the folder exists and the archive has been read.
    archived: Option<HashSet<String>>,
    /// Faults that have been printed, and are not printed again while they last.
    reported_faults: HashSet<String>,
}

impl Fleet {
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Whether the metrics may have changed since this was last asked.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// Counts the archive, the first time that the folder exists. Whatever is added to the archive
    /// after that has already been counted from its own file.
    pub fn count_archive_once(&mut self, folder: &Path) -> Result<()> {
        if self.archived.is_none() && folder.exists() {
            let path = folder.join(ARCHIVE);
            let archive = if path.exists() {
                Profile::load(path)?
            } else {
                Profile::default()
            };
            archive
                .runs()
                .iter()
                .for_each(|run| self.metrics.observe(run));
            self.has_changed = true;
            self.archived = Some(
                archive
                    .runs()
                    .iter()
                    .flat_map(Run::replaces)
                    .cloned()
                    .collect(),
            );
        }
        Ok(())
    }

    /// Counts what has changed in the folder since the last scan.
    pub fn scan(&mut self, folder: &Path) -> Result<()> {
        self.count_archive_once(folder)?;
        let Some(archived) = &self.archived else {
            return Ok(());
        };
        let gone = watch::scan(folder, &mut self.files, |path, profile, _| {
            let runs = profile.runs().iter().filter(|_| !path.ends_with(ARCHIVE));
            let seen = |run: &Run| {
                self.vanished.remove(run.id());
                if !archived.contains(run.id()) {
                    self.metrics.observe(run);
                    self.has_changed = true;
                }
                SeenRun {
                    id: run.id().into(),
                    is_finished: run.is_finished(),
                    interval: run.interval().unwrap_or_default(),
                }
            };
            runs.map(seen).collect()
        })?;
        let present: HashSet<_> = self
            .files
            .values()
            .flat_map(|file| file.kept.iter().flatten())
            .map(|run| &run.id)
            .collect();
        for run in gone
            .into_iter()
            .flatten()
            .filter(|run| !present.contains(&run.id))
        {
            if run.is_finished {
                self.metrics.forget(&run.id);
            } else {
                self.vanished.insert(run.id, Instant::now());
            }
        }
        for (id, _) in self
            .vanished
            .extract_if(|_, since| since.elapsed() > REMEMBERED_FOR)
        {
            self.metrics.forget(&id);
        }
        let faults: HashSet<String> = self
            .files
            .values()
            .filter_map(|file| file.kept.as_ref().err().cloned())
            .collect();
        faults.difference(&self.reported_faults).for_each(say);
        self.reported_faults = faults;
        Ok(())
    }

    /// The files in which every run has finished or is presumed dead.
    pub fn ended_files(&self) -> impl Iterator<Item = &Path> {
        let has_ended = |file: &Watched<Vec<SeenRun>>| {
            let has_ended = |run: &SeenRun| {
                run.is_finished
                    || (!run.interval.is_zero() && file.age() > PRESUMED_DEAD + 100 * run.interval)
            };
            file.kept
                .as_ref()
                .is_ok_and(|runs| !runs.is_empty() && runs.iter().all(has_ended))
        };
        let ended = self.files.iter().filter(move |(_, file)| has_ended(file));
        ended.map(|(path, _)| path.as_path())
    }
}
