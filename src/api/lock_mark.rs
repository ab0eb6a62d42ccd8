//! The steps by which any lock is marked. [`Lock`](crate::Lock) takes them for a Rust program.

use crate::phase::{self, Phase, PhaseId};
use crate::record::{Arrival, Contention, OpenCalls, WaitKey, WaitStart};
use crate::runtime::{Runtime, local};
use crate::time::{Ticks, Timestamp};
use std::cell::Cell;

const IS_ON: bool = !cfg!(feature = "off");

thread_local! {
    /// The marks of the latest locks that this thread took without waiting while others held them, and when. An entry
    /// that is left behind is older than any later contention, and so has no effect.
    static JOINED: Cell<[(usize, u64); 4]> = const { Cell::new([(0, 0); 4]) };
}

/// What measures the waits for one lock. Memory that is all zeros holds a new one.
///
/// Call [`begin_wait`](Self::begin_wait) just before taking the lock, and [`end_wait`](Self::end_wait) just
/// after. If that got the lock, call [`release`](Self::release) just before letting it go.
#[derive(Debug)]
pub struct LockMark(Contention);

/// What one attempt to take a marked lock has to remember.
#[derive(Clone, Copy, Debug, Default)]
pub struct LockWait {
    arrival: Option<Arrival>,
    timed: Option<TimedWait>,
}

#[derive(Clone, Copy, Debug)]
struct TimedWait {
    start: WaitStart,
    place: (PhaseId, OpenCalls),
    blocks_thread: bool,
}

fn recording() -> Option<&'static Runtime> {
    Runtime::current().filter(|_| phase::is_started())
}

fn own_place() -> (PhaseId, OpenCalls) {
    let lane = local::recorder().map(|it| &it.lane().shared);
    let outside = (PhaseId::UNATTRIBUTED, OpenCalls::default());
    lane.map_or(outside, |it| (it.innermost_phase(), it.open_calls()))
}

fn set_waiting(is_waiting: bool) {
    local::recorder().inspect(|it| it.lane().shared.waits_for_mark.set(is_waiting.into()));
}

impl Default for LockMark {
    fn default() -> Self {
        Self::new()
    }
}

impl LockMark {
    /// The mark of a lock that nobody holds.
    pub const fn new() -> Self {
        Self(Contention::new())
    }

    /// `wait` is filled in place, since copying it would cost more than all the rest. `blocks_thread` is false
    /// for a future, whose thread does other work while it waits.
    #[inline(always)]
    pub fn begin_wait(&self, wait: &mut LockWait, blocks_thread: bool) {
        (wait.arrival, wait.timed) = (IS_ON.then(|| self.0.arrive()), None);
        if let Some(arrival) = wait.arrival.filter(|it| it.has_company()) {
            self.time_wait(arrival, blocks_thread, &mut wait.timed);
        }
    }

    #[inline(never)]
    fn time_wait(&self, arrival: Arrival, blocks_thread: bool, timed: &mut Option<TimedWait>) {
        *timed = recording().map(|runtime| {
            let start = self.0.begin_wait(arrival, runtime.context().clock.stamp());
            set_waiting(blocks_thread);
            TimedWait {
                start,
                place: own_place(),
                blocks_thread,
            }
        });
    }

    /// Ends a wait, whether or not it got the lock. `name` is called only if there is something to record.
    #[inline(always)]
    pub fn end_wait(&self, wait: &LockWait, has_lock: bool, name: &dyn Fn() -> Phase) {
        if let Some(arrival) = wait.arrival {
            if wait.timed.is_some() || self.0.releases_since(arrival) > 0 {
                self.record(arrival, wait.timed.as_ref(), has_lock, name);
            }
            if !has_lock {
                self.0.leave();
            }
        }
    }

    #[inline(never)]
    fn record(
        &self,
        arrival: Arrival,
        timed: Option<&TimedWait>,
        has_lock: bool,
        name: &dyn Fn() -> Phase,
    ) {
        if timed.is_some_and(|it| it.blocks_thread) {
            set_waiting(false);
        }
        // Whoever got the lock without anyone letting it go has not waited, as with several readers.
        let has_waited = !has_lock || self.0.releases_since(arrival) > 0;
        if let Some(timed) = timed.filter(|_| !has_waited) {
            self.note_joining(timed.start.at);
        }
        let Some(runtime) = recording().filter(|_| has_waited) else {
            return;
        };
        let (context, clock) = (runtime.context(), &runtime.context().clock);
        let now = clock.stamp();
        let (length, shares) = self.0.shares(arrival, timed.map(|it| &it.start), now);
        if has_lock {
            self.0.hand_over(now);
        }
        let (lock, (waiter, calls)) = (name(), timed.map_or_else(own_place, |it| it.place));
        let unheld = length - shares.iter().map(|it| it.1).sum();
        let shares = shares
            .into_iter()
            .map(|(holder, time)| (Some(holder), time));
        let shares = shares
            .chain([(None, unheld)])
            .filter(|it| it.1 > Ticks::ZERO);
        for (holder, time) in shares.filter(|_| lock.group().is_recording()) {
            let key = WaitKey::new(waiter, lock.id(), holder);
            if runtime.lock_waits.add(key, clock.rate().nanos(time), calls) {
                context.aggregator.wake_if_idle();
            }
        }
    }

    fn note_joining(&self, time: Timestamp) {
        let mut latest = JOINED.get();
        latest.rotate_right(1);
        latest[0] = (std::ptr::from_ref(self).addr(), time.0);
        JOINED.set(latest);
    }

    fn take_joining(&self) -> Option<Timestamp> {
        let mut latest = JOINED.get();
        let own = latest
            .iter_mut()
            .find(|it| it.0 == std::ptr::from_ref(self).addr())?;
        let (_, time) = std::mem::take(own);
        JOINED.set(latest);
        Some(Timestamp(time))
    }

    /// Charges the calling thread's innermost phase for whatever waiting its hold has caused.
    #[inline(always)]
    pub fn release(&self) {
        match if IS_ON { self.0.users() } else { 0 } {
            0 => {}
            1 => self.0.leave(),
            _ => self.release_to_waiters(),
        }
    }

    #[inline(never)]
    fn release_to_waiters(&self) {
        let lane = local::recorder().map(|it| &it.lane().shared);
        let phase = lane.map_or(PhaseId::UNATTRIBUTED, |it| it.innermost_phase());
        let joined = self.take_joining();
        match recording() {
            Some(runtime) => self
                .0
                .release(phase, joined, runtime.context().clock.stamp()),
            None => self.0.leave(),
        }
    }
}
