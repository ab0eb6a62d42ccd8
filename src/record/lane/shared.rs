//! The part of a lane that both its thread and the reader use.
//!
//! Lanes are never freed while their run lasts. When a thread ends, the collector takes the last of
//! its events, and the next new thread reuses its lane.

use super::edges::Edges;
use super::frame::{Frame, ROOT_DEPTH};
use super::hot_table::{CallCount, HotTable};
use super::ring::{MAX_FRAMES, Ring};
use super::tallies::Tallies;
use super::thread_info::ThreadInfo;
use crate::clock::CpuStamp;
use crate::fold::TreeSource;
use crate::memory::Region;
use crate::os::KernelTicks;
use crate::record::context::Context;
use crate::record::token::Place;
use crate::record::tuning::Limits;
use crate::sync::{RelaxedWord, Word, read_own};
use crate::time::{Nanos, Timestamp};
use crate::tree::{Edge, Node};
use crossbeam_utils::CachePadded;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    /// A thread is recording in the lane.
    Live,
    /// That thread has ended, and its last events wait for the collector.
    Retired,
    /// The collector is taking them.
    Draining,
    Free,
}

/// A thread's last reading of its own clocks, which a snapshot carries on from.
#[derive(Clone, Copy, Default)]
pub(in crate::record) struct Checkpoint {
    pub stamp: Timestamp,
    pub cpu_time: CpuStamp,
    pub kernel_ticks: KernelTicks,
    /// Its time on the run queue so far, if it measures why it waits.
    pub run_queue: Option<Nanos>,
}

/// Statistics over all the threads that have used a lane. `Health` describes them.
#[derive(Default)]
pub(crate) struct Counters {
    pub skipped: RelaxedWord,
    pub backward_steps: RelaxedWord,
    pub checkpoints: RelaxedWord,
    pub checkpoint_ticks: RelaxedWord,
    pub unplaced_wait_ticks: RelaxedWord,
    pub self_folded: RelaxedWord,
    pub units_dropped: RelaxedWord,
    /// Calls that had to go at the top of the tree, apart from the phases that enclosed them.
    pub detached_calls: RelaxedWord,
}

// The order is fixed so that what the fast path uses is on the first cache line.
#[repr(C)]
pub(crate) struct SharedLane {
    /// During an event, the thread's stack pointer at its start. Otherwise 0.
    pub(super) event_in_progress: Word,
    /// The timestamp of the latest event.
    pub(super) last_stamp: Word,
    /// By depth. The frame just past the depth limit stands for whichever phase is on top there.
    pub(super) frames: Region<Frame>,
    pub(in crate::record) context: &'static Context,
    pub(in crate::record) ring: Ring,
    pub(in crate::record) tallies: CachePadded<Tallies>,
    pub(super) edges: Edges,
    /// It is made by the first of the lane's threads that samples hot paths.
    hot_table: OnceLock<Region<HotTable>>,
    /// It differs from lane to lane.
    number: u64,
    /// Not 0 once a call has been put somewhere else in the tree than under its caller.
    pub(super) has_reparented_calls: RelaxedWord,
    /// The fields of a `Checkpoint`.
    pub(super) checkpoint: [RelaxedWord; 5],
    pub limits: Limits,
    pub threads: ThreadInfo,
    pub counters: Counters,
    /// Not 0 while the thread is blocked on a marked lock, which measures that wait itself.
    pub waits_for_mark: RelaxedWord,
    /// What the sampler of stacks keeps for the lane's threads.
    pub samplers_word: RelaxedWord,
    status: Word,
}

