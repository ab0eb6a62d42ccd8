//! The view of the links that lld optimised: their backend threads, and the modules of each.

use super::{Request, Room, View, build};
use crate::analyze::Overview;
use crate::analyze::lto::{BackendThread, LtoLink};
use crate::import::Detail;
use anyhow::{Result, ensure};
use itertools::Itertools;
use timevar_document::{Cell, Document, Readable, Table, Value};
use timevar_profile::report::Selection;

pub const VIEW: View = View {
    names: &["lto"],
    title: "LTO links",
    help: "The backend threads of each link that lld optimised",
    detail: Detail::Everything,
    has_tab: |it| !it.lto_links.is_empty(),
    document,
};

fn document(Overview { lto_links, .. }: &Overview, request: Request) -> Result<Document> {
    ensure!(
        !lto_links.is_empty(),
        "no link by lld optimised any module. GCC's partitions are in --view processes"
    );
    let modules = match request.room == Room::Page || request.shows_all {
        true => request.all_rows(),
        false => request.selection.at_most(0),
    };
    Ok(Document::default().with(lto_links.iter().map(|link| table(link, modules))))
}

/// Says how evenly a link's work was spread over its threads, and which modules took longest.
fn caption(link: &LtoLink) -> [String; 2] {
    let (wall, ratio) = (Readable(link.wall), link.imbalance());
    let balance = match link.threads.len() {
        1 => format!("One thread did all the optimising, in a link of {wall}."),
        _ => format!("The busiest thread took {ratio:.1} times the mean, in a link of {wall}."),
    };
    let slowest = link.slowest_modules(build::TOP);
    let mut slowest = slowest.map(|it| format!("{} ({})", it.name, Cell::nanoseconds(it.wall_ns)));
    [balance, format!("Slowest modules: {}.", slowest.join(", "))]
}

/// Under each thread are those of its modules that `modules` selects.
pub fn table(link: &LtoLink, modules: Selection) -> Table {
    let of_thread = |thread: &BackendThread| {
        let named = thread
            .modules
            .iter()
            .filter(|it| it.name.contains(modules.name));
        Table::of("", named.take(modules.limit()))
            .column("module", |it| &it.name)
            .column("busy", |it| Value::Time(it.wall_ns))
            .bar("busy", |it| it.wall_ns)
            .table()
    };
    let title = format!("Backend threads of {}", link.output);
    Table::of(&title, &link.threads)
        .field("link", |_| &link.output)
        .keyed(&title, "thread", |it| &it.name)
        .keyed("modules", "modules", |it| it.modules.len())
        .keyed("busy", "busy_ns", |it| it.busy)
        .keyed("slowest module", "slowest_module", |it| &it.modules[0].name)
        .field("slowest_module_ns", |it| it.modules[0].wall_ns)
        .bar("busy", |it| it.busy)
        .with_parts(of_thread)
        .with_caption(caption(link))
}
