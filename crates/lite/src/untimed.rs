//! A copy of the untimed push and pop in timevar's `hot_table.rs`, which describes the table. Two calls
//! would cost more than all that they do.

extern crate std;

use core::cell::Cell;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

const LAYOUT: u32 = 1;
const SLOTS: usize = 1 << 16;
const IS_NOT_DUE: u64 = 0x8000;
const ONE_CALL: u64 = 0xffff;

/// Every access is Relaxed, as in timevar: none publishes other data.
#[repr(C)]
struct Table {
    place: AtomicU64,
    slot_mask: AtomicU64,
    keys: [AtomicU64; SLOTS],
    counters: [AtomicU64; SLOTS],
}

std::thread_local!(static TABLE: Cell<Option<&'static Table>> = const { Cell::new(None) });

/// # Safety
/// As for `recorder::set_hot_table`.
pub unsafe fn set_table(layout: u32, table: *const ()) {
    if layout == LAYOUT {
        // SAFETY: the caller's promise.
        TABLE.set(unsafe { table.cast::<Table>().as_ref() });
    }
}

#[inline(always)]
pub fn push(phase: &core::sync::atomic::AtomicU32) -> Option<u64> {
    let table = TABLE.get()?;
    let place = table.place.load(Relaxed) as u32;
    let slot = usize::from(place.wrapping_add(phase.load(Relaxed)) as u16);
    let (token, counter) = (table.keys[slot].load(Relaxed), &table.counters[slot]);
    if token as u32 != place || counter.load(Relaxed) & IS_NOT_DUE == 0 {
        return None;
    }
    table.place.store(token >> 32, Relaxed);
    // SAFETY: only this thread writes the counter, and one instruction lets no signal handler come between.
    unsafe {
        core::arch::asm!("add qword ptr [{}], {}", in(reg) counter.as_ptr(), const ONE_CALL, options(nostack));
    }
    Some(token)
}

#[inline(always)]
pub fn pop(token: u64) -> Option<()> {
    let place = &TABLE.get()?.place;
    (place.load(Relaxed) == token >> 32).then(|| place.store((token as u32).into(), Relaxed))
}
