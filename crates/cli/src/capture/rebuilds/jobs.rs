//! Dividing a build's processes into jobs, and finding the files of each.

use super::cargo::Cargo;
use super::chores::is_bookkeeping;
use super::files::{ends_in, is_source, modified, named_in, outputs_of};
use super::includes::{self, Scanner};
use super::makefile::Makefile;
use super::{Declared, arguments_of, ninja};
use crate::capture::classify::{build_script_folder, normalized};
use crate::capture::follow::{Observations, Observed};
use crate::capture::kind::Kind;
use crate::capture::ninjas::{AskedNinja, Ninjas};
use crate::records::{BuildRecord, CauseKind};
use indexmap::IndexMap;
use itertools::Itertools;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// The kernel stamps files from a clock that can be a tick behind.
const TICK_NS: u64 = 12_000_000;

/// An index of [`Files`].
pub type File = u32;

/// Each file that came up, with its time stamp after the build.
#[derive(Default)]
pub struct Files {
    all: IndexMap<PathBuf, Option<u64>>,
    spellings: HashMap<PathBuf, File>,
}

impl Files {
    fn add(&mut self, spelled: PathBuf) -> File {
        *self.spellings.entry(spelled).or_insert_with_key(|path| {
            // After a link, `..` does not lead to where it seems to.
            let real = path
                .iter()
                .contains(&"..".as_ref())
                .then(|| path.canonicalize().ok());
            let entry = self
                .all
                .entry(real.flatten().unwrap_or_else(|| normalized(path)));
            let index = entry.index();
            entry.or_insert_with_key(|path| modified(path));
            index as File
        })
    }

    fn add_all(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<File> {
        paths.into_iter().map(|it| self.add(it)).collect()
    }

    pub fn path(&self, file: File) -> &Path {
        self.all
            .get_index(file as usize)
            .map_or(Path::new(""), |it| it.0)
    }

    pub fn modified(&self, file: File) -> Option<u64> {
        self.all[file as usize]
    }
}

pub struct Job<'a> {
    /// The index of its outermost record.
    pub process: usize,
    pub members: Vec<(Kind, &'a Observed)>,
    /// The time stamps that it can have given to files.
    pub time: RangeInclusive<u64>,
    pub inputs: Vec<File>,
    pub outputs: Vec<File>,
    /// Its sources and their headers.
    pub included: Vec<File>,
    /// Those among them that it does not read, although the makefile says that it needs them.
    pub unread: Vec<File>,
    pub is_scanned: bool,
    pub declared: Declared,
    /// A cause that no file has any part in.
    pub given_cause: Option<CauseKind>,
}

impl Job<'_> {
    pub fn has(&self, kind: Kind) -> bool {
        self.members.iter().any(|it| it.0 == kind)
    }

    /// Whether it compiles for the build, and not only to learn what a compiler can do.
    pub fn compiles(&self) -> bool {
        self.has(Kind::Compile) && !self.configures()
    }

    /// Whether it writes the build's own files, as CMake does after a change to a `CMakeLists.txt`.
    pub fn configures(&self) -> bool {
        let mut programs = self.members.iter().filter(|it| it.0 != Kind::Shell);
        programs.next().is_some_and(|it| it.0 == Kind::Configure)
    }

    fn paths_of_outputs(&self, files: &Files) -> Vec<PathBuf> {
        self.outputs
            .iter()
            .map(|&it| files.path(it).into())
            .collect()
    }

    /// The command lines of its compilers' drivers, with their folders.
    fn compilers(&self) -> impl Iterator<Item = (Vec<String>, &Path)> {
        let compiles = self.compiles();
        let members = self
            .members
            .iter()
            .filter(move |it| it.0 != Kind::Run && compiles);
        let lines = members.map(|it| (arguments_of(it.1), &*it.1.folder));
        lines.filter(|(arguments, _)| {
            let is_inner = arguments.iter().any(|it| it == "-cc1" || it == "-quiet");
            !is_inner
                && arguments.iter().any(|it| {
                    !it.ends_with(".s")
                        && (is_source(it.as_ref())
                            || it.ends_with("-header")
                            || it.ends_with(".gch"))
                })
        })
    }

