//! The sentences that a snapshot adds to a run when some of its figures are rougher than usual.

use crate::record::Context;
use crate::time::Nanos;
use timevar_profile::Readable;
use timevar_profile::Run;
use timevar_profile::raw::Measured;

/// With fewer kernel ticks than this in a whole run, every row's split into user and system time
/// is marked as an estimate anyway, so it does not matter when the ticks came.
const KERNEL_TICKS_THAT_MATTER: u64 = 25;

pub(super) fn of_uncut_threads(threads: usize) -> Option<String> {
    (threads > 0).then(|| {
        format!(
            "Incomplete: {threads} threads were stopped while folding, and show earlier figures."
        )
    })
}

pub(super) fn of_detached_calls(has_any: bool) -> Option<String> {
    has_any.then(|| {
        "The call tree ran out of room, so some calls stand under \"(over the limit)\" at its top. \
         The totals of the phases around those calls are too small."
            .into()
    })
}

pub(super) fn of_coarse_cpu_clock(run: &Run, context: &Context) -> Option<String> {
    let mut measured = run.threads.iter().map(|thread| thread.measured);
    (context.cpu_clock.step > Nanos::ZERO && measured.any(|it| it != Measured::Wall)).then(|| {
        format!(
            "The CPU clock moves in steps of up to {}, so CPU and waiting time are estimates \
             for calls under {}.",
            Readable(context.cpu_clock.step.to_duration()),
            Readable(context.min_cpu_interval().to_duration()),
        )
    })
}

/// `start` and `end` are those of the run, on the OS clock. If no one has yet watched for the
/// kernel's ticks, this does, which takes a few milliseconds.
pub(super) fn of_kernel_ticks(
    run: &Run,
    context: &Context,
    (start, end): (Nanos, Nanos),
) -> Option<String> {
    let rows = run.threads.iter().flat_map(|thread| &thread.rows);
    if rows.map(|row| row.sums.samples).sum::<u64>() < KERNEL_TICKS_THAT_MATTER {
        return None;
    }
    let timer = &context.kernel_timer;
    if !timer.was_watched() {
        timer.watch(context.clock.source());
    }
    (!timer.were_followed(start, end)).then(|| {
        "The timing of the kernel's ticks was not known for all of this run, so short phases' \
         system time is rough."
            .into()
    })
}
