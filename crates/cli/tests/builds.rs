//! `timevar run`, on whole builds and on other commands.

mod common;

use common::*;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

#[test]
fn it_passes_on_the_status_streams_and_signals() {
    let run = |script| timevar(".", &["run", "--", "sh", "-c", script]);
    let (code, stdout, stderr) = outcome(&mut run("echo out; echo err >&2; exit 7"));
    assert!(
        (code, &*stdout) == (Some(7), "out\n")
            && stderr.starts_with("err\ntimevar: no process left a profile"),
        "{stderr}"
    );
    assert_eq!(
        run("kill -TERM $$").output().unwrap().status.signal(),
        Some(libc::SIGTERM)
    );
    assert_eq!(
        outcome(&mut timevar(".", &["run", "no-such-program"])).0,
        Some(127)
    );

    let mut waiting = run("trap 'exit 9' TERM; echo ready; while :; do sleep 0.1; done")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(waiting.stdout.take().unwrap())
        .lines()
        .next();
    succeed(Command::new("sh").args(["-c", &format!("kill {}", waiting.id())]));
    assert_eq!(waiting.wait().unwrap().code(), Some(9));
}

#[test]
fn an_lto_build_of_lua_is_counted_once_and_left_unchanged() {
    if !has_plugin_headers() {
        return;
    }
    let lua = lua_source();
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let rules = "CFLAGS = $(O) -flto -fPIC\nliblua.so: $(patsubst $(VPATH)/%.c,%.o,$(wildcard $(VPATH)/*.c))\n\t$(CC) $(CFLAGS) -flto=2 -shared $^ -o $@\n";
    std::fs::write(
        folder.join("Makefile"),
        format!("VPATH = {}\n{rules}", lua.display()),
    )
    .unwrap();
    succeed(
        Command::new("make")
            .current_dir(folder)
            .args(["-j2", "O=-O2"]),
    );
    let plain = std::fs::read(folder.join("liblua.so")).unwrap();
    let (_, report) = succeed(&mut timevar(
        folder,
        &[
            "run", "--gcc", "--trace", "-o", "O2", "--", "make", "-Bj2", "O=-O2",
        ],
    ));
    assert!(plain == std::fs::read(folder.join("liblua.so")).unwrap());
    let parts = [
        "ccache is off",
        "\n(front end) ",
        "\nintegrated RA ",
        "luaV_execute (function)",
        "The longest partition took",
        "No profile covers",
    ];
    assert!(
        parts.iter().all(|part| report.contains(part)) && !report.contains("Misuse"),
        "{report}"
    );
    let mut partitions = roles(folder, "O2", "ltrans");
    let counts = [
        roles(folder, "O2", "cc1").len(),
        roles(folder, "O2", "wpa").len(),
        partitions.len(),
    ];
    partitions.dedup();
    assert!(
        counts == [32, 1, partitions.len()] && partitions.len() > 1,
        "{counts:?}"
    );
    let trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("O2/all.trace.json")).unwrap()).unwrap();
    assert!(
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["name"] == "process_name")
            .count()
            >= counts.iter().sum()
    );

    succeed(&mut timevar(
        folder,
        &["run", "--gcc", "-o", "O1", "--", "make", "-Bj2", "O=-O1"],
    ));
    let (code, table, warnings) = outcome(&mut timevar(
        folder,
        &["diff", "O1", "O2", "--fail-over", "5%"],
    ));
    assert!(
        code == Some(1) && !warnings.contains("different files"),
        "{warnings}"
    );
    assert!(
        table
            .lines()
            .any(|line| line.starts_with("tree PRE ") && line.contains(" new ")),
        "{table}"
    );
}

#[test]
fn a_configured_cmake_tree_is_timed_and_earlier_runs_stay_out() {
    if has_plugin_headers() && have("cmake") && have("ninja") {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join("a.cc"),
            "namespace n { struct S { int f(); }; int S::f() { return 0; } }\nint main() {}",
        )
        .unwrap();
        std::fs::write(
            folder.path().join("CMakeLists.txt"),
            "cmake_minimum_required(VERSION 3.16)\nproject(a CXX)\nadd_executable(a a.cc)",
        )
        .unwrap();
        succeed(
            Command::new("cmake")
                .current_dir(&folder)
                .args(["-GNinja", "-B", "build"]),
        );
        let build = || {
            succeed(&mut timevar(
                &folder,
                &[
                    "run",
                    "--gcc",
                    "-o",
                    "out",
                    "--view",
                    "units",
                    "--",
                    "cmake",
                    "--build",
                    "build",
                    "--clean-first",
                ],
            ))
            .1
        };
        let (_, again) = (build(), build());
        assert!(
            again.contains(" 1 thread, ")
                && again.contains("n::S::f() (function")
                && again.contains("also holds 1 earlier"),
            "{again}"
        );
        assert_eq!(roles(folder.path(), "out", "cc1plus").len(), 2);
    }
}

#[test]
fn the_commands_own_library_collects_from_itt() {
    let folder = tempfile::tempdir().unwrap();
    if have("clang") {
        succeed(
            Command::new("clang")
                .current_dir(&folder)
                .args(["-fopenmp", "-g"])
                .arg(ROOT.join("crates/itt/tests/programs/openmp.c")),
        );
        let (_, report) = succeed(&mut timevar(&folder, &["run", "--itt", "--", "./a.out"]));
        assert!(report.contains("\nwait: "), "{report}");
    }
}
