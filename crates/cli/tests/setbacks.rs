//! Deoptimisations, failed compilations and the end of warm-up, from recordings of HotSpot that are made up.

mod common;

use common::*;
use serde_json::{Value, json};

/// Its times are in milliseconds.
#[derive(Default)]
struct Recording {
    events: Vec<Value>,
    compilations: u64,
}

fn method(class: &str, loader: &str) -> Value {
    json!({"type": {"name": class, "classLoader": {"name": loader}}, "name": "f", "descriptor": "()V"})
}

impl Recording {
    fn add(&mut self, kind: &str, at: u64, mut values: Value) {
        let start = jiff::Timestamp::from_millisecond(1_800_000_000_000 + at as i64).unwrap();
        values["startTime"] = start.to_string().into();
        values["compileId"] = self.compilations.into();
        self.events
            .push(json!({"type": format!("jdk.{kind}"), "values": values}));
    }

    fn attempt(&mut self, method: Value, tier: u64, [at, length]: [u64; 2], failure: Option<&str>) {
        self.compilations += 1;
        if failure.is_some() {
            self.add("CompilationFailure", at, json!({"failureMessage": failure}));
        }
        let length = jiff::SignedDuration::from_millis(length as i64).to_string();
        let values = json!({"method": method, "compileLevel": tier, "duration": length, "succeded": failure.is_none()});
        self.add("Compilation", at, values);
    }

    fn compile(&mut self, class: &str, tier: u64, during: [u64; 2]) {
        self.attempt(method(class, "app"), tier, during, None);
    }

    /// The last compilation meets a trap in `Inner`, which it has inlined.
    fn trap(&mut self, at: u64, line: u64, action: &str) {
        let values = json!({"method": method("Inner", "app"), "lineNumber": line, "bci": line, "reason": "class_check", "action": action});
        self.add("Deoptimization", at, values);
    }

    /// A hundred methods take 50 ms each, one after another from the start.
    fn after_warm_up() -> Self {
        let mut recording = Self::default();
        (0..100).for_each(|it| recording.compile(&format!("Fine{it}"), 4, [it * 50, 50]));
        recording
    }

    /// The report's words, and the lines of the view as CSV without its header.
    fn end(mut self, at: u64) -> (String, Vec<String>) {
        self.add("Other", at, json!({}));
        let folder = tempfile::tempdir().unwrap();
        write(
            &folder,
            "log",
            &json!({"recording": {"events": self.events}}).to_string(),
        );
        let report = |words: &[&str]| succeed(timevar(&folder, &["report", "log"]).args(words)).0;
        let rows = report(&["--view", "deoptimisations", "--format", "csv"]);
        let text = Vec::from_iter(report(&[]).split_whitespace()).join(" ");
        (text, rows.lines().skip(1).map(String::from).collect())
    }
}

/// `Hot` loses its code `rounds` times, every 100 ms from `start` on.
fn losing(rounds: u64, start: u64, line: fn(u64) -> u64) -> Recording {
    let mut recording = Recording::after_warm_up();
    recording.compile("Hot", 3, [start - 10, 1]);
    for round in 0..rounds {
        let at = start + round * 100;
        recording.compile("Hot", 4, [at, 10]);
        recording.trap(at + 20, line(round), "reinterpret");
        recording.compile("Hot", 3, [at + 30, 1]);
    }
    recording.compile("Hot", 4, [start + rounds * 100, 10]);
    recording
}

#[test]
fn a_loop_costs_its_lost_compilations_and_those_that_stood_in_for_them() {
    let (report, rows) = losing(25, 17_000, |_| 7).end(20_000);
    assert_eq!(
        rows,
        ["Hot.f()V,deoptimisation,class_check,Inner.f:7,25,25,275000000"]
    );
    let finding = "Findings: 1. `Hot.f()V` was deoptimised 25 times, which cost 275 ms of compile time. \
        The reason was `class_check`, last at Inner.f:7. The last time was 19.4 s into a run of 20.0 s. method and reason";
    assert!(report.contains(finding), "{report}");
    // Over 90% of the compile time was spent in the first five seconds.
    assert!(
        report.contains("did not settle") && !report.contains("Warm-up ended"),
        "{report}"
    );
}

