//! `JitTimeLogFile` into a run for each summary in it.
//!
//! A long name or a large figure pushes a row's later columns to the right, so a row is read by the
//! order of its figures and not by their places. Only its indentation counts, which marks a part.

use super::columns::RUNTIME_CALLS;
use super::log::{PROGRAM, for_each_line, process_id};
use super::rate::{CounterRate, Rate};
use crate::import::contents::Contents;
use crate::import::jit::run::{Clock, JitRun};
use anyhow::{Result, ensure};
use regex::Regex;
use std::io::BufRead;
use std::sync::LazyLock;
use timevar_profile::{MeasuredTimes, RowIndex, RowTotals};

const MAX_SUMMARIES: usize = 1024;
const MAX_PHASES: usize = 2048;

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u:{text})")).expect("a valid pattern")
}

static METHODS: LazyLock<Regex> = LazyLock::new(|| pattern(r"Compiled (\d+) methods\.$"));
static BYTES: LazyLock<Regex> = LazyLock::new(|| pattern(r"Compiled (\d+) bytecodes total"));
static TOTAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"Time: total:\s*(\d+\.\d{3}) Mcycles/\s*(\d+\.\d{3}) ms"));
/// Calls per method, megacycles, milliseconds, the share, and the longest time in milliseconds.
static FIGURES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\s\d+\.\d\d\s+\d+\.\d\d\s+(\d+\.\d{3})\s+\d+\.\d\d%\s+\d+\.\d{3}"));

struct PhaseRow {
    indent: usize,
    name: String,
    /// By the log's own rate. It has more digits than the megacycles have.
    stated_ms: f64,
}

#[derive(Default)]
struct Summary {
    methods: Option<u64>,
    il_bytes: u64,
    /// Megacycles, and the milliseconds that the log takes them for.
    total: Option<[f64; 2]>,
    phases: Vec<PhaseRow>,
    /// The table of all methods has ended. What follows is about some of them, and is not read.
    is_past_table: bool,
    /// A blank line has followed the last phase, or that phase is the one that .NET lists last.
    has_end: bool,
}

impl Summary {
    fn add_line(&mut self, line: &str) -> Result<()> {
        if let Some(figures) = FIGURES.captures(line) {
            ensure!(
                self.phases.len() < MAX_PHASES,
                "a summary has more than the limit of {MAX_PHASES} phases"
            );
            let name = &line[..figures.get(0).map_or(0, |all| all.start())];
            self.has_end = name.trim() == "Post-Emit";
            self.phases.push(PhaseRow {
                indent: name.len() - name.trim_start().len(),
                name: name.trim().chars().take(256).collect(),
                stated_ms: figures[1].parse()?,
            });
        } else if let Some(figures) = METHODS.captures(line) {
            self.methods = Some(figures[1].parse()?);
        } else if let Some(figures) = BYTES.captures(line) {
            self.il_bytes = figures[1].parse()?;
        } else if let Some(figures) = TOTAL.captures(line) {
            self.total = Some([figures[1].parse()?, figures[2].parse()?]);
        } else if line.contains("filter requirement") {
            self.is_past_table = true;
        } else if line.is_empty() {
            self.has_end = !self.phases.is_empty();
        }
        Ok(())
    }

    fn add_to(self, contents: &mut Contents) -> Result<()> {
        let Some((methods, [megacycles, stated_ms])) = self.methods.zip(self.total) else {
            if self.methods != Some(0) {
                contents
                    .warnings
                    .push("a summary is cut short before its total, and was left out".into());
            }
            return Ok(());
        };
        let stated_hz = if megacycles == stated_ms {
            1e9
        } else {
            megacycles * 1e9 / stated_ms
        };
        ensure!(stated_hz.is_normal(), "a summary's total is out of range");
        let rate = Rate::of_log(stated_hz, CounterRate::Unknown)?;
        let mut run = JitRun::new(MeasuredTimes::Wall, Clock::None);
        rate.describe(&mut run.builder);
        let total_ns = rate.ns(megacycles * 1e6);
        let tree = self.self_times(total_ns, |ms| rate.ns(ms / 1e3 * stated_hz));
        let in_phases: u64 = tree.iter().map(|&(_, _, ns)| ns).sum();
        if !self.has_end {
            let cause = "a summary is cut short, so it has its total but not all its phases";
            contents.warnings.push(cause.into());
        }
        let [tier, kind] = run.add_in_bulk("(all tiers)", methods, total_ns)?;
        run.builder.remove_self_time(tier, in_phases);
        run.builder.add_sizes(kind, methods, self.il_bytes, None);
        let mut rows: Vec<RowIndex> = Vec::new();
        for (name, whole, wall_ns) in tree {
            let phase = run.builder.phase(name);
            rows.push(run.builder.child(whole.map_or(tier, |at| rows[at]), phase));
            // Calls per method have two decimals, which is too few to count the calls by.
            for row in [rows[rows.len() - 1], run.builder.unit_phase(kind, phase)] {
                run.builder.add_totals(
                    row,
                    RowTotals {
                        wall_ns,
                        ..RowTotals::default()
                    },
                );
            }
        }
        let id = process_id(&contents.runs, methods, self.il_bytes, megacycles);
        // With no length, the run gives way to the fuller one from the same process's rows.
        contents.runs.push(run.builder.finish(id, PROGRAM, None, 0));
        Ok(())
    }

    /// Each phase that ran, with the index of the one that it is a part of, and its self time.
    fn self_times(
        &self,
        total_ns: u64,
        ns_of: impl Fn(f64) -> u64,
    ) -> Vec<(&str, Option<usize>, u64)> {
        let mut tree: Vec<(&str, Option<usize>, u64)> = Vec::new();
        // The indentation and index of each row that later ones may be parts of.
        let (mut wholes, mut outside_ns) = (Vec::<(usize, usize)>::new(), total_ns);
        for row in self
            .phases
            .iter()
            .filter(|row| row.stated_ms > 0.0 && row.name != RUNTIME_CALLS)
        {
            while wholes.pop_if(|(indent, _)| *indent >= row.indent).is_some() {}
            let whole = wholes.last().map(|&(_, at)| at);
            let room = whole.map_or(&mut outside_ns, |at| &mut tree[at].2);
            let ns = ns_of(row.stated_ms).min(*room);
            *room -= ns;
            wholes.push((row.indent, tree.len()));
            tree.push((&row.name, whole, ns));
        }
        tree
    }
}

pub fn read_summaries(text: impl BufRead) -> Result<Contents> {
    let (mut contents, mut summary, mut count) = (Contents::default(), None::<Summary>, 0);
    for_each_line(text, |_, line, _| {
        let line = line.trim_end();
        if line.ends_with("JIT Compilation time report:") {
            count += 1;
            ensure!(
                count <= MAX_SUMMARIES,
                "the log has more than the limit of {MAX_SUMMARIES} summaries"
            );
            let earlier = summary.replace(Summary::default());
            return earlier.map_or(Ok(()), |earlier| earlier.add_to(&mut contents));
        }
        let open = summary.as_mut().filter(|summary| !summary.is_past_table);
        open.map_or(Ok(()), |summary| {
            summary.add_line(&line.replace('\u{a0}', " "))
        })
    })?;
    summary.map_or(Ok(()), |last| last.add_to(&mut contents))?;
    Ok(contents)
}
