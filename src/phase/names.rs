//! A fixed table that gives each name a small number, with no lock and no allocator, so that a
//! phase can be named for the first time inside a signal handler.
//!
//! Any thread may add or read. An entry never changes once it is published. Threads that race to add one
//! name all get the same number, and the entries that the losers filled are left unused.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use timevar_profile::raw::truncated;

/// Longer names are cut here, at a character's edge.
pub(crate) const MAX_NAME_BYTES: usize = 1024;

struct Entry {
    /// Offset in the text (32 bits), length (16), family (8) and a bit that says it is set.
    place: AtomicU64,
    /// One more than the index of the next entry with this hash.
    next: AtomicU32,
}

pub(super) struct Names<const COUNT: usize, const BYTES: usize> {
    chains: [AtomicU32; COUNT],
    entries: [Entry; COUNT],
    entries_used: AtomicUsize,
    text: UnsafeCell<[u8; BYTES]>,
    text_used: AtomicUsize,
}

// SAFETY: each range of `text` is handed to one writer, and only read once `place` publishes it.
unsafe impl<const COUNT: usize, const BYTES: usize> Sync for Names<COUNT, BYTES> {}

#[derive(Clone, Copy)]
pub(super) enum Case {
    Exact,
    Any,
}

impl<const COUNT: usize, const BYTES: usize> Names<COUNT, BYTES> {
    pub const fn new() -> Self {
        Self {
            chains: [const { AtomicU32::new(0) }; COUNT],
            entries: [const {
                Entry {
                    place: AtomicU64::new(0),
                    next: AtomicU32::new(0),
                }
            }; COUNT],
            entries_used: AtomicUsize::new(0),
            text: UnsafeCell::new([0; BYTES]),
            text_used: AtomicUsize::new(0),
        }
    }

    /// The index of `name`, or `None` if it is new and the table is full. Equal names are different
    /// entries if their `family` differs; a phase's family is its group.
    pub fn intern(&self, family: u8, name: &str, case: Case) -> Option<usize> {
        let name = truncated(name, MAX_NAME_BYTES);
        let chain = &self.chains[hash(name) % COUNT];
        let mut added = None;
        // Acquire: pairs with the exchange below, for the links of every entry in the chain.
        let mut first = chain.load(Acquire);
        loop {
            if let Some(index) = self.find(first, family, name, case) {
                return Some(index);
            }
            let index = added.or_else(|| self.add(family, name))?;
            added = Some(index);
            // Relaxed: the exchange publishes it.
            self.entries[index].next.store(first, Relaxed);
            // Release: publishes the entry. Acquire: as for `first`.
            match chain.compare_exchange(first, index as u32 + 1, AcqRel, Acquire) {
                Ok(_) => return Some(index),
                Err(newer) => first = newer,
            }
        }
    }

    fn find(&self, mut link: u32, family: u8, name: &str, case: Case) -> Option<usize> {
        loop {
            let index = (link as usize).checked_sub(1)?;
            let (its_family, its_name) = self.get(index)?;
            let same = match case {
                Case::Exact => its_name == name,
                Case::Any => its_name.eq_ignore_ascii_case(name),
            };
            if same && its_family == family {
                return Some(index);
            }
            // Relaxed: it was published with the chain.
            link = self.entries[index].next.load(Relaxed);
        }
    }

    fn add(&self, family: u8, name: &str) -> Option<usize> {
        let offset = reserve(&self.text_used, name.len(), BYTES)?;
        let index = reserve(&self.entries_used, 1, COUNT)?;
        // SAFETY: `reserve` gave this call alone a range that lies within `text`.
        unsafe {
            self.text
                .get()
                .cast::<u8>()
                .add(offset)
                .copy_from(name.as_ptr(), name.len())
        };
        let place = (offset as u64) << 32 | (name.len() as u64) << 16 | u64::from(family) << 8 | 1;
        // Release: publishes the text to `get`.
        self.entries[index].place.store(place, Release);
        Some(index)
    }

    /// How many entries have been handed out. The latest may not be filled yet.
    pub fn len(&self) -> usize {
        // Relaxed: `get` checks each entry.
        self.entries_used.load(Relaxed)
    }

    pub fn get(&self, index: usize) -> Option<(u8, &str)> {
        // Acquire: pairs with `add`, for the text.
        let place = self.entries.get(index)?.place.load(Acquire);
        let (offset, len) = ((place >> 32) as usize, usize::from((place >> 16) as u16));
        // SAFETY: `add` copied a whole `str` to this range, which is never written again.
        let name = unsafe {
            str::from_utf8_unchecked(std::slice::from_raw_parts(
                self.text.get().cast::<u8>().add(offset),
                len,
            ))
        };
        (place != 0).then_some(((place >> 8) as u8, name))
    }
}

fn reserve(used: &AtomicUsize, amount: usize, capacity: usize) -> Option<usize> {
    // Relaxed: only hands out distinct ranges.
    used.fetch_update(Relaxed, Relaxed, |used| {
        Some(used + amount).filter(|&end| end <= capacity)
    })
    .ok()
}

/// FNV-1a, changed so that upper and lower case give the same hash.
fn hash(name: &str) -> usize {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte | 0x20)).wrapping_mul(0x0100_0193);
    let hash = name.bytes().fold(0x811c_9dc5, step);
    (hash ^ hash >> 16) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_still_finds_what_it_holds() {
        let names = Names::<3, 64>::new();
        let intern = |family, name| names.intern(family, name, Case::Exact);
        assert_eq!(
            [intern(0, "a"), intern(0, "A"), intern(1, "a")],
            [Some(0), Some(1), Some(2)]
        );
        assert_eq!([intern(0, "b"), intern(0, "A")], [None, Some(1)]);
        assert_eq!([names.get(2), names.get(3)], [Some((1, "a")), None]);
    }

    #[test]
    fn long_names_are_cut_between_characters() {
        let names = Names::<2, 2048>::new();
        names.intern(0, &"€".repeat(400), Case::Exact);
        assert_eq!(names.get(0), Some((0, &*"€".repeat(341))));
    }

    #[test]
    fn racing_threads_agree_on_every_number() {
        let names = Names::<4096, 65536>::new();
        let all = || {
            (0..500)
                .map(|n| names.intern(0, &n.to_string(), Case::Exact).unwrap())
                .collect()
        };
        let seen: [Vec<_>; 4] =
            std::thread::scope(|s| [(); 4].map(|()| s.spawn(all)).map(|t| t.join().unwrap()));
        assert!(seen.iter().all(|numbers| *numbers == seen[0]));
        assert_eq!(names.get(seen[0][499]), Some((0, "499")));
    }
}
