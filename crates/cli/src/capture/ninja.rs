//! Asking Ninja for a build's commands and dependencies. Its `-t` tools only read the build files.

use super::ninja_file::NinjaFile;
use crate::records::ProcessRecord;
use itertools::Itertools;
use serde::Deserialize;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// A longer list of dependencies is stored once for all the jobs that have it.
const SHORT_LIST: usize = 8;

/// How a Ninja was started.
pub struct Ninja {
    pub program: PathBuf,
    /// The folder that it built in.
    pub folder: PathBuf,
    /// The name of its build file.
    pub file: String,
    /// With none, it builds the default targets.
    pub targets: Vec<String>,
}

/// A command of the build, and one of its outputs.
#[derive(Deserialize)]
pub struct Rule {
    pub command: String,
    pub output: String,
}

impl Ninja {
    /// `arguments` begins with the program, and `folder` is where it was started.
    pub fn started_as(arguments: &[String], folder: PathBuf) -> Self {
        let mut ninja = Self {
            program: match arguments.first() {
                Some(path) if path.contains('/') => folder.join(path),
                name => name.map_or("ninja", String::as_str).into(),
            },
            folder,
            file: "build.ninja".into(),
            targets: Vec::new(),
        };
        let mut words = arguments.iter().skip(1).map(String::as_str);
        while let Some(word) = words.next() {
            match word.split_at_checked(2) {
                Some((flag @ ("-C" | "-f" | "-j" | "-k" | "-l" | "-d" | "-w"), joined)) => {
                    let value = Some(joined).filter(|value| !value.is_empty());
                    match (flag, value.or_else(|| words.next())) {
                        ("-C", Some(folder)) => ninja.folder.push(folder),
                        ("-f", Some(file)) => ninja.file = file.into(),
                        _ => {}
                    }
                }
                _ if word.starts_with('-') => {}
                _ => ninja.targets.push(word.into()),
            }
        }
        ninja
    }

    /// What one of its tools prints. With `-n`, Ninja does not tidy its logs.
    pub fn ask(&self, tool: &str, targets: &[impl AsRef<OsStr>]) -> Option<String> {
        let mut command = Command::new(&self.program);
        command
            .args(["-n", "-f", &self.file, "-t", tool])
            .args(targets);
        let output = command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .output()
            .ok()?;
        let text = || String::from_utf8_lossy(&output.stdout).into();
        output.status.success().then(text)
    }

    /// The commands of the build that has `graph`. Ninja can list them since version 1.10.
    pub fn rules(&self, graph: &Graph) -> Option<Vec<Rule>> {
        let mut rules: Vec<Rule> = serde_json::from_str(&self.ask("compdb", &[""; 0])?).ok()?;
        // That list leaves out the commands that have no input, as a code generator may.
        let outputs = graph.made_from_nothing();
        if !outputs.is_empty() {
            let commands = self.ask("commands", &outputs)?;
            let pairs = commands.lines().map(String::from).zip(outputs);
            rules.extend(pairs.map(|(command, output)| Rule { command, output }));
        }
        Some(rules)
    }

    /// Adds dependencies and pools to `records`, in which this Ninja is at `tool`. `jobs` has an
    /// output and the index of each command that it ran, in the order of their starts.
    pub fn describe(
        &self,
        graph: &Graph,
        records: &mut [ProcessRecord],
        tool: u32,
        jobs: &[(&str, u32)],
    ) {
        let file = NinjaFile::read(&self.folder, &self.file);
        records[tool as usize].hand_written = file.is_hand_written;
        for &(output, job) in jobs {
            records[job as usize].pool = file.pool_of(output);
        }
        let mut first_with = HashMap::new();
        graph.needs(jobs, |job, needs| {
            // Ninja may have run one command twice, around making its own build file anew.
            if needs.last().is_some_and(|&last| last >= job) {
                return;
            }
            let last = needs
                .iter()
                .max_by_key(|&&it| records[it as usize].end_ns());
            let record = &mut records[job as usize];
            record.waited_for = Some(*last.unwrap_or(&tool));
            record.needs_as = first_with.get(&needs).copied();
            if record.needs_as.is_none() {
                if needs.len() > SHORT_LIST {
                    first_with.insert(needs.clone(), job);
                }
                record.needs = needs;
            }
        });
    }

