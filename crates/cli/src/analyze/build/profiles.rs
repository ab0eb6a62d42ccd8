//! Finding the process of a build that wrote each profile, such as those of the GCC plugin, and
//! adding up the profiles of one step.

use crate::analyze::processes::{Process, passes};
use crate::records::BuildRecord;
use indexmap::IndexSet;
use itertools::Itertools;
use std::time::Duration;
use timevar::Profile;

/// The runtime reads the time of day for itself, so its start can differ a little from the build's.
const CLOCK_SLACK_NS: u64 = 100_000_000;

/// The self times of each profile's phases. To keep a large build small, a phase is left out of a
/// profile of which it is under a two-hundredth.
#[derive(Default)]
pub struct SelfTimes {
    names: IndexSet<String>,
    /// By the index of the profile: the indexes of names, each with its nanoseconds.
    of_profiles: Vec<Box<[(usize, u64)]>>,
}

impl SelfTimes {
    pub fn add(&mut self, profile: &Profile) {
        let least = profile.total_time().wall() / 200;
        let kept = passes(profile)
            .filter(|it| it.self_time().wall() >= least)
            .map(|it| {
                let known = self.names.get_index_of(it.name());
                let name = known.unwrap_or_else(|| self.names.insert_full(it.name().into()).0);
                (name, it.self_time().wall().as_nanos() as u64)
            });
        let kept = kept.collect();
        self.of_profiles.push(kept);
    }

    /// The phase with the most self time over all of `profiles`, and that time.
    pub fn slowest(&self, profiles: &[usize]) -> Option<(Duration, String)> {
        let all = profiles.iter().flat_map(|&it| &self.of_profiles[it]);
        let sums = (all.copied().into_grouping_map()).reduce(|sum, _, ns| sum.saturating_add(ns));
        let (ns, name) = sums
            .into_iter()
            .map(|(name, ns)| (ns, &self.names[name]))
            .max()?;
        Some((Duration::from_nanos(ns), name.clone()))
    }
}

/// Pairs each of `profiled` that is of this build with its index among the build's processes. A long
/// build uses a process id many times, so the profile must also have begun while the process lived.
pub fn attach<'a>(build: &BuildRecord, profiled: &'a [Process]) -> Vec<(usize, &'a Process)> {
    if profiled.is_empty() {
        return Vec::new();
    }
    let processes = build.processes.iter().enumerate();
    let by_pid = processes.into_group_map_by(|(_, process)| process.pid);
    let process_of = |profile: &'a Process| {
        let start = build.time_at(profile.start_unix_ns)?;
        // Of the programs that one process ran, the profile is that of the last.
        let (index, _) = by_pid
            .get(&Some(profile.pid?))?
            .iter()
            .rfind(|(_, process)| {
                process.start_ns.saturating_sub(CLOCK_SLACK_NS) <= start
                    && start <= process.end_ns().saturating_add(CLOCK_SLACK_NS)
            })?;
        Some((*index, profile))
    };
    profiled.iter().filter_map(process_of).collect()
}
