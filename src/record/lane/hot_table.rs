//! A thread's hot call paths, whose calls are counted but mostly not timed.
//!
//! An untimed call has no frame and writes no event. All that says it is open is one word, the
//! thread's [`Place`] in its call tree. A push adds the phase to the place to find a slot, moves the
//! place, and adds to the slot's count. A pop moves the place back, to where its token says.
//!
//! The lane's own thread does all of that. The collector reads the counts, whoever switches a group
//! off closes its slots, and the watchdog looks at the place. These invariants hold:
//!
//! 1. Between events, the place is the node of the top frame, or a descendant that was reached
//!    through hot paths only. Each node on the way there is an open untimed call.
//! 2. A slot belongs to one node for as long as the lane has a thread, and its count only grows.
//! 3. A push or a pop needs no guard against signal handlers. A handler's calls are balanced, so they
//!    leave the place as they found it, and a count changes in a single instruction.
//!
//! `timevar/inline.h` and `timevar-lite` each have a copy of `push` and `pop`, and so know the first four
//! fields of the table. Programs keep that copy when the library changes, hence `HotTable::LAYOUT`.

use super::looks::Looks;
use crate::clock::Clock;
use crate::memory::Region;
use crate::phase::PhaseId;
use crate::record::fast::unlikely;
use crate::record::token::{Place, Token};
use crate::sync::{RelaxedWord, Word, add_constant, add_in_one_step};
use crate::time::Timestamp;
use crate::tree::Node;
use bytemuck::Zeroable;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// With a slot for every sum of a place and a phase, a slot that has the right place has the right phase
/// too. Only the pages in use cost memory.
const SLOTS: usize = if cfg!(loom) { 2 } else { 1 << 16 };
const MAX_PATHS: usize = if cfg!(loom) { 2 } else { 5120 };

/// A path whose own slot is taken has one of three others. Its key then holds the number of that
/// choice, in bits that no place has.
const CHOICES: u64 = 4;
const CHOICE_SHIFT: u32 = 16;
const CHOICE_DISTANCE: u64 = 16_411;
/// No place has this bit either, so no push comes to a slot whose key has it.
const CLOSED: u64 = 1 << 20;
const NOT_OF_TOKEN: u64 = CLOSED | (CHOICES - 1) << CHOICE_SHIFT;

/// A slot's counter holds its calls above this many low bits. Those count down, and a sample is due once
/// their top one is clear. One addition of a small number does both.
const COUNTDOWN_BITS: u32 = 16;
const IS_NOT_DUE: u64 = 1 << (COUNTDOWN_BITS - 1);
const ONE_CALL: i32 = (1 << COUNTDOWN_BITS) - 1;

/// A number of calls that wraps, so only differences between two have a meaning.
#[derive(Clone, Copy, Default, Zeroable)]
pub(in crate::record) struct CallCount(u64);

impl CallCount {
    /// The count after this many calls.
    pub fn of(calls: u64) -> Self {
        Self(calls)
    }

    pub fn since(self, earlier: Self) -> u64 {
        self.0.wrapping_sub(earlier.0) & (u64::MAX >> COUNTDOWN_BITS)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

#[derive(Clone, Copy)]
pub(in crate::record) struct HotSlot<'a> {
    /// The token of the path's untimed calls, or 0 if the slot is free. Its lower half is what the place
    /// must be for a push to come here.
    key: &'a Word,
    counter: &'a Word,
}

impl HotSlot<'_> {
    #[inline(always)]
    fn key(self) -> u64 {
        // Relaxed: `HotTable::paths` publishes the node, and a close publishes no other data.
        self.key.load(Relaxed)
    }

    #[inline(always)]
    fn token(self) -> Token {
        Token(self.key() & !NOT_OF_TOKEN)
    }

    #[inline(always)]
    fn counter(self) -> u64 {
        // Relaxed: a count publishes no other data.
        self.counter.load(Relaxed)
    }

    pub fn calls(self) -> CallCount {
        CallCount(self.counter() >> COUNTDOWN_BITS)
    }

    #[inline(always)]
    fn is_sample_due(self) -> bool {
        self.counter() & IS_NOT_DUE == 0
    }

    pub fn calls_until_sample(self) -> u16 {
        (self.counter() as u16).saturating_sub(IS_NOT_DUE as u16 - 1)
    }

    /// Makes a sample due after this many more calls.
    pub fn count_down_from(self, calls: u16) {
        let wanted = (IS_NOT_DUE as u16 - 1).saturating_add(calls);
        // An addition keeps any calls that a signal handler counts in between.
        add_in_one_step(
            self.counter,
            i32::from(wanted) - i32::from(self.counter() as u16),
        );
    }

