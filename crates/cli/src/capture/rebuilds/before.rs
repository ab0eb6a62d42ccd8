//! How old a job's outputs were before it replaced them, which cannot be found out afterwards.

use super::cargo;
use super::files::{modified, named_in, outputs_of};
use super::makefile::Makefile;
use crate::capture::classify::normalized;
use crate::capture::follow::Observed;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The time stamp of each file when a command first named it, or `None` if there was no such file.
#[derive(Clone, Default)]
pub struct Before {
    times: HashMap<PathBuf, Option<u64>>,
    /// The folder and the arguments of each make whose targets have been looked at.
    makes: HashSet<(PathBuf, Vec<String>)>,
}

impl Before {
    /// For a process that has just loaded a program, and is held meanwhile. No file is looked at twice.
    pub fn look(&mut self, process: &Observed, parent: Option<&Observed>) {
        let (arguments, folder) = (super::arguments_of(process), &process.folder);
        let mut files = outputs_of(&arguments, folder);
        // A generator need not name what it writes, but the makefile does.
        if let Some(make) = parent.filter(|it| files.is_empty() && it.is_called("make"))
            && !process.is_called("cmake")
            && self.makes.insert((make.folder.clone(), make.arguments()))
        {
            files.extend(Makefile::read(&make.arguments(), &make.folder).targets());
        }
        files.extend(cargo::script_output(process, &arguments));
        if parent.is_some_and(|it| it.is_called("make") || it.is_called("ninja")) {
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

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.times.keys()
    }
}
