//! Grouping a build's processes into steps that people recognise, such as "compile src/a.cc".
//!
//! A compiler, a linker or a configure run is one step with all that it starts. A build tool or a
//! script that starts such steps is a step too, which encloses them and has only its own CPU time.
//!
//! Invariants: each process is in exactly one step, and a step comes after the one that encloses it.

use crate::analyze::lto::LinkChange;
use crate::capture::kind::Kind;
use crate::records::{Codegen, ProcessRecord};
use itertools::Itertools;
use std::ops::Range;
use std::time::Duration;

/// A shell is part of the one command that it starts, if it adds no more than this and a tenth.
const SHELL_OVERHEAD_NS: u64 = 50_000_000;

pub struct Step {
    /// Its place among the steps of its build.
    pub index: usize,
    pub name: String,
    pub kind: Kind,
    /// The step that encloses it.
    pub parent: Option<usize>,
    pub encloses_others: bool,
    /// The index of the process that it is named after.
    pub main_process: usize,
    pub processes: u64,
    pub time: Range<u64>,
    pub cpu_ns: Option<u64>,
    /// How long its threads waited for a core, added up.
    pub queued_ns: Option<u64>,
    /// That of its largest process.
    pub peak_bytes: Option<u64>,
    pub status: Option<i32>,
    /// It was still running when the command ended.
    pub outlived: bool,
    /// It only waited for a step beside it, as `tee` does.
    pub is_bystander: bool,
    /// Where its dependencies are known: the one that ended last, or its parent if none ran.
    pub waited_for: Option<usize>,
    /// The earlier steps of its tool that it is known to need.
    pub needs: Vec<usize>,
    /// An earlier step whose `needs` are also this one's.
    pub needs_as: Option<usize>,
    /// The number and the depth of its pool.
    pub pool: Option<[u32; 2]>,
    pub codegen: Option<Codegen>,
    /// The peak memory of the largest of its partitions.
    pub partition_bytes: u64,
    /// For a link with link-time optimisation, when each partition was compiled.
    pub partitions: Vec<Range<u64>>,
    /// For such a link, the changes of flags that would shorten it.
    pub link_changes: Vec<LinkChange>,
    /// How much of the critical path is its own.
    pub critical_ns: u64,
    /// The phase with the most self time over all its processes, and that time, if most of it was timed.
    pub slowest_phase: Option<(Duration, String)>,
    /// The indexes of its profiles among all processes that left one.
    pub profiled: Vec<usize>,
}

impl Step {
    pub fn wall_ns(&self) -> u64 {
        self.time.end - self.time.start
    }

    /// Whether it takes up one of the build's jobs.
    pub fn is_job(&self) -> bool {
        !self.encloses_others && !self.outlived && !self.is_bystander
    }

    /// Whether its tool gave all its dependencies. Earlier releases stored only the last of them.
    pub fn has_known_needs(&self) -> bool {
        let has_list = !self.needs.is_empty() || self.needs_as.is_some();
        self.waited_for.is_some() && (has_list || self.waited_for == self.parent)
    }

    /// The moments between the steps of a build tool or a shell do not make that critical.
    pub fn is_critical(&self) -> bool {
        let is_mostly_own = self.kind == Kind::Run && self.critical_ns > self.wall_ns() / 2;
        self.critical_ns > 0 && (!self.encloses_others || is_mostly_own)
    }

    /// A step that begins with `first`, and has no process added yet.
    fn new(first: &ProcessRecord, main_process: usize, main: &ProcessRecord) -> Self {
        let (kind, subject) = (Kind::named(&main.kind), &main.subject);
        Self {
            name: match kind {
                Kind::Tool | Kind::Shell => subject.clone(),
                Kind::Configure => format!("configure ({subject})"),
                _ => format!("{} {subject}", kind.name()),
            },
            kind,
            parent: None,
            encloses_others: false,
            main_process,
            processes: 0,
            time: first.start_ns..first.end_ns(),
            cpu_ns: None,
            peak_bytes: None,
            status: first.status,
            outlived: first.outlived,
            is_bystander: false,
            waited_for: None,
            queued_ns: None,
            needs: Vec::new(),
            needs_as: None,
            pool: first.pool,
            codegen: main.codegen,
            partition_bytes: 0,
            partitions: Vec::new(),
            link_changes: Vec::new(),
            critical_ns: 0,
            slowest_phase: None,
            profiled: Vec::new(),
            index: 0,
        }
    }

    fn add(&mut self, process: &ProcessRecord, all: &[ProcessRecord]) {
        self.processes += u64::from(self.processes == 0 || !process.replaced_its_parent(all));
        if process.continues.is_some() && process.parent == all[self.main_process].parent {
            self.time.end = self.time.end.max(process.end_ns());
            self.status = self.status.filter(|&it| it != 0).or(process.status);
        }
        if let Some(ns) = process.cpu_ns {
            self.cpu_ns = Some(ns.saturating_add(self.cpu_ns.unwrap_or(0)));
        }
        if let Some(ns) = process.queued_ns {
            self.queued_ns = Some(ns.saturating_add(self.queued_ns.unwrap_or(0)));
        }
        self.peak_bytes = self.peak_bytes.max(process.peak_bytes);
        if Kind::named(&process.kind) == Kind::Partition {
            self.partition_bytes = self.partition_bytes.max(process.peak_bytes.unwrap_or(0));
            self.partitions.push(process.start_ns..process.end_ns());
        }
    }
}

