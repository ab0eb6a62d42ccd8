//! V8's own log of a Node process, which says what became of the code that its trace times.
//!
//! The log has a line for each piece of code that is made, moved or deoptimised on the main thread, and
//! knows code by its address. `assets/node/deoptimisations.cjs` adds lines that tie its clock to the trace's.

use super::setbacks::{Attempt, Incident, MAX_ATTEMPTS};
use crate::import::contents::run_id;
use crate::records::SetbackKind::{Deoptimisation, Failure};
use anyhow::Result;
use itertools::Itertools;
use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::time::Duration;
use timevar_document::Readable;
use timevar_profile::report::units::shown_name;

/// A longer line has a script's source.
const MAX_LINE_BYTES: u64 = 1 << 14;
/// V8 leaves code for these reasons to enter better code or as planned, and keeps it.
const NO_SETBACKS: [&str; 2] = [
    "prepare for on stack replacement (OSR)",
    "exit from OSR'd inner loop",
];
const NOT_INSTALLED: &str = "(dropped at its end)";
/// A job's code is among the next few that are logged.
const MOST_JOBS_PASSED_OVER: usize = 16;

/// A function that is never deoptimised may be compiled once as a whole, and once for each of a few loops.
const SUSPECT_COMPILATIONS: usize = 4;
const REPEATS_WITHOUT_REASONS: &str = "V8 optimised some functions again and again, so it has probably deoptimised them. `timevar run --jit --deoptimisations` gives the reasons.";

/// A job that reached its last step. Its time is by the trace's clock.
pub struct FinishedJob {
    /// It is absent for a job of Maglev, which the trace does not name.
    pub turbofan_name: Option<String>,
    /// When its last step began, within which its code is logged.
    pub last_step: u64,
    pub wall_ns: u64,
}

struct Code {
    /// Its function's name, as the trace has it.
    name: String,
    /// Its times are by the log's clock.
    attempt: Attempt,
}

#[derive(Default)]
pub struct V8Log {
    /// The code of TurboFan and Maglev, oldest first.
    codes: Vec<Code>,
    /// The index in `codes` of what is now at each address.
    addresses: HashMap<String, usize>,
    /// The time of the last line that had one.
    now: u64,
    /// What turns the log's times into the trace's. It is a few microseconds too large.
    offset: Option<u64>,
    /// When the log was stopped, by the trace's clock, and why.
    stop: Option<(u64, &'static str)>,
}

/// V8 writes commas and other characters as escapes, such as `\x2C` and `\u03bb`.
fn unescaped(text: &str) -> String {
    let (mut rest, mut units) = (text, Vec::new());
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let code = |digits| {
            u16::from_str_radix(escape.get(1..=digits)?, 16)
                .ok()
                .zip(Some(digits + 1))
        };
        let (unit, length) = match escape.chars().next() {
            Some('x') => code(2),
            Some('u') => code(4),
            Some('n') => Some((b'\n'.into(), 1)),
            Some('\\') => Some((b'\\'.into(), 1)),
            _ => None,
        }
        .unwrap_or((b'\\'.into(), 0));
        units.push(unit);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units)
}

/// Makes `a.js:2` of `/srv/a.js:2:15`. The folder differs from one checkout to the next.
fn file_and_line(position: &str) -> &str {
    let line = position.rsplit_once(':').map_or(position, |it| it.0);
    match line.starts_with("node:") {
        true => line,
        false => line.rsplit('/').next().unwrap_or(line),
    }
}

/// Splits a text such as `get size /srv/my app/a.js:2:15`. Both parts may have spaces.
fn name_and_position(text: &str) -> (&str, &str) {
    let absolute = [" /", " file:"].iter().filter_map(|it| text.find(it)).min();
    match absolute.or(text.rfind(' ')) {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => (text, ""),
    }
}

impl V8Log {
    pub fn read(mut text: impl BufRead) -> Result<Self> {
        let (mut log, mut line) = (Self::default(), Vec::new());
        while (&mut text)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?
            > 0
        {
            match line.strip_suffix(b"\n") {
                Some(whole) => _ = log.add_line(&String::from_utf8_lossy(whole)),
                None => _ = text.skip_until(b'\n')?,
            }
            line.clear();
        }
        Ok(log)
    }

