//! The views of the daily build: its root causes, the files that include a header, and the trend.

use super::request::ROWS_OF_A_PAGE;
use super::{Request, View, build, links};
use crate::analyze::Overview;
use crate::analyze::build::Build;
use crate::analyze::daily::{CacheUse, Growth, RootCause, Touches, growths, root_causes};
use crate::capture::kind::Kind;
use crate::import::Detail;
use crate::records::CauseKind;
use anyhow::{Context, Result, ensure};
use itertools::{Itertools, chain};
use std::cmp::Reverse;
use timevar_document::{Block, Cell, Document, Link, Table, Value, counted, quoted};

const ROWS_ON_SCREEN: usize = 25;
const STEPS_OF_A_CAUSE: usize = 200;
/// From this many builds on, the first screen has their trend in the place of all but the last.
pub const BUILDS_OF_A_TREND: usize = 3;

pub const REBUILDS: View = View {
    names: &["rebuilds"],
    title: "Rebuilds",
    help: "Why a build's steps ran, and what each cause cost",
    detail: Detail::FrontEnd,
    has_tab: |it| it.builds.last().and_then(largest_cause).is_some(),
    document: rebuilds,
};

pub const INCLUDERS: View = View {
    names: &["includers"],
    title: "Includers",
    help: "The files that include the header given with --name, and the cost of each",
    detail: Detail::FrontEnd,
    has_tab: |_| false,
    document: includers,
};

pub const TREND: View = View {
    names: &["trend"],
    title: "Trend",
    help: "Many builds in order, and the one at which each step grew",
    detail: Detail::FrontEnd,
    has_tab: |it| it.builds.len() > 1,
    document: trend,
};

/// The cause's name, and its kind in a word or two.
fn words(cause: &RootCause) -> (String, &'static str) {
    let RootCause { file, step, .. } = *cause;
    match cause.kind {
        CauseKind::Changed => (file.into(), "changed"),
        CauseKind::Generated => (file.into(), "generated"),
        CauseKind::Flags => ("changed flags".into(), "flags"),
        CauseKind::Always if file.is_empty() => (format!("{step} runs every time"), "always"),
        CauseKind::Always => (
            format!("{step} runs every time, and writes {file}"),
            "always",
        ),
        CauseKind::Missing => ("no earlier output".into(), "missing"),
        CauseKind::Forced => ("make -B, or a script that runs everything".into(), "forced"),
        CauseKind::Tool => ("the build tool's bookkeeping".into(), "tool"),
        CauseKind::Unknown => ("unknown".into(), "unknown"),
    }
}

fn rebuilds(overview: &Overview, request: Request) -> Result<Document> {
    let build = overview.builds.last().context(Build::NONE)?;
    let causes = root_causes(build).context(
        "the recording does not say why its steps ran. That needs a `timevar build` that traced the build to its end",
    )?;
    let causes = causes.iter().enumerate();
    let table = Table::of_first(
        "Root causes",
        causes.filter(|(_, it)| words(it).0.contains(request.selection.name)),
        request.rows(ROWS_ON_SCREEN, ROWS_OF_A_PAGE).limit(),
    )
    .keyed("cause", "cause", |(_, it)| words(it).0)
    .keyed("steps", "steps", |(_, it)| it.steps)
    .keyed("CPU", "cpu_ns", |(_, it)| Value::Time(it.cpu_ns))
    .keyed("kind", "kind", |(_, it)| words(it).1)
    .bar("CPU", |(_, it)| it.cpu_ns)
    .link(|(rank, _)| Link::to(links::CAUSE, &[rank]))
    .table();
    let notes = chain!(
        (overview.builds.len() > 1).then_some("These are the causes of the last build."),
        [nothing_rebuilt(build).unwrap_or(
            "A step with several causes counts in each, and its time is shared among them."
        )]
    );
    Ok(Document::default().with([
        table.into(),
        Block::Notes(notes.map(String::from).collect()),
    ]))
}

/// The steps that one cause of the last build made run.
pub fn of_cause(overview: &Overview, rank: usize, request: Request) -> Option<Document> {
    let build = overview.builds.last()?;
    let mut cause = root_causes(build)?.swap_remove(rank);
    cause.jobs.sort_by_key(|it| Reverse(it.cpu_ns));
    let shown = &cause.jobs[..cause
        .jobs
        .len()
        .min(request.rows(0, STEPS_OF_A_CAUSE).limit())];
    let steps = build::table("The steps that it made run", build, shown);
    Some(links::place(&words(&cause).0, None).with([steps.out_of(cause.jobs.len())]))
}

fn nothing_rebuilt(build: &Build) -> Option<&'static str> {
    let is_idle = build.steps[0].status == Some(0)
        && build.steps.iter().any(|it| it.kind == Kind::Tool)
        && (root_causes(build)?.iter()).all(|it| it.kind == CauseKind::Tool);
    is_idle.then_some("Nothing was rebuilt.")
}

/// A build from nothing has no cause worth a sentence, and neither has one whose largest is unknown.
fn largest_cause(build: &Build) -> Option<String> {
    let causes = root_causes(build)?;
    let cause = causes.iter().find(|it| it.kind != CauseKind::Tool)?;
    let what = match cause.kind {
        CauseKind::Changed => format!("a change to {}", quoted(cause.file)),
        CauseKind::Generated => format!("the generated file {}", quoted(cause.file)),
        CauseKind::Flags => "a change of flags".into(),
        CauseKind::Always => format!("{}, which runs every time", quoted(cause.step)),
        _ => return None,
    };
    Some(format!(
        "The largest cause of this build was {what}: {} and {} of CPU time. `--view rebuilds` lists every cause.",
        counted(cause.steps, "step"),
        Cell::nanoseconds(cause.cpu_ns)
    ))
}

