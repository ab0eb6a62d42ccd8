//! Putting off a thread's cancellation, and starting threads where the standard library's way is not safe.

use super::signals::with_signals_blocked;
use libc::c_void;
use std::ffi::CStr;
use std::ptr::null_mut;

/// Starts a thread that takes no signals, without using Rust's allocator.
///
/// # Safety
/// `run` may be called with `argument` on another thread, until that is joined.
pub(in crate::os) unsafe fn spawn(
    run: extern "C" fn(*mut c_void) -> *mut c_void,
    argument: *mut c_void,
) -> Option<libc::pthread_t> {
    // It is the standard library's size, so a forked child reuses the stack of its parent's aggregator.
    const STACK_BYTES: usize = 2 << 20;
    // SAFETY: both values are plain data, and the attributes are initialised before they are used.
    unsafe {
        let (mut thread, mut attributes) = std::mem::zeroed();
        (libc::pthread_attr_init(&mut attributes) == 0).then_some(())?;
        libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
        let create = || libc::pthread_create(&mut thread, &attributes, run, argument);
        let status = with_signals_blocked(create);
        libc::pthread_attr_destroy(&mut attributes);
        (status == 0).then_some(thread)
    }
}

/// Has `work` run on a new thread, if one can be started. This may call the C library's allocator.
pub fn run_on_new_thread(work: &'static fn()) {
    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: the argument is the reference that is passed below.
        let _ = std::panic::catch_unwind(unsafe { *work.cast::<fn()>() });
        null_mut()
    }
    // SAFETY: the reference lasts for ever, and nothing else knows of the thread.
    unsafe {
        if let Some(thread) = spawn(run, std::ptr::from_ref(work).cast_mut().cast()) {
            libc::pthread_detach(thread);
        }
    }
}

/// Whether `malloc` is the C library's own, jemalloc, tcmalloc or mimalloc. Those record no phases, and
/// by default keep no descriptor. Of any other, such as a sanitizer's or a heap profiler's, we know nothing.
pub fn has_known_allocator() -> bool {
    let library_of = |function: *const c_void| {
        // SAFETY: `Dl_info` is plain pointers, which the call only writes.
        unsafe {
            let mut library: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(function, &mut library);
            library.dli_fbase
        }
    };
    let allocator = library_of(libc::malloc as *const c_void);
    let defines = |name: &CStr| {
        // SAFETY: the name is terminated, and the result is not followed.
        let function = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        // SAFETY: the call takes no arguments. The host must not find our error later.
        unsafe { libc::dlerror() };
        !function.is_null() && library_of(function) == allocator
    };
    allocator == library_of(libc::getppid as *const c_void)
        || [c"mallctl", c"tc_malloc", c"mi_malloc"]
            .into_iter()
            .any(defines)
}

/// The process's session, which changes when it becomes a daemon.
pub fn session() -> i32 {
    // SAFETY: the call only reads the id.
    unsafe { libc::getsid(0) }
}
