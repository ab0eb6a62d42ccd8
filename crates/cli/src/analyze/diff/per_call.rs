//! A service's trial, as it would have been with the usual traffic of all trials.
//!
//! Invariant: each phase of the traffic is scaled by itself. So two trials whose calls cost the same
//! get the same figures, however many calls they had and in whatever mix. What a call does within
//! it is scaled with it, so a request that makes more queries costs more.

use super::traffic::Traffic;
use super::trial::{By, Figures, Row, Rows, Trial, time_of};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;
use timevar::Stats;

/// Lengths are kept within 5%, so a total that is this much above their sum holds something more.
const BEYOND_LENGTHS: f64 = 1.1;

/// The calls that a row's time is divided among.
#[derive(Clone, Default)]
pub struct Divisor {
    pub calls: f64,
    /// The phases that those are calls of.
    pub phases: BTreeSet<String>,
}

impl Divisor {
    fn add(&mut self, phase: &str, calls: f64) {
        if self.phases.insert(phase.into()) {
            self.calls += calls;
        }
    }
}

/// What turns the figures at the usual traffic into those of one call.
#[derive(Default)]
pub struct Divisors {
    pub total: Divisor,
    pub rows: BTreeMap<String, Divisor>,
}

/// How long the calls of a path took, each from its start to its end. `phase` is the path's phase.
fn length_of_calls(path: &Stats, phase: &Stats) -> Duration {
    let summed = path.total_time().wall();
    // A future is in the tree only while it is polled.
    if let Some(lives) = phase.spans().filter(|_| phase.polls().is_some()) {
        let calls = path.count() as f64 / lives.count().max(1) as f64;
        return lives.total_time().wall().mul_f64(calls);
    }
    // The total also has the time of other threads that worked for these calls.
    let (seconds, calls) = path.lengths().fold((0.0, 0.0), |sum, (length, calls)| {
        (
            sum.0 + length.as_secs_f64() * calls as f64,
            sum.1 + calls as f64,
        )
    });
    let by_lengths = seconds / calls * path.count() as f64;
    match by_lengths * BEYOND_LENGTHS < summed.as_secs_f64() {
        true => Duration::from_secs_f64(by_lengths),
        false => summed,
    }
}

