//! The hits and misses of ccache.

use crate::analyze::build::{Build, Step};
use crate::capture::kind::Kind;

/// Whether ccache hit, if it was asked.
fn outcome(build: &Build, step: &Step) -> Option<bool> {
    let rebuilds = build
        .record
        .rebuilds
        .as_ref()
        .filter(|_| step.kind == Kind::Compile)?;
    let has = |all: &[u32]| all.binary_search(&(step.main_process as u32)).is_ok();
    let is_hit = has(&rebuilds.cache_hits);
    (is_hit || has(&rebuilds.cache_misses)).then_some(is_hit)
}

pub fn is_hit(build: &Build, step: &Step) -> bool {
    outcome(build, step) == Some(true)
}

#[derive(Clone, Copy, Default)]
pub struct CacheUse {
    pub hits: u64,
    pub misses: u64,
}

impl CacheUse {
    /// `None` if no step used ccache.
    pub fn of(build: &Build) -> Option<Self> {
        let outcomes = build.steps.iter().filter_map(|it| outcome(build, it));
        let each = outcomes.map(|is_hit| Self {
            hits: is_hit.into(),
            misses: (!is_hit).into(),
        });
        each.reduce(Self::plus)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            misses: self.misses + other.misses,
        }
    }
}
