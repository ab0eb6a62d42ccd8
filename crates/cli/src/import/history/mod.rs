//! The histories that processes keep beside their profiles, and windows of them. Times here are in
//! nanoseconds since 1970.

mod when;
mod window;

pub use when::{LocalTime, When, Window};
pub use window::{WHICH_HAVE_ONE, cut};

use super::query::Query;
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::ops::Range;
use std::path::{Path, PathBuf};
use timevar_profile::history::History;

/// What is remembered of a history, which is too large to stay in memory beside many others.
#[derive(Clone)]
pub struct Outline {
    pub path: PathBuf,
    pub run_id: String,
    /// When its run began.
    pub run_start: u64,
    /// The times of the moments that are wanted. There are at least two.
    pub times: Vec<u64>,
}

impl Outline {
    pub fn start(&self) -> u64 {
        self.times[0]
    }

    pub fn end(&self) -> u64 {
        self.times[self.times.len() - 1]
    }

    /// Where its first and last moments are in the history as it is now.
    pub fn moments_in(&self, history: &History) -> Result<Range<usize>> {
        let times = history.times();
        let first = times.iter().position(|&it| it == self.start());
        let last = times.iter().rposition(|&it| it == self.end());
        let moments = first.zip(last).map(|(first, last)| first..last);
        moments.with_context(|| {
            let path = self.path.display();
            format!("{path}: its process thinned it out while it was being read. Try again")
        })
    }
}

/// The index of the time that is closest to `wanted`. `times` is in order, and is not empty.
pub fn nearest(times: &[u64], wanted: u64) -> usize {
    let after = times
        .partition_point(|&it| it < wanted)
        .min(times.len() - 1);
    let before = after.saturating_sub(1);
    match times[before].abs_diff(wanted) < times[after].abs_diff(wanted) {
        true => before,
        false => after,
    }
}

fn outline(path: &Path, query: Query) -> Result<Option<Outline>> {
    let history = History::load(path)?;
    let run = history.totals(0..history.times().len() - 1)?;
    Ok(query.wants(&run).then(|| Outline {
        path: path.into(),
        run_id: run.id().into(),
        run_start: run.start_unix_ns,
        times: history.times().into(),
    }))
}

/// The histories that `query` wants, and the faults of those that cannot be read. Of several copies of
/// one, the latest counts.
pub fn outlines(files: &[PathBuf], query: Query) -> (Vec<Outline>, Vec<anyhow::Error>) {
    let read: Vec<_> = files.par_iter().map(|it| outline(it, query)).collect();
    let (mut outlines, mut faults) = (Vec::new(), Vec::new());
    for result in read {
        match result {
            Ok(outline) => outlines.extend(outline),
            Err(fault) => faults.push(fault),
        }
    }
    outlines.sort_by_key(|it| (it.run_start, it.run_id.clone(), Reverse(it.end())));
    outlines.dedup_by(|next, kept| next.run_id == kept.run_id);
    (outlines, faults)
}
