//! Reading many files in little memory. A first pass notes where each run is, and a second reads
//! the runs a few at a time, oldest first. Both parse on all cores.
//!
//! Invariants: the order of the paths makes no difference, and a run that is given twice counts once.

use super::contents::Contents;
use super::detect::{self, Found};
use super::folder::{self, Entry};
use super::query::{Detail, Query};
use super::spill::Spill;
use crate::messages::{progress, say};
use crate::records::{self, CommandRecord, dedup_commands};
use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressIterator;
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use timevar_profile::Origin;
use timevar_profile::{Profile, Run};

/// How many files or runs are parsed side by side before their results are taken, in order.
const BATCH: usize = 32;
/// Until there are this many runs, they stay in memory, so that a small build is parsed only once.
const KEPT_IN_MEMORY: usize = 64;

enum Place {
    /// The run is alone in this file, and is read again when its turn comes.
    File(Box<Path>),
    Memory(Box<Run>),
    Spilled(Range<u64>),
}

struct IndexedRun {
    start: SystemTime,
    id: Box<str>,
    duration: Duration,
    place: Place,
}

/// What one file gave.
#[derive(Default)]
struct FileRuns {
    /// All but its runs.
    contents: Contents,
    /// How many runs it has, wanted or not.
    count: usize,
    wanted: Vec<IndexedRun>,
    replaced: Vec<String>,
    has_cut_log: bool,
}

/// Where each run of some files and folders is.
#[derive(Default)]
pub struct Index {
    entries: Vec<IndexedRun>,
    spill: Spill,
    /// The ids of runs that are already part of a sum of runs.
    replaced: HashSet<String>,
    commands: Vec<CommandRecord>,
    /// How much of each run was read.
    pub detail: Detail,
    /// Some run is from a log or a trace that is cut short.
    pub has_cut_log: bool,
    /// What could not be read. Each names its file.
    faults: Vec<anyhow::Error>,
}

impl Index {
    /// Finds the runs under `paths` that `query` wants. Warnings are printed at once.
    pub fn matching(paths: &[PathBuf], query: Query) -> Self {
        Self::with_commands(paths, query, Vec::new())
    }

    /// As `matching`, for the runs of `commands` that have just ended, and need not have been stored.
    pub fn with_commands(paths: &[PathBuf], query: Query, commands: Vec<CommandRecord>) -> Self {
        let mut runs_seen = 0;
        let mut index = Self {
            commands,
            detail: query.detail,
            ..Self::default()
        };
        let mut files = Vec::new();
        for entry in paths.iter().flat_map(|path| folder::search(path)) {
            match entry {
                Entry::Named(path) => files.push((path, Found::ByName)),
                Entry::Found(path) => files.push((path, Found::InFolder)),
                Entry::Unreadable(fault) => index.faults.push(fault),
                Entry::UnreadableHidden(cause) => say(format!("warning: {cause}")),
            }
        }
        let bar = progress(files.len(), "reading");
        for batch in files.chunks(BATCH) {
            let read = |(path, found): &(PathBuf, Found)| index.read_file(path, *found, query);
            let results: Vec<_> = batch.par_iter().map(read).collect();
            for ((path, _), result) in batch.iter().zip(results) {
                match result.with_context(|| path.display().to_string()) {
                    Ok(file) => runs_seen += index.add(path, file),
                    Err(fault) => index.faults.push(fault),
                }
            }
            bar.inc(batch.len() as u64);
        }
        drop(bar);
        if index.entries.is_empty() && !index.has_build() && index.faults.is_empty() {
            let cause = match (runs_seen, query.source) {
                (0, _) => "no profiles, GCC logs, traces or logs of JITs".into(),
                (_, Some(source)) => format!("no run is of the source file {source}"),
                (_, None) => "no run has those labels".into(),
            };
            let paths = paths.iter().map(|path| path.display()).join(", ");
            index.faults.push(anyhow!("{paths}: {cause}"));
        }
        index.drop_repeats();
        index
    }

    fn read_file(&self, path: &Path, found: Found, query: Query) -> Result<FileRuns> {
        let Some(mut contents) = detect::read(path, found, query.detail)? else {
            ensure!(
                found != Found::ByName,
                "not a timevar profile, a log with -ftime-report tables, a Chrome trace or a JIT's log"
            );
            return Ok(FileRuns::default());
        };
        let runs = std::mem::take(&mut contents.runs);
        let can_reread = contents.is_profile && runs.len() == 1 && path.is_file();
        let mut file = FileRuns {
            contents,
            count: runs.len(),
            ..FileRuns::default()
        };
        for run in runs.into_iter().filter(|run| query.wants(run)) {
            file.has_cut_log |= run.origin() == Origin::Imported && !run.is_finished();
            file.replaced.extend(run.replaces().iter().cloned());
            file.wanted.push(IndexedRun {
                start: run.start(),
                id: run.id().into(),
                duration: run.duration(),
                place: if self.entries.len() < KEPT_IN_MEMORY {
                    Place::Memory(run.into())
                } else if can_reread {
                    Place::File(path.into())
                } else {
                    Place::Spilled(self.spill.put(&run)?)
                },
            });
        }
        Ok(file)
    }

