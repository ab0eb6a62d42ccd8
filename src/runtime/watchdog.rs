//! The thread that looks where the threads with hot paths are. It runs only once there are some.
//!
//! An untimed call reads no clock. So about once a millisecond this thread notes each such thread's
//! place, and those looks show how its time is shared among its paths. It also sends that thread's next
//! push or pop to the slow path. A thread that answers late has stood still since, and knows in which
//! call. The aggregator cannot do this job, because it is sometimes busy for longer than a stall lasts.

use super::local;
use super::state::Runtime;
use super::warn::warn;
use crate::os::{self, ThreadId};
use crate::phase;
use crate::record::{Random, WATCHDOG_PERIOD};
use crate::time::{Nanos, Ticks};
use std::time::{Duration, Instant};

/// After this many rounds in which no thread has answered, the watchdog sleeps until one does.
const ROUNDS_UNTIL_IDLE: u32 = 100;
/// A wake-up can be missed, so even an idle watchdog looks this often.
const IDLE_SLEEP: Duration = Duration::from_secs(1);
/// Unless sampling was asked for, the time between rounds is fitted to the load this often,
const PACED_EVERY: Duration = Duration::from_millis(200);
/// so that the rounds take at most this share of the CPU time of the threads that are watched.
const MAX_SHARE: f64 = 0.02;
const LONGEST_PERIOD: Nanos = Nanos::from_millis(32);

/// Has pushes look for hot paths from now on.
pub(super) fn prepare() {
    fn close_paths_that_are_off() {
        Runtime::current().inspect(|it| it.engine.lanes.close_paths_that_are_off());
    }
    phase::start_sampling(&(close_paths_that_are_off as fn()));
}

/// Starts the run's watchdog, unless that has been tried.
pub(super) fn start(runtime: &'static Runtime) {
    runtime.watchdog_start.call_once(|| {
        if let Err(error) = spawn(runtime) {
            warn(&format!(
                "cannot start the watchdog, so every call will be timed: {error}"
            ));
        }
    });
}

/// As `start`, for a program that has not asked for the thread, and so hears nothing of it.
pub(super) fn start_on_demand(runtime: &'static Runtime) {
    // A new sandbox may kill the process for a new thread.
    let try_spawn = || _ = (!os::is_newly_sandboxed()).then(|| spawn(runtime));
    runtime.watchdog_start.call_once(try_spawn);
}

fn spawn(runtime: &'static Runtime) -> std::io::Result<()> {
    let thread = std::thread::Builder::new().name("timevar-watch".into());
    let handle = os::with_signals_blocked(|| thread.spawn(move || run(runtime)))?;
    prepare();
    runtime.context().watchdog.register(handle.thread().clone());
    Ok(())
}

fn run(runtime: &Runtime) {
    local::ignore_thread();
    let (engine, context) = (&runtime.engine, runtime.context());
    let (mut quiet_rounds, mut pace) = (ROUNDS_UNTIL_IDLE, Pace::new(runtime));
    let mut random = Random::seeded_by(context.clock.stamp());
    // The aggregator ends when all the host's threads have, or when the host needs to be alone.
    while !runtime.has_aggregator_ended.is_on() {
        let is_idle = quiet_rounds >= ROUNDS_UNTIL_IDLE;
        // The waker is armed before the round, so that no answer to the round is missed.
        context.watchdog.set_idle(is_idle);
        let has_answers = engine.lanes.look_at_threads();
        quiet_rounds = if has_answers {
            0
        } else {
            ROUNDS_UNTIL_IDLE.min(quiet_rounds + 1)
        };
        let own_time = context.clock.source().cpu_time(ThreadId::CALLER);
        engine.watchdog_ns.set(own_time.unwrap_or_default().0);
        if is_idle && !has_answers {
            std::thread::park_timeout(IDLE_SLEEP);
            pace = Pace::new(runtime);
        } else {
            // The length is random, so that the looks cannot fall in step with work that repeats.
            let sleep = pace.period(runtime).times(0.75 + 0.5 * random.fraction());
            std::thread::sleep(sleep.to_duration());
        }
    }
}

/// Gives threads that mostly sleep about as many looks for their CPU time as a busy one gets.
struct Pace {
    period: Nanos,
    /// When the period was chosen, the rounds since, and the CPU times of both sides until then.
    since: Instant,
    rounds: u32,
    own_ns: u64,
    watched_ticks: u64,
}

impl Pace {
    fn new(runtime: &Runtime) -> Self {
        Self {
            period: WATCHDOG_PERIOD,
            since: Instant::now(),
            rounds: 0,
            own_ns: runtime.engine.watchdog_ns.get(),
            watched_ticks: runtime.context().watched_ticks.get(),
        }
    }

    fn period(&mut self, runtime: &Runtime) -> Nanos {
        self.rounds += 1;
        let elapsed = self.since.elapsed();
        if elapsed >= PACED_EVERY && !runtime.settings().tuning.always_samples() {
            let (next, rate) = (Self::new(runtime), runtime.context().clock.rate());
            let watched = Ticks::from_bits(next.watched_ticks.wrapping_sub(self.watched_ticks));
            let busy_cores = rate.nanos(watched).as_f64() / elapsed.as_nanos() as f64;
            let cost =
                (Nanos(next.own_ns) - Nanos(self.own_ns)).times(1.0 / f64::from(self.rounds));
            let for_one_core = WATCHDOG_PERIOD.max(cost.times(1.0 / MAX_SHARE));
            let period = for_one_core.times(1.0 / busy_cores.max(1e-3));
            *self = Self {
                period: period.clamp(WATCHDOG_PERIOD, LONGEST_PERIOD),
                ..next
            };
        }
        self.period
    }
}
