//! The numbers that a table's rows are sorted by and its bars are drawn from.
//!
//! Digits do not compress, and they would be half of a large build's page. So a bar is in whole steps,
//! and most tables of details have ranks in the place of their values.

use itertools::Itertools;
use serde_json::Value as Json;
use timevar_document::{Row, Table};

/// The length of the longest bar in a table that has ranks.
const STEPS_OF_A_BAR: f64 = 200.0;

pub struct Figures {
    /// For each column, its different numbers from the smallest up. It is `None` if values are given.
    ranked: Option<Vec<Vec<f64>>>,
    longest_bar: f64,
}

impl Figures {
    pub fn of(table: &Table, is_detail: bool) -> Self {
        // The script looks an excerpt's values up in the tabs, and adds up those of a call tree.
        let is_call_tree = table.columns.iter().any(|it| it.heading == "self")
            && table.rows.iter().any(|it| it.depth > 0);
        let numbers = |at: usize| {
            let numbers = table.rows.iter().filter_map(|row| row.cells[at].number());
            numbers.sorted_by(f64::total_cmp).dedup().collect()
        };
        let bars = table.rows.iter().map(|row| row.bar.iter().sum());
        Self {
            ranked: (is_detail && !table.is_excerpt && !is_call_tree)
                .then(|| (0..table.columns.len()).map(numbers).collect()),
            longest_bar: bars.fold(f64::MIN_POSITIVE, f64::max),
        }
    }

    pub fn value(&self, row: &Row, column: usize) -> Json {
        match (&self.ranked, row.cells[column].number()) {
            (Some(ranked), Some(it)) => ranked[column].partition_point(|&other| other < it).into(),
            (_, number) => number.into(),
        }
    }

    pub fn bar(&self, row: &Row) -> Option<Json> {
        let part = |&length: &f64| match self.ranked {
            Some(_) => Json::from((length / self.longest_bar * STEPS_OF_A_BAR).round() as u64),
            None => length.into(),
        };
        (!row.bar.is_empty()).then(|| row.bar.iter().map(part).collect())
    }
}
