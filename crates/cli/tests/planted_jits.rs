//! Programs with a planted problem for their JIT, each with a healthy twin that does the same work.

mod common;

use common::*;
use serde_json::Value;
use std::process::Command;
use tempfile::TempDir;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/planted/programs");
const SCRIPT: &str = "deoptimisation_loop.js";
const LOOPING_FUNCTION: &str = "total (deoptimisation_loop.js:21)";
const STORMY_METHOD: &str = "DeoptimisationStorm.fee(IJ)J";

struct Recording {
    folder: TempDir,
    printed: String,
    /// With single spaces between its words.
    report: String,
}

impl Recording {
    /// A Java program is compiled first. `flags` are the runtime's.
    fn of(program: &str, flags: &[&str], twin: &str) -> Self {
        let (folder, source) = (
            tempfile::tempdir().unwrap(),
            format!("{PROGRAMS}/{program}"),
        );
        let mut run = timevar(&folder, &["run", "--jit", "--deopts", "-o", "out", "--"]);
        if let Some(class) = program.strip_suffix(".java") {
            succeed(
                Command::new("javac")
                    .args([&source, "-d"])
                    .arg(folder.path()),
            );
            run.arg("java").args(flags).arg(class);
        } else {
            run.arg("node").args(flags).arg(source);
        }
        let (printed, report) = succeed(run.arg(twin));
        let report = Vec::from_iter(report.split_whitespace()).join(" ");
        Self {
            folder,
            printed,
            report,
        }
    }

    fn first_finding(&self) -> &str {
        let (title, findings) = self.report.split_once("Findings: 1. ").expect(&self.report);
        assert!(
            !title.contains("count"),
            "no table stands above it: {title}"
        );
        findings.split(" method and reason").next().unwrap()
    }

    /// The sum of a column of a view, over the rows with `name` in their names.
    fn sum(&self, view: &str, name: &str, column: &str) -> u64 {
        let rows = csv(&self.folder, &["out", "--view", view, "--name", name]);
        rows.iter()
            .filter_map(|it| it[column].parse::<u64>().ok())
            .sum()
    }

    /// The compile time that the first finding gives, in nanoseconds.
    fn claimed_ns(&self) -> f64 {
        let (_, cost) = self.first_finding().split_once("which cost ").unwrap();
        let words = Vec::from_iter(cost.split(' '));
        words[0].parse::<f64>().unwrap() * if words[1] == "s" { 1e9 } else { 1e6 }
    }

    fn assert_is_healthy_twin_of(&self, planted: &Self) {
        assert_eq!(self.printed.lines().last(), planted.printed.lines().last());
        for words in ["was deoptimised", "failed to compile", "did not settle"] {
            assert!(!self.report.contains(words), "{}", self.report);
        }
    }
}

fn assert_close(ours: f64, theirs: f64, part: f64) {
    assert!((ours / theirs - 1.0).abs() <= part, "{ours} and {theirs}");
}

#[test]
fn a_deoptimisation_loop_in_node_is_the_first_finding() {
    if !have("node") {
        return;
    }
    let planted = Recording::of(SCRIPT, &[], "planted");
    let finding = planted.first_finding();
    assert!(
        finding.starts_with(&format!("`{LOOPING_FUNCTION}` was deoptimised")),
        "{finding}"
    );
    assert!(finding.contains("`code dependencies`"), "{finding}");
    assert!(
        !planted.report.contains("Warm-up ended"),
        "{}",
        planted.report
    );
    assert_eq!(planted.printed.lines().count(), 1, "{}", planted.printed);
    assert_eq!(std::fs::read_dir(&planted.folder).unwrap().count(), 1);
    let (summary, _) = succeed(&mut timevar(
        &planted.folder,
        &["report", "out", "--view", "summary"],
    ));
    assert!(
        summary.starts_with("The JIT did not settle: `total"),
        "{summary}"
    );
    assert!(summary.contains("\nFindings:\n1. `total"), "{summary}");

    let healthy = Recording::of(SCRIPT, &[], "healthy");
    healthy.assert_is_healthy_twin_of(&planted);
    assert!(
        healthy.report.contains("Warm-up ended"),
        "{}",
        healthy.report
    );
}

#[test]
fn nodes_deoptimisations_and_their_cost_are_those_that_it_prints() {
    if !have("node") {
        return;
    }
    let run = Recording::of(SCRIPT, &["--trace-deopt", "--trace-opt"], "planted");
    let lines = |start: &'static str| {
        run.printed
            .lines()
            .filter(move |it| it.starts_with(start) && it.contains(" total"))
    };
    let printed =
        lines("[marking dependent code").count() + lines("[bailout (kind: deopt-eager").count();
    let rows = csv(
        &run.folder,
        &["out", "--view", "deopts", "--name", LOOPING_FUNCTION],
    );
    let counts = rows.iter().filter(|it| it["event"] == "deoptimisation");
    assert_eq!(
        counts
            .map(|it| it["count"].parse::<usize>().unwrap())
            .sum::<usize>(),
        printed
    );
    // All but the last of its compilations are lost. V8 times each job's three steps from outside.
    let times = lines("[completed compiling")
        .chain(lines("[aborted optimizing"))
        .filter_map(|it| it.split_once("took "));
    let steps = times.flat_map(|it| {
        it.1.split([',', ' '])
            .filter_map(|ms| ms.parse::<f64>().ok())
    });
    assert_close(run.claimed_ns(), steps.sum::<f64>() * 1e6, 0.35);
}

