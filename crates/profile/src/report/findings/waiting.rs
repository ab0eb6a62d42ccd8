//! Findings about work that was blocked, and about work that may never end.

use super::{Finding, NOTICEABLE, Urgency};
use crate::report::inside::{holder, target};
use crate::report::thread_name;
use crate::{Profile, Run, Stats, UnitStats, Wait};
use std::cmp::Reverse;
use std::time::Duration;
use timevar_document::{Cell, Readable, Value, quoted};

/// Fewer of the sampler's looks than this could point at the wrong thing by chance.
const ENOUGH_LOOKS: u64 = 20;
/// Something that is this old, and ten times as old as any of its kind that finished, may never end.
const OLD: Duration = Duration::from_secs(2);

/// Of the groups of `waits` with one `key`, the one with the most time: its first row, its rows and that time.
fn longest<'a, K: PartialEq>(
    waits: &[&'a Wait],
    key: impl Fn(&'a Wait) -> K,
) -> Option<(&'a Wait, Vec<&'a Wait>, Duration)> {
    // The rows come longest first, so the largest group has one of the first few.
    let groups = waits.iter().take(32).map(|&first| {
        let rows = Vec::from_iter(waits.iter().copied().filter(|it| key(it) == key(first)));
        let time = rows
            .iter()
            .map(|it| it.time())
            .fold(Duration::ZERO, Duration::saturating_add);
        (first, rows, time)
    });
    groups.min_by_key(|group| Reverse(group.2))
}

/// What a phase waited for most, of the things that `is_wanted`, if there is enough to go on.
fn main_wait<'a>(
    profile: &'a Profile,
    phase: &str,
    is_wanted: fn(&Wait) -> bool,
) -> Option<(&'a Wait, Vec<&'a Wait>, Duration)> {
    let own = profile
        .all_waits()
        .iter()
        .filter(|it| *it.phase == *phase && is_wanted(it));
    longest(&Vec::from_iter(own), |it| {
        (&it.kind, &it.object, it.is_marked)
    })
    .filter(|(first, rows, _)| {
        first.is_marked
            || rows
                .iter()
                .map(|it| it.count.min(ENOUGH_LOOKS))
                .sum::<u64>()
                >= ENOUGH_LOOKS
    })
}

/// For how long a phase waited for a lock whose holder is known, and the words that say so.
pub(super) fn held_lock(profile: &Profile, phase: &str) -> Option<(Duration, String)> {
    let (lock, mut rows, time) = main_wait(profile, phase, |it| &*it.kind == Wait::LOCK)?;
    rows.retain(|it| holder(it).is_some());
    let (first, _, held) = longest(&rows, holder)?;
    let about = if lock.is_marked { "" } else { "about " };
    let text = format!(
        "{} waited {about}{} for {}, which {} held for {} of that time.",
        quoted(phase),
        Readable(time),
        target(lock),
        holder(first)?,
        Cell::from(Value::RoughShare(held.div_duration_f64(time))),
    );
    Some((time, text))
}

/// Says what at least half of `blocked` was spent waiting for in a phase, or else how to find out.
pub(super) fn blocked_on(profile: &Profile, phase: &str, blocked: Duration) -> String {
    if let Some((_, text)) = held_lock(profile, phase).filter(|it| it.0 > blocked / 2) {
        return text;
    }
    match main_wait(profile, phase, |_| true).filter(|it| it.2 > blocked / 2) {
        Some((wait, ..)) => format!("It mostly waited for {}.", target(wait)),
        None if profile.all_waits().iter().any(|it| *it.phase == *phase) => {
            "The table of waits has what it was seen to wait for.".into()
        }
        None if profile.has_code() || !cfg!(target_os = "linux") => {
            "Look for a lock, a disk or a socket in it.".into()
        }
        None => "Look for a lock, a disk or a socket in it, which `timevar run --stacks` can name."
            .into(),
    }
}

