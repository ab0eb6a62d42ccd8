//! The replay of a build: its advice, its view of cores, and what the recorder stores for it.

mod common;

use common::*;
use serde_json::{Value, json};
use std::path::Path;

const SECOND: u64 = 1_000_000_000;
const GIB: u64 = 1 << 30;

/// A child of the first process that keeps one core busy from `start` to `end`, in seconds.
fn job(kind: &str, subject: &str, start: u64, end: u64, more: Value) -> Value {
    let wall = (end - start) * SECOND;
    let mut job = json!({"parent": 0, "kind": kind, "subject": subject, "start_ns": start * SECOND,
        "wall_ns": wall, "cpu_ns": wall, "queued_ns": 0, "peak_bytes": GIB});
    for (key, value) in more.as_object().into_iter().flatten() {
        job[key] = value.clone();
    }
    job
}

/// Stores the build of `command`, on a machine with 3 GiB. Other programs had each job's `beside_ns` of CPU time.
fn store(command: &str, cores: u32, jobs: &[Value]) -> tempfile::TempDir {
    let ns = |job: &Value, key| job[key].as_u64().unwrap();
    let end = jobs.iter().map(|it| ns(it, "start_ns") + ns(it, "wall_ns"));
    let program = command.split(' ').next().unwrap();
    let kind = if program == "sh" { "shell" } else { "tool" };
    let first = json!({"kind": kind, "subject": program, "command": command, "wall_ns": end.max(), "cpu_ns": 0, "status": 0});
    let cpu: u64 = jobs.iter().map(|it| ns(it, "cpu_ns")).sum();
    let others: u64 = jobs.iter().filter_map(|it| it["beside_ns"].as_u64()).sum();
    let processes = [&[first], jobs].concat();
    let build = json!({"cores": cores, "cpu_ns": cpu, "other_cpu_ns": others, "memory_bytes": 3 * GIB, "whole_command_lines": false, "processes": processes});
    let command = json!({"id": "1", "program": program, "exit_code": 0, "build": build});
    let profile =
        json!({"format": "timevar-profile", "version": 1, "runs": [], "commands": [command]});
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "build.json", &profile.to_string());
    folder
}

/// A report with single spaces.
fn report(folder: impl AsRef<Path>, arguments: &[&str]) -> String {
    let (text, _) = succeed(timevar(&folder, &["report"]).args(arguments));
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn screen(command: &str, cores: u32, jobs: &[Value]) -> String {
    report(store(command, cores, jobs), &["build.json"])
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part}\n{text}");
}

/// The seconds and GiB that are predicted for 1, 2, 4 and 8 cores.
fn predicted(folder: impl AsRef<Path>) -> Vec<[u64; 2]> {
    let (text, _) = succeed(&mut timevar(
        &folder,
        &["report", "build.json", "--view", "cores", "--format", "csv"],
    ));
    assert!(text.starts_with("cores,wall_ns,peak_bytes"), "{text}");
    let rows = text.lines().skip(1).zip([1, 2, 4, 8]).map(|(line, cores)| {
        let cells = Vec::from_iter(line.split(',').take(3).map(|it| it.parse::<u64>().unwrap()));
        assert_eq!(cells[0], cores);
        [(cells[1] + SECOND / 2) / SECOND, cells[2] / GIB]
    });
    assert_eq!(text.lines().count(), 5, "{text}");
    rows.collect()
}

/// A generator of 2 s, eight compiles of 4 s that run `at_once` at a time, and a link of 1 s.
fn generated_build(at_once: u64, kind: &str) -> Vec<Value> {
    let mut jobs = vec![job("run", "gen.py", 0, 2, json!({}))];
    let starts = (0..8).map(|n| 2 + n / at_once * 4);
    jobs.extend(starts.map(|start| job(kind, "a.c", start, start + 4, json!({}))));
    let end = 2 + 32 / at_once;
    jobs.push(job("link", "app", end, end + 1, json!({})));
    jobs
}

