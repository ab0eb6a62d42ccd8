//! The time of an event. Taking it ends the gap since the last event, and charges the waiting in that
//! gap to a node.

use super::call_stack::{top_frame, top_node};
use super::cpu::CpuReading;
use super::moment::Moment;
use super::path::SlowPath;
use crate::event::Addition;
use crate::time::Timestamp;
use crate::tree::Node;

impl SlowPath<'_> {
    /// Charges an amount to a node that is on the stack.
    pub(super) fn charge(&mut self, addition: Addition) {
        self.state.meter_and_charge(self.owner).1(addition);
    }

    /// The time of this event, with the gap since the last one charged to the phase on top.
    #[inline]
    pub(super) fn stamp(&mut self) -> Timestamp {
        self.end_gap(None, CpuReading::WithinBudget)
    }

    /// As `stamp`, for an event that closes the frames from `depth` up. If a long unit is among them,
    /// its CPU time and its causes are read.
    #[inline]
    pub(super) fn stamp_to_close(&mut self, depth: usize) -> Timestamp {
        let (now, meter) = (
            self.owner.lane().context.clock.stamp(),
            &mut self.state.meter,
        );
        let reading = match self.state.units.outermost_from(depth) {
            Some(unit) => meter.reading_for_unit(
                (unit.figures.kind, self.owner.frame(unit.depth).start()),
                now,
            ),
            None => CpuReading::WithinBudget,
        };
        self.end_gap_at(None, now, reading)
    }

    /// As `stamp`, but the gap is charged to `node`, if one is given.
    #[inline]
    pub(super) fn end_gap(&mut self, node: Option<Node>, reading: CpuReading) -> Timestamp {
        self.end_gap_at(node, self.owner.lane().context.clock.stamp(), reading)
    }

    #[inline]
    fn end_gap_at(&mut self, node: Option<Node>, now: Timestamp, reading: CpuReading) -> Timestamp {
        if reading == CpuReading::WithinBudget && self.state.meter.is_short_gap(self.owner, now) {
            self.owner.set_last_stamp(now);
            return now;
        }
        self.end_long_gap(node.unwrap_or_else(|| top_node(self.owner)), now, reading)
    }

    #[inline(never)]
    fn end_long_gap(&mut self, node: Node, now: Timestamp, mut reading: CpuReading) -> Timestamp {
        let owner = self.owner;
        if top_frame(owner).is_laps() {
            // The meter may charge this gap later, so it must be told which phase the lap becomes.
            top_frame(owner).require_slow_path();
            if reading == CpuReading::WithinBudget && node == top_node(owner) {
                reading = CpuReading::OfUnnamedLap;
            }
        }
        let is_in_unit = !self.state.units.is_empty();
        let (meter, mut charge) = self.state.meter_and_charge(owner);
        match meter.is_resting() {
            true => meter.end_gap_at_rest(owner, (node, now), (reading, is_in_unit), &mut charge),
            false => meter.end_long_gap(owner, (node, now), reading, &mut charge),
        }
    }

    /// Brings the thread's CPU time and kernel ticks right up to date, and returns the time.
    pub fn update_cpu_time(&mut self) -> Timestamp {
        let (owner, now) = (self.owner, self.end_gap(None, CpuReading::WithCauses));
        let (meter, mut charge) = self.state.meter_and_charge(owner);
        meter.read_kernel_ticks(owner, top_node(owner), &mut charge);
        now
    }

    #[inline]
    pub fn moment(&mut self, reading: CpuReading) -> Moment {
        let now = self.end_gap(None, reading);
        self.moment_at(now)
    }

    #[inline]
    pub(super) fn moment_at(&self, stamp: Timestamp) -> Moment {
        self.state.meter.moment(stamp, self.state.bytes)
    }
}
