//! The state by which a marked lock shares each wait among those who held it meanwhile.
//!
//! While nobody contends, a mark only counts its users, and reads no clock. Otherwise each holder adds the
//! time since the lock last changed hands to a sum for its phase, as it lets go. A waiter notes those sums
//! when it arrives, and takes their growth when it leaves.
//!
//! Every access is Relaxed. A mutex orders its holders itself, and a race with a waiter that is just
//! arriving can only move a moment's time, since the shares are cut to fit the wait.

use crate::phase::PhaseId;
use crate::time::{Ticks, Timestamp};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU64};

/// The last is shared by all phases that come too late for one of their own.
const HOLDERS: usize = 8;
const REMEMBERED_RELEASES: usize = 16;
const ONE_RELEASE: u64 = 1 << 32;

/// All zeros is a mark that has not been used.
#[derive(Debug)]
pub(crate) struct Contention {
    /// How many hold the lock or wait for it, and above that, how often it was released to a waiter.
    state: AtomicU64,
    /// When the time begins that no holder has been charged for.
    since: AtomicU64,
    /// When a second user last arrived.
    contended_at: AtomicU64,
    /// One more than each holder's phase, and the ticks for which it has kept others waiting.
    holders: [AtomicU16; HOLDERS],
    held: [AtomicU64; HOLDERS],
    /// Which holder made each of the latest releases.
    releasers: [AtomicU8; REMEMBERED_RELEASES],
}

/// The state that a user found when it arrived.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival(u64);

impl Arrival {
    #[inline(always)]
    pub fn has_company(self) -> bool {
        self.0 as u32 != 0
    }

