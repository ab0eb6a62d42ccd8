//! The view of `timevar diff`: what grew and what shrank, and the outcome of a gate.

use super::compared_site::names_of;
use super::daily::hits_and_misses;
use super::{Request, Room, links};
use crate::analyze::daily::CacheUse;
use crate::analyze::diff::{
    Basis, By, Change, ComparedRow, Comparison, Evidence, MAX_RUNS, Measure, SIDE_NAMES, Trial,
    Uneven, Verdict,
};
use itertools::{Itertools, chain};
use std::path::Path;
use timevar_document::{Block, Cell, Document, Table, Value, counted, quoted};

const ROWS_ON_SCREEN: usize = 25;
const MAX_ONE_SIDED_UNITS: usize = 5;
/// A sentence or a cell names no more phases than this.
const MAX_NAMES: usize = 3;

pub struct GatedFigure<'a> {
    pub name: &'a str,
    pub is_total: bool,
    pub change: &'a Change,
    pub verdict: Verdict,
}

/// A gate's limit as a percentage, and each figure that it holds to that.
pub struct Gate<'a> {
    pub limit: f64,
    pub figures: Vec<GatedFigure<'a>>,
}

pub fn percent(change: &Change) -> Cell {
    let unchanged = (change.size() == 0.0).then_some(0.0);
    Value::Growth(change.percent().or(unchanged).unwrap_or(f64::INFINITY)).into()
}

fn listed<'a>(
    phases: impl ExactSizeIterator<Item = &'a String>,
    form: fn(&str) -> String,
) -> String {
    let rest = phases.len().saturating_sub(MAX_NAMES);
    let names = phases.take(MAX_NAMES).map(|name| form(name)).join(", ");
    match rest {
        0 => names,
        _ => format!("{names} and {rest} more"),
    }
}

fn change_in_count(row: &ComparedRow) -> Cell {
    match row.counts {
        [Some(old), Some(new)] if old != new => {
            Value::Growth(100.0 * (new as f64 / old as f64 - 1.0)).into()
        }
        _ => Cell::default(),
    }
}

/// The cell of a row under one of the headings of times.
fn cell(row: &ComparedRow, heading: &str) -> Cell {
    let calls = row.divisor.map_or(1.0, |it| it.calls);
    let ns = |seconds: f64| (seconds * 1e9 / calls).round();
    let time = |seconds, side: usize| {
        Cell::nanoseconds(ns(seconds) as u64)
            .estimated_if(row.is_estimated[side])
            .too_short_if(row.is_too_short[side])
    };
    match (heading, &row.change, &row.summed) {
        ("old", Some(it), _) | ("old summed", _, Some(it)) => time(it.old, 0),
        ("new", Some(it), _) | ("new summed", _, Some(it)) => time(it.new, 1),
        ("old" | "new", None, _) => Value::Absent.into(),
        ("change", Some(it), _) => Value::Change(ns(it.new - it.old) as i64).into(),
        ("percent", Some(it), _) => percent(it),
        ("margin", Some(it), _) => {
            let margin = |noise| Value::Margin(ns(noise) as u64, it.is_noise());
            it.noise.map(margin).unwrap_or_default().into()
        }
        _ => Cell::default(),
    }
}

/// The headings and the keys of the columns of times.
const TIMES: [(&str, &str); 5] = [
    ("old", "old_ns"),
    ("new", "new_ns"),
    ("change", "change_ns"),
    ("percent", "change_percent"),
    ("margin", "margin_ns"),
];
const SUMMED_TIMES: [(&str, &str); 2] = [
    ("old summed", "old_summed_ns"),
    ("new summed", "new_summed_ns"),
];

