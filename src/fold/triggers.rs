//! The limits that set off a trace, and the worst calls that have gone over them. The collector
//! checks calls against them, and the aggregator takes the results.

use crate::phase::PhaseId;
use std::time::Duration;
use timevar_profile::Readable;

/// A call that is still open counts as hung once it is this far past its limit. Until then it may
/// well end, and a trace of the whole call says more.
const HUNG_AFTER: Duration = Duration::from_secs(1);

/// How long a call may take before it sets off a trace.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trigger {
    /// The name of the phase that it is for, unless it is for all.
    pub phase: Option<String>,
    pub limit: Duration,
}

/// A call that went over its limit.
pub(crate) struct Overrun {
    pub phase: PhaseId,
    /// How long it took, or how long it has been open.
    pub length: Duration,
    pub is_open: bool,
    /// Its length as a multiple of the limit.
    pub severity: f64,
}

impl Overrun {
    /// The reason that its trace gives.
    pub fn description(&self) -> String {
        let verb = if self.is_open {
            "is still open after"
        } else {
            "took"
        };
        format!("{} {verb} {}", self.phase.name(), Readable(self.length))
    }
}

#[derive(Default)]
pub(crate) struct Triggers {
    pub limits: &'static [Trigger],
    /// The worst finished call since this was last taken.
    pub slow_call: Option<Overrun>,
    /// The worst call that has become hung since this was last taken.
    pub hung_call: Option<Overrun>,
}

impl Triggers {
    fn limit_of(&self, phase: PhaseId) -> Option<Duration> {
        let applies = |trigger: &&Trigger| trigger.phase.as_ref().is_none_or(|n| n == phase.name());
        self.limits.iter().filter(applies).map(|it| it.limit).min()
    }

    pub(super) fn check_finished(&mut self, phase: PhaseId, length: Duration) {
        if let Some(limit) = self.limit_of(phase).filter(|&limit| length > limit) {
            keep_worse(&mut self.slow_call, (phase, length), limit, false);
        }
    }

    /// Notes a call that is still open, if it has become hung since the last check of open calls.
    pub fn check_open(&mut self, phase: PhaseId, age: Duration, since_last_check: Duration) {
        let is_newly_hung = |limit: &Duration| {
            let hung_for = age.checked_sub(limit.saturating_add(HUNG_AFTER));
            hung_for.is_some_and(|hung_for| hung_for <= since_last_check)
        };
        if let Some(limit) = self.limit_of(phase).filter(is_newly_hung) {
            keep_worse(&mut self.hung_call, (phase, age), limit, true);
        }
    }
}

fn keep_worse(
    worst: &mut Option<Overrun>,
    (phase, length): (PhaseId, Duration),
    limit: Duration,
    is_open: bool,
) {
    let severity = length.div_duration_f64(limit.max(Duration::from_nanos(1)));
    if worst.as_ref().is_none_or(|worst| severity > worst.severity) {
        *worst = Some(Overrun {
            phase,
            length,
            is_open,
            severity,
        });
    }
}
