//! A link by GCC, from its processes and the profiles that the plugin left of its partitions.
//!
//! GCC first runs its whole-program stage in one `lto1`. Then, for each partition, it starts a
//! driver that runs another `lto1` and an assembler.

use super::{Cost, LtoLink, Optimiser, Place, Worker, slowest_first};
use crate::analyze::build::{Build, Step};
use crate::analyze::processes::PARTITION;
use crate::capture::kind::Kind;
use crate::import::label;
use crate::records::ProcessRecord;
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};
use timevar_profile::raw::OTHER_VALUE;
use timevar_profile::{Profile, Run};

/// What the plugin saw within partitions, by their steps and their process ids.
type Timed = HashMap<(usize, Option<u32>), Worker>;

/// The name, the files and the functions of a partition, if `run` is of one.
pub fn partition_of(run: &Run, profile: &Profile) -> Option<Worker> {
    label(run, "role").filter(|&role| role == PARTITION)?;
    let functions = run.slowest_units.iter().map(|unit| Cost {
        name: unit.name.clone(),
        file: unit.labels.get("source").cloned(),
        wall_ns: unit.time.wall().as_nanos() as u64,
        cpu_ns: unit.time.cpu().map(|it| it.as_nanos() as u64),
    });
    let by_source = profile.units_grouped_by(|_, labels| labels?.remove("source"));
    let by_source = by_source.into_iter().filter_map(|(source, stats)| {
        let source = source.filter(|it| it != OTHER_VALUE)?;
        Some((source, stats.total_time().wall().as_nanos() as u64))
    });
    let by_source = (by_source.into_grouping_map()).reduce(|sum, _, ns| sum.saturating_add(ns));
    let files = by_source.into_iter().sorted().map(|(name, wall_ns)| Cost {
        name,
        file: None,
        wall_ns,
        cpu_ns: None,
    });
    // GCC names a partition of `app` like `app.ltrans3.ltrans`.
    let name = label(run, "file").and_then(|it| it.rsplit('.').nth(1));
    Some(Worker {
        name: (name
            .filter(|it| it.starts_with(PARTITION))
            .unwrap_or_default())
        .into(),
        files: slowest_first(files),
        functions: slowest_first(functions),
        ..Worker::default()
    })
}

/// `members` are the indexes of the step's processes.
fn link_of(build: &Build, step: &Step, members: &[usize], timed: &mut Timed) -> Option<LtoLink> {
    let all = &build.record.processes;
    let records = || members.iter().map(|&it| &all[it]);
    let is_partition = |it: &&ProcessRecord| Kind::named(&it.kind) == Kind::Partition;
    records().find(is_partition)?;
    let children = records().into_group_map_by(|it| it.parent);
    let worker = |(number, lto1): (usize, &ProcessRecord)| {
        let driver = lto1.parent.filter(|&it| it as usize > step.main_process);
        let (whole, parts) = match driver {
            Some(driver) => (&all[driver as usize], &children[&lto1.parent][..]),
            None => (lto1, &[lto1][..]),
        };
        let start = whole.start_ns.saturating_sub(step.time.start);
        let mut worker = timed.remove(&(step.index, lto1.pid)).unwrap_or_default();
        if worker.name.is_empty() {
            worker.name = format!("partition {}", number + 1);
        }
        Worker {
            time: Some(start..start.saturating_add(whole.wall_ns)),
            busy_ns: whole.wall_ns,
            cpu_ns: (parts.iter().filter_map(|it| it.cpu_ns)).reduce(u64::saturating_add),
            peak_bytes: parts.iter().filter_map(|it| it.peak_bytes).max(),
            ..worker
        }
    };
    let workers = records().filter(is_partition).enumerate().map(worker);
    let whole_program = records().filter(|it| it.subject == "lto1" && !is_partition(it));
    // A driver that also compiled several sources is outside the step of its link.
    let main = &all[step.main_process];
    let driver = main.parent.filter(|_| main.command.starts_with("collect2"));
    let linker = records().find(|it| Kind::named(&it.kind) == Kind::Link);
    Some(LtoLink {
        optimiser: Optimiser::Gcc,
        output: linker.unwrap_or(main).subject.clone(),
        place: Some(Place {
            build: build.index,
            step: step.index,
            process: driver.map_or(step.main_process, |it| it as usize),
        }),
        wall_ns: step.wall_ns(),
        workers: workers.collect(),
        modules: Vec::new(),
        peak_bytes: whole_program.filter_map(|it| it.peak_bytes).max(),
    })
}

/// The links that a step does for its own ends, as `configure` does, are left out.
pub fn links_of(build: &Build, mut timed: Timed) -> Vec<LtoLink> {
    let processes = &build.record.processes;
    let mut step_of = vec![None; processes.len()];
    for step in &build.steps {
        if matches!(step.kind, Kind::Link | Kind::Compile) {
            step_of[step.main_process] = Some(step.index);
        }
    }
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    for (index, process) in processes.iter().enumerate() {
        step_of[index] = step_of[index].or(process.parent.and_then(|it| step_of[it as usize]));
        if let Some(step) = step_of[index] {
            members.entry(step).or_default().push(index);
        }
    }
    (members.iter())
        .filter_map(|(&step, members)| link_of(build, &build.steps[step], members, &mut timed))
        .collect()
}
