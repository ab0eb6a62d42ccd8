//! The recorder's end of its connection to the front, and the messages that it sends there.

use super::inherited::{release_descriptors, replace_with_null};
use super::signals::{REQUESTS_TO_END, SAME_REQUEST, Waiting, end_as, is_ignored, send};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::{Pid, getpgid, getpgrp, getppid, getsid, setpgid, setsid};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard};

/// What has happened to the command.
#[derive(Clone, Copy)]
pub enum Message {
    Started(Pid),
    Stopped { signal: i32 },
    Continued,
    Ended,
}

impl Message {
    /// A process id is sent as it is, a signal as its negative, and the rest as numbers that are neither.
    fn encode(self) -> [u8; 4] {
        i32::to_ne_bytes(match self {
            Self::Started(pid) => pid.as_raw(),
            Self::Stopped { signal } => -signal,
            Self::Continued => 0,
            Self::Ended => i32::MIN,
        })
    }

    /// `None` once the recorder has ended.
    pub fn read(mut from: &UnixStream) -> Option<Self> {
        let mut bytes = [0; 4];
        from.read_exact(&mut bytes).ok()?;
        Some(match i32::from_ne_bytes(bytes) {
            i32::MIN => Self::Ended,
            0 => Self::Continued,
            pid @ 1.. => Self::Started(Pid::from_raw(pid)),
            negative => Self::Stopped { signal: -negative },
        })
    }
}

/// Whether this process's parent is in its session but not in its group, as a shell with job control is.
pub fn is_job_of_a_shell() -> bool {
    let parent = Some(getppid()).filter(|parent| parent.as_raw() != 0);
    parent.is_some() && getsid(parent) == getsid(None) && getpgid(parent) != Ok(getpgrp())
}

pub struct Link {
    front: Pid,
    socket: UnixStream,
    is_job_of_a_shell: bool,
    /// The last thing that the front was told of the command.
    state: Mutex<Message>,
}

impl Link {
    pub(super) fn new(front: Pid, socket: UnixStream, is_job_of_a_shell: bool) -> Self {
        Self {
            front,
            socket,
            is_job_of_a_shell,
            state: Mutex::new(Message::Continued),
        }
    }

    fn tell(&self, message: Message) {
        // This fails only if the front has been killed.
        let _ = (&self.socket).write_all(&message.encode());
    }

    /// For when the command's process exists. `on_abandoned` is called if the front is killed.
    pub fn started(
        self,
        command: Pid,
        on_abandoned: impl FnOnce() + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        // The recorder leaves the command's group, so that it goes on when that is stopped or killed.
        // Ctrl-Z stops a group only if a member's parent is in another group of the same session. The
        // recorder is the command's parent, so it stays in the session only if that was true already.
        match self.is_job_of_a_shell {
            true => setpgid(Pid::from_raw(0), Pid::from_raw(0))?,
            false => _ = setsid()?,
        }
        release_descriptors();
        self.tell(Message::Started(command));
        let (link, waiting) = (Arc::new(self), Waiting::new()?);
        let shared = Arc::clone(&link);
        std::thread::Builder::new().spawn(move || shared.watch(&waiting, on_abandoned))?;
        Ok(link)
    }

    /// Hands the recorder's own signals to the front, for as long as there is one.
    fn watch(&self, waiting: &Waiting, on_abandoned: impl FnOnce()) {
        let mut sources =
            [waiting.as_fd(), self.socket.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        // The front writes nothing, so its end becomes readable only by closing.
        while poll(&mut sources, PollTimeout::NONE).is_err() || sources[1].any() == Some(false) {
            let sent = waiting.take().filter(|it| it.sender.is_some());
            sent.for_each(|received| received.send_to(self.front));
        }
        // Whoever ended timevar expects no more output from it.
        replace_with_null(libc::STDERR_FILENO);
        on_abandoned();
        // What came with the signal that ended the front is not meant to cut the storing short.
        std::thread::sleep(SAME_REQUEST);
        waiting.take().for_each(drop);
        loop {
            let _ = poll(&mut sources[..1], PollTimeout::NONE);
            let mut signals = waiting.take().map(|received| received.signal);
            if let Some(signal) =
                signals.find(|it| REQUESTS_TO_END.contains(it) && !is_ignored(*it))
            {
                end_as(ExitStatus::from_raw(signal));
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, Message> {
        self.state.lock().unwrap_or_else(|it| it.into_inner())
    }

    /// Each of the command's threads may report the same stop.
    pub fn stopped(&self, signal: i32) {
        let mut state = self.state();
        if matches!(*state, Message::Continued) {
            *state = Message::Stopped { signal };
            match signal {
                // The front cannot hold this one back to see whether the command has gone on since.
                libc::SIGSTOP => self.signal_front(signal),
                _ => self.tell(*state),
            }
        }
    }

    pub fn continued(&self) {
        let mut state = self.state();
        if matches!(*state, Message::Stopped { .. }) {
            *state = Message::Continued;
            self.tell(*state);
            self.signal_front(libc::SIGCONT);
        }
    }

    pub fn ended(&self) {
        let mut state = self.state();
        self.tell(Message::Ended);
        if matches!(
            std::mem::replace(&mut *state, Message::Ended),
            Message::Stopped { .. }
        ) {
            self.signal_front(libc::SIGCONT);
        }
    }

    fn signal_front(&self, signal: i32) {
        // Once the front has gone, its id may be another process's.
        if getppid() == self.front {
            send(self.front, signal);
        }
    }
}
