//! No word of a command line that may be a secret is stored or shown, unless the user asks for that.
#![cfg(target_os = "linux")]

mod common;

use base64::prelude::{BASE64_STANDARD, Engine};
use common::*;
use serde_json::json;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

const WARNING: &str = "holds whole command lines";

/// The ways to export the recording `out`, and whether each shows command lines.
const EXPORTS: [(&str, bool); 9] = [
    ("report out -o page.html", true),
    ("report out --view steps -o steps.csv", true),
    ("report out --format perfetto -o trace", true),
    ("report out -o report.json", true),
    ("merge out -o merged.json", true),
    ("report out --view steps -o steps.txt", false),
    ("report out --view processes -o processes.csv", false),
    ("diff out out -o diff.html", false),
    ("diff out out --format markdown -o diff.md", false),
];

const MAKEFILE: &str = r#"all:
	cc -O2 -DKEY='"hidden1"' -D hidden2 -frandom-seed=hidden3 -Ihidden4 -c a.c
	./upload --token=hidden5 -p hidden6 -o hidden7 https://me:hidden8@example.invalid/a.o
	env KEY=hidden9 ./upload hidden10.c
	sh -c './upload -H "Authorization: Bearer hidden11"; true'
	bash -c 'exec -a hidden12 sleep 0.1'
	bash -c 'exec -a "send --key hidden13/sleep" sleep 0.1'
	perl -e '$$0 = "send hidden14"; select undef, undef, undef, 0.1'
	cp /bin/true send-ld && ./send-ld -o hidden15
"#;

/// A file's text, followed by that of all that a page holds compressed.
fn contents(path: impl AsRef<Path>) -> String {
    let text = std::fs::read_to_string(path).unwrap();
    let mut all = text.clone();
    // Every gzip stream begins with the same three bytes.
    for pack in text.split('"').filter(|it| it.starts_with("H4sI")) {
        let bytes = BASE64_STANDARD.decode(pack).unwrap();
        let mut decoder = flate2::read::GzDecoder::new(&bytes[..]);
        decoder.read_to_string(&mut all).unwrap();
    }
    all
}

fn mode(path: impl AsRef<Path>) -> u32 {
    path.as_ref().metadata().unwrap().permissions().mode() & 0o777
}

/// Runs timevar with a mask that would let anyone read its files. Gives what it says.
fn say(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-c", "umask 022; exec \"$@\"", "sh", TIMEVAR]);
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    succeed(command.args(arguments.split(' ')).current_dir(folder)).1
}

fn output_of(export: &str) -> &str {
    export.rsplit(' ').next().unwrap()
}

fn project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "Makefile", MAKEFILE);
    write(&folder, "a.c", "int f(void) { return 1; }");
    write(&folder, "upload", "#!/bin/sh\nsleep 0.05\n");
    let runnable = PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(folder.path().join("upload"), runnable).unwrap();
    folder
}

fn assert_nothing_is_hidden_in(folder: &Path) {
    let stored = std::fs::read_dir(folder.join("out")).unwrap();
    for file in stored.map(|file| file.unwrap().path()) {
        let text = format!("{}{}", file.display(), contents(&file));
        assert!(!text.contains("hidden"), "{text}");
        assert_eq!(mode(file), 0o644);
    }
}

