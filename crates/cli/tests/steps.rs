//! `timevar build` on real tools: the steps that it finds, and their figures.
#![cfg(target_os = "linux")]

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

fn names(folder: &Path, out: &str) -> Vec<String> {
    steps(folder, out).into_keys().collect()
}

fn number(row: &BTreeMap<String, String>, column: &str) -> u64 {
    row[column].parse().unwrap()
}

/// Records `script` in a new folder `out`, with nothing timed from the inside.
fn record(folder: &Path, script: &str) -> String {
    let _ = std::fs::remove_dir_all(folder.join("out"));
    build(folder, "out", &["--no-plugin", "--", "bash", "-c", script])
}

fn two_sources() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "a.c", "int main(void) { return 0; }");
    write(&folder, "b.c", "int b;");
    folder
}

#[test]
fn each_source_of_one_command_is_a_step_and_so_is_its_link() {
    let scratch = two_sources();
    let folder = scratch.path();
    for compiler in ["gcc", "clang-19"].into_iter().filter(|it| have(it)) {
        for (arguments, link) in [
            ("-c a.c b.c", None),
            ("-save-temps a.c b.c -o app", Some("link app")),
        ] {
            record(folder, &format!("{compiler} {arguments}"));
            let mut expected = vec![compiler, "compile a.c", "compile b.c"];
            expected.extend(link);
            expected.sort();
            let rows = csv(folder, &["out", "--view", "steps", "--sort", "name"]);
            assert_eq!(Vec::from_iter(rows.iter().map(|it| &it["name"])), expected);
        }
    }
}

#[test]
fn a_compile_is_named_through_response_files_and_told_from_its_namesake() {
    let scratch = two_sources();
    let folder = scratch.path();
    write(folder, "pre.h", "");
    for compiler in ["gcc", "clang-19"].into_iter().filter(|it| have(it)) {
        write(folder, "flags", "-DKEY=hunter2 -c a.c -o one.o");
        let through = if compiler == "gcc" {
            "-Xpreprocessor"
        } else {
            "-Xclang"
        };
        let script = format!(
            "{compiler} @flags; rm flags; {compiler} -fPIC -c a.c -o two.o
            {compiler} {through} -include {through} pre.h -c b.c; :"
        );
        record(folder, &script);
        let found = steps(folder, "out");
        assert_eq!(
            Vec::from_iter(found.keys()),
            [
                "bash",
                "compile a.c (one.o)",
                "compile a.c (two.o)",
                "compile b.c",
                "run rm"
            ]
        );
        assert_eq!(
            found["compile a.c (one.o)"]["command"],
            format!("{compiler} … -c a.c -o one.o")
        );
    }
}

#[test]
fn a_compile_that_is_repeated_gets_a_number() {
    let scratch = two_sources();
    let folder = scratch.path();
    record(
        folder,
        "for out in x x y x; do gcc -c a.c -o $out.o; done; :",
    );
    let compiles = ["(x.o)", "(x.o) #2", "(x.o) #3", "(y.o)"].map(|it| format!("compile a.c {it}"));
    assert_eq!(names(folder, "out")[1..], compiles);
}

#[test]
fn a_shell_that_becomes_its_last_command_keeps_the_earlier_ones_apart() {
    let scratch = two_sources();
    let folder = scratch.path();
    let screen = record(folder, "gcc -c a.c && sleep 0.2 && exec gcc -c b.c");
    assert!(screen.contains(" in 7 processes"), "{screen}");
    let found = steps(folder, "out");
    assert_eq!(
        critical(folder, "out"),
        ["compile a.c", "compile b.c", "run sleep"]
    );
    let sleep = &found["run sleep"];
    assert!(
        number(&found["compile b.c"], "start_ns")
            >= number(sleep, "start_ns") + number(sleep, "wall_ns")
    );
}

