//! The subcommands. Each file has one's arguments, and the few lines that join the other
//! modules for it. The doc comments on the arguments are the text of `--help`.

#[cfg(target_os = "linux")]
mod build;
mod diff;
mod diff_windows;
mod dump;
mod inputs;
mod merge;
#[cfg(not(target_os = "linux"))]
mod needs_linux;
mod report;
#[cfg(target_os = "linux")]
mod run;
mod serve;
mod show;
mod top;
mod view_options;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use std::process::ExitCode;
#[cfg(not(target_os = "linux"))]
use {needs_linux as build, needs_linux as run};

const EXAMPLES: &str = "\
Examples:
  timevar build -o new -- make -j8         Find what held a build up
  timevar run --gcc -o new -- make -j8     Time every pass of a GCC build
  timevar diff old new --fail-over 5%      Compare two builds, and fail on a regression
  timevar report new -o new.html           Make a page of it
  timevar report build.log *.json          Read -ftime-report logs and -ftime-trace files
  timevar top /var/lib/timevar             Watch services that set TIMEVAR_OUT

Exit status: 0 on success, 1 if --fail-over found a regression, 2 on any error.
`build` and `run` pass on their command's.";

/// Where did the time go, over all the threads and processes of a build or a service?
#[derive(Parser)]
#[command(name = "timevar", version, after_help = EXAMPLES)]
struct Options {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a build, and say what held it up
    Build(build::Options),
    /// Run a command, and report on every instrumented process under it
    Run(run::Options),
    /// Merge profiles, GCC logs and clang traces, and show them
    Report(report::Options),
    /// Merge profiles, GCC logs and clang traces into one profile
    Merge(merge::Options),
    /// Show what grew and what shrank
    Diff(diff::Options),
    /// Watch running processes
    Top(top::Options),
    /// Serve a folder's profiles as Prometheus metrics
    Serve(serve::Options),
    /// Have running processes write their flight recorders' traces
    Dump(dump::Options),
    /// Print a script that completes these commands
    #[command(after_help = "Example:\n  source <(timevar completions bash)")]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> Result<ExitCode> {
    match Options::parse().command {
        Command::Build(options) => return build::main(&options),
        Command::Run(options) => return run::main(&options),
        Command::Diff(options) => return diff::main(&options),
        Command::Report(options) => report::main(&options)?,
        Command::Merge(options) => merge::main(&options)?,
        Command::Top(options) => top::main(&options)?,
        Command::Serve(options) => serve::main(&options)?,
        Command::Dump(options) => dump::main(&options)?,
        Command::Completions { shell } => clap_complete::generate(
            shell,
            &mut Options::command(),
            "timevar",
            &mut std::io::stdout(),
        ),
    }
    Ok(ExitCode::SUCCESS)
}
