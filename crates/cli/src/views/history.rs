//! The view of each phase and kind of unit over time, and the finding that says when a step began.

use super::{Request, Room, View};
use crate::analyze::Overview;
use crate::analyze::history::{Course, Figures, Step, Stretch, Subject};
use crate::import::Detail;
use crate::import::history::{LocalTime, WHICH_HAVE_ONE};
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::time::Duration;
use timevar_document::{Block, Cell, Charts, Document, Entry, Link, Series, Table, Value, quoted};

const FINDINGS: &str = "Findings:";
const CHARTS_OF_A_PAGE: usize = 200;

pub const VIEW: View = View {
    names: &["history"],
    title: "Over time",
    help: "Each phase and kind of unit over time",
    detail: Detail::Everything,
    has_tab: |it| it.course.stretches.len() > 1 && !it.course.subjects.is_empty(),
    document,
};

/// What can be shown of a subject in a stretch, with its heading and its key for CSV.
type Measure = (&'static str, &'static str, fn(&Figures, &Stretch) -> Cell);

const MEASURES: [Measure; 5] = [
    ("mean", "mean_ns", |it, _| time(it.mean(), it)),
    ("p50", "p50_ns", |it, _| percentile(it, 1)),
    ("p99", "p99_ns", |it, _| percentile(it, 2)),
    ("calls a second", "calls_per_second", |it, stretch| {
        each_second(it.calls, stretch).map(rate).into()
    }),
    ("time a second", "wall_ns_per_second", |it, stretch| {
        time(each_second(it.total, stretch), it)
    }),
];

fn time(ns: Option<f64>, of: &Figures) -> Cell {
    Cell::from(ns.map(|ns| Value::Time(ns.round() as u64))).estimated_if(of.is_estimate)
}

fn percentile(figures: &Figures, index: usize) -> Cell {
    time(
        figures.percentiles.map(|it| it[index].as_nanos() as f64),
        figures,
    )
}

/// It is absent while no process ran.
fn each_second(amount: f64, stretch: &Stretch) -> Option<f64> {
    (stretch.processes > 0).then(|| amount * 1e9 / length_ns(stretch).max(1) as f64)
}

fn rate(calls: f64) -> Cell {
    match calls < 100.0 {
        true => Value::Decimal((calls * 1e3).round() / 1e3, 1 + u8::from(calls < 1.0)).into(),
        false => Value::Count(calls.round() as u64).into(),
    }
}

fn length_ns(stretch: &Stretch) -> u64 {
    stretch.time.end - stretch.time.start
}

/// The time of each edge of the stretches, with its date if they span more than one.
fn edge_labels(course: &Course, local: &LocalTime) -> Vec<(u64, String)> {
    let all = course.time(&(0..course.stretches.len()));
    let starts = course.stretches.iter().map(|it| it.time.start);
    let scale = (all.end - all.start) / 12;
    let label = |ns| match local.date(all.start) == local.date(all.end) {
        true => (ns, local.time_of_day(ns, scale)),
        false => (ns, local.date_and_time(ns, scale)),
    };
    starts.chain([all.end]).map(label).collect()
}

type Shown<'a> = (&'a Subject, &'a Vec<Figures>);

/// The kinds of unit and then the phases that the user's filter allows, each with the most time first.
fn ranked<'a>(course: &'a Course, name: &str) -> Vec<Shown<'a>> {
    let total = |it: &Shown| it.1.iter().map(|it| it.total).sum::<f64>() as u64;
    let is_shown = |it: &Shown| {
        matches!(it.0, Subject::Unit(_) | Subject::Phase(_)) && it.0.name().contains(name)
    };
    let shown = course.subjects.iter().filter(is_shown);
    let order = |it: &Shown| (!is_unit(it.0), std::cmp::Reverse(total(it)));
    shown.sorted_by_cached_key(order).collect()
}

fn is_unit(subject: &Subject) -> bool {
    matches!(subject, Subject::Unit(_))
}

fn table(course: &Course, (subject, figures): Shown, local: &LocalTime) -> Table {
    let (kind, edges) = (
        if is_unit(subject) { "unit" } else { "phase" },
        edge_labels(course, local),
    );
    let title = format!("{kind} {}, from", subject.name());
    let stretch = |at: usize| &course.stretches[at];
    let mut columns = Table::of(&title, 0..figures.len())
        .column(&title, |at| &edges[at].1)
        .field("kind", |_| kind)
        .field("name", |_| subject.name())
        .field("since", |at| local.exact(stretch(at).time.start))
        .field("until", |at| local.exact(stretch(at).time.end))
        .keyed("for", "length_ns", |at| Value::Time(length_ns(stretch(at))))
        .keyed("calls", "count", |at| figures[at].calls as u64);
    for (heading, key, cell) in MEASURES {
        columns = columns.keyed(heading, key, |at| cell(&figures[at], stretch(at)));
    }
    columns
        .field("estimated", |at| figures[at].is_estimate)
        .table()
}

fn charts(course: &Course, shown: &[Shown], local: &LocalTime) -> Block {
    let series = |&(subject, figures): &Shown| {
        let cells = |measure: Measure| {
            let all = figures.iter().zip(&course.stretches);
            all.map(|(figures, stretch)| measure.2(figures, stretch))
                .collect()
        };
        Series {
            name: subject.name().into(),
            link: Link::named(subject.name()),
            cells: MEASURES.map(cells).into(),
        }
    };
    let (units, phases) = shown.split_at(shown.partition_point(|it| is_unit(it.0)));
    let groups = [("Kinds of unit", units), ("Phases", phases)];
    Block::Charts(Charts {
        edges: edge_labels(course, local),
        measures: MEASURES.map(|it| it.0).into(),
        groups: groups
            .map(|(title, all)| (title, all.iter().map(series).collect()))
            .into(),
    })
}

