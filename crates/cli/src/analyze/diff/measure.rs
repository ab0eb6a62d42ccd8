//! The kinds of time that trials can be compared by.

use super::change::Change;
use super::trial::{Figures, Trial};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Measure {
    Cpu,
    #[value(skip)]
    User,
    /// How long the program took, or for a service a call
    Wall,
    /// Wall time added up over all threads and processes
    SummedWall,
    /// The steps on a build's critical path, without the time between them
    CriticalPath,
    /// The 99th percentile of the lengths of a phase's calls
    P99,
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "CPU time",
            Self::User => "user time",
            Self::Wall => "wall time",
            Self::SummedWall => "summed wall time",
            Self::CriticalPath => "critical path",
            Self::P99 => "p99",
        }
    }

    /// The same kind of time, for rows that are sums.
    pub fn summed(self) -> Self {
        match self {
            Self::Wall => Self::SummedWall,
            other => other,
        }
    }

    /// The steadiest kind of time that all trials have, if there is any.
    pub fn shared_by(sides: &[Vec<Trial>; 2]) -> Option<Self> {
        let has_only_user = sides.iter().flatten().any(|trial| trial.is_user_time_only);
        // How many compilers ran at once says nothing of their work, unless the build itself is compared.
        let is_build = sides.iter().flatten().all(|trial| trial.is_build);
        let wall = if is_build {
            Self::Wall
        } else {
            Self::SummedWall
        };
        let mut candidates = [Self::Cpu, wall]
            .into_iter()
            .chain(has_only_user.then_some(Self::User));
        candidates.find(|measure| measure.is_in_all(sides))
    }

    pub fn is_in_all(self, sides: &[Vec<Trial>; 2]) -> bool {
        sides.iter().flatten().all(|trial| match self {
            Self::User => trial.total.user.is_some(),
            _ if trial.is_user_time_only => false,
            Self::Cpu => trial.total.cpu.is_some(),
            Self::Wall | Self::SummedWall => true,
            Self::CriticalPath => trial.total.critical.is_some(),
            Self::P99 => trial.rows.values().any(|row| row.time.p99.is_some()),
        })
    }

    /// A row of spans may have only wall time although its trial has more.
    pub(super) fn of(self, figures: Figures) -> Option<Duration> {
        match self {
            Self::Cpu => figures.cpu.or(Some(figures.wall)),
            Self::User => figures.user.or(Some(figures.wall)),
            Self::Wall => figures.elapsed,
            Self::SummedWall => Some(figures.wall),
            Self::CriticalPath => figures.critical,
            Self::P99 => figures.p99,
        }
    }

    /// It is `None` unless every trial has the figure.
    pub(super) fn change(
        self,
        sides: &[Vec<Trial>; 2],
        figures_of: impl Fn(&Trial) -> Figures,
    ) -> Option<Change> {
        let seconds = |trial| Some(self.of(figures_of(trial))?.as_secs_f64());
        let [old, new] = sides
            .each_ref()
            .map(|side| side.iter().map(seconds).collect::<Option<_>>());
        Some(Change::between([old?, new?]))
    }
}
