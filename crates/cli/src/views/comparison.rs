//! The view of `timevar diff`: what grew and what shrank, and the outcome of a gate.

use super::{Request, Room};
use crate::analyze::diff::{Change, ComparedRow, Comparison, MAX_RUNS, SIDE_NAMES, Verdict};
use itertools::chain;
use timevar_document::{Block, Cell, Document, Table, Value, counted, quoted};

const ROWS_ON_SCREEN: usize = 25;
const MAX_ONE_SIDED_UNITS: usize = 5;

/// A gate's limit as a percentage, and each figure that it holds to that, with its name.
pub struct Gate<'a> {
    pub limit: f64,
    pub figures: Vec<(&'a str, &'a Change, Verdict)>,
}

pub fn percent(change: &Change) -> Cell {
    Value::Growth(change.percent().unwrap_or(f64::INFINITY)).into()
}

/// The cells of a change, by their headings.
fn cells(change: &Change) -> [(&'static str, Cell); 5] {
    let ns = |seconds: f64| (seconds * 1e9).round() as u64;
    let margin = change
        .noise
        .map(|noise| Value::Margin(ns(noise), change.is_noise()));
    [
        ("old", Cell::nanoseconds(ns(change.old))),
        ("new", Cell::nanoseconds(ns(change.new))),
        (
            "change",
            Value::Change(((change.new - change.old) * 1e9).round() as i64).into(),
        ),
        ("percent", percent(change)),
        ("margin", margin.unwrap_or_default().into()),
    ]
}

fn changes(comparison: &Comparison, top: usize) -> Table {
    let cell = |row: &ComparedRow, at: usize| cells(&row.change)[at].1.clone();
    let side = |row: &ComparedRow, at: usize| {
        cell(row, at)
            .estimated_if(row.is_estimated[at])
            .too_short_if(row.is_too_short[at])
    };
    let clear = |it: &Change| if it.is_noise() { 0.0 } else { it.new - it.old };
    let mut table = Table::of(
        "What grew and what shrank",
        comparison.rows.iter().take(top),
    )
    .keyed(comparison.measure.name(), "name", |it| it.name)
    .keyed("old", "old_ns", |it| side(it, 0))
    .keyed("new", "new_ns", |it| side(it, 1))
    .keyed("change", "change_ns", |it| cell(it, 2))
    .keyed("percent", "change_percent", |it| cell(it, 3))
    .keyed("margin", "margin_ns", |it| cell(it, 4))
    .keyed("old count", "old_count", |it| it.counts[0])
    .keyed("new count", "new_count", |it| it.counts[1])
    .field("estimated", |it| it.is_estimated.contains(&true))
    .bar("grew", |it| Value::Ratio(clear(&it.change).max(0.0)))
    .bar("shrank", |it| Value::Ratio((-clear(&it.change)).max(0.0)))
    .bar("noise", |it| {
        Value::Ratio(it.change.size() - clear(&it.change).abs())
    })
    .table();
    if let Some(rest @ 1..) = comparison.rows.len().checked_sub(top) {
        table = table.with_footer(&format!("({})", counted(rest, "smaller change")), &[]);
    }
    match &comparison.total {
        Some(total) => table.with_footer("total", &cells(total)),
        None => table,
    }
}

fn one_sided_units(comparison: &Comparison, top: usize) -> impl Iterator<Item = Table> {
    let sides = SIDE_NAMES.into_iter().zip(&comparison.one_sided_units);
    sides.rev().map(move |(side, units)| {
        Table::of(
            &format!("Among the slowest units on the {side} side only"),
            units.iter().take(top),
        )
        .column(&format!("slowest on the {side} side only"), |it| it.1)
        .column(side, |it| it.0)
        .table()
    })
}

fn grown_functions(comparison: &Comparison, top: usize) -> Table {
    let estimate = |time| Cell::from(time).estimated_if(true);
    Table::of(
        "Functions that grew",
        comparison.grown_functions.iter().take(top),
    )
    .column("function that grew", |it| it.0)
    .column("old CPU", |it| estimate(it.1[0]))
    .column("new CPU", |it| estimate(it.1[1]))
    .table()
}

fn legend(comparison: &Comparison) -> Vec<String> {
    let any = |marks: fn(&ComparedRow) -> [bool; 2]| {
        comparison.rows.iter().any(|row| marks(row).contains(&true))
    };
    let runs = match comparison.trials {
        [old @ (2..), new @ (2..)] => {
            format!(
                "Means of {old} and {new} runs. ± is the 95% confidence interval of the change."
            )
        }
        _ => "With one run on a side, a change cannot be told from noise.".into(),
    };
    Vec::from_iter(chain!(
        [runs],
        (any(|row| row.is_estimated) || !comparison.grown_functions.is_empty())
            .then(|| "~ marks a time that rests on samples, or is otherwise an estimate.".into()),
        any(|row| row.is_too_short).then(|| "! marks calls too short to time well.".into()),
    ))
}

fn total_in_words(comparison: &Comparison) -> Option<Block> {
    let total = comparison.total.as_ref()?;
    let ([(_, old), (_, new), ..], measure) = (cells(total), comparison.measure.name());
    let change = format!(
        "The total {measure} went from {old} to {new} ({}).",
        percent(total)
    );
    let doubt = total.is_noise().then(|| "That could be noise.".into());
    Some(Block::Lead(chain!([change], doubt).collect()))
}

/// The gate's outcome, and a sentence for each figure that was not within the limit.
fn outcome(Gate { limit, figures }: &Gate) -> Block {
    let (mut over, mut undecided) = (Vec::new(), Vec::new());
    for &(name, change, verdict) in figures {
        let name = if name == Comparison::TOTAL {
            name.into()
        } else {
            quoted(name)
        };
        let figure = format!("The change in {name} is {}", percent(change));
        match verdict {
            Verdict::Within => {}
            Verdict::Over => over.push(format!("{figure}, over the limit of {limit}%.")),
            Verdict::Inconclusive(runs) => undecided.push(format!(
                "{figure}, but noise could hide one over {limit}%. It would take {} runs a side to tell.",
                runs.map_or(format!("more than {MAX_RUNS}"), |runs| format!("about {runs}"))
            )),
        }
    }
    let (word, reasons) = match (over.is_empty(), undecided.is_empty()) {
        (false, _) => ("failed", over),
        (true, false) => ("inconclusive", undecided),
        (true, true) => ("passed", Vec::new()),
    };
    Block::Lead(chain!([format!("Gate: {word}.")], reasons).collect())
}

/// A warning for each side that compiled files which the other did not.
pub fn warnings(comparison: &Comparison) -> Vec<String> {
    let sides = SIDE_NAMES.into_iter().zip(&comparison.one_sided_files);
    let warning = |(side, files): (&str, &Vec<&str>)| {
        let (count, some) = (files.len(), files[..files.len().min(3)].join(", "));
        format!(
            "warning: the sides compiled different files: {count} only on the {side} side, such as {some}"
        )
    };
    sides
        .filter(|(_, files)| !files.is_empty())
        .map(warning)
        .collect()
}

pub fn document(comparison: &Comparison, gate: Option<&Gate>, request: Request) -> Document {
    let top = request.rows(ROWS_ON_SCREEN, usize::MAX).limit();
    // A page is read apart from the command's own messages, and its total is far down.
    let is_page = request.room == Room::Page;
    let one_sided = if is_page {
        top
    } else {
        top.min(MAX_ONE_SIDED_UNITS)
    };
    Document::default().with(chain!(
        total_in_words(comparison).filter(|_| is_page),
        gate.map(outcome),
        is_page.then(|| Block::Notes(warnings(comparison))),
        one_sided_units(comparison, one_sided).map(Block::Table),
        [
            changes(comparison, top).into(),
            grown_functions(comparison, one_sided).into(),
            Block::Notes(legend(comparison))
        ],
    ))
}
