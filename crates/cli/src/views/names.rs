//! The view of units by name, such as the functions that a compiler or a JIT compiled.

use super::units::{gaps, scoped};
use super::{Request, Room, View, links};
use crate::analyze::Overview;
use crate::analyze::units::NameRow;
use crate::import::Detail;
use anyhow::Result;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;
use timevar_document::{Block, Columns, Document, Link, Table};
use timevar_profile::report::Selection;
use timevar_profile::report::units::shown_name;

pub const VIEW: View = View {
    names: &["names", "methods"],
    title: "Units by name",
    help: "The units of each name, added up",
    detail: Detail::Everything,
    has_tab: |it| it.units.listed() > 0,
    document,
};

/// The units of one name, or those of one kind whose names are not known.
struct Sum<'a> {
    name: Option<&'a str>,
    kinds: Vec<&'a str>,
    count: u64,
    wall: Duration,
    cpu: Option<Duration>,
    size: Option<u64>,
    /// A name's row for each kind, if it has several.
    parts: Vec<Self>,
}

impl<'a> Sum<'a> {
    /// `rows` are of one name.
    fn of(rows: &[&NameRow<'a>]) -> Self {
        let totals = || rows.iter().map(|it| it.totals);
        let parts = rows.iter().filter(|_| rows.len() > 1);
        Self {
            name: rows.first().map(|it| it.name),
            kinds: rows.iter().map(|it| it.kind).collect(),
            count: totals().fold(0, |sum, it| it.count.saturating_add(sum)),
            wall: totals().map(|it| it.time.wall()).sum(),
            cpu: totals().map(|it| it.time.cpu()).sum(),
            // Each tier of a JIT gives the size of the same method, so sizes are not added.
            size: totals().exactly_one().ok().and_then(|it| it.size),
            parts: parts.map(|&it| Self::of(&[it])).collect(),
        }
    }
}

/// For each kind, the units that no name accounts for.
fn unnamed(overview: &Overview) -> impl Iterator<Item = Sum<'_>> {
    let named = overview.units.by_name(Selection::default());
    let named: HashMap<_, _> = named.into_iter().into_group_map_by(|it| it.kind);
    overview.profile.units().iter().filter_map(move |kind| {
        let (whole, time) = (kind.whole(), kind.whole().total_time());
        let rows = named.get(whole.name()).into_iter().flatten();
        let totals = || rows.clone().map(|it| it.totals);
        let count = totals().fold(whole.count(), |rest, it| rest.saturating_sub(it.count));
        let cpu: Option<Duration> = totals().map(|it| it.time.cpu()).sum();
        (count > 0).then(|| Sum {
            name: None,
            kinds: vec![whole.name()],
            count,
            wall: (time.wall()).saturating_sub(totals().map(|it| it.time.wall()).sum()),
            cpu: (time.cpu().zip(cpu)).map(|(all, named)| all.saturating_sub(named)),
            size: None,
            parts: Vec::new(),
        })
    })
}

fn with_figures<'s, 'a>(columns: Columns<&'s Sum<'a>>) -> Columns<&'s Sum<'a>> {
    columns
        .column("count", |it| it.count)
        .column("time", |it| it.wall)
        .column("CPU", |it| it.cpu)
        .column("size", |it| it.size)
}

fn by_kind(title: &str, sums: &[Sum]) -> Table {
    let kinds = Table::of(title, sums).column("kind", |it| it.kinds[0]);
    let kinds = with_figures(kinds).link(|it| Link::named(it.kinds[0]));
    kinds.table()
}

/// A row for each kind that the units of one name were of.
pub fn kinds_of_one(overview: &Overview, rows: &[NameRow]) -> Table {
    let sums = Vec::from_iter(rows.iter().map(|it| Sum::of(&[it])));
    by_kind(&scoped("Its units", &overview.units), &sums)
}

fn table(overview: &Overview, selection: Selection) -> Table {
    let rows = overview.units.by_name(selection);
    let names = rows.iter().into_group_map_by(|it| it.name).into_values();
    let order = |it: &Sum| (Reverse(it.wall), it.name.map(String::from));
    let mut sums = Vec::from_iter(names.map(|it| Sum::of(&it)).sorted_by_cached_key(order));
    let all = sums.len();
    sums.truncate(selection.limit());
    let shown = sums.len();
    sums.extend(unnamed(overview).filter(|_| selection.name.is_empty()));
    sums.sort_by_key(|it| Reverse(it.wall));
    let title = scoped("The units of each name, added up", &overview.units);
    let columns = Table::of(&title, &sums)
        .column(&scoped("unit", &overview.units), |it| {
            it.name.map_or("(names not known)", shown_name)
        })
        .column("kind", |it| match &it.kinds[..] {
            [only] => only.to_string(),
            several => format!("{} kinds", several.len()),
        });
    with_figures(columns)
        .link(|it| match it.name {
            Some(name) => links::to(links::UNIT, name),
            None => Link::named(it.kinds[0]),
        })
        .with_parts(|it| by_kind("", &it.parts))
        .showing(shown, all)
}

/// For an export, a row for each name and kind.
fn records(overview: &Overview, selection: Selection) -> Table {
    Table::of_first("", &overview.units.by_name(selection), selection.limit())
        .field("unit", |it| it.name)
        .field("kind", |it| it.kind)
        .field("count", |it| it.totals.count)
        .field("size", |it| it.totals.size)
        .field("wall_ns", |it| it.totals.time.wall())
        .field("cpu_ns", |it| it.totals.time.cpu())
        .field("estimated", |_| overview.profile.has_assumed_rate())
        .table()
}

fn document(overview: &Overview, request: Request) -> Result<Document> {
    let table = match request.room {
        Room::Export => records(overview, request.all_rows()),
        _ => table(overview, request.all_rows()),
    };
    let notes = overview
        .import_notes
        .iter()
        .filter(|_| overview.profile.has_assumed_rate());
    Ok(Document::default().with([
        table.into(),
        gaps(overview, false),
        Block::Notes(notes.cloned().collect()),
    ]))
}
