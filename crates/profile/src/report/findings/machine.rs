//! Findings about memory and cores.

use super::{Finding, NOTICEABLE, Urgency};
use crate::{Profile, Run, Stats};
use std::time::Duration;
use timevar_document::{Cell, Readable, counted, quoted};

/// With more faults than this per second of CPU time, they take a tenth of it on any machine.
const MANY_FAULTS_PER_SECOND: f64 = 100_000.0;
const MANY_MAJOR_FAULTS: u64 = 100;

pub(super) fn page_faults(phase: &Stats) -> Option<Finding> {
    let (causes, time) = (phase.causes()?, phase.self_time());
    let (name, cpu, major) = (phase.name(), time.cpu()?, causes.major_page_faults());
    let about = if causes.is_estimated() { "about " } else { "" };
    let took = format!(
        "{} took {about}{} page faults",
        quoted(name),
        Readable(causes.page_faults())
    );
    if major >= MANY_MAJOR_FAULTS {
        let text = format!(
            "{took}, of which {} read from a disk. It was blocked for {}.",
            Readable(major),
            Readable(causes.blocked())
        );
        return Some(Finding::new(
            Urgency::Fault,
            Some(name),
            causes.blocked() + time.sys()?,
            text,
        ));
    }
    let is_many = causes.page_faults() as f64 >= MANY_FAULTS_PER_SECOND * cpu.as_secs_f64();
    let text = format!(
        "{took} in {} of CPU time. Reuse its memory, or use huge pages.",
        Readable(cpu)
    );
    is_many.then_some(Finding::new(Urgency::Fault, Some(name), time.sys()?, text))
}

/// Names the cgroup's limit, if that can account for a fair part of `waited` for a core.
pub(super) fn throttling(profile: &Profile, waited: Duration) -> Option<String> {
    // The kernel adds throttled time up over cores, and several threads may wait for each.
    let throttled = profile.runs().iter().filter_map(Run::throttled).max();
    let time = throttled.filter(|&time| time >= waited / 10)?;
    Some(format!(
        "The cgroup's CPU limit held them back for {}.",
        Readable(time)
    ))
}

pub(super) fn preempted(profile: &Profile) -> Option<Finding> {
    let (summary, idleness) = (profile.summary(), profile.idleness());
    let rows = summary
        .paths
        .iter()
        .zip(&idleness.paths)
        .chain([(&summary.root, &idleness.unattributed)]);
    let preempted = rows.filter_map(|(row, verdict)| {
        let not_idle = row.self_time.waiting_ns().saturating_sub(verdict.idle_ns);
        Some(row.causes()?.preempted_ns.min(not_idle))
    });
    let cost = Duration::from_nanos(preempted.fold(0, u64::saturating_add));
    let wanted = cost.saturating_add(profile.total_time().cpu()?);
    if cost < NOTICEABLE.max(wanted / 5) {
        return None;
    }
    let waited = format!(
        "waited {} for a core, {} of the time that they wanted one",
        Readable(cost),
        Cell::share(cost, wanted)
    );
    let (urgency, text) = match (throttling(profile, cost), profile.runs()) {
        (Some(limit), _) => (Urgency::Fault, format!("Threads {waited}. {limit}")),
        (_, [run]) if run.cores > 0 => {
            let threads = wanted.div_duration_f64(run.duration().max(NOTICEABLE));
            let cores = counted(run.cores, "core");
            match threads.round() > f64::from(run.cores) {
                true => (
                    Urgency::Fault,
                    format!("{threads:.0} threads shared {cores}. They {waited}."),
                ),
                false => (
                    Urgency::Waiting,
                    format!(
                        "Threads {waited}. Other work competed for the {cores}, or threads were pinned."
                    ),
                ),
            }
        }
        _ => (Urgency::Waiting, format!("Threads {waited}.")),
    };
    Some(Finding::new(urgency, None, cost, text))
}
