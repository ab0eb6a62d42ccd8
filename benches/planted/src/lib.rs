//! Small programs that each have one planted problem and a healthy twin, and what timevar should say of them.

mod common;
mod futures;
mod pipelines;
mod pools;
mod services;
mod stealing;

pub use common::Twin;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// One program, in both of its forms.
pub struct Program {
    /// What selects it on the command line.
    pub name: &'static str,
    /// It gives a time by a clock of its own, which the planted problem makes longer.
    run: fn(Twin) -> Duration,
    /// The first finding must have all of these. No finding of the healthy twin may.
    pub words: &'static [&'static str],
    /// In that finding, what stands before the time that the problem cost, if it gives one.
    pub before_cost: Option<&'static str>,
}

const SAVES: Option<&str> = Some("would save about ");
const LONGER: Option<&str> = Some("About ");

const fn program(
    name: &'static str,
    run: fn(Twin) -> Duration,
    words: &'static [&'static str],
    before_cost: Option<&'static str>,
) -> Program {
    Program {
        name,
        run,
        words,
        before_cost,
    }
}

/// The whole suite, but for the programs in JavaScript and Java, which the command's tests have.
#[rustfmt::skip]
pub const PROGRAMS: &[Program] = &[
    program("pool-serial", pools::serial_stretch, &["`merge symbols` ran on one thread"], SAVES),
    program("pool-late-job", pools::late_job, &["`huge.c`", "Starting it first"], SAVES),
    program("pool-lock", pools::marked_lock, &["`intern`", "the lock `symbols`"], SAVES),
    program("pool-starved", pools::starved_queue, &["`read input`", "starved"], SAVES),
    program("pool-cores", pools::too_few_cores, &["1 core, which is too few"], SAVES),
    program("pool-uneven", pools::uneven_shares, &["`scan` had run out of jobs"], SAVES),
    program("rayon-serial", stealing::serial_between_rounds, &["`propagate` ran on one thread"], SAVES),
    program("rayon-huge-job", stealing::one_huge_job, &["`optimise`", "Splitting it up"], SAVES),
    program("rayon-lock", stealing::unmarked_lock, &["`lock types`", "blocked"], SAVES),
    program("pipeline-middle", pipelines::slow_middle, &["`resize` kept one thread busy"], SAVES),
    program("pipeline-end", pipelines::slow_end, &["`encode` kept one thread busy"], SAVES),
    program("service-lock", services::lock_held_by_a_sweep, &["in `lock sessions`, blocked"], LONGER),
    program("service-slow-input", services::rare_slow_input, &["in `match pattern`, computing"], LONGER),
    program("tokio-blocking", futures::blocking_call, &["`read template` was blocked", "executor"], Some("of its time, ")),
    program("tokio-slow-await", futures::slow_await, &["in `query`, suspended"], LONGER),
    program("tokio-stuck", futures::stuck_in_first_poll, &["has not ended", "in `resolve host`"], None),
];

/// What one run of a program printed.
pub struct Outcome {
    /// By the program's own clock.
    pub time: Duration,
    /// The report.
    pub report: String,
    /// Each on one line.
    pub findings: Vec<String>,
}

impl Program {
    /// Runs it in this process, and prints its own time in nanoseconds and then the report.
    pub fn run_here(&self, twin: Twin) {
        if (self.name, twin) == ("pool-cores", Twin::Planted) {
            core_affinity::set_for_current(core_affinity::get_core_ids().unwrap()[0]);
        }
        timevar::init();
        common::start_idle_threads();
        let time = (self.run)(twin);
        println!("{}\n{}", time.as_nanos(), timevar::snapshot());
    }

    /// Runs it in a process of its own.
    pub fn run(&self, executable: &Path, twin: Twin) -> Outcome {
        let arguments = [self.name, twin.choose("planted", "healthy")];
        let output = Command::new(executable).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let text = String::from_utf8(output.stdout).unwrap();
        let (ns, report) = text.split_once('\n').unwrap();
        let list = report.split_once("Findings:\n").unwrap_or_default().1;
        let list = list.replace("\n   ", " ").replace("\n  ", " ");
        Outcome {
            time: Duration::from_nanos(ns.parse().unwrap()),
            findings: list.lines().map(String::from).collect(),
            report: report.into(),
        }
    }

    /// Whether a finding names its problem.
    pub fn is_named_in(&self, finding: &str) -> bool {
        self.words.iter().all(|words| finding.contains(words))
    }
}
