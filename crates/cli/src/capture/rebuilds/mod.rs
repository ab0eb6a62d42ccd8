//! Why each job of a build ran, and what a change to a header would make run again.
//!
//! While the build runs, only the ages of outputs are noted. The rest is worked out after its end.
//!
//! Invariant: a word of a command line is stored only if it names a file that exists, and that file
//! is a header or a cause.

mod before;
mod cargo;
mod causes;
mod ccache;
mod chores;
mod files;
mod git;
mod includes;
mod jobs;
mod makefile;
mod ninja;

pub use before::Before;
pub use makefile::Makefile;

use super::follow::{Observations, Observed};
use super::ninjas::Ninjas;
use crate::records::{BuildRecord, CauseKind, Job, Rebuilds};
use causes::Causes;
use files::{ends_in, is_source};
use indexmap::IndexSet;
use itertools::Itertools;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// What a build tool's own files say of one job.
#[derive(Default)]
struct Declared {
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
    /// It has further inputs that could not be read.
    has_gaps: bool,
    is_always: bool,
    has_new_flags: bool,
    /// The names of the environment variables that it depends on, and that have new values.
    changed_variables: Vec<String>,
    /// The tool's log has no earlier run of it.
    is_new: bool,
    /// The time stamp that its output had after the build before, by the tool's log.
    built_at: Option<u64>,
}

fn arguments_of(process: &Observed) -> Vec<String> {
    (process.expanded_arguments.clone()).unwrap_or_else(|| process.arguments())
}

/// The index of each record's process. A process that became another program has several records.
fn processes_of(record: &BuildRecord) -> Vec<usize> {
    let (mut indexes, mut count) = (Vec::new(), 0);
    for process in &record.processes {
        let earlier = process
            .parent
            .filter(|_| process.replaced_its_parent(&record.processes));
        indexes.push(earlier.map_or(count, |it| indexes[it as usize]));
        count += usize::from(earlier.is_none());
    }
    indexes
}

fn ranges(indexes: impl Iterator<Item = u32>) -> Vec<[u32; 2]> {
    let each = indexes.sorted().dedup().map(|it| [it, it + 1]);
    each.coalesce(|a, b| {
        if a[1] == b[0] {
            Ok([a[0], b[1]])
        } else {
            Err((a, b))
        }
    })
    .collect()
}

/// `None` for a build that is still running, or of which some processes were missed.
pub fn describe(seen: &Observations, record: &BuildRecord, ninjas: &Ninjas) -> Option<Rebuilds> {
    seen.processes[0].end.filter(|_| !seen.is_polled)?;
    let (start, root) = (record.start_unix_ns?, Path::new(&record.root));
    let indexes = processes_of(record);
    if indexes.iter().any(|&it| it >= seen.processes.len()) {
        return None;
    }
    let (jobs, files) = jobs::find(seen, record, &indexes, ninjas, start);
    let mut causes = Causes {
        files: &files,
        before: &seen.before,
        root,
        start,
        all: IndexSet::new(),
        of_jobs: Vec::new(),
        makers: HashMap::new(),
    };
    let mut rebuilds = Rebuilds {
        is_full: record.processes[0].status == Some(0),
        ..Rebuilds::default()
    };
    let (mut headers, mut is_header) = (IndexSet::new(), HashMap::new());
    for (index, job) in jobs.iter().enumerate() {
        let uses = causes.add(job, &jobs[..index]);
        let roots = causes.of_jobs[index].clone();
        let is_anew = |&it: &u32| {
            matches!(
                causes.all[it as usize].kind,
                CauseKind::Missing | CauseKind::Forced | CauseKind::Always
            )
        };
        let is_old_object = |&it: &u32| {
            let path = files.path(it);
            ends_in(path, &["o", "lo"])
                && path.starts_with(root)
                && !causes.makers.contains_key(&it)
                && files.modified(it).is_some_and(|time| time < start)
        };
        let is_update = job.compiles() && !job.included.is_empty() && !roots.iter().any(is_anew);
        rebuilds.is_full &= !is_update && !job.inputs.iter().any(is_old_object);
        let included = job.included.iter().copied().filter(|&it| {
            *is_header
                .entry(it)
                .or_insert_with(|| files.modified(it).is_some() && !is_source(files.path(it)))
        });
        rebuilds.jobs.push(Job {
            process: job.process as u32,
            uses,
            causes: roots,
            headers: ranges(included.map(|it| headers.insert_full(it).0 as u32)),
            unread: ranges(
                job.unread
                    .iter()
                    .filter_map(|it| Some(headers.get_index_of(it)? as u32)),
            ),
            is_scanned: job.is_scanned,
        });
    }
    // What compiled only because something always runs was an update too.
    let mut kinds = causes.all.iter().map(|it| it.kind);
    rebuilds.is_full &= kinds.any(|it| matches!(it, CauseKind::Missing | CauseKind::Forced));
    rebuilds.causes = causes.all.into_iter().collect();
    if rebuilds.is_full && !headers.is_empty() {
        let paths = Vec::from_iter(headers.iter().map(|&it| files.path(it)));
        let name = |path: &&Path| {
            path.strip_prefix(root)
                .unwrap_or(path)
                .to_string_lossy()
                .into()
        };
        rebuilds.headers = paths.iter().map(name).collect();
        // A build's folder may be outside the checkout.
        let source = jobs
            .iter()
            .find_map(|it| files.path(*it.included.first()?).parent());
        let changes = [root]
            .into_iter()
            .chain(source)
            .find_map(|it| git::changes(it, &paths));
        (rebuilds.commits, rebuilds.changes) = changes.unwrap_or_default();
    } else {
        for job in &mut rebuilds.jobs {
            (job.headers, job.unread) = Default::default();
        }
    }
    let outcomes = ccache::outcomes(&seen.processes);
    for (at, index) in (0..).zip(&indexes) {
        match outcomes.get(index) {
            Some(true) => rebuilds.cache_hits.push(at),
            Some(false) => rebuilds.cache_misses.push(at),
            None => {}
        }
    }
    Some(rebuilds)
}