/// A table of `rows`, whose names stand under `heading`. All such tables of one comparison have the same keys.
pub(super) fn table(
    comparison: &Comparison,
    by: By,
    [title, heading]: [&str; 2],
    rows: &[ComparedRow],
    top: usize,
) -> Table {
    let size = |row: &ComparedRow| row.change.as_ref().map_or(0.0, Change::size);
    let clear = |row: &ComparedRow| {
        let change = row.change.as_ref().filter(|it| !it.is_noise());
        change.map_or(0.0, |it| it.new - it.old)
    };
    let mut table = Table::of_first(title, rows, top).keyed(heading, "name", |it| it.name);
    for (heading, key) in TIMES {
        table = table.keyed(heading, key, |it| cell(it, heading));
    }
    table = table
        .keyed("old count", "old_count", |it| it.counts[0])
        .keyed("new count", "new_count", |it| it.counts[1])
        .field("estimated", |it| it.is_estimated.contains(&true));
    if let Some(divisors) = comparison.basis.and_then(Basis::divisors) {
        let per = |it: &ComparedRow| it.divisor.map(|it| listed(it.phases.iter(), str::to_owned));
        let is_in_heading = divisors
            .rows
            .values()
            .all(|it| it.phases == divisors.total.phases);
        table = table
            .keyed("count change", "count_change_percent", change_in_count)
            .keyed(
                if is_in_heading { "" } else { "per call of" },
                "per",
                |it| per(it).unwrap_or_default(),
            );
    }
    if comparison.measure == Measure::Wall {
        for (heading, key) in SUMMED_TIMES {
            table = table.keyed(heading, key, |it| cell(it, heading));
        }
    }
    let mut table = table
        .link(|it| links::to(names_of(by).0, it.name))
        .bar("grew", |it| Value::Ratio(clear(it).max(0.0)))
        .bar("shrank", |it| Value::Ratio((-clear(it)).max(0.0)))
        .bar("noise", |it| Value::Ratio(size(it) - clear(it).abs()))
        .table();
    let needs_room = by == By::Step || rows.iter().any(|row| row.divisor.is_some());
    if comparison.measure == Measure::Wall && needs_room {
        // Beside the summed times, a terminal has no room for them and for their change or a step's name.
        for column in &mut table.columns {
            column.is_optional = ["old_count", "new_count"].contains(&column.key);
        }
    }
    table
}

/// Says what the times of a comparison's rows are.
pub(super) fn heading(comparison: &Comparison, measure: Measure) -> String {
    match comparison.basis {
        Some(Basis::Call(..)) => format!("{} per call", measure.name()),
        _ => measure.name().into(),
    }
}

fn changes(comparison: &Comparison, by: By, top: usize) -> Table {
    let last = match (comparison.basis, comparison.measure) {
        (Some(Basis::Call(..)), _) => "whole call",
        (_, Measure::Wall) => "elapsed",
        _ => "total",
    };
    let titles = [
        "What grew and what shrank",
        &heading(comparison, comparison.measure),
    ];
    let table = table(comparison, by, titles, &comparison.rows, top);
    let Some(total) = &comparison.total else {
        return table;
    };
    let times = chain!(TIMES, SUMMED_TIMES).map(|(heading, _)| (heading, cell(total, heading)));
    let counts = ["old count", "new count"].into_iter().zip(total.counts);
    let counts = counts.filter_map(|(heading, count)| Some((heading, count?.into())));
    let cells = chain!(times, counts, [("count change", change_in_count(total))]);
    table.with_footer(last, &Vec::from_iter(cells))
}

fn outside_calls(comparison: &Comparison, by: By, top: usize) -> Table {
    let heading = format!("other {}", comparison.measure.summed().name());
    let titles = ["Outside the calls", &heading];
    let caption = "These are totals of what is outside the calls. No gate holds them.";
    table(comparison, by, titles, &comparison.aside, top).with_caption([caption.into()])
}

fn one_sided_units(comparison: &Comparison, top: usize) -> impl Iterator<Item = Table> {
    let sides = SIDE_NAMES.into_iter().zip(&comparison.one_sided_units);
    sides.rev().map(move |(side, units)| {
        Table::of_first(
            &format!("Among the slowest units on the {side} side only"),
            units,
            top,
        )
        .column(&format!("slowest on the {side} side only"), |it| it.1)
        .column(side, |it| it.0)
        .table()
    })
}