#[test]
fn a_process_that_only_waits_for_another_is_not_critical() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    record(folder, "(sleep 1; sleep 1; :) | cat | tee log");
    assert_eq!(critical(folder, "out"), ["run sleep"]);
    // This one waits too, but not for the command beside it.
    record(folder, "true | sleep 1");
    assert_eq!(critical(folder, "out"), ["run sleep"]);
}

#[test]
fn cpu_time_includes_a_process_that_nobody_waited_for() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    record(
        folder,
        "(bash -c 'for n in {1..100000}; do :; done' &) | cat; sleep 0.1",
    );
    let rows = csv(folder, &["out", "--view", "steps"]);
    let of_steps: u64 = rows.iter().map(|row| number(row, "cpu_ns")).sum();
    let (merged, _) = succeed(&mut timevar(folder, &["report", "out", "--format", "json"]));
    let merged: serde_json::Value = serde_json::from_str(&merged).unwrap();
    let total = merged["commands"][0]["build"]["cpu_ns"].as_u64().unwrap();
    assert!(
        total >= of_steps && total < of_steps * 11 / 10,
        "{total} {of_steps}"
    );
}

#[test]
fn a_go_package_is_a_step() {
    if !have("go") {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    write(folder, "go.mod", "module example.test/part\n");
    write(folder, "part.go", "package part\n");
    record(
        folder,
        "GOCACHE=$PWD/cache GOFLAGS=-buildvcs=false go build",
    );
    let found = names(folder, "out");
    assert!(
        found.contains(&"compile example.test/part".into()),
        "{found:?}"
    );
}

/// The variables for an empty cache, and for a `gcc` that fails, so that no time goes to building its plugin.
fn with_no_plugin_yet(folder: &Path) -> [(&'static str, std::ffi::OsString); 2] {
    std::os::unix::fs::symlink("/bin/false", folder.join("gcc")).unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    [
        ("XDG_CACHE_HOME", folder.join("cache").into()),
        ("PATH", path.into()),
    ]
}

#[test]
fn building_the_plugin_is_left_out_of_the_time_and_starts_are_on_one_clock() {
    if !have("gcc-11") || !has_plugin_headers() {
        return;
    }
    let scratch = two_sources();
    let folder = scratch.path();
    let mut command = timevar(folder, &["build", "-o", "out", "--", "sh", "-c"]);
    command
        .arg("sleep 0.3; gcc-11 -c a.c")
        .envs(with_no_plugin_yet(folder));
    let (_, screen) = succeed(&mut command);
    let (_, rest) = screen.split_once("The build was held for ").expect(&screen);
    let held: f64 = rest.split(' ').next().unwrap().parse().unwrap();
    let step = &steps(folder, "out")["compile a.c"];
    let (start, wall) = (number(step, "start_ns"), number(step, "wall_ns"));
    assert!((wall as f64) < held * 1e9, "{screen}");
    let process = &csv(folder, &["out", "--view", "processes"])[0];
    assert!(
        (start..start + wall).contains(&number(process, "start_ns")),
        "{process:?} {step:?}"
    );
}

#[test]
fn without_tracing_building_the_plugin_is_left_out_of_the_cpu_time() {
    if !have("gcc-11") || !has_plugin_headers() {
        return;
    }
    let scratch = two_sources();
    let folder = scratch.path();
    let mut command = timevar(folder, &["build", "--no-ptrace", "-o", "out", "--"]);
    command
        .args(["bash", "-c", "gcc-11 -c a.c; times"])
        .envs(with_no_plugin_yet(folder));
    let (times, screen) = succeed(&mut command);
    let seconds = times
        .split_whitespace()
        .map(|it| it[2..it.len() - 1].parse::<f64>().unwrap());
    let rows = csv(folder, &["out", "--view", "steps"]);
    let ours = rows
        .iter()
        .filter_map(|it| it["cpu_ns"].parse::<f64>().ok());
    assert!(
        ours.sum::<f64>() / 1e9 < seconds.sum::<f64>() / 3.0,
        "{times} {screen}"
    );
    assert!(!screen.contains("plugin.cc"), "{screen}");
}

#[test]
fn a_compiler_that_leaves_no_log_gets_a_note() {
    let scratch = two_sources();
    let folder = scratch.path();
    // A program that opens the pipe waits there, and then lets the script go on.
    succeed(Command::new("mkfifo").arg(folder.join("pipe.c")));
    for (program, arguments) in [("clang-19", "-c pipe.c"), ("ld.lld-19", "pipe.c -o app")] {
        if !have(program) {
            continue;
        }
        for (ending, note) in [
            ("kill -KILL $!; wait", "it left no log"),
            ("sleep 1 &", "it outlived the command"),
        ] {
            let script = format!("{program} {arguments} & exec 3>pipe.c; {ending}");
            let screen = build(folder, "out", &["--", "sh", "-c", &script]);
            let screen = Vec::from_iter(screen.split_whitespace()).join(" ");
            assert!(
                screen.contains(&format!("was not timed: {note}")),
                "{screen}"
            );
        }
    }
}

#[test]
fn functions_have_full_names_and_sources_after_lto() {
    if !has_plugin_headers() {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let body = "{ for (int i = 0; i < n; i++) p[i] = p[i] / (i + 3) + (p[i / 2] >> 2); }\n";
    let class = "namespace n { struct S { S(int *p, int n); void f(int *p, int n); void f(long *p, int n); }; }\n";
    write(
        folder,
        "a.cc",
        &format!("{class}n::S::S(int *p, int n) {body}void n::S::f(int *p, int n) {body}"),
    );
    // This is far longer than the runtime lets a label be.
    let long = "a folder, with a long name/and=another/within it/b.cc";
    write(
        folder,
        long,
        &format!("{class}void n::S::f(long *p, int n) {body}"),
    );
    succeed(
        Command::new("g++")
            .current_dir(folder)
            .args(["-O3", "-flto", "-fPIC", "-c", "a.cc", long]),
    );
    let link = "-- g++ -O3 -flto -flto-partition=1to1 -shared a.o b.o -o a.so";
    build(folder, "out", &Vec::from_iter(link.split(' ')));
    let units = csv(folder, &["out", "--view", "units"]);
    for (name, source) in [
        ("n::S::S(int*, int)", "a.cc"),
        ("n::S::f(int*, int)", "a.cc"),
        ("n::S::f(long*, int)", long),
    ] {
        let is_it = |row: &BTreeMap<String, String>| {
            row["unit"] == name && row["labels"] == format!("source={source}")
        };
        assert!(units.iter().any(is_it), "{name} {units:?}");
    }
    let partitions = csv(folder, &["out", "--view", "lto"]);
    let mut files = Vec::from_iter(partitions.iter().map(|row| &row["slowest_module"]));
    files.sort();
    assert_eq!(files, [long, "a.cc"], "{partitions:?}");
}

#[test]
fn a_compile_that_cannot_be_timed_gets_a_note_and_a_module_is_timed() {
    if !have("clang++-19") {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    write(
        folder,
        "m.cppm",
        "export module m;\nexport int n() { return 1; }",
    );
    let run = |out, rest: &str| {
        let line = format!("-- clang++-19 -std=c++20 {rest}");
        build(folder, out, &Vec::from_iter(line.split(' ')))
    };
    assert!(!run("first", "--precompile m.cppm -o m.pcm").contains("not timed"));
    assert_eq!(roles(folder, "first", "clang"), ["m.cppm"]);
    assert_eq!(names(folder, "first"), ["compile m.cppm"]);
    assert!(run("second", "-c m.pcm").contains("not timed: its input is no source"));
}

#[test]
fn a_ninja_log_out_of_order_gives_the_whole_build_or_a_warning() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    // Each entry has its build's start in seconds, its own start and end, and its output.
    let read = |entries: &[(u64, u64, u64, &str)]| {
        let lines = entries.iter().map(|(origin, start, end, output)| {
            format!(
                "{start}\t{end}\t{}000000\t{output}\t{output}\n",
                origin * 1000 + end
            )
        });
        write(
            folder,
            "log",
            &format!("# ninja log v5\n{}", String::from_iter(lines)),
        );
        let (_, said) = succeed(&mut timevar(folder, &["report", "log"]));
        (
            names(folder, "log").join(", "),
            said.contains("not in the order of time"),
        )
    };
    let [a, b, c] = [
        (100, 0, 900, "a"),
        (100, 0, 2004, "b"),
        (100, 900, 2001, "c"),
    ];
    for order in [[a, b, c], [b, c, a], [c, a, b]] {
        assert_eq!(read(&order), ("ninja, run a, run b, run c".into(), false));
    }
    let later = (200, 0, 1000, "d");
    assert_eq!(read(&[a, c, b, later]), ("ninja, run d".into(), false));
    assert!(read(&[b, later, a, c]).1);
}

#[test]
fn a_ninja_statement_of_several_commands_is_named_after_its_output() {
    if !have("ninja") {
        return;
    }
    let scratch = two_sources();
    let folder = scratch.path();
    let rules = "rule r\n  command = $c\nbuild table: r a.c\n  c = cc -c a.c && cc a.o -o gen && ./gen >table\n\
        build b.o: r b.c\n  c = : && rm -f b.o && cc -c b.c && :\n";
    write(folder, "build.ninja", rules);
    record(folder, "ninja");
    assert_eq!(
        names(folder, ".ninja_log"),
        ["compile b.c", "ninja", "run table"]
    );
    let found = steps(folder, "out");
    assert!(
        ["compile a.c", "link gen", "run gen"]
            .iter()
            .all(|it| found.contains_key(*it))
    );
}

#[test]
fn a_slowest_pass_is_summed_over_a_step_and_left_out_if_most_was_not_timed() {
    use serde_json::json;
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    for (pid, own) in [(1, "first"), (2, "second")] {
        let path = folder.join(format!("out/{own}.json"));
        write_profile(&path, own, "app", &[("shared", 1, 300), (own, 1, 400)]);
        edit_run(&path, |run| {
            (run["pid"], run["start_unix_ns"]) = (json!(pid), json!(10))
        });
    }
    for (untimed_ms, is_shown) in [(100, true), (5000, false)] {
        let process = |parent: Option<u32>, pid: u32, ms: u64| json!({"parent": parent, "pid": pid, "kind": "link", "subject": "app", "wall_ns": 9_000_000_000u64, "cpu_ns": ms * 1_000_000});
        let all = [
            process(None, 9, untimed_ms),
            process(Some(0), 1, 700),
            process(Some(0), 2, 700),
        ];
        let command = json!({"id": "c", "program": "cc", "exit_code": 0, "build": {"start_unix_ns": 1, "processes": all}});
        let profile =
            json!({"format": "timevar-profile", "version": 1, "runs": [], "commands": [command]});
        write(folder, "out/build.json", &profile.to_string());
        let (screen, _) = succeed(&mut timevar(folder, &["report", "out"]));
        assert_eq!(screen.contains("shared, 600 ms"), is_shown, "{screen}");
        assert_eq!(
            steps(folder, "out")["link app"]["slowest_phase"].is_empty(),
            !is_shown
        );
    }
}

#[test]
fn without_tracing_a_gcc_in_a_cleared_environment_gets_a_note() {
    if !has_plugin_headers() {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    // The compiler has to live long enough to be seen.
    write(&scratch, "a.cc", "#include <vector>\n#include <map>");
    for (start, has_note) in [("env -i PATH=$PATH", true), ("env", false)] {
        let script = format!("{start} g++ -c a.cc");
        let screen = build(
            scratch.path(),
            "out",
            &["--no-ptrace", "--", "sh", "-c", &script],
        );
        assert_eq!(screen.contains("not timed"), has_note, "{screen}");
    }
}
