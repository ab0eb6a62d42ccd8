//! Under `build` and `run`, signals, terminals and job control work as they do without timevar.

mod common;

use common::*;
use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

/// Each way of following a command: traced, looked for at intervals, and only waited for.
const MODES: [&[&str]; 3] = [
    &["build", "--no-plugin", "--"],
    &["build", "--no-plugin", "--no-ptrace", "--"],
    &["run", "--"],
];

/// Writes its id to `pid`, and a line to `signals` for each one that it gets. It stops itself for
/// SIGTSTP only after a while, as a program does that first restores its terminal.
const LISTENER: &str = r#"
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static int out;
static void note(int number, siginfo_t *info, void *context) {
    dprintf(out, "%d\n", info->si_code == SI_QUEUE ? info->si_value.sival_int : number);
    if (number == SIGTSTP) {
        struct sigaction stop = {.sa_handler = SIG_DFL}, ours;
        usleep(300000);
        sigaction(SIGTSTP, &stop, &ours);
        raise(SIGTSTP);
        sigaction(SIGTSTP, &ours, 0);
    }
}
int main(int count, char **arguments) {
    int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGALRM, SIGWINCH, SIGTSTP, 40};
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_NODEFER};
    if (count > 1) setpgid(0, 0);
    out = open("signals", O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (int at = 0; at < 8; at++) sigaction(numbers[at], &action, 0);
    dprintf(open("pid", O_WRONLY | O_CREAT, 0600), "%d\n", getpid());
    for (int round = 0; round < 9000 && access("end", F_OK); round++) usleep(10000);
    return 7;
}"#;

fn send(process: i32, signal: i32) {
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { libc::kill(process, signal) }, 0);
}

fn state_of(pid: i32) -> char {
    let text = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let state = text.rsplit_once(") ").map(|it| it.1.chars().next());
    state.flatten().unwrap_or('X').to_ascii_uppercase()
}

/// The listener under timevar, which leads a process group as it does under a shell.
struct Job {
    folder: tempfile::TempDir,
    front: Background,
    command: i32,
}

impl Job {
    fn start(mode: &[&str], words: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        compile(folder.path(), LISTENER, &[]);
        let mut command = timevar(&folder, mode);
        command.args(words).process_group(0).stderr(Stdio::null());
        let front = Background(command.spawn().unwrap());
        let pid = read_when_written(&folder.path().join("pid"));
        let command = pid.trim().parse().unwrap();
        Self {
            folder,
            front,
            command,
        }
    }

    fn id(&self) -> i32 {
        self.front.0.id() as i32
    }

    /// Sends one more signal to timevar, and gives all that the command got before that one.
    fn received(&self) -> Vec<i32> {
        // A signal of the same round as this one could come after it.
        std::thread::sleep(std::time::Duration::from_millis(200));
        send(self.id(), libc::SIGALRM);
        let (path, last) = (
            self.folder.path().join("signals"),
            format!("{}\n", libc::SIGALRM),
        );
        let text = eventually("the last signal", || {
            std::fs::read_to_string(&path)
                .ok()
                .filter(|it| it.contains(&last))
        });
        std::fs::write(path, "").unwrap();
        let all = text.lines().map(|line| line.parse().unwrap());
        all.filter(|&signal| signal != libc::SIGALRM).collect()
    }

    /// The signal that timevar's parent sees it stop with.
    fn wait_for_stop(&self) -> i32 {
        eventually("timevar stop", || {
            let mut status = 0;
            // SAFETY: the pointer is valid for the call.
            let found =
                unsafe { libc::waitpid(self.id(), &mut status, libc::WUNTRACED | libc::WNOHANG) };
            (found > 0).then(|| libc::WSTOPSIG(status))
        })
    }

    fn end(mut self) {
        write(&self.folder, "end", "");
        let status = eventually("timevar end", || self.front.0.try_wait().unwrap());
        assert_eq!(status.code(), Some(7));
    }
}

fn recorder_of(command: i32) -> i32 {
    let status = std::fs::read_to_string(format!("/proc/{command}/status")).unwrap();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"));
    parent.unwrap().trim().parse().unwrap()
}

