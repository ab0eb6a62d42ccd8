//! The logs that `timevar run --jit` had the runtimes write, into a stored profile for each process.

use super::chrome_trace::Trace;
use super::contents::Contents;
use super::jit::dotnet::{self, CounterRate};
use super::jit::{V8Log, hotspot};
use crate::capture::jits::{HOTSPOT_FOLDER, JitLogs, NODE_FOLDER, part_of_trace};
use crate::capture::scratch::entries_of;
use crate::messages::say;
use anyhow::{Context, Result};
use itertools::Itertools;
use nix::time::ClockId;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A log that cannot be read is a warning, so that the others are not lost with it.
pub fn store(logs: &JitLogs, folder: &Path) -> Result<()> {
    let save = |subject: &str, contents: Result<Contents>| {
        let contents = contents.unwrap_or_else(|cause| Contents::passed_over(format!("{cause:#}")));
        let faults = contents.faults.into_iter().map(|(_, fault)| fault);
        for warning in contents.warnings.into_iter().chain(faults) {
            say(format!("warning: {subject}: {warning}"));
        }
        contents.runs.iter().try_for_each(|run| {
            run.profile()
                .save(folder.join(format!("jit-{}.json", run.id())))
        })
    };
    let (log, earlier_bytes) = &logs.dotnet;
    if std::fs::metadata(log).is_ok_and(|log| log.len() > *earlier_bytes) {
        save(".NET's log", read_dotnet(log, *earlier_bytes))?;
    }
    let traces = logs.entries_of(NODE_FOLDER).into_iter();
    let traces = traces.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0));
    let traces =
        traces.filter_map(|path| part_of_trace(&path).map(|(pid, part)| (pid, part, path)));
    for (pid, parts) in &traces.sorted().chunk_by(|(pid, ..)| *pid) {
        let parts = Vec::from_iter(parts.map(|(.., path)| path));
        save(
            &format!("the trace of Node's process {pid}"),
            read_node(&parts, &logs.v8_log(pid)),
        )?;
    }
    for (pid, files) in jvms(logs.entries_of(HOTSPOT_FOLDER)) {
        save(
            &format!("the recording of Java's process {pid}"),
            read_hotspot(&files),
        )?;
    }
    Ok(())
}

/// What one JVM left.
#[derive(Default)]
struct JvmFiles {
    /// It writes this as it exits, unless it halts or is killed.
    recording: Option<PathBuf>,
    /// The folder that it writes to as it runs.
    repository: Option<PathBuf>,
    counters: Option<PathBuf>,
}

/// By the id of the process.
fn jvms(paths: Vec<PathBuf>) -> BTreeMap<u32, JvmFiles> {
    let mut all = BTreeMap::<u32, JvmFiles>::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let parts = Vec::from_iter(name.split(['-', '_']));
        let (pid, field): (_, fn(&mut JvmFiles) -> &mut Option<PathBuf>) = match parts[..] {
            ["hotspot", "pid", pid, ..] => (pid, |it| &mut it.recording),
            ["counters", pid] => (pid, |it| &mut it.counters),
            [_, _, _, _, _, _, pid, ..] => (pid, |it| &mut it.repository),
            _ => continue,
        };
        if let Ok(pid) = pid.parse() {
            *field(all.entry(pid).or_default()) = Some(path);
        }
    }
    all
}

/// Reads the rows that follow `earlier_bytes`, under the header that the log begins with.
fn read_dotnet(log: &Path, earlier_bytes: u64) -> Result<Contents> {
    let (mut text, mut header) = (BufReader::new(File::open(log)?), Vec::new());
    (&mut text)
        .take(earlier_bytes)
        .read_until(b'\n', &mut header)?;
    text.seek(SeekFrom::Start(earlier_bytes))?;
    dotnet::read_methods(header.chain(text), CounterRate::OfThisMachine)
}

fn read_hotspot(files: &JvmFiles) -> Result<Contents> {
    let at_exit = files.counters.as_ref().context("the JVM saved no counters");
    let at_exit = at_exit.and_then(|file| hotspot::read_counters(file));
    let total = at_exit.as_ref().ok().copied();
    // The repository is removed once the recording is whole.
    let chunks = Vec::from_iter(files.repository.iter().flat_map(|it| entries_of(it)));
    let mut contents = match &files.recording {
        Some(recording) if chunks.is_empty() => {
            hotspot::read_recording(File::open(recording)?, total)?
        }
        _ => hotspot::read_repository(&chunks, total)?,
    };
    contents.warnings.extend(at_exit.err().map(|cause| {
        format!("compilations that ended in the JVM's last moments are missing: {cause:#}")
    }));
    Ok(contents)
}

fn read_node(parts: &[PathBuf], log: &Path) -> Result<Contents> {
    let mut trace = Trace::of_v8_compilations(&parts[0]);
    for part in parts {
        trace.add_part(File::open(part)?)?;
    }
    let log = File::open(log).ok().map(BufReader::new).map(V8Log::read);
    trace.add_process(log.transpose()?, parts.last().and_then(|it| last_write(it)));
    trace.finish()
}

/// When a file was last written, by the clock of V8's traces. No event says when a process ended.
fn last_write(file: &Path) -> Option<Duration> {
    let age = file.metadata().ok()?.modified().ok()?.elapsed().ok()?;
    Duration::from(ClockId::CLOCK_MONOTONIC.now().ok()?).checked_sub(age)
}
