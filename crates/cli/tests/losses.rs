//! What is kept when timevar or the command is killed, and when a folder is full or goes away.

mod common;

use common::*;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap().flatten();
    entries
        .map(|it| it.file_name().into_string().unwrap())
        .collect()
}

/// Runs `script` with a file system of `size` at `small`, which only it sees. `$T` is timevar.
fn with_small_disk(
    folder: &Path,
    size: &str,
    script: &str,
) -> Option<(Option<i32>, String, String)> {
    let is_allowed = Command::new("unshare").args(["-rm", "true"]).status();
    if !is_allowed.is_ok_and(|status| status.success()) {
        return skipped("no namespace for mounts can be made").then(Default::default);
    }
    let script =
        format!("mkdir -p small && mount -t tmpfs -o size={size} none small || exit 99\n{script}");
    let mut command = Command::new("unshare");
    command
        .args(["-rm", "sh", "-c", &script])
        .current_dir(folder)
        .env("T", TIMEVAR);
    Some(outcome(
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")),
    ))
}

const FILL: &str = "cat /dev/zero >small/fill 2>/dev/null";

#[test]
fn a_folder_that_is_full_is_refused_and_one_that_fills_later_leaves_the_summary() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "a.c", "int a;");
    let script = format!(
        "\"$T\" build -o small/late -- sh -c '{FILL}; gcc -c a.c 2>said'; echo $?
        \"$T\" build -o small/early -- touch ran; echo $?
        \"$T\" run -o small/early -- touch ran; echo $?"
    );
    let Some((_, statuses, said)) = with_small_disk(folder.path(), "64k", &script) else {
        return;
    };
    assert_eq!(statuses, "0\n2\n2\n", "{said}");
    for part in [
        "is incomplete",
        "The build succeeded",
        "a.c",
        "nothing was run",
        "No space left",
    ] {
        assert!(said.contains(part), "{part}: {said}");
    }
    assert!(!folder.path().join("ran").exists());
    assert_eq!(std::fs::read(folder.path().join("said")).unwrap(), b"");
}

#[test]
fn profiles_that_found_no_room_are_missed_even_if_there_is_room_at_the_end() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "a.c", "int a;");
    let script = format!(
        "\"$T\" run --gcc -o small/out -- sh -c 'gcc -c a.c; {FILL}; gcc -c a.c; rm small/fill'
        \"$T\" diff small/out small/out --fail-over 5%"
    );
    if has_plugin_headers()
        && let Some((status, _, said)) = with_small_disk(folder.path(), "1m", &script)
    {
        let parts = ["incomplete: 1 of GCC's processes", "lost 1 of its profiles"];
        assert!(
            status == Some(2) && parts.iter().all(|it| said.contains(it)),
            "{said}"
        );
    }
}

#[test]
fn compilers_work_when_the_temporary_folder_fills_or_goes_away_as_they_run() {
    if !(have("clang-19") && have("ld.lld-19")) {
        return;
    }
    for (harm, outcome) in [
        (FILL, "its log could not be kept"),
        ("rm -r small/*", "--view flat"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        // clang has its flag by the time that it opens the pipe.
        let build = format!(
            "mkfifo a.c; (exec 3>a.c; {harm}; echo 'int a;' >&3) & clang-19 -c a.c && ld.lld-19 -shared a.o -o a.so"
        );
        write(&folder, "build", &build);
        let script = "TMPDIR=$PWD/small \"$T\" build -o out -- sh build";
        let Some((status, _, said)) = with_small_disk(folder.path(), "64m", script) else {
            return;
        };
        assert!(status == Some(0) && said.contains(outcome), "{said}");
    }
}

#[test]
fn a_runtime_goes_on_when_the_disk_of_its_log_fills() {
    if !(have("node") && have("javac")) {
        return;
    }
    let folder = folder_with_servers();
    for server in ["node server.js", "java Server"] {
        // Room is set aside once the log is there, which the server's first moments may not leave time for.
        let run = format!(
            "rm -f ready end; {server} & until [ -e ready ]; do sleep 0.1; done; sleep 1; {FILL}; sleep 2; touch end; wait $!"
        );
        write(&folder, "run", &run);
        let script = "TMPDIR=$PWD/small \"$T\" run --jit -- sh run 2>said; echo $?";
        let Some((_, printed, _)) = with_small_disk(folder.path(), "80m", script) else {
            return;
        };
        let said = std::fs::read_to_string(folder.path().join("said")).unwrap();
        assert!(
            printed == "0\n" && !said.contains("not timed"),
            "{server}: {printed}{said}"
        );
    }
}

#[test]
fn a_folder_that_the_build_cleans_away_is_left_for_it_to_make_again() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = timevar(&folder, &["build", "--no-plugin", "-o", "tree/out", "--"]);
    succeed(command.args(["sh", "-c", "mv tree old && sleep 1 && mkdir tree"]));
    assert_eq!(csv(&folder, &["tree/out", "--name", "mkdir"]).len(), 1);
}

