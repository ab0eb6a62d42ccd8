//! A recording's events into a run.
//!
//! `jfr` prints events in order of their ends, so a compilation comes after its phases. HotSpot also
//! reports running totals, from which the compilations that have no event of their own are known.

use super::attempts::Attempts;
use super::event::{Event, Values};
use crate::import::contents::Contents;
use crate::import::jit::attach_setbacks;
use crate::import::jit::run::{Clock, Compilation, JitRun, Piece};
use crate::import::json_list::{self, Layout};
use crate::import::nesting::Call;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use std::io::Read;
use timevar_profile::MeasuredTimes;

/// The events that are read.
pub const EVENTS: &str = "jdk.Compilation,jdk.CompilerPhase,jdk.CompilerStatistics,jdk.DataLoss,jdk.CompilationFailure,jdk.Deoptimization";

const LAYOUT: Layout = Layout {
    path: &["recording", "events"],
    number_key: None,
};

/// Past this many phases without a compilation, those of the oldest compilation are dropped. A
/// recording has such phases if it has a threshold for compilations that it lacks for phases.
const MAX_WAITING_PHASES: usize = 1 << 17;

const BEFORE: &str = "(before the recording)";
const UNLISTED: &str = "(not in the recording)";

/// A number of successful compilations, and a compile time.
#[derive(Clone, Copy, Default)]
pub struct Total {
    pub count: u64,
    pub ns: u64,
}

impl Total {
    fn minus(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_sub(other.count),
            ns: self.ns.saturating_sub(other.ns),
        }
    }
}

struct Recording {
    run: JitRun,
    /// Phases whose compilation has not come yet, by its id.
    phases: BTreeMap<u64, Vec<Call>>,
    waiting_phases: usize,
    /// The successful compilations that have an event.
    listed: Total,
    listed_failures_ns: u64,
    /// What HotSpot's totals had beyond the listed compilations, when it first and last gave them.
    unlisted: Option<[Total; 2]>,
    /// When it first gave them, which is when the recording began.
    start: Option<u64>,
    has_lost_events: bool,
    attempts: Attempts,
}

impl Recording {
    fn add(&mut self, Event { kind, values }: Event) -> Result<()> {
        self.run.set_end(values.start_time + values.duration);
        match &*kind {
            "jdk.CompilationFailure" => self.attempts.add_failure(&values),
            "jdk.Deoptimization" => self.attempts.add_trap(&values),
            "jdk.Compilation" => self.add_compilation(&values)?,
            "jdk.CompilerPhase" => self.add_phase(&values),
            "jdk.CompilerStatistics" => {
                // These totals count only the compilations that succeeded, but time all of them.
                let count = values.compile_count;
                let ns = values
                    .total_time_spent
                    .saturating_sub(self.listed_failures_ns);
                let unlisted = Total { count, ns }.minus(self.listed);
                self.start.get_or_insert(values.start_time);
                self.unlisted.get_or_insert([unlisted; 2])[1] = unlisted;
            }
            "jdk.DataLoss" => self.has_lost_events = true,
            _ => {}
        }
        Ok(())
    }

    fn call(&mut self, name: &str, values: &Values) -> Call {
        Call {
            phase: self.run.builder.phase(name),
            start: values.start_time,
            end: values.start_time + values.duration,
            cpu_ns: None,
        }
    }

    fn add_phase(&mut self, values: &Values) {
        let call = self.call(
            values.phase.as_deref().unwrap_or(timevar_profile::UNNAMED),
            values,
        );
        self.phases.entry(values.compile_id).or_default().push(call);
        self.waiting_phases += 1;
        if self.waiting_phases > MAX_WAITING_PHASES {
            self.waiting_phases -= self.phases.pop_first().map_or(0, |(_, calls)| calls.len());
        }
    }

