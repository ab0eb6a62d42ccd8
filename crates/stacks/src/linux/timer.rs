//! A thread's timer, which runs on its own CPU clock, and the stack that its signal is handled on.
//!
//! The kernel sends such a timer's signal on the way back to user code, so it cuts no system call short. A
//! forked child has no timers, and `exec` deletes them together with any signal that is pending. All of this
//! runs within an event, so it makes only system calls.

use super::signal::SIGNAL;
use libc::{c_int, c_void};
use std::ptr::{null, null_mut};
use timevar::host::{SampledThread, Sampler};

/// The host's own handlers may ask for this stack too, so it is roomy. Only pages in use cost memory.
const STACK_BYTES: usize = 256 << 10;
/// It is a whole number of pages of any size.
const GUARD_BYTES: usize = 64 << 10;
/// The first sample comes at the first kernel tick after this, so that brief threads have their chance.
const FIRST_NS: i64 = 100_000;

/// Its address tells this copy of the library from any other.
static THIS_COPY: u8 = 0;

/// It lies just above the signal stack, and is kept for the later threads of the same `SampledThread`.
#[repr(C)]
pub struct ThreadState {
    /// Every release has to keep this first.
    copy: *const u8,
    pub thread: SampledThread,
    pub stack_end: u64,
    timer: Option<c_int>,
}

impl ThreadState {
    /// # Safety
    /// `state` was made by some copy of this library, for the calling thread.
    pub unsafe fn if_ours<'a>(state: *const Self) -> Option<&'a Self> {
        // SAFETY: the caller's promise.
        unsafe { (*state.cast::<*const u8>() == &raw const THIS_COPY).then(|| &*state) }
    }
}

fn state_of(thread: SampledThread) -> *mut ThreadState {
    std::ptr::with_exposed_provenance_mut(thread.word() as usize)
}

fn signal_stack(state: *mut ThreadState) -> libc::stack_t {
    libc::stack_t {
        ss_sp: state.wrapping_byte_sub(STACK_BYTES).cast(),
        ss_flags: 0,
        ss_size: STACK_BYTES,
    }
}

fn current_signal_stack() -> Option<libc::stack_t> {
    let mut stack = signal_stack(null_mut());
    // SAFETY: the call only writes `stack`.
    (unsafe { libc::sigaltstack(null(), &mut stack) } == 0).then_some(stack)
}

fn map_state() -> Option<*mut c_void> {
    let bytes = GUARD_BYTES + STACK_BYTES + size_of::<ThreadState>();
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the pages are new, and the guard is the first of them.
    unsafe {
        let start = libc::mmap(
            null_mut(),
            bytes,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        );
        (start != libc::MAP_FAILED).then(|| {
            libc::mprotect(start, GUARD_BYTES, libc::PROT_NONE);
            start.byte_add(GUARD_BYTES + STACK_BYTES)
        })
    }
}

/// The thread may be on a tiny stack when the signal comes, so the handler needs one of its own.
fn ensure_signal_stack(state: *mut ThreadState) -> Option<()> {
    const AT_MINSIGSTKSZ: libc::c_ulong = 51;
    const HANDLERS_BYTES: usize = 2048;
    let hosts = current_signal_stack()?;
    // SAFETY: the auxiliary vector never changes, and our stack stays mapped for ever.
    unsafe {
        let least =
            (libc::getauxval(AT_MINSIGSTKSZ) as usize).max(libc::MINSIGSTKSZ) + HANDLERS_BYTES;
        match hosts.ss_flags & libc::SS_DISABLE {
            0 => hosts.ss_size >= least,
            _ => libc::sigaltstack(&signal_stack(state), null_mut()) == 0,
        }
        .then_some(())
    }
}

pub fn start(thread: SampledThread) -> Option<()> {
    if thread.word() == 0 {
        thread.set_word(map_state()?.expose_provenance() as u64);
    }
    let (state, mut timer) = (state_of(thread), 0);
    let time = |tv_nsec| libc::timespec { tv_sec: 0, tv_nsec };
    let times = libc::itimerspec {
        it_value: time(FIRST_NS),
        it_interval: time(Sampler::PERIOD.as_nanos() as i64),
    };
    // SAFETY: the state is this thread's, and no timer refers to it yet. The rest are plain values, which the
    // calls read or write as the kernel lays them out.
    unsafe {
        // glibc keeps a thread's own record just above its stack. The first thread's lies below, and limits nothing.
        let stack_end = libc::pthread_self();
        state.write(ThreadState {
            copy: &raw const THIS_COPY,
            thread,
            stack_end,
            timer: None,
        });
        ensure_signal_stack(state)?;
        let mut event: libc::sigevent = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
        event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
        event.sigev_value.sival_ptr = state.cast();
        let clock = libc::CLOCK_THREAD_CPUTIME_ID;
        (libc::syscall(
            libc::SYS_timer_create,
            clock,
            &raw const event,
            &raw mut timer,
        ) == 0)
            .then_some(())?;
        (*state).timer = Some(timer);
        libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const times, 0usize);
    }
    Some(())
}

pub fn stop(thread: SampledThread) {
    let state = state_of(thread);
    // SAFETY: the state is this thread's, and its handler does not run once the timer is gone.
    unsafe {
        if let Some(timer) = state.as_ref().and_then(|it| it.timer) {
            libc::syscall(libc::SYS_timer_delete, timer);
            (*state).timer = None;
        }
        let disabled = libc::stack_t {
            ss_flags: libc::SS_DISABLE,
            ..signal_stack(state)
        };
        let is_ours = current_signal_stack().is_some_and(|it| it.ss_sp == disabled.ss_sp);
        // A thread that ends in a handler is still on the stack, so no later one may have it.
        if is_ours && libc::sigaltstack(&disabled, null_mut()) != 0 {
            thread.set_word(0);
        }
    }
}
