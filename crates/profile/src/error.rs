//! The one error of this crate.

use std::fmt;
use std::path::{Path, PathBuf};

/// Why a profile could not be read or written.
#[derive(Debug)]
pub struct Error {
    path: Option<PathBuf>,
    cause: String,
}

impl Error {
    /// An error that prints as `cause`.
    pub fn new(cause: impl ToString) -> Self {
        Self {
            path: None,
            cause: cause.to_string(),
        }
    }

    /// The error for a stored profile that breaks a rule of its format.
    pub fn damaged(fault: impl fmt::Display) -> Self {
        Self::new(format!("the profile is damaged: {fault}"))
    }

    /// The same error, printed after the name of the file that it concerns.
    pub fn in_file(self, path: &Path) -> Self {
        Self {
            path: Some(path.into()),
            ..self
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