/// Parts a call's paths into the busy ones, each with the idle time within it, and those that are in a
/// phase which the program has called idle.
fn without_idle_paths<'a>(
    subtree: &'a [Stats],
    trial: &Trial,
) -> (Vec<(&'a Stats, Duration)>, Vec<&'a Stats>) {
    let (mut busy, mut idle) = (Vec::<(&Stats, Duration)>::new(), Vec::new());
    let (mut open, mut idle_depth) = (Vec::<usize>::new(), None);
    for path in subtree {
        if idle_depth.is_some_and(|depth| path.depth() > depth) {
            idle.push(path);
            continue;
        }
        open.truncate(path.depth() - subtree[0].depth());
        let is_idle = !open.is_empty() && trial.declared_idle.contains(path.name());
        idle_depth = is_idle.then_some(path.depth());
        if is_idle {
            idle.push(path);
            for &at in &open {
                busy[at].1 = busy[at].1.saturating_add(path.total_time().wall());
            }
        } else {
            open.push(busy.len());
            busy.push((path, Duration::ZERO));
        }
    }
    (busy, idle)
}

/// Gives the rows of the phases within the traffic, and sets the trial's total and its rows aside.
fn scale_phases(trial: &mut Trial, traffic: &Traffic, divisors: &mut Divisors) -> Rows {
    let parts = traffic.parts_of(trial);
    let phases = trial.profile.phases().iter();
    let phases = HashMap::<_, _>::from_iter(phases.map(|it| (it.name(), it)));
    let (mut rows, mut aside, mut total) = (Rows::default(), Rows::default(), Row::ABSENT);
    let mut others = [&parts.around[..], &parts.apart, &parts.spans].concat();
    for (name, &usual) in &traffic.shared {
        let factor = usual / parts.count(name).max(1) as f64;
        divisors.total.add(name, usual);
        for subtree in parts.calls.get(&**name).into_iter().flatten() {
            let (busy, idle) = without_idle_paths(subtree, trial);
            others.extend(idle);
            let mut open = Vec::new();
            for (path, idle_within) in busy {
                open.truncate(path.depth() - subtree[0].depth());
                // A recursive call is already in the length of the call around it.
                let phase = (phases.get(path.name())).filter(|_| !open.contains(&path.name()));
                let length = phase.map_or(Duration::ZERO, |it| length_of_calls(path, it));
                let figures = Figures {
                    elapsed: Some(length.saturating_sub(idle_within)),
                    ..time_of(path).into()
                };
                let figures = figures.times(factor);
                rows.add(path.name(), figures, Some(path.count()));
                let divisor = divisors.rows.entry(path.name().into()).or_default();
                divisor.add(name, usual);
                match open.is_empty() {
                    true => total.add(figures, Some(path.count())),
                    false => total.add(figures.without_length(), Some(0)),
                }
                open.push(path.name());
            }
        }
    }
    for path in others.iter().filter(|it| !time_of(it).wall().is_zero()) {
        aside.add(path.name(), time_of(path), Some(path.count()));
    }
    (trial.total, trial.calls, trial.aside) = (total.time, total.count, aside);
    rows
}

/// Scales each function as its phase was scaled, and drops those outside the traffic.
fn scale_functions(trial: &mut Trial, scaled: &Rows, divisors: &mut Divisors) {
    let cpu = |figures: Figures| figures.cpu.unwrap_or(figures.wall).as_secs_f64();
    let mut functions = BTreeMap::new();
    for (name, mut function) in std::mem::take(&mut trial.functions) {
        let phase = trial.profile.phase(&function.phase);
        if let Some((phase, row)) = phase.zip(scaled.get(&function.phase)) {
            let factor = cpu(row.time) / cpu(phase.self_time().into()).max(f64::MIN_POSITIVE);
            let seconds = function.time.as_secs_f64() * factor;
            function.time = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            let divisor = divisors.rows[&function.phase].clone();
            divisors.rows.insert(name.clone(), divisor);
            functions.insert(name, function);
        }
    }
    trial.functions = functions;
}

/// Scales each row by its own count, and sets aside those that some trial lacks.
fn scale_units(trials: &mut [&mut Trial], divisors: &mut Divisors) {
    let names = trials.iter().flat_map(|trial| trial.rows.keys().cloned());
    for name in BTreeSet::from_iter(names) {
        let counts = trials
            .iter()
            .map(|it| it.rows.row(&name).count.unwrap_or(0));
        let counts = Vec::from_iter(counts.map(|count| count as f64));
        let usual = counts.iter().sum::<f64>() / counts.len() as f64;
        for (trial, count) in trials.iter_mut().zip(&counts) {
            let Some(mut row) = trial.rows.remove(&name) else {
                continue;
            };
            if counts.contains(&0.0) {
                trial.aside.insert(name.clone(), row);
            } else {
                row.time.elapsed = Some(row.time.wall);
                row.time = row.time.times(usual / count);
                trial.rows.insert(name.clone(), row);
            }
        }
        let divisor = divisors.rows.entry(name.clone()).or_default();
        divisor.add(&name, usual);
    }
}

/// Scales the figures of all trials to the usual traffic.
pub fn scale(trials: &mut [&mut Trial], traffic: &Traffic, by: By) -> Divisors {
    let mut divisors = Divisors::default();
    for trial in trials.iter_mut() {
        let phases = scale_phases(trial, traffic, &mut divisors);
        scale_functions(trial, &phases, &mut divisors);
        if by != By::Phase {
            trial.aside.clear();
        }
        match by {
            By::Phase => trial.rows = phases,
            By::Function => trial.make_rows_of_functions(),
            // These are scaled once the counts of all trials are known.
            By::Kind | By::Unit => {}
            By::Role | By::File | By::Step | By::Header | By::Template => {
                let factor = divisors.total.calls / trial.calls.unwrap_or(0).max(1) as f64;
                for (name, row) in trial.rows.iter_mut() {
                    (row.time, row.time.elapsed) = (row.time.times(factor), None);
                    divisors.rows.insert(name.clone(), divisors.total.clone());
                }
            }
        }
    }
    if matches!(by, By::Kind | By::Unit) {
        scale_units(trials, &mut divisors);
    }
    divisors
}
