//! The few things in a profile that most deserve attention, in plain words.
//!
//! Each rule looks for one kind of trouble, and says how much time it cost. A rule stays silent unless
//! that time is both noticeable in itself and a real share of the work, so a healthy program gets none.

use super::inside::{holder, target};
use crate::raw::sort_by_key;
use crate::{Causes, Profile, Run, Stats, Wait};
use std::time::Duration;
use timevar_document::{Block, Cell, Entry, Link, Readable, Value, counted, quoted};

const MAX_FINDINGS: usize = 3;
/// Less time than this is never worth a finding.
const NOTICEABLE: Duration = Duration::from_millis(10);
/// A future that is this old, and ten times as old as any that has finished, may never end.
const OLD_FUTURE: Duration = Duration::from_secs(2);
/// With more faults than this per second of CPU time, they take a tenth of it on any machine.
const MANY_FAULTS_PER_SECOND: f64 = 100_000.0;
const MANY_MAJOR_FAULTS: u64 = 100;
/// Fewer of the sampler's looks than this could point at the wrong thing by chance.
const ENOUGH_LOOKS: u64 = 20;

struct Finding {
    cost: Duration,
    text: String,
    /// The phase that it is about, if it is about one.
    link: Option<Link>,
}

impl Finding {
    fn of(phase: &str, cost: Duration, text: String) -> Self {
        let link = Some(Link::named(phase));
        Self { cost, text, link }
    }
}

/// The list of findings with the costliest first, if there are any.
pub fn findings(profile: &Profile) -> Option<Block> {
    let in_phases = profile.phases().iter().map(|it| it.self_time().wall());
    let least = NOTICEABLE.max(in_phases.fold(Duration::ZERO, Duration::saturating_add) / 20);
    let waits = profile.waits();
    let of_phase = |phase: &Stats| {
        let rules = [
            blocked(phase, &waits),
            page_faults(phase),
            long_polls(phase),
        ];
        let own = rules.into_iter().flatten().filter(|it| it.cost >= least);
        let held = held_lock(phase, &waits).filter(|it| it.cost >= least);
        held.or_else(|| own.max_by_key(|finding| finding.cost))
    };
    let outside = held_lock(profile.unattributed(), &waits);
    let outside = outside.filter(|it| it.cost >= least.max(profile.total_time().wall() / 20));
    let of_phases = profile.phases().iter().filter_map(of_phase).chain(outside);
    let mut findings = Vec::from_iter(of_phases.chain(preempted(profile)));
    sort_by_key(&mut findings, |finding| std::cmp::Reverse(finding.cost));
    // Late polls are the effect of some other trouble, so they come after it.
    let all = stuck_future(profile)
        .into_iter()
        .chain(findings)
        .chain(late_polls(profile));
    let entries = Vec::from_iter(all.take(MAX_FINDINGS).map(|finding| Entry {
        sentences: vec![finding.text],
        link: finding.link,
    }));
    (!entries.is_empty()).then(|| Block::List("Findings:".into(), entries))
}

fn about(causes: Causes) -> &'static str {
    if causes.is_estimated() { "about " } else { "" }
}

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
    groups.min_by_key(|group| std::cmp::Reverse(group.2))
}

/// What a phase waited for most, of the things that `is_wanted`, if there is enough to go on.
fn main_wait<'a>(
    phase: &Stats,
    waits: &'a [Wait],
    is_wanted: fn(&Wait) -> bool,
) -> Option<(&'a Wait, Vec<&'a Wait>, Duration)> {
    let own = Vec::from_iter(
        waits
            .iter()
            .filter(|it| *it.phase == *phase.name() && is_wanted(it)),
    );
    longest(&own, |it| (&it.kind, &it.object, it.is_marked)).filter(|(first, rows, _)| {
        first.is_marked
            || rows
                .iter()
                .map(|it| it.count.min(ENOUGH_LOOKS))
                .sum::<u64>()
                >= ENOUGH_LOOKS
    })
}

fn held_lock(phase: &Stats, waits: &[Wait]) -> Option<Finding> {
    let (lock, mut rows, cost) = main_wait(phase, waits, |it| &*it.kind == Wait::LOCK)?;
    rows.retain(|it| holder(it).is_some());
    let (first, _, held) = longest(&rows, holder)?;
    let about = if lock.is_marked { "" } else { "about " };
    let text = format!(
        "{} waited {about}{} for {}, which {} held for {} of that time.",
        quoted(phase.name()),
        Readable(cost),
        target(lock),
        holder(first)?,
        Cell::from(Value::RoughShare(held.div_duration_f64(cost))),
    );
    Some(Finding::of(phase.name(), cost, text))
}

fn blocked(phase: &Stats, waits: &[Wait]) -> Option<Finding> {
    let (causes, wall) = (phase.causes()?, phase.self_time().wall());
    let cost = Some(causes.blocked()).filter(|&blocked| blocked >= wall / 2)?;
    let advice = match phase.polls().and_then(Stats::max) {
        Some(longest) => format!(
            "It is a future, so its executor's thread was held up too, for up to {} in one poll.",
            Readable(longest)
        ),
        None => match main_wait(phase, waits, |_| true).filter(|it| it.2 > cost / 2) {
            Some((wait, ..)) => format!("It mostly waited for {}.", target(wait)),
            None if waits.iter().any(|it| *it.phase == *phase.name()) => {
                "The table of waits has what it was seen to wait for.".into()
            }
            None => "Look for a lock, a disk or a socket in it.".into(),
        },
    };
    let (name, share) = (phase.name(), Cell::share(cost, wall));
    let text = format!(
        "\"{name}\" was blocked for {}{share} of its time, {} in all. {advice}",
        about(causes),
        Readable(cost)
    );
    Some(Finding::of(phase.name(), cost, text))
}

