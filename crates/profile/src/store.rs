//! Runs as JSON. `docs/format.md` describes the format.
//!
//! Invariants: a run that was read has been checked, so its indexes can be followed without a panic.
//! A field may be added to version 1 only if it is optional, and a variant may not be added to a
//! stored enum, because earlier releases refuse it.
//!
//! The functions that lead to the parser are `#[inline]`, so only a program that reads profiles compiles it.

use crate::attachments::{Attachments, ExtraKeys};
use crate::error::Error;
use crate::raw::Under;
use crate::run::Run;
use serde::{Deserialize, Deserializer, Serialize};
use std::borrow::Borrow;
use std::io::{self, BufWriter, Write};

const FORMAT: &str = "timevar-profile";
const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(remote = "Self")]
struct Stored {
    #[serde(rename = "format")]
    _format: String,
    version: u32,
    runs: Vec<Run>,
    #[serde(skip)]
    attachments: Attachments,
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut attachments = Attachments::default();
        // This is the derived function, which `remote` has made an inherent one.
        let stored = Self::deserialize(ExtraKeys::new(deserializer, &mut attachments))?;
        Ok(Self {
            attachments,
            ..stored
        })
    }
}

/// What all versions of the format have.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// The offset of the next object that opens with one of a stored profile's keys.
fn find_start(text: &str) -> Option<usize> {
    text.match_indices('{').map(|(at, _)| at).find(|&at| {
        let rest = text[at + 1..].trim_start();
        let value_of = |key| {
            Some(
                rest.strip_prefix(key)?
                    .trim_start()
                    .strip_prefix(':')?
                    .trim_start(),
            )
        };
        let names_us = |value: &str| {
            value
                .get(1..)
                .is_some_and(|value| value.starts_with(FORMAT))
        };
        // Another program may have put the keys in another order.
        let reordered = at == 0
            && ["\"commands\"", "\"runs\"", "\"version\""]
                .into_iter()
                .any(|key| value_of(key).is_some());
        value_of("\"format\"").is_some_and(names_us) || (reordered && text.contains(FORMAT))
    })
}

/// Which invariant a run from a file breaks, if any. The rest of the crate relies on all of these.
pub(crate) fn broken_invariant(run: &Run) -> Option<&'static str> {
    if run
        .omitted_calls
        .keys()
        .any(|phase| !run.phases.contains_key(phase))
    {
        return Some("omitted calls name a phase that their run lacks");
    }
    if run.code.as_ref().is_some_and(|code| !code.is_valid()) {
        return Some("a sampled stack names a frame that its run lacks");
    }
    for thread in &run.threads {
        let mut phases = thread
            .rows
            .iter()
            .map(|row| row.phase)
            .chain(thread.open.iter().map(|open| open.0));
        if phases.any(|phase| !run.phases.contains_key(&phase)) {
            return Some("a row names a phase that its run lacks");
        }
        for (index, row) in (0..).zip(&thread.rows) {
            if matches!(row.parent, Under::Row(parent) if parent >= index) {
                return Some("a row comes before its parent");
            }
            if !row.histogram.is_valid() || row.extremes_ns.is_some_and(|(min, max)| min > max) {
                return Some("a row's call lengths are out of order or range");
            }
        }
    }
    None
}

/// Reads the profile at the start of `text`. Gives it with its length in bytes.
#[inline]
fn read_first(text: &str) -> Result<(Stored, usize), Error> {
    fn first<'a, T: Deserialize<'a>>(text: &'a str) -> Result<(T, usize), Error> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        match values
            .next()
            .ok_or_else(|| Error::new("the profile is empty"))?
        {
            Ok(stored) => Ok((stored, values.byte_offset())),
            Err(error) if error.is_eof() => {
                Err(Error::new(format!("the profile is cut short: {error}")))
            }
            Err(error) => Err(Error::damaged(error)),
        }
    }
    let runs = first::<Stored>(text);
    // A profile of a later version may fail to parse. Its version then explains the failure better
    // than the parser's error does, so it is read on its own.
    let version = match &runs {
        Ok((stored, _)) => stored.version,
        Err(_) => first::<Header>(text)?.0.version,
    };
    if version != VERSION {
        return Err(Error::new(format!(
            "the profile has format version {version}, and this timevar reads up to {VERSION}"
        )));
    }
    let (stored, length) = runs?;
    match stored.runs.iter().find_map(broken_invariant) {
        Some(fault) => Err(Error::damaged(fault)),
        None => Ok((stored, length)),
    }
}

/// The runs and the attachments of every profile in `text`. Other text around them is ignored.
#[inline]
pub(crate) fn read(text: &str) -> Result<(Vec<Run>, Attachments), Error> {
    let (mut rest, mut found) = (text.trim_start_matches('\u{feff}').trim_start(), None);
    while let Some(start) = find_start(rest) {
        let (more, length) = read_first(&rest[start..])?;
        let (runs, attachments): &mut (Vec<Run>, Attachments) = found.get_or_insert_default();
        runs.extend(more.runs);
        attachments.merge(more.attachments);
        rest = &rest[start + length..];
    }
    found.ok_or_else(|| Error::new("not a timevar profile"))
}

/// All JSON of runs goes through here, so that a program has one copy of their serialisers. Those write
/// a few bytes at a time, which is dear through `dyn Write` unless a buffer stands in front of it.
pub(crate) fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut buffered = BufWriter::with_capacity(64 << 10, out);
    serde_json::to_writer(&mut buffered, value)?;
    buffered.into_inner().map(drop).map_err(Into::into)
}

/// Writes a profile as one line, without its end. Only one run has to be in memory at a time.
pub(crate) fn write(
    out: &mut dyn Write,
    runs: impl IntoIterator<Item = io::Result<impl Borrow<Run>>>,
    attachments: &Attachments,
) -> io::Result<()> {
    write!(out, r#"{{"format":"{FORMAT}","version":{VERSION},"runs":["#)?;
    for (index, run) in runs.into_iter().enumerate() {
        out.write_all(if index == 0 { b"" } else { b"," })?;
        write_json(out, run?.borrow())?;
    }
    out.write_all(b"]")?;
    for (name, json) in attachments.iter() {
        write!(out, ",{}:{json}", serde_json::to_string(name)?)?;
    }
    out.write_all(b"}")
}
