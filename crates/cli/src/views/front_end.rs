//! The views of headers and of templates.

use super::request::ROWS_OF_A_PAGE;
use super::{Request, View};
use crate::analyze::Overview;
use crate::analyze::front_end::{FrontEndCosts, HeaderRow, TemplateRow};
use crate::import::Detail;
use anyhow::{Result, ensure};
use itertools::{Itertools, chain};
use std::time::Duration;
use timevar_document::{Block, Cell, Document, Readable, Table, counted};
use timevar_profile::report::Selection;

const ROWS_ON_SCREEN: usize = 25;

const NONE_TIMED: &str = "no headers or templates were timed. They come from `timevar build`, from `run --gcc` or from clang's -ftime-trace";
const SAMPLED: &str = "~ marks a share of GCC's CPU time that comes from samples.";
const DEFERRED: &str = "Deferred is an estimate of the further instantiations that it asked for, which clang put off to the end of each file.";
const TRACED: &str = "clang lists only what takes 500 µs or more, so a cheap header or template is missing, or has too few files.";

pub const HEADERS: View = View {
    names: &["headers", "header"],
    title: "Headers",
    help: "The cost of each header, over all source files",
    detail: Detail::FrontEnd,
    has_tab: |it| !it.front_end.headers.is_empty(),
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

fn headers(
    Overview {
        front_end: costs, ..
    }: &Overview,
    request: Request,
) -> Result<Document> {
    ensure!(costs.files > 0, NONE_TIMED);
    let rows = costs.select_headers(request.rows(ROWS_ON_SCREEN, ROWS_OF_A_PAGE));
    let mut notes = sources(
        costs,
        counted(costs.headers.len(), "header"),
        costs.header_time,
    );
    notes.push("Total includes the headers that were first read within it. \"If removed\" leaves out those that other includes need anyway.".into());
    notes.extend(has_deferred(&costs.headers).then(|| DEFERRED.into()));
    Ok(Document::default().with([
        header_table("Headers", "header", &rows)
            .out_of(costs.headers.len())
            .into(),
        Block::Notes(notes),
    ]))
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

fn header_table(title: &str, heading: &str, rows: &[&HeaderRow]) -> Table {
    let (deferred, bar) = match has_deferred(rows.iter().copied()) {
        true => ("deferred", "total and deferred"),
        false => ("", "total"),
    };
    Table::of(title, rows.iter().copied())
        .keyed(heading, "header", |it| &it.name)
        .keyed("files", "files", |it| it.files)
        .keyed("total", "total_ns", |it| {
            Cell::from(it.total).estimated_if(it.is_estimated)
        })
        .keyed("self", "self_ns", |it| {
            Cell::from(it.self_time).estimated_if(it.is_estimated)
        })
        .keyed(deferred, "deferred_ns", |it| {
            Cell::from(it.deferred).estimated_if(true)
        })
        .keyed("if removed", "removable_ns", |it| {
            Cell::from(it.removable).estimated_if(it.is_cost_estimated())
        })
        .column("mostly included", |it| {
            format!("{} ({})", way_to(it), Readable(it.chain_files))
        })
        .field("chain", |it| it.chain.join(" > "))
        .field("chain_files", |it| it.chain_files)
        .field("estimated", |it| it.is_estimated)
        .bar(bar, HeaderRow::cost)
        .table()
}

fn template_table(title: &str, heading: &str, rows: &[&TemplateRow]) -> Table {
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
        .table()
}

/// The costliest headers and templates, of a whole build or of one source file.
pub fn costliest(costs: &FrontEndCosts, selection: Selection) -> Vec<Table> {
    let (mut headers, templates) = (
        costs.select_headers(selection),
        costs.select_templates(selection),
    );
    headers.retain(|row| !row.total.is_zero());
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
