//! `timevar diff`: what grew and what shrank, and a gate on it.
//!
//! Invariant: the gate never passes on figures that cannot be compared. A command that failed, and a
//! folder that was filled more often than the others, are errors.

use super::inputs::parse_label;
use super::view_options::Format;
use crate::analyze::diff::{By, Comparison, Measure, Trial, Verdict};
use crate::analyze::outcomes::first_failure;
use crate::formats::output::Output;
use crate::import::{Index, Label, Query, folder};
use crate::messages::say;
use crate::views::comparison::{self, Gate};
use crate::views::{Request, Room};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use std::path::PathBuf;
use std::process::ExitCode;
use timevar_profile::report::Selection;

#[derive(clap::Args)]
#[command(after_help = "\
A side is several runs of the same job if it is a folder of folders, or if --old or --new adds more.
With several, a gate says when they are too noisy to decide, and how many runs it would take.

Examples:
  timevar diff before/ after/ --by file
  timevar diff before/ after/ --by header
  timevar diff base/ head/ --fail-over 5%                Fail if total CPU time grew by over 5%
  timevar diff base/ head/ --fail-over 10% --each 0.5    Or if any row of at least 0.5 s grew by over 10%
  timevar diff base/ head/ --fail-over 5% --measure wall --format markdown
  timevar diff base/ head/ --fail-over 20% --measure p99 --phase parse

Exit status: 0 if no gate failed, 1 if one did, 2 on any error, such as a profiled command that failed.")]
pub struct Options {
    /// A file or folder from before the change
    #[arg(value_name = "OLD")]
    first_old: PathBuf,
    /// One from after it
    #[arg(value_name = "NEW")]
    first_new: PathBuf,
    /// Another run of the old side
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Another run of the new side
    #[arg(long, value_name = "PATH")]
    new: Vec<PathBuf>,
    /// What a row is [default: step for builds, or else phase]
    #[arg(long, value_enum)]
    by: Option<By>,
    /// What to compare [default: cpu, or wall if either side has no CPU time]
    #[arg(long, value_enum)]
    measure: Option<Measure>,
    /// How to write it [default: text, or html if the output's name ends in that]
    #[arg(long, value_parser = parse_format())]
    format: Option<Format>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Read only runs with this label
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label)]
    labels: Vec<Label>,
    /// Compare only the compiling of this source file
    #[arg(long, value_name = "SOURCE")]
    file: Option<String>,
    /// Show at most N rows [default: 25, or all on a page and in CSV]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Exit with 1 if the total grew by more than this, beyond noise
    #[arg(long, value_name = "PERCENT", value_parser = parse_number("%"))]
    fail_over: Option<f64>,
    /// Also hold each row to --fail-over, if it takes at least this long
    #[arg(long, value_name = "SECONDS", requires = "fail_over", value_parser = parse_number("s"))]
    each: Option<f64>,
    /// Hold this phase to --fail-over, in the place of the total
    #[arg(
        long,
        value_name = "NAME",
        requires = "fail_over",
        conflicts_with = "by"
    )]
    phase: Option<String>,
}

/// Accepts the formats that can hold a view.
fn parse_format() -> impl TypedValueParser<Value = Format> {
    let formats = Format::value_variants()
        .iter()
        .filter(|it| it.room().is_some());
    PossibleValuesParser::new(formats.filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

fn parse_number(unit: &'static str) -> impl Fn(&str) -> Result<f64> + Clone {
    move |text| {
        text.trim_end_matches(unit)
            .trim()
            .parse()
            .ok()
            .filter(|number| *number >= 0.0)
            .with_context(|| format!("expected a number, such as 5{unit}"))
    }
}

/// Unless `by` is already settled, the first trial settles it.
fn read_trial(path: &PathBuf, options: &Options, by: &mut Option<By>) -> Result<Trial> {
    let query = Query {
        labels: &options.labels,
        source: options.file.as_deref(),
        ..Query::default()
    };
    let runs = Index::matching(std::slice::from_ref(path), query);
    if let Some(failure) = first_failure(runs.commands()) {
        bail!(
            "{}: {failure}, so its times cannot be compared. Run it again into an empty folder",
            path.display()
        );
    }
    ensure!(
        !(runs.has_cut_log && options.fail_over.is_some()),
        "{}: a log is cut short, so the gate cannot be judged",
        path.display()
    );
    if let Some(source) = &options.file {
        ensure!(
            runs.len() > 0,
            "{}: no run is of the source file {source}",
            path.display()
        );
    }
    let by = *by.get_or_insert(if runs.has_build() && options.file.is_none() {
        By::Step
    } else {
        By::Phase
    });
    Trial::of(&runs.whole()?, by, path.is_dir(), options.file.is_none())
}

/// Fails if the trials cannot be compared in the way that was asked for.
fn choose_measure(options: &Options, sides: &[Vec<Trial>; 2], by: By) -> Result<Measure> {
    let trials = || sides.iter().flatten();
    ensure!(
        trials().map(|trial| trial.is_build).all_equal(),
        "only some runs are of whole builds, so their totals cannot be compared. Record all with `timevar build`"
    );
    ensure!(
        trials().any(|trial| !trial.rows.is_empty()),
        "neither side has any {}",
        match by {
            By::Step => "steps, which come from `timevar build` or from a .ninja_log",
            By::Unit | By::Kind => "units",
            By::Function => "functions, which come from `timevar run --stacks`",
            By::Header | By::Template =>
                "headers or templates, which come from `timevar build` or from clang's traces",
            _ => "profiles",
        }
    );
    // One side would seem to have gained or lost every header.
    ensure!(
        by != By::Header || trials().all(|trial| !trial.rows.is_empty()),
        "only some runs had their headers timed, so they cannot be compared by header"
    );
    ensure!(
        by != By::Function || trials().all(|trial| !trial.rows.is_empty()),
        "only some runs had their stacks sampled, so they cannot be compared by function"
    );
    let Some(measure) = options.measure else {
        return Measure::shared_by(sides).context(
            "some runs have only user time and others have none, so they cannot be compared",
        );
    };
    ensure!(
        measure.is_in_all(sides),
        "some runs have no {}",
        measure.name()
    );
    ensure!(
        measure != Measure::CriticalPath || by == By::Step,
        "a critical path is made of steps, so it needs --by step"
    );
    Ok(measure)
}

fn judge<'a>(comparison: &'a Comparison, limit: f64, options: &Options) -> Result<Gate<'a>> {
    let gated = comparison.gated(options.phase.as_deref(), options.each);
    match &options.phase {
        Some(phase) => ensure!(
            gated.iter().any(|(name, _)| name == phase),
            "the runs have no {} for a phase called `{phase}`",
            comparison.measure.name()
        ),
        None => ensure!(
            !gated.is_empty(),
            "percentiles have no total, so the gate needs --phase NAME"
        ),
    }
    let figures = gated
        .into_iter()
        .map(|(name, change)| (name, change, change.verdict(limit)));
    Ok(Gate {
        limit,
        figures: figures.collect(),
    })
}

