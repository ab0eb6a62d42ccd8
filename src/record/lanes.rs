//! The lanes of one run, in a list that only grows. A new thread takes an unused lane from it, or
//! adds one, with no lock and no allocator. The collector walks it, and frees the lanes of threads
//! that have ended.

use super::context::Context;
use super::lane::{SharedLane, Status, ThreadName};
use super::recorder::{Lane, Recorder};
use super::tuning::Tuning;
use crate::memory::Mapped;
use crate::os;
use crate::sync::{RelaxedWord, Word};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU64};

/// With this many retired lanes, the aggregator is woken.
const WAKE_BACKLOG: i64 = 4;
/// With this many, a new thread carries on in the lane of an ended one that had its name, so that
/// memory stays flat however far behind the collector is.
const SHARE_BACKLOG: i64 = 8;
/// With this many, it carries on in any retired lane.
const MIX_BACKLOG: i64 = 64;

struct Link {
    lane: Lane,
    /// The address of the link that was added before this one, or 0.
    older: RelaxedWord,
    index: RelaxedWord,
}

/// About how many lanes have some status. It only saves searches, so every access is Relaxed.
#[derive(Default)]
struct LaneCount(AtomicI64);

impl LaneCount {
    fn get(&self) -> i64 {
        // Relaxed: see the type.
        self.0.load(Relaxed)
    }

    fn add(&self, change: i64) {
        // Relaxed: see the type.
        self.0.fetch_add(change, Relaxed);
    }
}

pub(crate) struct Lanes {
    pub context: &'static Context,
    /// The address of the newest link, or 0.
    newest: Word,
    retired: LaneCount,
    free: LaneCount,
    /// Events of threads that had no lane.
    pub skipped: RelaxedWord,
}

impl Lanes {
    pub fn new(context: &'static Context) -> Self {
        Self {
            context,
            newest: Word::new(0),
            retired: LaneCount::default(),
            free: LaneCount::default(),
            skipped: RelaxedWord::default(),
        }
    }

    fn link_at(&self, address: u64) -> Option<&Link> {
        // SAFETY: every address in the list is that of a link, which lives as long as the list.
        unsafe { std::ptr::with_exposed_provenance::<Link>(address as usize).as_ref() }
    }

    fn newest(&self) -> u64 {
        // Acquire: pairs with `add`, for every link in the list.
        self.newest.load(Acquire)
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        let older = |link: &&Link| self.link_at(link.older.get());
        std::iter::successors(self.link_at(self.newest()), older)
    }

