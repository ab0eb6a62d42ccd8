//! Making the stored record of a build out of what was seen of its processes.
//!
//! Invariant: all CPU time that the kernel reported is in exactly one process's figure.

use super::replaced::{self, EarlierProgram};
use super::{dependencies, drivers};
use crate::capture::arguments::{Description, Kept};
use crate::capture::classify::{Invocation, normalized, values_of};
use crate::capture::follow::{Observations, Observed, Replaced};
use crate::capture::ninjas::Ninjas;
use crate::capture::procfs;
use crate::records::{BuildRecord, ProcessRecord};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

fn ns(time: Duration) -> u64 {
    time.as_nanos() as u64
}

/// The folder that names are relative to: the one that the command was started in, unless the
/// command was told to build somewhere outside that.
fn root_of(command: &Observed, folder: &Path) -> PathBuf {
    let arguments = command.arguments();
    let told = values_of(&arguments, "-C").chain(values_of(&arguments, "--build"));
    let told = told.last().map(|told| normalized(&folder.join(told)));
    told.filter(|told| told.is_dir() && !told.starts_with(folder))
        .unwrap_or(folder.into())
}

/// The CPU time to store for each process. The time of children that were not traced shows only in
/// their parent's total. It goes to the child if there was only one, and otherwise stays with the parent.
fn cpu_times(seen: &Observations) -> Vec<Option<Duration>> {
    let processes = &seen.processes;
    let mut times = Vec::from_iter(processes.iter().map(|process| process.own_cpu));
    if seen.is_polled {
        let others = times[1..].iter().flatten().sum();
        times[0] = processes[0]
            .total_cpu
            .map(|total| total.saturating_sub(others));
        return times;
    }
    let mut of_children = vec![Duration::ZERO; processes.len()];
    let mut untraced_children = vec![Vec::new(); processes.len()];
    for (index, process) in processes.iter().enumerate().rev() {
        let own = process.own_cpu.unwrap_or_default();
        let total = process.total_cpu.unwrap_or_default();
        let missing = total.saturating_sub(own + of_children[index]);
        match untraced_children[index][..] {
            [child] => times[child] = Some(missing),
            _ => times[index] = times[index].map(|own| own + missing),
        }
        if let Some(parent) = process.parent {
            of_children[parent] += total;
            untraced_children[parent].extend(process.own_cpu.is_none().then_some(index));
        }
    }
    times
}

/// When each process ended, and whether it outlived the command.
fn ends(processes: &[Observed]) -> Vec<(Instant, bool)> {
    let last = processes[0].end.unwrap_or_else(Instant::now);
    let end_of = |process: &Observed| match (process.end, process.own_cpu) {
        (Some(end), _) => (end.min(last), false),
        (None, Some(_)) => (last, processes[0].end.is_some()),
        // Nothing could tell us when this untraced process ended.
        (None, None) => {
            let parents = process.parent.and_then(|parent| processes[parent].end);
            (parents.unwrap_or(last), false)
        }
    };
    processes.iter().map(end_of).collect()
}

/// A record that has only the words of `description`.
fn named(description: Description) -> ProcessRecord {
    ProcessRecord {
        command: description.command,
        kind: description.kind.name().into(),
        subject: description.subject,
        variant: description.variant,
        ..ProcessRecord::default()
    }
}

