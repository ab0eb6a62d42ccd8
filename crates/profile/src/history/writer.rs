//! Adding moments to a history, and thinning it out when it is full.

use super::moment::{Moment, Pools, put_json};
use super::numbers::put_bytes;
use super::tiers::{STEPS_NS, staleness, tier_of};
use super::{OPENING, VERSION};
use crate::cancellation::without_cancellation;
use crate::error::Error;
use crate::file::replace_file;
use crate::raw::sort_by_key;
use crate::run::Run;
use crate::units::UnitRecord;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

const FIRST_LINE_BYTES: usize = OPENING.len() + VERSION.len();
/// This bounds the work of reading a history whose moments are small.
const MAX_MOMENTS: usize = 512;
/// A moment keeps at most this many of the slowest units of each kind, and stops at this size.
pub(super) const UNITS_OF_KIND: usize = 10;
const UNITS_BYTES: usize = 8 << 10;

/// A moment that is in the file.
#[derive(Clone, Copy, PartialEq)]
struct Entry {
    unix_ns: u64,
    tier: usize,
    bytes: usize,
}

/// Keeps the history of one run. It holds no file open between calls.
#[derive(Default)]
pub struct HistoryWriter {
    /// In the order of the file, which is that of time.
    entries: Vec<Entry>,
    pools: Pools,
    /// For each tier, slow units that its next moment must repeat, because the moments that have them
    /// are of the tier below and will be dropped sooner.
    units: [Vec<UnitRecord>; STEPS_NS.len()],
}

fn file_bytes(entries: &[Entry]) -> usize {
    FIRST_LINE_BYTES + entries.iter().map(|it| it.bytes).sum::<usize>()
}

/// The units that a moment has room for, and their JSON. Each kind's slowest comes before any kind's second.
fn slowest(mut units: Vec<UnitRecord>) -> (Vec<UnitRecord>, Vec<u8>) {
    sort_by_key(&mut units, |unit| std::cmp::Reverse(unit.time.wall));
    let (mut kept, mut json) = (Vec::<UnitRecord>::new(), Vec::new());
    for _ in 0..UNITS_OF_KIND {
        let round = kept.len();
        for unit in std::mem::take(&mut units) {
            if json.len() >= UNITS_BYTES {
                break;
            } else if kept[round..].iter().any(|it| it.kind == unit.kind) {
                units.push(unit);
            } else {
                put_json(&mut json, &unit);
                kept.push(unit);
            }
        }
    }
    (kept, json)
}

impl HistoryWriter {
    /// Adds a snapshot to the history at `path`, which stays within `most_bytes`. `units` are the
    /// slowest of each kind since the last call.
    ///
    /// A snapshot that would fill over a third of the history is left out.
    pub fn add(
        &mut self,
        path: &Path,
        run: &Run,
        mut units: Vec<UnitRecord>,
        most_bytes: usize,
    ) -> Result<(), Error> {
        let unix_ns = run.start_unix_ns.saturating_add(run.window_ns.1);
        let before = self.entries.last().map(|it| it.unix_ns);
        let tier = tier_of(before.unwrap_or(run.start_unix_ns), unix_ns);
        for repeated in &mut self.units[..=tier] {
            units.append(repeated);
        }
        let (units, json) = slowest(units);
        let mut record = Vec::new();
        let moment = Moment::of(run, &mut self.pools);
        put_bytes(&mut record, &moment.into_bytes(&json));
        let entry = Entry {
            unix_ns,
            tier,
            bytes: record.len(),
        };
        let fits = entry.bytes <= most_bytes / 3;
        let written =
            fits.then(|| without_cancellation(|| self.write(path, entry, &record, most_bytes)));
        // If this moment is missing from the file, the very next one has to have its units.
        let heir = match written {
            Some(Ok(())) => tier + 1,
            _ => 0,
        };
        if let Some(repeated) = self.units.get_mut(heir) {
            repeated.extend(units);
        }
        written.unwrap_or(Ok(()))
    }

    fn write(&mut self, path: &Path, new: Entry, record: &[u8], most: usize) -> Result<(), Error> {
        let in_file = |error| Error::new(error).in_file(path);
        let expected = file_bytes(&self.entries);
        let Some((mut file, length)) = open(path, expected).map_err(in_file)? else {
            self.entries.clear();
            return self.rewrite(path, &mut io::empty(), new, record, most);
        };
        // A longer file ends in a part of a moment, which a full disk left there.
        if length > expected || length + new.bytes > most || self.entries.len() >= MAX_MOMENTS {
            return self.rewrite(path, &mut file, new, record, most);
        }
        file.write_all(record).map_err(in_file)?;
        self.entries.push(new);
        Ok(())
    }

    /// Replaces the file with one that is at most three quarters full, so that this is seldom needed.
    fn rewrite(
        &mut self,
        path: &Path,
        old: &mut dyn Read,
        new: Entry,
        record: &[u8],
        most_bytes: usize,
    ) -> Result<(), Error> {
        let mut kept = self.entries.clone();
        let stale = |it: &Entry| staleness(it.tier, new.unix_ns.saturating_sub(it.unix_ns));
        while (file_bytes(&kept) + new.bytes > most_bytes / 4 * 3
            || kept.len() > MAX_MOMENTS / 4 * 3)
            && let Some(stalest) = (0..kept.len()).max_by_key(|&at| stale(&kept[at]))
        {
            kept.remove(stalest);
        }
        replace_file(path, false, |out| {
            out.write_all(&[OPENING, VERSION].concat())?;
            let (mut bytes, mut wanted) = (Vec::new(), kept.iter().peekable());
            let mut skipped = FIRST_LINE_BYTES;
            for entry in &self.entries {
                bytes.resize(skipped + entry.bytes, 0);
                old.read_exact(&mut bytes)?;
                if wanted.next_if_eq(&entry).is_some() {
                    out.write_all(&bytes[skipped..])?;
                }
                skipped = 0;
            }
            out.write_all(record)
        })?;
        kept.push(new);
        self.entries = kept;
        Ok(())
    }
}

/// The file and its length, unless someone has removed it, cut it short or put a link in its place.
fn open(path: &Path, least_bytes: usize) -> io::Result<Option<(File, usize)>> {
    let found = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    if !found.is_file() || found.len() < least_bytes as u64 {
        return Ok(None);
    }
    let file = File::options().read(true).append(true).open(path)?;
    let is_the_same = file.metadata()?.len() == found.len();
    Ok(is_the_same.then_some((file, found.len() as usize)))
}
