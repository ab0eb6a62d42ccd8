//! Ways in which timers have harmed their hosts.
#![cfg(target_os = "linux")]

mod common;

use common::*;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use timevar::{Builder, CpuMode, scope};

/// Makes these system calls fail from now on, on this thread and those that it starts.
fn refuse(calls: &[libc::c_long], action: u32) {
    refuse_with_flags(calls, action, 0);
}

fn refuse_with_flags(calls: &[libc::c_long], action: u32, flags: libc::c_ulong) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
    let step = |code: u32, skip: usize, k| sock_filter {
        code: code as u16,
        jt: skip as u8,
        jf: 0,
        k,
    };
    let mut filter = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    filter.extend(
        calls
            .iter()
            .enumerate()
            .map(|(at, &call)| step(BPF_JMP | BPF_JEQ, calls.len() - at, call as u32)),
    );
    filter.extend([
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        step(BPF_RET, 0, action),
    ]);
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    // SAFETY: the program is valid for the length of the call.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        assert_eq!(libc::syscall(libc::SYS_seccomp, mode, flags, &program), 0);
    }
}

const NOT_PERMITTED: u32 = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;

fn limit(resource: libc::__rlimit_resource_t, bytes: u64) {
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: the limit is initialised.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

fn many_scopes() {
    for _ in 0..100_000 {
        drop(scope!("step"));
    }
}

#[test]
fn phases_in_thread_destructors_are_recorded_or_counted() {
    struct Timed;
    impl Drop for Timed {
        fn drop(&mut self) {
            drop(scope!("destructor"));
        }
    }
    extern "C" fn after_our_hook(_: *mut libc::c_void) {
        drop(Timed);
    }
    isolated(&[], || {
        timevar::init();
        let mut key = 0;
        // SAFETY: `key` is writable. Made after timevar's key, it is destroyed after it.
        unsafe { libc::pthread_key_create(&mut key, Some(after_our_hook)) };
        let work = move || {
            thread_local!(static EARLY: Timed = const { Timed });
            EARLY.with(|_| drop(scope!("work")));
            // SAFETY: the key exists, and its destructor ignores the value.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
        };
        std::thread::spawn(work).join().unwrap();
        let profile = timevar::snapshot();
        assert_eq!(
            (count(&profile, "destructor"), profile.health().skipped),
            (1, 1)
        );
        assert!(profile.to_string().contains("Skipped: 1 event"));
    });
}

#[test]
fn natively_with_no_aggregator_there_is_one_warning_and_nothing_is_lost() {
    let stderr = isolated(&[], || {
        refuse(&[libc::SYS_clone, libc::SYS_clone3], NOT_PERMITTED);
        for _ in 0..2 {
            timevar::init();
        }
        many_scopes();
        assert_eq!(count(&timevar::snapshot(), "step"), 100_000);
    });
    assert!(
        stderr.starts_with("timevar: cannot start the aggregator") && stderr.lines().count() == 1,
        "{stderr}"
    );
}

#[test]
fn natively_a_refused_cpu_clock_gets_one_warning_and_leaves_wall_time_and_errno() {
    let stderr = isolated(&[], || {
        refuse(
            &[libc::SYS_clock_gettime, libc::SYS_clock_getres],
            NOT_PERMITTED,
        );
        timevar::init();
        std::fs::File::open("/no such file").unwrap_err();
        drop((scope!("spin"), spin(Duration::from_millis(5))));
        assert_eq!(
            std::io::Error::last_os_error().raw_os_error(),
            Some(libc::ENOENT)
        );
        let time = timevar::snapshot().phase("spin").unwrap().self_time();
        assert!(time.wall() > Duration::from_millis(4) && time.cpu().is_none());
    });
    assert_eq!(
        stderr,
        "timevar: the thread CPU clock was refused, so only wall time is measured\n"
    );
}

#[test]
fn natively_recording_wall_time_makes_no_system_call() {
    isolated(&[], || {
        Builder::new()
            .cpu(CpuMode::WallOnly)
            .aggregator(false)
            .init();
        drop(scope!("first"));
        let all_but_exit = Vec::from_iter((0..250).filter(|&call| call != libc::SYS_exit_group));
        // The C library's own first look at the clock may map a page.
        spin(Duration::from_millis(1));
        refuse(&all_but_exit, libc::SECCOMP_RET_KILL_PROCESS);
        many_scopes();
        for _ in 0..20 {
            drop((scope!("long"), spin(Duration::from_millis(1))));
        }
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(0) };
    });
}

#[test]
fn natively_a_host_with_little_address_space_still_records() {
    isolated(&[], || {
        let used_kib: u64 = status("/proc/self".as_ref(), "VmSize")
            .trim_end_matches(" kB")
            .parse()
            .unwrap();
        limit(libc::RLIMIT_AS, (used_kib << 10) + (16 << 20));
        Builder::new().aggregator(false).init();
        many_scopes();
        assert_eq!(count(&timevar::snapshot(), "step"), 100_000);
    });
}

/// A host that calls `mlockall` pays for every page that is mapped, whether or not it is used.
#[test]
fn natively_a_thread_maps_little_more_than_it_uses() {
    isolated(&[], || {
        let mapped_kib = || {
            let size = status("/proc/self".as_ref(), "VmSize");
            size.trim_end_matches(" kB").parse::<u64>().unwrap()
        };
        let before = mapped_kib();
        Builder::new().aggregator(false).init();
        many_scopes();
        drop(timevar::Unit::new("compile", "main"));
        assert!(mapped_kib() - before < 2048, "{}", mapped_kib() - before);
    });
}