    #[inline(always)]
    fn releases(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// What a user that may have to wait notes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WaitStart {
    pub at: Timestamp,
    /// The part of the hold in progress that came before.
    earlier: Ticks,
    held: [u64; HOLDERS],
}

/// A wait's length, and the part of it that each holder had.
pub(crate) type Shares = (Ticks, [(PhaseId, Ticks); HOLDERS]);

impl Contention {
    pub const fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            since: AtomicU64::new(0),
            contended_at: AtomicU64::new(0),
            holders: [const { AtomicU16::new(0) }; HOLDERS],
            held: [const { AtomicU64::new(0) }; HOLDERS],
            releasers: [const { AtomicU8::new(0) }; REMEMBERED_RELEASES],
        }
    }

    #[inline(always)]
    pub fn arrive(&self) -> Arrival {
        Arrival(self.state.fetch_add(1, Relaxed))
    }

    /// For a user that gives up, or that lets go with nobody waiting.
    #[inline(always)]
    pub fn leave(&self) {
        self.state.fetch_sub(1, Relaxed);
    }

    #[inline(always)]
    pub fn users(&self) -> u32 {
        self.state.load(Relaxed) as u32
    }

    #[inline(always)]
    pub fn releases_since(&self, arrival: Arrival) -> u32 {
        (Arrival(self.state.load(Relaxed)).releases()).wrapping_sub(arrival.releases())
    }

    pub fn begin_wait(&self, arrival: Arrival, now: Timestamp) -> WaitStart {
        if arrival.0 as u32 == 1 {
            self.since.store(now.0, Relaxed);
            self.contended_at.store(now.0, Relaxed);
        }
        WaitStart {
            at: now,
            earlier: now.since(Timestamp(self.since.load(Relaxed))),
            held: self.held.each_ref().map(|it| it.load(Relaxed)),
        }
    }

    /// For a holder in `phase` that lets go while others use the lock. If it `joined` a hold that was going on,
    /// as a second reader does, it is charged only from then, and the earlier holder's time runs on.
    pub fn release(&self, phase: PhaseId, joined: Option<Timestamp>, now: Timestamp) {
        let take = |holder: &AtomicU16| {
            let known = holder.compare_exchange(0, phase.0 + 1, Relaxed, Relaxed);
            known.is_ok() || known == Err(phase.0 + 1)
        };
        let index = self.holders[..HOLDERS - 1]
            .iter()
            .position(take)
            .unwrap_or(HOLDERS - 1);
        let joined = joined.filter(|&it| !it.is_before(Timestamp(self.since.load(Relaxed))));
        let time = now.since(joined.unwrap_or_else(|| Timestamp(self.since.swap(now.0, Relaxed))));
        self.held[index].fetch_add(time.to_bits(), Relaxed);
        let before = Arrival(self.state.fetch_add(ONE_RELEASE - 1, Relaxed));
        self.releasers[before.releases() as usize % REMEMBERED_RELEASES]
            .store(index as u8, Relaxed);
    }

    /// Notes that a waiter has got the lock. The time in which it was free is nobody's.
    pub fn hand_over(&self, now: Timestamp) {
        self.since.store(now.0, Relaxed);
    }

    /// `start` is `None` for a user that came first, and was overtaken on its way to the lock.
    pub fn shares(&self, arrival: Arrival, start: Option<&WaitStart>, now: Timestamp) -> Shares {
        let releaser = &self.releasers[arrival.releases() as usize % REMEMBERED_RELEASES];
        let first = usize::from(releaser.load(Relaxed)) % HOLDERS;
        let length =
            now.since(start.map_or(Timestamp(self.contended_at.load(Relaxed)), |it| it.at));
        let mut held = [Ticks::ZERO; HOLDERS];
        if let Some(start) = start {
            let growth = |at: usize| self.held[at].load(Relaxed).wrapping_sub(start.held[at]);
            held = std::array::from_fn(|at| Ticks::from_bits(growth(at)).max(Ticks::ZERO));
            // If the first holder is forgotten, its earlier time matters only if it is the longest.
            let is_remembered = self.releases_since(arrival) as usize <= REMEMBERED_RELEASES;
            let longest = (0..HOLDERS)
                .max_by_key(|&at| held[at])
                .filter(|_| !is_remembered);
            let first = &mut held[longest.unwrap_or(first)];
            *first = (*first - start.earlier).max(Ticks::ZERO);
        } else {
            held[first] = length;
        }
        let sum: f64 = held.iter().map(|it| it.as_f64()).sum();
        let fit = (length.as_f64() / sum.max(1.0)).min(1.0);
        let phase = |at: usize| self.holders[at].load(Relaxed).checked_sub(1).map(PhaseId);
        let share = |at| (phase(at).unwrap_or(PhaseId::OTHER), held[at].times(fit));
        (length, std::array::from_fn(share))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]

        /// Each user is a pause before it arrives, a phase and a hold. They get the lock in turn, a tick late.
        #[test]
        fn each_wait_is_shared_as_the_holds_overlap_it(
            users in prop::collection::vec((1..40u64, 10..15u16, 1..30u64), 1..16),
        ) {
            let (mut events, mut holds, mut arrival, mut free_at) = (Vec::new(), Vec::new(), 0, 0);
            for (user, &(pause, phase, hold)) in users.iter().enumerate() {
                // No two events fall together, since each kind has its own remainder.
                arrival += 4 * pause;
                let start = if arrival > free_at { arrival + 1 } else { free_at + 3 };
                free_at = start + 4 * hold + 1;
                events.extend([(arrival, user, 0), (start, user, 1), (free_at, user, 2)]);
                holds.push((phase, start, free_at));
            }
            events.sort();
            let (mark, mut waiting) = (Contention::new(), vec![None; users.len()]);
            for (time, user, step) in events {
                let now = Timestamp(time);
                match (step, waiting[user]) {
                    (0, _) => {
                        let arrival = mark.arrive();
                        waiting[user] = arrival.has_company().then(|| (arrival, mark.begin_wait(arrival, now)));
                    }
                    (1, Some((arrival, start))) => {
                        let (length, shares) = mark.shares(arrival, Some(&start), now);
                        mark.hand_over(now);
                        prop_assert_eq!(length, now - start.at);
                        for phase in 10..15 {
                            let own = holds.iter().filter(|it| it.0 == phase);
                            let truth: u64 = own.map(|it| it.2.min(time).saturating_sub(it.1.max(start.at.0))).sum();
                            let found: Ticks = shares.iter().filter(|it| it.0.0 == phase).map(|it| it.1).sum();
                            // A waiter that arrives while the lock changes hands may misplace that gap.
                            prop_assert!(found.to_bits().abs_diff(truth) <= 3, "{found:?} for {truth}");
                        }
                    }
                    (2, _) if mark.users() > 1 => mark.release(PhaseId(users[user].1), None, now),
                    (2, _) => mark.leave(),
                    _ => {}
                }
            }
            prop_assert_eq!(mark.users(), 0);
        }
    }
}
