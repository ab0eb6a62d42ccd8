//! Runs each seed's tree alone and then under `timevar build`, and compares both with its plan.

use crate::plan::{Identity, Plan};
use crate::process::{FAILED, TRACED};
use crate::system::wait;
use rayon::prelude::*;
use std::io::{BufRead, BufReader, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const QUICK_SEEDS: &str = "1-48";
const USUAL_PATIENCE: &str = "30";

fn variable(name: &str, usual: &str) -> String {
    std::env::var(name).unwrap_or(usual.into())
}

/// The name and state of each process in a group, to show where a tree got stuck.
fn states_in(group: u32) -> String {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let states = processes.filter_map(|process| {
        let stat = std::fs::read_to_string(process.path().join("stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields = Vec::from_iter(rest.split(' '));
        (fields[2] == group.to_string()).then(|| format!("{name} {}", fields[0]))
    });
    Vec::from_iter(states).join(", ")
}

/// Gives the leader's status and the lines printed, once every process has closed its output. The
/// leader has not been reaped if this fails.
fn watch(leader: &mut Child, patience: Duration) -> Result<(ExitStatus, Vec<String>), String> {
    let (output, (sender, receiver)) = (BufReader::new(leader.stdout.take().unwrap()), channel());
    std::thread::spawn(move || {
        output
            .lines()
            .map(Result::unwrap)
            .try_for_each(|it| sender.send(it))
    });
    let (deadline, mut lines) = (Instant::now() + patience, Vec::new());
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        match receiver.recv_timeout(left) {
            Ok(line) if line.starts_with(FAILED) => return Err(line),
            Ok(line) => lines.push(line),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match leader.try_wait().unwrap() {
                Some(status) => return Ok((status, lines)),
                None => std::thread::sleep(Duration::from_millis(1)),
            },
        }
    }
    Err(format!("hung, with these left: {}", states_in(leader.id())))
}

fn command(plan: &Plan, is_traced: bool) -> Command {
    let program = std::env::current_exe().unwrap();
    let mut command = Command::new(&program);
    if is_traced {
        command = Command::new(variable(
            "TIMEVAR_TEST_COMMAND",
            env!("CARGO_BIN_EXE_timevar"),
        ));
        command.args(["build", "--"]).arg(program);
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    }
    command.args(plan.identity.arguments());
    // In a session of its own, a tree can be killed as one group. The kernel also sends it no
    // SIGHUP when its root ends while an orphan is stopped.
    // SAFETY: both calls are safe between `fork` and `exec`, and take no pointer.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            // Ctrl-C reaches only the runner, and a tracer that has hung must not outlive it.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    command
}

fn check(plan: &Plan, is_traced: bool, patience: Duration) -> Result<(), String> {
    let (scratch, mut stderr) = (tempfile::tempdir().unwrap(), tempfile::tempfile().unwrap());
    let mut leader = command(plan, is_traced)
        .env("TMPDIR", scratch.path())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(stderr.try_clone().unwrap())
        .spawn()
        .unwrap();
    let (group, seen) = (leader.id() as i32, watch(&mut leader, patience));
    if seen.is_err() {
        // SAFETY: the call takes no pointer. The leader is not yet reaped, so the group is still ours.
        unsafe { libc::killpg(group, libc::SIGKILL) };
    }
    while wait(-group, 0).is_ok() {}

    let (status, mut lines) = seen?;
    let mut expected = plan.lines();
    expected.extend(is_traced.then(|| TRACED.into()));
    expected.sort();
    lines.sort();
    if status == plan.status() && lines == expected {
        return Ok(());
    }
    let mut said = String::new();
    stderr
        .rewind()
        .and(stderr.read_to_string(&mut said))
        .unwrap();
    let missing = Vec::from_iter(expected.iter().filter(|line| !lines.contains(line)));
    Err(format!(
        "ended with {status}, for {}. It printed {} lines, for {}, and lacks {missing:?}. On stderr: {:?}",
        plan.status(),
        lines.len(),
        expected.len(),
        said.lines().next().unwrap_or_default()
    ))
}

pub fn main() -> ExitCode {
    let seeds = variable("SEEDS", QUICK_SEEDS);
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let [first, last] =
        [first, last].map(|it| it.parse::<u64>().expect("SEEDS is N or FIRST-LAST"));
    assert!(first <= last, "SEEDS names no seed");
    let patience = variable("PATIENCE", USUAL_PATIENCE)
        .parse()
        .expect("PATIENCE is in seconds");
    let plan_of = |seed| Plan::of(Identity::root(seed));
    if first == last {
        println!("{:#?}", plan_of(first));
    }
    // Orphans come to this process, since in a container there may be no other that reaps them.
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) }, 0);
    let passes = |seed: u64, is_traced, how| {
        let outcome = check(&plan_of(seed), is_traced, Duration::from_secs(patience));
        outcome
            .inspect_err(|why| println!("seed {seed}, {how}: {why}"))
            .is_ok()
    };
    let programs: usize = (first..=last).map(|seed| plan_of(seed).lines().len()).sum();
    let (all, mut status) = ((first..=last).count(), ExitCode::SUCCESS);
    for (is_traced, how) in [(false, "alone"), (true, "under timevar build")] {
        let seeds = (first..=last).par_bridge();
        let right = seeds.filter(|&seed| passes(seed, is_traced, how)).count();
        println!("{right} of {all} trees, with {programs} programs in all, ended as planned {how}");
        if right < all {
            status = ExitCode::FAILURE;
        }
    }
    status
}
