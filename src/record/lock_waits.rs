//! The finished waits of all of a run's marked locks. Any thread adds to them, with no lock.

use super::whereabouts::OpenCalls;
use crate::memory::{Mailbox, Region};
use crate::phase::PhaseId;
use crate::time::Nanos;
use bytemuck::Zeroable;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use timevar_profile::Wait;

const ROWS: usize = 4096;
/// A row that finds none of this many free is added to the first, which is kept for that.
const TRIES: usize = 64;
/// Only waits of this length are noted for the unit and the trace that they belong to.
const LONG_WAIT: Nanos = Nanos::from_micros(100);
const LONG_WAITS: usize = 512;

/// Who waited, for which lock, and who held it. A lock's name is kept as a phase's is.
#[derive(Clone, Copy, Default, Zeroable)]
pub(crate) struct WaitKey(u64);

impl WaitKey {
    pub fn new(waiter: PhaseId, lock: PhaseId, holder: Option<PhaseId>) -> Self {
        let holder = holder.map_or(0, |it| u64::from(it.0) + 1);
        Self(1 << 63 | holder << 32 | u64::from(lock.0) << 16 | u64::from(waiter.0))
    }

    fn row(self, ns: u64, count: u64) -> Wait {
        let name = |bits: u16| PhaseId(bits).name().into();
        Wait {
            phase: name(self.0 as u16),
            kind: Wait::LOCK.into(),
            object: name((self.0 >> 16) as u16),
            holder_phase: ((self.0 >> 32) as u16)
                .checked_sub(1)
                .map(name)
                .unwrap_or_default(),
            is_marked: true,
            ns,
            count,
            ..Wait::default()
        }
    }
}

pub(crate) struct LockWaits {
    /// A key, nanoseconds and a count. Every access is Relaxed, since each word stands alone.
    rows: Region<[AtomicU64; 3]>,
    long_waits: Mailbox<(WaitKey, u64, OpenCalls)>,
}

impl LockWaits {
    pub fn new() -> Option<Self> {
        Some(Self {
            rows: Region::zeroed(ROWS)?,
            long_waits: Mailbox::new(LONG_WAITS)?,
        })
    }

    /// Returns whether the long waits should soon be taken.
    pub fn add(&self, key: WaitKey, time: Nanos, calls: OpenCalls) -> bool {
        let first = 1 + (key.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % (ROWS - TRIES);
        let take = |[row_key, ..]: &&[AtomicU64; 3]| match row_key.load(Relaxed) {
            0 => {
                [Ok(0), Err(key.0)].contains(&row_key.compare_exchange(0, key.0, Relaxed, Relaxed))
            }
            known => known == key.0,
        };
        let [_, ns, count] = self.rows[first..][..TRIES]
            .iter()
            .find(take)
            .unwrap_or(&self.rows[0]);
        ns.fetch_add(time.0, Relaxed);
        count.fetch_add(1, Relaxed);
        let post = || self.long_waits.post(|it| *it = (key, time.0, calls));
        time >= LONG_WAIT && post().is_none_or(|used| used > 0.25)
    }

    pub fn rows(&self) -> impl Iterator<Item = Wait> {
        let rows = self
            .rows
            .iter()
            .map(|row| row.each_ref().map(|it| it.load(Relaxed)));
        rows.filter(|[_, ns, _]| *ns > 0).map(|[key, ns, count]| {
            let others = WaitKey::new(PhaseId::OTHER, PhaseId::OTHER, None);
            if key == 0 { others } else { WaitKey(key) }.row(ns, count)
        })
    }

    pub fn has_long_waits(&self) -> bool {
        self.long_waits.has_mail()
    }

    pub fn take_long_waits(&self, mut take: impl FnMut(Wait, OpenCalls)) {
        self.long_waits
            .drain(|&mut (key, ns, calls)| take(key.row(ns, 1), calls));
    }
}
