//! Tables in every layout, damaged, and written by several processes at once.

use super::read;
use crate::import::contents::Contents;
use proptest::prelude::*;
use std::path::Path;
use timevar_profile::{Profile, Run};

const OLD_HEADING: &str = "Execution times (seconds)";
const HEADING: &str =
    "Time variable                                   usr           sys          wall           GGC";
const WALL_HEADING: &str = "Time variable                                  wall           GGC";

/// A line of a table, with its name padded to `width`.
fn line(name: &str, width: usize, cells: &str) -> String {
    format!(" {name:width$}:{cells}")
}

fn only_table(lines: &[String]) -> Profile {
    let log = lines.join("\n");
    let Contents { runs, faults, .. } = read(log.as_bytes(), Path::new("log")).unwrap();
    assert!(runs.len() == 1 && faults.is_empty(), "{faults:?}\n{log}");
    runs[0].profile()
}

/// The wall and user self time of each row in milliseconds, and its bytes.
fn rows(profile: &Profile) -> Vec<(&str, u128, Option<u128>, u64)> {
    let rows = profile.paths().iter().chain([profile.unattributed()]);
    rows.map(|row| {
        let time = row.self_time();
        (
            row.name(),
            time.wall().as_millis(),
            time.user().map(|user| user.as_millis()),
            row.bytes(),
        )
    })
    .collect()
}

/// The same table as GCC 4, 7, 9 and 12 print it. One name is too long for the early layouts.
fn layouts() -> [Vec<String>; 4] {
    let labelled = "   0.34 (92%) usr   0.06 (67%) sys   0.41 (84%) wall    6168 kB (68%) ggc";
    let shares = "   0.34 ( 92%)   0.06 ( 67%)   0.41 ( 84%)";
    let table = |heading: &str, width, cells: &str, memory: &str| {
        vec![
            heading.into(),
            line("tree PRE", width, cells),
            line("tree loop invariant motion", width, cells),
            line(
                "TOTAL",
                width,
                &format!("   0.70          0.12          0.90        {memory}"),
            ),
        ]
    };
    [
        table(OLD_HEADING, 22, labelled, "12340 kB"),
        table(OLD_HEADING, 24, labelled, "12340 kB"),
        table(
            HEADING,
            35,
            &format!("{shares}    6168 kB ( 68%)"),
            "12340 kB",
        ),
        table(HEADING, 35, &format!("{shares}  6168k ( 68%)"), "12340k"),
    ]
}

#[test]
fn each_layout_gives_the_same_figures_however_it_is_pasted() {
    let pastes: [fn(usize, &str) -> String; 16] = [
        |at, line| format!("{line}{}", if at == 0 { "  ← größer" } else { "" }),
        |at, line| {
            format!(
                "{}{line}",
                if at == 0 {
                    "+ grep 'Execution times (seconds)' log\n"
                } else {
                    ""
                }
            )
        },
        |_, line| line.into(),
        |at, line| format!("{}{line}", if at == 0 { "  " } else { "" }),
        |at, line| format!("{}{line}", if at == 0 { "" } else { "  " }),
        |at, line| format!("{}{line}", if at == 0 { "My build says: " } else { "" }),
        |at, line| format!("[{}/200] {line}", 98 + at),
        |at, line| format!("#7 {}.25 {line}", 8 + at),
        |at, line| format!("Jan 31 00:00:0{at}.25 {line}"),
        |at, line| format!("[job-{}] {line}", if at == 1 { "b" } else { "a" }),
        |_, line| format!("> {line}"),
        |_, line| line.replace("   ", "\t"),
        |_, line| Vec::from_iter(line.split_whitespace()).join(" "),
        |at, line| {
            format!(
                "{}{line}{}",
                if at == 0 { "```" } else { "" },
                if at == 3 { "```" } else { "" }
            )
        },
        |at, line| {
            format!(
                "{line}{}",
                if at == 1 {
                    "  # note: 30% too slow"
                } else {
                    ""
                }
            )
        },
        |at, line| format!("{line}{}", if at == 3 { " (Mine)" } else { "" }),
    ];
    for table in layouts() {
        for paste in pastes {
            let pasted = Vec::from_iter(table.iter().enumerate().map(|(at, line)| paste(at, line)));
            let right = [
                ("tree PRE", 410, Some(340), 6168 << 10),
                ("tree loop invariant motion", 410, Some(340), 6168 << 10),
                ("(unattributed)", 80, Some(20), 4 << 10),
            ];
            assert_eq!(rows(&only_table(&pasted)), right, "{pasted:#?}");
        }
    }
}

#[test]
fn figures_that_touch_are_told_apart() {
    let total = line(
        "TOTAL",
        35,
        "1234.50      12345.00      10000.01           12M",
    );
    let profile = only_table(&[HEADING.into(), total]);
    assert_eq!(
        rows(&profile),
        [("(unattributed)", 10_000_010, Some(1_234_500), 12 << 20)]
    );
}

