//! What differs by processor. Registers are kept in the order that `StackCopy` gives.

use framehop::UnwindRegsNative;

#[cfg(target_arch = "x86_64")]
pub fn of_context(context: &libc::ucontext_t) -> [u64; 4] {
    let register = |index| context.uc_mcontext.gregs[index as usize] as u64;
    [
        register(libc::REG_RIP),
        register(libc::REG_RSP),
        register(libc::REG_RBP),
        0,
    ]
}

#[cfg(target_arch = "aarch64")]
pub fn of_context(context: &libc::ucontext_t) -> [u64; 4] {
    let all = &context.uc_mcontext;
    [all.pc, all.sp, all.regs[29], all.regs[30]]
}

#[cfg(target_arch = "x86_64")]
pub fn for_unwinding([program, stack, frame, _]: [u64; 4]) -> UnwindRegsNative {
    UnwindRegsNative::new(program, stack, frame)
}

#[cfg(target_arch = "aarch64")]
pub fn for_unwinding([_, stack, frame, link]: [u64; 4]) -> UnwindRegsNative {
    // A return address may be signed in the bits above those of any address.
    let mask = framehop::aarch64::PtrAuthMask(u64::MAX >> 16);
    UnwindRegsNative::new_with_ptr_auth_mask(mask, link, stack, frame)
}
