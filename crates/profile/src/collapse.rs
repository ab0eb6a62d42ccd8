//! Adding many runs up into one, whose size does not depend on how many there were.
//!
//! Invariant: every total of the sum equals the sum of the runs' totals, so a counter that is
//! published from an archive of runs never goes down.

use crate::code::CodeBuilder;
use crate::copies::seen_twice;
use crate::raw::{MAX_SLOWEST, MAX_THREAD_NAMES, OTHER_THREADS, random_id, rank, rank_within_kind};
use crate::raw::{Measured, Overlap, PhaseRecord, Row, Section, ThreadRecord, Under};
use crate::run::Run;
use crate::waits::WaitTotals;
use std::collections::HashMap;
use std::sync::Arc;

/// How many units of each kind the sum keeps, by each of the two measures.
const SLOWEST_OF_KIND: usize = 10;

/// Threads share a record only if the same things were measured of them. A figure of the record is
/// then true of every thread that it stands for, and none has to be dropped.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct ThreadGroup {
    name: String,
    measured: Measured,
    has_run_queue: bool,
    has_causes: bool,
}

impl ThreadGroup {
    pub fn of(thread: &ThreadRecord, name: &str) -> Self {
        Self {
            name: name.into(),
            measured: thread.measured,
            has_run_queue: thread.run_queue_ns.is_some(),
            has_causes: thread.has_causes,
        }
    }
}

/// The sum of those of the two that were measured.
fn sum_of_known(ours: Option<u64>, theirs: Option<u64>) -> Option<u64> {
    ours.into_iter().chain(theirs).reduce(u64::saturating_add)
}

/// The sum so far, with indexes into it.
#[derive(Default)]
pub(crate) struct RunSum {
    pub run: Run,
    phases: HashMap<Arc<str>, u32>,
    threads: HashMap<ThreadGroup, usize>,
    /// For each thread of the sum, the index of the row with a given parent and phase.
    rows: Vec<HashMap<(Under, u32), u32>>,
}

/// The sum of `runs`, which must not be empty, and must be ordered by start.
pub(crate) fn collapse(runs: &[Run]) -> Run {
    let first = &runs[0];
    let common = |field: fn(&Run) -> &String| {
        if runs.iter().all(|run| field(run) == field(first)) {
            field(first).clone()
        } else {
            String::new()
        }
    };
    // Runs that have no time of day are ordered first. If there are any, the sum has none either.
    let offset = |run: &Run| {
        if first.has_start() {
            run.start_unix_ns - first.start_unix_ns
        } else {
            0
        }
    };
    let edges = || {
        runs.iter()
            .map(|run| [run.window_ns.0, run.window_ns.1].map(|ns| ns.saturating_add(offset(run))))
    };
    let run = Run {
        id: random_id(),
        program: common(|run| &run.program),
        host: common(|run| &run.host),
        start_unix_ns: first.start_unix_ns,
        window_ns: (
            edges().map(|edges| edges[0]).min().unwrap_or(0),
            edges().map(|edges| edges[1]).max().unwrap_or(0),
        ),
        labels: first.labels.clone(),
        clock: first.clock.clone(),
        finished: true,
        stands_for: runs.iter().map(Run::count).fold(0, u64::saturating_add),
        replaces: runs.iter().map(|run| run.id.clone()).collect(),
        ..Run::default()
    };
    let mut all = RunSum {
        run,
        ..RunSum::default()
    };
    for run in runs {
        all.add(run, offset(run));
    }
    let mut code: Option<CodeBuilder> = None;
    for samples in runs.iter().flat_map(|run| &run.code) {
        code.get_or_insert_default().merge(samples);
    }
    all.run.code = code.map(|builder| builder.code.into());
    all.run.waits = WaitTotals::from_iter(runs.iter().flat_map(|run| &run.waits)).rows();
    // The sum no longer says which runs shared a process, so time that two of them both saw has to
    // be taken out of the unattributed time now.
    let mut twice = seen_twice(runs);
    let roots = all
        .run
        .threads
        .iter_mut()
        .flat_map(|thread| &mut thread.rows);
    for root in roots.filter(|row| row.parent == Under::Section(Section::Thread)) {
        Arc::make_mut(root).sums.cancel_time(&mut twice);
    }
    all.run
}

