//! A process can hold two copies of the runtime, such as a Rust program's own and the one in the ITT
//! collector. Each writes a run, and both count the whole life of a thread that they share. This
//! module finds how much time was counted twice in that way, so that totals can leave it out.

use crate::run::Run;
use crate::time::Time;
use std::collections::HashMap;

/// The time that `runs` count more than once. Threads are matched by process and name, and the
/// copy that saw the most of a thread is taken to have seen all that the others did.
pub(crate) fn seen_twice(runs: &[Run]) -> Time {
    let mut by_process: HashMap<_, Vec<&Run>> = HashMap::new();
    for run in runs.iter().filter(|run| run.process.is_some()) {
        by_process.entry(&run.process).or_default().push(run);
    }
    let mut times: HashMap<_, HashMap<_, Time>> = HashMap::new();
    for run in by_process
        .into_values()
        .filter(|runs| runs.len() > 1)
        .flatten()
    {
        for thread in &run.threads {
            *times
                .entry((&run.process, &thread.name))
                .or_default()
                .entry(&run.id)
                .or_default() += thread.time();
        }
    }
    let excess = |by_run: HashMap<_, Time>| {
        let longest = by_run
            .values()
            .copied()
            .max_by_key(|time| (time.wall, time.cpu()))
            .unwrap_or_default();
        by_run.into_values().sum::<Time>().saturating_sub(longest)
    };
    times.into_values().map(excess).sum()
}
