//! The daily build: root causes, the cost of touching a header, ccache, and trends.
#![cfg(target_os = "linux")]

mod common;

use common::*;
use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

fn shell(folder: &Path, script: &str) {
    // The pauses keep time stamps apart, which come from a coarse clock.
    let script = format!("sleep 0.03; {script}; sleep 0.03");
    succeed(
        Command::new("sh")
            .current_dir(folder)
            .args(["-ec", &script]),
    );
}

/// Records `command` as `name`, and gives the first screen.
fn record(folder: &Path, name: &str, command: &str) -> String {
    let mut build = timevar(folder, &["build", "--no-plugin", "-o", name, "--"]);
    build.env("CCACHE_DIR", folder.join("cache"));
    for variable in [
        "CCACHE_DISABLE",
        "MAKEFLAGS",
        "CARGO_TARGET_DIR",
        "RUSTFLAGS",
    ] {
        build.env_remove(variable);
    }
    succeed(build.args(command.split(' '))).1
}

/// Makes a change, builds, and gives each cause with its number of steps, in the order of their names.
fn causes_after(folder: &Path, change: &str, command: &str) -> Vec<String> {
    shell(folder, &format!("rm -rf last; {change}"));
    record(folder, "last", command);
    let rows = csv(folder, &["last", "--view", "rebuilds"]);
    let rows = rows.iter().filter(|row| row["kind"] != "tool");
    let mut causes = Vec::from_iter(rows.map(|row| format!("{}: {}", row["cause"], row["steps"])));
    causes.sort();
    causes
}

fn first_screen(folder: &Path, name: &str) -> String {
    let text = succeed(&mut timevar(folder, &["report", name])).0;
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn figure(rows: &Rows, [key, name]: [&str; 2], column: &str) -> u64 {
    let row = rows.iter().find(|row| row[key] == name);
    row.unwrap_or_else(|| panic!("{name}: {rows:?}"))[column]
        .parse()
        .unwrap()
}

/// `a.c` includes `a.h`, and through it `both.h`. `b.c` includes `both.h` and the generated `made.h`.
fn project() -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("both.h", "int b(void);\n"),
        ("a.h", "#include \"both.h\"\n"),
        ("a.c", "#include \"a.h\"\nint a(void) { return 1; }\n"),
        (
            "b.c",
            "#include \"both.h\"\n#include \"made.h\"\nint b(void) { return 2; }\n",
        ),
        ("main.c", "int main(void) { return 0; }\n"),
        ("made.in", "\n"),
        ("gen.sh", "cat made.in > made.h\n"),
    ] {
        write(scratch.path(), name, text);
    }
    scratch
}

const MAKEFILE: &str = "app: main.o lib.a\n\tcc main.o lib.a -o app\n\
    lib.a: a.o b.o\n\tar rc lib.a a.o b.o\n\
    %.o: %.c\n\t$(COMPILER) -c $< -o $@\n\
    b.o: made.h\n\
    made.h: made.in\n\tsh gen.sh\n\
    COMPILER = cc -MMD\n-include *.d\n";

const NINJA: &str = "rule cc\n command = cc $flags -MMD -MF $out.d -c $in -o $out\n deps = gcc\n depfile = $out.d\n\
    rule ar\n command = ar rc $out $in\nrule link\n command = cc $in -o $out\nrule gen\n command = sh gen.sh\n\
    build made.h: gen made.in\nbuild main.o: cc main.c || made.h\nbuild b.o: cc b.c || made.h\n\
    build lib.a: ar a.o b.o\nbuild app: link main.o lib.a\nbuild a.o: cc a.c\n";

