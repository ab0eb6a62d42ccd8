//! The figures of each phase and kind of unit over time, added up over all processes.
//!
//! Each stretch holds just what a window with its edges would.

use crate::import::history::{Outline, nearest};
use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use std::ops::{Add, Range};
use std::time::Duration;
use timevar_profile::history::History;
use timevar_profile::{Profile, Stats};

/// Past this many stretches, as after many restarts, none is shorter than a hundredth of its age.
const MANY_STRETCHES: usize = 600;
/// A stretch's runs are added up into one when there are this many, to keep memory flat.
const RUNS_KEPT_APART: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    Unit(String),
    /// A kind of unit, and a phase within those units.
    PartOfUnit(String, String),
    Phase(String),
    /// The names of a call path's phases, from the outermost inwards.
    Path(Vec<String>),
}

impl Subject {
    pub fn name(&self) -> &str {
        match self {
            Self::Unit(name) | Self::PartOfUnit(_, name) | Self::Phase(name) => name,
            Self::Path(names) => names.last().map_or("", String::as_str),
        }
    }

    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unit(kind), Self::PartOfUnit(of, _)) => kind == of,
            (Self::Path(outer), Self::Path(inner)) => inner.starts_with(outer) && inner != outer,
            _ => false,
        }
    }
}

/// One subject in one stretch. Times are wall times, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub calls: f64,
    pub total: f64,
    pub own: f64,
    /// The part of `total` in which its threads are known to have had no core.
    pub preempted: f64,
    /// The sum of the squared distances of its calls' lengths from their mean.
    pub scatter: f64,
    /// The 10th, 50th and 99th percentiles. A sum of figures has none.
    pub percentiles: Option<[Duration; 3]>,
    pub is_estimate: bool,
}

impl Figures {
    fn of(stats: &Stats) -> Self {
        let ns = |time: Duration| time.as_nanos() as f64;
        let lengths = || stats.lengths().map(|it| (ns(it.0), it.1 as f64));
        let (calls, total) = (stats.count() as f64, ns(stats.total_time().wall()));
        let timed: f64 = lengths().map(|it| it.1).sum();
        let mean = lengths().map(|it| it.0 * it.1).sum::<f64>() / timed.max(1.0);
        let scatter: f64 = lengths().map(|it| (it.0 - mean).powi(2) * it.1).sum();
        let percentile = |percent| stats.percentile(percent);
        Self {
            calls,
            total,
            own: ns(stats.self_time().wall()),
            preempted: stats.causes().map_or(0.0, |it| it.preempted_ns as f64),
            scatter: scatter * calls / timed.max(1.0),
            percentiles: (|| Some([percentile(10.0)?, percentile(50.0)?, percentile(99.0)?]))(),
            is_estimate: stats.untimed_calls() > 0,
        }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.calls > 0.0).then(|| self.total / self.calls)
    }
}

impl Add for Figures {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let calls = self.calls + other.calls;
        let apart = self.mean().zip(other.mean()).map_or(0.0, |(a, b)| a - b);
        Self {
            calls,
            total: self.total + other.total,
            own: self.own + other.own,
            preempted: self.preempted + other.preempted,
            scatter: self.scatter
                + other.scatter
                + apart.powi(2) * self.calls * other.calls / calls.max(1.0),
            percentiles: None,
            is_estimate: self.is_estimate || other.is_estimate,
        }
    }
}

pub struct Stretch {
    /// In nanoseconds since 1970.
    pub time: Range<u64>,
    /// How many processes it has figures of, and how many of those began in it.
    pub processes: usize,
    pub started: usize,
}

#[derive(Default)]
pub struct Course {
    /// In order, and with no gaps between them.
    pub stretches: Vec<Stretch>,
    /// Each has figures for every stretch.
    pub subjects: IndexMap<Subject, Vec<Figures>>,
}

