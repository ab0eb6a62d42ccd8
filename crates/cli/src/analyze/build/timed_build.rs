//! All that is worked out about one build, and the selections of its steps that views show.

use super::critical_path::CriticalPath;
use super::load::Load;
use super::profiles::{SelfTimes, attach};
use super::steps::{self, Step};
use crate::analyze::front_end::HeaderRow;
use crate::analyze::processes::Process;
use crate::import::paths::is_same_source;
use crate::records::{BuildRecord, CommandRecord};
use itertools::Itertools;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use timevar::Order;
use timevar_profile::report::Selection;

/// A step, and the part of its time that is drawn.
type Stretch<'a> = (&'a Step, &'a Range<u64>);

pub struct Build {
    /// Its place among all builds.
    pub index: usize,
    pub record: Arc<BuildRecord>,
    /// In the order of their starts. The first is the command itself.
    pub steps: Vec<Step>,
    /// The index of each process's step.
    pub step_of: Vec<usize>,
    pub path: CriticalPath,
    pub load: Load,
    pub costliest_header: Option<HeaderRow>,
}

impl Build {
    pub const NONE: &str =
        "there are no steps, which come from `timevar build` or from a .ninja_log";

    /// The builds among `commands`, oldest first.
    pub fn all_of(
        commands: &[CommandRecord],
        profiled: &[Process],
        times: &SelfTimes,
    ) -> Vec<Self> {
        let records = commands.iter().filter_map(|command| command.build.clone());
        let records = records.sorted_by_key(|record| record.start_unix_ns);
        records
            .enumerate()
            .map(|(index, record)| Self::of(index, record, profiled, times))
            .collect()
    }

    fn of(index: usize, record: Arc<BuildRecord>, profiled: &[Process], times: &SelfTimes) -> Self {
        let (mut steps, step_of) = steps::group(&record.processes);
        let path = CriticalPath::of(&steps);
        for segment in &path.segments {
            steps[segment.step].critical_ns += segment.time.end - segment.time.start;
        }
        let mut timed_cpu_ns = vec![0u64; steps.len()];
        for (process, profile) in attach(&record, profiled) {
            let (step, cpu_ns) = (step_of[process], record.processes[process].cpu_ns);
            timed_cpu_ns[step] = timed_cpu_ns[step].saturating_add(cpu_ns.unwrap_or(0));
            steps[step].profiled.push(profile.index);
        }
        for (step, timed_ns) in steps.iter_mut().zip(timed_cpu_ns) {
            if timed_ns >= step.cpu_ns.unwrap_or(0) / 2 {
                step.slowest_phase = times.slowest(&step.profiled);
            }
        }
        let jobs = steps.iter().filter(|step| step.is_job());
        Self {
            load: Load::of(jobs.map(|step| &step.time)),
            index,
            costliest_header: None,
            record,
            steps,
            step_of,
            path,
        }
    }

    pub fn wall_ns(&self) -> u64 {
        self.steps[0].wall_ns()
    }

    pub fn command_of(&self, step: &Step) -> &str {
        &self.record.processes[step.main_process].command
    }

    /// What the step worked on, such as a source file.
    pub fn subject_of(&self, step: &Step) -> &str {
        &self.record.processes[step.main_process].subject
    }

    /// How many cores were busy, on average.
    pub fn cores_in_use(&self) -> Option<f64> {
        Some(self.record.cpu_ns? as f64 / self.wall_ns().max(1) as f64)
    }

    pub fn share_of_wall(&self, ns: u64) -> f64 {
        ns as f64 / self.wall_ns().max(1) as f64
    }

    /// The `count` steps with the largest shares of the critical path, in the order that it passes
    /// them, and then the number and the time of the others. A share under 1% is among the others.
    pub fn largest_on_path(&self, count: usize) -> (Vec<&Step>, usize, u64) {
        let longest_first = self
            .path
            .segments
            .iter()
            .sorted_by_key(|segment| Reverse(segment.time.end - segment.time.start));
        // A build tool has many segments, and is shown where its longest is.
        let mut all = Vec::from_iter(longest_first.unique_by(|segment| segment.step));
        all.sort_by_key(|segment| Reverse(self.steps[segment.step].critical_ns));
        let large = all.partition_point(|segment| {
            self.steps[segment.step].critical_ns >= self.wall_ns() / 100
        });
        let others = all.split_off(large.min(count));
        all.sort_by_key(|segment| segment.time.start);
        let others_ns = others
            .iter()
            .map(|segment| self.steps[segment.step].critical_ns);
        let shown = all.iter().map(|segment| &self.steps[segment.step]);
        (shown.collect(), others.len(), others_ns.sum())
    }

    /// The groups of a timeline, each with its title and its stretches in the order of their starts:
    /// the critical path, those of `steps` that are jobs, and the tools and scripts that started them.
    pub fn timeline<'a>(
        &'a self,
        steps: impl Iterator<Item = &'a Step>,
    ) -> [(&'static str, Vec<Stretch<'a>>); 3] {
        let path = self
            .path
            .segments
            .iter()
            .map(|it| (&self.steps[it.step], &it.time));
        let steps = steps
            .sorted_by_key(|step| step.time.start)
            .map(|step| (step, &step.time));
        let (tools, jobs) = steps.partition(|(step, _)| step.encloses_others);
        [
            ("Critical path", path.collect()),
            ("Steps", jobs),
            ("Build tools and scripts", tools),
        ]
    }

    pub fn most_memory(&self) -> Option<(&Step, u64)> {
        let steps = self
            .steps
            .iter()
            .filter_map(|step| Some((step, step.peak_bytes?)));
        steps.max_by_key(|&(_, bytes)| bytes)
    }

    /// For a build that failed, the failed job that ended last. Earlier ones may have been expected to.
    pub fn failed_step(&self) -> Option<&Step> {
        let has_failed = |step: &&Step| step.status.is_some_and(|status| status != 0);
        let jobs = self.steps[1..].iter().filter(|step| step.is_job());
        self.steps.first().filter(has_failed)?;
        jobs.filter(has_failed).max_by_key(|step| step.time.end)
    }

    /// The steps that `selection` names, and with a `source`, only those that compile that file. The
    /// longest come first, unless `selection` has another order.
    pub fn select(&self, selection: Selection, source: Option<&str>) -> Vec<&Step> {
        let named = self
            .steps
            .iter()
            .filter(|step| step.name.contains(selection.name))
            .filter(|step| source.is_none_or(|it| is_same_source(self.subject_of(step), it)));
        let mut chosen = Vec::from_iter(named);
        match selection.order {
            Some(Order::Name) => chosen.sort_by_key(|step| &step.name),
            Some(Order::Cpu) => chosen.sort_by_key(|step| Reverse(step.cpu_ns)),
            _ => chosen.sort_by_key(|step| Reverse(step.wall_ns())),
        }
        chosen.truncate(selection.limit());
        chosen
    }
}
