//! For a library that brings timevar into someone else's program, such as a binding, a plugin or a log
//! of units. These are the means by which timevar itself keeps from disturbing that program.

pub use super::lock_mark::{LockMark, LockWait};
pub use crate::runtime::descriptors::with_own_descriptors_and;
pub use crate::runtime::local::record_from_start;
pub use crate::runtime::sampler::{
    Inspector, SampledThread, Sampler, Sleep, StackCopy, set_sampler,
};
pub use crate::runtime::{OwnThreads, share_hot_tables, silence_warnings, warn};
pub use timevar_profile::{CodeBuilder, Location, Module, without_cancellation};
