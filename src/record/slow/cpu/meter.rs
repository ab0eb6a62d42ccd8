//! Ends the gaps between a thread's events, and charges the waiting in them to the right nodes.

use super::brief_waits::BriefWaits;
use super::budget::Budget;
use super::causes::CauseMeter;
use super::gaps::{Gaps, LatestGap};
use super::habit::Figures;
use super::kernel_ticks::KernelTickReader;
use super::marks::Marks;
use super::routine::Routine;
use crate::clock::{CpuStamp, Rate};
use crate::event::{Addition, Quantity};
use crate::fold::CauseTotals;
use crate::os::ThreadId;
use crate::phase::PhaseId;
use crate::record::lane::{Checkpoint, LaneOwner};
use crate::record::slow::moment::Moment;
use crate::record::tuning::{CpuMode, Tuning};
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use timevar_profile::raw::Measured;

/// Going to sleep and waking again takes about this long, so a shorter gap rarely holds a wait.
const LONG_GAP: Nanos = Nanos::from_micros(25);
/// It can be this quick, so a thread that is found to wait in shorter gaps looks at those too.
const BRIEF_GAP: Nanos = Nanos::from_micros(4);
/// A gap this long may really be a jump of the counter, so it is checked against the OS clock.
const SUSPECT_GAP: Nanos = Nanos::from_micros(200);
/// A read of the CPU clock that took longer than this was probably pre-empted, and is repeated.
const QUICK_READ: Nanos = Nanos::from_micros(20);
/// The same for a read of the causes, which may have to open a file.
const QUICK_READ_OF_CAUSES: Nanos = Nanos::from_micros(200);
/// Where system calls are slow, those two limits are instead what this many reads usually take.
const QUICK_READ_IN_READS: f64 = 4.0;
const QUICK_READ_OF_CAUSES_IN_READS: f64 = 32.0;
/// If this many reads in a row are slow, the calls themselves are.
pub(super) const READ_TRIES: u32 = 3;
/// Beyond what this many reads usually take, the time of a checkpoint must have been a pre-emption.
const MAX_READS_PER_CHECKPOINT: f64 = 16.0;
/// About how many system calls a thread makes to take a lane.
const CALLS_TO_BEGIN: f64 = 20.0;
/// The CPU clock and the counter disagree by up to this much, either way.
const CLOCK_NOISE: Nanos = Nanos::from_micros(20);

/// The causes of a gap or a unit this long are read at its end, unless the thread is overdrawn.
const WORTH_ITS_CAUSES: Nanos = Nanos::from_micros(900);

/// Whether an event has to read the thread's CPU clock.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CpuReading {
    WithinBudget,
    /// As `WithinBudget`, for a gap whose phase is not known yet, and so has no habit to go by.
    OfUnnamedLap,
    /// As `WithCauses`, for a slow unit that ends during a rest.
    OfSlowUnit,
    Exact,
    /// As `Exact`, and why the thread waited is read as well.
    WithCauses,
}

/// The gap that a checkpoint is about to end.
struct EndingGap {
    node: Node,
    start: Timestamp,
    /// It can hold waiting even if it is short.
    may_wait: bool,
    /// It was spent in the meter, so it says nothing of how much the node usually waits.
    is_own_work: bool,
}

