//! What passes between the runtime and a sampler of stacks, which `timevar-stacks` provides. The sampler knows
//! signals, registers and files. The runtime knows phases and units, and keeps the totals.

use super::state::Runtime;
use crate::os;
use crate::phase::PhaseId;
use crate::record::{OpenCalls, SharedLane};
use crate::sync::Latest;
use bytemuck::Zeroable;
use std::time::Duration;
use timevar_profile::{CodeBuilder, Location};

/// It is more than the deepest call path.
const MAX_OPEN_PHASES: usize = 2100;
const STACK_BYTES: usize = 128 << 10;

static SAMPLER: Latest<Sampler> = Latest::new();

/// The functions of a sampler.
#[derive(Debug)]
pub struct Sampler {
    /// Gets the process ready, or says why it cannot be sampled. It may be called repeatedly.
    pub prepare: fn() -> Result<(), &'static str>,
    /// Starts to sample the calling thread. It runs within an event, so it must not wait or allocate.
    pub begin_thread: fn(SampledThread),
    /// Stops that again.
    pub end_thread: fn(SampledThread),
    /// Makes a run's inspector.
    pub new_inspector: fn() -> Box<dyn Inspector>,
}

impl Sampler {
    /// The CPU time that one sample stands for.
    pub const PERIOD: Duration = Duration::from_millis(4);
}

/// Has `sampler` used if `TIMEVAR_STACKS` is on. It has to be set before recording starts.
pub fn set_sampler(sampler: &'static Sampler) {
    SAMPLER.set(Some(sampler));
}

pub(super) fn sampler() -> Option<&'static Sampler> {
    SAMPLER.get()
}

/// The part of a sampler that works in the background. One thread at a time calls it.
pub trait Inspector: Send {
    /// Says that the process may have loaded or unloaded code since the last call.
    fn catch_up(&mut self);
    /// The frames of a stack, outermost first. It adds their modules to `code`.
    fn unwind(&mut self, copy: &StackCopy, code: &mut CodeBuilder) -> Vec<Location>;
    /// What the thread with this id sleeps on, if it sleeps.
    fn sleep_of(&mut self, thread: u32) -> Option<Sleep>;
}

/// What a thread sleeps on.
#[derive(Clone, Debug, Default)]
pub struct Sleep {
    /// As [`Wait::kind`](crate::Wait::kind).
    pub kind: &'static str,
    /// As [`Wait::object`](crate::Wait::object).
    pub object: String,
    /// The id and the name of the thread that holds it.
    pub holder: Option<(u32, String)>,
}

/// A thread's registers, and the top of its stack. It is never stored.
#[derive(Zeroable)]
#[repr(C)]
pub struct StackCopy {
    /// How many periods of CPU time it stands for.
    pub weight: u64,
    /// The program counter, and the stack, frame and link registers.
    pub registers: [u64; 4],
    /// How many of the bytes are in use.
    pub len: usize,
    /// The stack, from its pointer up.
    pub bytes: [u8; STACK_BYTES],
}

#[derive(Zeroable)]
#[repr(C)]
pub(super) struct Sample {
    pub calls: OpenCalls,
    depth: usize,
    /// Innermost first.
    phases: [PhaseId; MAX_OPEN_PHASES],
    pub copy: StackCopy,
}

impl Default for Sample {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl Sample {
    pub fn phases(&self) -> &[PhaseId] {
        &self.phases[..self.depth]
    }
}

/// A thread that records. When it has ended, the same value may stand for a later one.
#[derive(Clone, Copy)]
pub struct SampledThread {
    pub(super) runtime: &'static Runtime,
    pub(super) lane: &'static SharedLane,
}

impl SampledThread {
    /// A word for the sampler's own use. It starts as 0, and passes to later threads.
    pub fn word(self) -> u64 {
        self.lane.samplers_word.get()
    }

    /// Sets that word.
    pub fn set_word(self, word: u64) {
        self.lane.samplers_word.set(word);
    }

    /// Takes a sample of the calling thread, which has to be this one, in a signal handler. `fill` is told
    /// whether it may make system calls, which a sandbox could punish.
    pub fn take_sample(self, mut fill: impl FnMut(&mut StackCopy, bool)) {
        let (sampling, may_call) = (&self.runtime.sampling, !os::is_newly_sandboxed());
        let post = |sample: &mut Sample| {
            let slots = sample.phases.iter_mut().zip(self.lane.open_phases());
            sample.depth = slots.map(|(slot, phase)| *slot = phase).count();
            sample.calls = self.lane.open_calls();
            fill(&mut sample.copy, may_call);
        };
        match sampling.samples.get().and_then(|it| it.post(post)) {
            None => sampling.lost.add(1),
            Some(used) if used >= 0.25 => sampling.waker.wake_if_idle(),
            Some(_) => {}
        }
    }
}
