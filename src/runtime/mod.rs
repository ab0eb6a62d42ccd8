//! The global run: settings, start, the aggregator, snapshots, exit, fork and output.

mod aggregator;
mod collector;
mod engine;
pub(crate) mod local;
mod output;
mod process;
mod settings;
#[cfg(test)]
mod tests;
mod timer;

pub(crate) use engine::Engine;
pub(crate) use process::start;
pub use settings::ClockMode;
pub(crate) use settings::Settings;
pub(crate) use timer::Independent;

use crate::clock::between;
use crate::os;
use crate::profile::{Profile, Run, Time, UnitRecord};
use crate::record::{Context, CpuMode, Moment};
use aggregator::Request;
use crossbeam::channel::Sender;
use process::{Latest, Process};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

/// How long a snapshot waits for a thread that is stopped in the middle of a fold.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) type UnitSink = Box<dyn FnMut(&[UnitRecord]) + Send>;

static CURRENT: Latest<Runtime> = Latest::new();

/// This process's run. A forked child gets its own.
pub(crate) struct Runtime {
    process: &'static Process,
    engine: Engine,
    is_forked: bool,
    /// Empty within if the thread could not be started.
    aggregator: OnceLock<Option<Sender<Request>>>,
    has_warned_of_output: Mutex<bool>,
    unit_sink: Mutex<Option<UnitSink>>,
}

impl Runtime {
    fn new(process: &'static Process, context: &'static Context, is_forked: bool) -> Self {
        let (aggregator, has_warned_of_output, unit_sink) = Default::default();
        let engine = Engine::new(context, context.clock.origin(), process.settings().tuning.slowest);
        Self { process, engine, is_forked, aggregator, has_warned_of_output, unit_sink }
    }

    pub fn current() -> Option<&'static Self> {
        CURRENT.get()
    }

    fn set_current(runtime: Option<&'static Self>) {
        CURRENT.set(runtime);
    }

    fn follow_settings(&'static self) {
        let (settings, context) = (self.process.settings(), self.engine.lanes.context);
        if settings.clock == ClockMode::Os {
            context.clock.give_up_counter();
        }
        self.engine.with_books(SNAPSHOT_PATIENCE, |books| books.most_slowest = settings.tuning.slowest);
        let explain = |error: &_| {
            warn(&format!("cannot start the aggregator, so threads will fold their own events: {error}"))
        };
        let start = || aggregator::start(self).inspect_err(explain).ok();
        let requests = if settings.aggregator { self.aggregator.get_or_init(start).as_ref() } else { None };
        if let Some((requests, core)) = requests.zip(settings.pin) {
            let _ = requests.send(Request::Pin(core));
            context.bell.wake();
        }
    }

    pub fn snapshot(&self) -> Profile {
        local::recorder().map(|recorder| recorder.slowly(|writer| writer.settle()));
        let run = self.engine.snapshot(SNAPSHOT_PATIENCE);
        self.deliver_units();
        self.described(run)
    }

    pub fn time_between(&self, from: Moment, to: Moment) -> Option<Time> {
        let (rate, ticks) = (self.engine.lanes.context.clock.rate(), between(from.ticks, to.ticks).max(0));
        let cpu = from
            .shares_cpu_with(to)
            .then(|| rate.ns((ticks - between(from.off_cpu, to.off_cpu).clamp(0, ticks)) as u64));
        (from.tenancy != 0 && to.tenancy != 0).then(|| Time { wall: rate.ns(ticks as u64), cpu, sys: None })
    }

    /// Adds the labels, and notes on how this process had to be measured.
    fn described(&self, mut run: Run) -> Profile {
        let (settings, context) = (self.process.settings(), self.engine.lanes.context);
        run.labels.clone_from(&settings.labels);
        if !context.clock.uses_counter() && settings.clock != ClockMode::Os && cfg!(target_os = "linux") {
            let reason = self.process.objection.unwrap_or("the counter strayed from it");
            run.notes.push(format!("Fell back to the OS clock: {reason}."));
        }
        if settings.tuning.cpu != CpuMode::WallOnly
            && context.sample_ns.is_some()
            && !os::samples_are_aligned()
        {
            run.notes
                .push("This kernel's ticks are not periodic, so short phases' system time is rough.".into());
        }
        Profile::from_iter([run])
    }
}

pub(crate) fn warn(message: &str) {
    os::write_stderr(&format!("timevar: {}\n", crate::report::printable(message)));
}
