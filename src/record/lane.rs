//! All the state of one recording thread. A lane outlives its tenant, and is let again.

use super::paths::Paths;
use super::ring::Ring;
use super::stack::Frame;
use super::tallies::Tallies;
use super::writer::Private;
use super::{Context, Limits};
use crate::os::{Region, ThreadId};
use crate::profile::Measured;
use crate::sync::{Own, Plain, Turns, Word};
use crossbeam::utils::CachePadded;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    Live,
    /// The tenant has ended, and its events await the collector.
    Retired,
    /// The collector is taking the last of them.
    Draining,
    Free,
}

/// What every event touches, on one cache line.
#[derive(Default)]
pub(super) struct Pace {
    /// Set during an event, so that one which interrupts it is skipped.
    pub busy: Word,
    /// The latest stamp.
    pub last: Word,
    /// A gap of more ticks takes the slow path.
    pub long: Own<u64>,
    /// So does an event at this stamp or later,
    pub due: Own<u64>,
    /// and a pop at this position or later.
    pub stop: Own<u64>,
    /// All the memory counted so far.
    pub bytes: Own<u64>,
}

impl Pace {
    #[inline(always)]
    pub fn last(&self) -> u64 {
        // Relaxed: a reader follows it with a fence.
        self.last.load(Relaxed)
    }

    #[inline(always)]
    pub fn set_last(&self, now: u64) {
        // Release: a reader that counts time up to this stamp also sees the events before it.
        self.last.store(now, Release);
    }
}

/// The tenant's last reading of its own clocks, for a reader to carry on from.
#[derive(Default)]
pub(super) struct Checkpoint {
    pub stamp: Plain,
    pub cpu_ns: Plain,
    pub user_samples: Plain,
    pub system_samples: Plain,
}

/// Statistics, over all tenants.
#[derive(Default)]
pub(crate) struct Counters {
    pub skipped: Plain,
    pub backward_steps: Plain,
    pub checkpoints: Plain,
    pub checkpoint_ticks: Plain,
    pub unplaced_wait_ticks: Plain,
    pub self_folded: Plain,
    pub units_dropped: Plain,
}

const NAME_WORDS: usize = 8;
pub(super) type Name = [u8; NAME_WORDS * 8];

/// Who has had the lane since it was last free.
#[derive(Default)]
pub(super) struct Tenants {
    pub count: Plain,
    pub thread: Plain,
    measured: Plain,
    name: [Plain; NAME_WORDS],
    /// Not 0 if their names differ.
    pub mixed: Plain,
    /// The time on the run queue of those that have ended, and how many of them said.
    pub ended_run_queue_ns: Plain,
    pub ended: Plain,
}

impl Tenants {
    pub fn thread(&self) -> ThreadId {
        ThreadId(self.thread.get() as u32)
    }

    pub fn measured(&self) -> Measured {
        [Measured::Wall, Measured::Cpu, Measured::UserAndSystem][self.measured.get().min(2) as usize]
    }

    pub fn set_measured(&self, measured: Measured) {
        self.measured.set(measured as u64);
    }

    pub fn name(&self) -> Name {
        std::array::from_fn(|at| self.name[at / 8].get().to_le_bytes()[at % 8])
    }

    pub fn set_name(&self, name: &Name) {
        self.name
            .iter()
            .zip(name.as_chunks().0)
            .for_each(|(word, &bytes)| word.set(u64::from_le_bytes(bytes)));
    }
}

/// `name`, cut or padded with zeros.
pub(super) fn to_name(name: &[u8]) -> Name {
    std::array::from_fn(|at| name.get(at).copied().unwrap_or(0))
}

// In this order, so that what the hot path reads has short offsets.
#[repr(C)]
pub(crate) struct Lane {
    pub(super) pace: Pace,
    /// By depth. The root is at 1, and one past the limit holds whichever phase is on top there.
    pub(super) frames: Region<Frame>,
    pub(super) paths: Paths,
    pub(super) ring: Ring,
    pub(super) context: &'static Context,
    pub limits: Limits,
    pub(super) tallies: CachePadded<Tallies>,
    pub(super) private: Turns<Private>,
    /// How far past the depth limit the tenant is.
    pub(super) deep_level: Own<u64>,
    pub(super) checkpoint: Checkpoint,
    pub(super) tenants: Tenants,
    pub counters: Counters,
    status: Word,
}

impl Lane {
    /// `number` differs from lane to lane, and sets its tokens far apart from the others'.
    pub(super) fn new(context: &'static Context, limits: Limits, number: u64) -> Option<Self> {
        // Tests start just short of the wrap, and so cross it.
        let first_block = if cfg!(test) { -4i64 as u64 } else { number.wrapping_mul(0x9e37_79b9) };
        Some(Self {
            pace: Pace::default(),
            ring: Ring::new(limits.block, limits.blocks, first_block)?,
            frames: Region::zeroed(limits.depth + 4)?,
            paths: Paths::new(limits)?,
            context,
            limits,
            tallies: Tallies::new(limits.nodes(), 1.0 / context.clock.rate().ticks_per_ns)?.into(),
            private: Turns::new(Private::new(limits.nodes())?),
            deep_level: Own::default(),
            checkpoint: Checkpoint::default(),
            tenants: Tenants::default(),
            counters: Counters::default(),
            status: Word::new(Status::Live as u64),
        })
    }

    pub fn has_status(&self, status: Status) -> bool {
        // Relaxed: only a hint, which `take` confirms.
        self.status.load(Relaxed) == status as u64
    }

    /// Takes the lane over from whoever left it as `from`.
    pub(super) fn take(&self, from: Status, to: Status) -> bool {
        // Acquire: pairs with `leave_as`.
        self.has_status(from)
            && self.status.compare_exchange(from as u64, to as u64, Acquire, Relaxed).is_ok()
    }

    pub(super) fn leave_as(&self, status: Status) {
        // Release: hands all of the lane's state to `take`.
        self.status.store(status as u64, Release);
    }

    /// The name of the lane's tenants, unless they had different ones.
    pub fn name(&self) -> Option<String> {
        let name = self.tenants.name();
        let text = name.split(|&byte| byte == 0).next().unwrap_or_default();
        (self.tenants.mixed.get() == 0).then(|| String::from_utf8_lossy(text).into_owned())
    }

    /// For the tenant.
    pub fn has_open_phases(&self) -> bool {
        self.ring.own_position().depth() > 1
    }

    /// For the tenant.
    pub fn rename(&self, name: &str) {
        self.tenants.set_name(&to_name(crate::phase::truncated(name, size_of::<Name>()).as_bytes()));
    }

    /// For the tenant, as it ends.
    pub fn note_run_queue(&self) {
        if let Some(ns) = crate::os::run_queue_ns(self.tenants.thread()) {
            self.tenants.ended_run_queue_ns.add(ns);
            self.tenants.ended.add(1);
        }
    }

    /// That of all its tenants, if each one's is known.
    pub fn run_queue_ns(&self) -> Option<u64> {
        let Tenants { count, ended, ended_run_queue_ns, .. } = &self.tenants;
        match count.get().checked_sub(ended.get())? {
            0 => Some(ended_run_queue_ns.get()),
            1 if self.has_status(Status::Live) => {
                Some(ended_run_queue_ns.get() + crate::os::run_queue_ns(self.tenants.thread())?)
            }
            _ => None,
        }
    }

    pub fn tenant_count(&self) -> u64 {
        self.tenants.count.get()
    }

    pub fn measured(&self) -> Measured {
        self.tenants.measured()
    }
}
