//! The ways in which a recording thread shares memory with a reader.
//!
//! Tests swap in instrumented atomics, so that loom and the tests that freeze a thread run the
//! real code.

mod exclusive;
mod latest;
mod lock;
mod relaxed;
mod signals;
#[cfg_attr(test, path = "checked_word.rs")]
pub(crate) mod word;

pub(crate) use exclusive::Exclusive;
pub(crate) use latest::Latest;
pub(crate) use lock::lock_until;
pub(crate) use relaxed::RelaxedWord;
pub(crate) use signals::{keep_order, stack_pointer};
pub(crate) use word::{Word, add_constant, add_in_one_step, fence, read_own, store_stack_pointer};
