//! The files that a command line names, and their time stamps.

use super::cargo;
use crate::capture::classify::{file_name, normalized, values_of};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// In nanoseconds since 1970. Only an ordinary file has one.
pub fn modified(file: &Path) -> Option<u64> {
    let metadata = file.metadata().ok().filter(|it| it.is_file())?;
    let time = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(time.as_nanos() as u64)
}

/// Only an ordinary file is read, since reading a pipe could take for ever.
pub fn text_of(file: &Path) -> Option<String> {
    let bytes = std::fs::read(Some(file).filter(|it| it.is_file())?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

pub fn ends_in(file: &Path, endings: &[&str]) -> bool {
    (file.extension()).is_some_and(|ending| endings.iter().any(|it| ending == *it))
}

pub fn is_source(file: &Path) -> bool {
    let endings = [
        "c", "cc", "cp", "cpp", "cxx", "c++", "C", "cppm", "m", "mm", "cu", "S", "s",
    ];
    ends_in(file, &endings)
}

/// Every word that could be a file's name, also within a shell's code.
pub fn named_in(arguments: &[String], folder: &Path) -> Vec<PathBuf> {
    let is_separator = |it: char| it.is_whitespace() || "<>|&;()'\"=,".contains(it);
    let is_code =
        |at: usize| at > 0 && arguments[at - 1].ends_with('c') && at + 1 == arguments.len();
    let mut words = Vec::new();
    for (at, word) in arguments.iter().enumerate() {
        if !word.starts_with(['-', '@']) && (at > 0 || word.contains('/')) {
            words.push(&**word);
        }
        if is_code(at) || (word.contains('=') && !word.starts_with("-D")) {
            words.extend(word.split(is_separator).filter(|it| !it.starts_with('-')));
        }
    }
    let words = words.into_iter().filter(|it| (1..4096).contains(&it.len()));
    words.map(|it| normalized(&folder.join(it))).collect()
}

/// What a compiler, a linker or an archiver with these arguments would write.
pub fn outputs_of(arguments: &[String], folder: &Path) -> Vec<PathBuf> {
    let program = file_name(arguments.first().map_or("", |it| it));
    let words = arguments.iter().skip(1).map(Path::new);
    let is_archiver = program.split('-').any(|it| it == "ar" || it == "ranlib");
    let outputs: Vec<PathBuf> = if let Some(file) = cargo::dependency_file(arguments) {
        vec![file]
    } else if let Some(output) = values_of(arguments, "-o").last() {
        vec![output.into()]
    } else if is_archiver {
        let archives = words.filter(|it| ends_in(it, &["a"]));
        archives.take(1).map(PathBuf::from).collect()
    } else if arguments.iter().any(|it| it == "-c") && !program.ends_with("sh") {
        let names = words.filter(|it| is_source(it)).filter_map(Path::file_name);
        names.map(|it| Path::new(it).with_extension("o")).collect()
    } else {
        Vec::new()
    };
    (outputs.iter().map(|it| normalized(&folder.join(it)))).collect()
}

/// The targets and the prerequisites in a file of dependencies that a compiler wrote.
pub fn read_dependencies(file: &Path) -> Option<[Vec<String>; 2]> {
    let text = text_of(file)?.replace("\\\r\n", " ").replace("\\\n", " ");
    let text = (text.replace("\\ ", "\0").replace("\\#", "#")).replace("$$", "$");
    let mut sides = [Vec::new(), Vec::new()];
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    for (targets, needs) in lines.filter_map(|line| line.split_once(": ")) {
        for (side, words) in sides.iter_mut().zip([targets, needs]) {
            side.extend(words.split_whitespace().map(|it| it.replace('\0', " ")));
        }
    }
    Some(sides)
}
