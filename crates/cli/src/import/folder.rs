//! Which files of a folder to read.

use anyhow::{Context, Result, anyhow};
use std::path::{Path, PathBuf};
use timevar_profile::folder::{is_draft, is_profile};
use walkdir::{DirEntry, WalkDir};

/// The file in which `timevar serve --archive` adds up a folder's finished runs.
pub const ARCHIVE: &str = "archive.json";

/// These hold many files, and copies of any profile that was committed.
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// The profiles that processes have written directly into `folder`, their `TIMEVAR_OUT`.
pub fn stored_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
    paths.retain(|path| is_profile(path));
    paths.sort();
    Ok(paths)
}

/// The path of each repetition of a job. Those are the entries of `path` if they are all folders,
/// and otherwise `path` is the only one. Hidden files, which desktops leave in any folder that they
/// show, do not count as entries.
pub fn repetitions(path: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let is_hidden_file = |entry: &std::fs::DirEntry| {
        entry.file_name().as_encoded_bytes().starts_with(b".") && entry.path().is_file()
    };
    let entries = entries.filter(|entry| !is_hidden_file(entry));
    let mut within = Vec::from_iter(entries.map(|entry| entry.path()));
    within.sort();
    if !within.is_empty() && within.iter().all(|path| path.is_dir()) {
        within
    } else {
        vec![path.into()]
    }
}

/// One result of a search for files.
pub enum Entry {
    /// A path that the user gave. It may be a pipe.
    Named(PathBuf),
    /// A file within a folder that the user gave.
    Found(PathBuf),
    /// Something that could not be opened.
    Unreadable(anyhow::Error),
    /// The same among hidden files, where editors and other tools leave broken links.
    UnreadableHidden(anyhow::Error),
}

/// `root` itself if it is not a folder, or else the files under it. Hidden folders are searched,
/// because builds put their output there, as libtool does in `.libs`.
pub fn search(root: &Path) -> impl Iterator<Item = Entry> {
    let entries = WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    entries
        .filter_entry(|entry| entry.depth() == 0 || is_worth_reading(entry))
        .filter_map(move |entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => None,
            Ok(entry) if entry.depth() == 0 => Some(Entry::Named(entry.into_path())),
            Ok(entry) => entry
                .file_type()
                .is_file()
                .then(|| Entry::Found(entry.into_path())),
            Err(error) => Some(unreadable(root, error)),
        })
}

fn is_worth_reading(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_draft = entry.file_type().is_file() && is_draft(&name);
    !is_draft && !VERSION_CONTROL.contains(&&*name)
}

fn unreadable(root: &Path, error: walkdir::Error) -> Entry {
    let within = error.path().and_then(|path| path.strip_prefix(root).ok());
    let is_hidden = within.is_some_and(|path| {
        path.iter()
            .any(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    let error = match (error.path(), error.io_error()) {
        (Some(path), Some(cause)) => anyhow!("{}: {cause}", path.display()),
        _ => error.into(),
    };
    if is_hidden {
        Entry::UnreadableHidden(error)
    } else {
        Entry::Unreadable(error)
    }
}
