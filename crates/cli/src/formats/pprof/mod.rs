//! Call paths in the format of pprof: compressed protocol buffers, with a sample for each path.
//!
//! A sample has a value of every type, so a type is left out unless it was measured for all paths.
//! A path whose figures are estimates has the tag `estimated=true`. Where stacks were sampled, a path's CPU time goes
//! to samples that continue into the code.

mod messages;

use crate::analyze::stacks::{CodeByPath, Stack};
use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;
use messages::{Function, Line, Location, Profile, Sample, SampleType, Tag};
use prost::Message;
use std::collections::HashMap;
use std::io::{self, Write};
use std::time::UNIX_EPOCH;
use timevar::host::{Location as CodeFrame, Sampler};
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

/// A profile that is being made, with indexes into it.
struct Builder {
    profile: Profile,
    strings: HashMap<String, u64>,
    /// By the indexes of a name and a file.
    functions: HashMap<(u64, u64), u64>,
    /// By a function and a line.
    locations: HashMap<(u64, u32), u64>,
}

impl Builder {
    fn new<'a>(
        source: &timevar::Profile,
        types: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut builder = Self {
            profile: Profile::default(),
            strings: HashMap::new(),
            functions: HashMap::new(),
            locations: HashMap::new(),
        };
        builder.string("");
        builder.profile.duration_ns = source.elapsed().as_nanos().try_into().unwrap_or(0);
        builder.profile.sample_types = types
            .into_iter()
            .map(|it| builder.sample_type(it))
            .collect();
        builder
    }

    fn string(&mut self, text: &str) -> u64 {
        *self.strings.entry(text.into()).or_insert_with(|| {
            self.profile.strings.push(Readable(text).to_string());
            self.profile.strings.len() as u64 - 1
        })
    }

    fn sample_type(&mut self, (name, unit): (&str, &str)) -> SampleType {
        SampleType {
            name: self.string(name),
            unit: self.string(unit),
        }
    }

    fn location(&mut self, name: &str, (file, line): (&str, u32)) -> u64 {
        let (name, file) = (self.string(name), self.string(file));
        let Profile {
            functions,
            locations,
            ..
        } = &mut self.profile;
        let function = *self.functions.entry((name, file)).or_insert_with(|| {
            let id = functions.len() as u64 + 1;
            functions.push(Function { id, name, file });
            id
        });
        *self.locations.entry((function, line)).or_insert_with(|| {
            let id = locations.len() as u64 + 1;
            locations.push(Location {
                id,
                lines: vec![Line { function, line }],
            });
            id
        })
    }

    /// Adds a sample whose stack has `phases` and then `code`.
    fn add(
        &mut self,
        (phases, code): (&[&str], &[&CodeFrame]),
        values: &[u128],
        tags: &[(&str, &str)],
    ) {
        let code = code.iter().map(|it| {
            (
                &*it.name,
                it.line.as_ref().map_or(("", 0), |it| (&*it.0, it.1)),
            )
        });
        let frames = phases.iter().map(|&name| (name, ("", 0))).chain(code);
        let sample = Sample {
            locations: frames
                .rev()
                .map(|(name, line)| self.location(name, line))
                .collect(),
            values: values
                .iter()
                .map(|&it| it.try_into().unwrap_or(i64::MAX))
                .collect(),
            tags: tags
                .iter()
                .map(|(key, value)| Tag {
                    key: self.string(key),
                    value: self.string(value),
                })
                .collect(),
        };
        self.profile.samples.push(sample);
    }

    fn write(mut self, usual_type: usize, out: &mut dyn Write) -> io::Result<()> {
        self.profile.default_sample_type = self
            .profile
            .sample_types
            .get(usual_type)
            .map_or(0, |it| it.name);
        let mut compressed = GzEncoder::new(out, Compression::default());
        compressed.write_all(&self.profile.encode_to_vec())?;
        compressed.try_finish()
    }
}

pub fn write(source: &timevar::Profile, paths: &[Stack], out: &mut dyn Write) -> io::Result<()> {
    const ESTIMATED: &[(&str, &str)] = &[("estimated", "true")];
    let is_measured = |(name, _, read): &&Figure| {
        (*name == "user" || !source.is_user_time_only())
            && paths.iter().all(|(_, row)| read(row).is_some())
    };
    let (figures, code) = (
        Vec::from_iter(FIGURES.iter().filter(is_measured)),
        CodeByPath::of(source),
    );
    let mut builder = Builder::new(source, figures.iter().map(|it| (it.0, it.1)));
    for (names, row) in paths {
        let own = Vec::from_iter(figures.iter().filter_map(|(.., read)| read(row)));
        let (mut rest, cpu) = (
            own.clone(),
            row.self_time().cpu().unwrap_or_default().as_nanos(),
        );
        for stack in code.within(names) {
            let part = |(figure, own): (&&Figure, &u128)| match figure.0 {
                "wall" | "cpu" => stack.cpu.as_nanos(),
                "user" => own.saturating_mul(stack.cpu.as_nanos()) / cpu.max(1),
                _ => 0,
            };
            let values = Vec::from_iter(figures.iter().zip(&own).map(part));
            rest.iter_mut()
                .zip(&values)
                .for_each(|(rest, value)| *rest = rest.saturating_sub(*value));
            builder.add((names, &stack.frames), &values, ESTIMATED);
        }
        let is_estimated =
            row.is_self_time_estimated() || row.causes().is_some_and(|it| it.is_estimated());
        builder.add(
            (names, &[]),
            &rest,
            if is_estimated { ESTIMATED } else { &[] },
        );
    }
    builder.write(0, out)
}

/// Only the sampled code, as Go writes a CPU profile. The phases and the process are labels.
pub fn write_like_go(source: &timevar::Profile, out: &mut dyn Write) -> io::Result<()> {
    let mut builder = Builder::new(source, [("samples", "count"), ("cpu", NS)]);
    let start = source.runs().iter().map(|it| it.start()).min();
    let since_1970 = start.and_then(|it| it.duration_since(UNIX_EPOCH).ok());
    builder.profile.time_ns = since_1970.unwrap_or_default().as_nanos() as u64;
    builder.profile.period_type = Some(builder.sample_type(("cpu", NS)));
    builder.profile.period = Sampler::PERIOD.as_nanos() as u64;
    for stack in source.stacks() {
        let (phase, path) = (
            &stack.phases[stack.phases.len() - 1],
            stack.phases.join(";"),
        );
        let own = [
            ("phase", &**phase),
            ("phases", &*path),
            ("program", stack.run.program()),
        ];
        let users = stack
            .run
            .labels()
            .iter()
            .map(|(key, value)| (&**key, &**value));
        let tags = Vec::from_iter(own.into_iter().chain(users).unique_by(|it| it.0));
        builder.add(
            (&[], &stack.frames),
            &[stack.samples.into(), stack.cpu.as_nanos()],
            &tags,
        );
    }
    builder.write(1, out)
}
