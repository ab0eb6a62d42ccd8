//! What one run of a row did, and how two runs differ.

use crate::row::{End, Row};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The type and permissions of each entry, and its contents or the target of its link.
pub type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// `folder` and everything in it, named from `root`.
pub fn files_under(root: &Path, folder: &Path) -> Files {
    let entries = walkdir::WalkDir::new(root.join(folder)).into_iter();
    let entries = entries.flatten().map(|entry| {
        let path = entry.path();
        let contents = match entry.file_type() {
            kind if kind.is_file() => std::fs::read(path).unwrap(),
            kind if kind.is_symlink() => path.read_link().unwrap().into_os_string().into_vec(),
            _ => Vec::new(),
        };
        let name = path.strip_prefix(root).unwrap().into();
        (name, (entry.metadata().unwrap().mode(), contents))
    });
    entries.collect()
}

pub struct Outcome {
    pub end: End,
    pub wall: Duration,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What timevar itself printed.
    pub report: String,
    pub files: Files,
    pub has_written: bool,
}

/// Shows both sides around the first byte in which they differ.
fn contrast(what: &str, old: &[u8], new: &[u8]) -> Option<String> {
    let at = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let excerpt = |bytes: &[u8]| {
        let part = &bytes[at.saturating_sub(30)..bytes.len().min(at + 130)];
        let text = part.escape_ascii().to_string().replace(r"\x00", ".");
        format!("\"{text}\" ({} bytes)", bytes.len())
    };
    (old != new).then(|| {
        format!(
            "{what} at byte {at}: {} became {}",
            excerpt(old),
            excerpt(new)
        )
    })
}

/// A shared standard error, without the lines that timevar prints before it starts the command.
fn after_notices(stderr: &[u8]) -> &[u8] {
    let lines = stderr.split_inclusive(|&byte| byte == b'\n');
    let notices = lines.take_while(|line| line.starts_with(b"timevar: "));
    &stderr[notices.map(<[u8]>::len).sum()..]
}

impl Outcome {
    /// A row that broke before it got to its point would do the same under timevar, and so pass.
    pub fn is_as_intended(&self, row: &Row) -> Result<(), String> {
        let printed = [&*self.stdout, &self.stderr].concat();
        let printed = String::from_utf8_lossy(&printed);
        let why = if self.end != row.end {
            format!("it ended with {:?}, not {:?}", self.end, row.end)
        } else if !printed.contains(row.says) {
            format!("it did not say {:?}", row.says)
        } else if row.end != End::Status(0) && row.says.is_empty() {
            "a row that fails must give the text that shows why".into()
        } else if printed.is_empty() && !self.has_written {
            "it printed and wrote nothing".into()
        } else {
            return Ok(());
        };
        Err(format!("{why}\n{printed}"))
    }

    /// A line for each way in which `new` differs from this run.
    pub fn differences(&self, new: &Self, row: &Row, with_files: bool) -> Vec<String> {
        let mut lines = Vec::new();
        if self.end != new.end {
            lines.push(format!("{:?} became {:?}", self.end, new.end));
        }
        lines.extend(contrast("stdout", &self.stdout, &new.stdout));
        if !(row.is_direct && after_notices(&new.stderr).starts_with(&self.stderr)) {
            lines.extend(contrast("stderr", &self.stderr, &new.stderr));
        }
        if !with_files {
            return lines;
        }
        for path in BTreeSet::from_iter(self.files.keys().chain(new.files.keys())) {
            let name = path.to_string_lossy();
            lines.extend(match (self.files.get(path), new.files.get(path)) {
                (None, _) => Some(format!("{name} was left behind")),
                (_, None) => Some(format!("{name} is missing")),
                (Some((old, _)), Some((new, _))) if old != new => {
                    Some(format!("the mode of {name}, {old:o}, became {new:o}"))
                }
                _ if row.varying.iter().any(|ending| name.ends_with(ending)) => None,
                (Some((_, old)), Some((_, new))) => contrast(&name, old, new),
            });
        }
        lines
    }
}
