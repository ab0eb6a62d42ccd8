//! The view of a build replayed on other numbers of cores.

use super::build::link;
use super::{Request, View};
use crate::analyze::Overview;
use crate::analyze::build::{Build, Prediction, Replay, UNLIMITED, Unknown};
use crate::capture::kind::Kind;
use crate::import::Detail;
use anyhow::{Result, ensure};
use itertools::{Itertools, chain};
use std::cmp::Reverse;
use timevar_document::{Block, Cell, Document, Table, Value, counted};

const STEPS_OF_THE_CHAIN: usize = 8;
/// The table goes on at least to the first number of cores, and at most to the second.
const CORES: [u32; 2] = [8, 1024];

pub const VIEW: View = View {
    names: &["cores"],
    title: "Cores",
    help: "A build's wall time and memory, predicted for 1, 2, 4 and more cores",
    detail: Detail::Everything,
    has_tab: |it| !it.builds.is_empty(),
    document,
};

fn estimate(value: Value) -> Cell {
    Cell::from(value).estimated_if(true)
}

/// Doubles the cores until more would gain next to nothing.
fn predictions(build: &Build, replay: &Replay, best: &Prediction) -> Vec<Prediction> {
    let least = CORES[0].max(build.record.cores.unwrap_or(0));
    let all = (0..=CORES[1].ilog2()).filter_map(|power| replay.on(1 << power));
    all.take_while_inclusive(|it| {
        it.cores < least || it.wall_ns as f64 > 1.02 * best.wall_ns as f64
    })
    .collect()
}

fn jobs_that_fit(build: &Build, replay: &Replay, best: &Prediction) -> Option<String> {
    let (memory, most) = (build.record.memory_bytes?, best.peak_bytes?);
    let of_machine = format!("this machine's {}", Cell::from(Value::Bytes(memory)));
    if most <= memory {
        return Some(format!("Any number of jobs fits in {of_machine}."));
    }
    let (mut fitting, mut too_many) = (0, build.steps.len() as u32);
    while too_many - fitting > 1 {
        let jobs = fitting.midpoint(too_many);
        match replay.on(jobs)?.peak_bytes? <= memory {
            true => fitting = jobs,
            false => too_many = jobs,
        }
    }
    Some(match fitting {
        0 => format!("Even one job at a time may not fit in {of_machine}."),
        jobs => format!("The most jobs that fit in {of_machine} is {jobs}."),
    })
}

fn has_inferred_needs(build: &Build) -> bool {
    build.steps.iter().any(|it| {
        let tool = it.parent.map(|parent| &build.steps[parent]);
        it.is_job() && !it.has_known_needs() && tool.is_some_and(|it| it.kind == Kind::Tool)
    })
}

fn basis(build: &Build, replay: &Replay) -> Vec<String> {
    let check = replay.unchanged_ns.map(|ns| {
        let [replayed, recorded] = [ns, build.wall_ns()].map(Cell::nanoseconds);
        let doubt = match replay.is_faithful() {
            true => "",
            false => ", so do not rely on these figures",
        };
        format!("A replay with no change takes {replayed}, and the build took {recorded}{doubt}.")
    });
    let inferred = "Some dependencies are inferred from files and timing, so a real build may gain more or less from more cores.";
    let unmeasured = "CPU time was not recorded, so each step is taken to keep one core busy.";
    chain!(
        ["Each row is a replay with one job for each core, on a quiet machine.".into()],
        check,
        has_inferred_needs(build).then(|| inferred.into()),
        build.record.cpu_ns.is_none().then(|| unmeasured.into()),
    )
    .collect()
}

fn limiting_chain(build: &Build, replay: &Replay, best: &Prediction) -> Option<Table> {
    let chain = replay.limiting_chain()?;
    let longest = (chain.iter().enumerate())
        .filter(|(_, part)| part.1 >= best.wall_ns / 100)
        .k_smallest_by_key(STEPS_OF_THE_CHAIN, |(_, part)| Reverse(part.1));
    let shown = Vec::from_iter(longest.sorted_by_key(|it| it.0).map(|it| *it.1));
    let others = chain.len() - shown.len();
    let others_ns = (shown.iter()).fold(best.wall_ns, |ns, it| ns.saturating_sub(it.1));
    let title = "The chain that limits a large machine";
    let mut table = Table::of(title, shown)
        .column(title, |(step, _)| match step.encloses_others {
            true => format!("({}: its own work)", step.name),
            false => step.name.clone(),
        })
        .column("time", |(_, ns)| estimate(Value::Time(ns)))
        .link(|(step, _)| link(build, step))
        .table();
    if others > 0 {
        let name = format!("({})", counted(others, "shorter step"));
        table = table.with_footer(&name, &[("time", estimate(Value::Time(others_ns)))]);
    }
    let least = estimate(Value::Time(best.wall_ns));
    let none = match has_inferred_needs(build) {
        true => "If the inferred dependencies are real, no",
        false => "No",
    };
    let caption = format!("{none} number of cores makes the build take less than {least}.");
    Some(table.with_caption([caption]).excerpt())
}

fn of_build(build: &Build) -> Vec<Block> {
    let replay = Replay::of(build, Unknown::MayOverlap);
    let Some(best) = replay.on(UNLIMITED) else {
        let why = "This build cannot be replayed, since its steps wait for each other in a circle.";
        return vec![Block::Notes(vec![why.into()])];
    };
    let table = Table::of("Cores", &predictions(build, &replay, &best))
        .keyed("cores", "cores", |it| u64::from(it.cores))
        .keyed("wall", "wall_ns", |it| estimate(Value::Time(it.wall_ns)))
        .keyed("memory", "peak_bytes", |it| {
            Cell::from(it.peak_bytes.map(Value::Bytes)).estimated_if(it.peak_bytes.is_some())
        })
        .table()
        .with_caption(chain!(
            basis(build, &replay),
            jobs_that_fit(build, &replay, &best)
        ));
    let tables = chain!([table], limiting_chain(build, &replay, &best));
    tables.map(Block::from).collect()
}

fn document(overview: &Overview, _: Request) -> Result<Document> {
    ensure!(!overview.builds.is_empty(), Build::NONE);
    Ok(Document::default().with(overview.builds.iter().flat_map(of_build)))
}
