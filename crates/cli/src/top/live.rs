//! The view of `timevar top`: which processes are running, what their threads are in, and what each
//! phase is using now.

use super::rates::{self, ORDERS, Rates};
use crate::import::watch::{self, Watched, is_stale};
use anyhow::Result;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use timevar::{Profile, Run};

/// What the user has chosen to see.
#[derive(Default)]
pub struct Choices {
    /// An index into [`ORDERS`].
    pub order: usize,
    pub is_flat: bool,
    /// Text that the name of a phase, or of one around it, must contain.
    pub filter: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Running,
    /// It has not finished, but has stopped writing its profile.
    Stale,
    Finished,
}

pub struct LiveProcess<'a> {
    pub run: &'a Run,
    pub state: State,
    /// How long ago its profile was written.
    pub age: Duration,
    latest: &'a Profile,
}

impl LiveProcess<'_> {
    /// The phase and the age of its oldest unfinished call, whether on a thread or in a future.
    pub fn oldest_call(&self) -> Option<(&str, Duration)> {
        let on_threads = self
            .run
            .threads()
            .flat_map(|thread| thread.open_phases().next());
        let all = on_threads.chain(self.run.pending_futures());
        all.max_by_key(|(_, age)| *age)
            .filter(|_| self.state != State::Finished)
    }
}

/// A thread that was inside a phase when its process last wrote its profile.
pub struct BusyThread<'a> {
    pub run: &'a Run,
    pub state: State,
    pub name: &'a str,
    /// How long it had been in the innermost phase.
    pub time: Duration,
    /// The open phases, outermost first, with ` > ` between them.
    pub stack: String,
}

pub struct LiveView<'a> {
    /// Running ones come first.
    pub processes: Vec<LiveProcess<'a>>,
    /// Why each of the files that could not be read could not.
    pub faults: Vec<&'a str>,
    /// Those that have been longest in their innermost phase come first.
    pub threads: Vec<BusyThread<'a>>,
    /// Each call path or phase of the running processes. A path is followed by those within it.
    pub phases: Vec<(Vec<&'a str>, Rates)>,
}

struct Profiles {
    whole: Profile,
    /// What happened since the file's previous version, or since the start if there was none.
    latest: Profile,
}

/// The newest profiles in a folder.
#[derive(Default)]
pub struct LiveFolder(BTreeMap<PathBuf, Watched<Profiles>>);

impl LiveFolder {
    pub fn scan(&mut self, folder: &Path) -> Result<()> {
        let read = |_: &_, whole: Profile, before: Option<Profiles>| Profiles {
            latest: whole.since(&before.map(|before| before.whole).unwrap_or_default()),
            whole,
        };
        watch::scan(folder, &mut self.0, read).map(drop)
    }

    pub fn view(&self, choices: &Choices) -> LiveView<'_> {
        let (mut processes, mut faults) = (Vec::new(), Vec::new());
        for file in self.0.values() {
            let age = file.age();
            match &file.kept {
                Ok(Profiles { whole, latest }) => {
                    processes.extend(whole.runs().iter().map(|run| LiveProcess {
                        run,
                        state: state_of(run, age),
                        age,
                        latest,
                    }));
                }
                Err(fault) => faults.push(fault.as_str()),
            }
        }
        processes.sort_by_key(|process| (process.state, is_stale(process.run, process.age)));
        LiveView {
            threads: busy_threads(&processes, &choices.filter),
            phases: phases(&processes, choices),
            processes,
            faults,
        }
    }
}

fn state_of(run: &Run, age: Duration) -> State {
    if run.is_finished() {
        State::Finished
    } else if is_stale(run, age) {
        State::Stale
    } else {
        State::Running
    }
}

fn busy_threads<'a>(processes: &[LiveProcess<'a>], filter: &str) -> Vec<BusyThread<'a>> {
    let mut threads = Vec::new();
    for &LiveProcess { run, state, .. } in processes
        .iter()
        .filter(|process| process.state != State::Finished)
    {
        for thread in run.threads() {
            let stack = thread.open_phases().map(|(name, _)| name).join(" > ");
            if let Some((_, time)) = thread
                .open_phases()
                .last()
                .filter(|_| stack.contains(filter))
            {
                threads.push(BusyThread {
                    run,
                    state,
                    name: thread.name(),
                    time,
                    stack,
                });
            }
        }
    }
    threads.sort_by_key(|thread| (thread.state, Reverse(thread.time)));
    threads
}

fn phases<'a>(processes: &[LiveProcess<'a>], choices: &Choices) -> Vec<(Vec<&'a str>, Rates)> {
    let running = processes
        .iter()
        .filter(|process| process.state == State::Running);
    let all = rates::add_up(running.map(|process| process.latest), choices.is_flat);
    // The bits of a float that is not negative sort as the float does.
    let rank =
        |path: &[&'a str]| Reverse(ORDERS[choices.order].1(&all[path]).unwrap_or(0.0).to_bits());
    // The key has the rank of each phase along the path, so that a row stays under its parent.
    let key =
        |path: &[&'a str]| Vec::from_iter((0..path.len()).map(|at| (rank(&path[..=at]), path[at])));
    all.iter()
        .filter(|(path, _)| path.iter().any(|name| name.contains(&choices.filter)))
        .sorted_by_cached_key(|(path, _)| key(path))
        .map(|(path, rates)| (path.clone(), *rates))
        .collect()
}
