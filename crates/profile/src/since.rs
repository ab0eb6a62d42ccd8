//! Subtracting an earlier snapshot of a run from a later one, to get what happened in between.
//!
//! Invariant: no figure goes below zero. Figures that cannot be subtracted, such as the longest call,
//! are left out of the result.

use crate::fields::cancel;
use crate::raw::ThreadRecord;
use crate::raw::Under;
use crate::run::Run;
use crate::values::Values;
use crate::waits::WaitTotals;
use std::collections::HashMap;
use std::sync::Arc;

/// What `later` has beyond `earlier`, which is a snapshot of the same run.
pub(crate) fn subtract(later: &Run, earlier: &Run) -> Run {
    let mut run = later.clone();
    run.window_ns.0 = earlier.window_ns.1.min(later.window_ns.1);
    run.throttled_ns = later
        .throttled_ns
        .map(|ns| ns.saturating_sub(earlier.throttled_ns.unwrap_or(0)));
    run.health.cancel(&mut { earlier.health });
    run.phases = later
        .phases
        .keys()
        .filter_map(|&phase| later.without_coverage(phase))
        .collect();
    let mut moved = Vec::new();
    for mut before in earlier.threads.iter().cloned() {
        if let Some(thread) = run.threads.iter_mut().find(|thread| thread.id == before.id) {
            cancel_threads(thread, &mut before);
        }
        if before.time().wall > 0 {
            moved.push(before);
        }
    }
    // A thread that ended between the snapshots is now part of the record of finished threads with
    // its name. If it was renamed meanwhile, it is part of another, so the others are tried next.
    // In a history all threads are in such records, and a live one that is renamed moves too.
    for same_name in [true, false] {
        for before in &mut moved {
            for group in run.threads.iter_mut().filter(|thread| thread.finished) {
                if (group.name == before.name) == same_name && before.time().wall > 0 {
                    cancel_threads(group, before);
                }
            }
        }
    }
    for row in run.threads.iter_mut().flat_map(|thread| &mut thread.rows) {
        let row = Arc::make_mut(row);
        row.extremes_ns = None;
        row.values = row
            .values
            .filter(|values| values.count > 0)
            .map(|values| Values {
                extremes: None,
                ..values
            });
    }
    run.slowest_units.clear();
    run.slowest_by_kind.clear();
    run.lately_slow_units.clear();
    run.unit_census = None;
    if let Some((code, before)) = later.code.as_ref().zip(earlier.code.as_ref()) {
        run.code = Some(code.since(before).into());
    }
    let mut waits = WaitTotals::from_iter(&later.waits);
    earlier.waits.iter().for_each(|wait| waits.subtract(wait));
    run.waits = waits.rows();
    for (phase, calls) in &mut run.omitted_calls {
        calls.cancel(
            &mut earlier
                .omitted_calls
                .get(phase)
                .copied()
                .unwrap_or_default(),
        );
    }
    run
}

/// For each call path that both threads have, subtracts the smaller figures from both.
fn cancel_threads(thread: &mut ThreadRecord, other: &mut ThreadRecord) {
    if let Some((ours, theirs)) = thread
        .run_queue_ns
        .as_mut()
        .zip(other.run_queue_ns.as_mut())
    {
        cancel(ours, theirs);
    }
    let ours: HashMap<_, u32> = thread
        .rows
        .iter()
        .map(|row| (row.parent, row.phase))
        .zip(0..)
        .collect();
    let mut matches: Vec<Option<u32>> = Vec::with_capacity(other.rows.len());
    for theirs in &mut other.rows {
        let parent = match theirs.parent {
            Under::Row(parent) => matches[parent as usize].map(Under::Row),
            section => Some(section),
        };
        let found = parent.and_then(|parent| ours.get(&(parent, theirs.phase)).copied());
        matches.push(found);
        if let Some(index) = found {
            Arc::make_mut(&mut thread.rows[index as usize]).cancel(Arc::make_mut(theirs));
        }
    }
}
