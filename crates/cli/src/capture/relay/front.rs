//! The process that the user started, which stands in for the command towards its shell or supervisor.

use super::inherited::release_descriptors;
use super::link::Message;
use super::signals::{self, REQUESTS_TO_END, Received, SAME_REQUEST, Waiting, end_as};
use super::witness::{Witness, Witnessed};
use crate::capture::procfs::{self, is_readable};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{Pid, getpgid, getpgrp, getpid};
use std::collections::HashMap;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// systemd and `timeout` signal the process that they started, and then all the others. A signal waits
/// this long for the second part before it is passed on.
const GRACE: Duration = Duration::from_millis(20);
/// How often a signal that reached only the witness is cleared, so that it hides no later one.
const CLEARING_INTERVAL_MS: u16 = 1000;

struct Front {
    recorder: Pid,
    waiting: Waiting,
    witness: Option<Witness>,
    /// It is `None` once the command has ended.
    command: Option<Pid>,
    /// When each signal last came, and whether that was by way of the recorder.
    latest: HashMap<i32, (Instant, bool)>,
}

impl Front {
    /// Leaves out the recorder's `SIGCONT`, which only follows the command's, and the second of two
    /// copies of a signal that both processes were sent.
    fn take_waiting(&mut self) -> Vec<Received> {
        let is_news = |received: &Received| {
            let is_relayed = received.sender == Some(self.recorder);
            let now = (Instant::now(), is_relayed);
            let earlier = self.latest.insert(received.signal, now);
            let is_copy =
                earlier.is_some_and(|it| it.1 != is_relayed && it.0.elapsed() < SAME_REQUEST);
            match received.signal {
                libc::SIGCONT => !is_relayed,
                _ if is_copy => self.latest.remove(&received.signal).is_none(),
                _ => true,
            }
        };
        self.waiting.take().filter(is_news).collect()
    }

    /// The signals that have come, and those that came to the whole group meanwhile. The kernel gives
    /// a group's signal to its newest member first, so the witness has it by the time that we do.
    fn take_all(&mut self) -> (Vec<Received>, Witnessed) {
        let (mut all, mut witnessed) = (self.take_waiting(), Witnessed::default());
        if !all.is_empty() {
            std::thread::sleep(GRACE);
        }
        let start = Instant::now();
        loop {
            if let Some(witness) = &mut self.witness {
                witness.add_to(&mut witnessed);
            }
            if !is_readable(&self.waiting, PollTimeout::ZERO) || start.elapsed() > SAME_REQUEST {
                return (all, witnessed);
            }
            all.extend(self.take_waiting());
        }
    }

    fn pass_on_signals(&mut self) {
        let (all, witnessed) = self.take_all();
        for received in all {
            let signal = received.signal;
            let Some(command) = self.command else {
                if REQUESTS_TO_END.contains(&signal) && !signals::is_ignored(signal) {
                    self.end_as(ExitStatus::from_raw(signal));
                }
                continue;
            };
            let is_for_group = match self.witness {
                Some(_) => witnessed.has(signal),
                // This much is known without one: a terminal's keys signal the whole group.
                None => received.sender.is_none() && signal != libc::SIGHUP,
            };
            if !is_for_group {
                received.send_to(command);
            } else if getpgrp() == getpid() && getpgid(Some(command)) == Ok(command) {
                // The command has made a group of its own, as `timeout` does. Without timevar it
                // would have led this group already, and so would still be in it.
                signals::send(Pid::from_raw(-command.as_raw()), signal);
            }
        }
    }

    fn end_as(&mut self, status: ExitStatus) -> ! {
        self.witness = None;
        end_as(status)
    }
}

pub fn serve(recorder: Pid, socket: UnixStream, waiting: Waiting) -> ! {
    release_descriptors();
    let command = match Message::read(&socket) {
        Some(Message::Started(command)) => Some(command),
        _ => None,
    };
    let mut front = Front {
        recorder,
        waiting,
        // It starts after the command, so that it sees no signal that the command has missed.
        witness: Witness::start(),
        command,
        latest: HashMap::new(),
    };
    loop {
        let sources = [front.waiting.as_fd(), socket.as_fd()];
        let mut sources = sources.map(|source| PollFd::new(source, PollFlags::POLLIN));
        let _ = poll(&mut sources, CLEARING_INTERVAL_MS);
        // Signals come first, since the Ctrl-C that ended the command is not meant for the report.
        let has_message = sources[1].any() != Some(false);
        front.pass_on_signals();
        if !has_message {
            continue;
        }
        match Message::read(&socket) {
            // The recorder's `SIGCONT` follows its message, and cancels a stop that is pending. So
            // either the message is seen here, or the signal is still to come.
            Some(Message::Stopped { signal }) => {
                signals::take_default_action(signal, || !is_readable(&socket, PollTimeout::ZERO));
            }
            Some(Message::Ended) => front.command = None,
            Some(Message::Started(_) | Message::Continued) => {}
            None => {
                let ended = procfs::reap(recorder, 0).ok().flatten();
                front.end_as(ended.map_or(ExitStatus::from_raw(2 << 8), |(status, _)| status))
            }
        }
    }
}