pub fn hits_and_misses(cache: CacheUse) -> String {
    format!(
        "{} and {}",
        counted(cache.hits, "hit"),
        counted(cache.misses, "miss")
    )
}

/// What follows a build's result on the first screen.
pub fn lead(build: &Build) -> impl Iterator<Item = String> {
    let cache = CacheUse::of(build).map(|it| format!("ccache had {}.", hits_and_misses(it)));
    chain!(
        cache,
        largest_cause(build),
        nothing_rebuilt(build).map(String::from)
    )
}

fn includers(overview: &Overview, request: Request) -> Result<Document> {
    let touches = Touches::of(&overview.builds)
        .context("there is no full build of C or C++, which `timevar build` records")?;
    let costliest = || touches.all().into_iter().max_by_key(|it| it.rebuild_ns);
    let name = match request.selection.name {
        "" => costliest().map_or("", |it| it.header),
        name => name,
    };
    let mut rows = touches.includers(name);
    rows.sort_by_key(|it| (it.0, Reverse(it.2)));
    let table = Table::of_first("Includers", &rows, request.all_rows().limit())
        .keyed("file", "file", |it| {
            it.1.strip_prefix("compile ").unwrap_or(it.1)
        })
        .keyed("CPU", "cpu_ns", |it| it.2.map(Value::Time))
        .keyed("header", "header", |it| it.0)
        .bar("CPU", |it| it.2.unwrap_or(0))
        .table();
    Ok(Document::default().with([table]))
}

/// The `most` costliest files that include one header, which is given by its index.
pub fn includers_of(touches: &Touches, header: usize, most: usize) -> Table {
    let readers = touches.readers_of(header).sorted_by_key(|it| Reverse(it.1));
    Table::of_first(
        "The files that a change to it compiles again",
        readers,
        most,
    )
    .column("file", |(it, _)| {
        it.name.strip_prefix("compile ").unwrap_or(&it.name)
    })
    .column("CPU", |it| it.1.map(Value::Time))
    .bar("CPU", |it| it.1)
    .link(|it| build::link(touches.build, it.0))
    .table()
}

/// The steps of one name, in each build that ran any.
pub fn of_step_over_builds(overview: &Overview, name: &str) -> Document {
    let steps = overview.builds.iter().flat_map(|build| {
        let named = build.steps.iter().filter(|it| it.name == name);
        named.map(move |step| (build, step))
    });
    let table = Table::of("In each build", steps)
        .column("recording", |(build, _)| &overview.recordings[build.index])
        .column("wall", |(_, it)| Value::Time(it.wall_ns()))
        .column("CPU", |(_, it)| it.cpu_ns.map(Value::Time))
        .column("memory", |(_, it)| it.peak_bytes.map(Value::Bytes))
        .bar("CPU", |(_, it)| it.cpu_ns)
        .link(|(build, step)| build::link(build, step));
    links::place(name, None).with([table])
}

/// The trend, with at most so many builds and grown steps.
pub fn trend_blocks(overview: &Overview, name: &str, most: usize) -> Vec<Block> {
    let (builds, mut grown) = (&overview.builds, growths(&overview.builds));
    grown.retain(|it| it.step.contains(name));
    let recording = |index: usize| overview.recordings[index].as_str();
    let sentence = |it: &Growth| {
        format!(
            "Over {} builds, {} grew the most: from {} to {} of CPU time, at {}.",
            builds.len(),
            quoted(it.step),
            Cell::nanoseconds(it.before_ns),
            Cell::nanoseconds(it.after_ns),
            quoted(recording(it.build))
        )
    };
    let lead = grown.first().map_or(
        format!(
            "Over {} builds, no step grew clearly and stayed larger.",
            builds.len()
        ),
        sentence,
    );
    let table = Table::of(
        "Builds",
        builds.iter().skip(builds.len().saturating_sub(most)),
    )
    .keyed("recording", "recording", |it| recording(it.index))
    .keyed("wall", "wall_ns", |it| Value::Time(it.wall_ns()))
    .keyed("CPU", "cpu_ns", |it| it.record.cpu_ns.map(Value::Time))
    .keyed("steps", "steps", |it| it.steps.len() as u64)
    .keyed("status", "status", |it| {
        it.steps[0].status.map(|it| Value::Id(it.into()))
    })
    .keyed("cache hits", "cache_hits", |it| {
        CacheUse::of(it).map_or(Value::Blank, |it| Value::Count(it.hits))
    })
    .keyed("misses", "cache_misses", |it| {
        CacheUse::of(it).map_or(Value::Blank, |it| Value::Count(it.misses))
    })
    .field("grew", |it| {
        grown
            .iter()
            .find(|step| step.build == it.index)
            .map_or("", |it| it.step)
    })
    .bar("wall", Build::wall_ns)
    .link(|it| Link::to(links::BUILD, &[it.index]))
    .table()
    .out_of(builds.len());
    let steps = Table::of_first("Steps that grew", &grown, most)
        .column("step that grew", |it| it.step)
        .column("CPU before", |it| Value::Time(it.before_ns))
        .column("after", |it| Value::Time(it.after_ns))
        .column("builds since", |it| it.builds_since)
        .column("at", |it| recording(it.build))
        .link(|it| links::to(links::TREND, it.step))
        .table();
    vec![Block::Lead(vec![lead]), table.into(), steps.into()]
}

fn trend(overview: &Overview, request: Request) -> Result<Document> {
    ensure!(
        overview.builds.len() > 1,
        "a trend needs the recordings of several builds"
    );
    let blocks = trend_blocks(overview, request.selection.name, request.all_rows().limit());
    Ok(Document::default().with(blocks))
}
