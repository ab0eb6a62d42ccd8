//! One process of a tree, which follows its plan and checks its children and its signals.
//!
//! A child tells its parent when it can take signals, and does not end before the parent has
//! released it. A parent waits for each child that may signal it. So no signal is sent to an id
//! that may have been given to another process.

use crate::plan::{Bond, Finisher, Identity, Last, Plan, Sigchld, Start, Step, counted_signals};
use crate::signals::{self, raise, send};
use crate::start::{self, Channel};
use crate::system::{PROGRAM, Thread, exit, exit_thread, fork, pause, print, wait};
use std::os::unix::process::ExitStatusExt;

/// The root prints this if it has a tracer.
pub const TRACED: &str = "traced";
/// A line that begins so is a failed check.
pub const FAILED: &str = "failed";

/// Busy threads give up after this many rounds, in case nothing ever ends their process.
const MOST_ROUNDS: u32 = 200;

/// Starts threads that keep making threads, or processes, which end at once.
fn start_busy_threads(count: u32, forks: fn(u32) -> bool) {
    for index in 0..count {
        // Either can fail, since the kernel refuses them while another thread is in `exec`.
        let round = move || match forks(index) {
            true => match fork() {
                Ok(0) => exit(0),
                Ok(pid) => _ = wait(pid, 0),
                Err(_) => {}
            },
            false => _ = Thread::start(|| {}).map(Thread::join),
        };
        Thread::start(move || (0..MOST_ROUNDS).for_each(|_| round())).unwrap();
    }
}

fn interrupt(pid: i32, times: u32) {
    for time in 0..u64::from(times) {
        send(pid, libc::SIGSTOP);
        pause(time % 3 * 100);
        send(pid, libc::SIGCONT);
        pause(time % 2 * 200);
    }
}

/// The parent's side of a bond, from the child's start to its end.
fn tend(parent: &Plan, how: Start, child: &Plan) {
    let (pid, channel) = start::child(how, child.identity, run_forked);
    let reaps = parent.sigchld != Sigchld::Ignored;
    channel.hear();
    match child.bond.unwrap() {
        // The child waits for this channel to close, which it does when this program ends.
        Bond::Orphan => return std::mem::forget(channel),
        Bond::Plain | Bond::SignalsParent { .. } | Bond::InterruptsParent(_) => channel.tell(),
        Bond::Signalled { signal, count } => {
            (0..count).for_each(|_| send(pid, signal));
            channel.tell();
        }
        Bond::Stopped { by_itself, .. } => {
            if !by_itself {
                send(pid, libc::SIGSTOP);
            }
            let stop = wait(pid, libc::WUNTRACED).unwrap();
            assert_eq!(stop.stopped_signal(), Some(libc::SIGSTOP), "{stop}");
            channel.tell();
            pause(2000);
            assert!(channel.is_silent(), "a stopped child answered");
            send(pid, libc::SIGCONT);
            assert!(wait(pid, libc::WCONTINUED).unwrap().continued());
            channel.hear();
            channel.tell();
        }
        // The child's id stays ours until we reap it, so these can race with its end.
        Bond::Interrupted(times) if reaps => {
            channel.tell();
            interrupt(pid, times);
        }
        Bond::Interrupted(times) => {
            interrupt(pid, times);
            channel.tell();
        }
        Bond::KilledWhileForking { after_us, .. } => {
            pause(after_us);
            send(pid, libc::SIGKILL);
            // A process that it had only half made has the channel too, and must get to end.
            channel.hear_end();
        }
    }
    let expected = if reaps {
        Ok(child.status())
    } else {
        Err(Some(libc::ECHILD))
    };
    let status = wait(pid, 0).map_err(|error| error.raw_os_error());
    assert_eq!(status, expected, "the end of {:?}", child.identity);
}

