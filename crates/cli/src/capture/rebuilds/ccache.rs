//! Whether ccache hit or missed, told from the processes that it started. Its own counters are
//! shared with every other build on the machine.

use crate::capture::follow::Observed;
use std::collections::HashMap;

fn compiles(process: &Observed) -> bool {
    let arguments = super::arguments_of(process);
    let has = |flag: &str| arguments.iter().any(|it| it == flag);
    (has("-c") || has("-S")) && !has("-E")
}

/// Whether it hit, by the index of each ccache that was asked for a compile and succeeded.
pub fn outcomes(processes: &[Observed]) -> HashMap<usize, bool> {
    let mut outcomes = HashMap::new();
    for (index, process) in processes.iter().enumerate() {
        let parents = process.parent.and_then(|it| outcomes.get_mut(&it));
        if let Some(is_hit) = parents {
            *is_hit &= !compiles(process);
        } else if process.executable.ends_with("ccache")
            && process.status.is_some_and(|it| it.success())
            && compiles(process)
        {
            outcomes.insert(index, true);
        }
    }
    outcomes
}