/// A folder that `run -o` filled twice holds twice the time. That is a warning, and for a gate it is
/// an error, unless every trial is of the same number of commands.
fn check_reuse<'a>(
    trials: impl Iterator<Item = (&'a PathBuf, &'a Trial)>,
    is_gate: bool,
) -> Result<()> {
    let trials = Vec::from_iter(trials);
    let are_alike = trials.iter().map(|(_, trial)| trial.commands).all_equal();
    for (path, trial) in trials.into_iter().filter(|(_, trial)| trial.commands > 1) {
        let fact = format!(
            "{} holds the profiles of {} commands, which are added up as one run",
            path.display(),
            trial.commands
        );
        ensure!(
            are_alike || !is_gate,
            "{fact}, so the gate cannot be judged. Give each run a folder of its own"
        );
        say(format!("warning: {fact}"));
    }
    Ok(())
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let paths = [
        [folder::repetitions(&options.first_old), options.old.clone()].concat(),
        [folder::repetitions(&options.first_new), options.new.clone()].concat(),
    ];
    let names_a_phase = options.phase.is_some() || options.measure == Some(Measure::P99);
    let mut by = options.by.or(names_a_phase.then_some(By::Phase));
    let mut read = |side: &[PathBuf]| {
        side.iter()
            .map(|path| read_trial(path, options, &mut by))
            .try_collect()
    };
    let sides: [Vec<Trial>; 2] = [read(&paths[0])?, read(&paths[1])?];
    let by = by.unwrap_or(By::Phase);
    check_reuse(
        paths.iter().flatten().zip(sides.iter().flatten()),
        options.fail_over.is_some(),
    )?;
    let comparison = Comparison::of(&sides, by, choose_measure(options, &sides, by)?);
    comparison::warnings(&comparison).into_iter().for_each(say);
    let gate = options
        .fail_over
        .map(|limit| judge(&comparison, limit, options))
        .transpose()?;
    let is_page = |path: &PathBuf| {
        path.extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("html"))
    };
    let by_name = options.output.iter().any(is_page).then_some(Format::Html);
    let format = options.format.or(by_name).unwrap_or(Format::Text);
    let request = Request {
        selection: Selection {
            top: options.top,
            ..Selection::default()
        },
        source: options.file.as_deref(),
        shows_all: false,
        room: format.room().unwrap_or(Room::Screen),
    };
    let mut document = comparison::document(&comparison, gate.as_ref(), request);
    if format == Format::Html {
        document.title = format!("timevar: the change in {}", comparison.measure.name());
    }
    let mut trials = sides.iter().flatten();
    let is_private = trials.any(|trial| trial.is_of_whole_command_lines);
    let written = Output::to(options.output.as_deref(), is_private)?
        .write(format.syntax(), |out| format.write(document, out));
    // A closed pipe must not end the command here, where it would turn a failed gate into a pass.
    if let Some(path) = &options.output {
        written.map_err(|error| anyhow!("{}: {error}", path.display()))?;
    }

    let mut code = ExitCode::SUCCESS;
    for (name, change, verdict) in gate.into_iter().flat_map(|gate| gate.figures) {
        if verdict == Verdict::Over {
            say(format!(
                "over the limit: {name}, {}",
                comparison::percent(change)
            ));
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
