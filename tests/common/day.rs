//! A day of a busy service with 100 phases, in simulated time. Every request passes through all of them,
//! so each thread has a row for each phase, and another for its part in the units.

use std::sync::Arc;
use std::time::Duration;
use timevar_profile::raw::{PhaseRecord, Row, Section, ThreadRecord, Under, bucket_of};
use timevar_profile::{Metric, Run, Time, UnitRecord};

const PHASES: u32 = 100;
const REQUESTS_A_SECOND: f64 = 200.0;
/// A midnight, in UTC.
const START_NS: u64 = 20_000 * 86_400 * 1_000_000_000;

/// Adds calls whose lengths are spread over eight octaves, with the most in the middle.
fn add_calls(row: &mut Row, calls: f64, random: &mut fastrand::Rng) {
    let middle_ns = 2000.0 * f64::from(row.phase);
    let middle = bucket_of(middle_ns) as i32;
    let mut count = |away: i32| {
        let expected = calls * (-f64::from(away * away) / 512.0).exp() / 40.0;
        (expected + (random.f64() - 0.5) * expected.sqrt() + random.f64()) as u64
    };
    let counts = Vec::from_iter((-64..64).map(|away| ((middle + away) as u16, count(away))));
    let calls: u64 = counts.iter().map(|it| it.1).sum();
    (row.histogram).add_in_order(counts.into_iter().filter(|it| it.1 > 0));
    let (sums, ns) = (&mut row.sums, calls * middle_ns as u64);
    sums.count += calls;
    sums.user_ns += ns / 2;
    sums.sys_ns += ns / 4;
    sums.wait_ns += ns / 4;
    sums.blocked_ns += ns / 5;
    sums.preempted_ns += ns / 20;
    sums.samples += ns / 4_000_000;
    sums.metrics[Metric::PageFaults] += calls / 100;
}

fn slow_unit(start_unix_ns: u64, wall_ns: u64) -> UnitRecord {
    let part = |id| serde_json::json!({"name": format!("phase {id}"), "calls": 1, "self_ns": 123_456, "total_ns": 123_456});
    let unit = serde_json::json!({
        "name": "GET /orders/12345", "kind": "phase 1", "start_unix_ns": start_unix_ns,
        "time": Time::from_nanos(wall_ns, None, None), "phases": Vec::from_iter((1..=PHASES).map(part)),
    });
    serde_json::from_value(unit).expect("a unit")
}

/// Calls `store` with a snapshot after each interval.
pub fn simulate(threads: u64, interval: Duration, mut store: impl FnMut(&Run)) {
    let phase = |id| PhaseRecord {
        name: format!("phase {id}").into(),
        group: "default".into(),
        ..Default::default()
    };
    let mut rows = vec![Row::new(Under::Section(Section::Thread), 0)];
    for outermost in [Under::Row(0), Under::Section(Section::Unit)] {
        let request = Under::Row(rows.len() as u32);
        rows.push(Row::new(outermost, 1));
        rows.extend((2..=PHASES).map(|id| Row::new(request, id)));
    }
    let thread = |id| ThreadRecord {
        id,
        name: format!("worker-{id}"),
        count: 1,
        has_causes: true,
        rows: rows.iter().cloned().map(Arc::new).collect(),
        ..Default::default()
    };
    let slowest = Vec::from_iter((0..10).map(|at| slow_unit(START_NS, 50_000_000 + at)));
    let mut run = Run {
        id: "day".into(),
        start_unix_ns: START_NS,
        phases: (0..=PHASES).map(|id| (id, phase(id).into())).collect(),
        threads: (0..threads).map(thread).collect(),
        slowest_units: slowest.clone(),
        slowest_by_kind: slowest,
        ..Default::default()
    };
    let mut random = fastrand::Rng::with_seed(1);
    let calls = REQUESTS_A_SECOND * interval.as_secs_f64() / threads as f64;
    for _ in 0..86_400 / interval.as_secs() {
        for row in run.threads.iter_mut().flat_map(|it| &mut it.rows[1..]) {
            add_calls(Arc::make_mut(row), calls, &mut random);
        }
        for unit in &mut run.slowest_by_kind {
            unit.start_unix_ns = START_NS + run.window_ns.1;
        }
        run.window_ns.1 += interval.as_nanos() as u64;
        store(&run);
    }
}