    /// A line that is not understood is passed over.
    fn add_line(&mut self, line: &str) -> Option<()> {
        let nanoseconds =
            |us: &str| Some(us.parse::<u64>().ok().filter(|&us| us < 1 << 50)? * 1000);
        match Vec::from_iter(line.split(','))[..] {
            ["code-creation", _, _, us, address, _, ref rest @ ..] => {
                self.now = nanoseconds(us)?;
                self.addresses.remove(address);
                if let [function, _, tier] = rest
                    && tier.starts_with(['*', '+'])
                {
                    self.add_code(address, &unescaped(function), tier.starts_with('*'));
                }
            }
            ["code-move", from, to] => {
                let index = self.addresses.remove(from)?;
                self.addresses.insert(to.into(), index);
            }
            ["code-deopt", us, _, address, _, _, kind, positions, reason] => {
                self.now = nanoseconds(us)?;
                let attempt = &mut self.codes[*self.addresses.get(address)?].attempt;
                // A call that is under way leaves code that was thrown away, which is no further setback.
                if NO_SETBACKS.contains(&reason) || (kind == "deopt-lazy" && attempt.is_lost()) {
                    return None;
                }
                // The innermost position comes first. For code that is thrown away from outside, it says nothing.
                let position = positions
                    .split(['<', '>'])
                    .nth(1)
                    .filter(|_| kind != "dependency-change");
                let incident = Incident::loss(Deoptimisation, &unescaped(reason), self.now);
                attempt.add(
                    incident.in_place(file_and_line(&unescaped(position.unwrap_or(""))), position),
                );
            }
            ["code-disable-optimization", name, reason] if self.codes.len() < MAX_ATTEMPTS => {
                let attempt = failure(&unescaped(name), &unescaped(reason), self.now);
                self.codes.push(Code {
                    name: String::new(),
                    attempt,
                });
            }
            ["timevar-clock", ns] => {
                let offset = ns
                    .parse::<u64>()
                    .ok()?
                    .checked_sub(self.now)
                    .filter(|&it| it < 1 << 61)?;
                self.offset = Some(offset.min(self.offset.unwrap_or(offset)));
            }
            ["timevar-stop", ns, cause] => {
                let cause = match cause {
                    "descriptors" => "the program might have run out of file descriptors",
                    "flags" => "the program had V8 print traces of its own",
                    _ => "the log could not be set up",
                };
                self.stop.get_or_insert((ns.parse().ok()?, cause));
            }
            _ => {}
        }
        Some(())
    }

    fn add_code(&mut self, address: &str, function: &str, is_top_tier: bool) {
        if self.codes.len() >= MAX_ATTEMPTS {
            return;
        }
        let (name, position) = name_and_position(function);
        self.addresses.insert(address.into(), self.codes.len());
        let attempt = Attempt {
            method: format!("{} ({})", shown_name(name), file_and_line(position)),
            identity: run_id(function),
            is_top_tier,
            end: self.now,
            ..Attempt::default()
        };
        self.codes.push(Code {
            name: name.into(),
            attempt,
        });
    }

