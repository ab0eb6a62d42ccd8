//! `timevar diff`.

use crate::input::{Inputs, label, parse_label};
use crate::say;
use crate::show::{short, table};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use timevar::{Readable, Run, Time};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum By {
    Phase,
    Role,
    File,
    /// Only units that were among their process's slowest on both sides
    Unit,
}

#[derive(clap::Args)]
#[command(after_help = "\
A side is several runs of the same job if it is a folder of folders, or if --old or --new adds more.
Figures are CPU time, or wall time if either side has none.

Examples:
  timevar diff before/ after/ --by file
  timevar diff base/ head/ --fail-over 5%                Fail if total CPU time grew by over 5%
  timevar diff base/ head/ --fail-over 10% --each 0.5    Or if any row of at least 0.5 s grew by over 10%

Exit status: 0 if no gate failed, 1 if one did, 2 on any error.")]
pub struct Options {
    #[arg(value_name = "OLD")]
    first_old: PathBuf,
    #[arg(value_name = "NEW")]
    first_new: PathBuf,
    /// Another run of the old side
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Another run of the new side
    #[arg(long, value_name = "PATH")]
    new: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = By::Phase)]
    by: By,
    /// Read only runs with this label
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label)]
    labels: Vec<(String, String)>,
    /// Show at most N rows
    #[arg(long, value_name = "N", default_value_t = 25)]
    top: usize,
    /// Exit with 1 if the total grew by more than this, beyond noise
    #[arg(long, value_name = "PERCENT", value_parser = parse_number("%"))]
    fail_over: Option<f64>,
    /// Also hold each row to --fail-over, if it takes at least this long
    #[arg(long, value_name = "SECONDS", requires = "fail_over", value_parser = parse_number("s"))]
    each: Option<f64>,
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

/// One run of the whole job.
#[derive(Default)]
struct Sample {
    /// Time, and calls or processes where those are known.
    rows: BTreeMap<String, (Time, Option<u64>)>,
    total: Time,
    files: BTreeSet<String>,
}

impl Sample {
    fn add(&mut self, name: &str, time: Time, count: Option<u64>) {
        let row = self.rows.entry(name.into()).or_insert((Time::ZERO, Some(0)));
        *row = (row.0 + time, row.1.zip(count).map(|(ours, more)| ours.saturating_add(more)));
    }

    fn read(path: &Path, options: &Options) -> Result<Self> {
        let (mut sample, inputs) =
            (Self::default(), Inputs { paths: vec![path.into()], labels: options.labels.clone() });
        let profile = inputs.index().whole()?.total(|run: &Run| {
            // Partitions come and go with the optimiser's choices, and a log's name says nothing.
            let is_source = matches!(label(run, "role"), Some("cc1" | "cc1plus"))
                || (run.clock().name == "imported" && path.is_dir());
            sample.files.extend(label(run, "file").filter(|_| is_source).map(String::from));
            let mut by_label = |key| {
                sample.add(
                    label(run, key).unwrap_or(run.program()),
                    run.profile().total_time(),
                    Some(run.count()),
                )
            };
            match options.by {
                By::Role => by_label("role"),
                By::File => by_label("file"),
                By::Unit => run.profile().slowest_units().iter().for_each(|unit| {
                    sample.add(&format!("{} ({})", unit.name(), unit.kind()), unit.time(), Some(1))
                }),
                By::Phase => {}
            }
        })?;
        for phase in
            profile.phases().iter().chain([profile.unattributed()]).filter(|_| options.by == By::Phase)
        {
            // A phase that only overlaps others has no self time.
            let time = phase.self_time()
                + phase
                    .spans()
                    .filter(|spans| spans.total_time().cpu().is_some() || phase.self_time().wall().is_zero())
                    .map_or(Time::ZERO, |spans| spans.total_time());
            sample.add(phase.name(), time, phase.is_count_known().then(|| phase.count()));
        }
        Ok(Self { total: profile.total_time(), ..sample })
    }
}

fn side(first: &Path, more: &[PathBuf], options: &Options) -> Result<Vec<Sample>> {
    let within = Vec::from_iter(
        std::fs::read_dir(first).into_iter().flatten().flatten().map(|entry| entry.path()).sorted(),
    );
    let runs = if !within.is_empty() && within.iter().all(|path| path.is_dir()) {
        within
    } else {
        vec![first.into()]
    };
    runs.iter().chain(more).map(|path| Sample::read(path, options)).collect()
}

struct Change {
    old: f64,
    new: f64,
    /// Half the 95% confidence interval of the difference, given several runs a side.
    noise: Option<f64>,
}

impl Change {
    /// By Welch's t-test.
    fn between(sides: [Vec<f64>; 2]) -> Self {
        let [old, new] = sides.each_ref().map(|side| side.iter().sum::<f64>() / side.len() as f64);
        let spread = |side: &[f64], mean: f64| {
            let freedom = side.len() as f64 - 1.0;
            let of_mean =
                side.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / freedom / side.len() as f64;
            (of_mean, of_mean * of_mean / freedom)
        };
        let (a, b) = (spread(&sides[0], old), spread(&sides[1], new));
        let freedom = ((a.0 + b.0).powi(2) / (a.1 + b.1)).max(1.0);
        // A fit to Student's 97.5th percentile, within 3% at whole degrees of freedom.
        let t = 1.96 + 2.4 / freedom + 2.0 / freedom.powi(2) + 6.35 / freedom.powf(3.3);
        Self { old, new, noise: sides.iter().all(|side| side.len() > 1).then(|| t * (a.0 + b.0).sqrt()) }
    }

