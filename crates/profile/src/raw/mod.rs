//! The parts that a [`Run`](crate::Run) consists of, just as they are stored, and the rules by which
//! a recorder fills them.
//!
//! They are for a recorder that keeps its own totals and shares them with each snapshot, as `timevar`
//! does. Nothing checks them until they are stored and read again, so whoever makes them must keep the
//! invariants that [`Run`](crate::Run) and [`ThreadRecord`] state. [`RunBuilder`](crate::RunBuilder)
//! keeps them for you.

mod coverage;
mod histogram;
mod id;
mod label_set;
mod occupancy;
mod phase;
mod row;
mod slowest;
mod sorting;
mod thread;

pub use coverage::{Coverage, Overlap, Stretch};
pub use histogram::{Histogram, bucket_of};
pub use id::random_id;
pub(crate) use label_set::label_set;
pub use label_set::{LABELS_NAME, OTHER_VALUE, spell_label_set};
pub use occupancy::Occupancy;
pub use phase::{BUILT_IN, MAX_ANCESTORS, POLLS_NAME, PhaseRecord, WAKE_DELAYS_NAME, truncated};
pub use row::{Measured, OmittedCalls, Row, Section, Sums, Under, widest};
pub use slowest::{
    MAX_KEPT, MAX_SLOWEST, Rank, note_lately_slow, outranked, rank, rank_within_kind,
};
pub use sorting::{sort_by, sort_by_key};
pub use thread::{MAX_THREAD_NAMES, OTHER_THREADS, ThreadRecord};
