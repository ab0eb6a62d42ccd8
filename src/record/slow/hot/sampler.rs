//! What a thread knows of its hot paths. `promotion` and `samples` have the rest of its methods.

use super::candidates::Candidates;
use super::demand::Demand;
use super::hot_path::HotPath;
use super::look_weight::LookWeight;
use crate::memory::MappedList;
use crate::record::lane::{CallCount, EventIndex, HotTable, LaneOwner};
use crate::record::paths::PathTable;
use crate::record::slow::open_units::OpenUnits;
use crate::record::slow::random::Random;
use crate::record::token::Place;
use crate::record::tuning::Sampling;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;

/// How often the watchdog looks at a busy thread.
pub(crate) const WATCHDOG_PERIOD: Nanos = Nanos::from_millis(1);
/// A call that lasts this long after such a request is a stall. The watchdog may itself have held
/// the thread up for less.
pub(in crate::record) const MIN_STALL: Nanos = Nanos::from_micros(50);
pub(in crate::record::slow) struct HotSampler {
    pub(super) demand: Demand,
    /// With `None`, the thread times every call.
    pub(super) settings: Option<Sampling>,
    pub(super) budget: f64,
    pub(super) candidates: Candidates,
    /// Events from here on have not been shown to `candidates`.
    pub(super) unexamined_from: EventIndex,
    /// Every path that has ever been hot, and by node, one more than its index in that list.
    pub(super) paths: MappedList<HotPath>,
    pub(super) path_numbers: MappedList<u16>,
    /// The indexes of the paths that are not dormant, which are all that a unit has to look at.
    pub(super) awake: MappedList<u16>,
    /// A call is being sampled, and no other event has come since it began.
    pub(super) is_in_sample: bool,
    /// The same was true when this event began.
    pub(super) was_in_sample: bool,
    /// When a sample last ended. Samples are not events, and leave the lane's timestamp alone.
    pub last_sample: Timestamp,
    /// How many of the watchdog's looks have been counted, and what each stands for.
    pub looks_taken: u64,
    pub look_weight: LookWeight,
    /// The untimed call in which a look last found the thread asleep, and for how many more that counts.
    pub sleeper: (Node, u32),
    /// The time, the thread's CPU time and the sum of all counts at the last review.
    pub(super) reviewed: (Timestamp, Timestamp, CallCount),
    pub(super) random: Random,
}

impl HotSampler {
    pub fn new() -> Self {
        Self {
            demand: Demand::default(),
            settings: None,
            budget: 0.0,
            candidates: Candidates::new(Place::MAX_NODES),
            unexamined_from: EventIndex::default(),
            paths: MappedList::new(u16::MAX.into()),
            path_numbers: MappedList::new(Place::MAX_NODES),
            awake: MappedList::new(u16::MAX.into()),
            is_in_sample: false,
            was_in_sample: false,
            last_sample: Timestamp::default(),
            looks_taken: 0,
            look_weight: LookWeight::default(),
            sleeper: (Node::ROOT, 0),
            reviewed: Default::default(),
            random: Random::default(),
        }
    }

    /// Here and below, `cpu_time` is a clock that stands still while the thread waits.
    pub fn begin_thread(
        &mut self,
        owner: LaneOwner,
        (settings, budget): (Option<Sampling>, f64),
        cpu_time: Timestamp,
    ) {
        (self.settings, self.budget) = (settings, budget);
        self.unexamined_from = owner.position().head();
        self.demand.begin_thread((self.unexamined_from, cpu_time));
        self.last_sample = owner.last_stamp();
        self.random = Random::seeded_by(owner.last_stamp());
        if let Some(table) = owner.lane().hot_table() {
            // A thread that carries on in an ended one's lane may have its hot paths too.
            self.begin_watch(owner, table, cpu_time);
        }
    }

    pub(super) fn begin_watch(&mut self, owner: LaneOwner, table: &HotTable, cpu_time: Timestamp) {
        let period = owner.lane().context.clock.rate().ticks(WATCHDOG_PERIOD);
        self.look_weight = LookWeight::new(period, cpu_time);
        (self.looks_taken, self.sleeper.1) = (table.looks.count(), 0);
        self.reviewed = (owner.last_stamp(), cpu_time, self.all_calls(table));
    }

    pub(super) fn all_calls(&self, table: &HotTable) -> CallCount {
        let counts = self.paths.iter().map(|path| table.slot(path.slot).calls());
        counts.fold(CallCount::default(), CallCount::plus)
    }

    /// Forgets what it has learnt about nodes, whose numbers will be used again.
    pub fn forget_nodes(&mut self) {
        self.candidates.clear();
        self.paths.clear();
        self.path_numbers.clear();
        self.awake.clear();
    }

    pub(super) fn path(&mut self, node: Node) -> Option<&mut HotPath> {
        let index = self.path_numbers.get(node.index())?.checked_sub(1)?;
        self.paths.get_mut(usize::from(index))
    }

    pub fn was_ever_hot(&self, node: Node) -> bool {
        self.path_numbers
            .get(node.index())
            .is_some_and(|&it| it > 0)
    }

    pub fn is_hot(&mut self, table: &HotTable, node: Node) -> bool {
        (self.path(node)).is_some_and(|path| table.slot(path.slot).is_open())
    }

    /// If the path was dormant, returns the calls that it then had left until its next sample.
    pub(super) fn wake(&mut self, node: Node) -> Option<u16> {
        let number = *self.path_numbers.get(node.index())?;
        let countdown = self.path(node)?.wake()?;
        self.awake.push(number - 1)?;
        Some(countdown)
    }

    /// Adds the untimed calls since the last time to the innermost open unit, if there is one.
    pub fn add_calls_to_unit(&mut self, table: &HotTable, tree: &PathTable, units: &mut OpenUnits) {
        for at in (0..self.awake.len()).rev() {
            let Some(path) = self.paths.get_mut(usize::from(self.awake[at])) else {
                continue;
            };
            let slot = table.slot(path.slot);
            match path.take_calls_for_unit(slot) {
                Some(0) => {}
                Some(calls) => {
                    let edge = tree.edge(path.node);
                    let time = Ticks((path.mean.max(0.0) * calls as f64) as i64);
                    units.add_estimate(edge.phase, calls, time);
                    units.add_estimate(tree.edge(edge.parent).phase, 0, -time);
                }
                None => {
                    let last = self.awake.len() - 1;
                    self.awake.swap(at, last);
                    self.awake.truncate(last);
                }
            }
        }
    }
}
