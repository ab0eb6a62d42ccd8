//! The numbers in the exposition, against numbers that the tests chose.

use std::time::Duration;
use timevar::{Counter, Phase, Profile};
use timevar_prometheus::Metrics;

fn observed(profiles: &[&Profile]) -> String {
    let metrics = Metrics::default();
    for run in profiles.iter().flat_map(|profile| profile.runs()) {
        metrics.observe(run);
    }
    metrics.to_text()
}

/// The samples of a metric whose labels contain `label`, as the labels and the value.
fn samples<'a>(text: &'a str, metric: &str, label: &str) -> Vec<(&'a str, f64)> {
    let sample = |line: &'a str| {
        let (labels, value) = line
            .strip_prefix(metric)?
            .strip_prefix('{')?
            .rsplit_once(' ')?;
        labels
            .contains(label)
            .then(|| (labels, value.parse().unwrap()))
    };
    text.lines().filter_map(sample).collect()
}

fn value(text: &str, metric: &str, label: &str) -> Option<f64> {
    samples(text, metric, label).first().map(|sample| sample.1)
}

/// Upper bounds, with the calls up to each.
fn buckets(text: &str, phase: &str) -> Vec<(f64, f64)> {
    let bound = |labels: &str| labels.split('"').nth(1).unwrap().parse().unwrap();
    let label = format!("phase=\"{phase}\"");
    let samples = samples(text, "timevar_phase_duration_seconds_bucket", &label);
    samples
        .iter()
        .map(|&(labels, calls)| (bound(labels), calls))
        .collect()
}

/// Interpolates within a bucket, as `histogram_quantile` does.
fn quantile(buckets: &[(f64, f64)], share: f64) -> f64 {
    let rank = share * buckets.last().unwrap().1;
    let at = buckets.iter().position(|bucket| bucket.1 >= rank).unwrap();
    let (low, high) = (
        at.checked_sub(1).map_or((0.0, 0.0), |at| buckets[at]),
        buckets[at],
    );
    low.0 + (high.0 - low.0) * (rank - low.1) / (high.1 - low.1)
}

#[test]
fn quantiles_are_true_at_every_scale_and_powers_of_ten_stay_bounds() {
    timevar::init();
    // Calls that all have one length are the worst case for interpolation.
    let lengths = Vec::from_iter((0..300).map(|step| 50e-9 * 1.073f64.powi(step)));
    for &length in &lengths {
        Phase::new(&format!("{length}")).add_time(Duration::from_secs_f64(length), None);
    }
    // The length of each of 1,000 calls, shortest first, with the long tail that real calls have.
    let exponential = |call: u32| -4e-3 * (1.0 - f64::from(call) / 1001.0).ln();
    for call in 1..=1000 {
        Phase::new("spread").add_time(Duration::from_secs_f64(exponential(call)), None);
    }
    let text = observed(&[&timevar::snapshot()]);
    for length in lengths {
        let buckets = buckets(&text, &format!("{length}"));
        for share in [0.01, 0.5, 0.99] {
            let found = quantile(&buckets, share);
            assert!((found / length - 1.0).abs() < 0.25, "{found} for {length}");
        }
        assert!(
            buckets.len() <= 132 && (length < 1e-3 || buckets.len() <= 72),
            "{length}"
        );
    }
    let spread = buckets(&text, "spread");
    for call in [500, 900, 990] {
        let found = quantile(&spread, f64::from(call) / 1000.0);
        assert!(
            (found / exponential(call) - 1.0).abs() < 0.05,
            "{call}: {found}"
        );
    }
    let bounds = samples(&text, "timevar_phase_duration_seconds_bucket", "\"spread\"");
    for released in [
        "0.000001", "0.00001", "0.0001", "0.001", "0.01", "0.1", "1.0", "10.0",
    ] {
        let label = format!("le=\"{released}\"");
        assert!(
            bounds.iter().any(|bound| bound.0.starts_with(&label)),
            "{released}: {bounds:?}"
        );
    }
}

