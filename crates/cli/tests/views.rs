//! Every view in every format, on the profiles that earlier releases stored.

mod common;

use base64::prelude::{BASE64_STANDARD, Engine};
use common::*;
use serde_json::{Value, json};
use std::io::Read;
use std::path::{Path, PathBuf};

const BUILD: &str = "version-1-build.json";
const DAILY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/two-builds.json");
const JIT: &str = "version-1-jit.json";
const PROGRAM: &str = "version-1-every-section.json";
const SERVICE: &str = "version-1-service.json";
const SETBACKS: &str = "version-1-setbacks.json";
const STACKS: &str = "version-1-stacks.json";

/// Each view, with a sample and a name that the view must show for it.
const CASES: [(&str, &str, &str); 22] = [
    ("summary", BUILD, "link app"),
    ("summary", JIT, "TurboFan"),
    ("summary", PROGRAM, "misuse"),
    ("steps", BUILD, "compile twice.c"),
    ("cores", BUILD, "1"),
    ("rebuilds", DAILY, "area.h"),
    ("trend", DAILY, "build 2"),
    ("headers", BUILD, "shapes.h"),
    ("includers", DAILY, "area.c"),
    ("templates", BUILD, "steps"),
    ("lto", BUILD, "main.o"),
    ("tree", PROGRAM, "left open"),
    ("flat", PROGRAM, "left open"),
    ("functions", STACKS, "sqlite3VdbeExec"),
    ("waits", STACKS, "db_mutex"),
    ("threads", PROGRAM, "misuse"),
    ("processes", BUILD, "main.cc"),
    ("groups", BUILD, "cc1plus"),
    ("units", JIT, "hot"),
    ("names", JIT, "hot"),
    ("deoptimisations", SETBACKS, "code dependencies"),
    ("history", SERVICE, "request"),
];

fn samples() -> PathBuf {
    ROOT.join("tests/samples")
}

fn report(folder: impl AsRef<Path>, file: &str, view: &str, format: &str) -> String {
    succeed(&mut timevar(
        folder,
        &["report", file, "--view", view, "--format", format],
    ))
    .0
}

/// The blocks of the tab that a page opens with, which must be `view`.
fn first_tab(page: &str, view: &str) -> Value {
    let data = &page[page.find("id=\"data\"").unwrap()..];
    let data = &data[data.find('>').unwrap() + 1..data.find("</script>").unwrap()];
    let data: Value = serde_json::from_str(data).unwrap();
    assert_eq!(data["firstTab"], view);
    let mut tabs = data["tabs"].as_array().unwrap().iter();
    match &tabs.find(|tab| tab["id"] == view).unwrap()["blocks"] {
        Value::String(pack) => {
            let (bytes, mut text) = (BASE64_STANDARD.decode(pack).unwrap(), String::new());
            flate2::read::GzDecoder::new(&bytes[..])
                .read_to_string(&mut text)
                .unwrap();
            serde_json::from_str(&text).unwrap()
        }
        blocks => blocks.clone(),
    }
}

#[test]
fn every_view_works_in_every_format() {
    let (_, _, refusal) = outcome(&mut timevar(samples(), &["report", JIT, "--view", "?"]));
    let mut names = Vec::from_iter(CASES.map(|case| case.0));
    names.dedup();
    assert!(
        refusal.contains(&format!("[possible values: {}]", names.join(", "))),
        "{refusal}"
    );

    for (view, file, name) in CASES {
        let [text, markdown, csv, page] =
            ["text", "markdown", "csv", "html"].map(|it| report(samples(), file, view, it));
        assert!(text.contains(name), "{view}: {text}");
        let mut rows = markdown.lines().filter(|line| line.starts_with("| "));
        assert!(rows.any(|row| row.contains(name)), "{view}: {markdown}");
        let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
            .into_records()
            .map(Result::unwrap)
            .collect();
        assert!(
            rows.iter().flatten().any(|cell| cell.contains(name)),
            "{view}: {csv}"
        );
        let blocks = first_tab(&page, view);
        let mut tables = blocks
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|block| [&block["table"]["rows"], &block["charts"]["groups"]]);
        assert!(
            tables.any(|rows| rows.to_string().contains(name)),
            "{view}: {blocks}"
        );
    }
}

