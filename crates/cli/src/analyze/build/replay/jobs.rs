//! How many jobs each build tool could run at once, and which steps counted as one of them.

use crate::analyze::build::load::Load;
use crate::analyze::build::{Build, Step};
use crate::capture::kind::Kind;
use itertools::Itertools;

/// More jobs than any build has, with room to count on.
pub const UNLIMITED: u32 = 1 << 30;

/// A tool that hands out jobs. A make shares its jobs with the makes under it.
pub struct JobServer {
    /// The tool's step.
    pub tool: usize,
    pub jobs: u32,
    /// It runs within a job of another tool, so the user did not choose its number of jobs.
    pub is_nested: bool,
    pub load: Load,
    /// When its jobs ended, in order.
    pub ends: Vec<u64>,
}

pub struct Jobs {
    pub servers: Vec<JobServer>,
    /// For each step that is a tool, the index of its server.
    pub server_of: Vec<Option<usize>>,
    /// For each step, the server of which it takes up a job.
    pub job_of: Vec<Option<usize>>,
}

pub fn is_make(step: &Step) -> bool {
    step.kind == Kind::Tool && matches!(&*step.name, "make" | "gmake")
}

/// The number that a tool's stored command line gives with `-j` or the like.
fn jobs_asked_for(command: &str) -> Option<u32> {
    let words = command.split(' ').chain([""]).tuple_windows();
    let numbers = words.filter_map(|(word, next)| {
        let short = || {
            let letters = word.strip_prefix('-')?;
            letters
                .trim_start_matches(['B', 'k', 's'])
                .strip_prefix('j')
        };
        let joined = word.strip_prefix("--jobs").or_else(short)?;
        let number = match joined.trim_start_matches('=') {
            "" => next.parse().unwrap_or(0),
            digits => digits.parse().ok()?,
        };
        Some(if number == 0 { UNLIMITED } else { number })
    });
    numbers.last().map(|jobs: u32| jobs.min(UNLIMITED))
}

impl Jobs {
    pub fn of(build: &Build) -> Self {
        let steps = &build.steps;
        let (mut server_of, mut job_of) = (vec![None; steps.len()], vec![None; steps.len()]);
        // For each step, the nearest step around it or itself that is a child of a tool.
        let mut job_around: Vec<Option<usize>> = vec![None; steps.len()];
        let mut tools = Vec::new();
        for step in steps {
            let index = step.index;
            if let Some(parent) = step.parent {
                job_of[index] = server_of[parent].filter(|_| !step.outlived);
                job_around[index] = server_of[parent].map(|_| index).or(job_around[parent]);
            }
            // `cmake --build` only starts the real tool.
            if step.kind != Kind::Tool || !step.encloses_others || step.name == "cmake" {
                continue;
            }
            let asked = jobs_asked_for(build.command_of(step));
            let outer = job_around[index].and_then(|job| Some((job, steps[job].parent?)));
            match outer.filter(|it| asked.is_none() && is_make(step) && is_make(&steps[it.1])) {
                // A make passes the job that it runs in on to its own first command.
                Some((job, make)) => (server_of[index], job_of[job]) = (server_of[make], None),
                None => {
                    server_of[index] = Some(tools.len());
                    tools.push((index, asked, outer.is_some()));
                }
            }
        }
        let mut times = vec![Vec::new(); tools.len()];
        for step in steps {
            if let Some(server) = job_of[step.index] {
                times[server].push(&step.time);
            }
        }
        let servers = tools.into_iter().zip(times);
        let servers = servers.map(|((tool, asked, is_nested), times)| {
            let load = Load::of(times.iter().copied());
            let peak = load.changes.iter().map(|it| it.1).fold(1, u32::max);
            JobServer {
                tool,
                jobs: peak.max(asked.unwrap_or(1)),
                is_nested,
                load,
                ends: times.iter().map(|time| time.end).sorted().collect(),
            }
        });
        Self {
            servers: servers.collect(),
            server_of,
            job_of,
        }
    }
}
