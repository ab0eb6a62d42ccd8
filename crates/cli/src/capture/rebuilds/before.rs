//! How old a job's outputs were before it replaced them, which cannot be found out afterwards.

use super::cargo;
use super::files::{modified, named_in, outputs_of};
use super::makefile::Makefile;
use crate::capture::classify::normalized;
use crate::capture::follow::Observed;
use crate::capture::ninja::Ninja;
use crate::capture::ninjas::is_ninja;
use nix::unistd::Pid;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The time stamp of each file when a command first named it, or `None` if there was no such file.
#[derive(Clone, Default)]
pub struct Before {
    times: HashMap<PathBuf, Option<u64>>,
    /// The folder and the arguments of each make whose targets have been looked at.
    makes: HashSet<(PathBuf, Vec<String>)>,
    /// By the id and the start of each of cargo's jobs.
    of_cargo: HashMap<(Pid, Instant), cargo::Start>,
    /// The id and the start of each process that a make ran for its function `shell`.
    questions: HashSet<(Pid, Instant)>,
}

impl Before {
    /// For a process that has just loaded a program, and is held meanwhile. No file is looked at twice.
    pub fn look(&mut self, process: &Observed, parent: Option<&Observed>) {
        let (arguments, folder) = (super::arguments_of(process), &process.folder);
        let mut files = outputs_of(&arguments, folder);
        // A generator need not name what it writes, but the makefile does.
        if let Some(make) = parent.filter(|it| files.is_empty() && it.is_make())
            && !process.is_called("cmake")
            && self.makes.insert((make.folder.clone(), make.arguments()))
        {
            files.extend(Makefile::read(&make.arguments(), &make.folder).targets());
        }
        if parent.is_some_and(|it| it.is_make() && process.is_read_by(it)) {
            self.questions.insert((process.pid, process.start));
        }
        if let Some(start) = cargo::Start::of(process, &arguments) {
            files.extend(start.script_output());
            self.of_cargo.insert((process.pid, process.start), start);
        }
        // Ninja's log cannot tell, since the generator of a build file rewrites that too.
        if is_ninja(process) {
            let ninja = Ninja::started_as(&arguments, folder.clone());
            files.push(ninja.folder.join(ninja.file));
        }
        if parent.is_some_and(|it| it.is_make() || is_ninja(it)) {
            files.extend(named_in(&arguments, folder));
        }
        for file in files {
            let entry = self.times.entry(normalized(&file));
            entry.or_insert_with_key(|file| modified(file));
        }
    }

    /// `None` if the file was not looked at.
    pub fn of(&self, file: &Path) -> Option<Option<u64>> {
        self.times.get(file).copied()
    }

    pub(super) fn is_question_of_make(&self, process: &Observed) -> bool {
        self.questions.contains(&(process.pid, process.start))
    }

    pub(super) fn start_of(&self, job_of_cargo: &Observed) -> Option<&cargo::Start> {
        self.of_cargo.get(&(job_of_cargo.pid, job_of_cargo.start))
    }
}
