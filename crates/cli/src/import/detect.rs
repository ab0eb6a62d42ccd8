//! Telling a file's format by its content, and handing it to that format's importer.
//!
//! A build tree holds scripts and notes that quote our formats, and they must not make a whole
//! folder fail. So a file that was only found in a folder is a fault only if it opens as one of our
//! formats does. If the format's marks come later, after other text, a failure is a warning.

use super::contents::Contents;
use super::jit::dotnet::{self, CounterRate};
use super::jit::hotspot;
use super::query::Detail;
use super::{chrome_trace, gcc_log, ninja_log};
use crate::records::{self, CommandRecord};
use anyhow::{Result, ensure};
use regex::bytes::Regex;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;
use timevar_profile::{Profile, trace};

/// A profile or a trace must begin within this many bytes.
const HEAD_BYTES: u64 = 256 << 10;
const MAX_PROFILE_BYTES: u64 = 1 << 30;

/// Where a pattern of bytes first matches.
macro_rules! find {
    ($pattern:literal, $head:expr) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("(?-u)", $pattern)).expect("a valid pattern"));
        PATTERN.find($head).map(|found| found.start())
    }};
}

/// How the command came to a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    ByName,
    InFolder,
}

/// What an importer is told of its file.
struct Source<'a> {
    path: &'a Path,
    /// Its length on disk, which is 0 for a pipe.
    size: u64,
    found: Found,
    detail: Detail,
    /// The user named it, or it has one of the importer's openings.
    is_surely_meant: bool,
}

struct Importer {
    /// Where its text begins within the head of a file, if the file is of its format.
    find: fn(&[u8], Found) -> Option<usize>,
    /// A file that opens with one of these is surely meant to be of this format.
    openings: &'static [&'static str],
    read: fn(&mut dyn BufRead, &Source) -> Result<Contents>,
}

