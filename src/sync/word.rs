//! The atomic word that a recording thread and a reader share. Tests use `checked_word.rs` instead.

pub(crate) use std::sync::atomic::{AtomicU64 as Word, fence};

/// Reads a word that only the calling thread writes. Unlike an atomic load, this read can be an
/// operand of the next instruction, which saves the fast path one.
///
/// # Safety
/// No other thread may write the word meanwhile.
#[inline(always)]
pub(crate) unsafe fn read_own(word: &Word) -> u64 {
    // SAFETY: only other reads can overlap this one, and reads do not race with each other.
    unsafe { *word.as_ptr() }
}

/// Stores the stack pointer in `word`, as a relaxed store would. On x86-64 it is one instruction.
#[inline(always)]
pub(crate) fn store_stack_pointer(word: &Word) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: an aligned store of eight bytes is atomic on this processor.
    unsafe {
        std::arch::asm!("mov [{}], rsp", in(reg) word.as_ptr(), options(nostack, preserves_flags));
    }
    // Relaxed: the caller orders the store as it needs.
    #[cfg(not(target_arch = "x86_64"))]
    word.store(
        super::signals::stack_pointer(),
        std::sync::atomic::Ordering::Relaxed,
    );
}

/// Adds to a word that only the calling thread writes, in a step that no signal handler can come between.
#[inline(always)]
pub(crate) fn add_in_one_step(word: &Word, amount: i32) {
    let amount = i64::from(amount) as u64;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction's load and its store are each atomic on this processor. It has no
    // `lock` prefix, which would cost more than all the rest of an untimed call.
    unsafe {
        std::arch::asm!("add [{}], {}", in(reg) word.as_ptr(), in(reg) amount, options(nostack));
    }
    // Relaxed: a count publishes no other data.
    #[cfg(not(target_arch = "x86_64"))]
    word.fetch_add(amount, std::sync::atomic::Ordering::Relaxed);
}

/// As `add_in_one_step`, with no register for the amount.
#[inline(always)]
pub(crate) fn add_constant<const AMOUNT: i32>(word: &Word) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as in `add_in_one_step`.
    unsafe {
        std::arch::asm!("add qword ptr [{}], {}", in(reg) word.as_ptr(), const AMOUNT, options(nostack));
    }
    #[cfg(not(target_arch = "x86_64"))]
    add_in_one_step(word, AMOUNT);
}
