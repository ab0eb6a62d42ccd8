//! A program that is about to run, and what can be found out about it.

use super::words;
use crate::capture::executable::sections_match;
use crate::capture::procfs::{self, FileVersion, Status};
use anyhow::{Context, Result, ensure};
use nix::libc;
use nix::sys::signal::{SIGALRM, SigSet};
use nix::unistd::{Pid, getpid};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

/// A question to a program is given up after this many seconds, since the command waits for it.
const PATIENCE_SECONDS: u32 = 20;

/// With less than these, our log or our library could be what takes a program over its limit.
const LEAST_LIMITS: [(libc::c_int, u64, &str); 4] = [
    (libc::RLIMIT_FSIZE as _, 1 << 30, "the size of its files"),
    (libc::RLIMIT_AS as _, 1 << 30, "its memory"),
    (libc::RLIMIT_DATA as _, 1 << 30, "its memory"),
    (libc::RLIMIT_NOFILE as _, 64, "its open files"),
];

pub struct Program {
    pub pid: Pid,
    /// Its file, with links resolved.
    pub path: PathBuf,
    pub version: FileVersion,
    pub folder: PathBuf,
    /// Its name and then its arguments, as they were given.
    pub words: Vec<String>,
    pub variables: BTreeMap<OsString, OsString>,
}

/// A process's rights, and its view of files and of other processes.
fn surroundings(pid: Pid) -> String {
    let links = ["root", "ns/mnt", "ns/pid"].map(|link| procfs::path(pid, link).read_link().ok());
    let status = Status::of(pid);
    format!("{links:?} {:?}", status.as_ref().map(Status::rights))
}

fn soft_limit(pid: Pid, resource: libc::c_int) -> Option<u64> {
    let mut limit = libc::rlimit64 {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: with no new limit, the call only writes to `limit`.
    let result =
        unsafe { libc::prlimit64(pid.as_raw(), resource as _, std::ptr::null(), &mut limit) };
    (result == 0).then_some(limit.rlim_cur)
}

impl Program {
    /// The process `pid` has loaded the file at `path`, or is this one and is about to.
    pub fn new(pid: Pid, path: PathBuf, folder: PathBuf, words: Vec<String>) -> Option<Self> {
        let environment = procfs::read(pid, "environ")?;
        let variables = environment.split(|&byte| byte == 0).filter_map(|variable| {
            let (name, value) = variable.split_at(variable.iter().position(|&byte| byte == b'=')?);
            let [name, value] = [name, &value[1..]].map(|it| OsStr::from_bytes(it).into());
            Some((name, value))
        });
        let file = match pid == getpid() {
            true => path.metadata(),
            false => procfs::path(pid, "exe").metadata(),
        };
        Some(Self {
            pid,
            version: procfs::version_of(&file.ok()?),
            path,
            folder,
            words: Some(words).filter(|words| !words.is_empty())?,
            // Of two variables with one name, programs get the first.
            variables: variables.rev().collect(),
        })
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(OsStr::new(name))?;
        Some(value.to_string_lossy().into())
    }

    /// Fails unless it can reach our files as we do, and can spare what an addition costs. No question
    /// may be put to it before this, since that runs its code with our rights.
    pub fn check_surroundings(&self) -> Result<()> {
        static OURS: LazyLock<String> = LazyLock::new(|| surroundings(getpid()));
        let is_like_us = self.pid == getpid() || surroundings(self.pid) == *OURS;
        ensure!(is_like_us, "it runs as another user or in a sandbox");
        for (resource, least, what) in LEAST_LIMITS {
            let is_enough = soft_limit(self.pid, resource).is_some_and(|limit| limit >= least);
            ensure!(is_enough, "it runs with a low limit on {what}");
        }
        Ok(())
    }

    /// Its words, with the content of each response file in the place of its `@FILE`.
    pub fn expanded_words(&self) -> Result<Vec<String>> {
        words::with_response_files(&self.words, &self.folder)
    }

    /// Whether its file has a text or needs a library that matches `pattern`. That tells a compiler
    /// from a proxy of the same name, such as rustup or ccache, which is left to start the real one.
    pub fn has_mark(&self, pattern: &str) -> bool {
        let pattern = regex::bytes::Regex::new(pattern).expect("a valid pattern");
        sections_match(&self.path, &[".dynstr", ".rodata"], &pattern)
    }

    /// A command for another copy of the program, under the same name and in the same surroundings.
    pub fn another(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(&self.words[0]).current_dir(&self.folder);
        command.env_clear().envs(&self.variables);
        command.env("TIMEVAR", "off").env("LC_ALL", "C");
        command
    }
}

/// Runs a program to learn something from its output.
pub fn ask(command: &mut Command) -> Result<Output> {
    let limit_time = || {
        crate::capture::relay::set_ignored(SIGALRM as i32, false);
        nix::unistd::alarm::set(PATIENCE_SECONDS);
        Ok(SigSet::empty().thread_set_mask()?)
    };
    // SAFETY: these calls are allowed between `fork` and `exec`.
    let output = unsafe { command.pre_exec(limit_time) }
        .stdin(Stdio::null())
        .output();
    let output =
        output.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        output.status.code().is_some(),
        "it gave no answer when asked about itself"
    );
    Ok(output)
}

/// What `command` prints on its standard output.
pub fn answer(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&ask(command)?.stdout).into())
}

/// The error for an option whose effect beside ours is not known. Its value could be a secret.
pub fn unknown(option: &str) -> anyhow::Error {
    let is_of_name = |it: &char| it.is_ascii_alphabetic() || "-+_.".contains(*it);
    let (prefix, rest) = option.split_at(if option.starts_with("-XX:") { 4 } else { 0 });
    let name = String::from_iter(rest.chars().take_while(is_of_name).take(40));
    anyhow::anyhow!("timevar cannot be sure that its own flags are harmless beside {prefix}{name}")
}
