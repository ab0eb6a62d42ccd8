//! What .NET's two logs have in common: lines of bounded length, and the identity of a process.

use crate::import::contents::run_id;
use anyhow::{Result, ensure};
use std::io::{BufRead, Read};
use timevar_profile::Run;

const MAX_LINE_BYTES: u64 = 1 << 20;

pub const PROGRAM: &str = "dotnet";

/// Calls `each` with every line's number and its trimmed text, and with whether the line has an end.
pub fn for_each_line(
    mut text: impl BufRead,
    mut each: impl FnMut(u64, &str, bool) -> Result<()>,
) -> Result<()> {
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        let length = (&mut text)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?;
        if length == 0 {
            break;
        }
        ensure!(
            (length as u64) < MAX_LINE_BYTES,
            "line {number} is over the limit of 1 MiB"
        );
        let text = String::from_utf8_lossy(&line);
        each(
            number,
            text.trim_start_matches('\u{feff}').trim_end(),
            line.ends_with(b"\n"),
        )?;
    }
    Ok(())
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