#[test]
fn natively_a_sandboxed_thread_opens_no_file_when_it_ends() {
    isolated(&[], || {
        Builder::new().aggregator(false).init();
        let work = || {
            drop(scope!("step"));
            refuse(&[libc::SYS_openat], libc::SECCOMP_RET_KILL_PROCESS);
        };
        std::thread::spawn(work).join().unwrap();
        let profile = timevar::snapshot();
        let thread = profile.runs()[0].threads().next().unwrap();
        assert_eq!((count(&profile, "step"), thread.run_queue()), (1, None));
    });
}

#[test]
#[cfg(not(feature = "posix"))]
fn natively_a_sandboxed_process_says_once_that_it_has_stopped_storing() {
    use std::io::{BufRead, BufReader, Read};
    use std::process::Stdio;
    let folder = tempfile::tempdir().unwrap();
    let mut command = child(&[("TIMEVAR_OUT", folder.path().to_str().unwrap())], || {
        drop(scope!("step"));
        let (calls, all_threads) = ([libc::SYS_rt_sigpending], libc::SECCOMP_FILTER_FLAG_TSYNC);
        // Storing a profile makes this call, and so does an ordinary warning.
        refuse_with_flags(&calls, libc::SECCOMP_RET_KILL_PROCESS, all_threads);
        // SAFETY: these only end the process, at the latest after a minute.
        unsafe {
            libc::alarm(60);
            std::io::stdin().read_line(&mut String::new()).unwrap();
            libc::_exit(0);
        }
    });
    let piped = command.stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut host = piped.stdout(Stdio::null()).spawn().unwrap();
    let (mut stderr, mut said) = (BufReader::new(host.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut said).unwrap();
    std::thread::sleep(Duration::from_millis(1200));
    assert!(host.wait().unwrap().success(), "{said}");
    stderr.read_to_string(&mut said).unwrap();
    assert!(said.contains("set TIMEVAR_INTERVAL"), "{said}");
    assert_eq!(said.lines().count(), 1, "{said}");
}

#[test]
fn natively_an_output_folder_that_is_unusable_or_full_gets_one_warning() {
    let folder = tempfile::tempdir().unwrap();
    for out in [
        "/proc/timevar",
        "/dev/null/folder",
        folder.path().to_str().unwrap(),
    ] {
        let stderr = isolated(&[("TIMEVAR_OUT", out)], || {
            limit(libc::RLIMIT_FSIZE, 100);
            many_scopes();
            timevar::flush();
        });
        assert!(
            stderr.starts_with("timevar: cannot write the profile") && stderr.contains(out),
            "{stderr}"
        );
        assert_eq!(stderr.lines().count(), 1);
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_report_into_a_closed_pipe_leaves_the_exit_status_alone() {
    let mut command = child(&[("TIMEVAR_REPORT", "1")], || {
        // SAFETY: restores what a C program has.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        many_scopes();
    });
    assert!(
        command
            .stderr(std::io::pipe().unwrap().1)
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn natively_the_aggregator_takes_no_signals_and_sleeps_when_the_program_is_idle() {
    isolated(&[], || {
        timevar::init();
        many_scopes();
        std::thread::sleep(Duration::from_secs(2));
        let task = &aggregators()[0];
        let blocked = u64::from_str_radix(&status(task, "SigBlk"), 16).unwrap();
        for signal in [
            libc::SIGINT,
            libc::SIGTERM,
            libc::SIGCHLD,
            libc::SIGUSR1,
            libc::SIGPROF,
            libc::SIGRTMIN(),
        ] {
            assert_eq!(blocked >> (signal - 1) & 1, 1);
        }
        assert_eq!(
            status("/proc/thread-self".as_ref(), "SigBlk"),
            "0000000000000000"
        );
        let wake_ups = || {
            status(task, "voluntary_ctxt_switches")
                .parse::<u64>()
                .unwrap()
        };
        let (before, start) = (wake_ups(), std::time::Instant::now());
        std::thread::sleep(Duration::from_secs(3));
        assert!(wake_ups() - before <= start.elapsed().as_secs() + 2);
    });
}

#[test]
fn natively_a_set_uid_program_ignores_the_variables() {
    let command = child(&[("TIMEVAR_REPORT", "1")], || {
        drop((timevar::init(), scope!("parse")))
    });
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let copy = folder.path().join("privileged");
    // By another process, so that no child of ours inherits the copy while it is open for writing.
    assert!(
        std::process::Command::new("cp")
            .arg(command.get_program())
            .arg(&copy)
            .status()
            .unwrap()
            .success()
    );
    let report = || {
        let variables = command
            .get_envs()
            .map(|(name, value)| (name, value.unwrap()));
        stderr(
            &std::process::Command::new(&copy)
                .args(command.get_args())
                .envs(variables)
                .output()
                .unwrap(),
        )
    };
    assert!(report().contains("\nparse "));
    let no_new_privileges = status("/proc/self".as_ref(), "NoNewPrivs") == "1";
    if no_new_privileges || std::os::unix::fs::chown(&copy, Some(65534), None).is_err() {
        return not_permitted("this user cannot make a set-uid program");
    }
    std::fs::set_permissions(&copy, std::fs::Permissions::from_mode(0o4755)).unwrap();
    assert_eq!(report(), "");
}