fn page_faults(phase: &Stats) -> Option<Finding> {
    let (causes, time) = (phase.causes()?, phase.self_time());
    let (name, cpu, major) = (phase.name(), time.cpu()?, causes.major_page_faults());
    let took = format!(
        "\"{name}\" took {}{} page faults",
        about(causes),
        Readable(causes.page_faults())
    );
    if major >= MANY_MAJOR_FAULTS {
        let text = format!(
            "{took}, of which {} read from a disk. It was blocked for {}.",
            Readable(major),
            Readable(causes.blocked())
        );
        return Some(Finding::of(name, causes.blocked() + time.sys()?, text));
    }
    let is_many = causes.page_faults() as f64 >= MANY_FAULTS_PER_SECOND * cpu.as_secs_f64();
    let text = format!(
        "{took} in {} of CPU time. Reuse its memory, or use huge pages.",
        Readable(cpu)
    );
    is_many.then_some(Finding::of(name, time.sys()?, text))
}

fn long_polls(phase: &Stats) -> Option<Finding> {
    let (polls, blocked) = (phase.polls()?, phase.causes().unwrap_or_default().blocked());
    let long = polls.lengths().filter(|(length, _)| *length >= NOTICEABLE);
    let (polls_held, cost) = long.fold((0u64, 0.0), |(all, seconds), (length, polls)| {
        (
            all.saturating_add(polls),
            seconds + length.as_secs_f64() * polls as f64,
        )
    });
    let text = format!(
        "\"{}\" held its executor's thread for over {} in {}, and for up to {}.",
        phase.name(),
        Readable(NOTICEABLE),
        counted(polls_held, "poll"),
        Readable(polls.max().or(polls.percentile(100.0))?),
    );
    // A poll includes the phases within it. If the time went there, or was spent blocked, another
    // finding says more.
    let own_time = phase.self_time().wall().saturating_sub(blocked);
    let cost = Duration::try_from_secs_f64(cost).ok()?;
    (own_time >= phase.total_time().wall() / 2).then_some(Finding::of(phase.name(), cost, text))
}

fn late_polls(profile: &Profile) -> Option<Finding> {
    let p99 = |phase: &Stats| phase.wake_delays()?.percentile(99.0);
    let phase = profile.phases().iter().max_by_key(|phase| p99(phase))?;
    let cost = p99(phase).filter(|&delay| delay >= NOTICEABLE)?;
    let text = format!(
        "After being woken, \"{}\" waited {} or more for its executor in 1% of its polls.",
        phase.name(),
        Readable(cost)
    );
    Some(Finding::of(phase.name(), cost, text))
}

fn stuck_future(profile: &Profile) -> Option<Finding> {
    let is_stuck = |&(name, age): &(&str, Duration)| {
        // With none that has finished to compare it with, it may be meant to last, as a server's is.
        let phase = profile.phase(name);
        let longest = phase.as_ref().and_then(|it| it.spans()?.percentile(100.0));
        age >= OLD_FUTURE && longest.is_some_and(|longest| age / 10 >= longest)
    };
    let pending = profile.runs().iter().flat_map(Run::pending_futures);
    let (name, cost) = pending.filter(is_stuck).max_by_key(|(_, age)| *age)?;
    let text = format!(
        "A future of \"{name}\" is still pending after {}, over ten times as long as any that finished.",
        Readable(cost)
    );
    Some(Finding::of(name, cost, text))
}

fn preempted(profile: &Profile) -> Option<Finding> {
    let rows = profile.paths().iter().chain([profile.unattributed()]);
    let preempted = rows.filter_map(|row| Some(row.causes()?.preempted()));
    let cost = preempted.fold(Duration::ZERO, Duration::saturating_add);
    let wanted = cost.saturating_add(profile.total_time().cpu()?);
    if cost < NOTICEABLE.max(wanted / 5) {
        return None;
    }
    let waited = format!(
        "waited {} for a core, {} of the time that they wanted one",
        Readable(cost),
        Cell::share(cost, wanted)
    );
    let throttled = profile.runs().iter().filter_map(Run::throttled).max();
    let text = match (throttled, profile.runs()) {
        // The kernel adds throttled time up over cores, and several threads may wait for each.
        (Some(time), _) if time >= cost / 10 => format!(
            "Threads {waited}. The cgroup's CPU limit held them back for {}.",
            Readable(time)
        ),
        (_, [run]) if run.cores > 0 => {
            let threads = wanted.div_duration_f64(run.duration().max(NOTICEABLE));
            let cores = counted(run.cores, "core");
            match threads > f64::from(run.cores) {
                true => format!("{threads:.0} threads shared {cores}. They {waited}."),
                false => format!(
                    "Threads {waited}. Other work competed for the {cores}, or threads were pinned."
                ),
            }
        }
        _ => format!("Threads {waited}."),
    };
    Some(Finding {
        cost,
        text,
        link: None,
    })
}
