//! The meter's part in a rest, which `routine` describes: ending gaps by guesses, and the reading that
//! corrects those.

use super::causes::KernelCounts;
use super::gaps::Gap;
use super::meter::{CpuMeter, CpuReading, READ_TRIES};
use super::routine::Correction;
use crate::event::{Addition, Quantity};
use crate::record::lane::LaneOwner;
use crate::time::{Ticks, Timestamp};
use crate::tree::Node;

/// What the clocks say at the end of a rest.
struct Reading {
    now: Timestamp,
    took: Ticks,
    counts: Option<KernelCounts>,
    /// The waiting during the rest that has not been charged. It is negative if too much was guessed.
    lacking: Ticks,
}

impl CpuMeter {
    /// As `end_long_gap`, for a thread that is resting. Its caches are usually cold, so the usual way
    /// through here is kept short.
    #[inline]
    pub fn end_gap_at_rest(
        &mut self,
        owner: LaneOwner,
        (node, now): (Node, Timestamp),
        (reading, is_in_unit): (CpuReading, bool),
        charge: &mut impl FnMut(Addition),
    ) -> Timestamp {
        let length = now - owner.last_stamp();
        let wait = match length.is_within(self.long_gap) {
            true => Some(Ticks::ZERO),
            false if length < Ticks::ZERO || reading == CpuReading::OfUnnamedLap => None,
            false => self.charge_guess(node, length, charge),
        };
        let Some(wait) = wait else {
            let gap = (node, owner.last_stamp(), now);
            return self.end_rest(owner, gap, (reading, is_in_unit), charge);
        };
        self.routine.earn(now, wait);
        if wait > length.times(0.5) {
            self.kernel_ticks.sleep_through_ticks(owner, (node, now));
        }
        if self.kernel_ticks.is_due(now) {
            self.follow_ticks_at_rest(owner, (node, now), charge);
        }
        let is_for_units = reading == CpuReading::OfSlowUnit || self.marks.need_reading();
        let is_repaid = !self.routine.is_in_debt();
        if is_repaid {
            self.routine.plan_lesson();
        }
        if is_for_units
            || is_repaid
            || self.routine.wants_reading
            || reading != CpuReading::WithinBudget
        {
            return self.end_rest(owner, (node, now, now), (reading, is_in_unit), charge);
        }
        self.share_checkpoint(owner);
        owner.set_last_stamp(now);
        now
    }

    /// Ticks come only while the thread runs, so following them costs a fixed share of its CPU time.
    #[cold]
    fn follow_ticks_at_rest(
        &mut self,
        owner: LaneOwner,
        (node, now): (Node, Timestamp),
        charge: &mut impl FnMut(Addition),
    ) {
        match self.budget.are_calls_slow(self.rate) {
            true => self.kernel_ticks.miss_ticks(owner, now),
            false => self.kernel_ticks.follow_ticks(owner, (node, now), charge),
        }
    }

    /// Has the rest of the current event, from `now`, count towards the cost of timing. With cold caches,
    /// that is far more than the two reads of the counter that every call is taken to cost.
    #[inline]
    pub fn time_event(&mut self, now: Timestamp) {
        self.timed_from = Some(now);
    }

    #[inline]
    pub fn end_event(&mut self, owner: LaneOwner) {
        if let Some(start) = self.timed_from.take() {
            let lane = owner.lane();
            // Anything longer was a pre-emption.
            let took = lane.context.clock.stamp().since(start).min(self.long_gap);
            lane.counters.checkpoint_ticks.add_alone(took.to_bits());
        }
    }

    /// Charges a gap with what it probably held, unless it needs a reading. Returns its waiting.
    #[inline]
    fn charge_guess(
        &mut self,
        node: Node,
        length: Ticks,
        charge: &mut impl FnMut(Addition),
    ) -> Option<Ticks> {
        let guess = self.routine.guess(node, length)?;
        let wait = length - Ticks(guess.cpu as i64).clamped_to(length);
        // Rounding must not make waiting out of a gap that is all work.
        let wait = if guess.cpu < guess.length {
            wait
        } else {
            Ticks::ZERO
        };
        charge(Addition::of_ticks(node, Quantity::Estimated, length));
        charge(Addition::of_ticks(node, Quantity::Wait, wait));
        let preempted = Ticks(guess.preempted as i64).min(wait);
        (self.causes).charge_guess(
            node,
            (wait, preempted, guess.faults as u64),
            self.rate,
            charge,
        );
        // A habit is true of many gaps together. A single one that seems to wait may hold anything.
        self.marks.error += match wait > length.times(0.1) {
            true => length,
            false => Ticks(guess.error as i64),
        };
        self.marks.cause_error += wait;
        self.marks.is_stale = true;
        // With the checkpoint moved on, the next reading finds only the waiting that the guesses lack.
        self.checkpoint.0 = self.checkpoint.0 + wait;
        self.off_cpu += wait;
        Some(wait)
    }