#[test]
fn one_core_predicts_two_and_the_other_way_round() {
    for (command, cores) in [("make -j1", 1), ("make -j2", 2)] {
        for kind in ["compile", "run"] {
            let folder = store(command, cores, &generated_build(cores.into(), kind));
            assert_eq!(predicted(&folder), [[35, 1], [19, 2], [11, 4], [7, 8]]);
            let text = report(&folder, &["build.json", "--view", "cores"]);
            assert_has(
                &text,
                "The most jobs that fit in this machine's 3.00 GiB is 3.",
            );
            assert_has(&text, &format!("run gen.py ~2.00 s {kind} a.c "));
            assert_has(&text, " ~4.00 s link app ~1.00 s");
            assert_has(&text, "less than ~7.00 s");
        }
    }
}

#[test]
fn more_jobs_are_advised_only_where_they_are_known_to_help() {
    let serial = generated_build(1, "compile");
    assert_has(
        &screen("make all", 2, &serial),
        "Run it with -j2. This would save about 16.0 s",
    );
    for (command, cores, jobs) in [
        // It had the jobs, so its steps must need each other.
        ("make -j2", 2, &serial),
        ("make -j 2", 4, &serial),
        // Its arguments were not stored.
        ("make", 2, &serial),
        ("sh build.sh", 2, &serial),
        // Four would not fit in the memory.
        ("make all", 4, &serial),
        // What these programs read is unknown.
        ("make all", 2, &generated_build(1, "run")),
    ] {
        assert_has(&screen(command, cores, jobs), "No advice: no flag");
    }
}

#[test]
fn a_busy_machine_is_named_and_savings_allow_for_it() {
    let compiles = |more: Value| {
        Vec::from_iter((0..4).map(|n| job("compile", "a.c", 4 * n, 4 * n + 4, more.clone())))
    };
    // Beside three other threads, one job gets half of a core, and two get two fifths each.
    let queued = json!({"beside_ns": 6 * SECOND, "cpu_ns": 2 * SECOND, "queued_ns": 2 * SECOND});
    let busy = screen("make all", 2, &compiles(queued));
    assert_has(&busy, "the build waited for cores, and got 50%");
    assert_has(&busy, "On a quiet machine it would take about 8.00 s.");
    assert_has(&busy, "would save about 6.00 s");
    // A little waiting beside a little other work does not mean that the other core was taken.
    let slight = json!({"beside_ns": SECOND, "cpu_ns": 3_800_000_000u64, "queued_ns": SECOND / 5});
    assert_has(
        &screen("make all", 2, &compiles(slight)),
        "would save about 6.",
    );
    let sleepy = screen("make all", 2, &compiles(json!({"cpu_ns": 2 * SECOND})));
    assert!(!sleepy.contains("busy"), "{sleepy}");
    // A build that competes only with itself has not met a busy machine.
    let own = json!({"cpu_ns": 2 * SECOND, "queued_ns": 2 * SECOND});
    let crowded = screen("make -j2", 1, &vec![job("compile", "a.c", 0, 4, own); 2]);
    assert!(!crowded.contains("busy"), "{crowded}");
}

#[test]
fn a_comparison_of_wall_time_says_which_side_met_a_busy_machine() {
    let queued = json!({"beside_ns": 6 * SECOND, "cpu_ns": 2 * SECOND, "queued_ns": 2 * SECOND});
    let quiet = store("make", 2, &[job("compile", "a.c", 0, 2, json!({}))]);
    let busy = store("make", 2, &[job("compile", "a.c", 0, 4, queued)]);
    let diff = |measure| {
        let mut diff = timevar(&quiet, &["diff", "--measure", measure, "build.json"]);
        succeed(diff.arg(busy.path().join("build.json"))).0
    };
    assert_has(&diff("wall"), "busy on the new side: a build got 50%");
    assert!(!diff("wall").contains("old side") && !diff("cpu").contains("busy"));
}

#[test]
fn waiting_for_a_core_beside_an_idle_one_is_replayed() {
    let replayed = |cpu_ms: u64| {
        let usage = json!({"cpu_ns": cpu_ms * 1_000_000, "queued_ns": (4000 - cpu_ms) * 1_000_000});
        let jobs = [0, 0, 4, 4].map(|at| job("compile", "a.c", at, at + 4, usage.clone()));
        report(
            store("make -j2", 2, &jobs),
            &["build.json", "--view", "cores"],
        )
    };
    assert_has(
        &replayed(3600),
        "no change takes 8.00 s, and the build took 8.00 s.",
    );
    // A quota could be behind so great a loss, and more jobs would not get round that.
    assert_has(&replayed(2000), "do not rely on these figures");
}

