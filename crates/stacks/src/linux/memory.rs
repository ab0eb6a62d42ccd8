//! Reading the process's own memory where it may not be mapped.

/// Fills as much of `into` as is readable from `address` on, and returns that much. A signal handler may call it.
pub fn read(address: u64, into: &mut [u8]) -> &[u8] {
    let range = |iov_base| libc::iovec {
        iov_base,
        iov_len: into.len(),
    };
    let from = range(std::ptr::without_provenance_mut(address as usize));
    let to = libc::iovec {
        iov_base: into.as_mut_ptr().cast(),
        ..from
    };
    // SAFETY: the kernel writes only within `into`, and checks the other range itself. A thread's id is used
    // because the process's own stops working if its first thread ends.
    let len = unsafe {
        let thread = libc::syscall(libc::SYS_gettid);
        libc::syscall(
            libc::SYS_process_vm_readv,
            thread,
            &to,
            1usize,
            &from,
            1usize,
            0usize,
        )
    };
    &into[..len.try_into().unwrap_or(0)]
}

/// The first `N` words of 32 bits at `address`.
pub fn words<const N: usize>(address: u64) -> Option<[u32; N]> {
    let mut words = [[0; 4]; N];
    (read(address, words.as_flattened_mut()).len() == 4 * N).then(|| words.map(u32::from_ne_bytes))
}
