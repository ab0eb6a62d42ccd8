//! The critical path, the advice and the gate, on builds whose times are made up and so exact.

mod common;

use common::*;
use serde_json::{Value, json};
use std::path::Path;

/// A process's parent, its kind and subject, and its start and end in tenths of a second.
type Process<'a> = (u32, &'a str, &'a str, u64, u64);

/// Stores a run of make on 2 cores. Each process but a link keeps one core busy.
fn store(folder: &Path, name: &str, processes: &[Process]) {
    const TENTH: u64 = 100_000_000;
    let end = processes.iter().map(|process| process.4).max().unwrap();
    let mut all = vec![
        json!({"kind": "tool", "subject": "make", "command": "make all", "wall_ns": end * TENTH, "cpu_ns": 0, "status": 0}),
    ];
    all.extend(processes.iter().map(|&(parent, kind, subject, start, end)| {
        let wall = (end - start) * TENTH;
        let cpu = if kind == "link" { 0 } else { wall };
        json!({"parent": parent, "kind": kind, "subject": subject, "start_ns": start * TENTH, "wall_ns": wall, "cpu_ns": cpu})
    }));
    let cpu: u64 = all
        .iter()
        .filter_map(|process| process["cpu_ns"].as_u64())
        .sum();
    let command = json!({"id": name, "program": "make", "exit_code": 0, "build": {"cores": 2, "cpu_ns": cpu, "processes": all}});
    let profile =
        json!({"format": "timevar-profile", "version": 1, "runs": [], "commands": [command]});
    write(folder, name, &profile.to_string());
}

const THREE_FAULTS: [Process; 9] = [
    (0, "run", "gen.py", 0, 60),
    (0, "compile", "a.c", 60, 90),
    (0, "compile", "b.c", 60, 91),
    (0, "compile", "c.c", 90, 100),
    (0, "compile", "d.c", 91, 101),
    (0, "compile", "long.c", 100, 160),
    (0, "link", "app", 160, 200),
    (7, "partition", "lto1", 160, 180),
    (7, "partition", "lto1", 180, 200),
];

/// The first screen with single spaces, which must hold each of `parts` in this order.
fn assert_screen(processes: &[Process], parts: &[&str]) -> String {
    let scratch = tempfile::tempdir().unwrap();
    store(scratch.path(), "build.json", processes);
    let (screen, _) = succeed(&mut timevar(&scratch, &["report", "build.json"]));
    let words = Vec::from_iter(screen.split_whitespace()).join(" ");
    let mut rest = &*words;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("{part}\n{screen}"))
            .1;
    }
    words
}

#[test]
fn a_fault_with_an_exact_remedy_gets_advice_and_the_others_are_named() {
    let parts = [
        "succeeded in 20.0 s, with 24.1 s of CPU time in 10 processes: 1.2 of 2 cores",
        "run gen.py 0 6.00 s 30% compile a.c 6.00 s 3.00 s 15% compile c.c 9.00 s 1.00 s 5%",
        "compile long.c 10.0 s 6.00 s 30% link app 16.0 s 4.00 s 20%",
        "1. `link app` is a serial LTO link",
        "about 2.00 s (10%).",
        "Everything waited for `run gen.py`: it ran alone for 6.00 s",
        "Everything waited for `compile long.c`: it ran alone for 5.90 s",
    ];
    // Make does not say whether long.c needs the files before it.
    assert!(!assert_screen(&THREE_FAULTS, &parts).contains("started late"));
}

#[test]
fn idle_cores_are_named_and_a_busy_build_is_left_alone() {
    let serial = Vec::from_iter((0..10).map(|n| (0, "compile", "a.c", 10 * n, 10 * n + 10)));
    assert_screen(
        &serial,
        &[
            "1. Cores were idle",
            "with -j2.",
            "about 5.00 s (50%). Slowest",
        ],
    );
    assert_screen(&[&serial[..], &serial].concat(), &["No advice: no flag"]);
}

#[test]
fn a_link_with_lto_is_never_sent_to_another_linker() {
    let balanced = [
        (0, "link", "app", 0, 50),
        (1, "partition", "lto1", 0, 50),
        (1, "partition", "lto1", 0, 50),
    ];
    // clang optimises within the linker's own process, so its link shows no partitions.
    for link in [&balanced[..], &balanced[..1]] {
        let screen = assert_screen(link, &["Nothing else ran for 5.00 s of `link app`"]);
        assert!(!screen.contains("lld") && !screen.contains("mold"));
    }
}