#[test]
fn a_storm_in_java_is_the_first_finding_and_has_the_figures_of_jfr() {
    if !have("javac") {
        return;
    }
    // With -Xbatch, the program waits for each compilation, however busy the machine is.
    let planted = Recording::of("DeoptimisationStorm.java", &["-Xbatch"], "planted");
    let finding = planted.first_finding();
    assert!(
        finding.starts_with(&format!("`{STORMY_METHOD}` was deoptimised 39 times")),
        "{finding}"
    );
    assert!(
        finding.contains("`unstable_if`, last at DeoptimisationStorm.fee:51."),
        "{finding}"
    );
    Recording::of("DeoptimisationStorm.java", &["-Xbatch"], "healthy")
        .assert_is_healthy_twin_of(&planted);

    let settings = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/compilations.jfc");
    let record = format!("-XX:StartFlightRecording:filename=own.jfr,settings={settings}");
    let tool = |name, words: &[&str]| {
        succeed(Command::new(name).current_dir(&planted.folder).args(words)).0
    };
    tool(
        "java",
        &["-Xbatch", &record, "DeoptimisationStorm", "planted"],
    );
    let printed = tool(
        "jfr",
        &[
            "print",
            "--json",
            "--events",
            "Compilation,Deoptimization",
            "own.jfr",
        ],
    );
    let printed: Value = serde_json::from_str(&printed).unwrap();
    let events = printed["recording"]["events"].as_array().unwrap().iter();
    let (traps, mut compilations): (Vec<_>, Vec<_>) = events
        .map(|it| &it["values"])
        .filter(|it| it["method"]["name"] == "fee")
        .partition(|it| it["reason"].is_string());
    // A program with no storm would need the first quick compilation and the last thorough one too.
    compilations.sort_by_key(|it| it["compileId"].as_u64());
    let first_by_c2 = compilations
        .iter()
        .position(|it| it["compileLevel"] == 4)
        .unwrap();
    let ns = |it: &&Value| {
        it["duration"]
            .as_str()
            .unwrap()
            .parse::<jiff::SignedDuration>()
            .unwrap()
            .as_nanos()
    };
    let lost: i128 = compilations[first_by_c2..compilations.len() - 1]
        .iter()
        .map(ns)
        .sum();
    let rows = csv(
        &planted.folder,
        &["own.jfr", "--view", "deopts", "--name", STORMY_METHOD],
    );
    let ours = ["reason", "count", "compile_ns"].map(|column| &*rows[0][column]);
    assert_eq!(
        ours,
        ["unstable_if", &traps.len().to_string(), &lost.to_string()]
    );
}

#[test]
fn a_method_that_java_cannot_compile_is_the_first_finding() {
    if !have("javac") {
        return;
    }
    let [planted, healthy] =
        ["planted", "healthy"].map(|it| Recording::of("FailedCompilation.java", &["-Xbatch"], it));
    let finding = planted.first_finding();
    assert!(
        finding.starts_with("`FailedCompilation.score("),
        "{finding}"
    );
    assert!(
        finding.contains("failed to compile 1 time. The reason was `unsupported incoming"),
        "{finding}"
    );
    assert!(planted.sum("deopts", "FailedCompilation.score", "compile_ns") > 0);
    healthy.assert_is_healthy_twin_of(&planted);
}

#[test]
#[ignore = "a benchmark, for an idle machine"]
fn mending_a_problem_saves_the_compile_time_that_its_finding_gives() {
    const ROUNDS: usize = 7;
    // Flight Recorder's own methods take longer to compile than a small program's, and are left out.
    let ratios = [
        (SCRIPT, ""),
        ("DeoptimisationStorm.java", "DeoptimisationStorm."),
    ]
    .map(|(program, own)| {
        let round = |_| {
            let [planted, healthy] =
                ["planted", "healthy"].map(|it| Recording::of(program, &[], it));
            let [before, after] =
                [&planted, &healthy].map(|it| it.sum("names", own, "wall_ns") as f64);
            let (claimed, saved) = (planted.claimed_ns() / 1e6, (before - after) / 1e6);
            println!(
                "{program}: the finding gives {claimed:.1} ms, and the twin saves {saved:.1} ms"
            );
            saved / claimed
        };
        let mut ratios = Vec::from_iter((0..ROUNDS).map(round));
        ratios.sort_by(f64::total_cmp);
        println!(
            "{program}: the median saving is {:.2} times the finding's",
            ratios[ROUNDS / 2]
        );
        ratios[ROUNDS / 2]
    });
    ratios
        .into_iter()
        .for_each(|ratio| assert_close(ratio, 1.0, 0.2));
}
