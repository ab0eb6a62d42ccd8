//! Going without readings, for a thread that sleeps too often to pay for them.
//!
//! Readings are paid for out of the thread's CPU time. Once it is in debt, it measures a few gaps in
//! full as a *lesson*, and then *rests*: it does not read its CPU clock, and charges each gap with what the
//! node's habit suggests. One reading ends the rest, and corrects the guesses so that their sums are
//! true. That reading comes when the debt is repaid, or at once after a long gap that is unusual.
//!
//! Invariant: every gap that was guessed is marked as an estimate.

use super::habit::{Figures, Habit};
use crate::clock::Rate;
use crate::memory::{MappedList, prefetch};
use crate::record::context::Context;
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;

/// Each node has three habits: for its gaps from this length on, for those under an eighth of it, and
/// for those between. A phase that only sometimes sleeps then keeps its two kinds of gap apart.
const LONG: Nanos = Nanos::from_micros(900);
const HABITS_PER_NODE: usize = 3;
/// The gaps in a thread's first lesson, and in each later one.
const LESSONS: (u32, u32) = (12, 6);
/// While resting, a thread earns this part of its budget. The rest pays for the guessing.
const EARNED_AT_REST: f64 = 0.4;
/// The most that a thread can save, and the most that it can owe.
const MAX_SAVINGS: Nanos = Nanos::from_micros(200);
const MAX_DEBT: Nanos = Nanos::from_millis(1);
/// A reading ends the rest once this many habits have guesses.
const MAX_GUESSED: usize = 64;
/// A few lessons miss what is rare. So in sharing out a correction, every wait is taken to hold this
/// part of `LONG` as a delay for a core, and that much CPU time to hold this many faults.
const UNSEEN_DELAY: f32 = 0.03;
const UNSEEN_FAULTS: f32 = 4.0;
/// How many habits are fetched ahead after a long gap.
const PREFETCHED: usize = 8;
/// The habit of all the thread's brief gaps, which stands in for a node's own until that is known.
const ANY_BRIEF_GAP: usize = 0;

/// What a reading adds to one node's guesses. The times may be negative.
pub(super) struct Correction {
    pub node: Node,
    pub wait: Ticks,
    pub preempted: Ticks,
    /// All the faults in its gaps, and the major ones among them.
    pub faults: [u64; 2],
}

impl Correction {
    fn of_times(node: Node, wait: f32, preempted: f32) -> Self {
        Self {
            node,
            wait: Ticks(wait as i64),
            preempted: Ticks(preempted as i64),
            faults: [0; 2],
        }
    }
}

/// The order is fixed so that what a guess needs lies together.
#[repr(C)]
pub(super) struct Routine {
    is_resting: bool,
    /// A reading would let a habit form.
    pub wants_reading: bool,
    /// The number of gaps so far, wrapping.
    gaps: u32,
    /// In ticks. It is negative while the thread is in debt.
    balance: f64,
    budget: f64,
    /// The thread has earned for its CPU time up to here.
    earned_to: Timestamp,
    long: Ticks,
    /// About how far the waiting that was guessed during this rest may be out.
    pub error: f32,
    /// The part of a page fault that the guesses so far add up to, beyond whole ones.
    odd_fault: f32,
    habits: MappedList<Habit>,
    /// The gaps that are still to be measured in full before the thread may rest.
    lesson: u32,
    /// The indexes of the habits that have guesses.
    guessed_len: usize,
    guessed: [u32; MAX_GUESSED],
}

impl Routine {
    pub fn new(max_nodes: usize) -> Self {
        Self {
            is_resting: false,
            wants_reading: false,
            gaps: 0,
            balance: 0.0,
            budget: 0.0,
            earned_to: Timestamp::default(),
            long: Ticks::ZERO,
            error: 0.0,
            odd_fault: 0.0,
            habits: MappedList::new(HABITS_PER_NODE * max_nodes + 1),
            lesson: LESSONS.0,
            guessed_len: 0,
            guessed: [0; MAX_GUESSED],
        }
    }

    /// `budget` is the fraction of the thread's CPU time that readings may take.
    pub fn begin_thread(&mut self, budget: f64, rate: Rate, now: Timestamp) {
        (self.budget, self.balance, self.earned_to) = (budget, 0.0, now);
        (self.long, self.lesson) = (rate.ticks(LONG), LESSONS.0);
    }

    pub fn forget_nodes(&mut self) {
        self.habits.clear();
    }

    #[inline]
    pub fn is_resting(&self) -> bool {
        self.is_resting
    }

