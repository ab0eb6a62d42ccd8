//! `timevar build`: a build with every process recorded, and then what held it up.

use super::view_options::ViewOptions;
use crate::capture::arguments::Kept;
use crate::capture::inject::Probe;
use crate::capture::{Finished, Session, Tools, relay};
use crate::formats::output::Output;
use crate::import::{Index, Query, compiler_logs};
use crate::messages::say;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use timevar_profile::folder;

#[derive(clap::Args)]
#[command(after_help = "\
The report goes to standard error, after the command's own output. The exit status is the command's.

Examples:
  timevar build -- make -j8
  timevar build -o new -- cmake --build out
  timevar report new --view steps
  timevar report new --view headers
  timevar report new --format perfetto -o new.trace.json")]
pub struct Options {
    /// Keep the recording in this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Store whole command lines, with any secrets in them, in files that only you can read
    #[arg(long, conflicts_with = "no_arguments")]
    arguments: bool,
    /// Store not even flags such as -O2, but only names of programs and files
    #[arg(long)]
    no_arguments: bool,
    /// Do not look inside GCC, clang or lld for passes, headers and templates
    #[arg(long)]
    no_plugin: bool,
    /// Also time the passes of rustc. This needs an unstable flag, which changes what it builds
    #[arg(long, conflicts_with_all = ["no_plugin", "no_ptrace"])]
    rustc_passes: bool,
    /// Look for processes at intervals and trace none. This misses the short ones
    #[arg(long)]
    no_ptrace: bool,
    #[command(flatten)]
    view: ViewOptions,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Reports on this build, and not on any that the folder held before.
fn report(options: &Options, session: &Session, finished: &Finished) -> Result<()> {
    let (ours, earlier) = session.files(folder::is_profile);
    let mut runs = Index::with_commands(&ours, Query::default(), vec![finished.record.clone()]);
    runs.check().unwrap_or_else(say);
    options.view.show(&runs, None, Output::standard_error())?;
    if !earlier.is_empty() {
        say(format!(
            "{} also holds an earlier recording, which this report leaves out. `report` and `diff` will add it in.",
            session.folder().display()
        ));
    }
    Ok(())
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let mut probes = vec![Probe::Gcc, Probe::Clang, Probe::Lld];
    probes.retain(|_| !options.no_plugin);
    probes.extend(options.rustc_passes.then_some(Probe::Rustc));
    let tools = Tools {
        probes,
        avoids_ptrace: options.no_ptrace,
        build: Some(match (options.arguments, options.no_arguments) {
            (true, _) => Kept::Everything,
            (_, true) => Kept::Nothing,
            _ => Kept::Understood,
        }),
        ..Tools::default()
    };
    let mut session = Session::new(&options.command, tools, options.output.as_deref())?;
    let finished = session.run()?;
    compiler_logs::store(&finished.logs, session.folder());
    // A report that fails must not hide the command's own status.
    report(options, &session, &finished).unwrap_or_else(say);
    // Ending as the command did runs no destructors, so the temporary files are removed first.
    drop(session);
    relay::end_as(finished.status)
}
