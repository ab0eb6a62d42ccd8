//! Advice in words: the evidence, what to do, and what that saves. The facts that call for no one
//! exact change follow it.

use super::build::{TOP, link};
use super::front_end::way_to;
use super::lto_advice;
use crate::analyze::build::{Advice, Build, Finding, List, Replay};
use crate::analyze::front_end::HeaderRow;
use itertools::chain;
use timevar_document::{Block, Cell, Entry, counted, quoted};

/// How many steps that ran alone are named.
const ALONE: usize = 3;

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

fn step_of(finding: &Finding) -> usize {
    match *finding {
        Finding::Configured { step }
        | Finding::FewJobs { tool: step, .. }
        | Finding::StartedLate { step, .. }
        | Finding::Lto { step, .. }
        | Finding::StaticCopies { step, .. } => step,
    }
}

fn evidence_and_remedy(build: &Build, finding: &Finding) -> [String; 2] {
    let step = &build.steps[step_of(finding)];
    let (name, time) = (quoted(&step.name), Cell::nanoseconds);
    match *finding {
        Finding::Configured { .. } => [
            format!("Everything waited for {name}, which took {}.", time(step.wall_ns())),
            "Keep the configured tree between builds, and leave that command out.".into(),
        ],
        Finding::FewJobs { jobs, cores, .. } => [
            format!("Cores were idle: {name} ran {} at a time on {cores} cores.", counted(jobs, "job")),
            format!("Run it with -j{cores}."),
        ],
        Finding::StartedLate { ready_ns, ref list, .. } => [
            format!(
                "{name} started late: it takes {} and began at {}, though it had been ready since {}.",
                time(step.wall_ns()),
                time(step.time.start),
                time(ready_ns)
            ),
            match list {
                List::NinjaFile => "Have it start first, by moving its build statement above those of the other compiles.".into(),
                List::CMakeTarget(target) => format!(
                    "Have it start first, by listing it first among the sources of {} in CMakeLists.txt.",
                    quoted(target)
                ),
                List::MesonTarget(target) => format!(
                    "Have it start first, by listing it first among the sources of {} in meson.build.",
                    quoted(target)
                ),
            },
        ],
        Finding::Lto { ref change, .. } => lto_advice::evidence_and_remedy(&name, change),
        Finding::StaticCopies { files, wall_ns, .. } => [
            format!(
                "libtool compiled {} a second time for static libraries, which took {}.",
                counted(files, "file"),
                time(wall_ns)
            ),
            "If you need only the shared libraries, configure with --disable-static.".into(),
        ],
    }
}

fn entry(build: &Build, advice: &Advice) -> Entry {
    let [evidence, remedy] = evidence_and_remedy(build, &advice.finding);
    let (time, percent) = (
        Cell::nanoseconds(advice.saving_ns),
        100.0 * build.share_of_wall(advice.saving_ns),
    );
    let saving = format!("This would save about {time} ({percent:.0}%).");
    Entry {
        sentences: vec![evidence, remedy, saving],
        link: Some(link(build, &build.steps[step_of(&advice.finding)])),
    }
}

/// What else held the build up. A step that has advice is left out.
fn facts(build: &Build, advice: &[Advice]) -> Vec<String> {
    let mut alone = build.ran_alone();
    // With one job, every step runs alone.
    let explains = |finding: &Finding, step| {
        step_of(finding) == step || matches!(finding, Finding::FewJobs { jobs: 1, .. })
    };
    alone.retain(|it| {
        !advice
            .iter()
            .any(|advice| explains(&advice.finding, it.step.index))
    });
    let alone = alone.iter().take(ALONE).map(|it| {
        let (name, time) = (quoted(&it.step.name), Cell::nanoseconds(it.alone_ns));
        match build.jobs_after(it.step) {
            0 => format!("Nothing else ran for {time} of {name}."),
            later => format!(
                "Everything waited for {name}: it ran alone for {time}, with {} still to start.",
                counted(later, "step")
            ),
        }
    });
    let all_ns = build.record.cpu_ns.unwrap_or(build.wall_ns());
    let header = build.costliest_header.as_ref();
    let header = header.filter(|it| it.cost().as_nanos() >= (all_ns / 30).max(50_000_000).into());
    chain!(alone, header.map(costly_header)).collect()
}

pub fn blocks(build: &Build, replay: &Replay) -> [Block; 2] {
    let mut advice = build.advice(replay);
    advice.truncate(TOP);
    let none = match replay.is_faithful() {
        true => "No advice: no flag or order that was tried on a replay of the build saves much.",
        false => {
            "No advice: a replay of the build misses its real time, so no saving can be predicted."
        }
    };
    let list = match Vec::from_iter(advice.iter().map(|it| entry(build, it))) {
        entries if entries.is_empty() => Block::Notes(vec![none.into()]),
        entries => Block::List("Advice".into(), entries),
    };
    [list, Block::Notes(facts(build, &advice))]
}
