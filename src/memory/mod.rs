//! Memory for recording threads. It comes straight from the operating system, because the host's
//! allocator may be the very thing that is being timed, or may be locked.

mod list;
#[allow(unsafe_code, reason = "threads take turns at its slots")]
mod mailbox;
#[allow(unsafe_code, reason = "it owns raw pages")]
mod mapped;

pub(crate) use list::MappedList;
pub(crate) use mailbox::Mailbox;
pub(crate) use mapped::{Mapped, Region, prefetch};