impl SharedLane {
    /// `number` differs from lane to lane. It sets the ring's start, and so the lane's tokens, far
    /// from those of other lanes, so that a token from another thread is seen to be wrong.
    pub(in crate::record) fn new(
        context: &'static Context,
        limits: Limits,
        number: u64,
    ) -> Option<Self> {
        // Tests start just short of the point where the index wraps, so that they cross it.
        let first_block = if cfg!(test) {
            -4i64 as u64
        } else {
            number.wrapping_mul(0x9e37_79b9)
        };
        // Beside the phases' frames there is an unused one, the root's, the one past the limit, and
        // one that the fast path may look at above that.
        let frames = Some(limits.depth + 4).filter(|&frames| frames <= MAX_FRAMES)?;
        let (nodes, ns_per_tick) = (
            limits.nodes.total(),
            1.0 / context.clock.rate().ticks_per_ns,
        );
        Some(Self {
            event_in_progress: Word::new(0),
            last_stamp: Word::new(0),
            frames: Region::zeroed(frames)?,
            context,
            ring: Ring::new(limits.block, limits.blocks, first_block)?,
            tallies: Tallies::new(nodes, frames, ns_per_tick)?.into(),
            edges: Edges::new(nodes)?,
            hot_table: OnceLock::new(),
            number,
            has_reparented_calls: RelaxedWord::default(),
            checkpoint: Default::default(),
            limits,
            threads: ThreadInfo::default(),
            counters: Counters::default(),
            waits_for_mark: RelaxedWord::default(),
            samplers_word: RelaxedWord::default(),
            status: Word::new(Status::Live as u64),
        })
    }

    pub fn has_status(&self, status: Status) -> bool {
        // Relaxed: it is only a hint, which `take` confirms.
        self.status.load(Relaxed) == status as u64
    }

    /// Takes the lane over from whoever left it with the status `from`, unless someone else is first.
    pub(in crate::record) fn take(&self, from: Status, to: Status) -> bool {
        let (old, new) = (from as u64, to as u64);
        // Acquire: pairs with `leave_as`.
        let exchange = || self.status.compare_exchange(old, new, Acquire, Relaxed);
        self.has_status(from) && exchange().is_ok()
    }

    pub(in crate::record) fn leave_as(&self, status: Status) {
        // Release: hands all of the lane's state to whoever takes it next.
        self.status.store(status as u64, Release);
    }

    #[inline(always)]
    pub fn hot_table(&self) -> Option<&HotTable> {
        self.hot_table.get()?.first()
    }

    /// Only the lane's own thread calls this, so it never waits. It fails if there is no memory.
    pub(in crate::record) fn add_hot_table(&self) -> Option<&HotTable> {
        if self.hot_table.get().is_none() {
            self.hot_table.set(Region::zeroed(1)?).ok()?;
        }
        self.hot_table()
    }

    #[inline(always)]
    pub(in crate::record) fn place_of(&self, node: Node) -> Place {
        Place::new(node, self.number)
    }

    /// The thread's place while this frame is on top, and no untimed call is open.
    #[inline(always)]
    pub(in crate::record) fn place_in(&self, frame: &Frame) -> Place {
        let place = self.place_of(frame.tag().node());
        // A call during a lap has to be taken out of the lap, so it must be timed. And if a fiber has
        // brought an untimed call back as this frame, its pop must not get by with moving the place.
        match frame.is_laps() || frame.token().place_within() == place {
            true => Place::NOWHERE,
            false => place,
        }
    }

    /// The nodes of the untimed calls that are open above a frame of `top`, outermost first, given the
    /// innermost. There are none if that is not below `top` in the tree.
    pub(in crate::record) fn untimed_calls(
        &self,
        top: Node,
        innermost: Option<Node>,
    ) -> impl Iterator<Item = Node> {
        let outwards = move || {
            let parent = |&node: &Node| Some(self.edges.get(node).parent).filter(|it| *it < node);
            std::iter::successors(innermost, parent)
        };
        let len = outwards().position(|node| node == top).unwrap_or(0);
        (0..len)
            .rev()
            .filter_map(move |steps| outwards().nth(steps))
    }

    /// The frames from the root up to `depth`.
    pub(in crate::record) fn frames_up_to(&self, depth: usize) -> &[Frame] {
        self.frames.get(1..=depth).unwrap_or_default()
    }

