//! A run's history: a file of its snapshots, which are called *moments*. What happened between two
//! moments is the later one less the earlier. `docs/format.md` describes the file.
//!
//! A moment holds totals since the start of the run. So the history gets coarser just by dropping
//! moments, and the process that writes it never has to parse or to add up what it wrote.
//!
//! Invariants: the file never exceeds its limit, and it is only ever appended to or replaced whole.

mod moment;
mod numbers;
mod reader;
mod rows;
#[cfg(test)]
mod tests;
mod tiers;
mod writer;

pub use reader::History;
pub use writer::HistoryWriter;

/// How large a history may grow, unless the user says otherwise.
pub const DEFAULT_BYTES: usize = 8 << 20;

/// The file's first line is this, and then [`VERSION`].
const OPENING: &[u8] = b"timevar-history ";
const VERSION: &[u8] = b"1\n";
