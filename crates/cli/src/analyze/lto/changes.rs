//! Changes of flags that would shorten a link, from a model of it: a serial part, and pieces of work
//! that jobs take in turn.
//!
//! Invariant: a change is offered only if the stored command line shows that it is not yet in force,
//! or the link's own course does.

use super::{LtoLink, Optimiser};
use crate::capture::flags::names_a_thinlto_cache;
use crate::capture::kind::Kind;
use crate::records::ProcessRecord;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What lld calls the one module of a link with full LTO, which has no jobs and no cache.
const MERGED_MODULE: &str = "ld-temp.o";
/// GCC balances partitions by size and not by time, so each core needs several to even that out.
const PARTITIONS_PER_CORE: u64 = 4;
/// The time for a partition's driver, `lto1` and assembler to start.
const PARTITION_OVERHEAD_NS: u64 = 60_000_000;

#[derive(Clone)]
pub enum Remedy {
    /// The pieces ran `jobs` at a time. `replaced` is the flag that said so.
    MoreJobs { jobs: u64, replaced: Option<String> },
    /// There were fewer partitions than cores.
    MorePartitions,
    /// lld kept no module for the next link.
    Cache,
}

#[derive(Clone)]
pub struct LinkChange {
    pub remedy: Remedy,
    /// As the build's own command would take them.
    pub flags: String,
    /// How many partitions or modules the link had, the word for one, and how long they took together.
    pub pieces: usize,
    pub noun: &'static str,
    pub parallel_ns: u64,
    /// How long the link would take.
    pub wall_ns: u64,
    /// Its CPU time, as a multiple of the recorded one.
    pub work: f64,
    /// How many cores it would use, outside its serial part.
    pub jobs: u64,
}

/// When the last of `pieces` ends, if each goes to the first of `jobs` that is free.
fn finish(pieces: &[u64], jobs: u64) -> u64 {
    let jobs = pieces.len().min(jobs.max(1) as usize);
    let mut free_at = BinaryHeap::from(vec![Reverse(0u64); jobs]);
    for &piece in pieces {
        if let Some(mut first) = free_at.peek_mut() {
            first.0 = first.0.saturating_add(piece);
        }
    }
    free_at.into_iter().map(|it| it.0).max().unwrap_or(0)
}

struct Model<'a> {
    link: &'a LtoLink,
    /// In the order in which jobs take them.
    pieces: Vec<u64>,
    jobs: u64,
    parallel_ns: u64,
    cores: u64,
    /// The stored words of the command that has the flags for LTO.
    words: Vec<&'a str>,
}

