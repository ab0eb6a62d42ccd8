//! A fixed number of slots, which any thread or signal handler fills and a reader empties. Nobody waits.

use super::Region;
use bytemuck::Zeroable;
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const EMPTY: u8 = 0;
/// Whoever set this has the slot to itself.
const TAKEN: u8 = 1;
const FULL: u8 = 2;

pub(crate) struct Mailbox<T> {
    states: Region<AtomicU8>,
    slots: Region<UnsafeCell<T>>,
}

// SAFETY: only the thread that has made a slot's state `TAKEN` uses that slot.
unsafe impl<T: Send> Sync for Mailbox<T> {}

impl<T: Zeroable + Default> Mailbox<T> {
    pub fn new(slots: usize) -> Option<Self> {
        Some(Self {
            states: Region::zeroed(slots)?,
            slots: Region::zeroed(slots)?,
        })
    }

    fn try_use(&self, index: usize, [from, to]: [u8; 2], work: impl FnOnce(&mut T)) -> bool {
        let state = &self.states[index];
        // Acquire: pairs with the Release of whoever last had the slot. Relaxed: nothing is read after those.
        let is_ours = state.load(Relaxed) == from
            && state
                .compare_exchange(from, TAKEN, Acquire, Relaxed)
                .is_ok();
        if is_ours {
            // SAFETY: this thread has made the state `TAKEN`.
            work(unsafe { &mut *self.slots[index].get() });
            // Release: hands the slot on.
            state.store(to, Release);
        }
        is_ours
    }

    /// Fills the first empty slot, so that few pages are ever touched. Returns the part of all slots that
    /// were in use before it, or `None` if they all were.
    pub fn post(&self, mut fill: impl FnMut(&mut T)) -> Option<f32> {
        let index =
            (0..self.states.len()).find(|&it| self.try_use(it, [EMPTY, FULL], &mut fill))?;
        Some(index as f32 / self.states.len() as f32)
    }

    pub fn has_mail(&self) -> bool {
        // Relaxed: it is only a hint.
        self.states.iter().any(|state| state.load(Relaxed) == FULL)
    }

    /// Empties the full slots, in no particular order.
    pub fn drain(&self, mut take: impl FnMut(&mut T)) {
        for index in 0..self.states.len() {
            self.try_use(index, [FULL, EMPTY], &mut take);
        }
    }
}

#[cfg(all(test, not(loom)))]
#[test]
fn each_letter_that_finds_room_is_taken_once_and_whole() {
    let (mailbox, mut taken) = (Mailbox::<[u64; 4]>::new(8).unwrap(), 0);
    let mut take = |letter: &mut [u64; 4]| {
        assert_eq!(*letter, [letter[0]; 4]);
        taken += letter[0];
    };
    let post = |number: &u64| mailbox.post(|letter| *letter = [*number; 4]).is_some();
    let posted: u64 = std::thread::scope(|scope| {
        let writers = [(); 3].map(|()| scope.spawn(|| (0..200_000).filter(post).sum::<u64>()));
        while !writers.iter().all(|it| it.is_finished()) {
            mailbox.drain(&mut take);
        }
        writers.map(|it| it.join().unwrap()).iter().sum()
    });
    mailbox.drain(&mut take);
    assert!(posted > 0 && posted == taken && !mailbox.has_mail());
}
