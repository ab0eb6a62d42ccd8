//! The stored record of one live thread, or of several finished threads that had the same name.

use super::row::{Measured, Row, Section, Under};
use crate::fields::is_default;
use crate::time::Time;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// How many names of finished threads a run keeps apart.
pub const MAX_THREAD_NAMES: usize = 256;
/// The name of the record that threads with any further names share.
pub const OTHER_THREADS: &str = "(other threads)";

/// One live thread, or several finished threads that had the same name.
///
/// A row must come after its parent, so that one pass from first to last visits parents first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadRecord {
    /// Never reused within a run.
    pub id: u64,
    /// The name that the thread gave itself, or else the operating system's.
    pub name: String,
    /// How many threads the rows stand for.
    pub count: u64,
    /// Whether the threads have ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished: bool,
    /// Which times the rows hold.
    pub measured: Measured,
    /// Whether the rows say why the threads waited, and count their page faults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_causes: bool,
    /// How long the threads waited for a core, where the kernel says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run_queue_ns: Option<u64>,
    /// When `open` was observed, in nanoseconds from the start of the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seen_ns: u64,
    /// The open phases, outermost first, each with the nanoseconds since it began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<(u32, u64)>,
    /// Shared with the runtime, so that a snapshot copies only rows that go on to change.
    pub rows: Vec<Arc<Row>>,
}

impl ThreadRecord {
    /// All of the thread's time: the sum of the self times in its call tree.
    pub fn time(&self) -> Time {
        let in_tree = self
            .rows
            .iter()
            .zip(self.sections())
            .filter(|(_, section)| *section == Section::Thread);
        in_tree.map(|(row, _)| row.sums.time(self.measured)).sum()
    }

    /// The section that each row is in, which a nested row takes from its parent.
    pub fn sections(&self) -> Vec<Section> {
        let mut sections = Vec::with_capacity(self.rows.len());
        for row in &self.rows {
            sections.push(match row.parent {
                Under::Row(parent) => sections[parent as usize],
                Under::Section(section) => section,
            });
        }
        sections
    }
}
