//! The view of groups: processes, phases and units, by host or by any other label.

use super::{Request, View};
use crate::analyze::Overview;
use crate::analyze::groups::Groups;
use crate::import::Detail;
use anyhow::Result;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;
use timevar_document::{Cell, Columns, Document, Link, Table};
use timevar_profile::report::{self, Selection};
use timevar_profile::{Order, Profile, Run, Stats};

const ROWS_ON_SCREEN: usize = 40;

pub const VIEW: View = View {
    names: &["groups", "hosts", "labels"],
    title: "Groups",
    help: "Processes, phases and units, by host and by each label that differs",
    detail: Detail::Everything,
    has_tab: |it| !it.groups.is_empty(),
    document,
};

/// A value of the label, and the figures of one phase or one kind of unit that go with it.
type Row<'a> = (&'a str, &'a Stats);

fn document(overview: &Overview, request: Request) -> Result<Document> {
    let selection = request.rows(ROWS_ON_SCREEN, super::request::ROWS_OF_A_PAGE);
    let tables = overview.groups.iter().flat_map(|groups| {
        [
            processes(groups, selection),
            phases(groups, selection),
            units(groups, selection),
        ]
    });
    Ok(Document::default().with(tables))
}

/// The label's key as a heading. An empty one would hide its column.
fn heading(groups: &Groups) -> &str {
    Some(&*groups.key)
        .filter(|it| !it.is_empty())
        .unwrap_or("label")
}

fn processes(groups: &Groups, selection: Selection) -> Table {
    let time = |it: &(String, Profile)| it.1.total_time();
    let rows =
        (groups.runs.iter()).sorted_by_key(|it| Reverse(time(it).cpu().unwrap_or(time(it).wall())));
    let count = |profile: &Profile| {
        profile
            .runs()
            .iter()
            .map(Run::count)
            .fold(0, u64::saturating_add)
    };
    Table::of_first(
        &format!("Processes by {}", heading(groups)),
        rows,
        selection.limit(),
    )
    .column(heading(groups), |it| &it.0)
    .column("processes", |it| count(&it.1))
    .column("CPU", |it| time(it).cpu())
    .column("summed wall", |it| time(it).wall())
    .table()
}

/// The rows of one name stay together, so that its groups can be compared. The name with the most time comes first.
fn ordered<'a>(rows: impl Iterator<Item = Row<'a>>, selection: Selection) -> Vec<Row<'a>> {
    let order = selection.order.unwrap_or(Order::Total);
    let is_named = |it: &Row| it.0.contains(selection.name) || it.1.name().contains(selection.name);
    let mut rows = Vec::from_iter(rows.filter(is_named));
    rows.sort_by(|a, b| order.compare(a.1, b.1).then(a.0.cmp(b.0)));
    let mut places = HashMap::new();
    for (at, row) in rows.iter().enumerate() {
        places.entry(row.1.name()).or_insert(at);
    }
    rows.sort_by_key(|row| places[row.1.name()]);
    rows
}

/// The columns that phases and units share. Both tables have the same keys, so CSV holds both.
fn table<'a>(
    groups: &Groups,
    what: &'static str,
    rows: Vec<Row<'a>>,
    top: usize,
) -> Columns<Row<'a>> {
    // The polls of a future have no lengths. Its span, from the first poll to the last, has one.
    let calls = |it: Row<'a>| {
        it.1.spans()
            .filter(|_| it.1.polls().is_some())
            .unwrap_or(it.1)
    };
    let time = |it: Row, time: Option<Duration>| {
        Cell::from(time)
            .estimated_if(it.1.is_self_time_estimated())
            .too_short_if(it.1.is_too_short_to_time())
    };
    let mean = |stats: &Stats| {
        let count = Some(stats.count()).filter(|&it| it > 0 && stats.is_count_known());
        count.map(|count| stats.total_time().wall().div_f64(count as f64))
    };
    let title = if what == "unit" { "Units" } else { "Phases" };
    Table::of_first(&format!("{title} by {}", heading(groups)), rows, top)
        .link(|it| Link::named(it.1.name()))
        .field("row", |_| what)
        .keyed(what, "name", |it| it.1.name())
        .field("label", |_| &groups.key)
        .keyed(heading(groups), "value", |it| it.0)
        .keyed("count", "count", |it| report::calls(it.1))
        .keyed("total", "total_ns", |it| {
            time(it, Some(calls(it).total_time().wall()))
        })
        .keyed("mean", "mean_ns", |it| time(it, mean(calls(it))))
        .keyed("p99", "p99_ns", |it| time(it, calls(it).percentile(99.0)))
        .keyed("CPU", "cpu_ns", |it| {
            let is_estimated = it.1.is_cpu_estimated() || it.1.is_self_time_estimated();
            Cell::from(it.1.total_time().cpu()).estimated_if(is_estimated)
        })
}

fn with_last_columns(columns: Columns<Row>, has_self_time: bool, has_queues: bool) -> Table {
    let shown = |is_shown, heading| if is_shown { heading } else { "" };
    columns
        .keyed(shown(has_self_time, "self"), "self_ns", |it| {
            let time = has_self_time.then(|| it.1.self_time().wall());
            Cell::from(time).estimated_if(it.1.is_self_time_estimated())
        })
        .keyed(shown(has_queues, "mean queued"), "mean_queued_ns", |it| {
            let queued = it.1.queued();
            queued.map(|(units, time)| time.div_f64(units as f64))
        })
        .field("estimated", |it| {
            it.1.is_self_time_estimated() || it.1.is_cpu_estimated()
        })
        .table()
}

fn phases(groups: &Groups, selection: Selection) -> Table {
    let of_group = groups.runs.iter().flat_map(|(value, profile)| {
        let timed = profile
            .phases()
            .iter()
            .filter(|it| !it.total_time().wall().is_zero());
        timed.map(move |phase| (&**value, phase))
    });
    let rows = ordered(of_group, selection);
    with_last_columns(table(groups, "phase", rows, selection.limit()), true, false)
}

fn units(groups: &Groups, selection: Selection) -> Table {
    let rows = ordered(groups.units.iter().map(|it| (&*it.0, &it.1)), selection);
    let has_queues = rows.iter().any(|it| it.1.queued().is_some());
    with_last_columns(
        table(groups, "unit", rows, selection.limit()),
        false,
        has_queues,
    )
}
