//! What all probes share: which one a program gets, what it may know, and the plan that it gives.

use super::clang;
use super::program::Program;
use crate::capture::cache::digest;
use crate::capture::scratch::Scratch;
use crate::capture::tracee::Additions;
use crate::compiler_log::Tool;
use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

/// GCC's compilers for C, C++, Fortran and link-time optimisation.
pub const GCC_COMPILERS: [&str; 4] = ["cc1", "cc1plus", "f951", "lto1"];
/// The JDK's programs that run for long enough to be worth timing.
const JDK_TOOLS: [&str; 6] = ["java", "javac", "javadoc", "jar", "jlink", "jshell"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Probe {
    Gcc,
    Clang,
    Lld,
    Rustc,
    Node,
    Java,
}

/// Which programs are to time themselves, and where their results go.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub probes: Vec<Probe>,
    /// The user has asked for V8's own log.
    pub logs_deoptimisations: bool,
    pub scratch: Scratch,
    /// The folder that processes store their profiles in, if it is not within `scratch`.
    #[serde(with = "as_bytes")]
    pub output: Option<PathBuf>,
}

/// A path need not be text, which serde's own form for it asks.
mod as_bytes {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use std::ffi::OsString;
    use std::path::PathBuf;

    pub fn serialize<S: Serializer>(path: &Option<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
        path.as_ref().map(|it| it.as_os_str()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::<OsString>::deserialize(from)?.map(PathBuf::from))
    }
}

impl Setup {
    /// Where profiles go. It is made again if the command has cleaned it away.
    pub fn profile_folder(&self) -> Result<PathBuf> {
        let Some(output) = &self.output else {
            return self.scratch.folder("profiles");
        };
        std::fs::create_dir_all(output).map_err(|it| anyhow!("{}: {it}", output.display()))?;
        Ok(output.clone())
    }

    /// The probe for the program in the file at `path`, whatever name it was started under.
    pub fn probe_for(&self, path: &Path) -> Option<Probe> {
        let name = path.file_name()?.to_str()?;
        let unversioned =
            name.trim_end_matches(|it: char| it.is_ascii_digit() || ".-".contains(it));
        let probe = match unversioned {
            _ if GCC_COMPILERS.contains(&name) => Probe::Gcc,
            "clang" | "clang++" => Probe::Clang,
            "lld" | "ld.lld" | "rust-lld" => Probe::Lld,
            "rustc" => Probe::Rustc,
            "node" | "nodejs" => Probe::Node,
            _ if JDK_TOOLS.contains(&name) => Probe::Java,
            _ => return None,
        };
        self.probes.contains(&probe).then_some(probe)
    }
}

/// Where a compiler's or a linker's log will be.
pub enum Place {
    /// In a file in the process's memory, whose path is to be joined to the last of the added arguments.
    Memory,
    /// In a folder of ours.
    Folder(PathBuf),
    /// In the build's tree, from where it has to be taken away.
    Stray(PathBuf),
    /// The build asks for this trace itself, so it is copied.
    Theirs(PathBuf),
}

pub struct Log {
    pub tool: Tool,
    pub place: Place,
    /// What the program works on.
    pub subject: String,
}

#[derive(Default)]
pub struct Plan {
    pub additions: Additions,
    /// GCC's plugin and the JITs have none, since their files are found by looking in a folder.
    pub log: Option<Log>,
    /// What the user should know of the effects.
    pub note: Option<&'static str>,
}

/// What programs said when they were asked, so that each question is put once. An error is kept as its text.
#[derive(Default)]
pub struct Answers {
    known: HashMap<String, Result<Arc<str>, String>>,
    /// Where wrappers keep them for one another, since each wrapper is a process of its own.
    folder: Option<PathBuf>,
}

impl Answers {
    pub fn kept_in(folder: PathBuf) -> Self {
        Self {
            folder: Some(folder),
            ..Self::default()
        }
    }

    pub fn to(
        &mut self,
        question: impl Hash,
        ask: impl FnOnce() -> Result<String>,
    ) -> Result<Arc<str>> {
        let entry = self
            .known
            .entry(digest(question))
            .or_insert_with_key(|name| {
                let file = self.folder.as_ref().map(|folder| folder.join(name));
                // A file that is still being written is not valid JSON, so the question is put again.
                let stored = (file.as_ref())
                    .and_then(|it| serde_json::from_slice(&std::fs::read(it).ok()?).ok());
                let answer: Result<String, String> = stored.unwrap_or_else(|| {
                    let answer = ask().map_err(|error| format!("{error:#}"));
                    file.map(|it| std::fs::write(it, serde_json::json!(answer).to_string()));
                    answer
                });
                answer.map(Arc::from)
            });
        entry.clone().map_err(|cause| anyhow!(cause))
    }

    /// As [`Program::has_mark`].
    pub fn has_mark(&mut self, program: &Program, pattern: &str) -> bool {
        let look = || {
            program
                .has_mark(pattern)
                .then(String::new)
                .ok_or(anyhow!(""))
        };
        self.to((program.version, pattern), look).is_ok()
    }
}

pub struct Planner<'a> {
    pub setup: &'a Setup,
    pub answers: Answers,
    pub clang_jobs: clang::KnownJobs,
    /// When the last plan had to wait for a plugin to be built, if it did.
    pub pause: Option<Range<Instant>>,
}

impl<'a> Planner<'a> {
    pub fn new(setup: &'a Setup, answers: Answers) -> Self {
        Self {
            setup,
            answers,
            clang_jobs: Default::default(),
            pause: None,
        }
    }
}

/// The note for a program that runs as it is.
pub fn untimed(program: &Path, cause: &anyhow::Error) -> String {
    let cause = format!("{cause:#}").replace('\n', " ");
    format!("Some work of {} was not timed: {cause}.", program.display())
}