/// `folder` is where the command was started.
pub fn build(seen: Observations, folder: &Path, kept: Kept) -> BuildRecord {
    let command = &seen.processes[0];
    let (root, times, ends) = (
        root_of(command, folder),
        cpu_times(&seen),
        ends(&seen.processes),
    );
    let cores = std::thread::available_parallelism().ok();
    let start =
        (SystemTime::now() - command.start.elapsed()).duration_since(SystemTime::UNIX_EPOCH);
    // The kernel's total for the command lacks each process that its parent did not wait for.
    let cpu = (command.total_cpu).map(|total| total.max(times.iter().flatten().sum()));
    let other_cpu = || {
        let all = procfs::time_of_our_cores()?.saturating_sub(seen.cores_time_before?);
        // While the build was held, it was our own plugin that kept a core busy.
        let held: Duration = seen.pauses.iter().map(|it| it.end - it.start).sum();
        Some(all.saturating_sub(cpu? + held + seen.plugin_cpu))
    };
    let mut record = BuildRecord {
        start_unix_ns: start.ok().map(ns),
        cpu_ns: cpu.map(ns),
        other_cpu_ns: other_cpu().map(ns),
        cores: cores.map(|cores| cores.get() as u32),
        memory_bytes: procfs::usable_memory(),
        root: root.to_string_lossy().into(),
        sampled: seen.is_polled,
        whole_command_lines: Some(kept == Kept::Everything),
        pauses: Vec::from_iter(
            seen.pauses
                .iter()
                .map(|pause| [pause.start - command.start, pause.end - pause.start].map(ns)),
        ),
        notes: seen.notes.iter().cloned().collect(),
        processes: Vec::new(),
        rebuilds: None,
    };
    let time_of = |instant: Instant| record.without_pauses(ns(instant - command.start));
    let describe = |(index, process): (usize, &Observed)| {
        let typed = process.arguments();
        let invocation = Invocation {
            arguments: process.expanded_arguments.as_ref().unwrap_or(&typed),
            folder: &process.folder,
            root: &root,
        };
        let (end, outlived) = ends[index];
        ProcessRecord {
            parent: process.parent.map(|parent| parent as u32),
            pid: Some(process.pid.as_raw() as u32),
            start_ns: time_of(process.start),
            wall_ns: time_of(end).saturating_sub(time_of(process.start)),
            cpu_ns: times[index].map(ns),
            timing_ns: (process.own_cpu.zip(process.plain_cpu))
                .map_or(0, |(own, plain)| ns(own.saturating_sub(plain))),
            queued_ns: process.queued.map(ns),
            codegen: (process.codegen.as_ref()).and_then(|it| it.record(process.own_cpu?)),
            peak_bytes: process.peak_bytes,
            status: process
                .status
                .and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal))),
            outlived,
            ..named(kept.describe(&invocation, &typed, &process.executable))
        }
    };
    let mut processes = Vec::from_iter(seen.processes.iter().enumerate().map(describe));
    // Asking a build tool for its dependencies is slow, so a record of a running build has none.
    let mut ninjas = Ninjas::default();
    if command.end.is_some() {
        ninjas = Ninjas::ask(&seen.processes);
        dependencies::add(&mut processes, &seen.processes, &ninjas);
    }
    drivers::name_by_their_work(&mut processes, &seen.processes, &root);
    let describe_replaced = |process: usize, program: &Replaced| {
        let invocation = Invocation {
            arguments: &program.arguments,
            folder: &program.folder,
            root: &root,
        };
        EarlierProgram {
            process,
            position: program.processes,
            end_ns: time_of(program.end),
            cpu_ns: ns(program.own_cpu),
            names: named(kept.describe(&invocation, &program.arguments, &program.executable)),
        }
    };
    let earlier = (seen.processes.iter().enumerate())
        .flat_map(|(index, process)| process.replaced.iter().map(move |it| (index, it)))
        .map(|(index, program)| describe_replaced(index, program));
    record.processes = replaced::set_apart(processes, earlier.collect());
    record.rebuilds = crate::capture::rebuilds::describe(&seen, &record, &ninjas);
    if !record.pauses.is_empty() {
        let seconds = record.pauses.iter().map(|pause| pause[1]).sum::<u64>() as f64 / 1e9;
        record.notes.push(format!(
            "The build was held for {seconds:.1} s while the plugin for a GCC was built, which happens only once. That time is left out, so any step that ran on meanwhile looks shorter."
        ));
    }
    record
}
