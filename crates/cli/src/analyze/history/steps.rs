//! When a call or a unit began to cost more.
//!
//! A rise counts only if it is sudden, large, lasting and beyond noise, and if neither warm-up, a change
//! of traffic nor a lack of cores explains it. In doubt there is no step.

use super::course::{Course, Figures, Subject};
use super::levels::{SAME, levels, median, quantile};
use itertools::Itertools;
use std::collections::HashSet;
use std::ops::Range;

/// A step multiplies the cost by at least this.
const LEAST_RISE: f64 = 1.4;
/// It is also at least this many standard errors.
const LEAST_ERRORS: f64 = 6.0;
/// And it adds at least this share to all the work of its time, for a kind of unit and for a phase.
const LEAST_SHARE_OF_UNIT: f64 = 0.02;
const LEAST_SHARE_OF_PHASE: f64 = 0.05;
/// A point of a series has enough stretches for its mean to be this sure, if that leaves enough points.
const ERROR_OF_POINT: f64 = 0.07;
const ENOUGH_POINTS: f64 = 16.0;
const LEAST_CALLS_OF_POINT: f64 = 3.0;
/// A cost that rises more often than this is one that comes and goes.
const MOST_RISES: usize = 2;
/// How long a rise must have lasted: if it goes on, if it has ended, and if it came with a new process.
const SECONDS_IF_OPEN: f64 = 1.0;
const SECONDS_IF_ENDED: f64 = 10.0;
const SECONDS_OF_WARM_UP: f64 = 60.0;
/// When calls become rare, caches go cold between them. That can add up to about this much to each.
const COLD_NS: f64 = 200_000.0;

/// The time on one side of a step.
pub struct Side {
    pub time: Range<u64>,
    pub figures: Figures,
    stretches: Range<usize>,
}

impl Side {
    pub fn mean(&self) -> f64 {
        self.figures.mean().unwrap_or_default()
    }

    fn seconds(&self) -> f64 {
        (self.time.end - self.time.start) as f64 / 1e9
    }

    pub fn calls_a_second(&self) -> f64 {
        self.figures.calls / self.seconds()
    }
}

pub struct Step {
    pub subject: Subject,
    /// It began within this time, in nanoseconds since 1970.
    pub began: Range<u64>,
    /// The likeliest time within that.
    pub at: u64,
    pub before: Side,
    pub after: Side,
    /// The cost went back to what it was at the end of `after`.
    pub has_ended: bool,
    pub is_at_restart: bool,
    /// The phase within the subject that has most of the rise, and the nanoseconds that it adds to a call.
    pub culprit: Option<(String, f64)>,
}

impl Step {
    fn added_ns(&self) -> f64 {
        (self.after.mean() - self.before.mean()) * self.after.figures.calls
    }
}

/// One subject's cost over time. Time without a core is left out, since it says nothing of the subject.
struct Series<'a> {
    course: &'a Course,
    subject: &'a Subject,
    figures: &'a [Figures],
    /// The stretches of each point.
    points: Vec<Range<usize>>,
    costs: Vec<f64>,
}

fn sum(figures: &[Figures], stretches: &Range<usize>) -> Figures {
    figures[stretches.clone()].iter().copied().sum()
}

/// It goes by the stretch of the median call, so that a few wild stretches do not blur all the others.
fn calls_of_point(figures: &[Figures]) -> f64 {
    let all: f64 = figures.iter().map(|it| it.calls).sum();
    let needed = |it: &Figures| {
        let error = it.mean().filter(|&mean| mean > 0.0)? * ERROR_OF_POINT;
        Some((it.scatter / it.calls / error.powi(2), it.calls))
    };
    let mut stretches = (figures.iter().filter_map(needed)).sorted_by(|a, b| a.0.total_cmp(&b.0));
    let mut seen = 0.0;
    let typical = stretches.find(|it| {
        seen += it.1;
        seen >= all / 2.0
    });
    let needed = typical.map_or(0.0, |it| it.0).min(all / ENOUGH_POINTS);
    needed.max(LEAST_CALLS_OF_POINT)
}

impl<'a> Series<'a> {
    fn of(course: &'a Course, subject: &'a Subject, figures: &'a [Figures]) -> Self {
        let (mut points, mut costs, mut first) = (Vec::new(), Vec::new(), 0);
        let enough = calls_of_point(figures);
        for end in 1..=figures.len() {
            let all = sum(figures, &(first..end));
            // Dearer calls are often fewer, and the time after a step must still have several points.
            let is_long = (end - first + 1) as f64 > figures.len() as f64 / ENOUGH_POINTS;
            let is_point = all.calls
                >= if is_long {
                    LEAST_CALLS_OF_POINT
                } else {
                    enough
                };
            if is_point {
                points.push(first..end);
                costs.push((all.total - all.preempted) / all.calls);
            }
            if is_point || all.calls == 0.0 {
                first = end;
            }
        }
        Self {
            course,
            subject,
            figures,
            points,
            costs,
        }
    }

