//! `timevar report`: files and folders, merged and shown.

use super::inputs::Inputs;
use super::style::Style;
use crate::export::output::Output;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  timevar report out/ --view flat --sort cpu --top 20\n  timevar report out/ --label role=ltrans --view processes\n  timevar report out/ --view headers --file src/main.cc\n  timevar report build.log --format csv"
)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    style: Style,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Shows what can be read, and then fails if anything could not.
pub fn main(options: &Options) -> Result<()> {
    let mut style = options.style.for_output(options.output.as_deref());
    style.source.clone_from(&options.inputs.file);
    let mut runs = options.inputs.index(style.detail());
    if runs.len() > 0 || runs.has_build() {
        let output = Output::to(options.output.as_deref(), runs.holds_whole_command_lines())?;
        style.report(&runs, output)?;
    }
    runs.check()
}
