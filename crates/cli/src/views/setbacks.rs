//! The view of a JIT's deoptimisations and failed compilations, and the findings about them.

use super::{Request, Room, View, links};
use crate::analyze::Overview;
use crate::analyze::units::Trouble;
use crate::import::Detail;
use crate::records::SetbackKind::{self, Deoptimisation, Failure};
use crate::records::{MethodSetbacks, Setback};
use anyhow::Result;
use itertools::{Itertools, chain};
use std::time::Duration;
use timevar_document::{Block, Cell, Document, Entry, Readable, Table, Value, counted, quoted};
use timevar_profile::report::{self, Selection};

/// How many methods lead a report, unless the user asks for a number.
const METHODS_ON_TOP: usize = 5;
/// How many reasons each of those has.
const REASONS_ON_TOP: usize = 2;
const MAX_FINDINGS: usize = 3;

pub const VIEW: View = View {
    names: &["deoptimisations", "deoptimizations", "deopts"],
    title: "Deoptimisations",
    help: "A JIT's deoptimisations and failed compilations, by method and reason",
    detail: Detail::Everything,
    has_tab: |it| !it.units.setbacks.is_empty(),
    document,
};

fn document(overview: &Overview, request: Request) -> Result<Document> {
    let selection = request.all_rows();
    if request.room == Room::Export {
        return Ok(Document::default().with([records(overview, selection)]));
    }
    let none = "No deoptimisation or failed compilation is known. Java tells of them under `timevar run --jit`, and Node if you add `--deoptimisations`.";
    let none = overview.units.setbacks.is_empty().then(|| none.into());
    let notes = chain!(none, report::warnings(&overview.profile)).collect();
    let blocks = [
        table(overview, selection, usize::MAX).into(),
        Block::Notes(notes),
    ];
    Ok(Document::default().with(blocks))
}

/// Puts the methods that lost most at the top of a report. If any is in trouble, the findings go above
/// those, with that method's first.
pub fn leading(mut document: Document, overview: &Overview, request: Request) -> Document {
    if overview.units.setbacks.is_empty() {
        return document;
    }
    let troubles = overview.units.setbacks.troubles.iter();
    let mut entries = Vec::from_iter(troubles.take(MAX_FINDINGS).map(finding));
    let findings = (!entries.is_empty()).then(|| {
        for block in document
            .blocks
            .extract_if(.., |it| matches!(it, Block::List(..)))
        {
            if let Block::List(_, others) = block {
                entries.extend(others);
            }
        }
        Block::List("Findings:".into(), entries)
    });
    let methods = table(
        overview,
        request.largest(METHODS_ON_TOP, METHODS_ON_TOP),
        REASONS_ON_TOP,
    );
    let hint = Block::Hint("`--view deoptimisations` lists them all.".into());
    let leads = document
        .blocks
        .iter()
        .take_while(|it| matches!(it, Block::Lead(_)))
        .count();
    document.blocks.splice(
        leads..leads,
        chain!(findings, [methods.excerpt().into(), hint]),
    );
    document
}

fn count_of(method: &MethodSetbacks, kind: SetbackKind) -> u64 {
    method.sum(|it| if it.kind == kind { it.count } else { 0 })
}

fn finding(trouble: &Trouble) -> Entry {
    let method = &trouble.method;
    let [deoptimised, failed] = [Deoptimisation, Failure].map(|kind| count_of(method, kind));
    let events = chain!(
        (deoptimised > 0).then(|| format!("was deoptimised {}", counted(deoptimised, "time"))),
        (failed > 0).then(|| format!("failed to compile {}", counted(failed, "time"))),
    );
    // Mending a single failure saves no compile time, since the method is then compiled all the same.
    let cost = method
        .wall_ns()
        .map(Duration::from_nanos)
        .filter(|it| trouble.is_recurring && !it.is_zero());
    let cost = cost.map_or(String::new(), |it| {
        format!(", which cost {} of compile time", Readable(it))
    });
    let what = format!(
        "{} {}{cost}.",
        quoted(&method.name),
        Vec::from_iter(events).join(" and ")
    );
    let is_wanted = |it: &&Setback| trouble.is_recurring || it.kind == Failure;
    let main = method
        .setbacks
        .iter()
        .filter(is_wanted)
        .max_by_key(|it| it.count);
    let why = main.map(|it| {
        let which = if method.setbacks.len() == 1 {
            "The reason"
        } else {
            "The main reason"
        };
        let place = if it.place.is_empty() {
            String::new()
        } else {
            format!(", last at {}", it.place)
        };
        format!("{which} was {}{place}.", quoted(&it.reason))
    });
    let outcome = match trouble.is_recurring {
        true => format!(
            "The last time was {} into a run of {}.",
            Cell::nanoseconds(method.last_ns),
            Readable(trouble.run)
        ),
        false => "The JIT gave up optimising it, so it runs as slower code.".into(),
    };
    Entry {
        sentences: vec![chain!([what], why, [outcome]).join(" ")],
        link: Some(links::to(links::UNIT, &method.name)),
    }
}

