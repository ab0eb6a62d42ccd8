//! Units by their labels, their time in a queue, and exemplars.

use std::time::Duration;
use timevar::{Profile, Unit};
use timevar_prometheus::Metrics;

/// The sum of the samples of a metric whose labels contain `label`, and how many there are.
fn sum(text: &str, metric: &str, label: &str) -> (f64, usize) {
    let is_wanted =
        |line: &&str| line.starts_with(&format!("timevar_{metric}{{")) && line.contains(label);
    let values = text.lines().filter(is_wanted);
    values.fold((0.0, 0), |(sum, count), line| {
        let value: f64 = line.rsplit(' ').next().unwrap().parse().unwrap();
        (sum + value, count + 1)
    })
}

fn unit(kind: &str, labels: &[(&str, &str)], queued_ms: Option<u64>) {
    let unit = Unit::new(kind, "a name");
    labels.iter().for_each(|it| unit.set_label(it.0, it.1));
    queued_ms.inspect(|&ms| unit.set_queued(Duration::from_millis(ms)));
}

#[test]
fn all_units_are_counted_by_their_labels_within_the_limits() {
    timevar::Builder::new().label("zone", "of the run").init();
    let metrics = Metrics::of_this_process();
    for _ in 0..2 {
        for _ in 0..100 {
            unit("request", &[("route", "/a")], Some(3));
            unit("request", &[("route", "/\"b\"\n")], None);
            unit("request", &[], Some(1));
            unit(
                "job",
                &[("zone", "own"), ("le", "x"), ("1 a", "y"), ("empty", "")],
                None,
            );
        }
        metrics.to_text();
    }
    let text = metrics.to_text();
    assert_eq!(sum(&text, "units_total", "\"request\""), (600.0, 3));
    for metric in [
        "units_total",
        "queued_units_total",
        "unit_duration_seconds_count",
    ] {
        assert_eq!(sum(&text, metric, "route=\"/a\""), (200.0, 1), "{metric}");
    }
    for (label, seconds) in [("route=\"/a\"", 0.6), ("phase=\"request\"}", 0.2)] {
        let (found, _) = sum(&text, "unit_queued_seconds_total", label);
        assert!((found / seconds - 1.0).abs() < 0.01, "{found}");
    }
    let unqueued = r#"route="/\"b\"\n""#;
    assert_eq!(sum(&text, "units_total", unqueued), (200.0, 1));
    assert_eq!(sum(&text, "unit_queued_seconds_total", unqueued).1, 0);
    let renamed = r#"zone="of the run",phase="job",unit_1_a="y",unit_le="x",unit_zone="own"}"#;
    assert_eq!(sum(&text, "units_total", renamed), (200.0, 1));

    for number in 0..3000 {
        let [x, y] = [number % 60, number / 60].map(|it| it.to_string());
        unit("cell", &[("x", &x), ("y", &y)], None);
    }
    for kind in 0..200 {
        unit(&format!("kind {kind}"), &[], None);
    }
    let text = metrics.to_text();
    assert_eq!(sum(&text, "units_total", ""), (4000.0, 601));
    assert_eq!(sum(&text, "units_total", "\"cell\""), (3000.0, 496));
    assert_eq!(sum(&text, "units_total", "unit_overflow=\"true\"").1, 2);
}

/// A run with one request of 16.8 ms, and this unit as the one that was slow lately.
fn observe(metrics: &Metrics, name: &str, start_s: u64, ms: u64) {
    let lengths = serde_json::json!([[384, 1]]);
    let row = |parent: serde_json::Value, phase| serde_json::json!({"parent": parent, "phase": phase, "count": 1, "histogram": lengths});
    let phase = |name| serde_json::json!({"name": name, "group": ""});
    let run = serde_json::json!({
        "id": "1", "program": "p", "host": "h", "pid": 1, "start_unix_ns": 1, "window_ns": [0, 1], "labels": {},
        "clock": {"name": "tsc", "hz": 2e9, "error": 0.0}, "health": {},
        "phases": {"0": phase("(unattributed)"), "1": phase("request"), "2": phase("(labels)"), "3": phase("(labels) trace_id=(other)")},
        "threads": [{"id": 1, "name": "t", "count": 1, "measured": "wall", "rows": [
            {"parent": "thread", "phase": 0}, row(0.into(), 1), row("unit".into(), 1), {"parent": 2, "phase": 2}, row(3.into(), 3),
        ]}],
        "lately_slow_units": [{
            "name": name, "kind": "request", "start_unix_ns": start_s * 1_000_000_000, "time": {"wall_ns": ms * 1_000_000},
            "labels": {"trace_id": "f".repeat(32)}, "phases": [],
        }],
    });
    let file = serde_json::json!({"format": "timevar-profile", "version": 1, "runs": [run]});
    metrics.observe(&Profile::from_json(&file.to_string()).unwrap().runs()[0]);
}

#[test]
fn an_exemplar_names_a_slow_unit_in_its_bucket_and_never_goes_back_in_time() {
    let metrics = Metrics::default();
    let exemplars = |name: &str, start_s, ms| {
        observe(&metrics, name, start_s, ms);
        let text = metrics.to_open_metrics();
        Vec::from_iter(
            text.lines()
                .filter(|it| it.contains(" # {"))
                .map(String::from),
        )
    };
    let first = exemplars("GET \"/a\"", 1000, 250);
    let (labels, trace) = (r#"{le="0.29",program="p",phase="request""#, "f".repeat(32));
    let end = format!(r#"}} 1 # {{unit="GET \"/a\"",trace_id="{trace}"}} 0.25 1000.25"#);
    assert_eq!(
        first,
        [
            format!("timevar_phase_duration_seconds_bucket{labels}{end}"),
            format!("timevar_unit_duration_seconds_bucket{labels},trace_id=\"(other)\"{end}"),
        ]
    );
    assert_eq!(exemplars("quicker", 1030, 20), first);
    assert_eq!(exemplars("earlier", 990, 900), first);
    let later = exemplars(&"é".repeat(128), 1070, 20);
    assert!(
        later[0].contains(&format!("{{unit=\"{}\",trace_id=", "é".repeat(80))),
        "{later:?}"
    );
    assert!(!metrics.to_text().contains(" # {"));
}
