//! Starting a command in two steps, so that a tracer can attach before its first instruction.
//! `Command::spawn` cannot do that, since it returns only once the program has been loaded.

use crate::capture::inject::{self, Setup};
use crate::capture::relay::restore_inherited_state;
use crate::messages::say;
use nix::unistd::{ForkResult, Pid, fork};
use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// What to run.
pub struct Launch<'a> {
    /// The program and its arguments. It is never empty.
    pub command_line: &'a [OsString],
    /// Settings that every process under the command inherits.
    pub variables: Vec<(&'static str, OsString)>,
    /// Which programs to add flags to.
    pub setup: &'a Setup,
}

/// A child that becomes the command when it is released, or dropped.
pub struct HeldCommand {
    pub pid: Pid,
    /// The child waits for this pipe to close.
    hold: PipeWriter,
}

fn become_command(launch: &Launch, uses_wrappers: bool, mut failure: PipeWriter) -> ! {
    let mut variables = launch.variables.clone();
    let mut command = Command::new(&launch.command_line[0]);
    command.args(&launch.command_line[1..]);
    if uses_wrappers {
        variables.extend(inject::make_wrappers(launch.setup));
        command = inject::with_additions(launch.setup, launch.command_line);
    }
    for (name, value) in variables {
        // SAFETY: a child of `fork` has one thread. `Command::env` would sort the whole environment.
        unsafe { std::env::set_var(name, value) };
    }
    restore_inherited_state(&mut command);
    let error = command.exec();
    say(format!("{}: {error}", launch.command_line[0].display()));
    let _ = failure.write_all(b"!");
    let status_of_a_shell = match error.kind() {
        io::ErrorKind::NotFound => 127,
        _ => 126,
    };
    // SAFETY: this ends the child without running the parent's exit handlers.
    unsafe { nix::libc::_exit(status_of_a_shell) }
}

impl HeldCommand {
    /// The calling thread must be the only one of this process.
    ///
    /// The pipe that comes with it gets a byte if the program cannot be loaded.
    pub fn start(launch: &Launch) -> io::Result<(Self, PipeReader)> {
        let ((mut released, hold), (has_failed, failure)) = (io::pipe()?, io::pipe()?);
        // SAFETY: there is no other thread, so the child inherits no lock that is held.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => Ok((Self { pid: child, hold }, has_failed)),
            ForkResult::Child => {
                drop(hold);
                // The command must run even if reading fails.
                let bytes = released.read_to_end(&mut Vec::new());
                become_command(launch, bytes.is_ok_and(|bytes| bytes > 0), failure)
            }
        }
    }

    pub fn release(mut self, uses_wrappers: bool) {
        if uses_wrappers {
            // This fails only if the child has been killed.
            let _ = self.hold.write_all(b"+");
        }
    }
}
