//! `timevar report`.

mod data;
mod html;
mod processes;

use crate::input::{Index, Inputs};
use anyhow::{Context, Result};
use clap::ValueEnum;
use processes::Process;
use std::io::Write;
use std::path::PathBuf;
use timevar::{Order, Profile};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    /// A row per phase, or per path, thread, process or unit
    Csv,
    /// The merged profile
    Json,
    /// Stacks and their self time in microseconds, for flame graph tools
    Folded,
    /// One page that works offline
    Html,
    /// As -ftime-report
    Gcc,
    /// As -ftime-report-details
    GccDetails,
    /// As CoreCLR's JitTimeLogFile
    Coreclr,
    /// As CACAO's rt-timing
    Cacao,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum View {
    Tree,
    Flat,
    #[value(alias = "thread")]
    Threads,
    #[value(alias = "process")]
    Processes,
    /// The slowest units, such as functions
    #[value(alias = "unit", alias = "slowest")]
    Units,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Sort {
    Total,
    #[value(name = "self")]
    SelfTime,
    Cpu,
    Waiting,
    #[value(alias = "count")]
    Calls,
    P99,
    Name,
}

impl From<Sort> for Order {
    fn from(sort: Sort) -> Self {
        [Self::Total, Self::SelfTime, Self::Cpu, Self::Waiting, Self::Calls, Self::P99, Self::Name]
            [sort as usize]
    }
}

#[derive(clap::Args)]
pub struct Style {
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// [default: tree, or flat for CSV and for GCC's passes]
    #[arg(long, value_enum)]
    view: Option<View>,
    #[arg(long, value_enum)]
    sort: Option<Sort>,
    /// Show at most N rows, under each parent
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show only rows with this in their names
    #[arg(long, alias = "filter", value_name = "TEXT", default_value = "", hide_default_value = true)]
    name: String,
    /// Fold away no small rows
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  timevar report out/ --view flat --sort cpu --top 20\n  timevar report out/ --label role=ltrans --view processes\n  timevar report build.log --format csv"
)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    style: Style,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn table(header: &[&str]) -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING).set_header(header);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if at == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if at == 0 {
            comfy_table::CellAlignment::Left
        } else {
            comfy_table::CellAlignment::Right
        });
    }
    table
}

/// For a table's first column. Paths differ at their ends.
pub fn short(name: &str) -> String {
    const MAX_CHARS: usize = 44;
    let name = timevar::Readable(name).to_string();
    match name.chars().count().checked_sub(MAX_CHARS) {
        Some(excess @ 1..) => format!("…{}", String::from_iter(name.chars().skip(excess + 1))),
        _ => name,
    }
}

impl Style {
    fn text(&self, profile: &Profile, processes: &[Process], out: &mut dyn Write) -> Result<()> {
        const ROWS_OF_A_BUILD: usize = 25;
        let is_build = processes
            .iter()
            .any(|process| process.role == "cc1" || process.role == "cc1plus" || process.role == "ltrans");
        let view = match self.view.unwrap_or(if is_build { View::Flat } else { View::Tree }) {
            View::Tree => timevar::View::Tree,
            View::Flat => timevar::View::Flat,
            View::Threads => timevar::View::Threads,
            View::Units => timevar::View::Units,
            View::Processes => {
                return Ok(write!(
                    out,
                    "{}\n\n{}",
                    processes::each(processes, self),
                    processes::by_role(processes)
                )?);
            }
        };
        let is_summary = is_build && self.view.is_none() && !self.all;
        let top = self.top.unwrap_or(if is_summary { ROWS_OF_A_BUILD } else { usize::MAX });
        let report = profile.report().view(view).top(top).matching(&self.name);
        let report = self.sort.map_or(report, |sort| report.order(sort.into()));
        write!(out, "{}", if self.all { report.fold_below(0.0) } else { report })?;
        if is_summary {
            write!(out, "\n{}", processes::by_role(processes))?;
        }
        Ok(())
    }

    /// Gives what it has shown.
    pub fn write(&self, runs: &Index, out: &mut dyn Write) -> Result<Profile> {
        let mut processes = Vec::new();
        let profile = runs.total(|run| processes.push(Process::of(run)))?;
        let layout = |name: &str| timevar_layouts::render(&profile, name).unwrap_or_default();
        match self.format {
            Format::Text => self.text(&profile, &processes, out)?,
            Format::Csv => data::csv(&profile, &processes, self, out)?,
            Format::Folded => data::folded(&profile, &self.name, out)?,
            Format::Html => html::write(&profile, &processes, out)?,
            other => {
                out.write_all(layout(other.to_possible_value().context("a format")?.get_name()).as_bytes())?
            }
        }
        out.flush()?;
        Ok(profile)
    }
}

/// Shows what can be read, and then fails if anything could not.
pub fn main(options: &Options) -> Result<()> {
    let mut runs = options.inputs.index();
    if runs.len() > 0 {
        let out: Box<dyn Write> = match &options.output {
            Some(path) => Box::new(std::fs::File::create(path).with_context(|| path.display().to_string())?),
            None => Box::new(std::io::stdout().lock()),
        };
        options.style.write(&runs, &mut std::io::BufWriter::new(out))?;
    }
    runs.check()
}
