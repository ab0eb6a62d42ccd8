//! The variables of a makefile, and those of make's functions that only work on lists of files.

use itertools::Itertools;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Stands for text that could not be expanded. No file has it in its name. Before a word, it says that
/// the word is only there under some condition.
pub const UNKNOWN: &str = "\0";
/// These stop variables that refer to themselves, or that double at each level.
const MAX_DEPTH: usize = 10;
const MAX_LENGTH: usize = 1 << 20;

#[derive(Default)]
pub struct Variables {
    /// Where `wildcard` looks.
    folder: PathBuf,
    values: HashMap<String, String>,
}

/// What the `%` of `pattern` stands for in `word`.
pub fn stem<'a>(pattern: &str, word: &'a str) -> Option<&'a str> {
    let (start, end) = pattern.split_once('%')?;
    word.strip_prefix(start)?.strip_suffix(end)
}

/// Splits `text` at the first of `ends` that is not within brackets.
pub fn split_outside_brackets<'a>(text: &'a str, ends: &[char]) -> Option<(&'a str, &'a str)> {
    let mut depth = 0;
    let (at, _) = text.char_indices().find(|(_, letter)| {
        let is_end = depth == 0 && ends.contains(letter);
        depth += i32::from("({".contains(*letter)) - i32::from(")}".contains(*letter));
        is_end
    })?;
    Some((&text[..at], &text[at + 1..]))
}

/// Changes each word of a list. A word that was in doubt stays so.
fn map_words(list: &str, change: impl Fn(&str) -> String) -> String {
    let mut words = list.split_whitespace().map(|word| {
        let doubt = if word.contains(UNKNOWN) { UNKNOWN } else { "" };
        format!("{doubt}{}", change(word.trim_start_matches(UNKNOWN)))
    });
    words.join(" ")
}

fn substitute(from: &str, to: &str, list: &str) -> String {
    map_words(list, |word| {
        stem(from, word).map_or(word.into(), |stem| to.replacen('%', stem, 1))
    })
}

impl Variables {
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            ..Self::default()
        }
    }

    /// `left` and `value` are the two sides of the `=` of an assignment.
    pub fn assign(&mut self, left: &str, value: &str, is_conditional: bool) {
        let name = left.trim_end_matches([':', '+', '?', '!']).trim();
        let is_added = left.ends_with('+');
        let value = match (left.ends_with('!'), is_conditional) {
            (true, _) => UNKNOWN.into(),
            (_, true) => {
                let words = format!(" {}", self.expand(value));
                UNKNOWN.to_owned() + &words.replace([' ', '\t'], &format!(" {UNKNOWN}"))
            }
            _ => value.trim().into(),
        };
        let all = self.values.entry(name.into()).or_default();
        let earlier = if is_added { &**all } else { "" };
        *all = format!("{earlier} {value}").trim().into();
    }

    pub fn expand(&self, text: &str) -> String {
        let mut fuel = MAX_LENGTH;
        self.expand_within(text, MAX_DEPTH, &mut fuel)
    }

    /// `fuel` is how much more text may be read.
    fn expand_within(&self, text: &str, depth: usize, fuel: &mut usize) -> String {
        *fuel = fuel.saturating_sub(text.len());
        let (mut result, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            result += before;
            let opened = after.strip_prefix(['(', '{']);
            let Some((reference, tail)) =
                opened.and_then(|it| split_outside_brackets(it, &[')', '}']))
            else {
                result += "$";
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let value = (depth > 0 && *fuel > 0).then(|| self.value_of(reference, depth - 1, fuel));
            let value = value.flatten().filter(|it| it.len() < MAX_LENGTH);
            result += value.as_deref().unwrap_or(UNKNOWN);
            rest = tail;
        }
        result + rest
    }

    /// `reference` is what stands between `$(` and `)`.
    fn value_of(&self, reference: &str, depth: usize, fuel: &mut usize) -> Option<String> {
        let mut expand = |text: &str| self.expand_within(text, depth, fuel);
        let mut known = |text: &str| Some(expand(text.trim())).filter(|it| !it.contains(UNKNOWN));
        Some(match reference.split_once(' ') {
            Some(("wildcard", patterns)) => map_words(&expand(patterns), |it| self.files_like(it)),
            Some(("addprefix", arguments)) => {
                let (prefix, list) = split_outside_brackets(arguments, &[','])?;
                substitute("%", &(known(prefix)? + "%"), &expand(list))
            }
            Some(("patsubst", arguments)) => {
                let (from, rest) = split_outside_brackets(arguments, &[','])?;
                let (to, list) = split_outside_brackets(rest, &[','])?;
                let from = known(from).filter(|it| it.contains('%'))?;
                substitute(&from, &known(to)?, &expand(list))
            }
            _ => match reference.split_once(':') {
                None => expand(self.values.get(reference)?),
                Some((name, change)) => {
                    let (from, to) = change.split_once('=')?;
                    let any = if from.contains('%') { "" } else { "%" };
                    let [from, to] = [known(from)?, known(to)?].map(|it| format!("{any}{it}"));
                    substitute(&from, &to, &expand(self.values.get(name)?))
                }
            },
        })
    }

    fn files_like(&self, pattern: &str) -> String {
        let folder = PathBuf::from(glob::Pattern::escape(&self.folder.to_string_lossy()));
        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        // Unlike that crate, make takes `**` for one folder, and does not walk the whole tree.
        let pattern = folder.join(pattern.replace("**", "*"));
        let paths = glob::glob_with(&pattern.to_string_lossy(), options);
        let paths = paths.into_iter().flatten().flatten();
        let mut names = paths.map(|it| {
            it.strip_prefix(&self.folder)
                .unwrap_or(&it)
                .display()
                .to_string()
        });
        names.join(" ")
    }
}