    /// What depends on what, among all that the targets need.
    pub fn graph(&self) -> Option<Graph> {
        Some(Graph::from_dot(&self.ask("graph", &self.targets)?))
    }
}

/// The nodes are files, and commands that have several inputs or outputs.
#[derive(Default)]
pub struct Graph {
    node_of_file: HashMap<String, usize>,
    inputs: Vec<Vec<usize>>,
    is_command: Vec<bool>,
}

impl Graph {
    /// Ninja writes a line `"ID" [label="NAME"]` for a node, and `"ID" -> "ID"` for an arrow.
    fn from_dot(text: &str) -> Self {
        let (mut graph, mut nodes) = (Self::default(), HashMap::new());
        for line in text.lines().filter(|line| line.starts_with('"')) {
            let mut node = |id| {
                *nodes.entry(id).or_insert_with(|| {
                    graph.inputs.push(Vec::new());
                    graph.is_command.push(false);
                    graph.inputs.len() - 1
                })
            };
            match Vec::from_iter(line.split('"'))[..] {
                [_, input, " -> ", output, ..] => {
                    let (input, output) = (node(input), node(output));
                    graph.inputs[output].push(input);
                }
                [_, id, _, file, "]"] => _ = graph.node_of_file.insert(file.into(), node(id)),
                [_, id, _, rule, ..] => {
                    let command = node(id);
                    // A phony rule runs nothing, and only gives its inputs another name.
                    graph.is_command[command] = rule != "phony";
                }
                _ => {}
            }
        }
        graph
    }

    /// The node that all outputs of the command which makes `file` depend on, or else the file's own.
    fn maker_of(&self, file: &str) -> Option<usize> {
        let node = *self.node_of_file.get(file)?;
        Some(match self.inputs[node][..] {
            [command] if self.is_command[command] => command,
            _ => node,
        })
    }

    /// One output of each command that has no input.
    fn made_from_nothing(&self) -> Vec<String> {
        let outputs = self.node_of_file.keys().filter_map(|file| {
            let maker = self.maker_of(file)?;
            (self.is_command[maker] && self.inputs[maker].is_empty()).then_some((maker, file))
        });
        let one_each = outputs.sorted().dedup_by(|a, b| a.0 == b.0);
        one_each.map(|(_, file)| file.clone()).collect()
    }

    /// `jobs` has an output and the index of each command that ran. Gives each job that is in the
    /// graph to `found`, with the jobs that it needs directly or through files that no job made.
    fn needs(&self, jobs: &[(&str, u32)], mut found: impl FnMut(u32, Vec<u32>)) {
        // For each node that has been visited, the nearest jobs at it or behind it.
        let mut nearest = vec![None::<Vec<u32>>; self.inputs.len()];
        let nodes = jobs
            .iter()
            .filter_map(|job| Some((self.maker_of(job.0)?, job.1)));
        let nodes = Vec::from_iter(nodes);
        for &(node, job) in &nodes {
            nearest[node] = Some(vec![job]);
        }
        let behind = |node: usize, nearest: &[Option<Vec<u32>>]| {
            let jobs = self.inputs[node]
                .iter()
                .flat_map(|&it| nearest[it].iter().flatten());
            Vec::from_iter(jobs.copied().sorted_unstable().dedup())
        };
        for (start, job) in nodes {
            // A node comes off the stack twice: to add its inputs, and when they are all done.
            let mut stack = Vec::from_iter(self.inputs[start].iter().map(|&input| (input, false)));
            while let Some((node, are_inputs_done)) = stack.pop() {
                if are_inputs_done {
                    nearest[node] = Some(behind(node, &nearest));
                } else if nearest[node].is_none() {
                    nearest[node] = Some(Vec::new());
                    stack.push((node, true));
                    stack.extend(self.inputs[node].iter().map(|&input| (input, false)));
                }
            }
            found(job, behind(start, &nearest));
        }
    }
}