    pub fn is_open(self) -> bool {
        self.key() & CLOSED == 0
    }

    /// Has the path's calls timed again. Any thread may do this.
    pub fn close(self) {
        let key = self.key();
        if key != 0 {
            // Relaxed: it publishes no other data. It fails only if the slot has been closed or freed.
            _ = (self.key).compare_exchange(key, key | CLOSED, Relaxed, Relaxed);
        }
    }
}

/// What an untimed push found.
#[derive(Clone, Copy)]
pub(crate) struct UntimedPush {
    pub token: Token,
    pub is_sample_due: bool,
}

#[derive(Zeroable)]
#[repr(C)]
pub(crate) struct HotTable {
    place: Word,
    /// One less than `SLOTS`. The C header has a stand-in with one slot, for threads that have no table.
    slot_mask: RelaxedWord,
    keys: [Word; SLOTS],
    counters: [Word; SLOTS],
    /// When the call that is being sampled began.
    sample_start: RelaxedWord,
    pub(in crate::record) looks: Looks,
    /// The indexes of the first `paths` slots that were taken.
    paths: Word,
    taken: [RelaxedWord; MAX_PATHS],
}

impl Default for HotTable {
    fn default() -> Self {
        Self {
            place: Word::default(),
            slot_mask: RelaxedWord::default(),
            keys: std::array::from_fn(|_| Word::default()),
            counters: std::array::from_fn(|_| Word::default()),
            sample_start: RelaxedWord::default(),
            looks: Looks::default(),
            paths: Word::default(),
            taken: std::array::from_fn(|_| RelaxedWord::default()),
        }
    }
}

#[inline(always)]
fn index_of(place: Place, phase: PhaseId, choice: u64) -> u16 {
    (place.to_bits() + u64::from(phase.0) + choice * CHOICE_DISTANCE) as u16
}

// What the lane's own thread does.
impl HotTable {
    /// It changes whenever a copy of `push` or `pop` would have to.
    pub const LAYOUT: u32 = 1;

    #[inline(always)]
    pub(in crate::record) fn place(&self) -> Place {
        // Relaxed: only the watchdog's flag can be news, and that publishes no other data.
        Place::from_bits(self.place.load(Relaxed))
    }

    /// This drops the watchdog's flag, if that was set just now. The thread is then not stalled, and
    /// the watchdog will set it again.
    #[inline(always)]
    pub(in crate::record) fn set_place(&self, place: Place) {
        // Relaxed: other threads use the place only as a hint, or after it has stood still.
        self.place.store(place.to_bits(), Relaxed);
    }

    #[inline(always)]
    pub(in crate::record) fn slot(&self, index: u16) -> HotSlot<'_> {
        let index = usize::from(index) % SLOTS;
        HotSlot {
            key: &self.keys[index],
            counter: &self.counters[index],
        }
    }

    /// Opens an untimed call, if the path is hot, has its own slot and is not due a sample.
    #[inline(always)]
    pub fn push(&self, phase: PhaseId) -> Option<Token> {
        let place = self.place();
        let slot = self.slot(index_of(place, phase, 0));
        let key = slot.key();
        let is_plain = key as u32 == place.to_bits() as u32 && !slot.is_sample_due();
        if !is_plain {
            unlikely();
            return None;
        }
        self.set_place(Token(key).place_within());
        add_constant::<ONE_CALL>(slot.counter);
        Some(Token(key))
    }

    /// Opens an untimed call, if the path is hot.
    #[inline]
    pub fn push_any(&self, phase: PhaseId) -> Option<UntimedPush> {
        let place = self.place();
        let choices = (0..CHOICES).map(|it| (it, self.slot(index_of(place, phase, it))));
        let mut taken = choices.take_while(|(_, slot)| slot.key() != 0);
        let (_, slot) = taken.find(|(choice, slot)| {
            u64::from(slot.key() as u32) == place.to_bits() | choice << CHOICE_SHIFT
        })?;
        let (token, is_sample_due) = (slot.token(), slot.is_sample_due());
        self.set_place(token.place_within());
        // The countdown stops once a sample is due, since it would take from the calls if it wrapped.
        add_in_one_step(slot.counter, ONE_CALL + i32::from(is_sample_due));
        Some(UntimedPush {
            token,
            is_sample_due,
        })
    }

    /// Closes the innermost untimed call, if `token` is its token and nothing else needs doing.
    #[inline(always)]
    pub fn pop(&self, token: Token) -> Option<()> {
        (self.place() == token.place_within()).then(|| self.set_place(token.place_around()))
    }

    /// As `pop`, for a signal handler that cannot take the slow path, because it interrupted that.
    pub fn pop_without_check_in(&self, token: Token) {
        let is_innermost = self.place().without_flags() == token.place_within().without_flags();
        if token.is_untimed() && is_innermost {
            self.set_place(token.place_around());
        }
    }

    #[inline(always)]
    pub fn set_sample_start(&self, start: Timestamp) {
        self.sample_start.set(start.0);
    }

    #[inline(always)]
    pub fn sample_start(&self) -> Timestamp {
        Timestamp(self.sample_start.get())
    }

    /// Lets pushes of `phase` open untimed calls with this token. Returns the index of the path's
    /// slot, unless there is no room for it.
    pub(in crate::record) fn open(&self, phase: PhaseId, token: Token) -> Option<u16> {
        let mut choices = (0..CHOICES).map(|it| (it, index_of(token.place_around(), phase, it)));
        let suits = |&(_, at): &(u64, u16)| [0, token.0].contains(&self.slot(at).token().0);
        let (choice, index) = choices.find(suits)?;
        let (slot, key) = (self.slot(index), token.0 | choice << CHOICE_SHIFT);
        if slot.key() == 0 {
            // Relaxed: the thread reads its own store.
            let paths = self.paths.load(Relaxed);
            self.taken.get(paths as usize)?.set(index.into());
            // Release: a collector that finds the slot also knows what its node is.
            self.paths.store(paths + 1, Release);
        }
        slot.count_down_from(0);
        self.slot_mask.set(SLOTS as u64 - 1);
        // Relaxed: the slot has been published.
        slot.key.store(key, Relaxed);
        Some(index)
    }
}

