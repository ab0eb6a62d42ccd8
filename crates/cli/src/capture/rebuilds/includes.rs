//! The headers that a compile read. A compiler's trace will not do, since it leaves out the cheap ones.

use super::files::{is_source, named_in, outputs_of, read_dependencies, text_of};
use crate::capture::classify::{normalized, values_of};
use indexmap::IndexSet;
use regex::bytes::Regex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)^(?:\xEF\xBB\xBF)?[ \t]*#[ \t]*(?:include|import)[ \t]*([<"][^>"\n]+)"#)
        .expect("a valid pattern")
});

/// What the compiler itself listed, if the build asked it to and has kept the list.
pub fn listed(arguments: &[String], folder: &Path) -> Option<Vec<PathBuf>> {
    let passed_on = arguments
        .iter()
        .find_map(|it| (it.strip_prefix("-Wp,-MD,")).or_else(|| it.strip_prefix("-Wp,-MMD,")));
    let file = match values_of(arguments, "-MF").last().or(passed_on) {
        Some(file) => folder.join(file),
        None if arguments.iter().any(|it| it == "-MD" || it == "-MMD") => {
            outputs_of(arguments, folder).first()?.with_extension("d")
        }
        None => return None,
    };
    // Automake renames the list once the compiler has succeeded.
    let renamed = |ending| read_dependencies(&file.with_extension(ending));
    let [_, needs] =
        read_dependencies(&file).or_else(|| ["Po", "Plo"].into_iter().find_map(renamed))?;
    Some(needs.iter().map(|it| folder.join(it)).collect())
}

/// Follows `#include` lines, and reads each file once.
#[derive(Default)]
pub struct Scanner(HashMap<PathBuf, Option<Vec<String>>>);

impl Scanner {
    /// Each name that `file` includes, after its opening quote or bracket.
    fn lines_of(&mut self, file: &Path) -> Option<&Vec<String>> {
        let scan = |file: &PathBuf| {
            let text = text_of(file)?;
            let lines = INCLUDE.captures_iter(text.as_bytes());
            Some((lines.map(|it| String::from_utf8_lossy(&it[1]).into())).collect())
        };
        self.0.entry(file.into()).or_insert_with_key(scan).as_ref()
    }

    /// The sources, and the headers that they lead to outside the compiler's own folders.
    pub fn follow(&mut self, arguments: &[String], folder: &Path) -> Vec<PathBuf> {
        let folders_of = |flag: &str| {
            let joined = arguments.iter().filter_map(|it| it.strip_prefix(flag));
            let all = joined
                .filter(|it| !it.is_empty())
                .chain(values_of(arguments, flag));
            Vec::from_iter(all.map(|it| folder.join(it)))
        };
        let for_all = ["-I", "-isystem", "-idirafter"].map(folders_of).concat();
        let for_quotes = folders_of("-iquote");
        let sources = named_in(arguments, folder)
            .into_iter()
            .filter(|it| is_source(it));
        let forced = values_of(arguments, "-include").map(|it| normalized(&folder.join(it)));
        let mut found: IndexSet<PathBuf> = sources.chain(forced).collect();
        let mut next = 0;
        while let Some(file) = found.get_index(next).cloned() {
            next += 1;
            for line in self.lines_of(&file).cloned().unwrap_or_default() {
                let near = file
                    .parent()
                    .into_iter()
                    .chain(for_quotes.iter().map(|it| &**it));
                let near = near.filter(|_| line.starts_with('"'));
                let folders = near.chain(for_all.iter().map(|it| &**it));
                let mut places = folders.map(|it| normalized(&it.join(&line[1..])));
                found.extend(places.find(|it| self.lines_of(it).is_some()));
            }
        }
        found.into_iter().collect()
    }
}