/// The charts of the phase and the kind of unit that have this name.
pub fn charts_of(overview: &Overview, name: &str) -> Option<Block> {
    let mut shown = ranked(&overview.course, name);
    shown.retain(|it| it.0.name() == name);
    ((VIEW.has_tab)(overview) && !shown.is_empty())
        .then(|| charts(&overview.course, &shown, &LocalTime::default()))
}

fn document(overview: &Overview, request: Request) -> Result<Document> {
    let (course, local) = (&overview.course, LocalTime::default());
    ensure!(
        !course.stretches.is_empty(),
        "there is no history. {}",
        WHICH_HAVE_ONE
    );
    let all = ranked(course, request.selection.name);
    let shown = &all[..all.len().min(request.rows(1, CHARTS_OF_A_PAGE).limit())];
    let mut notes = vec![format!(
        "The history is from {}. It is coarser the older it is.",
        local.stretch(&course.time(&(0..course.stretches.len())))
    )];
    if shown.len() < all.len() {
        notes.push(format!(
            "This shows the first {} of {} kinds of unit and phases. `--name`, `--top` and `--all` choose others.",
            shown.len(),
            all.len()
        ));
    }
    let main = match request.room {
        Room::Page => vec![charts(course, shown, &local)],
        _ => Vec::from_iter(shown.iter().map(|&it| table(course, it, &local).into())),
    };
    let finding = |step| {
        [
            Block::Lead(vec![description(step, &local)]),
            command(step, overview, &local),
        ]
    };
    let findings = Vec::from_iter(overview.steps.iter().flat_map(finding));
    let (first, last) = match request.room {
        Room::Page => (findings, Vec::new()),
        _ => (Vec::new(), findings),
    };
    Ok(Document::default()
        .with(first)
        .with(main)
        .with([Block::Notes(notes)])
        .with(last))
}

fn description(step: &Step, local: &LocalTime) -> String {
    let Step {
        before,
        after,
        at,
        began,
        ..
    } = step;
    let doubt = (at - began.start).max(began.end - at);
    let cost = |ns: f64| time(Some(ns), &(before.figures + after.figures));
    let what = if is_unit(&step.subject) {
        "unit"
    } else {
        "call"
    };
    let mut name = quoted(step.subject.name());
    if let Subject::Path(names) = &step.subject
        && let [.., outer, _] = &names[..]
    {
        name += &format!(" within {}", quoted(outer));
    }
    let mut evidence = format!(
        "A step change began at {} {} on {}, give or take {}: the mean {what} of {name} went from {} to {}",
        local.time_of_day(*at, doubt),
        local.zone(*at),
        local.date(*at),
        Cell::from(Duration::from_nanos(doubt)),
        cost(before.mean()),
        cost(after.mean()),
    );
    if step.has_ended {
        evidence += &format!(", until about {}", local.time_of_day(after.time.end, doubt));
    }
    let culprit = (step.culprit.iter())
        .map(|(name, ns)| format!("{} added {} to each.", quoted(name), cost(*ns)));
    let restart = step
        .is_at_restart
        .then(|| "A new process started then.".into());
    let traffic = format!(
        "There were {} a second before, and {} after.",
        rate(before.calls_a_second()),
        rate(after.calls_a_second())
    );
    let advice = "The command below compares before with after.".into();
    let more = culprit.chain(restart).chain([traffic, advice]).join(" ");
    format!("{evidence}. {more}")
}

fn command(step: &Step, overview: &Overview, local: &LocalTime) -> Block {
    let [old, new] = [&step.before.time, &step.after.time]
        .map(|it| [it.start, it.end].map(|ns| local.exact(ns)));
    let call = match &step.subject {
        Subject::Path(names) => &names[0],
        subject => subject.name(),
    };
    let per = format!("--per={call}");
    let per = match call.starts_with('-') {
        true => shlex::try_join([&*per]),
        false => shlex::try_join(["--per", call]),
    };
    Block::Command(format!(
        "timevar diff {} {} --measure wall --old-since {} --old-until {} --new-since {} --new-until {}",
        overview.arguments,
        per.unwrap_or_default(),
        old[0],
        old[1],
        new[0],
        new[1]
    ))
}

/// Puts the costliest step at the head of a document's findings. If it has none, they go at `place`, or at
/// its end if it is shorter.
pub fn add_finding(document: &mut Document, place: usize, overview: &Overview) {
    let Some(step) = overview.steps.first() else {
        return;
    };
    let (blocks, local) = (&mut document.blocks, LocalTime::default());
    let is_findings = |it: &Block| matches!(it, Block::List(title, _) if title == FINDINGS);
    let at = blocks.iter().position(is_findings).unwrap_or_else(|| {
        let place = place.min(blocks.len());
        blocks.insert(place, Block::List(FINDINGS.into(), Vec::new()));
        place
    });
    if let Block::List(_, entries) = &mut blocks[at] {
        let entry = Entry {
            sentences: vec![description(step, &local)],
            link: Some(Link::named(step.subject.name())),
        };
        entries.insert(0, entry);
    }
    blocks.insert(at + 1, command(step, overview, &local));
}
