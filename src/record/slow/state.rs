//! The part of a lane that only its own thread uses, and only during an event.

use super::call_stack::CallStack;
use super::cpu::CpuMeter;
use super::event_writer::EventWriter;
use super::hot::HotSampler;
use super::laps::LapTable;
use super::moment::Moment;
use super::open_units::OpenUnits;
use super::resumed_calls::ResumedCalls;
use super::spans::SpanTimers;
use super::unit_summary::SlowestUnits;
use crate::event::Addition;
use crate::phase::PhaseId;
use crate::record::fast::FastLimits;
use crate::record::lane::LaneOwner;
use crate::record::tuning::{Limits, Tuning};
use crate::time::Timestamp;
use crate::tree::{Edge, Node};

// The order is fixed so that what the fast path uses is on the first cache line.
#[repr(C)]
pub(in crate::record) struct OwnerState {
    pub fast_limits: FastLimits,
    /// All the memory that has been counted in the lane, wrapping.
    pub bytes: u64,
    pub stack: CallStack,
    pub(super) events: EventWriter,
    pub(super) meter: CpuMeter,
    pub(super) laps: LapTable,
    pub(super) spans: SpanTimers,
    pub(super) units: OpenUnits,
    pub(super) slowest_units: SlowestUnits,
    pub(super) resumed: ResumedCalls,
    pub(super) sampler: HotSampler,
    pub(super) tuning: Tuning,
    /// Set for the length of a slow event. If one is found set, a signal handler jumped out of it.
    pub(super) is_in_slow_event: bool,
    /// Set while calls are being closed on purpose without their pops, which is then no misuse.
    pub(super) is_unwinding: bool,
}

impl OwnerState {
    pub fn new(limits: Limits) -> Option<Self> {
        Some(Self {
            fast_limits: FastLimits::default(),
            bytes: 0,
            stack: CallStack::new(limits)?,
            events: EventWriter::default(),
            meter: CpuMeter::new(limits.nodes.total())?,
            laps: LapTable::new(limits),
            spans: SpanTimers::new(limits),
            units: OpenUnits::new(),
            slowest_units: SlowestUnits::default(),
            resumed: ResumedCalls::new(limits),
            sampler: HotSampler::new(),
            tuning: Tuning::DEFAULT,
            is_in_slow_event: false,
            is_unwinding: false,
        })
    }

    /// The node of the phase's standalone timer, if that has been used before and is not running.
    #[inline(always)]
    pub fn idle_timer(&self, phase: PhaseId) -> Option<Node> {
        let node = self.stack.paths.find(Edge::new(Node::SPAN, phase))?;
        (!self.spans.started(node)?.is_recorded()).then_some(node)
    }

    #[inline(always)]
    pub fn start_timer(&mut self, node: Node, now: Timestamp) {
        self.spans.start(node, self.meter.moment(now, self.bytes));
    }

    /// The node and the start of the phase's timer, if that is running and if none of the thread's
    /// other totals has changed since.
    #[inline(always)]
    pub fn timer_with_only_wall_time(&self, phase: PhaseId) -> Option<(Node, Timestamp)> {
        let node = self.stack.paths.find(Edge::new(Node::SPAN, phase))?;
        let started = self.spans.started(node)?;
        let is_unchanged = *started == self.meter.moment(started.stamp, self.bytes);
        let is_plain = started.off_cpu_error == 0 && started.thread != Moment::NO_THREAD;
        (is_unchanged && is_plain).then_some((node, started.stamp))
    }

    #[inline(always)]
    pub fn stop_timer(&mut self, node: Node) {
        self.spans.stop(node);
    }

    /// The meter, and a function that charges an amount to a node on the stack. What is charged to a
    /// lap is held until the lap ends, and anything else is written at once.
    #[inline]
    pub(super) fn meter_and_charge<'a>(
        &'a mut self,
        owner: LaneOwner<'a>,
    ) -> (&'a mut CpuMeter, impl FnMut(Addition)) {
        let (paths, laps, events) = (&self.stack.paths, &mut self.laps, &mut self.events);
        let charge = move |addition: Addition| {
            if addition.amount != 0 && laps.hold(owner, paths, addition).is_none() {
                events.add(owner, addition);
            }
        };
        (&mut self.meter, charge)
    }
}
