//! For a library that brings timevar into someone else's program, such as a binding, a plugin or a log
//! of units. These are the means by which timevar itself keeps from disturbing that program.

pub use crate::runtime::descriptors::with_own_descriptors_and;
pub use crate::runtime::{share_hot_tables, silence_warnings, warn};
pub use timevar_profile::without_cancellation;
