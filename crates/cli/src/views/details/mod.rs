//! Where links lead: down from a build to a step, to one of its processes, to a phase there, and to the
//! units that spent time in it; and across from any name to the processes that spent time on it.
//!
//! An `Overview` adds runs up, so [`Details`] is shown each run in turn, and keeps what places need of it.

mod contents;
mod headers;
mod phase;
mod places;
mod ranking;
mod step;
mod unfinished;

pub use places::Places;

use super::{Request, front_end, processes};
use crate::analyze::front_end::{FrontEndCosts, FrontEndSurvey};
use crate::import::Index;
use crate::records::FrontEnd;
use contents::{Contents, within_process};
use headers::FrontEndRankings;
use itertools::Itertools;
use ranking::Rankings;
use std::time::Duration;
use timevar_document::{Block, Table};
use timevar_profile::report::Selection;
use timevar_profile::{Profile, Run};

/// How many source files have their own headers and templates listed, and how many of each.
const MOST_SOURCES: usize = 100;
const ROWS_OF_A_SOURCE: usize = 40;

pub struct Details<'a> {
    request: Request<'a>,
    process_count: usize,
    contents: Contents<'a>,
    /// The phases and units of each process.
    of_processes: Vec<Vec<Block>>,
    phases: Rankings,
    unit_names: Rankings,
    front_end: FrontEndRankings,
    /// It has no rows, and knows how to name headers.
    no_costs: FrontEndCosts,
    /// The files that spent the most in headers, in order, each with its process and its tables.
    sources: Vec<(Duration, usize, Vec<Table>)>,
}

impl<'a> Details<'a> {
    pub fn new(request: Request<'a>, runs: &Index) -> Self {
        Self {
            request,
            process_count: runs.len(),
            contents: Contents::new(request),
            of_processes: Vec::new(),
            phases: Rankings::default(),
            unit_names: Rankings::default(),
            front_end: FrontEndRankings::default(),
            no_costs: FrontEndSurvey::new(runs).finish(),
            sources: Vec::new(),
        }
    }

    pub fn add(&mut self, run: &Run, profile: &Profile) {
        let index = self.of_processes.len();
        let link = processes::link(index);
        let contents = self.contents.of([profile; 2], &link, self.process_count);
        self.of_processes.push(contents);
        if let Some(source) = FrontEnd::of(run) {
            self.add_source(index, &self.no_costs.of_source(&source));
        }
        if self.process_count > 1 {
            self.rank(index, run, profile);
        }
    }

    fn rank(&mut self, index: usize, run: &Run, profile: &Profile) {
        let is_rough = profile.is_user_time_only();
        for phase in profile.phases() {
            let time = phase.self_time().wall();
            if !time.is_zero() {
                let is_estimated = is_rough || phase.is_self_time_estimated();
                self.phases.add(phase.name(), index, time, is_estimated);
            }
        }
        let units = match run.census() {
            Some(census) => Vec::from_iter(census.names.iter().map(|it| (it.1, it.2.time))),
            None => Vec::from_iter(run.slowest_units().iter().map(|it| (it.name(), it.time()))),
        };
        for (name, time) in units.into_iter().into_grouping_map().sum() {
            self.unit_names.add(name, index, time.wall(), is_rough);
        }
    }

    fn add_source(&mut self, index: usize, costs: &FrontEndCosts) {
        self.front_end.add(index, costs);
        let at = self.sources.partition_point(|it| it.0 >= costs.header_time);
        if at < MOST_SOURCES {
            let selection = Selection {
                order: None,
                ..within_process(self.request, ROWS_OF_A_SOURCE)
            };
            let tables = front_end::costliest(costs, selection);
            self.sources.insert(at, (costs.header_time, index, tables));
            self.sources.truncate(MOST_SOURCES);
        }
    }
}
