//! Runs that hold the work of one test or benchmark, apart from the rest of the process.
//!
//! A thread that works for such a run *visits* it: the thread's pointer to its lane is swapped for one of
//! that run's, so that every kind of event goes there with no change to the paths that record them. A
//! `Parent` carries the number of its run, which is how a thread that is handed work follows. The
//! process's own run has the number 0. Beginning a visit allocates and takes a lock.

use super::local::{self, Binding};
use super::state::Runtime;
use super::timer::TimerRun;
use crate::record::{Lineage, Token};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use timevar_profile::Profile;

struct OpenRuns {
    by_number: BTreeMap<u16, Arc<TimerRun>>,
    last_number: u16,
}

fn open_runs() -> MutexGuard<'static, OpenRuns> {
    static RUNS: Mutex<OpenRuns> = Mutex::new(OpenRuns {
        by_number: BTreeMap::new(),
        last_number: 0,
    });
    RUNS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Visit {
    /// A forked child has another run, and must not go back to its parent's lanes.
    runtime: &'static Runtime,
    previous: Binding,
    /// Keeps the visited lane alive.
    _run: Option<Arc<TimerRun>>,
    /// Takes the visit's time out of the phases that are open in the previous lane.
    set_aside: Token,
    /// The call path that was adopted in the visited lane.
    adopted: Token,
}

fn pop(token: Token) {
    if let Some(mut path) = (token != Token::INERT).then(local::slow_path).flatten() {
        path.pop(token);
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        pop(self.adopted);
        if Runtime::current().is_some_and(|it| std::ptr::eq(it, self.runtime)) {
            // SAFETY: visits end innermost first, so the one that keeps that lane alive is still open.
            unsafe { local::bind(self.previous) };
            pop(self.set_aside);
        }
    }
}

/// The calling thread's visits, outermost first.
struct Visits(Vec<Visit>);

impl Drop for Visits {
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}

thread_local!(static VISITS: RefCell<Visits> = const { RefCell::new(Visits(Vec::new())) });

/// Fails while the thread is ending, and in a signal handler that has interrupted another use.
fn with_visits<R>(work: impl FnOnce(&mut Vec<Visit>) -> Option<R>) -> Option<R> {
    let borrowed = |visits: &RefCell<Visits>| work(&mut visits.try_borrow_mut().ok()?.0);
    VISITS.try_with(borrowed).ok()?
}

/// Sends this thread's events to the run of that number, or to the process's if that run has ended.
/// With a lineage, the visit is a job that another thread has handed over.
pub(crate) fn begin_visit(number: u16, lineage: Option<&Lineage>) -> Option<()> {
    let runtime = Runtime::current()?;
    let run = open_runs().by_number.get(&number).cloned();
    with_visits(|visits| {
        visits.try_reserve(1).ok()?;
        // This also gives the thread its lane in the process's run, to come back to.
        let mut path = local::slow_path()?;
        let previous = local::binding();
        let visited = match &run {
            Some(run) => Binding::to(run.recorder()?, number),
            None => visits.first().map_or(previous, |first| first.previous),
        };
        let set_aside = lineage.map_or(Token::INERT, |_| path.adopt(&Lineage::default()));
        drop(path);
        // SAFETY: the lane is this thread's, and the visit keeps its run alive until it binds another.
        unsafe { local::bind(visited) };
        let adopted = lineage.and_then(|lineage| Some(local::slow_path()?.adopt(lineage)));
        visits.push(Visit {
            runtime,
            previous,
            _run: run,
            set_aside,
            adopted: adopted.unwrap_or(Token::INERT),
        });
        Some(())
    })
}

/// Ends this thread's latest visit.
pub(crate) fn end_visit() {
    with_visits(Vec::pop);
}

/// A run that is open, and that its maker visits, until this is dropped.
pub(crate) struct IsolatedRun {
    number: u16,
    is_visited: bool,
    run: Arc<TimerRun>,
}

impl IsolatedRun {
    /// `None` if recording is switched off, or if every number is in use.
    pub fn begin() -> Option<Self> {
        let runtime = Runtime::current()?;
        let run = Arc::new(TimerRun::on(runtime.context(), runtime.settings().tuning));
        let mut runs = open_runs();
        // Numbers go round, so that a `Parent` that outlives its run is unlikely to find another.
        let numbers = (runs.last_number + 1..=Lineage::MAX_RUN).chain(1..=runs.last_number);
        let number = { numbers }.find(|number| !runs.by_number.contains_key(number))?;
        runs.last_number = number;
        runs.by_number.insert(number, run.clone());
        drop(runs);
        let is_visited = begin_visit(number, None).is_some();
        Some(Self {
            number,
            is_visited,
            run,
        })
    }

    pub fn end(self) -> Profile {
        if let Some(mut path) = local::slow_path_if_recording() {
            path.update_cpu_time();
        }
        let run = self.run.clone();
        drop(self);
        run.snapshot()
    }
}

impl Drop for IsolatedRun {
    fn drop(&mut self) {
        if self.is_visited {
            end_visit();
        }
        // The run is freed outside the lock.
        let _run = open_runs().by_number.remove(&self.number);
    }
}