    /// A file that its commands name is an output if it was written meanwhile. `written` has the
    /// files that earlier jobs have been found to write in that way.
    fn find_named_files(&mut self, files: &mut Files, written: &mut HashMap<File, u64>) {
        for &(kind, process) in &self.members {
            let (last, first) = (arguments_of(process), process.first_arguments());
            if matches!(kind, Kind::Compile | Kind::Link | Kind::Archive) {
                self.outputs
                    .extend(files.add_all(outputs_of(&last, &process.folder)));
            }
            for arguments in [&last, &first].into_iter().dedup() {
                self.inputs
                    .extend(files.add_all(named_in(arguments, &process.folder)));
            }
        }
        self.inputs = self.inputs.iter().copied().unique().collect();
        for &file in &self.inputs {
            let is_ours = |time: &u64| {
                self.time.contains(time) && written.get(&file).is_none_or(|end| time > end)
            };
            if files.modified(file).filter(is_ours).is_some() {
                written.insert(file, *self.time.end());
                self.outputs.push(file);
            }
        }
        // Temporary files are gone by now, and their names are used again.
        self.outputs.retain(|&it| files.modified(it).is_some());
        // libtool removes an object before it compiles, so only its own files have the age that make went by.
        (self.outputs).sort_by_key(|&it| !ends_in(files.path(it), &["lo", "la"]));
    }

    fn find_headers(&mut self, files: &mut Files, scanner: &mut Scanner) {
        let lines = Vec::from_iter(self.compilers());
        let lists = lines.iter().filter_map(|it| includes::listed(&it.0, it.1));
        let mut included = files.add_all(lists.flatten());
        // Without such a list, make builds again only what its makefile says.
        let is_header = |it: &PathBuf| {
            it.extension()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"h"))
        };
        let is_declared = !self.declared.has_gaps && self.declared.inputs.iter().any(is_header);
        let is_scanned = included.is_empty() && !is_declared && !lines.is_empty();
        let read = match included.is_empty() {
            true => files.add_all(lines.iter().flat_map(|it| scanner.follow(&it.0, it.1))),
            false => included.clone(),
        };
        if is_scanned {
            included.clone_from(&read);
        }
        let declared = self.declared.inputs.iter();
        let mut declared = files.add_all(
            declared
                .filter(|it| !lines.is_empty() && is_header(it))
                .cloned(),
        );
        included.extend(&declared);
        declared.retain(|it| !read.contains(it));
        (self.included, self.unread, self.is_scanned) = (included, declared, is_scanned);
    }
}

/// Whether the children of each record can be jobs. The make that runs within a link has none.
fn open_records(record: &BuildRecord, observed: &[&Observed]) -> Vec<bool> {
    let mut has_tool = vec![false; observed.len()];
    for (index, process) in record.processes.iter().enumerate().rev() {
        has_tool[index] = match Kind::named(&process.kind) {
            Kind::Tool => true,
            Kind::Shell | Kind::Run => {
                let is_script = || {
                    observed[index]
                        .arguments()
                        .first()
                        .and_then(|it| build_script_folder(it))
                        .is_some()
                };
                index == 0 || (has_tool[index] && !is_script())
            }
            _ => false,
        };
        if let Some(parent) = process.parent {
            has_tool[parent as usize] |= has_tool[index];
        }
    }
    has_tool
}

fn divide<'a>(record: &BuildRecord, observed: &[&'a Observed], start: u64) -> Vec<Job<'a>> {
    let is_open = open_records(record, observed);
    let (mut jobs, mut job_of) = (Vec::<Job>::new(), Vec::<Option<usize>>::new());
    for (index, process) in record.processes.iter().enumerate() {
        let mut job = process.parent.and_then(|it| job_of[it as usize]);
        if job.is_none() && !is_open[index] {
            let [first, last] =
                [process.start_ns, process.end_ns()].map(|it| start + record.with_pauses(it));
            job = Some(jobs.len());
            jobs.push(Job {
                process: index,
                members: Vec::new(),
                time: first.saturating_sub(TICK_NS)..=last,
                inputs: Vec::new(),
                outputs: Vec::new(),
                included: Vec::new(),
                unread: Vec::new(),
                is_scanned: false,
                declared: Declared::default(),
                given_cause: None,
            });
        }
        if let Some(job) = job {
            jobs[job]
                .members
                .push((Kind::named(&process.kind), observed[index]));
        }
        job_of.push(job);
    }
    jobs
}

