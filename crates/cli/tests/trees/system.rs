//! The system calls of a tree's processes, without the locks of `std`. A forked child goes on to
//! start threads and to print, and would wait for ever for a lock that another thread had held.

use std::ffi::CString;
use std::ffi::c_void;
use std::io::{Error, ErrorKind, Result};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::LazyLock;
use std::time::Duration;

/// Makes a call again for as long as signals interrupt it.
pub fn retry(mut call: impl FnMut() -> isize) -> Result<isize> {
    loop {
        match (call(), Error::last_os_error()) {
            (-1, error) if error.kind() == ErrorKind::Interrupted => {}
            (-1, error) => return Err(error),
            (result, _) => return Ok(result),
        }
    }
}

/// A line is written in one piece, so those of different processes do not mix.
pub fn print(line: &str) {
    let line = format!("{line}\n");
    // SAFETY: the pointer and the length are those of `line`.
    retry(|| unsafe { libc::write(1, line.as_ptr().cast(), line.len()) }).unwrap();
}

pub fn exit(code: i32) -> ! {
    // SAFETY: the call takes no pointer.
    unsafe { libc::_exit(code) }
}

/// Ends the calling thread alone, even if it is the main one.
pub fn exit_thread() -> ! {
    // SAFETY: the call takes no pointer, and the thread's stack stays mapped.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
    unreachable!()
}

pub fn fork() -> Result<i32> {
    // SAFETY: the child takes no locks but those of the C library, which resets them in `fork`.
    retry(|| unsafe { libc::fork() } as isize).map(|pid| pid as i32)
}

pub fn wait(pid: i32, flags: i32) -> Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: `status` is writable.
    retry(|| unsafe { libc::waitpid(pid, &mut status, flags | libc::__WALL) } as isize)?;
    Ok(ExitStatus::from_raw(status))
}

pub fn pause(microseconds: u64) {
    std::thread::sleep(Duration::from_micros(microseconds));
}

pub struct Thread(libc::pthread_t);

impl Thread {
    pub fn start<F: FnOnce() + Send + 'static>(work: F) -> Result<Self> {
        extern "C" fn enter<F: FnOnce()>(work: *mut c_void) -> *mut c_void {
            // SAFETY: `start` gave up this box to this thread alone.
            let work = unsafe { Box::from_raw(work.cast::<F>()) };
            work();
            std::ptr::null_mut()
        }
        let (mut thread, work) = (0, Box::into_raw(Box::new(work)).cast());
        // SAFETY: `thread` is writable, and `work` has the type that `enter` expects.
        match unsafe { libc::pthread_create(&mut thread, std::ptr::null(), enter::<F>, work) } {
            0 => Ok(Self(thread)),
            error => Err(Error::from_raw_os_error(error)),
        }
    }

    pub fn join(self) {
        // SAFETY: taking `self` means that the thread is joined only once.
        let result = unsafe { libc::pthread_join(self.0, std::ptr::null_mut()) };
        assert_eq!(result, 0);
    }
}

/// It is read before any thread starts, since `/proc/self/exe` goes when the main thread exits.
pub static PROGRAM: LazyLock<CString> = LazyLock::new(|| {
    CString::new(std::env::current_exe().unwrap().into_os_string().into_vec()).unwrap()
});
