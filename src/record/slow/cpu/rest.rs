//! The meter's part in a rest, which `routine` describes: ending gaps by guesses, and the reading that
//! corrects those.

use super::gaps::Gap;
use super::meter::{CpuMeter, CpuReading, READ_TRIES};
use crate::event::{Addition, Quantity};
use crate::os::Usage;
use crate::record::lane::LaneOwner;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;

/// A reading follows this many marks, so that a slow unit's causes are not lost among those of the guesses.
const MARKS_PER_READING: u32 = 48;

/// The cheapest reading there is, from the start of a unit. If that unit turns out slow, this tells
/// whether it slept, and keeps the errors of earlier guesses out of it.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    usage: Usage,
    /// The time, less all the waiting that had been charged by then.
    stamp: Timestamp,
    /// The CPU time in `usage` may be this far behind.
    lag: Ticks,
    /// How far the rest's guesses until then may be out.
    error: f32,
}

impl CpuMeter {
    /// As `end_long_gap`, for a thread that is resting. Its caches are usually cold, so the usual way
    /// through here is kept short.
    #[inline]
    pub fn end_gap_at_rest(
        &mut self,
        owner: LaneOwner,
        (node, now): (Node, Timestamp),
        reading: CpuReading,
        charge: &mut impl FnMut(Addition),
    ) -> Timestamp {
        let length = now - owner.last_stamp();
        let wait = match length.is_within(self.long_gap) {
            true => Some(Ticks::ZERO),
            false if length < Ticks::ZERO || reading == CpuReading::OfUnnamedLap => None,
            false => self.charge_guess(node, length, charge),
        };
        let Some(wait) = wait else {
            return self.end_rest(owner, (node, owner.last_stamp(), now), reading, charge);
        };
        self.routine.earn(now, wait);
        if wait >= self.worth_its_causes {
            self.woke_at = Some(now);
        }
        if reading != CpuReading::WithinBudget || !self.routine.is_in_debt() {
            self.routine.plan_lesson();
            return self.end_rest(owner, (node, now, now), reading, charge);
        }
        if self.marks >= MARKS_PER_READING || self.routine.wants_reading {
            return self.end_rest(owner, (node, now, now), reading, charge);
        }
        self.kernel_ticks.miss_ticks(owner, now);
        self.share_checkpoint(owner);
        owner.set_last_stamp(now);
        now
    }

