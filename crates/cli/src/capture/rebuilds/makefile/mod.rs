//! What a makefile plainly says of a target. Make is not asked, because reading a makefile can run
//! commands. So only variables and lists of files are expanded, and whatever needs more stays unknown.

mod variables;

use super::Declared;
use super::files::text_of;
use crate::capture::classify::{is_source, normalized, values_of};
use crate::capture::follow::Observed;
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use variables::{UNKNOWN, Variables, split_outside_brackets, stem};

#[derive(Default)]
pub struct Makefile {
    folder: PathBuf,
    variables: Variables,
    needs: HashMap<String, Vec<String>>,
    /// Each target that has a `%`, and its prerequisites.
    patterns: Vec<(String, Vec<String>)>,
    phony: HashSet<String>,
    /// The target of each line of a recipe, unless several have that line.
    recipes: HashMap<String, Option<String>>,
    /// For each source file that a recipe's compile names outright, the number of that rule's line.
    compiled_in: HashMap<String, u32>,
    pub is_not_parallel: bool,
}

/// A command without what tells a shell's code from the arguments that it stands for.
fn plain(command: &str) -> String {
    let command = command.trim_start_matches(['@', '-', '+', '\t', ' ']);
    command
        .replace(['"', '\'', '\\'], "")
        .split_whitespace()
        .join(" ")
}

/// Whether `name` is that of one file, with nothing in it left to expand.
fn is_plain_name(name: &str) -> bool {
    !name.contains(['\0', '$', '*', ')', '}'])
}

impl Makefile {
    /// Whether `tool` is a make that was told to build everything.
    pub fn is_forced(tool: &Observed) -> bool {
        let forces = |word: &String| {
            let letters = word.strip_prefix('-').unwrap_or_default().chars();
            word == "--always-make"
                || letters
                    .take_while(|it| "Bskirw".contains(*it))
                    .any(|it| it == 'B')
        };
        tool.is_make() && tool.arguments().iter().any(forces)
    }

    /// That of the make which was started in `folder` with `arguments`.
    pub fn read(arguments: &[String], folder: &Path) -> Self {
        let folder = values_of(arguments, "-C").fold(folder.to_owned(), |all, it| all.join(it));
        let mut names = values_of(arguments, "-f").chain(["GNUmakefile", "makefile", "Makefile"]);
        let text = names.find_map(|it| text_of(&folder.join(it)));
        let mut makefile = Self {
            variables: Variables::in_folder(&folder),
            folder: normalized(&folder),
            ..Self::default()
        };
        makefile.parse(&text.unwrap_or_default());
        makefile
    }

    fn parse(&mut self, text: &str) {
        let (mut target, mut conditions) = (None::<String>, 0usize);
        let (text, mut rule) = (text.replace("\r\n", "\n").replace("\\\n", " "), 0);
        for (number, line) in (0..).zip(text.lines()) {
            if line.starts_with('\t') {
                if let Some(target) = &target {
                    let command = plain(&self.variables.expand(line).replace("$@", target));
                    self.note_sources(&command, rule);
                    let only = self.recipes.entry(command).or_insert(Some(target.clone()));
                    only.take_if(|it| it != target);
                }
                continue;
            }
            let line = line.split('#').next().unwrap_or_default();
            match line.split([' ', '(']).find(|it| !it.is_empty()) {
                None => {}
                Some("ifeq" | "ifneq" | "ifdef" | "ifndef" | "define") => conditions += 1,
                Some("endif" | "endef") => conditions = conditions.saturating_sub(1),
                _ => (target, rule) = (self.add_line(line, conditions > 0), number),
            }
        }
    }

    fn note_sources(&mut self, command: &str, rule: u32) {
        if command.split(' ').any(|it| it == "-c" || it == "-o") {
            let sources = command.split(' ').filter(|it| is_source(it));
            self.compiled_in.extend(sources.map(|it| (it.into(), rule)));
        }
    }

    /// A number that the compiles of one recipe share, if `arguments` are of one that it spells out.
    pub fn recipe_that_compiles(&self, arguments: &[String]) -> Option<u32> {
        let mut words = arguments.iter().flat_map(|it| it.split_whitespace());
        words.find_map(|it| self.compiled_in.get(it).copied())
    }

