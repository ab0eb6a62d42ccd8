//! A command does the same with timevar as without it: its status, its streams and its files.
//!
//! `ROWS=clang-19/,node/worker` runs only the rows whose names contain one of those texts.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
mod outcome;
mod place;
mod row;
mod table;
mod tools;

use place::Place;
use rayon::prelude::*;
use row::{Mode, Row};
use std::collections::BTreeSet;
use std::time::Duration;

/// A run that takes this long, plus a multiple of the time that it took alone, has hung.
const PATIENCE: Duration = Duration::from_secs(60);

/// Everything that is wrong with a row, each under a heading that names it.
fn faults(row: &Row) -> Vec<String> {
    let place = Place::new(row);
    let alone = place.run(None, 5 * PATIENCE);
    if let Err(why) = alone.is_as_intended(row) {
        return vec![format!("{}, without timevar: {why}", row.name)];
    }
    let fault_under = |&mode: &Mode| {
        let timed = place.run(Some(mode), PATIENCE + 20 * alone.wall);
        let mut lines = alone.differences(&timed, row, mode.keeps_files());
        let is_different = !lines.is_empty();
        let untimed = row.timed.iter().filter(|name| mode.can_time(name));
        let untimed = untimed.filter(|name| !is_different && !place.has_profile_of(name));
        lines.extend(untimed.map(|name| format!("no profile of {name} was stored")));
        if lines.is_empty() {
            return None;
        }
        if is_different {
            let again = place.run(None, 5 * PATIENCE);
            let own = alone.differences(&again, row, mode.keeps_files());
            lines.extend(own.iter().map(|it| format!("even without timevar, {it}")));
        } else {
            lines.push(format!("timevar said: {}", timed.report));
        }
        let (words, lines) = (mode.words().join(" "), lines.join("\n    "));
        Some(format!("{}, under `{words}`:\n    {lines}", row.name))
    };
    row.modes.iter().filter_map(fault_under).collect()
}

#[test]
fn every_command_does_as_it_does_without_timevar() {
    let mut rows = table::rows();
    let names = BTreeSet::from_iter(rows.iter().map(|row| &row.name));
    assert_eq!(names.len(), rows.len(), "two rows have the same name");
    if let Ok(filter) = std::env::var("ROWS") {
        rows.retain(|row| filter.split(',').any(|part| row.name.contains(part)));
        assert!(!rows.is_empty(), "no row's name contains {filter:?}");
    }
    tools::keep_runnable(&mut rows);
    tools::prepare(&rows);
    // The bridge hands out one row at a time, so that no core is left with all the slow ones.
    let found = rows.iter().par_bridge().map(faults);
    let mut found: Vec<_> = found.filter(|faults| !faults.is_empty()).collect();
    found.sort();
    assert!(
        found.is_empty(),
        "{} of {} rows fail. ROWS=NAME runs one again.\n\n{}\n",
        found.len(),
        rows.len(),
        found.concat().join("\n")
    );
}
