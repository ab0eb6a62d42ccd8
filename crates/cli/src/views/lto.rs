//! The view of links with link-time optimisation: the serial part, the workers, and what they did.

use super::{Request, Room, View, build};
use crate::analyze::Overview;
use crate::analyze::lto::{Cost, LtoLink, Optimiser, Worker};
use crate::import::Detail;
use anyhow::{Result, ensure};
use itertools::Itertools;
use timevar_document::{Cell, Document, Table, Value, counted, quoted};
use timevar_profile::report::Selection;

/// How many files and functions a caption names.
const NAMED: usize = 3;

pub const VIEW: View = View {
    names: &["lto"],
    title: "LTO links",
    help: "The partitions or backend threads of each link with link-time optimisation",
    detail: Detail::Everything,
    has_tab: |it| !it.lto_links.is_empty(),
    document,
};

fn document(Overview { lto_links, .. }: &Overview, request: Request) -> Result<Document> {
    ensure!(
        !lto_links.is_empty(),
        "no link with link-time optimisation was recorded. Those of GCC and lld come from `timevar build`"
    );
    let files = match request.room == Room::Page || request.shows_all {
        true => request.all_rows(),
        false => request.selection.at_most(0),
    };
    let tables = lto_links.iter().map(|link| table(link, usize::MAX, files));
    Ok(Document::default().with(tables))
}

fn serial_part(link: &LtoLink) -> Option<String> {
    let [before, after] = link.serial_ns()?;
    let (first, last) = match link.optimiser {
        Optimiser::Gcc => ("the whole program", "the final link"),
        Optimiser::Lld => ("the inputs", "the output"),
    };
    Some(format!(
        "The serial part took {}: {} to read and analyse {first}, and {} for {last}.",
        Cell::nanoseconds(before.saturating_add(after)),
        Cell::nanoseconds(before),
        Cell::nanoseconds(after),
    ))
}

fn balance(link: &LtoLink) -> String {
    let (wall, ratio) = (Cell::nanoseconds(link.wall_ns), link.imbalance());
    match (link.optimiser, link.workers.len()) {
        (Optimiser::Lld, 1) => format!("One thread did all the optimising, in a link of {wall}."),
        (Optimiser::Lld, _) => {
            format!("The busiest thread took {ratio:.1} times the mean, in a link of {wall}.")
        }
        (Optimiser::Gcc, 1) => format!("One partition had all the code, in a link of {wall}."),
        (Optimiser::Gcc, count) => format!(
            "{} ran {} at a time, and the slowest took {ratio:.1} times the mean, in a link of {wall}.",
            counted(count, "partition"),
            link.jobs().unwrap_or(1),
        ),
    }
}

fn slowest(what: &str, worker: &Worker, costs: &[Cost]) -> Option<String> {
    let mut named = costs.iter().take(NAMED).map(|it| {
        let file = it.file.as_ref().map(|file| format!("{file}, "));
        let (file, time) = (file.unwrap_or_default(), Cell::nanoseconds(it.wall_ns));
        format!("{} ({file}{time})", it.name)
    });
    (!costs.is_empty()).then(|| format!("Slowest {what} of {}: {}.", worker.name, named.join(", ")))
}

fn files(link: &LtoLink) -> Option<String> {
    if link.optimiser == Optimiser::Gcc {
        return slowest("files", &link.workers[0], &link.workers[0].files);
    }
    let slowest = link.slowest_modules(build::TOP);
    let mut slowest = slowest.map(|it| format!("{} ({})", it.name, Cell::nanoseconds(it.wall_ns)));
    Some(format!("Slowest modules: {}.", slowest.join(", ")))
}

fn huge_function(link: &LtoLink) -> Option<String> {
    let function = link.huge_function()?;
    Some(format!(
        "{} alone took {:.0}% of the link. More jobs or partitions cannot share one function, so split it to shorten that.",
        quoted(&function.name),
        100.0 * function.wall_ns as f64 / link.wall_ns.max(1) as f64,
    ))
}

fn memory(link: &LtoLink) -> Option<String> {
    let bytes = |bytes| Cell::from(Value::Bytes(bytes));
    let first = match link.optimiser {
        Optimiser::Gcc => "the whole-program stage",
        Optimiser::Lld => "lld with all its threads",
    };
    let parts = [
        (link.peak_bytes).map(|it| format!("{} for {first}", bytes(it))),
        (link.peak_bytes_of_workers())
            .map(|it| format!("up to {} for partitions at one time", bytes(it))),
    ];
    let parts = parts.into_iter().flatten().join(", and ");
    (!parts.is_empty()).then(|| format!("Memory: {parts}."))
}

fn caption(link: &LtoLink) -> impl Iterator<Item = String> {
    let busiest = &link.workers[0];
    let sentences = [
        Some(balance(link)),
        serial_part(link),
        files(link),
        slowest("functions", busiest, &busiest.functions),
        huge_function(link),
        memory(link),
    ];
    sentences.into_iter().flatten()
}

/// A column of blanks is not shown, which suits a figure that only one of the optimisers gives.
fn or_blank(value: Option<impl Into<Cell>>) -> Cell {
    value.map_or(Value::Blank.into(), Into::into)
}

/// It has the `most` busiest workers. Under each are those of its files that `files` selects.
pub fn table(link: &LtoLink, most: usize, files: Selection) -> Table {
    let of_worker = |worker: &Worker| {
        let named = (worker.files.iter()).filter(|it| it.name.contains(files.name));
        Table::of("", named.take(files.limit()))
            .column("file", |it| &it.name)
            .column("busy", |it| Value::Time(it.wall_ns))
            .bar("busy", |it| it.wall_ns)
            .table()
    };
    let (workers, [count, slowest]) = match link.optimiser {
        Optimiser::Gcc => ("Partitions", ["files", "slowest file"]),
        Optimiser::Lld => ("Backend threads", ["modules", "slowest module"]),
    };
    let title = format!("{workers} of {}", link.output);
    let serial_ns = link.serial_ns().map(|[a, b]| a.saturating_add(b));
    Table::of(&title, link.workers.iter().take(most))
        .field("link", |_| &link.output)
        .keyed(&title, "thread", |it| &it.name)
        .keyed(count, "modules", |it| {
            or_blank(it.files.first().map(|_| it.files.len()))
        })
        .keyed("busy", "busy_ns", |it| Value::Time(it.busy_ns))
        .keyed(slowest, "slowest_module", |it| {
            or_blank(it.files.first().map(|it| &it.name))
        })
        .field("slowest_module_ns", |it| Some(it.files.first()?.wall_ns))
        .keyed("start", "start_ns", |it| {
            or_blank(it.time.as_ref().map(|it| Value::Time(it.start)))
        })
        .keyed("CPU", "cpu_ns", |it| or_blank(it.cpu_ns.map(Value::Time)))
        .keyed("memory", "peak_bytes", |it| {
            or_blank(it.peak_bytes.map(Value::Bytes))
        })
        .field("slowest_function", |it| Some(&it.functions.first()?.name))
        .field("slowest_function_ns", |it| {
            Some(it.functions.first()?.wall_ns)
        })
        .field("link_ns", |_| link.wall_ns)
        .field("serial_ns", |_| serial_ns)
        .bar("busy", |it| it.busy_ns)
        .with_parts(of_worker)
        .showing(link.workers.len().min(most), link.workers.len())
        .with_caption(caption(link))
}
