//! The tables for figures beside the call tree: lengths of calls, causes, spans, futures and values.

use super::folding::{PhaseTables, folded};
use super::phases::calls;
use super::selection::Order;
use crate::{Causes, Profile, Run, Stats, Values};
use std::time::Duration;
use timevar_document::{Cell, Columns, Table, Value};

/// A phase with this many page faults is in the table of causes, even if it did not wait.
const MANY_FAULTS: u64 = 1000;

/// Elapsed time and parallelism. Where the bounds of the first are far apart, they are both given.
fn elapsed_and_parallel(profile: &Profile, phase: &Stats) -> Option<(Cell, Cell)> {
    let (least, most) = phase.elapsed_ns.filter(|&(least, _)| least > 0)?;
    let is_close = (most as f64) < 1.02 * least as f64;
    let middle = least.midpoint(most);
    let elapsed = match is_close {
        true => Value::Time(middle),
        false => Value::Between(least, most),
    };
    let parallel = Cell::from(profile.parallelism(phase).map(Value::Ratio));
    Some((elapsed.into(), parallel.estimated_if(!is_close)))
}

fn with_folded(columns: Columns<&Stats>, rows: usize) -> Table {
    match columns.table() {
        table if rows == 0 || table.rows.is_empty() => table,
        table => {
            let all = table.rows.len() + rows;
            table.out_of(all).with_footer(&folded(rows), &[])
        }
    }
}

impl<'a> PhaseTables<'a> {
    /// The tables that follow the main one. Most profiles have rows for only some of them.
    pub fn side_tables(&self) -> [Table; 7] {
        let phases = Vec::from_iter(self.profile.phases());
        self.side_tables_of(&phases, self.stacked())
    }

    /// The same tables, for one phase of the call tree.
    pub fn side_tables_of_one(&self, phase: &'a Stats) -> [Table; 7] {
        self.side_tables_of(&[phase], [phase].into_iter())
    }

    fn side_tables_of(
        &self,
        all: &[&'a Stats],
        stacked: impl Iterator<Item = &'a Stats>,
    ) -> [Table; 7] {
        let all = || all.iter().copied();
        let named = || all().filter(|phase| phase.name().contains(self.selection.name));
        [
            self.lengths(stacked),
            self.with_omitted_calls(all()),
            self.causes(all()),
            self.spans(all()),
            self.futures(named()),
            self.values(
                named(),
                ("Counters", "counter"),
                Stats::counter,
                ("sum", Values::sum),
            ),
            self.values(
                named(),
                ("Gauges", "gauge"),
                Stats::gauge,
                ("last", Values::last),
            ),
        ]
    }

    fn named(
        &self,
        title: &str,
        heading: &str,
        rows: impl IntoIterator<Item = &'a Stats>,
    ) -> Columns<&'a Stats> {
        let names = Table::of(title, rows).column(heading, Stats::name);
        names.link(|row| self.link(row.name()))
    }

    fn lengths(&self, phases: impl Iterator<Item = &'a Stats>) -> Table {
        let [mut shown, rest] = self.chosen(phases, Order::Total);
        shown.retain(|phase| phase.elapsed().is_some() || phase.percentile(0.0).is_some());
        let length = |it: &Stats, time: Option<Duration>| {
            Cell::from(time).estimated_if(it.untimed_calls() > 0)
        };
        let mut columns = self
            .named("Lengths of calls", "phase", shown)
            .column("elapsed", |it| {
                elapsed_and_parallel(self.profile, it).unzip().0
            })
            .column("parallel", |it| {
                elapsed_and_parallel(self.profile, it).unzip().1
            })
            .column("min", |it| length(it, it.min()));
        for (heading, percent) in [("p50", 50.0), ("p90", 90.0), ("p99", 99.0)] {
            columns = columns.column(heading, |it| length(it, it.percentile(percent)));
        }
        with_folded(columns.column("max", |it| length(it, it.max())), rest.len())
    }

