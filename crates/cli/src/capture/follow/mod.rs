//! Running a command and following its processes, for `run` and `build` alike.
//!
//! One thread follows them: with `ptrace` where that is needed and allowed, and otherwise by polling
//! `/proc` or by only waiting. That thread ends with the command, and the kernel then lets go of
//! whatever it still traced, such as a daemon. The main thread stores what has been seen meanwhile.

mod codegen;
mod handover;
mod launch;
mod observed;
mod polling;
mod shared;
mod tracer;

pub use launch::Launch;
pub use observed::{Observations, Observed, Replaced};
pub use shared::{Shared, Wishes};

use super::inject::{Injector, cpu_of_building_plugins};
use super::{relay, tracee};
use crate::compiler_log::CompilerLog;
use launch::HeldCommand;
use nix::unistd::Pid;
use std::io::{self, Read};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// How often the caller gets to look at a running command.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

/// Gives why the command is not traced, if it is not.
fn try_to_attach(command: Pid, wishes: Wishes) -> Option<String> {
    if !wishes.uses_ptrace {
        return Some("Tracing was turned off".into());
    }
    let error = tracer::attach(command).err()?;
    Some(format!("The system does not allow tracing ({error})"))
}

fn follow(
    command: HeldCommand,
    shared: &Shared,
    wishes: Wishes,
    mut injector: Option<Injector>,
) -> io::Result<Vec<CompilerLog>> {
    let is_tracing_useful = wishes.every_process || (injector.is_some() && tracee::IS_SUPPORTED);
    let refusal = is_tracing_useful.then(|| try_to_attach(command.pid, wishes));
    let is_traced = refusal == Some(None);
    let without_tracing = injector.take_if(|_| !(is_traced && tracee::IS_SUPPORTED));
    command.release(without_tracing.is_some());
    if is_traced {
        tracer::follow(shared, wishes, injector.as_mut())?;
    } else if let Some(Some(cause)) = refusal.filter(|_| wishes.every_process) {
        shared.seen().notes.insert(format!(
            "{cause}, so processes were looked for every {:?}. Shorter ones are missing, times are rough, and CPU time that was missed counts towards the command itself.",
            polling::INTERVAL
        ));
        shared.mirror_stops();
        polling::follow(shared)?;
    } else {
        shared.mirror_stops();
        shared.wait_for_command()?;
    }
    shared.link.ended();
    let seen = &mut *shared.seen();
    if let Some(unused) = without_tracing {
        seen.notes.extend(unused.notes_of_wrappers(&seen.processes));
    }
    (seen.notes).extend(injector.iter().flat_map(Injector::notes_of_unfinished));
    Ok(injector.map(Injector::finish).unwrap_or_default())
}

/// Runs a command to its end, and gives what was seen and the logs that compilers wrote. `look` is
/// called at intervals, and at once with `true` if the front is killed.
///
/// This returns only in the recorder's process. The calling thread must be the only one.
pub fn run(
    launch: &Launch,
    wishes: Wishes,
    mut look: impl FnMut(&Shared, bool),
) -> io::Result<(Observations, Vec<CompilerLog>)> {
    let link = relay::split()?;
    let (command, mut has_failed) = HeldCommand::start(launch)?;
    // This carries `true` when the front has gone, and `false` when the follower has.
    let (news, received) = mpsc::channel();
    let of_front = news.clone();
    let shared = Shared {
        command: command.pid,
        link: link.started(command.pid, move || _ = of_front.send(true))?,
        seen: Mutex::new(Observations::of_command(command.pid)),
    };
    let injector = Injector::new(launch.setup);
    let logs = std::thread::scope(|scope| {
        let follower = std::thread::Builder::new().spawn_scoped(scope, || {
            let follow = || follow(command, &shared, wishes, injector);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(follow));
            let _ = news.send(false);
            outcome
        })?;
        loop {
            match received.recv_timeout(LOOK_INTERVAL) {
                Ok(false) | Err(RecvTimeoutError::Disconnected) => break,
                news => look(&shared, news.is_ok()),
            }
        }
        follower.join().and_then(|it| it).or_else(|_| {
            // The command runs on untraced, and its status must still be passed on.
            shared.wait_for_command().map(|()| Ok(Vec::new()))
        })?
    })?;
    let mut seen = shared
        .seen
        .into_inner()
        .unwrap_or_else(|it| it.into_inner());
    seen.plugin_cpu = cpu_of_building_plugins(launch.setup);
    if let Some(total) = &mut seen.processes[0].total_cpu {
        *total = total.saturating_sub(seen.plugin_cpu);
    }
    seen.has_run = has_failed.read_exact(&mut [0]).is_err();
    Ok((seen, logs))
}
