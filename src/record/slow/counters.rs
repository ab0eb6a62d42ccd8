//! Amounts that the program reports: counters, gauges and the memory that it allocates.

use super::path::SlowPath;
use crate::event::{Addition, Quantity};
use crate::phase::PhaseId;
use crate::tree::Node;
use timevar_profile::Metric;

impl SlowPath<'_> {
    pub fn add_to_counter(&mut self, phase: PhaseId, amount: i64) {
        self.write_value(Node::COUNTER, phase, amount);
    }

    pub fn set_gauge(&mut self, phase: PhaseId, level: i64) {
        self.state.units.set_gauge(phase.or_other(), level);
        self.write_value(Node::GAUGE, phase, level);
    }

    fn write_value(&mut self, section: Node, phase: PhaseId, value: i64) {
        if let Some(node) = self.state.stack.paths.row(self.owner, section, phase) {
            self.state.events.write_value(self.owner, node, value);
        }
    }

    pub fn add_bytes(&mut self, bytes: u64) {
        self.state.bytes = self.state.bytes.wrapping_add(bytes);
        let quantity = Quantity::Metric(Metric::Bytes);
        let node = self.state.stack.innermost(self.owner);
        self.charge(Addition::new(node, quantity, bytes));
    }
}
