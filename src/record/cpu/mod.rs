//! Stamps for the slow path, and with them CPU time without a system call per event.
//!
//! A short gap between events is taken as all CPU. After a long one, a checkpoint reads the
//! thread's CPU clock, and whatever wall time that leaves over is waiting. The kernel's samples,
//! read once per tick, split CPU time into user and system.

mod budget;
mod gaps;

use super::writer::Writer;
use super::{CpuMode, Moment, Tuning};
use crate::clock::{Rate, Reading, between};
use crate::event::{Node, Sum};
use crate::os::{Samples, ThreadId};
use crate::profile::Measured;
use budget::Budget;
use gaps::Gaps;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Going to sleep and waking again takes about this long, so a shorter gap rarely holds a wait.
const LONG_GAP_NS: u64 = 25_000;
/// After a gap this long, the counter is checked against the OS clock.
const SUSPECT_GAP_NS: u64 = 200_000;
/// How often it is checked anyway, where there are no kernel ticks to follow.
const CHECK_PERIOD_NS: u64 = 4_000_000;
/// In a virtual machine, a tick's sample was seen to arrive up to 40 µs after it was due.
const SAMPLE_DELAY_NS: u64 = 50_000;
/// A read of the CPU clock that took longer was probably preempted.
const QUICK_READ_NS: u64 = 20_000;
const READ_TRIES: u32 = 3;
/// The two clocks disagree a little either way. Up to this much negative waiting is carried on.
const NOISE_NS: u64 = 20_000;

pub(super) struct Meter {
    pub tuning: Tuning,
    /// Differs from that of every other stay of a thread in a lane.
    tenancy: u64,
    /// All wall time less CPU time up to the last checkpoint, wrapping.
    off_cpu: u64,
    measured: Measured,
    rate: Rate,
    /// In ticks.
    long_gap: u64,
    budget: Budget,
    gaps: Gaps,
    /// The last checkpoint.
    stamp: u64,
    cpu_ns: u64,
    /// Waiting below zero, in ticks, that the next checkpoint makes up.
    carried: i64,
    samples: Samples,
    /// The number of the latest kernel tick that an event has followed.
    tick: u64,
    /// The node that ran at that tick, if its sample is yet to be read.
    owed_sample: Option<Node>,
}

impl Meter {
    pub fn new(nodes: usize) -> Option<Self> {
        Some(Self {
            tuning: Tuning::DEFAULT,
            tenancy: 0,
            off_cpu: 0,
            measured: Measured::Wall,
            rate: Rate::NANOSECONDS,
            long_gap: 0,
            budget: Budget::default(),
            gaps: Gaps::new(nodes)?,
            stamp: 0,
            cpu_ns: 0,
            carried: 0,
            samples: Samples::default(),
            tick: 0,
            owed_sample: None,
        })
    }

    pub fn knows_cpu(&self) -> bool {
        self.measured != Measured::Wall
    }

    /// This thread's running totals, in a moment that lacks the rest.
    pub fn totals(&self) -> Moment {
        let Self { tenancy, off_cpu, samples, .. } = *self;
        let tenancy = if self.knows_cpu() { tenancy } else { Moment::NO_CPU };
        Moment { tenancy, off_cpu, samples, is_rough: u64::from(!self.gaps.is_empty()), ..Moment::default() }
    }

    /// What is yet to be settled for one node becomes another's.
    pub fn rename(&mut self, from: Node, to: Node) {
        self.gaps.rename(from, to);
        self.owed_sample = self.owed_sample.map(|node| if node == from { to } else { node });
    }

    pub fn long_gap(&self) -> u64 {
        self.long_gap
    }

    pub fn reads_always(&self) -> bool {
        self.tuning.cpu == CpuMode::Exact && self.measured != Measured::Wall
    }

    /// Forgets what it learnt of the first `nodes` nodes, whose numbers will be used again.
    pub fn forget(&mut self, nodes: usize) {
        self.gaps.forget(nodes);
    }
}

