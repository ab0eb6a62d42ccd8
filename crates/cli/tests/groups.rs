//! Reports that are grouped by host, or by a label of runs or of units.

mod common;

use common::*;
use serde_json::json;
use std::path::Path;

/// A run with ten requests of `ms` each, of which four have the route `/a`, and were queued for 2 ms each.
fn store(folder: &Path, id: usize, host: &str, tier: Option<&str>, ms: u64) {
    let path = folder.join(format!("{id}.json"));
    write_profile(
        &path,
        &id.to_string(),
        "",
        &[
            ("request", 10, 10 * ms),
            ("(labels)", 0, 0),
            ("(labels) route=/a", 0, 0),
        ],
    );
    edit_run(path, |run| {
        run["host"] = host.into();
        run["labels"] = tier.map_or(json!({}), |tier| json!({"tier": tier}));
        let units = |parent: serde_json::Value, phase, count: u64| json!({"parent": parent, "phase": phase, "count": count, "user_ns": count * ms * 1_000_000, "queued_units": 4, "queued_ns": 8_000_000});
        let rows = run["threads"][0]["rows"].as_array_mut().unwrap();
        rows.truncate(2);
        rows.extend([
            units("unit".into(), 1, 10),
            json!({"parent": 2, "phase": 2}),
            units(3.into(), 3, 4),
        ]);
    });
}

/// More runs than are ever kept apart: 300 quick ones on one host, and two slow ones on another.
fn fleet() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    (0..300).for_each(|id| store(folder.path(), id, "web-1", Some("stable"), 1));
    store(folder.path(), 300, "web-2", Some("=canary"), 5);
    store(folder.path(), 301, "web-2", None, 3);
    folder
}

#[test]
fn phases_and_units_are_added_up_by_host_or_by_any_label() {
    let folder = fleet();
    let rows = |key| {
        let columns = [
            "row",
            "label",
            "value",
            "count",
            "mean_ns",
            "mean_queued_ns",
        ];
        let rows = csv(&folder, &[".", "--group-by", key]);
        Vec::from_iter(rows.iter().map(|row| columns.map(|it| &*row[it]).join(" ")))
    };
    assert_eq!(
        rows("host"),
        [
            "phase host web-1 3000 1000000 ",
            "phase host web-2 20 4000000 ",
            "unit host web-1 3000 1000000 2000000",
            "unit host web-2 20 4000000 2000000",
        ]
    );
    assert_eq!(
        rows("tier")[..3],
        [
            "phase tier stable 3000 1000000 ",
            "phase tier '=canary 10 5000000 ",
            "phase tier (none) 10 3000000 ",
        ]
    );
    assert_eq!(
        rows("route"),
        [
            "unit route (none) 1812 1019868 ",
            "unit route /a 1208 1019868 2000000"
        ]
    );

    let (text, _) = succeed(&mut timevar(&folder, &["report", ".", "--view", "groups"]));
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    for row in [
        "web-2 2 80.0 ms 80.0 ms",
        "request =canary 10",
        "request /a 1,208",
    ] {
        assert!(words.contains(row), "{text}");
    }
    assert!(!text.contains("program"), "{text}");
}

#[test]
fn the_page_has_groups_only_where_a_label_differs() {
    let folder = tempfile::tempdir().unwrap();
    let has_tab = || {
        let (page, _) = succeed(&mut timevar(&folder, &["report", ".", "--format", "html"]));
        page.contains(r#""id":"groups""#)
    };
    for (id, host, expected) in [
        ("a", "web-1", false),
        ("b", "web-1", false),
        ("c", "web-2", true),
    ] {
        let path = folder.path().join(format!("{id}.json"));
        write_profile(&path, id, "", &[("request", 10, 10)]);
        edit_run(path, |run| {
            (run["host"], run["labels"]) = (host.into(), json!({}))
        });
        assert_eq!(has_tab(), expected);
    }
}

#[test]
fn a_key_that_nothing_has_or_a_format_without_groups_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    store(folder.path(), 0, "web-1", Some("stable"), 1);
    for (more, cause) in [
        (
            ["teir", "--format", "text"],
            "Their labels are: host, program, route, tier",
        ),
        (["tier", "--format", "json"], "--group-by needs"),
        (["tier", "--view", "tree"], "--group-by needs"),
    ] {
        let (code, _, said) = outcome(timevar(&folder, &["report", ".", "--group-by"]).args(more));
        assert!(code == Some(2) && said.contains(cause), "{said}");
    }
}
