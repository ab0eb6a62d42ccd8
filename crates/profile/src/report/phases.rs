//! The main table of a report, as a call tree or flat.

use super::folding::{Line, PhaseTables};
use crate::metric::{Metric, Unit};
use crate::{Stats, Time};
use std::time::Duration;
use timevar_document::{Cell, Columns, Table, Value};

/// On a page, a call path is open at first if it has at least this part of all time.
const OPEN_FROM: f64 = 0.02;

/// How many calls a row had, if its source counts them.
pub fn calls(row: &Stats) -> Cell {
    row.is_count_known().then(|| row.count()).into()
}

/// How much of `metric` a row had.
pub fn amount(row: &Stats, metric: Metric) -> Cell {
    let in_unit = match metric.unit() {
        Unit::Count => Value::Count,
        Unit::Bytes => Value::Bytes,
        Unit::Time => Value::Time,
    };
    in_unit(row.metric(metric)).into()
}

/// Names the phase that has the most self time. It says "mostly" only of one that has over half.
pub fn where_time_went(phase: &str, time: Duration, whole: Duration) -> String {
    let share = Cell::share(time, whole);
    match time > whole / 2 {
        true => format!("mostly in {phase}, with {share}"),
        false => format!("spread out: the longest phase is {phase}, with {share}"),
    }
}

impl PhaseTables<'_> {
    /// A row for each call path, under its parent. `heading` stands over the names.
    pub fn tree(&self, title: &str, heading: &str) -> Table {
        self.times(
            title,
            heading,
            &self.tree_lines(),
            self.profile.paths().len(),
        )
    }

    /// A row for each phase of the call tree.
    pub fn flat(&self, title: &str) -> Table {
        self.times(title, "phase", &self.flat_lines(), self.stacked().count())
    }

    /// The row that [`flat`](Self::flat) has for one phase.
    pub fn only(&self, title: &str, phase: &Stats) -> Table {
        self.times(title, "phase", &[Line::of(phase)], 1)
    }

    /// A wall time. It is also an estimate if user time stands in for some of it.
    pub fn wall(&self, time: Duration, is_estimate: bool) -> Cell {
        Cell::from(time).estimated_if(
            is_estimate || self.profile.is_user_time_only() || self.profile.has_assumed_rate(),
        )
    }

    pub(super) fn total(&self, row: &Stats) -> Cell {
        let total = self.wall(row.total_time().wall(), row.untimed_calls() > 0);
        total.too_short_if(row.is_too_short_to_time())
    }

    /// Adds the user, system and waiting parts of a time. `source` gives that time, and the row that
    /// it is from unless it is a sum of rows.
    pub(super) fn with_parts_of_time<'r, T: Copy>(
        &self,
        columns: Columns<T>,
        source: impl Fn(T) -> (Time, Option<&'r Stats>),
    ) -> Columns<T> {
        let is_measured = !self.profile.is_user_time_only();
        let part = |item, of: &dyn Fn(Time) -> Option<Duration>, is_split: bool| {
            let (time, row) = source(item);
            let is_estimate =
                |it: &Stats| it.is_cpu_estimated() || (is_split && it.is_split_estimated());
            Cell::from(of(time)).estimated_if(row.is_some_and(is_estimate))
        };
        let measured = |part: Option<Duration>| part.filter(|_| is_measured);
        columns
            .column("user", |it| part(it, &|time| time.user(), true))
            .column("system", |it| part(it, &|time| measured(time.sys()), true))
            .column("waiting", |it| {
                part(it, &|time| measured(time.waiting()), false)
            })
    }

    /// `all` is the number of rows that there would be with none folded.
    fn times(&self, title: &str, heading: &str, lines: &[Line], all: usize) -> Table {
        let whole = self.profile.total_time();
        let columns = Table::of(title, lines)
            .column(heading, |line| &line.name)
            .column("calls", |line| line.phase().map(calls).unwrap_or_default())
            .column("total", |line| {
                line.phase().map(|it| self.total(it)).unwrap_or_default()
            })
            .column("self", |line| {
                let is_estimate = line.row.is_some_and(Stats::is_self_time_estimated);
                self.wall(line.self_time.wall(), is_estimate)
            })
            .column("share", |line| {
                let is_unknown = line.row.is_some_and(Stats::is_share_unknown);
                Cell::share(line.self_time.wall(), whole.wall()).unknown_if(is_unknown)
            });
        let mut columns = self.with_parts_of_time(columns, |line| (line.self_time, line.row));
        for metric in Metric::ALL {
            if let Some(heading) = metric.heading()
                && self.profile.paths().iter().any(|it| it.metric(metric) > 0)
            {
                let cell = |line: &Line| line.row.map(|it| amount(it, metric)).unwrap_or_default();
                columns = columns.column(heading, cell);
            }
        }
        let own = |line: &Line| line.phase().map(Stats::self_time).unwrap_or_default();
        let columns = match whole.user() {
            Some(_) => columns
                .bar("user", |line| own(line).user())
                .bar("system", |line| own(line).sys())
                .bar("waiting", |line| own(line).waiting()),
            None => columns.bar("self", |line| own(line).wall()),
        };
        let is_long = |path: &Stats| path.total_time().wall() >= whole.wall().mul_f64(OPEN_FROM);
        let columns = columns.rows(|line, row| {
            (row.depth, row.is_footer) = (line.depth, line.is_footer);
            row.is_open = line.phase().is_some_and(is_long);
            row.link = line.phase().map(|phase| self.link(phase.name()));
        });
        let shown = lines.iter().filter_map(Line::phase).count();
        columns.table().showing(shown, all)
    }
}