#[test]
fn by_default_no_secret_reaches_a_file_or_the_screen() {
    if !have("make") || !have("perl") {
        return;
    }
    // The page's own script has the word, but never with a number.
    let secret = regex::bytes::Regex::new("hidden[0-9]").unwrap();
    for (flags, compile) in [
        ("", Some("cc -O2 … -c a.c")),
        ("--no-arguments ", Some("cc")),
        ("--no-ptrace ", None),
    ] {
        let scratch = project();
        let folder = scratch.path();
        let build = format!("build {flags}-o out -- make -s KEY=hidden16");
        let screen = say(folder, &build);
        assert!(!screen.contains("hidden"), "{screen}");
        assert_nothing_is_hidden_in(folder);
        for (export, _) in EXPORTS {
            assert!(!say(folder, export).contains(WARNING), "{export}");
            let file = folder.join(output_of(export));
            assert!(!secret.is_match(contents(&file).as_bytes()), "{export}");
            assert_eq!(mode(file), 0o644, "{export}");
        }
        let steps = csv(folder, &["out", "--view", "steps"]);
        let step = |name: &str| steps.iter().find(|step| step["name"] == name);
        assert!(step("run sleep").is_some() && step("run upload").is_some());
        if let Some(command) = compile {
            assert_eq!(step("compile a.c").unwrap()["command"], command);
            assert!(contents(folder.join("page.html")).contains(&format!("\"{command}\"")));
        }
    }
}

#[test]
fn what_is_given_as_the_program_by_mistake_is_not_stored() {
    let folder = tempfile::tempdir().unwrap();
    for subcommand in ["build", "run"] {
        for mistake in ["KEY=hidden1", "send https://example.invalid/hidden2"] {
            let mut command = timevar(&folder, &[subcommand, "-o", "out", "--", mistake, "true"]);
            assert_eq!(outcome(&mut command).0, Some(127));
        }
    }
    for file in std::fs::read_dir(folder.path().join("out")).unwrap() {
        let text = contents(file.unwrap().path());
        assert!(
            text.contains("(unknown)") && !text.contains("hidden"),
            "{text}"
        );
    }
}

