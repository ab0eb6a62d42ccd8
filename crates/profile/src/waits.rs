//! What phases waited for, and who held it.
//!
//! A run has rows from two sources. A marked lock measures its waits. The sampler looks at sleeping
//! threads, and its rows only say how a phase's measured blocked time is to be shared.

use crate::Run;
use crate::fields::is_default;
use crate::raw::sort_by;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// Past this many rows, a new one keeps only its phase and its kind.
const MAX_ROWS: usize = 4096;

/// The time for which one phase waited for one thing, while one holder had it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Wait {
    /// The innermost phase of the thread that waited.
    pub phase: Arc<str>,
    /// `lock`, `condition`, `sleep`, `file`, `socket`, `pipe` or another word.
    pub kind: Arc<str>,
    /// The name of the lock or the file, if that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub object: Arc<str>,
    /// The innermost phase of whoever held the lock, if that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub holder_phase: Arc<str>,
    /// The name of the thread that held it, if that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub holder_thread: Arc<str>,
    /// A marked lock measured it. Otherwise it is an estimate.
    #[serde(skip_serializing_if = "is_default")]
    pub is_marked: bool,
    /// The time.
    pub ns: u64,
    /// The waits for a marked lock that it is a part of, or else the looks that it rests on.
    pub count: u64,
}

impl Wait {
    /// The kind of a wait for a lock.
    pub const LOCK: &str = "lock";
    /// The kind of the sampler's looks at a thread that waits for a marked lock, which has its own rows.
    pub const MARKED: &str = "marked";

    /// The time.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.ns)
    }
}

/// Adds waits up, within a fixed limit of memory.
#[derive(Clone, Debug, Default)]
pub struct WaitTotals(HashMap<Wait, [u64; 2]>);

/// A row without its figures, and those figures.
fn split(wait: &Wait) -> (Wait, [u64; 2]) {
    (
        Wait {
            ns: 0,
            count: 0,
            ..wait.clone()
        },
        [wait.ns, wait.count],
    )
}

impl WaitTotals {
    /// Adds to the row that differs from `wait` only in its figures.
    pub fn add(&mut self, wait: &Wait) {
        let (mut key, [ns, count]) = split(wait);
        if self.0.len() >= MAX_ROWS && !self.0.contains_key(&key) {
            (key.object, key.holder_phase, key.holder_thread) =
                ("(other)".into(), "".into(), "".into());
        }
        let sums = self.0.entry(key).or_default();
        *sums = [sums[0].saturating_add(ns), sums[1].saturating_add(count)];
    }

    pub(crate) fn subtract(&mut self, wait: &Wait) {
        let (key, [ns, count]) = split(wait);
        if let Some(sums) = self.0.get_mut(&key) {
            *sums = [sums[0].saturating_sub(ns), sums[1].saturating_sub(count)];
        }
    }

    /// The rows, longest first.
    pub fn rows(&self) -> Vec<Wait> {
        let row = |(key, &[ns, count]): (&Wait, &[u64; 2])| Wait {
            ns,
            count,
            ..key.clone()
        };
        let mut rows = Vec::from_iter(self.0.iter().map(row).filter(|it| it.ns > 0));
        sort_by(&mut rows, |a, b| b.ns.cmp(&a.ns).then_with(|| a.cmp(b)));
        rows
    }
}

impl<'a> FromIterator<&'a Wait> for WaitTotals {
    fn from_iter<I: IntoIterator<Item = &'a Wait>>(waits: I) -> Self {
        let mut totals = Self::default();
        waits.into_iter().for_each(|wait| totals.add(wait));
        totals
    }
}

fn add_run(totals: &mut WaitTotals, run: &Run) {
    let profile = run.profile();
    let mut looked = HashMap::<&str, f64>::new();
    for wait in run.waits.iter().filter(|it| !it.is_marked) {
        *looked.entry(&wait.phase).or_default() += wait.ns as f64;
    }
    let mut scales = HashMap::new();
    for phase in profile.phases().iter().chain([profile.unattributed()]) {
        if let Some((causes, looked)) = phase.causes().zip(looked.get(phase.name())) {
            // A wait that is still going on may have no cause yet, but it was looked at too.
            let asleep_ns = (phase.self_time.waiting_ns()).saturating_sub(causes.preempted_ns);
            // A small difference is only rounding, and must not take a wait past the time blocked.
            let is_explained = asleep_ns.saturating_sub(causes.blocked_ns) <= asleep_ns / 100;
            let shared_ns = match is_explained {
                true => causes.blocked_ns,
                false => asleep_ns,
            };
            scales.insert(phase.name(), shared_ns as f64 / looked);
        }
    }
    for wait in run.waits.iter().filter(|it| &*it.kind != Wait::MARKED) {
        let scale = scales.get(&*wait.phase).filter(|_| !wait.is_marked);
        let ns = scale.map_or(wait.ns, |scale| (wait.ns as f64 * scale) as u64);
        totals.add(&Wait { ns, ..wait.clone() });
    }
}

/// The waits of all runs, longest first, with the sampler's looks turned into times.
pub(crate) fn of(runs: &[Run]) -> Vec<Wait> {
    let mut totals = WaitTotals::default();
    for run in runs.iter().filter(|run| !run.waits.is_empty()) {
        add_run(&mut totals, run);
    }
    totals.rows()
}

#[cfg(test)]
mod tests {
    use crate::Profile;
    use serde_json::json;

    #[test]
    fn a_thread_whose_wait_has_no_cause_yet_takes_nothing_from_the_waits_of_others() {
        let thread = |id: u64, blocked_ns: u64| {
            let row =
                json!({"parent": "thread", "phase": 0, "wait_ns": 1000, "blocked_ns": blocked_ns});
            json!({"id": id, "name": "a", "count": 1, "measured": "user_and_system", "has_causes": true, "rows": [row]})
        };
        let look = |kind| json!({"phase": "(unattributed)", "kind": kind, "ns": 900, "count": 30});
        let run = json!({"id": "1", "program": "a", "host": "", "pid": 1, "start_unix_ns": 0,
            "window_ns": [0, 1000], "labels": {}, "health": {},
            "clock": {"name": "os", "hz": 1e9, "error": 0, "read_ns": 20},
            "phases": {"0": {"name": "(unattributed)", "group": "default"}},
            "threads": [thread(1, 1000), thread(2, 0)], "waits": [look("lock"), look("signal")]});
        let stored = json!({"format": "timevar-profile", "version": 1, "runs": [run]});
        let profile = Profile::from_json(&stored.to_string()).unwrap();
        let times = Vec::from_iter(profile.all_waits().iter().map(|it| it.ns));
        assert_eq!(times, [1000, 1000]);
    }
}