#[test]
fn amounts_and_levels_have_their_values_in_any_order_of_observation() {
    timevar::init();
    let [emitted, in_flight, backlog] = ["emitted", "in flight", "backlog"].map(Counter::new);
    emitted.add(4000);
    in_flight.add(5);
    backlog.set(900);
    let earlier = timevar::snapshot();
    emitted.add(242);
    in_flight.add(-8);
    backlog.set(-317);
    let later = timevar::snapshot();
    let text = observed(&[&earlier, &later, &earlier, &later, &earlier]);
    let amounts = |name| {
        [
            "timevar_phase_added_total",
            "timevar_phase_subtracted_total",
        ]
        .map(|metric| value(&text, metric, name))
    };
    assert_eq!(amounts("\"emitted\""), [Some(4242.0), Some(0.0)]);
    assert_eq!(amounts("\"in flight\""), [Some(5.0), Some(8.0)]);
    assert_eq!(amounts("\"backlog\""), [None, None]);
    assert_eq!(
        value(&text, "timevar_phase_level", "\"backlog\""),
        Some(-317.0)
    );
    assert!(text.contains("\n# TYPE timevar_phase_level gauge\n"));
    assert!(text.contains("\n# TYPE timevar_phase_added_total counter\n"));
}

/// A finished run with one thread for each of `run_queues`.
fn finished_run(id: u64, throttled_ns: u64, run_queues: &[Option<u64>]) -> Profile {
    let threads = run_queues.iter().enumerate().map(|(id, run_queue_ns)| {
        serde_json::json!({
            "id": id, "name": "worker", "count": 1, "measured": "user_and_system", "run_queue_ns": run_queue_ns,
            "rows": [{"parent": "thread", "phase": 0, "user_ns": 1000}],
        })
    });
    let run = serde_json::json!({
        "id": id.to_string(), "program": "p", "host": "h", "pid": id, "start_unix_ns": id, "window_ns": [0, 1000],
        "finished": true, "clock": {"name": "tsc", "hz": 2e9, "error": 0.0}, "health": {}, "labels": {}, "throttled_ns": throttled_ns,
        "phases": {"0": {"name": "(unattributed)", "group": "default"}}, "threads": Vec::from_iter(threads),
    });
    let file = serde_json::json!({"format": "timevar-profile", "version": 1, "runs": [run]});
    Profile::from_json(&file.to_string()).unwrap()
}

#[test]
fn a_server_that_starts_from_an_archive_has_the_same_waits_as_one_that_saw_the_runs() {
    const SECOND: u64 = 1_000_000_000;
    let first = finished_run(1, SECOND, &[Some(2 * SECOND), None]);
    let second = finished_run(2, 4 * SECOND, &[Some(8 * SECOND), Some(16 * SECOND)]);
    let archived = |profiles: [&Profile; 2]| {
        let runs = profiles
            .into_iter()
            .flat_map(|profile| profile.runs().to_vec());
        Profile::from_json(&Profile::from_iter(runs).collapsed().to_json()).unwrap()
    };
    let at_once = archived([&first, &second]);
    let in_turn = archived([&first.collapsed(), &second]);
    for profiles in [&[&first, &second][..], &[&at_once], &[&in_turn]] {
        let text = observed(profiles);
        assert_eq!(
            [
                "timevar_run_queue_seconds_total",
                "timevar_throttled_seconds_total"
            ]
            .map(|metric| value(&text, metric, "\"p\"")),
            [Some(26.0), Some(5.0)]
        );
    }
}

#[test]
fn estimates_and_calls_too_short_to_time_have_series_of_their_own() {
    let stored = r#"{"format": "timevar-profile", "version": 1, "runs": [{
        "id": "1", "program": "p", "host": "h", "pid": 1, "start_unix_ns": 0, "window_ns": [0, 1], "labels": {},
        "clock": {"name": "tsc", "hz": 2e9, "error": 0.0, "read_ns": 10}, "health": {},
        "phases": {"0": {"name": "(unattributed)", "group": ""}, "1": {"name": "run", "group": ""},
                   "2": {"name": "lookup", "group": ""}, "3": {"name": "tiny", "group": ""}},
        "threads": [{"id": 1, "name": "main", "count": 1, "measured": "user_and_system", "rows": [
            {"parent": "thread", "phase": 0},
            {"parent": 0, "phase": 1, "count": 1, "user_ns": 5000, "sampled_ns": 4000},
            {"parent": 1, "phase": 2, "count": 900, "user_ns": 4000, "untimed_calls": 800},
            {"parent": 0, "phase": 3, "count": 20000, "user_ns": 400000}]}]}]}"#;
    let text = observed(&[&Profile::from_json(stored).unwrap()]);
    let series = |metric| ["run", "lookup", "tiny"].map(|phase| value(&text, metric, phase));
    assert_eq!(
        series("timevar_phase_untimed_calls_total"),
        [Some(0.0), Some(800.0), None]
    );
    assert_eq!(
        series("timevar_phase_too_short_calls_total"),
        [None, None, Some(20_000.0)]
    );
}