#[test]
fn a_script_waits_for_a_core_between_its_commands() {
    let usage = |parent| json!({"parent": parent, "beside_ns": 2 * SECOND, "cpu_ns": 2 * SECOND, "queued_ns": 2 * SECOND});
    let jobs = [
        job("shell", "libtool", 0, 8, usage(0)),
        job("compile", "a.c", 4, 8, usage(1)),
    ];
    let text = report(store("make", 1, &jobs), &["build.json", "--view", "cores"]);
    assert_has(&text, "no change takes 8.00 s, and the build took 8.00 s.");
}

#[test]
fn leaving_a_step_out_saves_no_more_than_it_took() {
    // Other programs ran only beside the second step.
    let busy = json!({"beside_ns": 12 * SECOND, "cpu_ns": 4 * SECOND, "queued_ns": 4 * SECOND});
    let jobs = [
        job("configure", "cmake", 0, 2, json!({})),
        job("tool", "ninja", 2, 10, busy),
    ];
    assert_has(&screen("sh …", 2, &jobs), "would save about 2.00 s");
}

#[test]
fn a_step_with_more_threads_than_cores_does_not_make_the_machine_busy() {
    // It is serial for 5 s, and then eight threads share two cores for 2 s.
    let crowded = json!({"cpu_ns": 9 * SECOND, "queued_ns": 12 * SECOND});
    let folder = store("make -j2", 2, &[job("link", "app", 0, 7, crowded)]);
    let text = report(&folder, &["build.json"]);
    assert!(!text.contains("busy"), "{text}");
    assert_eq!(predicted(&folder)[..2], [[9, 1], [7, 1]]);
}

#[test]
fn a_late_file_is_moved_only_within_the_users_own_list() {
    let with = |folder: &str, long: Value| {
        let more = |name: &str| json!({"waited_for": 0, "variant": format!("{folder}/{name}.o")});
        let mut jobs = Vec::from_iter((0..4).map(|n| {
            job(
                "compile",
                &format!("{n}.c"),
                n / 2 * 2,
                n / 2 * 2 + 2,
                more("n"),
            )
        }));
        jobs.push(job("compile", "long.c", 4, 12, more("long")));
        for (key, value) in long.as_object().unwrap() {
            jobs[4][key] = value.clone();
        }
        screen("ninja -j2", 2, &jobs)
    };
    let own = with("CMakeFiles/app.dir", json!({}));
    assert_has(
        &own,
        "among the sources of `app` in CMakeLists.txt. This would save about 4.00 s",
    );
    assert_has(&with("app.p", json!({})), "`app` in meson.build");
    for text in [
        with("_deps/z-build/CMakeFiles/z.dir", json!({})),
        with("generated", json!({})),
        with(
            "CMakeFiles/app.dir",
            json!({"waited_for": 4, "needs": [3, 4]}),
        ),
    ] {
        assert_has(&text, "No advice: no flag");
    }
}

#[test]
fn a_replay_that_misses_the_recorded_time_gives_no_saving() {
    // Nothing that was recorded explains why these ran one at a time.
    let free = json!({"waited_for": 0, "variant": "CMakeFiles/app.dir/a.o"});
    let jobs = [(0, 2), (2, 4), (4, 12)].map(|it| job("compile", "a.c", it.0, it.1, free.clone()));
    let folder = store("ninja -j2", 2, &jobs);
    assert_has(
        &report(&folder, &["build.json"]),
        "No advice: a replay of the build misses",
    );
    assert_has(
        &report(&folder, &["build.json", "--view", "cores"]),
        "do not rely",
    );
}

