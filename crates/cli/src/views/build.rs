//! A build: its summary, and the view of its steps.

use super::{Request, Room, View, advice, links, processes, summary};
use crate::analyze::Overview;
use crate::analyze::build::{Basis, Build, Replay, Step, Unknown};
use crate::capture::kind::Kind;
use crate::import::Detail;
use anyhow::{Result, ensure};
use itertools::{Itertools, chain};
use std::cmp::Reverse;
use std::ops::Range;
use timevar_document::{Bar, Block, Cell, Document, Link, Table, Value, counted, quoted};
use timevar_profile::report::Selection;

const STEPS_OF_THE_PATH: usize = 8;
/// The length of the summary's other lists.
pub const TOP: usize = 5;

pub const STEPS: View = View {
    names: &["steps"],
    title: "Steps",
    help: "The steps of a build, such as compiling one file",
    detail: Detail::Everything,
    has_tab: |it| !it.builds.is_empty(),
    document: steps,
};

fn steps(overview: &Overview, request: Request) -> Result<Document> {
    ensure!(!overview.builds.is_empty(), Build::NONE);
    let of_build = |build| {
        table(
            "Steps",
            build,
            &build.select(request.selection, request.source),
        )
        .out_of(build.steps.len())
    };
    Ok(Document::default().with(overview.builds.iter().map(of_build)))
}

/// A step that has one profiled process is shown together with it.
pub fn link(build: &Build, step: &Step) -> Link {
    match step.profiled[..] {
        [only] => processes::link(only),
        _ => Link::to(links::STEP, &[build.index, step.index]),
    }
}

pub fn table(title: &str, build: &Build, steps: &[&Step]) -> Table {
    let status = |step: &Step| step.status.map(|status| Value::Id(status.into()));
    Table::of(title, steps.iter().copied())
        .keyed("step", "name", |it| &it.name)
        .keyed("start", "start_ns", |it| Value::Time(it.time.start))
        .keyed("wall", "wall_ns", |it| Value::Time(it.wall_ns()))
        .keyed("CPU", "cpu_ns", |it| it.cpu_ns.map(Value::Time))
        .keyed("memory", "peak_bytes", |it| it.peak_bytes.map(Value::Bytes))
        .column("processes", |it| it.processes)
        .column("status", |it| {
            if it.outlived {
                "running".into()
            } else {
                Cell::from(status(it))
            }
        })
        .field("status", status)
        .keyed("critical", "critical", Step::is_critical)
        .field("critical_ns", |it| it.critical_ns)
        .field("kind", |it| it.kind.name())
        .field("processes", |it| it.processes)
        .field("slowest_phase", |it| Some(&it.slowest_phase.as_ref()?.1))
        .field("command", |it| build.command_of(it))
        .link(|it| link(build, it))
        .table()
}

fn result(build: &Build) -> String {
    let opening = match (build.steps[0].status, build.failed_step()) {
        (Some(0), _) => "The build succeeded in".into(),
        (Some(status), Some(step)) => {
            format!(
                "The build failed with status {status}, at {}, after",
                quoted(&step.name)
            )
        }
        (Some(status), None) => format!("The build failed with status {status} after"),
        (None, _) => "The build took".into(),
    };
    let mut text = format!("{opening} {}", Cell::nanoseconds(build.wall_ns()));
    if let (Some(cpu_ns), Some(used)) = (build.record.cpu_ns, build.cores_in_use()) {
        let of_cores = build.record.cores.map(|cores| format!(" of {cores}"));
        text += &format!(
            ", with {} of CPU time in {}: {used:.1}{} cores in use",
            Cell::nanoseconds(cpu_ns),
            counted(build.record.process_count(), "process"),
            of_cores.unwrap_or_default()
        );
    }
    text + "."
}

fn busy_machine(replay: &Replay) -> Option<String> {
    let percent = 100.0 * replay.share_if_busy?;
    let quiet = replay.on_a_quiet_machine().map(Cell::nanoseconds);
    let quiet = quiet.map(|time| format!(" On a quiet machine it would take about {time}."));
    Some(format!(
        "The machine was busy: the build waited for cores, and got {percent:.0}% of the CPU time that it could have used.{}",
        quiet.unwrap_or_default()
    ))
}

