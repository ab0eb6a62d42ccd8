//! Finding the process of a build that wrote each profile, such as those of the GCC plugin.

use crate::analyze::processes::Process;
use crate::records::BuildRecord;
use itertools::Itertools;

/// The runtime reads the time of day for itself, so its start can differ a little from the build's.
const CLOCK_SLACK_NS: u64 = 100_000_000;

/// Pairs each of `profiled` that is of this build with its index among the build's processes. A long
/// build uses a process id many times, so the profile must also have begun while the process lived.
pub fn attach<'a>(build: &BuildRecord, profiled: &'a [Process]) -> Vec<(usize, &'a Process)> {
    let Some(build_start) = build.start_unix_ns.filter(|_| !profiled.is_empty()) else {
        return Vec::new();
    };
    let processes = build.processes.iter().enumerate();
    let by_pid = processes.into_group_map_by(|(_, process)| process.pid);
    let process_of = |profile: &'a Process| {
        let start = profile.start_unix_ns.checked_sub(build_start)?;
        let (index, _) = by_pid
            .get(&Some(profile.pid?))?
            .iter()
            .find(|(_, process)| {
                process.start_ns.saturating_sub(CLOCK_SLACK_NS) <= start
                    && start <= process.end_ns().saturating_add(CLOCK_SLACK_NS)
            })?;
        Some((*index, profile))
    };
    profiled.iter().filter_map(process_of).collect()
}
