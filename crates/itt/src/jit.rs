//! The JIT profiling interface, which has a loader of its own.

use crate::handles::phase_in;
use std::ffi::c_uint;
use timevar::Counter;

/// How every version of a method's record begins.
#[repr(C)]
struct Method {
    id: u32,
    name: usize,
    address: usize,
    size: u32,
}

/// 1 says that a profiler is running.
#[unsafe(no_mangle)]
extern "C" fn Initialize() -> c_uint {
    crate::bind::is_selected("jit").into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NotifyEvent(kind: c_uint, data: *const Method) -> c_uint {
    const LOADED: [c_uint; 3] = [13, 21, 22];
    const INLINED: c_uint = 16;
    if kind == INLINED && Initialize() == 1 {
        Counter::new(phase_in("jit", "jit methods inlined")).mark();
    }
    if LOADED.contains(&kind) && Initialize() == 1 && !data.is_null() {
        // SAFETY: these kinds come with a method's record.
        let method = unsafe { &*data };
        Counter::new(phase_in("jit", "jit methods")).mark();
        Counter::new(phase_in("jit", "jit code bytes")).add(method.size.into());
    }
    1
}
