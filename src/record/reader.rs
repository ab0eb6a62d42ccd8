//! The collector's end of a lane. It takes events out of the ring, and for a snapshot it makes a cut:
//! it finds one instant, and gives all the events before it and the frames that were open at it.
//!
//! The lane's thread goes on recording meanwhile, and never waits for the reader.

use super::lane::{EventIndex, Frame, Position, ReadersTally, SharedLane};
use super::slow::{MIN_STALL, WATCHDOG_PERIOD};
use crate::event::{Event, Kind, Tag};
use crate::fold::{History, OpenFrame, OpenFrames, Tally, TreeSource};
use crate::sync::fence;
use crate::time::{Nanos, Ticks, Timestamp};
use std::sync::atomic::Ordering::Acquire;
use timevar_profile::raw::Measured;

/// How often a cut is tried with the open frames, before it does without them.
const CUT_TRIES: u32 = 8;
/// A wait that is still going on gets a cause once it is this long. The kernel counts time on the run
/// queue only when it ends, so a shorter wait for a core would pass for a sleep.
const LONG_WAIT: Nanos = Nanos::from_millis(1000);

/// The one right to read a lane.
pub(crate) struct Reader<'a> {
    lane: &'a SharedLane,
    tally: ReadersTally<'a>,
    /// Events that are claimed and not yet folded.
    held: &'a mut Vec<Event>,
    /// The flight recorder, and this thread's number in it.
    history: Option<(&'a mut History, u32)>,
}

/// A copy of the stack, which was made between two readings of the ring's position.
struct StackCopy {
    open: OpenFrames,
    before: Position,
    after: Position,
}

