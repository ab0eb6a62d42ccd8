//! A lane's two tallies. The writer and the reader each fold into their own, and the reader gets at
//! the writer's by swapping the two. The writer never has to wait for that.
//!
//! A swap fails while the writer is folding. On a crowded machine a thread may be pre-empted there
//! for a long time, and be back in another fold when the reader next looks. So the reader can leave
//! a request. The writer then folds the rest of its ring, copies its stack, and does the swap itself.

use crate::fold::{OpenFrame, Tally};
use crate::memory::MappedList;
use crate::sync::{Exclusive, RelaxedWord, Word};
use crate::time::Timestamp;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

// The bits of `Tallies::state`.
/// The index of the writer's side.
const SIDE: u64 = 1;
const FOLDING: u64 = 2;
/// The reader has asked the writer to swap, and leaves its own side alone until it withdraws that.
const REQUESTED: u64 = 4;
/// The writer has swapped as it was asked to.
const HANDED_OVER: u64 = 8;

pub(in crate::record) struct TallySide {
    pub tally: Tally,
    /// The writer's stack and its latest timestamp, as they were when it handed this side over.
    pub open_frames: MappedList<OpenFrame>,
    pub last_stamp: Timestamp,
}

pub(in crate::record) struct Tallies {
    sides: [Exclusive<TallySide>; 2],
    state: Word,
    /// How often the sides have been swapped.
    swaps: RelaxedWord,
    /// A run has one collector, so this is never contended. It lets the compiler see that too.
    reader: Mutex<()>,
}

impl Tallies {
    pub(super) fn new(max_nodes: usize, max_frames: usize, ns_per_tick: f64) -> Option<Self> {
        let side = || {
            Some(Exclusive::new(TallySide {
                tally: Tally::new(max_nodes, ns_per_tick)?,
                open_frames: MappedList::with_first_pages(max_frames)?,
                last_stamp: Timestamp::default(),
            }))
        };
        Some(Self {
            sides: [side()?, side()?],
            state: Word::new(0),
            swaps: RelaxedWord::default(),
            reader: Mutex::new(()),
        })
    }

    /// Gives `work` the writer's side, and returns its result and the side's index. The side stays
    /// the writer's until `end_fold`.
    pub(super) fn begin_fold<R>(&self, work: impl FnOnce(&mut TallySide) -> R) -> Option<(R, u64)> {
        // Acquire: pairs with `ReadersTally::swap`, for what the reader did to this side.
        let state = self.state.fetch_or(FOLDING, Acquire);
        let side = state & SIDE;
        // SAFETY: we set the flag, which keeps out both a swap and a second fold.
        (state & FOLDING == 0).then(|| (work(unsafe { self.sides[side as usize].get() }), side))
    }

    pub(super) fn end_fold(&self) {
        // Release: hands the folded events to `ReadersTally::swap`.
        self.state.fetch_and(!FOLDING, Release);
    }

    pub(super) fn with_writers<R>(&self, work: impl FnOnce(&mut Tally) -> R) -> Option<R> {
        let (result, _) = self.begin_fold(|side| work(&mut side.tally))?;
        self.end_fold();
        Some(result)
    }

    /// A number that changes soon after the writer gets an empty side.
    #[inline(always)]
    pub fn swaps(&self) -> u64 {
        self.swaps.get()
    }

    pub fn is_folding(&self) -> bool {
        // Relaxed: it is only a hint, which an exchange confirms.
        self.state.load(Relaxed) & FOLDING != 0
    }

    #[inline(always)]
    pub fn is_handover_requested(&self) -> bool {
        // Relaxed: it is only a hint, which an exchange confirms.
        self.state.load(Relaxed) & REQUESTED != 0
    }

    /// Has `complete` finish the writer's side, and gives that to the reader if it still asks for it.
    pub(super) fn hand_over(&self, complete: impl FnOnce(&mut TallySide)) {
        let Some(((), side)) = self.begin_fold(complete) else {
            return;
        };
        let (asked, given) = (side | FOLDING | REQUESTED, side ^ SIDE | HANDED_OVER);
        // Release: gives up our side to `for_reader`. The next `begin_fold` takes over the other.
        let exchanged = self.state.compare_exchange(asked, given, Release, Relaxed);
        match exchanged {
            Ok(_) => self.swaps.add(1),
            Err(_) => self.end_fold(),
        }
    }

    /// The reader's side. Any request that the reader had left is withdrawn.
    pub fn for_reader(&self) -> ReadersTally<'_> {
        let turn = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        // Relaxed: only the reader makes requests, so it cannot miss that there was one.
        let mut state = self.state.load(Relaxed);
        if state & (REQUESTED | HANDED_OVER) != 0 {
            // Acquire: pairs with `hand_over`, for the side that the writer gave up.
            state = self.state.fetch_and(SIDE | FOLDING, Acquire);
        }
        ReadersTally {
            tallies: self,
            side: state & SIDE ^ SIDE,
            was_handed_over: state & HANDED_OVER != 0,
            _turn: turn,
        }
    }
}

/// The right to use the reader's side.
pub(in crate::record) struct ReadersTally<'a> {
    tallies: &'a Tallies,
    side: u64,
    /// This side is one that the writer completed in answer to the last request.
    pub was_handed_over: bool,
    _turn: MutexGuard<'a, ()>,
}

impl ReadersTally<'_> {
    pub fn side(&mut self) -> &mut TallySide {
        // SAFETY: the writer keeps to the other side. It swaps only on request, and making a request
        // uses this value up.
        unsafe { self.tallies.sides[self.side as usize].get() }
    }

    /// Takes the writer's side in exchange for ours. It fails while the writer is folding.
    pub fn swap(&mut self) -> bool {
        let (state, ours, theirs) = (&self.tallies.state, self.side, self.side ^ SIDE);
        // Release: gives up our side. Acquire: takes over the writer's.
        let exchanged = state.compare_exchange(theirs, ours, AcqRel, Relaxed);
        self.side = if exchanged.is_ok() { theirs } else { ours };
        self.tallies.swaps.add(exchanged.is_ok().into());
        exchanged.is_ok()
    }

    /// Asks a writer that is folding to swap once it is done. Our side must be empty.
    pub fn request_handover(self) {
        let (state, folding) = (&self.tallies.state, self.side ^ SIDE | FOLDING);
        // Release: gives up our side. If the fold has ended meanwhile, the next swap will do.
        let _ = state.compare_exchange(folding, folding | REQUESTED, Release, Relaxed);
    }
}
