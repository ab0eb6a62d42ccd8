//! Where links lead: down from a build to a step, to one of its processes, to a phase, and to the units
//! that spent time in that phase.

use super::{Request, build, front_end, phases, processes, summary};
use crate::analyze::Overview;
use crate::analyze::build::{Build, Step};
use crate::analyze::processes::Process;
use crate::records::FrontEnd;
use itertools::{Itertools, chain};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use timevar_document::{Block, Cell, Document, Link, Table};
use timevar_profile::report::units::{ProcessOfUnit, shown_name, with_process};
use timevar_profile::report::{PhaseTables, Selection};
use timevar_profile::{Profile, Run, Stats, UnitRecord};

/// The processes share this many rows of phases, which keeps the page of a large build small.
const ROWS_OF_ALL_PROCESSES: usize = 60_000;
const FEWEST_ROWS_OF_A_PROCESS: usize = 4;
const MOST_ROWS_OF_A_PROCESS: usize = 400;
const MOST_PROCESSES_OF_A_PHASE: usize = 20;
/// How many source files have their own headers and templates listed, and how many of each.
const MOST_SOURCES: usize = 100;
const ROWS_OF_A_SOURCE: usize = 40;
/// A phase gets a place of its own within a process if it has at least this part of its time.
const PART_FROM: f64 = 0.01;

/// Entries with the index of their process, and the time that they are ranked by. The longest is first.
type Ranking<T> = Vec<(Duration, usize, T)>;

fn rank<T>(list: &mut Ranking<T>, most: usize, entry: (Duration, usize, T)) {
    if !entry.0.is_zero() {
        list.insert(list.partition_point(|other| other.0 >= entry.0), entry);
        list.truncate(most);
    }
}

/// It is given each run in turn, because an `Overview` adds them up.
pub struct Details<'a> {
    request: Request<'a>,
    rows_of_a_process: usize,
    /// The phases and units of each process.
    contents: Vec<Vec<Block>>,
    finished: Vec<(Link, Document)>,
    /// By phase: how many processes had time in it, and those with the most.
    processes_of_phases: HashMap<String, (usize, Ranking<()>)>,
    sources: Ranking<Arc<FrontEnd>>,
}

fn document(title: &str, parent: Option<Link>) -> Document {
    Document {
        title: title.into(),
        parent,
        ..Document::default()
    }
}

/// The same table, for a place that its rows would otherwise lead back to.
fn unlinked(mut table: Table) -> Table {
    table.rows.iter_mut().for_each(|row| row.link = None);
    table
}

fn units_in_phase(
    units: &[&UnitRecord],
    phase: &Stats,
    most: usize,
    process: ProcessOfUnit,
) -> Table {
    let parts = units.iter().filter_map(|&unit| {
        let part = unit.phases().iter().find(|it| it.name() == phase.name())?;
        (!part.self_time().is_zero()).then_some((unit, part))
    });
    let parts = parts.sorted_by_key(|(_, part)| Reverse(part.self_time()));
    let columns = Table::of_first("The time of the slowest units in this phase", parts, most)
        .column("unit", |(unit, _)| shown_name(unit.name()))
        .column("in this phase", |(_, it)| {
            Cell::from(it.self_time()).estimated_if(it.is_estimated())
        })
        .column("in all", |(unit, _)| unit.time().wall())
        .column("share", |(unit, it)| {
            Cell::share(it.self_time(), unit.time().wall())
        });
    with_process(columns, |(unit, _)| process(unit)).table()
}

impl<'a> Details<'a> {
    pub fn new(request: Request<'a>, processes: usize) -> Self {
        let share = ROWS_OF_ALL_PROCESSES / processes.max(1);
        Self {
            request,
            rows_of_a_process: match request.shows_all {
                true => usize::MAX,
                false => share.clamp(FEWEST_ROWS_OF_A_PROCESS, MOST_ROWS_OF_A_PROCESS),
            },
            contents: Vec::new(),
            finished: Vec::new(),
            processes_of_phases: HashMap::new(),
            sources: Vec::new(),
        }
    }

    pub fn add(&mut self, run: &Run, profile: &Profile) {
        let index = self.contents.len();
        let contents = self.contents_of(profile, processes::link(index));
        self.contents.push(contents);
        for phase in profile.phases() {
            let (all, list) = self
                .processes_of_phases
                .entry(phase.name().into())
                .or_default();
            *all += usize::from(!phase.self_time().wall().is_zero());
            rank(
                list,
                MOST_PROCESSES_OF_A_PHASE,
                (phase.self_time().wall(), index, ()),
            );
        }
        if let Some(source) = FrontEnd::of(run) {
            let ns = source.includes[1..].iter().map(|it| it.self_ns);
            // A source with no headers can still have templates.
            let time = Duration::from_nanos(ns.fold(1, u64::saturating_add));
            rank(&mut self.sources, MOST_SOURCES, (time, index, source));
        }
    }

