//! No name can steer a terminal, in any format, and a file or a pipe gets the exact text.
#![cfg(target_os = "linux")]

mod common;

use common::*;
use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::path::Path;
use std::ptr::{null, null_mut};

const NAME: &str = "a\x1b]0;b\x07\u{9b}2J\x7f\r\t\"c\nd\u{202e}é";

/// The exit code of timevar, and what it wrote to a terminal on both of its streams.
fn on_a_terminal(folder: &Path, arguments: &[&str]) -> (Option<i32>, String) {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the call fills in both descriptors, which nothing else owns, and takes null for the rest.
    let (mut ours, theirs) = unsafe {
        let status = libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null());
        assert_eq!(status, 0);
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    };
    let mut command = timevar(folder, arguments);
    // A dumb terminal gets no progress bar, which is drawn with control codes.
    command.env("TERM", "dumb");
    command.stdout(theirs.try_clone().unwrap()).stderr(theirs);
    let mut child = command.spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // A terminal whose other end has closed gives an error in the place of an end.
    let _ = ours.read_to_end(&mut shown);
    let shown = String::from_utf8(shown).unwrap().replace("\r\n", "\n");
    (child.wait().unwrap().code(), shown)
}

#[test]
fn control_characters_are_escaped_for_a_terminal_alone() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    write_profile(folder.join("p.json"), "a", NAME, &[(NAME, 1, 5)]);
    let show = |arguments: &[&str]| {
        let (code, shown) = on_a_terminal(folder, arguments);
        let steers = |c: char| (c.is_control() && !"\n\t".contains(c)) || c == '\u{202e}';
        assert!(code == Some(0), "{arguments:?}: {shown:?}");
        assert!(!shown.contains(steers), "{arguments:?}: {shown:?}");
        assert!(!shown.contains("c\nd"), "{arguments:?}: {shown:?}");
        shown
    };
    let escaped = r#"a\u{1b}]0;b\u{7}\u{9b}2J\u{7f}\r\t""c\nd\u{202e}é"#;
    for view in ["flat", "tree", "threads", "processes"] {
        let shown = show(&["report", "p.json", "--format", "csv", "--view", view]);
        assert!(shown.contains(escaped), "{shown}");
    }
    let shown = show(&["report", "p.json", "--format", "csv", "-o", "/dev/stdout"]);
    assert!(shown.contains(escaped), "{shown}");
    for format in "text folded html gcc gcc-details coreclr cacao".split(' ') {
        show(&["report", "p.json", "--format", format]);
    }
    for format in ["text", "markdown", "html"] {
        show(&["diff", "p.json", "p.json", "--format", format]);
    }
    for arguments in [
        &["merge", "p.json"][..],
        &["report", "p.json", "--format", "json"],
    ] {
        let profile: serde_json::Value = serde_json::from_str(&show(arguments)).unwrap();
        assert_eq!(profile["runs"][0]["labels"]["file"], NAME);
    }
    write(folder, NAME, "true");
    let shown = show(&["build", "--no-plugin", "--format", "csv", "--", "sh", NAME]);
    assert!(shown.contains(escaped), "{shown}");
    show(&[
        "build",
        "--no-plugin",
        "--format",
        "perfetto",
        "--",
        "sh",
        NAME,
    ]);
    let copy = "cp p.json \"$TIMEVAR_OUT\"";
    let shown = show(&["run", "--format", "csv", "--", "sh", "-c", copy]);
    assert!(shown.contains(escaped), "{shown}");

    let (code, shown) = on_a_terminal(folder, &["report", "p.json", "--format", "pprof"]);
    assert!(code == Some(2) && shown.contains("needs a file or a pipe"));
    assert_eq!(cell(&csv(folder, &["p.json"]), NAME, "count"), "1");
}
