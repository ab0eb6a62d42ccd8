//! Finding V8's optimising compilations among the events of a trace.
//!
//! A job is prepared on the main thread, compiled on a worker, and finalised on the main thread.
//!
//! TurboFan writes begin and end events for a few stages, with phases inside them. Each end names
//! the function, and that name is all that ties a job's stages together. Two jobs of one name that
//! run at once may therefore swap stages, which changes no total for that name.
//!
//! Maglev writes a complete event for each of the three steps, with the job's id but no name, and
//! after it those of the step's phases.

use super::event::{Event, Id, TIME_ZERO};
use super::pairs::Pairs;
use super::threads::Threads;
use crate::import::jit::{
    Clock, Compilation, FinishedJob, JitRun, MAX_ATTEMPTS, Piece, V8Log, attach_setbacks,
};
use crate::import::nesting::Call;
use anyhow::{Result, ensure};
use serde::Deserialize;
use std::collections::{HashMap, VecDeque};
use std::time::Duration;
use timevar_profile::Run;
use timevar_profile::{MeasuredTimes, RunBuilder};

/// V8 queues far fewer. Past this, the oldest job is taken to have been abandoned.
const MAX_OPEN_JOBS: usize = 512;
/// TurboFan runs about 60 phases for a function.
const MAX_CALLS_IN_JOB: usize = 1024;

const TURBOFAN_LAST_STAGE: &str = "V8.TFFinalizeCode";
const MAGLEV_STEPS: [&str; 3] = [
    "V8.MaglevConcurrentPrepare",
    "V8.MaglevBackground",
    "V8.MaglevConcurrentFinalize",
];

fn is_of_turbofan(event: &Event) -> bool {
    event.cat.contains("v8.turbofan")
}

/// What TurboFan says at the end of a stage.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Statistics {
    function_name: String,
    total_allocated_bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Compiler {
    TurboFan,
    /// TurboFan, on WebAssembly or a wrapper for it. Such a job has no last stage to wait for.
    TurboFanOnOtherCode,
    Maglev(Option<Id>),
}

struct Job {
    process: Id,
    compiler: Compiler,
    name: String,
    bytes: u64,
    pieces: Vec<Piece>,
    /// All its steps have been seen, although the phases of the last may be yet to come.
    is_complete: bool,
    /// Its last step was on the process's main thread, and not on that of a Worker.
    is_of_main_thread: bool,
}

pub struct Compilations {
    run: JitRun,
    pub pairs: Pairs,
    /// Oldest first.
    jobs: VecDeque<Job>,
    /// For each thread, how many of TurboFan's calls are open, and those that have ended within them.
    stages: HashMap<usize, (usize, Vec<Call>)>,
    /// The time of the trace's earliest event, which in Node is the start of the process.
    origin: u64,
    /// The latest time at which the process is known to have been running.
    end: u64,
    /// The jobs whose code V8's own log may have.
    finished: Vec<FinishedJob>,
    log: Option<V8Log>,
}

