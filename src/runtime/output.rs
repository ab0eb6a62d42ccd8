//! The report, the stored profile, its history and the traces that a run leaves behind. The aggregator writes
//! them while the program runs, and the host's own threads do at exit or on request.

use super::files::{OUTPUT_PATIENCE, OutputFiles};
use super::state::Runtime;
use super::warn::warn;
use super::{local, snapshot};
use crate::collect::{Reason, Trace};
use crate::fold::RunTotals;
use crate::os;
use crate::sync::lock_until;
use std::path::Path;
use std::time::{Duration, Instant};
use timevar_profile::folder::{history_name, profile_name, trace_name};
use timevar_profile::{Error, Run};

/// If no interval is set, a process begins its history at this age, so that a brief one leaves one file.
const HISTORY_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Interval,
    Flush,
    Exit,
}

/// Prints the report and stores the profile, as far as the settings ask for either.
pub(crate) fn flush(runtime: &Runtime, occasion: Occasion) {
    timevar_profile::without_cancellation(|| write_output(runtime, occasion));
}

fn write_output(runtime: &Runtime, occasion: Occasion) {
    let (settings, engine) = (runtime.settings(), &runtime.engine);
    let logs_units = runtime.context().logs_units.is_on();
    let is_wanted = settings.report.is_some() || settings.out.is_some() || logs_units;
    // A child that only forked on its way to `exec` or `exit` has nothing to say.
    let is_idle_child = runtime.is_forked && engine.lanes.iter().next().is_none();
    if settings.off || !is_wanted || is_idle_child {
        return;
    }
    local::update_cpu_time();
    let files = lock_until(&runtime.files, Instant::now() + OUTPUT_PATIENCE);
    let with_snapshot = |files| Some((files, engine.try_snapshot(OUTPUT_PATIENCE)?));
    let Some((mut files, run)) = files.and_then(with_snapshot) else {
        return warn(
            "no profile was written: another thread is stopped in the middle of taking one",
        );
    };
    if files.has_exited && occasion == Occasion::Interval {
        return;
    }
    files.has_exited |= occasion == Occasion::Exit;
    // The program's callback needs its descriptors, which a store at an interval is kept apart from.
    if occasion != Occasion::Interval {
        runtime.unit_log.deliver(engine);
    }
    let finished = files.has_exited;
    let profile = snapshot::describe(runtime, Run { finished, ..run });
    if let Some(folder) = &settings.out {
        let run = &profile.runs()[0];
        files.store(folder, &profile_name(run), |path| profile.save(path));
        let is_old_enough = settings.interval.is_some() || run.duration() >= HISTORY_AFTER;
        let begins_history = occasion == Occasion::Interval && is_old_enough;
        if settings.history_bytes > 0 && (begins_history || files.history.is_some()) {
            add_to_history(runtime, &mut files, folder, run);
        }
    }
    drop(files);
    if occasion == Occasion::Exit {
        store_trace(runtime, "exit", &Reason::Request("exit"));
    }
    if let Some(view) = settings.report.filter(|_| occasion != Occasion::Interval) {
        os::write_stderr(&profile.report().view(view).to_string());
    }
}

fn add_to_history(runtime: &Runtime, files: &mut OutputFiles, folder: &Path, run: &Run) {
    let take = |totals: &mut RunTotals| totals.slowest_since_store.replace(Vec::new());
    let taken = runtime.engine.with_totals(OUTPUT_PATIENCE, take);
    // The first moment covers all of the run so far.
    let units = taken.map(|units| units.unwrap_or_else(|| run.slowest_by_kind.clone()));
    let mut history = files.history.take().unwrap_or_default();
    files.store(folder, &history_name(run), |path| {
        history.add(
            path,
            run,
            units.unwrap_or_default(),
            runtime.settings().history_bytes,
        )
    });
    files.history = Some(history);
}

fn take_trace(runtime: &Runtime) -> Option<Trace> {
    let mut trace = runtime.engine.try_trace(OUTPUT_PATIENCE)?;
    trace.run.labels.clone_from(&runtime.settings().labels);
    runtime.take_long_waits();
    let waits = runtime.with_inside(|inside| inside.latest_waits.clone().into());
    trace.waits = waits.unwrap_or_default();
    Some(trace)
}

/// Returns `None` if the flight recorder is off.
pub(crate) fn save_trace(runtime: &Runtime, path: &Path) -> Option<Result<(), Error>> {
    let reason = Reason::Request("save_trace");
    timevar_profile::without_cancellation(|| Some(take_trace(runtime)?.save(path, &reason)))
}

/// Stores a trace in the output folder, with `kind` in its name and `reason` in its text.
pub(super) fn store_trace(runtime: &Runtime, kind: &str, reason: &Reason) {
    if let Some(folder) = runtime.settings().trace_folder()
        && let Some(mut files) = lock_until(&runtime.files, Instant::now() + OUTPUT_PATIENCE)
        && let Some(trace) = take_trace(runtime)
    {
        files.store(folder, &trace_name(&trace.run, kind), |path| {
            trace.save(path, reason)
        });
    }
}
