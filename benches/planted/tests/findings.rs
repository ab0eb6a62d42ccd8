//! The first finding names each planted problem, and the healthy twin gets no such finding.
#![cfg(target_os = "linux")]

use timevar_planted::{PROGRAMS, Twin};

/// Another process that takes a core for a while is a real problem too, which may then come first.
const ATTEMPTS: usize = 4;

// One test runs them all, because each program needs the cores to itself.
#[test]
fn each_planted_problem_is_named_first_and_only_where_it_is() {
    let executable = env!("CARGO_BIN_EXE_planted").as_ref();
    for program in PROGRAMS {
        for twin in [Twin::Planted, Twin::Healthy] {
            let mut report = String::new();
            let is_right = (0..ATTEMPTS).any(|_| {
                let outcome = program.run(executable, twin);
                let place = outcome
                    .findings
                    .iter()
                    .position(|it| program.is_named_in(it));
                let is_idle = |name: &str| {
                    outcome
                        .findings
                        .iter()
                        .any(|it| it.contains(&format!("`{name}`")))
                };
                let idle = [
                    "tick",
                    "listen",
                    "admin",
                    "wait for work",
                    "join",
                    "accept",
                    "receive",
                    "send",
                    "heartbeat",
                ];
                assert!(
                    !idle.into_iter().any(is_idle),
                    "{}:\n{}",
                    program.name,
                    outcome.report
                );
                report = outcome.report;
                place == twin.choose(Some(0), None)
            });
            assert!(is_right, "{}:\n{report}", program.name);
        }
    }
}
