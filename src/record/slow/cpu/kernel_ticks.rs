//! A thread's kernel ticks, which split its CPU time into user and system time.
//!
//! At each tick of its timer, the kernel adds one period to the user or the system time of the running
//! thread. The thread reads those totals once per tick, and charges the growth to the node that was
//! running when the tick was due. A tick arrives in the totals a little after that, so an event that
//! comes in between notes the node, and a later event reads the totals.
//!
//! Where the kernel hides its timer, the ticks are *untimed*: all that is known is that they came
//! between two reads. They go to a node only if that ran for nearly all the time between. The rest go
//! to the root, whose split the ledger then uses for all CPU time that has no ticks of its own.

use crate::event::{Addition, Quantity};
use crate::os::{KernelTicks, ThreadId};
use crate::record::lane::LaneOwner;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;
use timevar_profile::raw::Measured;

/// In a virtual machine, a tick was seen to arrive up to 40 µs after it was due.
const ARRIVAL_DELAY: Nanos = Nanos::from_micros(50);
/// Untimed kernel ticks go to a node that has had this many times as long as all the others.
const DOMINANCE: f64 = 3.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Off,
    Timed,
    Untimed {
        read_at: Timestamp,
    },
}

#[derive(Default)]
pub(super) struct KernelTickReader {
    mode: Mode,
    /// All of the thread's kernel ticks, as last read.
    pub total: KernelTicks,
    /// The number of the latest tick that an event has come after.
    last_tick: u64,
    /// The node that was running at that tick, if the tick has yet to be read.
    awaiting_tick: Option<Node>,
    /// Ticks have passed unseen, so it is not known whose the unread ones are.
    has_missed_ticks: bool,
    /// A node whose gaps were mostly sleep has passed ticks since the last read, and may have got some.
    pub sleeper: Option<Node>,
    /// How many ticks have come since then in other gaps.
    ticks_awake: u64,
    /// When `follow_ticks` must next be called.
    pub next_due: Timestamp,
}

impl KernelTickReader {
    /// Starts afresh at the time `now`. The kernel ticks so far belong to no phase.
    pub fn start(owner: LaneOwner, measured: Measured, now: Timestamp) -> Self {
        let mode = match (measured, owner.lane().context.kernel_timer.hides_ticks) {
            (Measured::UserAndSystem, false) => Mode::Timed,
            (Measured::UserAndSystem, true) => Mode::Untimed { read_at: now },
            _ => Mode::Off,
        };
        let mut reader = Self {
            mode,
            last_tick: u64::MAX,
            ..Self::default()
        };
        reader.take_new(owner);
        reader.follow_ticks(owner, (Node::ROOT, now), &mut |_| ());
        reader
    }

    pub fn stop(&mut self) {
        (self.mode, self.awaiting_tick) = (Mode::Off, None);
    }

    pub fn rename(&mut self, from: Node, to: Node) {
        for node in [&mut self.awaiting_tick, &mut self.sleeper] {
            *node = node.map(|it| if it == from { to } else { it });
        }
    }

