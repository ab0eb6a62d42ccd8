//! What happens once in a process: starting to record, and exiting. It runs on whichever of
//! the host's threads does that.

use super::output::{self, Occasion};
use super::settings::{ClockMode, DEFAULT_TRACE_BYTES, Settings};
use super::state::{Process, Runtime};
use super::variables::{self, with_variables};
use super::warn::warn;
use super::{aggregator, fork, local, own_threads, watchdog};
use crate::clock::{Clock, counter};
use crate::os::{self, ThreadExit};
use crate::phase::{self, Group};
use crate::record::CpuMode;
use crate::sync::Latest;
use std::cell::Cell;
use std::sync::{Once, OnceLock};
use timevar_profile::raw::Measured;

/// Starts recording, if need be. `chosen` replaces the settings that came from code.
pub(crate) fn start(chosen: Option<Settings>) {
    thread_local!(static IS_STARTING: Cell<bool> = const { Cell::new(false) });
    // The host's allocator may call `init`, and starting allocates.
    if !IS_STARTING.replace(true) {
        timevar_profile::without_cancellation(|| start_with(chosen));
        IS_STARTING.set(false);
    }
}

fn start_with(mut chosen: Option<Settings>) {
    /// It holds `None` if recording was switched off when it was first asked for.
    static PROCESS: OnceLock<Option<Process>> = OnceLock::new();
    static FIRST_RUN: Once = Once::new();
    let first_settings = || new_process(chosen.take().unwrap_or(Settings::DEFAULT));
    if let Some(process) = PROCESS.get_or_init(first_settings) {
        if let Some(later_settings) = chosen {
            // A program that asks for a report vouches for its standard error as it is now.
            if later_settings.report.is_some() {
                os::note_stderr();
            }
            replace_settings(process, with_variables(later_settings));
        }
        FIRST_RUN.call_once(|| begin_first_run(process));
        if let Some(runtime) = Runtime::current() {
            apply_settings(runtime);
        }
    }
}

fn new_process(settings: Settings) -> Option<Process> {
    let settings = Some(with_variables(settings)).filter(|settings| !settings.off)?;
    let objection = (settings.clock == ClockMode::Auto).then(counter::objection);
    let process = Process {
        settings: Latest::new(),
        thread_exit: ThreadExit::new(local::at_thread_exit),
        objection_to_counter: objection.flatten(),
        has_known_allocator: os::has_known_allocator(),
        first_session: os::session(),
    };
    os::note_stderr();
    replace_settings(&process, settings);
    Some(process)
}

/// Fills in the settings that follow from others, and makes them the process's.
fn replace_settings(process: &Process, mut settings: Settings) {
    // The program may change its directory before it exits.
    let absolute = |out| std::path::absolute(&out).unwrap_or(out);
    settings.out = settings.out.map(absolute);
    if settings.interval.is_some() && settings.out.is_none() {
        warn("TIMEVAR_INTERVAL has no effect without TIMEVAR_OUT");
    }
    if !settings.triggers.is_empty() {
        if settings.out.is_none() {
            warn("TIMEVAR_TRACE_OVER stores no trace without TIMEVAR_OUT");
        }
        settings.trace_bytes.get_or_insert(DEFAULT_TRACE_BYTES);
    }
    settings.aggregator |=
        settings.interval.is_some() || settings.trace_bytes.is_some() || settings.stacks;
    if settings.tuning.always_samples() {
        settings.aggregator = true;
        watchdog::prepare();
    }
    if let Some(groups) = &settings.groups {
        Group::select(groups);
    }
    process.settings.set(Some(Box::leak(Box::new(settings))));
}

fn begin_first_run(process: &'static Process) {
    let settings = process.settings();
    let use_counter = settings.clock != ClockMode::Os && process.objection_to_counter.is_none();
    let Some(runtime) = Runtime::new(process, Clock::of_machine(use_counter), false) else {
        return warn("recording stays off: there is no memory for it");
    };
    if os::MEASURES_CPU_TIME && settings.tuning.cpu != CpuMode::WallOnly {
        match runtime.context().measurable(settings.tuning.cpu) {
            Measured::Wall => {
                warn("the thread CPU clock was refused, so only wall time is measured")
            }
            Measured::Cpu if !os::HIDES_TICKS => warn(
                "the kernel's tick clocks were refused, so CPU time is not split into user and system",
            ),
            Measured::Cpu | Measured::UserAndSystem => {}
        }
    }
    if settings.aggregator || (settings.tuning.cpu != CpuMode::WallOnly && settings.tuning.causes) {
        // The first call notes how things stand now.
        os::is_newly_sandboxed();
    }
    os::show_to_leak_checker(runtime);
    os::show_to_leak_checker(runtime.context());
    os::keep_loaded();
    os::on_exit(at_exit);
    os::on_fork(fork::in_forked_child);
    // A panic that aborts runs no exit hook.
    if cfg!(panic = "abort") && !std::thread::panicking() {
        let hosts_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            hosts_hook(panic);
            at_exit();
        }));
    }
    Runtime::set_current(Some(runtime));
    phase::set_started(true);
}

/// Has the run act on the process's settings, unless it already has.
fn apply_settings(runtime: &'static Runtime) {
    let (settings, context) = (runtime.settings(), runtime.context());
    // A repeated `init` must take no lock, as it may come from the allocator during a snapshot.
    let applied = runtime.applied_settings.get();
    if applied.is_some_and(|applied| std::ptr::eq(applied, settings)) {
        return;
    }
    runtime.applied_settings.set(Some(settings));
    phase::set_started(!settings.off);
    if settings.clock == ClockMode::Os {
        context.clock.give_up_counter();
    }
    if let Some(bytes) = settings.trace_bytes {
        runtime.engine.keep_history(bytes, &settings.triggers);
    }
    if settings.census {
        runtime.engine.keep_census();
    }
    if settings.aggregator {
        aggregator::start(runtime);
    }
    if settings.tuning.always_samples() {
        watchdog::start(runtime);
    }
    context.aggregator.wake();
}

extern "C" fn at_exit() {
    let Some(runtime) = Runtime::current() else {
        return;
    };
    if let Some(mut path) = local::slow_path_if_recording() {
        path.stop_all_timers();
    }
    own_threads::stop_sampling_caller(runtime);
    // A fault of ours must not change the host's exit status.
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        warn_of_unknown_groups(runtime);
        output::flush(runtime, Occasion::Exit);
    }));
    runtime.requests.give_way_to_earlier_exit();
}

/// Only at exit is it known that no phase will ever join a group.
fn warn_of_unknown_groups(runtime: &Runtime) {
    let groups = runtime.settings().groups.as_deref();
    let named = Group::named_in(groups.filter(|_| !runtime.is_forked).unwrap_or_default());
    let unknown = Vec::from_iter(named.filter(|group| !group.is_used()).map(Group::name));
    if !unknown.is_empty() {
        warn(&format!(
            "TIMEVAR_GROUPS names groups that no phase belongs to: {}",
            unknown.join(", ")
        ));
    }
}

/// Whether the variables ask for recording. It runs while the program is being loaded.
pub(crate) fn is_started_by_variables() -> bool {
    let is_asked_for = || [c"TIMEVAR_REPORT", c"TIMEVAR_OUT"].map(os::has_variable) != [false; 2];
    // The host's allocator may not be ready, so it is left alone unless a variable is meant for us.
    if !(is_asked_for() || os::any_variable(variables::is_unknown)) {
        return false;
    }
    let settings = with_variables(Settings::DEFAULT);
    settings.report.is_some() || settings.out.is_some()
}
