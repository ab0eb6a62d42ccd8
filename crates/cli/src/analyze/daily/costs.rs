//! The steps and the CPU time of each job.

use super::is_hit;
use crate::analyze::build::{Build, Step};
use crate::records::Rebuilds;

#[derive(Clone, Default)]
pub struct JobCost<'a> {
    pub cpu_ns: u64,
    /// What it would take in a build that is not recorded.
    pub plain_cpu_ns: u64,
    pub steps: u64,
    /// The step with the most CPU time, which the job is named after.
    pub main: Option<&'a Step>,
    pub has_cache_hit: bool,
}

impl<'a> JobCost<'a> {
    pub fn all_of(build: &'a Build, rebuilds: &Rebuilds) -> Vec<Self> {
        let mut costs = vec![Self::default(); rebuilds.jobs.len()];
        let mut job_of = vec![None; build.record.processes.len()];
        for (index, job) in rebuilds.jobs.iter().enumerate() {
            job_of[job.process as usize] = Some(index);
        }
        for (index, process) in build.record.processes.iter().enumerate() {
            job_of[index] = job_of[index].or(process.parent.and_then(|it| job_of[it as usize]));
            if let Some(cost) = job_of[index].map(|it| &mut costs[it]) {
                cost.cpu_ns = cost.cpu_ns.saturating_add(process.cpu_ns.unwrap_or(0));
                let plain_ns = process.plain_cpu_ns().unwrap_or(0);
                cost.plain_cpu_ns = cost.plain_cpu_ns.saturating_add(plain_ns);
            }
        }
        for step in build.steps.iter().filter(|it| !it.encloses_others) {
            if let Some(cost) = job_of[step.main_process].map(|it| &mut costs[it]) {
                cost.steps += 1;
                cost.main = cost
                    .main
                    .filter(|it| it.cpu_ns >= step.cpu_ns)
                    .or(Some(step));
                cost.has_cache_hit |= is_hit(build, step);
            }
        }
        costs
    }

    pub fn name(&self) -> &'a str {
        self.main.map_or("a command", |step| &step.name)
    }
}
