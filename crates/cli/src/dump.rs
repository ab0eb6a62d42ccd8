//! `timevar dump`, and joining traces on one time axis.

use crate::input::is_trace;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

pub const JOINED: &str = "all.trace.json";
/// The runtime looks for a request about once a second.
const ALL_HAVE_LOOKED: Duration = Duration::from_millis(2500);

#[derive(clap::Args)]
#[command(
    after_help = "The processes must have TIMEVAR_OUT=DIR and TIMEVAR_TRACE=on.\n\nExample:\n  timevar dump /var/lib/timevar"
)]
pub struct Options {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The joined trace [default: DIR/all.trace.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many seconds to wait for a first answer
    #[arg(long, default_value_t = 10)]
    wait: u64,
}

/// The runtime writes a trace as a line that opens it, a line per event, and a line that closes it.
fn open(path: &Path) -> Result<(u64, impl Iterator<Item = std::io::Result<String>>)> {
    let mut lines = BufReader::new(std::fs::File::open(path)?).lines();
    let head: Value = serde_json::from_str(&(lines.next().context("it is empty")?? + "]}"))?;
    Ok((head["beginningOfTime"].as_u64().context("it is not a trace of timevar's")?, lines))
}

pub fn join(traces: &[PathBuf], joined: &Path) -> Result<()> {
    let named = |path: &Path| path.display().to_string();
    let beginnings = traces
        .iter()
        .map(|path| open(path).map(|trace| trace.0).with_context(|| named(path)))
        .collect::<Result<Vec<_>>>()?;
    let first = beginnings.into_iter().min().unwrap_or(0);
    let folder = joined.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let draft = tempfile::Builder::new()
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
        .tempfile_in(folder);
    let (mut out, mut separator) = (BufWriter::new(draft.with_context(|| named(joined))?), "");
    write!(out, "{{\"beginningOfTime\":{first},\"traceEvents\":[")?;
    for (number, path) in (1u64..).zip(traces) {
        let (beginning, lines) = open(path)?;
        for line in lines {
            let Some(event) = Some(line?).filter(|line| line != "]}") else { break };
            let mut event: Value =
                serde_json::from_str(event.trim_end_matches(',')).with_context(|| named(path))?;
            // In containers every process has the same id. Perfetto takes a thread with its process's for the main one.
            event["pid"] = number.into();
            event["tid"] = (number * 100_000 + event["tid"].as_u64().unwrap_or(0) % 100_000).into();
            if let Some(us) = event["ts"].as_f64() {
                event["ts"] = (((us + beginning.saturating_sub(first) as f64) * 1e3).round() / 1e3).into();
            }
            write!(out, "{}\n{event}", std::mem::replace(&mut separator, ","))?;
        }
    }
    writeln!(out, "\n]}}")?;
    out.into_inner()
        .map_err(|error| error.into_error())?
        .persist(joined)
        .map(drop)
        .with_context(|| named(joined))
}

pub fn main(options: &Options) -> Result<()> {
    let (folder, start) = (&options.folder, Instant::now());
    let dumps = || -> Result<Vec<(PathBuf, Option<SystemTime>)>> {
        let paths = std::fs::read_dir(folder)
            .with_context(|| folder.display().to_string())?
            .flatten()
            .map(|entry| entry.path());
        let paths =
            paths.filter(|path| is_trace(path) && path.to_string_lossy().ends_with("-dump.trace.json"));
        Ok(paths.map(|path| (path.clone(), path.metadata().and_then(|file| file.modified()).ok())).collect())
    };
    let (earlier, request) = (dumps()?, folder.join(".dump-request"));
    std::fs::write(&request, format!("{:?}\n", SystemTime::now()))
        .with_context(|| request.display().to_string())?;
    let (mut answers, mut changed) = (Vec::new(), start);
    while if answers.is_empty() {
        start.elapsed().as_secs() < options.wait
    } else {
        changed.elapsed() < ALL_HAVE_LOOKED
    } {
        std::thread::sleep(Duration::from_millis(100));
        let now =
            Vec::from_iter(dumps()?.into_iter().filter(|dump| !earlier.contains(dump)).map(|dump| dump.0));
        changed = if now.len() == answers.len() { changed } else { Instant::now() };
        answers = now;
    }
    ensure!(
        !answers.is_empty(),
        "{}: no process answered. One needs TIMEVAR_TRACE=on, and this folder as its TIMEVAR_OUT",
        folder.display()
    );
    let joined = options.output.clone().unwrap_or(folder.join(JOINED));
    answers.sort();
    join(&answers, &joined)?;
    Ok(writeln!(std::io::stdout(), "{}", joined.display())?)
}
