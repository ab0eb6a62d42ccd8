//! Making timevar invisible to signals, terminals and job control.
//!
//! timevar splits into two processes. The *front* is the one that the user started. It stays in the
//! command's process group, passes signals on, stops when the command stops, and ends as the command
//! ended. The *recorder* is its child and the command's parent, and does all the work.
//!
//! One process could not do both. A tracer that stops on Ctrl-Z holds up the signals of its tracees,
//! which then stop after `fg`. And the recorder can still store its results when the front is killed.

mod front;
mod inherited;
mod link;
mod signals;
mod witness;

pub use inherited::{restore_inherited_state, set_up_own_signals};
pub use link::Link;
pub use signals::{end_as, set_ignored};

use nix::sys::signal::SigSet;
use nix::unistd::{ForkResult, fork, getpid};
use std::os::unix::net::UnixStream;

/// Returns only in the recorder. The calling thread must be the only one of this process.
///
/// Both processes block all signals and install no handlers, so the command inherits those that
/// were ignored, as under `nohup`.
pub fn split() -> std::io::Result<Link> {
    SigSet::all().thread_block()?;
    let (front_end, recorder_end) = UnixStream::pair()?;
    let (waiting, front) = (signals::Waiting::new()?, getpid());
    let is_job_of_a_shell = link::is_job_of_a_shell();
    // SAFETY: there is no other thread, so the child inherits no lock that is held.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => {
            drop(recorder_end);
            front::serve(child, front_end, waiting)
        }
        ForkResult::Child => Ok(Link::new(front, recorder_end, is_job_of_a_shell)),
    }
}
