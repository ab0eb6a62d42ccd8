//! What the inline push and pop of `timevar/inline.h` call when they cannot count a call in place, and how
//! they come to know the calling thread's table.

use std::ffi::c_void;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use timevar::{Phase, Token};

/// How far the program's `timevar_table_1` is from the thread pointer, which is the same on all threads.
/// Every access is Relaxed: it publishes no other data, and only ever changes from 0.
static OFFSET: AtomicIsize = AtomicIsize::new(0);

#[unsafe(no_mangle)]
unsafe extern "C" fn tv_push_for_layout_1(phase: Phase, offset: isize) -> Token {
    // Relaxed: see the static.
    if offset != OFFSET.load(Relaxed) {
        share_tables(offset);
    }
    timevar::push(phase)
}

#[unsafe(no_mangle)]
extern "C" fn tv_pop_for_layout_1(token: u64) {
    timevar::pop(Token::from_bits(token));
}

/// A shared library that was compiled as if for a program gets no table, since it could be unloaded.
#[cold]
fn share_tables(offset: isize) {
    if (-bytes_of_programs_thread_locals()..0).contains(&offset) {
        // Relaxed: see the static.
        OFFSET.store(offset, Relaxed);
        // SAFETY: the variable is the program's own, and only `inline.h` uses it.
        unsafe { timevar::host::share_hot_tables(1, set_table) };
    }
}

/// They lie just below the thread pointer, and those of shared libraries further down.
fn bytes_of_programs_thread_locals() -> isize {
    // SAFETY: the auxiliary vector says where the program's headers are, and they stay mapped.
    let headers: &[libc::Elf64_Phdr] = unsafe {
        let [start, count] = [libc::AT_PHDR, libc::AT_PHNUM].map(|it| libc::getauxval(it) as usize);
        crate::slice(std::ptr::with_exposed_provenance(start), count)
    };
    let tls = headers.iter().find(|it| it.p_type == libc::PT_TLS);
    tls.map_or(0, |it| {
        it.p_memsz.next_multiple_of(it.p_align.max(1)) as isize
    })
}

unsafe extern "C" fn set_table(table: *mut c_void) {
    /// The same as the header's `timevar_no_table_1`.
    static NO_TABLE: [u64; 3] = [0x1_0000_0001, 0, 0];
    let table = match table.is_null() {
        true => NO_TABLE.as_ptr().cast(),
        false => table.cast_const(),
    };
    // Relaxed: see the static. It is 0 on a thread that has yet to see the store.
    let offset = OFFSET.load(Relaxed);
    if offset != 0 {
        // SAFETY: that is where the calling thread's `timevar_table_1` is.
        unsafe {
            std::arch::asm!("mov fs:[{}], {}", in(reg) offset, in(reg) table, options(nostack))
        };
    }
}
