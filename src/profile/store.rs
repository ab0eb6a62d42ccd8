//! Runs as JSON, in memory and in files. `docs/format.md` describes the format.
//!
//! Invariants: a file is written whole or not at all, and a run that was read has been checked, so
//! its indexes can be followed without a panic. A field may be added to version 1 only if it is
//! optional, and a variant may not be added to a stored enum, because earlier releases refuse it.

use super::command::CommandRecord;
use super::id::random_id;
use super::row::Under;
use super::run::Run;
use crate::os;
use serde::{Deserialize, Serialize};
use std::borrow::Borrow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

const FORMAT: &str = "timevar-profile";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Stored<Runs> {
    format: String,
    version: u32,
    runs: Runs,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    commands: Vec<CommandRecord>,
}

/// What all versions of the format have.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// All that one or more stored profiles hold.
#[derive(Default)]
pub(super) struct Contents {
    pub runs: Vec<Run>,
    pub commands: Vec<CommandRecord>,
}

/// Why a profile could not be read or written.
#[derive(Debug)]
pub struct Error {
    path: Option<PathBuf>,
    cause: String,
}

impl Error {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self {
            path: None,
            cause: cause.to_string(),
        }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self {
            path: Some(path.into()),
            ..self
        }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

/// The offset of the next object that opens with one of a stored profile's keys.
fn find_start(text: &str) -> Option<usize> {
    text.match_indices('{').map(|(at, _)| at).find(|&at| {
        let rest = text[at + 1..].trim_start();
        let value_of = |key| {
            Some(
                rest.strip_prefix(key)?
                    .trim_start()
                    .strip_prefix(':')?
                    .trim_start(),
            )
        };
        let names_us = |value: &str| {
            value
                .get(1..)
                .is_some_and(|value| value.starts_with(FORMAT))
        };
        // Another program may have put the keys in another order.
        let reordered = at == 0
            && ["\"commands\"", "\"runs\"", "\"version\""]
                .into_iter()
                .any(|key| value_of(key).is_some());
        value_of("\"format\"").is_some_and(names_us) || (reordered && text.contains(FORMAT))
    })
}

/// Which invariant a run from a file breaks, if any. The rest of the crate relies on all of these.
fn broken_invariant(run: &Run) -> Option<&'static str> {
    if run
        .omitted_calls
        .keys()
        .any(|phase| !run.phases.contains_key(phase))
    {
        return Some("omitted calls name a phase that their run lacks");
    }
    if run.front_end.as_ref().is_some_and(|it| !it.is_valid()) {
        return Some("the includes of a source file are out of order");
    }
    for thread in &run.threads {
        let mut phases = thread
            .rows
            .iter()
            .map(|row| row.phase)
            .chain(thread.open.iter().map(|open| open.0));
        if phases.any(|phase| !run.phases.contains_key(&phase)) {
            return Some("a row names a phase that its run lacks");
        }
        for (index, row) in (0..).zip(&thread.rows) {
            if matches!(row.parent, Under::Row(parent) if parent >= index) {
                return Some("a row comes before its parent");
            }
            if !row.histogram.is_valid() || row.extremes_ns.is_some_and(|(min, max)| min > max) {
                return Some("a row's call lengths are out of order or range");
            }
        }
    }
    None
}

/// Reads the profile at the start of `text`. Gives it with its length in bytes.
fn read_first(text: &str) -> Result<(Stored<Vec<Run>>, usize), String> {
    fn first<'a, T: Deserialize<'a>>(text: &'a str) -> Result<(T, usize), String> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        match values.next().ok_or("the profile is empty")? {
            Ok(stored) => Ok((stored, values.byte_offset())),
            Err(error) if error.is_eof() => Err(format!("the profile is cut short: {error}")),
            Err(error) => Err(format!("the profile is damaged: {error}")),
        }
    }
    let runs = first::<Stored<Vec<Run>>>(text);
    // A profile of a later version may fail to parse. Its version then explains the failure better
    // than the parser's error does, so it is read on its own.
    let version = match &runs {
        Ok((stored, _)) => stored.version,
        Err(_) => first::<Header>(text)?.0.version,
    };
    if version != VERSION {
        return Err(format!(
            "the profile has format version {version}, and this timevar reads up to {VERSION}"
        ));
    }
    let (stored, length) = runs?;
    let mut builds = stored.commands.iter().flat_map(|command| &command.build);
    if !builds.all(|build| build.is_valid()) {
        return Err("the profile is damaged: a build's processes are out of order".into());
    }
    match stored.runs.iter().find_map(broken_invariant) {
        Some(fault) => Err(format!("the profile is damaged: {fault}")),
        None => Ok((stored, length)),
    }
}

