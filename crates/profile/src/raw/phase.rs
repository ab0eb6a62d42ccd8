//! A run's record of one phase, and the phases that have a meaning of their own.

use super::coverage::Coverage;
use super::occupancy::Occupancy;
use crate::fields::is_default;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// How many parents a phase can have, one above the other.
pub const MAX_ANCESTORS: usize = 16;

/// The phase whose row, under that of a timed future, holds the lengths of its polls.
pub const POLLS_NAME: &str = "(polls)";
/// The phase whose row, under that of a timed future, holds the delays before its polls.
pub const WAKE_DELAYS_NAME: &str = "(wake to poll)";

/// The phases that a recorder adds itself, in the order of their ids. A profile lists them only if
/// they have figures.
pub const BUILT_IN: [&str; 10] = [
    "(unattributed)",
    "(other phases)",
    "(over the limit)",
    "(laps)",
    "(slop)",
    "(size)",
    POLLS_NAME,
    WAKE_DELAYS_NAME,
    "(fiber)",
    super::LABELS_NAME,
];

/// What a run knows of one phase, apart from its rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PhaseRecord {
    /// Phases of different runs are the same if their names are.
    pub name: Arc<str>,
    /// The name of its group.
    pub group: Arc<str>,
    /// Whether it is from a table, and not just named where it is used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared: bool,
    /// The abbreviation that it was declared with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub short_name: Option<Arc<str>>,
    /// The phase that it is declared a part of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<u32>,
    /// The program has said that a thread in it is only waiting for something to do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle: bool,
    /// How many threads were in it as time went by. A run of one thread has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub occupancy: Occupancy,
    /// When it was open on at least one thread.
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    pub coverage: Coverage,
}

/// `name`, cut at a character's edge to at most `max_bytes`.
pub fn truncated(name: &str, max_bytes: usize) -> &str {
    let end = (0..=name.len().min(max_bytes)).rfind(|&end| name.is_char_boundary(end));
    &name[..end.unwrap_or(0)]
}
