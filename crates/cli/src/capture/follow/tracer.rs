//! Following a command with `ptrace`. A process stops only when it forks, loads a program, gets a
//! signal or exits, and never for other system calls.
//!
//! Invariants: every stop is ended at once, and every signal is delivered as it was sent. One thread
//! makes all the calls, because the kernel takes requests only from the thread that attached. A
//! request fails if its process has just been killed, which is harmless, since its end is reported next.
//! A stop is looked at without being collected, so if the tracer dies, the kernel delivers its signal.

use super::handover::{Handovers, Reason};
use super::observed::Observations;
use super::shared::{Shared, Wishes};
use crate::capture::inject::{self, Injector};
use crate::capture::procfs::{self, Status};
use crate::capture::tracee::{self, Report, Tracee};
use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;
use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Instant;

/// Threads are traced as well as processes, because any thread can start a process.
pub fn attach(pid: Pid) -> nix::Result<()> {
    let events = Options::PTRACE_O_TRACEFORK
        | Options::PTRACE_O_TRACEVFORK
        | Options::PTRACE_O_TRACECLONE
        | Options::PTRACE_O_TRACEEXEC
        | Options::PTRACE_O_TRACEEXIT
        | Options::PTRACE_O_TRACESYSGOOD;
    ptrace::seize(pid, events)
}

/// Ends a stop, and delivers `signal` unless it is 0.
fn resume(thread: Pid, signal: i32) {
    // SAFETY: this request takes no pointer.
    unsafe { libc::ptrace(libc::PTRACE_CONT, thread.as_raw(), 0usize, signal as usize) };
}

/// Leaves a thread stopped as job control asked, until it gets `SIGCONT`.
fn leave_stopped(thread: Pid) {
    // SAFETY: this request takes no pointer.
    unsafe { libc::ptrace(libc::PTRACE_LISTEN, thread.as_raw(), 0usize, 0usize) };
}

/// The thread that an event names: a new one, or for `exec` the id that the caller had before.
fn thread_of_event(thread: Pid, event: i32) -> Option<Pid> {
    let id = ptrace::getevent(thread).ok()?;
    // A thread that is killed in this stop goes on to the stop at its exit, where this is its status.
    let is_same_stop = ptrace::getsiginfo(thread).ok()?.si_code >> 8 == event;
    is_same_stop.then(|| Pid::from_raw(id as i32))
}

struct Tracer<'a, 'setup> {
    shared: &'a Shared,
    wishes: Wishes,
    /// The index of each live thread's process.
    threads: HashMap<Pid, usize>,
    /// New threads that were heard from before their creators reported them.
    unannounced: HashSet<Pid>,
    handovers: Handovers,
    injector: Option<&'a mut Injector<'setup>>,
}

impl Tracer<'_, '_> {
    /// Adds a thread that may be a process of its own, or part of another.
    fn add_unknown(&mut self, seen: &mut Observations, thread: Pid) -> usize {
        let status = Status::of(thread);
        let index_of = |pid: Option<Pid>| self.threads.get(&pid?).copied();
        let process = index_of(status.as_ref().and_then(Status::process));
        let parent = index_of(status.as_ref().and_then(Status::parent));
        let index = process.unwrap_or_else(|| seen.add(thread, parent.or(Some(0))));
        self.threads.insert(thread, index);
        let process = &mut seen.processes[index];
        if self.wishes.every_process && process.is_called("rustc") {
            (process.codegen.get_or_insert_default()).began(process.pid, thread);
        }
        index
    }

