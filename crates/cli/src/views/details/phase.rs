//! What is known of one phase or one sampled function, in a whole profile or in one process or thread.

use crate::views::links;
use itertools::Itertools;
use std::cmp::Reverse;
use std::time::Duration;
use timevar_document::{Cell, Document, Link, Table, Value};
use timevar_profile::report::units::{ProcessOfUnit, shown_name, with_process};
use timevar_profile::report::{PhaseTables, Selection};
use timevar_profile::{Function, Profile, Stats, UnitRecord, Wait};

/// The length of a list of functions, lines or waits.
const ROWS: usize = 30;

/// The first rows of `table` that have `text` in the column with this key.
fn rows_where(title: &str, table: &Table, key: &str, text: &str) -> Table {
    let at = table.columns.iter().position(|it| it.key == key);
    let is_text = |cell: &Cell| matches!(&cell.value, Value::Text(it) if **it == *text);
    let rows = (table.rows.iter()).filter(|row| at.is_some_and(|at| is_text(&row.cells[at])));
    let some = Table {
        title: title.into(),
        columns: table.columns.clone(),
        rows: rows.clone().take(ROWS).cloned().collect(),
        bar_parts: table.bar_parts.clone(),
        ..Table::default()
    };
    some.out_of(rows.count())
}

/// Each name once, with the sum of its times. The longest is first.
fn summed<'a>(times: impl Iterator<Item = (&'a str, Duration)>) -> Vec<(&'a str, Duration)> {
    let sums = (times.into_grouping_map()).reduce(|sum, _, time| sum.saturating_add(time));
    (sums.into_iter().sorted_by_key(|it| (Reverse(it.1), it.0))).collect()
}

pub struct Phases<'a> {
    profile: &'a Profile,
    tables: PhaseTables<'a>,
    /// Where the phases are. Links to other phases stay within it.
    place: Link,
    units: Vec<&'a UnitRecord>,
    functions: Table,
    waits: (Table, Vec<Wait>),
}

impl<'a> Phases<'a> {
    pub fn of(profile: &'a Profile, units: Vec<&'a UnitRecord>, place: Link) -> Self {
        let tables = PhaseTables::of(profile, Selection::default()).within(place.clone());
        let mut functions = tables.functions(0.0);
        // The phase is the place's own, and the lines are a click away.
        for column in &mut functions.columns {
            if column.is_optional || column.heading == "in phase" {
                column.heading.clear();
            }
        }
        Self {
            functions,
            waits: (tables.waits(0.0), profile.waits()),
            profile,
            tables,
            place,
            units,
        }
    }

    fn find(&self, name: &str) -> Option<&'a Stats> {
        self.profile.phases().iter().find(|it| it.name() == name)
    }

    /// Its row of the table of phases. One that is only a span or a counter has none.
    pub fn row(&self, title: &str, name: &str) -> Option<Table> {
        self.profile.paths().iter().find(|it| it.name() == name)?;
        Some(self.tables.only(title, self.find(name)?))
    }

    pub fn units_in(&self, name: &str, most: usize, process: ProcessOfUnit) -> Table {
        let parts = self.units.iter().filter_map(|&unit| {
            let part = unit.phases().iter().find(|it| it.name() == name)?;
            (!part.self_time().is_zero()).then_some((unit, part))
        });
        let parts = parts.sorted_by_key(|(_, part)| Reverse(part.self_time()));
        let columns = Table::of_first("The time of the slowest units in this phase", parts, most)
            .column("unit", |(unit, _)| shown_name(unit.name()))
            .column("in this phase", |(_, it)| {
                Cell::from(it.self_time()).estimated_if(it.is_estimated())
            })
            .column("in all", |(unit, _)| unit.time().wall())
            .column("share", |(unit, it)| {
                Cell::share(it.self_time(), unit.time().wall())
            });
        with_process(columns, |(unit, _)| process(unit)).table()
    }

    /// The slowest units whose kind is this phase.
    pub fn units_of_kind(&self, name: &str, most: usize, process: ProcessOfUnit) -> Table {
        let units = self.units.iter().copied().filter(|it| it.kind() == name);
        let units = units.k_smallest_by_key(most, |it| Reverse(it.time().wall()));
        let mut kinds = self.profile.units().iter().map(|it| it.whole());
        let all = kinds.find(|it| it.name() == name).map_or(0, Stats::count);
        let tables = self.tables.clone().roomy();
        let title = "The slowest units of this kind that were kept";
        (tables.single_units(title, "unit", units.collect(), process)).out_of(all)
    }

    fn holders(&self, name: &str) -> Table {
        let waits = (self.waits.1.iter()).filter(|it| *it.phase == *name);
        let waits = waits.filter(|it| !it.holder_phase.is_empty());
        let is_estimated = waits.clone().any(|it| !it.is_marked);
        let holders = summed(waits.map(|it| (&*it.holder_phase, it.time())));
        Table::of_first("The phases that held what it waited for", holders, ROWS)
            .column("phase", |it| it.0)
            .column("time", |it| Cell::from(it.1).estimated_if(is_estimated))
            .link(|it| self.place.clone().part(it.0))
            .table()
    }

    /// What it waited for and what ran in it, and then its lengths and its other figures.
    pub fn inside(&self, name: &str) -> Vec<Table> {
        let (functions, waits) = (&self.functions, &self.waits.0);
        let mut tables = vec![
            rows_where("What it waited for", waits, "phase", name),
            self.holders(name),
            rows_where("Who waited for its locks", waits, "holder_phase", name),
            rows_where("The functions that ran in it", functions, "phase", name),
        ];
        let side = self.find(name).map(|it| self.tables.side_tables_of_one(it));
        tables.extend(side.into_iter().flatten());
        tables.retain(|it| !it.rows.is_empty());
        tables
    }
}

/// `parts` has the function's figures in each phase.
pub fn of_function(name: &str, parts: &[Function]) -> Document {
    let estimate = |time: Duration| Cell::from(time).estimated_if(true);
    let phases = Table::of_first("The phases that it ran in", parts, ROWS)
        .column("phase", |it| &it.phase)
        .column("self CPU", |it| estimate(it.self_time))
        .column("total", |it| estimate(it.total_time))
        .link(|it| Link::named(&it.phase));
    let lines = parts.iter().flat_map(|it| &it.lines);
    let lines = lines.map(|((file, line), time)| (format!("{file}:{line}"), *time));
    let lines = Vec::from_iter(lines);
    let by_self_time = |title, heading, times| {
        Table::of_first(title, summed(Vec::into_iter(times)), ROWS)
            .column(heading, |it| it.0)
            .column("self CPU", |it| estimate(it.1))
            .bar("self CPU", |it| it.1)
    };
    let lines = lines.iter().map(|it| (&*it.0, it.1)).collect();
    let callers = parts.iter().flat_map(|it| &it.callers).copied().collect();
    links::place(name, None).with([
        phases.table(),
        by_self_time("Its hottest lines", "line", lines).table(),
        by_self_time("Its callers", "function", callers)
            .link(|it| links::to(links::FUNCTION, it.0))
            .table(),
    ])
}
