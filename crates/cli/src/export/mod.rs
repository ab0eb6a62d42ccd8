//! Rendering views as text, CSV, JSON, HTML, traces and metrics. Nothing here works a figure out.
//!
//! Invariant: names come from users' programs and files, and stay text in every format. They cannot
//! become markup, a spreadsheet formula or a terminal's control code.

pub mod archive;
pub mod build;
mod cells;
pub mod compilers;
pub mod csv;
pub mod dashboard;
pub mod diff;
pub mod folded;
pub mod html;
pub mod http;
pub mod json;
pub mod metrics;
pub mod output;
pub mod perfetto;
pub mod pprof;
mod table;
pub mod text;
pub mod units;
