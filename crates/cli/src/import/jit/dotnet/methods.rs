//! `JitTimeLogCsv` into a run for each process that appended to it.
//!
//! The log names no processes, but each measures the rate in the column CPS anew, to 15 digits.
//! That tells their rows apart, even where they are mixed.

use super::columns::{Columns, Field};
use super::log::{PROGRAM, for_each_line, process_id};
use super::rate::{CounterRate, Rate};
use super::row::Row;
use crate::import::contents::Contents;
use crate::import::jit::run::{Clock, Compilation, JitRun, Piece};
use crate::import::nesting::Call;
use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::io::BufRead;
use timevar_profile::MeasuredTimes;

/// Past either limit, the rows of further processes go in the run of the last one.
const MAX_PROCESSES: usize = 64;
const MAX_METHODS_KEPT_APART: u64 = 100_000;
const MAX_FAULTS: usize = 10;

struct Process {
    stated_hz: f64,
    rate: Rate,
    run: JitRun,
    /// It also has the rows of later processes.
    is_shared: bool,
    methods: u64,
    il_bytes: u64,
    cycles: f64,
    /// The columns that were taken for phases only because of their places.
    doubtful_phases: BTreeSet<String>,
}

/// What a row says of the whole method.
struct Totals {
    cycles: f64,
    stated_hz: f64,
}

impl Totals {
    fn of(row: &Row) -> Result<Self> {
        ensure!(
            !row.name.eq_ignore_ascii_case("total"),
            "it is a total, and not a method"
        );
        match [Field::Cycles, Field::Rate].map(|field| row.number(field)) {
            [Some(cycles @ 0.0..1e15), Some(stated_hz @ 1e3..)] => Ok(Self { cycles, stated_hz }),
            _ => Err(anyhow!(
                "its Total Cycles or its CPS is missing or out of range"
            )),
        }
    }
}

impl Process {
    fn new(stated_hz: f64, counter: CounterRate) -> Result<Self> {
        let (rate, mut run) = (
            Rate::of_log(stated_hz, counter)?,
            JitRun::new(MeasuredTimes::Wall, Clock::None),
        );
        rate.describe(&mut run.builder);
        run.meet_thread(0, || "(all threads)".into())?;
        Ok(Self {
            stated_hz,
            rate,
            run,
            is_shared: false,
            methods: 0,
            il_bytes: 0,
            cycles: 0.0,
            doubtful_phases: BTreeSet::new(),
        })
    }

    /// Says whether the phases fit within the method's total.
    fn add(&mut self, columns: &Columns, row: &Row, cycles: f64) -> Result<bool> {
        let total_ns = self.rate.ns(cycles);
        // The log has only lengths, so the phases are laid end to end, and parts within their whole.
        let (mut calls, mut next, mut next_part, mut fits) = (Vec::new(), 0, 0, true);
        for (column, &own) in columns.phases.iter().zip(&row.phases) {
            // A counter that steps back between two cores wraps around to a huge number.
            let is_possible = (0.0..=cycles).contains(&own);
            fits &= is_possible;
            let ns = if is_possible { self.rate.ns(own) } else { 0 };
            if !column.is_part {
                next_part = next;
            }
            let (start, end) = (next_part, next_part + ns);
            if column.is_part {
                next_part = end;
            }
            next = next.max(end);
            if ns > 0 {
                if column.is_doubtful {
                    self.doubtful_phases.insert(column.name.clone());
                }
                let phase = self.run.builder.phase(&column.name);
                calls.push(Call {
                    phase,
                    start,
                    end,
                    cpu_ns: None,
                });
            }
        }
        let tier = match row.number(Field::MinOpts) {
            Some(0.0) => "FullOpts",
            Some(_) => "MinOpts",
            None if row.kind.is_empty() => "method",
            None => &row.kind,
        };
        let size = row
            .number(Field::IlBytes)
            .filter(|&size| size >= 0.0)
            .map(|size| size as u64);
        let whole = Call {
            phase: self.run.builder.phase(tier),
            start: 0,
            end: total_ns,
            cpu_ns: None,
        };
        self.run.add(Compilation {
            name: &row.name,
            tier,
            size,
            bytes: row.number(Field::Allocated).unwrap_or(0.0) as u64,
            pieces: vec![Piece {
                thread: 0,
                whole,
                calls,
            }],
        })?;
        self.methods += 1;
        self.il_bytes = self.il_bytes.saturating_add(size.unwrap_or(0));
        self.cycles += cycles;
        // Rounding can add a nanosecond for each column.
        Ok(fits && next <= total_ns + columns.phases.len() as u64)
    }
}

