//! A profile's rows, added up over runs and threads by the names of their phases.

use super::{Coverage, Overlap, Run, Section, Stats, Stretch, ThreadRecord, Time, Under};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) struct Summary {
    /// In the order that they were first named.
    pub phases: Vec<Stats>,
    /// Each path comes before the paths within it.
    pub paths: Vec<Stats>,
    /// Its self time is the unattributed time, and its total the whole.
    pub root: Stats,
}

struct Path {
    phase: usize,
    parent: usize,
    children: Vec<usize>,
    stats: Stats,
}

const ROOT: usize = 0;

#[derive(Default)]
struct Summing {
    phases: Vec<(Stats, Vec<Stretch>)>,
    phase_by_name: HashMap<Arc<str>, usize>,
    /// Parents come first.
    paths: Vec<Path>,
    path_by_edge: HashMap<(usize, usize), usize>,
}

impl Summary {
    pub fn of(runs: &[Run]) -> Self {
        let mut summing = Summing::default();
        let mut root = Stats::default();
        root.name = "(unattributed)".into();
        summing.paths.push(Path { phase: 0, parent: ROOT, children: Vec::new(), stats: root });
        for run in runs {
            let phases = summing.add_phases(run);
            run.threads.iter().for_each(|thread| summing.add_thread(thread, &phases));
        }
        let root = &mut summing.paths[ROOT].stats;
        root.self_time = root.self_time.saturating_sub(seen_twice(runs));
        summing.finish(runs.iter().all(|run| run.window_ns.0 == 0))
    }
}

/// Time that more than one copy of the runtime saw, on threads that they shared.
fn seen_twice(runs: &[Run]) -> Time {
    let mut by_process: BTreeMap<_, Vec<&Run>> = BTreeMap::new();
    for run in runs.iter().filter(|run| run.process.is_some()) {
        by_process.entry(&run.process).or_default().push(run);
    }
    let mut times: BTreeMap<_, BTreeMap<_, Time>> = BTreeMap::new();
    for run in by_process.into_values().filter(|runs| runs.len() > 1).flatten() {
        for thread in &run.threads {
            *times.entry((&run.process, &thread.name)).or_default().entry(&run.id).or_default() +=
                thread.time();
        }
    }
    let excess = |by_run: BTreeMap<_, Time>| {
        let longest = by_run.values().copied().max_by_key(|time| time.wall).unwrap_or_default();
        by_run.into_values().sum::<Time>().saturating_sub(longest)
    };
    times.into_values().map(excess).sum()
}

impl Summing {
    fn add_phases(&mut self, run: &Run) -> HashMap<u32, usize> {
        let on_one_axis = |Stretch { start, end, least, most }| {
            [start.saturating_add(run.start_unix_ns), end.saturating_add(run.start_unix_ns), least, most]
        };
        let mut indexes = HashMap::with_capacity(run.phases.len());
        for (&id, record) in &run.phases {
            let index = *self.phase_by_name.entry(record.name.clone()).or_insert_with(|| {
                let mut stats = Stats::default();
                (stats.name, stats.group) = (record.name.clone(), record.group.clone());
                self.phases.push((stats, Vec::new()));
                self.phases.len() - 1
            });
            self.phases[index].1.extend(record.coverage.stretches().map(on_one_axis).map(Stretch::from));
            indexes.insert(id, index);
        }
        indexes
    }

    fn add_thread(&mut self, thread: &ThreadRecord, phases: &HashMap<u32, usize>) {
        let mut paths = vec![ROOT; thread.rows.len()];
        for (index, row) in thread.rows.iter().enumerate() {
            let phase = phases[&row.phase];
            let count = |misuse: &mut u64| *misuse = misuse.saturating_add(row.sums.count);
            match row.parent {
                Under::Section(Section::Thread) => self.paths[ROOT].stats.add(row, thread.measured),
                Under::Section(Section::LeftOpen) => count(&mut self.phases[phase].0.left_open),
                Under::Section(Section::NotOpen) => count(&mut self.phases[phase].0.not_open),
                Under::Row(parent) => {
                    paths[index] = self.path(paths[parent as usize], phase);
                    self.paths[paths[index]].stats.add(row, thread.measured);
                }
            }
        }
    }

    fn path(&mut self, parent: usize, phase: usize) -> usize {
        *self.path_by_edge.entry((parent, phase)).or_insert_with(|| {
            let (mut stats, named, index) = (Stats::default(), &self.phases[phase].0, self.paths.len());
            (stats.name, stats.group) = (named.name.clone(), named.group.clone());
            stats.depth = if parent == ROOT { 0 } else { self.paths[parent].stats.depth + 1 };
            self.paths[parent].children.push(index);
            self.paths.push(Path { phase, parent, children: Vec::new(), stats });
            index
        })
    }

    /// Gives each path its total, and drops those in which nothing happened.
    fn add_up_paths(&mut self) {
        for index in (0..self.paths.len()).rev() {
            let mut children = std::mem::take(&mut self.paths[index].children);
            children.retain(|&child| {
                !(self.paths[child].stats.is_empty() && self.paths[child].children.is_empty())
            });
            children.sort_by_key(|&child| self.paths[child].phase);
            let within: Time = children.iter().map(|&child| self.paths[child].stats.total_time).sum();
            let path = &mut self.paths[index];
            (path.children, path.stats.total_time) = (children, path.stats.self_time + within);
        }
    }

    fn finish(mut self, has_elapsed: bool) -> Summary {
        self.add_up_paths();
        let mut paths = Vec::with_capacity(self.paths.len());
        let (mut open, mut times_open) = (vec![ROOT], vec![0u32; self.phases.len()]);
        let mut to_visit: Vec<usize> = self.paths[ROOT].children.iter().rev().copied().collect();
        while let Some(index) = to_visit.pop() {
            let Path { phase, parent, .. } = self.paths[index];
            while let Some(closed) = open.pop_if(|path| *path != parent) {
                times_open[self.paths[closed].phase] -= 1;
            }
            let (stats, whole) = (std::mem::take(&mut self.paths[index].stats), &mut self.phases[phase].0);
            whole.add_path(&stats);
            if times_open[phase] == 0 {
                whole.total_time += stats.total_time;
            }
            times_open[phase] += 1;
            open.push(index);
            to_visit.extend(self.paths[index].children.iter().rev());
            paths.push(stats);
        }
        let with_elapsed = |(mut stats, stretches): (Stats, Vec<Stretch>)| {
            let mut coverage = Coverage::default();
            coverage.extend(stretches, Overlap::Possible);
            let ((least, most), total) = (coverage.bounds(), stats.total_time.wall);
            stats.elapsed_ns =
                (has_elapsed && !coverage.is_empty()).then(|| (least.min(total), most.min(total)));
            stats
        };
        let phases =
            self.phases.into_iter().filter(|(stats, _)| !stats.is_empty()).map(with_elapsed).collect();
        Summary { phases, paths, root: std::mem::take(&mut self.paths[ROOT].stats) }
    }
}