fn time(ns: Option<u64>) -> Cell {
    ns.map(Value::Time).into()
}

fn unless_zero(count: u64) -> Value {
    if count == 0 {
        Value::Blank
    } else {
        Value::Count(count)
    }
}

/// The first `most` methods, each with its costliest `most_reasons` under it.
fn table_of(methods: Vec<&MethodSetbacks>, most: usize, most_reasons: usize) -> Table {
    let reasons = |method: &MethodSetbacks| {
        let count = |it: &Setback, kind| unless_zero(if it.kind == kind { it.count } else { 0 });
        let table = Table::of("", method.setbacks.iter().take(most_reasons))
            .column("reason", |it| match &*it.place {
                "" => it.reason.clone(),
                place => format!("{}, last at {place}", it.reason),
            })
            .column("deoptimised", |it| count(it, Deoptimisation))
            .column("failed", |it| count(it, Failure))
            .column("compile time lost", |it| time(it.wall_ns))
            .table();
        match method.setbacks.len().saturating_sub(most_reasons) {
            0 => table,
            more => table.with_footer(&format!("({})", counted(more, "more reason")), &[]),
        }
    };
    Table::of_first("Deoptimisations and failed compilations", methods, most)
        .column("method and reason", |it| &it.name)
        .column("deoptimised", |it| {
            unless_zero(count_of(it, Deoptimisation))
        })
        .column("failed", |it| unless_zero(count_of(it, Failure)))
        .column("compile time lost", |it| time(it.wall_ns()))
        .link(|it| links::to(links::UNIT, &it.name))
        .with_parts(reasons)
}

/// The reasons of one method, if it has any.
pub fn of_method(overview: &Overview, name: &str) -> Option<Table> {
    let selection = Selection {
        name,
        ..Selection::default()
    };
    let methods = overview.units.setbacks.methods(selection);
    let method = methods.into_iter().find(|it| it.name == name)?;
    let mut table = table_of(vec![method], 1, usize::MAX);
    table.rows[0].is_open = true;
    Some(table)
}

fn table(overview: &Overview, selection: Selection, most_reasons: usize) -> Table {
    let survey = &overview.units.setbacks;
    let sum = |figure: &dyn Fn(&Setback) -> u64| {
        survey.setbacks().map(figure).fold(0, u64::saturating_add)
    };
    let count = |kind| sum(&|it| if it.kind == kind { it.count } else { 0 });
    let caption = format!(
        "In all, {} and {} cost {} of the {} of compile time.",
        counted(count(Deoptimisation), "deoptimisation"),
        counted(count(Failure), "failed compilation"),
        Cell::nanoseconds(sum(&|it| it.wall_ns.unwrap_or(0))),
        Readable(overview.units.compile_time),
    );
    table_of(survey.methods(selection), selection.limit(), most_reasons).with_caption([caption])
}

/// A row for each method and reason.
fn records(overview: &Overview, selection: Selection) -> Table {
    let methods = overview
        .units
        .setbacks
        .methods(selection)
        .into_iter()
        .take(selection.limit());
    Table::of(
        "",
        methods.flat_map(|method| method.setbacks.iter().map(move |it| (method, it))),
    )
    .field("method", |(method, _)| &method.name)
    .field("event", |(_, it)| match it.kind {
        Deoptimisation => "deoptimisation",
        Failure => "failure",
    })
    .field("reason", |(_, it)| &it.reason)
    .field("last_place", |(_, it)| &it.place)
    .field("count", |(_, it)| it.count)
    .field("compilations_lost", |(_, it)| it.lost)
    .field("compile_ns", |(_, it)| time(it.wall_ns))
    .table()
}
