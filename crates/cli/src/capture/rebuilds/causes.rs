//! Working out why each job ran, by the rule that build tools go by: an input is newer than the output.
//!
//! Invariant: a job gets a cause only from something that was seen. With none, it stays unknown.

use super::Before;
use super::files::ends_in;
use super::jobs::{File, Files, Job};
use crate::capture::classify::Invocation;
use crate::capture::kind::Kind;
use crate::records::{Cause, CauseKind};
use indexmap::IndexSet;
use itertools::Itertools;
use std::collections::HashMap;
use std::path::Path;

pub struct Causes<'a> {
    pub files: &'a Files,
    pub before: &'a Before,
    pub root: &'a Path,
    /// When the build began.
    pub start: u64,
    pub all: IndexSet<Cause>,
    /// For each job so far, the indexes of its root causes.
    pub of_jobs: Vec<Vec<u32>>,
    /// The latest job so far to make each file.
    pub makers: HashMap<File, usize>,
}

impl Causes<'_> {
    fn name(&self, file: File) -> String {
        let (folder, root) = (self.root, self.root);
        Invocation {
            arguments: &[],
            folder,
            root,
        }
        .relative(&self.files.path(file).to_string_lossy())
    }

    fn cause(&mut self, kind: CauseKind, file: Option<File>, job: Option<u32>) -> u32 {
        let file = file.map(|it| self.name(it)).unwrap_or_default();
        self.all.insert_full(Cause { kind, file, job }).0 as u32
    }

    /// Whether the build wrote it, before `job` ended.
    fn is_fresh(&self, file: File, job: &Job) -> bool {
        let (now, before) = (
            self.files.modified(file),
            self.before.of(self.files.path(file)),
        );
        match before {
            Some(before) if before != now => now.is_some(),
            _ => now.is_some_and(|it| (self.start..=*job.time.end()).contains(&it)),
        }
    }

    /// A generator need not name what it writes. It is the one if no other ran at that moment.
    fn find_generator(&mut self, file: File, earlier: &[Job]) {
        let Some(time) = self.files.modified(file) else {
            return;
        };
        let ran = earlier.iter().positions(|it| {
            it.time.contains(&time)
                && (it.has(Kind::Run) || it.configures())
                && !it.compiles()
                && it.given_cause != Some(CauseKind::Tool)
        });
        if let Ok(only) = ran.exactly_one() {
            self.makers.insert(file, only);
        }
    }

    fn roots(&mut self, job: &Job, inputs: &[File]) -> Vec<u32> {
        // A file that only a later command named was first looked at when it had been written already.
        let is_from_before = |it: &Option<u64>| it.is_none_or(|time| !job.time.contains(&time));
        let times = job
            .outputs
            .iter()
            .filter_map(|&it| self.before.of(self.files.path(it)));
        let earlier = { times }.find(is_from_before);
        let earlier = earlier.or(job.declared.is_new.then_some(None));
        let fresh = Vec::from_iter(inputs.iter().copied().filter(|&it| {
            self.is_fresh(it, job) && (self.makers.contains_key(&it) || !job.outputs.contains(&it))
        }));
        // Many builds remove an archive just before they make it again.
        let is_missing = earlier == Some(None) && (fresh.is_empty() || job.compiles());
        if let Some(kind) = job.given_cause {
            return vec![self.cause(kind, None, None)];
        } else if job.declared.is_always {
            let written = job
                .outputs
                .iter()
                .copied()
                .find(|&it| self.is_fresh(it, job) && !self.files.path(it).ends_with("output"));
            return vec![self.cause(CauseKind::Always, written, Some(self.of_jobs.len() as u32))];
        } else if job.declared.has_new_flags && (fresh.is_empty() || job.compiles()) {
            return vec![self.cause(CauseKind::Flags, None, None)];
        } else if is_missing {
            return vec![self.cause(CauseKind::Missing, None, None)];
        }
        let variables = job.declared.changed_variables.iter().map(|name| Cause {
            kind: CauseKind::Changed,
            file: format!("${name}"),
            job: None,
        });
        let mut roots = Vec::from_iter(variables.map(|it| self.all.insert_full(it).0 as u32));
        let is_of_flags = |file| self.files.path(file).ends_with("flags.make");
        let built_at = job.declared.built_at.or(earlier.flatten());
        let changed = inputs.iter().filter(|&&it| {
            let is_newer = self
                .files
                .modified(it)
                .zip(built_at)
                .is_some_and(|(it, built)| it > built);
            is_newer && !job.outputs.contains(&it) && (!self.is_fresh(it, job) || is_of_flags(it))
        });
        let mut changed = Vec::from_iter(changed.map(|&it| (it, is_of_flags(it))));
        // The build tool may not know of a header that only our scan found, so any other change comes first.
        let is_known = |it: &(File, bool)| job.inputs.contains(&it.0);
        if job.is_scanned && changed.iter().any(is_known) {
            changed.retain(is_known);
        }
        for &(file, is_of_flags) in &changed {
            roots.push(match is_of_flags {
                true => self.cause(CauseKind::Flags, None, None),
                false => self.cause(CauseKind::Changed, Some(file), None),
            });
        }
        for file in fresh
            .into_iter()
            .filter(|&it| !changed.contains(&(it, true)))
        {
            match self.makers.get(&file).map(|&it| &self.of_jobs[it]) {
                Some(theirs) if !theirs.is_empty() => roots.extend(theirs),
                // An object that was compiled for an unknown reason explains nothing.
                _ if !job.compiles()
                    || ends_in(self.files.path(file), &["o", "a", "so", "rlib", "rmeta"]) => {}
                _ if self.files.path(file).ends_with("output") => {}
                _ => roots.push(self.cause(CauseKind::Generated, Some(file), None)),
            }
        }
        roots.into_iter().sorted().dedup().collect()
    }

    /// Adds the next job, which follows `earlier`. Gives the jobs that made its inputs.
    pub fn add(&mut self, job: &Job, earlier: &[Job]) -> Vec<u32> {
        let inputs = job
            .inputs
            .iter()
            .chain(&job.included)
            .copied()
            .sorted()
            .dedup()
            .collect_vec();
        for &file in &job.included {
            if !self.makers.contains_key(&file) && self.is_fresh(file, job) {
                self.find_generator(file, earlier);
            }
        }
        let uses = inputs
            .iter()
            .filter_map(|it| Some(*self.makers.get(it)? as u32));
        let uses = uses.sorted().dedup().collect();
        let roots = self.roots(job, &inputs);
        // Bookkeeping is never why another job ran.
        let made = job
            .outputs
            .iter()
            .filter(|_| job.given_cause != Some(CauseKind::Tool));
        self.makers.extend(made.map(|&it| (it, earlier.len())));
        self.of_jobs.push(roots);
        uses
    }
}