#[test]
fn the_command_gets_each_signal_once() {
    // The second makes a process group of its own, as `timeout` does.
    let commands: [&[&str]; 2] = [&["./program"], &["./program", "apart"]];
    for (mode, words) in MODES
        .into_iter()
        .flat_map(|mode| commands.map(|it| (mode, it)))
    {
        let job = Job::start(mode, words);
        let (id, recorder) = (job.id(), recorder_of(job.command));
        for (signal, targets) in [
            (libc::SIGTERM, &[id][..]),
            (libc::SIGTERM, &[-id]),
            (libc::SIGINT, &[-id]),
            (libc::SIGINT, &[id]),
            (libc::SIGWINCH, &[id]),
            (40, &[-id]),
            // This is what `pkill timevar` does.
            (libc::SIGHUP, &[id, recorder]),
            (libc::SIGUSR1, &[recorder]),
        ] {
            targets.iter().for_each(|&target| send(target, signal));
            assert_eq!(job.received(), [signal], "{mode:?} {words:?} {targets:?}");
        }
        let sival_ptr = std::ptr::without_provenance_mut(99);
        // SAFETY: the kernel passes the value on as a number.
        unsafe { libc::sigqueue(id, 40, libc::sigval { sival_ptr }) };
        assert_eq!(job.received(), [99]);
        job.end();
    }
}

#[test]
fn timevar_stops_and_goes_on_with_the_command() {
    for mode in MODES {
        let job = Job::start(mode, &["./program"]);
        let goes_on = |pid| eventually("it go on", || (state_of(pid) != 'T').then_some(()));
        for (stopped, signal, continued) in [
            (-job.id(), libc::SIGTSTP, -job.id()),
            (job.id(), libc::SIGTSTP, job.id()),
            (-job.id(), libc::SIGSTOP, -job.id()),
            (job.command, libc::SIGSTOP, job.command),
        ] {
            send(stopped, signal);
            assert_eq!(job.wait_for_stop(), signal, "{mode:?}");
            eventually("the command stop", || {
                (state_of(job.command) == 'T').then_some(())
            });
            send(continued, libc::SIGCONT);
            [job.command, job.id()].into_iter().for_each(goes_on);
            let handled = usize::from(signal == libc::SIGTSTP);
            assert_eq!(job.received().len(), handled, "{mode:?}");
        }
        job.end();
    }
}

#[test]
fn a_child_that_is_slow_to_stop_does_so_before_the_job_goes_on() {
    let job = Job::start(MODES[0], &["sh", "-c", "./program; exit $?"]);
    send(-job.id(), libc::SIGTSTP);
    assert_eq!(job.wait_for_stop(), libc::SIGTSTP);
    // Its handler runs, and then stops it, although timevar has stopped with the shell.
    read_when_written(&job.folder.path().join("signals"));
    eventually("the child stop", || {
        let has_stopped = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            state_of(job.command) == 'T'
        };
        (0..10).all(has_stopped).then_some(())
    });
    send(-job.id(), libc::SIGCONT);
    job.end();
}

/// Starts `command` as the leader of a session on a new terminal, and gives the terminal's other end.
fn on_a_terminal(command: &mut Command) -> (File, Background) {
    // SAFETY: both descriptors are new, and the calls in the child are allowed before `exec`.
    unsafe {
        let master = libc::posix_openpt(libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC);
        assert_eq!(libc::unlockpt(master), 0);
        let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
        let terminal = File::from_raw_fd(libc::ioctl(master, libc::TIOCGPTPEER, flags));
        command.stdin(terminal).stderr(Stdio::null()).pre_exec(|| {
            libc::setsid();
            libc::ioctl(0, libc::TIOCSCTTY, 0);
            Ok(())
        });
        (
            File::from_raw_fd(master),
            Background(command.spawn().unwrap()),
        )
    }
}

#[test]
fn a_terminals_keys_and_its_hang_up_reach_the_command_once() {
    let folder = tempfile::tempdir().unwrap();
    compile(folder.path(), LISTENER, &[]);
    for mode in MODES {
        let folder = tempfile::tempdir_in(&folder).unwrap();
        let (mut terminal, front) = on_a_terminal(timevar(&folder, mode).arg("../program"));
        let command = read_when_written(&folder.path().join("pid"))
            .trim()
            .parse()
            .unwrap();
        let job = Job {
            folder,
            front,
            command,
        };
        terminal.write_all(b"\x03").unwrap();
        assert_eq!(job.received(), [libc::SIGINT], "{mode:?}");
        // No shell could continue this job, so the kernel does not let Ctrl-Z stop it.
        terminal.write_all(b"\x1a").unwrap();
        assert_eq!(job.received(), [libc::SIGTSTP], "{mode:?}");
        drop(terminal);
        assert_eq!(job.received(), [libc::SIGHUP], "{mode:?}");
        job.end();
    }
}

