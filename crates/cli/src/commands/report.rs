//! `timevar report`: files and folders, merged and shown.

use super::inputs::Inputs;
use super::view_options::{Format, ViewOptions};
use crate::formats::output::Output;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  timevar report out/ --view flat --sort cpu --top 20\n  timevar report out/ --label role=ltrans --view processes\n  timevar report out/ --view headers --file src/main.cc\n  timevar report out/ --since 14:00 --until 14:10\n  timevar report build.log --format csv"
)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    view: ViewOptions,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Shows what can be read, and then fails if anything could not.
pub fn main(options: &Options) -> Result<()> {
    let (mut view, source) = (options.view.clone(), options.inputs.file.as_deref());
    let by_name = || Format::from_str(options.output.as_ref()?.extension()?.to_str()?, true).ok();
    view.format = view.format.or_else(by_name);
    let mut runs = options.inputs.index(view.detail());
    if runs.len() > 0 || runs.has_build() {
        if view.shows_history() {
            runs.find_histories(options.inputs.query(view.detail()));
        }
        // A step needs no profile, so a source file can have one although it has no run.
        if let Some(source) = source.filter(|_| view.view.is_none_or(|it| it.names[0] != "steps")) {
            ensure!(runs.len() > 0, "no run is of the source file {source}");
        }
        let output = Output::to(options.output.as_deref(), runs.holds_whole_command_lines())?;
        view.show(&runs, source, output)?;
    }
    runs.check()
}