    /// It is called as a unit begins, with the time of that event. The first unit after a sleep takes a
    /// mark, since it is too late for that once the unit has turned out slow.
    #[inline]
    pub fn begin_unit(&mut self, owner: LaneOwner, now: Timestamp) {
        self.recent_error = Ticks::ZERO;
        if let Some(woke) = self.woke_at.take() {
            let usage = || owner.lane().context.clock.source().usage();
            self.mark = self.causes.is_on().then(usage).flatten().map(|usage| Mark {
                usage,
                stamp: now + -self.off_cpu,
                error: self.routine.error,
                lag: now.since(woke) + self.long_gap,
            });
            self.marks += 1;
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
        self.recent_error += Ticks(guess.error as i64);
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
        reading: CpuReading,
        charge: &mut impl FnMut(Addition),
    ) -> Timestamp {
        let (lane, (earlier, earlier_cpu_time)) = (owner.lane(), self.checkpoint);
        // The reading's cost is counted below.
        self.timed_from = None;
        let mut now = lane.context.clock.read().stamp;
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
        if now.is_before(start) {
            lane.counters.backward_steps.add(1);
        }
        let on_cpu =
            (lane.context.cpu_clock).between((earlier_cpu_time, self.checkpoint.1), self.rate);
        let lacking = if self.measures_cpu() {
            now - earlier - on_cpu
        } else {
            Ticks::ZERO
        };
        // If the gap was guessed, what is left of it is our own work, which waited only if it was slow.
        let (length, guessed, mark) = (now.since(start), self.routine.guessed(), self.mark.take());
        let since_mark = mark.filter(|_| counts.is_some()).map(|mark| {
            // Wherever there is a `Usage`, the CPU clock counts nanoseconds.
            let on_cpu = Nanos(self.checkpoint.1.0) - mark.usage.cpu_time;
            let wait = now - mark.stamp - self.rate.ticks(on_cpu) - self.off_cpu;
            (wait, Ticks((guessed.error - mark.error) as i64) + mark.lag)
        });
        let error = Ticks(guessed.error as i64);
        let (wait, error) = since_mark
            .filter(|it| it.1 < error)
            .unwrap_or((lacking, error));
        let room = if start == began {
            (length - took - self.long_gap).max(Ticks::ZERO)
        } else {
            length
        };
        let gap = Gap {
            node,
            length,
            wait: wait.clamped_to(room),
            is_estimate: error > length.times(0.01),
        };
        charge(Addition::of_ticks(node, Quantity::Wait, gap.wait));
        if gap.is_estimate {
            charge(Addition::of_ticks(node, Quantity::Estimated, length));
        }
        let last_gap = Gap {
            length: room,
            ..gap
        };
        let (waits, earlier) = ((last_gap, lacking), (guessed, mark.map(|it| it.usage)));
        let (preempted, faults) = (self.causes).take_for_guesses(counts, waits, earlier, self.rate);
        let causes = &self.causes;
        let unplaced =
            self.routine
                .correct([lacking - gap.wait, preempted], faults, |correction| {
                    charge(Addition::of_ticks(
                        correction.node,
                        Quantity::Wait,
                        correction.wait,
                    ));
                    causes.charge_correction(&correction, charge);
                });
        lane.counters
            .unplaced_wait_ticks
            .add(unplaced.max(Ticks::ZERO).to_bits());
        if self.causes.is_on() {
            self.causes.read_at = start;
            self.causes.add(&[gap], Ticks::ZERO);
            self.causes
                .charge((owner, counts), (now, Some(node)), charge);
        }
        // The correction is of earlier gaps, so a unit that is open now must not be charged with it.
        self.off_cpu += gap.wait;
        self.unsettled += lacking - gap.wait;
        (self.woke_at, self.recent_error) = (None, self.recent_error + error.min(room));
        self.settle_if(reading);
        self.routine.earn(now, gap.wait);
        match std::mem::take(&mut self.marks) >= MARKS_PER_READING {
            // If this went on the thread's debt, it would never afford another lesson.
            true => lane.counters.checkpoint_ticks.add(took.to_bits()),
            false => self.spend(owner, took.min(now.since(began))),
        }
        if reading == CpuReading::OfUnnamedLap {
            self.routine.plan_lesson();
        }
        self.rest_if_due(owner, now);
        self.share_checkpoint(owner);
        owner.set_last_stamp(now.latest(start));
        now.latest(start)
    }

    /// Ends a rest with no reading, so that its guesses stand.
    pub(super) fn stop_resting(&mut self) {
        self.routine.correct([Ticks::ZERO; 2], [0; 2], |_| ());
        (self.woke_at, self.mark, self.timed_from) = (None, None, None);
        (self.marks, self.recent_error) = (0, Ticks::ZERO);
    }

    /// Two exact readings must have all the waiting between them, including what guesses lacked.
    pub(super) fn settle_if(&mut self, reading: CpuReading) {
        if reading == CpuReading::Exact {
            self.off_cpu += std::mem::take(&mut self.unsettled);
            self.recent_error = Ticks::ZERO;
        }
    }

    /// It is called just after a reading that has left nothing to be charged.
    pub(super) fn rest_if_due(&mut self, owner: LaneOwner, now: Timestamp) {
        if self.measures_cpu() {
            self.routine.rest_if_due();
        }
        if self.routine.is_resting() {
            self.kernel_ticks.miss_ticks(owner, now);
        }
    }
}