#[test]
fn a_method_that_learns_something_new_each_time_is_listed_but_is_no_finding() {
    let (report, rows) = losing(25, 1000, |round| round + 1).end(20_000);
    assert_eq!(
        rows,
        ["Hot.f()V,deoptimisation,class_check,Inner.f:25,25,25,275000000"]
    );
    assert!(
        !report.contains("Findings") && report.contains("Warm-up ended at 4.4"),
        "{report}"
    );
    assert!(
        report.contains("25 deoptimisations and 0 failed compilations cost 275 ms of the 5.29 s"),
        "{report}"
    );
}

#[test]
fn the_same_method_is_a_finding_if_it_takes_much_of_the_compile_time() {
    for (rounds, is_finding) in [(19, false), (20, true)] {
        let mut recording = Recording::default();
        recording.compile("Fine", 4, [0, 500]);
        for round in 0..rounds {
            recording.compile("Hot", 4, [500 + round * 100, 10]);
            recording.trap(520 + round * 100, round + 1, "reinterpret");
        }
        let (report, _) = recording.end(3000);
        assert_eq!(report.contains("1. `Hot.f()V`"), is_finding, "{report}");
    }
}

#[test]
fn a_loop_that_ends_during_warm_up_is_a_finding_but_warm_up_ends() {
    let (report, _) = losing(25, 1000, |_| 7).end(20_000);
    assert!(
        report.contains("1. `Hot.f()V`") && report.contains("Warm-up ended"),
        "{report}"
    );
}

#[test]
fn warm_up_ends_only_if_the_run_goes_on_after_it() {
    let (report, _) = Recording::after_warm_up().end(5100);
    assert!(
        report.contains("Warm-up was still going on at the end, after 5.10 s."),
        "{report}"
    );
    let (report, _) = Recording::after_warm_up().end(8000);
    assert!(report.contains("Warm-up ended at 4.5"), "{report}");
}

#[test]
fn code_that_is_left_again_and_again_but_kept_costs_no_compile_time() {
    let mut recording = Recording::after_warm_up();
    recording.compile("Hot", 4, [5000, 10]);
    (0..1000).for_each(|it| recording.trap(5100 + it, 7, "none"));
    let (report, rows) = recording.end(6200);
    assert_eq!(
        rows,
        ["Hot.f()V,deoptimisation,class_check,Inner.f:7,1000,0,0"]
    );
    assert!(
        report.contains("1. `Hot.f()V` was deoptimised 1,000 times. The"),
        "{report}"
    );
}

#[test]
fn code_that_is_replaced_without_a_trap_was_lost_unless_it_may_be_another_classs() {
    let mut recording = Recording::default();
    for round in 0..3 {
        recording.compile("Hot", 4, [round * 100, 10]);
        recording.attempt(method("Script", "scripts"), 4, [round * 100, 10], None);
        recording.compile(
            &format!("A$$Lambda${round}+0x00000008000{round}.1{round}"),
            4,
            [round * 100, 10],
        );
    }
    let (report, rows) = recording.end(1000);
    assert_eq!(
        rows,
        ["Hot.f()V,deoptimisation,\"(invalidated, as by a new class or call site)\",,2,2,20000000"]
    );
    let repeated = report.split("most often repeated").nth(1).unwrap();
    assert!(
        report.contains("A$$Lambda*.f()V") && !repeated.contains("Lambda"),
        "{report}"
    );
}

#[test]
fn a_failure_is_a_finding_only_if_the_jit_gives_up() {
    let mut recording = Recording::after_warm_up();
    recording.attempt(
        method("Retried", "app"),
        4,
        [5000, 300],
        Some("concurrent class loading"),
    );
    recording.compile("Retried", 4, [5300, 300]);
    recording.attempt(method("Huge", "app"), 4, [5600, 200], Some("out of nodes"));
    recording.compile("Huge", 1, [5800, 5]);
    let (report, rows) = recording.end(20_000);
    let expected = [
        "Huge.f()V,failure,out of nodes,,1,1,205000000",
        "Retried.f()V,failure,concurrent class loading,,1,1,300000000",
    ];
    assert_eq!(rows, expected);
    assert!(
        report.contains("1. `Huge.f()V` failed to compile 1 time. The reason was `out of nodes`."),
        "{report}"
    );
    assert!(!report.contains("2. `"), "{report}");
}

#[test]
fn the_table_on_top_says_how_many_methods_it_leaves_out() {
    let mut recording = Recording::default();
    for at in 0..7 {
        recording.compile(&format!("Hot{at}"), 4, [at, 1]);
        recording.trap(at + 1, 1, "reinterpret");
    }
    let (report, rows) = recording.end(100);
    assert!(
        rows.len() == 7 && report.contains("method and reason (5 of 7)"),
        "{report}"
    );
}
