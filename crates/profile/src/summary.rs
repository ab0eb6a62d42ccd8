//! Adds a profile's rows up over runs and threads, into a call tree and a table of phases. Phases of
//! different runs are the same phase if they have the same name.
//!
//! Invariants: the self times of all paths and the unattributed time add up to the whole, unless two
//! copies of the runtime saw the same time. A recursive phase's total counts each instant once.

use crate::copies::seen_twice;
use crate::crew::{Crew, Member};
use crate::raw::ThreadRecord;
use crate::raw::sort_by_key;
use crate::raw::{BUILT_IN, LABELS_NAME, POLLS_NAME, WAKE_DELAYS_NAME};
use crate::raw::{Coverage, Overlap, Stretch};
use crate::raw::{Measured, OmittedCalls, Section, Sums, Under};
use crate::run::Run;
use crate::stats::Stats;
use crate::time::Time;
use crate::units::UnitStats;
use crate::values::Values;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// Every phase, in the order that they were first named.
    pub table: Vec<Stats>,
    /// Those of the table that have figures.
    pub phases: Vec<Stats>,
    pub units: Vec<UnitStats>,
    /// The units that passed the user's filter.
    pub selected_units: Vec<UnitStats>,
    /// Each path comes before the paths within it.
    pub paths: Vec<Stats>,
    /// One for each path.
    pub crews: Vec<Crew>,
    /// Its self time is the unattributed time, and its total the whole.
    pub root: Stats,
}

#[derive(Default)]
struct Phase {
    stats: Stats,
    stretches: Vec<Stretch>,
    omitted: OmittedCalls,
    /// The phases that this one is declared a part of, from the innermost outwards.
    ancestors: Vec<usize>,
    /// Its declared parts ran while it was not open, and were put under it in the tree. Its total
    /// then includes time that its coverage lacks, so it has no elapsed time.
    has_implied_paths: bool,
}

#[derive(Default)]
struct UnitKind {
    whole: Option<Stats>,
    size: Option<Values>,
    phases: BTreeMap<usize, Stats>,
}

struct Path {
    phase: usize,
    parent: usize,
    children: Vec<usize>,
    stats: Stats,
    crew: Crew,
}

const ROOT: usize = 0;

fn is_built_in(name: &str) -> bool {
    BUILT_IN.contains(&name) || name.starts_with(LABELS_NAME)
}

fn is_about_polls(name: &str) -> bool {
    [POLLS_NAME, WAKE_DELAYS_NAME].contains(&name)
}

#[derive(Default)]
struct SummaryBuilder {
    phases: Vec<Phase>,
    /// All units, and then the selected ones, by the index of their kind's phase.
    units: [BTreeMap<usize, UnitKind>; 2],
    phase_by_name: HashMap<Arc<str>, usize>,
    /// A path comes after its parent.
    paths: Vec<Path>,
    /// By the parent path and the phase.
    path_by_edge: HashMap<(usize, usize), usize>,
    threads: usize,
}

impl Summary {
    pub fn of(runs: &[Run]) -> Self {
        let mut builder = SummaryBuilder::default();
        let root = Stats::named("(unattributed)".into(), "default".into());
        builder.paths.push(Path {
            phase: 0,
            parent: ROOT,
            children: Vec::new(),
            stats: root,
            crew: Crew::default(),
        });
        for run in runs {
            let phases = builder.add_phases(run);
            for thread in &run.threads {
                builder.add_thread(thread, &phases, run);
            }
        }
        let root = &mut builder.paths[ROOT].stats;
        let (twice, unattributed) = (seen_twice(runs), root.self_time);
        // Time that two copies of the runtime both saw is taken out of the unattributed time first.
        // Any that remains was inside a phase in both copies, and comes only out of the whole.
        let in_both = twice.saturating_sub(unattributed);
        if twice.wall > 0 {
            root.self_time = unattributed.saturating_sub(twice);
        }
        let mut summary = builder.finish(
            runs.iter()
                .all(|run| run.window_ns.0 == 0 && run.has_start()),
        );
        if in_both.wall > 0 {
            summary.root.total_time = summary.root.total_time.saturating_sub(in_both);
        }
        summary.judge_shares(runs);
        summary
    }

    fn judge_shares(&mut self, runs: &[Run]) {
        /// The watchdog looks no more often than this.
        const LEAST_LOOK_NS: f64 = 1e6;
        if self.paths.iter().all(|path| path.untimed_calls() == 0) {
            return;
        }
        let sum = |of: fn(&Run) -> u64| runs.iter().map(|run| of(run) as f64).sum::<f64>();
        let look_ns = sum(|run| run.health.looked_ns) / sum(|run| run.health.looks).max(1.0);
        let whole = self.root.total_time;
        let whole_ns = whole.cpu().unwrap_or(whole.wall()).as_nanos() as f64;
        let threads = runs.iter().flat_map(|run| &run.threads);
        let queued_ns: f64 = threads.filter_map(|it| Some(it.run_queue_ns? as f64)).sum();
        let rows = [&mut self.table, &mut self.phases, &mut self.paths];
        for row in rows.into_iter().flatten().chain([&mut self.root]) {
            row.judge_share(whole_ns, look_ns.max(LEAST_LOOK_NS), queued_ns);
        }
    }
}

