//! The deoptimisations and failed compilations of each method over all runs, and which of them are trouble.
//!
//! Every JIT has some as it learns how a program behaves. The limits here are well above what real
//! programs such as javac, Maven, tsc and ESLint reach.

use crate::records::{MethodSetbacks, Setback};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;
use timevar::Run;
use timevar_profile::report::Selection;

/// Less compile time than this is never trouble, nor is less than this part of the run's length.
const NOTICEABLE: Duration = Duration::from_millis(10);
const NOTICEABLE_PART_OF_RUN: u32 = 1000;
/// A method is in a loop if it loses this many compilations in one and the same way, or this many of
/// the top tier in any way. A JIT learns from each loss, so the first number is the smaller.
const MANY_LOSSES: [u64; 2] = [20, 100];
/// The same for a method whose losses took a quarter of the time of all compilations that are known one by one.
const MANY_COSTLY_LOSSES: [u64; 2] = [10, 20];
/// Code that is kept may be left again and again. Each time takes some microseconds.
const MANY_EXITS: u64 = 1000;
const MANY_EXITS_PER_SECOND: f64 = 100.0;

/// A method that the JIT could not settle, as one run saw it.
pub struct Trouble {
    pub method: MethodSetbacks,
    /// It is not only a compilation that failed once and for all.
    pub is_recurring: bool,
    /// The length of the run.
    pub run: Duration,
}

impl Trouble {
    fn of(method: &MethodSetbacks, run: Duration, listed: Duration) -> Option<Self> {
        let cost = Duration::from_nanos(method.wall_ns().unwrap_or(0));
        let (count, lost) = (method.sum(|it| it.count), method.lost_at_top_tier);
        let [alike, any] = if cost >= listed / 4 {
            MANY_COSTLY_LOSSES
        } else {
            MANY_LOSSES
        };
        let is_loop = cost >= NOTICEABLE.max(run / NOTICEABLE_PART_OF_RUN)
            && (method.most_alike >= alike || lost >= any);
        let is_storm =
            count >= MANY_EXITS && count as f64 >= MANY_EXITS_PER_SECOND * run.as_secs_f64();
        let is_recurring = is_loop || is_storm;
        (is_recurring || method.is_given_up).then(|| Self {
            method: method.clone(),
            is_recurring,
            run,
        })
    }
}

/// The worst come first.
fn rank(method: &MethodSetbacks) -> Reverse<(Option<u64>, u64)> {
    Reverse((method.wall_ns(), method.sum(|it| it.count)))
}

#[derive(Default)]
pub struct SetbackSurvey {
    by_name: BTreeMap<String, MethodSetbacks>,
    /// The worst come first, and each name is there once.
    pub troubles: Vec<Trouble>,
}

impl SetbackSurvey {
    /// `listed` is the time of the run's compilations that are known one by one.
    pub fn add(&mut self, run: &Run, listed: Duration) {
        let methods = MethodSetbacks::all_of(run);
        for method in methods.iter() {
            let sum = self.by_name.entry(method.name.clone()).or_default();
            sum.name.clone_from(&method.name);
            method.setbacks.iter().for_each(|it| sum.add(it.clone()));
            sum.setbacks
                .sort_by_key(|it| Reverse((it.wall_ns, it.count)));
        }
        let more = methods
            .iter()
            .filter_map(|it| Trouble::of(it, run.duration(), listed));
        let all = self
            .troubles
            .drain(..)
            .chain(more)
            .sorted_by_key(|it| rank(&it.method));
        self.troubles = all.unique_by(|it| it.method.name.clone()).collect();
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// All that have the selection's text in their names. Those in trouble come first, and then the costliest.
    pub fn methods(&self, selection: Selection) -> Vec<&MethodSetbacks> {
        let is_fine = |name: &str| self.troubles.iter().all(|it| it.method.name != name);
        let named = self
            .by_name
            .values()
            .filter(|it| it.name.contains(selection.name));
        named
            .sorted_by_cached_key(|it| (is_fine(&it.name), rank(it)))
            .collect()
    }

    pub fn setbacks(&self) -> impl Iterator<Item = &Setback> {
        self.by_name.values().flat_map(|it| &it.setbacks)
    }
}
