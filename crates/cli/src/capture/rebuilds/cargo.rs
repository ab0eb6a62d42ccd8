//! What cargo's own files say of its jobs: the sources of a crate, and what a build script watches.

use super::files::{read_dependencies, text_of};
use super::{Before, Declared};
use crate::capture::classify::{build_script_folder, normalized, package_of, values_of};
use crate::capture::follow::Observed;
use crate::capture::procfs;
use crate::capture::scratch::entries_of;
use serde_json::Value;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use walkdir::{DirEntry, WalkDir};

/// No more than this is looked at of a folder that a build script watches.
const MAX_WATCHED_FILES: usize = 50_000;

/// The environment variables that a job depends on, with their values. No value is ever stored.
type Variables = BTreeMap<String, Option<String>>;

/// Where rustc lists what it read for a crate of cargo's.
pub fn dependency_file(arguments: &[String]) -> Option<PathBuf> {
    let name = values_of(arguments, "--crate-name").next()?;
    let folder = values_of(arguments, "--out-dir").next()?;
    let hash = values_of(arguments, "-C").find_map(|it| it.strip_prefix("extra-filename="));
    Some(Path::new(folder).join(format!("{name}{}.d", hash.unwrap_or_default())))
}

fn variables_of_crate(dependency_file: &Path) -> Option<Variables> {
    let text = text_of(dependency_file)?;
    let settings = text.lines().filter_map(|it| it.strip_prefix("# env-dep:"));
    let pair = |setting: &str| match setting.split_once('=') {
        Some((name, value)) => (name.into(), Some(value.into())),
        None => (setting.into(), None),
    };
    Some(settings.map(pair).collect())
}

/// Cargo keeps these in the fingerprint of the script's run.
fn variables_of_script(out_folder: &Path) -> Option<Variables> {
    let run = out_folder.parent()?;
    let fingerprints = run.parent()?.with_file_name(".fingerprint");
    let files = entries_of(&fingerprints.join(run.file_name()?));
    let file = files
        .iter()
        .find(|it| it.extension() == Some("json".as_ref()))?;
    let fingerprint: Value = serde_json::from_str(&text_of(file)?).ok()?;
    let pair = |condition: &Value| {
        let it = &condition["RerunIfEnvChanged"];
        Some((
            it["var"].as_str()?.into(),
            it["val"].as_str().map(String::from),
        ))
    };
    Some(
        fingerprint["local"]
            .as_array()?
            .iter()
            .filter_map(pair)
            .collect(),
    )
}

/// What can be learnt of a job of cargo's only as it starts.
#[derive(Clone)]
pub struct Start {
    /// The folder that its package's build script writes to.
    out_folder: Option<PathBuf>,
    /// As they were when it last ran.
    variables: Variables,
}

impl Start {
    /// `None` unless `process` is a build script, or a rustc with a crate of cargo's.
    pub fn of(process: &Observed, arguments: &[String]) -> Option<Self> {
        if dependency_file(arguments).is_none() {
            build_script_folder(arguments.first()?)?;
        }
        let environment = procfs::read(process.pid, "environ").unwrap_or_default();
        let mut settings = environment.split(|&byte| byte == 0);
        let out_folder = settings.find_map(|it| str::from_utf8(it.strip_prefix(b"OUT_DIR=")?).ok());
        let mut start = Self {
            out_folder: out_folder.map(|it| normalized(it.as_ref())),
            variables: Variables::new(),
        };
        start.variables = start.variables_now(arguments, &process.folder);
        Some(start)
    }

    fn variables_now(&self, arguments: &[String], folder: &Path) -> Variables {
        let variables = match dependency_file(arguments) {
            Some(file) => variables_of_crate(&folder.join(file)),
            None => self.out_folder.as_deref().and_then(variables_of_script),
        };
        variables.unwrap_or_default()
    }

    /// Where cargo keeps what the build script prints. It stands for all that the script makes.
    pub fn script_output(&self) -> Option<PathBuf> {
        Some(self.out_folder.as_ref()?.with_file_name("output"))
    }
}

/// The file at `path`, or those under it. Cargo's own folder has a tag, as other caches do.
fn files_at(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_watched = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_apart = |mark| entry.file_type().is_dir() && entry.path().join(mark).exists();
        entry.depth() == 0 || !(is_hidden || is_apart("CACHEDIR.TAG") || is_apart("Cargo.toml"))
    };
    let entries = WalkDir::new(path).into_iter().filter_entry(is_watched);
    (entries.flatten().take(MAX_WATCHED_FILES)).map(DirEntry::into_path)
}

