//! `timevar run`: a command, and then a report on the processes under it.

use super::style::Style;

use crate::analyze::outcomes::CommandCost;
use crate::capture::child::{self, Finished};
use crate::capture::jit::JitSetup;
use crate::capture::{Session, Tools};
use crate::export::{perfetto, text};
use crate::import::{Index, folder, jit_logs};
use crate::messages::say;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

const NO_COMPILATIONS: &str = "\
no JIT reported a compilation. These are the usual causes:
  the program ended before any of its code was hot enough to compile;
  it was killed, or is still running, and Node and Java write their logs out at exit;
  the work was done by a server that was already running, such as Gradle's or Roslyn's";

#[derive(clap::Args)]
#[command(after_help = "\
The report goes to standard error, after the command's own output. The exit status is the command's.

Examples:
  timevar run -- cargo test
  timevar run --jit -- java -jar service.jar
  timevar run --gcc -o profiles -- make -j8
  timevar run --gcc --trace -o profiles -- ninja -C build")]
pub struct Options {
    /// Keep the profiles in this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Time the passes of every GCC that runs, with a plugin
    #[arg(long)]
    gcc: bool,
    /// Time the JITs of .NET, Node and Java, and count every unit of programs that use timevar
    #[arg(long)]
    jit: bool,
    /// Collect from programs that use Intel ITT
    #[arg(long)]
    itt: bool,
    /// Also write all.trace.json, with every process on one time axis, for Perfetto
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    style: Style,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Reports on the profiles that this command left, and not on any that the folder held before.
fn report(options: &Options, session: &Session, finished: &Finished) -> Result<()> {
    let new_files = session.new_files()?;
    let stored = folder::stored_in(session.folder())?.into_iter();
    let (ours, earlier): (Vec<_>, Vec<_>) =
        stored.partition(|path| new_files.binary_search(path).is_ok());
    let overview = if Session::count_of_processes(&ours) == 0 {
        say(if options.jit {
            NO_COMPILATIONS
        } else {
            session.why_no_profiles()
        });
        None
    } else {
        let mut runs = Index::of(&ours, &[]);
        runs.check().unwrap_or_else(say);
        Some(options.style.overview(&runs)?)
    };
    if let Some(overview) = &overview {
        options.style.show(overview)?;
    }
    // A JIT's profile is of compile time alone, so it is not meant to cover the command.
    let profile = overview
        .as_ref()
        .filter(|_| !options.jit)
        .map(|overview| &overview.profile);
    let cost = CommandCost::of(finished.wall, finished.cpu, profile);
    say(text::command_cost(&cost));
    if let count @ 1.. = Session::count_of_processes(&earlier) {
        say(format!(
            "{} also holds {count} earlier profiles, which this report leaves out. `report` and `diff` will add them in.",
            session.folder().display()
        ));
    }
    let traces = Vec::from_iter(new_files.into_iter().filter(|path| folder::is_trace(path)));
    if options.trace && !traces.is_empty() {
        let joined = options
            .output
            .clone()
            .unwrap_or_default()
            .join(perfetto::JOINED);
        perfetto::join(&traces, &joined)?;
        say(format!("Open {} in Perfetto.", joined.display()));
    }
    Ok(())
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let tools = Tools {
        gcc_plugin: options.gcc,
        itt_collector: options.itt,
        flight_recorder: options.trace,
    };
    let jit = options
        .jit
        .then(|| JitSetup::new(&options.command))
        .transpose()?;
    let command_line = jit
        .as_ref()
        .map_or(&options.command, |jit| &jit.command_line);
    let mut session = Session::new(command_line, tools, options.output.as_deref())?;
    session.environment = jit.as_ref().map_or(&[], |jit| &jit.environment);
    let status = match session.run()? {
        Ok(finished) => {
            if let Some(jit) = &jit {
                jit_logs::store(jit, session.folder()).unwrap_or_else(say);
            }
            // A report that fails must not hide the command's own status.
            report(options, &session, &finished).unwrap_or_else(say);
            finished.status
        }
        Err(could_not_start) => could_not_start,
    };
    // Ending by a signal runs no destructors, so the temporary files are removed first.
    drop(session);
    drop(jit);
    Ok(child::end_as(status))
}
