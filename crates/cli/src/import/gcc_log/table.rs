//! One `-ftime-report` table, and the run that it becomes.
//!
//! Invariant: each instant is in the self time of only one row, so self times add up to the table's
//! `TOTAL`, give or take GCC's rounding. Timers that overlap other rows become spans.

use super::line::Row;
use crate::import::contents::{run_from, run_id};
use std::path::Path;
use timevar_profile::Run;
use timevar_profile::{MeasuredTimes, RowTotals};

const MAX_ROWS: usize = 2000;

const USER_TIME_ONLY: &str =
    "A log of GCC's has only user time. Its wall and system time were not measured.";

/// GCC starts these timers beside its stack of timers, so their time is in other rows too.
const OVERLAPPING: [&str; 5] = [
    "callgraph functions expansion",
    "callgraph ipa passes",
    "module export",
    "module import",
    "module mapper",
];

fn overlaps(name: &str) -> bool {
    name.starts_with("phase ") || name.starts_with('|') || OVERLAPPING.contains(&name)
}

#[derive(Default)]
pub struct Table {
    /// The line of the log on which it begins.
    pub line: u64,
    /// Why it has to be left out, if it does.
    pub fault: Option<String>,
    rows: Vec<(String, RowTotals)>,
    /// It was given a row, even if that was not kept.
    has_rows: bool,
    total: RowTotals,
    /// The heading or a row says that the first time is user time. That matters if it is the only one.
    names_user_time: bool,
}

impl Table {
    pub fn new(line: u64, names_user_time: bool) -> Self {
        Self {
            line,
            names_user_time,
            ..Self::default()
        }
    }

    pub fn has_rows(&self) -> bool {
        self.has_rows
    }

    /// Marks the table as one to leave out. If it already is, the earlier cause stays.
    pub fn reject(&mut self, cause: impl Into<String>) {
        self.fault.get_or_insert_with(|| cause.into());
    }

    pub fn add_row(&mut self, row: Row, line: u64) {
        self.check_belongs(row.figures, line);
        self.has_rows = true;
        self.names_user_time |= row.names_user_time;
        // A row of `-ftime-report-details` repeats time that has a row of its own.
        if !row.name.starts_with("`-") && self.fault.is_none() {
            self.rows.push((row.name.into(), row.figures));
        }
    }

    pub fn set_total(&mut self, total: RowTotals, line: u64) {
        self.check_belongs(total, line);
        self.total = total;
    }

    fn check_belongs(&mut self, figures: RowTotals, line: u64) {
        let has_other_columns = self
            .rows
            .first()
            .is_some_and(|(_, first)| first.cpu_ns.is_some() != figures.cpu_ns.is_some());
        if has_other_columns || self.rows.len() > MAX_ROWS {
            self.reject(format!("line {line} does not belong to this table"));
        }
    }

    /// What the total has beyond the rows.
    fn unattributed(&self) -> RowTotals {
        let stacked = self.rows.iter().filter(|(name, _)| !overlaps(name));
        stacked.fold(self.total, |rest, (_, row)| RowTotals {
            cpu_ns: rest.cpu_ns.map(|cpu| {
                [0, 1].map(|at| cpu[at].saturating_sub(row.cpu_ns.unwrap_or_default()[at]))
            }),
            wall_ns: rest.wall_ns.saturating_sub(row.wall_ns),
            bytes: rest.bytes.saturating_sub(row.bytes),
        })
    }

    pub fn into_run(self, path: &Path) -> Run {
        let times = match self.total.cpu_ns {
            Some(_) => MeasuredTimes::All,
            None if self.names_user_time => MeasuredTimes::User,
            None => MeasuredTimes::Wall,
        };
        let mut run = run_from(path, times);
        if times == MeasuredTimes::User {
            run.note(USER_TIME_ONLY);
        }
        let root = run.thread("gcc");
        for (name, figures) in &self.rows {
            let phase = run.phase(name);
            let row = if overlaps(name) {
                run.span(root, phase)
            } else {
                run.child(root, phase)
            };
            run.add_totals(row, *figures);
        }
        run.add_totals(root, self.unattributed());
        // Two small compilations can print equal tables, so the file and the line are part of the id.
        let id = run_id((
            path.canonicalize().unwrap_or(path.into()),
            self.line,
            &self.rows,
            self.total,
            &self.fault,
        ));
        // A log has no time of day.
        run.finish(id, "gcc", None, self.total.wall_ns)
    }
}
