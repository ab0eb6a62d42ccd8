//! The C library, as C and C++ programs use it.
#![cfg(target_os = "linux")]

mod toolchain;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use timevar::Profile;
use toolchain::*;

fn build(arguments: &[&str], link: Link) -> Program {
    Program::build(&ROOT.join("crates/c/tests/programs"), arguments, link)
}

fn stored_by(program: &Program) -> Vec<Profile> {
    succeed(program.command().env("TIMEVAR_OUT", "out"));
    let files = std::fs::read_dir(program.0.path().join("out")).unwrap();
    let mut profiles =
        Vec::from_iter(files.map(|file| Profile::load(file.unwrap().path()).unwrap()));
    profiles.sort_by_key(|profile| profile.runs()[0].start());
    profiles
}

#[test]
fn every_function_works_and_survives_nonsense() {
    for link in [Link::Static, Link::Shared] {
        let (report, _) = succeed(&mut build(&["api.c"], link).command());
        assert!(
            report.starts_with("timevar: program from=c, 4 threads")
                && report.contains("main (function)"),
            "{report}"
        );
    }
}

#[test]
fn strict_mode_aborts_and_names_the_phase() {
    let output = build(&["api.c"], Link::Shared)
        .command()
        .env("TIMEVAR_STRICT", "1")
        .output()
        .unwrap();
    assert_eq!(
        std::os::unix::process::ExitStatusExt::signal(&output.status),
        Some(libc::SIGABRT)
    );
    assert_eq!(
        output.stderr,
        b"timevar: strict mode: \"expression\" was left open\n"
    );
}

#[test]
fn a_forked_child_reports_its_own_work() {
    for link in [Link::Static, Link::Shared] {
        let counts = |profile: &Profile| {
            ["link", "before", "in the child", "still running"]
                .map(|name| profile.phase(name).map_or(0, |phase| phase.count()))
        };
        assert_eq!(
            Vec::from_iter(stored_by(&build(&["fork.c"], link)).iter().map(counts)),
            [[1, 1, 0, 1], [0, 0, 1, 0]]
        );
    }
}

#[test]
fn recording_goes_on_after_a_signal_handler_jumps_out_of_an_event() {
    let program = build(&["signal_jump.c"], Link::Static);
    succeed(&mut program.command());
    succeed(program.command().arg("on its own stack"));
}

#[test]
fn a_slewed_system_clock_does_not_discredit_the_counter() {
    let program = build(&["slewed_clock.c"], Link::Static);
    let variables = [("TIMEVAR_CLOCK", "counter"), ("TIMEVAR_REPORT", "1")];
    let (_, report) = succeed(program.command().envs(variables));
    assert!(
        report.contains("\nwork ") && !report.contains("OS clock"),
        "{report}"
    );
}

#[test]
fn a_second_runtime_survives_dlclose_and_no_thread_counts_twice() {
    let profiles = stored_by(&build(&["dlclose.c"], Link::Static));
    let longest = profiles
        .iter()
        .map(|profile| profile.total_time().wall())
        .max()
        .unwrap();
    let merged: Profile = profiles
        .iter()
        .flat_map(|profile| profile.runs())
        .cloned()
        .collect();
    assert_eq!(
        ["host", "plugin"].map(|name| merged.phase(name).unwrap().count()),
        [1, 1]
    );
    assert_eq!(
        (merged.runs().len(), merged.total_time().wall()),
        (2, longest)
    );
}

#[test]
fn guards_unwind_and_compile_out() {
    succeed(&mut build(&["guards.cpp"], Link::Shared).command());
    succeed(&mut build(&["guards.cpp", "-DTIMEVAR_DISABLE"], Link::None).command());
    build(&["fork.c", "-DTIMEVAR_DISABLE"], Link::None);
}

