//! The jobs of a make that no `-j` runs at once: the lines of one recipe, and all the jobs of a makefile
//! that has `.NOTPARALLEL`. They look independent from outside, so the makefile has to say which they are.

use crate::capture::follow::Observed;
use crate::capture::rebuilds::Makefile;
use crate::records::ProcessRecord;
use itertools::Itertools;

/// Puts each such group among `jobs`, which are in the order of their starts, in a pool of one.
pub fn add_pools(records: &mut [ProcessRecord], make: &Observed, jobs: &[(usize, &Observed)]) {
    if jobs.len() < 2 {
        return;
    }
    let makefile = Makefile::read(&make.arguments(), &make.folder);
    let grouped = jobs.iter().filter_map(|&(index, job)| {
        let group = match makefile.is_not_parallel {
            true => 0,
            false => makefile.recipe_that_compiles(&job.arguments())?,
        };
        Some((group, index))
    });
    for (group, members) in grouped.into_group_map() {
        // The makefile's conditions are not evaluated, so what was seen has the last word.
        let mut pairs = members.iter().tuple_windows();
        if members.len() > 1 && pairs.all(|(&a, &b)| records[a].end_ns() <= records[b].start_ns) {
            for member in members {
                records[member].pool = Some([group, 1]);
            }
        }
    }
}
