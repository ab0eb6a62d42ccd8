//! From a slow phase to its code and to the holder of its lock, with the command.
#![cfg(target_os = "linux")]

mod common;

use common::*;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

fn server() -> Option<Program> {
    let has_sqlite =
        Path::new("/usr/include/sqlite3.h").exists() || skipped("SQLite's header is not installed");
    let flags = [
        "-std=c11",
        "-D_DEFAULT_SOURCE",
        "-O2",
        "-g",
        "sqlite.c",
        "-Wl,--no-as-needed",
        "-lsqlite3",
    ];
    has_sqlite.then(|| Program::build(&ROOT.join("examples"), &flags, Link::Static))
}

/// The report of a run by a user with no privileges, who can reach nothing but the program's folder.
fn run_as_nobody(server: &Program, output: &str, arguments: &[&str]) -> String {
    let folder = server.0.path();
    std::fs::set_permissions(folder, PermissionsExt::from_mode(0o777)).unwrap();
    std::fs::copy(TIMEVAR, folder.join("timevar")).unwrap();
    // The shell has no descriptor of the copy, as a process that another test has just forked may have.
    let script =
        "until ./timevar --version >/dev/null 2>&1; do sleep 0.1; done; exec ./timevar \"$@\"";
    let mut command = Command::new("sh");
    command
        .args([
            "-c",
            script,
            "sh",
            "run",
            "--stacks",
            "-o",
            output,
            "--",
            "./program",
        ])
        .args(arguments);
    // SAFETY: the call only reads the id.
    if unsafe { libc::getuid() } == 0 {
        command.uid(65534).gid(65534);
    }
    succeed(
        command
            .current_dir(folder)
            .env("XDG_CACHE_HOME", folder.join("cache"))
            .env("TMPDIR", folder),
    )
    .1
}

#[test]
fn one_command_names_the_function_its_line_and_the_holder_and_not_the_bystander() {
    let Some(server) = server() else { return };
    let (folder, source) = (
        server.0.path(),
        std::fs::read_to_string(ROOT.join("examples/sqlite.c")).unwrap(),
    );
    let line = 1 + source
        .lines()
        .position(|it| it.contains("duplicates +="))
        .unwrap();
    let names_line = |report: &str| {
        let is_row = |it: &str| it.starts_with("count_duplicates ") && it.contains(" decode ");
        report
            .lines()
            .any(|it| is_row(it) && it.contains(&format!("sqlite.c:{line}")))
    };
    let report = run_as_nobody(&server, "faulty", &["5"]);
    assert!(names_line(&report), "{report}");
    let findings = report.split_once("Findings:").unwrap().1.split_whitespace();
    let findings = Vec::from_iter(findings).join(" ");
    assert!(
        findings.contains("`lock db` waited about ")
            && findings.contains("the lock `db_mutex`, which `expire` held for"),
        "{report}"
    );
    assert!(
        report.contains("[waited for the lock `db_mutex`, held by `expire`]"),
        "{report}"
    );
    let waits = csv(folder, &["faulty", "--view", "waits"]);
    assert!(
        !findings.contains("compress")
            && waits.iter().all(|it| it["holder_phase"] != "compress logs")
    );
    let held = waits.iter().find(|it| it["phase"] == "lock db").unwrap();
    assert_eq!(
        ["kind", "object", "holder_phase", "holder_thread"].map(|it| &*held[it]),
        ["lock", "db_mutex", "expire", "janitor"]
    );

    let (phases, functions) = (
        csv(folder, &["faulty"]),
        csv(folder, &["faulty", "--view", "functions"]),
    );
    let ns = |text: &str| text.parse::<u64>().unwrap();
    let shared: u64 = functions
        .iter()
        .filter(|it| it["phase"] == "decode")
        .map(|it| ns(&it["self_ns"]))
        .sum();
    assert_eq!(
        shared,
        ns(cell(&phases, "decode", "self_user_ns")) + ns(cell(&phases, "decode", "self_sys_ns"))
    );
    let show = |arguments: &[&str]| succeed(&mut timevar(folder, arguments)).0;
    let folded = show(&["report", "faulty", "--format", "folded"]);
    assert!(
        folded.lines().any(|it| it.starts_with("request;decode;")
            && it.contains(";serve;decode;count_duplicates ")),
        "{folded}"
    );

    let healthy = run_as_nobody(&server, "healthy", &["2", "healthy"]);
    assert!(
        !healthy.contains("count_duplicates") && !healthy.contains("`expire` held"),
        "{healthy}"
    );
    let grown = |old, new| {
        show(&["diff", old, new])
            .split_once("function that grew")
            .map(|it| it.1.to_owned())
    };
    assert!(grown("healthy", "faulty").unwrap().contains(" in decode "));
    assert_eq!(grown("faulty", "faulty"), None);

    // Another machine has the names, and finds the lines only in a file with the same build id.
    std::fs::create_dir(folder.join("symbols")).unwrap();
    std::fs::rename(server.path(), folder.join("symbols/copy")).unwrap();
    std::fs::copy("/bin/sh", server.path()).unwrap();
    let elsewhere = show(&["report", "faulty", "--view", "functions"]);
    assert!(
        elsewhere.contains("sqlite3VdbeExec") && !elsewhere.contains("sqlite.c:"),
        "{elsewhere}"
    );
    assert!(names_line(&show(&[
        "report",
        "faulty",
        "--symbols",
        "symbols"
    ])));
}

