//! The shared library that `run --stacks` loads into every process. It has each thread recorded from its start, so
//! that it is sampled. A program that has timevar itself does its own sampling, and gets nothing from this.
//!
//! It also stands in for the calls that would lose the end of a profile, or fail because of our threads.
//!
//! It is apart from the command's other library, whose thread-locals would take 18 KB from every thread's stack.
#![cfg(target_os = "linux")]

use libc::{c_int, c_void, dl_phdr_info, pthread_attr_t, pthread_t};
use std::ffi::CStr;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use timevar::host::{OwnThreads, record_from_start, without_cancellation};

/// A thread may end by `pthread_exit` or by being cancelled, both of which unwind it.
type Start = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Start, *mut c_void) -> c_int;

/// A thread with a smaller stack may have no room for our first event, and is left alone.
const LEAST_STACK_BYTES: usize = 64 << 10;
/// How long the kernel may go on counting a thread that has ended.
const THREAD_LINGERS_FOR: Duration = Duration::from_millis(500);

/// What the loader has told us. It is asked once, as we are loaded, because it takes a lock.
struct Loaded {
    next_create: Option<Create>,
    next_exit: Option<extern "C" fn(c_int) -> !>,
    next_unshare: Option<extern "C" fn(c_int) -> c_int>,
    next_setns: Option<extern "C" fn(c_int, c_int) -> c_int>,
    /// Each has an ELF note that names timevar.
    copies_of_timevar: usize,
    /// A thread that starts in here is one of ours.
    own_code: Range<usize>,
    /// ThreadSanitizer and MemorySanitizer report faults in code that was not built for them.
    is_sanitized: bool,
}

/// The function that the host would have called without this library.
///
/// # Safety
/// `F` is the type of a pointer to that function.
unsafe fn next<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is terminated, and a null pointer is `None`.
    unsafe { std::mem::transmute_copy(&libc::dlsym(libc::RTLD_NEXT, name.as_ptr())) }
}

static LOADED: LazyLock<Loaded> = LazyLock::new(|| {
    // SAFETY: the names are terminated, the functions have these signatures, and the callback is given what it expects.
    unsafe {
        let mut loaded = Loaded {
            next_create: next(c"pthread_create"),
            next_exit: next(c"_exit"),
            next_unshare: next(c"unshare"),
            next_setns: next(c"setns"),
            copies_of_timevar: 0,
            own_code: 0..0,
            is_sanitized: [c"__tsan_init", c"__msan_init"]
                .iter()
                .any(|it| !libc::dlsym(libc::RTLD_DEFAULT, it.as_ptr()).is_null()),
        };
        // The host must not find our error later.
        libc::dlerror();
        libc::dl_iterate_phdr(Some(note_module), (&raw mut loaded).cast());
        loaded
    }
});

unsafe extern "C" fn note_module(
    module: *mut dl_phdr_info,
    _: usize,
    loaded: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a module that is mapped, and passes on the pointer that it was given.
    unsafe {
        let (module, loaded) = (&*module, &mut *loaded.cast::<Loaded>());
        for header in std::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()) {
            let (start, len) = (
                module.dlpi_addr.wrapping_add(header.p_vaddr) as usize,
                header.p_memsz as usize,
            );
            if header.p_type == libc::PT_NOTE {
                let notes: &[u8] =
                    std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), len);
                loaded.copies_of_timevar +=
                    usize::from(notes.windows(8).any(|it| it == b"timevar\0"));
            } else if (start..start + len).contains(&(start_thread as Start as usize)) {
                loaded.own_code = start..start + len;
            }
        }
    }
    0
}

fn records_all_threads() -> bool {
    LOADED.copies_of_timevar == 1 && !LOADED.is_sanitized
}

// SAFETY: this is the function's signature in the C standard.
unsafe extern "C" {
    safe fn at_quick_exit(hook: extern "C" fn()) -> c_int;
}

