//! A thread's answer to the watchdog. It times the call that it has stalled in, if any, and gives its
//! CPU time to the places where the watchdog saw it.

use super::call_stack::top_node;
use super::cpu::CpuReading;
use super::hot::MIN_STALL;
use super::path::SlowPath;
use crate::event::{Addition, FinishedCall, Kind, Quantity, Tag};
use crate::record::lane::{HotTable, StackChange};
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;

/// A thread that answers sooner than this was running when the watchdog looked.
const PROMPT: Nanos = Nanos::from_micros(2);
/// Once a look has found the thread asleep in an untimed call, that call also gets the waiting between
/// this many more looks. Sleeps that are shorter than the watchdog's period are not all seen.
const SLEEPER_LOOKS: u32 = 8;

/// The time for which a thread has stood at one place. It began between two known times.
#[derive(Clone, Copy)]
struct Stay {
    earliest_start: Timestamp,
    latest_start: Timestamp,
}

impl Stay {
    /// Its length, given when it ended and how long the thread was off the CPU meanwhile.
    fn length(self, now: Timestamp, wait: Ticks) -> Ticks {
        let (least, most) = (now.since(self.latest_start), now.since(self.earliest_start));
        // If most of the time came before the watchdog's look, it may hold many slow calls.
        match least >= most.times(0.75) {
            true => most,
            false => wait.min(most).max(least),
        }
    }
}

/// A gap between events, which a check-in has ended.
struct EndedGap {
    now: Timestamp,
    cpu: Ticks,
    wait: Ticks,
    /// The part of the waiting that was sleep, if that is known.
    blocked: Option<Ticks>,
}

impl SlowPath<'_> {
    #[cold]
    pub(super) fn check_in(&mut self, table: &HotTable) {
        let (owner, context) = (self.owner, self.owner.lane().context);
        let (rate, untimed) = (context.clock.rate(), self.state.stack.untimed);
        context.watchdog.wake_if_idle();
        let earliest_start = self.state.sampler.last_sample.latest(owner.last_stamp());
        let stay = table.still_since(earliest_start).map(|latest_start| Stay {
            earliest_start,
            latest_start,
        });
        let still = stay.map_or(Ticks::ZERO, |it| {
            context.clock.stamp().since(it.latest_start)
        });
        let is_long = still >= rate.ticks(MIN_STALL);
        let waiter = if is_long { untimed } else { self.sleeper() };
        let gap = self.end_gap_in(waiter);
        // Where causes are not known, a brief wait is taken to be for the core that the watchdog took.
        let long_wait = Some(gap.wait).filter(|&wait| wait >= rate.ticks(MIN_STALL));
        let slept = gap.blocked.or(long_wait).unwrap_or_default();
        let was_asleep = still >= rate.ticks(PROMPT) && slept > still.times(0.5);
        if was_asleep {
            self.state.sampler.sleeper = untimed.map_or((Node::ROOT, 0), |it| (it, SLEEPER_LOOKS));
        }
        let stall = stay.zip(untimed).filter(|_| is_long);
        let length = stall.map_or(Ticks::ZERO, |(stay, _)| stay.length(gap.now, gap.wait));
        if let Some((_, node)) = stall {
            self.write_stall(table, node, (gap.now, length));
            // The call has its length, so the looks must not give it that CPU time again.
            self.add_looked_time(table, node, -(length - gap.wait).max(Ticks::ZERO));
        }
        if let Some(node) = waiter.filter(|_| gap.wait > length) {
            let more = gap.wait - length;
            for (node, time) in [(top_node(owner), -more), (node, more)] {
                self.charge(Addition::of_ticks(node, Quantity::SelfTime, time));
            }
        }
        let on_cpu = (still - gap.wait).clamped_to(gap.cpu);
        self.count_looks(table, (was_asleep, on_cpu), gap.now);
    }

    /// The untimed call that is likely to have had any waiting since the last event.
    fn sleeper(&mut self) -> Option<Node> {
        let (node, looks_left) = &mut self.state.sampler.sleeper;
        *looks_left = looks_left.checked_sub(1)?;
        let mut calls = (self.owner.lane()).untimed_calls(top_node(self.owner), Some(*node));
        calls.next().map(|_| *node)
    }

    fn end_gap_in(&mut self, node: Option<Node>) -> EndedGap {
        let (before, causes_before) = (
            self.moment_at(self.owner.last_stamp()),
            self.state.meter.causes(),
        );
        let now = self.end_gap(node, CpuReading::WithinBudget);
        let wait = self.moment_at(now).wait_since(&before).unwrap_or_default();
        let causes = self.state.meter.causes().zip(causes_before);
        let causes = causes.map(|(after, before)| after.0.since(before.0));
        let causes = causes.filter(|it| it.blocked + it.preempted > wait.times(0.5));
        EndedGap {
            now,
            cpu: now.since(before.stamp) - wait,
            wait,
            blocked: causes.map(|it| it.blocked),
        }
    }

    /// Times the untimed call that stalled.
    fn write_stall(&mut self, table: &HotTable, node: Node, (now, length): (Timestamp, Ticks)) {
        // The table has counted the call, so this takes back the count that writing it adds.
        let (owner, state, one_less) = (self.owner, &mut *self.state, 1u64.wrapping_neg());
        (state.events).add(owner, Addition::new(node, Quantity::Calls, one_less));
        (state.units).add(state.stack.phase_of(node), one_less, Ticks::ZERO);
        let call = FinishedCall {
            tag: Tag::new(Kind::Call, node, owner.depth() + 1),
            start: now + -length,
            length,
        };
        self.write_call(call, Some(top_node(owner)), StackChange::None);
        self.note_long_untimed_calls(Some(self.state.stack.paths.edge(node).parent), length);
        self.state.sampler.add_stall(table, node);
    }

    /// Counts the looks since the last check-in. Since the latest, the thread has been asleep, or has had
    /// `stay` of CPU time in one place.
    fn count_looks(&mut self, table: &HotTable, (was_asleep, stay): (bool, Ticks), now: Timestamp) {
        let (owner, count) = (self.owner, table.looks.count());
        let cpu_time = self.state.meter.cpu_time_at(now);
        let taken = std::mem::replace(&mut self.state.sampler.looks_taken, count);
        let places = table.looks.between(taken, count).skip(was_asleep.into());
        let looks = places.len();
        if looks > 0 {
            let stay = if was_asleep { Ticks::ZERO } else { stay };
            let (each, mut besides) = self.state.sampler.look_weight.add(looks, stay, cpu_time);
            let (all, events) = (each.times(looks as f64), &mut self.state.events);
            events.add(
                owner,
                Addition::new(Node::ROOT, Quantity::Looks, looks as u64),
            );
            events.add(
                owner,
                Addition::of_ticks(Node::ROOT, Quantity::LookedTime, all),
            );
            (owner.lane().context.watched_ticks).add((all + besides).to_bits());
            for place in places {
                let time = each + std::mem::take(&mut besides);
                if let Some(node) = place.node() {
                    self.add_looked_time(table, node, time);
                }
            }
        }
        self.state.sampler.review(owner, table, cpu_time);
    }

    /// Adds to the untimed call of `node`, and to those around it. A hot path that has the top frame was
    /// timed this once.
    fn add_looked_time(&mut self, table: &HotTable, mut node: Node, time: Ticks) {
        let (owner, state) = (self.owner, &mut *self.state);
        while node != top_node(owner) && state.sampler.is_hot(table, node) {
            (state.events).add(owner, Addition::of_ticks(node, Quantity::LookedTime, time));
            node = state.stack.paths.edge(node).parent;
        }
    }
}
