//! `timevar dump`: the flight recorders' traces of running processes, joined into one.

use crate::capture::flight_recorder::request_traces;
use crate::formats::perfetto::{JOINED, join};
use anyhow::{Result, ensure};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
#[command(
    after_help = "The processes must have TIMEVAR_OUT=DIR and TIMEVAR_TRACE=on.\n\nExample:\n  timevar dump /var/lib/timevar"
)]
pub struct Options {
    /// The processes' TIMEVAR_OUT
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The joined trace [default: DIR/all.trace.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many seconds to wait for a first answer
    #[arg(long, default_value_t = 10)]
    wait: u64,
}

pub fn main(options: &Options) -> Result<()> {
    let folder = &options.folder;
    let answers = request_traces(folder, Duration::from_secs(options.wait))?;
    ensure!(
        !answers.is_empty(),
        "{}: no process answered. One needs TIMEVAR_TRACE=on, and this folder as its TIMEVAR_OUT",
        folder.display()
    );
    let joined = options.output.clone().unwrap_or(folder.join(JOINED));
    join(&answers, &joined)?;
    Ok(writeln!(std::io::stdout(), "{}", joined.display())?)
}