fn ask_ninja(asked: &AskedNinja, jobs: &mut [&mut Job], files: &mut Files) {
    let ran = Vec::from_iter(jobs.iter().map(|job| {
        (
            asked.output_of(job.members[0].1),
            job.paths_of_outputs(files),
        )
    }));
    let all = ninja::declared(&asked.ninja, &ran, |job, headers| {
        jobs[job].included = files.add_all(headers)
    });
    for (job, declared) in jobs.iter_mut().zip(all) {
        // A job that failed has no new line in the log, and may have no output.
        if job.members[0].1.status.is_some_and(|it| it.success()) {
            job.declared = declared;
        }
    }
}

/// The jobs in the order of their starts. `indexes` has the index of each record's process.
pub fn find<'a>(
    seen: &'a Observations,
    record: &BuildRecord,
    indexes: &[usize],
    ninjas: &Ninjas,
    start: u64,
) -> (Vec<Job<'a>>, Files) {
    let observed = &Vec::from_iter(indexes.iter().map(|&it| &seen.processes[it]));
    let mut jobs = divide(record, observed, start);
    let (mut files, mut written) = (Files::default(), HashMap::new());
    for job in &mut jobs {
        job.find_named_files(&mut files, &mut written);
    }
    let mut cargo = Cargo::new(start);
    let parent_of = |index: &usize| record.processes[*index].parent.map(|it| it as usize);
    let is_tool = |index: &usize| Kind::named(&record.processes[*index].kind) == Kind::Tool;
    for (parent, mut jobs) in jobs
        .iter_mut()
        .into_group_map_by(|job| parent_of(&job.process))
        .into_iter()
        .sorted_by_key(|it| it.0)
    {
        let mut tools = std::iter::successors(parent, parent_of).filter(is_tool);
        let Some(nearest) = tools.next() else {
            jobs.iter_mut()
                .for_each(|it| it.given_cause = Some(CauseKind::Forced));
            continue;
        };
        let tool = observed[nearest];
        if let Some(asked) = ninjas.of(indexes[nearest]) {
            ask_ninja(asked, &mut jobs, &mut files);
        } else if tool.is_make() {
            let makefile = Makefile::read(&tool.arguments(), &tool.folder);
            let is_forced =
                Makefile::is_forced(tool) || tools.any(|it| Makefile::is_forced(observed[it]));
            for job in &mut jobs {
                let command = job.members[0].1.first_arguments();
                job.declared = makefile.declared(&command, &job.paths_of_outputs(&files));
                job.declared.is_always &= record.processes[0].status == Some(0);
                job.given_cause = is_forced.then_some(CauseKind::Forced);
            }
        } else if tool.is_called("cargo") {
            for job in &mut jobs {
                let declared = cargo.declared(job.members[0].1, &seen.before);
                job.declared = declared.unwrap_or_default();
            }
        }
    }
    let mut scanner = Scanner::default();
    for job in &mut jobs {
        if job.included.is_empty() {
            job.find_headers(&mut files, &mut scanner);
        }
        if is_bookkeeping(&record.processes[job.process], job, &seen.before) {
            job.given_cause = Some(CauseKind::Tool);
        }
        job.inputs
            .extend(files.add_all(std::mem::take(&mut job.declared.inputs)));
        // The build tool's own target comes first, since its age is what the tool went by.
        let declared = files.add_all(std::mem::take(&mut job.declared.outputs));
        job.outputs = declared
            .into_iter()
            .chain(job.outputs.clone())
            .unique()
            .collect();
    }
    (jobs, files)
}