/// What make and Ninja have in common. `app` is linked from `main.o` and an archive of the others.
fn check_changed_files(folder: &Path, tool: &str) {
    let after = |change| causes_after(folder, change, tool);
    assert_eq!(after("true"), ["no earlier output: 6"]);
    assert!(!first_screen(folder, "last").contains("largest cause"));
    check_touches(folder, "last");
    assert!(!first_screen(folder, "last").contains("Nothing was rebuilt."));
    assert_eq!(after("true"), [""; 0]);
    assert!(first_screen(folder, "last").contains("Nothing was rebuilt."));
    assert_eq!(after("touch a.h"), ["a.h: 3"]);
    assert!(first_screen(folder, "last").contains("was a change to `a.h`: 3 steps"));
    // This build does not show all that depends on a header.
    let partial = outcome(&mut timevar(
        folder,
        &["report", "last", "--view", "headers"],
    ));
    assert_eq!(partial.0, Some(2));
    assert_eq!(after("touch both.h main.c"), ["both.h: 4", "main.c: 2"]);
    assert_eq!(after("touch made.in"), ["made.in: 4"]);
}

fn check_touches(folder: &Path, recording: &str) {
    let [steps, headers] = ["steps", "headers"].map(|it| csv(folder, &[recording, "--view", it]));
    let cpu = |name: &str| figure(&steps, ["name", name], "cpu_ns");
    let rebuild = |name| figure(&headers, ["header", name], "rebuild_ns");
    let of_a = cpu("compile a.c") + cpu("archive lib.a") + cpu("link app");
    assert_eq!(rebuild("a.h"), of_a);
    assert_eq!(rebuild("both.h"), of_a + cpu("compile b.c"));
    let includers = csv(
        folder,
        &[recording, "--view", "includers", "--name", "both.h"],
    );
    assert_eq!(includers.len(), 2);
    assert_eq!(
        figure(&includers, ["file", "b.c"], "cpu_ns"),
        cpu("compile b.c")
    );
}

#[test]
fn make_has_root_causes() {
    let scratch = project();
    let folder = scratch.path();
    write(folder, "Makefile", MAKEFILE);
    check_changed_files(folder, "make");
    let after = |change| causes_after(folder, change, "make");
    let hidden = "echo 'main.o: $(sort $(wildcard *.txt))' >> Makefile; touch x.txt";
    assert_eq!(after(hidden), ["unknown: 2"]);
    assert_eq!(
        after("echo 'made.h: $(sort $(wildcard *.dat))' >> Makefile; touch x.dat"),
        ["made.h: 3", "unknown: 1"]
    );
    assert_eq!(after("echo 'a.o: Makefile' >> Makefile"), ["Makefile: 3"]);
    shell(
        folder,
        "printf 'made.h: FORCE\\nFORCE:\\n' >> Makefile; make",
    );
    assert_eq!(
        after("true"),
        ["run gen.sh runs every time, and writes made.h: 4"]
    );
    assert_eq!(
        causes_after(folder, "true", "make -sB"),
        ["make -B, or a script that runs everything: 6"]
    );
}

#[test]
fn a_header_that_every_object_is_said_to_need_costs_them_all() {
    let rules = "app: main.o $(OBJECTS)\n\tcc $^ -o $@\n\
        $(OBJECTS): %.o: %.c $(wildcard *.h)\n\tcc -c $< -o $@\n";
    for objects in [
        "SOURCES = a.c\nifndef SMALL\nSOURCES += b.c\nendif\nOBJECTS := $(SOURCES:.c=.o)\n",
        "OBJECTS = $(patsubst %.c,%.o,$(wildcard [ab].c))\n",
        "NAMES = a.c b.c\nOBJECTS = $(addprefix $(NOTHING),$(NAMES:%.c=%.o))\n",
    ] {
        let scratch = project();
        let folder = scratch.path();
        write(folder, "made.h", "");
        write(folder, "Makefile", &format!("NOTHING =\n{objects}{rules}"));
        record(folder, "full", "make");
        let [steps, headers] = ["steps", "headers"].map(|it| csv(folder, &["full", "--view", it]));
        let again = ["compile a.c", "compile b.c", "link app"];
        let cpu = again.map(|it| figure(&steps, ["name", it], "cpu_ns"));
        let said = figure(&headers, ["header", "a.h"], "rebuild_ns");
        assert_eq!(said, cpu.iter().sum::<u64>(), "{objects}");
        let files = ["a.h", "both.h"].map(|it| figure(&headers, ["header", it], "files"));
        assert_eq!(files, [1, 2]);
        let includers = csv(folder, &["full", "--view", "includers", "--name", "a.h"]);
        assert_eq!(
            Vec::from_iter(includers.iter().map(|it| &it["file"])),
            ["a.c"]
        );
        assert_eq!(causes_after(folder, "touch a.h", "make"), ["a.h: 3"]);
    }
}

