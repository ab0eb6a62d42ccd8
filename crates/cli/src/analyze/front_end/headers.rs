//! The cost of each header, added up over source files.

use super::chains::Chains;
use super::names::{HeaderId, HeaderNames};
use super::removal;
use crate::records::{FrontEnd, Include};
use std::time::Duration;

/// Compilers stop at 200 nested includes. This keeps a damaged profile from taking long.
const MAX_CHAIN: usize = 256;

#[derive(Clone)]
pub struct HeaderRow {
    /// Its path, from the build's root if it is under that.
    pub name: String,
    /// How many source files include it, directly or not.
    pub files: u64,
    /// With the headers that were first read within it.
    pub total: Duration,
    pub self_time: Duration,
    /// An estimate of the instantiations that it and those headers asked for, and that clang put off
    /// to the ends of the source files. They are not in `total`, which with GCC has them.
    pub deferred: Duration,
    /// Its cost without the headers that other includes need anyway. It is `None` if the `#include`
    /// lines of some source file are unknown.
    pub removable: Option<Duration>,
    /// The headers that most often lead to it, outermost first. There are none if sources include it.
    pub chain: Vec<String>,
    /// How many source files reach it through `chain`, at least.
    pub chain_files: u64,
    /// Some of its time comes from samples.
    pub is_estimated: bool,
}

impl HeaderRow {
    /// All the time that it is to blame for.
    pub fn cost(&self) -> Duration {
        self.total.saturating_add(self.deferred)
    }

    /// Whether its cost, and so what removing it would save, is partly an estimate.
    pub fn is_cost_estimated(&self) -> bool {
        self.is_estimated || !self.deferred.is_zero()
    }
}

/// For each include, the sum of `own` over it and all the includes within it.
fn with_inner(includes: &[Include], own: fn(&Include) -> u64) -> Vec<u64> {
    let mut sums = Vec::from_iter(includes.iter().map(own));
    for (index, include) in includes.iter().enumerate().skip(1).rev() {
        let parent = include.parent as usize;
        sums[parent] = sums[parent].saturating_add(sums[index]);
    }
    sums
}

#[derive(Default)]
struct Sums {
    files: u64,
    total_ns: u64,
    self_ns: u64,
    deferred_ns: u64,
    removable_ns: u64,
    lacks_directives: bool,
    is_estimated: bool,
    chains: Chains,
    /// The number of the last source file that included it.
    latest: u64,
}

#[derive(Default)]
pub struct HeaderSums {
    names: HeaderNames,
    /// By [`HeaderId`].
    sums: Vec<Sums>,
    sources: u64,
}

impl HeaderSums {
    pub fn under(roots: Vec<String>) -> Self {
        Self {
            names: HeaderNames::under(roots),
            ..Self::default()
        }
    }

    pub fn add(&mut self, front_end: &FrontEnd) {
        let includes = &front_end.includes;
        let headers = includes[1..].iter();
        let ids = headers.map(|include| self.names.id_for(&front_end.folder, &include.file));
        let ids = Vec::from_iter([HeaderId::MAX].into_iter().chain(ids));
        self.sums.resize_with(self.names.len(), Sums::default);
        self.sources += 1;
        let totals = with_inner(includes, |include| include.self_ns);
        let deferred = with_inner(includes, |include| include.deferred_ns);
        let savings = removal::savings(front_end);
        for (index, include) in includes.iter().enumerate().skip(1) {
            let parent =
                |&index: &usize| Some(includes[index].parent as usize).filter(|&it| it > 0);
            let chain = std::iter::successors(parent(&index), parent)
                .take(MAX_CHAIN)
                .map(|index| ids[index]);
            let sums = &mut self.sums[ids[index] as usize];
            sums.self_ns = sums.self_ns.saturating_add(include.self_ns);
            if sums.latest != self.sources {
                sums.latest = self.sources;
                sums.files += 1;
                sums.chains.add(chain);
            } else if { chain }.any(|outer| outer == ids[index]) {
                // A header that includes itself already has this reading in its total.
                continue;
            }
            sums.total_ns = sums.total_ns.saturating_add(totals[index]);
            sums.deferred_ns = sums.deferred_ns.saturating_add(deferred[index]);
            let saving = savings.as_ref().map_or(0, |savings| savings[index]);
            sums.removable_ns = sums.removable_ns.saturating_add(saving);
            sums.lacks_directives |= savings.is_none();
            sums.is_estimated |= front_end.sampled;
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = HeaderRow> {
        (0..).zip(&self.sums).map(|(id, sums)| {
            let (chain, chain_files) = sums.chains.commonest();
            HeaderRow {
                name: self.names.name(id).into(),
                files: sums.files,
                total: Duration::from_nanos(sums.total_ns),
                self_time: Duration::from_nanos(sums.self_ns),
                deferred: Duration::from_nanos(sums.deferred_ns),
                removable: (!sums.lacks_directives)
                    .then(|| Duration::from_nanos(sums.removable_ns)),
                chain: chain.map(|id| self.names.name(id).into()).collect(),
                chain_files,
                is_estimated: sums.is_estimated,
            }
        })
    }
}