    fn add_compilation(&mut self, values: &Values) -> Result<()> {
        let mut calls = self.phases.remove(&values.compile_id).unwrap_or_default();
        self.waiting_phases -= calls.len();
        calls.reverse();
        self.attempts.add_compilation(values);
        let thread = values.event_thread.as_ref();
        let name = || thread.and_then(|it| it.os_name.clone()).unwrap_or_default();
        // HotSpot starts and ends compiler threads as the queue grows and shrinks, under a few names.
        let key = crate::import::contents::run_id(name());
        self.run.meet_thread(key, name)?;
        if values.succeeded {
            self.listed.count += 1;
            self.listed.ns = self.listed.ns.saturating_add(values.duration);
        } else {
            self.listed_failures_ns = self.listed_failures_ns.saturating_add(values.duration);
        }
        let tier = tier(values);
        let whole = self.call(&tier, values);
        self.run.add(Compilation {
            name: &values
                .method
                .as_ref()
                .map(|it| it.name())
                .unwrap_or_default(),
            tier: &tier,
            size: values.code_size.filter(|_| values.succeeded),
            bytes: 0,
            pieces: vec![Piece {
                thread: key,
                whole,
                calls,
            }],
        })
    }

    fn add_unlisted(&mut self, at_exit: Option<Total>) -> Result<()> {
        let [before, until_its_end] = self.unlisted.unwrap_or_default();
        let all = at_exit.map_or(until_its_end, |total| total.minus(self.listed));
        // A compilation that ends just as the totals are read can be in the first and listed too.
        let before = before.minus(before.minus(all));
        let kinds = [(BEFORE, before), (UNLISTED, all.minus(before))];
        for (kind, total) in kinds.into_iter().filter(|(_, total)| total.count > 0) {
            self.run.add_in_bulk(kind, total.count, total.ns)?;
        }
        if all.count > 0 {
            self.run.builder.note(
                "Compilations before the recording, or not in it, come from HotSpot's own totals. \
                 They have no names, tiers, phases or starts. Flight Recorder's own start causes many. \
                 The run starts when the recording does.",
            );
        }
        Ok(())
    }
}

/// Such as `C2 tier 4, OSR`. OSR is on-stack replacement, for a method that is in a long loop.
fn tier(values: &Values) -> String {
    let compiler = String::from_iter(
        values
            .compiler
            .iter()
            .flat_map(|name| name.chars())
            .take(16),
    );
    let remark = match (values.succeeded, values.is_osr) {
        (false, _) => ", failed",
        (true, true) => ", OSR",
        (true, false) => "",
    };
    let tier = format!(
        "{} tier {}{remark}",
        compiler.to_uppercase(),
        values.compile_level
    );
    tier.trim_start().into()
}

/// Reads what `jfr print --json` wrote. `is_cut_short` says that the recording itself was.
/// `at_exit` has all of the JVM's successful compilations, with those after the recording's end.
pub fn read_json(
    text: impl Read,
    mut is_cut_short: bool,
    at_exit: Option<Total>,
) -> Result<Contents> {
    let mut recording = Recording {
        run: JitRun::new(MeasuredTimes::Wall, Clock::TimeOfDay),
        phases: BTreeMap::new(),
        waiting_phases: 0,
        listed: Total::default(),
        listed_failures_ns: 0,
        unlisted: None,
        start: None,
        has_lost_events: false,
        attempts: Attempts::default(),
    };
    match json_list::for_each(text, LAYOUT, |event| recording.add(event))?.error {
        Some(error) if error.is_eof() && !recording.run.is_empty() => is_cut_short = true,
        Some(error) if error.is_eof() => bail!("the recording is cut short: {error}"),
        Some(error) => bail!("the recording cannot be read: {error}"),
        None => {}
    }
    recording.add_unlisted(at_exit)?;
    let (mut run, mut warnings) = (recording.run, Vec::new());
    ensure!(!run.is_empty(), "the recording has no compilations");
    if is_cut_short {
        warnings.push("the recording is cut short, and only what is whole counts".into());
        run.builder.mark_unfinished();
        run.builder.note(
            "A recording was cut short, so it has only a part of its program's compilations.",
        );
    }
    if recording.has_lost_events {
        run.builder.note(
            "Flight Recorder lost events, so some compilations lack phases or are not listed.",
        );
    }
    let mut run = run.finish("java", recording.start);
    attach_setbacks(recording.attempts.finish(), run.start_unix_ns, &mut run)?;
    Ok(Contents {
        runs: vec![run],
        warnings,
        ..Contents::default()
    })
}