/// The first that recognises a file reads it. Any other text is searched for GCC's tables.
const IMPORTERS: &[Importer] = &[
    // A folder may hold a recording that was made for another purpose, on a machine with no JDK.
    Importer {
        find: |head, _| head.starts_with(hotspot::MAGIC).then_some(0),
        openings: &[],
        read: |text, _| hotspot::read_recording(text, None),
    },
    // A build tree is searched for its compilers' traces, which its log must not be mixed with.
    Importer {
        find: |head, found| {
            find!(r"(?m)^# ninja log v\d+\s*$", head).filter(|_| found == Found::ByName)
        },
        openings: &[],
        read: |text, source| ninja_log::read(text, source.path),
    },
    // The key that names the format, or the opening of a profile that is cut off within it.
    Importer {
        find: |head, _| {
            find!(
                r#""format"\s*:\s*"timevar-profile"|\A\s*\{"format":"t"#,
                head
            )
            .and(Some(0))
        },
        openings: &["{"],
        read: read_profile,
    },
    // Another program may have moved a profile's `format` behind its runs, or this is not a profile.
    Importer {
        find: |head, _| find!(r#"\A\s*\{"runs""#, head),
        openings: &[],
        read: read_profile,
    },
    // What `jfr print --json` writes.
    Importer {
        find: |head, _| find!(r#"\{\s*"recording"\s*:\s*\{\s*"events"\s*:"#, head),
        openings: &[],
        read: |text, _| hotspot::read_json(text, false, None),
    },
    // The key of a trace's events, with the opening of their list.
    Importer {
        find: |head, _| {
            let key = find!(
                r#""traceEvents"\s*(?:\z|:\s*(?:\z|\[\s*(?:\z|[{\]])))"#,
                head
            )?;
            Some(start_of_object(&head[..key]))
        },
        openings: &["{"],
        read: read_trace,
    },
    // A trace that is only a list of events.
    Importer {
        find: |head, _| {
            find!(
                r#"(?m)^\s*\[\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*"ph"\s*:"#,
                head
            )
        },
        openings: &["{", "["],
        read: read_trace,
    },
    Importer {
        find: |head, _| {
            let first = find!(r#"(?im)(?:^|[,;\t|])\s*"?Method.?Name.*IL.?Bytes"#, head);
            let later = || find!(r#"(?i)IL.?Bytes.*[,;\t|] *"?Method.?Name"#, head);
            first.or_else(later).and(Some(0))
        },
        openings: &["\"Method Name"],
        read: |text, _| dotnet::read_methods(text, CounterRate::Unknown),
    },
    Importer {
        find: |head, _| {
            find!(r"JIT Compilation time report:\s*\n\s*Compiled \d", head).and(Some(0))
        },
        openings: &[],
        read: |text, _| dotnet::read_summaries(text),
    },
];

/// What the file holds, or `None` if it is of no format that we read.
pub fn read(path: &Path, found: Found, detail: Detail) -> Result<Option<Contents>> {
    let file = std::fs::File::open(path)?;
    let (size, mut head) = (file.metadata()?.len(), Vec::new());
    let mut rest = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .utf8_passthru(true)
        .build(file);
    rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let is_binary = head.iter().take(1024).filter(|&&byte| byte == 0).count() > 16;
    // Our own traces repeat the calls that the profiles beside them have counted.
    let is_repeat = found == Found::InFolder && trace::read(&head[..]).is_ok();
    if is_repeat || (is_binary && !head.starts_with(hotspot::MAGIC)) {
        return Ok(None);
    }
    let text_from = |start: usize| head[start..].chain(BufReader::new(rest));
    if let Some((importer, start)) = IMPORTERS
        .iter()
        .find_map(|it| Some((it, (it.find)(&head, found)?)))
    {
        let opens_with = |opening: &&str| head.trim_ascii_start().starts_with(opening.as_bytes());
        let is_surely_meant = found == Found::ByName || importer.openings.iter().any(opens_with);
        let source = Source {
            path,
            size,
            found,
            detail,
            is_surely_meant,
        };
        return match (importer.read)(&mut text_from(start), &source) {
            Err(cause) if !is_surely_meant => Ok(Some(Contents::passed_over(cause))),
            contents => contents.map(Some),
        };
    }
    let log = gcc_log::read(text_from(0), path)?;
    if log.runs.is_empty() && log.faults.is_empty() {
        return Ok(None);
    }
    if log.is_only_a_mention && found == Found::InFolder {
        let cause = "it has a line like one of an -ftime-report table, but no rows";
        return Ok(Some(Contents::passed_over(cause)));
    }
    Ok(Some(log))
}

fn read_trace(text: &mut dyn BufRead, source: &Source) -> Result<Contents> {
    let mut contents = match chrome_trace::read(text, source.path, source.detail) {
        Err(cause) if cause.is::<chrome_trace::NotATrace>() && source.found == Found::InFolder => {
            return Ok(Contents::passed_over(cause));
        }
        contents => contents?,
    };
    if !source.is_surely_meant {
        contents
            .warnings
            .push("a trace within other text was read, and counts as a run".into());
    }
    Ok(contents)
}

/// Where the JSON object begins that is open at the end of `text`: at the last brace that starts a
/// line, or else at the first brace.
fn start_of_object(text: &[u8]) -> usize {
    let opens = |at: &usize| text[*at] == b'{';
    let starts_line = |at: &usize| opens(at) && (*at == 0 || text[at - 1] == b'\n');
    (0..text.len())
        .rfind(starts_line)
        .or((0..text.len()).find(opens))
        .unwrap_or(0)
}

fn read_profile(text: &mut dyn BufRead, &Source { size, .. }: &Source) -> Result<Contents> {
    let mut bytes = Vec::new();
    if size <= MAX_PROFILE_BYTES {
        text.take(MAX_PROFILE_BYTES + 1).read_to_end(&mut bytes)?;
    }
    ensure!(
        size.max(bytes.len() as u64) <= MAX_PROFILE_BYTES,
        "larger than the limit of 1 GiB for a profile"
    );
    let profile = Profile::from_json(&String::from_utf8_lossy(&bytes))?;
    profile.runs().iter().try_for_each(records::check)?;
    Ok(Contents {
        runs: profile.runs().to_vec(),
        commands: CommandRecord::all_of(&profile)?,
        is_profile: true,
        ..Contents::default()
    })
}
