//! The calls that had not ended when a profile was taken.

use crate::analyze::Overview;
use crate::views::{links, phases::thread_link, processes};
use itertools::Itertools;
use std::cmp::Reverse;
use std::time::Duration;
use timevar_document::{Document, Link, Table};
use timevar_profile::report::thread_name;
use timevar_profile::{Run, Thread};

const ROWS: usize = 50;

/// The phases that were open on a thread, outermost first. Each leads to its figures in `place`.
pub fn open_phases(thread: Thread, place: &Link) -> Table {
    Table::of("The phases that are open", thread.open_phases())
        .column("phase", |it| it.0)
        .column("open for", |it| it.1)
        .link(|it| place.clone().part(it.0))
        .table()
}

fn on_threads(overview: &Overview, name: &str) -> Table {
    let mut open = Vec::<(Duration, Thread, &Run, Link)>::new();
    for (index, run) in overview.profile.runs().iter().enumerate() {
        for (number, thread) in run.threads().enumerate() {
            let call = thread.open_phases().find(|it| it.0 == name);
            open.extend(call.map(|it| (it.1, thread, run, thread_link(index, number))));
        }
    }
    open.sort_by_key(|it| Reverse(it.0));
    let process = |run: &Run| {
        let process = overview.processes.iter().find(|it| it.id == run.id());
        (process.filter(|_| overview.processes.len() > 1)).map(processes::distinct_name)
    };
    Table::of_first("The threads that are still in it", &open, ROWS)
        .column("thread and phase", |it| thread_name(it.1))
        .column("open for", |it| it.0)
        .column("process", |it| process(it.2).unwrap_or_default())
        .link(|it| it.3.clone())
        .rows(|_, row| row.is_open = true)
        .with_parts(|it| open_phases(it.1, &it.3))
}

pub fn of_phase(overview: &Overview, name: &str) -> Document {
    let profile = &overview.profile;
    let pending = profile.runs().iter().flat_map(Run::pending_futures);
    let pending = (pending.filter(|it| it.0 == name)).sorted_by_key(|it| Reverse(it.1));
    let futures = Table::of_first("The futures that are still pending", pending, ROWS)
        .column("future", |it| it.0)
        .column("pending for", |it| it.1);
    let mut kinds = profile.units().iter().map(|it| it.whole());
    let phase = profile.phases().iter().find(|it| it.name() == name);
    let ended = (kinds.find(|it| it.name() == name)).or(phase.and_then(|it| it.spans()));
    let ended = Table::of("Those that did end", ended)
        .column("phase", |_| name)
        .column("count", |it| it.count())
        .column("p50", |it| it.percentile(50.0))
        .column("p99", |it| it.percentile(99.0))
        .column("max", |it| it.max())
        .link(|_| Link::named(name));
    links::place(&format!("{name}, not ended"), None).with([
        on_threads(overview, name),
        futures.table(),
        ended.table(),
    ])
}
