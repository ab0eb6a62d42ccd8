//! The screen of `timevar top`: tables of processes, threads and phases, and a line of keys.

use crate::top::live::{BusyThread, Choices, LiveProcess, LiveView, State};
use crate::top::rates::{ORDERS, Rates};
use itertools::Itertools;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Row, Table};
use timevar::Run;
use timevar_document::{Cell, Readable, Value};

const NO_PROFILES: &str =
    "No profiles yet. Set TIMEVAR_OUT to this folder in the programs to watch.";
const MAX_INDENT: usize = 16;
/// A narrower screen leaves out the column of page faults, to keep room for the names of phases.
const WIDE: u16 = 100;

/// What the keys have set.
#[derive(Default)]
pub struct Controls {
    pub choices: Choices,
    pub is_paused: bool,
    /// Keys are going into the filter.
    pub is_typing: bool,
}

/// The first heading says so if `area` has room for only some of the rows.
fn table<'a>(header: &[&str], widths: &[Constraint], rows: Vec<Row<'a>>, area: Rect) -> Table<'a> {
    let mut header = Vec::from_iter(header.iter().map(|it| it.to_string()));
    let room = usize::from(area.height.saturating_sub(1));
    let extent = timevar_document::Table::default().showing(room, rows.len());
    header[0] = extent.with_extent(&header[0]);
    Table::new(rows, widths)
        .header(Row::new(header).reversed())
        .column_spacing(2)
}

fn process_name(run: &Run) -> String {
    format!("{} {}", Readable(run.program()), run.pid())
}

fn process_row(process: &LiveProcess) -> Row<'static> {
    let state = match process.state {
        State::Running => "running".green(),
        State::Stale => "STALE".red().bold(),
        State::Finished => "finished".dim(),
    };
    let labels = process
        .run
        .labels()
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .join(" ");
    let oldest = process
        .oldest_call()
        .map(|(phase, age)| format!("{} in {}", Readable(age), Readable(phase)));
    Row::new([
        process_name(process.run).into(),
        state,
        format!("{:.1} s", process.age.as_secs_f64()).into(),
        oldest.unwrap_or_default().into(),
        Readable(&*labels).to_string().into(),
    ])
}

fn fault_row(fault: &&str) -> Row<'static> {
    Row::new(["", "unreadable", "", "", fault].map(|cell| Readable(cell).to_string())).red()
}

fn thread_row(thread: &BusyThread) -> Row<'static> {
    let is_stale = thread.state == State::Stale;
    let row = Row::new([
        process_name(thread.run),
        Readable(thread.name).to_string(),
        Readable(thread.time).to_string(),
        format!(
            "{}{}",
            if is_stale { "(stale) " } else { "" },
            Readable(&*thread.stack)
        ),
    ]);
    if is_stale { row.dim() } else { row }
}

fn phase_row((path, rates): &(Vec<&str>, Rates)) -> Row<'static> {
    let indent = "  ".repeat(path.len().min(MAX_INDENT) - 1);
    let name = format!("{indent}{}", Readable(path[path.len() - 1]));
    let time = |figure: Cell| {
        figure
            .estimated_if(rates.is_estimated)
            .too_short_if(rates.is_too_short)
    };
    let cause = |figure: Option<Value>| Cell::from(figure).estimated_if(rates.are_causes_estimated);
    let cells = [
        Value::Decimal(rates.calls, 1).into(),
        time(rates.cpu.map(Value::Share).into()),
        time(rates.waiting.map(Value::Share).into()),
        cause(rates.blocked.map(Value::Share)),
        cause(rates.preempted.map(Value::Share)),
        cause(rates.page_faults.map(|faults| Value::Decimal(faults, 0))),
        time(rates.p99.into()),
    ];
    Row::new(
        [Line::from(name)]
            .into_iter()
            .chain(cells.map(|cell| Line::from(cell.to_string()).right_aligned())),
    )
}

fn keys(controls: &Controls) -> String {
    let Choices {
        order,
        is_flat,
        filter,
    } = &controls.choices;
    let (order, view) = (ORDERS[*order].0, if *is_flat { "flat" } else { "tree" });
    let pause = if controls.is_paused {
        "PAUSED"
    } else {
        "pause"
    };
    let cursor = if controls.is_typing { "_" } else { "" };
    format!("q quit   s sort: {order}   t view: {view}   p {pause}   / filter: {filter}{cursor}")
}

pub fn draw(frame: &mut ratatui::Frame, view: &LiveView, controls: &Controls) {
    let mut processes = Vec::from_iter(view.processes.iter().map(process_row));
    processes.extend(view.faults.iter().map(fault_row));
    let threads = Vec::from_iter(view.threads.iter().map(thread_row));
    // Each of the two upper tables gets at most about a quarter of the screen.
    let height = |rows: usize| {
        Constraint::Length((rows + 2).min(usize::from(frame.area().height) / 4 + 1) as u16)
    };
    let heights = [
        height(processes.len()),
        height(threads.len()),
        Constraint::Fill(1),
        1.into(),
    ];
    let [process_area, thread_area, phase_area, key_area] =
        Layout::vertical(heights).areas(frame.area());
    if processes.is_empty() {
        processes.push(Row::new(["", "", "", "", NO_PROFILES]));
    }

    // With no process to show, the column of open calls gives its room to the message.
    let oldest = if view.processes.is_empty() { 0 } else { 24 };
    let widths = [
        24.into(),
        10.into(),
        8.into(),
        oldest.into(),
        Constraint::Fill(1),
    ];
    let header = ["process", "state", "file age", "oldest open call", "labels"];
    frame.render_widget(
        table(&header, &widths, processes, process_area),
        process_area,
    );
    let widths = [24.into(), 16.into(), 9.into(), Constraint::Fill(1)];
    let header = ["process", "thread", "for", "is in"];
    frame.render_widget(table(&header, &widths, threads, thread_area), thread_area);

    let heading = if controls.choices.is_flat {
        "phase (self time)"
    } else {
        "phase (with those inside)"
    };
    let figures = [
        "  calls/s",
        "     CPU",
        " waiting",
        "blocked",
        "pre-empted",
        "faults/s",
        "worst p99",
    ];
    let header = [&[heading][..], &figures].concat();
    let is_wide = frame.area().width >= WIDE;
    let widths = figures.map(|name| match name {
        "faults/s" if !is_wide => Constraint::Length(0),
        _ => Constraint::Length(name.len() as u16),
    });
    let widths = [&[Constraint::Fill(1)][..], &widths].concat();
    let phases = view.phases.iter().map(phase_row).collect();
    let phases =
        table(&header, &widths, phases, phase_area).column_spacing(if is_wide { 2 } else { 1 });
    frame.render_widget(phases, phase_area);
    frame.render_widget(keys(controls).bold(), key_area);
}
