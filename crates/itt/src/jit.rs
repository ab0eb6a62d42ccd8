//! Intel's JIT profiling interface, which counts compiled methods on the thread that reports them, and
//! names their code for the sampler of stacks.
//!
//! It does not go through the static part's table. Its own loader looks up the two functions here by name.

use crate::phases::phase_in;
use crate::text::Text;
use std::ffi::c_uint;
use timevar::Counter;

/// The first fields of `iJIT_Method_Load`, which its later versions share.
#[repr(C)]
struct Method {
    id: u32,
    name: Text,
    address: usize,
    size: u32,
}

/// Returns 1 to tell the program that a profiler is running, or else 0.
#[unsafe(no_mangle)]
extern "C" fn Initialize() -> c_uint {
    crate::groups::is_selected("jit").into()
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
        timevar_stacks::name_code(
            method.address as u64,
            method.size.into(),
            &method.name.get(),
        );
    }
    1
}