/// The number puts it before timevar's, which would start recording.
#[used]
#[unsafe(link_section = ".init_array.00300")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        if records_all_threads() {
            timevar_stacks::link();
            timevar::init();
            // What the host does from here on, such as entering a sandbox, must not add to its output.
            timevar::host::silence_warnings();
            at_quick_exit(store_last_profile);
            record_from_start();
        } else {
            timevar::Builder::new().enabled(false).init();
        }
    }
    at_load
};

unsafe extern "C-unwind" fn start_thread(job: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` has made this box for us. Nothing is left to drop when the host's function runs.
    let (start, argument) = unsafe { *Box::from_raw(job.cast::<(Start, *mut c_void)>()) };
    record_from_start();
    // SAFETY: the host gave both.
    unsafe { start(argument) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    let Some(create) = LOADED.next_create else {
        return libc::ENOSYS;
    };
    // SAFETY: the arguments are the caller's own, but for a start that goes on to the caller's.
    unsafe {
        let mut stack_bytes = LEAST_STACK_BYTES;
        if !attributes.is_null() {
            libc::pthread_attr_getstacksize(attributes, &mut stack_bytes);
        }
        let is_ours = LOADED.own_code.contains(&(start as usize));
        if is_ours || stack_bytes < LEAST_STACK_BYTES || !records_all_threads() {
            return create(thread, attributes, start, argument);
        }
        let job = Box::into_raw(Box::new((start, argument)));
        let error = create(thread, attributes, start_thread, job.cast());
        if error != 0 {
            drop(Box::from_raw(job));
        }
        error
    }
}

/// Whether the thread may be in the handler of a crash. The heap may then be damaged, and storing a profile could
/// crash again.
fn may_be_handling_crash() -> bool {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    // SAFETY: both values are plain data, and with no new setting each call only writes its own.
    unsafe {
        let (mut blocked, mut action): (libc::sigset_t, libc::sigaction) = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut blocked);
        [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV].into_iter().any(|signal| {
            libc::sigismember(&blocked, signal) == 1
                && libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                // The action of a handler that runs only once has been reset by now, but for its flags.
                && (action.sa_sigaction > libc::SIG_IGN || action.sa_flags & libc::SA_RESETHAND != 0)
        })
    }
}

/// It may run in a signal handler or in a child of `vfork`.
extern "C" fn store_last_profile() {
    if let Some(threads) = OwnThreads::find().filter(|_| !may_be_handling_crash()) {
        // The thread would have been gone by now, so it takes no more signals.
        // SAFETY: the set is plain data, which is filled before it is used.
        unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
        }
        threads.store_last_profile();
    }
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    store_last_profile();
    match LOADED.next_exit {
        Some(exit) => exit(status),
        None => unreachable!("the C library is loaded after this one"),
    }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

/// Makes a call that the kernel may refuse to a process with several threads. If it does, ours make way.
fn call_as_only_thread(call: impl Fn() -> c_int) -> c_int {
    let is_refused = |result| {
        let error = std::io::Error::last_os_error().raw_os_error();
        result == -1 && matches!(error, Some(libc::EINVAL | libc::EUSERS))
    };
    let mut result = call();
    if let Some(threads) = is_refused(result).then(OwnThreads::find).flatten() {
        threads.end();
        let start = Instant::now();
        result = call();
        while is_refused(result) && start.elapsed() < THREAD_LINGERS_FOR {
            without_cancellation(|| std::thread::sleep(Duration::from_millis(1)));
            result = call();
        }
    }
    result
}

#[unsafe(no_mangle)]
extern "C" fn unshare(flags: c_int) -> c_int {
    const FOR_ONE_THREAD: c_int =
        libc::CLONE_NEWUSER | libc::CLONE_THREAD | libc::CLONE_SIGHAND | libc::CLONE_VM;
    let call = || LOADED.next_unshare.map_or(-1, |next| next(flags));
    match flags & FOR_ONE_THREAD {
        0 => call(),
        _ => call_as_only_thread(call),
    }
}

#[unsafe(no_mangle)]
extern "C" fn setns(descriptor: c_int, kinds: c_int) -> c_int {
    call_as_only_thread(|| LOADED.next_setns.map_or(-1, |next| next(descriptor, kinds)))
}
