//! The importer for what `rustc -Zself-profile` writes. Each of its activities becomes a call.

use super::contents::{Contents, run_id};
use super::nesting::{Call, Nesting};
use anyhow::{Result, anyhow};
use decodeme::EventDecoder;
use decodeme::event_payload::Timestamp;
use itertools::Itertools;
use std::cmp::Reverse;
use std::path::Path;
use std::time::SystemTime;
use timevar_profile::{MeasuredTimes, RunBuilder};

fn unix_ns(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH);
    since.unwrap_or_default().as_nanos() as u64
}

/// Each call, with the number of its thread.
fn calls_in(path: &Path, run: &mut RunBuilder) -> Result<Vec<(u32, Call)>> {
    let events =
        EventDecoder::new(std::fs::read(path)?, Some(path)).map_err(|cause| anyhow!(cause))?;
    let calls = (0..events.num_events()).filter_map(|index| {
        let event = events.decode_full_event(index);
        let Timestamp::Interval { start, end } = event.payload.timestamp()? else {
            return None;
        };
        let call = Call {
            phase: run.phase(&event.label),
            start: unix_ns(start),
            end: unix_ns(end.max(start)),
            cpu_ns: None,
        };
        Some((event.thread_id, call))
    });
    Ok(calls.collect())
}

/// `describe` adds what the caller knows of the run.
pub fn read(path: &Path, describe: impl FnOnce(&mut RunBuilder)) -> Result<Contents> {
    let mut run = RunBuilder::new(MeasuredTimes::Wall);
    describe(&mut run);
    // The decoder panics on a file that is cut short, as that of a rustc which was killed is.
    let decode = std::panic::AssertUnwindSafe(|| calls_in(path, &mut run));
    let mut calls = std::panic::catch_unwind(decode).map_err(|_| anyhow!("it is cut short"))??;
    calls.sort_by_key(|(thread, call)| (*thread, call.start, Reverse(call.end)));
    for (number, (_, calls)) in calls
        .iter()
        .chunk_by(|(thread, _)| thread)
        .into_iter()
        .enumerate()
    {
        // The first thread runs the front end, and starts the others to generate code.
        let mut nesting = Nesting::new(run.thread(if number == 0 { "rustc" } else { "codegen" }));
        for &(_, call) in calls {
            nesting.add(&mut run, call)?;
        }
        nesting.finish(&mut run);
    }
    let times = calls.iter().flat_map(|(_, call)| [call.start, call.end]);
    let (first, last) = times
        .minmax()
        .into_option()
        .ok_or_else(|| anyhow!("it has no events"))?;
    Ok(Contents {
        runs: vec![run.finish(run_id((path, first)), "rustc", Some(first), last - first)],
        ..Contents::default()
    })
}
