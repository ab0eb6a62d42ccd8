//! Random trees of processes and threads end as their seeds say, both alone and under `timevar build`.
//!
//! `stress/trees` runs more seeds than `cargo test` does, and describes the variables.
//!
//! This program is also every process of those trees. It has no test harness, whose threads would
//! keep a process from choosing what its main thread does.

mod plan;
mod process;
mod runner;
mod signals;
mod start;
mod system;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    if let Some(identity) = plan::Identity::from_arguments(&arguments) {
        process::run(identity);
    }
    // cargo hands its filter of test names to every test program.
    let mut filters = arguments
        .iter()
        .filter(|word| !word.starts_with('-'))
        .peekable();
    let is_chosen = filters.peek().is_none() || filters.any(|word| "trees".contains(&**word));
    if !is_chosen || arguments.iter().any(|word| word == "--list") {
        return ExitCode::SUCCESS;
    }
    runner::main()
}
