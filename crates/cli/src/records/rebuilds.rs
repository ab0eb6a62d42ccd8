//! Why each job of a build ran, which headers it read, and which jobs used what it made.
//!
//! A job is one command that a build tool or the outermost script started, with all that is under it.
//!
//! Invariant: every index is within its list, and a job comes after those that it used. A record from
//! a file is checked for that, so its indexes can be followed without a panic.

use super::is_default;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rebuilds {
    /// The build succeeded, and nothing shows that it left any file uncompiled.
    #[serde(skip_serializing_if = "is_default")]
    pub is_full: bool,
    pub jobs: Vec<Job>,
    pub causes: Vec<Cause>,
    /// Each is named from the build's root if it is under that.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<String>,
    /// How many of git's latest commits were looked at.
    #[serde(skip_serializing_if = "is_default")]
    pub commits: u32,
    /// For each header, how many of those changed it. It is empty outside a checkout.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<u32>,
    /// The processes of ccache that found their result, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_hits: Vec<u32>,
    /// Those that had to compile, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_misses: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// Its outermost process.
    pub process: u32,
    /// The jobs that made its inputs.
    #[serde(skip_serializing_if = "is_default")]
    pub uses: Vec<u32>,
    /// Its root causes. It has none if they are unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub causes: Vec<u32>,
    /// The start and the end of each range of headers that it read. Most files read the same
    /// headers in the same order, so ranges are far shorter than a list.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<[u32; 2]>,
    /// The ranges among those that it did not really read. The makefile says that it needs them.
    #[serde(skip_serializing_if = "is_default")]
    pub unread: Vec<[u32; 2]>,
    /// The build has no list of its headers, so they come from `#include` lines, whatever their conditions.
    #[serde(skip_serializing_if = "is_default")]
    pub is_scanned: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    pub kind: CauseKind,
    /// The file that changed or was generated, or one that a step which always runs has written.
    /// An environment variable that changed is `$` and its name.
    #[serde(skip_serializing_if = "is_default")]
    pub file: String,
    /// The job that runs every time.
    #[serde(skip_serializing_if = "is_default")]
    pub job: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    Changed,
    Flags,
    /// The build wrote a file, for a reason that is unknown.
    Generated,
    Always,
    /// There was no earlier output.
    Missing,
    /// `make -B`, or a script, which runs all its commands.
    Forced,
    /// The build tool's own bookkeeping.
    Tool,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Job {
    pub fn headers(&self) -> impl Iterator<Item = usize> {
        (self.headers.iter()).flat_map(|&[start, end]| start as usize..end as usize)
    }

    /// For one of its [`headers`](Self::headers).
    pub fn really_reads(&self, header: usize) -> bool {
        !(self.unread.iter()).any(|&[start, end]| (start..end).contains(&(header as u32)))
    }
}

impl Rebuilds {
    /// Whether the invariant of this module holds, in a build of so many `processes`.
    pub(super) fn is_valid(&self, processes: usize) -> bool {
        let is_valid = |(index, job): (u32, &Job)| {
            (job.process as usize) < processes
                && job.uses.iter().all(|&it| it < index)
                && (job.causes.iter()).all(|&it| (it as usize) < self.causes.len())
                && (job.headers.iter()).all(|it| it[1] as usize <= self.headers.len())
        };
        let mut named = self.causes.iter().filter_map(|cause| cause.job);
        (0..).zip(&self.jobs).all(is_valid) && named.all(|it| (it as usize) < self.jobs.len())
    }
}
