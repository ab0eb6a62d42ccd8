//! The views. Each is one function that returns a document, which any format can then write.
//!
//! Invariant: a view lays no table out, and escapes no name. The formats do both.

mod advice;
mod build;
mod compared_site;
pub mod comparison;
mod cores;
mod daily;
mod details;
mod front_end;
mod groups;
mod history;
mod inside;
mod links;
mod lto;
mod lto_advice;
mod names;
mod phases;
mod processes;
mod request;
mod setbacks;
mod site;
mod summary;
mod twice;
mod units;

pub use compared_site::Comparisons;
pub use details::Details;
pub use request::{Request, Room};
pub use site::site;
pub use summary::first_screen;

use crate::analyze::Overview;
use crate::import::Detail;
use anyhow::Result;
use timevar_document::Document;

pub struct View {
    /// What `--view` takes. The first is shown in the help, and any others mean the same.
    pub names: &'static [&'static str],
    /// That of its tab on the page.
    title: &'static str,
    pub help: &'static str,
    /// How much of each run it needs.
    pub detail: Detail,
    /// Whether it has something to say that the page's other tabs do not.
    has_tab: fn(&Overview) -> bool,
    pub document: fn(&Overview, Request) -> Result<Document>,
}

/// In the order of the page's tabs.
pub const VIEWS: &[View] = &[
    summary::VIEW,
    build::STEPS,
    cores::VIEW,
    daily::REBUILDS,
    daily::TREND,
    front_end::HEADERS,
    daily::INCLUDERS,
    front_end::TEMPLATES,
    lto::VIEW,
    phases::TREE,
    phases::FLAT,
    inside::FUNCTIONS,
    inside::WAITS,
    phases::THREADS,
    processes::VIEW,
    groups::VIEW,
    units::UNITS,
    names::VIEW,
    setbacks::VIEW,
    history::VIEW,
];

/// The view whose rows are exported when the user names none.
pub fn usual_for_export(overview: &Overview) -> &'static View {
    match overview.processes.is_empty() && !overview.builds.is_empty() {
        true => &build::STEPS,
        false => &phases::FLAT,
    }
}