/// The order is fixed so that what a thread at rest needs lies together.
#[repr(C)]
pub(in crate::record::slow) struct CpuMeter {
    /// A gap up to this long needs no attention.
    pub(super) long_gap: Ticks,
    pub(super) worth_its_causes: Ticks,
    reads_at_every_event: bool,
    /// The CPU clock moves in large steps.
    is_coarse: bool,
    wants_causes: bool,
    reads_for_units: bool,
    /// A number that no other thread has had, or `Moment::NO_THREAD` if CPU time is not measured.
    thread: u64,
    pub(super) rate: Rate,
    /// The time and the CPU clock at the last checkpoint.
    pub(super) checkpoint: (Timestamp, CpuStamp),
    /// All of the thread's time off the CPU up to then, but for `unsettled`.
    pub(super) off_cpu: Ticks,
    /// When the current event began, if its cost is being measured.
    pub(super) timed_from: Option<Timestamp>,
    pub(super) marks: Marks,
    pub(super) kernel_ticks: KernelTickReader,
    pub(super) routine: Routine,
    pub(super) causes: CauseMeter,
    /// The waiting that guesses were found to lack.
    pub(super) unsettled: Ticks,
    /// The CPU clock has run ahead of the counter by this much, which the next waiting makes up for.
    cpu_clock_lead: Ticks,
    brief_waits: BriefWaits,
    pub(super) budget: Budget,
    gaps: Gaps,
}

impl CpuMeter {
    pub fn new(max_nodes: usize) -> Option<Self> {
        Some(Self {
            long_gap: Ticks::ZERO,
            worth_its_causes: Ticks::ZERO,
            reads_at_every_event: false,
            thread: Moment::NO_THREAD,
            is_coarse: false,
            rate: Rate::NANOSECONDS,
            checkpoint: Default::default(),
            off_cpu: Ticks::ZERO,
            timed_from: None,
            marks: Marks::default(),
            cpu_clock_lead: Ticks::ZERO,
            kernel_ticks: KernelTickReader::default(),
            budget: Budget::default(),
            gaps: Gaps::new(max_nodes)?,
            wants_causes: false,
            reads_for_units: false,
            causes: CauseMeter::off(),
            routine: Routine::new(max_nodes),
            unsettled: Ticks::ZERO,
            brief_waits: BriefWaits::default(),
        })
    }

    /// Starts to measure the calling thread, which has just taken the lane. Returns the time.
    pub fn begin_thread(&mut self, owner: LaneOwner, tuning: Tuning) -> Timestamp {
        static NEXT_THREAD: AtomicU64 = AtomicU64::new(1);
        // Relaxed: it only hands out distinct numbers.
        self.thread = NEXT_THREAD.fetch_add(1, Relaxed);
        self.reads_at_every_event = tuning.cpu == CpuMode::Exact;
        self.reads_for_units = tuning.reads_for_units;
        self.is_coarse = owner.lane().context.cpu_clock.step > Nanos::ZERO;
        // A kernel with a coarse clock, such as gVisor, keeps no true counts of switches either.
        self.wants_causes = tuning.causes && !self.is_coarse;
        if owner.lane().threads.measured() == Measured::Wall {
            self.stop();
        }
        let clock = &owner.lane().context.clock;
        self.budget = Budget::new(tuning.budget, clock.rate(), clock.stamp());
        (self.brief_waits, self.unsettled, self.marks) = Default::default();
        let now = self.restart(owner);
        self.routine.begin_thread(tuning.budget, self.rate, now);
        // Where calls are quick, a brief thread should have its whole bucket for its few gaps.
        if self.budget.are_calls_slow(self.rate) {
            self.spend(owner, self.budget.cost_of_reads(CALLS_TO_BEGIN));
        }
        owner.set_last_stamp(now);
        now
    }

    /// Takes fresh readings, and forgets any waiting and kernel ticks that have not been charged. Returns
    /// the time.
    pub fn restart(&mut self, owner: LaneOwner) -> Timestamp {
        let lane = owner.lane();
        let now = lane.context.clock.read().stamp;
        self.follow_rate(owner);
        self.gaps.forget_deferred();
        self.stop_resting();
        // A coarse clock may be about to step. Without this, the time until then would look like waiting.
        self.cpu_clock_lead = self.rate.ticks(lane.context.cpu_clock.step);
        self.kernel_ticks = KernelTickReader::start(owner, lane.threads.measured(), now);
        let mut read_at = None;
        for _ in 0..READ_TRIES {
            let before = lane.context.clock.stamp();
            (self.causes).restart(owner, self.wants_causes && self.measures_cpu(), now);
            read_at = self.read_cpu_clock(owner);
            // A pre-emption between the two reads would later be taken out of some time spent blocked.
            if !self.causes.is_on() || self.is_quick_for_causes(self.checkpoint.0.since(before)) {
                break;
            }
        }
        self.share_checkpoint(owner);
        read_at.unwrap_or(now)
    }