    fn cost(&self, level: &Range<usize>) -> f64 {
        median(&self.costs[level.clone()])
    }

    fn stretches(&self, points: &Range<usize>) -> Range<usize> {
        self.points[points.start].start..self.points[points.end - 1].end
    }

    fn seconds(&self, points: &Range<usize>) -> f64 {
        self.course.seconds(&self.stretches(points))
    }

    fn side(&self, level: &Range<usize>) -> Side {
        let stretches = self.stretches(level);
        Side {
            time: self.course.time(&stretches),
            figures: sum(self.figures, &stretches),
            stretches,
        }
    }

    fn steps(&self) -> Vec<Step> {
        let levels = levels(&self.costs);
        let is_rise = |&at: &usize| self.is_beyond_noise(&levels[at - 1], &levels[at]);
        let rises = Vec::from_iter((1..levels.len()).filter(is_rise));
        let steps = rises.iter().filter(|_| rises.len() <= MOST_RISES);
        steps
            .filter_map(|&at| self.step(&levels[..at], &levels[at..]))
            .collect()
    }

    /// The step from the last of the `earlier` levels to the `later` ones, if it is one.
    fn step(&self, earlier: &[Range<usize>], mut later: &[Range<usize>]) -> Option<Step> {
        let (low, first_high) = (earlier.last()?, later.first()?);
        let turn = self.stretches(&(low.end - 1..first_high.start + 1));
        let stretches = &self.course.stretches;
        let started: usize = stretches[turn.start + 1..turn.end]
            .iter()
            .map(|it| it.started)
            .sum();
        let is_at_restart = 2 * started >= stretches[turn.end - 1].processes.max(1);
        // A new process is slow while it warms up, so it is judged by the level that it settles at.
        while is_at_restart
            && later
                .get(1)
                .is_some_and(|it| self.cost(it) < self.cost(&later[0]))
        {
            later = &later[1..];
        }
        let high = &later[0];
        let has_ended = later
            .get(1)
            .is_some_and(|it| self.cost(it) < SAME * self.cost(low));
        let least_seconds = match (is_at_restart, has_ended) {
            (true, _) => SECONDS_OF_WARM_UP.min(self.seconds(low) / 2.0),
            (_, true) => SECONDS_IF_ENDED,
            _ => SECONDS_IF_OPEN,
        };
        let (before, after) = (self.side(low), self.side(high));
        // A process that has just started has empty tables and queues, and may be quick for that reason.
        let is_first = stretches[before.stretches.start].started > 0 && low.start == 0;
        let was_starting = is_first && before.seconds() < after.seconds() / 10.0;
        let as_high = earlier
            .iter()
            .filter(|it| SAME * self.cost(it) > self.cost(high));
        let is_back_to_usual = as_high.map(|it| self.seconds(it)).sum::<f64>() > before.seconds();
        let is_step = self.is_sudden(low, first_high)
            && self.is_beyond_noise(low, high)
            && after.seconds() >= least_seconds
            && !(was_starting || is_back_to_usual)
            && !self.follows_traffic(&before, &after);
        is_step.then(|| Step {
            subject: self.subject.clone(),
            began: self.course.time(&turn),
            at: self.likeliest_start(&turn, self.cost(low), self.cost(first_high)),
            culprit: self.culprit(&before, &after),
            before,
            after,
            has_ended,
            is_at_restart,
        })
    }

    /// The edge within `turn` that best parts the calls which cost about `low` from those of about `high`.
    fn likeliest_start(&self, turn: &Range<usize>, low: f64, high: f64) -> u64 {
        let excess_from = |&edge: &usize| {
            let later = sum(self.figures, &(edge..turn.end));
            (later.total - later.preempted - later.calls * low.midpoint(high)) as i64
        };
        let edge = (turn.start + 1..turn.end).max_by_key(excess_from);
        self.course.stretches[edge.unwrap_or(turn.start)].time.start
    }

    fn is_sudden(&self, low: &Range<usize>, high: &Range<usize>) -> bool {
        let last = low.end.saturating_sub(3).max(low.start)..low.end;
        let first = high.start..high.end.min(high.start + 3);
        high.start - low.end <= 2 && self.cost(&first) >= LEAST_RISE * self.cost(&last)
    }

    /// Both the points and the single calls must tell the two levels apart.
    fn is_beyond_noise(&self, low: &Range<usize>, high: &Range<usize>) -> bool {
        let part = |level: &Range<usize>, part| quantile(&self.costs[level.clone()], part);
        let (before, after) = (self.side(low), self.side(high));
        let variance = |side: &Side| side.figures.scatter / side.figures.calls.powi(2);
        let error = (variance(&before) + variance(&after)).sqrt();
        self.cost(high) >= LEAST_RISE * self.cost(low)
            && part(high, 0.25) >= SAME * part(low, 0.75)
            && after.mean() >= SAME * before.mean()
            && after.mean() - before.mean() >= LEAST_ERRORS * error
    }

