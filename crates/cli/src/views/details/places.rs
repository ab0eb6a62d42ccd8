//! The place that each kind of link leads to.

use super::contents::Contents;
use super::headers::Headers;
use super::phase::{self, Phases};
use super::ranking::Rankings;
use super::step::Steps;
use super::{Details, unfinished};
use crate::analyze::Overview;
use crate::analyze::build::{Build, Step};
use crate::analyze::processes::Process;
use crate::analyze::units::NameRow;
use crate::views::links::{self, place};
use crate::views::phases::{self, BusyThread};
use crate::views::{Request, build, daily, history, lto, names, processes, setbacks, summary};
use itertools::{Itertools, chain};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use timevar_document::{Block, Document, Link, Table};
use timevar_profile::report::units::shown_name;
use timevar_profile::report::{PhaseTables, Selection};
use timevar_profile::{Function, Profile, UnitRecord};

/// The length of a list of the processes that spent time on one name.
const MOST_PROCESSES: usize = 20;
const OVER_ALL: &str = "Over all threads and processes";

/// Each place is asked for once, so what it alone shows is moved into it.
pub struct Places<'a> {
    overview: &'a Overview,
    request: Request<'a>,
    contents: Contents<'a>,
    of_processes: Vec<Vec<Block>>,
    /// The phases that have a place within a process.
    phases_of_processes: HashSet<Link>,
    phase_rankings: Rankings,
    unit_rankings: Rankings,
    phases: Phases<'a>,
    rows_over_all: HashMap<String, Option<Table>>,
    functions: HashMap<&'a str, Vec<Function<'a>>>,
    unit_totals: HashMap<&'a str, Vec<NameRow<'a>>>,
    kept_units: HashMap<&'a str, Vec<&'a UnitRecord>>,
    threads: Vec<BusyThread>,
    headers: Headers<'a>,
    steps: Steps<'a>,
    steps_of_processes: HashMap<usize, (&'a Build, &'a Step)>,
}

impl<'a> Places<'a> {
    pub fn new(mut details: Details<'a>, overview: &'a Overview) -> Self {
        let (request, profile) = (details.request, &overview.profile);
        for (_, index, tables) in details.sources {
            details.of_processes[index].extend(tables.into_iter().map(Block::Table));
        }
        let mut steps_of_processes = HashMap::new();
        for build in &overview.builds {
            for step in &build.steps {
                steps_of_processes.extend(step.profiled.iter().map(|&it| (it, (build, step))));
            }
        }
        let kept = chain!(profile.slowest_units(), profile.slowest_units_by_kind())
            .unique_by(|it| (it.name(), it.kind(), it.start(), it.time().wall()))
            .sorted_by_key(|it| Reverse(it.time().wall()))
            .collect_vec();
        let totals = overview.units.by_name(Selection::default());
        Self {
            overview,
            request,
            phases_of_processes: details.contents.phases.keys().cloned().collect(),
            contents: details.contents.with_new_room(),
            of_processes: details.of_processes,
            phase_rankings: details.phases,
            unit_rankings: details.unit_names,
            phases: Phases::of(profile, kept.clone(), Link::default()),
            rows_over_all: HashMap::new(),
            functions: (profile.functions().into_iter()).into_group_map_by(|it| it.name),
            unit_totals: totals.into_iter().into_group_map_by(|it| it.name),
            kept_units: kept.into_iter().into_group_map_by(|it| it.name()),
            threads: phases::busiest_threads(overview),
            headers: Headers::of(overview, details.front_end, request),
            steps: Steps::of(overview, request),
            steps_of_processes,
        }
    }

    pub fn of(&mut self, link: &Link) -> Option<Document> {
        let (overview, request) = (self.overview, self.request);
        Some(match (link.kind, &link.numbers[..], link.name.as_deref()) {
            ("", _, Some(name)) => self.of_phase(name),
            (links::PROCESS | links::THREAD, _, Some(name)) => self.of_phase_within(link, name)?,
            (links::PROCESS, &[index], _) => self.of_process(&overview.processes[index]),
            (links::THREAD, &[run, number], _) => self.of_thread(run, number)?,
            (links::STEP, &[build, step], _) => {
                let build = &overview.builds[build];
                self.of_step(build, &build.steps[step])
            }
            (links::BUILD, &[index], _) => place(&overview.recordings[index], None)
                .with(build::summary(&overview.builds[index], request, Vec::new())),
            (links::HEADER, _, Some(name)) => self.headers.of_header(name)?,
            (links::TEMPLATE, _, Some(name)) => self.headers.of_template(name)?,
            (links::UNIT, _, Some(name)) => self.of_units(name),
            (links::FUNCTION, _, Some(name)) => phase::of_function(name, self.functions.get(name)?),
            (links::UNFINISHED, _, Some(name)) => unfinished::of_phase(overview, name),
            (links::CAUSE, &[rank], _) => daily::of_cause(overview, rank, request)?,
            (links::TREND, _, Some(name)) => daily::of_step_over_builds(overview, name),
            (links::WORKER, &[link, worker], _) => {
                lto::of_worker(overview, [link, worker], &self.threads, request)
            }
            _ => return None,
        })
    }

