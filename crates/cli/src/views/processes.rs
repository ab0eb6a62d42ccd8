//! The view of processes: one by one, by role, and the balance of each of GCC's links.

use super::{Request, View, links};
use crate::analyze::Overview;
use crate::analyze::processes::{self, LinkBalance, Process, slowest_phase};
use crate::import::Detail;
use anyhow::Result;
use std::time::Duration;
use timevar_document::{Bar, Block, Document, Link, Table, Value, counted};
use timevar_profile::{Profile, UnitRecord, report};

/// A build can have hundreds of links. Those with the longest partitions are shown.
const MAX_LINKS: usize = 10;

pub const VIEW: View = View {
    names: &["processes", "process"],
    title: "Processes",
    help: "Each process that left a profile",
    detail: Detail::Everything,
    has_tab: |it| it.processes.len() > 1,
    document,
};

fn document(overview: &Overview, request: Request) -> Result<Document> {
    let chosen = processes::select(&overview.processes, request.all_rows());
    let tables = [
        table("Processes", &chosen).out_of(overview.processes.len()),
        roles(&overview.processes),
    ];
    Ok(Document::default().with(tables))
}

pub fn link(index: usize) -> Link {
    Link::to(links::PROCESS, &[index])
}

/// The processes of a service have no files to tell them apart.
pub fn distinct_name(process: &Process) -> String {
    match process.pid.filter(|_| process.file.is_empty()) {
        Some(pid) => format!("{} (pid {pid})", process.name()),
        None => process.name(),
    }
}

/// Where there are several processes, the name of the one that a unit ran in, and the way to it.
/// Otherwise the way to all units of its name.
pub fn of_unit(overview: &Overview, unit: &UnitRecord) -> Option<(String, Link)> {
    if overview.processes.len() < 2 {
        return Some((String::new(), links::to(links::UNIT, unit.name())));
    }
    let process = overview.process_of(unit)?;
    Some((distinct_name(process), link(process.index)))
}

pub fn where_time_went(profile: &Profile) -> Option<String> {
    let (time, phase) = slowest_phase(profile)?;
    Some(report::where_time_went(
        &phase,
        time,
        profile.total_time().wall(),
    ))
}

pub fn table(title: &str, processes: &[&Process]) -> Table {
    let went = |it: &Process| {
        let (time, phase) = it.slowest_phase.as_ref()?;
        Some(report::where_time_went(phase, *time, it.time_of_threads))
    };
    Table::of(title, processes.iter().copied())
        .column("process", Process::name)
        .field("role", |it| &it.role)
        .field("file", |it| &it.file)
        .keyed("pid", "pid", |it| Some(Value::Id(it.pid?.into())))
        .keyed("start", "start_ns", |it| it.start)
        .keyed("elapsed", "elapsed_ns", |it| it.elapsed)
        .keyed("CPU", "cpu_ns", |it| it.cpu)
        .optional("its time was", |it| went(it).unwrap_or_default())
        .link(|it| link(it.index))
        .table()
}

/// It counts from the start of the first of them. A log has no time of day, and so has no place on it.
pub fn timeline(processes: &[&Process]) -> Option<Block> {
    let first = processes.iter().filter_map(|it| it.start).min()?;
    let ns = |time: Duration| time.saturating_sub(first).as_nanos() as u64;
    let bar = |it: &&Process| {
        Some(Bar {
            name: distinct_name(it),
            kind: it.role.clone(),
            time: ns(it.start?)..ns(it.start?.saturating_add(it.elapsed?)),
            link: link(it.index),
        })
    };
    let mut bars = Vec::from_iter(processes.iter().filter_map(bar));
    bars.sort_by_key(|bar| bar.time.start);
    (!bars.is_empty()).then(|| Block::Timeline(vec![("Processes", bars)]))
}

fn balance(link: &LinkBalance) -> String {
    let only = if link.partitions == 1 { "only " } else { "" };
    format!(
        "The longest partition took {:.1} times the mean, in the link of {} ({only}{}).",
        link.ratio,
        link.output,
        counted(link.partitions, "partition")
    )
}

/// The table of roles, and how even the partitions of each link were.
pub fn roles(all: &[Process]) -> Table {
    let links = processes::link_balances(all);
    let rest = links.len().saturating_sub(MAX_LINKS);
    Table::of("Roles", &processes::by_role(all))
        .column("role", |it| it.role)
        .column("processes", |it| it.count)
        .column("CPU", |it| it.cpu)
        .column("shortest", |it| Some(it.elapsed?.shortest))
        .column("mean", |it| Some(it.elapsed?.mean))
        .column("longest", |it| Some(it.elapsed?.longest))
        .column("which is", |it| {
            it.elapsed.map_or("", |spread| spread.longest_file)
        })
        .table()
        .with_caption(links.iter().take(MAX_LINKS).map(balance))
        .with_caption((rest > 0).then(|| format!("({})", counted(rest, "shorter link"))))
}
