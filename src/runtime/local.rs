//! The calling thread's lane in the process's run. A thread gets one at its first event, and gives
//! it up when it ends. All of this runs on recording threads, and takes no lock.

use super::state::Runtime;
use super::{inline, sampling};
use crate::clock::counter;
use crate::os;
use crate::phase::PhaseId;
use crate::record::{CpuMode, HotTable, Lane, Recorder, SlowPath, Token};
use crate::sync::keep_order;
use std::ffi::c_void;
use std::ptr;

// A thread with no lane has one of these three in its place.
/// It has not recorded yet.
const NEW: *const Lane = ptr::null();
/// It is getting its lane, could not get one, or has given it up. Its events count as skipped.
const WITHOUT: *const Lane = ptr::without_provenance(1);
/// The program has asked for it not to be recorded.
const IGNORED: *const Lane = ptr::without_provenance(2);

os::thread_word!(static LANE: *const Lane = NEW);

// The lane's table, if this thread samples hot paths. It saves an untimed call two loads.
os::thread_word!(static HOT_TABLE: Option<&'static HotTable> = None);

// The number of the isolated run that the lane belongs to, or 0 if it is the process's own.
os::thread_word!(static RUN_NUMBER: u16 = 0);

/// Where a thread's events go.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    lane: *const Lane,
    hot_table: Option<&'static HotTable>,
    run_number: u16,
}

impl Binding {
    /// A lane in an isolated run, where every call is timed.
    pub fn to(recorder: Recorder, run_number: u16) -> Self {
        Self {
            lane: recorder.lane(),
            hot_table: None,
            run_number,
        }
    }
}

pub(super) fn binding() -> Binding {
    Binding {
        lane: LANE.get(),
        hot_table: HOT_TABLE.get(),
        run_number: RUN_NUMBER.get(),
    }
}

/// # Safety
/// The lane is this thread's, and stays alive until another is bound.
pub(super) unsafe fn bind(binding: Binding) {
    // A signal handler between these steps must not find one lane with another's table.
    set_hot_table(None);
    keep_order();
    LANE.set(binding.lane);
    keep_order();
    set_hot_table(binding.hot_table);
    RUN_NUMBER.set(binding.run_number);
}

pub(crate) fn run_number() -> u16 {
    RUN_NUMBER.get()
}

#[inline(always)]
pub(crate) fn hot_table() -> Option<&'static HotTable> {
    HOT_TABLE.get()
}

fn set_hot_table(table: Option<&'static HotTable>) {
    HOT_TABLE.set(table);
    inline::tell(table);
}

/// Has the thread sample hot paths from the end of this event on, if it needs to.
#[inline]
pub(crate) fn begin_sampling_if_due(path: &mut SlowPath<'static>) {
    if path.should_begin_sampling() {
        // A signal handler that jumped out between these two would leave pushes that move no place.
        os::calling_libc(|| os::with_signals_blocked(|| set_hot_table(path.begin_sampling())));
    }
}

#[inline(always)]
pub(crate) fn recorder() -> Option<Recorder<'static>> {
    let lane = LANE.get();
    // SAFETY: `LANE` holds a lane only while this thread has it. The process's lanes are never freed, and
    // whoever binds another keeps it alive.
    (lane.addr() > IGNORED.addr()).then(|| unsafe { Recorder::new(&*lane) })
}

#[inline(always)]
pub(crate) fn try_push(phase: PhaseId) -> Option<Token> {
    recorder()?.try_push(phase, counter::read)
}

#[inline(always)]
pub(crate) fn try_pop(token: Token) -> Option<()> {
    recorder()?.try_pop(token, counter::read)
}

#[inline(always)]
pub(crate) fn try_end_lap(laps: Token, phase: PhaseId) -> Option<()> {
    recorder()?.try_end_lap(laps, phase, counter::read)
}

/// Begins an event on this thread's slow path, unless the event has to be skipped.
#[inline]
pub(crate) fn slow_path() -> Option<SlowPath<'static>> {
    recorder().or_else(recorder_of_new_thread)?.slow_path()
}

/// As `slow_path`, for an event that is not worth a lane to a thread that has none.
pub(crate) fn slow_path_if_recording() -> Option<SlowPath<'static>> {
    recorder()?.slow_path()
}

#[cold]
#[inline(never)]
fn recorder_of_new_thread() -> Option<Recorder<'static>> {
    let runtime = Runtime::current()?;
    if LANE.get() == NEW {
        // A signal handler that jumped out of this would leave the thread without a lane for good.
        os::calling_libc(|| os::with_signals_blocked(|| acquire_lane(runtime)));
    }
    // It is still `NEW` if it could not be set.
    if [NEW, WITHOUT].contains(&LANE.get()) {
        runtime.engine.lanes.skipped.add(1);
    }
    recorder()
}