#[test]
fn go_tool_pprof_and_prometheus_scrape_a_running_service() {
    let Some(server) =
        server().filter(|_| Command::new("go").output().is_ok() || skipped("go is not installed"))
    else {
        return;
    };
    let (folder, settings) = (
        server.0.path(),
        [
            ("TIMEVAR_OUT", "live"),
            ("TIMEVAR_STACKS", "on"),
            ("TIMEVAR_INTERVAL", "200ms"),
        ],
    );
    let _service = Background(server.command().arg("120").envs(settings).spawn().unwrap());
    let mut serve = timevar(folder, &["serve", "live", "--listen", "127.0.0.1:0"]);
    let mut serve = Background(serve.stderr(Stdio::piped()).spawn().unwrap());
    let said = BufReader::new(serve.0.stderr.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let base = format!("http://{}", said.split('/').nth(2).unwrap());
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    eventually("a wait with a holder", || {
        let metrics = agent
            .get(format!("{base}/metrics"))
            .call()
            .ok()?
            .body_mut()
            .read_to_string()
            .ok()?;
        metrics
            .contains("phase=\"lock db\",wait_kind=\"lock\",holder_phase=\"expire\"}")
            .then_some(())
    });
    let mut pprof = Command::new("go");
    pprof.args([
        "tool",
        "pprof",
        "-top",
        "-tagfocus=phase=^decode$",
        &format!("{base}/debug/pprof/profile?seconds=2"),
    ]);
    let (top, _) = succeed(
        pprof
            .env("PPROF_TMPDIR", folder)
            .env("no_proxy", "127.0.0.1"),
    );
    assert!(
        top.contains("Type: cpu") && top.contains("count_duplicates") && !top.contains("compress"),
        "{top}"
    );
    let refused = agent
        .get(format!("{base}/debug/pprof/profile?seconds=0"))
        .call();
    assert!(matches!(refused, Err(ureq::Error::StatusCode(400))));
}

#[test]
fn a_program_with_no_phases_is_sampled_on_all_threads_and_runs_as_it_would_alone() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        #include <pthread.h>
        #include <stdio.h>
        #include <time.h>
        __attribute__((noinline)) static void crunch(void) {
            while (clock() < CLOCKS_PER_SEC / 2) for (volatile int step = 0; step < 100000; step++) {}
        }
        static void *work(void *unused) { crunch(); pthread_exit("done"); }
        int main(void) {
            pthread_t thread;
            void *result;
            pthread_create(&thread, NULL, work, NULL);
            pthread_join(thread, &result);
            puts(result);
            return 3;
        }"#;
    for flags in ["-O1", "-fsanitize=address", "-no-pie"] {
        compile(folder.path(), source, &[flags, "-g", "-pthread"]);
        // The symbols and the lines are in a separate file.
        let strip = "objcopy --only-keep-debug program program.debug && objcopy -S --add-gnu-debuglink=program.debug program";
        succeed(Command::new("sh").args(["-c", strip]).current_dir(&folder));
        let (status, printed, report) = outcome(&mut timevar(
            &folder,
            &["run", "--stacks", "--", "./program"],
        ));
        assert_eq!((status, &*printed), (Some(3), "done\n"), "{report}");
        assert!(
            report
                .lines()
                .any(|it| it.starts_with("crunch ") && it.ends_with("program.c:6")),
            "{report}"
        );
    }
}

