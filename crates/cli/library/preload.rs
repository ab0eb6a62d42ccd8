//! The shared library that `run --stacks` loads into every process. It has each thread recorded from its start, so
//! that it is sampled. A program that has timevar itself does its own sampling, and gets nothing from this.
//!
//! It is apart from the command's other library, whose thread-locals would take 18 KB from every thread's stack.
#![cfg(target_os = "linux")]

use libc::{c_int, c_void, dl_phdr_info, pthread_attr_t, pthread_t};
use std::ops::Range;
use std::sync::LazyLock;

/// A thread may end by `pthread_exit` or by being cancelled, both of which unwind it.
type Start = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Start, *mut c_void) -> c_int;

/// A thread with a smaller stack may have no room for our first event, and is left alone.
const LEAST_STACK_BYTES: usize = 64 << 10;

/// What the loader has told us. It is asked once, as we are loaded, because it takes a lock.
struct Loaded {
    next_create: Option<Create>,
    /// Each has an ELF note that names timevar.
    copies_of_timevar: usize,
    /// A thread that starts in here is one of ours.
    own_code: Range<usize>,
    /// ThreadSanitizer and MemorySanitizer report faults in code that was not built for them.
    is_sanitized: bool,
}

static LOADED: LazyLock<Loaded> = LazyLock::new(|| {
    // SAFETY: the name is terminated, the function has this signature, and the callback is given what it expects.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"pthread_create".as_ptr());
        let mut loaded = Loaded {
            next_create: std::mem::transmute::<*mut c_void, Option<Create>>(next),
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

/// A thread records from its first event on, and taking a stamp is one that shows nowhere.
fn record_this_thread() {
    let _ = timevar::Stamp::now();
}

/// The number puts it before timevar's, which would start recording.
#[used]
#[unsafe(link_section = ".init_array.00300")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        if records_all_threads() {
            timevar_stacks::link();
            timevar::init();
            record_this_thread();
        } else {
            timevar::Builder::new().enabled(false).init();
        }
    }
    at_load
};

unsafe extern "C-unwind" fn start_thread(job: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` has made this box for us. Nothing is left to drop when the host's function runs.
    let (start, argument) = unsafe { *Box::from_raw(job.cast::<(Start, *mut c_void)>()) };
    record_this_thread();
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
