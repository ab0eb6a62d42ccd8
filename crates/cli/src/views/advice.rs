//! Advice in words: the evidence, what to do, and the most that doing so could save.

use super::build::{TOP, link};
use super::front_end::way_to;
use crate::analyze::build::{Advice, Build, Finding, Step};
use crate::analyze::front_end::HeaderRow;
use crate::capture::kind::Kind;
use timevar_document::{Block, Cell, Entry, counted, quoted};

fn remedy_for_running_alone(step: &Step) -> &'static str {
    match step.kind {
        Kind::Compile => "Split it, or let other work start without it",
        // No other linker is named, since a recording cannot rule out link-time optimisation. lld
        // cannot read GCC's LTO objects, and links them into an empty library with no error.
        Kind::Link => "Link less, or let other work start without it",
        Kind::Configure => "Keep the configured tree between builds",
        Kind::Tool | Kind::Shell => "Look for slow rules or scripts in the build's own files",
        _ => "Make it faster, keep its output between builds, or let other steps start without it",
    }
}

fn costly_header(header: &HeaderRow) -> String {
    let marked = |time| Cell::from(time).estimated_if(header.is_cost_estimated());
    let mut text = format!(
        "{} is included by {}, mostly {}, and costs {} of compile time.",
        quoted(&header.name),
        counted(header.files, "file"),
        way_to(header),
        marked(header.cost()),
    );
    if let Some(removable) = header
        .removable
        .filter(|&it| it < header.cost().mul_f64(0.9))
    {
        let removable = marked(removable);
        text += &format!(
            " Removing it would save {removable} of that, since other includes need the rest."
        );
    }
    text
}

fn evidence_and_remedy(build: &Build, advice: &Advice) -> (String, &'static str) {
    let name = |step: usize| quoted(&build.steps[step].name);
    let time = Cell::nanoseconds;
    match advice.finding {
        Finding::RanAlone { step, later } => {
            let (name, alone) = (name(step), time(advice.saving_ns));
            let evidence = match later {
                0 => format!("Nothing else ran for {alone} of {name}."),
                _ => format!(
                    "Everything waited for {name}: it ran alone for {alone}, with {} still to start.",
                    counted(later, "step")
                ),
            };
            (evidence, remedy_for_running_alone(&build.steps[step]))
        }
        Finding::StartedLate { step, ready_ns } => {
            let (name, step) = (name(step), &build.steps[step]);
            let (wall, start, ready) =
                (time(step.wall_ns()), time(step.time.start), time(ready_ns));
            let since = match step.waited_for {
                Some(_) => "it had been ready since",
                None => "other steps had held every job since",
            };
            (
                format!(
                    "{name} started late: it takes {wall} and began at {start}, though {since} {ready}."
                ),
                "Have it start first, by putting it before the shorter ones in the build's files",
            )
        }
        Finding::SerialLink {
            step,
            at_once,
            took_ns,
        } => (
            format!(
                "{} is {} LTO link: its {} partitions ran {at_once} at a time, for {}.",
                name(step),
                if at_once == 1 {
                    "a serial"
                } else {
                    "a partly serial"
                },
                build.steps[step].partitions.len(),
                time(took_ns),
            ),
            "Link with -flto=auto",
        ),
        Finding::UnbalancedLink {
            step,
            longest_ns,
            sum_ns,
        } => (
            format!(
                "{} is an unbalanced LTO link: it had {}, and the longest took {} of their {}.",
                name(step),
                counted(build.steps[step].partitions.len(), "partition"),
                time(longest_ns),
                time(sum_ns),
            ),
            "Link with -flto=auto and a lower --param lto-min-partition, or split the largest function",
        ),
        Finding::CostlyHeader(ref header) => (
            costly_header(header),
            match header.files {
                1 => "Remove it, or include only the parts of it that are needed",
                _ => "Precompile it, or remove it from the files that do not need it",
            },
        ),
        Finding::IdleCores {
            wall_ns,
            used,
            cores,
            jobs,
        } => (
            format!(
                "Cores were idle: for {}, {used:.1} of {cores} were in use, with {} at a time.",
                time(wall_ns),
                counted(jobs, "step"),
            ),
            if jobs < cores {
                "Run more jobs at once with -j, or remove dependencies that hold them back"
            } else {
                "Look for chains of dependencies, and for steps that wait for a disk, the network or a busy machine"
            },
        ),
    }
}

fn entry(build: &Build, advice: &Advice) -> Entry {
    let (evidence, remedy) = evidence_and_remedy(build, advice);
    let (time, percent) = (
        Cell::nanoseconds(advice.saving_ns),
        100.0 * build.share_of_wall(advice.saving_ns),
    );
    let saving = format!("This could save up to {time} ({percent:.0}%).");
    let step = match advice.finding {
        Finding::RanAlone { step, .. }
        | Finding::StartedLate { step, .. }
        | Finding::SerialLink { step, .. }
        | Finding::UnbalancedLink { step, .. } => Some(&build.steps[step]),
        Finding::CostlyHeader(_) | Finding::IdleCores { .. } => None,
    };
    Entry {
        sentences: vec![evidence, format!("{remedy}."), saving],
        link: step.map(|step| link(build, step)),
    }
}

pub fn list(build: &Build) -> Block {
    let none = "No step held the others up, so the way to a faster build is to do less work.";
    match Vec::from_iter(build.advice().iter().take(TOP).map(|it| entry(build, it))) {
        entries if entries.is_empty() => Block::Notes(vec![none.into()]),
        entries => Block::List("Advice".into(), entries),
    }
}
