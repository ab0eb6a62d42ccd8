//! What is said of the slowest hundredth of each kind of unit.

use super::waiting::blocked_on;
use super::{Finding, Urgency};
use crate::Profile;
use crate::raw::WAKE_DELAYS_NAME;
use crate::tail::{Cause, Tail};
use std::time::Duration;
use timevar_document::{Cell, Link, Readable, Table, counted, quoted};

/// A tail is a finding if it is this many times the typical length, and longer by at least that time.
const TIMES_TYPICAL: u32 = 5;
const LEAST_EXTRA: Duration = Duration::from_millis(2);

fn words(cause: Cause) -> &'static str {
    match cause {
        Cause::Computing => "computing",
        Cause::Blocked => "blocked",
        Cause::Preempted => "waiting for a core",
        Cause::Suspended => "suspended",
        Cause::WaitingForExecutor => "waiting for the executor",
    }
}

fn explanation(tail: &Tail) -> Option<String> {
    let cause = tail.cause.map(words);
    let Some((phase, extra)) = tail.phase() else {
        return cause.map(|cause| format!("Most of the difference was spent {cause}."));
    };
    let place = match phase {
        WAKE_DELAYS_NAME => "between a wake and the next poll".into(),
        _ if phase == tail.kind => format!("in {} itself", quoted(phase)),
        _ => format!("in {}", quoted(phase)),
    };
    let cause = cause.map_or(String::new(), |cause| format!(", {cause}"));
    Some(format!(
        "About {} of the difference was spent {place}{cause}.",
        Readable(extra)
    ))
}

fn finding(profile: &Profile, tail: &Tail) -> Finding {
    let (kind, all) = (quoted(&tail.kind), counted(tail.all, "unit"));
    let slowest = match tail.units {
        1 => format!(
            "The slowest of {all} of {kind} took about {}",
            Readable(tail.slow)
        ),
        _ => format!(
            "The slowest 1% of {all} of {kind} took about {} each",
            Readable(tail.slow)
        ),
    };
    let text = format!("{slowest}, and the typical one {}.", Readable(tail.typical));
    let phase = tail.phase().map_or(&*tail.kind, |it| it.0);
    let urgency = match tail.cause {
        Some(Cause::WaitingForExecutor) => Urgency::Effect,
        Some(Cause::Preempted) => Urgency::Waiting,
        _ => Urgency::Fault,
    };
    let is_blocked = tail.cause == Some(Cause::Blocked) && tail.phase().is_some();
    let example = tail
        .example
        .as_ref()
        .filter(|it| !it.0.is_empty() && tail.cause == Some(Cause::Computing));
    let example =
        example.map(|it| format!("One of them was {}, at {}.", quoted(&it.0), Readable(it.1)));
    Finding::new(urgency, Some(phase), tail.cost(), text)
        .and(explanation(tail))
        .and(is_blocked.then(|| blocked_on(profile, phase, tail.cost())))
        .and(example)
}

/// The tails that stand out, and that cost at least `least`.
pub(super) fn slow_tails(profile: &Profile, least: Duration) -> Vec<Finding> {
    let stands_out = |tail: &&Tail| {
        let is_idle = |(phase, _)| {
            profile.idleness().is_declared_idle(phase)
                || (tail.cause != Some(Cause::Computing)
                    && profile.is_idle(phase)
                    && profile.idleness().phases[phase].own.delay_ns
                        < tail.cost().as_nanos() as u64 / 2)
        };
        let says_why = tail.cause.is_some() || tail.phase().is_some_and(|it| it.0 != tail.kind);
        // A large piece of work is meant to compute for longer than a small one.
        let is_only_large = tail.cause == Some(Cause::Computing)
            && tail.size_ratio >= Some(tail.slow.div_duration_f64(tail.typical) / 2.0);
        says_why
            && !is_only_large
            && tail.slow / TIMES_TYPICAL >= tail.typical
            && tail.slow.saturating_sub(tail.typical) >= LEAST_EXTRA
            && tail.cost() >= least
            && !tail.phase().is_some_and(is_idle)
    };
    profile
        .tails()
        .iter()
        .filter(stands_out)
        .map(|tail| finding(profile, tail))
        .collect()
}

/// A row for each kind that has enough units.
pub(in crate::report) fn tail_table(profile: &Profile) -> Table {
    let estimate = |time: Duration| Cell::from(time).estimated_if(true);
    Table::of(
        "The slowest 1% of each kind, against its typical unit",
        profile.tails(),
    )
    .column("tail of", |it| &*it.kind)
    .column("typical", |it| estimate(it.typical))
    .column("slowest 1%", |it| estimate(it.slow))
    .column("mostly in", |it| it.phase().map_or("", |it| it.0))
    .column("longer by", |it| {
        it.phase().map(|it| estimate(it.1)).unwrap_or_default()
    })
    .column("cause", |it| it.cause.map_or("", words))
    .link(|it| {
        Link::named(
            it.phase()
                .map(|it| it.0)
                .filter(|&it| it != WAKE_DELAYS_NAME)
                .unwrap_or(&*it.kind),
        )
    })
    .table()
    .out_of(profile.units().len())
}
