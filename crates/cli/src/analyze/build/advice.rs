//! What would make a build faster. Each piece of advice is one exact flag or edit, which is tried on
//! the replay to find what it saves.
//!
//! Invariant: no piece rests on a guess that two steps are independent, or asks for a change to a
//! generated file or to someone else's package.

use super::replay::{Change, JobServer, Replay, is_make};
use super::{Build, Repeats, Step};
use crate::analyze::lto::LinkChange;
use crate::capture::kind::Kind;
use crate::capture::word_lists::is_among;
use itertools::{Itertools, chain};
use std::cmp::Reverse;

/// Advice must save at least this, and a thirtieth of the build.
const LEAST_SAVING_NS: u64 = 50_000_000;
/// How many steps or tools each kind of advice is tried on, since each try is a replay.
const TRIES: usize = 3;
/// The names of folders that hold other people's packages.
const FOREIGN_FOLDERS: &str =
    "_deps subprojects third_party third-party thirdparty 3rdparty vendor external extern";

pub struct Advice {
    pub finding: Finding,
    pub saving_ns: u64,
}

/// A `step` or a `tool` is an index among the build's steps.
pub enum Finding {
    /// A script configured the build before it ran it.
    Configured { step: usize },
    /// A tool ran only `jobs` at once, on more cores.
    FewJobs { tool: usize, jobs: u32, cores: u32 },
    /// Ninja could have started it at `ready_ns`, had it been listed first.
    StartedLate {
        step: usize,
        ready_ns: u64,
        list: List,
    },
    /// Other flags would shorten a link with link-time optimisation.
    Lto { step: usize, change: LinkChange },
    /// libtool compiled `files` again for static libraries, in `wall_ns`. `step` is the longest of those.
    StaticCopies {
        step: usize,
        files: usize,
        wall_ns: u64,
    },
}

/// Where the user can change the order of Ninja's jobs.
#[derive(PartialEq)]
pub enum List {
    NinjaFile,
    /// The sources of the target with this name.
    CMakeTarget(String),
    /// The sources of the target that makes this file.
    MesonTarget(String),
}

/// Something to try on the replay.
type Proposal = (Finding, Vec<Change>);

impl Build {
    pub(super) fn least_saving_ns(&self) -> u64 {
        LEAST_SAVING_NS.max(self.wall_ns() / 30)
    }

    /// The steps with enough of the critical path to matter, with the largest first.
    fn weighty_steps(&self) -> impl Iterator<Item = &Step> {
        let steps = self.steps.iter().filter(|step| step.is_job());
        steps
            .filter(|step| step.critical_ns >= self.least_saving_ns())
            .sorted_by_key(|step| Reverse(step.critical_ns))
    }

    /// The largest saving comes first. Each is that of following only that piece.
    pub fn advice(&self, replay: &Replay) -> Vec<Advice> {
        let on_steps = |propose: fn(&Self, &Step) -> Option<Proposal>| {
            let steps = self.weighty_steps();
            steps.filter_map(move |it| propose(self, it)).take(TRIES)
        };
        let servers = replay.servers().iter();
        let servers = servers.sorted_by_key(|it| Reverse(self.steps[it.tool].wall_ns()));
        let proposals = chain!(
            servers.filter_map(|it| self.more_jobs(it)).take(TRIES),
            on_steps(Self::configure_once),
            on_steps(Self::start_first),
            (self.weighty_steps().flat_map(Self::other_link_flags)).take(2 * TRIES),
            self.no_static_copies(),
        );
        let tried = proposals.filter_map(|(finding, changes)| {
            let saving_ns = replay.saving(&changes)?;
            (saving_ns >= self.least_saving_ns()).then_some(Advice { finding, saving_ns })
        });
        tried.sorted_by_key(|it| Reverse(it.saving_ns)).collect()
    }

    fn more_jobs(&self, server: &JobServer) -> Option<Proposal> {
        let (tool, cores) = (&self.steps[server.tool], self.record.cores?);
        // Without its arguments, a make that was allowed more jobs looks like one that was not.
        let has_arguments = || (self.record.processes.iter()).any(|it| it.command.contains(' '));
        let is_known = is_among(&tool.name, "ninja ninja-build cargo");
        let is_wanted = server.jobs < cores && !server.is_nested;
        (is_wanted && (is_known || (is_make(tool) && has_arguments()))).then(|| {
            let (tool, jobs) = (server.tool, server.jobs);
            let change = Change::Jobs { tool, jobs: cores };
            (Finding::FewJobs { tool, jobs, cores }, vec![change])
        })
    }

