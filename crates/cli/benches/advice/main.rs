//! Builds real projects, follows every piece of advice, and holds each prediction against real builds.
//!
//! `cargo bench -p timevar-cli --bench advice -- [ROUNDS] [advice|replay] [PART OF A PROJECT'S NAME]`
//!
//! A shared machine's speed drifts, so builds that are compared take brief turns, and only their ratio is
//! held against a prediction. A figure is the median of ROUNDS rounds, or of three.
//!
//! It needs Debian, two cores, and `bison clang cmake lld llvm meson ninja-build`.

mod projects;
mod recording;
mod turns;
mod way;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, chain, izip};
use recording::Recording;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use way::{Ready, Way};

static TIMEVAR: LazyLock<String> = LazyLock::new(|| {
    std::env::var("TIMEVAR_INTERNAL_COMMAND").unwrap_or(env!("CARGO_BIN_EXE_timevar").into())
});

/// One core and two, as `taskset` takes them.
const CORES: [&str; 2] = ["0", "0,1"];

fn shell(script: &str, folder: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder);
    command
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {errors}");
    Ok(String::from_utf8(output.stdout)?)
}

fn median(values: &[f64]) -> f64 {
    let sorted = Vec::from_iter(values.iter().copied().sorted_by(f64::total_cmp));
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// The median and the range of some shares, in percent.
fn spread(shares: &[f64]) -> String {
    let (least, most) = (shares.iter().minmax().into_option()).unwrap_or((&0.0, &0.0));
    let [median, least, most] = [median(shares), *least, *most].map(|it| 100.0 * it);
    format!("{median:.1}% ({least:.1} to {most:.1})")
}

/// Whether each prediction met its target.
#[derive(Default)]
struct Verdicts {
    savings: Vec<bool>,
    harmless: Vec<bool>,
    unchanged: Vec<bool>,
    cores: Vec<bool>,
    headers: Vec<bool>,
}

fn mark(is_met: bool, all: &mut Vec<bool>) -> &'static str {
    all.push(is_met);
    if is_met { "met" } else { "MISSED" }
}

struct Trial {
    rounds: u32,
    verdicts: Verdicts,
    /// By how much the replay of any recording missed its time.
    worst_replay: f64,
}

impl Trial {
    fn record(&mut self, way: &Way, ready: &Ready, cores: &str) -> Result<Recording> {
        let recording = Recording::read(&ready.record(cores)?, &ready.tree())?;
        let error = (recording.unchanged / recording.seconds - 1.0).abs();
        self.verdicts.unchanged.push(error <= 0.05);
        if error > 0.05 {
            let (name, said, real) = (way.project.name, recording.unchanged, recording.seconds);
            eprintln!("{name}, on cores {cores}: a replay took {said} s, and the build {real} s");
        }
        self.worst_replay = self.worst_replay.max(error);
        Ok(recording)
    }

    /// Follows each piece of advice by itself. Then goes on from the first, while there is new advice.
    fn follow(&mut self, way: &Way, followed: &mut Vec<String>) -> Result<()> {
        let mut builds = vec![way.ready()?];
        let (mut pieces, mut next) = (Vec::new(), None);
        for (words, said) in self.record(way, &builds[0], CORES[1])?.advice {
            let (name, after) = way.following(&words)?;
            if !followed.contains(&name) {
                builds.push(after.ready()?);
                followed.push(name.clone());
                pieces.push((name, said, Vec::new()));
            }
            next = next.or(Some(after));
        }
        let shares = chain([1.0], pieces.iter().map(|it| 1.0 - it.1));
        let rivals = Vec::from_iter(builds.iter().zip(shares).map(|it| (it.0, CORES[1], it.1)));
        let mut before = Vec::new();
        for _ in (0..self.rounds).filter(|_| builds.len() > 1) {
            let seconds = Ready::race(&rivals)?;
            before.push(seconds[0].wall);
            for (piece, after) in pieces.iter_mut().zip(&seconds[1..]) {
                piece.2.push(1.0 - after.wall / seconds[0].wall);
            }
        }
        for (name, said, savings) in &pieces {
            let real = median(savings);
            let is_close = (said - real).abs() <= f64::max(0.2 * real, 0.03);
            self.verdicts.harmless.push(real >= 0.0);
            println!(
                "| {} | {:.1} s | {name} | {:.1}% | {} | {} |",
                way.project.name,
                median(&before),
                100.0 * said,
                spread(savings),
                mark(is_close, &mut self.verdicts.savings),
            );
        }
        next.map_or(Ok(()), |next| self.follow(&next, followed))
    }

