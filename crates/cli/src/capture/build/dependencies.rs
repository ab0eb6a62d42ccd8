//! Which jobs each job of a build tool needs, as far as that can be known.
//!
//! Ninja is asked for its graph, and cargo names a crate's dependencies on rustc's command line.
//! Make can print its rules only by reading the makefiles again, which can run commands, so it is
//! not asked. Its jobs are linked by the files that their commands name.

use super::{cmake_targets, recipes};
use crate::capture::classify::{build_script_folder, file_name, package_of, values_of};
use crate::capture::follow::Observed;
use crate::capture::kind::Kind;
use crate::capture::ninjas::{AskedNinja, Ninjas};
use crate::records::ProcessRecord;
use itertools::Itertools;
use std::collections::HashMap;

/// How many of the last jobs that made a file of some name a command that names it is taken to need.
const NAMESAKES: usize = 16;

/// Jobs with the indexes of their processes, in the order of their starts.
type Jobs<'a> = [(usize, &'a Observed)];

fn of_ninja(records: &mut [ProcessRecord], tool: usize, asked: &AskedNinja, jobs: &Jobs) {
    let ran = jobs
        .iter()
        .filter_map(|&(index, job)| Some((asked.output_of(job)?, index as u32)));
    (asked.ninja).describe(&asked.graph, records, tool as u32, &Vec::from_iter(ran));
    // Ninja brings its own build file up to date before all else, which the graph of its targets leaves out.
    let unlisted = jobs
        .iter()
        .take_while(|it| records[it.0].waited_for.is_none());
    let Some(&(regeneration, _)) = unlisted.last() else {
        return;
    };
    for &(job, _) in jobs {
        let is_later = records[job].start_ns >= records[regeneration].end_ns();
        if is_later && records[job].waited_for == Some(tool as u32) {
            records[job].waited_for = Some(regeneration as u32);
            records[job].needs = vec![regeneration as u32];
        }
    }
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

fn of_cargo(records: &mut [ProcessRecord], tool: usize, jobs: &Jobs) {
    // For all that has been made: its job, and the last to end among that and all that it needs.
    let mut made: HashMap<String, [u32; 2]> = HashMap::new();
    for &(index, process) in jobs {
        let Some(job) = CargoJob::of(&process.arguments()) else {
            continue;
        };
        let end_of = |job: &u32| (records[*job as usize].end_ns(), *job);
        let needed = job.needs.iter().filter_map(|name| made.get(name));
        let needs = Vec::from_iter(needed.clone().map(|jobs| jobs[0]).sorted().dedup());
        let direct = needs.iter().copied().max_by_key(end_of);
        let indirect = needed.map(|jobs| jobs[1]).max_by_key(end_of);
        let last = indirect
            .into_iter()
            .chain([index as u32])
            .max_by_key(end_of);
        made.insert(job.makes, [index as u32, last.unwrap_or(index as u32)]);
        let waited_for = if job.is_link { indirect } else { direct };
        records[index].waited_for = Some(waited_for.unwrap_or(tool as u32));
        records[index].needs = needs;
        if let Some(codegen) = &mut records[index].codegen {
            codegen.is_of_library = !job.is_link;
        }
    }
}

/// The names, without folders, of the files that a command may have made.
fn outputs_of(record: &ProcessRecord, arguments: &[String]) -> Vec<String> {
    let subject = file_name(&record.subject);
    match (Kind::named(&record.kind), values_of(arguments, "-o").last()) {
        (Kind::Compile | Kind::Link, Some(output)) => vec![file_name(output).into()],
        (Kind::Compile, None) => {
            Vec::from_iter(subject.rsplit_once('.').map(|it| format!("{}.o", it.0)))
        }
        (Kind::Link | Kind::Archive, _) => vec![subject.into()],
        _ => Vec::new(),
    }
}

/// The names of the files that a word of a command may stand for.
fn files_meant_by(word: &str) -> Vec<String> {
    let name = file_name(word);
    match word.strip_prefix("-l") {
        Some(library) => vec![format!("lib{library}.a"), format!("lib{library}.so")],
        // A compiler reads a precompiled header in the place of the header that it is given.
        None if name.contains(".h") => vec![name.into(), format!("{name}.gch")],
        None => vec![name.into()],
    }
}

/// A job of a make needs the earlier ones whose outputs any of its processes names. Files are told
/// apart only by their last names, which may give a dependency too many but never one too few.
fn of_makes(records: &mut [ProcessRecord], processes: &[Observed]) {
    let makes = Vec::from_iter(processes.iter().map(Observed::is_make));
    // For each process, the nearest make above it and the job of that make which it is in.
    let mut places = Vec::<Option<(usize, usize)>>::new();
    let mut makers = HashMap::<(usize, String), Vec<usize>>::new();
    for (index, process) in processes.iter().enumerate() {
        places.push(process.parent.and_then(|parent| match makes[parent] {
            true => Some((parent, index)),
            false => places[parent],
        }));
        let Some((make, job)) = places[index] else {
            continue;
        };
        let typed = process.arguments();
        let arguments = process.expanded_arguments.as_ref().unwrap_or(&typed);
        let outputs = outputs_of(&records[index], arguments);
        // Any other program, such as `mv`, counts only if it is itself what a job made.
        let words = if outputs.is_empty() { 1 } else { usize::MAX };
        let inputs = arguments
            .iter()
            .take(words)
            .flat_map(|it| files_meant_by(it));
        let inputs = inputs.filter(|it| !outputs.contains(it));
        let needs = inputs.filter_map(|name| makers.get(&(make, name)));
        let needs = needs.flat_map(|jobs| jobs.iter().rev().take(NAMESAKES));
        let has_ended = |it: &&usize| **it < job && records[**it].end_ns() <= records[job].start_ns;
        let needs = Vec::from_iter(needs.filter(has_ended).map(|&it| it as u32));
        if !needs.is_empty() {
            let all = &mut records[job].needs;
            all.extend(needs);
            all.sort_unstable();
            all.dedup();
        }
        for output in outputs {
            makers.entry((make, output)).or_default().push(job);
        }
    }
}

/// Adds what is known of their dependencies to `records`, which has one for each of `processes`.
pub fn add(records: &mut [ProcessRecord], processes: &[Observed], ninjas: &Ninjas) {
    let children = processes.iter().enumerate();
    let children = children.filter_map(|child| Some((child.1.parent?, child)));
    for (index, jobs) in children.into_group_map() {
        let tool = &processes[index];
        if let Some(asked) = ninjas.of(index) {
            of_ninja(records, index, asked, &jobs);
        } else if tool.is_called("cargo") {
            of_cargo(records, index, &jobs);
        } else if tool.is_make() && cmake_targets::reads_the_targets(tool) {
            cmake_targets::add_needs(records, (index, tool), &jobs);
        } else if tool.is_make() {
            recipes::add_pools(records, tool, &jobs);
        }
    }
    of_makes(records, processes);
}
