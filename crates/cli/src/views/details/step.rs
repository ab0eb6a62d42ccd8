//! What lies within a step of a build: the steps that it ran, and its processes.

use super::ranking::Allowance;
use crate::analyze::Overview;
use crate::analyze::build::{Build, Step};
use crate::capture::kind::Kind;
use crate::records::ProcessRecord;
use crate::views::{Request, build, processes};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::HashMap;
use timevar_document::{Table, Value};

const ROWS_OF_ALL_STEPS: usize = 20_000;
/// A compile's driver and assembler say little, so a build with more processes than this lists neither.
const SMALL_BUILD: usize = 5_000;
/// A step with this many processes also has them added up by program.
const MANY_PROCESSES: usize = 10;
const LONGEST_COMMAND: usize = 160;

pub struct Steps<'a> {
    overview: &'a Overview,
    /// By the indexes of a build and a step.
    processes: HashMap<(usize, usize), Vec<&'a ProcessRecord>>,
    children: HashMap<(usize, usize), Vec<&'a Step>>,
    allowance: Allowance,
}

fn program(process: &ProcessRecord) -> &str {
    let path = process.command.split(' ').next().unwrap_or_default();
    let name = path.rsplit('/').next().filter(|it| !it.is_empty());
    name.unwrap_or(&process.subject)
}

fn shortened(command: &str) -> String {
    match command.char_indices().nth(LONGEST_COMMAND) {
        Some((end, _)) => format!("{}…", &command[..end]),
        None => command.into(),
    }
}

fn by_program(processes: &[&ProcessRecord], most: usize) -> Table {
    let programs = processes.iter().into_group_map_by(|it| program(it));
    let programs = programs.into_iter().map(|(name, all)| {
        let cpu_ns = all.iter().filter_map(|it| it.cpu_ns);
        (cpu_ns.reduce(u64::saturating_add), all.len(), name)
    });
    let programs = programs.sorted_by_key(|it| (Reverse((it.0, it.1)), it.2));
    Table::of_first("Its processes, by program", programs, most)
        .column("program", |it| it.2)
        .column("times run", |it| it.1)
        .column("CPU", |it| it.0.map(Value::Time))
        .bar("CPU", |it| it.0)
        .table()
}

impl<'a> Steps<'a> {
    pub fn of(overview: &'a Overview, request: Request) -> Self {
        let builds = || overview.builds.iter();
        let processes = builds().flat_map(|build| {
            let steps = build.step_of.iter().map(|&step| (build.index, step));
            steps.zip(&build.record.processes)
        });
        let children = builds().flat_map(|build| {
            let steps = build.steps.iter();
            steps.filter_map(|it| Some(((build.index, it.parent?), it)))
        });
        Self {
            overview,
            processes: processes.into_group_map(),
            children: children.into_group_map(),
            allowance: Allowance::of(ROWS_OF_ALL_STEPS, request),
        }
    }

    /// The steps that `step` started itself.
    pub fn within(&mut self, build: &Build, step: &Step) -> Option<Table> {
        let mut steps = self.children.remove(&(build.index, step.index))?;
        steps.sort_by_key(|it| Reverse(it.wall_ns()));
        let shown = &steps[..self.allowance.take(steps.len())];
        Some(build::table("The steps that it ran", build, shown).out_of(steps.len()))
    }

    pub fn processes(&mut self, build: &Build, step: &Step) -> Vec<Table> {
        let mut all = (self.processes.remove(&(build.index, step.index))).unwrap_or_default();
        let is_routine = step.kind == Kind::Compile && build.record.processes.len() > SMALL_BUILD;
        if all.len() < 2 || is_routine {
            return Vec::new();
        }
        all.sort_by_key(|it| Reverse(it.wall_ns));
        let profiled = step.profiled.iter().map(|&it| &self.overview.processes[it]);
        let profiled = HashMap::<_, _>::from_iter(profiled.map(|it| (it.pid, it.index)));
        let most = self.allowance.take(all.len());
        let each = Table::of_first("Its processes", all.iter().copied(), most)
            .column("process", program)
            .column("start", |it| Value::Time(it.start_ns))
            .column("wall", |it| Value::Time(it.wall_ns))
            .column("CPU", |it| it.cpu_ns.map(Value::Time))
            .column("memory", |it| it.peak_bytes.map(Value::Bytes))
            .column("status", |it| it.status.map(|it| Value::Id(it.into())))
            .column("command", |it| shortened(&it.command))
            .link(|it| profiled.get(&it.pid).map(|&index| processes::link(index)))
            .table();
        let programs = (all.len() >= MANY_PROCESSES).then(|| by_program(&all, most));
        programs.into_iter().chain([each]).collect()
    }
}