/// A phase that waited in the middle of a piece of work.
pub(super) fn delay(profile: &Profile, phase: &Stats) -> Option<Finding> {
    let (name, all) = (phase.name(), profile.idleness());
    let (verdict, within) = match all.phases.get(name) {
        Some(it) => (it.own, it.within.as_deref()),
        None => (all.unattributed, None),
    };
    let (cost, wall) = (
        Duration::from_nanos(verdict.delay_ns),
        phase.self_time().wall(),
    );
    let held = held_lock(profile, name).filter(|it| cost >= it.0 / 2);
    if let Some((time, text)) = held.filter(|it| it.0 >= cost / 2 || cost < wall / 2) {
        return Some(Finding::new(Urgency::Fault, Some(name), time, text));
    }
    let causes = phase.causes().filter(|_| all.phases.contains_key(name))?;
    let cost = Some(cost.min(causes.blocked())).filter(|&it| it >= wall / 2)?;
    let text = format!(
        "{} was blocked for {}{} of its time, {} in all{}.",
        quoted(name),
        if causes.is_estimated() { "about " } else { "" },
        Cell::share(cost, wall),
        Readable(cost),
        within.map_or(String::new(), |it| format!(
            ", which held {} up",
            quoted(it)
        )),
    );
    let of_future = |name| profile.find_phase(name)?.polls()?.max();
    let of_executor = of_future(name)
        .or_else(|| of_future(within?))
        .map(|longest| {
            let effect = "It ran in a future, so the executor's thread was held up too, for up to";
            format!("{effect} {} in one poll.", Readable(longest))
        });
    let urgency = of_executor
        .as_ref()
        .map_or(Urgency::Waiting, |_| Urgency::Fault);
    let finding = Finding::new(urgency, Some(name), cost, text).and(of_executor);
    Some(finding.and(blocked_on(profile, name, cost)))
}

/// Units that waited longer to be started than they then took.
pub(super) fn queue(kind: &UnitStats) -> Option<Finding> {
    let ((units, queued), whole) = (kind.queued()?, kind.whole());
    let mean = |time: Duration, count: u64| time.div_f64(count.max(1) as f64);
    let (waited, took) = (
        mean(queued, units),
        mean(whole.total_time().wall(), whole.count()),
    );
    let text = format!(
        "Units of {} waited {} in a queue on average, and then took {}.",
        quoted(whole.name()),
        Readable(waited),
        Readable(took)
    );
    (waited >= took.max(NOTICEABLE))
        .then(|| Finding::new(Urgency::Effect, Some(whole.name()), queued, text))
}

/// A unit or a future that has gone on for far longer than any that finished.
pub(super) fn stuck(profile: &Profile) -> Option<Finding> {
    let pending = || profile.runs().iter().flat_map(Run::pending_futures);
    let is_far_beyond = |age: Duration, finished: &Stats| {
        finished.percentile(100.0).is_some_and(|it| age / 10 >= it)
    };
    let mut all = Vec::new();
    for thread in profile.runs().iter().flat_map(Run::threads) {
        let open = Vec::from_iter(thread.open_phases());
        let is_at_rest = open
            .iter()
            .any(|it| profile.idleness().is_declared_idle(it.0));
        for &(name, age) in open.iter().filter(|it| it.1 >= OLD && !is_at_rest) {
            let polls = profile.find_phase(name).and_then(Stats::polls);
            let kind = profile.units().iter().find(|it| it.whole().name() == name);
            let (what, is_stuck) = match pending().any(|it| it.0 == name) {
                true => ("One poll", polls.is_none_or(|it| is_far_beyond(age, it))),
                false => (
                    "One unit",
                    kind.is_some_and(|it| is_far_beyond(age, it.whole())),
                ),
            };
            let text = format!(
                "{what} of {} has not ended after {}, on the thread {}.",
                quoted(name),
                Readable(age),
                quoted(&thread_name(thread))
            );
            let inner = open.last().filter(|it| it.0 != name);
            let place =
                inner.map(|it| format!("It has been in {} for {}.", quoted(it.0), Readable(it.1)));
            let subject = inner.filter(|it| it.1 > age / 2).map_or(name, |it| it.0);
            let finding = Finding::new(Urgency::Hang, Some(subject), age, text).and(place);
            all.extend(is_stuck.then(|| finding.about_unfinished(name)));
        }
    }
    let is_stuck = |&(name, age): &(&str, Duration)| {
        // With none that has finished to compare it with, it may be meant to last, as a server's is.
        age >= OLD
            && !profile.idleness().is_declared_idle(name)
            && profile
                .find_phase(name)
                .and_then(Stats::spans)
                .is_some_and(|it| is_far_beyond(age, it))
    };
    let suspended = pending().filter(is_stuck).max_by_key(|it| it.1).map(|(name, age)| {
        let text = format!(
            "A future of {} is still pending after {}, over ten times as long as any that finished.",
            quoted(name),
            Readable(age)
        );
        Finding::new(Urgency::Hang, Some(name), age, text).about_unfinished(name)
    });
    all.into_iter()
        .min_by_key(|it| Reverse(it.cost))
        .or(suspended)
}
