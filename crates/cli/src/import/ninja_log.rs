//! Ninja's `.ninja_log`, which has a line for each output that was made: when its command started
//! and ended in milliseconds, the output's time stamp, its path, and a hash of the command.
//!
//! Ninja appends each build to the same log with no mark between them, and only the last is taken.

use super::contents::{Contents, run_id};
use crate::capture::classify::{Invocation, file_name};
use crate::capture::kind::Kind;
use crate::capture::ninja::Ninja;
use crate::capture::word_lists::is_among;
use crate::records::{BuildRecord, CommandRecord, ProcessRecord};
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::ops::RangeInclusive;
use std::path::Path;

const NOTE: &str =
    "A Ninja log has no CPU time, memory or failed steps. `timevar build` records those.";
/// How far the start of the build, as an output's time stamp gives it, may move within one build.
const SAME_BUILD_NS: u64 = 1_000_000_000;

/// A file's time stamp comes from a clock that may be behind by this much.
const STAMP_ERROR_NS: u64 = 12_000_000;
const REWRITTEN: &str = "the log is not in the order of time, so these steps may be only a part of a build, or parts of several. Ninja rewrites its log so when CMake configures again";
/// Commands that stand beside the real work of a build statement, and take no time to speak of.
const CHORES: &str = ": true cd echo rm mkdir mv cp ln touch chmod";

/// A build starts its first jobs within this time.
const FIRST_JOBS_NS: u64 = 100_000_000;

#[derive(Hash)]
struct Entry {
    start_ns: u64,
    end_ns: u64,
    /// In nanoseconds since 1970. It is from before the command ended, and usually from after it began.
    stamp_ns: u64,
    output: String,
    command_hash: String,
}

impl Entry {
    /// When its build can have started, if its time stamp is fresh.
    fn origin(&self) -> RangeInclusive<u64> {
        let latest = self.stamp_ns.saturating_sub(self.start_ns);
        self.stamp_ns.saturating_sub(self.end_ns)..=latest.saturating_add(STAMP_ERROR_NS)
    }

    fn parse(line: &str) -> Option<Self> {
        let (start, end, stamp, output, hash) = line.split('\t').collect_tuple()?;
        let ns = |text: &str| Some(u64::from(text.parse::<u32>().ok()?) * 1_000_000);
        let entry = Self {
            start_ns: ns(start)?,
            end_ns: ns(end)?,
            stamp_ns: stamp.parse::<i64>().ok()?.max(0) as u64,
            output: output.into(),
            command_hash: hash.into(),
        };
        (entry.start_ns <= entry.end_ns && !hash.is_empty()).then_some(entry)
    }
}

/// The entries of the last build so far.
#[derive(Default)]
struct LastBuild {
    entries: Vec<Entry>,
    outputs: HashSet<String>,
    /// The build is known not to have started after this, if its first time stamps are fresh.
    latest_start_ns: u64,
    /// When the build can have started, going by all of its freshest time stamps.
    origin: Option<RangeInclusive<u64>>,
    /// The newest time stamp among the entries that were taken to be of earlier builds.
    newest_earlier_stamp_ns: u64,
}

impl LastBuild {
    /// What is left of the build's possible starts with `entry`, if its time stamp fits them.
    fn origin_with(&self, entry: &Entry) -> Option<RangeInclusive<u64>> {
        let (ours, its) = (self.origin.as_ref()?, entry.origin());
        let both = *ours.start().max(its.start())..=*ours.end().min(its.end());
        // A log without real time stamps has the start at 0.
        (!both.is_empty() && *both.start() > 0).then_some(both)
    }

    /// Whether an entry that was left out was made after this build began.
    fn is_in_doubt(&self) -> bool {
        (self.origin.as_ref()).is_some_and(|it| self.newest_earlier_stamp_ns > *it.end())
    }

    /// Within a build, no output is made twice, and all times count from one start. Ninja also
    /// writes ends in rising order, but a rewritten log or another tool's need not have them so.
    fn add(&mut self, entry: Entry) {
        let earliest_start_ns = entry.stamp_ns.saturating_sub(entry.end_ns);
        let has_moved =
            self.latest_start_ns > 0 && earliest_start_ns > self.latest_start_ns + SAME_BUILD_NS;
        let goes_back = self
            .entries
            .last()
            .is_some_and(|last| entry.end_ns < last.end_ns)
            && self.origin_with(&entry).is_none();
        // An output that was left as it was has an old time stamp, so a move alone proves nothing.
        let could_be_first = (self.entries.last())
            .is_some_and(|last| entry.start_ns < last.end_ns.max(FIRST_JOBS_NS));
        if goes_back || (has_moved && could_be_first) || self.outputs.contains(&entry.output) {
            let stamps = self.entries.iter().map(|it| it.stamp_ns);
            *self = Self {
                newest_earlier_stamp_ns: stamps.fold(self.newest_earlier_stamp_ns, u64::max),
                ..Self::default()
            };
        }
        self.origin = self.origin_with(&entry).or_else(|| {
            let both = self.origin.take().into_iter().chain([entry.origin()]);
            both.max_by_key(|origin| *origin.end())
        });
        let latest_start_ns = entry.stamp_ns.saturating_sub(entry.start_ns);
        self.latest_start_ns = self.latest_start_ns.max(latest_start_ns);
        self.outputs.insert(entry.output.clone());
        self.entries.push(entry);
    }
}