    /// Has one core predict two and the other way round, and touches the costliest header and a middling one.
    fn replay(&mut self, way: &Way) -> Result<()> {
        let ways = ["-j1", "-j2"].map(|jobs| {
            let mut way = way.clone();
            (way.jobs, way.is_configured_each_time) = (jobs.into(), false);
            way
        });
        let builds = [ways[0].ready()?, ways[1].ready()?];
        let (mut cores, mut headers) = ([vec![], vec![]], Vec::<(PathBuf, Vec<f64>)>::new());
        for _ in 0..self.rounds {
            let one = self.record(way, &builds[0], CORES[0])?;
            let mut two = self.record(way, &builds[1], CORES[1])?;
            cores[0].push(one.on_cores[1] / one.seconds);
            cores[1].push(two.on_cores[0] / two.seconds);
            if headers.is_empty() {
                two.headers.sort_by(|a, b| b.1.total_cmp(&a.1));
                let chosen = two.headers.iter().step_by(two.headers.len() / 2 + 1);
                headers.extend(chosen.map(|it| (it.0.clone(), Vec::new())));
            }
            for (header, errors) in &mut headers {
                let said = two.headers.iter().find(|it| it.0 == *header);
                let said = said.context("a header has no cost in a later build")?.1;
                errors.push(said / builds[1].rebuild_after_touching(header)? - 1.0);
            }
        }
        let name = way.project.name;
        let of_two = (&builds[1], CORES[1], median(&cores[0]).min(1.0));
        let seconds = Ready::race(&[(&builds[0], CORES[0], 1.0), of_two])?;
        let real = [
            seconds[1].wall / seconds[0].wall,
            seconds[0].wall / seconds[1].wall,
        ];
        // A replay takes a step to need the same CPU time on any number of cores.
        let more_cpu = 100.0 * (seconds[1].cpu / seconds[0].cpu - 1.0);
        eprintln!("{name} took {more_cpu:.1}% more CPU time on two cores than on one");
        for (what, said, real) in izip!(["Two cores from one", "One from two"], cores, real) {
            let errors = Vec::from_iter(said.iter().map(|it| it / real - 1.0));
            let verdict = mark(median(&errors).abs() <= 0.1, &mut self.verdicts.cores);
            println!("| {name} | {what} | {} | {verdict} |", spread(&errors));
        }
        for (header, errors) in headers {
            let verdict = mark(median(&errors).abs() <= 0.15, &mut self.verdicts.headers);
            let (header, errors) = (
                header.strip_prefix(builds[1].tree())?.display(),
                spread(&errors),
            );
            println!("| {name} | Touching `{header}` | {errors} | {verdict} |");
        }
        Ok(())
    }

    fn conclude(self) -> Result<()> {
        let all = self.verdicts;
        let mut is_met = true;
        for (what, verdicts, tenths) in [
            ("Savings within 20% or 3 points", all.savings, 9),
            ("Advice that did no harm", all.harmless, 10),
            ("Unchanged replays within 5%", all.unchanged, 10),
            ("Other numbers of cores within 10%", all.cores, 10),
            ("Headers within 15%", all.headers, 10),
        ] {
            let met = verdicts.iter().filter(|&&it| it).count();
            println!("{what}: {met} of {}", verdicts.len());
            is_met &= 10 * met >= tenths * verdicts.len();
        }
        println!(
            "The worst replay was off by {:.1}%.",
            100.0 * self.worst_replay
        );
        ensure!(is_met, "a target was missed");
        Ok(())
    }
}

fn main() -> Result<()> {
    let (mut rounds, mut part, mut filter) = (3, None, String::new());
    for argument in std::env::args().skip(1).filter(|it| it != "--bench") {
        match argument.parse() {
            Ok(number) => rounds = number,
            _ if argument == "advice" || argument == "replay" => part = Some(argument),
            _ => filter = argument,
        }
    }
    ensure!(rounds > 0, "it takes at least one round");
    let scratch = tempfile::tempdir()?;
    let mut chosen = Vec::new();
    for (number, project) in projects::ALL.iter().enumerate() {
        if project.name.contains(&filter) {
            let work = scratch.path().join(number.to_string());
            project.unpack(&scratch.path().join("downloads"), &work.join("sources"))?;
            chosen.push((project, work));
        }
    }
    ensure!(!chosen.is_empty(), "no project has `{filter}` in its name");
    let ways = (chosen.iter()).map(|(project, work)| Way::before_advice(project, work));
    let mut trial = Trial {
        rounds,
        verdicts: Verdicts::default(),
        worst_replay: 0.0,
    };
    if part.as_deref() != Some("replay") {
        println!("| Project | Build | Advice | Said to save | Saved | Target |");
        (ways.clone()).try_for_each(|way| trial.follow(&way, &mut Vec::new()))?;
    }
    if part.as_deref() != Some("advice") {
        println!("| Project | Prediction | Too high by | Target |");
        (ways.clone()).try_for_each(|way| trial.replay(&way))?;
    }
    trial.conclude()
}
