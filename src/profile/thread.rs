//! One thread's rows, or those of several finished threads of one name.

use super::{Measured, Row, Section, Time, Under, is_default};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ThreadRecord {
    /// Never reused within a run.
    pub id: u64,
    pub name: String,
    /// How many threads the rows stand for.
    pub count: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished: bool,
    pub measured: Measured,
    #[serde(default, skip_serializing_if = "is_default")]
    pub run_queue_ns: Option<u64>,
    /// When `open` was seen, from the start of the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seen_ns: u64,
    /// The open phases, outermost first, each with the nanoseconds since it began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<(u32, u64)>,
    /// Shared with the runtime, so that a snapshot copies only rows that go on to change.
    pub rows: Vec<Arc<Row>>,
}

impl ThreadRecord {
    pub fn time(&self) -> Time {
        let in_tree =
            self.rows.iter().zip(self.sections()).filter(|(_, section)| *section == Section::Thread);
        in_tree.map(|(row, _)| row.sums.time(self.measured)).sum()
    }

    /// The section of each row.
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

    /// Removes from both threads what they have in common, path by path.
    pub fn cancel(&mut self, other: &mut Self) {
        if let Some((ours, theirs)) = self.run_queue_ns.as_mut().zip(other.run_queue_ns.as_mut()) {
            super::cancel(ours, theirs);
        }
        let ours: HashMap<_, u32> = self.rows.iter().map(|row| (row.parent, row.phase)).zip(0..).collect();
        let mut matches: Vec<Option<u32>> = Vec::with_capacity(other.rows.len());
        for theirs in &mut other.rows {
            let parent = match theirs.parent {
                Under::Row(parent) => matches[parent as usize].map(Under::Row),
                section => Some(section),
            };
            let found = parent.and_then(|parent| ours.get(&(parent, theirs.phase)).copied());
            matches.push(found);
            if let Some(index) = found {
                Arc::make_mut(&mut self.rows[index as usize]).cancel(Arc::make_mut(theirs));
            }
        }
    }
}
