//! `timevar diff`: what grew and what shrank, and a gate on it.
//!
//! Invariant: the gate never passes on figures that cannot be compared. A command that failed, and a
//! folder that was filled more often than the others, are errors. So is a pass that rests on a weak guess.

mod page_tabs;

use super::diff_windows::Windows;
use super::inputs::parse_label;
use super::view_options::Format;
use crate::analyze::diff::{
    self, Basis, By, ComparedRow, Comparison, EarlierCopy, Evidence, Measure, Reading, Traffic,
    Trial, Uneven, Verdict,
};
use crate::analyze::outcomes::first_failure;
use crate::formats::output::Output;
use crate::formats::page;
use crate::import::history::Window;
use crate::import::{Index, Label, Query, folder};
use crate::messages::say;
use crate::views::comparison::{self, Gate, GatedFigure};
use crate::views::{Comparisons, Request, Room};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use page_tabs::Inputs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use timevar_profile::report::Selection;

#[derive(clap::Args)]
#[command(after_help = "\
A side is several runs of the same job if it is a folder of folders, or if --old or --new adds more.
With several, a gate says when they are too noisy to decide, and how many runs it would take.
A batch job is compared by its totals, and a service by the cost of a call.

Examples:
  timevar diff before/ after/ --by file
  timevar diff before/ after/ --by header
  timevar diff base/ head/ --fail-over 5%                Fail if total CPU time grew by over 5%
  timevar diff base/ head/ --fail-over 10% --each 0.5    Or if any row of at least 0.5 s grew by over 10%
  timevar diff base/ head/ --fail-over 5% --measure wall --format markdown
  timevar diff base/ head/ --fail-over 20% --measure p99 --phase parse
  timevar diff monday/ tuesday/ --per request            The cost of one request, whatever the traffic
  timevar diff out/ --new-since 14:05                    One service, before and after that time

