//! The views of headers and of templates.

use super::request::ROWS_OF_A_PAGE;
use super::{Request, Room, View, links};
use crate::analyze::Overview;
use crate::analyze::daily::{Touch, Touches};
use crate::analyze::front_end::{FrontEndCosts, HeaderRow, TemplateRow};
use crate::import::Detail;
use anyhow::{Result, ensure};
use itertools::{Itertools, chain};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;
use timevar::Order;
use timevar_document::{Block, Cell, Document, Readable, Table, Value, counted};
use timevar_profile::report::Selection;

const ROWS_ON_SCREEN: usize = 25;

const NONE_TIMED: &str = "no headers or templates were timed. They come from `timevar build`, from `run --gcc` or from clang's -ftime-trace";
const SAMPLED: &str = "~ marks a share of GCC's CPU time that comes from samples.";
const DEFERRED: &str = "Deferred is an estimate of the further instantiations that it asked for, which clang put off to the end of each file.";
const TRACED: &str = "clang lists only what takes 500 µs or more, so a cheap header or template is missing, or has too few files.";
const REBUILD: &str =
    "Rebuild is the CPU time of all that a change to it makes the build do again.";
const INCLUDERS: &str = "`--view includers --name HEADER` lists the files that include it.";
const SCANNED: &str = "A rebuild with ~ rests on #include lines, since the build keeps no list of each file's headers.";

pub const HEADERS: View = View {
    names: &["headers", "header"],
    title: "Headers",
    help: "The cost of each header, over all source files",
    detail: Detail::FrontEnd,
    has_tab: |it| !it.front_end.headers.is_empty() || Touches::of(&it.builds).is_some(),
    document: headers,
};

pub const TEMPLATES: View = View {
    names: &["templates", "template"],
    title: "Templates",
    help: "The cost of instantiating each template",
    detail: Detail::FrontEnd,
    has_tab: |it| !it.front_end.templates.is_empty(),
    document: templates,
};

/// A header's times, unless the compiler gave none, and the cost of touching it, if that is known.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub name: &'a str,
    pub timed: Option<&'a HeaderRow>,
    pub touch: Option<&'a Touch<'a>>,
}

impl<'a> Header<'a> {
    fn timed(row: &'a HeaderRow) -> Self {
        Self {
            name: &row.name,
            timed: Some(row),
            touch: None,
        }
    }

    fn files(self) -> u64 {
        let exact = self
            .touch
            .filter(|it| !it.is_estimated || self.timed.is_none());
        exact
            .map_or(0, |it| it.files)
            .max(self.timed.map_or(0, |it| it.files))
    }

    fn figure(self, of: impl Fn(&HeaderRow) -> Cell) -> Cell {
        self.timed.map_or(Value::Absent.into(), of)
    }
}

fn time_of(touch: &Touch, ns: Option<u64>) -> Cell {
    Cell::from(ns.map(Value::Time)).estimated_if(touch.is_estimated)
}

/// The headers whose changes cost the most, by git's history.
fn churn_table(touches: &[Touch], commits: u64, selection: Selection) -> Table {
    let changed = touches
        .iter()
        .filter(|it| it.churn_ns() > Some(0) && it.header.contains(selection.name));
    let rows = changed
        .sorted_by_key(|it| Reverse(it.churn_ns()))
        .collect_vec();
    Table::of_first("Costliest to change", rows, selection.limit())
        .column("Costliest to change", |it| it.header)
        .column("changes", |it| it.changes)
        .column("rebuild", |it| time_of(it, it.rebuild_ns))
        .column("together", |it| time_of(it, it.churn_ns()))
        .link(|it| links::to(links::HEADER, it.header))
        .table()
        .with_caption([format!(
            "Changes are counted in the last {}.",
            counted(commits, "commit")
        )])
}

/// They are of a whole build, and so are left out of a report on one file.
pub fn touches<'a>(overview: &'a Overview, request: Request) -> Option<Touches<'a>> {
    Touches::of(&overview.builds).filter(|_| request.source.is_none())
}

