//! The `timevar` command. Data flows through its modules in one direction:
//!
//! 1. `capture` runs a command so that its processes write profiles.
//! 2. `import` reads profiles, logs and traces into runs.
//! 3. `analyze` works figures out from the runs.
//! 4. `views` makes documents of those, and `formats` writes them.
//!
//! `serve` and `top` watch a folder, and `commands` parses the arguments and joins the steps. All of it
//! runs on the main thread, except that files are parsed on all cores.
#![cfg_attr(
    not(target_os = "linux"),
    allow(
        dead_code,
        unused_imports,
        reason = "much is only for `build` and `run`"
    )
)]

mod analyze;
mod capture;
mod commands;
#[cfg(target_os = "linux")]
mod compiler_log;
mod formats;
mod import;
mod messages;
mod records;
mod serve;
mod top;
mod views;

use messages::say;
use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    capture::relay::set_up_own_signals();
    // The TIMEVAR variables are meant for the programs that this one runs, so it records nothing.
    timevar::Builder::new().enabled(false).init();
    #[cfg(target_os = "linux")]
    let stand_in = match capture::scratch::serve_as_janitor() {
        true => Some(Ok(ExitCode::SUCCESS)),
        false => capture::inject::stand_in().map(Err),
    };
    #[cfg(not(target_os = "linux"))]
    let stand_in = None;
    match stand_in.unwrap_or_else(commands::main) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            say(error);
            ExitCode::from(2)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