#[test]
fn what_make_asks_of_a_shell_is_no_rebuild() {
    let scratch = project();
    let folder = scratch.path();
    let questions = "A := $(shell uname)\nB := $(shell ls | wc -l)\n";
    write(folder, "Makefile", &format!("{questions}{MAKEFILE}"));
    shell(folder, "make");
    assert_eq!(causes_after(folder, "true", "make"), [""; 0]);
    assert!(first_screen(folder, "last").contains("Nothing was rebuilt."));
    assert_eq!(
        causes_after(folder, "touch made.in", "make -j2 -O"),
        ["made.in: 4"]
    );
}

#[test]
fn a_header_that_make_does_not_know_is_no_cause() {
    let scratch = project();
    write(&scratch, "Makefile", "a.o: a.c\n");
    causes_after(scratch.path(), "true", "make");
    assert_eq!(
        causes_after(scratch.path(), "touch a.h a.c", "make"),
        ["a.c: 1"]
    );
}

#[test]
fn an_object_that_libtool_removes_first_is_not_missing() {
    let scratch = project();
    write(
        &scratch,
        "libtool",
        "rm -f a.o; cc -c a.c -o a.o; echo >a.lo\n",
    );
    write(
        &scratch,
        "Makefile",
        ".SUFFIXES: .lo\nall: a.lo\n.c.lo:\n\tsh libtool -o $@ $<\n",
    );
    causes_after(scratch.path(), "true", "make");
    assert_eq!(
        causes_after(scratch.path(), "touch a.c", "make"),
        ["a.c: 2"]
    );
}

#[test]
fn the_habits_of_automake_hide_no_cause() {
    let scratch = project();
    let folder = scratch.path();
    // `NONE` is not defined, and so neither a target that is never there nor a need for one.
    let rules = "VPATH = ..\nall:\n\t@x=`echo all | sed s/all/app/`; make $$x; :\n$(NONE):\n\
        app: main.o a.o $(NONE)\n\trm -f app\n\tcc main.o a.o -o app\n\
        %.o: %.c\n\tcc -MMD -MF $@.Tpo -c $< -o $@\n\tmv -f $@.Tpo $@.Po\n\
        a.o: made.in\nmade.in:\n-include *.Po\n";
    write(folder, "out/Makefile", rules);
    let after = |change| causes_after(folder, change, "make -C out");
    assert_eq!(after("true"), ["no earlier output: 3"]);
    assert_eq!(after("touch a.h"), ["a.h: 2"]);
    assert_eq!(after("touch made.in"), ["made.in: 2"]);
}

