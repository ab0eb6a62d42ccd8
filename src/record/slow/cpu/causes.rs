//! Why a thread waited, and its page faults.
//!
//! The kernel counts a thread's sleeps and faults, and its time on the run queue. The thread reads
//! those counts at a checkpoint when the budget has room, and at least once per kernel tick. What has
//! changed is shared among the long gaps since the last reading. Usually there is only one.
//!
//! If the thread has not slept, all its waiting was for a core. Otherwise the run queue says how much
//! was, and the rest was spent blocked. That second reading costs ten times as much as the first.
//!
//! Either reading can fail, as when the host is out of descriptors. The waiting is then *unexplained*,
//! and the next reading tries again.

use super::gaps::Gap;
use super::habit::Figures;
use super::routine::Correction;
use crate::clock::Rate;
use crate::event::{Addition, Quantity};
use crate::fold::CauseTotals;
use crate::os::Usage;
use crate::record::lane::LaneOwner;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;
use timevar_profile::Metric;

const MAX_PENDING: usize = 64;
/// Even on a calm machine, the delays after sleeps may come to this much each.
const DOUBT_PER_SLEEP: Nanos = Nanos::from_micros(30);
/// A node that has this share of a reading, or a cause that has this share of the waiting, is as good
/// as the only one. Below that, the result is marked as an estimate.
const NEARLY_ALL: f64 = 0.9;

/// What the kernel has counted for the thread so far.
#[derive(Clone, Copy)]
pub(super) struct KernelCounts {
    pub usage: Usage,
    /// It is read only if the thread has slept since the last reading, or if that reading lacked it.
    run_queue: Option<Nanos>,
}

/// The order is fixed so that what a guess needs lies together.
#[repr(C)]
pub(super) struct CauseMeter {
    /// All that has been charged.
    pub totals: CauseTotals,
    /// The last reading. With `None`, causes are not measured.
    pub usage: Option<Usage>,
    /// The kernel has refused every reading since that one.
    is_refused: bool,
    pub read_at: Timestamp,
    /// The time on the run queue as last read, with the waiting for a core that was seen since.
    pub run_queue: Option<Nanos>,
    /// The long gaps since the last reading, one per node.
    pending: [Gap; MAX_PENDING],
    len: usize,
    /// The waiting since then that fell in short gaps.
    unplaced_wait: Ticks,
    /// Faults that fell in short gaps. They go to the node that is running at the next kernel tick.
    carried_faults: [u64; 2],
}

impl CauseMeter {
    pub fn off() -> Self {
        Self {
            usage: None,
            is_refused: false,
            read_at: Timestamp::default(),
            run_queue: None,
            pending: [Gap::default(); MAX_PENDING],
            len: 0,
            unplaced_wait: Ticks::ZERO,
            carried_faults: [0; 2],
            totals: CauseTotals::default(),
        }
    }

    /// Starts afresh at the time `now`, if causes are wanted and the kernel tells them.
    pub fn restart(&mut self, owner: LaneOwner, is_wanted: bool, now: Timestamp) {
        let (lane, source) = (owner.lane(), owner.lane().context.clock.source());
        self.usage = is_wanted.then(|| source.usage()).flatten();
        self.run_queue = self.usage.and_then(|_| source.own_run_queue_time());
        (self.read_at, self.len, self.unplaced_wait) = (now, 0, Ticks::ZERO);
        (self.carried_faults, self.is_refused) = ([0; 2], false);
        if self.usage.is_none() {
            lane.threads.note_lack_of_causes();
        }
    }

    pub fn stop(&mut self) {
        self.usage = None;
    }

    pub fn is_on(&self) -> bool {
        self.usage.is_some()
    }

    /// Whether the next checkpoint's gaps might not fit.
    pub fn is_half_full(&self) -> bool {
        self.len >= MAX_PENDING / 2
    }

    pub fn rename(&mut self, from: Node, to: Node) {
        let pending = self.pending.iter_mut().take(self.len);
        pending
            .filter(|gap| gap.node == from)
            .for_each(|gap| gap.node = to);
    }