#[test]
fn a_future_has_its_polls_its_long_polls_and_its_delay() {
    use std::task::{Context, Waker};
    timevar::init();
    for ms in [0, 12] {
        let sleeps = async move { std::thread::sleep(Duration::from_millis(ms)) };
        let future = std::pin::pin!(timevar::Timed::timed(sleeps, "handler"));
        std::thread::sleep(Duration::from_millis(30));
        assert!(
            future
                .poll(&mut Context::from_waker(Waker::noop()))
                .is_ready()
        );
    }
    let text = observed(&[&timevar::snapshot()]);
    let total = |name| value(&text, &format!("timevar_phase_{name}_total"), "\"handler\"").unwrap();
    assert_eq!(total("polls"), 2.0);
    assert!(
        total("long_polls") >= 1.0 && total("wake_delay_seconds") >= 0.059,
        "{text}"
    );
}

/// A run whose one phase has been blocked for `seconds`, with the weights of its kinds of wait.
fn blocked_run(seconds: u64, marked_seconds: u64, weights: &[(&str, u64)]) -> Profile {
    let ns = |seconds| seconds * 1_000_000_000u64;
    let wait = |&(kind, weight): &(&str, u64)| serde_json::json!({"phase": "serve", "kind": kind, "ns": weight});
    let marked = serde_json::json!({"phase": "serve", "kind": "lock", "is_marked": true, "ns": ns(marked_seconds)});
    let run = serde_json::json!({
        "id": "1", "program": "p", "host": "h", "pid": 1, "start_unix_ns": 0, "window_ns": [0, ns(seconds)],
        "clock": {"name": "tsc", "hz": 2e9, "error": 0.0}, "health": {}, "labels": {},
        "phases": {"0": {"name": "(unattributed)", "group": ""}, "1": {"name": "serve", "group": ""}},
        "threads": [{"id": 1, "name": "t", "count": 1, "measured": "user_and_system", "has_causes": true, "rows": [
            {"parent": "thread", "phase": 0},
            {"parent": 0, "phase": 1, "count": 1, "wait_ns": ns(seconds), "blocked_ns": ns(seconds)},
        ]}],
        "waits": Vec::from_iter(weights.iter().map(wait).chain([marked])),
    });
    let file = serde_json::json!({"format": "timevar-profile", "version": 1, "runs": [run]});
    Profile::from_json(&file.to_string()).unwrap()
}

#[test]
fn kinds_of_wait_never_add_up_to_more_than_the_blocked_time() {
    let profiles = [
        blocked_run(10, 0, &[("socket", 1)]),
        // The estimate of the socket falls to 3 s.
        blocked_run(12, 0, &[("socket", 1), ("file", 3)]),
        blocked_run(16, 3, &[("socket", 2), ("file", 11), ("marked", 3)]),
        blocked_run(100, 4, &[("socket", 24), ("file", 72), ("marked", 4)]),
    ];
    let after = |count| {
        let seen = profiles.iter().take(count).chain(&profiles[..1]);
        let text = observed(&Vec::from_iter(seen));
        ["socket", "file", "lock"]
            .map(|kind| value(&text, "timevar_phase_wait_seconds_total", kind).unwrap_or(0.0))
    };
    let expected = [
        [10.0, 0.0, 0.0],
        [10.0, 2.0, 0.0],
        [10.0, 3.0, 3.0],
        [24.0, 72.0, 4.0],
    ];
    assert_eq!([1, 2, 3, 4].map(after), expected);
}
