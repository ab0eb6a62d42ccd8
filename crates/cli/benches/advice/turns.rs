//! Timing several commands under the same conditions.
//!
//! A shared machine's speed changes by a third within seconds, which drowns a saving of a tenth. So the
//! commands take brief turns, in which the others are stopped, and each is charged only for its own.

use anyhow::{Result, ensure};
use itertools::Itertools;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, killpg};
use nix::sys::time::TimeValLike;
use nix::unistd::{Pid, getpgid, getsid};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

const LONGEST_TURN: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Default)]
pub struct Seconds {
    pub wall: f64,
    pub cpu: f64,
}

/// It counts a command only once that has ended.
pub fn cpu_seconds_of_children() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

struct Running {
    session: Pid,
    outcome: Receiver<std::io::Result<Output>>,
}

impl Running {
    fn start(command: &mut Command) -> Result<Self> {
        let child = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let (session, (sender, outcome)) = (Pid::from_raw(child.id() as i32), channel());
        std::thread::spawn(move || sender.send(child.wait_with_output()));
        Ok(Self { session, outcome })
    }

    /// Ninja puts each job in a process group of its own. The first group is signalled first, so that
    /// no job starts during the search for the others. A group may have ended by the time of its signal.
    fn signal(&self, signal: Signal) -> Result<()> {
        let _ = killpg(self.session, signal);
        let names = std::fs::read_dir("/proc")?
            .flatten()
            .map(|it| it.file_name());
        let all = names.filter_map(|it| it.to_str()?.parse().ok().map(Pid::from_raw));
        let ours = all.filter(|&it| getsid(Some(it)) == Ok(self.session));
        for group in ours.flat_map(|it| getpgid(Some(it))).unique() {
            let _ = killpg(group, signal);
        }
        Ok(())
    }
}

/// The seconds that each command takes. Each must start a session, and comes with its expected share of
/// the longest one's time. That only sets the length of its turns, so that all end at about one time.
pub fn time_in_turns(mut commands: Vec<(Command, f64)>) -> Result<Vec<Seconds>> {
    let mut running = Vec::from_iter(commands.iter().map(|_| None::<Running>));
    let (mut seconds, mut left) = (
        vec![Seconds::default(); commands.len()],
        Vec::from_iter(0..commands.len()),
    );
    let mut cpu_so_far = cpu_seconds_of_children()?;
    while !left.is_empty() {
        for index in left.clone() {
            let ((command, share), start) = (&mut commands[index], Instant::now());
            let own = match &mut running[index] {
                Some(own) => own.signal(Signal::SIGCONT).map(|()| own)?,
                none => none.insert(Running::start(command)?),
            };
            let outcome = own.outcome.recv_timeout(LONGEST_TURN.mul_f64(*share));
            seconds[index].wall += start.elapsed().as_secs_f64();
            let Ok(output) = outcome else {
                own.signal(Signal::SIGSTOP)?;
                continue;
            };
            let output = output?;
            let errors = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "{command:?} failed: {errors}");
            seconds[index].cpu = cpu_seconds_of_children()? - cpu_so_far;
            cpu_so_far += seconds[index].cpu;
            left.retain(|&it| it != index);
        }
    }
    Ok(seconds)
}
