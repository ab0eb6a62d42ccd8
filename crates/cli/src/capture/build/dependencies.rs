//! Which job each job of a build tool had to wait for, where the tool lets that be known.
//!
//! Ninja is asked for its graph, and cargo names a crate's dependencies on rustc's command line.
//! Make can print its rules only by reading the makefiles again, which can run commands, so it is
//! not asked.

use crate::capture::classify::{build_script_folder, file_name, package_of, values_of};
use crate::capture::follow::Observed;
use crate::capture::ninja::Ninja;
use itertools::Itertools;
use std::collections::HashMap;
use std::time::Instant;

/// When a job ended, and the index of its process.
type End = (Instant, usize);

/// Pairs each job whose dependencies are known with the last of them to end, if any ran.
type Waits = Vec<(usize, Option<End>)>;

fn of_ninja(tool: &Observed, jobs: &[(usize, &Observed)]) -> Option<Waits> {
    let ninja = Ninja::started_as(&tool.arguments(), tool.folder.clone());
    let graph = ninja.graph()?;
    let rules = ninja.rules(&graph)?;
    let outputs: HashMap<_, _> = rules
        .iter()
        .map(|rule| (&rule.command, &*rule.output))
        .collect();
    // Ninja starts each command as `/bin/sh -c COMMAND`.
    let ran = Vec::from_iter(jobs.iter().filter_map(|&(index, job)| {
        Some((
            *outputs.get(job.first_arguments().get(2)?)?,
            (job.end?, index),
        ))
    }));
    let waits = ran.iter().zip(graph.last_dependencies(&ran));
    Some(
        waits
            .filter_map(|((_, (_, index)), last)| Some((*index, last?)))
            .collect(),
    )
}

/// What one job of cargo's makes and needs. The names only have to match each other.
struct CargoJob {
    makes: String,
    needs: Vec<String>,
    /// A library can start once its dependencies are partly compiled, but a link needs them whole.
    is_link: bool,
}

impl CargoJob {
    fn of(arguments: &[String]) -> Option<Self> {
        let output_of_script = |package: &str| format!("script of {}", package.replace('-', "_"));
        if let Some(folder) = build_script_folder(arguments.first()?) {
            return Some(Self {
                makes: output_of_script(package_of(folder)),
                needs: vec![folder.into()],
                is_link: false,
            });
        }
        let name = values_of(arguments, "--crate-name").next()?;
        let folder = values_of(arguments, "--out-dir").next()?;
        let hash =
            values_of(arguments, "-C").find_map(|option| option.strip_prefix("extra-filename="));
        let libraries = values_of(arguments, "--extern").map(file_name);
        let libraries = libraries.filter_map(|file| Some(file.split_once('.')?.0.into()));
        Some(Self {
            makes: match name.starts_with("build_script_") {
                true => folder.into(),
                false => format!("lib{name}{}", hash.unwrap_or_default()),
            },
            needs: libraries.chain([output_of_script(name)]).collect(),
            is_link: !values_of(arguments, "--crate-type")
                .any(|kind| kind == "lib" || kind == "rlib"),
        })
    }
}

fn of_cargo(jobs: &[(usize, &Observed)]) -> Waits {
    // For all that has been made: its own end, and the last end among it and all that it needs.
    let mut made: HashMap<String, (End, End)> = HashMap::new();
    let waits = jobs.iter().filter_map(|&(index, process)| {
        let (job, end) = (CargoJob::of(&process.arguments())?, (process.end?, index));
        let needed = job.needs.iter().filter_map(|name| made.get(name));
        let direct = needed.clone().map(|ends| ends.0).max();
        let indirect = needed.map(|ends| ends.1).max();
        made.insert(job.makes, (end, indirect.map_or(end, |last| last.max(end))));
        Some((index, if job.is_link { indirect } else { direct }))
    });
    waits.collect()
}

/// By the index of a job: that of its last dependency to end, or that of its tool if none ran.
pub fn waited_for(processes: &[Observed]) -> HashMap<usize, usize> {
    let children = processes.iter().enumerate();
    let children = children.filter_map(|child| Some((child.1.parent?, child)));
    let mut waited_for = HashMap::new();
    for (index, jobs) in children.into_group_map() {
        let tool = &processes[index];
        // Each of CMake's probes runs a Ninja of its own, in a folder that is gone by now.
        let waits =
            if (tool.is_called("ninja") || tool.is_called("ninja-build")) && tool.folder.is_dir() {
                of_ninja(tool, &jobs).unwrap_or_default()
            } else if tool.is_called("cargo") {
                of_cargo(&jobs)
            } else {
                continue;
            };
        let waits = waits
            .into_iter()
            .map(|(job, last)| (job, last.map_or(index, |end| end.1)));
        // Ninja may have run one command twice, around making its own build file anew.
        waited_for.extend(waits.filter(|(job, earlier)| earlier < job));
    }
    waited_for
}
