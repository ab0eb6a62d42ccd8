//! What the aggregator does between polls: it stores profiles from time to time, and traces when a
//! trigger or a user asks for one.

use super::descriptors::{aggregators_cpu_time, with_own_descriptors};
use super::output::{self, Occasion};
use super::state::Runtime;
use super::store_schedule::StoreSchedule;
use super::trace_policy::TracePolicy;
use super::warn::warn_from_sandbox;
use crate::collect::Reason;
use crate::fold::RunTotals;
use crate::os;
use std::time::{Duration, Instant};
use timevar_profile::folder::{DUMP, DUMP_REQUEST};

const LOOK_FOR_REQUESTS: Duration = Duration::from_millis(500);
/// Later traces of slow calls replace the oldest.
const MAX_TRIGGERED_FILES: u32 = 8;
const SANDBOX_WARNING: &str = "\
the process has entered a seccomp sandbox, so its profile is not stored again until it exits. If the sandbox allows files, set TIMEVAR_INTERVAL";

pub(super) struct PeriodicTasks {
    started: Instant,
    schedule: StoreSchedule,
    is_sandboxed: bool,
    profile_stored_at: Instant,
    request_read_at: Instant,
    last_request: Option<Vec<u8>>,
    policy: TracePolicy,
    triggered_traces: u32,
}

fn read_request(runtime: &Runtime) -> Option<Vec<u8>> {
    let path = runtime.settings().trace_folder()?.join(DUMP_REQUEST);
    // Usually there is none, and finding that out takes no descriptor.
    (path.exists()).then(|| with_own_descriptors(|| std::fs::read(path).ok()))?
}

impl PeriodicTasks {
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            started: Instant::now(),
            schedule: StoreSchedule::default(),
            is_sandboxed: false,
            profile_stored_at: Instant::now(),
            request_read_at: Instant::now(),
            last_request: read_request(runtime),
            policy: TracePolicy::default(),
            triggered_traces: 0,
        }
    }

    /// Does the tasks that are due, and returns the time until the next profile is.
    pub fn run(&mut self, runtime: &Runtime) -> Duration {
        let settings = runtime.settings();
        if settings.trace_bytes.is_some() {
            self.trace_if_triggered(runtime);
            self.trace_if_requested(runtime);
        }
        match settings.interval {
            Some(interval) => self.store_at_interval(runtime, interval),
            None if settings.out.is_some() && !self.is_sandboxed => self.store_on_schedule(runtime),
            None => Duration::MAX,
        }
    }

    /// Notes that the program has recorded something.
    pub fn note_work(&mut self) {
        self.schedule.is_busy = true;
    }

    fn store_at_interval(&mut self, runtime: &Runtime, interval: Duration) -> Duration {
        if self.profile_stored_at.elapsed() >= interval {
            self.profile_stored_at = Instant::now();
            with_own_descriptors(|| output::flush(runtime, Occasion::Interval));
        }
        interval.saturating_sub(self.profile_stored_at.elapsed())
    }

    fn store_on_schedule(&mut self, runtime: &Runtime) -> Duration {
        let (schedule, age) = (&mut self.schedule, self.started.elapsed());
        if age >= schedule.due_at() {
            // A sandbox that the host has set up since the start may kill it for a file that it never asked for.
            if os::is_newly_sandboxed() {
                self.is_sandboxed = true;
                warn_from_sandbox(SANDBOX_WARNING);
                return Duration::MAX;
            }
            schedule.note_store(age);
            runtime.store_wait_ns.set(schedule.wait().as_nanos() as u64);
            let before = aggregators_cpu_time(runtime);
            with_own_descriptors(|| output::flush(runtime, Occasion::Interval));
            schedule.cost = (aggregators_cpu_time(runtime) - before).to_duration();
        }
        schedule.due_at().saturating_sub(self.started.elapsed())
    }

    fn trace_if_triggered(&mut self, runtime: &Runtime) {
        let take = |totals: &mut RunTotals| {
            let triggers = &mut totals.triggers;
            (triggers.slow_call.take(), triggers.hung_call.take())
        };
        let overruns = runtime.engine.with_totals(Duration::ZERO, take);
        let ((slow, hung), now) = (overruns.unwrap_or_default(), Instant::now());
        let slow = self.policy.admit_slow(slow, now);
        // One trace shows both calls.
        if let Some(call) = self.policy.admit_hung(hung, now).or(slow) {
            let kind = format!("slow-{}", self.triggered_traces % MAX_TRIGGERED_FILES);
            with_own_descriptors(|| output::store_trace(runtime, &kind, &Reason::Overrun(call)));
            self.triggered_traces = self.triggered_traces.wrapping_add(1);
        }
    }

    fn trace_if_requested(&mut self, runtime: &Runtime) {
        if self.request_read_at.elapsed() < LOOK_FOR_REQUESTS {
            return;
        }
        self.request_read_at = Instant::now();
        let request = read_request(runtime);
        if request.is_some() && request != self.last_request {
            self.last_request = request;
            let reason = Reason::Request("timevar dump");
            with_own_descriptors(|| output::store_trace(runtime, DUMP, &reason));
        }
    }
}