// What other threads do.
impl HotTable {
    /// Notes where the thread is, and sends its next push or pop to the slow path. Returns false if the
    /// thread has not answered the last such request, or has no hot paths.
    pub fn look(&self, now: impl FnOnce() -> Timestamp) -> bool {
        // Reading the place takes its cache line from the thread, so that is done only if need be.
        let place = self.looks.are_wanted().then(|| self.place());
        let Some(place) = place.filter(|place| !place.wants_check_in()) else {
            return false;
        };
        self.looks.add(place);
        let (old, new) = (place.to_bits(), place.with_check_in().to_bits());
        // Relaxed: the flag publishes no other data. `still_since` knows an old time when it sees one.
        let exchanged = self.place.compare_exchange(old, new, Relaxed, Relaxed);
        // The time is read after the flag is set, so it is never too early, even if we are pre-empted.
        if exchanged.is_ok() {
            self.looks.set_flagged_at(now());
        }
        true
    }

    /// A time since which the thread has made no push or pop, if one is known. `last_seen` is the
    /// latest timestamp that it took. Every check-in takes one, so an answered request is older.
    pub(in crate::record) fn still_since(&self, last_seen: Timestamp) -> Option<Timestamp> {
        let time = self.looks.flagged_at();
        (self.place().wants_check_in() && last_seen.is_before(time)).then_some(time)
    }

    fn taken_slots(&self) -> impl Iterator<Item = HotSlot<'_>> {
        // Acquire: pairs with `open`.
        let taken = self.taken.iter().take(self.paths.load(Acquire) as usize);
        taken.map(|index| self.slot(index.get() as u16))
    }

    /// Each path that has ever been hot.
    pub(super) fn paths(&self) -> impl Iterator<Item = (Node, HotSlot<'_>)> {
        let with_node = |slot: HotSlot<'_>| slot.token().place_within().node();
        (self.taken_slots()).filter_map(move |slot| Some((with_node(slot)?, slot)))
    }

    /// What an untimed push and pop cost together, as timed on a table of its own.
    pub fn call_cost_ns(clock: &Clock) -> Option<f64> {
        let (tables, phase) = (Region::<Self>::zeroed(1)?, PhaseId::OTHER);
        let [around, within] = [0, 1].map(|node| Place::new(Node(node), 0));
        let table = tables.first()?;
        let slot = table.slot(table.open(phase, Token::untimed(around, within)?)?);
        table.set_place(around);
        Some(clock.cost_ns(|| match table.push(phase) {
            Some(token) => _ = table.pop(token),
            None => slot.count_down_from(i16::MAX as u16),
        }))
    }

    /// Forgets all paths. The lane has no thread.
    pub(super) fn clear(&self) {
        // Relaxed, all: the lane's status hands them to the next thread.
        for slot in self.taken_slots() {
            slot.key.store(0, Relaxed);
            slot.counter.store(0, Relaxed);
        }
        self.paths.store(0, Relaxed);
        self.looks.set_wanted(false);
    }
}
