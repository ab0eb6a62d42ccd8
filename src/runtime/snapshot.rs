//! Snapshots of the process's run, with what only the runtime knows added to them. Any thread may
//! take one.

use super::local;
use super::settings::ClockMode;
use super::state::Runtime;
use crate::fold::RunTotals;
use crate::os;
use crate::record::{CpuMode, pending_futures};
use std::time::Duration;
use timevar_profile::raw::sort_by_key;
use timevar_profile::{Profile, Run};

/// How long a snapshot waits for a thread that is stopped in the middle of a fold.
pub(super) const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(10);

const MAX_LISTED_FUTURES: usize = 1000;

/// A snapshot, with something that is taken from the run's totals at the same instant.
pub(crate) fn take_with<R>(
    runtime: &Runtime,
    take: impl FnOnce(&mut RunTotals) -> R,
) -> (Profile, R) {
    local::update_cpu_time();
    timevar_profile::without_cancellation(|| {
        let (run, taken) = runtime.engine.snapshot_and(SNAPSHOT_PATIENCE, take);
        runtime.unit_log.deliver(&runtime.engine);
        (describe(runtime, run), taken)
    })
}

/// Adds the labels, and notes on how this process had to be measured.
pub(super) fn describe(runtime: &Runtime, mut run: Run) -> Profile {
    let (settings, context) = (runtime.settings(), runtime.context());
    run.labels.clone_from(&settings.labels);
    let scheduled = Some(runtime.store_wait_ns.get()).filter(|&wait| wait > 0 && !run.finished);
    run.interval_ns = (settings.interval.map(|it| it.as_nanos() as u64)).or(scheduled);
    // A forked child may never poll the futures that it has inherited.
    let (clock, run_ns) = (&context.clock, run.window_ns.1);
    let futures =
        pending_futures(clock.stamp()).map(|(phase, age)| (phase, clock.rate().nanos(age).0));
    let mut futures =
        Vec::from_iter(futures.filter(|(_, age_ns)| !runtime.is_forked || *age_ns <= run_ns));
    sort_by_key(&mut futures, |&(_, age_ns)| std::cmp::Reverse(age_ns));
    let oldest = futures.into_iter().take(MAX_LISTED_FUTURES);
    run.pending_futures = oldest
        .map(|(phase, age_ns)| (phase.name().into(), age_ns))
        .collect();
    let throttled = runtime.throttling.so_far(os::throttled_times);
    run.throttled_ns = throttled.map(|time| time.0);
    if !context.clock.uses_counter() && settings.clock != ClockMode::Os {
        let objection = runtime.process.objection_to_counter;
        let reason = objection.unwrap_or("the counter strayed from it");
        let note = format!("Fell back to the OS clock: {reason}.");
        run.notes.push(note);
    }
    if settings.tuning.cpu != CpuMode::WallOnly
        && context.kernel_timer.known_period().is_some()
        && !os::ticks_are_periodic()
    {
        let note = "This kernel's ticks are not periodic, so short phases' system time is rough.";
        run.notes.push(note.into());
    }
    runtime.add_inside(&mut run);
    if let Some(amend) = settings.amend {
        amend(&mut run);
    }
    Profile::from_iter([run])
}
