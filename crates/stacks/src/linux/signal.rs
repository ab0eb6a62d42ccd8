//! The signal that takes a sample, and its handler.
//!
//! It is one that glibc keeps for itself, to make `setuid` reach all threads. So a host cannot block it, wait for
//! it, handle it or reset it, and all of its own signals stay as they are. Any other would sooner or later be
//! taken by a `sigwait`, or kill a daemon that resets its handlers. glibc sends it only with `tgkill`, and we pass
//! on all that do not come from a timer of ours.

use super::timer::ThreadState;
use super::{memory, registers};
use libc::{c_int, c_void, siginfo_t};
use std::sync::OnceLock;
use timevar::host::StackCopy;

pub const SIGNAL: c_int = 33;

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// The kernel's own form of `sigaction`. glibc's function refuses this signal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Action {
    handler: usize,
    flags: u64,
    restorer: usize,
    mask: u64,
}

/// The start of a timer's `siginfo_t`.
#[repr(C)]
struct TimerSignal {
    number_error_and_code: [c_int; 4],
    timer: c_int,
    overruns: c_int,
    state: *const ThreadState,
}

/// glibc's handler, or that of another copy of this library.
static EARLIER: OnceLock<Handler> = OnceLock::new();

fn exchange(new: Option<&Action>) -> Option<Action> {
    let (mut old, new) = (
        Action::default(),
        new.map_or(std::ptr::null(), std::ptr::from_ref),
    );
    // SAFETY: both have the kernel's layout, and the last argument is the size of their masks.
    let status =
        unsafe { libc::syscall(libc::SYS_rt_sigaction, SIGNAL, new, &raw mut old, 8usize) };
    (status == 0).then_some(old)
}

/// Older kernels send the signal in the middle of a system call, where it can cut a sleep short.
fn sends_signal_on_return(release: &str) -> bool {
    let first = if cfg!(target_arch = "x86_64") {
        [5, 10]
    } else {
        [5, 16]
    };
    let numbers = release
        .split(|it: char| !it.is_ascii_digit())
        .map_while(|it| it.parse::<u32>().ok());
    numbers.take(2).ge(first)
}

/// The process has to have started a thread, because glibc installs its own handler only then.
pub fn install() -> Result<(), &'static str> {
    if EARLIER.get().is_some() {
        return Ok(());
    }
    // SAFETY: the value is plain bytes, which the call fills with terminated strings.
    let is_safe = unsafe {
        let mut system: libc::utsname = std::mem::zeroed();
        libc::uname(&mut system);
        sends_signal_on_return(&std::ffi::CStr::from_ptr(system.release.as_ptr()).to_string_lossy())
    };
    is_safe
        .then_some(())
        .ok_or("this kernel is too old to do that without cutting sleeps short")?;
    let is_glibcs =
        |it: &Action| it.handler > libc::SIG_IGN && it.flags & libc::SA_SIGINFO as u64 != 0;
    let earlier = exchange(None)
        .filter(is_glibcs)
        .ok_or("the C library's signal is not as expected")?;
    // SAFETY: with that flag, a handler has this signature.
    let handler = unsafe { std::mem::transmute::<usize, Handler>(earlier.handler) };
    if EARLIER.set(handler).is_ok() {
        let ours = Action {
            handler: on_signal as Handler as usize,
            flags: earlier.flags | (libc::SA_ONSTACK | libc::SA_RESTART) as u64,
            // A handler of the host's must not start on top of this one, nor jump out of it.
            mask: u64::MAX,
            ..earlier
        };
        exchange(Some(&ours)).ok_or("the signal's handler was refused")?;
    }
    Ok(())
}

unsafe extern "C" fn on_signal(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel has passed both. Only copies of this library have timers with this signal, and their
    // states are never freed. `errno` is this thread's own.
    unsafe {
        let timer = ((*info).si_code == libc::SI_TIMER).then(|| &*info.cast::<TimerSignal>());
        match timer.and_then(|it| Some((ThreadState::if_ours(it.state)?, it.overruns))) {
            Some((state, overruns)) => {
                let errno = *libc::__errno_location();
                let registers = registers::of_context(&*context.cast());
                state.thread.take_sample(|copy, may_call| {
                    (copy.registers, copy.weight) =
                        (registers, 1 + u64::from(overruns.unsigned_abs()));
                    copy.len = if may_call {
                        copy_stack(copy, state.stack_end)
                    } else {
                        0
                    };
                });
                *libc::__errno_location() = errno;
            }
            None => {
                _ = EARLIER
                    .get()
                    .inspect(|earlier| earlier(number, info, context))
            }
        }
    }
}

/// The thread may be on a fiber's stack, whose end is unknown. The kernel then stops at the first gap.
fn copy_stack(copy: &mut StackCopy, stack_end: u64) -> usize {
    let pointer = copy.registers[1];
    let len = stack_end.wrapping_sub(pointer).min(copy.bytes.len() as u64);
    memory::read(pointer, &mut copy.bytes[..len as usize]).len()
}

#[test]
fn kernels_are_told_by_their_release() {
    let releases = ["4.19.0-21-amd64", "5.4.0", "5.16-rc1", "6.1.0+", "10.0"];
    assert_eq!(
        releases.map(sends_signal_on_return),
        [false, false, true, true, true]
    );
}