#[test]
fn threads_of_a_program_with_no_phases_have_the_names_that_they_got_after_their_start() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        #define _GNU_SOURCE
        #include <pthread.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        static volatile int is_held;
        static void *hold(void *unused) {
            prctl(PR_SET_NAME, "sweeper");
            pthread_mutex_lock(&mutex);
            is_held = 1;
            sleep(1);
            pthread_mutex_unlock(&mutex);
            return NULL;
        }
        static void *linger(void *unused) { for (;;) pause(); }
        int main(void) {
            pthread_t holder, lingerer;
            pthread_create(&holder, NULL, hold, NULL);
            pthread_create(&lingerer, NULL, linger, NULL);
            pthread_setname_np(lingerer, "fifteen-letters");
            while (!is_held) usleep(1000);
            pthread_mutex_lock(&mutex);
            return pthread_join(holder, NULL);
        }"#;
    compile(folder.path(), source, &["-pthread"]);
    let command = ["run", "--stacks", "-o", "out", "--", "./program"];
    succeed(&mut timevar(&folder, &command));
    let waits = csv(&folder, &["out", "--view", "waits"]);
    let held = waits.iter().find(|it| it["kind"] == "lock").unwrap();
    assert_eq!(held["holder_thread"], "sweeper");
    let stored = ["report", "out", "--format", "json"];
    let stored = succeed(&mut timevar(&folder, &stored)).0;
    for name in ["sweeper", "fifteen-letters"] {
        assert!(stored.contains(&format!("\"name\":\"{name}\"")), "{stored}");
    }
}

#[test]
fn the_first_screen_names_the_caller_of_a_library_that_takes_the_time() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        #include <string.h>
        #include <time.h>
        static char text[1 << 22];
        __attribute__((noinline)) static int look_up(void) { return !memchr(text, 'x', sizeof text); }
        int main(void) { while (clock() < CLOCKS_PER_SEC / 5 && look_up()) {} }"#;
    compile(folder.path(), source, &["-O0"]);
    let command = ["run", "--stacks", "--", "./program"];
    let report = succeed(&mut timevar(&folder, &command)).1;
    let caller = report
        .lines()
        .find(|it| it.starts_with("The main caller of "));
    assert!(
        caller.is_some_and(|it| it.ends_with(" is `look_up`.")),
        "{report}"
    );
}

#[test]
fn tiny_stacks_a_main_thread_that_leaves_first_and_a_race_checker_are_not_harmed() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        #include <limits.h>
        #include <pthread.h>
        #include <stdio.h>
        static void *idle(void *unused) { return unused; }
        int main(void) {
            pthread_t thread;
            pthread_attr_t tiny;
            pthread_attr_init(&tiny);
            pthread_attr_setstacksize(&tiny, PTHREAD_STACK_MIN);
            if (pthread_create(&thread, &tiny, idle, NULL) || pthread_join(thread, NULL)) return 1;
            printf("still in the buffer");
        #ifndef __SANITIZE_THREAD__
            pthread_exit(NULL);
        #endif
        }"#;
    for flag in ["-O1", "-fsanitize=thread"] {
        compile(folder.path(), source, &[flag, "-pthread"]);
        let alone = outcome(Command::new("./program").current_dir(&folder));
        for _ in 0..3 {
            let (status, printed, report) = outcome(&mut timevar(
                &folder,
                &["run", "--stacks", "--", "./program"],
            ));
            assert_eq!((status, &printed), (alone.0, &alone.1), "{report}");
        }
    }
    if have("node") {
        succeed(&mut timevar(
            &folder,
            &["run", "--stacks", "--", "node", "-e", "1"],
        ));
    }
}

