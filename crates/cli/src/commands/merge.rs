//! `timevar merge`: many files into one profile.

use super::inputs::Inputs;
use crate::formats::json;
use crate::formats::output::{Output, Syntax, warn_of_command_lines};
use crate::import::Detail;
use crate::messages::say;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  timevar merge -o all.json machine-1/ machine-2/")]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// The profile to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn main(options: &Options) -> Result<()> {
    let runs = options.inputs.index(Detail::Everything).whole()?;
    runs.cover.iter().for_each(say);
    match &options.output {
        Some(path) => json::save(&runs, path)?,
        None => Output::to(None, false)?.write(Syntax::Json, |out| json::write(&runs, out))?,
    }
    if runs.holds_whole_command_lines() {
        warn_of_command_lines();
    }
    Ok(())
}