    /// Notes what a checkpoint has found.
    pub fn add(&mut self, gaps: &[Gap], unplaced_wait: Ticks) {
        self.unplaced_wait += unplaced_wait;
        for gap in gaps.iter().filter(|_| self.usage.is_some()) {
            let known = self
                .pending
                .iter()
                .take(self.len)
                .position(|it| it.node == gap.node);
            match known.and_then(|index| self.pending.get_mut(index)) {
                Some(known) => {
                    (known.length, known.wait) = (known.length + gap.length, known.wait + gap.wait)
                }
                None if self.len < MAX_PENDING => {
                    (self.pending[self.len], self.len) = (*gap, self.len + 1)
                }
                None => self.unplaced_wait += gap.wait,
            }
        }
    }

    /// Reads the kernel's counts. Nothing changes until they are given to `charge`.
    pub fn read(&self, owner: LaneOwner) -> Option<KernelCounts> {
        let source = owner.lane().context.clock.source();
        let (earlier, usage) = (self.usage?, source.usage()?);
        let is_needed = usage.sleeps != earlier.sleeps || self.run_queue.is_none();
        let run_queue = is_needed.then(|| source.own_run_queue_time()).flatten();
        Some(KernelCounts { usage, run_queue })
    }

    /// Charges what has changed in `counts`, which were read with the checkpoint at `now`. If that
    /// checkpoint ended a short gap, `running` is the node of that gap.
    pub fn charge(
        &mut self,
        (owner, counts): (LaneOwner, Option<KernelCounts>),
        (now, running): (Timestamp, Option<Node>),
        charge: &mut impl FnMut(Addition),
    ) {
        let (lane, totals_before) = (owner.lane(), self.totals);
        match (
            std::mem::replace(&mut self.is_refused, counts.is_none()),
            self.is_refused,
        ) {
            (false, true) => lane.threads.note_lack_of_causes(),
            (true, false) => lane.threads.withdraw_lack_of_causes(),
            _ => {}
        }
        if let Some((earlier, counts)) = self.usage.zip(counts) {
            let preempted_share = self.preempted_share(owner, earlier, counts);
            self.charge_waiting(preempted_share, charge);
            let faults = [
                counts.usage.page_faults.saturating_sub(earlier.page_faults),
                counts
                    .usage
                    .major_faults
                    .saturating_sub(earlier.major_faults),
            ];
            self.charge_faults(faults, (now, running), charge);
            (self.usage, self.read_at) = (Some(counts.usage), now);
        } else {
            self.charge_waiting(None, charge);
            self.run_queue = None;
        }
        if lane.context.keeps_history.is_on() && self.totals != totals_before {
            charge(Addition::new(Node::ROOT, Quantity::CausesReadAt, now.0));
        }
        (self.len, self.unplaced_wait) = (0, Ticks::ZERO);
    }

    /// Charges a gap of a thread at rest with the causes that were guessed for it. Its faults go only
    /// into the totals, since the node gets its share of the true number at the next reading.
    #[inline]
    pub fn charge_guess(
        &mut self,
        node: Node,
        (wait, preempted, faults): (Ticks, Ticks, u64),
        rate: Rate,
        charge: &mut impl FnMut(Addition),
    ) {
        if self.is_on() {
            charge(Addition::of_ticks(node, Quantity::Preempted, preempted));
            charge(Addition::of_ticks(
                node,
                Quantity::Blocked,
                wait - preempted,
            ));
            self.totals.preempted += preempted;
            self.totals.blocked += wait - preempted;
            self.totals.page_faults += faults;
            self.run_queue = self.run_queue.map(|time| time + rate.nanos(preempted));
        }
    }

