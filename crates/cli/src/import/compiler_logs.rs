//! The logs that `timevar build` had clang, lld and rustc write, into a stored profile for each process.

use super::chrome_trace;
use super::contents::Contents;
use super::include_lines::IncludeLines;
use super::query::Detail;
use super::rustc_profile;
use crate::compiler_log::{CompilerLog, Tool};
use crate::messages::{progress, say};
use crate::records::FrontEnd;
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::path::Path;
use timevar_profile::RunBuilder;

fn read(log: &CompilerLog) -> Result<Contents> {
    let describe = |run: &mut RunBuilder| {
        run.set_pid(log.pid);
        run.label("role", log.tool.name());
        run.label("file", &log.subject);
    };
    if log.tool == Tool::Rustc {
        let file = std::fs::read_dir(&log.path)?
            .next()
            .context("it is missing")??;
        return rustc_profile::read(&file.path(), describe);
    }
    let text = std::fs::File::open(&log.path)?;
    chrome_trace::read_described(text, &log.path, Detail::Everything, describe)
}

/// Gives warnings.
fn store_one(log: &CompilerLog, folder: &Path, lines: &IncludeLines) -> Result<Vec<String>> {
    let contents = read(log)?;
    for mut run in contents.runs {
        if let Some(front_end) = FrontEnd::of(&run) {
            let mut front_end = FrontEnd::clone(&front_end);
            front_end.folder = log.folder.to_string_lossy().into();
            front_end.includes[0].file.clone_from(&log.subject);
            lines.complete(&mut front_end);
            front_end.attach_to(&mut run)?;
        }
        let name = format!("{}-{}.json", log.tool.name(), run.id());
        run.profile().save(folder.join(name))?;
    }
    Ok(contents.warnings)
}

/// A log that cannot be read is a warning, so that the others are not lost with it.
pub fn store(logs: &[CompilerLog], folder: &Path) {
    let (lines, bar) = (IncludeLines::default(), progress(logs.len(), "converting"));
    let convert = |log| {
        bar.inc(1);
        store_one(log, folder, &lines)
            .unwrap_or_else(|cause| vec![format!("passed over: {cause:#}")])
    };
    let warnings: Vec<_> = logs.par_iter().map(convert).collect();
    drop(bar);
    for (log, warnings) in logs.iter().zip(warnings) {
        for warning in warnings {
            say(format!(
                "warning: {}'s log of {}: {warning}",
                log.tool.name(),
                log.subject
            ));
        }
    }
}
