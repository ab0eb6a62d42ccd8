//! The calls that make up a service's traffic, and whether some trials are of a service at all.
//!
//! More calls are more traffic to a service, but more work for the same result to a batch job. The
//! figures alone cannot always tell the two apart, so a service needs some evidence.

use super::trial::Trial;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use timevar::{Stats, Time};

/// A phase is repeated if it has this many calls, and this many would fit in its process's life. The
/// loops of a pool's workers are many, but do not fit.
const REPEATS: u64 = 10;
/// A process that had nothing to do for this part of its life was waiting for work.
const IDLE_SHARE: f64 = 0.25;
/// Without other evidence, a service's outermost calls hold at least this part of its work, and its
/// other phases at most the second part. The rest is in no phase.
const OUTERMOST_SHARE: f64 = 0.8;
const MAX_OTHER_SHARE: f64 = 0.02;

/// Why some trials are taken to be of a service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// The user said so.
    Asked,
    /// A profile is of a part of its process's life.
    Running,
    /// Every trial spent much of its time between calls, doing nothing.
    Idle,
    /// Most of the work is in units, whose number differs.
    Units,
    /// The program does nothing but repeat its outermost calls, whose number differs.
    Repetition,
}

impl Evidence {
    /// Whether a batch job that has come to repeat its work more often would show it too.
    pub fn is_weak(self) -> bool {
        matches!(self, Self::Units | Self::Repetition)
    }
}

/// A call path, followed by all the paths within it.
type Subtree<'a> = &'a [Stats];

/// A trial's call tree, parted by how it stands to the traffic.
#[derive(Default)]
pub struct Parts<'a> {
    /// The calls of each phase of the traffic. One that is within another is a part of that one.
    pub calls: BTreeMap<&'a str, Vec<Subtree<'a>>>,
    /// The paths that enclose those calls, and the time in no phase.
    pub around: Vec<&'a Stats>,
    /// All other paths.
    pub apart: Vec<&'a Stats>,
    /// The other phases that have only spans, and so are in no path.
    pub spans: Vec<&'a Stats>,
}

/// The subtrees that `paths` consists of.
fn subtrees(paths: &[Stats]) -> impl Iterator<Item = Subtree<'_>> {
    let depth = paths.first().map(Stats::depth);
    paths.chunk_by(move |_, next| Some(next.depth()) > depth)
}

fn only_spans(trial: &Trial) -> impl Iterator<Item = &Stats> {
    let phases = trial.profile.phases().iter();
    phases.filter(|it| it.spans().is_some() && it.self_time().wall().is_zero())
}

fn is_unit(trial: &Trial, path: &Stats) -> bool {
    let mut kinds = trial.profile.units().iter();
    kinds.any(|kind| kind.whole().name() == path.name())
}

fn is_repeated(trial: &Trial, path: &Stats) -> bool {
    let length = path.total_time().wall().as_secs_f64() / path.count() as f64;
    path.count() >= REPEATS && length * REPEATS as f64 <= trial.longest_run.as_secs_f64()
}

fn only_waits(trial: &Trial, phase: &Stats) -> bool {
    trial.profile.idle_time(phase.name()) > phase.total_time().wall() / 2
}

/// The outermost units, and the outermost repeated phases that have no unit within them.
fn likely_phases(trial: &Trial) -> Vec<&str> {
    let (mut found, mut to_visit) = (Vec::new(), Vec::from_iter(subtrees(trial.profile.paths())));
    while let Some([path, within @ ..]) = to_visit.pop() {
        let signs = [
            is_unit(trial, path),
            is_repeated(trial, path),
            !within.iter().any(|it| is_unit(trial, it)),
        ];
        match signs {
            _ if trial.declared_idle.contains(path.name()) => {}
            [true, true, _] | [true, _, true] | [_, true, true] => found.push(path.name()),
            _ => to_visit.extend(subtrees(within)),
        }
    }
    if found.is_empty() {
        let spans = only_spans(trial).filter(|it| it.count() >= REPEATS);
        found.extend(spans.map(Stats::name));
    }
    found
}

