//! A token bucket that holds the cost of checkpoints to a fraction of a thread's time.
//!
//! Some readings are made even when the bucket is empty: one at each kernel tick, and one after each
//! long unit. Where system calls are quick those cost little, and the debt that they leave is limited.
//! Where they are slow, as under a tracer, all of it has to be repaid, and a thread that is *overdrawn*
//! reads nothing until then.

use crate::clock::Rate;
use crate::record::slow::random::Random;
use crate::time::{Nanos, Ticks, Timestamp};

/// The part of the budget that checkpoints may use. The rest pays for long gaps that take the slow
/// path without a checkpoint.
const SPENDABLE: f64 = 0.75;
/// The bucket holds as much as this much time adds to it.
const CAPACITY_TIME: Nanos = Nanos::from_millis(10);
/// Once the bucket has run out, checkpoints resume in bursts of about this many. Only checkpoints in
/// a row measure single gaps, which show how much of its time a phase usually waits.
const BURST: f64 = 12.0;
/// A thread is overdrawn when it owes this many bucketfuls, so that one slow reading does not stop it.
const OVERDRAFT: f64 = 10.0;
/// No thread owes more bucketfuls than this, which take 10 s to repay. A debugger that stops the
/// thread during its readings must not end them for good.
const MAX_DEBT: f64 = 1000.0;
/// With cold caches, a read of the CPU clock was seen to take 3 µs, and one of the causes 35 µs. System
/// calls count as slow above these two.
const ORDINARY_READ: Nanos = Nanos::from_micros(5);
const ORDINARY_COST: Nanos = Nanos::from_micros(100);

/// All amounts are in ticks.
#[derive(Default)]
pub(super) struct Budget {
    fraction: f64,
    tokens: f64,
    capacity: f64,
    /// Between two bursts, the number of tokens that the next one waits for.
    resume_at: Option<f64>,
    /// What one read of the CPU clock usually costs, or zero before the first.
    read_cost: f64,
    refilled: Timestamp,
    random: Random,
}

impl Budget {
    pub fn new(fraction: f64, rate: Rate, now: Timestamp) -> Self {
        let fraction = fraction * SPENDABLE;
        let capacity = rate.ticks(CAPACITY_TIME).as_f64() * fraction;
        Self {
            fraction,
            tokens: capacity,
            capacity,
            resume_at: None,
            read_cost: 0.0,
            refilled: now,
            random: Random::seeded_by(now),
        }
    }

    /// What this many reads of the CPU clock usually cost.
    pub fn cost_of_reads(&self, reads: f64) -> Ticks {
        Ticks((reads * self.read_cost) as i64)
    }

    /// Whether checkpoints after all gaps of this length would take at most half the budget.
    pub fn always_affords(&self, gap: Ticks) -> bool {
        gap.as_f64() * self.fraction >= 2.0 * self.read_cost
    }

    fn tokens_at(&self, now: Timestamp) -> f64 {
        (self.tokens + now.since(self.refilled).as_f64() * self.fraction).min(self.capacity)
    }

    /// Whether the thread may read only what the program asks for outright.
    pub fn is_overdrawn(&self, now: Timestamp) -> bool {
        self.tokens_at(now) < -OVERDRAFT * self.capacity
    }

    /// Whether to spend a checkpoint on the gap that ends `now`, which is given if it is long.
    pub fn allows(&mut self, now: Timestamp, long_gap: Option<Ticks>) -> bool {
        (self.tokens, self.refilled) = (self.tokens_at(now), now);
        self.resume_at = match self.resume_at {
            // The wait is random, so that bursts cannot fall in step with the program and miss a phase.
            None if self.tokens < 0.0 => {
                Some((BURST * self.read_cost * (0.5 + self.random.fraction())).min(self.capacity))
            }
            resume_at => resume_at.filter(|&tokens| self.tokens < tokens),
        };
        long_gap.is_some_and(|gap| self.resume_at.is_none() || self.always_affords(gap))
    }

    pub fn are_calls_slow(&self, rate: Rate) -> bool {
        self.cost_of_reads(1.0) > rate.ticks(ORDINARY_READ)
    }

    /// Takes the cost of a reading from the bucket.
    pub fn spend(&mut self, cost: Ticks, rate: Rate) {
        let is_ordinary = !self.are_calls_slow(rate) && cost <= rate.ticks(ORDINARY_COST);
        let least = -self.capacity * if is_ordinary { 1.0 } else { MAX_DEBT };
        self.tokens = (self.tokens - cost.as_f64()).max(least.min(self.tokens));
    }

    /// Whether checkpoints are leaving much of the budget unused.
    pub fn has_surplus(&self) -> bool {
        self.tokens > self.capacity / 2.0
    }

    /// Updates the usual cost of a read, in such a way that one slow read changes it little. With
    /// `is_confirmed`, several reads in a row have taken at least this long.
    pub fn learn_read_cost(&mut self, time: Ticks, is_confirmed: bool) {
        self.read_cost += match is_confirmed || self.read_cost == 0.0 {
            true => time.as_f64() - self.read_cost,
            false => (time.as_f64().min(2.0 * self.read_cost + 1.0) - self.read_cost) / 8.0,
        };
    }
}