#[test]
fn a_build_can_be_reported_however_timevar_was_killed() {
    for targets in ["$front", "-$front", "$front $recorder"] {
        let folder = tempfile::tempdir().unwrap();
        write(&folder, "a.c", "int a;");
        let script = "gcc -c a.c; echo $PPID >recorder; for n in $(seq 900); do [ -e end ] && break; sleep 0.1; done";
        let mut command = timevar(
            &folder,
            &[
                "build",
                "--no-plugin",
                "-o",
                "out",
                "--",
                "sh",
                "-c",
                script,
            ],
        );
        command
            .env("TMPDIR", folder.path())
            .process_group(0)
            .stderr(Stdio::null());
        let mut front = Background(command.spawn().unwrap());
        let recorder = read_when_written(&folder.path().join("recorder"));
        let report = || outcome(&mut timevar(&folder, &["report", "out", "--view", "steps"]));
        // With both processes killed, only what was stored at intervals is left.
        if targets.contains("recorder") {
            eventually("a copy", || {
                report().1.contains("compile a.c").then_some(())
            });
        }
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -9 {targets}")])
            .env("recorder", recorder.trim());
        succeed(kill.env("front", front.0.id().to_string()));
        assert_eq!(front.0.wait().unwrap().signal(), Some(libc::SIGKILL));
        eventually("the steps, and a warning", || {
            let (_, steps, said) = report();
            (steps.contains("compile a.c") && said.contains("was killed")).then_some(())
        });
        write(&folder, "end", "");
    }
}

/// Each makes one function hot, writes `ready`, and then runs until there is a file `end`.
fn folder_with_servers() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let script = "const fs = require('fs');
        function hot(count) { let all = 0; for (let n = 0; n < count; n++) all += n % 7; return all; }
        for (let round = 0; round < 3000; round++) hot(10000);
        fs.writeFileSync('ready', '\\n');
        setInterval(() => fs.existsSync('end') && process.exit(0), 50);";
    let class = r#"import java.nio.file.*;
        public class Server {
            static int hot(int value) { return value * value; }
            public static void main(String[] arguments) throws Exception {
                for (int round = 0; round < 200000; round++) hot(round);
                Files.writeString(Path.of("ready"), "\n");
                while (!Files.exists(Path.of("end"))) Thread.sleep(50);
                if (arguments.length > 0) Runtime.getRuntime().halt(5);
            }
        }"#;
    write(&folder, "server.js", script);
    write(&folder, "Server.java", class);
    succeed(
        Command::new("javac")
            .current_dir(&folder)
            .arg("Server.java"),
    );
    folder
}

/// Whether any log under `folder` holds `text`.
fn is_logged(folder: &Path, text: &str) -> bool {
    let search = Command::new("grep")
        .args(["-rqaF", text])
        .arg(folder)
        .status();
    search.unwrap().success()
}