/// For the script in the folder `compiled_in`, whose package is in `folder`.
fn of_script(
    compiled_in: &str,
    folder: &Path,
    output: PathBuf,
    before: &Before,
) -> Option<Declared> {
    let text = text_of(&output)?;
    let requests = text.lines().filter_map(|line| line.strip_prefix("cargo:"));
    let requests = requests.filter_map(|it| it.trim_start_matches(':').strip_prefix("rerun-if-"));
    let paths = requests
        .clone()
        .filter_map(|it| it.strip_prefix("changed="));
    let mut watched = Vec::from_iter(paths.map(|it| normalized(&folder.join(it))));
    // A script that asks for nothing runs again after any change to its package.
    watched.extend({ requests }.next().is_none().then(|| folder.into()));
    let has_run_before = before.of(&output).flatten().is_some();
    let files = watched
        .iter()
        .filter(|_| has_run_before)
        .flat_map(|it| files_at(it));
    Some(Declared {
        inputs: files.chain(entries_of(compiled_in.as_ref())).collect(),
        outputs: vec![output],
        is_always: watched.iter().any(|it| !it.exists()),
        ..Declared::default()
    })
}

pub struct Cargo {
    start: SystemTime,
    /// For each folder, the names in it from before the build, without their hashes.
    earlier_names: HashMap<PathBuf, HashSet<String>>,
}

/// For a crate's dependency file or a build script's folder.
fn name_without_hash(path: &Path) -> Option<String> {
    let is_either = path.extension().is_none_or(|it| it == "d");
    let name = path.file_stem()?.to_str().filter(|_| is_either)?;
    Some(package_of(name).into())
}

impl Cargo {
    /// For a build that began at `start`.
    pub fn new(start: u64) -> Self {
        Self {
            start: UNIX_EPOCH + Duration::from_nanos(start),
            earlier_names: HashMap::new(),
        }
    }

    /// Cargo puts a hash of a crate's settings in its files' names, so new settings give new files.
    fn had_other_settings(&mut self, dependency_file: &Path) -> Option<bool> {
        let is_script = name_without_hash(dependency_file)?.starts_with("build_script_");
        let path = if is_script {
            dependency_file.parent()?
        } else {
            dependency_file
        };
        let is_earlier = |it: &&PathBuf| {
            let time = it.metadata().and_then(|it| it.modified());
            time.is_ok_and(|it| it < self.start)
        };
        let list = |folder: &PathBuf| {
            let all = entries_of(folder);
            all.iter()
                .filter(is_earlier)
                .filter_map(|it| name_without_hash(it))
                .collect()
        };
        let names = self.earlier_names.entry(path.parent()?.into());
        Some(
            names
                .or_insert_with_key(list)
                .contains(&name_without_hash(path)?),
        )
    }

    fn of_crate(
        &mut self,
        file: &Path,
        folder: &Path,
        start: &Start,
        before: &Before,
    ) -> Option<Declared> {
        let paths = |names: Vec<String>| {
            Vec::from_iter(names.iter().map(|it| normalized(&folder.join(it))))
        };
        let [outputs, mut inputs] = read_dependencies(file)?.map(paths);
        inputs.retain(|it| {
            !start
                .out_folder
                .as_ref()
                .is_some_and(|out| it.starts_with(out))
        });
        inputs.extend(start.script_output());
        Some(Declared {
            inputs,
            outputs,
            has_new_flags: before.of(file) == Some(None)
                && self.had_other_settings(file) == Some(true),
            ..Declared::default()
        })
    }

    pub fn declared(&mut self, process: &Observed, before: &Before) -> Option<Declared> {
        let (arguments, folder) = (&super::arguments_of(process), &process.folder);
        let start = before.start_of(process)?;
        let mut declared = match dependency_file(arguments) {
            Some(file) => self.of_crate(&normalized(&folder.join(file)), folder, start, before)?,
            None => {
                let compiled_in = build_script_folder(arguments.first()?)?;
                of_script(compiled_in, folder, start.script_output()?, before)?
            }
        };
        let mut now = start.variables_now(arguments, folder);
        now.retain(|name, value| start.variables.get(name).is_some_and(|it| it != value));
        declared.changed_variables = now.into_keys().collect();
        Some(declared)
    }
}
