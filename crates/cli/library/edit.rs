//! Changes that the GCC plugin makes to its run before that is stored.
//!
//! Invariant: none of them changes the total time of the run, or of any unit.

use std::cmp::Reverse;
use std::sync::Arc;
use timevar_profile::raw::{PhaseRecord, Row, Sums, Under};
use timevar_profile::{Metric, Run};

/// Makes a run of hundreds of phases quick to store and to read. Each unit lists only its `most`
/// slowest phases, and each phase at most as many stretches in which it was open.
pub fn shorten(run: &mut Run, most: usize) {
    for unit in run.slowest_units.iter_mut().chain(&mut run.slowest_by_kind) {
        unit.phases.sort_by_key(|phase| Reverse(phase.self_ns));
        unit.phases.truncate(most);
    }
    for phase in run.phases.values_mut() {
        Arc::make_mut(phase).coverage.join_closest(most);
    }
}

/// Moves `share` of the self time of the phase `from` to a new phase `to`, within it in the call
/// tree, and marks both as estimates. `note` tells the reader of a report so.
pub fn split_phase(run: &mut Run, from: &str, to: &str, share: f64, note: &str) {
    let Some((&old, record)) = run.phases.iter().find(|(_, record)| *record.name == *from) else {
        return;
    };
    let new = run.phases.keys().next_back().map_or(0, |last| last + 1);
    let record = PhaseRecord {
        name: to.into(),
        group: record.group.clone(),
        ..PhaseRecord::default()
    };
    run.phases.insert(new, record.into());
    run.notes.push(note.into());
    let part = |all: u64| ((all as f64 * share) as u64).min(all);
    for thread in &mut run.threads {
        let is_split = |row: &Arc<Row>| row.phase == old && row.parent == Under::Row(0);
        let Some(index) = thread.rows.iter().position(is_split) else {
            continue;
        };
        let row = Arc::make_mut(&mut thread.rows[index]);
        let mut moved = Row::new(Under::Row(index as u32), new);
        moved.sums = Sums {
            user_ns: part(row.sums.user_ns),
            sys_ns: part(row.sums.sys_ns),
            wait_ns: part(row.sums.wait_ns),
            blocked_ns: part(row.sums.blocked_ns),
            preempted_ns: part(row.sums.preempted_ns),
            ..Sums::default()
        };
        for faults in [Metric::PageFaults, Metric::MajorFaults] {
            moved.sums.metrics[faults] = part(row.sums.metrics[faults]);
        }
        row.sums.cancel(&mut { moved.sums });
        moved.sums.uncounted = 1;
        for sums in [&mut row.sums, &mut moved.sums] {
            sums.metrics[Metric::Sampled] = sums.time(thread.measured).wall().as_nanos() as u64;
            sums.metrics[Metric::SharedFaults] = sums.metrics[Metric::PageFaults];
            sums.metrics[Metric::SharedWaiting] = sums.wait_ns;
        }
        thread.rows.push(moved.into());
    }
}
