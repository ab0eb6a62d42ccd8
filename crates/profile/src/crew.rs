//! The threads that ran a call path. What else they did tells whether a wait there was for want of work.

use crate::raw::{Row, Section, ThreadRecord};
use crate::{Run, Time};

/// What a thread's record says of it as a whole.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    /// It differs for each record of a profile.
    number: usize,
    count: u64,
    mean_lifetime_ns: u64,
    mean_waiting_ns: u64,
    runs_units: bool,
    declares_idle: bool,
}

impl Member {
    pub fn of(run: &Run, thread: &ThreadRecord, sections: &[Section], number: usize) -> Self {
        let (time, count) = (thread.time(), thread.count.max(1));
        let mut phases = thread.rows.iter().map(|row| &run.phases[&row.phase]);
        Self {
            declares_idle: phases.any(|it| it.idle && it.occupancy.threads.max(1) >= count),
            number,
            count,
            mean_lifetime_ns: time.wall / count,
            mean_waiting_ns: time.waiting_ns() / count,
            runs_units: sections.contains(&Section::Unit),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Crew {
    pub threads: u64,
    /// The number of the record, if all its rows are from one that stands for a single thread.
    pub only_thread: Option<usize>,
    /// All the time of those threads, and all their waiting, whatever path that was in.
    pub lifetime_ns: u64,
    pub waiting_ns: u64,
    pub runs_units: bool,
    /// They have a phase that the program has called idle.
    pub declares_idle: bool,
    /// Some thread has time in it but no call, as one has that enters a `Parent`.
    pub is_helped: bool,
    /// The self time of threads that came to it, or to a path around it, in that way.
    pub helpers_ns: u64,
    /// The self time of the other threads: that in which they ran, and the rest.
    pub own_cpu_ns: u64,
    pub own_waiting_ns: u64,
}

impl Crew {
    /// `threads_in_phase` is 0 if it is unknown. Threads that have ended share a record if they had one
    /// name, whether or not they all ran this path.
    pub fn add(
        &mut self,
        (row, is_helper): (&Row, bool),
        time: Time,
        member: Member,
        threads_in_phase: u64,
    ) {
        let threads = match threads_in_phase {
            0 => member.count,
            known => known.min(member.count),
        };
        self.only_thread = (self.threads == 0 && member.count == 1).then_some(member.number);
        self.runs_units |= member.runs_units;
        self.declares_idle |= member.declares_idle;
        self.is_helped |= row.sums.count < threads.min(threads_in_phase.max(1));
        let (own_cpu, own_waiting, helpers) = match is_helper {
            true => (0, 0, time.wall),
            false => (
                time.cpu.unwrap_or(0),
                time.wall.saturating_sub(time.cpu.unwrap_or(0)),
                0,
            ),
        };
        for (sum, more) in [
            (&mut self.threads, threads),
            (
                &mut self.lifetime_ns,
                member.mean_lifetime_ns.saturating_mul(threads),
            ),
            (
                &mut self.waiting_ns,
                member.mean_waiting_ns.saturating_mul(threads),
            ),
            (&mut self.helpers_ns, helpers),
            (&mut self.own_cpu_ns, own_cpu),
            (&mut self.own_waiting_ns, own_waiting),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}
