//! All that the reader of a run's lanes remembers from one pass to the next. It is used by one
//! thread at a time, under the engine's lock.

use super::threads::{EndedThreads, LiveThread, ThreadNumbers};
use crate::clock::{Clock, Rate, Reading};
use crate::event::Event;
use crate::fold::{CauseTotals, History, RunTotals, Scale};
use crate::record::{Context, EventIndex, Lanes, Reader, SharedLane};
use crate::time::Nanos;
use std::collections::HashMap;
use std::time::SystemTime;
use timevar_profile::Health;
use timevar_profile::raw::ThreadRecord;

/// The recent rate of the counter is measured over at least this long, once the run has lasted that.
const RATE_SPAN: Nanos = Nanos::from_millis(1000);

/// How far the collector has got with one lane.
#[derive(Default)]
pub(super) struct LaneProgress {
    /// The ring's head at the last poll.
    pub polled_to: Option<EventIndex>,
    /// The head, and the time on the OS clock, when the lane's tallies were last emptied.
    pub collected_to: Option<EventIndex>,
    pub collected_at: Nanos,
}

/// One lane's reader, with everything that its events are added to.
pub(super) struct Visit<'a> {
    pub reader: Reader<'a>,
    pub progress: &'a mut LaneProgress,
    pub thread: &'a mut LiveThread,
    pub run: &'a mut RunTotals,
}

pub(super) struct Collector {
    pub totals: RunTotals,
    pub history: Option<History>,
    /// As of the last snapshot.
    pub health: Health,
    /// The start of the run.
    pub origin: Reading,
    pub origin_unix: Nanos,
    /// When open calls were last checked against the triggers' limits, on the OS clock.
    pub open_calls_checked_at: Nanos,
    /// By the index of the lane. A lane that is free has no thread.
    lanes: Vec<(LaneProgress, Option<LiveThread>)>,
    ended: EndedThreads,
    numbers: ThreadNumbers,
    /// Two readings at least `RATE_SPAN` apart. The recent rate is measured from the older.
    rate_readings: [Reading; 2],
    scratch: Vec<Event>,
}

impl Collector {
    /// It does not allocate, so that a forked child can have one at once.
    pub fn new(context: &Context, origin: Reading) -> Self {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            totals: RunTotals::new(context.kernel_timer.known_period()),
            history: None,
            health: Health::default(),
            origin,
            origin_unix: Nanos(since_1970.as_nanos() as u64),
            open_calls_checked_at: origin.os_time,
            lanes: Vec::new(),
            ended: EndedThreads::default(),
            numbers: ThreadNumbers::default(),
            rate_readings: [origin; 2],
            scratch: Vec::new(),
        }
    }

    /// How ticks convert at `now`.
    pub fn scale(&self, clock: &Clock, now: Reading) -> Scale {
        let mean = clock.rate();
        // A reading from just before the counter was given up may be wrong, and so may a rate from it.
        let is_better =
            |recent: &Rate| clock.uses_counter() && recent.error <= mean.error.max(1e-6);
        let recent = now.rate_since(self.rate_readings[0]).filter(is_better);
        Scale {
            origin: self.origin.stamp,
            origin_unix: self.origin_unix,
            mean,
            recent: recent.unwrap_or(mean),
        }
    }

    /// `lane` is number `index` of the one list of lanes that this collector reads.
    pub fn visit<'a>(&'a mut self, index: usize, lane: &'a SharedLane) -> Visit<'a> {
        if self.lanes.len() <= index {
            self.lanes.resize_with(index + 1, Default::default);
        }
        let (progress, thread) = &mut self.lanes[index];
        let thread = thread.get_or_insert_with(|| LiveThread::new(self.numbers.take_next()));
        let history = self.history.as_mut().map(|it| (it, thread.number as u32));
        Visit {
            reader: Reader::new(lane, &mut self.scratch, history),
            progress,
            thread,
            run: &mut self.totals,
        }
    }

    /// Moves the totals of a lane's threads, which have all ended, to the group of their name.
    pub fn end_threads_of(&mut self, index: usize, lane: &SharedLane) {
        let thread = self.lanes.get_mut(index).and_then(|(_, it)| it.take());
        let LiveThread { number, ledger, .. } = thread.unwrap_or_default();
        if let Some(history) = &mut self.history {
            let name = lane.threads.common_name().unwrap_or_default();
            history.name_ended_thread(number as u32, name);
        }
        let ended = (ledger, lane);
        self.ended.add(ended, &mut self.numbers, &mut self.totals);
    }

    /// Passes the names of slow units on to the flight recorder, if that is on.
    pub fn name_units(&mut self) {
        if let Some(history) = &mut self.history {
            history.name_units(&mut self.totals);
        }
    }

    /// The rows of every live thread as they were last cut, oldest lane first, and then those of the
    /// ended threads.
    pub fn publish(&mut self, lanes: &Lanes, now: Reading, scale: Scale) -> Vec<ThreadRecord> {
        self.name_units();
        self.totals.update_declarations();
        let live =
            |(index, lane): (usize, _)| Some(self.lanes.get_mut(index)?.1.as_mut()?.record(lane));
        let mut threads = Vec::from_iter(lanes.iter().filter_map(live));
        threads.reverse();
        threads.extend(self.ended.publish(scale, &mut self.totals));
        threads.retain(|thread| !thread.rows.is_empty());
        if threads.iter().map(|thread| thread.count).sum::<u64>() > 1 {
            self.totals.publish_occupancies();
        }
        if now.os_time - self.rate_readings[1].os_time >= RATE_SPAN {
            self.rate_readings = [self.rate_readings[1], now];
        }
        threads
    }

    /// By thread: the causes of a wait that was still going on at the last snapshot.
    pub fn open_causes(&self) -> HashMap<u64, CauseTotals> {
        let threads = self.lanes.iter().filter_map(|(_, thread)| thread.as_ref());
        threads.map(|it| (it.number, it.open_causes)).collect()
    }
}