impl Writer<'_> {
    pub(super) fn start_metering(&mut self, tuning: Tuning) -> u64 {
        let clock = &self.lane.context.clock;
        let (reading, meter) = (clock.read(), &mut *self.meter);
        static TENANCIES: AtomicU64 = AtomicU64::new(1);
        // Relaxed: only hands out distinct numbers.
        meter.tenancy = TENANCIES.fetch_add(1, Relaxed);
        (meter.tuning, meter.measured, meter.rate) = (tuning, self.lane.measured(), clock.rate());
        (meter.carried, meter.owed_sample) = (0, None);
        if meter.measured == Measured::UserAndSystem {
            self.take_samples();
        }
        let (now, cost) = self.read_cpu().unwrap_or((reading.ticks, 0));
        self.meter.budget = Budget::new(tuning.budget, cost, self.meter.rate, now);
        self.schedule(reading);
        self.lane.pace.set_last(now);
        now
    }

    /// For a thread that closes a dead one's lane: its own clocks say nothing of that thread.
    pub fn stop_metering(&mut self) {
        self.meter.measured = Measured::Wall;
    }

    /// The time of an event, with the gap before it accounted for.
    pub(super) fn stamp(&mut self) -> u64 {
        self.end_gap(self.top(), self.meter.reads_always())
    }

    /// As `stamp`, and brings CPU time right up to date.
    pub fn settle(&mut self) -> u64 {
        let now = self.end_gap(self.top(), true);
        if let Some(samples) = self.take_samples() {
            self.credit_samples(self.top(), samples, true);
        }
        now
    }

    /// Ends a gap that `node` ran in.
    pub(super) fn end_gap(&mut self, node: Node, must_read: bool) -> u64 {
        let (pace, clock, rate) = (&self.lane.pace, &self.lane.context.clock, self.meter.rate);
        let (last, mut now) = (pace.last(), clock.stamp());
        let is_due = between(pace.due.get(), now) >= 0;
        if !must_read && !is_due && now.wrapping_sub(last) <= self.meter.long_gap {
            pace.set_last(now);
            return now;
        }
        let (top, began) = (self.frame(self.depth()), now);
        if top.is_laps() {
            // What is settled later must go to this lap, so its end has to see to that.
            top.slow_down();
        }
        if is_due || now.wrapping_sub(last) > rate.ticks(SUSPECT_GAP_NS) {
            let reading = clock.read();
            now = reading.ticks;
            self.follow_ticks(node, reading);
        }
        if between(last, now) < 0 {
            self.lane.counters.backward_steps.add(1);
        } else if self.meter.measured != Measured::Wall {
            let gap = now.wrapping_sub(last);
            let is_long = gap > self.meter.long_gap || self.meter.reads_always();
            let wanted = self.meter.budget.allows(now, is_long.then_some(gap));
            if wanted || must_read || is_due || (is_long && self.meter.gaps.is_full()) {
                now = self.checkpoint(is_long.then_some((node, last))).unwrap_or(now);
                let cost = self.meter.budget.spend(between(began, now).max(0) as u64);
                self.lane.counters.checkpoint_ticks.add(cost);
            } else if is_long {
                self.meter.gaps.defer(node, gap);
            }
        }
        let now = if between(last, now) < 0 { last } else { now };
        pace.set_last(now);
        now
    }

    /// Reads the CPU clock until a read is quick. Gives the stamp after it, and what it took.
    fn read_cpu(&mut self) -> Option<(u64, u64)> {
        let (clock, meter) = (&self.lane.context.clock, &mut *self.meter);
        let mut took = None;
        for _ in (0..READ_TRIES).take_while(|_| self.lane.measured() != Measured::Wall) {
            let before = clock.stamp();
            let Some(cpu_ns) = clock.source.cpu_ns(ThreadId::CALLER) else {
                meter.measured = Measured::Wall;
                self.lane.tenants.set_measured(Measured::Wall);
                return None;
            };
            (meter.stamp, meter.cpu_ns) = (clock.stamp(), cpu_ns);
            self.lane.counters.checkpoints.add(1);
            if *took.insert(meter.stamp.wrapping_sub(before)) <= meter.rate.ticks(QUICK_READ_NS) {
                break;
            }
        }
        self.lane.checkpoint.stamp.set(meter.stamp);
        self.lane.checkpoint.cpu_ns.set(meter.cpu_ns);
        Some((meter.stamp, took?))
    }

    /// Shares the waiting since the last checkpoint among the long gaps since then. `latest` is
    /// the node and start of the one that ends now, if it is long.
    fn checkpoint(&mut self, latest: Option<(Node, u64)>) -> Option<u64> {
        let (stamp, cpu_ns) = (self.meter.stamp, self.meter.cpu_ns);
        let (now, took) = self.read_cpu()?;
        let meter = &mut *self.meter;
        meter.budget.learn_cost(took);
        let on_cpu = meter.rate.ticks(meter.cpu_ns.saturating_sub(cpu_ns)) as i64;
        let off_cpu = between(stamp, now).saturating_sub(on_cpu);
        let wait = off_cpu.saturating_add(meter.carried);
        meter.off_cpu = meter.off_cpu.wrapping_add_signed(off_cpu);
        meter.carried = wait.clamp(-(meter.rate.ticks(NOISE_NS) as i64), 0);
        let latest = latest.map(|(node, start)| (node, between(start, now).max(0) as u64));
        let is_sure = latest.is_some_and(|(_, gap)| meter.budget.always_affords(gap));
        let (shares, unplaced) = meter.gaps.share(wait.max(0) as u64, latest, is_sure);
        self.lane.counters.unplaced_wait_ticks.add(unplaced);
        for index in 0..shares {
            let share = self.meter.gaps.shared(index);
            self.add(Sum::Wait, share.node, share.wait);
            self.add(Sum::Estimated, share.node, share.estimated);
        }
        Some(now)
    }

    fn period_ns(&self) -> u64 {
        self.lane.context.sample_ns.unwrap_or(CHECK_PERIOD_NS)
    }

    /// Credits the kernel's samples to the nodes that ran when they were due.
    fn follow_ticks(&mut self, node: Node, reading: Reading) {
        let period = self.period_ns();
        let (ticks, arrived) =
            ((reading.ns / period).saturating_sub(self.meter.tick), reading.ns % period >= SAMPLE_DELAY_NS);
        if (ticks > u64::from(!arrived) || (self.meter.owed_sample.is_some() && (arrived || ticks > 0)))
            && let Some(samples) = self.take_samples()
        {
            self.credit_samples(node, samples, ticks > 0);
        }
        if ticks > 0 && !arrived && self.meter.measured == Measured::UserAndSystem {
            self.meter.owed_sample = Some(node);
        }
        self.schedule(reading);
    }

    /// `saw_ticks` says whether any can be `node`'s, besides one that is owed.
    fn credit_samples(&mut self, node: Node, samples: Samples, saw_ticks: bool) {
        let mut credit = Samples::default();
        if let Some(earlier) = self.meter.owed_sample.take() {
            let part =
                if saw_ticks { (self.period_ns() as f64 / samples.total() as f64).min(1.0) } else { 1.0 };
            credit = Samples {
                user: (samples.user as f64 * part) as u64,
                system: (samples.system as f64 * part) as u64,
            };
            self.add_samples(earlier, credit);
        }
        self.add_samples(node, samples.since(credit));
    }

    pub(super) fn add_samples(&mut self, node: Node, samples: Samples) {
        self.add(Sum::UserSamples, node, samples.user);
        self.add(Sum::SystemSamples, node, samples.system);
    }

    /// The samples since the last call.
    fn take_samples(&mut self) -> Option<Samples> {
        let (source, meter) = (self.lane.context.clock.source, &mut *self.meter);
        if meter.measured != Measured::UserAndSystem {
            return None;
        }
        let Some(all) = source.samples(ThreadId::CALLER) else {
            (meter.measured, meter.owed_sample) = (Measured::Cpu, None);
            self.lane.tenants.set_measured(Measured::Cpu);
            return None;
        };
        let new = all.since(meter.samples);
        meter.samples = all;
        self.lane.checkpoint.user_samples.set(all.user);
        self.lane.checkpoint.system_samples.set(all.system);
        Some(new)
    }

    /// Sets when the hot path must next give way.
    fn schedule(&mut self, reading: Reading) {
        let (pace, period, rate) = (&self.lane.pace, self.period_ns(), self.lane.context.clock.rate());
        (self.meter.tick, self.meter.rate) = (reading.ns / period, rate);
        let next = if self.meter.owed_sample.is_some() { SAMPLE_DELAY_NS } else { period };
        pace.due.set(reading.ticks.wrapping_add(rate.ticks(next.saturating_sub(reading.ns % period))));
        self.meter.long_gap =
            rate.ticks(if self.meter.measured == Measured::Wall { SUSPECT_GAP_NS } else { LONG_GAP_NS });
    }
}
