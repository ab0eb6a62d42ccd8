//! Traces for Perfetto: the timelines of builds, and the flight recorders' traces joined into one.

use crate::analyze::build::{Build, lanes};
use anyhow::{Context, Result};
use itertools::{Itertools, chain};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use timevar_profile::replace_file;
use timevar_profile::trace::{self, Event};

pub const JOINED: &str = "all.trace.json";

/// Track ids are kept clear of the groups', since Perfetto takes equal ids for a main thread.
const TRACKS_PER_GROUP: u64 = 100_000;

fn track(group: u64, number: u64) -> (u64, Option<u64>) {
    (
        group,
        Some(group * TRACKS_PER_GROUP + number % TRACKS_PER_GROUP),
    )
}

/// The events of a build that starts `offset_ns` into the trace.
fn events_of(build: &Build, offset_ns: u64) -> impl Iterator<Item = Event> {
    let (groups, shifted) = (build.timeline(build.steps.iter()), move |ns: u64| {
        build.record.with_pauses(ns).saturating_add(offset_ns)
    });
    let first_group = 1 + (build.index * groups.len()) as u64;
    let slices = (first_group..)
        .zip(groups)
        .flat_map(move |(group, (title, slices))| {
            let lanes = Vec::from_iter(lanes(slices.iter().map(|slice| slice.1)));
            let slices = slices
                .into_iter()
                .zip(lanes)
                .map(move |((step, time), lane)| Event {
                    cat: Some(step.kind.name().into()),
                    args: json!({
                        "command": build.command_of(step), "cpu_ns": step.cpu_ns,
                        "peak_bytes": step.peak_bytes, "status": step.status,
                    }),
                    ..Event::slice(
                        track(group, lane as u64),
                        shifted(time.start)..shifted(time.end),
                        &step.name,
                    )
                });
            chain!([Event::naming((group, None), title)], slices)
        });
    slices.chain(build.load.changes.iter().map(move |&(ns, jobs)| Event {
        args: json!({"steps": jobs}),
        ..Event::at('C', (first_group + 1, None), shifted(ns), "running")
    }))
}

pub fn write_builds(builds: &[Build], out: &mut dyn Write) -> io::Result<()> {
    let start = |build: &Build| build.record.start_unix_ns;
    let first_ns = builds.iter().filter_map(start).min().unwrap_or(0);
    let events = builds
        .iter()
        .flat_map(|it| events_of(it, start(it).map_or(0, |ns| ns - first_ns)));
    trace::write(out, first_ns / 1000, &Value::Null, events.map(Ok))
}

/// Puts all of `traces` on one axis of time. One is open at a time, so their number does not matter.
pub fn join(traces: &[PathBuf], joined: &Path) -> Result<()> {
    let open = |path: &PathBuf| trace::read(BufReader::new(File::open(path)?));
    let beginning = |path: &PathBuf| {
        open(path)
            .map(|it| it.0)
            .with_context(|| path.display().to_string())
    };
    let beginnings: Vec<u64> = traces.iter().map(beginning).try_collect()?;
    let first = beginnings.into_iter().min().unwrap_or(0);
    // Processes in different containers can have the same id, so each trace gets a number.
    let events = (1..).zip(traces).flat_map(|(number, path)| {
        let moved = open(path).map(|(beginning, events)| {
            let later_us = beginning.saturating_sub(first) as f64;
            events.map_ok(move |mut event| {
                (event.pid, event.tid) = track(number, event.tid.unwrap_or(0));
                event.ts = event.ts.map(|us| ((us + later_us) * 1e3).round() / 1e3);
                event
            })
        });
        let named = |error| io::Error::other(format!("{}: {error}", path.display()));
        [moved]
            .into_iter()
            .flatten_ok()
            .map(move |event| event.and_then(|it| it).map_err(named))
    });
    Ok(replace_file(joined, false, |out| {
        trace::write(out, first, &Value::Null, events)
    })?)
}
