//! What is said of a pool of threads that did not give its full speed.

use super::machine::throttling;
use super::waiting::{blocked_on, held_lock};
use super::{Finding, NOTICEABLE, Urgency};
use crate::Profile;
use crate::pool::{Cause, Pool};
use std::time::Duration;
use timevar_document::{Cell, Link, Readable, Table, Value, counted, quoted};

fn is_worth_telling(pool: &Pool, cost: Duration) -> bool {
    cost >= NOTICEABLE.max(pool.elapsed / 10)
}

fn finding(profile: &Profile, pool: &Pool, cause: &Cause, cost: Duration) -> Finding {
    let (jobs, mut urgency) = (quoted(&pool.jobs), Urgency::Run);
    let workers = match pool.threads {
        1 => format!("the thread of {jobs}"),
        threads => format!("the {threads} threads of {jobs}"),
    };
    let (phase, evidence, cure) = match cause {
        Cause::Serial(phase, time) => (
            Some(phase),
            format!(
                "{} ran on one thread for {}, while {workers} had no job.",
                quoted(phase),
                Readable(*time)
            ),
            "Sharing that serial stretch among them".into(),
        ),
        Cause::LateJob(name, length, delay) => (
            Some(&pool.jobs),
            format!(
                "One long job, {}, began {} late and took {}, so it ran on after {workers} had done the rest.",
                quoted(name),
                Readable(*delay),
                Readable(*length)
            ),
            "Starting it first".into(),
        ),
        Cause::LongJob(name, length) => (
            Some(&pool.jobs),
            format!(
                "One long job, {}, took {}, and ran on after {workers} had done the rest.",
                quoted(name),
                Readable(*length)
            ),
            "Splitting it up".into(),
        ),
        Cause::LongJobs(length) => (
            Some(&pool.jobs),
            format!(
                "Long jobs, of up to {}, ran on after some of {workers} had run out.",
                Readable(*length)
            ),
            "Splitting them up".into(),
        ),
        Cause::Uneven(time) => (
            Some(&pool.jobs),
            format!(
                "For {}, some of {workers} had run out of jobs while others still had several.",
                Readable(*time)
            ),
            "Sharing the jobs evenly".into(),
        ),
        Cause::Starved(stage, share) => (
            Some(stage),
            format!(
                "{} kept one thread busy throughout, while {workers} starved, with nothing to do for {} of the time.",
                quoted(stage),
                Cell::from(Value::RoughShare(*share))
            ),
            format!("Making it keep up with {jobs}"),
        ),
        Cause::Blocked(phase, time) => (
            Some(phase),
            match held_lock(profile, phase).filter(|it| it.0 > *time / 2) {
                Some((_, text)) => format!("{text} That held up {workers}."),
                None => format!(
                    "{} kept {workers} blocked for {} in all. {}",
                    quoted(phase),
                    Readable(*time),
                    blocked_on(profile, phase, *time)
                ),
            },
            "Doing without that wait".into(),
        ),
        Cause::Cores(time, are_too_few) => {
            let cores = counted(pool.cores, "core");
            let reason = throttling(profile, *time).unwrap_or_else(|| match are_too_few {
                true => format!("They shared {cores}, which is too few."),
                false => {
                    urgency = Urgency::Waiting;
                    format!("Other work competed for the {cores}, or threads were pinned.")
                }
            });
            let evidence = format!(
                "In all, {workers} waited {} for a core. {reason}",
                Readable(*time)
            );
            (None, evidence, "A core for each".to_owned())
        }
    };
    let saving = format!(
        "{cure} would save about {} of {}.",
        Readable(cost),
        Readable(pool.elapsed)
    );
    Finding::new(urgency, phase.map(|it| &**it), cost, evidence).and(saving)
}

pub(super) fn losses(profile: &Profile) -> Vec<Finding> {
    let Some(pool) = profile.pool() else {
        return Vec::new();
    };
    let large = pool.losses.iter().filter(|it| is_worth_telling(pool, it.1));
    large
        .map(|(cause, cost)| finding(profile, pool, cause, *cost))
        .collect()
}

fn label(cause: &Cause) -> String {
    match cause {
        Cause::Serial(phase, _) => format!("serial stretch: {phase}"),
        Cause::LateJob(name, ..) => format!("long job that began late: {name}"),
        Cause::LongJob(name, _) => format!("long job: {name}"),
        Cause::LongJobs(_) => "long jobs".into(),
        Cause::Uneven(_) => "jobs shared unevenly".into(),
        Cause::Starved(stage, ..) => format!("starved beside: {stage}"),
        Cause::Blocked(phase, _) => format!("blocked in: {phase}"),
        Cause::Cores(..) => "waiting for a core".into(),
    }
}

/// Every loss of a pool that has a large one.
pub(in crate::report) fn pool_table(profile: &Profile) -> Option<Table> {
    let pool = profile.pool().filter(|pool| pool.threads > 1)?;
    pool.losses
        .first()
        .filter(|it| is_worth_telling(pool, it.1))?;
    let speed_up = Cell::from(Value::Ratio(pool.speed_up));
    let heading = format!("why {} gave {speed_up}", counted(pool.threads, "thread"));
    let table = Table::of("What kept the threads from their full speed", &pool.losses)
        .column(&heading, |it| label(&it.0))
        .column("cost", |it| Cell::from(it.1).estimated_if(true))
        .column("of the run", |it| {
            Cell::share(it.1, pool.elapsed).estimated_if(true)
        })
        .bar("cost", |it| it.1)
        .link(|it| match &it.0 {
            Cause::Serial(phase, _) | Cause::Starved(phase, _) | Cause::Blocked(phase, _) => {
                Link::named(phase)
            }
            _ => Link::named(&pool.jobs),
        });
    Some(table.table())
}