    /// The true totals of phases for which the call tree lacks some calls, or all of them.
    fn with_omitted_calls(&self, phases: impl Iterator<Item = &'a Stats>) -> Table {
        let [shown, rest] = self.chosen(
            phases.filter(|it| it.omitted_time().is_some()),
            Order::Total,
        );
        let title = "Phases with their short calls, which the trace does not list";
        let columns = self
            .named(title, "phase, with its short calls", shown)
            .column("calls", calls)
            .column("total", |it| it.total_time().wall())
            .column("not in the tree", |it| {
                it.omitted_time().map(|time| time.wall())
            });
        with_folded(columns, rest.len())
    }

    /// The phases that waited for over 1% of their time, or that took many page faults.
    pub fn causes(&self, phases: impl Iterator<Item = &'a Stats>) -> Table {
        let of = |phase: &Stats| phase.causes().unwrap_or_default();
        let stands_out = |phase: &&Stats| {
            let waited = of(phase).blocked().saturating_add(of(phase).preempted());
            waited > phase.self_time().wall() / 100 || of(phase).page_faults() >= MANY_FAULTS
        };
        let marked =
            |it, figure: fn(Causes) -> Cell| figure(of(it)).estimated_if(of(it).is_estimated());
        let [shown, rest] = self.chosen(phases.filter(stands_out), Order::SelfTime);
        let all = shown.len() + rest.len();
        self.named("Why it waited", "why it waited", shown)
            .column("waiting", |it| {
                Cell::from(it.self_time().waiting()).estimated_if(it.is_cpu_estimated())
            })
            .column("blocked", |it| marked(it, |causes| causes.blocked().into()))
            .column("pre-empted", |it| {
                marked(it, |causes| causes.preempted().into())
            })
            .column("page faults", |it| {
                marked(it, |causes| causes.page_faults().into())
            })
            .column("major", |it| of(it).major_page_faults())
            .bar("blocked", |it| of(it).blocked())
            .bar("pre-empted", |it| of(it).preempted())
            .table()
            .out_of(all)
    }

    fn spans(&self, phases: impl Iterator<Item = &'a Stats>) -> Table {
        let [shown, rest] = self.chosen(phases.filter_map(Stats::spans), Order::Total);
        let columns = self
            .named(
                "Spans, which overlap other phases",
                "span (overlaps)",
                shown,
            )
            .column("calls", calls)
            .column("total", |it| self.wall(it.total_time().wall(), false));
        let columns = self
            .with_parts_of_time(columns, |it| (it.total_time(), Some(it)))
            .column("p50", |it| it.percentile(50.0))
            .column("p99", |it| it.percentile(99.0))
            .column("max", Stats::max);
        with_folded(columns, rest.len())
    }

    fn futures(&self, phases: impl Iterator<Item = &'a Stats>) -> Table {
        let ages = |phase: &'a Stats| {
            let pending = self.profile.runs().iter().flat_map(Run::pending_futures);
            pending.filter(|it| it.0 == phase.name()).map(|it| it.1)
        };
        self.named(
            "Futures",
            "future",
            phases.filter(|it| it.polls().is_some() || ages(it).next().is_some()),
        )
        .column("polls", |it| it.polls().map(Stats::count))
        .column("poll p50", |it| it.polls()?.percentile(50.0))
        .column("p99", |it| it.polls()?.percentile(99.0))
        .column("max", |it| it.polls()?.max())
        .column("wake p99", |it| it.wake_delays()?.percentile(99.0))
        .column("max", |it| it.wake_delays()?.max())
        .column("pending", |it| ages(it).count())
        .column("oldest", |it| ages(it).max())
        .table()
    }

    /// The table of counters or of gauges, which differ in the values that they show and in one column.
    fn values(
        &self,
        phases: impl Iterator<Item = &'a Stats>,
        (title, heading): (&str, &str),
        values: fn(&Stats) -> Option<Values>,
        (column, figure): (&str, fn(&Values) -> i64),
    ) -> Table {
        self.named(title, heading, phases.filter(|it| values(it).is_some()))
            .column("times", |it| Some(values(it)?.count()))
            .column(column, |it| Some(figure(&values(it)?)))
            .column("mean", |it| Some(Value::Decimal(values(it)?.mean(), 1)))
            .column("min", |it| values(it)?.min())
            .column("max", |it| values(it)?.max())
            .table()
    }
}
