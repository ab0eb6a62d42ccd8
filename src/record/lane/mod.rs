//! What a recording thread shares with its reader: its ring, its stack and its call paths.
//!
//! Anyone may read a [`SharedLane`]. The methods that write to its ring, stack and paths are private
//! to this module, and are offered only by a [`LaneOwner`], which exists only during an event of the
//! lane's own thread. So the compiler checks that there is one writer.

mod edges;
mod frame;
mod hot_table;
mod looks;
mod owner;
#[cfg(all(test, loom))]
mod races;
mod ring;
mod shared;
mod tallies;
mod thread_info;

pub(super) use frame::{Frame, OwnFrame, ROOT_DEPTH};
pub(super) use hot_table::{CallCount, HotSlot};
pub(crate) use hot_table::{HotTable, UntimedPush};
pub(super) use owner::LaneOwner;
pub(crate) use ring::EventIndex;
pub(super) use ring::{Position, StackChange};
pub(super) use shared::Checkpoint;
pub(crate) use shared::{Counters, SharedLane, Status};
pub(super) use tallies::ReadersTally;
pub(super) use thread_info::ThreadName;
