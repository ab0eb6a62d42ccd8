//! The sampled mode, in C programs.
#![cfg(target_os = "linux")]

mod toolchain;

use std::process::Command;
use timevar::Profile;
use toolchain::*;

fn build(source: &str, link: Link) -> Program {
    Program::build(&ROOT.join("crates/c/tests/programs"), &[source], link)
}

/// Nothing is sampled on the OS clock, so this insists on the counter.
fn sampled(program: &Program) -> Command {
    let mut command = program.command();
    command.envs([
        ("TIMEVAR_HOT", "sample"),
        ("TIMEVAR_CLOCK", "counter"),
        ("TIMEVAR_OUT", "out"),
    ]);
    command
}

/// The text of each file in the program's folder of profiles that has `part` in its name.
fn stored(program: &Program, part: &str) -> Vec<String> {
    let files = std::fs::read_dir(program.0.path().join("out"))
        .unwrap()
        .map(Result::unwrap);
    files
        .filter(|file| file.file_name().to_string_lossy().contains(part))
        .map(|file| std::fs::read_to_string(file.path()).unwrap())
        .collect()
}

#[test]
fn counts_are_exact_and_estimates_are_marked() {
    for link in [Link::Static, Link::Shared] {
        let program = build("hot.c", link);
        succeed(sampled(&program).arg("count"));
        succeed(sampled(&program).arg("timed").env("TIMEVAR_HOT", "time"));
    }
}

#[test]
fn the_log_of_units_marks_rows_with_estimates() {
    let program = build("hot.c", Link::Shared);
    succeed(sampled(&program).arg("unit"));
    let log = std::fs::read_to_string(program.0.path().join("units.csv")).unwrap();
    assert!(
        log.contains("\"hot\",\"method (estimated)\",") && log.contains("\"empty\",\"method\","),
        "{log}"
    );
}

#[test]
fn a_fork_inside_an_untimed_call_leaves_both_processes_their_own_counts() {
    succeed(sampled(&build("hot.c", Link::Shared)).arg("fork"));
}

#[test]
fn recording_goes_on_after_a_signal_handler_jumps_out_of_an_untimed_call() {
    let program = build("signal_jump.c", Link::Shared);
    succeed(&mut sampled(&program));
    succeed(sampled(&program).arg("on its own stack"));
}

#[test]
fn the_process_ends_when_main_leaves_by_pthread_exit() {
    let program = build("hot.c", Link::Shared);
    let (steps, _) = succeed(sampled(&program).arg("pthread_exit"));
    let profile = Profile::from_json(&stored(&program, ".json")[0]).unwrap();
    assert_eq!(profile.phase("step").unwrap().count().to_string(), steps);
}

#[test]
fn a_stall_in_an_untimed_call_sets_off_a_trace() {
    let program = build("hot.c", Link::Shared);
    succeed(
        sampled(&program)
            .arg("stall")
            .env("TIMEVAR_TRACE_OVER", "step=150ms"),
    );
    let traces = stored(&program, "trace");
    assert!(
        traces.iter().any(|trace| trace.contains("\"step\"")),
        "{} traces",
        traces.len()
    );
}

fn by_default(program: &Program, case: &str) -> String {
    succeed(program.command().env("TIMEVAR_CLOCK", "counter").arg(case)).0
}

#[test]
fn by_default_only_a_hot_loop_gets_a_watchdog_and_its_counts_are_exact() {
    for link in [Link::Static, Link::Shared] {
        let program = build("inline.c", link);
        for case in ["work as usual", "switch off", "end threads"] {
            by_default(&program, case);
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn calls_are_counted_in_place_unless_the_code_is_for_a_shared_library() {
    for (flags, expected) in [
        ("-O0", "no table"),
        ("-O1", "in place"),
        ("-masm=intel", "in place"),
        ("-fno-pie -no-pie", "in place"),
        ("-O2 -flto", "in place"),
        ("-fPIC", "by calls"),
        ("-DTIMEVAR_NO_INLINE", "by calls"),
    ] {
        let arguments = Vec::from_iter(flags.split(' ').chain(["inline.c"]));
        let program = Program::build(
            &ROOT.join("crates/c/tests/programs"),
            &arguments,
            Link::Shared,
        );
        assert_eq!(by_default(&program, "in place"), expected, "{flags}");
        if have("clang") {
            let mut clang = Command::new("clang");
            clang.current_dir(ROOT.join("crates/c/tests/programs"));
            clang.args(["-Wall", "-Wextra", "-Werror", "-pedantic", "-O1"]);
            // Its link-time optimisation needs another linker.
            clang.args(arguments.iter().filter(|&&it| it != "-flto"));
            clang
                .arg("-I")
                .arg(PREFIX.join("include"))
                .arg("-L")
                .arg(PREFIX.join("lib"));
            succeed(clang.args(["-ltimevar", "-o"]).arg(program.path()));
            assert_eq!(by_default(&program, "in place"), expected, "clang {flags}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_header_suits_awkward_code_a_leak_checker_and_a_library_without_pic() {
    let build = |flags: &str| {
        let arguments = Vec::from_iter(flags.split(' ').chain(["-Wshadow", "awkward.c"]));
        Program::build(
            &ROOT.join("crates/c/tests/programs"),
            &arguments,
            Link::Shared,
        )
    };
    for flags in ["-O2", "-fsanitize=leak"] {
        by_default(&build(flags), "");
    }
    let library = build("-shared -fPIE -fvisibility=protected");
    let mut link = Command::new("cc");
    link.arg(library.path())
        .arg("-o")
        .arg(library.0.path().join("host"));
    succeed(link.env("LD_LIBRARY_PATH", PREFIX.join("lib")));
    succeed(Command::new(library.0.path().join("host")).env("LD_LIBRARY_PATH", PREFIX.join("lib")));
}
