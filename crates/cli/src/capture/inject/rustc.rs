//! Having rustc write a profile of its passes.

use super::probe::{Log, Place, Plan, Planner};
use super::program::Program;
use crate::capture::classify::values_of;
use crate::capture::tracee::Additions;
use crate::compiler_log::Tool;
use anyhow::{Result, ensure};
use std::ffi::OsString;

const NOTE: &str = "rustc's passes were timed with an unstable flag, which changes what it builds. Clean these crates before you rely on them.";
/// The library that holds the compiler.
const MARK: &str = "librustc_driver";

pub fn plan(planner: &mut Planner, program: &Program) -> Result<Option<Plan>> {
    if !planner.answers.has_mark(program, MARK) {
        return Ok(None);
    }
    let words = program.expanded_words()?;
    let source = words.iter().find(|word| word.ends_with(".rs"));
    let Some(source) = source.filter(|_| !words.iter().any(|it| it.starts_with("--print"))) else {
        return Ok(None);
    };
    let has_own = words.iter().any(|word| word.contains("self-profile"));
    ensure!(!has_own, "the build asks it for a profile of its own");
    let logs = planner.setup.scratch.folder_for(program.pid, "rustc")?;
    let folder = tempfile::tempdir_in(logs)?.keep().join("profile");
    Ok(Some(Plan {
        additions: Additions {
            // The other events are rustc's queries, of which there are millions.
            arguments: vec![
                OsString::from_iter(["-Zself-profile=".as_ref(), folder.as_os_str()]),
                "-Zself-profile-events=generic-activity".into(),
            ],
            position: 1,
            variables: vec![("RUSTC_BOOTSTRAP", "1".into())],
        },
        log: Some(Log {
            tool: Tool::Rustc,
            place: Place::Folder(folder),
            subject: values_of(&words, "--crate-name")
                .next()
                .unwrap_or(source)
                .into(),
        }),
        note: Some(NOTE),
    }))
}
