//! A lane's two tallies. The writer and the reader each fold into their own, and the reader gets
//! at the writer's by trading with it, which the writer never has to wait for.

use crate::fold::Tally;
use crate::sync::{Turns, Word};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The index of the writer's tally.
const SIDE: u64 = 1;
const FOLDING: u64 = 2;

pub(super) struct Tallies {
    sides: [Turns<Tally>; 2],
    state: Word,
}

impl Tallies {
    pub fn new(nodes: usize, ns_per_tick: f64) -> Option<Self> {
        let side = || Tally::new(nodes, ns_per_tick).map(Turns::new);
        Some(Self { sides: [side()?, side()?], state: Word::new(0) })
    }

    /// # Safety
    /// Only the lane's writer calls this, and not from within `work`.
    pub unsafe fn with_writers<R>(&self, work: impl FnOnce(&mut Tally) -> R) -> R {
        // Acquire: pairs with `trade`, for what the reader did to this tally.
        let state = self.state.fetch_or(FOLDING, Acquire);
        // SAFETY: the flag holds off a trade, so this side stays the writer's.
        let result = unsafe { self.sides[(state & SIDE) as usize].with(work) };
        // Release: hands the folded events to `trade`.
        self.state.store(state, Release);
        result
    }

    /// # Safety
    /// Only the lane's reader calls this, and it does not trade within `work`.
    pub unsafe fn with_readers<R>(&self, work: impl FnOnce(&mut Tally) -> R) -> R {
        // Relaxed: only the reader changes sides.
        let side = !self.state.load(Relaxed) & SIDE;
        // SAFETY: the writer keeps to the other side.
        unsafe { self.sides[side as usize].with(work) }
    }

    /// Fails while the writer is folding.
    ///
    /// # Safety
    /// Only the lane's reader calls this.
    pub unsafe fn trade(&self) -> bool {
        // Relaxed: only the reader changes sides.
        let side = self.state.load(Relaxed) & SIDE;
        // Release: gives up the reader's tally. Acquire: takes over the writer's.
        self.state.compare_exchange(side, side ^ SIDE, AcqRel, Relaxed).is_ok()
    }
}