impl<'a> Parts<'a> {
    pub fn of(trial: &'a Trial, is_traffic: impl Fn(&str) -> bool) -> Self {
        let mut parts = Self::default();
        parts.around.push(trial.profile.unattributed());
        let mut to_visit = Vec::from_iter(subtrees(trial.profile.paths()));
        while let Some(subtree @ [path, within @ ..]) = to_visit.pop() {
            if is_traffic(path.name()) {
                parts.calls.entry(path.name()).or_default().push(subtree);
            } else if within.iter().any(|it| is_traffic(it.name())) {
                parts.around.push(path);
                to_visit.extend(subtrees(within));
            } else {
                parts.apart.extend(subtree);
            }
        }
        for phase in only_spans(trial) {
            if is_traffic(phase.name()) {
                let subtree = std::slice::from_ref(phase);
                parts.calls.entry(phase.name()).or_insert(vec![subtree]);
            } else {
                parts.spans.push(phase);
            }
        }
        parts
    }

    /// How many calls of traffic `phase` had.
    pub fn count(&self, phase: &str) -> u64 {
        let subtrees = self.calls.get(phase).into_iter().flatten();
        subtrees
            .map(|it| it[0].count())
            .fold(0, u64::saturating_add)
    }

    fn outermost(&self) -> impl Iterator<Item = &Stats> {
        self.calls.values().flatten().map(|subtree| &subtree[0])
    }

    /// The time in which the process neither served a call nor did anything else.
    fn idle_time(&self, trial: &Trial, rests: impl Fn(&Stats) -> bool) -> Duration {
        let awake = |path: &&Stats| {
            let (time, causes) = (path.self_time(), path.causes());
            let asleep = causes.map(|it| it.blocked()).or(time.waiting());
            time.wall().saturating_sub(asleep.unwrap_or_default())
        };
        (self.outermost().map(|it| it.total_time().wall()))
            .chain(self.around.iter().map(awake))
            .chain(self.apart.iter().map(|it| match rests(it) {
                true => awake(it),
                false => it.self_time().wall(),
            }))
            .fold(trial.longest_run, Duration::saturating_sub)
    }
}

/// `part` as a share of all the trial's work. Calls that mostly wait take hardly any of the CPU time, and
/// idle threads take much of the wall time, so it is the larger of the shares of those two.
fn share_of_work(trial: &Trial, part: impl Iterator<Item = Time>) -> f64 {
    let (part, whole): (Time, _) = (part.sum(), trial.profile.total_time());
    let of_cpu = part.cpu().zip(whole.cpu());
    let shares = of_cpu.into_iter().chain([(part.wall(), whole.wall())]);
    (shares.map(|(part, whole)| part.div_duration_f64(whole))).fold(0.0, f64::max)
}

/// The phases whose calls are the traffic of some trials.
pub struct Traffic {
    /// Those that every trial called, each with its mean number of calls over all trials.
    pub shared: BTreeMap<String, f64>,
    /// Those that some trial never called, so that their cost cannot be compared.
    pub unshared: Vec<String>,
    /// Those of the shared ones that all trials called equally often, to within 1%.
    steady: usize,
    /// The phases that only wait, and did so more often in one trial than in another.
    waits_for_work: Vec<String>,
}

