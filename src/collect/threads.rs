//! The collector's totals for each live thread, and for ended threads grouped by name. Grouping
//! keeps memory flat in a program that starts threads without end.

use crate::fold::{CauseTotals, Ledger, RunTotals, Scale};
use crate::record::SharedLane;
use crate::time::Nanos;
use std::collections::BTreeMap;
use timevar_profile::raw::{MAX_THREAD_NAMES, Measured, OTHER_THREADS, ThreadRecord};

/// Hands out the numbers that tell a run's threads, and its groups of threads, apart.
#[derive(Default)]
pub(super) struct ThreadNumbers(u64);

impl ThreadNumbers {
    pub fn take_next(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }
}

#[derive(Default)]
pub(super) struct LiveThread {
    pub number: u64,
    pub ledger: Ledger,
    /// Each phase that was open at the last snapshot, with the nanoseconds since it began.
    pub open: Vec<(u32, u64)>,
    /// When that was, from the start of the run.
    pub seen: Nanos,
    /// The causes of a wait that was still going on then.
    pub open_causes: CauseTotals,
    /// As last published. It never goes down, whichever of its two sources it comes from.
    run_queue: Option<Nanos>,
}

impl LiveThread {
    pub fn new(number: u64) -> Self {
        Self {
            number,
            ..Self::default()
        }
    }

    pub fn record(&mut self, lane: &SharedLane) -> ThreadRecord {
        let measured = lane.threads.measured();
        let run_queue = (measured != Measured::Wall).then(|| lane.run_queue_time());
        self.run_queue = run_queue
            .flatten()
            .map(|it| it.max(self.run_queue.unwrap_or_default()));
        ThreadRecord {
            id: self.number,
            name: lane.threads.common_name().unwrap_or(OTHER_THREADS.into()),
            count: lane.threads.count(),
            finished: false,
            measured,
            has_causes: lane.threads.has_causes(),
            run_queue_ns: self.run_queue.map(|time| time.0),
            seen_ns: self.seen.0,
            open: self.open.clone(),
            rows: self.ledger.rows().to_vec(),
        }
    }
}

struct ThreadGroup {
    number: u64,
    ledger: Ledger,
    threads: u64,
    /// It is unknown if any one thread's is.
    run_queue: Option<Nanos>,
}

/// By their name, by how much of their time was measured, and by whether its causes were.
#[derive(Default)]
pub(super) struct EndedThreads(BTreeMap<(String, (Measured, bool)), ThreadGroup>);

impl EndedThreads {
    /// Adds the totals of the threads that have used `lane` to the group of their name.
    pub fn add(
        &mut self,
        (ledger, lane): (Ledger, &SharedLane),
        numbers: &mut ThreadNumbers,
        run: &mut RunTotals,
    ) {
        let measured = (lane.threads.measured(), lane.threads.has_causes());
        let has_room = |key: &_| self.0.len() < MAX_THREAD_NAMES || self.0.contains_key(key);
        let named = lane.threads.common_name().map(|name| (name, measured));
        let key = named
            .filter(has_room)
            .unwrap_or((OTHER_THREADS.into(), measured));
        let group = self.0.entry(key).or_insert_with(|| ThreadGroup {
            number: numbers.take_next(),
            ledger: Ledger::default(),
            threads: 0,
            run_queue: Some(Nanos::ZERO),
        });
        let both = group.run_queue.zip(lane.run_queue_time());
        group.run_queue = both.map(|(earlier, more)| earlier + more);
        group.threads += lane.threads.count();
        group.ledger.merge(ledger, lane.limits.nodes, run);
    }

    /// Brings each group's rows up to date, and returns them.
    pub fn publish(&mut self, scale: Scale, run: &mut RunTotals) -> Vec<ThreadRecord> {
        let records = self.0.iter_mut().map(|((name, measured), group)| {
            group.ledger.publish(scale, run);
            ThreadRecord {
                id: group.number,
                name: name.clone(),
                count: group.threads,
                finished: true,
                measured: measured.0,
                has_causes: measured.1,
                run_queue_ns: group.run_queue.map(|time| time.0),
                rows: group.ledger.rows().to_vec(),
                ..ThreadRecord::default()
            }
        });
        records.collect()
    }
}
