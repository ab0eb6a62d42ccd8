//! Where a list of the slowest units stops being complete.
//!
//! Each run keeps only its own slowest. So a unit that one run did not keep can be slower than one
//! that another did.

use crate::raw::{Section, Under};
use crate::{Profile, Run, UnitRecord};
use std::time::Duration;
use timevar_document::Table;

/// A length from a histogram is nearer than this factor to the true one.
const ROUNDING: f64 = 1.07;

/// The most that a unit which the run did not keep can have taken.
fn longest_not_kept(run: &Run) -> Option<Duration> {
    let rows = run.threads.iter().flat_map(|thread| &thread.rows);
    let kinds = rows.filter(|row| row.parent == Under::Section(Section::Unit));
    let all = kinds.map(|row| row.sums.count).fold(0, u64::saturating_add);
    let quickest = run.slowest_units.last()?.time().wall();
    (all > run.slowest_units.len() as u64).then_some(quickest)
}

/// The index of the first of `listed` that may be quicker than a unit which was not kept.
fn first_gap(listed: &[&UnitRecord], profile: &Profile) -> Option<usize> {
    let not_kept = profile.runs().iter().filter_map(longest_not_kept).max()?;
    // A sum of runs and a window no longer know what their parts left out, but their histograms do.
    let lengths = Vec::from_iter(profile.units().iter().flat_map(|it| it.whole().lengths()));
    let kept = profile.slowest_units();
    listed.iter().position(|unit| {
        let time = unit.time().wall();
        let slower = lengths.iter().filter(|it| it.0.div_f64(ROUNDING) > time);
        let slower = slower.map(|it| it.1).fold(0, u64::saturating_add);
        time < not_kept || slower > kept.partition_point(|it| it.time().wall() > time) as u64
    })
}

/// `table` has an outermost row for each of `listed`, which come slowest first.
pub(super) fn with_gap_marked(table: Table, listed: &[&UnitRecord], profile: &Profile) -> Table {
    let mut units = (0..table.rows.len()).filter(|&at| table.rows[at].depth == 0);
    let Some(at) = first_gap(listed, profile).and_then(|gap| units.nth(gap)) else {
        return table;
    };
    let mut table = table.with_footer("(from here on, slower units may not have been kept)", &[]);
    table.rows[at..].rotate_right(1);
    table
}
