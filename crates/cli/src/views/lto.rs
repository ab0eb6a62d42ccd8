//! The view of links with link-time optimisation: the serial part, the workers, and what they did.

use super::phases::{BusyThread, table_of_threads};
use super::{Request, Room, View, build, links, processes};
use crate::analyze::Overview;
use crate::analyze::build::{Build, Step};
use crate::analyze::lto::{Cost, LtoLink, Optimiser, Worker};
use crate::capture::kind::Kind;
use crate::import::Detail;
use crate::import::paths::is_same_source;
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::cell::LazyCell;
use std::collections::HashMap;
use timevar_document::{Cell, Document, Link, Table, Value, counted, quoted};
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

fn document(overview: &Overview, request: Request) -> Result<Document> {
    let lto_links = &overview.lto_links;
    ensure!(
        !lto_links.is_empty(),
        "no link with link-time optimisation was recorded. Those of GCC and lld come from `timevar build`, \
        unless the ThinLTO cache had every module"
    );
    let files = match request.room == Room::Page || request.shows_all {
        true => request.all_rows(),
        false => request.selection.at_most(0),
    };
    let tables = (0..lto_links.len()).map(|index| table(overview, index, usize::MAX, files));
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

/// The compiles of a link's build, by the last part of the name of each one's source and of its output.
struct Compiles<'a>(HashMap<&'a str, Vec<(&'a str, &'a Build, &'a Step)>>);

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl<'a> Compiles<'a> {
    fn of(overview: &'a Overview, link: &LtoLink) -> Self {
        let mut files = Vec::new();
        if let Some(build) = link.place.map(|it| &overview.builds[it.build]) {
            for step in build.steps.iter().filter(|it| it.kind == Kind::Compile) {
                let process = &build.record.processes[step.main_process];
                let names = process.variant.iter().chain([&process.subject]);
                files.extend(names.map(|name| (&**name, build, step)));
            }
        }
        Self(files.into_iter().into_group_map_by(|it| last_part(it.0)))
    }

    /// The way to the step that compiled a source or wrote a module, unless several could have.
    fn link(&self, file: &str) -> Option<Link> {
        let namesakes = self.0.get(last_part(file))?.iter();
        let same = namesakes.filter(|it| is_same_source(it.0, file));
        let (_, build, step) = same.exactly_one().ok()?;
        Some(build::link(build, step))
    }
}

fn files_table(worker: &Worker, files: Selection, link: impl Fn(&str) -> Option<Link>) -> Table {
    let named = (worker.files.iter()).filter(|it| it.name.contains(files.name));
    Table::of_first("Its files", named, files.limit())
        .column("file", |it| &it.name)
        .column("busy", |it| Value::Time(it.wall_ns))
        .bar("busy", |it| it.wall_ns)
        .link(|it| link(&it.name))
        .table()
}

/// One worker of one link: the way to its passes, and its files and slowest functions.
pub fn of_worker(
    overview: &Overview,
    [index, number]: [usize; 2],
    threads: &[BusyThread],
    request: Request,
) -> Document {
    let link = &overview.lto_links[index];
    let worker = &link.workers[number];
    let step = link.place.map(|it| {
        let build = &overview.builds[it.build];
        (build, &build.steps[it.step])
    });
    let is_of_link = |process: usize| match step {
        Some((_, step)) => step.profiled.contains(&process),
        None => overview.processes[process].file == link.output,
    };
    let passes = match link.optimiser {
        Optimiser::Gcc => {
            let all = step.iter().flat_map(|it| &it.1.profiled);
            let all = all.map(|&it| &overview.processes[it]);
            let own = all.filter(|it| it.file.rsplit('.').nth(1) == Some(&worker.name));
            processes::table("Its process, with its passes", &own.collect_vec())
        }
        Optimiser::Lld => {
            let named = threads.iter().filter(|it| it.name == worker.name);
            let own = named.filter(|it| it.process.is_some_and(is_of_link));
            table_of_threads("Its thread, with its passes", None, &own.collect_vec())
        }
    };
    let compiles = LazyCell::new(|| Compiles::of(overview, link));
    let functions = Table::of("Its slowest functions", &worker.functions)
        .column("function", |it| &it.name)
        .column("time", |it| Value::Time(it.wall_ns))
        .column("file", |it| or_blank(it.file.as_ref()))
        .bar("time", |it| it.wall_ns)
        .link(|it| links::to(links::UNIT, &it.name));
    let parent = step.map(|(build, step)| build::link(build, step));
    links::place(&format!("{} of {}", worker.name, link.output), parent).with([
        passes,
        files_table(worker, request.all_rows(), |file| compiles.link(file)),
        functions.table(),
    ])
}

/// The `most` busiest workers of the link at `index`. Under each are those of its files that `files` selects.
pub fn table(overview: &Overview, index: usize, most: usize, files: Selection) -> Table {
    let link = &overview.lto_links[index];
    let compiles = LazyCell::new(|| Compiles::of(overview, link));
    let of_worker = |worker: &Worker| files_table(worker, files, |file| compiles.link(file));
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
        .link(|it| {
            let number = link
                .workers
                .iter()
                .position(|other| std::ptr::eq(other, it))?;
            Some(Link::to(links::WORKER, &[index, number]))
        })
        .with_parts(of_worker)
        .showing(link.workers.len().min(most), link.workers.len())
        .with_caption(caption(link))
}
