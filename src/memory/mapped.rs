//! A value or an array in pages of its own, which are given back when it is dropped.

use bytemuck::Zeroable;
use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// Like a `Box`, but in pages of its own.
pub(crate) struct Mapped<T: ?Sized>(NonNull<T>);

/// An array of a fixed length that starts zeroed.
pub(crate) type Region<T> = Mapped<[T]>;

// SAFETY: it owns its value, as a `Box` does.
unsafe impl<T: ?Sized + Send> Send for Mapped<T> {}
// SAFETY: it owns its value, as a `Box` does.
unsafe impl<T: ?Sized + Sync> Sync for Mapped<T> {}

impl<T: Zeroable + Default> Region<T> {
    /// An array of no length, which needs no pages.
    pub const EMPTY: Self = Self(NonNull::slice_from_raw_parts(NonNull::dangling(), 0));

    /// The type's default value must be all zeros.
    pub fn zeroed(len: usize) -> Option<Self> {
        let start = map(Layout::array::<T>(len).ok()?)?.cast::<T>();
        // loom's atomics must be constructed.
        #[cfg(loom)]
        for index in 0..len {
            // SAFETY: the mapping has room for `len` values.
            unsafe { start.add(index).write(T::default()) };
        }
        Some(Self(NonNull::slice_from_raw_parts(start, len)))
    }
}

impl<T> Mapped<T> {
    pub fn new(value: T) -> Option<Self> {
        let place = map(Layout::new::<T>())?.cast::<T>();
        // SAFETY: the mapping is fresh, and fits a `T`.
        unsafe { place.write(value) };
        Some(Self(place))
    }

    /// Room for a value that is too large to pass through the stack.
    pub fn uninit() -> Option<Mapped<MaybeUninit<T>>> {
        Some(Mapped(map(Layout::new::<T>())?.cast()))
    }

    pub fn leak<'a>(self) -> &'a T {
        // SAFETY: the pages are never unmapped, and the only owner is gone.
        unsafe { self.into_raw().as_ref() }
    }

    pub fn into_raw(self) -> NonNull<T> {
        std::mem::ManuallyDrop::new(self).0
    }

    /// # Safety
    /// `raw` came from `into_raw`, and nothing else refers to it any more.
    pub unsafe fn from_raw(raw: NonNull<T>) -> Self {
        Self(raw)
    }
}

impl<T: ?Sized> Deref for Mapped<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the value was initialised at construction, and stays mapped until the drop.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for Mapped<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and `&mut self` is exclusive.
        unsafe { self.0.as_mut() }
    }
}

impl<T: ?Sized> Drop for Mapped<T> {
    fn drop(&mut self) {
        let layout = Layout::for_value::<T>(self);
        if layout.size() > 0 {
            // SAFETY: we own the value, which `map` placed with this layout.
            unsafe {
                self.0.drop_in_place();
                unmap(self.0.cast(), layout);
            }
        }
    }
}

fn map(layout: Layout) -> Option<NonNull<u8>> {
    if layout.size() == 0 {
        return None;
    }
    // loom runs each model thousands of times, and the allocator is much quicker than the kernel.
    // SAFETY: the size is above zero.
    #[cfg(loom)]
    return NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) });
    #[cfg(not(loom))]
    crate::os::calling_libc(|| crate::os::map_pages(layout))
}

/// # Safety
/// `start` came from `map` with this layout, and is not used again.
unsafe fn unmap(start: NonNull<u8>, layout: Layout) {
    // SAFETY: the caller promises that the memory is ours and unused.
    #[cfg(loom)]
    return unsafe { std::alloc::dealloc(start.as_ptr(), layout) };
    // SAFETY: as above.
    #[cfg(not(loom))]
    crate::os::calling_libc(|| unsafe { crate::os::unmap_pages(start, layout) });
}

/// Starts to fetch the cache line at an address, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(_address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: it is a hint, which no address makes fault.
    unsafe {
        std::arch::asm!("prefetcht0 [{}]", in(reg) _address, options(readonly, nostack, preserves_flags));
    }
}