/// The stored form of `runs`: one line of JSON.
pub(super) fn to_json(runs: &[Run], commands: &[CommandRecord]) -> String {
    let stored = Stored {
        format: FORMAT.into(),
        version: VERSION,
        runs,
        commands: commands.to_vec(),
    };
    serde_json::to_string(&stored).expect("every key of a profile is a string or a number")
}

/// The contents of every profile in `text`. Other text around the profiles is ignored.
pub(super) fn from_json(text: &str) -> Result<Contents, Error> {
    let (mut rest, mut found) = (text.trim_start_matches('\u{feff}').trim_start(), None);
    while let Some(start) = find_start(rest) {
        let (more, length) = read_first(&rest[start..]).map_err(Error::new)?;
        let all = found.get_or_insert_with(Contents::default);
        all.runs.extend(more.runs);
        all.commands.extend(more.commands);
        rest = &rest[start + length..];
    }
    found.ok_or_else(|| Error::new("not a timevar profile"))
}

pub(super) fn load(path: &Path) -> Result<Contents, Error> {
    let read = || {
        let file = File::open(path)?;
        let mut bytes = Vec::new();
        // A pipe has no length to check beforehand, so the read has a limit too.
        if file.metadata()?.len() > MAX_FILE_BYTES
            || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
        {
            return Err(io::Error::other(
                "larger than the limit of 1 GiB for a profile",
            ));
        }
        Ok(bytes)
    };
    os::without_cancellation(read)
        .map_err(Error::new)
        .and_then(|bytes| from_json(&String::from_utf8_lossy(&bytes)))
        .map_err(|error| error.in_file(path))
}

/// Writes a profile, whole or not at all. Only one of its runs has to be in memory at a time. If
/// it holds whole command lines, only its owner can read it.
pub fn save_profile(
    path: &Path,
    runs: impl IntoIterator<Item = io::Result<impl Borrow<Run>>>,
    commands: &[CommandRecord],
) -> Result<(), Error> {
    let is_private = commands
        .iter()
        .any(CommandRecord::holds_whole_command_lines);
    replace(path, is_private, |out| {
        write!(
            out,
            "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\"runs\":["
        )?;
        for (index, run) in runs.into_iter().enumerate() {
            out.write_all(if index == 0 { b"" } else { b"," })?;
            serde_json::to_writer(&mut *out, run?.borrow())?;
        }
        out.write_all(b"]")?;
        if !commands.is_empty() {
            out.write_all(b",\"commands\":")?;
            serde_json::to_writer(&mut *out, commands)?;
        }
        writeln!(out, "}}")
    })
}

/// Replaces the file at `path` with what `write` writes. It goes to a hidden file in the same folder
/// first, which is then renamed, so a reader sees either the old file or the whole of the new one.
pub(crate) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    replace(path, false, write)
}

/// Options for writing a file that, if it is new and private, only its owner can ever have opened.
/// Outside Unix, a file has the rights that its folder gives it.
pub fn options_for_writing(is_private: bool) -> OpenOptions {
    let mut options = File::options();
    options.write(true);
    if is_private {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options
}

fn replace(
    path: &Path,
    is_private: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let attempt = |draft: &Path| {
        let file = options_for_writing(is_private)
            .create_new(true)
            .open(draft)?;
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()?;
        fs::rename(draft, path)
    };
    os::without_cancellation(|| {
        let draft = path.with_file_name(format!(".{}.tmp", random_id()));
        attempt(&draft).inspect_err(|_| _ = fs::remove_file(&draft))
    })
    .map_err(|error| Error::new(error).in_file(path))
}
