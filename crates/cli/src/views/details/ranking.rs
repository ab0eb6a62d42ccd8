//! The processes that spent the most time on each name, and the room for listing them.

use crate::views::Request;
use std::collections::HashMap;
use std::time::Duration;
use timevar_document::{Cell, Link, Table};

/// The most processes that are kept for one name.
const LONGEST_LIST: usize = 200;
const SHORTEST_LIST: usize = 3;

#[derive(Default)]
pub struct Ranking {
    /// How many processes had the name, and their time in it.
    count: usize,
    total: Duration,
    is_estimated: bool,
    /// Times with the index of their process. The longest is first.
    longest: Vec<(Duration, usize)>,
}

impl Ranking {
    pub fn count(&self) -> usize {
        self.count
    }

    /// `process` gives the name that a process has in the column `heading`, and the way to it.
    pub fn table(
        &self,
        [title, heading]: [&str; 2],
        most: usize,
        process: impl Fn(usize) -> (String, Link),
    ) -> Table {
        Table::of(title, self.longest.iter().take(most))
            .column(heading, |it| process(it.1).0)
            .column("time", |it| {
                Cell::from(it.0).estimated_if(self.is_estimated)
            })
            .column("share", |it| {
                Cell::share(it.0, self.total).estimated_if(self.is_estimated)
            })
            .bar("time", |it| it.0)
            .link(|it| process(it.1).1)
            .table()
            .out_of(self.count)
    }
}

/// By name.
#[derive(Default)]
pub struct Rankings(HashMap<String, Ranking>);

impl Rankings {
    pub fn add(&mut self, name: &str, process: usize, time: Duration, is_estimated: bool) {
        let ranking = self.0.entry(name.into()).or_default();
        ranking.count += 1;
        ranking.total = ranking.total.saturating_add(time);
        ranking.is_estimated |= is_estimated;
        let at = ranking.longest.partition_point(|other| other.0 >= time);
        ranking.longest.insert(at, (time, process));
        ranking.longest.truncate(LONGEST_LIST);
    }

    pub fn get(&self, name: &str) -> Option<&Ranking> {
        self.0.get(name)
    }
}

/// The rows that all lists of one sort share. Places are made in the order of the rows that lead to
/// them, so the costliest get long lists, and the rest short ones.
pub struct Allowance {
    left: usize,
    longest: usize,
}

impl Allowance {
    pub fn of(rows: usize, request: Request) -> Self {
        let usual = if request.shows_all {
            usize::MAX
        } else {
            LONGEST_LIST
        };
        Self {
            left: usual.max(rows),
            longest: request.selection.top.unwrap_or(usual),
        }
    }

    /// How many of its `wanted` rows a list gets.
    pub fn take(&mut self, wanted: usize) -> usize {
        let rows = wanted.min(self.longest).min(self.left.max(SHORTEST_LIST));
        self.left = self.left.saturating_sub(rows);
        rows
    }
}
