//! The thread that unwinds samples and looks at sleeping threads. It runs only with `TIMEVAR_STACKS=on`.
//!
//! The aggregator cannot do this job, because reading a large program's symbols would keep it from the rings.

use super::inside::Inside;
use super::local;
use super::sampler::{Sample, SampledThread, Sampler, sampler};
use super::state::Runtime;
use super::warn::warn;
use crate::memory::Mailbox;
use crate::os::{self, ThreadId};
use crate::record::{Latch, Random, SharedLane, Status, Waker};
use crate::sync::RelaxedWord;
use crate::time::Nanos;
use std::sync::{Mutex, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use timevar_profile::Wait;

const NO_SAMPLER: &str = "\
TIMEVAR_STACKS needs Linux with glibc, and a sampler: depend on `timevar-stacks`, which is in timevar's folder `crates/stacks`, and add `use timevar_stacks as _;` to main.rs";

const WAITING_SAMPLES: usize = 128;
/// With more threads than this, they take turns.
const LOOKS_IN_A_ROUND: usize = 16;
/// Rounds of looks may take this share of the CPU time that is being sampled, or else the second of one core.
const SHARE_OF_CPU_TIME: f64 = 0.003;
const SHARE_OF_A_CORE: f64 = 0.0004;
/// Besides, they may take this much over the first few seconds, so that a brief run has enough.
const ALLOWANCE: f64 = 0.02;
const ALLOWANCE_SECONDS: f64 = 2.5;
const PERIODS: [f64; 2] = [0.003, 1.0];

#[derive(Default)]
pub(crate) struct Sampling {
    /// Threads are sampled from their first event on.
    is_on: Latch,
    start: OnceLock<()>,
    thread: OnceLock<Mutex<Option<JoinHandle<()>>>>,
    pub(super) samples: OnceLock<Mailbox<Sample>>,
    pub(super) lost: RelaxedWord,
    /// All the samples that have been unwound, by their weights.
    pub(super) taken: RelaxedWord,
    pub(super) waker: Waker,
}

impl Sampling {
    pub(super) fn is_on(&self) -> bool {
        self.is_on.is_on()
    }

    /// For a forked child, whose own thread starts together with its aggregator.
    pub(super) fn inherit(&self, parents: &Self) {
        if parents.is_on() {
            self.switch_on();
        }
    }

    /// The last thread runs the host's exit handlers. That must not be this one, which lacks the host's descriptors.
    pub(super) fn wait_for_end(&self) {
        if let Some(thread) = self.thread.get().and_then(|it| it.lock().ok()?.take()) {
            let _ = thread.join();
        }
    }

    fn switch_on(&self) {
        if Mailbox::new(WAITING_SAMPLES).is_some_and(|it| self.samples.set(it).is_ok()) {
            self.is_on.switch_on();
        }
    }
}

/// Starts to sample, unless that has been tried. It comes after the aggregator's start.
pub(super) fn start(runtime: &'static Runtime) {
    let try_start = || {
        let sampler = sampler().ok_or(NO_SAMPLER)?;
        (sampler.prepare)().map_err(|reason| format!("stacks are not sampled: {reason}"))?;
        let thread = std::thread::Builder::new().name("timevar-stacks".into());
        let handle = os::with_signals_blocked(|| thread.spawn(move || run(runtime)))
            .map_err(|error| format!("stacks are not sampled: cannot start a thread: {error}"))?;
        runtime.sampling.waker.register(handle.thread().clone());
        runtime
            .sampling
            .thread
            .get_or_init(|| Mutex::new(Some(handle)));
        runtime.sampling.switch_on();
        Ok(())
    };
    let start = &runtime.sampling.start;
    start.get_or_init(|| try_start().unwrap_or_else(|text: String| warn(&text)));
}

/// Tells the sampler that the calling thread has got `lane`, or is giving it up.
pub(super) fn tell(runtime: &'static Runtime, lane: &'static SharedLane, is_beginning: bool) {
    // A new sandbox may kill the thread for the sampler's system calls.
    if let Some(sampler) =
        sampler().filter(|_| runtime.sampling.is_on() && !os::is_newly_sandboxed())
    {
        let step = if is_beginning {
            sampler.begin_thread
        } else {
            sampler.end_thread
        };
        os::calling_libc(|| step(SampledThread { runtime, lane }));
    }
}

fn run(runtime: &'static Runtime) {
    local::ignore_thread();
    if runtime.process.has_known_allocator {
        os::leave_hosts_descriptors();
    }
    let (sampling, clock) = (&runtime.sampling, &runtime.context().clock);
    let own_time = || {
        clock
            .source()
            .cpu_time(ThreadId::CALLER)
            .unwrap_or_default()
    };
    let mut looks = Looks::new(Random::seeded_by(clock.stamp()));
    // The aggregator ends when all the host's threads have, or when the host needs to be alone.
    while !runtime.has_aggregator_ended.is_on() {
        sampling.waker.set_idle(true);
        let before = own_time();
        std::thread::park_timeout(looks.due.saturating_duration_since(Instant::now()));
        if Instant::now() >= looks.due {
            runtime.with_inside(|inside| looks.take_round(runtime, inside));
            looks.plan(own_time() - before, sampling.taken.get());
        }
        runtime.with_inside(|inside| inside.take_mail(runtime));
        runtime.engine.sampler_ns.set(own_time().0);
    }
}

struct Looks {
    random: Random,
    started: Instant,
    last_round: Instant,
    due: Instant,
    /// The number of the live thread whose turn is next.
    next: usize,
    /// The recent CPU seconds of a round, and the recent number of busy cores.
    cost: f64,
    busy_cores: f64,
    /// How many rounds in a row have found no thread asleep.
    fruitless_rounds: u32,
    /// When the last round was planned, and the samples until then.
    planned: (Instant, u64),
}

impl Looks {
    fn new(random: Random) -> Self {
        let now = Instant::now();
        Self {
            random,
            started: now,
            last_round: now,
            due: now + Duration::from_secs_f64(PERIODS[0]),
            next: 0,
            cost: 50e-6,
            busy_cores: 0.0,
            fruitless_rounds: 0,
            planned: (now, 0),
        }
    }

    fn plan(&mut self, cost: Nanos, samples: u64) {
        let (then, earlier) = std::mem::replace(&mut self.planned, (Instant::now(), samples));
        let seconds = (self.planned.0 - then).as_secs_f64().max(1e-6);
        let busy = (samples - earlier) as f64 * Sampler::PERIOD.as_secs_f64() / seconds;
        self.busy_cores += (busy - self.busy_cores) * seconds.min(1.0);
        // A round in which a file's symbols were read says nothing of the next.
        self.cost += ((cost.as_f64() / 1e9).min(4.0 * self.cost) - self.cost) / 8.0;
        let age = self.started.elapsed().as_secs_f64() / ALLOWANCE_SECONDS;
        let share = SHARE_OF_A_CORE.max(SHARE_OF_CPU_TIME * self.busy_cores)
            + ALLOWANCE / ALLOWANCE_SECONDS / (1.0 + age).powi(2);
        let idleness = f64::from(self.fruitless_rounds / 4).clamp(1.0, 8.0);
        let period = (idleness * self.cost / share).clamp(PERIODS[0], PERIODS[1]);
        // The length is random, so that the looks cannot fall in step with work that repeats.
        self.due =
            self.planned.0 + Duration::from_secs_f64(period * (0.5 + self.random.fraction()));
    }

    fn take_round(&mut self, runtime: &Runtime, inside: &mut Inside) {
        let lanes = runtime.engine.lanes.iter().map(|(_, lane)| lane);
        let live = Vec::from_iter(lanes.filter(|it| it.has_status(Status::Live)));
        let turns = live.len().min(LOOKS_IN_A_ROUND);
        let elapsed = std::mem::replace(&mut self.last_round, Instant::now()).elapsed();
        let ns = (elapsed.as_nanos() as f64 * live.len() as f64 / turns.max(1) as f64) as u64;
        self.fruitless_rounds = self.fruitless_rounds.saturating_add(1);
        self.next = (self.next + turns) % live.len().max(1);
        for lane in live.iter().cycle().skip(self.next).take(turns) {
            let place = || {
                (
                    lane.innermost_phase(),
                    lane.open_calls(),
                    lane.waits_for_mark.get() != 0,
                )
            };
            let before @ (phase, calls, is_marked) = place();
            let sleep = inside.inspect(|inspector, _| inspector.sleep_of(lane.threads.id().0));
            // A thread that has moved on may have slept in either place.
            let Some(sleep) = sleep.flatten().filter(|_| place() == before) else {
                continue;
            };
            let mut wait = Wait {
                phase: phase.name().into(),
                ns,
                count: 1,
                ..Wait::default()
            };
            if is_marked {
                wait.kind = Wait::MARKED.into();
            } else {
                (wait.kind, wait.object) = (sleep.kind.into(), sleep.object.into());
                if let Some((id, name)) = sleep.holder {
                    let holder = live.iter().find(|it| it.threads.id().0 == id);
                    wait.holder_phase = holder.map_or("", |it| it.innermost_phase().name()).into();
                    wait.holder_thread = holder
                        .and_then(|it| it.threads.common_name())
                        .unwrap_or(name)
                        .into();
                }
            }
            self.fruitless_rounds = 0;
            inside.add_look(wait, calls);
        }
    }
}
