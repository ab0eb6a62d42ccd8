//! What a change to each header would make the build do again.

use super::costs::JobCost;
use crate::analyze::build::{Build, Step};
use crate::records::Rebuilds;

#[derive(Clone, Copy)]
pub struct Touch<'a> {
    pub header: &'a str,
    /// How many compiles read it.
    pub files: u64,
    /// It is `None` if ccache spared one of those, whose cost is then not known.
    pub rebuild_ns: Option<u64>,
    pub is_estimated: bool,
    /// How many of git's latest commits changed it.
    pub changes: Option<u64>,
}

impl Touch<'_> {
    /// What those commits cost anyone who built each of them.
    pub fn churn_ns(&self) -> Option<u64> {
        Some(self.rebuild_ns?.saturating_mul(self.changes?))
    }
}

pub struct Touches<'a> {
    pub build: &'a Build,
    rebuilds: &'a Rebuilds,
    costs: Vec<JobCost<'a>>,
    /// For each header, the jobs that read it or are said to need it.
    readers: Vec<Vec<u32>>,
}

impl<'a> Touches<'a> {
    /// Of the last full build among `builds`.
    pub fn of(builds: &'a [Build]) -> Option<Self> {
        let mut all = builds
            .iter()
            .filter_map(|it| Some((it, it.record.rebuilds.as_ref()?)));
        let (build, rebuilds) = all.rfind(|it| it.1.is_full && !it.1.headers.is_empty())?;
        let mut readers = vec![Vec::new(); rebuilds.headers.len()];
        for (index, job) in (0..).zip(&rebuilds.jobs) {
            job.headers().for_each(|it| readers[it].push(index));
        }
        let costs = JobCost::all_of(build, rebuilds);
        Some(Self {
            build,
            rebuilds,
            costs,
            readers,
        })
    }

    pub fn commits(&self) -> u64 {
        self.rebuilds.commits.into()
    }

    fn true_readers(&self, header: usize) -> impl Iterator<Item = usize> {
        let jobs = self.readers[header].iter().map(|&it| it as usize);
        jobs.filter(move |&it| self.rebuilds.jobs[it].really_reads(header))
    }

    pub fn all(&self) -> Vec<Touch<'a>> {
        let jobs = &self.rebuilds.jobs;
        let mut users = vec![Vec::new(); jobs.len()];
        for (index, job) in (0u32..).zip(jobs) {
            job.uses
                .iter()
                .for_each(|&it| users[it as usize].push(index));
        }
        // The last header that each job was counted for.
        let mut counted = vec![usize::MAX; jobs.len()];
        let touch = |(header, readers): (usize, &Vec<u32>)| {
            let (mut open, mut cpu_ns) = (readers.clone(), 0u64);
            while let Some(job) = open.pop().map(|it| it as usize) {
                if std::mem::replace(&mut counted[job], header) != header {
                    cpu_ns = cpu_ns.saturating_add(self.costs[job].plain_cpu_ns);
                    open.extend(&users[job]);
                }
            }
            let is_known = !readers
                .iter()
                .any(|&it| self.costs[it as usize].has_cache_hit);
            Touch {
                header: &self.rebuilds.headers[header],
                files: self.true_readers(header).count() as u64,
                rebuild_ns: is_known.then_some(cpu_ns),
                is_estimated: readers.iter().any(|&it| jobs[it as usize].is_scanned),
                changes: self.rebuilds.changes.get(header).map(|&it| it.into()),
            }
        };
        self.readers.iter().enumerate().map(touch).collect()
    }

    /// The steps that need a header, by its index in [`all`](Self::all), each with its CPU time.
    pub fn readers_of(&self, header: usize) -> impl Iterator<Item = (&'a Step, Option<u64>)> {
        let costs = self.readers[header]
            .iter()
            .map(|&it| &self.costs[it as usize]);
        costs.filter_map(|it| Some((it.main?, (!it.has_cache_hit).then_some(it.plain_cpu_ns))))
    }

    /// Each header with `text` in its name, with each step that reads it and that step's CPU time.
    pub fn includers(&self, text: &str) -> Vec<(&'a str, &'a str, Option<u64>)> {
        let headers = self.rebuilds.headers.iter().zip(0..);
        let pairs = headers
            .filter(|it| it.0.contains(text))
            .flat_map(|(header, index)| {
                let costs = self.true_readers(index).map(|it| &self.costs[it]);
                costs.map(|it| {
                    (
                        header.as_str(),
                        it.name(),
                        (!it.has_cache_hit).then_some(it.plain_cpu_ns),
                    )
                })
            });
        pairs.collect()
    }
}
