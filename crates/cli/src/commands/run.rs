//! `timevar run`: a command, and then a report on the processes under it.

use super::view_options::ViewOptions;
use crate::capture::inject::Probe;
use crate::capture::{Finished, Session, Tools, relay};
use crate::formats::{output::Output, perfetto};
use crate::import::{Index, Query, jit_logs};
use crate::messages::say;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use timevar_profile::{Profile, Readable, folder};

const NO_COMPILATIONS: &str = "\
no JIT reported a compilation. These are the usual causes:
  the program ended before any of its code was hot enough to compile;
  it was killed before its runtime had written anything out;
  the work was done by a server that was already running, such as Gradle's or Roslyn's";

#[derive(clap::Args)]
#[command(after_help = "\
The report goes to standard error, after the command's own output. The exit status is the command's.

Examples:
  timevar run -- cargo test
  timevar run --stacks -- ./server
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
    /// With --jit, also log why Node deoptimises. This changes V8's flags, which a program can notice
    #[arg(
        long,
        visible_alias = "deopts",
        alias = "deoptimizations",
        requires = "jit"
    )]
    deoptimisations: bool,
    /// Collect from programs that use Intel ITT
    #[arg(long)]
    itt: bool,
    /// Sample the code that runs in each phase, and what each waits for. It works with no phases too
    #[arg(long)]
    stacks: bool,
    /// Also write all.trace.json, with every process on one time axis, for Perfetto
    #[arg(long)]
    trace: bool,
    /// Trace no process for --gcc or --jit, so that a debugger can attach. Fewer programs are timed then
    #[arg(long)]
    no_ptrace: bool,
    #[command(flatten)]
    view: ViewOptions,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Says what the command cost as the kernel counted it, and how much of that `profile` lacks.
fn cost(&Finished { wall, cpu, .. }: &Finished, profile: Option<&Profile>) -> String {
    let mut text = format!(
        "The command took {} of wall time and {} of CPU time.",
        Readable(wall),
        Readable(cpu)
    );
    if let Some(covered) = profile
        .and_then(|it| it.total_time().cpu())
        .filter(|_| !cpu.is_zero())
    {
        let rest = cpu.saturating_sub(covered);
        let percent = 100.0 * rest.div_duration_f64(cpu);
        text += &format!(
            " No profile covers {} of that ({percent:.0}%).",
            Readable(rest)
        );
    }
    text
}

/// Reports on the profiles that this command left, and not on any that the folder held before.
fn report(options: &Options, session: &Session, finished: &Finished) -> Result<()> {
    let (ours, earlier) = session.files(folder::is_profile);
    let overview = if ours.is_empty() {
        // A note on a program that went untimed is a better answer than the usual causes.
        if !finished.notes.iter().any(|note| note.contains("not timed")) {
            say(match options.jit {
                true => NO_COMPILATIONS,
                false => session.why_no_profiles(),
            });
        }
        None
    } else {
        let mut runs = Index::with_commands(&ours, Query::default(), vec![finished.record.clone()]);
        runs.check().unwrap_or_else(say);
        Some(options.view.show(&runs, None, Output::standard_error())?)
    };
    finished.notes.iter().for_each(say);
    // A JIT's profile is of compile time alone, so it is not meant to cover the command.
    let profile = overview
        .as_ref()
        .filter(|_| !options.jit)
        .map(|overview| &overview.profile);
    say(cost(finished, profile));
    if let count @ 1.. = Session::count_of_processes(&earlier) {
        say(format!(
            "{} also holds {count} earlier profiles, which this report leaves out. `report` and `diff` will add them in.",
            session.folder().display()
        ));
    }
    let (traces, _) = session.files(folder::is_trace);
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
    let probes = [
        (options.gcc, Probe::Gcc),
        (options.jit, Probe::Node),
        (options.jit, Probe::Java),
    ];
    let tools = Tools {
        probes: Vec::from_iter(probes.into_iter().filter(|it| it.0).map(|it| it.1)),
        logs_deoptimisations: options.deoptimisations,
        itt_collector: options.itt,
        flight_recorder: options.trace,
        stacks: options.stacks,
        avoids_ptrace: options.no_ptrace,
        build: None,
    };
    let mut session = Session::new(&options.command, tools, options.output.as_deref())?;
    let finished = session.run()?;
    if finished.has_run {
        if let Some(logs) = &session.jit_logs {
            jit_logs::store(logs, session.folder()).unwrap_or_else(say);
        }
        // A report that fails must not hide the command's own status.
        report(options, &session, &finished).unwrap_or_else(say);
    }
    // Ending as the command did runs no destructors, so the temporary files are removed first.
    drop(session);
    relay::end_as(finished.status)
}
