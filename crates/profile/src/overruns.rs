//! A check of phases that were declared as parts of another: the parts should not take longer than
//! the whole. If they do, they overlapped, or ran while the whole was not running.

use crate::raw::{Row, Section, Under};
use crate::run::Run;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// For each thread, each phase whose spans were shorter than those of its parts, and by how much.
pub(crate) fn of_run(run: &Run) -> impl Iterator<Item = (&str, Duration)> {
    run.threads.iter().flat_map(move |thread| {
        let spans = || {
            thread
                .rows
                .iter()
                .filter(|row| row.parent == Under::Section(Section::Span))
        };
        let wall = |row: &Arc<Row>| row.sums.time(thread.measured).wall();
        let mut parts: HashMap<u32, Duration> = HashMap::new();
        for (parent, row) in spans().filter_map(|row| Some((run.ancestors(row.phase).next()?, row)))
        {
            *parts.entry(parent).or_default() += wall(row);
        }
        spans()
            .filter(|whole| whole.sums.count > 0)
            .filter_map(move |whole| {
                let excess = parts.get(&whole.phase)?.checked_sub(wall(whole))?;
                // Rows are rounded, and are converted from ticks at slightly different rates,
                // so a tiny excess proves nothing.
                (excess > wall(whole) / 10_000 + Duration::from_micros(1))
                    .then(|| (&*run.phases[&whole.phase].name, excess))
            })
    })
}