/// Runs `./program` with sampling. Gives its status, its output, and whether its only profile is of its whole life.
fn sample(folder: &Path, argument: &str) -> (Option<i32>, String, bool) {
    let command = [
        "run",
        "--stacks",
        "-o",
        argument,
        "--",
        "./program",
        argument,
    ];
    let (status, printed, _) = outcome(&mut timevar(folder, &command));
    let files = std::fs::read_dir(folder.join(argument)).unwrap();
    let paths = files.map(|it| it.unwrap().path());
    let profiles = paths.filter(|it| timevar_profile::folder::is_profile(it));
    let runs = profiles.flat_map(|it| timevar::Profile::load(it).unwrap().runs().to_vec());
    let is_whole = matches!(&Vec::from_iter(runs)[..], [run] if run.is_finished());
    (status, printed, is_whole)
}

#[test]
fn a_program_that_skips_its_exit_handlers_keeps_the_end_of_its_profile() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        #include <pthread.h>
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        static void leave(int signal) { _exit(3); }
        static pthread_t first;
        /* Ends the process with another status, as soon as the first thread waits for the profile. */
        static void *overtake(void *path) {
            for (char line[256] = ""; !strstr(line, "SigBlk:\tffff");) {
                FILE *status = fopen(path, "r");
                while (fgets(line, sizeof line, status) && strncmp(line, "SigBlk", 6)) {}
                fclose(status);
            }
            for (char state = 'R'; state != 'S';) {
                FILE *status = fopen(path, "r");
                if (fscanf(status, "%*[^\n] %*[^\n] State: %c", &state) != 1) abort();
                fclose(status);
            }
            exit(4);
        }
        int main(int count, char **words) {
            const char *how = words[1];
            printf("never flushed");
            signal(SIGTERM, leave), signal(SIGSEGV, leave);
            if (!strcmp(how, "_Exit")) _Exit(3);
            if (!strcmp(how, "quick_exit")) quick_exit(3);
            if (!strcmp(how, "handler")) raise(SIGTERM);
            if (!strcmp(how, "crash")) raise(SIGSEGV);
            if (!strcmp(how, "overtaken")) pthread_create(&first, 0, overtake, "/proc/self/status");
            if (!strcmp(how, "children")) {
                if (!vfork()) _exit(0);
                if (!fork()) _exit(0);
                kill(getpid(), SIGKILL);
            }
            _exit(3);
        }"#;
    compile(folder.path(), source, &["-pthread"]);
    let end = |how| sample(folder.path(), how);
    for how in ["_exit", "_Exit", "quick_exit", "handler", "overtaken"] {
        assert_eq!(end(how), (Some(3), "".into(), true), "{how}");
    }
    assert_eq!(end("crash"), (Some(3), "".into(), false));
    assert!(!end("children").2, "a child has ended its parent's profile");
}

#[test]
fn a_program_can_make_calls_that_need_it_to_have_one_thread() {
    let folder = tempfile::tempdir().unwrap();
    let source = r#"
        #define _GNU_SOURCE
        #include <errno.h>
        #include <fcntl.h>
        #include <sched.h>
        #include <stdio.h>
        #include <string.h>
        int main(int count, char **words) {
            int result = !strcmp(words[1], "user") ? unshare(CLONE_NEWUSER)
                : !strcmp(words[1], "thread") ? unshare(CLONE_THREAD)
                : !strcmp(words[1], "mounts") ? setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS)
                : setns(open("program", O_RDONLY), 0);
            printf("%d", result ? errno : 0);
        }"#;
    compile(folder.path(), source, &[]);
    for call in ["user", "thread", "mounts", "invalid"] {
        let alone = outcome(Command::new("./program").arg(call).current_dir(&folder));
        assert_eq!(
            sample(folder.path(), call),
            (alone.0, alone.1, true),
            "{call}"
        );
    }
}