impl Compilations {
    pub fn new() -> Self {
        Self {
            run: JitRun::new(MeasuredTimes::WallAndCpu, Clock::Steady),
            pairs: Pairs::default(),
            jobs: VecDeque::new(),
            stages: HashMap::new(),
            origin: u64::MAX,
            end: 0,
            finished: Vec::new(),
            log: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.run.is_empty()
    }

    pub fn builder(&mut self) -> &mut RunBuilder {
        &mut self.run.builder
    }

    pub fn note_time(&mut self, event: &Event) {
        // Chrome gives its metadata a time of 0, which is when the machine started.
        if event.has_time() && event.time() != TIME_ZERO {
            self.origin = self.origin.min(event.time());
            self.end = self.end.max(event.time());
        }
    }

    pub fn add_process(&mut self, log: Option<V8Log>, end: Option<Duration>) {
        self.log = log;
        self.end = self
            .end
            .max(end.map_or(0, |it| TIME_ZERO + it.as_nanos() as u64));
    }

    /// Node writes its metadata again each time that its trace is stopped. Calls that were open then
    /// may have lost their ends, and must not be taken to enclose all that follows.
    pub fn note_metadata(&mut self, event: &Event) {
        if event.name == "node" {
            self.stages.clear();
            self.pairs.abandon_open();
        }
    }

    /// Says whether the event is part of a compilation.
    pub fn take(&mut self, event: &Event, threads: &mut Threads) -> Result<bool> {
        match event.ph {
            Some('B' | 'E') if is_of_turbofan(event) => self.take_turbofan(event, threads)?,
            // These lie within a phase, and say only that V8 had nothing to print.
            Some('X') if is_of_turbofan(event) => {}
            Some('X') if event.name.starts_with("V8.Maglev") => {
                return self.take_maglev(event, threads);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn take_turbofan(&mut self, event: &Event, threads: &mut Threads) -> Result<()> {
        let thread = threads.index_of(event)?;
        let (depth, calls) = self.stages.entry(thread).or_default();
        *depth += usize::from(event.ph == Some('B'));
        let Some(slice) = self.pairs.add(&mut self.run.builder, event, thread)? else {
            return Ok(());
        };
        *depth -= 1;
        calls.push(slice.call);
        check_number_of(calls.len())?;
        if *depth > 0 {
            return Ok(());
        }
        let piece = Piece {
            thread: thread as u64,
            whole: slice.call,
            // An outer call ends after those inside it, and has to come before them.
            calls: calls.drain(..).rev().collect(),
        };
        self.add_stage(event, piece, threads)
    }

    fn add_stage(&mut self, end: &Event, piece: Piece, threads: &Threads) -> Result<()> {
        let statistics = end.args.stats.as_str().map(serde_json::from_str);
        let statistics: Statistics = statistics.and_then(Result::ok).unwrap_or_default();
        let name = String::from_iter(statistics.function_name.chars().take(256));
        let compiler = match end.args.kind.as_str() {
            Some(kind) if !kind.starts_with("TURBOFAN") => Compiler::TurboFanOnOtherCode,
            _ => Compiler::TurboFan,
        };
        let is_last = end.name == TURBOFAN_LAST_STAGE;
        let lacks_stage = |job: &Job| {
            job.pieces
                .iter()
                .all(|it| it.whole.phase != piece.whole.phase)
        };
        let candidates = self.jobs.iter().enumerate().rev().filter(|(_, job)| {
            (job.process, job.compiler) == (end.pid, compiler)
                && job.name == name
                && lacks_stage(job)
        });
        // A thread goes on with the job that it last worked on. Otherwise it takes the job that has
        // come furthest, and the oldest of those.
        let likeliest = candidates.max_by_key(|(_, job)| {
            let last = job
                .pieces
                .last()
                .filter(|last| last.thread == piece.thread && !is_last);
            let has_moved = job
                .pieces
                .iter()
                .any(|it| it.thread != job.pieces[0].thread);
            (
                last.map(|last| last.whole.end),
                has_moved == is_last,
                job.pieces.len(),
            )
        });
        let at = match likeliest.filter(|_| !end.name.ends_with("Initializing")) {
            Some((at, _)) => at,
            None => self.open_job(end.pid, compiler, name, threads)?,
        };
        let job = &mut self.jobs[at];
        job.bytes = job.bytes.saturating_add(statistics.total_allocated_bytes);
        job.is_complete = is_last;
        job.is_of_main_thread = end.tid == end.pid;
        job.pieces.push(piece);
        check_number_of(job.pieces.iter().map(|piece| piece.calls.len()).sum())?;
        if is_last {
            self.close_job(at, threads)
        } else {
            Ok(())
        }
    }

    fn take_maglev(&mut self, event: &Event, threads: &mut Threads) -> Result<bool> {
        let step = MAGLEV_STEPS.iter().position(|step| *step == event.name);
        if step.is_none() && !event.name.starts_with("V8.Maglev.") {
            return Ok(false);
        }
        let index = threads.index_of(event)?;
        let Some(slice) = self.pairs.add(&mut self.run.builder, event, index)? else {
            return Ok(true);
        };
        let (thread, call) = (index as u64, slice.call);
        let Some(step) = step else {
            let mut pieces = self
                .jobs
                .iter_mut()
                .rev()
                .filter_map(|job| job.pieces.last_mut());
            let Some(piece) = pieces.find(|it| {
                it.thread == thread && it.whole.start <= call.start && call.end <= it.whole.end
            }) else {
                return Ok(false);
            };
            piece.calls.push(call);
            return check_number_of(piece.calls.len()).map(|()| true);
        };
        let compiler = Compiler::Maglev(event.bind_id);
        // Ids are used again, so only a job that has not come this far can be the same one.
        let is_same = |job: &Job| {
            (job.process, job.compiler) == (event.pid, compiler)
                && !job.is_complete
                && job.pieces.len() <= step
        };
        let at = match self.jobs.iter().rposition(is_same) {
            Some(at) => at,
            None => self.open_job(event.pid, compiler, String::new(), threads)?,
        };
        let (whole, calls) = (call, vec![call]);
        self.jobs[at].pieces.push(Piece {
            thread,
            whole,
            calls,
        });
        self.jobs[at].is_complete = step == MAGLEV_STEPS.len() - 1;
        self.jobs[at].is_of_main_thread = event.tid == event.pid;
        Ok(true)
    }

    /// Gives the new job's index.
    fn open_job(
        &mut self,
        process: Id,
        compiler: Compiler,
        name: String,
        threads: &Threads,
    ) -> Result<usize> {
        if self.jobs.len() == MAX_OPEN_JOBS {
            let complete = self.jobs.iter().position(|job| job.is_complete);
            self.close_job(complete.unwrap_or(0), threads)?;
        }
        self.jobs.push_back(Job {
            process,
            compiler,
            name,
            bytes: 0,
            pieces: Vec::new(),
            is_complete: false,
            is_of_main_thread: false,
        });
        Ok(self.jobs.len() - 1)
    }

    fn close_job(&mut self, at: usize, threads: &Threads) -> Result<()> {
        let Some(job) = self.jobs.remove(at) else {
            return Ok(());
        };
        let tier = match (job.compiler, job.is_complete) {
            (Compiler::TurboFan, true) => "TurboFan",
            (Compiler::TurboFan, false) => "TurboFan, unfinished",
            (Compiler::TurboFanOnOtherCode, _) => "TurboFan, WebAssembly",
            (Compiler::Maglev(_), true) => "Maglev",
            (Compiler::Maglev(_), false) => "Maglev, unfinished",
        };
        for piece in &job.pieces {
            self.run
                .meet_thread(piece.thread, || threads.number(piece.thread as usize))?;
        }
        let is_logged =
            job.is_complete && job.is_of_main_thread && self.finished.len() < MAX_ATTEMPTS;
        if let Some(last) = job
            .pieces
            .last()
            .filter(|_| is_logged && job.compiler != Compiler::TurboFanOnOtherCode)
        {
            let is_turbofan = job.compiler == Compiler::TurboFan;
            let times = job.pieces.iter().map(|it| it.whole.time().wall_ns);
            self.finished.push(FinishedJob {
                turbofan_name: is_turbofan.then(|| job.name.clone()),
                last_step: last.whole.start.saturating_sub(TIME_ZERO),
                wall_ns: times.fold(0, u64::saturating_add),
            });
        }
        self.run.add(Compilation {
            name: &job.name,
            tier,
            size: None,
            bytes: job.bytes,
            pieces: job.pieces,
        })
    }

    pub fn finish(mut self, threads: &Threads) -> Result<Run> {
        while !self.jobs.is_empty() {
            self.close_job(0, threads)?;
        }
        self.run
            .rename_threads(|index| threads.name(index as usize));
        let origin = self.origin.saturating_sub(TIME_ZERO);
        let (attempts, note) = V8Log::attempts(self.log, self.finished, origin);
        note.iter().for_each(|note| self.run.builder.note(note));
        self.run.set_end(self.end);
        let mut run = self.run.finish(
            threads.program.as_deref().unwrap_or("V8"),
            Some(self.origin),
        );
        attach_setbacks(attempts, origin, &mut run)?;
        Ok(run)
    }
}

fn check_number_of(calls: usize) -> Result<()> {
    ensure!(
        calls <= MAX_CALLS_IN_JOB,
        "a compilation has more than the limit of {MAX_CALLS_IN_JOB} phases"
    );
    Ok(())
}
