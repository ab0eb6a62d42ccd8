//! What cargo's own files say of its jobs: the sources of a crate, and what a build script watches.

use super::files::{modified, read_dependencies, text_of};
use super::{Before, Declared};
use crate::capture::classify::{build_script_folder, normalized, package_of, values_of};
use crate::capture::follow::Observed;
use crate::capture::procfs;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// Where rustc lists what it read for a crate of cargo's.
pub fn dependency_file(arguments: &[String]) -> Option<PathBuf> {
    let name = values_of(arguments, "--crate-name").next()?;
    let folder = values_of(arguments, "--out-dir").next()?;
    let hash = values_of(arguments, "-C").find_map(|it| it.strip_prefix("extra-filename="));
    Some(Path::new(folder).join(format!("{name}{}.d", hash.unwrap_or_default())))
}

/// Where cargo keeps what a running build script prints.
pub fn script_output(process: &Observed, arguments: &[String]) -> Option<PathBuf> {
    build_script_folder(arguments.first()?)?;
    let variables = procfs::read(process.pid, "environ").into_iter().next()?;
    let mut variables = variables.split(|&byte| byte == 0);
    let folder = variables.find_map(|it| it.strip_prefix(b"OUT_DIR="))?;
    Some(Path::new(str::from_utf8(folder).ok()?).with_file_name("output"))
}

pub struct Cargo {
    start: u64,
    /// The files in which the build scripts that ran have their output, by package.
    script_outputs: HashMap<String, Vec<PathBuf>>,
    /// For each folder, the crates that it held before the build.
    earlier_crates: HashMap<PathBuf, HashSet<String>>,
}

fn crate_of(file: &Path) -> Option<String> {
    let stem = file.file_name()?.to_str()?.strip_suffix(".d")?;
    Some(stem.rsplit_once('-')?.0.into())
}

impl Cargo {
    /// For a build that began at `start`.
    pub fn new(before: &Before, start: u64) -> Self {
        let mut script_outputs = HashMap::<_, Vec<_>>::new();
        for file in before.files().filter(|it| it.ends_with("output")) {
            let folder = file.with_file_name("").to_string_lossy().into_owned();
            let package = package_of(folder.trim_end_matches('/')).replace('-', "_");
            script_outputs
                .entry(package)
                .or_default()
                .push(file.clone());
        }
        Self {
            start,
            script_outputs,
            earlier_crates: HashMap::new(),
        }
    }

    /// Cargo puts a hash of a crate's settings in its files' names, so new settings give new files.
    fn had_other_settings(&mut self, file: &Path) -> bool {
        let list = |folder: &PathBuf| {
            let files = folder.read_dir().into_iter().flatten().flatten();
            let files = files.filter_map(|it| Some((crate_of(&it.path())?, modified(&it.path())?)));
            files
                .filter(|it| it.1 < self.start)
                .map(|it| it.0)
                .collect()
        };
        let crates = self
            .earlier_crates
            .entry(file.with_file_name(""))
            .or_insert_with_key(list);
        crate_of(file).is_some_and(|it| crates.contains(&it))
    }

    fn of_script(&self, compiled_in: &str, folder: &Path) -> Option<Declared> {
        let package = package_of(compiled_in).replace('-', "_");
        let [output] = &self.script_outputs.get(&package)?[..] else {
            return None;
        };
        let text = text_of(output)?;
        let watched = text.lines().filter_map(|line| {
            let request = line.strip_prefix("cargo:")?.trim_start_matches(':');
            Some(normalized(
                &folder.join(request.strip_prefix("rerun-if-changed=")?),
            ))
        });
        let mut inputs = Vec::from_iter(watched);
        let is_always = inputs.iter().any(|it| !it.exists());
        inputs.extend(
            Path::new(compiled_in)
                .read_dir()
                .ok()?
                .flatten()
                .map(|it| it.path()),
        );
        Some(Declared {
            inputs,
            outputs: vec![output.clone()],
            is_always,
            ..Declared::default()
        })
    }

    pub fn declared(
        &mut self,
        arguments: &[String],
        folder: &Path,
        before: &Before,
    ) -> Option<Declared> {
        if let Some(compiled_in) = build_script_folder(arguments.first()?) {
            return self.of_script(compiled_in, folder);
        }
        let file = normalized(&folder.join(dependency_file(arguments)?));
        let paths = |names: Vec<String>| {
            Vec::from_iter(names.iter().map(|it| normalized(&folder.join(it))))
        };
        let [outputs, mut inputs] = read_dependencies(&file)?.map(paths);
        let name = values_of(arguments, "--crate-name").next()?;
        inputs.extend(self.script_outputs.get(name).into_iter().flatten().cloned());
        Some(Declared {
            inputs,
            outputs,
            has_new_flags: before.of(&file) == Some(None) && self.had_other_settings(&file),
            ..Declared::default()
        })
    }
}