    /// Takes the part of a rest's guessed gaps out of `counts`, so that `charge` finds only that of the
    /// last gap. `lacking` is all the waiting that was not guessed, `guessed` is the sum of the guesses,
    /// and `mark` was read at some time before the last gap.
    /// Returns the pre-empted time that the guesses lack, their faults,
    /// and how far the pre-empted time since the mark may be out.
    pub fn take_for_guesses(
        &mut self,
        counts: Option<KernelCounts>,
        (last_gap, lacking): (Gap, Ticks),
        (guessed, mark): (Figures, Option<Usage>),
        rate: Rate,
    ) -> (Ticks, [u64; 2], Ticks) {
        let Some((earlier, KernelCounts { usage, run_queue })) = self.usage.as_mut().zip(counts)
        else {
            return Default::default();
        };
        let all = usage.page_faults.saturating_sub(earlier.page_faults);
        let before_mark = mark.map_or(0, |it| it.page_faults.saturating_sub(earlier.page_faults));
        let unexpected = all.saturating_sub(before_mark.max(guessed.faults as u64));
        // Faults take CPU time, so the last gap gets its share of that, unless a unit's mark says more.
        let cpu = (last_gap.length - last_gap.wait).as_f64();
        let share = match mark.is_some_and(|it| it.sleeps != earlier.sleeps) && cpu > 0.0 {
            true => 1.0,
            false => cpu / (cpu + f64::from(guessed.cpu)).max(1.0),
        };
        let faults = all - unexpected.min((unexpected as f64 * share) as u64);
        let major = usage.major_faults.saturating_sub(earlier.major_faults);
        let major = (major as f64 * faults as f64 / all.max(1) as f64) as u64;
        earlier.page_faults += faults;
        earlier.major_faults += major;
        let mut doubt = Ticks::ZERO;
        let preempted = match run_queue.zip(self.run_queue) {
            Some((now, before)) => {
                let queued = rate.ticks(now - before) - rate.ticks(before - now);
                let sleeps = (usage.sleeps.saturating_sub(earlier.sleeps)).max(1) as f64;
                let guessed = Ticks(guessed.preempted as i64);
                let usual = (guessed + queued).times(1.0 / sleeps);
                // The guesses may be out by twice what they came to, and plainly are by whatever
                // part of the excess the last gap cannot hold.
                let noise =
                    (guessed.times(2.0)).max(rate.ticks(DOUBT_PER_SLEEP).times(sleeps - 1.0));
                let noise = noise.max((queued - last_gap.wait).times(2.0));
                doubt = noise.min(guessed + queued);
                let of_last_gap = match mark.is_some_and(|it| it.sleeps == usage.sleeps) {
                    true => last_gap.wait,
                    false if queued > noise => queued.min(last_gap.wait),
                    false => usual.clamped_to(last_gap.wait),
                };
                self.run_queue = Some(now - rate.nanos(of_last_gap));
                queued - of_last_gap
            }
            // The thread never slept, so all of its waiting was for a core.
            None if usage.sleeps == earlier.sleeps => {
                let blocked = Ticks((guessed.wait() - guessed.preempted) as i64);
                let more = blocked + lacking - last_gap.wait;
                self.run_queue =
                    (self.run_queue).map(|it| it + rate.nanos(more) - rate.nanos(-more));
                more
            }
            None => Ticks::ZERO,
        };
        (preempted, [faults, major], doubt)
    }

    /// Makes what the totals have gained since they were `before` add up to `wait`, which is measured.
    pub fn restate_since(&mut self, before: CauseTotals, wait: Ticks, never_slept: bool) {
        let gained = self.totals.since(before);
        let wait = (wait - gained.unexplained).max(Ticks::ZERO);
        let preempted = if never_slept {
            wait
        } else {
            gained.preempted.clamped_to(wait)
        };
        self.totals.preempted = before.preempted + preempted;
        self.totals.blocked = before.blocked + wait - preempted;
    }

    pub fn charge_correction(&self, correction: &Correction, charge: &mut impl FnMut(Addition)) {
        let &Correction {
            node,
            wait,
            preempted,
            faults: [all, major],
        } = correction;
        if self.is_on() {
            charge(Addition::of_ticks(node, Quantity::Preempted, preempted));
            charge(Addition::of_ticks(
                node,
                Quantity::Blocked,
                wait - preempted,
            ));
            for (metric, count) in [
                (Metric::PageFaults, all),
                (Metric::SharedFaults, all),
                (Metric::MajorFaults, major),
            ] {
                charge(Addition::new(node, Quantity::Metric(metric), count));
            }
        }
    }

    /// Whether the last reading has explained all that has been seen, and the next can be trusted to.
    pub fn is_up_to_date(&self) -> bool {
        !self.is_on() || (self.len == 0 && !self.is_refused && self.run_queue.is_some())
    }

