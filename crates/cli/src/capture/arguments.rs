//! What is stored of a process's command line, any word of which may be a secret.
//!
//! Invariant: unless the user asks for everything, a word is stored only if it is known to be the
//! name of a file or one of the flags in `flags`. Whatever is not understood is left out.

use super::classify::{Invocation, file_name};
use super::flags;
use super::kind::Kind;
use itertools::Itertools;
use std::borrow::Cow;
use std::path::Path;
use timevar_profile::program_of;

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
    /// For a compile, what tells it from another of the same subject.
    pub variant: Option<String>,
}

impl Kept {
    /// `executable` is the file that the kernel ran, or is empty if that is not known. `given` has its
    /// response files expanded, and `typed` is the same command line with only their names.
    pub fn describe(self, given: &Invocation, typed: &[String], executable: &Path) -> Description {
        let mut arguments = given.arguments.to_vec();
        if let Some(first) = arguments.first_mut() {
            *first = program_of(first.as_ref(), executable, given.folder);
        }
        let invocation = Invocation {
            arguments: &arguments,
            ..*given
        };
        let (kind, subject) = invocation.classify();
        let command = match (self, arguments.first()) {
            (_, None) => String::new(),
            (Self::Nothing, Some(program)) => file_name(program).into(),
            (Self::Understood, _) => understood(&invocation, kind),
            (Self::Everything, _) => typed.iter().map(|word| quoted(word)).join(" "),
        };
        Description {
            command,
            kind,
            subject,
            variant: (kind == Kind::Compile)
                .then(|| invocation.variant())
                .flatten(),
        }
    }
}

fn quoted(word: &str) -> Cow<'_, str> {
    // Only a zero byte cannot be quoted, and no argument has one.
    shlex::try_quote(word).unwrap_or_default()
}

/// The command line, with a mark for each stretch of words that were not understood.
fn understood(invocation: &Invocation, kind: Kind) -> String {
    let words = invocation.arguments;
    let makes_code = matches!(kind, Kind::Compile | Kind::Link | Kind::Archive);
    let (script, output) = (invocation.script_index(), invocation.output_index());
    let output = output.filter(|_| makes_code);
    let is_file =
        |at| Some(at) == script || Some(at) == output || (makes_code && invocation.is_input(at));
    let is_in_pair = |at: usize| {
        let pairs = words[at - 1..].windows(2).take(2);
        { pairs }.any(|pair| flags::is_pair(&pair[0], &pair[1]))
    };
    let is_flag = |at: usize| match kind {
        Kind::Tool => flags::is_of_a_tool(&words[at]) || is_in_pair(at),
        _ if makes_code => {
            flags::is_of_a_compiler(&words[at]) || is_in_pair(at) || Some(at + 1) == output
        }
        _ => false,
    };
    let stored = words.iter().enumerate().map(|(at, word)| match at {
        0 => Some(quoted(file_name(word))),
        _ if is_flag(at) => Some(word.into()),
        _ if kind == Kind::Link && flags::names_a_thinlto_cache(word) => {
            Some(flags::THINLTO_CACHE.into())
        }
        _ => is_file(at).then(|| quoted(word)),
    });
    let stored = stored.dedup_by(|a, b| a.is_none() && b.is_none());
    stored.map(|word| word.unwrap_or(LEFT_OUT.into())).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Describes `command` as run in a folder that has a few files, by the executable `/opt/NAME`.
    fn describe(command: &str, name: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        for file in ["here.c", "gen.py", "data"] {
            std::fs::write(folder.path().join(file), "").unwrap();
        }
        let invocation = Invocation {
            arguments: &shlex::split(command).unwrap(),
            folder: folder.path(),
            root: folder.path(),
        };
        let it = Kept::Understood.describe(&invocation, &[], &Path::new("/opt").join(name));
        format!("{} {}: {}", it.kind.name(), it.subject, it.command)
    }

    #[test]
    fn only_files_and_known_flags_are_kept() {
        for (command, expected) in [
            (
                "cc -O2 -flto=auto -DKEY=x -c a.c -o a.o",
                "compile a.c: cc -O2 -flto=auto … -c a.c -o a.o",
            ),
            (
                "cc -Osecret -flto=secret -std=secret -fsecret -Wsecret -march=secret -c a.c",
                "compile a.c: cc … -c a.c",
            ),
            (
                "cc -D secret.c -Xclang secret.c --new secret.h -c a.c",
                "compile a.c: cc … -c a.c",
            ),
            (
                "cc -Xclang -include -Xclang here.c -c a.c",
                "compile a.c: cc … -c a.c",
            ),
            ("cc --new here.c -c", "compile here.c: cc … here.c -c"),
            (
                "cc a.o https://me:secret@host/b.o @secret.o -lsecret -o 'my app'",
                "link my app: cc a.o … -o 'my app'",
            ),
            (
                "ld.lld --thinlto-jobs=2 --thinlto-cache-dir=secret --thinlto-jobs=secret -o app",
                "link app: ld.lld --thinlto-jobs=2 --thinlto-cache-dir=… … -o app",
            ),
            ("cc a.o -o KEY=secret", "link (unnamed): cc a.o …"),
            ("send-cc secret.c -o secret", "link (unnamed): send-cc …"),
            ("ccache send-ld -o secret", "link (unnamed): ccache …"),
            ("new-gcc -c here.c", "compile here.c: new-gcc -c here.c"),
            ("send-ar secret.a", "archive send-ar: send-ar …"),
            ("ar qc libz.a a.o", "archive libz.a: ar … libz.a a.o"),
            (
                "rustc --cfg secret.rs -C opt-level=3 -C metadata=secret -O a.rs",
                "compile a.rs: rustc … -C opt-level=3 … -O a.rs",
            ),
            (
                "make -j 8 KEY=secret secret -j 123456 all",
                "tool make: make -j 8 … -j … all",
            ),
            ("send -O2 -o secret here.c", "run send: send …"),
            ("cmake -E secret", "run cmake -E: cmake …"),
            ("cmake -E echo -P secret", "run cmake -E echo: cmake …"),
            (
                "cmake --build . -- -P secret",
                "tool cmake: cmake --build …",
            ),
            (
                "python3 -W ignore gen.py secret",
                "run gen.py: python3 … gen.py …",
            ),
            ("python3 -m send data", "run send: python3 …"),
            ("python3 gone.py data", "run python3: python3 …"),
            ("sh -euc secret data", "shell sh: sh …"),
        ] {
            let name = command.split(' ').next().unwrap();
            assert_eq!(describe(command, name), expected);
        }
    }

    #[test]
    fn a_first_argument_that_names_no_file_gives_way_to_the_executable() {
        for title in ["secret", "'send --key secret'", "secret/send", "secret-cc"] {
            assert_eq!(describe(title, "send (deleted)"), "run send: send");
        }
        assert_eq!(describe("sh", "busybox"), "shell sh: sh");
    }
}
