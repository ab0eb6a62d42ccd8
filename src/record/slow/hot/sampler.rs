//! Makes paths hot, takes their samples, and has them timed again when they no longer suit sampling.

use super::candidates::Candidates;
use super::demand::{Demand, cost_of};
use super::hot_path::{HotPath, Verdict};
use super::look_weight::LookWeight;
use crate::event::{Addition, Event, Quantity};
use crate::memory::MappedList;
use crate::record::lane::{CallCount, EventIndex, HotTable, LaneOwner};
use crate::record::paths::PathTable;
use crate::record::slow::event_writer::EventWriter;
use crate::record::slow::open_units::OpenUnits;
use crate::record::slow::random::Random;
use crate::record::token::{Place, Token};
use crate::record::tuning::Sampling;
use crate::sync::fence;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;
use std::sync::atomic::Ordering::SeqCst;

/// How often the watchdog looks at a busy thread.
pub(crate) const WATCHDOG_PERIOD: Nanos = Nanos::from_millis(1);
/// A call that lasts this long after such a request is a stall. The watchdog may itself have held
/// the thread up for less.
pub(in crate::record) const MIN_STALL: Nanos = Nanos::from_micros(50);
/// Samples are spaced so that a path has about this many for each doubling of its calls. A short run
/// then gets enough of them, and a long one pays little.
const SAMPLES_PER_DOUBLING: u64 = 256;
/// A sample costs some 200 ns, so even at first the calls between two add up to this much.
const MIN_SAMPLED_TIME: Nanos = Nanos::from_micros(4);
/// Within the budget, they grow this many times further apart than that over a path's first samples.
const THRIFT: u64 = 16;
/// Paths that have cooled are looked for this often.
const REVIEW_EVERY: Nanos = Nanos::from_millis(250);
/// On demand, all paths are timed again once that would take no more than this part of the budget.
const AFFORDABLE: f64 = 0.25;

/// Three fenced readings of the counter: at the start of a sampled call, at its end, and right after
/// that. The time between the last two is what reading adds to a sample.
#[derive(Clone, Copy)]
pub(crate) struct SampleTimes(pub [Timestamp; 3]);

pub(in crate::record::slow) struct HotSampler {
    demand: Demand,
    /// With `None`, the thread times every call.
    settings: Option<Sampling>,
    budget: f64,
    candidates: Candidates,
    /// Events from here on have not been shown to `candidates`.
    unexamined_from: EventIndex,
    /// Every path that has ever been hot, and by node, one more than its index in that list.
    paths: MappedList<HotPath>,
    path_numbers: MappedList<u16>,
    /// A call is being sampled, and no other event has come since it began.
    is_in_sample: bool,
    /// The same was true when this event began.
    was_in_sample: bool,
    /// When a sample last ended. Samples are not events, and leave the lane's timestamp alone.
    pub last_sample: Timestamp,
    /// How many of the watchdog's looks have been counted, and what each stands for.
    pub looks_taken: u64,
    look_weight: LookWeight,
    /// The untimed call in which a look last found the thread asleep, and for how many more that counts.
    pub sleeper: (Node, u32),
    /// The time, the thread's CPU time and the sum of all counts at the last review.
    reviewed: (Timestamp, Timestamp, CallCount),
    random: Random,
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

    fn begin_watch(&mut self, owner: LaneOwner, table: &HotTable, cpu_time: Timestamp) {
        let period = owner.lane().context.clock.rate().ticks(WATCHDOG_PERIOD);
        self.look_weight = LookWeight::new(period, cpu_time);
        (self.looks_taken, self.sleeper.1) = (table.looks.count(), 0);
        self.reviewed = (owner.last_stamp(), cpu_time, self.all_calls(table));
    }

    fn all_calls(&self, table: &HotTable) -> CallCount {
        let counts = self.paths.iter().map(|path| table.slot(path.slot).calls());
        counts.fold(CallCount::default(), CallCount::plus)
    }

    /// Forgets what it has learnt about nodes, whose numbers will be used again.
    pub fn forget_nodes(&mut self) {
        self.candidates.clear();
        self.paths.clear();
        self.path_numbers.clear();
    }

