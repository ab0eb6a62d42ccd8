//! The views whose rows are phases: by call path, flat and by thread. They are the library's own
//! report, so that the command prints them as a profiled program does.

use super::{Request, Room, View, history, links, processes};
use crate::analyze::processes::Process;
use crate::analyze::{Overview, stacks};
use crate::import::Detail;
use anyhow::Result;
use std::cmp::Reverse;
use std::time::Duration;
use timevar_document::{Block, Cell, Columns, Document, Link, Table};
use timevar_profile::report::{self, Selection, amount, calls, thread_name};
use timevar_profile::{Causes, Metric, Order, Profile, Stats, Thread, Time};

/// How many threads a page lists.
const MOST_THREADS: usize = 256;

pub const TREE: View = View {
    names: &["tree"],
    title: "Call tree",
    help: "Each phase under the one that called it",
    detail: Detail::Everything,
    has_tab: |it| it.profile.paths().iter().any(|path| path.depth() > 0),
    document: tree,
};

pub const FLAT: View = View {
    names: &["flat"],
    title: "Phases",
    help: "Each phase once, wherever it was called from",
    detail: Detail::Everything,
    has_tab: |it| !it.profile.phases().is_empty(),
    document: flat,
};

pub const THREADS: View = View {
    names: &["threads", "thread"],
    title: "Threads",
    help: "The phases of each thread",
    detail: Detail::Everything,
    has_tab: |it| {
        it.profile
            .runs()
            .iter()
            .any(|run| run.threads().count() > 1)
    },
    document: threads,
};

pub fn report(
    overview: &Overview,
    request: Request,
    view: timevar::View,
    more: Vec<Block>,
) -> Document {
    let tables = request.phase_tables(&overview.profile);
    let mut document = report::document(&tables, view, more, &|unit| {
        processes::of_unit(overview, unit)
    });
    history::add_finding(&mut document, usize::MAX, overview);
    // A page has the whole of each such table a click away.
    if request.room == Room::Page && view != timevar::View::Units {
        document
            .blocks
            .retain(|block| !matches!(block, Block::Table(table) if table.is_excerpt));
    }
    document
}

fn tree(overview: &Overview, request: Request) -> Result<Document> {
    let profile = &overview.profile;
    let mut document = report(overview, request, timevar::View::Tree, Vec::new());
    document
        .blocks
        .splice(..0, request.phase_tables(profile).flame());
    // Each row spells its path out, so the rows can be sorted and filtered.
    let paths = stacks::all(profile).map(|(names, path)| (path, [names.join(";")]));
    Ok(document.with(records(profile, request, ["path"], paths)))
}

fn flat(overview: &Overview, request: Request) -> Result<Document> {
    let phases = overview.profile.phases().iter().map(|phase| (phase, []));
    let document = report(overview, request, timevar::View::Flat, Vec::new());
    Ok(document.with(records(&overview.profile, request, [], phases)))
}

fn threads(overview: &Overview, request: Request) -> Result<Document> {
    let profile = &overview.profile;
    let main = match request.room {
        // Each row leads to the thread's own tree.
        Room::Page => vec![busiest_table(overview, request.selection)],
        Room::Screen => {
            report::trees_of_threads(profile, request.selection, request.small_percent())
        }
        Room::Export => Vec::new(),
    };
    let main = main.into_iter().map(Block::Table).collect();
    let each = profile
        .runs()
        .iter()
        .filter(|_| request.room == Room::Export)
        .flat_map(|run| {
            let keys = |thread: Thread| [run.pid().to_string(), thread.name().into()];
            run.threads().map(move |it| (it.profile(), keys(it)))
        });
    let each = Vec::from_iter(each);
    let rows = each
        .iter()
        .flat_map(|(own, keys)| own.phases().iter().map(|it| (it, keys.clone())));
    let document = report(overview, request, timevar::View::Threads, main);
    Ok(document.with(records(profile, request, ["pid", "thread"], rows)))
}

pub struct BusyThread {
    pub name: String,
    pub link: Link,
    /// The index of its process, unless so many were added up that this is lost.
    pub process: Option<usize>,
    pub profile: Profile,
}

/// `run` is an index among the runs of the overview's profile, and `number` one among that run's threads.
pub fn thread_link(run: usize, number: usize) -> Link {
    Link::to(links::THREAD, &[run, number])
}

impl BusyThread {
    pub fn of(overview: &Overview, [run, number]: [usize; 2], thread: Thread) -> Self {
        let id = overview.profile.runs()[run].id();
        Self {
            name: thread_name(thread),
            link: thread_link(run, number),
            process: overview.processes.iter().position(|it| it.id == id),
            profile: overview.profile.of_thread(thread),
        }
    }
}

/// The threads with the most time.
pub fn busiest_threads(overview: &Overview) -> Vec<BusyThread> {
    let mut all = Vec::new();
    for (index, run) in overview.profile.runs().iter().enumerate() {
        let threads = run.threads().enumerate();
        all.extend(threads.map(|(number, it)| BusyThread::of(overview, [index, number], it)));
        all.sort_by_key(|thread| Reverse(thread.profile.total_time().wall()));
        all.truncate(MOST_THREADS);
    }
    all
}