    /// The tables of a process's threads, if it has several, and then its phases and units.
    fn contents_of(&mut self, process: usize) -> Vec<Block> {
        let threads = (self.threads.iter()).filter(|it| it.process == Some(process));
        let threads = Some(threads.collect_vec()).filter(|it| it.len() > 1);
        let threads = threads.map(|it| phases::table_of_threads("Its busiest threads", None, &it));
        let contents = std::mem::take(&mut self.of_processes[process]);
        chain!(contents, threads.map(Block::Table)).collect()
    }

    fn of_step(&mut self, build: &Build, step: &Step) -> Document {
        let command = Some(build.command_of(step)).filter(|it| !it.is_empty());
        let document = place(&step.name, None)
            .with([build::table("", build, &[step])])
            .with(command.map(|it| Block::Command(it.into())))
            .with(self.steps.within(build, step));
        let document = if let [only] = step.profiled[..] {
            document.with(self.contents_of(only))
        } else {
            let within = step.profiled.iter().map(|&it| &self.overview.processes[it]);
            let within = Vec::from_iter(within.sorted_by_key(|it| Reverse(it.elapsed)));
            let table = processes::table("Its processes that were profiled", &within);
            document.with(processes::timeline(&within)).with([table])
        };
        document.with(self.steps.processes(build, step))
    }

    fn of_process(&mut self, process: &Process) -> Document {
        let step = self.steps_of_processes.get(&process.index).copied();
        if let Some((build, step)) = step.filter(|it| it.1.profiled.len() == 1) {
            return self.of_step(build, step);
        }
        let mut figures = processes::table("", &[process]);
        // Its contents open with a sentence that says what the optional column would.
        for column in figures.columns.iter_mut().filter(|it| it.is_optional) {
            column.heading.clear();
        }
        let parent = step.map(|(build, step)| build::link(build, step));
        place(&processes::distinct_name(process), parent)
            .with([figures])
            .with(self.contents_of(process.index))
    }

    fn of_thread(&mut self, index: usize, number: usize) -> Option<Document> {
        let (overview, run) = (self.overview, &self.overview.profile.runs()[index]);
        let thread = run.threads().nth(number)?;
        let busy = BusyThread::of(overview, [index, number], thread);
        // A log may know a thread only by its number at first, and that number then ends its name.
        let is_own = |unit: &&UnitRecord| {
            let (label, name) = (unit.labels().get("thread"), thread.name());
            label.is_some_and(|it| it == name || name.rsplit(' ').next() == Some(it))
        };
        let mut own = busy.profile.runs().first()?.clone();
        own.slowest_units = run.slowest_units().iter().filter(is_own).cloned().collect();
        let profiles = [&busy.profile, &Profile::from_iter([own])];
        let count = self.threads.len().max(overview.processes.len());
        let contents = self.contents.of(profiles, &busy.link, count);
        let parent = busy.process.filter(|_| overview.processes.len() > 1);
        let document = place(
            &format!("thread {}", busy.name),
            parent.map(processes::link),
        );
        let open = unfinished::open_phases(thread, &busy.link);
        Some(document.with([open]).with(contents))
    }

    fn of_phase_within(&mut self, link: &Link, name: &str) -> Option<Document> {
        let over_all = (self.rows_over_all.entry(name.into()))
            .or_insert_with(|| self.phases.row(OVER_ALL, name));
        let document = self.contents.phases.remove(link)?;
        Some(document.with(over_all.clone()))
    }

    fn of_phase(&self, name: &str) -> Document {
        let (overview, most) = (self.overview, self.request.selection.limit());
        let process = |index| {
            let there = processes::link(index).part(name);
            let there = Some(there).filter(|it| self.phases_of_processes.contains(it));
            let name = processes::distinct_name(&overview.processes[index]);
            (name, there.unwrap_or(processes::link(index)))
        };
        let titles = ["The processes with the most self time in it", "process"];
        let ranking = self.phase_rankings.get(name);
        let processes = ranking.map(|it| it.table(titles, most.min(MOST_PROCESSES), process));
        let of_unit = |unit: &UnitRecord| processes::of_unit(overview, unit);
        let mut units = self.phases.units_of_kind(name, summary::TOP, &of_unit);
        if units.rows.is_empty() {
            units = self.phases.units_in(name, summary::TOP, &of_unit);
        }
        place(name, None)
            .with(self.phases.row(OVER_ALL, name))
            .with(processes)
            .with(self.phases.inside(name))
            .with([units])
            .with(history::charts_of(overview, name))
    }

    fn of_units(&mut self, name: &str) -> Document {
        let (overview, most) = (self.overview, self.request.selection.limit());
        let totals = self.unit_totals.remove(name).unwrap_or_default();
        let process = |index| {
            let name = processes::distinct_name(&overview.processes[index]);
            (name, processes::link(index))
        };
        let titles = ["The processes that spent time on it", "process"];
        let ranking = self.unit_rankings.get(name);
        let processes = ranking.map(|it| it.table(titles, most.min(MOST_PROCESSES), process));
        let mut kept = self.kept_units.remove(name).unwrap_or_default();
        kept.truncate(summary::TOP);
        let tables = PhaseTables::of(&overview.profile, Selection::default()).roomy();
        let title = "The slowest that were kept";
        let mut kept = tables.single_units(title, "unit", kept, &|unit| {
            processes::of_unit(overview, unit)
        });
        kept.rows.iter_mut().for_each(|row| row.is_open = true);
        place(shown_name(name), None)
            .with([names::kinds_of_one(overview, &totals)])
            .with(setbacks::of_method(overview, name))
            .with(processes)
            .with([kept])
    }
}