    fn path(&mut self, node: Node) -> Option<&mut HotPath> {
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

    /// Begins an event on the slow path.
    pub fn begin_event(&mut self, wants_check_in: bool) {
        self.was_in_sample = std::mem::take(&mut self.is_in_sample) && !wants_check_in;
    }

    /// Whether paths should become hot if they can.
    #[inline]
    pub fn wants_hot_paths(&mut self, owner: LaneOwner, cpu_time: Timestamp) -> bool {
        let head = owner.position().head();
        match self.settings {
            Some(Sampling {
                is_on_demand: true, ..
            }) => {
                let is_due = self.demand.needs_update(head);
                if is_due {
                    let rate = owner.lane().context.clock.rate();
                    self.demand.update((head, cpu_time), self.budget, rate);
                }
                is_due && self.demand.is_over_budget()
            }
            other => other.is_some(),
        }
    }

    /// The paths that the latest events show to be frequent and short, each with its mean length.
    fn examine(&mut self, owner: LaneOwner, tree: &PathTable, mut found: impl FnMut(&mut Self, Node, Ticks)) {
        let (lane, head) = (owner.lane(), owner.position().head());
        let unexamined = head.since(std::mem::replace(&mut self.unexamined_from, head));
        let clock = &lane.context.clock;
        let Some(settings) = self.settings.filter(|_| clock.uses_counter()) else {
            return;
        };
        let needed = (settings.calls_to_become_hot, clock.rate());
        for event in lane.ring.latest_events(head, unexamined) {
            if let Some((node, mean)) = self.candidates.examine(event, needed)
                && tree.is_pushed(node)
            {
                found(self, node, mean);
            }
        }
    }

    /// Whether the latest events show a path that could be hot.
    pub fn has_candidate(&mut self, owner: LaneOwner, tree: &PathTable) -> bool {
        let mut has_any = false;
        self.examine(owner, tree, |_, _, _| has_any = true);
        has_any
    }

    /// Makes paths hot that the latest events show to be frequent and short.
    pub fn promote(
        &mut self,
        (owner, table): (LaneOwner, &HotTable),
        tree: &PathTable,
        cpu_time: Timestamp,
    ) {
        let lane = owner.lane();
        let promote = |sampler: &mut Self, node: Node, mean| {
            let (edge, paths) = (tree.edge(node), &mut sampler.paths);
            let token = Token::untimed(lane.place_of(edge.parent), lane.place_of(node))?;
            let number = sampler.path_numbers.get_or_extend(node.index())?;
            paths.reserve(paths.len() + 1)?;
            let slot = table.open(edge.phase, token)?;
            // SeqCst: pairs with `Lanes::close_paths_that_are_off`.
            fence(SeqCst);
            if !edge.phase.group().is_wanted() {
                table.slot(slot).close();
            }
            if *number == 0 {
                paths.push(HotPath::new(node, slot))?;
                *number = paths.len() as u16;
            }
            let path = paths.get_mut(usize::from(*number) - 1)?;
            path.restart(mean, (owner.last_stamp(), table.slot(slot).calls()));
            if !table.looks.are_wanted() {
                sampler.begin_watch(owner, table, cpu_time);
                table.looks.set_wanted(true);
            }
            lane.context.watchdog.wake_if_idle();
            Some(())
        };
        // With no watchdog, as in a forked child, a stall in an untimed call would go unnoticed.
        if lane.context.watchdog.is_registered() {
            self.examine(owner, tree, |it, node, mean| _ = promote(it, node, mean));
        }
    }

    /// Has paths that have cooled timed again, and the watchdog pass over a thread with none left.
    pub fn review(&mut self, owner: LaneOwner, table: &HotTable, cpu_time: Timestamp) {
        let (now, rate) = (owner.last_stamp(), owner.lane().context.clock.rate());
        if now - self.reviewed.0 < rate.ticks(REVIEW_EVERY) {
            return;
        }
        let latest = (now, cpu_time, self.all_calls(table));
        let (_, earlier_cpu_time, earlier_calls) = std::mem::replace(&mut self.reviewed, latest);
        let allowed = (cpu_time - earlier_cpu_time).times(AFFORDABLE * self.budget);
        let is_affordable = self.settings.is_some_and(|it| it.is_on_demand)
            && cost_of(latest.2.since(earlier_calls), rate) < allowed;
        let mut has_hot_paths = false;
        for path in self.paths.iter_mut() {
            let slot = table.slot(path.slot);
            if is_affordable || path.has_cooled((now, slot.calls()), rate) {
                slot.close();
            }
            has_hot_paths |= slot.is_open();
        }
        table.looks.set_wanted(has_hot_paths);
    }

    /// Returns the time that each of these looks stands for, and what the last stands for besides.
    pub fn weigh_looks(&mut self, looks: usize, stay: Ticks, cpu_time: Timestamp) -> (Ticks, Ticks) {
        let unseen = self.look_weight.add(looks, stay, cpu_time);
        (self.look_weight.mean, unseen)
    }

    pub fn add_stall(&mut self, table: &HotTable, node: Node) {
        if let Some(path) = self.path(node)
            && path.add_stall(table.slot(path.slot).calls())
        {
            table.slot(path.slot).close();
        }
    }

    /// Chooses when `node` has its next sample. Returns whether the call that has just been opened
    /// should be this one, which it should not if that would spoil a sample of a call around it.
    pub fn begin_sample(&mut self, owner: LaneOwner, table: &HotTable, node: Node) -> bool {
        let settings = self.settings.unwrap_or(Sampling::ON_DEMAND);
        let jitter = 0.5 + self.random.fraction();
        let (clock, was_in_sample) = (&owner.lane().context.clock, self.was_in_sample);
        let (uses_counter, least_time) =
            (clock.uses_counter(), clock.rate().ticks(MIN_SAMPLED_TIME));
        let Some(path) = self.path(node) else {
            return false;
        };
        // The spacing is random, so that samples cannot fall in step with work that repeats.
        let affordable = (least_time.as_f64() / path.mean.max(1.0)) as u64;
        let thrifty = (path.sampled_calls() / THRIFT).min(affordable.saturating_mul(THRIFT));
        let usual = affordable
            .max(if settings.is_on_demand { thrifty } else { 0 })
            .max(path.sampled_calls() / SAMPLES_PER_DOUBLING)
            .clamp(settings.spacing.0, settings.spacing.1);
        let slot = table.slot(path.slot);
        path.is_rehearsing = !path.is_rehearsing && !was_in_sample;
        slot.count_down_from(if path.is_rehearsing {
            0
        } else {
            (usual as f64 * jitter) as u16
        });
        if !uses_counter {
            slot.close();
        }
        self.is_in_sample = uses_counter;
        uses_counter && !was_in_sample
    }

    /// Writes the sample that has just ended in `node`, unless something has spoilt it.
    pub fn end_sample(
        &mut self,
        (owner, table): (LaneOwner, &HotTable),
        (node, SampleTimes([start, end, again])): (Node, SampleTimes),
        events: &mut EventWriter,
    ) {
        let rate = owner.lane().context.clock.rate();
        let with_reading = end - start;
        let is_whole = self.was_in_sample && with_reading.is_within(rate.ticks(MIN_STALL));
        let reading = again - end;
        // An interrupt between the two readings would make the sample far too short.
        let is_whole = is_whole && reading.is_within(rate.ticks(Nanos(500)));
        let soon = self.settings.map_or(0, |it| it.spacing.0 as u16);
        if is_whole {
            self.last_sample = again;
        }
        let Some(path) = self.path(node).filter(|path| !path.is_rehearsing) else {
            return;
        };
        // Noise can make the length negative. It stays so, or the mean would be too large.
        let (slot, length) = (table.slot(path.slot), with_reading - reading);
        match is_whole.then(|| path.add_sample(length, slot.calls(), rate)) {
            None => path.add_spoilt_sample(),
            Some(Verdict::Doubtful) => slot.count_down_from(soon),
            Some(Verdict::StandsFor(calls)) => {
                let time = length.times(calls as f64);
                events.write_together(
                    owner,
                    &[
                        Event::of_addition(Addition::new(node, Quantity::SampledCalls, calls)),
                        Event::of_addition(Addition::of_ticks(node, Quantity::SampledTime, time)),
                        Event::of_length(node, length, calls),
                    ],
                );
            }
        }
        if !path.suits_sampling(rate) {
            slot.close();
        }
    }

    /// Adds the untimed calls since the last time to the innermost open unit, if there is one.
    pub fn add_calls_to_unit(&mut self, table: &HotTable, tree: &PathTable, units: &mut OpenUnits) {
        for path in self.paths.iter_mut() {
            let count = table.slot(path.slot).calls();
            let calls = count.since(std::mem::replace(&mut path.calls_in_units, count));
            if calls > 0 {
                let edge = tree.edge(path.node);
                let time = Ticks((path.mean.max(0.0) * calls as f64) as i64);
                units.add_estimate(edge.phase, calls, time);
                units.add_estimate(tree.edge(edge.parent).phase, 0, -time);
            }
        }
    }
}
