//! Zeroed pages, cut from a reserve so that a new thread seldom has to map any.
//!
//! Mapping takes the kernel's lock on the address space. That lock is handed to its waiters in turn,
//! and on a crowded machine each of them first has to wait for a core, so threads that start together
//! would queue there for seconds. Taking from the reserve is one compare-and-swap.
//!
//! The reserve is only address space, but a host that calls `mlockall` or limits its address space pays
//! for that too. So each new reserve is in proportion to what is in use, within two bounds.

use super::system_calls::steady_time;
use crate::os::unix;
use crate::time::Nanos;
use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// This is enough for the first thread, with the tables for its units and its hot paths.
const MIN_RESERVE: usize = 3 << 19;
const MAX_RESERVE: usize = 192 << 20;
/// A new reserve is this many times what is in use, so 256 threads need four.
const GROWTH: usize = 3;

/// A thread yields to a refill at most this often, which on an idle machine takes a few milliseconds.
const MAX_YIELDS: u32 = 4096;
/// On a crowded machine one yield can take as long as a turn of all the threads, so there is this limit too.
const PATIENCE: Nanos = Nanos::from_millis(2000);

/// Every page size is a multiple of this.
const SMALLEST_PAGE: u64 = 4096;
const LEN_BITS: u32 = 16;
const _: () = assert!(MAX_RESERVE as u64 / SMALLEST_PAGE < 1 << LEN_BITS);

/// Whole pages in a row. The default is none.
#[derive(Clone, Copy, Default)]
struct Pages {
    start: usize,
    bytes: usize,
}

impl Pages {
    fn map(bytes: usize) -> Option<Self> {
        let start = unix::map_pages(Layout::array::<u8>(bytes).ok()?)?.as_ptr();
        // A huge page would make the first touch of a sparse table cost 2 MiB.
        // SAFETY: the call only gives advice about the range that was just mapped.
        unsafe { libc::madvise(start.cast(), bytes, libc::MADV_NOHUGEPAGE) };
        let start = start.expose_provenance();
        Some(Self { start, bytes })
    }

    /// # Safety
    /// The pages are ours, and are not used again.
    unsafe fn unmap(self) {
        if let Some((start, layout)) = self.pointer().zip(Layout::array::<u8>(self.bytes).ok())
            && self.bytes > 0
        {
            // SAFETY: the caller's promise is the one that this needs. Linux unmaps part of a mapping too.
            unsafe { unix::unmap_pages(start, layout) };
        }
    }

    fn pointer(self) -> Option<NonNull<u8>> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(self.start))
    }

    /// What follows the first `bytes`, if there are that many.
    fn after(self, bytes: usize) -> Option<Self> {
        Some(Self {
            bytes: self.bytes.checked_sub(bytes)?,
            start: self.start + bytes,
        })
    }

    /// It fails if the address is too high to share a word with the length.
    fn to_bits(self) -> Option<u64> {
        let [start, len] = [self.start, self.bytes].map(|it| it as u64 / SMALLEST_PAGE);
        Some(start.checked_mul(1 << LEN_BITS)? | len)
    }

    fn from_bits(bits: u64) -> Self {
        let [start, bytes] =
            [bits >> LEN_BITS, bits % (1 << LEN_BITS)].map(|it| (it * SMALLEST_PAGE) as usize);
        Self { start, bytes }
    }
}

/// Every access is Relaxed, because the words only say whose the pages are. Nothing has been written to
/// a page in the reserve, and the kernel sees to it that a new mapping is there for every thread.
struct Reserve {
    /// The bits of the pages that are left, or one of the two marks below.
    left: AtomicU64,
    /// The bytes that have been taken and not given back.
    in_use: AtomicUsize,
}

// As `Pages`, these two marks are empty and are at no real address.
/// One thread is mapping the next reserve.
const REFILLING: u64 = 1 << LEN_BITS;
/// It has taken too long, and may be frozen.
const STALLED: u64 = 2 << LEN_BITS;

impl Reserve {
    const fn new() -> Self {
        Self {
            left: AtomicU64::new(0),
            in_use: AtomicUsize::new(0),
        }
    }

    /// Returns pages that start with `bytes` for the caller.
    fn take(&self, bytes: usize) -> Option<Pages> {
        let pages = loop {
            // Relaxed: see the type.
            let bits = self.left.load(Relaxed);
            let left = Pages::from_bits(bits);
            let rest = left.after(bytes).and_then(Pages::to_bits);
            match (bits, rest) {
                (REFILLING, _) => self.yield_to_refill(),
                (STALLED, _) => break Pages::map(bytes)?,
                (_, Some(rest)) if self.replace(bits, rest) => break left,
                (_, None) if self.replace(bits, REFILLING) => {
                    break self.refill(left, bytes).or_else(|| Pages::map(bytes))?;
                }
                _ => {}
            }
        };
        // Relaxed: see the type.
        self.in_use.fetch_add(bytes, Relaxed);
        Some(pages)
    }

    fn replace(&self, old: u64, new: u64) -> bool {
        // Relaxed, both: see the type.
        self.left
            .compare_exchange(old, new, Relaxed, Relaxed)
            .is_ok()
    }

