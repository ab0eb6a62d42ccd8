//! The units of a thread at rest. It is too late to begin measuring a unit once it has turned out slow,
//! so each begins with a cheap reading, the *mark*. A slow one ends with a full reading. The reading
//! that begins a rest is its first mark.

use super::meter::CpuMeter;
use crate::clock::CpuStamp;
use crate::fold::CauseTotals;
use crate::os::Usage;
use crate::phase::PhaseId;
use crate::record::lane::LaneOwner;
use crate::time::{Ticks, Timestamp};

/// A reading follows this many marks, so that a slow unit's causes are not lost among those of the guesses.
const MARKS_PER_READING: u32 = 48;
/// A unit is slow if it is among this many slowest of its kind so far. The count starts afresh after
/// the second number of units, so about one in 35 is slow.
const SLOWEST: usize = 10;
const RANKED: u32 = 2048;

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub usage: Option<Usage>,
    /// The time, less all the waiting that had been charged by then.
    stamp: Timestamp,
    cpu_time: CpuStamp,
    /// What had been charged by then.
    off_cpu: Ticks,
    causes: CauseTotals,
    /// How far the rest's guesses until then may be out.
    pub error: f32,
}

#[derive(Default)]
pub(super) struct Marks {
    /// A gap has been guessed since the latest mark or reading.
    pub is_stale: bool,
    /// The number that have been taken during this rest.
    taken: u32,
    /// About how far the waiting may be out that was guessed since a unit last began.
    pub error: Ticks,
    /// The same for the pre-empted part of that waiting.
    pub cause_error: Ticks,
    /// The parts of those two that are from before the latest mark, which no reading can take away.
    earlier_errors: (Ticks, Ticks),
    pub latest: Option<Mark>,
    ranked: u32,
    /// The longest lengths by kind of unit. Kinds that share a place are ranked together.
    longest: [[Ticks; SLOWEST]; 8],
}

impl Marks {
    #[inline]
    pub fn need_reading(&self) -> bool {
        self.taken >= MARKS_PER_READING
    }

    pub fn begin_rest(&mut self, mark: Mark) {
        (self.latest, self.earlier_errors) = (Some(mark), (self.error, self.cause_error));
    }

    pub fn end_rest(&mut self) -> Option<Mark> {
        (self.is_stale, self.taken) = (false, 0);
        self.latest.take()
    }

    /// Notes the length of a unit, and returns whether it is slow for its kind and at least `least`.
    #[inline]
    pub fn is_slow(&mut self, kind: PhaseId, length: Ticks, least: Ticks) -> bool {
        if length < least {
            return false;
        }
        self.ranked = (self.ranked + 1) % RANKED;
        if self.ranked == 0 {
            self.longest = Default::default();
        }
        let last_place = self.longest[usize::from(kind.0) % 8].iter_mut().min();
        let beaten = last_place.filter(|it| **it < length);
        beaten.map(|it| *it = length).is_some()
    }
}

impl CpuMeter {
    /// Returns how far the waiting of any units that are open around the new one may be out so far.
    #[inline]
    pub fn begin_unit(&mut self, owner: LaneOwner) -> Ticks {
        if self.marks.is_stale {
            self.take_mark(owner);
        }
        (self.marks.cause_error, self.marks.earlier_errors) = Default::default();
        std::mem::take(&mut self.marks.error)
    }

    /// Whether enough is known of the causes in a unit of this length, which ends now, to give them.
    #[inline]
    pub fn knows_causes(&self, length: Ticks) -> bool {
        self.marks.cause_error.0 <= length.0 / 4
    }

    pub(super) fn mark_at(
        &self,
        (now, cpu_time): (Timestamp, CpuStamp),
        usage: Option<Usage>,
    ) -> Mark {
        Mark {
            usage,
            stamp: self.cpu_time_at(now),
            cpu_time,
            off_cpu: self.off_cpu,
            causes: self.causes.totals,
            error: self.routine.error,
        }
    }

    /// The waiting from `mark` to the checkpoint at `now` that has not been charged.
    pub(super) fn lacking_since(&self, owner: LaneOwner, mark: Mark, now: Timestamp) -> Ticks {
        let cpu_clock = owner.lane().context.cpu_clock;
        let on_cpu = cpu_clock.between((mark.cpu_time, self.checkpoint.1), self.rate);
        now - mark.stamp - on_cpu - self.off_cpu
    }

    /// Makes the thread's totals since `mark` true, for the unit that is open. They lack some waiting, of
    /// which a last gap may hold any part. If the thread slept, its pre-empted time may be out by `doubt`.
    pub(super) fn correct_unit(
        &mut self,
        mark: Mark,
        (lacking, last_gap): (Ticks, Ticks),
        (never_slept, doubt): (bool, Ticks),
    ) {
        self.off_cpu += lacking;
        (self.causes).restate_since(mark.causes, self.off_cpu - mark.off_cpu, never_slept);
        let since_mark = self.marks.cause_error - self.marks.earlier_errors.1;
        (self.marks.error, self.marks.cause_error) = self.marks.earlier_errors;
        if !never_slept {
            self.marks.cause_error += doubt.min(since_mark + last_gap);
        }
    }

    #[inline(never)]
    fn take_mark(&mut self, owner: LaneOwner) {
        (self.marks.is_stale, self.marks.latest) = (false, None);
        self.marks.taken += 1;
        let clock = &owner.lane().context.clock;
        let (before, checkpoint) = (clock.stamp(), self.checkpoint);
        let usage = self.causes.is_on().then(|| clock.source().usage());
        let read_at = self.read_cpu_clock(owner);
        let (now, cpu_time) = std::mem::replace(&mut self.checkpoint, checkpoint);
        // A mark that was pre-empted would keep that waiting out of its unit.
        if read_at.is_some() && self.is_quick_for_causes(now.since(before)) {
            self.marks.latest = Some(self.mark_at((now, cpu_time), usage.flatten()));
        }
        self.budget
            .spend(self.own_part_of(now.since(before)), self.rate);
        if self.budget.is_overdrawn(now) {
            self.stop_resting();
        }
    }
}