impl Traffic {
    /// It is made of the phases in `named`, or else of those that look like traffic in any trial.
    pub fn of(trials: &[&Trial], named: &[String]) -> Self {
        let mut phases = BTreeSet::from_iter(named.iter().map(String::as_str));
        let mut waits_for_work = Vec::new();
        if named.is_empty() {
            let likely = BTreeSet::from_iter(trials.iter().flat_map(|trial| likely_phases(trial)));
            // A phase that only waits in just some trials is a call that has become slow.
            let always_waits = |phase: &&str| {
                let waits = |trial: &&Trial| {
                    (trial.profile.phase(phase)).is_none_or(|it| only_waits(trial, &it))
                };
                trials.iter().all(waits)
            };
            let (idle, busy): (Vec<&str>, Vec<&str>) =
                likely.iter().copied().partition(always_waits);
            // If nothing else is repeated, the waiting is itself what the calls are for.
            if busy.is_empty() {
                phases.extend(idle);
            } else {
                phases.extend(busy);
                let varies = |phase: &&str| {
                    let count = |trial: &&Trial| trial.profile.phase(phase).map(|it| it.count());
                    !trials.iter().map(count).all_equal()
                };
                let all = trials
                    .iter()
                    .take(1)
                    .flat_map(|trial| trial.profile.phases());
                let all = all
                    .filter(|it| it.self_time().waiting() > it.self_time().cpu())
                    .map(Stats::name);
                waits_for_work.extend(all.filter(always_waits).filter(varies).map(String::from));
            }
        }
        let parts = trials
            .iter()
            .map(|it| Parts::of(it, |name| phases.contains(name)));
        let parts = Vec::from_iter(parts);
        let (mut shared, mut unshared, mut steady) = (BTreeMap::new(), Vec::new(), 0);
        for &phase in &phases {
            let counts = || parts.iter().map(|parts| parts.count(phase));
            if counts().all(|count| count > 0) {
                let sum: f64 = counts().map(|count| count as f64).sum();
                shared.insert(phase.into(), sum / parts.len() as f64);
                let (fewest, most) = counts().minmax().into_option().unwrap_or_default();
                steady += usize::from(most - fewest <= most / 100);
            } else if counts().any(|count| count > 0) {
                unshared.push(phase.into());
            }
        }
        Self {
            shared,
            unshared,
            steady,
            waits_for_work,
        }
    }

    pub fn parts_of<'a>(&self, trial: &'a Trial) -> Parts<'a> {
        Parts::of(trial, |name| self.shared.contains_key(name))
    }

    /// Whether any of the shared phases was called more often in one trial than in another.
    pub fn has_changed(&self) -> bool {
        self.steady < self.shared.len()
    }

    /// Whether a path outside the traffic is where a thread waits for work. A batch job that waits for
    /// its input does that as often each time, and not for its whole life.
    fn rests_in(&self, trial: &Trial, path: &Stats) -> bool {
        let length = path.total_time().wall().div_f64(path.count().max(1) as f64);
        trial.declared_idle.contains(path.name())
            || self.waits_for_work.iter().any(|it| it == path.name())
            || (length >= trial.longest_run.mul_f64(0.9) && only_waits(trial, path))
    }

    /// Why `trials` are of a service, if they are.
    pub fn evidence(&self, trials: &[&Trial]) -> Option<Evidence> {
        if trials.iter().any(|it| it.is_build || it.is_of_compiler) {
            return None;
        }
        let in_all = |holds: &dyn Fn(&Trial, &Parts) -> bool| {
            !self.shared.is_empty() && trials.iter().all(|it| holds(it, &self.parts_of(it)))
        };
        let share = |trial: &Trial, parts: &Parts, counts: &dyn Fn(&&Stats) -> bool| {
            share_of_work(
                trial,
                parts.outermost().filter(counts).map(Stats::total_time),
            )
        };
        let was_idle = |trial: &Trial, parts: &Parts| {
            parts.idle_time(trial, |it| self.rests_in(trial, it))
                > trial.longest_run.mul_f64(IDLE_SHARE)
                && share(trial, parts, &|_| true) >= 0.5
        };
        let is_in_units =
            |trial: &Trial, parts: &Parts| share(trial, parts, &|it| is_unit(trial, it)) >= 0.5;
        let only_repeats = |trial: &Trial, parts: &Parts| {
            let others = parts.apart.iter().filter(|it| !self.rests_in(trial, it));
            let others = others.map(|it| it.self_time());
            share(trial, parts, &|it| it.depth() == 0) >= OUTERMOST_SHARE
                && share_of_work(trial, others) <= MAX_OTHER_SHARE
        };
        if trials.iter().any(|it| it.is_running) {
            Some(Evidence::Running)
        } else if in_all(&was_idle) {
            Some(Evidence::Idle)
        } else if self.has_changed() && in_all(&is_in_units) {
            Some(Evidence::Units)
        } else {
            // A phase that was called as often on both sides shows that their input was the same.
            (self.steady == 0 && in_all(&only_repeats)).then_some(Evidence::Repetition)
        }
    }
}