#[test]
fn a_single_time_is_user_time_or_wall_time_as_the_table_says() {
    let cases = [
        (
            OLD_HEADING,
            24,
            "   0.41 (84%) usr       2 kB (0%) ggc",
            Some(410),
        ),
        (HEADING, 35, "   0.41 ( 84%)     2k (  0%)", Some(410)),
        (WALL_HEADING, 35, "   0.41 ( 84%)     2k (  0%)", None),
    ];
    for (heading, width, cells, user) in cases {
        let total = line("TOTAL", width, "   0.41           2k");
        let profile = only_table(&[heading.into(), line("tree PRE", width, cells), total]);
        assert_eq!(rows(&profile)[0], ("tree PRE", 410, user, 2048));
        assert_eq!(profile.is_user_time_only(), user.is_some());
    }
}

#[test]
fn the_timers_of_modules_overlap_the_other_rows() {
    let names = [
        "module import",
        "module export",
        "module mapper",
        "parser (global)",
    ];
    let mut table = vec![WALL_HEADING.into()];
    table.extend(names.map(|name| line(name, 35, "   0.30 (100%)     0  (  0%)")));
    table.push(line("TOTAL", 35, "   0.30           0"));
    let profile = only_table(&table);
    assert_eq!(profile.total_time().wall().as_millis(), 300);
    assert_eq!(
        profile
            .phase("module export")
            .unwrap()
            .total_time()
            .wall()
            .as_millis(),
        300
    );
}

#[test]
fn a_total_that_is_cut_off_is_not_read_as_a_shorter_one() {
    let [.., mut table] = layouts();
    for cells in [
        "   0.70          0.12",
        "   0.70          0",
        "   0.70   0.12   0.90",
    ] {
        table[3] = line("TOTAL", 35, cells);
        let log = read(table.join("\n").as_bytes(), Path::new("log")).unwrap();
        assert_eq!((log.runs.len(), log.faults.len()), (0, 1), "{cells}");
    }
}

#[test]
fn another_tools_total_is_no_table() {
    let log = read(&b"TOTAL: 1.25 30 files\n"[..], Path::new("log")).unwrap();
    assert_eq!((log.runs.len(), log.faults.len()), (0, 0));
}

#[test]
fn colours_and_no_break_spaces_change_nothing() {
    let phases = |log: String| {
        read(log.as_bytes(), Path::new("log")).unwrap().runs[0]
            .profile()
            .phases()
            .to_vec()
    };
    let plain = pieces(1).concat();
    assert_eq!(
        phases(
            plain
                .replace(' ', "\u{a0}")
                .replace('\n', "\x1b[0m\0\n\x1b[1;32m")
        ),
        phases(plain)
    );
}

/// The pieces that GCC writes a table in, one call at a time.
fn pieces(process: usize) -> Vec<String> {
    let (cell, mut pieces) = (
        format!("   0.0{process} ( 50%)"),
        vec![format!(
            "\nTime variable{}usr           sys          wall           GGC\n",
            " ".repeat(35)
        )],
    );
    for name in [format!("only {process}"), "shared".into()] {
        pieces.extend([
            format!(" {name:35}:"),
            cell.clone(),
            cell.clone(),
            cell.clone(),
            "    32  (  0%)".into(),
            "\n".into(),
        ]);
    }
    pieces.extend([
        format!(" {:35}:", "TOTAL"),
        format!("   0.{process}0          0.00          0.{process}0           64 \n"),
    ]);
    pieces
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn interleaved_tables_are_reported_and_never_misread(turns in prop::collection::vec((0..4usize, 1..20usize), 0..9)) {
        let noise = ["cc -c a.c\n", "a.c:1: warning: x", "\n"].map(String::from).to_vec();
        let mut writers = [pieces(1), pieces(2), pieces(3), noise].map(Vec::into_iter);
        let mut log = String::from_iter(turns.into_iter().flat_map(|(writer, len)| Vec::from_iter(writers[writer].by_ref().take(len))));
        log.extend(writers.into_iter().flatten());
        let Contents { runs, faults, .. } = read(log.as_bytes(), Path::new("log")).unwrap();
        prop_assert!(runs.len() == 3 || !faults.is_empty(), "{log}");
        for profile in runs.iter().map(Run::profile) {
            let process = profile.total_time().wall().as_millis() / 100;
            let rows = Vec::from_iter(profile.phases().iter().map(|phase| (phase.name().to_owned(), phase.self_time().wall().as_millis())));
            prop_assert_eq!(rows, [(format!("only {process}"), 10 * process), ("shared".into(), 10 * process)], "{}", log);
        }
    }

    #[test]
    fn no_damage_makes_it_panic(edits in prop::collection::vec((0..400usize, any::<u8>(), 0..12usize), 0..6)) {
        let mut log = pieces(9).concat().into_bytes();
        for (at, byte, times) in edits {
            let at = at % log.len();
            log.splice(at..=at, vec![if byte < 128 { b'0' + byte % 10 } else { byte.wrapping_mul(7) }; times]);
        }
        prop_assert!(read(&log[..], Path::new("log")).is_ok_and(|log| log.runs.len() <= 1));
    }
}