#[test]
fn a_server_that_is_stopped_or_halts_gives_its_compilations() {
    if !(have("node") && have("javac")) {
        return;
    }
    let folder = folder_with_servers();
    let (node, java): (&[&str], &[&str]) = (
        &["node", "server.js"],
        &["java", "-Xbatch", "Server", "halt"],
    );
    for (words, signal, name, logged) in [
        (node, libc::SIGINT, "hot", "V8.TFFinalizeCode"),
        (node, libc::SIGTERM, "hot", "V8.TFFinalizeCode"),
        (java, 0, "Server.hot(I)I", "hot"),
        (java, libc::SIGKILL, "Server.hot(I)I", "hot"),
    ] {
        let (temporary, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let _ = ["ready", "end"].map(|name| std::fs::remove_file(folder.path().join(name)));
        let out = out.path().to_str().unwrap();
        let mut command = timevar(&folder, &["run", "--jit", "-o", out, "--"]);
        command
            .args(words)
            .env("TMPDIR", temporary.path())
            .process_group(0);
        let mut front = Background(command.stderr(Stdio::null()).spawn().unwrap());
        read_when_written(&folder.path().join("ready"));
        eventually("the log", || {
            is_logged(temporary.path(), logged).then_some(())
        });
        std::thread::sleep(std::time::Duration::from_secs(2));
        match signal {
            0 => write(&folder, "end", ""),
            // SAFETY: the call takes no pointer.
            _ => _ = unsafe { libc::kill(-(front.0.id() as i32), signal) },
        }
        let status = front.0.wait().unwrap();
        assert_eq!(
            (status.code(), status.signal()),
            if signal == 0 {
                (Some(5), None)
            } else {
                (None, Some(signal))
            }
        );
        eventually("the clean-up", || {
            names_in(&temporary).is_empty().then_some(())
        });
        let units = csv(&folder, &[out, "--view", "names"]);
        assert!(
            units.iter().any(|row| row["unit"] == name),
            "{words:?} {signal}: {units:?}"
        );
    }
}

#[test]
fn programs_that_outlive_the_command_work_and_leave_nothing_behind() {
    if !(have("node") && have("javac") && have("clang-14") && have("clang-19")) {
        return;
    }
    let (folder, temporary) = (folder_with_servers(), tempfile::tempdir().unwrap());
    let compile = |version| {
        format!(
            "mkfifo {version}.c; (clang-{version} -c {version}.c; echo $? >{version}) >>said 2>&1 & exec 3>{version}.c; (until [ -e end ]; do sleep 0.1; done >/dev/null; echo 'int a;' >&3) >&- 2>&- &"
        )
    };
    let serve = |name, words| {
        format!(
            "rm -f ready; ({words}; echo $? >{name}) >>said 2>&1 & until [ -e ready ]; do sleep 0.1; done"
        )
    };
    let modes: [(&[&str], String); 4] = [
        (&["build"], compile(14)),
        (&["build"], compile(19)),
        (&["run", "--jit"], serve("node", "node server.js")),
        (&["run", "--jit"], serve("java", "java Server")),
    ];
    for (mode, script) in modes {
        let mut command = timevar(&folder, mode);
        succeed(
            command
                .args(["--", "sh", "-c", &script])
                .env("TMPDIR", temporary.path()),
        );
    }
    write(&folder, "end", "");
    for name in ["14", "19", "node", "java"] {
        assert_eq!(
            read_when_written(&folder.path().join(name)),
            "0\n",
            "{name}"
        );
    }
    eventually("the clean-up", || {
        names_in(&temporary).is_empty().then_some(())
    });
    assert_eq!(
        std::fs::read_to_string(folder.path().join("said")).unwrap(),
        ""
    );
    assert!(!names_in(&folder).iter().any(|name| name.ends_with(".json")));
}