impl SummaryBuilder {
    /// Adds the run's phases to the table. Gives a map from the run's ids to indexes in the table.
    fn add_phases(&mut self, run: &Run) -> HashMap<u32, usize> {
        let mut indexes = HashMap::with_capacity(run.phases.len());
        for (&id, record) in &run.phases {
            let index = *self
                .phase_by_name
                .entry(record.name.clone())
                .or_insert_with(|| {
                    self.phases.push(Phase {
                        stats: Stats::named(record.name.clone(), record.group.clone()),
                        ..Phase::default()
                    });
                    self.phases.len() - 1
                });
            let on_one_axis = record
                .coverage
                .stretches()
                .map(|stretch| stretch.later_by(run.start_unix_ns));
            self.phases[index].stretches.extend(on_one_axis);
            if let Some(calls) = run.omitted_calls.get(&id) {
                self.phases[index].omitted.add(calls);
            }
            indexes.insert(id, index);
        }
        for (&id, record) in &run.phases {
            let phase = &mut self.phases[indexes[&id]];
            phase.stats.is_declared |= record.declared;
            phase.stats.short_name = phase.stats.short_name.take().or(record.short_name.clone());
            if let Some(parent) = run
                .ancestors(id)
                .next()
                .filter(|_| phase.ancestors.is_empty())
            {
                phase.stats.parent = Some(run.phases[&parent].name.clone());
                phase.ancestors = run.ancestors(id).map(|above| indexes[&above]).collect();
            }
        }
        indexes
    }

    fn add_thread(&mut self, thread: &ThreadRecord, phases: &HashMap<u32, usize>, run: &Run) {
        let mut paths = vec![ROOT; thread.rows.len()];
        let (mut is_helper, sections) = (vec![false; thread.rows.len()], thread.sections());
        self.threads += 1;
        let member = Member::of(run, thread, &sections, self.threads);
        for (index, (row, section)) in thread.rows.iter().zip(sections).enumerate() {
            let phase = phases[&row.phase];
            let stats = &mut self.phases[phase].stats;
            match (section, row.parent) {
                (Section::Thread, Under::Section(_)) => {
                    self.paths[ROOT].stats.add(row, thread.measured);
                    self.paths[ROOT].stats.note_causes(Some(thread.has_causes));
                }
                (Section::Thread, Under::Row(parent)) => {
                    paths[index] = self.path_below_declared_parents(paths[parent as usize], phase);
                    let Path {
                        stats: path, crew, ..
                    } = &mut self.paths[paths[index]];
                    let time = row.sums.time(thread.measured);
                    is_helper[index] = is_helper[parent as usize] || row.sums.count == 0;
                    // A window keeps the rows of threads that did nothing in it.
                    if time.wall > 0 || run.window_ns.0 == 0 {
                        let threads = run.phases[&row.phase].occupancy.threads;
                        crew.add((row, is_helper[index]), time, member, threads);
                    }
                    path.add(row, thread.measured);
                    path.note_causes(Some(thread.has_causes));
                    path.clock_read_ns = path.clock_read_ns.max(run.clock.read_ns);
                }
                (Section::LeftOpen, _) => {
                    stats.left_open = stats.left_open.saturating_add(row.sums.count)
                }
                (Section::NotOpen, _) => {
                    stats.not_open = stats.not_open.saturating_add(row.sums.count)
                }
                (Section::Counter, _) => stats.counter = Values::merged(stats.counter, row.values),
                (Section::Gauge, _) => stats.gauge = Values::merged(stats.gauge, row.values),
                _ if row.sums == Sums::default() && row.values.is_none() => {}
                (Section::WallSpan, Under::Row(future)) if is_about_polls(stats.name()) => {
                    let is_polls = stats.name() == POLLS_NAME;
                    let future =
                        &mut self.phases[phases[&thread.rows[future as usize].phase]].stats;
                    let blank = future.blank();
                    let figures = if is_polls {
                        &mut future.polls
                    } else {
                        &mut future.wake_delays
                    };
                    (figures.get_or_insert_with(|| blank.into()))
                        .add_overlapping(row, Measured::Wall);
                }
                (Section::Span | Section::WallSpan, _) => {
                    let measured = if section == Section::Span {
                        thread.measured
                    } else {
                        Measured::Wall
                    };
                    let blank = stats.blank();
                    stats
                        .spans
                        .get_or_insert_with(|| blank.into())
                        .add_overlapping(row, measured);
                }
                (Section::Unit | Section::SelectedUnit, under) => {
                    let kinds = &mut self.units[usize::from(section == Section::SelectedUnit)];
                    let Under::Row(kind) = under else {
                        let whole = &mut kinds.entry(phase).or_default().whole;
                        let whole = whole.get_or_insert_with(|| stats.blank());
                        whole.add_overlapping(row, thread.measured);
                        whole.note_causes(Some(thread.has_causes));
                        continue;
                    };
                    let kind = kinds
                        .entry(phases[&thread.rows[kind as usize].phase])
                        .or_default();
                    kind.size = Values::merged(kind.size, row.values);
                    if row.values.is_none() {
                        kind.phases
                            .entry(phase)
                            .or_insert_with(|| stats.blank())
                            .add_overlapping(row, Measured::Wall);
                    }
                }
            }
        }
    }

