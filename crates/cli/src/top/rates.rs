//! How much of each second each phase is using now, added up over running processes.

use std::collections::BTreeMap;
use std::time::Duration;
use timevar::{Causes, Profile};

/// All but `p99` are per second, so a `cpu` of 2 is two busy cores.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub calls: f64,
    pub cpu: Option<f64>,
    pub waiting: Option<f64>,
    /// The parts of `waiting`.
    pub blocked: Option<f64>,
    pub preempted: Option<f64>,
    pub page_faults: Option<f64>,
    /// In some process, those three were shared out among calls too short to tell apart.
    pub are_causes_estimated: bool,
    /// The worst of any process.
    pub p99: Option<Duration>,
    /// In some process, the times rest on samples of a hot path.
    pub is_estimated: bool,
    /// In some process, the calls are too short to time well.
    pub is_too_short: bool,
}

impl Rates {
    fn add_causes(&mut self, causes: Causes, seconds: f64) {
        let add = |sum: &mut Option<f64>, more: f64| *sum.get_or_insert(0.0) += more / seconds;
        add(&mut self.blocked, causes.blocked().as_secs_f64());
        add(&mut self.preempted, causes.preempted().as_secs_f64());
        add(&mut self.page_faults, causes.page_faults() as f64);
        self.are_causes_estimated |= causes.is_estimated();
    }
}

/// The name of an order, and the figure that it sorts by, largest first.
type Order = (&'static str, fn(&Rates) -> Option<f64>);

pub const ORDERS: [Order; 5] = [
    ("CPU", |rates| rates.cpu),
    ("waiting", |rates| rates.waiting),
    ("calls", |rates| Some(rates.calls)),
    ("p99", |rates| rates.p99.map(|p99| p99.as_secs_f64())),
    ("name", |_| None),
];

/// Adds up each process's latest interval. If `is_flat`, the keys are single phases, with their
/// self time. Otherwise they are call paths, with the time of the phases inside.
pub fn add_up<'a>(
    intervals: impl Iterator<Item = &'a Profile>,
    is_flat: bool,
) -> BTreeMap<Vec<&'a str>, Rates> {
    let mut all: BTreeMap<_, Rates> = BTreeMap::new();
    for interval in intervals {
        let seconds = interval.elapsed().as_secs_f64().max(1e-9);
        let add = |sum: &mut Option<f64>, time: Option<Duration>| {
            if let Some(time) = time {
                *sum.get_or_insert(0.0) += time.as_secs_f64() / seconds;
            }
        };
        let mut path = Vec::new();
        for row in if is_flat {
            interval.phases()
        } else {
            interval.paths()
        } {
            path.truncate(row.depth());
            path.push(row.name());
            let rates = all.entry(path.clone()).or_default();
            let time = if is_flat {
                row.self_time()
            } else {
                row.total_time()
            };
            add(&mut rates.cpu, time.cpu());
            add(&mut rates.waiting, time.waiting());
            rates.is_estimated |=
                row.untimed_calls() > 0 || (is_flat && row.is_self_time_estimated());
            rates.is_too_short |= row.is_too_short_to_time();
            rates.calls += row.count() as f64 / seconds;
            // The polls of a future have no recorded lengths, so the span of its whole life is used.
            let of_spans = || interval.phase(row.name())?.spans()?.percentile(99.0);
            rates.p99 = rates.p99.max(row.percentile(99.0).or_else(of_spans));
            // A row has the causes of its self time, and those count in every path around it too.
            for length in 1..=path.len() {
                if let Some((causes, rates)) = row.causes().zip(all.get_mut(&path[..length])) {
                    rates.add_causes(causes, seconds);
                }
            }
        }
    }
    all
}
