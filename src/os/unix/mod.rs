//! What Linux and the other Unix systems have in common: clocks, hooks, signals and anonymous memory.

mod exit;
mod signals;
mod stderr;
mod threads;

pub(crate) use {exit::*, signals::*, stderr::*, threads::*};

use super::common::ExitHook;
use crate::time::Nanos;
use libc::{c_int, c_void, clockid_t, timespec};
use std::alloc::Layout;
use std::ptr::NonNull;

/// `clock_gettime` or `clock_getres`.
pub(super) type ClockQuery = unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int;

pub(super) fn ask_clock(query: ClockQuery, clock: clockid_t) -> Option<Nanos> {
    let mut time = timespec::default();
    // SAFETY: both queries only write `time`.
    let status = unsafe { query(clock, &mut time) };
    (status == 0).then(|| Nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64))
}

/// What the kernel has counted of the calling thread.
#[cfg(any(target_os = "freebsd", target_os = "linux", target_os = "openbsd"))]
pub(super) fn own_usage() -> Option<libc::rusage> {
    // SAFETY: `rusage` is plain integers, which the call only writes.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_THREAD, &mut usage) == 0).then_some(usage)
    }
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length leaves the last byte as a terminator.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name)
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Declares a static that makes the loader call a function before `main`.
macro_rules! on_load {
    ($name:ident = $hook:path) => {
        #[allow(unsafe_code, reason = "the section holds pointers of this type")]
        #[cfg_attr(not(feature = "off"), used)]
        #[cfg_attr(
            target_vendor = "apple",
            unsafe(link_section = "__DATA,__mod_init_func")
        )]
        #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
        static $name: extern "C" fn() = $hook;

        /// An ELF note, by which the library that `timevar run --stacks` loads sees that the program has its own.
        #[allow(unsafe_code, reason = "the section holds notes")]
        #[cfg(all(target_os = "linux", not(feature = "off")))]
        #[used]
        #[unsafe(link_section = ".note.timevar")]
        static NOTE: [u32; 5] = [
            8,
            0,
            1,
            u32::from_ne_bytes(*b"time"),
            u32::from_ne_bytes(*b"var\0"),
        ];
    };
}
pub(crate) use on_load;

pub fn on_fork(in_child: extern "C" fn()) {
    // SAFETY: `keep_loaded` keeps the hook's code mapped.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// A way to run a function when a thread ends.
///
/// It is a pthread key, because registering the destructor of a thread-local allocates. With glibc
/// a key's destructor also runs after those of thread-locals, so their phases are recorded.
pub struct ThreadExit(libc::pthread_key_t);

impl ThreadExit {
    pub fn new(hook: ExitHook) -> Option<Self> {
        let mut key = 0;
        // SAFETY: `key` is writable, and `keep_loaded` keeps the hook's code mapped.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
    }

    pub fn arm(&self, value: *mut c_void) -> bool {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(self.0, value) == 0 }
    }

    pub fn value(&self) -> *mut c_void {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_getspecific(self.0) }
    }
}

/// Makes `dlclose` leave this code in place, because our thread and our hooks outlive that call.
pub fn keep_loaded() {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: `Dl_info` is plain pointers, `dladdr` fills it on success, and `RTLD_NOLOAD` loads
    // nothing.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(keep_loaded as *const c_void, &mut library) != 0
            && libc::dlopen(library.dli_fname, flags).is_null()
        {
            // It fails when we are part of the executable. The host must not find our error later.
            libc::dlerror();
        }
    }
}

/// Zeroed pages, which cost memory only once they are touched.
#[cfg_attr(loom, allow(dead_code, reason = "loom's models use the allocator"))]
pub fn map_pages(layout: Layout) -> Option<NonNull<u8>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
    // The BSDs have no such flag, because they never set swap space aside.
    #[cfg(target_os = "linux")]
    let flags = flags | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs nothing, and is aligned to a page.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), layout.size(), access, flags, -1, 0) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

/// # Safety
/// `start` came from `map_pages` with this layout, and is not used again.
#[cfg_attr(loom, allow(dead_code, reason = "loom's models use the allocator"))]
pub unsafe fn unmap_pages(start: NonNull<u8>, layout: Layout) {
    // SAFETY: the caller promises that the pages are ours and unused.
    unsafe { libc::munmap(start.as_ptr().cast(), layout.size()) };
}

/// Tells LeakSanitizer, if the program has it, that pointers in `value` keep their blocks alive. It looks in no
/// mapped pages by itself, and would fail the program at its exit.
pub fn show_to_leak_checker<T>(value: &'static T) {
    type Register = unsafe extern "C" fn(*const c_void, usize);
    // SAFETY: the name is terminated, the function has this signature, and the value lives for ever. The
    // host must not find our error later.
    unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, c"__lsan_register_root_region".as_ptr());
        libc::dlerror();
        if let Some(register) = std::mem::transmute::<*mut c_void, Option<Register>>(found) {
            register(std::ptr::from_ref(value).cast(), size_of::<T>());
        }
    }
}
