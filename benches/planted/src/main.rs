//! `planted NAME planted|healthy` runs one program. With no arguments, this compares the time that each
//! finding gives with what mending the problem saves, and fails if they are over a fifth apart.

use std::process::ExitCode;
use timevar_planted::{PROGRAMS, Program, Twin};

const ROUNDS: usize = 5;
const TOLERANCE: f64 = 0.2;

/// The time that follows `words` in a finding, in seconds.
fn seconds_after(finding: &str, words: &str) -> Option<f64> {
    let mut rest = finding.split_once(words)?.1.split(' ');
    let (number, unit) = (rest.next()?.parse::<f64>().ok()?, rest.next()?);
    let units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)];
    Some(number * units.iter().find(|it| it.0 == unit)?.1)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints a row, and returns whether the finding holds.
fn compare(program: &Program, before_cost: &str) -> bool {
    let executable = std::env::current_exe().unwrap();
    let round = |_| {
        let [planted, healthy] =
            [Twin::Planted, Twin::Healthy].map(|it| program.run(&executable, it));
        let finding = planted
            .findings
            .first()
            .filter(|it| program.is_named_in(it));
        let said = finding.and_then(|it| seconds_after(it, before_cost));
        (
            said.unwrap_or(0.0),
            planted.time.as_secs_f64() - healthy.time.as_secs_f64(),
        )
    };
    let (said, saved) = (0..ROUNDS).map(round).unzip();
    let (said, saved) = (median(said), median(saved));
    let (name, error) = (program.name, saved / said - 1.0);
    println!(
        "{name:20} {:7.0} ms {:7.0} ms {:+7.1}%",
        said * 1e3,
        saved * 1e3,
        error * 100.0
    );
    error.abs() <= TOLERANCE
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    if let [name, twin] = &arguments[..] {
        let program = PROGRAMS
            .iter()
            .find(|it| it.name == name)
            .expect("a program of that name");
        program.run_here(if twin == "planted" {
            Twin::Planted
        } else {
            Twin::Healthy
        });
        return ExitCode::SUCCESS;
    }
    println!(
        "{:20} {:>10} {:>10} {:>8}",
        "program", "finding", "saved", "out by"
    );
    let wrong = PROGRAMS
        .iter()
        .filter(|it| it.before_cost.is_some_and(|words| !compare(it, words)));
    ExitCode::from(u8::from(wrong.count() > 0))
}