#[test]
fn a_script_is_told_to_keep_its_configured_tree() {
    let jobs = [
        job("configure", "cmake", 0, 2, json!({})),
        job("tool", "ninja", 2, 5, json!({})),
        job("run", "tee", 0, 5, json!({"cpu_ns": 0})),
    ];
    assert_has(
        &screen("sh …", 2, &jobs),
        "leave that command out. This would save about 2.00 s",
    );
    assert_has(&screen("sh …", 2, &jobs[..1]), "No advice: no flag");
}

#[test]
fn a_crate_starts_when_the_one_that_it_needs_is_partly_compiled() {
    let jobs = [
        job("compile", "a", 0, 6, json!({"waited_for": 0})),
        job("compile", "b", 2, 4, json!({"waited_for": 1, "needs": [1]})),
        job(
            "compile",
            "app",
            6,
            7,
            json!({"waited_for": 1, "needs": [2]}),
        ),
    ];
    assert_eq!(
        predicted(store("cargo build", 2, &jobs)),
        [[9, 1], [7, 2], [7, 2], [7, 2]]
    );
}

#[test]
fn a_build_with_one_job_shows_how_rustc_would_use_more() {
    // `a` is serial for 2 s and `b` for 1 s. Then two threads could share the rest of `a`.
    let with = |needs_only_metadata: bool| {
        let codegen = |cpu: u64, least: u64, is_of_library: bool| json!({"cpu_ns": cpu * SECOND, "least_ns": least * SECOND, "is_of_library": is_of_library});
        let a = json!({"waited_for": 0, "codegen": codegen(8, 4, true)});
        let b =
            json!({"waited_for": 1, "needs": [1], "codegen": codegen(1, 1, needs_only_metadata)});
        let jobs = [
            job("compile", "a", 0, 10, a),
            job("compile", "b", 10, 12, b),
        ];
        let predicted = predicted(store("cargo build -j1", 1, &jobs));
        Vec::from_iter(predicted.iter().map(|it| it[0]))
    };
    assert_eq!(with(true), [12, 7, 6, 6]);
    assert_eq!(with(false), [12, 8, 8, 8]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_recorder_stores_the_part_of_rustc_that_threads_can_share() {
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "a.rs",
        "pub fn sort(all: &mut [u8]) { all.sort() }",
    );
    let rustc = ["rustc", "-O", "--crate-type=lib", "a.rs"];
    succeed(timevar(&folder, &["build", "-o", "out", "--"]).args(rustc));
    succeed(&mut timevar(&folder, &["merge", "out", "-o", "all.json"]));
    let all: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("all.json")).unwrap()).unwrap();
    let processes = all["commands"][0]["build"]["processes"].as_array().unwrap();
    let rustc = processes.iter().find(|it| it["kind"] == "compile").unwrap();
    let codegen = &rustc["codegen"];
    let times = [&codegen["least_ns"], &codegen["cpu_ns"], &rustc["cpu_ns"]].map(Value::as_u64);
    assert!(times[0] > Some(0) && times.is_sorted(), "{rustc}");
}