    fn size(&self) -> f64 {
        (self.new - self.old).abs()
    }

    fn is_noise(&self) -> bool {
        self.noise.is_some_and(|noise| self.size() <= noise)
    }

    fn exceeds(&self, percent: f64) -> bool {
        self.new > self.old * (1.0 + percent / 100.0) && !self.is_noise()
    }

    fn cells(&self) -> [String; 5] {
        let time = |seconds: f64| Readable(Duration::from_secs_f64(seconds)).to_string();
        let percent = if self.old > 0.0 {
            format!("{:+.1}%", 100.0 * (self.new / self.old - 1.0))
        } else {
            "new".into()
        };
        let noise = self
            .noise
            .map(|noise| format!("{}±{}", if self.is_noise() { "noise " } else { "" }, time(noise)));
        [
            time(self.old),
            time(self.new),
            format!("{}{}", if self.new < self.old { '-' } else { '+' }, time(self.size())),
            percent,
            noise.unwrap_or_default(),
        ]
    }
}

fn warn_of_different_files(sides: &[Vec<Sample>; 2]) {
    let [old, new] =
        sides.each_ref().map(|side| BTreeSet::from_iter(side.iter().flat_map(|sample| &sample.files)));
    for (side, only) in [("old", old.difference(&new)), ("new", new.difference(&old))]
        .map(|(side, only)| (side, Vec::from_iter(only)))
    {
        if !only.is_empty() {
            say(format!(
                "warning: the sides compiled different files: {} only on the {side} side, such as {}",
                only.len(),
                only.iter().take(3).join(", ")
            ));
        }
    }
}

pub fn main(options: &Options) -> Result<ExitCode> {
    let sides =
        [side(&options.first_old, &options.old, options)?, side(&options.first_new, &options.new, options)?];
    warn_of_different_files(&sides);
    let has_cpu = sides.iter().flatten().all(|sample| sample.total.cpu().is_some());
    let seconds = |time: Time| time.cpu().filter(|_| has_cpu).unwrap_or(time.wall()).as_secs_f64();
    let change = |time: &dyn Fn(&Sample) -> Time| {
        Change::between(sides.each_ref().map(|side| side.iter().map(time).map(seconds).collect()))
    };
    let is_comparable = |name: &&String| {
        options.by != By::Unit || sides.iter().flatten().all(|sample| sample.rows.contains_key(*name))
    };
    let names = BTreeSet::from_iter(
        sides.iter().flatten().flat_map(|sample| sample.rows.keys()).filter(is_comparable),
    );
    ensure!(!names.is_empty(), "the two sides have no slowest units in common");
    let rows = names
        .into_iter()
        .map(|name| (name, change(&|sample| sample.rows.get(name).map_or(Time::ZERO, |row| row.0))));
    let rows = Vec::from_iter(
        rows.sorted_by(|a, b| a.1.is_noise().cmp(&b.1.is_noise()).then(b.1.size().total_cmp(&a.1.size()))),
    );
    let (total, measure) = (change(&|sample| sample.total), if has_cpu { "CPU time" } else { "wall time" });

    let mut table = table(&[measure, "old", "new", "change", "", "", "old count", "new count"]);
    for (name, change) in rows.iter().take(options.top) {
        let count = |side: &Vec<Sample>| {
            side.iter()
                .map(|sample| sample.rows.get(*name).map_or(Some(0), |row| row.1))
                .sum::<Option<u64>>()
                .map(|sum| sum / side.len() as u64)
        };
        let counts =
            sides.each_ref().map(|side| count(side).map_or("-".into(), |count| Readable(count).to_string()));
        table.add_row([short(name)].into_iter().chain(change.cells()).chain(counts));
    }
    table.add_rows(
        (rows.len() > options.top).then(|| [format!("({} smaller changes)", rows.len() - options.top)]),
    );
    table.add_row(["total".into()].into_iter().chain(total.cells()));
    let runs = match sides.each_ref().map(Vec::len) {
        [old @ (2..), new @ (2..)] => {
            format!("Means of {old} and {new} runs. ± is the 95% confidence interval of the change.")
        }
        _ => "With one run on a side, a change cannot be told from noise.".into(),
    };
    // A reader that has gone away must not turn a failed gate into a pass.
    let _ = writeln!(std::io::stdout(), "{}\n\n{runs}", table.trim_fmt());

    let gated = rows
        .iter()
        .map(|(name, change)| (name.as_str(), change))
        .filter(|row| options.each.is_some_and(|floor| row.1.new >= floor));
    let failed = Vec::from_iter(
        gated
            .chain([("the total", &total)])
            .filter(|row| options.fail_over.is_some_and(|percent| row.1.exceeds(percent))),
    );
    failed.iter().for_each(|(name, change)| say(format!("over the limit: {name}, {}", change.cells()[3])));
    Ok(ExitCode::from(u8::from(!failed.is_empty())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_interval_is_students() {
        // Equal sides of n runs have 2n - 2 degrees of freedom.
        for (runs, t) in [(2, 4.303), (3, 2.776), (6, 2.228), (16, 2.042)] {
            let side = Vec::from_iter((0..runs).map(f64::from));
            let variance = f64::from(runs * (runs + 1)) / 12.0;
            let noise = super::Change::between([side.clone(), side]).noise.unwrap();
            assert!(
                (noise / (2.0 * variance / f64::from(runs)).sqrt() / t - 1.0).abs() < 0.03,
                "{runs}: {noise}"
            );
        }
    }
}
