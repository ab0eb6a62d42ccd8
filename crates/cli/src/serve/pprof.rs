//! `/debug/pprof/profile`, as Go programs answer it: the code that a folder's processes run while the client waits.

use super::http::{Request, Response};
use crate::analyze::lines::Lines;
use crate::formats::pprof;
use crate::import::watch;
use crate::messages::say;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};
use timevar::{Profile, Run};

pub const PATH: &str = "/debug/pprof/profile";

const USUAL_SECONDS: u64 = 30;
const MAX_SECONDS: u64 = 3600;
/// A client that waits holds a copy of the profiles, and a place that a scraper of metrics could need.
const MAX_WAITING: usize = 8;

/// For each client that waits: when its answer is due, and the runs as they stood when it asked.
#[derive(Default)]
pub struct Windows(Vec<(Instant, Profile)>);

fn sampled_runs(folder: &Path) -> Result<Profile> {
    let mut runs = Vec::new();
    watch::scan(folder, &mut BTreeMap::new(), |_, profile, _| {
        // A sum of runs in the archive would count its old runs as new.
        let is_sampled = |run: &&Run| run.code.is_some() && run.stands_for == 0;
        runs.extend(profile.runs().iter().filter(is_sampled).cloned());
    })?;
    Ok(Profile::from_iter(runs))
}

fn seconds(request: &Request) -> Option<u64> {
    let query = request.target.split_once('?').unwrap_or_default().1;
    let given = query.split('&').find_map(|it| it.strip_prefix("seconds="));
    let seconds = given.map_or(Some(USUAL_SECONDS), |it| it.parse().ok());
    seconds.filter(|it| (1..=MAX_SECONDS).contains(it))
}

impl Windows {
    /// Gives no response the first time, but puts the request off until its window has passed.
    pub fn answer(&mut self, request: &mut Request, folder: &Path) -> Option<Response> {
        self.try_answer(request, folder).unwrap_or_else(|error| {
            say(error);
            Some(Response::refusal(
                "500 Internal Server Error",
                "The folder cannot be read.\n",
            ))
        })
    }

    fn try_answer(&mut self, request: &mut Request, folder: &Path) -> Result<Option<Response>> {
        let refusal = |status, reason| Ok(Some(Response::refusal(status, reason)));
        if let Some(index) = self.0.iter().position(|it| it.0 == request.due) {
            let (earlier, mut body) = (self.0.remove(index).1, Vec::new());
            let window = sampled_runs(folder)?.since(&earlier);
            let runs = window.runs().iter().filter(|it| !it.duration().is_zero());
            pprof::write_like_go(&Lines::new(&[]).add_to(runs.cloned().collect()), &mut body)?;
            return Ok(Some(Response {
                status: "200 OK",
                content_type: "application/octet-stream",
                body: body.into(),
            }));
        }
        // Each client is answered when it is due, so any window that is long overdue has lost its client.
        self.0.retain(|it| it.0.elapsed() < Duration::from_secs(60));
        let Some(seconds) = seconds(request) else {
            return refusal(
                "400 Bad Request",
                "`seconds` has to be a whole number from 1 to 3600.\n",
            );
        };
        if self.0.len() >= MAX_WAITING {
            return refusal(
                "503 Service Unavailable",
                "Too many profiles are being taken.\n",
            );
        }
        let earlier = sampled_runs(folder)?;
        if !earlier.has_code() {
            return refusal(
                "404 Not Found",
                "No process has stored samples. Start them with TIMEVAR_STACKS=on.\n",
            );
        }
        request.due = Instant::now() + Duration::from_secs(seconds);
        self.0.push((request.due, earlier));
        Ok(None)
    }
}
