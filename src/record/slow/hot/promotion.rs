//! Makes paths hot, and has them timed again when they no longer suit sampling.

use super::demand::cost_of;
use super::hot_path::HotPath;
use super::sampler::HotSampler;
use crate::record::lane::{HotTable, LaneOwner};
use crate::record::paths::PathTable;
use crate::record::token::Token;
use crate::sync::fence;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;
use std::sync::atomic::Ordering::SeqCst;

/// Paths that have cooled are looked for this often.
const REVIEW_EVERY: Nanos = Nanos::from_millis(250);
/// On demand, all paths are timed again once that would take no more than this part of the budget.
const AFFORDABLE: f64 = 0.25;

impl HotSampler {
    /// Whether paths should become hot if they can.
    #[inline]
    pub fn wants_hot_paths(&mut self, owner: LaneOwner, cpu_time: Timestamp) -> bool {
        let head = owner.position().head();
        match self.settings {
            Some(settings) if settings.is_on_demand => {
                self.demand.needs_update(head)
                    && (self.demand).update((head, cpu_time), self.budget, owner.lane().context)
            }
            other => other.is_some(),
        }
    }

    /// The paths that the latest events show to be frequent and short, each with its mean length and the
    /// number of calls that showed it.
    fn examine(
        &mut self,
        owner: LaneOwner,
        tree: &PathTable,
        mut found: impl FnMut(&mut Self, Node, (Ticks, u32)),
    ) {
        let (lane, head) = (owner.lane(), owner.position().head());
        let unexamined = head.since(std::mem::replace(&mut self.unexamined_from, head));
        let clock = &lane.context.clock;
        let Some(settings) = self.settings.filter(|_| clock.uses_counter()) else {
            return;
        };
        let calls_needed = self.demand.calls_needed(settings.calls_to_become_hot);
        for event in lane.ring.latest_events(head, unexamined) {
            if let Some((node, mean)) = self.candidates.examine(event, (calls_needed, clock.rate()))
                && tree.is_pushed(node)
            {
                found(self, node, (mean, calls_needed));
            }
        }
    }

    /// Whether the latest events show a path that could be hot.
    pub fn has_candidate(&mut self, owner: LaneOwner, tree: &PathTable) -> bool {
        let mut has_any = false;
        self.examine(owner, tree, |_, _, _| has_any = true);
        if has_any {
            self.demand.note_find();
        }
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
        let promote = |sampler: &mut Self, node: Node, seen| {
            let (edge, paths) = (tree.edge(node), &mut sampler.paths);
            let token = Token::untimed(lane.place_of(edge.parent), lane.place_of(node))?;
            let number = sampler.path_numbers.get_or_extend(node.index())?;
            paths.reserve(paths.len() + 1)?;
            sampler.awake.reserve(paths.len() + 1)?;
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
            path.restart(seen, (owner.last_stamp(), table.slot(slot).calls()));
            sampler.demand.note_find();
            if !table.looks.are_wanted() {
                sampler.begin_watch(owner, table, cpu_time);
                table.looks.set_wanted(true);
            }
            lane.context.watchdog.wake_if_idle();
            Some(())
        };
        // With no watchdog, as in a forked child, a stall in an untimed call would go unnoticed.
        if lane.context.watchdog.is_registered() {
            self.examine(owner, tree, |it, node, seen| _ = promote(it, node, seen));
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

    pub fn add_stall(&mut self, table: &HotTable, node: Node) {
        if let Some(path) = self.path(node)
            && path.add_stall(table.slot(path.slot).calls())
        {
            table.slot(path.slot).close();
        }
    }
}
