//! The ways to start a process or a program, and the channel between a child and its parent.

use crate::plan::{Identity, Start};
use crate::system::{PROGRAM, exit, fork};
use std::ffi::{CString, c_char, c_void};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;

/// A child has its end as its standard input.
pub struct Channel(UnixStream);

impl Channel {
    /// A child calls this once.
    pub fn to_parent() -> Self {
        // SAFETY: the parent put a socket there, and nothing else in this program uses it.
        Self(unsafe { UnixStream::from_raw_fd(0) })
    }

    /// The process that made the channel. If that has failed, `getppid` would name one outside the tree.
    pub fn maker(&self) -> i32 {
        let mut peer = libc::ucred {
            pid: 0,
            uid: 0,
            gid: 0,
        };
        let (socket, mut size) = (self.0.as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
        let place = (&raw mut peer).cast();
        // SAFETY: `place` has room for `size` bytes.
        unsafe {
            libc::getsockopt(
                socket,
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                place,
                &mut size,
            )
        };
        peer.pid
    }

    pub fn tell(&self) {
        (&self.0).write_all(b".").unwrap();
    }

    pub fn hear(&self) {
        (&self.0)
            .read_exact(&mut [0])
            .expect("the other process went away");
    }

    pub fn is_silent(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        let heard = (&self.0).read(&mut [0]);
        self.0.set_nonblocking(false).unwrap();
        heard.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// Waits until every process that had the other end has closed it.
    pub fn hear_end(&self) {
        assert_eq!((&self.0).read_to_end(&mut Vec::new()).unwrap(), 0);
    }
}

/// Calls `then` with this program's arguments for `identity`, as a C array.
fn with_arguments<T>(identity: Identity, then: impl FnOnce(*const *const c_char) -> T) -> T {
    let words = identity.arguments().map(|word| CString::new(word).unwrap());
    let pointers = [&*PROGRAM]
        .into_iter()
        .chain(&words)
        .map(|word| word.as_ptr());
    then(Vec::from_iter(pointers.chain([std::ptr::null()])).as_ptr())
}

pub fn exec(identity: Identity) -> ! {
    // SAFETY: the arguments are C strings in an array that ends with a null.
    with_arguments(identity, |words| unsafe { libc::execv(*words, words) });
    panic!("exec: {}", std::io::Error::last_os_error())
}

fn clone_and_exec(flags: i32, input: i32, words: *const *const c_char) -> i32 {
    type Job = (i32, *const *const c_char);
    extern "C" fn enter(job: *mut c_void) -> i32 {
        // SAFETY: the child either has a copy of `job`, or its parent waits. Neither call takes a lock.
        unsafe {
            let (input, words) = *job.cast::<Job>();
            libc::dup2(input, 0);
            libc::execv(*words, words);
        }
        exit(127)
    }
    let (mut job, mut stack): (Job, _) = ((input, words), vec![0u128; 4096]);
    let top = stack.as_mut_ptr_range().end.cast();
    // SAFETY: the stack is aligned. If it is shared, `CLONE_VFORK` keeps us here while it is in use.
    unsafe { libc::clone(enter, top, flags, (&raw mut job).cast()) }
}

fn spawn(input: i32, words: *const *const c_char) -> i32 {
    let mut pid = -1;
    // SAFETY: `actions` is set up before its use, and both arrays end with a null.
    unsafe {
        let mut actions = std::mem::zeroed();
        libc::posix_spawn_file_actions_init(&mut actions);
        libc::posix_spawn_file_actions_adddup2(&mut actions, input, 0);
        let (no_attributes, no_variables) = (std::ptr::null(), [std::ptr::null_mut()]);
        libc::posix_spawn(
            &mut pid,
            *words,
            &actions,
            no_attributes,
            words.cast(),
            no_variables.as_ptr(),
        );
        libc::posix_spawn_file_actions_destroy(&mut actions);
    }
    pid
}

fn fork_into(run: fn(Identity) -> !, identity: Identity, input: i32) -> i32 {
    let pid = fork().unwrap();
    if pid == 0 {
        // SAFETY: `run` never returns to the owners of these descriptors. Left open, the channels
        // of other children would not close when their parent ends.
        unsafe {
            assert_eq!(libc::dup2(input, 0), 0);
            assert_eq!(libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0), 0);
        }
        run(identity);
    }
    pid
}

/// Gives the child's id, and the channel to it. A child that loads no program runs `run_forked`.
pub fn child(how: Start, identity: Identity, run_forked: fn(Identity) -> !) -> (i32, Channel) {
    const VFORK: i32 = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    let (ours, theirs) = UnixStream::pair().unwrap();
    let input = theirs.as_raw_fd();
    let pid = with_arguments(identity, |words| match how {
        Start::Fork => fork_into(run_forked, identity, input),
        Start::ForkAndExec => fork_into(exec, identity, input),
        Start::Vfork => clone_and_exec(VFORK, input, words),
        Start::Clone => clone_and_exec(0, input, words),
        Start::Spawn => spawn(input, words),
    });
    assert!(pid > 0, "{how:?} failed");
    (pid, Channel(ours))
}