#[test]
fn the_command_starts_with_the_signals_and_the_streams_that_timevar_had() {
    let printed = |before: &[&str], is_changed: bool| {
        let mut command = Command::new(before.first().map_or("env", |_| TIMEVAR));
        command.args(before).args([
            "grep",
            "-sE",
            "SigIgn|SigBlk|^pos",
            "/proc/self/status",
            "/proc/self/fdinfo/0",
        ]);
        // SAFETY: these calls are allowed between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                if is_changed {
                    for signal in [libc::SIGPIPE, libc::SIGCHLD, libc::SIGHUP, libc::SIGXFSZ] {
                        libc::signal(signal, libc::SIG_IGN);
                    }
                    let mut blocked = std::mem::zeroed();
                    libc::sigaddset(&mut blocked, libc::SIGUSR2);
                    libc::sigprocmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
                    libc::close(0);
                }
                Ok(())
            })
        };
        let (status, printed, _) = outcome(&mut command);
        (status, printed)
    };
    assert_ne!(printed(&[], false), printed(&[], true));
    for (mode, is_changed) in MODES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        assert_eq!(
            printed(mode, is_changed),
            printed(&[], is_changed),
            "{mode:?}"
        );
    }
}

#[test]
fn a_stream_that_the_command_closes_is_closed() {
    for mode in MODES {
        let mut command = timevar(".", mode);
        command
            .args(["sh", "-c", "exec >&-; read line"])
            .stdin(Stdio::piped());
        let mut front = Background(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let mut output = front.0.stdout.take().unwrap();
        let reader = std::thread::spawn(move || std::io::read_to_string(&mut output).unwrap());
        eventually("the end of the output", || {
            reader.is_finished().then_some(())
        });
        assert_eq!(front.0.try_wait().unwrap(), None);
    }
}

#[test]
fn sigterm_ends_timevar_while_nobody_reads_its_report() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = timevar(&folder, &["build", "--no-plugin", "-o", "out", "--"]);
    // This fills the pipe, which takes 64 KiB.
    command
        .args(["sh", "-c", "head -c 65536 /dev/zero >&2"])
        .stderr(Stdio::piped());
    let mut front = Background(command.spawn().unwrap());
    let is_stored = || {
        outcome(&mut timevar(&folder, &["report", "out"]))
            .1
            .contains("succeeded")
    };
    eventually("the recording", || is_stored().then_some(()));
    send(front.0.id() as i32, libc::SIGTERM);
    let status = eventually("timevar end", || front.0.try_wait().unwrap());
    assert_eq!(status.signal(), Some(libc::SIGTERM));
}

fn status_under_build(source: &str) -> Option<i32> {
    let folder = tempfile::tempdir().unwrap();
    compile(folder.path(), source, &["-pthread"]);
    let mut command = timevar(&folder, MODES[0]);
    let mut front = Background(
        command
            .arg("./program")
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually("timevar end", || front.0.try_wait().unwrap()).code()
}

#[test]
fn a_second_thread_can_replace_the_program() {
    let source = r#"#include <pthread.h>
        #include <unistd.h>
        static void *replace(void *unused) { execlp("sh", "sh", "-c", "exit 9", unused); return unused; }
        int main(void) { pthread_t thread; pthread_create(&thread, 0, replace, 0); pthread_join(thread, 0); }"#;
    assert_eq!(status_under_build(source), Some(9));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_childs_end_does_not_interrupt_a_wait_with_no_timeout() {
    let source = r#"#include <sys/epoll.h>
        #include <unistd.h>
        int main(void) {
            int ends[2], waiting = epoll_create1(0);
            struct epoll_event event = {EPOLLIN};
            if (pipe(ends) || epoll_ctl(waiting, EPOLL_CTL_ADD, ends[0], &event)) return 2;
            if (!fork()) return usleep(200000);
            if (!fork()) return usleep(600000), write(ends[1], "", 1);
            return epoll_wait(waiting, &event, 1, -1) == 1 ? 0 : 1;
        }"#;
    assert_eq!(status_under_build(source), Some(0));
}