#[test]
fn a_ninja_that_runs_cmake_again_has_root_causes() {
    if !(have("cmake") && have("ninja")) {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    let list = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nconfigure_file(made.in made.h)\n\
        include_directories(${CMAKE_BINARY_DIR})\nadd_executable(app main.c b.c)\n";
    write(folder, "CMakeLists.txt", list);
    shell(folder, "cmake -G Ninja -B out; ninja -C out");
    let after = |change| causes_after(folder, change, "ninja -C out");
    assert_eq!(after("touch CMakeLists.txt"), ["CMakeLists.txt: 1"]);
    assert_eq!(after("echo 'int more;' >> made.in"), ["made.in: 3"]);
    // The compile had to wait for CMake, although no edge of the graph says so.
    let steps = csv(folder, &["last", "--view", "steps"]);
    assert!(figure(&steps, ["name", "configure (cmake)"], "critical_ns") > 0);
}

#[test]
fn a_generator_of_ninjas_need_not_name_what_it_writes() {
    if !have("ninja") {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    // Two generators run at once, so the time of a file does not tell which of them wrote it.
    write(folder, "slow.sh", "sleep 0.5; touch slow");
    write(folder, "gen.sh", "sleep 0.1; touch made.c made.h");
    let rules = NINJA.replace("build made.h: gen", "build made.c made.h: gen")
        + "rule slow\n command = sh slow.sh\nbuild slow: slow slow.sh\nbuild made.o: cc made.c\n";
    write(folder, "build.ninja", &rules);
    let after = |change| causes_after(folder, change, "ninja -j4");
    assert_eq!(after("true"), ["no earlier output: 8"]);
    assert_eq!(after("touch made.in slow.sh"), ["made.in: 5", "slow.sh: 1"]);
}

#[test]
fn ninja_has_root_causes() {
    if !have("ninja") {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    write(folder, "build.ninja", NINJA);
    check_changed_files(folder, "ninja");
    let after = |change| causes_after(folder, change, "ninja");
    assert_eq!(
        after("echo ' flags = -DKEY=hidden' >> build.ninja"),
        ["changed flags: 3"]
    );
    shell(folder, "if grep -r hidden last; then false; fi");
    let always = "sed -i 's/gen made.in/gen made.in | force/' build.ninja; echo 'build force: phony' >> build.ninja";
    assert_eq!(
        after(always),
        ["run gen.sh runs every time, and writes made.h: 4"]
    );
}

#[test]
fn the_makefiles_of_cmake_have_root_causes() {
    if !have("cmake") {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    write(
        folder,
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(app main.c a.c)\n",
    );
    shell(folder, "cmake -G 'Unix Makefiles' -B out; make -C out");
    let after = |change| causes_after(folder, change, "make -C out");
    assert_eq!(after("touch a.h"), ["a.h: 2"]);
    assert_eq!(
        after("echo 'add_compile_definitions(A)' >> CMakeLists.txt"),
        ["changed flags: 3"]
    );
}

#[test]
fn cargo_has_root_causes() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    write(
        folder,
        "Cargo.toml",
        &(package("app") + "[dependencies]\npart.path = 'part'\n[workspace]\n"),
    );
    write(
        folder,
        "src/main.rs",
        "fn main() { option_env!(\"STAMP\"); }",
    );
    write(
        folder,
        "part/Cargo.toml",
        &(package("part") + "[lib]\nname = 'other'\n"),
    );
    write(
        folder,
        "part/src/lib.rs",
        r#"mod inner; include!(concat!(env!("OUT_DIR"), "/made.rs"));"#,
    );
    write(folder, "part/src/inner.rs", "");
    write(folder, "part/data/file", "");
    write(
        folder,
        "part/build.rs",
        r#"fn main() {
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "").unwrap();
            println!("cargo:rerun-if-changed=data\ncargo:rerun-if-env-changed=MODE");
        }"#,
    );
    let after = |change| causes_after(folder, change, "cargo check --offline");
    assert_eq!(after("true"), ["no earlier output: 4"]);
    assert_eq!(after("touch part/src/inner.rs"), ["part/src/inner.rs: 2"]);
    assert_eq!(after("touch part/data/file"), ["part/data/file: 3"]);
    let with = |settings| {
        causes_after(
            folder,
            "true",
            &format!("env {settings} cargo check --offline"),
        )
    };
    assert_eq!(with("STAMP=hidden"), ["$STAMP: 1"]);
    shell(folder, "if grep -r hidden last; then false; fi");
    assert_eq!(with("STAMP=hidden MODE=1"), ["$MODE: 3"]);
    assert_eq!(with("RUSTFLAGS=-Cdebuginfo=0"), ["changed flags: 4"]);
    after("true");
    assert_eq!(
        after("printf '[profile.dev.package.app]\\nopt-level = 1' >> Cargo.toml"),
        ["changed flags: 1"]
    );
    assert_eq!(
        after("rm -r part/data"),
        ["run part build script runs every time: 3"]
    );
    after("sed -i /rerun/d part/build.rs");
    assert_eq!(after("touch part/notes"), ["part/notes: 3"]);
}

#[test]
fn headers_that_a_trace_leaves_out_are_ranked_by_their_history() {
    if !(have("clang") && have("git")) {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    // Nothing lists the headers of `a.c` or `b.c` here, so their lines have to be followed.
    let makefile = MAKEFILE
        .replace("cc -MMD", "clang")
        .replace("b.o: made.h", "b.o: | made.h");
    write(folder, "Makefile", &makefile);
    let commit =
        "git -c user.name=a -c user.email=a@example.invalid -c commit.gpgsign=false commit -qam x";
    shell(
        folder,
        &format!(
            "git init -q; git add .; {commit}; for h in a a a both; do echo >> $h.h; {commit}; done"
        ),
    );
    succeed(&mut timevar(folder, &["build", "-o", "full", "--", "make"]));
    check_touches(folder, "full");
    let rows = csv(folder, &["full", "--view", "headers"]);
    let of = |name, column| figure(&rows, ["header", name], column);
    assert_eq!(
        ["a.h", "both.h", "made.h"].map(|it| of(it, "changes")),
        [3, 1, 0]
    );
    assert_eq!(of("a.h", "churn_ns"), 3 * of("a.h", "rebuild_ns"));
    let text = succeed(&mut timevar(
        folder,
        &["report", "full", "--view", "headers"],
    ))
    .0;
    let ranked = text.split_once("Costliest to change").unwrap().1;
    assert!(ranked.lines().nth(1).unwrap().starts_with("a.h"), "{text}");
    assert!(
        ranked.contains("last 4 commits") && !ranked.contains("made.h"),
        "{text}"
    );
}

#[test]
fn the_cost_of_a_header_leaves_out_that_of_the_plugin() {
    if !has_plugin_headers() {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    write(folder, "Makefile", MAKEFILE);
    succeed(&mut timevar(folder, &["build", "-o", "full", "--", "make"]));
    let text = succeed(&mut timevar(
        folder,
        &["report", "full", "--format", "json"],
    ))
    .0;
    let stored: Value = serde_json::from_str(&text).unwrap();
    let mut processes = stored["commands"][0]["build"]["processes"]
        .as_array()
        .unwrap()
        .iter();
    let compiler = processes.find(|it| it["subject"] == "a.c" && it["timing_ns"].is_u64());
    let [timing, whole] = ["timing_ns", "cpu_ns"].map(|it| compiler.unwrap()[it].as_u64().unwrap());
    assert!(whole / 100 < timing && timing < whole, "{timing} {whole}");
    let [steps, headers] = ["steps", "headers"].map(|it| csv(folder, &["full", "--view", it]));
    let again = ["compile a.c", "archive lib.a", "link app"];
    let recorded: u64 = again
        .map(|it| figure(&steps, ["name", it], "cpu_ns"))
        .iter()
        .sum();
    assert_eq!(
        figure(&headers, ["header", "a.h"], "rebuild_ns"),
        recorded - timing
    );
}

#[test]
fn hits_and_misses_of_ccache_are_counted() {
    if !have("ccache") {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    write(
        folder,
        "Makefile",
        &MAKEFILE.replace("cc -MMD", "ccache gcc"),
    );
    assert!(record(folder, "cold", "make -B").contains("ccache had 0 hits and 3 misses."));
    shell(folder, "echo 'int more;' >> a.c");
    assert!(record(folder, "warm", "make -B").contains("ccache had 2 hits and 1 miss."));
    assert!(!record(folder, "without", "make -B COMPILER=gcc").contains("ccache"));
    let headers = csv(folder, &["warm", "--view", "headers", "--name", "made.h"]);
    assert_eq!(headers[0]["rebuild_ns"], "");
}

/// A build that compiles `a.c` and links, each in so many milliseconds.
fn plant(folder: &Path, name: &str, day: u64, [compile, link]: [u64; 2], rebuilds: Value) {
    let process = |parent: Option<u32>, kind, subject, start: u64, ms: u64| {
        let [start, ns] = [start, ms].map(|it| it * 1_000_000);
        let cpu_ns = if parent.is_some() { ns } else { 0 };
        json!({"parent": parent, "kind": kind, "subject": subject, "start_ns": start, "wall_ns": ns, "cpu_ns": cpu_ns, "status": 0})
    };
    let processes = [
        process(None, "tool", "make", 0, compile + link),
        process(Some(0), "compile", "a.c", 0, compile),
        process(Some(0), "link", "app", compile, link),
    ];
    let build = json!({"start_unix_ns": day * 86_400_000_000_000, "cpu_ns": (compile + link) * 1_000_000, "processes": processes, "rebuilds": rebuilds});
    let command = json!({"id": name, "program": "make", "exit_code": 0, "build": build});
    let profile =
        json!({"format": "timevar-profile", "version": 1, "runs": [], "commands": [command]});
    write(folder, &format!("{name}/build.json"), &profile.to_string());
}

#[test]
fn a_gate_tells_a_cold_cache_from_a_regression() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let [hit, miss] = [json!({"cache_hits": [1]}), json!({"cache_misses": [1]})];
    plant(folder, "warm", 1, [10, 100], hit);
    plant(folder, "cold", 2, [1000, 110], miss.clone());
    plant(folder, "slow-link", 3, [1000, 400], miss.clone());
    plant(folder, "slow-compile", 4, [2000, 110], miss);
    for (arguments, status, words) in [
        ("warm cold", 0, "Gate: inconclusive"),
        ("warm cold", 0, "1 hit and 0 misses on the old side"),
        ("warm cold --each 0.5", 0, "Gate: inconclusive"),
        ("warm cold --measure wall", 0, "Gate: inconclusive"),
        ("cold warm", 0, "Gate: inconclusive"),
        ("warm slow-link", 1, "with an even cache is +27"),
        ("cold slow-compile", 1, "Gate: failed"),
        ("warm warm", 0, "Gate: passed"),
    ] {
        let mut diff = timevar(folder, &["diff", "--fail-over", "5%"]);
        let (code, text, _) = outcome(diff.args(arguments.split(' ')));
        assert!(
            code == Some(status) && text.contains(words),
            "{arguments}: {text}"
        );
    }
}

#[test]
fn a_trend_names_the_recording_at_which_a_step_grew() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    for (series, times, grown) in [
        ("grown", [1000, 1050, 980, 1900, 2000, 1950], &[3][..]),
        ("spike", [1000, 1050, 2500, 980, 1020, 1000], &[]),
        ("cached", [10, 10, 10, 1000, 1020, 1000], &[]),
    ] {
        for (day, ms) in (1..).zip(times) {
            let cache = (ms == 10).then(|| json!({"cache_hits": [1]}));
            // The order is that of their starts, and not of their names.
            plant(
                folder,
                &format!("{series}/{}", 9 - day),
                day,
                [ms, 500],
                json!(cache),
            );
        }
        let rows = csv(folder, &[series, "--view", "trend"]);
        let found = (0..times.len()).filter(|&at| !rows[at]["grew"].is_empty());
        assert_eq!(Vec::from_iter(found), grown, "{series}");
    }
    let text = first_screen(folder, "grown");
    assert!(
        text.contains(
            "`compile a.c` grew the most: from 1.00 s to 1.95 s of CPU time, at `grown/5`"
        ),
        "{text}"
    );
}

#[test]
fn causes_share_a_step_and_a_damaged_record_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let causes = json!([{"kind": "changed", "file": "a.h"}, {"kind": "flags"}]);
    let jobs = json!([{"process": 1, "causes": [1]}, {"process": 2, "causes": [0, 1]}]);
    plant(
        folder,
        "whole",
        1,
        [1000, 100],
        json!({"jobs": jobs, "causes": causes}),
    );
    let rows = csv(folder, &["whole", "--view", "rebuilds"]);
    let costs = Vec::from_iter(rows.iter().map(|it| [&*it["cause"], &*it["cpu_ns"]]));
    assert_eq!(
        costs,
        [["changed flags", "1050000000"], ["a.h", "50000000"]]
    );
    plant(folder, "damaged", 1, [1000, 100], json!({"jobs": jobs}));
    assert_eq!(
        outcome(&mut timevar(folder, &["report", "damaged"])).0,
        Some(2)
    );
}