fn acquire_lane(runtime: &'static Runtime) -> Option<()> {
    // A signal handler may have got the lane just before signals were blocked.
    (LANE.get() == NEW).then(|| LANE.set(WITHOUT))?;
    // On Windows that fails if the host has used up the thread-local slots.
    let hook = (runtime.process.thread_exit.as_ref()).filter(|_| LANE.get() == WITHOUT)?;
    // A thread that is ending may have lost its thread-locals, as in `at_thread_exit`.
    if !hook.value().is_null() {
        LANE.set(hook.value().cast());
        return Some(());
    }
    // Without the hook, the lane would be lost when the thread ends.
    arm_exit_hook(runtime, WITHOUT).then_some(())?;
    let recorder = runtime.engine.lanes.acquire(runtime.settings().tuning)?;
    set_hot_table(recorder.slow_path().and_then(|path| path.hot_table()));
    arm_exit_hook(runtime, recorder.lane());
    LANE.set(recorder.lane());
    sampling::tell(runtime, &recorder.lane().shared, true);
    Some(())
}

/// Has `at_thread_exit` called with `lane`, or not at all if that is `NEW`. Returns false if it cannot.
fn arm_exit_hook(runtime: &Runtime, lane: *const Lane) -> bool {
    let hook = runtime.process.thread_exit.as_ref();
    hook.is_some_and(|hook| hook.arm(lane.cast_mut().cast()))
}

pub(super) extern "C" fn at_thread_exit(lane: *mut c_void) {
    // macOS has freed the thread's thread-locals by now, and makes new ones when they are read.
    if LANE.get() == NEW {
        LANE.set(lane.cast());
    }
    if let Some(recorder) = recorder() {
        // SAFETY: the thread is ending, so no event that it has begun will be resumed.
        unsafe { recorder.abandon_unfinished_event() };
    }
    give_up_lane(WITHOUT);
}

/// Records nothing more on this thread.
pub(crate) fn ignore_thread() {
    give_up_lane(IGNORED);
}

fn give_up_lane(instead: *const Lane) {
    // An isolated run keeps its lanes until it ends.
    let recorder = recorder().filter(|_| run_number() == 0);
    set_hot_table(None);
    if LANE.get() != IGNORED {
        LANE.set(instead);
    }
    let Some((recorder, runtime)) = recorder.zip(Runtime::current()) else {
        return;
    };
    // This opens a file, which a thread that has sandboxed itself may be killed for. A program that stores profiles
    // at an interval has shown that it may open files.
    let settings = runtime.settings();
    let measures_waiting = settings.tuning.cpu != CpuMode::WallOnly && settings.tuning.causes;
    if settings.interval.is_some() || (measures_waiting && !os::is_newly_sandboxed()) {
        recorder.lane().shared.threads.note_final_run_queue();
        recorder.lane().shared.threads.note_final_name();
    }
    sampling::tell(runtime, &recorder.lane().shared, false);
    arm_exit_hook(runtime, NEW);
    runtime.engine.lanes.retire(recorder);
}

/// In a forked child: leaves the parent's lane as it is, and carries its open phases over.
pub(super) fn move_to_child() {
    let Some(parents) = recorder().map(|recorder| &recorder.lane().shared) else {
        return;
    };
    let was_sampling = HOT_TABLE.get().is_some();
    set_hot_table(None);
    RUN_NUMBER.set(0);
    LANE.set(NEW);
    if let Some(runtime) = Runtime::current() {
        arm_exit_hook(runtime, NEW);
    }
    if parents.has_open_phases()
        && let Some(mut path) = slow_path()
    {
        path.inherit(parents, was_sampling);
    }
}

/// Brings this thread's own CPU time up to date, for a snapshot that it is about to take.
pub(super) fn update_cpu_time() {
    if let Some(mut path) = slow_path_if_recording() {
        path.update_cpu_time();
    }
}

pub(crate) fn name_thread(name: &str) {
    if let Some(recorder) = recorder().or_else(recorder_of_new_thread) {
        recorder.lane().shared.threads.rename(name);
    }
}

/// Records the calling thread from now on, although it has not begun its own work. It still has its
/// creator's name, so profiles use whichever name the system has for it later.
pub fn record_from_start() {
    if let Some(recorder) = recorder().or_else(recorder_of_new_thread) {
        recorder.lane().shared.threads.make_name_provisional();
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_has_lost_its_thread_locals_keeps_its_lane_and_gives_it_up_at_its_end() {
        crate::Builder::new().aggregator(false).init();
        let work = || {
            crate::set_thread_name("forgetful");
            for _ in 0..2 {
                drop(crate::scope!("step"));
                LANE.set(NEW);
            }
        };
        std::thread::spawn(work).join().unwrap();
        let profile = crate::snapshot();
        let threads = profile.runs()[0].threads();
        let ours = threads.filter(|thread| thread.name() == "forgetful");
        let steps = |it: crate::Thread| it.profile().phase("step").unwrap().count();
        let ours = Vec::from_iter(ours.map(|it| (it.is_finished(), steps(it))));
        assert_eq!(ours, [(true, 2)]);
    }
}
