//! What Ninja knows of the jobs that it ran: their files, their headers, and their commands last time.

use super::Declared;
use super::files::text_of;
use crate::capture::classify::normalized;
use crate::capture::ninja::Ninja;
use itertools::{Itertools, chain};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// This many fit on one command line.
const TARGETS_AT_ONCE: usize = 4000;

/// One run of a command, as the log has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Run<'a> {
    start: &'a str,
    end: &'a str,
    /// That of the command.
    hash: &'a str,
}

struct Entry<'a> {
    /// The time stamp of the output.
    time: u64,
    run: Run<'a>,
}

#[derive(Default)]
struct Edge {
    is_phony: bool,
    /// Without those that only have to exist.
    inputs: Vec<String>,
}

fn add_edges(text: &str, edges: &mut HashMap<String, Edge>) {
    let (mut target, mut is_input) = ("", false);
    for line in text.lines() {
        if let Some(file) = line.strip_prefix("    ") {
            if let Some(edge) = edges
                .get_mut(target)
                .filter(|_| is_input && !file.starts_with("|| "))
            {
                edge.inputs.push(file.trim_start_matches("| ").into());
            }
        } else if let Some(heading) = line.strip_prefix("  ") {
            is_input = heading.starts_with("input: ");
            if is_input {
                edges.entry(target.into()).or_default().is_phony = heading == "input: phony";
            }
        } else {
            target = line.strip_suffix(':').unwrap_or(line);
        }
    }
}

/// The edges of `outputs`, and those of the inputs that are no files and so may stand for others.
fn edges_of(ninja: &Ninja, outputs: &[&str]) -> HashMap<String, Edge> {
    let mut edges = HashMap::new();
    let mut wanted = Vec::from_iter(outputs.iter().map(|it| it.to_string()));
    let mut seen: HashSet<String> = wanted.iter().cloned().collect();
    while !wanted.is_empty() {
        for some in wanted
            .iter()
            .map(|it| &**it)
            .collect_vec()
            .chunks(TARGETS_AT_ONCE)
        {
            add_edges(&ninja.ask("query", some).unwrap_or_default(), &mut edges);
        }
        let inputs = wanted
            .iter()
            .filter_map(|it| edges.get(it))
            .flat_map(|it| &it.inputs);
        let inputs =
            inputs.filter(|it| seen.insert(it.to_string()) && !ninja.folder.join(it).is_file());
        wanted = inputs.cloned().collect();
    }
    edges
}

/// `jobs` has the output of each job's statement if that is known, and the files that it wrote. `each` is given a
/// job's index and its headers, which are too many to keep for all jobs as paths.
pub fn declared(
    ninja: &Ninja,
    jobs: &[(Option<&str>, Vec<PathBuf>)],
    mut each: impl FnMut(usize, Vec<PathBuf>),
) -> Vec<Declared> {
    let path = |name: &str| normalized(&ninja.folder.join(name));
    let log = text_of(&ninja.folder.join(".ninja_log")).unwrap_or_default();
    let entries = log.lines().filter_map(|line| {
        let (start, end, time, output, hash) = line.split('\t').collect_tuple()?;
        let (time, run) = (time.parse().ok()?, Run { start, end, hash });
        Some((output, Entry { time, run }))
    });
    let entries = entries.into_group_map();
    let logged: HashMap<_, _> = entries.keys().map(|&it| (path(it), it)).collect();
    let outputs = Vec::from_iter(jobs.iter().map(|(output, written)| {
        output.or_else(|| written.iter().find_map(|it| logged.get(it).copied()))
    }));
    let known = outputs.iter().flatten().copied().unique().collect_vec();
    let job_of: HashMap<_, _> = (0..)
        .zip(&outputs)
        .filter_map(|(at, it)| Some(((*it)?, at)))
        .collect();
    for some in known.chunks(TARGETS_AT_ONCE) {
        for list in ninja.ask("deps", some).unwrap_or_default().split("\n\n") {
            let mut lines = list.lines().skip_while(|it| !it.contains(": #deps "));
            let output = lines.next().and_then(|it| it.split_once(": #deps "));
            if let Some(&job) = output.and_then(|it| job_of.get(it.0)) {
                each(
                    job,
                    lines.map(|it| ninja.folder.join(it.trim_start())).collect(),
                );
            }
        }
    }
    let edges = edges_of(ninja, &known);
    // The log has a line for each output of a statement, and they differ only in name and time stamp.
    let by_run = entries
        .iter()
        .filter_map(|(&output, it)| Some((it.last()?.run, output)));
    let by_run = by_run.sorted().into_group_map();
    let declared = |output: &str| {
        let latest = entries.get(output).and_then(|it| it.last());
        let beside = latest.into_iter().flat_map(|it| &by_run[&it.run]).copied();
        let mut declared = Declared {
            outputs: chain([output], beside).map(path).unique().collect(),
            is_always: !path(output).exists(),
            is_new: entries.get(output).is_some_and(|it| it.len() == 1),
            ..Declared::default()
        };
        let entries = entries
            .get(output)
            .filter(|_| path(output) != path(&ninja.file));
        if let Some([.., earlier, latest]) = entries.map(Vec::as_slice) {
            declared.built_at = Some(earlier.time).filter(|&it| it > 0);
            declared.has_new_flags = earlier.run.hash != latest.run.hash;
        }
        let mut open = Vec::from_iter(edges.get(output).into_iter().flat_map(|it| &it.inputs));
        let mut seen = HashSet::new();
        while let Some(input) = open.pop() {
            match edges.get(input).filter(|it| it.is_phony) {
                _ if !seen.insert(input) => {}
                Some(alias) if alias.inputs.is_empty() => {
                    declared.is_always |= !path(input).exists()
                }
                Some(alias) => open.extend(&alias.inputs),
                None => declared.inputs.push(path(input)),
            }
        }
        declared
    };
    outputs
        .into_iter()
        .map(|it| it.map(declared).unwrap_or_default())
        .collect()
}