    /// Measures only wall time from now on.
    pub fn stop(&mut self) {
        (self.thread, self.reads_at_every_event) = (Moment::NO_THREAD, false);
        self.kernel_ticks.stop();
        self.causes.stop();
        self.stop_resting();
    }

    #[inline]
    pub fn is_resting(&self) -> bool {
        self.routine.is_resting()
    }

    pub(super) fn measures_cpu(&self) -> bool {
        self.thread != Moment::NO_THREAD
    }

    #[inline]
    pub fn reads_at_every_event(&self) -> bool {
        self.reads_at_every_event
    }

    #[inline]
    pub fn long_gap(&self) -> Ticks {
        self.long_gap
    }

    #[inline]
    pub fn next_kernel_tick(&self) -> Timestamp {
        self.kernel_ticks.next_due
    }

    /// A time on a clock that stands still while the thread waits, as far as that has been measured.
    #[inline]
    pub fn cpu_time_at(&self, stamp: Timestamp) -> Timestamp {
        stamp + -self.off_cpu
    }

    /// The thread's running totals, given the time and its count of memory.
    #[inline]
    pub fn moment(&self, stamp: Timestamp, bytes: u64) -> Moment {
        let has_guesses = self.routine.is_resting() || self.unsettled != Ticks::ZERO;
        Moment {
            thread: self.thread,
            stamp,
            off_cpu: self.off_cpu,
            kernel_ticks: self.kernel_ticks.total,
            bytes,
            off_cpu_error: u64::from(self.is_coarse || !self.gaps.is_empty() || has_guesses)
                .max((self.gaps.expected_wait() + self.marks.error).to_bits()),
        }
    }

    /// What has to be read `now` for a unit that has been running since `start`, and stops.
    #[inline]
    pub fn reading_for_unit(
        &mut self,
        (kind, start): (PhaseId, Timestamp),
        now: Timestamp,
    ) -> CpuReading {
        if self.is_resting() {
            let is_slow = self.marks.is_slow(kind, now - start, self.worth_its_causes);
            return match is_slow {
                true => CpuReading::OfSlowUnit,
                false => CpuReading::WithinBudget,
            };
        }
        // Nested units that end together share one reading.
        let read_at = || self.causes().map_or(self.checkpoint.0, |it| it.1);
        let is_worth_it = now - start >= self.worth_its_causes && now - read_at() > self.long_gap;
        match self.reads_for_units && is_worth_it && !self.budget.is_overdrawn(now) {
            true => CpuReading::WithCauses,
            false => CpuReading::WithinBudget,
        }
    }

    /// Makes what has yet to be charged to one node go to another, as when a lap gets its name.
    pub fn rename(&mut self, from: Node, to: Node) {
        self.gaps.rename(from, to);
        self.kernel_ticks.rename(from, to);
        self.causes.rename(from, to);
    }

    /// Forgets what it has learnt about nodes, whose numbers will be used again.
    pub fn forget_nodes(&mut self) {
        self.gaps.forget_nodes();
        self.kernel_ticks.sleeper = None;
        self.stop_resting();
        self.routine.forget_nodes();
    }

    pub(super) fn follow_rate(&mut self, owner: LaneOwner) {
        self.rate = owner.lane().context.clock.rate();
        let gap = match self.measures_cpu() {
            true if self.brief_waits.are_common() => BRIEF_GAP,
            true => LONG_GAP,
            false => SUSPECT_GAP,
        };
        self.long_gap = self.rate.ticks(gap);
        self.worth_its_causes = self.rate.ticks(WORTH_ITS_CAUSES);
    }