fn grown_functions(comparison: &Comparison, top: usize) -> Table {
    let estimate = |time| Cell::from(time).estimated_if(true);
    let per = match comparison.basis {
        Some(Basis::Call(..)) => " per call",
        _ => "",
    };
    Table::of_first("Functions that grew", &comparison.grown_functions, top)
        .column("function that grew", |it| it.0)
        .column(&format!("old CPU{per}"), |it| estimate(it.1[0]))
        .column(&format!("new CPU{per}"), |it| estimate(it.1[1]))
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
    let summed = "Wall time is how long a row took, with all that is within it. Summed time is the row's own, added up over threads.";
    Vec::from_iter(chain!(
        as_a_batch(comparison),
        (comparison.measure == Measure::Wall).then(|| summed.into()),
        [runs],
        (any(|row| row.is_estimated) || !comparison.grown_functions.is_empty())
            .then(|| "~ marks a time that rests on samples, or is otherwise an estimate.".into()),
        any(|row| row.is_too_short).then(|| "! marks calls too short to time well.".into()),
    ))
}

/// Says that totals are compared, if they are.
fn as_a_batch(comparison: &Comparison) -> Option<String> {
    let Basis::Job(traffic) = comparison.basis? else {
        return None;
    };
    let doubt = match traffic.has_changed() {
        true => " The counts differ. If that is traffic, --as service compares the cost of a call.",
        false => "",
    };
    Some(format!(
        "These are totals, as for two runs of one batch job.{doubt}"
    ))
}

/// Says that the cost of a call is compared, if it is, and why.
fn as_a_service(comparison: &Comparison) -> Option<Vec<String>> {
    let (Basis::Call(traffic, evidence, _), total) =
        (comparison.basis?, comparison.total.as_ref()?)
    else {
        return None;
    };
    let why = match evidence {
        Evidence::Asked => None,
        Evidence::Running => Some("it was still running"),
        Evidence::Idle => Some("it was often idle between calls"),
        Evidence::Units => Some("its work is in units whose number differs"),
        Evidence::Repetition => Some("it does nothing but repeat these calls"),
    };
    let phases = listed(traffic.shared.keys(), quoted);
    let [old, new] = total.counts.map(Cell::from);
    let count = change_in_count(total);
    Some(Vec::from_iter(chain!(
        [format!("Times are per call of {phases}.")],
        (!count.is_blank())
            .then(|| format!("The number of calls went from {old} to {new} ({count}).")),
        (traffic.shared.len() > 1)
            .then(|| "Both sides are weighed by the same mix of calls.".into()),
        why.map(|why| format!("This looks like a service, as {why}. --as batch compares totals.")),
    )))
}

pub fn note_on_copies(earlier: &Path, later: &Path) -> String {
    let [earlier, later] = [earlier, later].map(|path| quoted(&path.display().to_string()));
    format!(
        "{later} is a later copy of the same run as {earlier}, so its figures are of what came between them."
    )
}

/// Says on which sides a build waited for cores, which makes its wall time longer.
pub fn notes_on_busy_machines(sides: &[Vec<Trial>; 2]) -> impl Iterator<Item = String> {
    SIDE_NAMES.into_iter().zip(sides).filter_map(|(side, trials)| {
        let shares = trials.iter().flat_map(|it| &it.shares_on_busy_machines);
        let percent = 100.0 * shares.copied().reduce(f64::min)?;
        Some(format!(
            "The machine was busy on the {side} side: a build got {percent:.0}% of the CPU time that it could have used."
        ))
    })
}

/// Says how ccache fared on each side, if either used it.
pub fn notes_on_cache(sides: &[Vec<Trial>; 2], uneven: Option<&Uneven>) -> Vec<String> {
    let [old, new] = sides.each_ref().map(|side| {
        side.iter()
            .filter_map(|it| it.compiles.cache)
            .reduce(CacheUse::plus)
    });
    let counts = old.or(new).map(|_| {
        let [old, new] = [old, new].map(|it| it.map_or("no use".into(), hits_and_misses));
        format!("ccache had {old} on the old side, and {new} on the new.")
    });
    let uneven = uneven.map(|it| {
        format!(
            "It spared {} in some runs only, which makes those runs look faster.",
            counted(it.steps.len(), "compile")
        )
    });
    chain!(counts, uneven).collect()
}

