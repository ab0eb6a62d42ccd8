//! The name and the meaning of each metric. It is constant data, and a released name must stay.

use std::time::Duration;
use timevar::{Run, Stats};

pub const HISTOGRAM: &str = "timevar_phase_duration_seconds";
pub const UNIT_HISTOGRAM: &str = "timevar_unit_duration_seconds";
pub const ADDED: &str = "timevar_phase_added";
pub const SUBTRACTED: &str = "timevar_phase_subtracted";
pub const WAITS: &str = "timevar_phase_wait_seconds";
pub const LEVEL: &str = "timevar_phase_level";

/// A poll this long holds up the other futures of its thread noticeably.
const LONG_POLL: Duration = Duration::from_millis(10);

/// A family of counters, each of which is read from a phase, from some units or from a run.
pub struct Family<Of> {
    pub name: &'static str,
    pub help: &'static str,
    /// Gives a count, or nanoseconds if the name ends in `seconds`. `None` means not measured.
    pub read: fn(&Of) -> Option<u64>,
}

pub fn ns(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub const OF_PHASES: [Family<Stats>; 15] = [
    Family {
        name: "timevar_phase_calls",
        help: "Calls of the phase.",
        read: |phase| Some(phase.count()),
    },
    Family {
        name: "timevar_phase_wall_seconds",
        help: "Wall time on top of a thread's stack.",
        read: |phase| Some(ns(phase.self_time().wall())),
    },
    Family {
        name: "timevar_phase_user_seconds",
        help: "The part of wall time in user code.",
        read: |phase| phase.self_time().user().map(ns),
    },
    Family {
        name: "timevar_phase_system_seconds",
        help: "The part of wall time in the kernel.",
        read: |phase| phase.self_time().sys().map(ns),
    },
    Family {
        name: "timevar_phase_blocked_seconds",
        help: "The part of wall time in which the thread slept.",
        read: |phase| Some(ns(phase.causes()?.blocked())),
    },
    Family {
        name: "timevar_phase_preempted_seconds",
        help: "The part of wall time in which the thread waited for a core.",
        read: |phase| Some(ns(phase.causes()?.preempted())),
    },
    Family {
        name: "timevar_phase_page_faults",
        help: "Page faults while on top of a thread's stack.",
        read: |phase| Some(phase.causes()?.page_faults()),
    },
    Family {
        name: "timevar_phase_major_page_faults",
        help: "Those of the page faults that read from a disk.",
        read: |phase| Some(phase.causes()?.major_page_faults()),
    },
    Family {
        name: "timevar_phase_polls",
        help: "Polls of a timed future.",
        read: |phase| Some(phase.polls()?.count()),
    },
    Family {
        name: "timevar_phase_long_polls",
        help: "Those of the polls that took 10 ms or more.",
        read: |phase| {
            let long = phase.polls()?.lengths().filter(|it| it.0 >= LONG_POLL);
            Some(long.map(|it| it.1).fold(0, u64::saturating_add))
        },
    },
    Family {
        name: "timevar_phase_wake_delay_seconds",
        help: "Time for which a timed future was ready, and waited to be polled.",
        read: |phase| Some(ns(phase.wake_delays()?.total_time().wall())),
    },
    Family {
        name: "timevar_phase_inclusive_seconds",
        help: "Wall time with the phases inside.",
        read: |phase| Some(ns(phase.total_time().wall())),
    },
    Family {
        name: "timevar_phase_misuse",
        help: "Calls left open, or ended while not open.",
        read: |phase| phase.left_open().checked_add(phase.not_open()),
    },
    Family {
        name: "timevar_phase_untimed_calls",
        help: "Calls that were only counted. A phase has this once its times rest on samples.",
        read: |phase| {
            phase
                .is_self_time_estimated()
                .then(|| phase.untimed_calls())
        },
    },
    Family {
        name: "timevar_phase_too_short_calls",
        help: "Timed calls, while they are too short to time well.",
        read: |phase| {
            let timed = phase.count().saturating_sub(phase.untimed_calls());
            phase.is_too_short_to_time().then_some(timed)
        },
    },
];

pub const OF_UNITS: [Family<Stats>; 5] = [
    Family {
        name: "timevar_units",
        help: "Finished units.",
        read: |units| Some(units.count()),
    },
    Family {
        name: "timevar_unit_wall_seconds",
        help: "Wall time of finished units, with the phases inside.",
        read: |units| Some(ns(units.total_time().wall())),
    },
    Family {
        name: "timevar_unit_cpu_seconds",
        help: "The part of that wall time on a core.",
        read: |units| units.total_time().cpu().map(ns),
    },
    Family {
        name: "timevar_queued_units",
        help: "Finished units whose time in a queue is known.",
        read: |units| Some(units.queued()?.0),
    },
    Family {
        name: "timevar_unit_queued_seconds",
        help: "Time that those units waited to be started.",
        read: |units| Some(ns(units.queued()?.1)),
    },
];

pub const OF_RUNS: [Family<Run>; 7] = [
    Family {
        name: "timevar_runs",
        help: "Processes seen.",
        read: |run| Some(run.count()),
    },
    Family {
        name: "timevar_overhead_seconds",
        help: "About the CPU time that timing took.",
        read: |run| Some(ns(run.health().overhead())),
    },
    Family {
        name: "timevar_skipped_events",
        help: "Events that could not be recorded.",
        read: |run| Some(run.health().skipped),
    },
    Family {
        name: "timevar_clock_backward_steps",
        help: "Stamps that were clamped.",
        read: |run| Some(run.health().backward_steps),
    },
    Family {
        name: "timevar_os_clock_runs",
        help: "Processes that use the OS clock, and not the counter.",
        read: |run| Some(run.count() * u64::from(run.clock().name == "os")),
    },
    Family {
        name: "timevar_run_queue_seconds",
        help: "Time that threads waited for a core.",
        read: |run| {
            run.threads()
                .filter_map(|thread| thread.run_queue())
                .reduce(Duration::saturating_add)
                .map(ns)
        },
    },
    Family {
        name: "timevar_throttled_seconds",
        help: "Time that each process's cgroup was throttled.",
        read: |run| run.throttled().map(ns),
    },
];
