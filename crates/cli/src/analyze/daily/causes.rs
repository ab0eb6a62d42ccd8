//! The root causes of one build, each with what it cost.
//!
//! Invariant: a job's time is shared equally among its causes, so no time counts twice.

use super::costs::JobCost;
use crate::analyze::build::{Build, Step};
use crate::records::CauseKind;
use std::cmp::Reverse;

#[derive(Default)]
pub struct RootCause<'a> {
    pub kind: CauseKind,
    pub file: &'a str,
    /// The step that runs every time.
    pub step: &'a str,
    pub steps: u64,
    pub cpu_ns: u64,
    /// The main step of each job that it made run.
    pub jobs: Vec<&'a Step>,
}

/// The costliest comes first. It is `None` if the recording does not say why jobs ran.
pub fn root_causes(build: &Build) -> Option<Vec<RootCause<'_>>> {
    let rebuilds = build.record.rebuilds.as_ref()?;
    let costs = JobCost::all_of(build, rebuilds);
    let mut rows = Vec::from_iter(rebuilds.causes.iter().map(|cause| RootCause {
        kind: cause.kind,
        file: &cause.file,
        step: cause.job.map_or("", |it| costs[it as usize].name()),
        ..RootCause::default()
    }));
    let unknown = [rows.len() as u32];
    rows.push(RootCause::default());
    for (job, cost) in rebuilds.jobs.iter().zip(&costs) {
        let causes = if job.causes.is_empty() {
            &unknown[..]
        } else {
            &job.causes
        };
        for &cause in causes {
            let row = &mut rows[cause as usize];
            row.steps += cost.steps;
            row.jobs.extend(cost.main);
            row.cpu_ns = row.cpu_ns.saturating_add(cost.cpu_ns / causes.len() as u64);
        }
    }
    rows.retain(|it| it.steps > 0);
    rows.sort_by_key(|it| (Reverse(it.cpu_ns), it.file));
    Some(rows)
}