    /// The stack pointer of the event that the calling thread is in.
    ///
    /// # Safety
    /// The calling thread has the lane.
    #[inline(always)]
    pub(in crate::record) unsafe fn own_event_in_progress(&self) -> Option<u64> {
        // SAFETY: only the lane's thread writes the word.
        Some(unsafe { read_own(&self.event_in_progress) }).filter(|&address| address != 0)
    }

    pub(in crate::record) fn is_in_event(&self) -> bool {
        // Acquire: pairs with `LaneOwner::end_event`, so that the position which it left is seen.
        self.event_in_progress.load(Acquire) != 0
    }

    pub(in crate::record) fn last_stamp(&self) -> Timestamp {
        // Relaxed: the reader follows it with a fence.
        Timestamp(self.last_stamp.load(Relaxed))
    }

    /// The reader finds out afterwards whether an event changed this while it was being read.
    pub(in crate::record) fn checkpoint(&self) -> Checkpoint {
        let [stamp, cpu_time, user, system, run_queue] =
            self.checkpoint.each_ref().map(RelaxedWord::get);
        let (user, system) = (Nanos(user), Nanos(system));
        Checkpoint {
            stamp: Timestamp(stamp),
            cpu_time: CpuStamp(cpu_time),
            kernel_ticks: KernelTicks { user, system },
            run_queue: run_queue.checked_sub(1).map(Nanos),
        }
    }

    /// Whether a cut would have to ask the lane's thread for its figures just now.
    pub fn is_folding(&self) -> bool {
        self.tallies.is_folding()
    }

    /// Whether a snapshot has asked the lane's thread for its figures, and had no answer yet.
    #[inline]
    pub(in crate::record) fn is_handover_pending(&self) -> bool {
        self.tallies.is_handover_requested()
    }

    /// Whether the lane's thread is in an event at whose end it will answer such a request.
    pub fn is_preparing_handover(&self) -> bool {
        self.is_handover_pending() && self.is_in_event()
    }

    /// Whether the calling thread, which has the lane, is in any phase.
    pub fn has_open_phases(&self) -> bool {
        let innermost = self.hot_place().and_then(Place::node);
        self.ring.own_position().depth() > ROOT_DEPTH
            || innermost.is_some_and(|it| it != Node::ROOT)
    }

    /// Closes the hot paths whose groups are not recording.
    pub(in crate::record) fn close_paths_that_are_off(&self) {
        for (node, slot) in self.hot_table().into_iter().flat_map(HotTable::paths) {
            if !self.edges.get(node).phase.group().is_recording() {
                slot.close();
            }
        }
    }

    /// The thread's place, if it has ever sampled hot paths.
    pub(in crate::record) fn hot_place(&self) -> Option<Place> {
        Some(self.hot_table()?.place())
    }

    /// The time on the run queue of all the lane's threads, if each one's is known.
    pub fn run_queue_time(&self) -> Option<Nanos> {
        let of_latest = || {
            // A thread that is busy recording has a recent figure, which saves opening a file.
            let own = self.checkpoint().run_queue.filter(|_| self.is_in_event());
            own.or_else(|| {
                self.context
                    .clock
                    .source()
                    .run_queue_time(self.threads.id())
            })
        };
        (self.threads).run_queue_time(|| self.has_status(Status::Live).then(of_latest)?)
    }

    /// Forgets the threads that have used the lane, whose events have all been taken.
    pub(in crate::record) fn forget_threads(&self) {
        self.threads.clear();
        self.hot_table().into_iter().for_each(HotTable::clear);
        self.has_reparented_calls.set(0);
    }
}

impl TreeSource for SharedLane {
    fn untimed_calls_since(&self, known: &dyn Fn(Node) -> u64) -> Vec<(Node, u64)> {
        let paths = self.hot_table().into_iter().flat_map(HotTable::paths);
        let new_calls =
            paths.map(|(node, it)| (node, it.calls().since(CallCount::of(known(node)))));
        new_calls.filter(|(_, calls)| *calls > 0).collect()
    }

    fn edge(&self, node: Node) -> Edge {
        self.edges.get(node)
    }

    fn has_reparented_calls(&self) -> bool {
        self.has_reparented_calls.get() != 0
    }
}
