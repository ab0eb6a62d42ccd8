//! Reading many files in little memory. A first pass notes where each run is, and a second reads
//! the runs a few at a time, oldest first. Both parse on all cores.
//!
//! Invariants: the order of the paths makes no difference, and a run that is given twice counts once.

use super::contents::Contents;
use super::detect::{self, Found};
use super::folder::{self, Entry};
use super::history::{self, Outline};
use super::query::{Detail, Query};
use super::spill::Spill;
use crate::messages::{progress, say};
use crate::records::{self, CommandRecord, dedup_commands};
use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressIterator;
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use timevar_profile::Origin;
use timevar_profile::folder::{history_beside, is_history, is_profile};
use timevar_profile::history::History;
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
    is_sum: bool,
    place: Place,
}

impl IndexedRun {
    /// In nanoseconds since 1970, unless it is from a log that has no time of day.
    fn time(&self) -> Option<Range<u64>> {
        let start = self.start.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        let [start, end] = [start, start + self.duration].map(|it| it.as_nanos() as u64);
        (start > 0).then_some(start..end)
    }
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
    /// The file that each command was found in, by its id.
    pub files_of_commands: HashMap<String, PathBuf>,
    history_files: Vec<PathBuf>,
    /// The histories of the runs, or their parts within the window, once those have been read.
    pub histories: Vec<Outline>,
    /// If the runs are those of a window, the sentences that say what that covers.
    pub cover: Vec<String>,
    /// The paths and labels that the runs were chosen by, as arguments for `diff`.
    pub arguments: String,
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
        let beside = files
            .iter()
            .filter(|it| it.1 == Found::ByName && is_profile(&it.0));
        let beside = beside.map(|it| history_beside(&it.0));
        index.history_files = beside.filter(|it| it.is_file()).collect();
        let histories = files.extract_if(.., |it| is_history(&it.0));
        index.history_files.extend(histories.map(|it| it.0));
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
        index.drop_repeats();
        index.arguments = query.arguments(paths);
        let paths = || paths.iter().map(|path| path.display()).join(", ");
        if query.window.is_given()
            && let Err(fault) = index.narrow_to_window(query)
        {
            index.entries.clear();
            index.faults.push(fault.context(paths()));
        }
        if index.entries.is_empty() && !index.has_build() && index.faults.is_empty() {
            let cause = match (runs_seen, query.source) {
                (0, _) if !index.history_files.is_empty() && !query.window.is_given() => {
                    "a history without its profile is read only with --since or --until".into()
                }
                (0, _) if !index.history_files.is_empty() => "no run has those labels".into(),
                (0, _) => "no profiles, GCC logs, traces or logs of JITs".into(),
                (_, Some(source)) => format!("no run is of the source file {source}"),
                (_, None) => "no run has those labels".into(),
            };
            index.faults.push(anyhow!("{}: {cause}", paths()));
        }
        index
    }

    /// Replaces the runs with their parts within the query's window.
    fn narrow_to_window(&mut self, query: Query) -> Result<()> {
        // A command's record is of all of its time.
        self.commands.clear();
        let (histories, faults) = history::outlines(&self.history_files, query);
        self.faults.extend(faults);
        if histories.is_empty() && self.entries.is_empty() {
            return Ok(());
        }
        // A sum cannot be cut, and the histories of its runs would count them a second time.
        self.replaced.clear();
        let sums = self.entries.extract_if(.., |it| it.is_sum);
        let sums = Vec::from_iter(sums.filter_map(|it| it.time()));
        let profiles = self
            .entries
            .iter()
            .filter_map(|it| Some((&*it.id, it.time()?)));
        let cut = history::cut(query.window, &histories, &profiles.collect_vec(), &sums)?;
        self.entries.retain(|it| cut.whole.contains(&*it.id));
        let parts = cut
            .parts
            .iter()
            .filter(|it| !cut.whole.contains(&it.run_id));
        for batch in parts.collect_vec().chunks(BATCH) {
            let window = |part: &&Outline| {
                let history = History::load(&part.path)?;
                self.entry_of(history.window(part.moments_in(&history)?)?, None)
            };
            let entries: Vec<_> = batch.par_iter().map(window).collect::<Result<_>>()?;
            self.entries.extend(entries);
        }
        self.drop_repeats();
        (self.histories, self.cover) = (cut.parts, cut.cover);
        Ok(())
    }

    /// Reads the histories of the runs, unless a window has. One that cannot be read gets a warning.
    pub fn find_histories(&mut self, query: Query) {
        if !query.window.is_given() {
            let (mut histories, faults) = history::outlines(&self.history_files, query);
            faults.iter().for_each(|it| say(format!("warning: {it}")));
            // A history whose profile is gone is of these runs only if an archive has taken that in.
            let is_ours = |id: &str| self.entries.iter().any(|it| it.is_sum || *it.id == *id);
            histories.retain(|it| is_ours(&it.run_id));
            self.histories = histories;
        }
    }

    /// `file` is one that holds this run alone, and is quick to read again.
    fn entry_of(&self, run: Run, file: Option<&Path>) -> Result<IndexedRun> {
        Ok(IndexedRun {
            start: run.start(),
            id: run.id().into(),
            duration: run.duration(),
            is_sum: run.stands_for > 0,
            place: match file {
                _ if self.entries.len() < KEPT_IN_MEMORY => Place::Memory(run.into()),
                Some(path) => Place::File(path.into()),
                None => Place::Spilled(self.spill.put(&run)?),
            },
        })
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
            file.wanted
                .push(self.entry_of(run, can_reread.then_some(path))?);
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
        let ids = file.contents.commands.iter().map(|it| it.id.clone());
        self.files_of_commands
            .extend(ids.map(|id| (id, path.into())));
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
