//! Under `timevar build`, a command does what it would have done without it.
//!
//! These are the cases that need more than a comparison of two runs, which `transparency` makes.

mod common;

use common::*;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};

fn build(folder: &Path, script: &str) -> Command {
    timevar(
        folder,
        &[
            "build",
            "--no-plugin",
            "--arguments",
            "-o",
            "out",
            "--",
            "sh",
            "-c",
            script,
        ],
    )
}

#[test]
fn a_failure_is_reported_after_the_output_and_the_environment_is_not_stored() {
    let scratch = tempfile::tempdir().unwrap();
    let mut command = build(
        scratch.path(),
        "echo said >&2; ls /proc/self/fd; /bin/false || exit 3",
    );
    let (_, _, said) = outcome(command.env("TOKEN", "hunter2"));
    assert!(
        said.starts_with("said\nThe build failed with status 3, at `run false`"),
        "{said}"
    );
    let (stored, _) = succeed(&mut timevar(&scratch, &["merge", "out"]));
    assert!(stored.contains("/proc/self/fd") && !stored.contains("hunter2"));
    let (code, _, said) = outcome(&mut timevar(
        &scratch,
        &["build", "--no-plugin", "--", "./missing"],
    ));
    assert!(
        code == Some(127) && said.contains("./missing: No such file"),
        "{said}"
    );
}

#[test]
fn signals_reach_the_build_and_job_control_works() {
    let scratch = tempfile::tempdir().unwrap();
    let script =
        "sleep 100 & kill -STOP $!; until grep -q '^State:.*stop' /proc/$!/status; do :; done
        kill -TERM $!; sleep 0.1; kill -CONT $!; wait $!; echo $? >status; exec sleep 100";
    let mut child = Background(
        build(scratch.path(), script)
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    assert_eq!(read_when_written(&scratch.path().join("status")), "143\n");
    succeed(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.0.id())]));
    assert_eq!(child.0.wait().unwrap().signal(), Some(libc::SIGTERM));
    let rows = csv(&scratch, &["out"]);
    assert_eq!(rows[0]["status"], "143");
}

#[test]
fn a_daemon_outlives_the_build_untraced() {
    let scratch = tempfile::tempdir().unwrap();
    let daemon = "for n in $(seq 900); do [ -e go ] && break; sleep 0.1; done; grep TracerPid /proc/$$/status >tracer";
    write(&scratch, "daemon.sh", daemon);
    succeed(&mut build(scratch.path(), "sh daemon.sh >/dev/null 2>&1 &"));
    write(&scratch, "go", "");
    assert_eq!(
        read_when_written(&scratch.path().join("tracer")),
        "TracerPid:\t0\n"
    );
}

#[test]
fn a_program_that_checks_for_leaks_is_left_untraced_but_timed() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let leak = "#include <stdlib.h>\nint main(void) { for (int n = 0; n < 9; n++) malloc(9); }";
    compile(folder, leak, &["-w", "-fsanitize=address"]);
    let (_, _, said) = outcome(&mut build(folder, "./program; true"));
    assert!(
        said.contains("detected memory leaks") && said.contains("left untraced"),
        "{said}"
    );
    let rows = csv(folder, &["out", "--name", "run program"]);
    assert!(rows[0]["cpu_ns"].parse::<u64>().unwrap() > 0, "{rows:?}");
}

#[test]
fn a_build_within_a_build_is_traced_by_its_own_timevar() {
    let scratch = tempfile::tempdir().unwrap();
    let script = format!("'{TIMEVAR}' build --no-plugin -o inner -- sh -c '/bin/true; /bin/true'");
    succeed(&mut build(scratch.path(), &script));
    assert_eq!(csv(&scratch, &["inner", "--name", "run true"]).len(), 2);
}

#[test]
fn where_tracing_is_refused_the_build_runs_and_the_report_says_so() {
    if !have("strace") {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    // strace has the command already, and a process can have only one tracer.
    let mut command = Command::new("strace");
    command.args([
        "-fo",
        "log",
        "-e",
        "trace=none",
        TIMEVAR,
        "build",
        "--no-plugin",
        "--",
        "echo",
        "ran",
    ]);
    let (printed, said) = succeed(command.current_dir(&scratch));
    assert!(
        printed == "ran\n" && said.contains("does not allow tracing"),
        "{said}"
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_set_uid_program_keeps_its_rights() {
    const OWNER: u32 = 61_001;
    const USER: u32 = 61_002;
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let source = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
        int main(int n, char **a) { printf(\"%d %s %s\", geteuid(), a[n - 1], getenv(\"WORD\")); }";
    compile(folder, source, &[]);
    if std::os::unix::fs::chown(folder.join("program"), Some(OWNER), None).is_err() {
        return eprintln!("SKIPPED: only root can make a program that belongs to another user");
    }
    let set_mode =
        |name, mode| std::fs::set_permissions(folder.join(name), PermissionsExt::from_mode(mode));
    set_mode("program", 0o4755)
        .and(set_mode(".", 0o777))
        .unwrap();
    // The other user may have no way into the folder that the command was built in.
    succeed(Command::new("cp").arg(TIMEVAR).arg(folder));
    let printed = |words: &[&str]| {
        let mut command = Command::new("env");
        command
            .arg("WORD=kept")
            .args(words)
            .args(["sh", "-c", "./program one two; true"]);
        succeed(command.current_dir(folder).uid(USER).gid(USER)).0
    };
    let plain = printed(&[]);
    assert!(plain.ends_with(" two kept"));
    assert_eq!(printed(&["./timevar", "build", "--no-plugin", "--"]), plain);
}