#[test]
fn a_summary_keeps_the_largest_of_each_table_whatever_is_asked_for() {
    let options = ["report", BUILD, "--top", "1", "--sort", "name"];
    let (text, _) = succeed(&mut timevar(samples(), &options));
    for (heading, first) in [("Slowest files", "area.cc"), ("Slowest links", "app")] {
        let table = text
            .split("\n\n")
            .find(|it| it.starts_with(heading))
            .unwrap();
        let rows = Vec::from_iter(table.lines().skip(1));
        assert!(rows.len() == 1 && rows[0].starts_with(first), "{text}");
    }
    let options = ["report", BUILD, "--view", "steps", "--name", "nothing"];
    assert_eq!(
        succeed(&mut timevar(samples(), &options)).0,
        "There are no such rows.\n"
    );
}

#[test]
fn a_comparison_works_in_every_format() {
    let folder = tempfile::tempdir().unwrap();
    write_profile(
        folder.path().join("old.json"),
        "old",
        "a.c",
        &[("parse", 1, 100)],
    );
    write_profile(
        folder.path().join("new.json"),
        "new",
        "a.c",
        &[("parse", 2, 150)],
    );
    for (format, row) in [
        ("text", "100 ms  150 ms  +50.0 ms   +50.0%"),
        (
            "markdown",
            "| `parse` | 100 ms | 150 ms | +50.0 ms | +50.0% | 1 | 2 |",
        ),
        (
            "csv",
            "\nparse,100000000,150000000,50000000,50.000,,1,2,false\n",
        ),
        ("html", r#"["100 ms","150 ms","+50.0 ms","+50.0%","1","2"]"#),
    ] {
        let (text, _) = succeed(&mut timevar(
            &folder,
            &["diff", "old.json", "new.json", "--format", format],
        ));
        assert!(text.contains(row), "{format}: {text}");
    }
}

#[test]
fn markdown_makes_no_markup_of_a_name() {
    let folder = tempfile::tempdir().unwrap();
    let (path, name) = (
        folder.path().join("p.json"),
        "a`|<img src=x> @all [x](y) `` *b*",
    );
    write_profile(&path, "p", name, &[(name, 1, 100)]);
    edit_run(&path, |run| run["notes"] = json!([name]));
    for view in ["summary", "flat", "processes"] {
        let text = report(&folder, "p.json", view, "markdown");
        assert!(text.contains("img") && !text.contains("``"), "{text}");
        for line in text.lines() {
            let outside_spans = String::from_iter(line.split('`').step_by(2));
            assert!(!outside_spans.contains(['<', '@', '[']), "{line}");
        }
    }
}

#[test]
fn a_build_and_a_jit_of_the_last_release_are_stored_again_whole() {
    for file in [BUILD, JIT] {
        let stored = std::fs::read_to_string(samples().join(file)).unwrap();
        let (merged, _) = succeed(&mut timevar(samples(), &["merge", file]));
        let json = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        assert!(json(&merged) == json(&stored), "{file}");
    }
}

#[test]
fn a_recursive_path_keeps_its_code_when_it_is_collapsed() {
    let (folder, sample) = (tempfile::tempdir().unwrap(), samples().join(STACKS));
    let recursive = std::fs::read_to_string(sample)
        .unwrap()
        .replace("\"name\":\"decode\"", "\"name\":\"request\"");
    write(&folder, "a.json", &recursive);
    let arguments = [
        "report",
        "a.json",
        "--format",
        "folded",
        "--collapse-recursion",
    ];
    let (stacks, _) = succeed(&mut timevar(&folder, &arguments));
    assert!(
        stacks
            .lines()
            .any(|it| it.starts_with("request;") && it.contains(";serve;request ")),
        "{stacks}"
    );
}

#[test]
fn the_headline_passes_over_idle_time_and_an_excerpt_says_that_it_is_one() {
    let folder = tempfile::tempdir().unwrap();
    write_profile(
        folder.path().join("a.json"),
        "a",
        "a.c",
        &[("wait for work", 9, 0), ("parse", 9, 30), ("emit", 9, 10)],
    );
    edit_run(folder.path().join("a.json"), |run| {
        run["threads"][0]["rows"][1]["wait_ns"] = 900_000_000.into()
    });
    for format in ["text", "markdown", "html"] {
        let arguments = [
            "report", "a.json", "--view", "summary", "--top", "2", "--format", format,
        ];
        let (report, _) = succeed(&mut timevar(&folder, &arguments));
        assert!(
            report.contains("The busiest phase is `parse`, with 75.0% of the 40.0 ms"),
            "{report}"
        );
        assert!(report.contains(" (2 of 3)"), "{report}");
    }
}
