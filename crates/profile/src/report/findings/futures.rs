//! Findings about futures and their executor.

use super::{Finding, NOTICEABLE, Urgency};
use crate::raw::WAKE_DELAYS_NAME;
use crate::{Profile, Stats};
use std::time::Duration;
use timevar_document::{Cell, Readable, counted, quoted};

pub(super) fn long_polls(profile: &Profile, phase: &Stats) -> Option<Finding> {
    let (polls, blocked) = (phase.polls()?, phase.causes().unwrap_or_default());
    let long = polls.lengths().filter(|(length, _)| *length >= NOTICEABLE);
    let (polls_held, cost) = long.fold((0u64, 0.0), |(all, seconds), (length, polls)| {
        (
            all.saturating_add(polls),
            seconds + length.as_secs_f64() * polls as f64,
        )
    });
    let text = format!(
        "{} held its executor's thread for over {} in {}, and for up to {}.",
        quoted(phase.name()),
        Readable(NOTICEABLE),
        counted(polls_held, "poll"),
        Readable(polls.max().or(polls.percentile(100.0))?),
    );
    // A poll includes the phases within it. If the time went there, or was spent waiting, another
    // finding says more.
    let own_time = phase
        .self_time()
        .wall()
        .saturating_sub(blocked.blocked().saturating_add(blocked.preempted()));
    let cost = Duration::try_from_secs_f64(cost).ok()?;
    let is_own = own_time >= phase.total_time().wall() / 2
        && !profile.idleness().is_declared_idle(phase.name());
    is_own.then(|| Finding::new(Urgency::Fault, Some(phase.name()), cost, text))
}

/// The timed futures in which the units of some kind spent most of their time suspended.
pub(super) fn suspensions(profile: &Profile) -> Vec<Finding> {
    let mut all = Vec::new();
    for kind in profile.units() {
        let (name, whole) = (kind.whole().name(), kind.whole().total_time().wall());
        let large = kind
            .phases()
            .iter()
            .filter(|it| it.total_time().wall() > whole / 2);
        for part in large.filter(|it| ![name, WAKE_DELAYS_NAME].contains(&it.name())) {
            let future = profile
                .find_phase(part.name())
                .filter(|it| it.polls().is_some());
            let polled = future.map_or(Duration::MAX, |it| it.total_time().wall());
            let cost = part.total_time().wall().saturating_sub(polled);
            if cost > whole / 2 && !profile.idleness().is_declared_idle(part.name()) {
                let text = format!(
                    "{} spent {} of its time suspended in {}, {} in all.",
                    quoted(name),
                    Cell::share(cost, whole),
                    quoted(part.name()),
                    Readable(cost)
                );
                all.push(Finding::new(
                    Urgency::Waiting,
                    Some(part.name()),
                    cost,
                    text,
                ));
            }
        }
    }
    all
}

pub(super) fn late_polls(profile: &Profile) -> Option<Finding> {
    let p99 = |phase: &Stats| phase.wake_delays()?.percentile(99.0);
    let phase = profile.phases().iter().max_by_key(|phase| p99(phase))?;
    let cost = p99(phase).filter(|&delay| delay >= NOTICEABLE)?;
    let text = format!(
        "After being woken, {} waited {} or more for its executor in 1% of its polls.",
        quoted(phase.name()),
        Readable(cost)
    );
    Some(Finding::new(
        Urgency::Effect,
        Some(WAKE_DELAYS_NAME),
        cost,
        text,
    ))
}
