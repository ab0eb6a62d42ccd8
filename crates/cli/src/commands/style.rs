//! The arguments that say what to show and in which format, which `report`, `run` and `build` share. This is
//! where a view from `analyze` meets its renderer from `export`.

use crate::analyze::build::{Build, Step};
use crate::analyze::front_end::FrontEndView;
use crate::analyze::page::{Page, Request};
use crate::analyze::units::UnitView;
use crate::analyze::{Overview, Selection, phases, processes, units};
use crate::export::output::{Output, Syntax, warn_of_command_lines};
use crate::export::{self, build, compilers, csv, folded, html, pprof, text};
use crate::import::{Detail, Index};
use crate::messages::say;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use std::io::Write;
use std::path::Path;
use timevar::{Order, Run};

/// How many phases the report of a build shows, unless the user asks for a view or a number.
const ROWS_OF_A_BUILD: usize = 25;
/// How many headers or templates are shown as text, unless the user asks for a number.
const ROWS_OF_THE_FRONT_END: usize = 25;
/// How many rows each table of units has, unless the user asks for a number.
const ROWS_OF_UNITS: usize = 5;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    /// A row per phase, or per path, thread, process or unit
    Csv,
    /// The merged profile
    Json,
    /// Stacks and their self time in microseconds, for flame graph tools
    Folded,
    /// Time and its causes by call path, for `go tool pprof`
    Pprof,
    /// One page that works offline
    Html,
    /// The timeline of a build, for ui.perfetto.dev
    Perfetto,
    /// As -ftime-report
    Gcc,
    /// As -ftime-report-details
    GccDetails,
    /// As CoreCLR's JitTimeLogFile
    Coreclr,
    /// As CACAO's rt-timing
    Cacao,
}