impl Model<'_> {
    fn sum_ns(&self) -> u64 {
        self.pieces.iter().copied().fold(0, u64::saturating_add)
    }

    /// A change after which the pieces take `work_ns` together, and end at `finish_ns`. Whatever
    /// stretched the recorded pieces, such as a busy machine, is taken to stretch these as much.
    fn change(&self, remedy: Remedy, flags: String, work_ns: u64, finish_ns: u64) -> LinkChange {
        let stretch = self.parallel_ns as f64 / finish(&self.pieces, self.jobs).max(1) as f64;
        let serial_ns = self.link.wall_ns.saturating_sub(self.parallel_ns) as f64;
        let with_serial_part = |ns: u64| serial_ns + stretch * ns as f64;
        LinkChange {
            remedy,
            flags,
            pieces: self.pieces.len(),
            noun: match self.link.optimiser {
                Optimiser::Gcc => "partition",
                Optimiser::Lld => "module",
            },
            parallel_ns: self.parallel_ns,
            wall_ns: with_serial_part(finish_ns) as u64,
            work: with_serial_part(work_ns) / with_serial_part(self.sum_ns()).max(1.0),
            jobs: work_ns.div_ceil(finish_ns.max(1)).clamp(1, self.cores),
        }
    }

    fn last_flag(&self, starts: &[&str]) -> Option<&str> {
        let is_it = |word: &&str| starts.iter().any(|start| word.starts_with(start));
        self.words.iter().copied().rfind(is_it)
    }

    /// Whether a flag that is not among the words was not given.
    fn knows_all_flags(&self) -> bool {
        self.words.len() > 1 && !self.words.iter().any(|word| word.starts_with('@'))
    }

    fn more_jobs(&self, flags: String, replaced: Option<&str>) -> Option<LinkChange> {
        let jobs = self.cores.min(self.pieces.len() as u64);
        let remedy = Remedy::MoreJobs {
            jobs: self.jobs,
            replaced: replaced.map(String::from),
        };
        // With several jobs, GCC and lld both begin with the largest pieces.
        let pieces = Vec::from_iter(self.pieces.iter().copied().sorted().rev());
        (jobs > self.jobs).then(|| self.change(remedy, flags, self.sum_ns(), finish(&pieces, jobs)))
    }

    /// If GCC was allowed more jobs than it ran, then make held it back or is not installed.
    fn gcc_jobs(&self) -> Option<LinkChange> {
        let Some(flag) = self.last_flag(&["-flto="]) else {
            // Several jobs without a number of them came from make, or from the objects' own flags.
            let is_serial = self.jobs == 1;
            return (self.more_jobs("-flto=auto".into(), None)).filter(|_| is_serial);
        };
        let allowed: u64 = flag.rsplit('=').next()?.parse().ok()?;
        let change = self.more_jobs(format!("-flto={}", self.cores), Some(flag));
        change.filter(|_| allowed <= self.jobs)
    }

    /// A way of partitioning that the build chose is left alone, since its code may depend on it.
    fn gcc_partitions(&self) -> Option<LinkChange> {
        let chosen = self.last_flag(&["-flto-partition="]);
        let is_free = self.knows_all_flags() && chosen.is_none_or(|it| it.ends_with("=balanced"));
        if !is_free || self.pieces.len() as u64 >= self.cores {
            return None;
        }
        let functions = self.link.workers.iter().map(|it| it.functions.first());
        let functions = functions.map(|it| it.map(|it| it.cpu_ns.unwrap_or(it.wall_ns)));
        let largest_ns = functions.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        let count = self.cores * PARTITIONS_PER_CORE;
        let added_ns = (count - self.pieces.len() as u64).saturating_mul(PARTITION_OVERHEAD_NS);
        let work_ns = self.sum_ns().saturating_add(added_ns);
        let share_ns = work_ns / self.cores;
        // The last job ends about a quarter of a piece after an even share.
        let finish_ns = share_ns + largest_ns.max(work_ns / count) / 4;
        let flags = format!(
            "-flto={} --param=lto-partitions={count} --param=lto-min-partition=1",
            self.cores
        );
        // With a function that is much of a core's share, the outcome depends on its neighbours.
        (largest_ns <= share_ns / 2)
            .then(|| self.change(Remedy::MorePartitions, flags, work_ns, finish_ns))
    }

    /// `prefix` passes a flag on to the linker.
    fn lld_jobs(&self, prefix: &str) -> Option<LinkChange> {
        let starts = ["--thinlto-jobs=", "-plugin-opt=jobs=", "--plugin-opt=jobs="];
        let flag = self.last_flag(&starts)?;
        let allowed: u64 = flag.rsplit('=').next()?.parse().ok()?;
        // clang passes its own flag for this on under another name.
        let (name, prefix) = match (flag.starts_with("-plugin-opt"), prefix) {
            (true, "-Wl,") => ("-flto-jobs", ""),
            _ => (flag.rsplit_once('=')?.0, prefix),
        };
        let [old, new] = [allowed, self.cores].map(|jobs| format!("{prefix}{name}={jobs}"));
        (self.more_jobs(new, Some(&old))).filter(|_| allowed == self.jobs)
    }

    fn lld_cache(&self, prefix: &str) -> Option<LinkChange> {
        let has_cache = self.words.iter().any(|word| names_a_thinlto_cache(word));
        let flags = format!("{prefix}--thinlto-cache-dir=thinlto-cache");
        (self.knows_all_flags() && !has_cache).then(|| self.change(Remedy::Cache, flags, 0, 0))
    }
}

impl LtoLink {
    /// `processes` are those of the link's build, which could use `cores`.
    pub fn changes(&self, processes: &[ProcessRecord], cores: u32) -> Vec<LinkChange> {
        // Recordings that lack the starts of lld's modules also lack its flags.
        let (Some(place), Some(part), Some(jobs)) = (self.place, self.parallel_part(), self.jobs())
        else {
            return Vec::new();
        };
        let process = &processes[place.process];
        let mut model = Model {
            link: self,
            pieces: Vec::new(),
            jobs,
            parallel_ns: part.end - part.start,
            cores: cores.max(1).into(),
            words: process.command.split(' ').collect(),
        };
        let changes = match self.optimiser {
            Optimiser::Gcc => {
                let start = |it: &&super::Worker| it.time.as_ref().map(|time| time.start);
                let partitions = self.workers.iter().sorted_by_key(start);
                (model.pieces).extend(partitions.map(|it| it.cpu_ns.unwrap_or(it.busy_ns)));
                [model.gcc_jobs(), model.gcc_partitions()]
            }
            Optimiser::Lld if self.modules.iter().any(|it| it.name == MERGED_MODULE) => {
                [None, None]
            }
            Optimiser::Lld => {
                let times = self.modules.iter().map(|it| it.wall_ns);
                model.pieces.extend(times.sorted().rev());
                // A driver that compiled several sources before it linked counts as a shell.
                let is_driven = process.parent.is_some_and(|it| {
                    let parent = &processes[it as usize];
                    let is_compiler =
                        matches!(Kind::named(&parent.kind), Kind::Link | Kind::Compile);
                    is_compiler
                        || ["clang", "cc", "c++"]
                            .iter()
                            .any(|it| parent.subject.starts_with(it))
                });
                let prefix = if is_driven { "-Wl," } else { "" };
                [model.lld_jobs(prefix), model.lld_cache(prefix)]
            }
        };
        let is_shorter = |change: &LinkChange| change.wall_ns < self.wall_ns;
        changes.into_iter().flatten().filter(is_shorter).collect()
    }
}