    fn pending(&self) -> &[Gap] {
        self.pending.get(..self.len).unwrap_or_default()
    }

    /// The fraction of the waiting since the last reading that was for a core, if that can be told.
    fn preempted_share(
        &mut self,
        owner: LaneOwner,
        earlier: Usage,
        counts: KernelCounts,
    ) -> Option<f64> {
        let (clock, usage) = (&owner.lane().context.clock, counts.usage);
        let in_gaps: Ticks = self.pending().iter().map(|gap| gap.wait).sum();
        let wait = clock.rate().nanos(in_gaps + self.unplaced_wait);
        if usage.sleeps == earlier.sleeps {
            // With no switch at all, it was a hypervisor that took the core.
            if usage.preemptions != earlier.preemptions {
                self.run_queue = self.run_queue.map(|time| time + wait);
            }
            self.run_queue = counts.run_queue.or(self.run_queue);
            return Some(1.0);
        }
        let before = std::mem::replace(&mut self.run_queue, counts.run_queue);
        let queued = self.run_queue? - before?;
        Some((queued.as_f64() / wait.as_f64().max(1.0)).min(1.0))
    }

    fn charge_waiting(&mut self, preempted_share: Option<f64>, charge: &mut impl FnMut(Addition)) {
        let Some(preempted_share) = preempted_share else {
            for gap in self.pending.iter().take(self.len) {
                let quantity = Quantity::Metric(Metric::UnexplainedWaiting);
                charge(Addition::of_ticks(gap.node, quantity, gap.wait));
                self.totals.unexplained += gap.wait;
            }
            return;
        };
        let all: Ticks = self.pending().iter().map(|gap| gap.wait).sum();
        let has_both_causes = (1.0 - NEARLY_ALL..NEARLY_ALL).contains(&preempted_share);
        for gap in self.pending.iter().take(self.len) {
            let preempted = gap.wait.times(preempted_share);
            let blocked = gap.wait - preempted;
            charge(Addition::of_ticks(gap.node, Quantity::Preempted, preempted));
            charge(Addition::of_ticks(gap.node, Quantity::Blocked, blocked));
            self.totals.preempted += preempted;
            self.totals.blocked += blocked;
            if has_both_causes && gap.wait < all.times(NEARLY_ALL) {
                let quantity = Quantity::Metric(Metric::SharedWaiting);
                charge(Addition::of_ticks(gap.node, quantity, gap.wait));
            }
        }
    }

    /// Shares all faults, and the major ones among them, by the CPU time that each node had.
    fn charge_faults(
        &mut self,
        faults: [u64; 2],
        (now, running): (Timestamp, Option<Node>),
        charge: &mut impl FnMut(Addition),
    ) {
        let gaps = self.pending.get(..self.len).unwrap_or_default();
        let in_gaps: Ticks = gaps.iter().map(|gap| gap.length).sum();
        let in_short_gaps = now.since(self.read_at) - in_gaps - self.unplaced_wait;
        let cpu = |gap: &Gap| (gap.length - gap.wait).as_f64().max(1.0);
        let all_cpu = gaps.iter().map(cpu).sum::<f64>() + in_short_gaps.as_f64().max(0.0);
        let (mut left, mut cpu_left) = (faults, all_cpu);
        let mut give = |node, [all, major]: [u64; 2], is_estimate: bool| {
            let mut add =
                |metric, count| charge(Addition::new(node, Quantity::Metric(metric), count));
            add(Metric::PageFaults, all);
            add(Metric::MajorFaults, major);
            add(Metric::SharedFaults, if is_estimate { all } else { 0 });
            self.totals.page_faults += all;
            self.totals.major_faults += major;
        };
        for gap in gaps {
            let share =
                left.map(|count| count.min((count as f64 * cpu(gap) / cpu_left).round() as u64));
            give(gap.node, share, cpu(gap) < NEARLY_ALL * all_cpu);
            (left, cpu_left) = ([0, 1].map(|it| left[it] - share[it]), cpu_left - cpu(gap));
        }
        self.carried_faults = [0, 1].map(|it| self.carried_faults[it] + left[it]);
        if let Some(node) = running {
            give(node, std::mem::take(&mut self.carried_faults), true);
        }
    }
}
