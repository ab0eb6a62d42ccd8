//! The background thread. It calibrates the clocks, and drains the rings about as fast as they fill.
//!
//! No recording thread depends on it. If it is late or missing, each folds its own events.

use super::descriptors::{
    IS_AGGREGATOR, aggregators_cpu_time, shrink_heap_once, with_own_descriptors,
};
use super::local;
use super::output::{self, Occasion};
use super::periodic::PeriodicTasks;
use super::sampling;
use super::state::Runtime;
use super::warn::warn;
use super::watchdog;
use crate::clock::Clock;
use crate::os;
use crate::record::{CpuMode, Status};
use std::time::{Duration, Instant};

const SHORTEST_SLEEP: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// A sleep this long means that the program is quiet. A thread whose ring fills may cut it short.
const IDLE_SLEEP: Duration = Duration::from_millis(2);
/// The fullest ring should be about this full at each poll.
const TARGET_FILL: f64 = 0.35;
/// A poll that takes this long was kept waiting for a core, so the machine is overloaded.
const STARVED_POLL: Duration = Duration::from_millis(50);
/// A brief program ends before these two are due, and so never pays for them.
const FIRST_RATE_AFTER: Duration = Duration::from_millis(4);
const WATCH_TICKS_AFTER: Duration = Duration::from_millis(20);

/// Starts the run's aggregator, unless that has been tried.
pub(super) fn start(runtime: &'static Runtime) {
    runtime.context().missing_aggregator.set(None);
    runtime.aggregator_start.call_once(|| spawn(runtime));
    // Only the aggregator can tell the sampler's thread when to end.
    if runtime.settings().stacks && !runtime.has_aggregator_ended.is_on() {
        sampling::start(runtime);
    }
}

fn spawn(runtime: &'static Runtime) {
    runtime.requests.process.set(std::process::id().into());
    let thread = std::thread::Builder::new().name("timevar".into());
    if let Err(error) = os::with_signals_blocked(|| thread.spawn(move || run(runtime))) {
        runtime.has_aggregator_ended.switch_on();
        warn(&format!(
            "cannot start the aggregator, so threads will fold their own events: {error}"
        ));
    }
}

fn run(runtime: &'static Runtime) {
    // With a timed allocator, our own work would otherwise be among the program's.
    local::ignore_thread();
    IS_AGGREGATOR.set(true);
    let (engine, context) = (&runtime.engine, runtime.context());
    context.aggregator.register(std::thread::current());
    let (mut tasks, mut calibration) = (PeriodicTasks::new(runtime), Calibration::new());
    let (mut schedule, mut own_time_read) = (PollSchedule::new(), Instant::now());
    loop {
        calibration.run(runtime);
        context.aggregator.set_idle(schedule.may_be_woken());
        std::thread::park_timeout(schedule.sleep.min(tasks.run(runtime)));
        context.aggregator.set_idle(false);
        if runtime.requests.last_store.is_open() {
            with_own_descriptors(|| output::flush(runtime, Occasion::Exit));
            runtime.requests.last_store.close();
        }
        if context.wants_watchdog.is_on() {
            watchdog::start_on_demand(runtime);
        }
        // A poll frees the lanes of ended threads, and does not count their events.
        let has_ended_threads = (engine.lanes.iter()).any(|(_, it)| it.has_status(Status::Retired));
        let filled = schedule.time_poll(|| {
            let filled = engine.poll();
            runtime.unit_log.deliver(engine);
            runtime.take_long_waits();
            filled
        });
        if filled > 0.0 || has_ended_threads {
            tasks.note_work();
        }
        // A coarse clock seldom has news, and under Wine a read is a round trip to another process.
        if own_time_read.elapsed() >= context.cpu_clock.step.to_duration() {
            engine.aggregator_ns.set(aggregators_cpu_time(runtime).0);
            own_time_read = Instant::now();
        }
        let helpers = [&context.watchdog, &runtime.sampling.waker];
        let own_threads = 1 + helpers.iter().filter(|it| it.is_registered()).count();
        let is_quiet = filled == 0.0 && schedule.sleep >= 16 * IDLE_SLEEP;
        if runtime.requests.end.is_open() || is_quiet && os::are_last_threads(own_threads) {
            runtime.has_aggregator_ended.switch_on();
            helpers.iter().for_each(|it| it.wake());
            runtime.sampling.wait_for_end();
            return runtime.requests.end.close();
        }
    }
}