#[test]
fn the_header_the_exports_and_the_disabled_macros_agree() {
    let names = |text: &str, starts: &str| -> BTreeSet<String> {
        let name = |line: &str| {
            Some(
                line.split('(')
                    .next()?
                    .rsplit([' ', '*'])
                    .next()?
                    .to_owned(),
            )
        };
        text.lines()
            .filter(|line| line.starts_with(starts))
            .filter_map(name)
            .collect()
    };
    let header = |name| std::fs::read_to_string(PREFIX.join("include/timevar").join(name)).unwrap();
    let declared = names(&header("timevar.h"), "TIMEVAR_API ");
    let (exports, _) = succeed(
        Command::new("nm")
            .args(["-D", "--defined-only"])
            .arg(PREFIX.join("lib/libtimevar.so")),
    );
    assert!(declared.contains("tv_push"));
    let for_inlining = names(&header("inline.h"), "TIMEVAR_API ");
    assert_eq!(names(&exports, ""), &declared | &for_inlining);
    assert_eq!(names(&header("disabled.h"), "#define tv_"), declared);
}

#[test]
fn pkg_config_and_cmake_find_the_library() {
    let (folder, source) = (
        tempfile::tempdir().unwrap(),
        ROOT.join("crates/c/tests/programs/api.c"),
    );
    if have("pkg-config") {
        let mut query = Command::new("pkg-config");
        let (flags, _) = succeed(
            query
                .args(["--cflags", "--libs", "timevar >= 0.1"])
                .env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig")),
        );
        succeed(
            Command::new("cc")
                .current_dir(&folder)
                .arg(&source)
                .arg("-pthread")
                .args(flags.split_whitespace()),
        );
    }
    if have("cmake") {
        let target = |kind| {
            format!(
                "add_executable(with_{kind} {source:?})\ntarget_link_libraries(with_{kind} timevar::{kind} pthread)\n"
            )
        };
        let project = "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nfind_package(timevar 0.1 REQUIRED)\n";
        std::fs::write(
            folder.path().join("CMakeLists.txt"),
            [project, &target("timevar"), &target("static")].concat(),
        )
        .unwrap();
        succeed(
            Command::new("cmake")
                .current_dir(&folder)
                .args(["-B", "build"])
                .env("CMAKE_PREFIX_PATH", &*PREFIX),
        );
        succeed(
            Command::new("cmake")
                .current_dir(&folder)
                .args(["--build", "build"]),
        );
        for program in ["build/with_timevar", "build/with_static"] {
            succeed(&mut Command::new(folder.path().join(program)));
        }
    }
}

/// A line without its name, with each digit and unit as a space. What is left is the layout.
fn shape(line: &str) -> String {
    let cells = line.rsplit_once(':').map_or(line, |(_, cells)| cells);
    format!(
        "{}{}",
        " ".repeat(line.len() - cells.len()),
        cells.replace(|c: char| c.is_ascii_digit() || "kM".contains(c), " ")
    )
}

#[test]
fn gccs_own_table_gives_lines_of_gccs_own_shape() {
    let plugin =
        have("gcc-12").then(|| succeed(Command::new("gcc-12").arg("-print-file-name=plugin")).0);
    let Some(table) = plugin
        .map(|folder| PathBuf::from(folder.trim()).join("include/timevar.def"))
        .filter(|table| table.exists())
    else {
        skipped("gcc-12-plugin-dev is not installed");
        return;
    };
    let source = ROOT.join("crates/c/tests/programs/api.c");
    let (_, real) = succeed(
        Command::new("gcc-12")
            .args(["-O2", "-ftime-report", "-S", "-o-", "-I"])
            .arg(PREFIX.join("include"))
            .arg(source),
    );
    for language in ["-xc", "-xc++"] {
        let program = build(
            &[
                &format!("-DTIMEVAR_DEF={table:?}"),
                language,
                "gcc_main.c",
                "gcc_passes.c",
                "-xnone",
            ],
            Link::Static,
        );
        let (report, stderr) = succeed(&mut program.command());
        let shapes = |text: &str| BTreeSet::from_iter(text.lines().map(shape));
        assert_eq!(shapes(&report), shapes(&real), "{report}{real}");
        let names = Vec::from_iter(
            report
                .lines()
                .filter_map(|line| Some(line.split_once(':')?.0.trim())),
        );
        assert!(
            names.ends_with(&[
                "tree PTA",
                "`- tree PTA",
                "tree PRE",
                "`- tree PTA",
                "TOTAL"
            ]),
            "{report}"
        );
        assert!(
            names.starts_with(&["phase opt and generate", "|name lookup"])
                && report.contains("12M (100%)"),
            "{report}"
        );
        assert!(stderr.starts_with("time in parse: 1.500000 ("));
    }
}

