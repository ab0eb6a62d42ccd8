//! `timevar build` on real tools: the steps that it finds, and their figures.

mod common;

use common::*;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

fn build(folder: &Path, out: &str, arguments: &[&str]) -> String {
    succeed(timevar(folder, &["build", "-o", out]).args(arguments)).1
}

fn steps(folder: &Path, out: &str) -> BTreeMap<String, BTreeMap<String, String>> {
    let rows = csv(folder, &[out, "--view", "steps"]).into_iter();
    rows.map(|row| (row["name"].clone(), row)).collect()
}

fn critical(folder: &Path, out: &str) -> Vec<String> {
    let steps = steps(folder, out).into_iter();
    Vec::from_iter(
        steps
            .filter(|(_, row)| row["critical"] == "true")
            .map(|step| step.0),
    )
}

fn write_project(folder: &Path) {
    write(folder, "gen.sh", "echo '#define N 0' >gen.h");
    write(
        folder,
        "src/a.c",
        "#include \"../gen.h\"\nint b(void);\nint main(void) { return b() + N; }",
    );
    write(folder, "src/b.c", "int b(void) { return 0; }");
    let rules = "check: app\n\t./app\napp: a.o b.o\n\tgcc -static -flto $^ -o $@ && true\n\
        a.o: src/a.c gen.h\n\tgcc -g -O2 -c $<\nb.o: src/b.c\n\tgcc -flto -c $<\ngen.h:\n\tsh gen.sh --key=hunter2\n";
    write(folder, "Makefile", rules);
}

#[test]
fn a_make_build_becomes_steps_and_makes_the_same_files() {
    if !have("make") || !has_plugin_headers() {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    write_project(folder);
    succeed(Command::new("make").current_dir(folder));
    let plain = std::fs::read(folder.join("a.o")).unwrap();
    let screen = build(folder, "out", &["--no-arguments", "--", "make", "-Bj2"]);
    assert!(plain == std::fs::read(folder.join("a.o")).unwrap());
    for part in [
        "The build succeeded",
        "inferred from timing",
        "Slowest links",
        "the most memory",
    ] {
        assert!(screen.contains(part), "{screen}");
    }
    let found = steps(folder, "out");
    let names = [
        "compile src/a.c",
        "compile src/b.c",
        "link app",
        "make",
        "run app",
        "run gen.sh",
    ];
    assert_eq!(Vec::from_iter(found.keys()), names);
    assert!(found.values().all(|step| step["status"] == "0"));
    assert_ne!(found["compile src/a.c"]["slowest_phase"], "");
    assert_eq!(found["run gen.sh"]["slowest_phase"], "");
    // A step's memory is its own, and not that of its parent or its children.
    let peak = |name: &str| found[name]["peak_bytes"].parse::<u64>().unwrap();
    assert!(peak("run app") < peak("make") && peak("make") < peak("compile src/a.c"));

    succeed(&mut timevar(folder, &["merge", "out", "-o", "all.json"]));
    assert_eq!(steps(folder, "all.json"), found);
    assert!(
        !std::fs::read_to_string(folder.join("all.json"))
            .unwrap()
            .contains("hunter2")
    );
}

#[test]
fn cpu_times_add_up_to_the_kernels_with_or_without_tracing() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    // bash's `times` prints its own user and system time, and then its children's.
    let script = "for n in {1..100}; do /bin/true; done; bash -c 'for n in {1..200000}; do :; done'; times >times";
    for (out, flag) in [("traced", "--no-arguments"), ("polled", "--no-ptrace")] {
        let screen = build(
            folder,
            out,
            &["--no-plugin", flag, "--", "bash", "-c", script],
        );
        assert_eq!(screen.contains("Shorter ones are missing"), out == "polled");
        let times = std::fs::read_to_string(folder.join("times")).unwrap();
        let seconds = times
            .split_whitespace()
            .map(|time| time[2..time.len() - 1].parse::<f64>().unwrap());
        let rows = csv(folder, &[out]);
        let ours = rows
            .iter()
            .filter_map(|row| row["cpu_ns"].parse::<f64>().ok());
        let (ours, kernels) = (ours.sum::<f64>() / 1e9, seconds.sum::<f64>());
        // Each of the four times is cut to a millisecond, and bash has yet to exit.
        assert!(
            (ours - kernels).abs() < 0.02 * kernels + 0.006,
            "{ours} {kernels}"
        );
        let short_ones = rows.iter().filter(|row| row["name"] == "run true");
        assert!(out == "polled" || short_ones.count() == 100);
    }
}