/// How long to sleep between polls.
struct PollSchedule {
    sleep: Duration,
    last_poll: Instant,
    is_starved: bool,
}

impl PollSchedule {
    fn new() -> Self {
        Self {
            sleep: IDLE_SLEEP,
            last_poll: Instant::now(),
            is_starved: false,
        }
    }

    fn may_be_woken(&self) -> bool {
        (self.sleep >= IDLE_SLEEP || os::OVERSLEEPS) && !self.is_starved
    }

    /// Runs `poll`, which returns how full the fullest ring was, and works out the next sleep.
    fn time_poll(&mut self, poll: impl FnOnce() -> f64) -> f64 {
        let since_last = std::mem::replace(&mut self.last_poll, Instant::now()).elapsed();
        let filled = poll();
        let (period, took) = (
            since_last.mul_f64((TARGET_FILL / filled).min(4.0)),
            self.last_poll.elapsed(),
        );
        // On an overloaded machine the threads fold for themselves whatever we do. Our polls would
        // then only hold the collector's lock while we wait for a core, and keep snapshots out.
        self.is_starved = took >= STARVED_POLL;
        self.sleep = match self.is_starved {
            true => LONGEST_SLEEP.min(10 * took),
            false => (period.saturating_sub(took)).clamp(SHORTEST_SLEEP, LONGEST_SLEEP),
        };
        filled
    }
}

/// The work on the clocks that is done once, or once for each change of the settings.
struct Calibration {
    started: Instant,
    has_first_rate: bool,
    watch_ticks_after: Duration,
    /// It is `None` once the cgroup has been read.
    read_cgroup_after: Option<Duration>,
    pinned_to: Option<usize>,
}

impl Calibration {
    fn new() -> Self {
        Self {
            started: Instant::now(),
            has_first_rate: false,
            watch_ticks_after: WATCH_TICKS_AFTER,
            read_cgroup_after: Some(Duration::ZERO),
            pinned_to: None,
        }
    }

    fn run(&mut self, runtime: &Runtime) {
        let (settings, context) = (runtime.settings(), runtime.context());
        if let Some(core) = settings.pin.filter(|_| settings.pin != self.pinned_to) {
            self.pinned_to = settings.pin;
            // The first snapshot counts the cores that its thread may use, so it comes before the move.
            with_own_descriptors(|| runtime.engine.try_snapshot(Duration::ZERO));
            pin(core, &context.clock);
        }
        let age = self.started.elapsed();
        if self.read_cgroup_after.is_some_and(|after| age >= after) {
            // The host may be out of descriptors for a while, so this is tried again, less and less often.
            let has_started = with_own_descriptors(|| {
                shrink_heap_once();
                runtime.throttling.start(os::throttled_times)
            });
            self.read_cgroup_after = (!has_started).then(|| 2 * age + FIRST_RATE_AFTER);
        }
        if age >= FIRST_RATE_AFTER && !std::mem::replace(&mut self.has_first_rate, true) {
            context.clock.read_tightly();
        }
        let needs_ticks = settings.tuning.cpu != CpuMode::WallOnly;
        if needs_ticks && age >= self.watch_ticks_after && !context.kernel_timer.is_confirmed() {
            context.kernel_timer.watch(context.clock.source());
            // Watching can fail on a busy machine, so it is tried again, less and less often.
            self.watch_ticks_after = 4 * self.started.elapsed();
        }
    }
}

/// Moves this thread to `core`, by way of every other core, to check the counter on each.
fn pin(core: usize, clock: &Clock) {
    let cores = core_affinity::get_core_ids().unwrap_or_default();
    let Some(&home) = cores.iter().find(|allowed| allowed.id == core) else {
        return warn(&format!(
            "ignoring TIMEVAR_PIN={core}: the process may not run on that core"
        ));
    };
    for core in cores.into_iter().chain([home]) {
        core_affinity::set_for_current(core);
        clock.read();
    }
}