fn critical_path(build: &Build) -> Table {
    let (shown, others, others_ns) = build.largest_on_path(STEPS_OF_THE_PATH);
    let share = |ns| Cell::from(Value::RoughShare(build.share_of_wall(ns)));
    // A step that runs others is on the path in pieces between them, so it has no one start.
    let mut table = Table::of("Critical path", shown)
        .column("Critical path", |it| match (it.encloses_others, it.kind) {
            (false, _) => it.name.clone(),
            (true, Kind::Tool) => format!("({}: no job free, or its own work)", it.name),
            (true, _) => format!("({}: its own work)", it.name),
        })
        .column("start", |it| {
            if it.encloses_others {
                Value::Blank
            } else {
                Value::Time(it.time.start)
            }
        })
        .column("time", |it| Value::Time(it.critical_ns))
        .column("share", |it| share(it.critical_ns))
        .bar("time", |it| it.critical_ns)
        .link(|it| link(build, it))
        .table();
    if others > 0 {
        let all = table.rows.len() + others;
        let cells = [
            ("time", Cell::nanoseconds(others_ns)),
            ("share", share(others_ns)),
        ];
        table = table
            .out_of(all)
            .with_footer(&format!("({})", counted(others, "shorter step")), &cells);
    }
    let basis = match build.path.basis {
        Basis::Dependencies => "The chain follows the build tool's dependencies.",
        Basis::Both => {
            "The chain follows the build tool's dependencies, and is inferred from timing where it gave none."
        }
        Basis::Timing => {
            "The chain is inferred from timing: each step is taken to have waited for the one that ended before it."
        }
    };
    table.with_caption([basis.into()]).excerpt()
}

fn timeline(build: &Build, steps: &[&Step]) -> Block {
    let bar = |(step, time): (&Step, &Range<u64>)| Bar {
        name: step.name.clone(),
        kind: step.kind.name().into(),
        time: time.clone(),
        link: link(build, step),
    };
    let groups = build.timeline(steps.iter().copied());
    Block::Timeline(
        groups
            .map(|(title, all)| (title, all.into_iter().map(bar).collect()))
            .into(),
    )
}

fn slowest(title: &str, build: &Build, selection: Selection, steps: &[&Step], kind: Kind) -> Table {
    let pass = |(time, name): &(_, String)| format!("{name}, {}", Cell::from(*time));
    let steps = steps.iter().copied().filter(|step| step.kind == kind);
    let all = steps.clone().count();
    Table::of(
        title,
        steps.k_smallest_by_key(selection.limit(), |step| Reverse(step.wall_ns())),
    )
    .column(title, |it| {
        it.name.split_once(' ').map_or("", |(_, rest)| rest)
    })
    .column("wall", |it| Value::Time(it.wall_ns()))
    .column("CPU", |it| it.cpu_ns.map(Value::Time))
    .column("memory", |it| it.peak_bytes.map(Value::Bytes))
    .column("slowest pass", |it| {
        it.slowest_phase.as_ref().map(pass).unwrap_or_default()
    })
    .bar("wall", Step::wall_ns)
    .link(|it| link(build, it))
    .table()
    .out_of(all)
    .excerpt()
}

/// `more` goes before the closing lines.
pub fn summary(build: &Build, request: Request, more: Vec<Block>) -> Vec<Block> {
    let replay = Replay::of(build, Unknown::KeepsItsOrder);
    let few = request.largest(TOP, summary::TOP);
    let steps = build.select(Selection { top: None, ..few }, request.source);
    let most_memory = build.most_memory().map(|(step, bytes)| {
        format!(
            "{} used the most memory, {}.",
            quoted(&step.name),
            Cell::from(Value::Bytes(bytes))
        )
    });
    let notes = build
        .record
        .notes
        .iter()
        .map(|note| format!("Note: {note}"));
    let hint = match build.steps.iter().any(|step| !step.profiled.is_empty()) {
        true => {
            "`--view steps` lists every step, and `--view flat` the passes or phases within them."
        }
        false => "`--view steps` lists every step.",
    };
    chain!(
        [
            Block::Lead(
                chain!(
                    [result(build)],
                    busy_machine(&replay),
                    super::daily::lead(build)
                )
                .collect()
            ),
            critical_path(build).into(),
        ],
        advice::blocks(build, &replay),
        (request.room == Room::Page)
            .then(|| timeline(build, &build.select(request.selection, request.source))),
        [
            ("Slowest files", Kind::Compile),
            ("Slowest links", Kind::Link)
        ]
        .map(|(title, kind)| slowest(title, build, few, &steps, kind).into()),
        more,
        [
            Block::Notes(chain!(most_memory, notes).collect()),
            Block::Hint(hint.into())
        ],
    )
    .collect()
}
