//! The changes to a tracee that need its registers.

use super::{Additions, Report, SYSTEM_CALL_STOP, Tracee, next_report, stack};
use crate::capture::procfs;
use nix::libc::{self, user_regs_struct};
use nix::sys::ptrace::{self, AddressType};
use nix::unistd::Pid;
use std::io;

pub const IS_SUPPORTED: bool = true;

const CODE_SEGMENT_OF_64_BITS: u64 = 0x33;
/// The instruction `syscall`, as the low bytes of a word.
const SYSTEM_CALL: i64 = 0x050f;
/// The result with which the kernel starts a call again, unless a signal's handler runs.
const ERESTARTNOHAND: i64 = 514;

pub fn registers(thread: Pid) -> io::Result<user_regs_struct> {
    let registers = ptrace::getregs(thread)?;
    match registers.cs {
        CODE_SEGMENT_OF_64_BITS => Ok(registers),
        _ => Err(io::Error::other("it is not a 64-bit program")),
    }
}

/// For a thread that is stopped for a signal. The kernel discards a signal that a process ignores,
/// unless the process is traced. The signal then wakes it, and the calls below fail with `EINTR`.
/// This has them start again. One with a timeout would begin that anew each time, so it is left to fail.
pub fn restart_endless_wait(thread: Pid) {
    let Ok(mut registers) = registers(thread) else {
        return;
    };
    let has_no_timeout = match registers.orig_rax as i64 {
        libc::SYS_epoll_wait | libc::SYS_epoll_pwait => (registers.r10 as i32) < 0,
        libc::SYS_epoll_pwait2 | libc::SYS_semtimedop => registers.r10 == 0,
        libc::SYS_rt_sigtimedwait => registers.rdx == 0,
        libc::SYS_io_getevents => registers.r8 == 0,
        call => call == libc::SYS_semop,
    };
    if has_no_timeout && registers.rax as i64 == -i64::from(libc::EINTR) {
        registers.rax = -ERESTARTNOHAND as u64;
        // This fails only if the thread has been killed.
        let _ = ptrace::setregs(thread, registers);
    }
}

pub fn add_to(tracee: &mut Tracee, additions: &Additions) -> io::Result<()> {
    let mut open = std::fs::File::options();
    let memory = (open.read(true).write(true)).open(procfs::path(tracee.pid, "mem"))?;
    let mut registers = registers(tracee.pid)?;
    registers.rsp = stack::write_table(&memory, registers.rsp, additions)?;
    Ok(ptrace::setregs(tracee.pid, registers)?)
}

/// Lets the process run until a system call begins or ends.
fn step(tracee: &mut Tracee) -> io::Result<()> {
    ptrace::syscall(tracee.pid, None)?;
    let (event, signal) = (0, SYSTEM_CALL_STOP);
    tracee.has_moved_on = next_report(Some(tracee.pid))?.1 != Report::Stopped { event, signal };
    match tracee.has_moved_on {
        true => Err(io::Error::other("it got a signal as it started")),
        false => Ok(()),
    }
}

/// Has the process make a system call, and leaves it as it was before.
fn call_in(
    tracee: &mut Tracee,
    before: user_regs_struct,
    call: i64,
    argument: u64,
) -> io::Result<i32> {
    let (pid, entry) = (tracee.pid, before.rip as AddressType);
    let code = ptrace::read(pid, entry)?;
    ptrace::write(pid, entry, code & !0xffff | SYSTEM_CALL)?;
    let during = user_regs_struct {
        rax: call as u64,
        rdi: argument,
        rsi: 0,
        ..before
    };
    let mut attempt = || {
        ptrace::setregs(pid, during)?;
        step(tracee).and_then(|()| step(tracee))?;
        match registers(pid)?.rax as i32 {
            result @ 0.. => Ok(result),
            error => Err(io::Error::from_raw_os_error(-error)),
        }
    };
    let result = attempt();
    ptrace::write(pid, entry, code)?;
    ptrace::setregs(pid, before)?;
    result
}

/// Gives the process a file in memory, and gives the number of its descriptor. Such a file cannot
/// be removed, is on no disk that could fill, and stays even if timevar is killed.
pub fn create_memory_file(tracee: &mut Tracee) -> io::Result<i32> {
    registers(tracee.pid)?;
    // The process is still within its `exec`, whose result would overwrite the call's number.
    step(tracee)?;
    let before = registers(tracee.pid)?;
    let name = before.rsp - 8;
    ptrace::write(
        tracee.pid,
        name as AddressType,
        i64::from_ne_bytes(*b"timevar\0"),
    )?;
    let descriptor = call_in(tracee, before, libc::SYS_memfd_create, name)?;
    if descriptor > libc::STDERR_FILENO {
        return Ok(descriptor);
    }
    call_in(tracee, before, libc::SYS_close, descriptor as u64)?;
    Err(io::Error::other("one of its standard streams is closed"))
}
