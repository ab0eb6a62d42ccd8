//! Where a report goes: a file, a pipe or a terminal.
//!
//! Invariants: no name can steer a terminal, whatever the format, while a file or a pipe gets the
//! exact text. A file that is made from whole command lines can be read only by its owner.

use crate::messages::say;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use timevar::Readable;

/// How a format treats control characters.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// Line ends and tabs lay it out.
    Text,
    /// A line end within quotes is part of a name.
    Csv,
    /// It has an escape that keeps a string's value.
    Json,
    Binary,
}

pub struct Output {
    stream: Box<dyn Write>,
    is_terminal: bool,
}

impl Output {
    fn of(stream: impl Write + IsTerminal + 'static) -> Self {
        Self {
            is_terminal: stream.is_terminal(),
            stream: Box::new(stream),
        }
    }

    pub fn standard_error() -> Self {
        Self::of(io::stderr())
    }

    /// The file at `path`, or else standard output.
    pub fn to(path: Option<&Path>, is_private: bool) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self::of(io::stdout()));
        };
        let file = create(path, is_private).with_context(|| path.display().to_string())?;
        Ok(Self::of(file))
    }

    /// Writes all that `render` writes.
    pub fn write(
        mut self,
        syntax: Syntax,
        render: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        if !self.is_terminal {
            let mut out = BufWriter::new(self.stream);
            render(&mut out)?;
            return Ok(out.flush()?);
        }
        anyhow::ensure!(
            syntax != Syntax::Binary,
            "this format is not text, so it needs a file or a pipe"
        );
        let mut text = Vec::new();
        render(&mut text)?;
        let text = escaped(&String::from_utf8_lossy(&text), syntax);
        self.stream.write_all(text.as_bytes())?;
        Ok(self.stream.flush()?)
    }
}

/// To be called when whole command lines go into a page or an export.
pub fn warn_of_command_lines() {
    say(
        "warning: this output holds whole command lines, with any secrets in them. `timevar build` stores them only with --arguments.",
    );
}

fn create(path: &Path, is_private: bool) -> io::Result<File> {
    // Someone may have the old file open. If it cannot be removed, it is made private below.
    if is_private && fs::symlink_metadata(path).is_ok_and(|it| it.is_file()) {
        let _ = fs::remove_file(path);
    }
    let mut options = File::options();
    #[cfg(unix)]
    if is_private {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let file = options.write(true).create(true).truncate(true).open(path)?;
    #[cfg(unix)]
    if is_private && file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

/// `text` with whatever could steer a terminal written as an escape.
fn escaped(text: &str, syntax: Syntax) -> String {
    let (mut shown, mut is_in_quotes) = (String::new(), false);
    for character in text.chars() {
        is_in_quotes ^= character == '"';
        let is_plain = match character {
            ' '..='~' => true,
            '\n' => syntax != Syntax::Csv || !is_in_quotes,
            '\t' => syntax != Syntax::Csv,
            _ => false,
        };
        if is_plain {
            shown.push(character);
            continue;
        }
        let readable = Readable(&*character.encode_utf8(&mut [0; 4])).to_string();
        if syntax == Syntax::Json && readable.starts_with('\\') {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown += &readable;
        }
    }
    shown
}