fn headers(overview: &Overview, request: Request) -> Result<Document> {
    let (costs, build) = (&overview.front_end, touches(overview, request));
    ensure!(costs.files > 0 || build.is_some(), NONE_TIMED);
    let touches = build.as_ref().map(Touches::all).unwrap_or_default();
    let mut untimed: HashMap<_, _> = touches.iter().map(|it| (it.header, it)).collect();
    let selection = request.rows(ROWS_ON_SCREEN, ROWS_OF_A_PAGE);
    let timed = costs.select_headers(Selection {
        top: None,
        name: "",
        ..selection
    });
    let mut rows = Vec::from_iter(timed.into_iter().map(|row| Header {
        touch: untimed.remove(&*row.name),
        ..Header::timed(row)
    }));
    let untimed = untimed
        .into_values()
        .sorted_by_key(|it| (Reverse(it.rebuild_ns), it.header));
    rows.extend(untimed.map(|it| Header {
        name: it.header,
        timed: None,
        touch: Some(it),
    }));
    let all = rows.len();
    rows.retain(|it| it.name.contains(selection.name));
    match selection.order {
        Some(Order::Name) => rows.sort_by_key(|it| it.name),
        Some(Order::Calls) => rows.sort_by_key(|it| Reverse(it.files())),
        Some(Order::Cpu) => rows.sort_by_key(|it| Reverse(it.touch.and_then(|it| it.rebuild_ns))),
        _ => {}
    }
    rows.truncate(selection.limit());
    let mut notes = Vec::new();
    if costs.files > 0 {
        notes = sources(
            costs,
            counted(costs.headers.len(), "header"),
            costs.header_time,
        );
        notes.push("Total includes the headers that were first read within it. \"If removed\" leaves out those that other includes need anyway.".into());
    }
    notes.extend(has_deferred(&costs.headers).then(|| DEFERRED.into()));
    notes.extend(build.is_some().then(|| match request.room {
        Room::Page => REBUILD.into(),
        _ => format!("{REBUILD} {INCLUDERS}"),
    }));
    notes.extend(
        touches
            .iter()
            .any(|it| it.is_estimated)
            .then(|| SCANNED.into()),
    );
    let churn = build
        .as_ref()
        .map(|it| churn_table(&touches, it.commits(), selection));
    Ok(Document::default().with(chain!(
        [header_table("Headers", "header", &rows).out_of(all).into()],
        churn.filter(|it| !it.rows.is_empty()).map(Block::Table),
        [Block::Notes(notes)],
    )))
}

fn templates(
    Overview {
        front_end: costs, ..
    }: &Overview,
    request: Request,
) -> Result<Document> {
    ensure!(costs.files > 0, NONE_TIMED);
    let rows = costs.select_templates(request.rows(ROWS_ON_SCREEN, ROWS_OF_A_PAGE));
    let mut notes = sources(
        costs,
        counted(costs.templates.len(), "template"),
        costs.template_time,
    );
    notes.push("Total includes the instantiations that it led to.".into());
    Ok(Document::default().with([
        template_table("Templates", "template", &rows)
            .out_of(costs.templates.len())
            .into(),
        Block::Notes(notes),
    ]))
}

/// Says how long all the rows took, and where their figures come from.
fn sources(costs: &FrontEndCosts, rows: String, time: Duration) -> Vec<String> {
    let time = Cell::from(time).estimated_if(costs.is_sampled());
    Vec::from_iter(chain!(
        [format!(
            "{rows} took {time} in {}.",
            counted(costs.files, "source file")
        )],
        costs.is_sampled().then(|| SAMPLED.into()),
        (costs.traced_files > 0).then(|| TRACED.into()),
    ))
}

/// The way to a header, by the names of the files without their folders.
pub fn way_to(header: &HeaderRow) -> String {
    let mut names = header
        .chain
        .iter()
        .filter_map(|path| path.rsplit('/').next());
    match header.chain.is_empty() {
        true => "directly".into(),
        false => format!("via {}", names.join(" > ")),
    }
}

