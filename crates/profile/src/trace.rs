//! Traces in Chrome's JSON format, which Perfetto opens.
//!
//! Each of ours has a line that opens it, a line for each event, and a line that closes it. So it can
//! be written and read again with one event in memory.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::io::{self, BufRead, Write};

const OPENING: &str = r#"{"beginningOfTime":"#;
const EVENTS: &str = r#""traceEvents":["#;
const CLOSING: &str = "]}";

/// One event. The fields have the names that the format gives them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// Its type: `X` for a slice, `b` and `e` for the ends of a span, `C` for a counter, `M` for a name.
    pub ph: char,
    /// The group of tracks that it is in.
    pub pid: u64,
    /// Its track.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    /// When it began, in microseconds from the beginning of the trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<f64>,
    /// What it is called.
    pub name: String,
    /// A slice's length, in microseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dur: Option<f64>,
    /// Its category.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cat: Option<String>,
    /// What pairs the two ends of a span.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub id2: Value,
    /// The name of its colour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cname: Option<String>,
    /// What a viewer shows when it is selected.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub args: Value,
}

impl Event {
    /// An event of type `ph` on a track, `ns` into the trace.
    pub fn at(ph: char, (pid, tid): (u64, Option<u64>), ns: u64, name: &str) -> Self {
        Self {
            ph,
            pid,
            tid,
            ts: Some(ns as f64 / 1e3),
            name: name.into(),
            ..Self::default()
        }
    }

    /// A slice on a track.
    pub fn slice(track: (u64, Option<u64>), ns: std::ops::Range<u64>, name: &str) -> Self {
        Self {
            dur: Some(ns.end.saturating_sub(ns.start) as f64 / 1e3),
            ..Self::at('X', track, ns.start, name)
        }
    }

    /// Gives a name to a track, or with no `tid` to a group of them.
    pub fn naming(track @ (_, tid): (u64, Option<u64>), name: &str) -> Self {
        Self {
            ts: None,
            args: json!({"name": name}),
            ..Self::at('M', track, 0, tid.map_or("process_name", |_| "thread_name"))
        }
    }
}

/// Writes a trace that begins `unix_us` microseconds after 1970. `about` is shown with it, unless it is null.
pub fn write(
    out: &mut dyn Write,
    unix_us: u64,
    about: &Value,
    events: impl IntoIterator<Item = io::Result<Event>>,
) -> io::Result<()> {
    write!(out, "{OPENING}{unix_us},")?;
    if !about.is_null() {
        write!(out, r#""otherData":{about},"#)?;
    }
    out.write_all(EVENTS.as_bytes())?;
    for (index, event) in events.into_iter().enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &event?)?;
    }
    writeln!(out, "\n{CLOSING}")
}

/// Reads what [`write()`] wrote: when the trace begins, and then its events. It fails at once on any
/// other trace, since no other tool ends its first line with the opening of the events.
pub fn read(text: impl BufRead) -> io::Result<(u64, impl Iterator<Item = io::Result<Event>>)> {
    let mut lines = text.lines();
    let first = lines.next().transpose()?.unwrap_or_default();
    let rest = first
        .strip_prefix(OPENING)
        .filter(|_| first.ends_with(EVENTS));
    let unix_us = rest.and_then(|rest| rest.split(',').next()?.parse().ok());
    let unix_us = unix_us.ok_or_else(|| io::Error::other("it is not a trace of timevar's"))?;
    let lines = lines.take_while(|line| !line.as_ref().is_ok_and(|line| line == CLOSING));
    let event = |line: io::Result<String>| Ok(serde_json::from_str(line?.trim_end_matches(','))?);
    Ok((unix_us, lines.map(event)))
}