    /// Whether a change of traffic could be all that there is to the rise.
    fn follows_traffic(&self, before: &Side, after: &Side) -> bool {
        let (calls, rise) = (
            after.calls_a_second() / before.calls_a_second(),
            after.mean() / before.mean(),
        );
        let traffic = busiest(self.course, after) / busiest(self.course, before);
        let quick_calls = |side: &Side| {
            let all = self.figures[side.stretches.clone()].iter();
            let tenths = all
                .filter_map(|it| Some(it.percentiles?[0].as_secs_f64()))
                .collect_vec();
            (!tenths.is_empty()).then(|| median(&tenths))
        };
        let are_all_slower =
            (quick_calls(before).zip(quick_calls(after))).is_some_and(|(a, b)| b >= SAME * a);
        // More of the dear calls, or fewer of the cheap ones, raise the mean but not the quickest.
        let is_other_mix = calls.max(1.0 / calls) >= SAME && !are_all_slower;
        let is_colder = calls * rise < 1.0 / SAME && after.mean() - before.mean() < COLD_NS;
        // A call that serves whatever has piled up, such as a flush, grows with the traffic.
        let is_larger_batch = traffic >= SAME * calls.max(1.0) && calls * rise < SAME * traffic;
        is_other_mix || is_colder || is_larger_batch
    }

    fn culprit(&self, before: &Side, after: &Side) -> Option<(String, f64)> {
        let is_inner = |it: &Subject| self.subject.contains(it) && it.name() != self.subject.name();
        let inner = self.course.subjects.iter().filter(|it| is_inner(it.0));
        let growth = inner.map(|(subject, figures)| {
            let per_call = |side: &Side| sum(figures, &side.stretches).own / side.figures.calls;
            (subject.name(), per_call(after) - per_call(before))
        });
        let (name, ns) = growth.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (ns >= (after.mean() - before.mean()) / 2.0).then(|| (name.into(), ns))
    }
}

/// The calls a second of the most frequent kind of unit or outermost phase.
fn busiest(course: &Course, side: &Side) -> f64 {
    let is_outermost = |subject: &Subject| match subject {
        Subject::Path(names) => names.len() == 1,
        subject => matches!(subject, Subject::Unit(_)),
    };
    let outermost = course.subjects.iter().filter(|it| is_outermost(it.0));
    let calls = outermost.map(|it| sum(it.1, &side.stretches).calls);
    calls.fold(side.figures.calls, f64::max) / side.seconds()
}

/// The steps, with the costliest first. Of those that began together, one stands for all: that of a
/// kind of unit if there is one. `is_idle` tells the phases in which a thread waits for work.
pub fn steps(course: &Course, is_idle: &dyn Fn(&str) -> bool) -> Vec<Step> {
    let subjects = || course.subjects.keys();
    let names = subjects().map(Subject::name).unique();
    let idle_names: HashSet<&str> = names.filter(|name| is_idle(name)).collect();
    let is_idle = |name: &str| idle_names.contains(name);
    let idle = Vec::from_iter(subjects().filter(|it| is_idle(it.name())));
    let paths = subjects().filter(|it| matches!(it, Subject::Path(_)));
    let on_paths: HashSet<&str> = paths.map(Subject::name).collect();
    let is_unit = |name: &str| course.subjects.contains_key(&Subject::Unit(name.into()));
    // Call paths are judged apart, since a phase's own mean moves with the mix of its callers.
    let is_judged = |subject: &Subject| {
        let is_apt = match subject {
            Subject::Unit(_) => true,
            Subject::PartOfUnit(..) => false,
            Subject::Path(_) => !is_unit(subject.name()),
            Subject::Phase(name) => !is_unit(name) && !on_paths.contains(&**name),
        };
        is_apt && !idle.iter().any(|&it| it == subject || subject.contains(it))
    };
    let work = |side: &Side| {
        let is_work = |it: &Subject| matches!(it, Subject::Path(_)) && !is_idle(it.name());
        let paths = course.subjects.iter().filter(|it| is_work(it.0));
        paths.map(|it| sum(it.1, &side.stretches).own).sum::<f64>()
    };
    let matters = |step: &Step| {
        let least = match step.subject {
            Subject::Unit(_) => LEAST_SHARE_OF_UNIT,
            _ => LEAST_SHARE_OF_PHASE,
        };
        step.added_ns() >= least * work(&step.after)
    };
    let judged = course.subjects.iter().filter(|it| is_judged(it.0));
    let all = judged.flat_map(|(subject, figures)| Series::of(course, subject, figures).steps());
    let mut all = Vec::from_iter(all.filter(matters));
    all.sort_by(|a, b| b.added_ns().total_cmp(&a.added_ns()));
    all.sort_by_key(|it| !matches!(it.subject, Subject::Unit(_)));
    let mut steps: Vec<Step> = Vec::new();
    for step in all {
        let is_apart =
            |it: &Step| it.began.end <= step.began.start || step.began.end <= it.began.start;
        if steps.iter().all(is_apart) {
            steps.push(step);
        }
    }
    steps.sort_by(|a, b| b.added_ns().total_cmp(&a.added_ns()));
    steps
}