impl RunSum {
    /// `offset_ns` is how long after the start of the sum `run` started.
    fn add(&mut self, run: &Run, offset_ns: u64) {
        self.run
            .labels
            .retain(|key, value| run.labels.get(key) == Some(value));
        self.run.health.add(&run.health);
        self.run.user_time_only |= run.user_time_only;
        self.run.assumed_rate |= run.assumed_rate;
        self.run.throttled_ns = sum_of_known(self.run.throttled_ns, run.throttled_ns);
        for note in &run.notes {
            if !self.run.notes.contains(note) {
                self.run.notes.push(note.clone());
            }
        }
        for unit in &run.slowest_units {
            rank(&mut self.run.slowest_units, unit, MAX_SLOWEST);
        }
        for unit in &run.slowest_by_kind {
            rank_within_kind(&mut self.run.slowest_by_kind, unit, SLOWEST_OF_KIND);
        }
        let mut id_of = |record: &PhaseRecord| {
            let next = self.phases.len() as u32;
            *self.phases.entry(record.name.clone()).or_insert(next)
        };
        let ids: HashMap<u32, u32> = run
            .phases
            .iter()
            .map(|(&id, record)| (id, id_of(record)))
            .collect();
        for (id, record) in &run.phases {
            let parent = record.parent.and_then(|parent| ids.get(&parent).copied());
            let blank = || {
                Arc::new(PhaseRecord {
                    parent,
                    coverage: Default::default(),
                    occupancy: Default::default(),
                    ..PhaseRecord::clone(record)
                })
            };
            let ours = Arc::make_mut(self.run.phases.entry(ids[id]).or_insert_with(blank));
            ours.idle |= record.idle;
            ours.coverage.extend(
                record
                    .coverage
                    .stretches()
                    .map(|stretch| stretch.later_by(offset_ns)),
                Overlap::Possible,
            );
        }
        for (phase, calls) in &run.omitted_calls {
            self.run
                .omitted_calls
                .entry(ids[phase])
                .or_default()
                .add(calls);
        }
        for thread in &run.threads {
            self.add_thread(thread, &thread.name, &ids);
        }
    }

    /// Adds a thread to the sum's threads of this `name`, and gives their index. `phases` maps the
    /// phase ids of the thread's run to those of the sum.
    pub fn add_thread(
        &mut self,
        thread: &ThreadRecord,
        name: &str,
        phases: &HashMap<u32, u32>,
    ) -> usize {
        let has_room =
            |key: &_| self.threads.len() < MAX_THREAD_NAMES || self.threads.contains_key(key);
        let key = Some(ThreadGroup::of(thread, name))
            .filter(has_room)
            .unwrap_or_else(|| ThreadGroup::of(thread, OTHER_THREADS));
        let at = *self.threads.entry(key).or_insert_with_key(|group| {
            let id = self.rows.len();
            self.run.threads.push(ThreadRecord {
                id: id as u64,
                name: group.name.clone(),
                measured: group.measured,
                has_causes: group.has_causes,
                finished: true,
                ..Default::default()
            });
            self.rows.push(HashMap::new());
            id
        });
        let (ours, mut places) = (
            &mut self.run.threads[at],
            Vec::with_capacity(thread.rows.len()),
        );
        ours.count = ours.count.saturating_add(thread.count);
        ours.run_queue_ns = sum_of_known(ours.run_queue_ns, thread.run_queue_ns);
        for row in &thread.rows {
            let parent = match row.parent {
                Under::Row(parent) => Under::Row(places[parent as usize]),
                section => section,
            };
            let place = *self.rows[at]
                .entry((parent, phases[&row.phase]))
                .or_insert_with(|| {
                    ours.rows.push(Row::new(parent, phases[&row.phase]).into());
                    ours.rows.len() as u32 - 1
                });
            Arc::make_mut(&mut ours.rows[place as usize]).merge(row);
            places.push(place);
        }
        at
    }
}