    /// The name may be that of a process's own file, so it does not filter what is within the process.
    fn within_process(&self, rows: usize) -> Selection<'a> {
        Selection {
            name: "",
            ..self.request.selection.at_most(rows)
        }
    }

    /// The phases and units of one process or thread. A phase leads to the units that spent time in it
    /// here, or if it is short or in no unit, to its figures over all processes.
    fn contents_of(&mut self, profile: &Profile, place: Link) -> Vec<Block> {
        let rows = self.rows_of_a_process;
        let tables = PhaseTables::of(profile, self.within_process(rows));
        let of_units = self.within_process(rows / 3);
        let (units, least) = (
            profile.slowest_units_by_kind(),
            profile.total_time().wall().mul_f64(PART_FROM),
        );
        for phase in tables
            .shown()
            .into_iter()
            .filter(|it| it.self_time().wall() >= least)
        {
            let units = units_in_phase(&units, phase, of_units.limit(), &|_| None);
            if !units.rows.is_empty() {
                let part = document(phase.name(), Some(place.clone()));
                let part = part.with([tables.only("Its time here", phase), units]);
                self.finished.push((place.clone().part(phase.name()), part));
            }
        }
        let of_units = PhaseTables::of(profile, of_units)
            .roomy()
            .within(place.clone());
        let [_, _, slowest, of_other_kinds, by_cpu] = of_units.unit_tables(&|_| None);
        Vec::from_iter(chain!(
            processes::where_time_went(profile)
                .map(|it| Block::Notes(vec![format!("Its time was {it}.")])),
            (profile.paths().len() <= rows)
                .then(|| tables.flame())
                .flatten(),
            [
                tables.within(place).flat("Phases"),
                slowest,
                of_other_kinds,
                by_cpu
            ]
            .map(Block::Table),
        ))
    }

    fn of_step(&mut self, overview: &Overview, build: &Build, step: &Step) -> Document {
        let command = Some(build.command_of(step)).filter(|it| !it.is_empty());
        let document = document(&step.name, None)
            .with([unlinked(build::table("", build, &[step]))])
            .with(command.map(|it| Block::Command(it.into())));
        if let [only] = step.profiled[..] {
            return document.with(std::mem::take(&mut self.contents[only]));
        }
        let within = step
            .profiled
            .iter()
            .map(|&index| &overview.processes[index]);
        let within = Vec::from_iter(within.sorted_by_key(|it| Reverse(it.elapsed)));
        let table = processes::table("Its processes that were profiled", &within);
        document.with(processes::timeline(&within)).with([table])
    }

    fn of_process(&mut self, process: &Process, parent: Option<Link>) -> Document {
        let mut figures = unlinked(processes::table("", &[process]));
        // Its contents open with a sentence that says what the optional column would.
        figures
            .columns
            .iter_mut()
            .filter(|it| it.is_optional)
            .for_each(|it| it.heading.clear());
        let contents = std::mem::take(&mut self.contents[process.index]);
        document(&process.name(), parent)
            .with([figures])
            .with(contents)
    }

    fn of_phase(&self, overview: &Overview, units: &[&UnitRecord], phase: &Stats) -> Document {
        let tables = PhaseTables::of(&overview.profile, Selection::default());
        let ranking = self
            .processes_of_phases
            .get(phase.name())
            .filter(|_| overview.processes.len() > 1);
        let all = ranking.map_or(0, |it| it.0);
        let ranking = ranking.into_iter().flat_map(|it| &it.1);
        let ranking = ranking.take(self.request.selection.limit());
        let in_processes = Table::of("The processes with the most time in it", ranking)
            .column("process", |it| overview.processes[it.1].name())
            .column("self", |it| {
                tables.wall(it.0, phase.is_self_time_estimated())
            })
            .column("share", |it| Cell::share(it.0, phase.self_time().wall()))
            .bar("self", |it| it.0)
            .link(|it| processes::link(it.1));
        let in_units = units_in_phase(units, phase, summary::TOP, &|unit| {
            processes::of_unit(overview, unit)
        });
        document(phase.name(), None)
            .with([
                unlinked(tables.only("Over all threads and processes", phase)),
                in_processes.table().out_of(all),
                in_units,
            ])
            .with(tables.side_tables_of_one(phase).map(unlinked))
    }

    /// Each place that a link can lead to.
    pub(super) fn finish(mut self, overview: &Overview) -> Vec<(Link, Document)> {
        for (_, index, source) in std::mem::take(&mut self.sources) {
            let costs = overview.front_end.of_source(&source);
            let tables = front_end::costliest(
                &costs,
                Selection {
                    order: None,
                    ..self.within_process(ROWS_OF_A_SOURCE)
                },
            );
            self.contents[index].extend(tables.into_iter().map(Block::Table));
        }
        let (mut all, mut steps_of_processes) = (Vec::new(), HashMap::new());
        for build in &overview.builds {
            for step in &build.steps {
                let link = build::link(build, step);
                steps_of_processes.extend(step.profiled.iter().map(|&index| (index, link.clone())));
                all.push((link, self.of_step(overview, build, step)));
            }
        }
        for process in &overview.processes {
            let (link, step) = (
                processes::link(process.index),
                steps_of_processes.remove(&process.index),
            );
            if step.as_ref() != Some(&link) {
                all.push((link, self.of_process(process, step)));
            }
        }
        for thread in phases::busiest_threads(overview) {
            let document = document(
                &format!("thread {}", thread.name),
                thread.process.map(processes::link),
            );
            let contents = self.contents_of(&thread.profile, thread.link.clone());
            all.push((thread.link, document.with(contents)));
        }
        let units = overview.profile.slowest_units_by_kind();
        for phase in self.request.phase_tables(&overview.profile).shown() {
            all.push((
                Link::named(phase.name()),
                self.of_phase(overview, &units, phase),
            ));
        }
        all.extend(self.finished);
        all
    }
}
