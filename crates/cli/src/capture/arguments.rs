//! What is stored of a process's command line, any word of which may be a secret.

use super::classify::{Invocation, file_name};
use super::kind::Kind;
use std::path::Path;

/// Stands for one or more words that were not stored.
const LEFT_OUT: &str = "…";

/// Which arguments are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Kept {
    Nothing,
    /// Those that are known to be harmless.
    Understood,
    Everything,
}

/// All that is stored of one command line.
pub struct Description {
    pub command: String,
    pub kind: Kind,
    pub subject: String,
}

impl Kept {
    /// `executable` is the file that the kernel ran, or is empty if that is not known.
    pub fn describe(self, invocation: &Invocation, executable: &Path) -> Description {
        let (kind, subject) = invocation.classify();
        let words = invocation.arguments;
        let executable = executable.to_string_lossy();
        let program = file_name(words.first().map_or(&*executable, String::as_str));
        let command = match self {
            // Only a zero byte cannot be quoted, and no argument has one.
            Self::Everything => {
                shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
            }
            Self::Understood if words.len() > 1 => format!("{program} {LEFT_OUT}"),
            Self::Understood | Self::Nothing => program.into(),
        };
        Description {
            command,
            kind,
            subject,
        }
    }
}