    #[inline]
    pub fn is_in_debt(&self) -> bool {
        self.balance < 0.0
    }

    /// Whether the next gap is to be measured in full, so that its habit can learn from it.
    pub fn is_in_lesson(&self) -> bool {
        self.is_in_debt() && self.lesson > 0
    }

    /// Earns for the time since the last call, of which `wait` was not CPU time.
    #[inline]
    pub fn earn(&mut self, now: Timestamp, wait: Ticks) {
        let cpu = now.since(std::mem::replace(&mut self.earned_to, now)) - wait;
        let share = if self.is_resting { EARNED_AT_REST } else { 1.0 };
        self.balance += cpu.as_f64() * self.budget * share;
    }

    /// Pays for a reading, with the process's allowance for as long as that lasts.
    pub fn spend(&mut self, cost: Ticks, context: &Context, rate: Rate) {
        let [most, least] = [rate.ticks(MAX_SAVINGS), -rate.ticks(MAX_DEBT)].map(Ticks::as_f64);
        self.balance = (self.balance.min(most) - cost.as_f64()).max(least);
        let debt = rate.nanos(Ticks(-self.balance as i64));
        if self.is_in_debt()
            && context.allowance.take(
                debt,
                rate.nanos(self.earned_to.since(context.allowance.start)),
            )
        {
            self.balance = 0.0;
        }
    }

    pub fn plan_lesson(&mut self) {
        self.lesson = self.lesson.max(LESSONS.1);
    }

    /// It is called just after a reading, when no waiting is left to be charged.
    pub fn rest_if_due(&mut self) {
        self.is_resting = self.is_in_debt() && self.lesson == 0;
    }

    #[inline]
    fn index_of(&self, node: Node, length: Ticks) -> usize {
        let class = usize::from(length.0 >= self.long.0 / 8) + usize::from(length >= self.long);
        1 + HABITS_PER_NODE * node.index() + class
    }

    /// Learns from a gap that had a reading to itself.
    pub fn learn(&mut self, node: Node, length: Ticks, measured: Figures) {
        (self.gaps, self.lesson) = (self.gaps.wrapping_add(1), self.lesson.saturating_sub(1));
        let (index, is_long) = (self.index_of(node, length), length >= self.long);
        if let Some(habit) = self.habits.get_or_extend(index) {
            habit.learn(measured);
            match is_long {
                true => _ = habit.is_commonplace(measured.length, self.gaps),
                false => self.habits[ANY_BRIEF_GAP].learn(measured),
            }
        }
    }

    /// What a gap probably held, unless it needs a reading. The faults are a whole number.
    #[inline]
    pub fn guess(&mut self, node: Node, length: Ticks) -> Option<Figures> {
        let (index, ticks) = (self.index_of(node, length), length.0 as f32);
        self.gaps = self.gaps.wrapping_add(1);
        if length >= self.long {
            // These are probably the next to be needed, and can all be fetched in the time of one.
            for &index in self.guessed.iter().take(self.guessed_len.min(PREFETCHED)) {
                prefetch(self.habits.as_ptr().wrapping_add(index as usize));
            }
        }
        let habit = self.habits.get_or_extend(index)?;
        let is_commonplace = length < self.long || habit.is_commonplace(ticks, self.gaps);
        let guess = if habit.is_known() && is_commonplace {
            habit.guess(ticks)
        } else {
            self.guess_without_habit(node, length)?
        };
        let habit = self.habits.get_mut(index)?;
        if habit.guesses == 0 {
            *self.guessed.get_mut(self.guessed_len)? = index as u32;
            (self.guessed_len, habit.node) = (self.guessed_len + 1, node);
        }
        habit.add_guess(guess);
        self.wants_reading |= habit.is_ready_to_form();
        self.error += guess.error;
        let faults = (self.odd_fault + guess.faults) as u32 as f32;
        self.odd_fault += guess.faults - faults;
        Some(Figures { faults, ..guess })
    }

    #[cold]
    fn guess_without_habit(&mut self, node: Node, length: Ticks) -> Option<Figures> {
        let habit = self.habits.get(self.index_of(node, length))?;
        let stand_ins = [self.index_of(node, Ticks::ZERO), ANY_BRIEF_GAP];
        let mut stand_ins = stand_ins.into_iter().filter_map(|it| self.habits.get(it));
        if let Some(other) = stand_ins.find(|it| it.is_known() && length < self.long) {
            let guess = other.guess(length.0 as f32);
            let error = guess.error.max(guess.length / 4.0);
            return Some(Figures { error, ..guess });
        }
        if !habit.is_known() && !habit.is_rare() {
            self.plan_lesson();
        }
        None
    }

