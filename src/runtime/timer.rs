//! The run behind a `Timer` or `profile_of`, which is apart from the process's own. It has no aggregator, so each
//! thread folds its own events, and it has no exit hook, so a lane is given up only when a new
//! thread finds that its last one has ended.

use super::settings::{ClockMode, Settings};
use super::snapshot::SNAPSHOT_PATIENCE;
use super::variables::with_variables;
use crate::clock::{Clock, counter};
use crate::collect::Engine;
use crate::phase::PhaseId;
use crate::record::{Context, Lane, Limits, Recorder, Token, Tuning};
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use thread_local::ThreadLocal;
use timevar_profile::Profile;
use timevar_profile::raw::{Row, Section, Under};

/// A program may have many timers, so their rings are small.
const LIMITS: Limits = Limits {
    blocks: 2,
    ..Limits::DEFAULT
};

/// What all timers share, unless recording is switched off.
static SHARED: LazyLock<Option<(Context, Tuning)>> = LazyLock::new(|| {
    let settings = with_variables(Settings::DEFAULT);
    if settings.off || cfg!(feature = "off") {
        return None;
    }
    let clock = Clock::of_machine(match settings.clock {
        ClockMode::Auto => counter::objection().is_none(),
        ClockMode::Counter => true,
        ClockMode::Os => false,
    });
    Some((Context::new(clock), settings.tuning))
});

/// The number of a thread, and the address of its lane. `ThreadLocal` may give a new thread the
/// slot of one that has ended.
type Slot = Cell<(u64, usize)>;

pub(crate) struct TimerRun {
    engine: Engine,
    tuning: Tuning,
    slots: ThreadLocal<Slot>,
}

/// Never the same for two threads.
fn thread_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        // Relaxed: only hands out distinct numbers.
        NUMBER.set(NEXT.fetch_add(1, Relaxed));
    }
    NUMBER.get()
}

/// Notes that its thread has begun to end. From then on `ThreadLocal` could panic, or hand this
/// thread's slot to another. It is first used after `ThreadLocal`, so it is dropped before that is.
struct EndNotice;

impl Drop for EndNotice {
    fn drop(&mut self) {
        IS_ENDING.set(true);
    }
}

thread_local! {
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
    static END_NOTICE: EndNotice = const { EndNotice };
}

impl TimerRun {
    /// `None` if recording is switched off.
    pub fn new() -> Option<Self> {
        let (context, tuning) = timevar_profile::without_cancellation(|| SHARED.as_ref())?;
        Some(Self::on(context, *tuning))
    }

    /// A run that starts now, by the clock of `context`.
    pub(super) fn on(context: &'static Context, tuning: Tuning) -> Self {
        Self {
            engine: Engine::new(context, context.clock.read_tightly()),
            tuning: Tuning {
                limits: LIMITS,
                sampling: None,
                ..tuning
            },
            slots: ThreadLocal::new(),
        }
    }

    pub(super) fn recorder(&self) -> Option<Recorder<'_>> {
        let recorder = if IS_ENDING.get() {
            None
        } else {
            self.recorder_in(self.slots.get_or_default())
        };
        if recorder.is_none() {
            self.engine.lanes.skipped.add(1);
        }
        recorder
    }

    fn recorder_in(&self, slot: &Slot) -> Option<Recorder<'_>> {
        let (thread, address) = slot.get();
        let lane = std::ptr::with_exposed_provenance::<Lane>(address);
        // SAFETY: the address is 0, or that of one of our lanes. The slot, and so the lane, is this
        // thread's alone, and `ThreadLocal` orders it after any thread that had the slot before.
        let known = unsafe { lane.as_ref().map(|lane| Recorder::new(lane)) };
        if thread == thread_number() {
            known
        } else {
            self.acquire_lane(slot, known)
        }
    }

    #[cold]
    fn acquire_lane(&self, slot: &Slot, left_behind: Option<Recorder>) -> Option<Recorder<'_>> {
        slot.set((0, 0));
        if let Some(recorder) = left_behind {
            // SAFETY: the lane's last thread has ended.
            unsafe { recorder.abandon_unfinished_event() };
            recorder.slow_path()?.stop_measuring_cpu();
            self.engine.lanes.retire(recorder);
        }
        END_NOTICE.try_with(|_| ()).ok()?;
        let recorder = self.engine.lanes.acquire(self.tuning)?;
        slot.set((
            thread_number(),
            std::ptr::from_ref(recorder.lane()).expose_provenance(),
        ));
        Some(recorder)
    }

    pub fn push(&self, phase: PhaseId) -> Option<Token> {
        let recorder = self.recorder()?;
        recorder
            .try_push(phase, counter::read)
            .or_else(|| Some(recorder.slow_path()?.push(phase)))
    }

    pub fn pop(&self, token: Token) {
        if let Some(recorder) = self.recorder()
            && recorder.try_pop(token, counter::read).is_none()
            && let Some(mut path) = recorder.slow_path()
        {
            path.pop(token);
        }
    }

    pub fn snapshot(&self) -> Profile {
        let mut run =
            timevar_profile::without_cancellation(|| self.engine.snapshot(SNAPSHOT_PATIENCE));
        // What a thread does outside these phases is no concern of this run's.
        run.process = None;
        let roots = run.threads.iter_mut().flat_map(|thread| &mut thread.rows);
        for root in roots.filter(|row| row.parent == Under::Section(Section::Thread)) {
            *root = Arc::new(Row::new(root.parent, root.phase));
        }
        Profile::from_iter([run])
    }
}
