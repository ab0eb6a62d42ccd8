//! Having the JDK's `jfr` tool print a recording.
//!
//! A recording is a series of chunks, each of which stands alone and states its own length. The tool
//! refuses a file whose last chunk is cut off, or whose name does not end in `.jfr`, so it is given a
//! copy of the whole chunks.

use super::events::{EVENTS, Total, read_json};
use super::tool::jdk_tool;
use crate::import::contents::Contents;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// How each chunk begins.
pub const MAGIC: &[u8] = b"FLR\0";
/// The magic, the format's version, and the chunk's length in the last 8 bytes.
const CHUNK_OPENING_BYTES: u64 = 16;
const HEADER_BYTES: usize = 68;
/// Where a header says whether its chunk is still being written, in which case `jfr` waits for more.
const STATE_AT: usize = 64;
const FINISHED: u8 = 0;

/// Says whether the recording ends where a chunk does.
fn copy_whole_chunks(mut recording: impl Read, mut copy: &File) -> io::Result<bool> {
    loop {
        let (whole_bytes, mut opening) = (copy.stream_position()?, Vec::new());
        (&mut recording)
            .take(CHUNK_OPENING_BYTES)
            .read_to_end(&mut opening)?;
        let length = opening.get(8..).and_then(|bytes| bytes.try_into().ok());
        let rest =
            length.and_then(|bytes| u64::from_be_bytes(bytes).checked_sub(CHUNK_OPENING_BYTES));
        let Some(rest) = rest.filter(|_| opening.starts_with(MAGIC)) else {
            return Ok(opening.is_empty());
        };
        copy.write_all(&opening)?;
        if io::copy(&mut (&mut recording).take(rest), &mut copy)? < rest {
            return copy.set_len(whole_bytes).map(|()| false);
        }
    }
}

/// `at_exit` is what the JVM's own counters said as it exited, if that is known.
pub fn read_recording(recording: impl Read, at_exit: Option<Total>) -> Result<Contents> {
    let copy = tempfile::Builder::new().suffix(".jfr").tempfile()?;
    let is_whole = copy_whole_chunks(recording, copy.as_file())?;
    ensure!(
        copy.as_file().metadata()?.len() > 0,
        "the recording is cut short within its first chunk"
    );
    print(copy.path(), !is_whole, at_exit)
}

/// Reads the chunks that a JVM was still writing when it halted or was killed. It brings the last
/// one's header up to date about once a second, and what that header covers is whole.
pub fn read_repository(chunks: &[PathBuf], at_exit: Option<Total>) -> Result<Contents> {
    let mut copy = tempfile::Builder::new().suffix(".jfr").tempfile()?;
    for chunk in chunks {
        let (mut chunk, mut header) = (File::open(chunk)?, [0; HEADER_BYTES]);
        let is_read = chunk.read_exact(&mut header).is_ok();
        let length = u64::from_be_bytes(header[8..16].try_into()?);
        // A chunk that was never brought up to date has only its header.
        if is_read && length > HEADER_BYTES as u64 && length <= chunk.metadata()?.len() {
            header[STATE_AT] = FINISHED;
            copy.write_all(&header)?;
            io::copy(&mut chunk.take(length - HEADER_BYTES as u64), &mut copy)?;
        }
    }
    // With its counters, a JVM's totals are whole even though its recording is not.
    match copy.as_file().metadata()?.len() {
        0 => read_json(&b"[]"[..], at_exit.is_none(), at_exit),
        _ => print(copy.path(), at_exit.is_none(), at_exit),
    }
}

fn print(recording: &Path, is_cut_short: bool, at_exit: Option<Total>) -> Result<Contents> {
    let mut complaints = tempfile::tempfile()?;
    let mut jfr = jdk_tool("jfr")
        .args(["print", "--json", "--events", EVENTS])
        .arg(recording)
        .stdout(Stdio::piped())
        .stderr(complaints.try_clone()?)
        .spawn()
        .context("reading a recording needs the JDK's jfr tool, on PATH or in JAVA_HOME")?;
    let contents = read_json(
        jfr.stdout.take().context("jfr has no output")?,
        is_cut_short,
        at_exit,
    );
    let status = jfr.wait()?;
    if !status.success() {
        let mut said = Vec::new();
        complaints.rewind()?;
        complaints.take(500).read_to_end(&mut said)?;
        bail!(
            "jfr could not read it ({status}): {}",
            String::from_utf8_lossy(&said).trim()
        );
    }
    contents
}