    /// The path of `phase` under `parent`. If `phase` is declared a part of phases that are not
    /// open around it, paths for those are put in between.
    fn path_below_declared_parents(&mut self, mut parent: usize, phase: usize) -> usize {
        let ancestors = self.phases[phase].ancestors.clone();
        let around = || {
            std::iter::successors(Some(parent), |&path| Some(self.paths[path].parent))
                .take_while(|&path| path != ROOT)
        };
        let missing = ancestors
            .iter()
            .take_while(|&&above| around().all(|path| self.paths[path].phase != above))
            .count();
        for &above in ancestors[..missing].iter().rev() {
            self.phases[above].has_implied_paths = true;
            parent = self.path(parent, above);
        }
        self.path(parent, phase)
    }

    /// The path of `phase` directly under `parent`, which is added if it is new.
    fn path(&mut self, parent: usize, phase: usize) -> usize {
        *self.path_by_edge.entry((parent, phase)).or_insert_with(|| {
            let (mut stats, index) = (self.phases[phase].stats.blank(), self.paths.len());
            stats.depth = if parent == ROOT {
                0
            } else {
                self.paths[parent].stats.depth + 1
            };
            self.paths[parent].children.push(index);
            self.paths.push(Path {
                phase,
                parent,
                children: Vec::new(),
                stats,
                crew: Crew::default(),
            });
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
            sort_by_key(&mut children, |&child| self.paths[child].phase);
            let within: Time = children
                .iter()
                .map(|&child| self.paths[child].stats.total_time)
                .sum();
            let path = &mut self.paths[index];
            (path.children, path.stats.total_time) = (children, path.stats.self_time + within);
        }
    }

    /// Flattens the tree depth first, and adds each path to its phase on the way.
    fn finish(mut self, has_elapsed: bool) -> Summary {
        self.add_up_paths();
        let (mut paths, mut crews) = (Vec::with_capacity(self.paths.len()), Vec::new());
        let (mut open, mut times_open) = (vec![ROOT], vec![0u32; self.phases.len()]);
        let mut to_visit: Vec<usize> = self.paths[ROOT].children.iter().rev().copied().collect();
        while let Some(index) = to_visit.pop() {
            let Path { phase, parent, .. } = self.paths[index];
            while let Some(closed) = open.pop_if(|path| *path != parent) {
                times_open[self.paths[closed].phase] -= 1;
            }
            let stats = std::mem::take(&mut self.paths[index].stats);
            let whole = &mut self.phases[phase].stats;
            whole.add_path(&stats);
            if times_open[phase] == 0 {
                whole.total_time += stats.total_time;
            }
            times_open[phase] += 1;
            open.push(index);
            to_visit.extend(self.paths[index].children.iter().rev());
            paths.push(stats);
            crews.push(self.paths[index].crew);
        }
        let table = Vec::from_iter(
            self.phases
                .into_iter()
                .map(|phase| phase.finish(has_elapsed)),
        );
        let phases = table
            .iter()
            .filter(|stats| !stats.is_empty())
            .cloned()
            .collect();
        let finish = |kind: UnitKind| {
            Some(UnitStats {
                whole: kind.whole?,
                size: kind.size,
                phases: kind.phases.into_values().collect(),
            })
        };
        let [units, selected_units] = self
            .units
            .map(|kinds| kinds.into_values().filter_map(finish).collect());
        // A row such as `(laps)` that the runtime keeps for itself has no place in the table.
        let table = table
            .into_iter()
            .filter(|stats| !(stats.is_empty() && is_built_in(stats.name())))
            .collect();
        Summary {
            phases,
            table,
            paths,
            crews,
            units,
            selected_units,
            root: std::mem::take(&mut self.paths[ROOT].stats),
        }
    }
}

impl Phase {
    fn finish(self, has_elapsed: bool) -> Stats {
        let (mut stats, mut coverage) = (self.stats, Coverage::default());
        coverage.extend(self.stretches, Overlap::Possible);
        let ((least, most), total) = (coverage.bounds(), stats.total_time.wall);
        // Coverage has only the calls that were timed.
        let is_covered = !self.has_implied_paths && stats.untimed_calls() == 0;
        stats.elapsed_ns = (has_elapsed && is_covered && !coverage.is_empty())
            .then(|| (least.min(total), most.min(total)));
        if self.omitted.count > 0 {
            match &mut stats.spans {
                // The phase was never on a stack, so the calls that were omitted were spans too.
                Some(spans) if stats.sums == Sums::default() => spans.add_omitted(self.omitted),
                _ => stats.add_omitted(self.omitted),
            }
        }
        stats.adopt_span_figures();
        stats
    }
}
