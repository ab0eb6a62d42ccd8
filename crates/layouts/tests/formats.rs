//! Each layout, to the character, on profiles with round figures.

use serde_json::{Value, json};
use timevar::Profile;
use timevar_layouts::render;

const MS: u64 = 1_000_000;

fn report(layout: &str, measured: &str, phases: Value, rows: Value) -> Vec<String> {
    let run = json!({
        "id": "1", "program": "p", "host": "h", "pid": 1, "start_unix_ns": 0, "window_ns": [0, 1], "labels": {},
        "clock": {"name": "tsc", "hz": 2e9, "error": 0.0, "read_ns": 10}, "health": {}, "phases": phases,
        "threads": [{"id": 1, "name": "main", "count": 1, "measured": measured, "rows": rows}],
    });
    let profile = Profile::from_json(
        &json!({"format": "timevar-profile", "version": 1, "runs": [run]}).to_string(),
    );
    render(&profile.unwrap(), layout)
        .unwrap()
        .lines()
        .map(Into::into)
        .collect()
}

/// Phase 0 is the root. A name that starts with `?` is not declared.
fn table(lines: &[(&str, &str, Option<u32>)]) -> Value {
    let phase = |&(name, group, parent): &(&str, &str, Option<u32>)| json!({"name": name.trim_start_matches('?'), "group": group, "parent": parent, "declared": !name.starts_with('?')});
    Value::Object(
        [("?(unattributed)", "", None)]
            .iter()
            .chain(lines)
            .map(phase)
            .enumerate()
            .map(|(id, phase)| (id.to_string(), phase))
            .collect(),
    )
}

fn gcc(layout: &str, measured: &str, phase_ms: u64) -> Vec<String> {
    let phases = [
        ("total time", "", None),
        ("phase parsing", "", Some(1)),
        ("A", "", None),
        ("B", "", None),
        ("C", "", None),
        ("tiny", "", None),
        ("?mine", "", None),
    ];
    let rows = json!([
        {"parent": "thread", "phase": 0},
        {"parent": 0, "phase": 3, "count": 1, "user_ns": 3000 * MS, "bytes": 10_240},
        {"parent": 1, "phase": 4, "count": 1, "user_ns": 1000 * MS, "sys_ns": 2000 * MS},
        {"parent": 2, "phase": 5, "count": 1, "wait_ns": 4000 * MS, "bytes": 32},
        {"parent": 0, "phase": 6, "count": 1, "user_ns": 4 * MS},
        {"parent": 0, "phase": 7, "count": 1},
        {"parent": "span", "phase": 1, "count": 1, "user_ns": 4000 * MS, "sys_ns": 2000 * MS, "wait_ns": 4000 * MS, "bytes": 20_480},
        {"parent": "span", "phase": 2, "count": 1, "wait_ns": phase_ms * MS},
    ]);
    report(layout, measured, table(&phases), rows)
}

#[test]
fn gcc_with_details_and_client_items() {
    let expected = [
        "",
        "Time variable                                   usr           sys          wall           GGC",
        "GCC items:",
        " phase parsing                      :   0.00 (  0%)   0.00 (  0%)   2.50 ( 25%)     0  (  0%)",
        " A                                  :   3.00 ( 75%)   0.00 (  0%)   3.00 ( 30%)    10k ( 50%)",
        " `- B                               :   1.00 ( 25%)   2.00 (100%)   3.00 ( 30%)     0  (  0%)",
        " B                                  :   1.00 ( 25%)   2.00 (100%)   3.00 ( 30%)     0  (  0%)",
        " `- C                               :   0.00 (  0%)   0.00 (  0%)   4.00 ( 40%)    32  (  0%)",
        " C                                  :   0.00 (  0%)   0.00 (  0%)   4.00 ( 40%)    32  (  0%)",
        "Client items:",
        " mine                               :   0.00 (  0%)   0.00 (  0%)   0.00 (  0%)     0  (  0%)",
        " TOTAL                              :   4.00          2.00         10.00           20k",
    ];
    assert_eq!(gcc("gcc-details", "user_and_system", 2500), expected);
}

#[test]
fn gcc_with_wall_time_only_and_phases_that_exceed_the_total() {
    let lines = gcc("gcc", "wall", 10_100);
    assert_eq!(
        lines[1],
        format!("{:<35}{:>16}{:>14}", "Time variable", "wall", "GGC")
    );
    let expected = [
        " TOTAL                              :  10.00           20k",
        "Timing error: total of phase timers exceeds total time.",
        "wall      10100000000 >   10000000000",
    ];
    assert_eq!(lines[lines.len() - 3..], expected);
    assert!(
        gcc("tree", "wall", 10_100)
            .contains(&"Overlap: the parts of \"total time\" took 100 ms more than it did.".into())
    );
}