    fn sum(&self, figure: impl Fn(&Habit) -> f32) -> f32 {
        let indexes = self.guessed.iter().take(self.guessed_len);
        indexes
            .filter_map(|&it| self.habits.get(it as usize))
            .map(figure)
            .sum()
    }

    /// All that has been guessed during this rest.
    pub fn guessed(&self) -> Figures {
        Figures {
            length: self.sum(|habit| habit.guessed.length),
            cpu: self.sum(|habit| habit.guessed.cpu),
            preempted: self.sum(|habit| habit.guessed.preempted),
            faults: self.sum(|habit| habit.guessed.faults),
            error: self.error,
        }
    }

    /// Shares `total` among the habits that have guesses. `take` returns how much of its part a habit has
    /// room for, and the rest goes to those after it. Returns what is left over.
    fn share(
        &mut self,
        total: f32,
        weight: impl Fn(&Habit) -> f32,
        mut take: impl FnMut(&mut Habit, f32) -> f32,
    ) -> f32 {
        let (mut left, mut weights_left) = (total, self.sum(&weight));
        for (place, &index) in self.guessed.iter().take(self.guessed_len).enumerate().rev() {
            if let Some(habit) = self.habits.get_mut(index as usize) {
                let own = weight(habit);
                let part = own / weights_left.max(own).max(f32::MIN_POSITIVE);
                weights_left -= own;
                left -= take(habit, if place == 0 { left } else { left * part });
            }
        }
        left
    }

    /// Ends the rest, and shares out what the guesses lack: some waiting, the pre-empted part of that,
    /// and all the faults. `sleeps` is how often the thread slept.
    /// The least certain guesses change most. Returns the waiting that fitted in no gap.
    pub fn correct(
        &mut self,
        [wait, preempted]: [Ticks; 2],
        (faults, sleeps): ([u64; 2], Option<u64>),
        mut give: impl FnMut(Correction),
    ) -> Ticks {
        let mut preempted = preempted.0 as f32;
        // As in least squares, each takes a part in proportion to its variance.
        let by_error = |habit: &Habit| habit.guessed.error * habit.guessed.error;
        let mut add_wait = |habit: &mut Habit, part| {
            let [wait, for_a_core] = habit.add_wait(part);
            preempted -= for_a_core;
            give(Correction::of_times(habit.node, wait, for_a_core));
            wait
        };
        let left = self.share(wait.0 as f32, by_error, &mut add_wait);
        // If the doubtful guesses had no room for it, one that was trusted must have been wrong.
        let by_room = |it: &Habit| match left > 0.0 {
            true => it.guessed.cpu,
            false => it.guessed.wait(),
        };
        let unplaced = self.share(left, by_room, add_wait);
        // If the gaps that usually sleep, and the last one, account for every sleep, no other gap has slept.
        let expected = self.sum(|it| {
            if it.usually_blocks() {
                it.guesses as f32
            } else {
                0.0
            }
        });
        if sleeps.is_some_and(|sleeps| sleeps as f32 <= expected + 1.0) {
            self.share(0.0, by_error, |habit, _| {
                let time = if habit.usually_blocks() {
                    0.0
                } else {
                    habit.add_preempted(f32::MAX)
                };
                preempted -= time;
                give(Correction::of_times(habit.node, 0.0, time));
                0.0
            });
        }
        let long = self.long.0 as f32;
        let delay = long * UNSEEN_DELAY;
        let by_delays = |it: &Habit| match preempted > 0.0 {
            true => it.room_for_delays(delay),
            false => it.guessed.preempted,
        };
        self.share(preempted, by_delays, |habit, part| {
            let preempted = habit.add_preempted(part);
            give(Correction::of_times(habit.node, 0.0, preempted));
            preempted
        });
        let by_faults = |it: &Habit| it.guessed.faults + UNSEEN_FAULTS * it.guessed.cpu / long;
        for (kind, total) in faults.into_iter().enumerate() {
            self.share(total as f32, by_faults, |habit, part| {
                let mut correction = Correction::of_times(habit.node, 0.0, 0.0);
                correction.faults[kind] = part.round() as u64;
                give(correction);
                part.round()
            });
        }
        self.share(0.0, by_error, |habit, _| {
            habit.forget_guesses();
            0.0
        });
        (self.is_resting, self.wants_reading) = (false, false);
        (self.error, self.guessed_len) = (0.0, 0);
        Ticks(unplaced as i64)
    }
}