    fn stopped(&mut self, seen: &mut Observations, thread: Pid, event: i32, signal: i32) {
        let index = self.threads.get(&thread).copied().unwrap_or_else(|| {
            self.unannounced.insert(thread);
            self.add_unknown(seen, thread)
        });
        match event {
            0 if signal == tracee::SYSTEM_CALL_STOP => {}
            0 => {
                tracee::restart_endless_wait(thread);
                return resume(thread, signal);
            }
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => {
                leave_stopped(thread);
                if index == 0 {
                    self.shared.link.stopped(signal);
                }
                return;
            }
            libc::PTRACE_EVENT_STOP if index == 0 => self.shared.link.continued(),
            libc::PTRACE_EVENT_EXEC => return self.loaded_program(seen, thread, index),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                match thread_of_event(thread, event).filter(|new| !self.unannounced.remove(new)) {
                    Some(new) if event == libc::PTRACE_EVENT_CLONE => {
                        _ = self.add_unknown(seen, new)
                    }
                    Some(new) => _ = self.threads.insert(new, seen.add(new, Some(index))),
                    None => {}
                }
            }
            libc::PTRACE_EVENT_EXIT if self.wishes.every_process => {
                let peak = Status::of(thread).and_then(|status| status.peak_bytes());
                let process = &mut seen.processes[index];
                process.peak_bytes = process.peak_bytes.max(peak);
            }
            _ => {}
        }
        resume(thread, 0);
    }

    fn loaded_program(&mut self, seen: &mut Observations, pid: Pid, index: usize) {
        // A thread that calls `exec` takes over its process's id, and the kernel refuses all requests
        // for that id until this stop has been collected.
        match tracee::collect_stop(pid) {
            Some(Report::Stopped { event, signal }) if event != libc::PTRACE_EVENT_EXEC => {
                return self.stopped(seen, pid, event, signal);
            }
            Some(_) => {}
            None => return,
        }
        let former = thread_of_event(pid, libc::PTRACE_EVENT_EXEC);
        if let Some(former) = former.filter(|&former| former != pid) {
            self.threads.remove(&former);
        }
        let count = seen.processes.len();
        let process = &mut seen.processes[index];
        if self.wishes.every_process {
            process.keep_replaced_program(count);
            process.read_program();
            process.read_response_files();
            let process = &seen.processes[index];
            let parent = process.parent.map(|it| &seen.processes[it]);
            seen.before.look(process, parent);
        } else {
            process.read_program();
        }
        let process = &seen.processes[index];
        let Some(reason) = self.handovers.reason_for(process) else {
            let mut tracee = Tracee::new(pid);
            self.instrument(seen, &mut tracee, index);
            return tracee.resume();
        };
        let note = match (reason, self.handovers.let_go(pid, index, reason)) {
            (Reason::Rights, false) => {
                "A set-uid program ran without its rights. With --no-ptrace it would keep them."
            }
            _ => {
                "Debuggers, sanitized programs and set-uid programs were left untraced, so that they work. Their exit status, memory and child processes are not known."
            }
        };
        seen.notes.insert(note.into());
        // The command is our own child, so its end is reported to us all the same.
        match index {
            0 => self.shared.mirror_stops(),
            _ => _ = self.threads.remove(&pid),
        }
    }

    fn instrument(&mut self, seen: &mut Observations, tracee: &mut Tracee, index: usize) {
        let all = &seen.processes;
        let lineage = std::iter::successors(Some(&all[index]), |it| Some(&all[it.parent?]));
        let lineage = lineage.map(|process| inject::Process {
            arguments: process.arguments(),
            folder: &process.folder,
        });
        if let Some(injector) = &mut self.injector {
            let note = injector.loaded_program(tracee, &all[index].executable, lineage);
            seen.notes.extend(note);
            seen.pauses.extend(injector.take_pause());
        }
    }

    fn ended(&mut self, seen: &mut Observations, thread: Pid) -> io::Result<()> {
        let index = self.threads.remove(&thread);
        let mut process = index.map(|index| &mut seen.processes[index]);
        if let Some(process) = process.as_mut().filter(|_| self.wishes.every_process)
            && let Some([running, queued]) = procfs::running_and_queued(thread)
        {
            *process.queued.get_or_insert_default() += queued;
            if let Some(codegen) = &mut process.codegen {
                codegen.ended(thread, running);
            }
        }
        let Some(process) = process.filter(|process| process.pid == thread) else {
            return procfs::reap(thread, 0).map(drop);
        };
        // The parent learns of this end only when we reap it, so whatever it starts next starts later.
        (process.end, process.own_cpu) = (Some(Instant::now()), procfs::own_cpu(thread));
        let ending = self.injector.as_mut().map(|it| it.ending(thread));
        let inject::Ending { note, plain_cpu } = ending.unwrap_or_default();
        process.plain_cpu = plain_cpu;
        (process.status, process.total_cpu) = procfs::reap(thread, 0)?.unzip();
        if !self.wishes.every_process {
            process.forget_program();
        }
        seen.notes.extend(note);
        Ok(())
    }
}

/// Returns when the command, which must have been attached, has ended.
pub fn follow(shared: &Shared, wishes: Wishes, injector: Option<&mut Injector>) -> io::Result<()> {
    let mut tracer = Tracer {
        shared,
        wishes,
        threads: HashMap::from([(shared.command, 0)]),
        unannounced: HashSet::new(),
        handovers: Handovers::default(),
        injector,
    };
    let mut seen = loop {
        let (thread, report) = tracee::next_report(None)?;
        let mut seen = shared.seen();
        match report {
            Report::Stopped { event, signal } => tracer.stopped(&mut seen, thread, event, signal),
            Report::Ended => tracer.ended(&mut seen, thread)?,
        }
        if seen.processes[0].end.is_some() {
            break seen;
        }
    };
    for (index, end) in tracer.handovers.ends() {
        seen.processes[index].end.get_or_insert(end);
    }
    for (thread, &index) in &tracer.threads {
        let process = &mut seen.processes[index];
        if process.pid == *thread {
            process.own_cpu = procfs::own_cpu(*thread);
        }
    }
    Ok(())
}