#[test]
fn a_jit_timer_reads_each_form_of_the_table() {
    for form in 0..3 {
        let program = build(&["jit.cpp", &format!("-DFORM={form}")], Link::Shared);
        let (report, _) = succeed(&mut program.command());
        let parts = [
            "  Compiled 3 methods.\n  Compiled 60 bytecodes total (30 max,    20.00 avg).\n",
            "\n       Colour                           2.00 ",
            "\n       Spill                            0.00 ",
            "  Compiled 1 methods that meet the filter requirement.\n",
            "\n     resolveToken                                    3 ",
        ];
        assert!(parts.iter().all(|part| report.contains(part)), "{report}");
        let csv = std::fs::read_to_string(program.0.path().join("methods.csv")).unwrap();
        assert_eq!(
            (
                csv.lines().count(),
                csv.contains("Node Count After Read"),
                csv.contains(",77,")
            ),
            (4, form > 0, form > 0)
        );
        assert!(
            csv.contains("\n\"'=A.\"\"b\"\",c\",\"method\",20,"),
            "{csv}"
        );
    }
}

/// In a page, a block of C whose first line is a comment with a file's name is that file.
fn write_examples(page: &Path, folder: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let blocks = text
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix("c\n").or(block.strip_prefix("cpp\n")));
    let write = |block: &str| {
        let name = block
            .lines()
            .next()
            .unwrap()
            .trim_matches(['/', '*', ' '])
            .to_owned();
        std::fs::write(folder.join(&name), block)
            .map(|()| name)
            .unwrap()
    };
    Vec::from_iter(blocks.map(write))
        .into_iter()
        .filter(|name| name.ends_with(".c") || name.ends_with(".cpp"))
        .collect()
}

#[test]
fn the_manuals_examples_build_and_report() {
    for page in ["c", "integrations"] {
        let folder = tempfile::tempdir().unwrap();
        let sources = write_examples(&ROOT.join(format!("docs/{page}.md")), folder.path());
        assert!(!sources.is_empty());
        for source in sources {
            let (report, _) =
                succeed(&mut Program::build(folder.path(), &[&source], Link::Shared).command());
            assert!(
                report.contains('%') && !report.contains("Misuse"),
                "{page}: {report}"
            );
        }
    }
}

#[test]
fn marked_locks_name_their_holder_in_the_report_and_in_a_trace() {
    let program = Program::build(
        &ROOT.join("crates/c/tests/programs"),
        &["locks.cpp"],
        Link::Shared,
    );
    let settings = [
        ("TIMEVAR_REPORT", "1"),
        ("TIMEVAR_OUT", "out"),
        ("TIMEVAR_TRACE_OVER", "request=100ms"),
    ];
    let (_, report) = succeed(program.command().envs(settings));
    for lock in ["cache", "table"] {
        assert!(
            report.contains(&format!("[waited for the lock `{lock}`, held by `evict`]")),
            "{report}"
        );
    }
    let traces =
        files_in(&program.0.path().join("out")).filter(|it| it.to_string_lossy().contains("slow"));
    let traces = String::from_iter(traces.map(|it| std::fs::read_to_string(it).unwrap()));
    assert!(traces.contains(r#""holder_phase":"evict""#), "{traces}");
}
