//! `timevar serve`: a folder's profiles as Prometheus metrics, and its samples for pprof.

use crate::import::watch;
use crate::messages::say;
use crate::serve::archive;
use crate::serve::fleet::Fleet;
use crate::serve::http::{Response, Server};
use crate::serve::metrics::Responses;
use crate::serve::{leftovers, pprof};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// The folder is scanned before each response, and this often when there are no requests.
const SCAN_EVERY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(
    after_help = "The processes must have TIMEVAR_OUT=DIR set. TIMEVAR_INTERVAL=1s has them store more often.\n\nExample:\n  timevar serve /var/lib/timevar --archive"
)]
pub struct Options {
    /// The processes' TIMEVAR_OUT
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The address to serve /metrics and /debug/pprof/profile on
    #[arg(long, default_value = "127.0.0.1:9466", value_name = "ADDRESS:PORT")]
    listen: String,
    /// Fold finished runs into DIR/archive.json, and remove their files. Their histories and traces stay for a day
    #[arg(long)]
    archive: bool,
}

fn refresh(fleet: &mut Fleet, options: &Options) -> Result<()> {
    fleet.scan(&options.folder)?;
    if options.archive {
        archive::move_into_archive(&options.folder, fleet.ended_files())?;
        leftovers::remove(&options.folder, SystemTime::now())?;
    }
    Ok(())
}

pub fn main(options: &Options) -> Result<()> {
    watch::check_folder(&options.folder)?;
    let mut server = Server::listen(&options.listen)
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let mut fleet = Fleet::default();
    fleet.count_archive_once(&options.folder)?;
    say(format!("serving http://{}/metrics", server.address()?));
    if !options.folder.exists() {
        say(format!(
            "{} does not exist yet. Waiting for a process to make it",
            options.folder.display()
        ));
    }
    let (mut responses, mut windows) = (Responses::default(), pprof::Windows::default());
    loop {
        server.wait(SCAN_EVERY)?;
        refresh(&mut fleet, options).unwrap_or_else(say);
        if fleet.take_change() {
            responses = Responses::default();
        }
        server.answer(|request| match request.target.split('?').next() {
            Some("/metrics" | pprof::PATH) if !matches!(&*request.method, "GET" | "HEAD") => {
                Some(Response::refusal("405 Method Not Allowed", "Use GET.\n"))
            }
            Some("/metrics") => Some(responses.to(request, fleet.metrics())),
            Some(pprof::PATH) => windows.answer(request, &options.folder),
            _ => Some(Response::refusal(
                "404 Not Found",
                "There are only /metrics and /debug/pprof/profile.\n",
            )),
        });
    }
}