/// What is under a process, which decides where steps begin.
#[derive(Clone, Default)]
struct Below {
    /// A build tool, a compiler, a linker or an archiver is.
    has_build_work: bool,
    /// Its children, apart from shells that start nothing.
    commands: usize,
    /// For a shell that only starts one command, the process to name the step of both after.
    stands_for: Option<usize>,
}

fn survey(processes: &[ProcessRecord]) -> Vec<Below> {
    let mut below = vec![Below::default(); processes.len()];
    for (index, process) in processes.iter().enumerate().rev() {
        let (kind, own) = (Kind::named(&process.kind), &mut below[index]);
        own.stands_for = own.stands_for.filter(|&command| {
            let wall_ns = processes[command].wall_ns;
            let overhead = process.wall_ns.saturating_sub(wall_ns);
            kind == Kind::Shell && own.commands == 1 && overhead <= SHELL_OVERHEAD_NS + wall_ns / 10
        });
        let own = own.clone();
        if let Some(parent) = process.parent.map(|parent| &mut below[parent as usize]) {
            parent.has_build_work |= own.has_build_work || kind.is_build_work();
            if kind != Kind::Shell || own.commands > 0 {
                parent.commands += 1;
                parent.stands_for = own.stands_for.or(Some(index));
            }
        }
    }
    below
}

/// Adds its variant to the name of each compile that shares its name with one of another variant.
fn tell_compiles_apart(steps: &mut [Step], processes: &[ProcessRecord]) {
    let main = |step: &Step| &processes[step.main_process];
    let compiles = steps.iter_mut().filter(|step| step.kind == Kind::Compile);
    for namesakes in compiles
        .into_group_map_by(|step| &main(step).subject)
        .into_values()
    {
        if !namesakes.iter().map(|step| &main(step).variant).all_equal() {
            // The folders that they share would only hide the difference in a narrow column.
            let variants =
                Vec::from_iter(namesakes.iter().filter_map(|it| main(it).variant.as_ref()));
            let folders = variants[0]
                .rmatch_indices('/')
                .map(|it| &variants[0][..=it.0]);
            let shared =
                { folders }.find(|folder| variants.iter().all(|it| it.starts_with(folder)));
            for step in namesakes {
                if let Some(variant) = &main(step).variant {
                    step.name += &format!(" ({})", &variant[shared.map_or(0, str::len)..]);
                }
            }
        }
    }
}

/// Numbers the compiles that still share a name, from the second on.
fn number_repeats(steps: &mut [Step], processes: &[ProcessRecord]) {
    let compiles = steps.iter_mut().filter(|step| step.kind == Kind::Compile);
    for mut repeats in (compiles.into_group_map_by(|step| step.name.clone())).into_values() {
        // cargo starts its jobs in no fixed order, and a name must mean the same in the next build.
        repeats.sort_by_key(|step| {
            step.waited_for
                .map(|_| &processes[step.main_process].command)
        });
        for (number, step) in (1..).zip(repeats).skip(1) {
            step.name += &format!(" #{number}");
        }
    }
}

/// The steps in the order of their starts, and the index of each process's step.
pub fn group(processes: &[ProcessRecord]) -> (Vec<Step>, Vec<usize>) {
    let below = survey(processes);
    let (mut steps, mut step_of) = (Vec::<Step>::new(), Vec::new());
    // For each process, whether its children can begin steps.
    let mut is_open = Vec::<bool>::new();
    for (index, process) in processes.iter().enumerate() {
        let kind = Kind::named(&process.kind);
        let parent = process.parent.map(|parent| parent as usize);
        let is_idle_shell = kind == Kind::Shell && below[index].commands == 0;
        let joined = parent.filter(|&parent| {
            let is_job_of_tool = Kind::named(&processes[parent].kind) == Kind::Tool;
            !is_open[parent]
                || below[parent].stands_for.is_some()
                || (is_idle_shell && !is_job_of_tool)
        });
        let joined = joined.or(process.continues.map(|earlier| earlier as usize));
        let step = joined.map(|parent| step_of[parent]).unwrap_or_else(|| {
            let main = below[index].stands_for.unwrap_or(index);
            let parent: Option<usize> = parent.map(|parent| step_of[parent]);
            if let Some(parent) = parent {
                steps[parent].encloses_others = true;
            }
            steps.push(Step {
                index: steps.len(),
                parent,
                waited_for: process.waited_for.map(|earlier| step_of[earlier as usize]),
                needs: process
                    .needs
                    .iter()
                    .map(|&it| step_of[it as usize])
                    .collect(),
                needs_as: process.needs_as.map(|earlier| step_of[earlier as usize]),
                ..Step::new(process, main, &processes[main])
            });
            steps.len() - 1
        });
        steps[step].add(process, processes);
        step_of.push(step);
        let starts_steps = match kind {
            Kind::Tool | Kind::Shell => true,
            Kind::Run => step == 0 || below[index].has_build_work,
            _ => false,
        };
        is_open.push(starts_steps && parent.is_none_or(|parent| is_open[parent]));
    }
    tell_compiles_apart(&mut steps, processes);
    number_repeats(&mut steps, processes);
    super::bystanders::mark(&mut steps);
    (steps, step_of)
}
