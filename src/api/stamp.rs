//! Moments, and the time between them.

use crate::phase;
use crate::record::{CpuReading, Moment};
use crate::runtime::{Runtime, local};
use timevar_profile::Time;

/// A moment on one thread, which can be kept, reused and sent to another. See [`Phase::add_span`](crate::Phase::add_span).
///
/// ```
/// timevar::init();
/// let queued = timevar::Stamp::now();
/// let worker = move || timevar::Phase::new("in the queue").add_span(queued, timevar::Stamp::now());
/// std::thread::spawn(worker).join().unwrap();
/// assert_eq!(timevar::snapshot().phase("in the queue").unwrap().count(), 1);
/// ```
///
/// One that was taken while recording was off, as the default one is, adds nothing.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Stamp(pub(super) Moment);

impl Stamp {
    fn taken(reading: CpuReading) -> Self {
        let path = phase::is_started().then(local::slow_path).flatten();
        Self(path.map(|mut it| it.moment(reading)).unwrap_or_default())
    }

    /// The wall time, and CPU time as closely as the budget allows.
    pub fn now() -> Self {
        Self::taken(CpuReading::WithinBudget)
    }

    /// The wall time, and the thread's exact CPU time, which costs a system call.
    pub fn with_exact_cpu() -> Self {
        Self::taken(CpuReading::Exact)
    }

    /// The time from `earlier` to this stamp, if both were recorded. It is not split into user and
    /// system time, and has CPU time only if both are from one thread.
    pub fn since(self, earlier: Self) -> Option<Time> {
        let context = Runtime::current()?.context();
        let (ns, wall) = (
            |ticks| context.clock.rate().nanos(ticks),
            self.0.time_since(&earlier.0),
        );
        let is_measurable = ns(wall) >= context.min_cpu_interval();
        let wait = self.0.wait_since(&earlier.0).filter(|_| is_measurable);
        let cpu_ns = wait.map(|wait| ns(wall - wait).0);
        (self.0.is_recorded() && earlier.0.is_recorded())
            .then(|| Time::from_nanos(ns(wall).0, cpu_ns, None))
    }
}