struct Log {
    counter: CounterRate,
    columns: Option<Columns>,
    processes: Vec<Process>,
    contents: Contents,
    overflowing_rows: u64,
    damaged_rows: usize,
    is_cut_short: bool,
}

impl Log {
    fn add_line(&mut self, number: u64, line: &str, has_end: bool) -> Result<()> {
        if let Some(columns) = Columns::of_header(line) {
            self.columns = Some(columns.with_context(|| format!("line {number}"))?);
            return Ok(());
        }
        let Some(columns) = self.columns.as_ref().filter(|it| Row::is_meant(line, it)) else {
            return Ok(());
        };
        let row = Row::read(line, columns).and_then(|row| {
            let totals = Totals::of(&row)?;
            // A spreadsheet may round the rate, and may leave the last line without its end.
            let is_known = self
                .processes
                .iter()
                .any(|it| it.stated_hz == totals.stated_hz);
            ensure!(has_end || is_known || !row.may_be_cut, "it is cut short");
            Ok((totals, row))
        });
        match row {
            Ok((Totals { cycles, stated_hz }, row)) => {
                let known = self
                    .processes
                    .iter()
                    .rposition(|it| it.stated_hz == stated_hz);
                let methods: u64 = self.processes.iter().map(|it| it.methods).sum();
                if known.is_none()
                    && self.processes.len() < MAX_PROCESSES
                    && methods < MAX_METHODS_KEPT_APART
                {
                    self.processes.push(Process::new(stated_hz, self.counter)?);
                }
                let at = known.unwrap_or(self.processes.len() - 1);
                let process = &mut self.processes[at];
                if known.is_none()
                    && process.stated_hz != stated_hz
                    && !std::mem::replace(&mut process.is_shared, true)
                {
                    process.run.builder.note("A log had too many processes to keep apart, so a method that several compiled counts as compiled again.");
                }
                self.overflowing_rows += u64::from(!process.add(columns, &row, cycles)?);
            }
            Err(_) if !has_end => self.is_cut_short = true,
            Err(cause) => {
                self.damaged_rows += 1;
                if self.contents.faults.len() < MAX_FAULTS {
                    self.contents
                        .faults
                        .push((number, format!("a row was left out: {cause}")));
                }
            }
        }
        Ok(())
    }
}

pub fn read_methods(text: impl BufRead, counter: CounterRate) -> Result<Contents> {
    let mut log = Log {
        counter,
        columns: None,
        processes: Vec::new(),
        contents: Contents::default(),
        overflowing_rows: 0,
        damaged_rows: 0,
        is_cut_short: false,
    };
    for_each_line(text, |number, line, has_end| {
        log.add_line(number, line, has_end)
    })?;
    ensure!(
        log.columns.is_some(),
        "the log has no header of the form that .NET writes"
    );
    let mut contents = log.contents;
    let (overflowing, damaged) = (log.overflowing_rows, log.damaged_rows);
    let warnings = [
        (log.processes.is_empty()).then(|| "the log has no whole rows below its header".into()),
        log.is_cut_short.then(|| "the log is cut short, and only its whole rows count".into()),
        (overflowing > 0).then(|| format!("methods whose phases do not fit in their total have only those that do: {overflowing}")),
        (damaged > MAX_FAULTS).then(|| format!("damaged rows were left out: {damaged}")),
    ];
    contents.warnings.extend(warnings.into_iter().flatten());
    for Process {
        mut run,
        methods,
        il_bytes,
        cycles,
        doubtful_phases,
        ..
    } in log.processes
    {
        if !doubtful_phases.is_empty() {
            let names = doubtful_phases.iter().join(", ");
            run.builder.note(&format!("These columns are no phases of .NET 10, but stand among its phases and were read as such: {names}."));
        }
        if log.is_cut_short || damaged > 0 {
            run.builder.mark_unfinished();
            run.builder.note("A log was cut short or damaged, so it has only a part of its program's compilations.");
        }
        let id = process_id(&contents.runs, methods, il_bytes, cycles / 1e6);
        contents.runs.push(run.finish_as(id, PROGRAM, None));
    }
    Ok(contents)
}