    /// Each compilation with its time and its fate, by the trace's clock, and a note on what is missing.
    pub fn attempts(
        log: Option<Self>,
        mut jobs: Vec<FinishedJob>,
        origin: u64,
    ) -> (Vec<Attempt>, Option<String>) {
        let Some((offset, log)) = log.and_then(|log| Some((log.offset?, log))) else {
            let names = jobs.iter().filter_map(|job| job.turbofan_name.as_ref());
            let counts = names.filter(|name| !name.is_empty()).counts();
            let has_repeats = counts.into_values().any(|it| it >= SUSPECT_COMPILATIONS);
            return (
                Vec::new(),
                has_repeats.then(|| REPEATS_WITHOUT_REASONS.into()),
            );
        };
        jobs.retain(|job| log.stop.is_none_or(|stop| job.last_step < stop.0));
        jobs.sort_by_key(|job| job.last_step);
        let (mut is_taken, mut attempts) = (vec![false; jobs.len()], Vec::new());
        let mut named = HashMap::new();
        for Code { name, mut attempt } in log.codes {
            attempt.end += offset;
            attempt.incidents.iter_mut().for_each(|it| it.at += offset);
            if attempt.incidents.iter().all(|it| it.kind != Failure) {
                let before = jobs.partition_point(|job| job.last_step <= attempt.end);
                let wanted = attempt.is_top_tier.then_some(&name);
                let mut latest = (0..before).rev().take(MOST_JOBS_PASSED_OVER);
                if let Some(at) =
                    latest.find(|&at| !is_taken[at] && jobs[at].turbofan_name.as_ref() == wanted)
                {
                    is_taken[at] = true;
                    attempt.wall_ns = Some(jobs[at].wall_ns);
                }
                let known = named.entry(name).or_insert(Some(attempts.len()));
                known.take_if(|at| {
                    attempts
                        .get(*at)
                        .is_some_and(|it: &Attempt| it.identity != attempt.identity)
                });
            }
            attempts.push(attempt);
        }
        // A job with no code has failed. It belongs to a function with code if only one has its name.
        for (job, _) in jobs.iter().zip(is_taken).filter(|it| !it.1) {
            let name = job.turbofan_name.as_deref().unwrap_or("");
            let mut failed = failure(name, NOT_INSTALLED, job.last_step);
            if let Some(&Some(at)) = named.get(name).filter(|_| !name.is_empty()) {
                (failed.method, failed.identity) =
                    (attempts[at].method.clone(), attempts[at].identity);
            } else {
                failed.identity = run_id(job.last_step);
            }
            failed.wall_ns = Some(job.wall_ns);
            attempts.push(failed);
        }
        let note = log.stop.map(|(at, cause)| {
            let age = Readable(Duration::from_nanos(at.saturating_sub(origin)));
            format!("V8's deoptimisations are known only for the first {age}, after which {cause}.")
        });
        (attempts, note)
    }
}

fn failure(name: &str, reason: &str, at: u64) -> Attempt {
    Attempt {
        method: shown_name(name).into(),
        identity: run_id(name),
        end: at,
        incidents: vec![Incident::loss(Failure, reason, at)],
        ..Attempt::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its clock is a millisecond behind the trace's.
    const LOG: &str = r"code-creation,JS,10,100,0x1,15, /timevar.cjs:1:1,0x2,~
timevar-clock,1100000
code-creation,JS,11,200,0xa,9,get \u03bb /my app/a\x2Cb.js:3:9,0x3,+'
code-creation,JS,13,400,0xb,9,get \u03bb /my app/a\x2Cb.js:3:9,0x3,*
code-deopt,410,9,0xa,-1,7,deopt-eager,</my app/a\x2Cb.js:4:1>,prepare for on stack replacement (OSR)
code-move,0xb,0xc
code-deopt,500,9,0xc,0,7,deopt-eager,</c.js:8:2> inlined at </my app/a\x2Cb.js:4:1>,wrong map
code-deopt,510,9,0xc,-1,7,deopt-lazy,</my app/a\x2Cb.js:4:1>,(unknown)
code-disable-optimization,huge,Function is too big to be optimized
timevar-stop,1600000,descriptors
code-deopt,700,9,0xa,-1,7,deopt-ea";

    #[test]
    fn code_gets_the_time_of_its_job_and_a_job_with_no_code_has_failed() {
        let job = |name: Option<&str>, us: u64, wall_ns| FinishedJob {
            turbofan_name: name.map(String::from),
            last_step: (1000 + us) * 1000,
            wall_ns,
        };
        let name = Some("get λ");
        let jobs = vec![
            job(name, 390, 30),
            job(None, 190, 10),
            job(name, 300, 20),
            job(name, 650, 40),
        ];
        let (attempts, note) = V8Log::attempts(V8Log::read(LOG.as_bytes()).ok(), jobs, 0);
        let described = attempts.iter().map(|it| {
            let incidents = it
                .incidents
                .iter()
                .map(|it| format!(", {} {} {}", it.count, it.reason, it.place));
            format!(
                "{} {:?}{}",
                it.method,
                it.wall_ns,
                String::from_iter(incidents)
            )
        });
        let expected = [
            "get λ (a,b.js:3) Some(10)",
            "get λ (a,b.js:3) Some(30), 1 wrong map c.js:8",
            "huge None, 1 Function is too big to be optimized ",
            "get λ (a,b.js:3) Some(20), 1 (dropped at its end) ",
        ];
        assert_eq!(Vec::from_iter(described), expected);
        assert!(note.unwrap().contains("only for the first 1.60 ms"));
    }
}