    /// Lets other threads run until the refill is done, or for a limited time.
    ///
    /// A refill is slow only if the kernel's lock is taken, so a mapping of our own would not come sooner.
    /// It would join the queue, and a hundred threads there take far longer to clear than one.
    #[cold]
    fn yield_to_refill(&self) {
        let start = steady_time();
        for _ in (0..MAX_YIELDS).take_while(|_| steady_time() - start < PATIENCE) {
            std::thread::yield_now();
            // Relaxed: see the type.
            if self.left.load(Relaxed) != REFILLING {
                return;
            }
        }
        self.replace(REFILLING, STALLED);
    }

    /// Maps `bytes` for the caller and a new reserve after them. The caller has set `REFILLING`, and so
    /// has taken what was left of the old reserve.
    #[cold]
    fn refill(&self, old: Pages, bytes: usize) -> Option<Pages> {
        // Relaxed: see the type.
        let spare = self
            .in_use
            .load(Relaxed)
            .saturating_mul(GROWTH)
            .clamp(MIN_RESERVE, MAX_RESERVE);
        let pages = bytes.checked_add(spare).and_then(Pages::map);
        let rest = pages.and_then(|it| it.after(bytes)).unwrap_or_default();
        // Relaxed: see the type.
        self.left.store(rest.to_bits().unwrap_or(0), Relaxed);
        let unusable = rest.to_bits().is_none().then_some(rest);
        for pages in unusable.into_iter().chain([old]) {
            // SAFETY: these pages are not in the reserve, and were given to no one.
            unsafe { pages.unmap() };
        }
        pages
    }

    /// # Safety
    /// The pages came from `take`, and are not used again.
    unsafe fn give_back(&self, pages: Pages) {
        // Relaxed: see the type.
        self.in_use.fetch_sub(pages.bytes, Relaxed);
        // SAFETY: the caller's promise is the one that this needs.
        unsafe { pages.unmap() };
    }
}

static RESERVE: Reserve = Reserve::new();

/// Has `in_child` called in each forked child, where no thread is left to finish a refill.
pub fn on_fork(in_child: extern "C" fn()) {
    extern "C" fn forget_refill() {
        _ = RESERVE.replace(REFILLING, 0) || RESERVE.replace(STALLED, 0);
    }
    crate::os::unix::on_fork(forget_refill);
    crate::os::unix::on_fork(in_child);
}

fn in_whole_pages(layout: Layout) -> usize {
    // SAFETY: the call reads the auxiliary vector, which never changes.
    let page = unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize;
    layout
        .size()
        .next_multiple_of(page.max(SMALLEST_PAGE as usize))
}

/// Zeroed pages, which cost memory only once they are touched.
pub fn map_pages(layout: Layout) -> Option<NonNull<u8>> {
    RESERVE.take(in_whole_pages(layout))?.pointer()
}

/// # Safety
/// `start` came from `map_pages` with this layout, and is not used again.
pub unsafe fn unmap_pages(start: NonNull<u8>, layout: Layout) {
    let (start, bytes) = (start.as_ptr().expose_provenance(), in_whole_pages(layout));
    // SAFETY: the caller's promise is the one that this needs.
    unsafe { RESERVE.give_back(Pages { start, bytes }) };
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A multiple of every page size.
    const PIECE: usize = 64 << 10;

    fn spare(reserve: &Reserve) -> usize {
        Pages::from_bits(reserve.left.load(Relaxed)).bytes
    }

    #[test]
    fn threads_get_zeroed_pages_that_do_not_overlap() {
        let reserve = Reserve::new();
        let take_many = || {
            let take = |number: usize| {
                let bytes = PIECE * (1 + number % 5);
                let pages = reserve.take(bytes).unwrap();
                // SAFETY: the byte is the last of those that we were given.
                let last = unsafe { pages.pointer().unwrap().add(bytes - 1).replace(1) };
                assert_eq!(last, 0);
                Pages { bytes, ..pages }
            };
            Vec::from_iter((0..200).map(take))
        };
        let mut all = std::thread::scope(|pool| {
            let threads = [(); 4].map(|()| pool.spawn(take_many));
            threads.map(|it| it.join().unwrap()).concat()
        });
        all.sort_by_key(|it| it.start);
        assert!(
            all.windows(2)
                .all(|it| it[0].start + it[0].bytes <= it[1].start)
        );
        for pages in all {
            // SAFETY: the pages came from `take`, and the test is over.
            unsafe { reserve.give_back(pages) };
        }
        assert_eq!(reserve.in_use.load(Relaxed), 0);
    }

    #[test]
    fn the_reserve_is_seldom_refilled_and_is_in_proportion_to_what_is_in_use() {
        let (reserve, mut refills) = (Reserve::new(), 0);
        for taken in 0..4096 {
            refills += usize::from(spare(&reserve) == 0);
            reserve.take(PIECE).unwrap();
            assert!(spare(&reserve) <= (GROWTH * taken * PIECE).clamp(MIN_RESERVE, MAX_RESERVE));
        }
        assert_eq!(refills, 5);
    }

    #[test]
    fn threads_do_without_a_refill_that_is_frozen_until_it_goes_on() {
        let reserve = Reserve::new();
        reserve.left.store(REFILLING, Relaxed);
        assert_eq!(reserve.take(PIECE).unwrap().bytes, PIECE);
        assert_eq!(reserve.left.load(Relaxed), STALLED);
        assert_eq!(reserve.take(PIECE).unwrap().bytes, PIECE);
        reserve.refill(Pages::default(), PIECE).unwrap();
        assert_eq!(spare(&reserve), MIN_RESERVE);
    }
}
