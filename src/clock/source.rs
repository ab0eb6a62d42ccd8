//! Where readings come from: this machine, or a test's script.

use super::counter;
use crate::os::{self, Samples, ThreadId};

pub(crate) trait Source: Sync {
    fn counter(&self) -> u64;
    fn monotonic_ns(&self) -> u64;
    fn cpu_ns(&self, thread: ThreadId) -> Option<u64>;
    fn samples(&self, thread: ThreadId) -> Option<Samples>;
    fn tick_period_ns(&self) -> Option<u64>;
}

pub(crate) struct Machine;

impl Source for Machine {
    fn counter(&self) -> u64 {
        counter::read()
    }

    fn monotonic_ns(&self) -> u64 {
        os::monotonic_ns()
    }

    fn cpu_ns(&self, thread: ThreadId) -> Option<u64> {
        os::cpu_ns(thread)
    }

    fn samples(&self, thread: ThreadId) -> Option<Samples> {
        os::samples(thread)
    }

    fn tick_period_ns(&self) -> Option<u64> {
        os::tick_period_ns()
    }
}
