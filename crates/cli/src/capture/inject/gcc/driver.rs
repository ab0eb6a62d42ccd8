//! The GCC driver that started a compiler, and questions to it.

use crate::capture::inject::program::answer;
use crate::capture::procfs;
use crate::capture::scratch::WRAPPER_FOLDER;
use crate::capture::search_path::find_on_path;
use anyhow::Result;
use nix::unistd::{Pid, getppid};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// All that decides which compilers a driver runs. A machine can have several drivers that are all
/// called `gcc`, so the name alone decides nothing.
#[derive(Hash)]
pub struct Driver {
    pub path: PathBuf,
    /// Its `COMPILER_PATH` and its `-B` flags, without the folders of wrappers.
    compiler_path: Vec<PathBuf>,
    prefix_flags: Vec<PathBuf>,
    exec_prefix: Option<OsString>,
    /// Any of the above can be relative to this.
    working_folder: Option<PathBuf>,
}

impl Driver {
    /// The driver that started this process. It passes on its own name as `COLLECT_GCC`.
    pub fn of_this_process() -> Self {
        let (parent, folder) = (Some(getppid()), std::env::current_dir().ok());
        Self::of(&std::env::vars_os().collect(), parent, folder)
    }

    /// The same for a process with these variables, this parent and this working folder.
    pub fn of(
        variables: &BTreeMap<OsString, OsString>,
        parent: Option<Pid>,
        working_folder: Option<PathBuf>,
    ) -> Self {
        let variable = |name: &str| variables.get(OsStr::new(name)).cloned();
        let name = PathBuf::from(variable("COLLECT_GCC").unwrap_or("gcc".into()));
        let options = variable("COLLECT_GCC_OPTIONS").unwrap_or_default();
        let compiler_path = variable("COMPILER_PATH").unwrap_or_default();
        let is_real = |folder: &PathBuf| !folder.ends_with(WRAPPER_FOLDER);
        Self {
            path: program_if_called(parent, &name)
                .or_else(|| find_on_path(&name))
                .unwrap_or(name),
            compiler_path: std::env::split_paths(&compiler_path)
                .filter(|_| !compiler_path.is_empty())
                .filter(is_real)
                .collect(),
            prefix_flags: prefix_flags(&options.to_string_lossy())
                .into_iter()
                .filter(is_real)
                .collect(),
            exec_prefix: variable("GCC_EXEC_PREFIX"),
            working_folder,
        }
    }

    /// The `gcc` that a command started from here would get.
    pub fn default_gcc() -> Self {
        Self {
            path: "gcc".into(),
            ..Self::of_this_process()
        }
    }

    /// What the driver prints for a flag such as `-print-prog-name=cc1`, when no wrapper is in its way.
    pub fn ask(&self, flag: &str) -> Result<String> {
        let mut command = Command::new(&self.path);
        // GCC reads an empty `COMPILER_PATH` as the current folder.
        match &self.compiler_path[..] {
            [] => command.env_remove("COMPILER_PATH"),
            folders => command.env("COMPILER_PATH", std::env::join_paths(folders)?),
        };
        if let Some(folder) = &self.working_folder {
            command.current_dir(folder);
        }
        for prefix in &self.prefix_flags {
            command.arg("-B").arg(prefix);
        }
        Ok(answer(command.arg(flag))?.trim().into())
    }
}

/// The program of the parent process, if that was started under `name`. This is exact even if the
/// driver was found through another `PATH` than the one that it passed on to us.
fn program_if_called(parent: Option<Pid>, name: &Path) -> Option<PathBuf> {
    let arguments = procfs::read(parent?, "cmdline")?;
    let called = arguments.split(|&byte| byte == 0).next()?;
    let program = std::fs::read_link(procfs::path(parent?, "exe")).ok()?;
    (called == name.as_os_str().as_encoded_bytes() && program.is_file()).then_some(program)
}

/// The values of the `-B` flags in `COLLECT_GCC_OPTIONS`, which has each argument in single quotes.
fn prefix_flags(options: &str) -> Vec<PathBuf> {
    let mut arguments = options.trim().trim_matches('\'').split("' '");
    let mut prefixes = Vec::new();
    while let Some(argument) = arguments.next() {
        let prefix = match argument.strip_prefix("-B") {
            Some("") => arguments.next(),
            joined => joined,
        };
        prefixes.extend(prefix.map(|prefix| prefix.replace(r"'\''", "'").into()));
    }
    prefixes
}