    /// Gives the number of runs in the file, wanted or not.
    fn add(&mut self, path: &Path, file: FileRuns) -> usize {
        let name = path.display();
        for warning in file.contents.warnings {
            say(format!("warning: {name}: {warning}"));
        }
        for (line, fault) in file.contents.faults {
            self.faults.push(anyhow!("{name}:{line}: {fault}"));
        }
        self.commands.extend(file.contents.commands);
        self.entries.extend(file.wanted);
        self.replaced.extend(file.replaced);
        self.has_cut_log |= file.has_cut_log;
        file.count
    }

    fn drop_repeats(&mut self) {
        dedup_commands(&mut self.commands);
        let given = self.entries.len();
        self.entries
            .retain(|entry| !self.replaced.contains(&*entry.id));
        self.entries
            .sort_by(|a, b| (&a.id, a.start, b.duration).cmp(&(&b.id, b.start, a.duration)));
        self.entries.dedup_by(|next, kept| {
            next.id == kept.id
                && (next.start == kept.start || next.start < kept.start + kept.duration)
        });
        self.entries
            .sort_by(|a, b| (a.start, &a.id).cmp(&(b.start, &b.id)));
        if given > self.entries.len() {
            say(format!(
                "{} of {given} runs were given twice, and count once",
                given - self.entries.len()
            ));
        }
    }

    /// Fails if anything could not be read. All faults but the one that it returns are printed.
    pub fn check(&mut self) -> Result<()> {
        let last = self.faults.pop();
        self.faults.drain(..).for_each(say);
        last.map_or(Ok(()), Err)
    }

    /// The index, provided that everything could be read.
    pub fn whole(mut self) -> Result<Self> {
        self.check().map(|()| self)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The commands that `timevar run` ran to get these runs.
    pub fn commands(&self) -> &[CommandRecord] {
        &self.commands
    }

    /// Whether any of the commands has the processes of a build.
    pub fn has_build(&self) -> bool {
        self.commands.iter().any(|command| command.build.is_some())
    }

    /// Whether any of the commands has whole command lines, which may hold secrets.
    pub fn holds_whole_command_lines(&self) -> bool {
        let mut commands = self.commands.iter();
        commands.any(CommandRecord::holds_whole_command_lines)
    }

    fn load(&self, entry: &IndexedRun) -> Result<Run> {
        match &entry.place {
            Place::Memory(run) => Ok(Run::clone(run)),
            Place::Spilled(place) => {
                // Its records are parsed here, where that is done on all cores.
                let run = self.spill.get(place)?;
                Ok(records::check(&run).map(|()| run)?)
            }
            Place::File(path) => {
                let contents = detect::read(path, Found::ByName, Detail::Everything);
                let run = contents.and_then(|contents| {
                    contents
                        .and_then(|mut contents| contents.runs.pop())
                        .context("it changed while being read")
                });
                run.with_context(|| path.display().to_string())
            }
        }
    }

    /// Each run once, oldest first.
    pub fn read(&self) -> impl Iterator<Item = Result<Run>> {
        let load = |batch: &[IndexedRun]| -> Vec<_> {
            batch.par_iter().map(|entry| self.load(entry)).collect()
        };
        let runs = self.entries.chunks(BATCH).flat_map(load);
        runs.progress_with(progress(self.len(), "merging"))
    }

    /// All runs in one profile. To keep memory flat, many runs are added up into one, so a view
    /// that needs them apart has to take what it needs from `each`, which is called with every run.
    pub fn total(&self, each: impl FnMut(&Run)) -> Result<Profile> {
        Self::total_of(self.read(), each)
    }

    /// As `total`, for runs that have been read and then changed.
    pub fn total_of(
        all: impl Iterator<Item = Result<Run>>,
        mut each: impl FnMut(&Run),
    ) -> Result<Profile> {
        const KEPT_APART: usize = 256;
        let mut runs = Vec::new();
        for run in all {
            if runs.len() == KEPT_APART {
                runs = Profile::from_iter(runs).collapsed().runs().to_vec();
            }
            runs.push(run.inspect(&mut each)?);
        }
        Ok(Profile::from_iter(runs))
    }
}
