//! Having HotSpot record its compilations with Flight Recorder.
//!
//! The options are arguments of the one process, so it prints nothing about them, as it would for
//! `JAVA_TOOL_OPTIONS`, and the JVMs that it starts are each judged for themselves.

mod jdk;
mod main_class;
mod options;

pub use jdk::Jdk;

use super::probe::{Plan, Planner};
use super::program::Program;
use crate::capture::jits::HOTSPOT_FOLDER;
use crate::capture::scratch::is_plain;
use crate::capture::tracee::Additions;
use anyhow::{Result, ensure};

/// Flight Recorder's settings. Its own leave out every compilation that takes under a second.
const SETTINGS: &str = include_str!("../../../../assets/compilations.jfc");
/// The library that holds the JDK's launcher.
const MARK: &str = r"libjli\.so";
const START: &str = "-XX:StartFlightRecording:name=timevar,";

pub fn plan(planner: &mut Planner, program: &Program) -> Result<Option<Plan>> {
    let Some(jdk) = Jdk::of_tool(&program.path) else {
        // Any other program of that name is a proxy, which will start the real one.
        let is_real = planner.answers.has_mark(program, MARK);
        ensure!(!is_real, "its JDK has no `release` file to say what it is");
        return Ok(None);
    };
    // The launcher may load itself again, and some programs start another JVM with their own options.
    if program.words.iter().any(|word| word.contains(START)) {
        return Ok(None);
    }
    let is_java = program.path.ends_with("java");
    let theirs = options::of(program, is_java)?;
    if options::runs_no_compiler(&theirs.all) {
        return Ok(None);
    }
    ensure!(
        jdk.can_record,
        "it is not HotSpot 17 or later with Flight Recorder"
    );
    options::check(&theirs.all)?;
    main_class::check(program, &theirs)?;
    let folder = planner
        .setup
        .scratch
        .folder_for(program.pid, HOTSPOT_FOLDER)?;
    ensure!(
        is_plain(&folder),
        "its options cannot name {}",
        folder.display()
    );
    // Each JVM has a copy of its own, so that none reads a file that is being written.
    let settings = folder.join(format!("settings-{}.jfc", program.pid));
    std::fs::write(&settings, SETTINGS)?;
    let (folder, settings) = (folder.display(), settings.display());
    let mut ours = vec![
        // The tag `jfr` tells of a full disk. With all tags off, JDK 17 prints these options.
        "-Xlog:jfr*=error,jfr=off,jfr+startup=off".into(),
        // A large chunk is seldom followed by another, for which a full disk would have no room.
        format!("-XX:FlightRecorderOptions:repository={folder},maxchunksize=256m"),
        format!("{START}maxsize=1g,dumponexit=true,settings={settings},filename={folder}"),
    ];
    // A JVM saves its counters only once, and if the user asks for that, the file stays theirs.
    if !theirs
        .all
        .iter()
        .any(|option| option.contains("PerfDataSave"))
    {
        ours.push(format!("-XX:PerfDataSaveFile={folder}/counters-%p"));
    }
    let prefix = if is_java { "" } else { "-J" };
    Ok(Some(Plan {
        additions: Additions {
            arguments: Vec::from_iter(ours.iter().map(|it| format!("{prefix}{it}").into())),
            position: 1,
            variables: Vec::new(),
        },
        ..Plan::default()
    }))
}
