//! Tells the copies of the untimed push and pop, in C programs and in `timevar-lite`, where the calling
//! thread's table is. Each has a thread-local of its own, because neither can reach ours without a call.

use super::local;
use crate::record::HotTable;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

type TableSetter = unsafe extern "C" fn(*mut c_void);

/// Every access is Relaxed: it leads only to code, and each thread that relies on it has set it itself.
static C_SETTER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Has `set_table` called with the calling thread's table of hot paths, or with null if it has none. From now
/// on it is called again, on any thread, whenever that thread's table changes. `timevar/inline.h` uses this.
///
/// It does nothing if `layout` is not that of this release's tables.
///
/// # Safety
/// `set_table` can be called for as long as the process lives, even in a signal handler. Any function
/// that was given before does the same as this one. The table is used only as `timevar/inline.h` uses it.
pub unsafe fn share_hot_tables(layout: u32, set_table: unsafe extern "C" fn(*mut c_void)) {
    if layout == HotTable::LAYOUT {
        C_SETTER.store(set_table as *mut (), Relaxed);
        tell(local::hot_table());
    }
}

pub(super) fn tell(table: Option<&'static HotTable>) {
    let table = table.map_or(ptr::null(), ptr::from_ref).cast_mut();
    // SAFETY: it is null, or `share_hot_tables` made it from such a function.
    let setter: Option<TableSetter> = unsafe { std::mem::transmute(C_SETTER.load(Relaxed)) };
    // SAFETY: the table is the calling thread's, and lives for ever. Tests have tables of another layout.
    unsafe {
        setter.inspect(|set_table| set_table(table.cast()));
        if !cfg!(test) {
            timevar_lite::recorder::set_hot_table(HotTable::LAYOUT, table.cast());
        }
    }
}