/// The child's side of a bond, before its steps.
fn greet(bond: Bond, parent: &Channel) {
    let pid = parent.maker();
    match bond {
        Bond::Stopped { by_itself, threads } => {
            let threads =
                Vec::from_iter((0..threads).map(|_| Thread::start(|| pause(3000)).unwrap()));
            parent.tell();
            if by_itself {
                raise(libc::SIGSTOP);
            }
            parent.hear();
            parent.tell();
            threads.into_iter().for_each(Thread::join);
        }
        Bond::KilledWhileForking { threads, .. } => {
            start_busy_threads(threads, |_| true);
            parent.tell();
            parent.hear();
            unreachable!("the parent sends nothing but SIGKILL");
        }
        _ => parent.tell(),
    }
    match bond {
        Bond::Orphan => parent.hear_end(),
        Bond::SignalsParent { signal, count } => (0..count).for_each(|_| send(pid, signal)),
        Bond::InterruptsParent(times) => interrupt(pid, times),
        _ => {}
    }
}

fn take(plan: &'static Plan, step: &'static Step) {
    match step {
        Step::Child(how, child) => tend(plan, *how, child),
        Step::Raise(signal) => raise(*signal),
        Step::Threads(steps) => {
            let threads = steps
                .iter()
                .map(|step| Thread::start(move || take(plan, step)).unwrap());
            Vec::from_iter(threads).into_iter().for_each(Thread::join);
        }
    }
}

/// Every sender is done, and this is the only thread, so every signal has been handled by now.
fn check_signals(plan: &Plan) {
    assert_eq!(
        signals::count(signals::ALTERED),
        0,
        "signals from another sender"
    );
    for signal in counted_signals() {
        assert_eq!(
            signals::count(signal),
            plan.count_of(signal),
            "the count of signal {signal}"
        );
    }
    // Several of these can arrive as one, so their number is not known.
    if plan.sigchld == Sigchld::Handled && plan.children().any(|it| it.bond != Some(Bond::Orphan)) {
        assert!(signals::count(libc::SIGCHLD) > 0, "no SIGCHLD came");
    }
}

fn finish(plan: &'static Plan) -> ! {
    let last = || {
        pause(plan.last_after_us);
        match &plan.last {
            Last::Exit(code) => exit(*code),
            Last::Die(signal) => raise(*signal),
            Last::Exec(next) => start::exec(next.identity),
        }
        panic!("outlived {:?}", plan.last);
    };
    start_busy_threads(plan.busy_threads, |index| index == 2);
    match plan.finisher {
        Finisher::Main => last(),
        Finisher::Second => Thread::start(last).unwrap().join(),
        Finisher::SecondAfterMainExits => {
            Thread::start(last).unwrap();
            exit_thread();
        }
    }
    unreachable!("the last step ends every thread")
}

fn run_forked(identity: Identity) -> ! {
    let plan: &Plan = Box::leak(Plan::of(identity).into());
    signals::start_counting(plan.sigchld);
    // Closing it would free descriptor 0 for the channel to a child, where `dup2` would do nothing.
    let parent = plan
        .bond
        .map(|bond| (bond, &*Box::leak(Box::new(Channel::to_parent()))));
    if let Some((bond, parent)) = parent {
        greet(bond, parent);
    }
    plan.steps.iter().for_each(|step| take(plan, step));
    if let Some((bond, parent)) = parent
        && bond != Bond::Orphan
    {
        parent.hear();
    }
    check_signals(plan);
    print(&plan.line());
    finish(plan)
}

/// As `run_forked`, in a program that has just been loaded.
pub fn run(identity: Identity) -> ! {
    std::panic::set_hook(Box::new(|panic| {
        print(&format!(
            "{FAILED}: {}",
            panic.to_string().replace('\n', " ")
        ));
        exit(101)
    }));
    std::sync::LazyLock::force(&PROGRAM);
    if identity.depth == 0 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        if !status.contains("TracerPid:\t0\n") {
            print(TRACED);
        }
    }
    run_forked(identity)
}