    /// Gives the first target, if the line is a rule.
    fn add_line(&mut self, line: &str, is_conditional: bool) -> Option<String> {
        if let Some((left, value)) = split_outside_brackets(line, &['=']) {
            self.variables.assign(left, value, is_conditional);
            return None;
        }
        let line = self.variables.expand(line);
        let (targets, needs) = line.split_once(':')?;
        // What follows `|` only has to exist.
        let needs = needs.trim_start_matches(':').split(['|', ';']).next()?;
        // In `targets: pattern: needs`, the pattern holds for those targets alone.
        let (pattern, needs) = needs.split_once(':').unwrap_or(("", needs));
        let needs = match is_conditional {
            true => vec![UNKNOWN.into()],
            false => Vec::from_iter(needs.split_whitespace().map(String::from)),
        };
        // A target that is in the list under some condition is only asked about if it was built.
        for target in targets
            .split_whitespace()
            .map(|it| it.trim_start_matches(UNKNOWN))
        {
            match target {
                ".NOTPARALLEL" => self.is_not_parallel = true,
                ".PHONY" => self.phony.extend(needs.clone()),
                _ if target.contains('%') => self.patterns.push((target.into(), needs.clone())),
                _ => {
                    let stem = stem(pattern.trim(), target).unwrap_or(UNKNOWN);
                    let own = self.needs.entry(target.into()).or_default();
                    own.extend(needs.iter().map(|it| it.replace('%', stem)));
                }
            }
        }
        let first = targets.split_whitespace().next();
        first
            .filter(|it| !it.contains(['%', '\0']))
            .map(String::from)
    }

    /// The targets that have recipes of their own.
    pub fn targets(&self) -> impl Iterator<Item = PathBuf> {
        self.recipes
            .values()
            .flatten()
            .map(|it| self.folder.join(it))
    }

    /// Make looks for a file in its own folder, and then in those of `VPATH`.
    fn path_of(&self, name: &str) -> PathBuf {
        let others = self.variables.expand("$(VPATH)");
        let folders = [""].into_iter().chain(others.split([' ', ':']));
        let mut places = folders.map(|it| self.folder.join(it).join(name));
        normalized(
            &places
                .find(|it| it.exists())
                .unwrap_or(self.folder.join(name)),
        )
    }

    pub fn needs_of(&self, target: &str) -> Vec<String> {
        let of_pattern = |(pattern, needs): &(String, Vec<String>)| {
            let stem = stem(pattern, target)?;
            let needs = Vec::from_iter(needs.iter().map(|it| it.replace('%', stem)));
            self.path_of(needs.first()?).exists().then_some(needs)
        };
        let own = self.needs.get(target).cloned().unwrap_or_default();
        [
            own,
            self.patterns
                .iter()
                .find_map(of_pattern)
                .unwrap_or_default(),
        ]
        .concat()
    }

    /// A target that is no file once it has been made is made again by every build.
    fn is_never_there(&self, target: &str) -> bool {
        let is_missing = || self.needs.contains_key(target) && !self.path_of(target).exists();
        is_plain_name(target) && (self.phony.contains(target) || is_missing())
    }

    /// For the job that was started as `command`, and that wrote `outputs`.
    pub(super) fn declared(&self, command: &[String], outputs: &[PathBuf]) -> Declared {
        let code = match command {
            [_, flag, code] if flag == "-c" => plain(code),
            _ => plain(&command.join(" ")),
        };
        let names = outputs
            .iter()
            .filter_map(|it| it.strip_prefix(&self.folder).ok()?.to_str());
        let names = names.chain(self.recipes.get(&code).and_then(|it| it.as_deref()));
        let mut declared = Declared::default();
        for target in names.unique() {
            let needs = self.needs_of(target);
            let has_rule = !needs.is_empty() || self.needs.contains_key(target);
            declared.is_always |=
                self.is_never_there(target) || needs.iter().any(|it| self.is_never_there(it));
            declared.has_gaps |= !needs.iter().all(|it| is_plain_name(it));
            (declared.inputs).extend(needs.iter().map(|it| self.path_of(it)));
            (declared.outputs).extend(has_rule.then(|| self.folder.join(target)));
        }
        declared
    }
}