    /// Whether the gap that ends `now` needs nothing from the meter.
    #[inline]
    pub fn is_short_gap(&self, owner: LaneOwner, now: Timestamp) -> bool {
        (now - owner.last_stamp()).is_within(self.long_gap)
            && now.is_before(self.kernel_ticks.next_due)
            && !self.reads_at_every_event
    }

    /// Ends a gap in which `node` ran, and which the counter says ends at `began`. Returns the time of
    /// the event, which is after any clocks that were read for it.
    #[inline(never)]
    pub fn end_long_gap(
        &mut self,
        owner: LaneOwner,
        (node, began): (Node, Timestamp),
        reading: CpuReading,
        charge: &mut impl FnMut(Addition),
    ) -> Timestamp {
        let (lane, last, mut now) = (owner.lane(), owner.last_stamp(), began);
        let is_exact = matches!(reading, CpuReading::Exact | CpuReading::WithCauses);
        let is_asked_for = is_exact || self.reads_at_every_event;
        let may_read = is_asked_for || !self.budget.is_overdrawn(now);
        let is_tick_due = self.kernel_ticks.is_due(now);
        if is_tick_due || !(now - last).is_within(self.rate.ticks(SUSPECT_GAP)) {
            lane.context.start_missing_aggregator();
            now = lane.context.clock.read().stamp;
            if may_read {
                self.kernel_ticks.follow_ticks(owner, (node, now), charge);
            } else if is_tick_due {
                self.kernel_ticks.miss_ticks(owner, now);
            }
            self.follow_rate(owner);
        }
        if now.is_before(last) {
            lane.counters.backward_steps.add(1);
        } else if !self.measures_cpu() {
            self.time_event(began);
        } else {
            let is_long = now - last > self.long_gap || self.reads_at_every_event;
            let is_lesson = is_long && self.routine.is_in_lesson() && self.may_rest();
            let is_alone = self.gaps.is_empty() && self.causes.is_up_to_date();
            let (causes_before, off_cpu_before) = (self.causes.totals, self.off_cpu);
            let is_needed =
                is_asked_for || is_tick_due || is_lesson || (is_long && self.gaps.is_full());
            let is_allowed = self.budget.allows(now, is_long.then_some(now - last));
            if may_read && (is_allowed || is_needed) {
                let wants_kernel_ticks = is_tick_due || is_exact;
                let untimed = wants_kernel_ticks
                    .then(|| self.kernel_ticks.take_untimed(owner))
                    .flatten();
                let gap = EndingGap {
                    node,
                    start: last,
                    // Under Wine the reads themselves block.
                    may_wait: is_long || untimed.is_some() && self.is_coarse,
                    is_own_work: false,
                };
                now = self.checkpoint(owner, gap, charge).unwrap_or(now);
                if let Some(kernel_ticks) = untimed {
                    let cpu_in_gap = now - last - (self.off_cpu - off_cpu_before);
                    (self.kernel_ticks).give_untimed(
                        kernel_ticks,
                        (node, cpu_in_gap),
                        (last, now),
                        charge,
                    );
                }
                let wait = self.off_cpu - off_cpu_before;
                self.routine.earn(now, wait);
                self.settle_if(reading);
                let max_cost = self.budget.cost_of_reads(MAX_READS_PER_CHECKPOINT);
                self.spend(owner, now.since(began).min(max_cost));
                let wants_causes = is_tick_due
                    || is_lesson
                    || reading == CpuReading::WithCauses
                    || now - last >= self.worth_its_causes
                    || self.causes.is_half_full()
                    || self.budget.has_surplus();
                if wants_causes && self.causes.is_on() {
                    now = self.read_causes(owner, (node, is_long), charge);
                }
                if reading == CpuReading::OfUnnamedLap {
                    self.routine.plan_lesson();
                } else if is_lesson && is_alone {
                    let (length, causes) =
                        (began.since(last), self.causes.totals.since(causes_before));
                    let measured = Figures {
                        length: length.0 as f32,
                        cpu: (length - wait.clamped_to(length)).0 as f32,
                        preempted: causes.preempted.clamped_to(wait.clamped_to(length)).0 as f32,
                        faults: causes.page_faults as f32,
                        error: 0.0,
                    };
                    self.routine.learn(node, length, measured);
                }
                self.rest_if_due(now);
            } else if is_long && may_read {
                self.gaps.defer(node, now - last);
            } else if is_long && let Some(gap) = self.gaps.defer_any_length(node, now - last) {
                // No checkpoint will hear of this gap, so all of it passes for CPU time.
                charge(Addition::of_ticks(
                    gap.node,
                    Quantity::Estimated,
                    gap.length,
                ));
            }
        }
        self.share_checkpoint(owner);
        owner.set_last_stamp(now.latest(last));
        now.latest(last)
    }