    /// Reads the clocks. Nothing has been charged for the time from `start`, in which `node` ran, and
    /// the event began at `began`. Returns the time.
    #[cold]
    #[inline(never)]
    fn end_rest(
        &mut self,
        owner: LaneOwner,
        (node, start, began): (Node, Timestamp, Timestamp),
        (reading, is_in_unit): (CpuReading, bool),
        charge: &mut impl FnMut(Addition),
    ) -> Timestamp {
        let lane = owner.lane();
        let Reading {
            now,
            took,
            counts,
            lacking,
        } = self.read_after_rest(owner, node, charge);
        if now.is_before(start) {
            lane.counters.backward_steps.add(1);
        }
        let is_for_units = reading == CpuReading::OfSlowUnit || self.marks.need_reading();
        let (length, guessed) = (now.since(start), self.routine.guessed());
        let mark = self.marks.end_rest().filter(|_| self.measures_cpu());
        // A mark keeps the errors of the guesses before it out of the last gap.
        let wait = mark.map_or(lacking, |mark| self.lacking_since(owner, mark, now));
        let error = Ticks((guessed.error - mark.map_or(0.0, |it| it.error)) as i64);
        // If the gap was guessed, what is left of it is our own work, which waited only if it was slow.
        let room = match start == began {
            true => (length - took - self.long_gap).max(Ticks::ZERO),
            false => length,
        };
        let gap = Gap {
            node,
            length: room,
            wait: wait.clamped_to(room),
            is_estimate: error > length.times(0.01),
        };
        charge(Addition::of_ticks(node, Quantity::Wait, gap.wait));
        if gap.is_estimate {
            charge(Addition::of_ticks(node, Quantity::Estimated, length));
        }

        let usage_at_mark = mark.and_then(|it| it.usage);
        let [sleeps, sleeps_since_mark] = [self.causes.usage, usage_at_mark]
            .map(|it| Some(counts?.usage.sleeps.saturating_sub(it?.sleeps)));
        let (preempted, faults, doubt) = (self.causes).take_for_guesses(
            counts,
            (gap, lacking),
            (guessed, usage_at_mark),
            self.rate,
        );
        let give = |correction: Correction| {
            charge(Addition::of_ticks(
                correction.node,
                Quantity::Wait,
                correction.wait,
            ));
            self.causes.charge_correction(&correction, charge);
        };
        let unplaced =
            (self.routine).correct([lacking - gap.wait, preempted], (faults, sleeps), give);
        lane.counters
            .unplaced_wait_ticks
            .add(unplaced.max(Ticks::ZERO).to_bits());
        if self.causes.is_on() {
            self.causes.read_at = start;
            self.causes.add(&[Gap { length, ..gap }], Ticks::ZERO);
            (self.causes).charge((owner, counts), (now, Some(node)), charge);
        }

        // Only what has happened since its mark belongs to a unit that is open.
        let off_cpu_before = self.off_cpu;
        match mark.filter(|_| is_in_unit) {
            Some(mark) => {
                self.correct_unit(mark, (wait, length), (sleeps_since_mark == Some(0), doubt))
            }
            None => {
                self.off_cpu += gap.wait;
                self.marks.error += error.min(room);
                self.marks.cause_error += doubt.min(room);
            }
        }
        self.unsettled += lacking - (self.off_cpu - off_cpu_before);
        self.settle_if(reading);
        self.routine.earn(now, gap.wait);
        let cost = self.own_part_of(took.min(now.since(began)));
        // If these went on the thread's debt, it might never afford another lesson.
        if is_for_units || start != began {
            self.spend_from_bucket(owner, cost);
        } else {
            self.spend(owner, cost);
        }
        if !matches!(reading, CpuReading::WithinBudget | CpuReading::OfSlowUnit) {
            self.routine.plan_lesson();
        }
        self.rest_if_due(now);
        self.share_checkpoint(owner);
        owner.set_last_stamp(now.latest(start));
        now.latest(start)
    }

    fn read_after_rest(
        &mut self,
        owner: LaneOwner,
        node: Node,
        charge: &mut impl FnMut(Addition),
    ) -> Reading {
        let (context, (earlier, earlier_cpu_time)) = (owner.lane().context, self.checkpoint);
        // The cost of a reading is counted by itself.
        self.timed_from = None;
        let mut now = context.clock.read().stamp;
        self.kernel_ticks.follow_ticks(owner, (node, now), charge);
        self.follow_rate(owner);
        let (mut counts, mut took) = (None, Ticks::ZERO);
        for _ in 0..READ_TRIES {
            let before = now;
            counts = self.causes.read(owner);
            now = self.read_cpu_clock(owner).unwrap_or(now);
            took = now.since(before);
            // After a pre-emption, the two readings may be from either side of it.
            if self.is_quick_for_causes(took) {
                break;
            }
        }
        let on_cpu = (context.cpu_clock).between((earlier_cpu_time, self.checkpoint.1), self.rate);
        let lacking = match self.measures_cpu() {
            true => now - earlier - on_cpu,
            false => Ticks::ZERO,
        };
        Reading {
            now,
            took,
            counts,
            lacking,
        }
    }

    /// Ends a rest with no reading, so that its guesses stand.
    pub(super) fn stop_resting(&mut self) {
        self.routine
            .correct([Ticks::ZERO; 2], ([0; 2], None), |_| ());
        self.marks.end_rest();
        self.timed_from = None;
    }

    /// Two exact readings must have all the waiting between them, including what guesses lacked.
    pub(super) fn settle_if(&mut self, reading: CpuReading) {
        if reading == CpuReading::Exact {
            self.off_cpu += std::mem::take(&mut self.unsettled);
            self.marks.error = Ticks::ZERO;
        }
    }

    /// It is called just after a reading.
    pub(super) fn rest_if_due(&mut self, now: Timestamp) {
        // Even a rest has some readings, and an overdrawn thread must make none.
        let may_read = self.measures_cpu() && !self.budget.is_overdrawn(now);
        if may_read && self.may_rest() && self.causes.is_up_to_date() {
            self.routine.rest_if_due();
        }
        if self.is_resting() {
            let mark = self.mark_at(self.checkpoint, self.causes.usage);
            self.marks.begin_rest(mark);
        }
    }
}