fn has_deferred<'a>(rows: impl IntoIterator<Item = &'a HeaderRow>) -> bool {
    rows.into_iter().any(|row| !row.deferred.is_zero())
}

pub fn header_table(title: &str, heading: &str, rows: &[Header]) -> Table {
    let (deferred, bar) = match has_deferred(rows.iter().filter_map(|it| it.timed)) {
        true => ("deferred", "total and deferred"),
        false => ("", "total"),
    };
    let rebuild = if rows.iter().any(|it| it.touch.is_some()) {
        "rebuild"
    } else {
        ""
    };
    Table::of(title, rows.iter().copied())
        .keyed(heading, "header", |it| it.name)
        .keyed("files", "files", Header::files)
        .keyed("total", "total_ns", |it| {
            it.figure(|it| Cell::from(it.total).estimated_if(it.is_estimated))
        })
        .keyed("self", "self_ns", |it| {
            it.figure(|it| Cell::from(it.self_time).estimated_if(it.is_estimated))
        })
        .keyed(deferred, "deferred_ns", |it| {
            it.figure(|it| Cell::from(it.deferred).estimated_if(true))
        })
        .keyed("if removed", "removable_ns", |it| {
            it.figure(|it| Cell::from(it.removable).estimated_if(it.is_cost_estimated()))
        })
        .column(rebuild, |it| {
            it.touch
                .map_or(Value::Absent.into(), |it| time_of(it, it.rebuild_ns))
        })
        .column("mostly included", |it| {
            it.timed
                .map(|it| format!("{} ({})", way_to(it), Readable(it.chain_files)))
                .unwrap_or_default()
        })
        .field("chain", |it| it.figure(|it| it.chain.join(" > ").into()))
        .field("chain_files", |it| it.figure(|it| it.chain_files.into()))
        .field("estimated", |it| it.timed.is_some_and(|it| it.is_estimated))
        .field("rebuild_ns", |it| it.touch.and_then(|it| it.rebuild_ns))
        .field("rebuild_estimated", |it| it.touch.map(|it| it.is_estimated))
        .field("changes", |it| it.touch.and_then(|it| it.changes))
        .field("churn_ns", |it| it.touch.and_then(Touch::churn_ns))
        .bar(bar, |it| it.timed.map_or(Duration::ZERO, HeaderRow::cost))
        .link(|it| links::to(links::HEADER, it.name))
        .table()
}

pub fn template_table(title: &str, heading: &str, rows: &[&TemplateRow]) -> Table {
    Table::of(title, rows.iter().copied())
        .keyed(heading, "template", |it| &it.name)
        .keyed("files", "files", |it| it.files)
        .keyed("total", "total_ns", |it| {
            Cell::from(it.total).estimated_if(it.is_estimated)
        })
        .keyed("self", "self_ns", |it| {
            Cell::from(it.self_time).estimated_if(it.is_estimated)
        })
        .field("estimated", |it| it.is_estimated)
        .bar("total", |it| it.total)
        .link(|it| links::to(links::TEMPLATE, &it.name))
        .table()
}

/// The costliest headers and templates, of a whole build or of one source file.
pub fn costliest(costs: &FrontEndCosts, selection: Selection) -> Vec<Table> {
    let (mut headers, templates) = (
        costs.select_headers(selection),
        costs.select_templates(selection),
    );
    headers.retain(|row| !row.total.is_zero());
    let headers = headers.into_iter().map(Header::timed).collect_vec();
    let mut tables = vec![
        header_table("Costliest headers", "Costliest headers", &headers)
            .out_of(costs.headers.len()),
        template_table("Costliest templates", "Costliest templates", &templates)
            .out_of(costs.templates.len()),
    ];
    tables.retain(|table| !table.rows.is_empty());
    if let Some(last) = tables.last_mut().filter(|_| costs.is_sampled()) {
        last.caption.push(SAMPLED.into());
    }
    tables
}