    /// Guesses cannot be corrected by a coarse clock, and the exact mode allows none. A unit of
    /// guesses needs a reading at its start.
    pub(super) fn may_rest(&self) -> bool {
        !self.is_coarse && !self.reads_at_every_event && self.reads_for_units
    }

    /// Reads why the thread has waited up to the checkpoint that has just ended a gap of `node`, and
    /// returns the time after that.
    fn read_causes(
        &mut self,
        owner: LaneOwner,
        (node, is_long): (Node, bool),
        charge: &mut impl FnMut(Addition),
    ) -> Timestamp {
        let (clock, began) = (&owner.lane().context.clock, self.checkpoint.0);
        let (mut counts, mut now) = (None, began);
        let (mut quickest, mut cost) = (Ticks(i64::MAX), Ticks::ZERO);
        for tries in 1..=READ_TRIES {
            let before = now;
            counts = self.causes.read(owner);
            now = clock.stamp().latest(before);
            // The read is part of `node`'s wall time, so any waiting in it must be charged to `node` too.
            if now - before > self.long_gap {
                let read = EndingGap {
                    node,
                    start: before,
                    may_wait: true,
                    is_own_work: true,
                };
                now = self.checkpoint(owner, read, charge).unwrap_or(now);
            }
            // What one try took beyond the others was a pre-emption, and is no cost of ours.
            quickest = quickest.min(now - before);
            cost = quickest.times(tries.into());
            // After a pre-emption, the counts may be from either side of it.
            if self.is_quick_for_causes(now - before) {
                break;
            }
        }
        let running = (!is_long).then_some(node);
        (self.causes).charge((owner, counts), (self.checkpoint.0, running), charge);
        self.spend(owner, cost);
        now
    }

    pub(super) fn spend(&mut self, owner: LaneOwner, cost: Ticks) {
        self.routine.spend(cost, owner.lane().context, self.rate);
        self.spend_from_bucket(owner, cost);
    }

    /// As `spend`, but it adds nothing to the debt that makes a thread rest.
    pub(super) fn spend_from_bucket(&mut self, owner: LaneOwner, cost: Ticks) {
        self.budget.spend(cost, self.rate);
        owner.lane().counters.checkpoint_ticks.add(cost.to_bits());
    }

    /// What a read of the causes that took this long cost. The rest was a pre-emption.
    pub(super) fn own_part_of(&self, took: Ticks) -> Ticks {
        let where_slow = self.budget.cost_of_reads(QUICK_READ_OF_CAUSES_IN_READS);
        took.min(self.rate.ticks(QUICK_READ_OF_CAUSES).max(where_slow))
    }

    pub(super) fn is_quick_for_causes(&self, took: Ticks) -> bool {
        self.own_part_of(took) == took
    }

    /// All the causes that have been charged, and the time up to which that is, if they are measured.
    #[inline]
    pub fn causes(&self) -> Option<(CauseTotals, Timestamp)> {
        (self.causes.is_on()).then_some((self.causes.totals, self.causes.read_at))
    }