#[test]
fn ninjas_dependencies_decide_the_critical_path_and_its_log_gives_the_last_build() {
    if !have("ninja") {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    for name in ["first", "between", "last"] {
        write(
            folder,
            &format!("b/{name}.sh"),
            &format!("sleep 0.02; touch {name} {name}.too"),
        );
    }
    // With one job, `between` ends just before `last` starts, but `last` does not need it.
    let rules = "rule sh\n  command = sh $script.sh\nbuild first first.too: sh\n  script = first\n\
        build between: sh first\n  script = between\nbuild alias: phony first.too\nbuild last: sh || alias\n  script = last\n";
    write(folder, "b/build.ninja", rules);
    let screen = build(
        folder,
        "out",
        &["--no-plugin", "--", "ninja", "-C", "b", "-j1"],
    );
    assert!(
        screen.contains("follows the build tool's dependencies."),
        "{screen}"
    );
    let found = steps(folder, "out");
    let start = |name: &&str| {
        found[&format!("run b/{name}.sh")]["start_ns"]
            .parse::<u64>()
            .unwrap()
    };
    let end = ["between", "last"].into_iter().max_by_key(start).unwrap();
    let sorted = |mut names: [String; 2]| {
        names.sort();
        names
    };
    assert_eq!(
        critical(folder, "out"),
        sorted(["first", end].map(|name| format!("run b/{name}.sh")))
    );
    assert_eq!(
        critical(folder, "b/.ninja_log"),
        sorted(["first", end].map(|name| format!("run {name}")))
    );

    std::fs::remove_file(folder.join("b/between")).unwrap();
    succeed(Command::new("ninja").current_dir(folder.join("b")));
    assert_eq!(
        Vec::from_iter(steps(folder, "b/.ninja_log").into_keys()),
        ["ninja", "run between"]
    );
}

#[test]
fn a_ninja_log_is_read_whatever_surrounds_it() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    // The second build's ends go on rising, so only its time stamps tell it from the first.
    let log = "# ninja log v5\n0\t10\t1000005000000\told.o\t1\n\
        0\t500\t9000400000000\ta.o\t2\n500\t700\t9000600000000\tlib.so\t3\n500\t700\t9000600000000\tlib.map\t3\n";
    write(folder, "clean", log);
    write(
        folder,
        "messy",
        &format!("\u{feff}A log:\n\n{log}\nThe end").replace('\n', "\r\n"),
    );
    let found = steps(folder, "clean");
    assert_eq!(
        Vec::from_iter(found.keys()),
        ["compile a.o", "link lib.so", "ninja"]
    );
    let link = &found["link lib.so"];
    assert_eq!([&link["wall_ns"], &link["cpu_ns"]], ["200000000", ""]);
    assert_eq!(steps(folder, "messy"), found);
    // A generator that left its output as it was is part of the build, despite its old time stamp.
    write(
        folder,
        "kept",
        "# ninja log v6\n0\t500\t1000000000000\tgen.h\t1\n500\t700\t9000600000000\ta.o\t2\n",
    );
    assert!(steps(folder, "kept").contains_key("run gen.h"));
    write(folder, "empty", "# ninja log v5\n");
    let (code, _, said) = outcome(&mut timevar(folder, &["report", "empty"]));
    assert!(
        code == Some(2) && said.contains("empty: the Ninja log lists no step"),
        "{said}"
    );
}

#[test]
fn cargos_crates_are_steps_with_their_dependencies() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let package = |name| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    write(
        folder,
        "Cargo.toml",
        &(package("app") + "[workspace]\n[dependencies]\nmy-part.path = 'part'"),
    );
    write(folder, "src/main.rs", "fn main() {}");
    write(folder, "part/Cargo.toml", &package("my-part"));
    write(folder, "part/src/lib.rs", "");
    write(folder, "part/build.rs", "fn main() {}");
    let cargo = [
        "--no-plugin",
        "--",
        env!("CARGO"),
        "build",
        "--offline",
        "--target-dir",
        "target",
    ];
    let screen = build(folder, "out", &cargo);
    assert!(
        screen.contains("follows the build tool's dependencies."),
        "{screen}"
    );
    let chain = [
        "compile app (bin)",
        "compile my-part build script",
        "compile my_part",
        "run my-part build script",
    ];
    assert_eq!(critical(folder, "out"), chain);
}

#[test]
fn cmakes_probes_are_one_step_apart() {
    if !have("cmake") || !have("make") {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    write(folder, "a.c", "int main(void) { return 0; }");
    write(
        folder,
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(app a.c)",
    );
    build(
        folder,
        "out",
        &[
            "--no-plugin",
            "--",
            "sh",
            "-c",
            "cmake -B b && cmake --build b",
        ],
    );
    let found = steps(folder, "out").into_iter();
    let work = found.filter(|(_, row)| ["configure", "compile", "link"].contains(&&*row["kind"]));
    assert_eq!(
        Vec::from_iter(work.map(|step| step.0)),
        ["compile a.c", "configure (cmake)", "link b/app"]
    );
}