impl Format {
    fn syntax(self) -> Syntax {
        match self {
            Self::Csv => Syntax::Csv,
            Self::Json | Self::Perfetto => Syntax::Json,
            Self::Pprof => Syntax::Binary,
            _ => Syntax::Text,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum View {
    /// The steps of a build, such as compiling one file
    Steps,
    /// The cost of each header, over all source files
    #[value(alias = "header")]
    Headers,
    /// The cost of instantiating each template
    #[value(alias = "template")]
    Templates,
    /// The backend threads of each link that lld optimised
    Lto,
    Tree,
    Flat,
    #[value(alias = "thread")]
    Threads,
    #[value(alias = "process")]
    Processes,
    /// Units, such as a JIT's methods: the slowest, the repeated, and when they ran
    #[value(alias = "unit", alias = "slowest")]
    Units,
    /// The units of each name, added up
    #[value(alias = "methods")]
    Names,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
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
        match sort {
            Sort::Total => Self::Total,
            Sort::SelfTime => Self::SelfTime,
            Sort::Cpu => Self::Cpu,
            Sort::Waiting => Self::Waiting,
            Sort::Calls => Self::Calls,
            Sort::P99 => Self::P99,
            Sort::Name => Self::Name,
        }
    }
}

#[derive(Clone, clap::Args)]
pub struct Style {
    /// How to write it [default: text, or what the output's name ends in]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// What a row is [default: a summary for a build, flat for CSV and for GCC's passes, units for JITs, or else tree]
    #[arg(long, value_enum)]
    view: Option<View>,
    /// What to order rows by
    #[arg(long, value_enum)]
    sort: Option<Sort>,
    /// Show at most N rows, under each parent
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show only rows with this in their names
    #[arg(
        long,
        alias = "filter",
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    name: String,
    /// Fold away no small rows
    #[arg(long)]
    all: bool,
    /// In trees and stacks, add a phase that is within itself to its outer row
    #[arg(long)]
    collapse_recursion: bool,
    /// The one source file that the runs were chosen by, if they were.
    #[arg(skip)]
    pub source: Option<String>,
}

/// For the formats that show the command lines of a build.
fn warn_of_secrets(overview: &Overview) {
    let mut records = overview.builds.iter().map(|build| &build.record);
    if records.any(|record| record.holds_whole_command_lines()) {
        warn_of_command_lines();
    }
}

impl Style {
    /// With no `--format`, takes the format from the ending of the output's name, if that is one.
    pub fn for_output(&self, path: Option<&Path>) -> Self {
        let by_name = || Format::from_str(path?.extension()?.to_str()?, true).ok();
        Self {
            format: self.format.or_else(by_name),
            ..self.clone()
        }
    }

    /// All that the views are worked out from.
    pub fn overview(&self, runs: &Index) -> Result<Overview> {
        let mut overview = Overview::of(runs)?;
        if self.collapse_recursion {
            overview.profile = overview.profile.without_recursion();
        }
        Ok(overview)
    }

    fn format(&self) -> Format {
        self.format.unwrap_or(Format::Text)
    }

    fn selection(&self) -> Selection<'_> {
        Selection {
            name: &self.name,
            order: self.sort.map(Order::from),
            top: self.top,
        }
    }

    /// How much of each run this style shows.
    pub fn detail(&self) -> Detail {
        match (self.view, self.format()) {
            (Some(View::Headers | View::Templates), Format::Text | Format::Csv) => Detail::FrontEnd,
            _ => Detail::Everything,
        }
    }

    /// Works out only what is shown, and writes it.
    pub fn report(&self, runs: &Index, output: Output) -> Result<()> {
        if let Some(source) = self
            .source
            .as_ref()
            .filter(|_| self.view != Some(View::Steps))
        {
            ensure!(runs.len() > 0, "no run is of the source file {source}");
        }
        output.write(self.format().syntax(), |out| match self.detail() {
            Detail::FrontEnd => self.write_front_end(&FrontEndView::of(runs)?, out),
            _ if self.format == Some(Format::Html) => {
                self.write_page(&self.overview(runs)?, runs.read(), out)
            }
            Detail::Everything => self.write(&self.overview(runs)?, out),
        })
    }

    fn write_front_end(&self, view: &FrontEndView, out: &mut dyn Write) -> Result<()> {
        ensure!(
            view.files > 0,
            "no headers or templates were timed. They come from `timevar build`, from `run --gcc` or from clang's -ftime-trace"
        );
        let all = self.selection();
        let top = self.top.or((!self.all).then_some(ROWS_OF_THE_FRONT_END));
        let few = Selection { top, ..all };
        match (
            self.view == Some(View::Headers),
            self.format == Some(Format::Csv),
        ) {
            (true, true) => csv::headers(&view.select_headers(all), out)?,
            (false, true) => csv::templates(&view.select_templates(all), out)?,
            (true, false) => out.write_all(compilers::headers(view, few).as_bytes())?,
            (false, false) => out.write_all(compilers::templates(view, few).as_bytes())?,
        }
        Ok(out.flush()?)
    }

    fn steps<'a>(&self, build: &'a Build) -> Vec<&'a Step> {
        build.select(self.selection(), self.source.as_deref())
    }

    /// The page shows each of `runs` by itself, although `overview` may have added them up.
    fn write_page(
        &self,
        overview: &Overview,
        runs: impl Iterator<Item = Result<Run>>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let view = self.view.and_then(|view| view.to_possible_value());
        let request = Request {
            selection: self.selection(),
            source: self.source.as_deref(),
            shows_all: self.all,
            collapses_recursion: self.collapse_recursion,
            view: view.map(|view| view.get_name().into()),
        };
        warn_of_secrets(overview);
        html::write(&Page::of(overview, runs, request)?, out)
    }

    /// Writes the report of a command that has just run to standard error.
    pub fn show(&self, overview: &Overview) -> Result<()> {
        Output::standard_error().write(self.format().syntax(), |out| self.write(overview, out))
    }

    fn write(&self, overview: &Overview, out: &mut dyn Write) -> Result<()> {
        let (profile, format) = (&overview.profile, self.format());
        ensure!(
            !overview.builds.is_empty()
                || (format != Format::Perfetto && self.view != Some(View::Steps)),
            "there are no steps, which come from `timevar build` or from a .ninja_log"
        );
        ensure!(
            self.view != Some(View::Lto) || !overview.lto_links.is_empty(),
            "no link by lld optimised any module. GCC's partitions are in --view processes"
        );
        match format {
            _ if self.detail() == Detail::FrontEnd => {
                self.write_front_end(&overview.front_end, out)?
            }
            Format::Perfetto => {
                warn_of_secrets(overview);
                build::timeline::write(&overview.builds, out)?
            }
            Format::Text => out.write_all(self.text(overview).as_bytes())?,
            Format::Csv => self.write_csv(overview, out)?,
            Format::Pprof => {
                let paths = phases::rows_by_stack(profile, &self.name);
                pprof::write(&paths, profile.elapsed(), out)?;
            }
            Format::Html => {
                self.write_page(overview, profile.runs().iter().cloned().map(Ok), out)?
            }
            Format::Json => {
                warn_of_secrets(overview);
                writeln!(out, "{}", profile.to_json())?
            }
            Format::Folded => folded::write(phases::self_time_by_stack(profile, &self.name), out)?,
            Format::Gcc | Format::GccDetails | Format::Coreclr | Format::Cacao => {
                let layout = format
                    .to_possible_value()
                    .and_then(|name| timevar_layouts::render(profile, name.get_name()));
                out.write_all(layout.context("there is no such layout")?.as_bytes())?;
            }
        }
        // The other formats have no way to mark a figure or to leave it empty.
        if !matches!(
            format,
            Format::Text | Format::Csv | Format::Html | Format::Json | Format::Perfetto
        ) {
            overview.import_notes.iter().for_each(say);
        }
        if format == Format::Folded {
            folded::notes(profile).for_each(say);
        }
        Ok(out.flush()?)
    }

    fn text(&self, overview: &Overview) -> String {
        let (all, mut selection) = (&overview.processes, self.selection());
        let builds = overview.builds.iter();
        let mut details = compilers::summaries(&overview.front_end, &overview.lto_links);
        if self.view.is_none() && !overview.builds.is_empty() && self.source.is_none() {
            // The details are of all builds together, so they are shown once, with the last.
            let screens = builds
                .rev()
                .map(|one| build::text::first_screen(one, std::mem::take(&mut details)));
            return Vec::from_iter(screens).iter().rev().join("\n");
        }
        let roles = || {
            text::roles(&processes::by_role(all))
                + &text::link_balances(&processes::link_balances(all))
        };
        // GCC's passes do not nest, and there are hundreds, so a build gets a short flat table.
        let is_build = processes::is_gcc_build(all);
        let usual = match overview.units.censuses {
            _ if is_build => View::Flat,
            0 => View::Tree,
            _ => View::Units,
        };
        let view = match self.view.unwrap_or(usual) {
            View::Steps => {
                let tables = builds.map(|one| build::text::steps(&self.steps(one)));
                return Vec::from_iter(tables).join("\n");
            }
            View::Lto => {
                return overview
                    .lto_links
                    .iter()
                    .map(compilers::lto_link)
                    .join("\n");
            }
            View::Headers | View::Templates => unreachable!("`write_front_end` shows these"),
            View::Tree => timevar::View::Tree,
            View::Flat => timevar::View::Flat,
            View::Threads => timevar::View::Threads,
            View::Units => return self.units_text(overview),
            View::Names => return export::units::by_name(&overview.units.by_name(selection)),
            View::Processes => {
                return format!(
                    "{}\n{}",
                    text::processes(&processes::select(all, selection)),
                    roles()
                );
            }
        };
        let is_summary = is_build && self.view.is_none() && !self.all;
        selection.top = selection.top.or(is_summary.then_some(ROWS_OF_A_BUILD));
        let report = text::phases(&overview.profile, view, selection, self.all);
        let parts = [report.to_string()]
            .into_iter()
            .chain(is_summary.then(roles));
        parts
            .chain(details.into_iter().filter(|_| self.view.is_none()))
            .join("\n")
    }

    fn units_text(&self, overview: &Overview) -> String {
        let (profile, all) = (&overview.profile, self.selection());
        let top = self.top.or((!self.all).then_some(ROWS_OF_UNITS));
        let few = Selection { top, ..all };
        // Whoever asks for this view gets all of the slowest units, as from the library's report.
        let slowest = if self.view.is_some() { all } else { few };
        text::phases(profile, timevar::View::Units, slowest, self.all).to_string()
            + &export::units::view(&UnitView::of(profile, &overview.units, few))
    }

    fn write_csv(&self, overview: &Overview, out: &mut dyn Write) -> Result<()> {
        let (profile, selection) = (&overview.profile, self.selection());
        let has_only_steps = overview.processes.is_empty() && !overview.builds.is_empty();
        match self.view.unwrap_or(if has_only_steps {
            View::Steps
        } else {
            View::Flat
        }) {
            View::Steps => {
                warn_of_secrets(overview);
                let steps = overview
                    .builds
                    .iter()
                    .flat_map(|build| self.steps(build).into_iter().map(move |step| (build, step)));
                csv::steps(&Vec::from_iter(steps), out)
            }
            View::Lto => csv::backend_threads(&overview.lto_links, out),
            View::Headers | View::Templates => unreachable!("`write_front_end` shows these"),
            View::Flat => csv::phases(&phases::flat(profile, selection), out),
            View::Tree => csv::phases(&phases::by_path(profile, selection), out),
            View::Threads => csv::phases(&phases::by_thread(profile, selection), out),
            View::Processes => {
                csv::processes(&processes::select(&overview.processes, selection), out)
            }
            View::Units => csv::units(&units::slowest(profile, selection), out),
            View::Names => csv::unit_names(&overview.units.by_name(selection), out),
        }
    }
}