impl<'a> Reader<'a> {
    pub fn new(
        lane: &'a SharedLane,
        scratch: &'a mut Vec<Event>,
        history: Option<(&'a mut History, u32)>,
    ) -> Self {
        scratch.clear();
        Self {
            lane,
            tally: lane.tallies.for_reader(),
            held: scratch,
            history,
        }
    }

    /// The index of the next event that the thread will write.
    pub fn head(&self) -> EventIndex {
        self.lane.ring.position().head()
    }

    /// The index of the oldest event that has not been claimed.
    pub fn tail(&self) -> EventIndex {
        self.lane.ring.tail()
    }

    /// The fraction of the ring that this many events fill.
    pub fn fill(&self, events: usize) -> f64 {
        events as f64 / self.lane.ring.capacity() as f64
    }

    pub fn is_crowded(&mut self) -> bool {
        self.tally().is_crowded()
    }

    fn tally(&mut self) -> &mut Tally {
        &mut self.tally.side().tally
    }

    /// Claims the events up to the end of the oldest block, or up to `head` if that comes first.
    /// Returns where they start and end.
    fn claim_block(&mut self, head: EventIndex) -> Option<(EventIndex, EventIndex)> {
        let ring = &self.lane.ring;
        loop {
            let tail = ring.tail();
            let len = ring.left_in_block(tail).min(head.since(tail));
            if len == 0 {
                return None;
            }
            // They are copied first and claimed after, so a reader that is frozen holds up no slot.
            self.held.extend(ring.events(tail, len));
            if ring.claim(tail, len) {
                return Some((tail, tail.after(len)));
            }
            self.held.truncate(self.held.len() - len);
        }
    }

    fn fold_held(&mut self, len: usize) {
        let events = &self.held[..len];
        self.tally.side().tally.fold(events.iter().copied());
        if let Some((history, thread)) = &mut self.history {
            history.keep(*thread, events, |node| self.lane.edge(node));
        }
        self.held.drain(..len);
    }

    /// Folds the events before `head`, but for those that the writer gets to first.
    pub fn drain(&mut self, head: EventIndex) {
        while self.claim_block(head).is_some() {
            self.fold_held(self.held.len());
        }
    }

    /// Drains a lane that has no thread, and moves its head back near the ring's first slot.
    /// Otherwise a run of brief threads would come to touch all of the ring's pages.
    pub fn drain_for_reuse(&mut self) {
        self.drain(self.head());
        self.lane.ring.rewind();
    }

    /// Has `absorb` empty both tallies. It gets only ours, and returns false, if the writer is folding.
    pub fn collect(&mut self, absorb: &mut dyn FnMut(&mut Tally)) -> bool {
        absorb(self.tally());
        let swapped = self.tally.swap();
        if swapped {
            absorb(self.tally());
        }
        swapped
    }

    /// If the writer has answered the request that `cut` left, gives `absorb` all the events up to
    /// that answer, and returns what was open at it.
    pub fn take_handover(&mut self, absorb: &mut dyn FnMut(&mut Tally)) -> Option<OpenFrames> {
        self.tally.was_handed_over.then(|| {
            let side = self.tally.side();
            absorb(&mut side.tally);
            OpenFrames {
                frames: side.open_frames.to_vec(),
                now: side.last_stamp,
                ..OpenFrames::default()
            }
        })
    }

    /// Gives `absorb` every event up to some instant during this call, and no other, and returns what
    /// was open at that instant. Later events may be left in our tally.
    ///
    /// It fails if the writer is folding, and then asks the writer to make the cut itself.
    pub fn cut(mut self, absorb: &mut dyn FnMut(&mut Tally)) -> Option<OpenFrames> {
        for tries_left in (0..CUT_TRIES).rev() {
            self.fold_held(self.held.len());
            absorb(self.tally());
            // An empty ring leaves the writer no reason to fold for a while.
            let mut claimed_to = self.lane.ring.tail();
            let head = self.head();
            while let Some((_, end)) = self.claim_block(head) {
                claimed_to = end;
            }
            if !self.tally.swap() {
                break;
            }
            // The ledger, our tally and `held` now have all events up to some point, with no hole.
            let certain = self.held.len();
            let found = self.find_instant(claimed_to);
            let without_frames = || (tries_left == 0).then(|| (certain, OpenFrames::default()));
            if let Some((len, open)) = found.or_else(without_frames) {
                self.fold_held(len);
                absorb(self.tally());
                self.fold_held(self.held.len());
                return Some(open);
            }
        }
        self.fold_held(self.held.len());
        absorb(self.tally());
        self.tally.request_handover();
        None
    }

    /// Copies the stack, and claims the events that were written meanwhile. Returns how many of the
    /// held events came before an instant at which the copy is right, and the frames open then. It
    /// fails if the writer has folded any event since `claimed_to`.
    fn find_instant(&mut self, mut claimed_to: EventIndex) -> Option<(usize, OpenFrames)> {
        let copy = copy_stack(self.lane);
        let mut is_unbroken = true;
        while let Some((start, end)) = self.claim_block(copy.after.head()) {
            is_unbroken &= start == claimed_to;
            claimed_to = end;
        }
        (is_unbroken && claimed_to == copy.after.head()).then(|| {
            let during_copy = copy.after.head().since(copy.before.head());
            roll_forward(self.held, self.held.len() - during_copy, copy.open)
        })
    }
}

fn copy_stack(lane: &SharedLane) -> StackCopy {
    let last = lane.last_stamp();
    // Acquire: pairs with `LaneOwner::set_last_stamp`, so the position is no older than the stamp.
    fence(Acquire);
    let before = lane.ring.position();
    let mut frames = Vec::from_iter(lane.frames_up_to(before.depth()).iter().map(Frame::copy));
    let stalled = stalled_calls(lane, frames.last(), last);
    // The figures of a thread that is in an event would be thrown away, and they cost system calls.
    let may_be_quiet = before.depth() > 0 && !lane.is_in_event();
    let from_outside = may_be_quiet.then(|| measure_from_outside(lane, last));
    // Acquire: pairs with `OwnFrame::open` and `SlowPath::new`. If we have read a frame or a
    // checkpoint that is newer than `before`, then the checks below see that too.
    fence(Acquire);
    let is_in_event = lane.is_in_event();
    let after = lane.ring.position();
    let was_quiet = may_be_quiet && !is_in_event && after == before && lane.last_stamp() == last;
    let times = from_outside.filter(|_| was_quiet).unwrap_or(OpenFrames {
        now: last,
        ..OpenFrames::default()
    });
    // A punctual watchdog notices a stall up to one period late. The waiting shows when it really began.
    let waiting_since = times.now + -times.wait;
    let period = lane.context.clock.rate().ticks(WATCHDOG_PERIOD);
    for mut frame in stalled.into_iter().filter(|_| was_quiet) {
        if (frame.start - waiting_since).is_within(period) {
            frame.start = waiting_since;
        }
        frames.push(frame);
    }
    StackCopy {
        open: OpenFrames { frames, ..times },
        before,
        after,
    }
}

/// Frames for the untimed calls above `top`, if the thread has stalled in them since its last event,
/// which was at `last`. The thread will time the stall when it ends.
fn stalled_calls(lane: &SharedLane, top: Option<&OpenFrame>, last: Timestamp) -> Vec<OpenFrame> {
    let find = || {
        let (table, clock) = (lane.hot_table()?, &lane.context.clock);
        let is_long = |start: &_| clock.stamp() - *start >= clock.rate().ticks(MIN_STALL);
        let start = table.still_since(last).filter(is_long)?;
        let nodes = lane.untimed_calls(top?.tag.node(), table.place().node());
        // The table has counted the calls already, and slices are not counted.
        let tags = nodes.map(|node| Tag::new(Kind::Slice, node, 0));
        Some(tags.map(|tag| OpenFrame { tag, start }).collect())
    };
    find().unwrap_or_default()
}

/// The time now, and a thread's waiting and kernel ticks since its last event, which was at `last`.
fn measure_from_outside(lane: &SharedLane, last: Timestamp) -> OpenFrames {
    let (checkpoint, clock) = (lane.checkpoint(), &lane.context.clock);
    let (thread, measured) = (lane.threads.id(), lane.threads.measured());
    let kernel_ticks =
        (measured == Measured::UserAndSystem).then(|| clock.source().kernel_ticks(thread));
    // The CPU clock is read last, so that a pre-emption of ours cannot pass for that thread's waiting.
    let now = clock.read().stamp.latest(last);
    let cpu_time = (measured != Measured::Wall).then(|| lane.context.cpu_time(thread));
    let wait = cpu_time.flatten().map_or(Ticks::ZERO, |cpu_time| {
        let (cpu_clock, rate) = (lane.context.cpu_clock, clock.rate());
        let on_cpu = cpu_clock.between((checkpoint.cpu_time, cpu_time), rate);
        now - checkpoint.stamp - on_cpu - rate.ticks(cpu_clock.step)
    });
    let kernel_ticks = kernel_ticks
        .flatten()
        .map(|all| all.since(checkpoint.kernel_ticks));
    let wait = wait.clamped_to(now - last);
    let queued_before = checkpoint
        .run_queue
        .filter(|_| wait >= clock.rate().ticks(LONG_WAIT));
    let queued = queued_before.and_then(|it| Some(clock.source().run_queue_time(thread)? - it));
    OpenFrames {
        frames: Vec::new(),
        now,
        wait,
        preempted: queued.map(|time| clock.rate().ticks(time).min(wait)),
        kernel_ticks: kernel_ticks.unwrap_or_default(),
    }
}

/// `copy` was made after the first `older` of `events`, while the rest were being written. This finds
/// an instant for which the copy is right. It returns the number of events before that instant, and
/// the frames that were open at it.
fn roll_forward(events: &[Event], older: usize, mut copy: OpenFrames) -> (usize, OpenFrames) {
    let depth_closed_by = |at: &usize| events[*at].tag().depth();
    let copied_depths = 1..=copy.frames.len();
    // The frames below the shallowest one that closed were never touched.
    let shallowest_close = (older..events.len())
        .filter(|at| copied_depths.contains(&depth_closed_by(at)))
        .min_by_key(depth_closed_by);
    let len = shallowest_close.map_or(older, |at| at + 1);
    if let Some(at) = shallowest_close {
        copy.frames.truncate(depth_closed_by(&at) - 1);
    }
    if let Some(at) = (0..len).rfind(|at| depth_closed_by(at) > 0) {
        let end = events[at].start() + events[at].length(events[..at].last().copied());
        copy.now = copy.now.latest(end);
    }
    if let Some(top) = copy.frames.last() {
        copy.now = copy.now.latest(top.start);
    }
    (len, copy)
}

/// The frames above the root that stayed open while they were looked at. It disturbs nothing, but
/// unlike a cut it may miss frames that are opening or closing.
pub(crate) fn peek_open_frames(lane: &SharedLane) -> Vec<OpenFrame> {
    let open_now = || lane.frames_up_to(lane.ring.position().depth());
    let first = Vec::from_iter(open_now().iter().map(Frame::copy));
    let is_unchanged = |(copy, frame): &(OpenFrame, &Frame)| {
        copy.start == frame.start() && copy.tag == frame.tag()
    };
    let unchanged = first.into_iter().zip(open_now()).take_while(is_unchanged);
    let mut frames = Vec::from_iter(unchanged.map(|(copy, _)| copy));
    frames.extend(stalled_calls(lane, frames.last(), lane.last_stamp()));
    frames.into_iter().skip(1).collect()
}
