//! Counts the instructions of the hot paths with callgrind, and fails if one has grown. Time is too
//! noisy for such a check. Sampled scopes and spans are left to the benchmark `scope`, because
//! how often they take the slow path depends on how slowly callgrind runs them.

use std::process::{Command, ExitCode};
use timevar::{Laps, Phase, scope};

const ROUNDS: u32 = 200_000;
/// A run that loses its core takes the slow path more often, so the least count of several is used.
const RUNS: usize = 3;

/// A name, the size of the ring, and the most instructions for each round on x86-64. Lower a limit
/// whenever its count falls.
const CASES: [(&str, &str, f64); 5] = [
    ("scope", "64M", 103.0),
    ("scope and its fold", "8k", 144.0),
    ("lap", "64M", 80.0),
    ("masked", "8k", 11.0),
    ("unit", "8k", 2100.0),
];

#[inline(never)]
fn all_rounds(round: &mut impl FnMut()) {
    for _ in 0..ROUNDS {
        round();
    }
}

/// Only instructions within this function are counted. Starting up waits for clocks, and so varies.
#[inline(never)]
fn counted(round: &mut impl FnMut()) {
    all_rounds(round);
    // Without this, the call would become a jump, and callgrind would miss the function's end.
    std::hint::black_box(());
}

fn repeat(mut round: impl FnMut()) {
    all_rounds(&mut round);
    counted(&mut round);
}

fn work(case: &str) {
    timevar::Builder::new()
        // Under callgrind, there would be some fifty times as many kernel ticks for each round.
        .cpu(timevar::CpuMode::WallOnly)
        .aggregator(false)
        .hot(timevar::HotMode::Time)
        .clock(timevar::ClockMode::Counter)
        .groups("default")
        .init();
    let phase = Phase::new(case);
    match case {
        "lap" => {
            let mut laps = Laps::new();
            repeat(|| laps.end(phase))
        }
        "unit" => repeat(|| drop(timevar::Unit::new(phase, "method"))),
        "masked" => repeat(|| drop(scope!(group: "masked", "scope"))),
        _ => repeat(|| drop(scope!("scope"))),
    }
}

fn count(case: &str, ring: &str) -> Option<f64> {
    let mut command = Command::new("valgrind");
    command
        .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
        .arg("--toggle-collect=instructions::counted*")
        .arg(std::env::current_exe().ok()?);
    let output = command
        .args(["count", case])
        .env("TIMEVAR_RING", ring)
        .output()
        .ok()?;
    String::from_utf8_lossy(&output.stderr)
        .lines()
        .find_map(|line| line.split_once("Collected : ")?.1.parse().ok())
}

fn main() -> ExitCode {
    if let [_, _, case] = &Vec::from_iter(std::env::args())[..] {
        work(case);
        return ExitCode::SUCCESS;
    }
    println!("| Work | Instructions | Limit |\n|---|---|---|");
    let within_limit = |(case, ring, limit)| {
        let counts = (0..RUNS).map(|_| count(case, ring).expect("valgrind is installed"));
        let each = counts.fold(f64::INFINITY, f64::min) / f64::from(ROUNDS);
        assert!(each >= 1.0, "callgrind did not find the function to count");
        println!("| {case} | {each:.1} | {limit} |");
        each <= limit || !cfg!(target_arch = "x86_64")
    };
    if CASES.map(within_limit).contains(&false) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}
