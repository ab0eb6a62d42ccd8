//! Spans, which are stretches of time beside the stack. They may overlap anything, and take no time
//! from any phase. A thread has one standalone timer per phase, which makes a span when it stops.

use super::cpu::CpuReading;
use super::event_writer::EventWriter;
use super::moment::Moment;
use super::path::SlowPath;
use crate::event::{Addition, FinishedCall, Kind, Quantity, Tag};
use crate::memory::MappedList;
use crate::phase::PhaseId;
use crate::record::lane::{LaneOwner, StackChange};
use crate::record::tuning::Limits;
use crate::time::Nanos;
use crate::tree::Node;
use timevar_profile::Metric;

pub(super) struct SpanTimers {
    /// By the phase's node in the section of spans: when its timer was started, if it is running.
    started: MappedList<Moment>,
}

impl SpanTimers {
    pub fn new(limits: Limits) -> Self {
        Self {
            started: MappedList::new(limits.nodes.total()),
        }
    }

    /// Whether a timer can be started, which it cannot if it is running or there is no memory.
    #[inline]
    pub fn can_start(&mut self, node: Node) -> bool {
        let started = self.started.get_or_extend(node.index());
        started.is_some_and(|started| !started.is_recorded())
    }

    /// When the timer was started, or a moment that was not recorded if it is idle.
    #[inline]
    pub fn started(&self, node: Node) -> Option<&Moment> {
        self.started.get(node.index())
    }

    #[inline]
    pub fn start(&mut self, node: Node, now: Moment) {
        if let Some(started) = self.started.get_mut(node.index()) {
            *started = now;
        }
    }

    /// Stops a timer, and returns when it was started, if it was running.
    #[inline]
    pub fn stop(&mut self, node: Node) -> Option<Moment> {
        let started = self.started.get_mut(node.index())?;
        let moment = started.is_recorded().then_some(*started);
        started.thread = 0;
        moment
    }

    /// The first node from `first` on whose timer is running.
    pub fn next_running(&self, first: Node) -> Option<Node> {
        let timers = self.started.get(first.index()..)?;
        Some(Node(
            first.0 + timers.iter().position(Moment::is_recorded)? as u32,
        ))
    }
}

/// Writes the time between two moments as one call of `node`, with whatever else both moments know.
#[inline]
pub(super) fn write_span(
    events: &mut EventWriter,
    owner: LaneOwner,
    node: Node,
    (from, to): (&Moment, &Moment),
) {
    if to.stamp.is_before(from.stamp) {
        owner.lane().counters.backward_steps.add(1);
    }
    let (start, length) = (from.stamp, to.time_since(from));
    let mut add = |quantity, amount| events.add(owner, Addition::new(node, quantity, amount));
    if let Some(wait) = to.wait_since(from) {
        add(Quantity::Wait, wait.to_bits());
        if from.off_cpu_error | to.off_cpu_error != 0 {
            add(Quantity::Estimated, length.to_bits());
        }
        let kernel_ticks = to.kernel_ticks.since(from.kernel_ticks);
        add(Quantity::UserKernelTicks, kernel_ticks.user.0);
        add(Quantity::SystemKernelTicks, kernel_ticks.system.0);
    }
    let bytes = to.bytes.saturating_sub(from.bytes);
    add(Quantity::Metric(Metric::Bytes), bytes);
    let tag = Tag::new(Kind::Call, node, 0);
    events.write_call(
        owner,
        FinishedCall { tag, start, length },
        StackChange::None,
    );
}

impl SlowPath<'_> {
    /// Adds the time between two moments, which need not be this thread's, to `phase`.
    #[inline]
    pub fn add_span(&mut self, phase: PhaseId, from: &Moment, to: &Moment) {
        let (owner, state) = (self.owner, &mut *self.state);
        let (section, bytes) = match to.wait_since(from) {
            Some(_) => (Node::SPAN, to.bytes),
            // Two threads' counts of memory have nothing to do with each other.
            None => (Node::WALL_SPAN, from.bytes),
        };
        if let Some(node) = state.stack.paths.row(owner, section, phase) {
            write_span(
                &mut state.events,
                owner,
                node,
                (from, &Moment { bytes, ..*to }),
            );
        }
    }

    /// Adds a span that some other clock measured, as if it had just ended.
    pub fn add_time(&mut self, phase: PhaseId, wall: Nanos, cpu: Option<Nanos>) {
        let rate = self.owner.lane().context.clock.rate();
        let to = self.moment(CpuReading::WithinBudget);
        let from = Moment {
            stamp: to.stamp + -rate.ticks(wall),
            off_cpu: to.off_cpu - rate.ticks(wall - cpu.unwrap_or_default()),
            ..if cpu.is_some() { to } else { to.wall_only() }
        };
        self.add_span(phase, &from, &to);
    }

    /// Starts this thread's standalone timer for `phase`. Returns false if it is running already.
    #[inline]
    pub fn start_timer(&mut self, phase: PhaseId) -> bool {
        let node = self.state.stack.paths.row(self.owner, Node::SPAN, phase);
        let Some(node) = node.filter(|&node| self.state.spans.can_start(node)) else {
            return false;
        };
        let now = self.moment(CpuReading::WithinBudget);
        self.state.spans.start(node, now);
        true
    }

    /// Returns whether the timer was running.
    #[inline]
    pub fn stop_timer(&mut self, phase: PhaseId) -> bool {
        let node = self.state.stack.paths.row(self.owner, Node::SPAN, phase);
        let Some(started) = node.and_then(|node| self.state.spans.stop(node)) else {
            return false;
        };
        let now = self.moment(CpuReading::WithinBudget);
        self.add_span(phase, &started, &now);
        true
    }

    pub fn stop_all_timers(&mut self) {
        let mut next = Node::ROOT;
        while let Some(node) = self.state.spans.next_running(next) {
            self.stop_timer(self.state.stack.phase_of(node));
            next = Node(node.0 + 1);
        }
    }
}