#[test]
fn coreclr_with_a_family_and_slop() {
    let phases = [
        ("P", "", None),
        ("a", "", Some(1)),
        ("b", "", Some(1)),
        ("z", "", None),
        ("?method", "", None),
        ("?(slop)", "", None),
        ("?(size)", "", None),
    ];
    let row = |parent: Value, phase: u32, count: u64, ms: u64| json!({"parent": parent, "phase": phase, "count": count, "user_ns": ms * MS, "extremes_ns": [0, ms * MS * 3 / 4]});
    let rows = json!([
        row("unit".into(), 5, 2, 50),
        row(0.into(), 1, 0, 30), row(0.into(), 2, 2, 10), row(0.into(), 3, 3, 20), row(0.into(), 4, 2, 17), row(0.into(), 6, 2, 3),
        {"parent": 0, "phase": 7, "values": {"count": 2, "sum": 25, "extremes": [5, 20], "last": [0, 5]}},
    ]);
    let expected = [
        "JIT Compilation time report:",
        "  Compiled 2 methods.",
        "  Compiled 25 bytecodes total (20 max,    12.50 avg).",
        "  Time: total:    100.000 Mcycles/    50.000 ms",
        "          max:     75.000 Mcycles/    37.500 ms",
        "          avg:     50.000 Mcycles/    25.000 ms",
        "",
        "  Total time by phases:",
        "     PHASE                          inv/meth   Mcycles    time (ms)  % of total    max (ms)",
        "     ---------------------------------------------------------------------------------------",
        "     P                                0.00       60.00      30.000      60.00%      22.500",
        "       a                                1.00       20.00      10.000      20.00%       7.500",
        "       b                                1.50       40.00      20.000      40.00%      15.000",
        "     z                                1.00       34.00      17.000      34.00%      12.750",
        "",
        "  'End phase slop' should be very small (if not, there's unattributed time):     6.000 Mcycles = 6.0% of total.",
        "",
        "",
    ];
    assert_eq!(report("coreclr", "wall", table(&phases), rows), expected);
    assert_eq!(
        report("coreclr", "wall", table(&phases), json!([])),
        [expected[0], "  Compiled 0 methods."]
    );
}

#[test]
fn cacao_against_a_measured_total_and_a_sum() {
    let phases = [
        ("parse", "jit", Some(3)),
        ("idle", "jit", Some(3)),
        ("total", "jit", None),
        ("mark", "gc", Some(6)),
        ("sweep", "gc", Some(6)),
        ("sum", "gc", None),
        ("alone", "new", None),
    ];
    let span = |phase: u32, us: u64| json!({"parent": "span", "phase": phase, "count": 1, "user_ns": us * 1000, "wait_ns": MS});
    let expected = [
        "         250 usec  25% parse",
        "           0 usec   0% idle",
        "        1000 usec      total",
        "",
        "          30 usec  75% mark",
        "          10 usec  25% sweep",
        "          40 usec      sum",
        "",
        "           0 usec      alone",
        "",
    ];
    assert_eq!(
        report(
            "cacao",
            "cpu",
            table(&phases),
            json!([span(1, 250), span(3, 1000), span(4, 30), span(5, 10)])
        ),
        expected
    );
}

#[test]
fn notes_name_the_estimates_and_the_calls_that_are_too_short() {
    let phases = ["method", "lookup", "tiny", "plain"].map(|name| (name, "", None));
    let rows = json!([
        {"parent": "thread", "phase": 0},
        {"parent": 0, "phase": 1, "count": 1, "user_ns": 9 * MS, "sampled_ns": 8 * MS},
        {"parent": 1, "phase": 2, "count": 900, "user_ns": 8 * MS, "untimed_calls": 800},
        {"parent": 0, "phase": 3, "count": 100_000, "user_ns": 7 * MS},
        {"parent": 0, "phase": 4, "count": 1, "user_ns": 6 * MS},
        {"parent": "unit", "phase": 1, "count": 1, "user_ns": 17 * MS},
    ]);
    for layout in ["gcc", "gcc-details", "coreclr", "cacao"] {
        let lines = report(layout, "user_and_system", table(&phases), rows.clone());
        assert_eq!(
            lines[lines.len() - 3..],
            [
                "Times are estimated from samples for method, lookup.",
                "Shares may be over 3 points out for method, lookup.",
                "Calls are too short to time well in tiny."
            ],
            "{layout}"
        );
    }
}
