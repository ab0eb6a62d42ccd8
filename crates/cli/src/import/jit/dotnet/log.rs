//! What .NET's two logs have in common: lines of bounded length, and the identity of a process.

use crate::import::contents::run_id;
use anyhow::{Result, ensure};
use std::io::BufRead;
use timevar_profile::Run;

const MAX_LINE_BYTES: usize = 1 << 20;

pub const PROGRAM: &str = "dotnet";

/// Calls `each` with every line's number and its text, and with whether the line has an end.
pub fn for_each_line(
    mut text: impl BufRead,
    mut each: impl FnMut(u64, &str, bool) -> Result<()>,
) -> Result<()> {
    let mut line = Vec::new();
    for number in 1.. {
        let has_end = read_line(&mut text, &mut line)?;
        if line.is_empty() && !has_end {
            break;
        }
        ensure!(
            line.len() < MAX_LINE_BYTES,
            "line {number} is over the limit of 1 MiB"
        );
        let text = String::from_utf8_lossy(&line);
        each(
            number,
            text.trim_start_matches('\u{feff}').trim_end_matches(' '),
            has_end,
        )?;
    }
    Ok(())
}

/// Says whether the line had an end, which spreadsheets on a Mac write as a lone carriage return.
fn read_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> std::io::Result<bool> {
    line.clear();
    while line.len() < MAX_LINE_BYTES {
        let bytes = text.fill_buf()?;
        let length = bytes
            .iter()
            .position(|it| b"\r\n".contains(it))
            .unwrap_or(bytes.len());
        line.extend(&bytes[..length]);
        let end = bytes.get(length).copied();
        text.consume(length + usize::from(end.is_some()));
        if end == Some(b'\r') && text.fill_buf()?.starts_with(b"\n") {
            text.consume(1);
        }
        if end.is_some() || length == 0 {
            return Ok(end.is_some());
        }
    }
    Ok(false)
}

/// The id of a process's run. It is made of figures that both logs have, so that a process which
/// is in both counts once. Equal processes within one log are told apart by their order.
pub fn process_id(earlier: &[Run], methods: u64, il_bytes: u64, megacycles: f64) -> u64 {
    let mut id = run_id((methods, il_bytes, format!("{megacycles:.3}")));
    for run in earlier {
        if u64::from_str_radix(run.id(), 16) == Ok(id) {
            id = run_id(id);
        }
    }
    id
}