    /// Whether a tick needs attention.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.has_missed_ticks || !now.is_before(self.next_due)
    }

    /// Sees to the ticks since the last call, all of which came while `node` was running.
    pub fn follow_ticks(
        &mut self,
        owner: LaneOwner,
        (node, now): (Node, Timestamp),
        charge: &mut impl FnMut(Addition),
    ) {
        let (clock, timer) = (
            &owner.lane().context.clock,
            &owner.lane().context.kernel_timer,
        );
        let position = timer.position(clock.source());
        let new_ticks = position.number.saturating_sub(self.last_tick);
        self.ticks_awake = self.ticks_awake.saturating_add(new_ticks);
        // Only the latest tick can still be on its way.
        let has_arrived = position.age >= ARRIVAL_DELAY;
        let has_new = new_ticks > 1 || (new_ticks == 1 && has_arrived);
        let has_awaited = self.awaiting_tick.is_some() && (has_arrived || new_ticks > 0);
        if has_new || has_awaited || self.has_missed_ticks {
            self.read(owner, (new_ticks > 0).then_some(node), charge);
        }
        if new_ticks > 0 && !has_arrived && self.mode == Mode::Timed {
            self.awaiting_tick = Some(node);
        }
        let due_at_age = match self.awaiting_tick {
            Some(_) => ARRIVAL_DELAY,
            // Reading a coarse clock more often than it moves would tell nothing.
            None if timer.hides_ticks => timer.period().max(owner.lane().context.cpu_clock.step),
            None => timer.period(),
        };
        self.last_tick = position.number;
        self.next_due = now + clock.rate().ticks(due_at_age - position.age);
    }

    /// As `follow_ticks`, for a thread that may make no system call.
    #[inline]
    pub fn miss_ticks(&mut self, owner: LaneOwner, now: Timestamp) {
        let context = owner.lane().context;
        (self.has_missed_ticks, self.awaiting_tick) = (true, None);
        self.next_due = now + context.clock.rate().ticks(context.kernel_timer.period());
    }

    /// As `follow_ticks`, with no system call, for a gap that was mostly sleep and so probably got no tick.
    #[inline]
    pub fn sleep_through_ticks(&mut self, owner: LaneOwner, (node, now): (Node, Timestamp)) {
        let context = owner.lane().context;
        // A tick that is awaited has to be read.
        if self.awaiting_tick.is_some() || now.is_before(self.next_due) {
            return;
        }
        let period = context
            .clock
            .rate()
            .ticks(context.kernel_timer.period())
            .0
            .max(1);
        let passed = now.since(self.next_due).0 / period + 1;
        self.next_due = self.next_due + Ticks(passed * period);
        self.last_tick = self.last_tick.saturating_add(passed as u64);
        self.sleeper = Some(node);
    }

    /// Reads the new timed kernel ticks. A node that is awaiting one gets it, and `latest` gets the rest,
    /// if any tick has come while that node was running.
    pub fn read(
        &mut self,
        owner: LaneOwner,
        latest: Option<Node>,
        charge: &mut impl FnMut(Addition),
    ) {
        let has_missed_ticks = std::mem::take(&mut self.has_missed_ticks);
        let (sleeper, awake) = (self.sleeper.take(), std::mem::take(&mut self.ticks_awake));
        let new = (self.mode == Mode::Timed).then(|| self.take_new(owner));
        let Some(mut kernel_ticks) = new.flatten() else {
            return;
        };
        if has_missed_ticks {
            // They still count towards the thread's split, which rows with too few of their own take.
            return give(Node::ROOT, kernel_ticks, charge);
        }
        let period = owner.lane().context.kernel_timer.period();
        let surplus = kernel_ticks.total() - period.times(awake as f64);
        if let Some(sleeper) = sleeper.filter(|_| surplus > period.times(0.5)) {
            // It is not known which are whose. Leaving such ticks out does not bias the others' split.
            let part = surplus.as_f64() / kernel_ticks.total().as_f64();
            let sleepers = kernel_ticks.times(part);
            self.awaiting_tick = None;
            give(sleeper, sleepers, charge);
            return give(Node::ROOT, kernel_ticks.since(sleepers), charge);
        }
        if let Some(earlier) = self.awaiting_tick.take() {
            let one_tick = (period.as_f64() / kernel_ticks.total().as_f64()).min(1.0);
            let part = if latest.is_some() { one_tick } else { 1.0 };
            let awaited = kernel_ticks.times(part);
            give(earlier, awaited, charge);
            kernel_ticks = kernel_ticks.since(awaited);
        }
        if let Some(node) = latest {
            give(node, kernel_ticks, charge);
        }
    }

    /// The new kernel ticks, if they are untimed.
    pub fn take_untimed(&mut self, owner: LaneOwner) -> Option<KernelTicks> {
        matches!(self.mode, Mode::Untimed { .. }).then(|| self.take_new(owner))?
    }

    /// Charges untimed kernel ticks that were read at the end of a gap, in which `node` had `cpu_in_gap`.
    pub fn give_untimed(
        &mut self,
        kernel_ticks: KernelTicks,
        (node, cpu_in_gap): (Node, Ticks),
        (gap_start, now): (Timestamp, Timestamp),
        charge: &mut impl FnMut(Addition),
    ) {
        let Mode::Untimed { read_at } = self.mode else {
            return;
        };
        self.mode = Mode::Untimed { read_at: now };
        let is_dominant = cpu_in_gap >= gap_start.since(read_at).times(DOMINANCE);
        give(
            if is_dominant { node } else { Node::ROOT },
            kernel_ticks,
            charge,
        );
    }

    /// The kernel ticks since the last call.
    fn take_new(&mut self, owner: LaneOwner) -> Option<KernelTicks> {
        if self.mode == Mode::Off {
            return None;
        }
        let lane = owner.lane();
        let Some(total) = lane.context.clock.source().kernel_ticks(ThreadId::CALLER) else {
            self.stop();
            lane.threads.set_measured(Measured::Cpu);
            return None;
        };
        Some(total.since(std::mem::replace(&mut self.total, total)))
    }
}

fn give(node: Node, KernelTicks { user, system }: KernelTicks, charge: &mut impl FnMut(Addition)) {
    charge(Addition::new(node, Quantity::UserKernelTicks, user.0));
    charge(Addition::new(node, Quantity::SystemKernelTicks, system.0));
}
