//! The formats. Text, CSV, Markdown and the page each write any document, and know of no view. The
//! others write a profile or a build in the form that some other tool reads.
//!
//! Invariant: names come from users' programs and files, and stay text in every format. They cannot
//! become markup, a spreadsheet formula or a terminal's control code.

pub mod csv;
pub mod folded;
pub mod json;
pub mod markdown;
pub mod output;
pub mod page;
pub mod perfetto;
pub mod pprof;