    /// Charges the kernel ticks that have not been read yet to `node`.
    pub fn read_kernel_ticks(
        &mut self,
        owner: LaneOwner,
        node: Node,
        charge: &mut impl FnMut(Addition),
    ) {
        self.kernel_ticks.read(owner, Some(node), charge);
        self.share_checkpoint(owner);
    }

    #[inline]
    pub(super) fn share_checkpoint(&self, owner: LaneOwner) {
        if self.measures_cpu() {
            owner.set_checkpoint(Checkpoint {
                stamp: self.checkpoint.0,
                cpu_time: self.checkpoint.1,
                kernel_ticks: self.kernel_ticks.total,
                run_queue: self.causes.run_queue.filter(|_| self.causes.is_on()),
            });
        }
    }

    /// Reads the CPU clock until a read is quick, and returns the time after that one.
    pub(super) fn read_cpu_clock(&mut self, owner: LaneOwner) -> Option<Timestamp> {
        let (lane, clock) = (owner.lane(), &owner.lane().context.clock);
        let where_slow = self.budget.cost_of_reads(QUICK_READ_IN_READS);
        let quick = self.rate.ticks(QUICK_READ).max(where_slow);
        let (mut quickest, mut is_quick) = (Ticks(i64::MAX), false);
        for _ in 0..READ_TRIES {
            let before = self.measures_cpu().then(|| clock.stamp())?;
            let Some(cpu_time) = lane.context.cpu_time(ThreadId::CALLER) else {
                self.stop();
                lane.threads.set_measured(Measured::Wall);
                return None;
            };
            self.checkpoint = (clock.stamp(), cpu_time);
            lane.counters.checkpoints.add(1);
            quickest = quickest.min(self.checkpoint.0.since(before));
            // Beside the steps of a coarse clock, a slow read is no great error.
            is_quick = self.is_coarse || quickest <= quick;
            if is_quick {
                break;
            }
        }
        self.budget.learn_read_cost(quickest, !is_quick);
        Some(self.checkpoint.0)
    }

    /// Shares the waiting since the last checkpoint among the long gaps since then. Returns the time.
    fn checkpoint(
        &mut self,
        owner: LaneOwner,
        gap: EndingGap,
        charge: &mut impl FnMut(Addition),
    ) -> Option<Timestamp> {
        let (context, (earlier, earlier_cpu_time)) = (owner.lane().context, self.checkpoint);
        let now = self.read_cpu_clock(owner)?;
        let cpu_time = self.checkpoint.1;
        let on_cpu = (context.cpu_clock).between((earlier_cpu_time, cpu_time), self.rate);
        let off_cpu = now - earlier - on_cpu;
        let wait = (off_cpu - self.cpu_clock_lead).max(Ticks::ZERO);
        let max_lead = self.rate.ticks(CLOCK_NOISE + context.cpu_clock.step);
        self.cpu_clock_lead = (self.cpu_clock_lead - off_cpu).clamped_to(max_lead);
        self.off_cpu += if self.is_coarse { wait } else { off_cpu };

        // A gap that was short when its event began is long now, if these reads were pre-empted.
        let length = now.since(gap.start);
        let latest = (gap.may_wait || length > self.long_gap).then(|| LatestGap {
            node: gap.node,
            length,
            takes_the_rest: gap.is_own_work || self.budget.always_affords(length),
        });
        let (gaps, unplaced) = self.gaps.share(wait, latest);
        let unplaced_wait = &owner.lane().counters.unplaced_wait_ticks;
        unplaced_wait.add(unplaced.to_bits());
        self.causes.add(gaps, unplaced);
        if !self.is_coarse {
            self.brief_waits
                .note(now.since(earlier), unplaced, self.rate);
        }
        let min_measurable = self.rate.ticks(context.min_cpu_interval());
        for gap in gaps {
            charge(Addition::of_ticks(gap.node, Quantity::Wait, gap.wait));
            if gap.is_estimate || gap.length < min_measurable {
                charge(Addition::of_ticks(
                    gap.node,
                    Quantity::Estimated,
                    gap.length,
                ));
            }
        }
        Some(now)
    }
}