Exit status: 0 if no gate failed, 1 if one did, 2 on any error, such as a profiled command that failed.")]
pub struct Options {
    /// A file or folder from before the change
    #[arg(value_name = "OLD")]
    first_old: PathBuf,
    /// One from after it. Without it, both sides are windows of OLD, with any --old added to that
    #[arg(value_name = "NEW", required_unless_present = "windows")]
    first_new: Option<PathBuf>,
    /// Another run of the old side
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Another run of the new side
    #[arg(long, value_name = "PATH", requires = "first_new")]
    new: Vec<PathBuf>,
    /// What a row is [default: step for builds, or else phase]
    #[arg(long, value_enum)]
    by: Option<By>,
    /// What to compare [default: cpu. Without CPU time, wall for builds, or else summed-wall]
    #[arg(long, value_enum)]
    measure: Option<Measure>,
    /// What kind of program it is [default: what its profiles suggest]
    #[arg(long = "as", value_enum, value_name = "KIND")]
    program: Option<Program>,
    /// Compare a service by the cost of a call of this phase, or of a unit of this kind
    #[arg(long, value_name = "PHASE", conflicts_with = "program")]
    per: Vec<String>,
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
    #[command(flatten)]
    windows: Windows,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Program {
    /// Both sides did the same job, so their totals are compared
    Batch,
    /// The sides had different traffic, so the cost of a call is compared
    Service,
}

impl Options {
    fn names_a_service(&self) -> bool {
        let is_service = self.program.map(|it| it == Program::Service);
        is_service.unwrap_or(self.windows.are_given()) || !self.per.is_empty()
    }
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

/// The runs of one trial. It is named after the first of its paths.
fn find_runs(paths: &[PathBuf], window: Window, options: &Options) -> Result<Index> {
    let path = &paths[0];
    let query = Query {
        window,
        labels: &options.labels,
        source: options.file.as_deref(),
        ..Query::default()
    };
    let runs = Index::matching(paths, query);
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
    // A command that failed may have left nothing to read, and then its failure is the cause.
    if runs.len() == 0 {
        check_outcome(path, &runs)?;
    }
    runs.whole()
}

fn check_outcome(path: &Path, runs: &Index) -> Result<()> {
    match first_failure(runs.commands()) {
        None => Ok(()),
        Some(failure) => bail!(
            "{}: {failure}, so its times cannot be compared. Run it again into an empty folder, or add --as service if it is one",
            path.display()
        ),
    }
}

/// The trial of each path, and a sentence for each that an earlier copy was taken out of.
fn read_trials(
    paths: &[PathBuf],
    runs: &[Index],
    by: By,
    options: &Options,
) -> Result<(Vec<Trial>, Vec<String>)> {
    let read = |at: usize, earlier: &EarlierCopy| {
        let reading = Reading {
            by,
            is_folder: paths[at].is_dir(),
            is_whole: options.file.is_none(),
            earlier,
        };
        Trial::of(&runs[at], reading)
    };
    let whole = (0..paths.len()).map(|at| read(at, &EarlierCopy::default()));
    let mut trials: Vec<Trial> = whole.try_collect()?;
    let progress = Vec::from_iter(trials.iter().map(|trial| &trial.progress));
    // Windows are compared as they were asked for, even if one holds the other.
    let has_copies = !options.windows.are_given();
    let previous = progress
        .iter()
        .map(|it| it.previous(&progress).filter(|_| has_copies));
    let previous = Vec::from_iter(previous);
    let mut notes = Vec::new();
    for (at, path) in paths.iter().enumerate() {
        if let Some(earlier) = previous[at] {
            trials[at] = read(at, &EarlierCopy::of(&runs[earlier])?)?;
            notes.push(comparison::note_on_copies(&paths[earlier], path));
        } else if !previous.contains(&Some(at)) && !options.names_a_service() {
            // A service is still running when its profile is copied, and a signal is its usual end.
            check_outcome(path, &runs[at])?;
        }
    }
    Ok((trials, notes))
}

/// Decides whether the trials are of a service, and if so scales them to the same traffic. If they may
/// as well be of a batch job that fails the gate, it also says how that one fails.
fn choose_basis(
    sides: &mut [Vec<Trial>; 2],
    by: By,
    options: &Options,
) -> Result<(Basis, Option<String>)> {
    let all = Vec::from_iter(sides.iter().flatten());
    let mut traffic = Traffic::of(&all, &options.per);
    let has_build = all.iter().any(|trial| trial.is_build);
    let evidence = match options.program {
        _ if options.names_a_service() => Some(Evidence::Asked),
        Some(_) => None,
        None => traffic.evidence(&all),
    };
    let Some(evidence) = evidence else {
        // The calls of a compiler's passes are no traffic.
        traffic.shared.retain(|_, _| !has_build);
        return Ok((Basis::Job(traffic), None));
    };
    ensure!(!has_build, "a build has no calls to be compared by");
    if let Some(phase) = (options.per.iter()).find(|it| !traffic.shared.contains_key(*it)) {
        bail!("not every run has calls of a phase called `{phase}`");
    }
    if traffic.shared.is_empty() {
        let fact = "the runs are of a service, but have no repeated call in common";
        ensure!(
            options.fail_over.is_none() && evidence != Evidence::Asked,
            "{fact}. Name a phase with --per, or compare totals with --as batch"
        );
        say(format!("warning: {fact}, so their totals are compared"));
        return Ok((Basis::Job(traffic), None));
    }
    let doubt = (evidence.is_weak())
        .then(|| failure_of_totals(sides, by, options))
        .flatten();
    let divisors = diff::scale(
        &mut Vec::from_iter(sides.iter_mut().flatten()),
        &traffic,
        by,
    );
    Ok((Basis::Call(traffic, evidence, divisors), doubt))
}

/// A figure that is over the gate's limit if totals are compared, in words.
fn failure_of_totals(sides: &[Vec<Trial>; 2], by: By, options: &Options) -> Option<String> {
    let (limit, measure) = (
        options.fail_over?,
        choose_measure(options.measure, sides, by).ok()?,
    );
    let totals = Comparison::of(sides, by, measure, None);
    let figures = judge(&totals, limit, options).ok()?.figures;
    let over = figures.iter().rfind(|it| it.verdict == Verdict::Over)?;
    Some(format!(
        "{}, {}",
        over.name,
        comparison::percent(over.change)
    ))
}

/// Fails if the trials cannot be compared in the way that was asked for.
fn choose_measure(asked: Option<Measure>, sides: &[Vec<Trial>; 2], by: By) -> Result<Measure> {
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
    let Some(measure) = asked else {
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
    let rows = comparison.gated_rows(options.phase.as_deref(), options.each);
    let figure = |name, is_total, change: &'a diff::Change| GatedFigure {
        name,
        is_total,
        change,
        verdict: change.verdict(limit),
    };
    let mut figures = Vec::from_iter(rows.iter().map(|it| figure(it.0, false, it.1)));
    if let Some(phase) = &options.phase {
        if !rows.iter().any(|(name, _)| name == phase) {
            let has = |rows: &[ComparedRow]| rows.iter().any(|row| row.name == phase);
            ensure!(
                !has(&comparison.rows),
                "how long `{phase}` took is not known for every run. Use --measure summed-wall"
            );
            ensure!(
                !has(&comparison.aside),
                "`{phase}` is outside the calls that are compared. Name it with --per, or compare totals with --as batch"
            );
            bail!(
                "the runs have no {} for a phase called `{phase}`",
                comparison.measure.name()
            );
        }
    } else if let Some(total) = &comparison.total {
        figures.extend(total.change.iter().map(|it| figure(total.name, true, it)));
    }
    ensure!(
        !figures.is_empty(),
        "percentiles have no total, so the gate needs --phase NAME"
    );
    ensure!(
        options.each.is_none() || comparison.rows.iter().any(|row| row.change.is_some()),
        "how long each row took is not known, so --each needs --measure summed-wall"
    );
    Ok(Gate { limit, figures })
}

/// Leaves undecided each figure that the state of ccache can have moved. The total still fails if
/// the rest of the build grew by enough.
fn allow_for_cache<'a>(gate: &mut Gate<'a>, uneven: &'a Uneven, by: By, measure: Measure) {
    let is_over = measure == Measure::Cpu && uneven.levelled.verdict(gate.limit) == Verdict::Over;
    for figure in &mut gate.figures {
        if figure.is_total && is_over {
            figure.name = "the total with an even cache";
            (figure.change, figure.verdict) = (&uneven.levelled, Verdict::Over);
        } else if figure.is_total || by != By::Step || uneven.steps.contains(figure.name) {
            figure.verdict = Verdict::UnevenCache;
        }
    }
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

/// For each side, the paths of each of its trials.
fn paths_of_trials(options: &Options) -> [Vec<Vec<PathBuf>>; 2] {
    let Some(first_new) = &options.first_new else {
        let all = [std::slice::from_ref(&options.first_old), &options.old].concat();
        return [vec![all.clone()], vec![all]];
    };
    [
        (&options.first_old, &options.old),
        (first_new, &options.new),
    ]
    .map(|(first, more)| {
        let paths = folder::repetitions(first).into_iter().chain(more.clone());
        paths.map(|path| vec![path]).collect()
    })
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let [old, new] = paths_of_trials(options);
    let windows = options.windows.of_sides(options.first_new.is_none())?;
    let (mut paths, mut runs, mut covers) = (Vec::new(), Vec::new(), Vec::new());
    for ((side, window), name) in [&old, &new].into_iter().zip(windows).zip(["Old", "New"]) {
        for trial in side {
            let found = find_runs(trial, window, options)?;
            covers.extend(found.cover.iter().map(|it| format!("{name} side: {it}")));
            paths.push(trial[0].clone());
            runs.push(found);
        }
    }
    let is_p99 = options.measure == Some(Measure::P99);
    let is_of_steps =
        runs[0].has_build() && options.file.is_none() && options.phase.is_none() && !is_p99;
    let by = (options.by).unwrap_or(if is_of_steps { By::Step } else { By::Phase });
    let (mut trials, notes) = read_trials(&paths, &runs, by, options)?;
    let mut notes = [covers, notes].concat();
    let is_page = |path: &PathBuf| {
        path.extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("html"))
    };
    let by_name = options.output.iter().any(is_page).then_some(Format::Html);
    let format = options.format.or(by_name).unwrap_or(Format::Text);
    // Only a page reads the runs again.
    runs.retain(|_| format == Format::Html);
    let new = trials.split_off(old.len());
    let mut sides = [trials, new];
    let (basis, doubt) = (!is_p99)
        .then(|| choose_basis(&mut sides, by, options))
        .transpose()?
        .unzip();
    // A service that was started more often has only had more traffic.
    if !matches!(basis, Some(Basis::Call(..))) {
        let trials = paths.iter().zip(sides.iter().flatten());
        check_reuse(trials, options.fail_over.is_some())?;
    }
    let measure = choose_measure(options.measure, &sides, by)?;
    let comparison = Comparison::of(&sides, by, measure, basis.as_ref());
    comparison::warnings(&comparison).into_iter().for_each(say);
    let uneven = Uneven::of(&sides).filter(|_| options.file.is_none());
    notes.extend(comparison::notes_on_cache(&sides, uneven.as_ref()));
    notes.extend(comparison::notes_on_busy_machines(&sides).filter(|_| measure == Measure::Wall));
    let mut gate = options
        .fail_over
        .map(|limit| judge(&comparison, limit, options))
        .transpose()?;
    if let (Some(gate), Some(uneven)) = (&mut gate, &uneven) {
        allow_for_cache(gate, uneven, by, measure);
    }
    if let (Some(gate), Some(failure)) = (&gate, doubt.flatten()) {
        ensure!(
            gate.figures.iter().any(|it| it.verdict == Verdict::Over),
            "the gate cannot be judged: the number of calls differs, and the runs do not show whether that is more work or more traffic. \
             A service would pass, but a batch job would be over the limit ({failure}). Add --as batch or --as service"
        );
    }
    let request = Request {
        selection: Selection {
            top: options.top,
            ..Selection::default()
        },
        source: options.file.as_deref(),
        shows_all: false,
        room: format.room().unwrap_or(Room::Screen),
    };
    if format == Format::Csv {
        notes.iter().for_each(say);
    }
    let site = match format {
        Format::Html => {
            let inputs = Inputs {
                paths: &paths,
                runs: &runs,
                options,
            };
            let site = |all: Comparisons| all.site(gate.as_ref(), &notes, request);
            Some(inputs.with_all_comparisons(&sides, (by, &comparison), site)?)
        }
        _ => None,
    };
    let mut trials = sides.iter().flatten();
    let is_private = trials.any(|trial| trial.is_of_whole_command_lines);
    let written = Output::to(options.output.as_deref(), is_private)?.write(
        format.syntax(),
        |out| match &site {
            Some(site) => page::write(site, out),
            None => {
                let gate = gate.as_ref();
                format.write(
                    comparison::document(&comparison, by, gate, &notes, request),
                    out,
                )
            }
        },
    );
    // A closed pipe must not end the command here, where it would turn a failed gate into a pass.
    if let Some(path) = &options.output {
        written.map_err(|error| anyhow!("{}: {error}", path.display()))?;
    }

    let mut code = ExitCode::SUCCESS;
    for GatedFigure {
        name,
        change,
        verdict,
        ..
    } in gate.into_iter().flat_map(|gate| gate.figures)
    {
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