/// What made `output`, going by its name alone.
fn guess_from_name(output: &str) -> (Kind, String) {
    let kind = match file_name(output).rsplit_once('.').map(|parts| parts.1) {
        Some("o" | "obj" | "gch" | "pch") => Kind::Compile,
        Some("a" | "lib") => Kind::Archive,
        Some("so" | "dll" | "dylib" | "exe") => Kind::Link,
        _ => Kind::Run,
    };
    (kind, output.into())
}

/// What `command` did, if any part of it is a compiler, a linker or an archiver. Several pieces of
/// work are named after `output`, since the log cannot tell their times apart. So is a subject that
/// is no file, which may be any word, since a shell's syntax is followed only roughly.
fn classify(command: &str, output: &str, folder: &Path) -> Option<(Kind, String)> {
    let words = shlex::split(command)?;
    let parts = words.split(|word| is_among(word, "&& || | ;"));
    let parts = parts.filter(|part| {
        part.first()
            .is_some_and(|it| !is_among(file_name(it), CHORES))
    });
    let parts = parts.map(|arguments| {
        Invocation {
            arguments,
            folder,
            root: folder,
        }
        .classify()
    });
    let mut work = Vec::from_iter(parts.filter(|(_, it)| !it.starts_with("cmake -E")).dedup());
    (work.iter()).find(|(kind, _)| matches!(kind, Kind::Compile | Kind::Link | Kind::Archive))?;
    if work.len() > 1 {
        return Some((Kind::Run, output.into()));
    }
    let (kind, subject) = work.pop()?;
    let subject = Some(subject).filter(|subject| folder.join(subject).is_file());
    Some((kind, subject.unwrap_or(output.into())))
}

/// `jobs` are in the order of their starts. Ninja is asked about them if `folder` has its build file.
fn processes(jobs: &[Entry], folder: &Path) -> Vec<ProcessRecord> {
    let ninja = Some(Ninja::started_as(&[], folder.into()))
        .filter(|ninja| folder.join(&ninja.file).is_file());
    let graph = ninja.as_ref().and_then(Ninja::graph).unwrap_or_default();
    let rules = ninja
        .as_ref()
        .and_then(|ninja| ninja.rules(&graph))
        .into_iter()
        .flatten();
    let commands: HashMap<_, _> = rules.map(|rule| (rule.output, rule.command)).collect();
    let outputs = Vec::from_iter(jobs.iter().map(|job| &*job.output).zip(1..));
    let tool = ProcessRecord {
        kind: Kind::Tool.name().into(),
        subject: "ninja".into(),
        wall_ns: jobs.iter().map(|job| job.end_ns).max().unwrap_or(0),
        ..ProcessRecord::default()
    };
    let jobs = jobs.iter().map(|job| {
        let known = commands
            .get(&job.output)
            .and_then(|command| classify(command, &job.output, folder));
        let (kind, subject) = known.unwrap_or_else(|| guess_from_name(&job.output));
        ProcessRecord {
            parent: Some(0),
            kind: kind.name().into(),
            subject,
            variant: (kind == Kind::Compile).then(|| job.output.clone()),
            start_ns: job.start_ns,
            wall_ns: job.end_ns - job.start_ns,
            ..ProcessRecord::default()
        }
    });
    let mut records = Vec::from_iter([tool].into_iter().chain(jobs));
    if let Some(ninja) = ninja {
        ninja.describe(&graph, &mut records, 0, &outputs);
    }
    records
}

/// `text` begins at the log's heading.
pub fn read(text: impl BufRead, path: &Path) -> Result<Contents> {
    let (mut last, mut unknown_lines) = (LastBuild::default(), 0);
    for line in text.split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(line.trim_ascii());
        match Entry::parse(&line) {
            Some(entry) => last.add(entry),
            None => unknown_lines += u64::from(!line.is_empty() && !line.starts_with('#')),
        }
    }
    let is_in_doubt = last.is_in_doubt();
    let mut jobs = last.entries;
    ensure!(!jobs.is_empty(), "the Ninja log lists no step");
    // A command with several outputs has a line for each.
    let mut commands = HashSet::new();
    jobs.retain(|job| commands.insert((job.start_ns, job.end_ns, job.command_hash.clone())));
    jobs.sort_by_key(|job| (job.start_ns, job.end_ns));
    let path = std::path::absolute(path)?;
    let build = BuildRecord {
        notes: vec![NOTE.into()],
        processes: processes(&jobs, path.parent().unwrap_or(&path)),
        ..BuildRecord::default()
    };
    let command = CommandRecord {
        id: format!("{:016x}", run_id(&jobs)),
        program: "ninja".into(),
        // The log does not say how the build ended, and with no code it would count as killed.
        exit_code: Some(0),
        signal: None,
        lost_profiles: 0,
        build: Some(build.into()),
    };
    let warning =
        format!("lines that are not entries of a Ninja log were left out: {unknown_lines}");
    Ok(Contents {
        commands: vec![command],
        warnings: Vec::from_iter(itertools::chain(
            (unknown_lines > 0).then_some(warning),
            is_in_doubt.then(|| REWRITTEN.into()),
        )),
        ..Contents::default()
    })
}
