//! Call paths in the format of pprof: compressed protocol buffers, with a sample for each path.
//!
//! A sample has a value of every type, so a type is left out unless it was measured for all paths.
//! A path whose figures are estimates has the tag `estimated=true`.

mod messages;

use crate::analyze::stacks::Stack;
use flate2::{Compression, write::GzEncoder};
use messages::{Function, Line, Location, Profile, Sample, SampleType, Tag};
use prost::Message;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use timevar::{Readable, Stats};

/// A name, a unit, and how to get a path's value.
type Figure = (&'static str, &'static str, fn(&Stats) -> Option<u128>);

const FIGURES: [Figure; 7] = [
    ("wall", NS, |row| Some(row.self_time().wall().as_nanos())),
    ("user", NS, |row| Some(row.self_time().user()?.as_nanos())),
    ("cpu", NS, |row| {
        Some(
            row.self_time()
                .cpu()?
                .min(row.self_time().wall())
                .as_nanos(),
        )
    }),
    ("waiting", NS, |row| {
        Some(row.self_time().waiting()?.as_nanos())
    }),
    ("blocked", NS, |row| {
        Some(row.causes()?.blocked().as_nanos())
    }),
    ("preempted", NS, |row| {
        Some(row.causes()?.preempted().as_nanos())
    }),
    ("page_faults", "count", |row| {
        Some(row.causes()?.page_faults().into())
    }),
];
const NS: &str = "nanoseconds";

pub fn write(source: &timevar::Profile, paths: &[Stack], out: &mut dyn Write) -> io::Result<()> {
    let (mut strings, mut indexes) = (vec![String::new()], HashMap::new());
    let mut index_of = |text: &str| {
        *indexes.entry(text.to_owned()).or_insert_with(|| {
            strings.push(Readable(text).to_string());
            strings.len() as u64 - 1
        })
    };
    let is_measured = |(name, _, read): &&Figure| {
        (*name == "user" || !source.is_user_time_only())
            && paths.iter().all(|(_, row)| read(row).is_some())
    };
    let figures = Vec::from_iter(FIGURES.iter().filter(is_measured));
    let sample_types = Vec::from_iter(figures.iter().map(|(name, unit, _)| SampleType {
        name: index_of(name),
        unit: index_of(unit),
    }));
    // The index of a phase's name also serves as the id of its function and of its location.
    let samples = Vec::from_iter(paths.iter().map(|(names, row)| {
        let values = figures.iter().filter_map(|(.., read)| read(row));
        let is_estimated =
            row.is_self_time_estimated() || row.causes().is_some_and(|it| it.is_estimated());
        let tag = is_estimated.then(|| Tag {
            key: index_of("estimated"),
            value: index_of("true"),
        });
        Sample {
            locations: names.iter().rev().map(|name| index_of(name)).collect(),
            values: values.map(|it| it.try_into().unwrap_or(i64::MAX)).collect(),
            tags: tag.into_iter().collect(),
        }
    }));
    let ids = BTreeSet::from_iter(samples.iter().flat_map(|it| &it.locations).copied());
    let location = |&id: &u64| Location {
        id,
        lines: vec![Line { function: id }],
    };
    let profile = Profile {
        default_sample_type: sample_types.first().map_or(0, |first| first.name),
        locations: ids.iter().map(location).collect(),
        functions: ids.iter().map(|&id| Function { id, name: id }).collect(),
        duration_ns: source.elapsed().as_nanos().try_into().unwrap_or(0),
        sample_types,
        samples,
        strings,
    };
    let mut compressed = GzEncoder::new(out, Compression::default());
    compressed.write_all(&profile.encode_to_vec())?;
    compressed.try_finish()
}
