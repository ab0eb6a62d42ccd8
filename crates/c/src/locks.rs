//! The C functions that mark a lock. The program owns the memory of each mark and of each wait.

use crate::{Text, UNNAMED};
use std::mem::MaybeUninit;
use timevar::Phase;
use timevar::host::{LockMark, LockWait};

#[repr(C)]
struct NamedMark {
    name: Text,
    mark: LockMark,
}

const _: () = assert!(
    size_of::<NamedMark>() <= 128 && size_of::<LockWait>() <= 192,
    "`tv_lock` and `tv_wait` in the header have these sizes"
);

#[unsafe(no_mangle)]
extern "C" fn tv_begin_wait(lock: Option<&NamedMark>, wait: Option<&mut MaybeUninit<LockWait>>) {
    if let Some((lock, wait)) = lock.zip(wait) {
        lock.mark.begin_wait(wait.write(LockWait::default()), true);
    }
}

#[unsafe(no_mangle)]
extern "C" fn tv_end_wait(
    lock: Option<&NamedMark>,
    wait: Option<&LockWait>,
    has_lock: std::ffi::c_int,
) {
    if let Some((lock, wait)) = lock.zip(wait) {
        lock.mark
            .end_wait(wait, has_lock != 0, &|| Phase::new(&lock.name.or(UNNAMED)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn tv_release(lock: Option<&NamedMark>) {
    lock.inspect(|it| it.mark.release());
}
