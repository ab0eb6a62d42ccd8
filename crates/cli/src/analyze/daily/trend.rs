//! The build, among many, at which a step grew and stayed larger.

use super::is_hit;
use crate::analyze::build::Build;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Less growth than either of these is common noise.
const LEAST_FACTOR: f64 = 1.3;
const LEAST_NS: u64 = 100_000_000;

pub struct Growth<'a> {
    pub step: &'a str,
    /// The index of the first build in which it was larger.
    pub build: usize,
    /// Its median CPU time before that build, and from then on.
    pub before_ns: u64,
    pub after_ns: u64,
    /// How many builds have run it from then on.
    pub builds_since: u64,
}

/// The lower quartile, the median and the upper quartile.
fn quartiles(times: &[u64]) -> [u64; 3] {
    let (sorted, last) = (times.iter().sorted().collect_vec(), times.len() - 1);
    [last / 4, last / 2, last - last / 4].map(|at| *sorted[at])
}

/// The index at which `times` rise, with the medians before and from there.
fn rise(times: &[u64]) -> Option<(usize, u64, u64)> {
    let (count, total) = (
        times.len() as f64,
        times.iter().map(|&it| it as f64).sum::<f64>(),
    );
    let mut sum = 0.0;
    // This is the split that leaves the least squared error about the two means.
    let scores = (1..times.len()).map(|at| {
        sum += times[at - 1] as f64;
        let (left, right) = (at as f64, count - at as f64);
        (
            at,
            ((total - sum) / right - sum / left) * (left * right).sqrt(),
        )
    });
    let (at, _) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let ([_, before, high], [low, after, _]) = (quartiles(&times[..at]), quartiles(&times[at..]));
    let is_clear = after.saturating_sub(before) >= LEAST_NS
        && after as f64 >= before as f64 * LEAST_FACTOR
        && low.saturating_sub(high) >= (after - before) / 2;
    is_clear.then_some((at, before, after))
}

/// The largest comes first. A step that failed, or that ccache spared, is passed over in that build.
pub fn growths(builds: &[Build]) -> Vec<Growth<'_>> {
    let mut series = BTreeMap::<&str, (Vec<usize>, Vec<u64>)>::new();
    for (index, build) in builds.iter().enumerate() {
        let ran = build
            .steps
            .iter()
            .filter(|it| it.is_job() && it.status == Some(0) && !is_hit(build, it));
        let times = ran
            .filter_map(|it| Some((&*it.name, it.cpu_ns?)))
            .into_group_map();
        for (name, times) in times {
            let (indexes, all) = series.entry(name).or_default();
            indexes.push(index);
            // An incremental build runs fewer of the steps that share a name, so they are not added up.
            all.push(times.into_iter().max().unwrap_or(0));
        }
    }
    let growths = series.into_iter().filter_map(|(step, (indexes, times))| {
        let (at, before_ns, after_ns) = rise(&times)?;
        Some(Growth {
            step,
            build: indexes[at],
            before_ns,
            after_ns,
            builds_since: (times.len() - at) as u64,
        })
    });
    growths
        .sorted_by_key(|it| Reverse(it.after_ns - it.before_ns))
        .collect()
}