#[test]
fn no_order_helps_in_a_ninja_pool_of_one() {
    if std::process::Command::new("ninja")
        .arg("--version")
        .output()
        .is_err()
    {
        return eprintln!("SKIPPED: there is no ninja");
    }
    let with = |pool: &str, log: &[(u64, u64, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        write(
            &folder,
            "rules.ninja",
            &format!(
                "one = 1\npool single\n  depth = $one\nrule cc\n  command = touch $out\n{pool}"
            ),
        );
        write(
            &folder,
            "build.ninja",
            "include rules.ninja\nbuild side: cc\n  pool =\nbuild a.o: cc\nbuild b.o: $\n  cc\nbuild long.o: cc\n",
        );
        let lines = log
            .iter()
            .map(|(start, end, name)| format!("{start}000\t{end}000\t0\t{name}\t{name}\n"));
        write(
            &folder,
            ".ninja_log",
            &format!("# ninja log v5\n{}", String::from_iter(lines)),
        );
        report(&folder, &[".ninja_log"])
    };
    let pooled = [
        (0, 3, "side"),
        (0, 5, "a.o"),
        (5, 10, "b.o"),
        (10, 30, "long.o"),
    ];
    assert_has(&with("  pool = single\n", &pooled), "No advice: no flag");
    let free = [
        (0, 5, "a.o"),
        (0, 5, "b.o"),
        (5, 8, "side"),
        (5, 25, "long.o"),
    ];
    assert_has(
        &with("", &free),
        "above those of the other compiles. This would save about 5.00 s",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_recorder_stores_what_a_link_needs_and_how_long_it_waited_for_a_core() {
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "Makefile",
        "app: a.o unused.o b.o\n\tcc a.o b.o -o app\n",
    );
    write(&folder, "a.c", "int main(void) { return 0; }\n");
    write(&folder, "b.c", "int b;\n");
    write(&folder, "unused.c", "int c;\n");
    succeed(&mut timevar(
        &folder,
        &["build", "--no-plugin", "-o", "out", "--", "make", "-s"],
    ));
    succeed(&mut timevar(&folder, &["merge", "out", "-o", "all.json"]));
    let all: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("all.json")).unwrap()).unwrap();
    let build = &all["commands"][0]["build"];
    let processes = build["processes"].as_array().unwrap();
    let link = processes.iter().find(|it| it["kind"] == "link").unwrap();
    let needs = link["needs"].as_array().unwrap().iter();
    let needs = needs.map(|it| {
        processes[it.as_u64().unwrap() as usize]["subject"]
            .as_str()
            .unwrap()
    });
    assert_eq!(Vec::from_iter(needs), ["a.c", "b.c"]);
    assert_eq!(
        link["queued_ns"].is_u64(),
        Path::new("/proc/self/schedstat").exists()
    );
    assert!(build["other_cpu_ns"].is_u64());
    assert!(build["memory_bytes"].as_u64() > Some(1 << 20));
}

#[cfg(target_os = "linux")]
#[test]
fn jobs_that_make_would_never_overlap_do_not_overlap_in_the_replay() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["a", "b", "c", "d"];
    for name in files {
        write(&folder, &format!("{name}.c"), "int x;\n");
    }
    // A sleep takes as long on a loaded machine.
    write(&folder, "slow/cc", "#!/bin/sh\nsleep 0.3\n");
    succeed(
        std::process::Command::new("chmod")
            .arg("+x")
            .arg(folder.path().join("slow/cc")),
    );
    let lines = files.map(|it| format!("\tslow/cc -c {it}.c\n"));
    let rules = std::iter::zip(files, &lines).map(|(name, line)| format!("{name}.o:\n{line}"));
    let rules = format!("all: a.o b.o c.o d.o\n{}", String::from_iter(rules));
    for (makefile, can_overlap) in [
        (rules.clone(), true),
        (format!(".NOTPARALLEL:\n{rules}"), false),
        (format!("all:\n{}", lines.concat()), false),
    ] {
        write(&folder, "Makefile", &makefile);
        let _ = std::fs::remove_dir_all(folder.path().join("out"));
        let build = ["build", "--no-plugin", "-o", "out", "--", "make", "-s"];
        succeed(&mut timevar(&folder, &build));
        let rows = csv(&folder, &["out", "--view", "cores"]);
        let [one, four] = [0, 2].map(|it| rows[it]["wall_ns"].parse::<u64>().unwrap());
        assert_eq!(four < one * 2 / 3, can_overlap, "{makefile}{rows:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_targets_of_cmake_overlap_unless_one_needs_another() {
    if !have("cmake") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n\
        foreach(name a b c)\nadd_custom_target(${name} ALL sleep 1)\nendforeach()\nadd_dependencies(c b)\n";
    write(&folder, "CMakeLists.txt", project);
    succeed(
        std::process::Command::new("cmake")
            .current_dir(&folder)
            .args(["-B", "tree"]),
    );
    succeed(&mut timevar(
        &folder,
        &["build", "-o", "out", "--", "cmake", "--build", "tree"],
    ));
    let rows = csv(&folder, &["out", "--view", "cores"]);
    let [one, four] = [0, 2].map(|it| rows[it]["wall_ns"].parse::<u64>().unwrap());
    assert!(
        four >= 2 * SECOND && four + SECOND * 9 / 10 < one,
        "{rows:?}"
    );
}