    /// Each lane with its index, newest first.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &SharedLane)> {
        self.links()
            .map(|link| (link.index.get() as usize, &link.lane.shared))
    }

    #[cold]
    fn add(&self, tuning: Tuning) -> Option<&Lane> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        // Relaxed: it only hands out distinct numbers.
        let number = NEXT_NUMBER.fetch_add(1, Relaxed);
        let mut link = Mapped::<Link>::uninit()?;
        let place = link.as_mut_ptr();
        // SAFETY: the pages are ours, and each field of the link is written before it is shared.
        unsafe {
            Lane::make_at(&raw mut (*place).lane, self.context, tuning.limits, number)?;
            (&raw mut (*place).older).write(RelaxedWord::default());
            (&raw mut (*place).index).write(RelaxedWord::default());
        }
        let address = link.into_raw().as_ptr().expose_provenance() as u64;
        let (link, list) = (self.link_at(address)?, &self.newest);
        loop {
            let older = self.newest();
            link.older.set(older);
            let index = self.link_at(older).map_or(0, |older| older.index.get() + 1);
            link.index.set(index);
            // Release: publishes the link to `newest`.
            let exchanged = list.compare_exchange(older, address, Release, Relaxed);
            if exchanged.is_ok() {
                return Some(&link.lane);
            }
        }
    }

    /// Makes a lane live that has the status `from` and that `suits`, provided that at least
    /// `at_least` lanes have that status.
    fn take(
        &self,
        from: Status,
        at_least: i64,
        suits: impl Fn(&SharedLane) -> bool,
    ) -> Option<&Lane> {
        let count = match from {
            Status::Free => &self.free,
            _ => &self.retired,
        };
        let try_take = |lane: &SharedLane| {
            if !(lane.has_status(from) && suits(lane) && lane.take(from, Status::Live)) {
                return false;
            }
            // Since the first look, the lane may have been freed, used and retired again.
            let still_suits = suits(lane);
            if !still_suits {
                lane.leave_as(from);
            }
            still_suits
        };
        let mut links = self.links().take_while(|_| count.get() >= at_least);
        let link = links.find(|link| try_take(&link.lane.shared))?;
        count.add(-1);
        Some(&link.lane)
    }

    /// Gives the calling thread a lane.
    pub fn acquire(&self, tuning: Tuning) -> Option<Recorder<'_>> {
        let name = ThreadName::new(&os::thread_name());
        let measured = self.context.measurable(tuning.cpu);
        let lane = self
            .take(Status::Free, 1, |lane| lane.limits == tuning.limits)
            .or_else(|| {
                self.take(Status::Retired, SHARE_BACKLOG, |it| {
                    it.threads.name() == name
                })
            })
            .or_else(|| self.take(Status::Retired, MIX_BACKLOG, |_| true))
            .or_else(|| self.add(tuning))?;
        lane.shared.threads.add_caller(&name, measured);
        // SAFETY: this thread alone made the lane live.
        let recorder = unsafe { Recorder::new(lane) };
        recorder.slow_path()?.begin_thread(tuning);
        Some(recorder)
    }

    /// Closes all that the thread has left open, and gives up its lane. If this call has interrupted
    /// an event, the lane stays with that event for good.
    pub fn retire(&self, recorder: Recorder) {
        let Some(mut path) = recorder.slow_path() else {
            return;
        };
        path.end_thread();
        drop(path);
        recorder.lane().shared.leave_as(Status::Retired);
        self.retired.add(1);
        if self.retired.get() >= WAKE_BACKLOG {
            self.context.aggregator.wake_if_idle();
        }
    }

    /// Looks at each thread that has hot paths. Returns whether any had moved since the last look.
    pub fn look_at_threads(&self) -> bool {
        let live = self.iter().filter(|(_, it)| it.has_status(Status::Live));
        let tables = live.filter_map(|(_, lane)| lane.hot_table());
        let moved = tables.filter(|table| table.look(|| self.context.clock.stamp()));
        moved.count() > 0
    }

    /// It follows each switching off of a group, because an untimed push tests no switch.
    pub fn close_paths_that_are_off(&self) {
        // SeqCst: pairs with `HotSampler::promote`. Either we see its slot, or it sees the switch.
        crate::sync::fence(std::sync::atomic::Ordering::SeqCst);
        self.iter()
            .for_each(|(_, it)| it.close_paths_that_are_off());
    }

    /// If the lane is retired, has `drain` take its last events, frees it, and returns true.
    pub fn recycle(&self, lane: &SharedLane, drain: impl FnOnce()) -> bool {
        let was_retired = lane.take(Status::Retired, Status::Draining);
        if was_retired {
            self.retired.add(-1);
            drain();
            lane.forget_threads();
            lane.leave_as(Status::Free);
            self.free.add(1);
        }
        was_retired
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        let mut address = self.newest() as usize;
        while let Some(link) = NonNull::new(std::ptr::with_exposed_provenance_mut::<Link>(address))
        {
            // SAFETY: `add` made the link, and whatever borrowed from the list is gone.
            address = unsafe { Mapped::from_raw(link) }.older.get() as usize;
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::clock::script::Script;
    use std::sync::Once;

    #[test]
    fn a_lane_that_changed_hands_since_the_first_look_is_left_for_its_new_name() {
        let context = Context::new(Script::starting_at(0).clock());
        let lanes = Lanes::new(Box::leak(Box::new(context)));
        let pass_through = |name| {
            let recorder = lanes.acquire(Tuning::DEFAULT).unwrap();
            recorder.lane().shared.threads.rename(name);
            lanes.retire(recorder);
        };
        let is_named =
            |lane: &SharedLane, name: &str| lane.threads.name() == ThreadName::new(name.as_bytes());
        pass_through("fetch");
        let meanwhile = Once::new();
        let taken = lanes.take(Status::Retired, 1, |lane| {
            let suits = is_named(lane, "fetch");
            meanwhile.call_once(|| {
                assert!(lanes.recycle(lane, || ()));
                pass_through("link");
            });
            suits
        });
        assert!(taken.is_none());
        let taken = lanes.take(Status::Retired, 1, |lane| is_named(lane, "link"));
        assert!(taken.is_some());
    }
}
