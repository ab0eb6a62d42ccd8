//! Reading the words that a program gets from files and variables, and not on its command line.

use anyhow::{Context, Result, ensure};
use std::path::Path;

/// Response files that go deeper than this are taken to include themselves.
const MAX_DEPTH: usize = 16;
const MAX_BYTES: u64 = 64 << 20;
const UNREADABLE: &str = "it takes flags from a file that timevar cannot read as it does";

/// Splits as GCC and LLVM do: at spaces, with both kinds of quotes, and a backslash to escape. Unlike
/// a shell, they have no comments.
pub fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                word.get_or_insert_default();
                quote = Some(character);
            }
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// The text of a file of flags, or `None` if there is no such file. Reading a pipe would take its
/// content from the program, and a name such as `/dev/stdin` means another file to us, so those fail.
pub fn read(path: &Path) -> Result<Option<String>> {
    let is_of_the_process = ["/proc", "/dev/fd", "/dev/stdin"].map(|it| path.starts_with(it));
    ensure!(!is_of_the_process.contains(&true), UNREADABLE);
    let Ok(file) = path.metadata() else {
        return Ok(None);
    };
    ensure!(file.is_file() && file.len() <= MAX_BYTES, UNREADABLE);
    let text = std::fs::read_to_string(path).ok();
    let text = text.filter(|it| !it.contains('\0')).context(UNREADABLE)?;
    Ok(Some(text.trim_start_matches('\u{feff}').into()))
}

fn expand(words: &[String], folder: &Path, depth: usize, all: &mut Vec<String>) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, UNREADABLE);
    for word in words {
        let file = word.strip_prefix('@').map(|name| read(&folder.join(name)));
        match file.transpose()?.flatten() {
            Some(text) => expand(&split(&text), folder, depth + 1, all)?,
            None => all.push(word.clone()),
        }
    }
    Ok(())
}

/// `words`, with the content of each `@FILE` in its place. `folder` is the program's working folder.
pub fn with_response_files(words: &[String], folder: &Path) -> Result<Vec<String>> {
    let mut all = Vec::new();
    expand(words, folder, 0, &mut all).map(|()| all)
}

#[cfg(test)]
mod tests {
    #[test]
    fn nested_files_are_read_and_pipes_and_loops_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
        write("outer", "\u{feff}-c 'a b.c'\r\n@inner # \"\" @missing");
        write("inner", r#"-D"x=\"y\"""#);
        write("loop", "@loop");
        nix::unistd::mkfifo(&folder.path().join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        let expand = |word: &str| super::with_response_files(&[word.into()], folder.path());
        let words = ["-c", "a b.c", "-Dx=\"y\"", "#", "", "@missing"];
        assert_eq!(expand("@outer").unwrap(), words);
        assert!(
            ["@loop", "@pipe", "@/dev/stdin"]
                .iter()
                .all(|it| expand(it).is_err())
        );
    }
}
