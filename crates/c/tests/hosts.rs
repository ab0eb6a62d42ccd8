//! Hosts that cancel threads, close descriptors, fork, exit from many threads, and are killed.
#![cfg(target_os = "linux")]

mod toolchain;

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};
use timevar::Profile;
use toolchain::*;

fn build(arguments: &[&str], link: Link) -> Program {
    Program::build(&ROOT.join("crates/c/tests/programs"), arguments, link)
}

fn text_of(program: &Program, name: &str) -> String {
    std::fs::read_to_string(program.0.path().join(name)).unwrap()
}

/// The profiles that are now in the folder `name`.
fn stored(program: &Program, name: &str) -> Vec<Profile> {
    let entries = std::fs::read_dir(program.0.path().join(name));
    let paths = entries.into_iter().flatten().map(|it| it.unwrap().path());
    let profiles = paths.filter(|path| path.extension().is_some_and(|it| it == "json"));
    profiles.map(|path| Profile::load(path).unwrap()).collect()
}

#[test]
fn no_function_is_a_cancellation_point() {
    for link in [Link::Static, Link::Shared] {
        let program = build(&["cancel.c"], link);
        succeed(&mut program.command());
        let is_finished = |profile: &Profile| profile.runs()[0].is_finished();
        let stored = stored(&program, "out");
        assert_eq!(Vec::from_iter(stored.iter().map(is_finished)), [true; 2]);
    }
}

#[test]
fn a_thread_with_a_small_stack_can_record() {
    let program = build(&["small_stack.c"], Link::Static);
    succeed(program.command().env("TIMEVAR_OUT", "out"));
    let steps = stored(&program, "out")[0]
        .phase("step")
        .map(|it| it.count());
    assert_eq!(steps, Some(100_000));
}

#[test]
fn threads_that_exit_together_leave_one_profile_and_one_report() {
    for link in [Link::Static, Link::Shared] {
        let program = build(&["exit_together.c"], link);
        for (round, threads) in [2, 2, 2, 2, 3, 8, 40].into_iter().enumerate() {
            let out = format!("out{round}");
            let mut command = program.command();
            command.envs([("TIMEVAR_OUT", &*out), ("TIMEVAR_REPORT", "1")]);
            let output = command.arg(threads.to_string()).output().unwrap();
            let reports = String::from_utf8_lossy(&output.stderr)
                .matches("timevar: program")
                .count();
            let [profile] = &stored(&program, &out)[..] else {
                panic!("{threads} threads: {output:?}");
            };
            let calls = profile.phase("work").unwrap().count();
            assert_eq!(
                (output.status.code(), reports, calls),
                (Some(5), 1, threads)
            );
        }
    }
}

/// Runs `descriptors.c`, and checks that its own file is as it was.
fn replacing_descriptors(way: &str, variables: &[(&str, &str)]) -> Program {
    let program = build(&["descriptors.c"], Link::Static);
    std::fs::write(program.0.path().join("host"), "the host's").unwrap();
    succeed(program.command().arg(way).envs(variables.iter().copied()));
    assert_eq!(text_of(&program, "host"), "the host's");
    program
}

#[test]
fn a_file_that_takes_the_place_of_the_unit_log_or_of_stderr_is_left_alone() {
    let variables = [("TIMEVAR_REPORT", "1"), ("TIMEVAR_OUT", "/dev/null/out")];
    let program = replacing_descriptors("once", &variables);
    assert_eq!(text_of(&program, "units.csv").matches("GET").count(), 2);
}

#[test]
fn a_program_that_asks_for_a_report_after_redirecting_stderr_gets_it_there() {
    let program = replacing_descriptors("redirected", &[("TIMEVAR_OUT", "out")]);
    assert!(text_of(&program, "log").contains("\nrequest "));
}

#[test]
fn descriptors_may_be_closed_while_the_aggregator_uses_files() {
    // SAFETY: no descriptor has so high a number.
    if unsafe { libc::syscall(libc::SYS_close_range, u32::MAX, u32::MAX, 0) } != 0 {
        return assert!(!skipped("this kernel has no close_range"));
    }
    let variables = [("TIMEVAR_OUT", "out"), ("TIMEVAR_INTERVAL", "10ms")];
    let program = replacing_descriptors("again and again", &variables);
    assert_eq!(text_of(&program, "units.csv").matches("GET").count(), 5000);
}

#[test]
fn with_only_a_folder_set_a_killed_process_or_child_has_stored_its_work() {
    let program = build(&["children.c"], Link::Static);
    let check = |way: &str| {
        let mut command = program.command();
        command.arg(way).env("TIMEVAR_OUT", way);
        let mut first = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(first.stdout.take().unwrap()).lines();
        let pid: u32 = lines.next().unwrap().unwrap().parse().unwrap();
        let serving = || {
            Vec::from_iter(
                stored(&program, way)
                    .into_iter()
                    .filter(|it| it.phase("serve").is_some()),
            )
        };
        let served = |profile: &Profile| profile.phase("serve").unwrap().total_time().wall();
        let (start, mut seen) = (Instant::now(), Vec::new());
        while seen.len() < 2 && start.elapsed() < Duration::from_secs(50) {
            seen.extend(serving().iter().map(served));
            seen.dedup();
            std::thread::sleep(Duration::from_millis(20));
        }
        // SAFETY: the process is one that this test started.
        unsafe { libc::kill(pid as i32, libc::SIGKILL) };
        first.wait().unwrap();
        assert!(
            matches!(seen[..], [earlier, later] if earlier < later),
            "{way}: {seen:?}"
        );
        // Each store replaces the last, so that nothing is counted twice.
        let [profile] = &serving()[..] else {
            panic!("{way}: not one profile");
        };
        let run = &profile.runs()[0];
        assert!(run.pid() == pid && !run.is_finished() && run.interval().is_some());
    };
    std::thread::scope(|threads| {
        for way in [
            "no fork",
            "daemon",
            "stuck daemon",
            "worker",
            "daemon's worker",
        ] {
            threads.spawn(move || check(way));
        }
    });
}

#[test]
fn a_child_gets_no_thread_unless_it_records_where_starting_one_is_safe() {
    for (way, sources) in [
        ("idle", &["children.c"][..]),
        ("signal handler", &["children.c"]),
        ("own allocator", &["children.c", "own_allocator.c"]),
    ] {
        let program = build(sources, Link::Shared);
        succeed(program.command().arg(way).env("TIMEVAR_OUT", "out"));
    }
}