/// With `processes`, it has a column that names those.
pub fn table_of_threads(
    title: &str,
    processes: Option<&[Process]>,
    threads: &[&BusyThread],
) -> Table {
    Table::of(title, threads.iter().copied())
        .column("thread", |it| &it.name)
        .column("time", |it| it.profile.total_time().wall())
        .column("CPU", |it| it.profile.total_time().cpu())
        .column("waiting", |it| it.profile.total_time().waiting())
        .column("its time was", |it| {
            processes::where_time_went(&it.profile).unwrap_or_default()
        })
        .column("process", |it| match processes {
            Some(all) => it
                .process
                .map(|index| processes::distinct_name(&all[index]))
                .into(),
            None => Cell::default(),
        })
        .link(|it| it.link.clone())
        .table()
}

fn busiest_table(overview: &Overview, selection: Selection) -> Table {
    let busiest = busiest_threads(overview);
    let named = busiest.iter().filter(|it| it.name.contains(selection.name));
    let shown = Vec::from_iter(named.take(selection.limit()));
    let all = overview.profile.runs().iter().flat_map(|run| run.threads());
    table_of_threads(
        "The threads with the most time",
        Some(&overview.processes),
        &shown,
    )
    .out_of(all.count())
}

/// Adds the fields for causes, with these keys for blocked and pre-empted time.
pub fn with_causes<T: Copy>(
    columns: Columns<T>,
    [blocked, preempted]: [&'static str; 2],
    causes: impl Fn(T) -> Option<Causes>,
) -> Columns<T> {
    columns
        .field(blocked, |it| Some(causes(it)?.blocked()))
        .field(preempted, |it| Some(causes(it)?.preempted()))
        .field("page_faults", |it| Some(causes(it)?.page_faults()))
        .field("major_page_faults", |it| {
            Some(causes(it)?.major_page_faults())
        })
        .field("causes_estimated", |it| Some(causes(it)?.is_estimated()))
}

/// For an export, every figure of each row, with nothing folded. `keys` tell rows of one phase apart.
fn records<'a, const KEYS: usize>(
    profile: &Profile,
    request: Request,
    keys: [&'static str; KEYS],
    rows: impl Iterator<Item = (&'a Stats, [String; KEYS])>,
) -> Option<Table> {
    (request.room == Room::Export).then_some(())?;
    let selection = request.selection;
    let mut rows = Vec::from_iter(rows.filter(|(row, _)| row.name().contains(selection.name)));
    // A limit with no order keeps the rows with the most self time.
    if let Some(order) = selection.order.or(selection.top.map(|_| Order::SelfTime)) {
        rows.sort_by(|a, b| order.compare(a.0, b.0));
    }
    let rows = rows
        .iter()
        .take(selection.limit())
        .map(|(row, values)| (*row, values));
    let mut columns = Table::of("", rows).field("phase", |(it, _)| it.name());
    for (at, key) in keys.into_iter().enumerate() {
        columns = columns.field(key, |(_, values)| &values[at]);
    }
    let measured = |part: Option<Duration>| part.filter(|_| !profile.is_user_time_only());
    let wall = |time: Time| measured(Some(time.wall()));
    columns = columns
        .field("count", |(it, _)| calls(it))
        .field("self_wall_ns", |(it, _)| wall(it.self_time()))
        .field("self_user_ns", |(it, _)| it.self_time().user())
        .field("self_sys_ns", |(it, _)| measured(it.self_time().sys()))
        .field("total_wall_ns", |(it, _)| wall(it.total_time()))
        .field("total_user_ns", |(it, _)| it.total_time().user())
        .field("total_sys_ns", |(it, _)| measured(it.total_time().sys()))
        .field("min_ns", |(it, _)| it.min())
        .field("p50_ns", |(it, _)| it.percentile(50.0))
        .field("p90_ns", |(it, _)| it.percentile(90.0))
        .field("p99_ns", |(it, _)| it.percentile(99.0))
        .field("max_ns", |(it, _)| it.max())
        .field("elapsed_min_ns", |(it, _)| Some(*it.elapsed()?.start()))
        .field("elapsed_max_ns", |(it, _)| Some(*it.elapsed()?.end()))
        .field("span_wall_ns", |(it, _)| wall(it.spans()?.total_time()));
    for metric in Metric::ALL.into_iter().filter(|it| it.heading().is_some()) {
        let cell =
            |row: &Stats| -> Option<Cell> { (row.metric(metric) > 0).then(|| amount(row, metric)) };
        columns = columns.field(metric.stored_name(), |(it, _)| cell(it));
    }
    columns = columns
        .field("counter", |(it, _)| Some(it.counter()?.sum()))
        .field("gauge", |(it, _)| Some(it.gauge()?.last()))
        .field("untimed_calls", |(it, _)| it.untimed_calls())
        .field("estimated", |(it, _)| {
            it.is_self_time_estimated() || profile.has_assumed_rate()
        })
        .field("too_short", |(it, _)| it.is_too_short_to_time());
    let keys = ["self_blocked_ns", "self_preempted_ns"];
    let columns = with_causes(columns, keys, |(it, _)| it.causes());
    Some((columns.field("share_unknown", |(it, _)| it.is_share_unknown())).table())
}
