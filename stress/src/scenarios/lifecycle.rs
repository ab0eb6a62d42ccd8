//! Processes that fork, exit and are killed while their threads record.

use super::load::nested;
use crate::trial::{Trial, count, sound_snapshot, under_load};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use timevar::{Profile, scope};

fn is_profile(path: &Path) -> bool {
    path.extension() == Some("json".as_ref())
}

/// Reads every profile in the folder, and empties it.
fn take_profiles(folder: &Path) -> Vec<Profile> {
    let paths = std::fs::read_dir(folder)
        .expect("the folder")
        .map(|entry| entry.expect("an entry").path());
    let take = |path: std::path::PathBuf| {
        let profile = is_profile(&path).then(|| Profile::load(&path).expect("a whole profile"));
        std::fs::remove_file(path).expect("our own file");
        profile
    };
    paths.filter_map(take).collect()
}

fn in_the_child(round: u64, forking: timevar::Scope) -> ! {
    match round % 4 {
        0 => {
            // SAFETY: the arguments are terminated.
            _ = unsafe {
                libc::execl(
                    c"/bin/sh".as_ptr(),
                    c"sh".as_ptr(),
                    c"-c".as_ptr(),
                    c"exit 7".as_ptr(),
                    0usize,
                )
            }
        }
        1 => timevar::init(),
        _ => {}
    }
    for _ in 0..20_000 {
        drop(scope!("child"));
    }
    drop(forking);
    std::process::exit(7)
}

/// `fork` inside an open phase, with and without `exec`, while others record and take snapshots.
pub fn fork(trial: &Trial) -> String {
    let (folder, rounds) = (tempfile::tempdir().expect("a folder"), trial.size(40, 1000));
    timevar::Builder::new()
        .out(folder.path())
        // Each round expects to find only its child's profile.
        .interval(Duration::from_secs(86_400))
        .aggregator(!trial.sanitized)
        .init();
    let mut slowest = Duration::ZERO;
    let fork_all = || {
        for round in 0..rounds {
            let (forking, start, mut status) = (scope!("forking"), Instant::now(), 0);
            // SAFETY: the child records, and then exits or execs.
            match unsafe { libc::fork() } {
                0 => in_the_child(round, forking),
                // SAFETY: `status` is writable.
                child => assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child),
            }
            slowest = slowest.max(start.elapsed());
            let profiles = take_profiles(folder.path());
            assert_eq!(
                (status, profiles.len()),
                (7 << 8, usize::from(round % 4 != 0))
            );
            for profile in profiles {
                let paths = Vec::from_iter(
                    profile
                        .paths()
                        .iter()
                        .map(|path| (path.name(), path.count(), path.not_open())),
                );
                assert_eq!(paths, [("forking", 0, 0), ("child", 20_000, 0)]);
            }
        }
    };
    let mut calls = 0;
    // A sanitizer's allocator does not survive a fork while another thread is inside it.
    under_load(
        usize::from(!trial.sanitized),
        || drop(timevar::snapshot()),
        || calls = under_load(2, nested, fork_all).steps,
    );
    let profile = sound_snapshot();
    trial.assert_mode(&profile);
    assert_eq!(
        ["inner", "forking", "child"].map(|name| count(&profile, name)),
        [calls, rounds, 0]
    );
    assert!(
        slowest < Duration::from_secs(2),
        "a child waited out a deadline: {slowest:?}"
    );
    timevar::Builder::new().init();
    format!("{rounds} children, the slowest {slowest:.1?}")
}

/// Leaves threads recording for as long as the process lasts.
fn start_load() {
    let (started, all) = std::sync::mpsc::sync_channel(0);
    for started in [started.clone(), started] {
        std::thread::spawn(move || {
            nested();
            started.send(()).expect("a listener");
            loop {
                nested();
            }
        });
    }
    assert_eq!(all.iter().take(2).count(), 2);
}

/// `main` returning, `exit` and a panic, each with a phase open and other threads busy.
pub fn exits(trial: &Trial) -> String {
    if !trial.part.is_empty() {
        start_load();
        std::mem::forget(scope!("open"));
        return match &*trial.part {
            "exit" => std::process::exit(3),
            // SAFETY: nothing else is exiting.
            "C exit" => unsafe { libc::exit(4) },
            "panic" => panic!("on purpose"),
            _ => String::new(),
        };
    }
    let (folder, rounds) = (tempfile::tempdir().expect("a folder"), trial.size(10, 1000));
    for (way, code) in
        (0..rounds).flat_map(|_| [("return", 0), ("exit", 3), ("C exit", 4), ("panic", 101)])
    {
        let mut command = trial.part(way);
        let output = command
            .env("TIMEVAR_OUT", folder.path())
            .env("TIMEVAR_REPORT", "1")
            .env("RUST_BACKTRACE", "0")
            .output();
        let output = output.expect("a process");
        let (report, profiles) = (
            String::from_utf8_lossy(&output.stderr),
            take_profiles(folder.path()),
        );
        assert_eq!(
            (output.status.code(), profiles.len()),
            (Some(code), 1),
            "{way}: {report}"
        );
        assert!(
            report.contains("\nopen ") && !report.contains("Incomplete"),
            "{way}: {report}"
        );
        assert!(
            count(&profiles[0], "open") == 1 && count(&profiles[0], "inner") >= 2,
            "{way}: {report}"
        );
    }
    format!("{rounds} each of return, exit, C exit and panic")
}

/// `SIGKILL` at a random moment, while the process writes its profile over and over.
pub fn killed(trial: &Trial) -> String {
    if !trial.part.is_empty() {
        for index in 0..500 {
            drop(scope!(format!("phase {index}")));
        }
        loop {
            timevar::flush();
        }
    }
    let (folder, rounds, mut random) = (
        tempfile::tempdir().expect("a folder"),
        trial.size(20, 1000),
        trial.random(),
    );
    for round in 0..rounds {
        // Every other kill waits for a finished file, which must then survive. The rest wait only
        // for the first write to begin.
        let needs_a_profile = round % 2 == 1;
        let is_awaited = |entry: std::io::Result<std::fs::DirEntry>| {
            !needs_a_profile || is_profile(&entry.expect("an entry").path())
        };
        let mut child = trial
            .part("write")
            .env("TIMEVAR_OUT", folder.path())
            .stdout(Stdio::null())
            .spawn()
            .expect("a process");
        while !std::fs::read_dir(folder.path())
            .expect("the folder")
            .any(is_awaited)
        {
            assert!(child.try_wait().expect("a status").is_none());
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_micros(random.u64(..10_000)));
        child
            .kill()
            .and_then(|()| child.wait())
            .expect("our own child");
        let profiles = take_profiles(folder.path());
        let phases = Vec::from_iter(profiles.iter().map(|profile| profile.phases().len()));
        assert!(
            phases == [500] || phases.is_empty() && !needs_a_profile,
            "{phases:?}"
        );
    }
    format!("{rounds} kills left a whole file or none")
}