    /// A configure run within a tool's job belongs to another package, or is the tool's own decision.
    fn configure_once(&self, step: &Step) -> Option<Proposal> {
        let mut around = std::iter::successors(step.parent, |&it| self.steps[it].parent);
        let is_built_after = |it: &Step| it.kind == Kind::Tool && it.time.start >= step.time.end;
        let is_avoidable = step.kind == Kind::Configure
            && around.all(|it| self.steps[it].kind == Kind::Shell)
            && self.steps.iter().any(is_built_after);
        let change = Change::Step {
            step: step.index,
            wall_ns: 0,
            cpu_ns: 0,
            threads: 1,
        };
        is_avoidable.then(|| (Finding::Configured { step: step.index }, vec![change]))
    }

    /// The list that decides when Ninja starts a compile. CMake and Meson name the folder of an object
    /// after its target.
    fn list_of(&self, step: &Step) -> Option<List> {
        let tool = &self.steps[step.parent.filter(|_| step.kind == Kind::Compile)?];
        if self.record.processes[tool.main_process].hand_written {
            return Some(List::NinjaFile);
        }
        let output = self.record.processes[step.main_process].variant.as_ref();
        let output = output.filter(|_| is_among(&tool.name, "ninja ninja-build"))?;
        let folders = output.split('/').rev().skip(1);
        folders
            .tuple_windows()
            .find_map(|(folder, above)| {
                let name = folder
                    .strip_suffix(".dir")
                    .filter(|_| above == "CMakeFiles");
                Some(List::CMakeTarget(name?.into()))
            })
            .or_else(|| {
                let mut folders = output.split('/').rev().skip(1);
                Some(List::MesonTarget(
                    folders.find_map(|it| it.strip_suffix(".p"))?.into(),
                ))
            })
    }

    /// Only Ninja is advised so. Make does not say what a step needs, and cargo chooses its own order.
    fn start_first(&self, step: &Step) -> Option<Proposal> {
        let (list, main) = (
            self.list_of(step)?,
            &self.record.processes[step.main_process],
        );
        let paths = chain!([&main.subject], &main.variant);
        let is_foreign = |folder| is_among(folder, FOREIGN_FOLDERS);
        // A unity build's sources are generated, so no list of the user's has them.
        if !step.has_known_needs()
            || main.subject.contains("CMakeFiles/")
            || main.subject.contains(".p/")
            || paths.flat_map(|it| it.split('/')).any(is_foreign)
        {
            return None;
        }
        let ready_ns = match step.waited_for? {
            tool if Some(tool) == step.parent => self.steps[tool].time.start,
            dependency => self.steps[dependency].time.end,
        };
        let first = self.steps[..step.index].iter().find(|it| {
            it.parent == step.parent
                && it.time.start >= ready_ns
                && self.list_of(it).as_ref() == Some(&list)
        })?;
        let (step, other) = (step.index, first.index);
        let finding = Finding::StartedLate {
            step,
            ready_ns,
            list,
        };
        Some((finding, vec![Change::Before { step, other }]))
    }

    fn other_link_flags(step: &Step) -> impl Iterator<Item = Proposal> {
        step.link_changes.iter().filter_map(|it| {
            let change = Change::Step {
                step: step.index,
                wall_ns: it.wall_ns,
                cpu_ns: (step.cpu_ns? as f64 * it.work) as u64,
                threads: it.jobs as u32,
            };
            let finding = Finding::Lto {
                step: step.index,
                change: it.clone(),
            };
            Some((finding, vec![change]))
        })
    }

    fn no_static_copies(&self) -> Option<Proposal> {
        let copies = Repeats::of(self).static_copies;
        let finding = Finding::StaticCopies {
            step: copies
                .iter()
                .max_by_key(|it| (it.wall_ns(), it.index))?
                .index,
            files: copies.len(),
            wall_ns: copies
                .iter()
                .map(|it| it.wall_ns())
                .fold(0, u64::saturating_add),
        };
        let left_out = |step: &&Step| Change::Step {
            step: step.index,
            wall_ns: 0,
            cpu_ns: 0,
            threads: 1,
        };
        Some((finding, copies.iter().map(left_out).collect()))
    }
}
