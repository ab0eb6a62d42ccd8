//! The links that views make. `details` makes the places that they lead to.
//!
//! A phase's link is `Link::named`. The library's tables make those, and those to functions and to
//! unfinished calls.

use timevar_document::{Block, Document, Link};

pub const FUNCTION: &str = "function";
pub const UNFINISHED: &str = "unfinished";
pub const BUILD: &str = "build";
pub const STEP: &str = "step";
pub const PROCESS: &str = "process";
pub const THREAD: &str = "thread";
pub const HEADER: &str = "header";
pub const TEMPLATE: &str = "template";
/// All units of one name.
pub const UNIT: &str = "unit";
/// A root cause of the last build, by its rank.
pub const CAUSE: &str = "cause";
/// The steps of one name, over many builds.
pub const TREND: &str = "trend";
/// A partition or a backend thread of a link.
pub const WORKER: &str = "worker";

/// The link to a thing that is known by its name.
pub fn to(kind: &'static str, name: &str) -> Link {
    Link::to(kind, &[]).part(name)
}

/// Every link in `blocks`, from the top down.
pub fn all_in(blocks: &[Block]) -> Vec<&Link> {
    let mut all = Vec::new();
    for block in blocks {
        match block {
            Block::List(_, entries) => all.extend(entries.iter().flat_map(|it| &it.link)),
            Block::Table(table) => all.extend(table.rows.iter().flat_map(|it| &it.link)),
            Block::Timeline(groups) => {
                all.extend(groups.iter().flat_map(|it| &it.1).map(|it| &it.link));
            }
            Block::Charts(charts) => {
                all.extend(charts.groups.iter().flat_map(|it| &it.1).map(|it| &it.link));
            }
            _ => {}
        }
    }
    all
}

/// The start of a place that a link leads to.
pub fn place(title: &str, parent: Option<Link>) -> Document {
    Document {
        title: title.into(),
        parent,
        ..Document::default()
    }
}