fn total_in_words(comparison: &Comparison) -> Option<Block> {
    let (total, measure) = (comparison.total.as_ref()?, comparison.measure.name());
    let [old, new, percent] = ["old", "new", "percent"].map(|heading| cell(total, heading));
    let subject = match (total.divisor, comparison.measure) {
        (Some(_), _) => format!("{measure} of a call"),
        (None, Measure::Wall) => "elapsed time".into(),
        (None, _) => format!("total {measure}"),
    };
    let change = format!("The {subject} went from {old} to {new} ({percent}).");
    let doubt = (total.change.as_ref()?.is_noise()).then(|| "That could be noise.".into());
    Some(Block::Lead(chain!([change], doubt).collect()))
}

/// The gate's outcome, and a sentence for each figure that was not within the limit.
fn outcome(Gate { limit, figures }: &Gate) -> Block {
    let (mut over, mut undecided) = (Vec::new(), Vec::new());
    let mut is_uneven = false;
    for &GatedFigure {
        name,
        is_total,
        change,
        verdict,
    } in figures
    {
        let name = if is_total { name.into() } else { quoted(name) };
        let figure = format!("The change in {name} is {}", percent(change));
        match verdict {
            Verdict::Within => {}
            Verdict::UnevenCache if !is_total => is_uneven = true,
            Verdict::UnevenCache => undecided.push(format!(
                "{figure}, but ccache's hits differ, so that says little about the build. Record both sides with CCACHE_DISABLE=1."
            )),
            Verdict::Over => over.push(format!("{figure}, over the limit of {limit}%.")),
            Verdict::Inconclusive(runs) => undecided.push(format!(
                "{figure}, but noise could hide one over {limit}%. It would take {} runs a side to tell.",
                runs.map_or(format!("more than {MAX_RUNS}"), |runs| format!("about {runs}"))
            )),
        }
    }
    undecided
        .extend(is_uneven.then(|| "Rows that depend on ccache's hits were not judged.".into()));
    let (word, reasons) = match (over.is_empty(), undecided.is_empty()) {
        (false, _) => ("failed", over),
        (true, false) => ("inconclusive", undecided),
        (true, true) => ("passed", Vec::new()),
    };
    Block::Lead(chain!([format!("Gate: {word}.")], reasons).collect())
}

/// A warning for each side that compiled files which the other did not, and one for calls that cannot be compared.
pub fn warnings(comparison: &Comparison) -> Vec<String> {
    let sides = SIDE_NAMES.into_iter().zip(&comparison.one_sided_files);
    let warning = |(side, files): (&str, &Vec<&str>)| {
        let (count, some) = (files.len(), files[..files.len().min(3)].join(", "));
        format!(
            "warning: the sides compiled different files: {count} only on the {side} side, such as {some}"
        )
    };
    let calls = match comparison.basis {
        Some(Basis::Call(traffic, ..)) if !traffic.unshared.is_empty() => Some(format!(
            "warning: only some runs have calls of {}, so the cost of a call leaves those out",
            listed(traffic.unshared.iter(), quoted)
        )),
        _ => None,
    };
    sides
        .filter(|(_, files)| !files.is_empty())
        .map(warning)
        .chain(calls)
        .collect()
}

/// `notes` say how the sides were read.
pub fn document(
    comparison: &Comparison,
    by: By,
    gate: Option<&Gate>,
    notes: &[String],
    request: Request,
) -> Document {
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
        [Block::Notes(
            chain!(
                notes.iter().cloned(),
                as_a_service(comparison).unwrap_or_default()
            )
            .collect()
        )],
        is_page.then(|| Block::Notes(warnings(comparison))),
        one_sided_units(comparison, one_sided).map(Block::Table),
        [
            changes(comparison, by, top).into(),
            outside_calls(
                comparison,
                by,
                if request.room == Room::Export {
                    top
                } else {
                    one_sided
                }
            )
            .into(),
            grown_functions(comparison, one_sided).into(),
            Block::Notes(legend(comparison))
        ],
    ))
}
