//! Reading from Ninja's build files what none of its tools prints: the pools, and whether a program wrote the files.

use std::collections::{HashMap, HashSet};
use std::path::Path;

/// How deep files may include each other.
const DEEPEST: usize = 32;

#[derive(Default)]
pub struct NinjaFile {
    /// It was read, and shows no sign of having been generated.
    pub is_hand_written: bool,
    /// The number and the depth of each pool.
    pools: HashMap<String, [u32; 2]>,
    pool_of_rule: HashMap<String, String>,
    pool_of_output: HashMap<String, String>,
    variables: HashMap<String, String>,
    files: HashSet<String>,
}

/// What the indented lines that follow belong to.
enum Statement {
    Pool(String),
    Rule(String),
    Build(Vec<String>),
    Other,
}

impl NinjaFile {
    pub fn read(folder: &Path, file: &str) -> Self {
        let mut it = Self {
            is_hand_written: true,
            pools: [("console".into(), [0, 1])].into(),
            ..Self::default()
        };
        it.include(folder, file, 0);
        it
    }

    /// The number and the depth of the pool in which `output` is made.
    pub fn pool_of(&self, output: &str) -> Option<[u32; 2]> {
        self.pools.get(self.pool_of_output.get(output)?).copied()
    }

    /// The words of `text` up to its first colon, with variables and escapes replaced, and the rest.
    fn words<'a>(&self, text: &'a str) -> (Vec<String>, &'a str) {
        let (mut words, mut word, mut rest) = (Vec::new(), String::new(), text);
        while let Some(next) = rest.chars().next() {
            rest = &rest[next.len_utf8()..];
            match next {
                ':' => break,
                ' ' | '|' => words.push(std::mem::take(&mut word)),
                '$' if rest.starts_with([' ', ':', '$']) => {
                    word += &rest[..1];
                    rest = &rest[1..];
                }
                '$' => {
                    let is_of_name = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
                    let plain =
                        rest.split_at(rest.find(|it| !is_of_name(it)).unwrap_or(rest.len()));
                    let braced = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
                    let (name, after) = braced.unwrap_or(plain);
                    // No path is longer, and variables that double each other stay small.
                    let value = self.variables.get(name).filter(|_| word.len() < 4096);
                    word += value.map_or("", String::as_str);
                    rest = after;
                }
                other => word.push(other),
            }
        }
        words.push(word);
        words.retain(|word| !word.is_empty());
        (words, rest)
    }

    fn word(&self, text: &str) -> String {
        self.words(text).0.into_iter().next().unwrap_or_default()
    }

    fn set_pool(&mut self, outputs: &[String], pool: &str) {
        let outputs = outputs.iter().map(|it| it.trim_start_matches("./"));
        (self.pool_of_output).extend(outputs.map(|it| (it.into(), pool.into())));
    }

    fn bind(&mut self, statement: &Statement, name: &str, value: &str) {
        match (statement, name) {
            (_, "generator") => self.is_hand_written = false,
            (Statement::Pool(pool), "depth") => {
                // A depth of 0 sets no limit.
                if let Ok(depth @ 1..) = self.word(value).parse() {
                    (self.pools).insert(pool.clone(), [self.pools.len() as u32, depth]);
                }
            }
            (Statement::Rule(rule), "pool") => {
                self.pool_of_rule.insert(rule.clone(), self.word(value));
            }
            (Statement::Build(outputs), "pool") => self.set_pool(outputs, &self.word(value)),
            _ => {}
        }
    }

    fn include(&mut self, folder: &Path, file: &str, depth: usize) {
        let path = folder.join(file);
        if depth > DEEPEST || !self.files.insert(file.into()) {
            return;
        }
        // A build file that was a pipe cannot be read again.
        let Some(Ok(bytes)) = path.is_file().then(|| std::fs::read(path)) else {
            self.is_hand_written = false;
            return;
        };
        let text = String::from_utf8_lossy(&bytes);
        let (mut lines, mut statement) = (text.lines(), Statement::Other);
        while let Some(first) = lines.next() {
            if first.trim_start().starts_with('#') {
                self.is_hand_written &= !first.to_lowercase().contains("generated");
                continue;
            }
            let mut line = first.to_string();
            while (line.len() - line.trim_end_matches('$').len()) % 2 == 1 {
                line.pop();
                line += lines.next().unwrap_or_default().trim_start();
            }
            let binding = line.split_once('=').map(|it| (it.0.trim(), it.1.trim()));
            statement = match (line.split_once(' ').unwrap_or_default(), binding) {
                (("", _), Some((name, value))) if line.starts_with(' ') => {
                    self.bind(&statement, name, value);
                    statement
                }
                (("pool", name), None) => Statement::Pool(name.trim().into()),
                (("rule", name), None) => Statement::Rule(name.trim().into()),
                (("build", rest), _) => {
                    let (outputs, rest) = self.words(rest);
                    let rule = rest.split_whitespace().next().unwrap_or_default();
                    if let Some(pool) = self.pool_of_rule.get(rule).cloned() {
                        self.set_pool(&outputs, &pool);
                    }
                    Statement::Build(outputs)
                }
                (("include" | "subninja", name), _) => {
                    self.include(folder, &self.word(name), depth + 1);
                    Statement::Other
                }
                (_, Some((name, value))) => {
                    self.variables.insert(name.into(), self.word(value));
                    Statement::Other
                }
                _ => Statement::Other,
            };
        }
    }
}