#[test]
fn the_timeline_has_every_step_and_no_overlap_in_a_track() {
    let scratch = tempfile::tempdir().unwrap();
    store(scratch.path(), "build.json", &THREE_FAULTS);
    let (trace, _) = succeed(&mut timevar(
        &scratch,
        &["report", "build.json", "--format", "perfetto"],
    ));
    let trace: Value = serde_json::from_str(&trace).unwrap();
    let slices = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["ph"] == "X");
    let (mut ends, mut count) = (std::collections::BTreeMap::new(), 0);
    for slice in slices {
        let [track, start, length] =
            ["tid", "ts", "dur"].map(|key| slice[key].as_f64().unwrap() as u64);
        assert!(ends.insert(track, start + length) <= Some(start), "{slice}");
        count += 1;
    }
    // The path has five steps on one track. The seven jobs need two tracks, and make has its own.
    assert_eq!((count, ends.len()), (5 + 7 + 1, 4));
}

#[test]
fn processes_that_are_out_of_order_are_refused() {
    let scratch = tempfile::tempdir().unwrap();
    store(scratch.path(), "build.json", &[(7, "run", "x", 0, 1)]);
    let (code, _, said) = outcome(&mut timevar(&scratch, &["report", "build.json"]));
    assert!(
        code == Some(2) && said.contains("build.json: the profile is damaged"),
        "{said}"
    );
}

#[test]
fn the_gate_sees_an_added_script_and_a_link_that_became_serial() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let parallel = [
        (0, "link", "app", 0, 20),
        (1, "partition", "", 0, 20),
        (1, "partition", "", 0, 20),
    ];
    store(folder, "old", &parallel);
    store(
        folder,
        "script",
        &[&parallel[..], &[(0, "run", "a|`b`.py", 0, 10)]].concat(),
    );
    store(
        folder,
        "serial",
        &[
            (0, "link", "app", 0, 40),
            parallel[1],
            (1, "partition", "", 20, 40),
        ],
    );
    let gate = |new, more: &[&str]| {
        outcome(timevar(folder, &["diff", "old", new, "--fail-over", "5%"]).args(more))
    };
    let codes = |new| {
        ["cpu", "wall", "critical-path", "p99"]
            .map(|measure| gate(new, &["--measure", measure]).0.unwrap())
    };
    assert_eq!(
        [codes("script"), codes("serial")],
        [[1, 0, 0, 2], [0, 1, 1, 2]]
    );
    let (_, markdown, _) = gate("script", &["--format", "markdown"]);
    assert!(markdown.starts_with("**Gate: failed.**"), "{markdown}");
    assert!(
        markdown.contains("\n| `run a¦'b'.py` | 0 | 1.00 s | +1.00 s | new |"),
        "{markdown}"
    );

    write_profile(folder.join("passes"), "id", "a.c", &[("parse", 1, 10)]);
    let (code, _, said) = gate("passes", &[]);
    assert!(
        code == Some(2) && said.contains("only some runs are of whole builds"),
        "{said}"
    );
}

#[test]
fn a_gate_on_noisy_runs_is_inconclusive() {
    let scratch = tempfile::tempdir().unwrap();
    for (name, end) in [
        ("old/1/b", 90),
        ("old/2/b", 110),
        ("new/1/b", 100),
        ("new/2/b", 120),
    ] {
        store(scratch.path(), name, &[(0, "compile", "a.c", 0, end)]);
    }
    let (printed, _) = succeed(&mut timevar(
        &scratch,
        &["diff", "old", "new", "--fail-over", "5%"],
    ));
    assert!(
        printed.contains("Gate: inconclusive.") && printed.contains("about 17 runs a side"),
        "{printed}"
    );
}

#[test]
fn the_gate_can_hold_a_phases_p99() {
    let scratch = tempfile::tempdir().unwrap();
    // A bucket that is 16 higher holds calls that are twice as long.
    for (name, slow_bucket) in [("old", 320), ("new", 336)] {
        let path = scratch.path().join(name);
        write_profile(&path, name, "a.c", &[("parse", 100, 50)]);
        edit_run(path, |run| {
            let row = &mut run["threads"][0]["rows"][1];
            (row["histogram"], row["extremes_ns"]) =
                (json!([[300, 95], [slow_bucket, 5]]), json!([1, 9_000_000]));
        });
    }
    let gate = |more: &[&str]| {
        outcome(timevar(&scratch, &["diff", "old", "new", "--fail-over", "50%"]).args(more)).0
    };
    let gates: [&[&str]; 4] = [
        &["--phase", "parse"],
        &["--phase", "parse", "--measure", "p99"],
        &["--phase", "misspelt", "--measure", "p99"],
        &["--measure", "p99"],
    ];
    assert_eq!(gates.map(gate), [0, 1, 2, 2].map(Some));
}