#[test]
fn the_title_in_a_trace_of_node_is_not_imported() {
    let folder = tempfile::tempdir().unwrap();
    let events = json!([
        {"ph": "M", "name": "process_name", "args": {"name": "hidden1"}},
        {"ph": "M", "name": "node", "args": {}},
        {"ph": "X", "name": "work", "ts": 0, "dur": 5},
    ]);
    write(&folder, "trace.log", &events.to_string());
    let profile = succeed(&mut timevar(&folder, &["merge", "trace.log"])).0;
    assert!(profile.contains(r#""program":"node""#) && !profile.contains("hidden"));
}

fn assert_exports_are_private(folder: &Path) {
    for (export, shows_commands) in EXPORTS {
        // Whoever opened an earlier file of that name must not see the new text.
        write(folder, output_of(export), "earlier");
        let file = folder.join(output_of(export));
        let earlier = std::fs::File::open(&file).unwrap();
        let said = say(folder, export);
        assert_eq!(said.contains(WARNING), shows_commands, "{export}: {said}");
        let is_whole = contents(&file).contains("KEY=hidden16");
        assert_eq!((is_whole, mode(file)), (shows_commands, 0o600), "{export}");
        assert_eq!(std::io::read_to_string(earlier).unwrap(), "earlier");
    }
    for export in [
        "merge merged.json",
        "report merged.json --format csv --view steps",
    ] {
        assert!(say(folder, export).contains(WARNING), "{export}");
    }
    std::os::unix::fs::symlink("target.html", folder.join("link.html")).unwrap();
    write(folder, "target.html", "");
    say(folder, "report out -o link.html");
    assert_eq!(mode(folder.join("target.html")), 0o600);
}

#[test]
fn whole_command_lines_are_kept_private_and_announced() {
    let folder = tempfile::tempdir().unwrap();
    let build = "build --arguments --no-plugin -o out -- true KEY=hidden16";
    assert!(!say(folder.path(), build).contains("hidden"));
    let stored = std::fs::read_dir(folder.path().join("out")).unwrap();
    let modes = Vec::from_iter(stored.map(|file| mode(file.unwrap().path())));
    assert_eq!(modes, [0o600]);
    assert_exports_are_private(folder.path());
}

/// A recording as the first release made it, with no mark of what its command lines are.
fn unmarked_recording(folder: &Path, command: &str) {
    let file = folder.join("out/old.json");
    write_profile(&file, "a", "a.c", &[("parse", 1, 1)]);
    let mut profile: serde_json::Value = serde_json::from_str(&contents(&file)).unwrap();
    let make =
        json!({"command": command, "kind": "tool", "subject": "make", "wall_ns": 9, "cpu_ns": 9});
    let build = json!({"cpu_ns": 9, "processes": [make]});
    profile["commands"] = json!([{"id": "1", "program": "make", "exit_code": 0, "build": build}]);
    std::fs::write(file, profile.to_string()).unwrap();
}

#[test]
fn a_recording_of_the_first_release_opens_whole_and_is_taken_to_hold_secrets() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    unmarked_recording(folder, "make");
    assert!(!say(folder, "report out -o page.html").contains(WARNING));
    unmarked_recording(folder, "make KEY=hidden16");
    assert_exports_are_private(folder);

    let mut serve = timevar(
        folder,
        &["serve", "out", "--archive", "--listen", "127.0.0.1:0"],
    );
    let _server = Background(serve.stderr(std::process::Stdio::null()).spawn().unwrap());
    let archive = folder.join("out/archive.json");
    eventually("the archive", || archive.exists().then_some(()));
    assert!(contents(&archive).contains("KEY=hidden16") && mode(&archive) == 0o600);
}

#[test]
fn a_ninja_log_gives_no_word_of_the_commands_that_ninja_lists() {
    if !have("ninja") {
        return;
    }
    let scratch = project();
    let folder = scratch.path();
    let rules = "rule run\n  command = $line\n\
        build a.o: run a.c\n  line = cc -DKEY=hidden1 -c a.c -o a.o\n\
        build a.so: run a.o\n  line = cc -shared a.o -o a.so ; ./upload -o hidden2\n\
        build sent: run a.so\n  line = KEY=hidden3/cc ./upload -c hidden4.c && touch sent\n";
    write(folder, "build.ninja", rules);
    succeed(Command::new("ninja").current_dir(folder));
    std::fs::create_dir(folder.join("out")).unwrap();
    say(folder, "merge .ninja_log -o out/log.json");
    assert_nothing_is_hidden_in(folder);
    let steps = csv(folder, &["out", "--sort", "name"]);
    let names = Vec::from_iter(steps.iter().map(|step| &step["name"]));
    assert_eq!(names[..2], ["compile a.c", "compile sent"]);
    assert_eq!(names[2..], ["ninja", "run a.so"]);
}

#[test]
fn the_title_of_a_node_process_is_not_stored() {
    if !have("node") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let script = "process.title = 'hidden1'; const f = n => n * 2 % 7;\n\
        let sum = 0; for (let n = 0; n < 5e7; n++) sum += f(n);";
    write(&folder, "a.js", script);
    let screen = say(
        folder.path(),
        "run --jit -o out -- node --title=hidden2 a.js",
    );
    assert!(!screen.contains("hidden"), "{screen}");
    assert_nothing_is_hidden_in(folder.path());
    assert_eq!(csv(&folder, &["out", "--view", "processes"]).len(), 1);
}

/// What the next test starts.
#[test]
#[ignore = "only for another test to run"]
fn instrumented() {
    drop(timevar::scope!("work"));
    assert!(timevar::snapshot().phase("work").is_some());
}

#[test]
fn a_profile_is_not_named_after_a_first_argument_that_is_no_file() {
    let (folder, this) = (
        tempfile::tempdir().unwrap(),
        std::env::current_exe().unwrap(),
    );
    let mut command = Command::new("bash");
    command.current_dir(&folder);
    let script = "umask 022; exec -a 'send hidden1' \"$0\" instrumented --ignored";
    succeed(
        command
            .args(["-c", script])
            .arg(&this)
            .env("TIMEVAR_OUT", "out"),
    );
    assert_nothing_is_hidden_in(folder.path());
    let processes = csv(&folder, &["out", "--view", "processes"]);
    assert!(this.ends_with(&processes[0]["role"]), "{processes:?}");
}