/// Each edge follows the one before by one moment of a typical process.
fn edges(histories: &[Outline]) -> Vec<u64> {
    let starts = || histories.iter().map(Outline::start);
    let Some((start, end)) = starts().min().zip(histories.iter().map(Outline::end).max()) else {
        return Vec::new();
    };
    let after = |&edge: &u64| {
        let running = histories.iter().filter(|it| it.start() <= edge);
        let next = running.filter_map(|it| it.times.get(nearest(&it.times, edge) + 1).copied());
        let next = next.filter(|&it| it > edge).sorted().collect_vec();
        let typical = next.get(next.len().saturating_sub(1) / 2).copied();
        typical.or_else(|| starts().filter(|&it| it > edge).min())
    };
    let mut edges = Vec::from_iter(std::iter::successors(Some(start), after));
    if edges.len() > MANY_STRETCHES {
        edges.dedup_by(|next, kept| *next - *kept < (end - *next) / 100);
    }
    edges.truncate((edges.len() - 1).max(1));
    // The store at a process's exit can follow the last one so closely that it has only a call or two.
    if let [.., before, last] = edges[..]
        && end - last < (last - before) / 10
    {
        edges.pop();
    }
    edges.push(end);
    edges
}

fn figures_of(profile: &Profile) -> Vec<(Subject, Figures)> {
    let mut all = Vec::new();
    for kind in profile.units() {
        let name = kind.whole().name();
        all.push((Subject::Unit(name.into()), Figures::of(kind.whole())));
        for phase in kind.phases() {
            let mut figures = Figures::of(phase);
            figures.own = figures.total;
            all.push((
                Subject::PartOfUnit(name.into(), phase.name().into()),
                figures,
            ));
        }
    }
    let timed = profile
        .phases()
        .iter()
        .filter(|it| !it.total_time().wall().is_zero());
    all.extend(timed.map(|it| (Subject::Phase(it.name().into()), Figures::of(it))));
    let (mut names, mut places) = (Vec::new(), Vec::<usize>::new());
    for path in profile.paths() {
        let figures = Figures::of(path);
        names.truncate(path.depth());
        places.truncate(path.depth());
        for &outer in &places {
            all[outer].1.preempted += figures.preempted;
        }
        names.push(path.name().to_string());
        places.push(all.len());
        all.push((Subject::Path(names.clone()), figures));
    }
    all
}

impl Course {
    /// One history is in memory at a time.
    pub fn of(histories: &[Outline]) -> Result<Self> {
        let blank = |(start, end)| {
            let stretch = Stretch {
                time: start..end,
                processes: 0,
                started: 0,
            };
            (stretch, Profile::default())
        };
        let mut sums = Vec::from_iter(edges(histories).into_iter().tuple_windows().map(blank));
        for outline in histories {
            // A running process may have added and dropped moments since its outline was made.
            let history = History::load(&outline.path)?;
            let moment =
                |ns: u64| nearest(history.times(), ns.clamp(outline.start(), outline.end()));
            sums.par_iter_mut().try_for_each(|(stretch, sum)| {
                let moments = moment(stretch.time.start)..moment(stretch.time.end);
                if !moments.is_empty() {
                    stretch.processes += 1;
                    stretch.started += usize::from(moments.start == 0);
                    sum.merge(Profile::from_iter([history.totals(moments)?]));
                }
                if sum.runs().len() >= RUNS_KEPT_APART {
                    *sum = sum.collapsed();
                }
                anyhow::Ok(())
            })?;
        }
        let all: Vec<_> = (sums.into_par_iter())
            .map(|(stretch, sum)| (stretch, figures_of(&sum)))
            .collect();
        let (mut course, blank) = (Self::default(), vec![Figures::default(); all.len()]);
        for (at, (stretch, figures)) in all.into_iter().enumerate() {
            course.stretches.push(stretch);
            for (subject, figures) in figures {
                (course.subjects.entry(subject)).or_insert_with(|| blank.clone())[at] = figures;
            }
        }
        Ok(course)
    }

    /// The time of some stretches, which must not be none.
    pub fn time(&self, stretches: &Range<usize>) -> Range<u64> {
        self.stretches[stretches.start].time.start..self.stretches[stretches.end - 1].time.end
    }

    pub fn seconds(&self, stretches: &Range<usize>) -> f64 {
        let time = self.time(stretches);
        (time.end - time.start) as f64 / 1e9
    }
}

impl std::iter::Sum for Figures {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}
