//! Reading what happened between two moments of a history.
//!
//! The functions that lead to the parser are `#[inline]`, for the reason that `store` gives.

use super::moment::{Moment, StoredMoment};
use super::numbers::take_bytes;
use super::writer::UNITS_OF_KIND;
use super::{OPENING, VERSION};
use crate::error::Error;
use crate::file;
use crate::raw::{rank, rank_within_kind};
use crate::run::Run;
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The history of one run, as it was when its file was read.
pub struct History {
    path: PathBuf,
    bytes: Vec<u8>,
    /// Where each moment is within `bytes`, but for the start of the run, which needs none.
    places: Vec<Range<usize>>,
    times: Vec<u64>,
}

impl History {
    /// Reads a file. A last moment that is cut short is left out, since its process may be writing it
    /// now, or may have been killed while it did.
    #[inline]
    pub fn load(path: &Path) -> Result<Self, Error> {
        let fault = |cause: &str| Error::new(cause).in_file(path);
        let bytes = file::read(path).map_err(|error| fault(&error.to_string()))?;
        let rest = (bytes.strip_prefix(OPENING)).ok_or_else(|| fault("not a timevar history"))?;
        let mut rest = (rest.strip_prefix(VERSION))
            .ok_or_else(|| fault("the history has a format that this timevar does not read"))?;
        let (mut places, mut times) = (Vec::new(), vec![0]);
        // After a power cut, a file can end in zeros, which read as empty moments.
        while let Some(moment @ [_, ..]) = take_bytes(&mut rest) {
            let stored = StoredMoment::of(moment).filter(|it| Some(&it.at_ns) >= times.last());
            times.push(stored.ok_or_else(|| damaged(path))?.at_ns);
            let end = bytes.len() - rest.len();
            places.push(end - moment.len()..end);
        }
        if places.is_empty() {
            return Err(fault("the history is cut short before its first moment"));
        }
        let mut history = Self {
            path: path.into(),
            bytes,
            places,
            times,
        };
        let start = history.moment(1)?.run.start_unix_ns;
        (history.times.iter_mut()).for_each(|time| *time = time.saturating_add(start));
        Ok(history)
    }

    /// The time of each moment, in nanoseconds since 1970. The first is the start of the run, and
    /// there is at least one more.
    pub fn times(&self) -> &[u64] {
        &self.times
    }

    fn stored(&self, index: usize) -> Option<StoredMoment<'_>> {
        StoredMoment::of(&self.bytes[self.places.get(index.checked_sub(1)?)?.clone()])
    }

    #[inline]
    fn moment(&self, index: usize) -> Result<Moment, Error> {
        let moment = self.stored(index).and_then(|it| it.parse());
        moment.ok_or_else(|| damaged(&self.path))
    }

    /// The totals of what happened between two moments, which are indexes of [`times`](Self::times).
    #[inline]
    pub fn totals(&self, moments: Range<usize>) -> Result<Run, Error> {
        let earlier = (moments.start > 0).then(|| self.moment(moments.start));
        Ok(self.moment(moments.end)?.since(earlier.transpose()?))
    }

    /// As [`totals`](Self::totals), with the slowest units that ended in that time.
    #[inline]
    pub fn window(&self, moments: Range<usize>) -> Result<Run, Error> {
        let mut run = self.totals(moments.clone())?;
        let (after, mut seen) = (self.times[moments.start], HashSet::new());
        for index in moments.start + 1..=moments.end {
            let units = self.stored(index).and_then(|it| it.units());
            for unit in units.ok_or_else(|| damaged(&self.path))? {
                // A moment repeats units of the moments before it.
                if unit.start_unix_ns.saturating_add(unit.time.wall) > after
                    && seen.insert((unit.start_unix_ns, unit.time.wall, unit.name.clone()))
                {
                    rank(&mut run.slowest_units, &unit, UNITS_OF_KIND);
                    rank_within_kind(&mut run.slowest_by_kind, &unit, UNITS_OF_KIND);
                }
            }
        }
        Ok(run)
    }
}

fn damaged(path: &Path) -> Error {
    Error::new("the history is damaged").in_file(path)
}
